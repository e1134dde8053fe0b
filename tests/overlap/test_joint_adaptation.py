import numpy as np
import pandas as pd
import pytest

from minimaxlab.numerics.partitions import locate_points
from minimaxlab.numerics.polynomials import evaluate_monomials
from minimaxlab.overlap import NoFeasibleMesh, Template, fit_equal_cell, microcell_counts
from minimaxlab.overlap.adaptive.joint import fit_adaptive
from minimaxlab.overlap.adaptive.joint_simulator import JointSimulator
from minimaxlab.overlap.propensities import Constant, Radial
from minimaxlab.overlap.responses import Bernoulli, Cusp, Flat, Gaussian, draw_rows

LINEAR_TEMPLATE = Template(1, 1, 0.3)
SETTINGS = {"noise": 0.05, "least_beta": 1.1, "template": LINEAR_TEMPLATE}


def draw_sample(n=5000, dim=1, seed=0):
    model = Radial([0.3] * dim, 3), Gaussian(Cusp(1.2, height=4), 0.05)
    return draw_rows(np.random.default_rng(seed), n, *model)


def compute_weights(x, template, level, point):
    """Each observation's weight in the fit at a point, by dense weighted least squares."""
    cubes, z = locate_points(np.vstack([x, point]), 2**level)
    microcell_mask = (np.abs(z[:-1, None] - template.nodes) <= template.eta / 2).all(axis=2)
    microcell_mask &= (cubes[:-1] == cubes[-1])[:, None]
    sqrt_weights, basis = (
        np.sqrt(microcell_mask @ (1 / microcell_mask.sum(axis=0))),
        evaluate_monomials(z, template.degree),
    )
    return basis[-1] @ np.linalg.pinv(sqrt_weights[:, None] * basis[:-1]) * sqrt_weights


@pytest.mark.parametrize("template", [LINEAR_TEMPLATE, Template(1, 2, 0.2), Template(2, 1, 0.3)])
@pytest.mark.parametrize("threshold", [None, 0.7])
def test_adaptive_fit_matches_definition(template, threshold):
    x, treated, y = draw_sample(20_000, template.dim)
    fit = fit_adaptive(x, treated, y, **SETTINGS | {"template": template}, threshold=threshold)
    feasible_levels = [
        level
        for level in range(6)
        if microcell_counts(x, treated, template=template, level=level).min() >= 2 ** (2.2 * level)
    ]
    points, selected_levels = np.random.default_rng(1).random((12, template.dim)), set()
    for point in points[:, None]:
        w = np.array(
            [
                compute_weights(x[treated], template, j, point)
                for j in range(feasible_levels[-1] + 1)
            ]
        )
        fits, norms = w @ y[treated], np.linalg.norm(w, axis=1)
        s = (threshold or np.sqrt(8 * np.log(20_000))) * 0.05 * norms
        bias_estimates = [max(0, *(abs(fits[j] - fits[j:]) - s[j] - s[j:])) for j in range(len(s))]
        level = np.argmin(bias_estimates + 2 * s)
        assert np.hstack(fit.candidates(point)) == pytest.approx(np.column_stack([fits, norms]))
        assert fit.level(point) == [level]
        assert fit.predict(point) == pytest.approx([fits[level]])
        selected_levels.add(level)
    assert max(selected_levels) > 0


def test_default_threshold_gives_tail_probability_of_inverse_n_squared():
    x = np.linspace(0, 1, 30)
    assert np.exp(-(fit_adaptive(x, x > 0, x, **SETTINGS).threshold ** 2) / 4) == pytest.approx(
        30**-2
    )


def test_finest_candidate_matches_equal_cell_fit():
    data, points = draw_sample(), np.linspace(0, 1, 50)
    finest_fit = fit_adaptive(*data, **SETTINGS).candidates(points)[0][-1]
    assert finest_fit == pytest.approx(
        fit_equal_cell(*data, beta=1.1, template=LINEAR_TEMPLATE).predict(points)
    )


def test_level_with_empty_microcell_is_skipped():
    # Observations at the nodes of level 3 are outside the microcells of levels 0 to 2.
    template = Template(1, 2, 0.02)
    x = np.repeat((np.arange(8)[:, None] + template.nodes.T).ravel() / 8, 100)
    fit = fit_adaptive(x, x > 0, 2 * x, **SETTINGS | {"template": template})
    assert np.isinf(fit.candidates([0.6])[1][:, 0]).tolist() == [True, True, True, False]
    assert fit.predict([0, 0.6, 1]) == pytest.approx([0, 1.2, 2], abs=1e-9)


def test_fit_is_permutation_invariant_and_affine_equivariant():
    (x, treated, y), points = draw_sample(), np.linspace(0, 1, 40_000)
    sort_indices = np.argsort(x[:, 0])
    transformed_fit = fit_adaptive(
        x[sort_indices], treated[sort_indices], 7 + 100 * y[sort_indices], **SETTINGS | {"noise": 5}
    )
    expected = 7 + 100 * fit_adaptive(x, treated, y, **SETTINGS).predict(points)
    np.testing.assert_allclose(transformed_fit.predict(points), expected, rtol=1e-9)


def test_bound_clips_extrapolated_values():
    x = np.linspace(0.15, 0.85, 12)
    fit = fit_adaptive(x, x > 0, 2 * x - 1, **SETTINGS, bound=0.8)
    assert fit.predict([0, 0.5, 1]) == pytest.approx([-0.8, 0, 0.8])


def test_predict_rejects_reordered_columns():
    x, treated, y = draw_sample(dim=2)
    frame = pd.DataFrame(x, columns=["age", "dose"])
    fit = fit_adaptive(frame, treated, y, **SETTINGS | {"template": Template(2, 1, 0.3)})
    with pytest.raises(ValueError, match="column"):
        fit.predict(frame[["dose", "age"]])


@pytest.mark.parametrize(
    ("overrides", "expected_message"),
    [
        ({"noise": 0}, "noise"),
        ({"noise": np.nan}, "noise"),
        ({"threshold": 0}, "threshold"),
        ({"least_beta": 1}, "least_beta must be above 1"),
        ({"least_beta": 2.5}, "least_beta = 2.5 needs degree 2"),
        ({"bound": 0.1}, "contradict"),
        ({"template": Template(2, 1, 0.1)}, "dimension"),
    ],
)
def test_fit_rejects_invalid_settings(overrides, expected_message):
    with pytest.raises(ValueError, match=expected_message):
        fit_adaptive(*draw_sample(), **SETTINGS | overrides)


def test_small_sample_raises_no_feasible_mesh():
    with pytest.raises(NoFeasibleMesh):
        fit_adaptive([0.3], [1], [1.0], **SETTINGS)
    model = Constant(1), Gaussian(Flat(), 1), LINEAR_TEMPLATE
    with pytest.raises(NoFeasibleMesh):
        JointSimulator(*model, least_beta=2, n=2, points=[0]).draw(np.random.default_rng(0), 50)


@pytest.mark.parametrize(
    ("template", "n", "point"),
    [(Template(1, 2, 0.24), 40_000, [0.37]), (Template(2, 1, 0.3), 40_000, [0.35, 0.65])],
)
def test_simulated_level_covariance_matches_observation_weights(template, n, point):
    model = Radial([0.3] * template.dim, 3), Bernoulli(Cusp(1.2, height=0.5))
    x, treated, _ = draw_rows(np.random.default_rng(0), n, *model)
    simulator = JointSimulator(*model, template, least_beta=1.1, n=n, points=[point])
    errors = simulator.draw(np.random.default_rng(1), 3000 // template.dim)
    w = np.array([compute_weights(x[treated], template, level, point) for level in range(2)])
    means = model[1].response(x[treated])
    covariance = w * means * (1 - means) @ w.T
    scale = np.sqrt(np.outer(*[np.diag(covariance)] * 2))
    assert covariance[0, 1] > 0.25 * scale[0, 1]
    assert np.cov(errors.noise[:2, :, 0]) / scale == pytest.approx(covariance / scale, abs=0.15)
    assert errors.unit_sd[:2].mean(axis=(1, 2)) == pytest.approx(
        np.linalg.norm(w, axis=1), rel=0.05
    )
    bias = w @ means - model[1].response(np.array(point))
    assert errors.bias[:2].mean(axis=(1, 2)) == pytest.approx(bias, abs=1e-3)


def test_corner_simulation_matches_full_mesh():
    model = Radial([0], 1.7), Gaussian(lambda x: x[..., 0] ** 1.5, 1), Template.wide(1, 2)
    corner, full_mesh = (
        JointSimulator(*model, least_beta=1.5, n=1e12, points=points).draw(
            np.random.default_rng(0), 20
        )
        for points in ([0], [0, 1])
    )
    assert corner.unit_sd[..., 0] == pytest.approx(full_mesh.unit_sd[..., 0], rel=0.01)
    assert corner.bias[..., 0] == pytest.approx(full_mesh.bias[..., 0], rel=0.01)


def test_simulator_rejects_oversized_arrays():
    model = Radial([0], 2), Gaussian(Flat(), 1), LINEAR_TEMPLATE
    with pytest.raises(ValueError, match="n is too large"):
        JointSimulator(*model, least_beta=1.5, n=1e40, points=[0.5])
    with pytest.raises(ValueError, match="size is too large"):
        JointSimulator(*model, least_beta=1.5, n=1e9, points=[0.5]).draw(None, 10**8)


def test_draw_rejects_oversized_result():
    model, points = (Constant(1), Gaussian(Flat(), 1), LINEAR_TEMPLATE), np.linspace(0, 1, 500)
    simulator = JointSimulator(*model, least_beta=1.5, n=1e4, points=points)
    element_count = simulator.draw(np.random.default_rng(0), 1).bias.size
    with pytest.raises(ValueError, match="size is too large"):
        simulator.draw(None, 2**25 // element_count + 1)


def test_required_array_size_is_proportional_to_cube_count():
    def get_required_size(n):
        model = Constant(2), Gaussian(Flat(), 1), Template(2, 1, 0.3)
        with pytest.raises(ValueError, match="n is too large") as exc_info:
            JointSimulator(*model, least_beta=1.5, n=n, points=[[0.5, 0.5]])
        return float(str(exc_info.value).split("needs ")[1].split()[0])

    assert get_required_size(2**5 * 1e16) / get_required_size(1e16) == pytest.approx(4, rel=0.1)
