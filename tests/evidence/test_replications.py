from functools import partial

import joblib
import numpy as np
import pytest
from distributed import Client, LocalCluster

from minimaxlab import evidence as ev
from minimaxlab.overlap import Template
from minimaxlab.overlap.propensities import Radial
from minimaxlab.overlap.responses import Cusp, Gaussian
from minimaxlab.overlap.simulator import Simulator


def create_chapter(seed=0, effort=1):
    values = {"seed": seed, "effort": effort}
    return ev.Chapter(values, source="", seed=ev.SEED, effort=ev.EFFORT)


def draw_uniforms(rng, size, *point):
    return rng.random(size)


def run_simulator():
    simulator = Simulator(Radial([0.5], 2), Gaussian(Cusp(2), 0.1), Template.paper(1, 1), beta=2)
    return create_chapter().replicate(simulator.simulate, 450, 1e12, batch=100)


def test_one_worker_two_and_a_dask_cluster_agree_to_the_bit():
    expected = run_simulator()
    with joblib.parallel_config(n_jobs=2):
        np.testing.assert_array_equal(run_simulator(), expected)
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **options) as cluster, Client(cluster) as client:
        with joblib.parallel_config(backend="dask"):
            np.testing.assert_array_equal(run_simulator(), expected)
        assert sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())


def test_streams_differ_by_seed_grid_point_and_batch():
    runs = [
        create_chapter(seed).replicate(draw_uniforms, 2000, point)
        for seed in (0, 1)
        for point in (1, 2)
    ]
    assert len(np.unique(runs)) == 8000


def test_more_effort_extends_the_same_run():
    short_run, long_run = (
        create_chapter(effort=effort).replicate(draw_uniforms, 2000) for effort in (1, 3)
    )
    assert len(long_run) == 6000
    np.testing.assert_array_equal(long_run[:2000], short_run)


def test_a_dropped_replication_is_an_error():
    def draw_one_too_few(rng, size):
        return rng.random(size - 1)

    with pytest.raises(ValueError, match="draw must return 10 replications"):
        create_chapter().replicate(draw_one_too_few, 10)


def test_experiments_share_draws_only_when_asked():
    chapter = create_chapter()
    experiments = [
        draw_uniforms,
        draw_uniforms,
        partial(draw_uniforms),
        lambda r, n: r.random(n),
        lambda r, n: r.random(n),
    ]
    assert len(np.unique([chapter.replicate(draw, 100) for draw in experiments])) == 500
    assert (
        len(np.unique([chapter.replicate(draw, 100, shared="rows") for draw in experiments])) == 100
    )


def test_a_dict_becomes_named_fields_and_no_effort_means_one():
    def draw_one(rng, law):
        return {"pair": rng.random(2), "hit": rng.random() < law["probability"]}

    runs = ev.Chapter({}, source="").repeat(partial(draw_one), 60, {"probability": 0.5})
    assert (runs["pair"].shape, runs["hit"].dtype) == ((60, 2), bool)


def test_an_undeclared_effort_is_still_obeyed():
    assert len(ev.Chapter({"effort": 2, "seed": 1}, source="").replicate(draw_uniforms, 50)) == 100
