import tracemalloc

import numpy as np
import pytest
from scipy import stats

from minimaxlab.overlap import Template
from minimaxlab.overlap.equal_cell.count_law import CountLaw
from minimaxlab.overlap.lemmas.ordered_masses import TiltedLaw
from minimaxlab.overlap.propensities import Constant, Radial, ThinStrip
from minimaxlab.overlap.responses import Bernoulli, Cusp, Flat, Gaussian, draw_rows
from minimaxlab.overlap.simulator import NO_MESH, Simulator


@pytest.mark.parametrize(
    ("law", "outcomes", "template", "beta", "n", "switch"),
    [
        (Radial([0.5], 2), Gaussian(Cusp(2), 0.25), Template(1, 1, 0.0976), 2, 1100, 0),
        (Radial([0.5], 2), Bernoulli(Cusp(2)), Template(1, 1, 0.0976), 2, 1100, 27),
        (Radial([1 / 3], 1.5), Bernoulli(Cusp(1.5)), Template(1, 1, 0.1), 1.5, 2000, 200),
        (Constant(1), Gaussian(Cusp(2.5), 0.01), Template(1, 2, 0.1), 2.5, 1450, 200),
        (Radial([0.5, 0.5], 3), Bernoulli(Cusp(2)), Template(2, 1, 0.2), 2, 5000, 0),
        (ThinStrip(2, 2, 1.5), Gaussian(Cusp(1.2), 0.1), Template(2, 1, 0.2), 1.2, 5000, 200),
    ],
)
def test_simulator_matches_full_samples_in_distribution(law, outcomes, template, beta, n, switch):
    simulator = Simulator(law, outcomes, template, beta=beta, switch=switch)
    rng = np.random.default_rng(0)
    full_sample_results, simulated_results = (
        simulator.row_by_row(rng, 800, n),
        simulator.simulate(rng, 4000, n),
    )
    assert len(np.unique(full_sample_results["level"])) > 1
    for name in ("level", "loss"):
        assert (
            stats.ks_2samp(
                full_sample_results[name], simulated_results[name], method="asymp"
            ).pvalue
            > 1e-3
        )


def test_nested_microcells_are_counted_jointly():
    # At degree 1 each microcell of mesh 1 contains one of mesh 1/2, whose count is a lower bound.
    count_law = CountLaw(Constant(1), Template(1, 1, 0.1), beta=1.01)
    draws = {level: c for level, _, c in count_law.draw(np.random.default_rng(0), 40_000, 200)}
    # Given that the finer mesh failed, the coarser counts are below their mean of 10.
    assert draws[0].mean() < 10 - 8 * draws[0].std() / np.sqrt(draws[0].size)


@pytest.mark.parametrize("n", [1e8, 1e12])
def test_counts_have_the_multinomial_covariance(n):
    count_law = CountLaw(Constant(1, level=1.0), Template(1, 3, 0.19), beta=4 if n < 1e9 else 6)
    [(level, _, counts)] = count_law.draw(np.random.default_rng(0), 20_000, n)
    assert level == 2
    assert counts.sum(axis=(1, 2)).var() / n == pytest.approx(0.76 * 0.24, rel=0.05)


def test_standardised_intercepts_have_unit_variance_at_n_1e30():
    simulator = Simulator(Radial([0.5], 1.5), Gaussian(Flat(), 1), Template.paper(1, 1), beta=2)
    scores = []
    for fits in simulator.fits(np.random.default_rng(0), 3, 1e30):
        intercept_variance = 4 / fits.counts[..., 0] + 1 / fits.counts[..., 1]
        scores.append((fits.coefficients[0] - 0.5) / np.sqrt(intercept_variance))
    assert np.std(scores) == pytest.approx(1, abs=0.03)


def test_infeasible_mesh_gives_loss_of_zero_function():
    simulator = Simulator(Constant(1), Gaussian(Flat(0.4), 1), Template.paper(1, 1), beta=2)
    for simulate in (simulator.simulate, simulator.row_by_row):
        assert simulate(np.random.default_rng(0), 3, 1).tolist() == [(-1, 0.4)] * 3


def test_unclipped_loss_scales_with_response():
    def simulate_losses(scale):
        outcomes = Gaussian(lambda x: scale * Cusp(2, height=4)(x), 0.05 * scale)
        simulator = Simulator(Radial([0.5], 2), outcomes, Template.paper(1, 1), beta=2)
        return simulator.losses(np.random.default_rng(0), 5, 1e12)

    np.testing.assert_allclose(simulate_losses(1), 10 * simulate_losses(0.1), rtol=1e-6)


def test_bound_limits_loss_in_both_methods():
    outcomes, rng = Gaussian(Flat(0.5), 5), np.random.default_rng(0)
    simulator = Simulator(Constant(1), outcomes, Template(1, 1, 0.2), beta=2, bound=1)
    for simulate in (simulator.simulate, simulator.row_by_row):
        assert simulate(rng, 50, 60)["loss"].max() == 1.5


@pytest.mark.parametrize(("dim", "level", "grid"), [(1, 3, 9), (2, 7, 17)])
def test_sup_loss_of_linear_fit_is_error_at_upper_corner(dim, level, grid):
    outcomes = Gaussian(lambda x: -x.sum(axis=-1), 1)
    simulator = Simulator(Constant(dim), outcomes, Template(dim, 1, 0.2), beta=2, grid=grid)
    losses = simulator.sup_loss(level, np.ones((dim + 1, 2, 2 ** (level * dim))))
    np.testing.assert_allclose(losses, 1 + 2 * dim)


def test_peak_memory_is_bounded_at_max_dim():
    tracemalloc.start()
    simulator = Simulator(Constant(5), Gaussian(Flat(), 0), Template(5, 1, 0.3), beta=2)
    replications = simulator.simulate(np.random.default_rng(0), 20, 4000)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak_bytes < 1e8
    np.testing.assert_allclose(
        replications["loss"], np.where(replications["level"] == NO_MESH, 0.5, 0), atol=1e-9
    )


def test_rejection_sampling_terminates_at_tiny_propensity():
    simulator = Simulator(
        Constant(1, level=1e-12), Gaussian(Flat(), 0), Template(1, 1, 0.2), beta=2
    )
    assert simulator.losses(np.random.default_rng(0), 3, 1e14).max() < 1e-9


def test_bernoulli_outcomes_have_stated_mean_and_standard_deviation():
    outcomes = Bernoulli(Flat(0.9), scale=3)
    y = draw_rows(np.random.default_rng(0), 200_000, Constant(1, level=1), outcomes)[2]
    assert (y.mean(), y.std()) == pytest.approx((0.9, outcomes.spread(np.array(0.9))), rel=0.015)


def build_simulator(law=None, response=None, degree=1, **options):
    law, outcomes = law or Constant(1), Gaussian(response or Flat(), 1)
    return Simulator(law, outcomes, Template(law.dim, degree, 0.1), beta=degree + 1, **options)


@pytest.mark.parametrize(
    ("call", "expected_message"),
    [
        (lambda: Constant(1, level=2), "level must be a probability"),
        (lambda: Constant(1, level=0), "level must be a probability"),
        (lambda: Constant(1.5), "dim must"),
        (lambda: Constant(1, gamma=1), "gamma must"),
        (lambda: Radial([1.5], 2), "centre must lie in the unit cube"),
        (lambda: Radial([0.5], 2)(np.linspace(0, 1, 5)), r"shape \(..., 1\)"),
        (lambda: ThinStrip(2, 2, -1), "exponent must"),
        (lambda: Flat(np.nan), "level must"),
        (lambda: Cusp(-1), "beta must"),
        (lambda: Gaussian(Flat(), -1), "sd must"),
        (lambda: Gaussian(0.5, 1), "response must be a function"),
        (lambda: Bernoulli(Flat(), 0), "scale must"),
        (lambda: build_simulator(response=Cusp(2, height=4), bound=1), "would clip .* reaches 1.5"),
        (lambda: build_simulator(response=np.sin), "response must map"),
        (
            lambda: build_simulator(response=lambda x: np.where(x[..., 0], 1, np.nan)),
            r"nan at x = \[0.0\]",
        ),
        (lambda: build_simulator(Constant(10)), "dim must be at most 5"),
        (
            lambda: build_simulator(Constant(4), degree=4),
            r"degree = 4 is too large: it needs 1.9e\+08",
        ),
        (
            lambda: build_simulator(Constant(3), grid=1000),
            r"grid = 1000 is too large: it needs 4e\+09",
        ),
        (lambda: build_simulator(grid=1), "grid must"),
        (
            lambda: build_simulator(switch=10**12).simulate(np.random.default_rng(0), 1, 1e12),
            "switch = ",
        ),
        (lambda: build_simulator().simulate(np.random.default_rng(0), 2.5, 100), "size must"),
    ],
)
def test_invalid_settings_raise_value_error(call, expected_message):
    with pytest.raises(ValueError, match=expected_message):
        call()


def test_array_limit_applies_to_every_candidate_level(monkeypatch):
    simulator, rng = build_simulator(switch=0), np.random.default_rng(0)
    monkeypatch.setattr("minimaxlab.overlap.simulator.MAX_VALUES", 80)
    assert simulator.simulate(rng, 1, simulator.counts.compute_matched_size(3))["level"] == [3]
    with pytest.raises(ValueError, match="n is too large"):
        simulator.simulate(rng, 1, simulator.counts.compute_matched_size(4, count_ratio=1))


def test_simulator_rejects_unsupported_sizes_and_laws():
    template, rng = Template.paper(1, 1), np.random.default_rng(0)
    simulator = Simulator(Constant(1), Bernoulli(Flat(2.0)), template, beta=2)
    for n, expected_message in [
        (1e60, "n is too large"),
        (np.nan, "n must be"),
        (1e6, "scale = 1; got 2"),
    ]:
        with pytest.raises(ValueError, match=expected_message):
            simulator.simulate(rng, 1, n)
    with pytest.raises(ValueError, match="in row_by_row"):
        simulator.row_by_row(rng, 1, 1e12)
    with pytest.raises(ValueError, match="uniform covariates"):
        Simulator(TiltedLaw(Radial([0.5], 2), 0.5), Gaussian(Flat(), 1), template, beta=2)
