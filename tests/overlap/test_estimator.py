import itertools
import math
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from minimaxlab.numerics.partitions import locate_points
from minimaxlab.numerics.polynomials import evaluate_monomials
from minimaxlab.overlap import NoFeasibleMesh, Template, fit_equal_cell, microcell_counts
from minimaxlab.overlap.equal_cell.bound_check import check_bound_consistency

TEMPLATE_1D = Template(1, 1, 0.2)


def fit_reference(x, treated, y, beta, bound, template):
    """Algorithms 1 and 2 implemented literally, with exact geometry: the mesh, and the fitted function."""
    n, d = x.shape
    m = math.ceil(beta) - 1
    powers = [a for a in itertools.product(range(m + 1), repeat=d) if sum(a) <= m]
    half_width = template.eta / 2
    intervals = [
        (Fraction(k / (m + 2) - half_width), Fraction(k / (m + 2) + half_width))
        for k in range(1, m + 2)
    ]
    microcubes = list(itertools.product(intervals, repeat=d))

    def locate_point(point, j):
        cube = tuple(min(int(Fraction(c) * 2**j), 2**j - 1) for c in point)
        return cube, [Fraction(c) * 2**j - a for c, a in zip(point, cube, strict=True)]

    def evaluate_basis(z):
        return [float(math.prod(c**k for c, k in zip(z, a, strict=True))) for a in powers]

    cells_by_level = {}
    for j in range(math.floor(math.log2(n) / (2 * beta + d)) + 1):
        cubes = itertools.product(range(2**j), repeat=d)
        cells = {cube: [[] for _ in microcubes] for cube in cubes}
        for i in np.flatnonzero(treated):
            cube, z = locate_point(x[i], j)
            for observations, box in zip(cells[cube], microcubes, strict=True):
                if all(low <= c <= high for c, (low, high) in zip(z, box, strict=True)):
                    observations.append((evaluate_basis(z), y[i]))
        if all(
            len(observations) >= 2 ** (2 * beta * j)
            for cube in cells.values()
            for observations in cube
        ):
            cells_by_level[j] = cells
    if not cells_by_level:
        return 0, None
    j = max(cells_by_level)

    def predict_reference(point):
        cube, z = locate_point(point, j)
        observations = [
            np.array([*u, outcome]) / math.sqrt(len(microcubes) * len(cell))
            for cell in cells_by_level[j][cube]
            for u, outcome in cell
        ]
        coefficients = np.linalg.lstsq(
            np.array(observations)[:, :-1], np.array(observations)[:, -1]
        )[0]
        return max(-bound, min(bound, evaluate_basis(z) @ coefficients))

    return 2.0**-j, predict_reference


def draw_boundary_sample(rng, template, level, sample_size):
    """Points in one mesh's microcells, on their edges, an ulp outside, on faces, and anywhere."""
    low, high = (c.reshape(-1, template.dim) for c in template.microcells(level))
    cell_indices = rng.integers(len(low), size=sample_size)
    low, high = low[cell_indices], high[cell_indices]
    candidates = [low + (high - low) * rng.random(low.shape), low, high, np.nextafter(high, 2)]
    candidates += [rng.integers(5, size=low.shape) / 4, rng.random(low.shape)]
    x = np.choose(rng.choice(6, size=low.shape, p=[0.7] + [0.06] * 5), candidates)
    treated = rng.random(sample_size) < 0.9
    return (
        x,
        treated,
        np.where(treated, np.sin(5 * x.sum(axis=1)) + rng.normal(size=sample_size), np.nan),
    )


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    shape=st.sampled_from([(1, 1.2), (1, 2.0), (1, 2.5), (1, 3.5), (2, 1.1), (2, 2.1), (3, 1.1)]),
    width=st.sampled_from([None, 0.05, 0.15]),
    level=st.integers(0, 2),
    sample_size=st.sampled_from([1, 5, 40, 300, 700]),
    seed=st.integers(0, 1000),
)
def test_fit_matches_reference_implementation(shape, width, level, sample_size, seed):
    (dim, beta), rng = shape, np.random.default_rng(seed)
    degree = math.ceil(beta) - 1
    template = Template(dim, degree, width) if width else Template.paper(dim, degree)
    sample = draw_boundary_sample(rng, template, level if dim == 1 else level // 2, sample_size)
    mesh, predict_reference = fit_reference(*sample, beta, 1.5, template)
    if not mesh:
        with pytest.raises(NoFeasibleMesh):
            fit_equal_cell(*sample, beta=beta, bound=1.5, template=template)
        return
    fit = fit_equal_cell(*sample, beta=beta, bound=1.5, template=template)
    points = np.vstack([rng.random((5, dim)), rng.integers(5, size=(8, dim)) / 4])
    assert fit.mesh == mesh
    np.testing.assert_allclose(
        fit.predict(points), [predict_reference(p) for p in points], atol=1e-7
    )


def test_fit_selects_finest_feasible_mesh_when_coarser_is_infeasible():
    template = Template.paper(1, 2)  # nodes at quarters never recur at a finer mesh
    x = np.repeat(np.mean(template.microcells(1), axis=0).ravel(), 32)
    sample = x[:, None], np.ones(len(x)), x**2
    assert microcell_counts(*sample[:2], template=template, level=0).min() == 0
    fit = fit_equal_cell(*sample, beta=2.5, bound=1, template=template)
    assert fit.mesh == fit_reference(*sample, 2.5, 1, template)[0] == 0.5
    with pytest.raises(NoFeasibleMesh):
        fit_equal_cell(*(column[1:] for column in sample), beta=2.5, bound=1, template=template)


def test_fit_recovers_polynomial_across_chunks():
    x = np.random.default_rng(0).random((200_000, 2))
    y = 1 + x[:, 0] * x[:, 1] - x[:, 1] ** 2
    fit = fit_equal_cell(x, np.ones(len(x)), y, beta=3, bound=5, template=Template(2, 2, 0.2))
    assert fit.level >= 1
    np.testing.assert_allclose(fit.predict(x), y, atol=1e-9)
    np.testing.assert_array_equal(fit.y, y[fit.rows])


def test_standard_error_matches_monte_carlo_standard_deviation():
    rng = np.random.default_rng(0)
    x, points = rng.random(3000), [0, 0.3, 1]
    fits = [
        fit_equal_cell(
            x, x > 0, (0.1 + x) * rng.normal(size=3000), beta=2, bound=9, template=TEMPLATE_1D
        )
        for _ in range(600)
    ]
    standard_deviations = np.std([fit.predict(points) for fit in fits], axis=0)
    np.testing.assert_allclose(
        np.mean([f.standard_error(points) for f in fits], 0), standard_deviations, 0.12
    )


@pytest.mark.parametrize(("dim", "beta", "sample_size"), [(1, 2, 30), (1, 2.5, 900), (2, 2, 150)])
def test_standard_error_matches_jackknife(dim, beta, sample_size):
    rng, template = np.random.default_rng(1), Template(dim, math.ceil(beta) - 1, 0.2)
    x, points = rng.random((sample_size, dim)), rng.random((6, dim))
    fit = fit_equal_cell(
        x, np.ones(sample_size), rng.normal(size=sample_size), beta=beta, template=template
    )
    sqrt_weights = fit.counts.ravel()[fit.cells] ** -0.5
    design, y = (
        sqrt_weights[:, None] * evaluate_monomials(fit.z, template.degree),
        sqrt_weights * fit.y,
    )
    for point, error in zip(points, fit.standard_error(points), strict=True):
        [cube], z = locate_points(point[None], 2**fit.level)
        cube_rows = np.flatnonzero(fit.cells // len(template.nodes) == cube)
        refit_coefficients = [
            np.linalg.lstsq(design[cube_rows[cube_rows != i]], y[cube_rows[cube_rows != i]])[0]
            for i in cube_rows
        ]
        prediction_changes = refit_coefficients @ evaluate_monomials(z, template.degree)[
            0
        ] - fit.predict([point])
        assert error == pytest.approx(np.linalg.norm(prediction_changes), rel=1e-8)


def test_fit_does_not_clip_without_bound():
    x = np.random.default_rng(0).random(2000)
    fit = fit_equal_cell(x, x > 0, 100 + x, beta=2, template=TEMPLATE_1D)
    np.testing.assert_allclose(fit.predict([0, 1]), [100, 101])


@pytest.mark.parametrize(
    ("response", "sample_size", "dim", "expected_message"),
    [
        (lambda x: 100 + x, 12, 1, r"12 treated observations in \[0, 1\]"),
        (lambda x: -100 - x, 5000, 1, "mean outcome -100.5"),
        (lambda x: 3.4 * x, 5000, 1, r"in \[0.875, 1\]"),  # no microcell's mean exceeds 3
        (lambda x: 3.6 * x, 5000, 2, r"× \[0.75, 1\] have"),
    ],
)
def test_fit_rejects_bound_below_response(response, sample_size, dim, expected_message):
    rng = np.random.default_rng(0)
    x = rng.random((sample_size, dim))
    y = response(x[:, -1]) + rng.normal(0, 0.1, sample_size)
    with pytest.raises(ValueError, match=f"contradict bound = 3: .*{expected_message}"):
        fit_equal_cell(x, np.ones(sample_size), y, beta=2, bound=3, template=Template(dim, 1, 0.2))


@pytest.mark.parametrize(
    "noise",
    [
        lambda rng, x: 30 * rng.normal(size=len(x)),
        lambda rng, x: x**4 * rng.standard_t(2.5, len(x)),
        lambda rng, x: 1 - rng.exponential(size=len(x)),
        lambda rng, x: 10 * (rng.random(len(x)) < 0.1) - 1,
        lambda rng, x: np.full(len(x), 1e-7),
    ],
)
def test_fit_accepts_bound_equal_to_response(noise):
    rng = np.random.default_rng(0)
    for sample_size in [40, 300, 5000] * 20:
        x = rng.random(sample_size)
        fit = fit_equal_cell(x, x > 0, 1 + noise(rng, x), beta=2, bound=1, template=TEMPLATE_1D)
        assert np.abs(fit.predict(x)).max() <= 1


@pytest.mark.parametrize("point_count", [1, 2])
def test_bound_check_rejects_at_student_critical_value(point_count):
    # Three observations per point: mean m and standard error 1/√3. Levels 0 and 1 are tested at
    # n = 3, and 0 to 2 at n = 6. With two points, only the finer levels can reject.
    x, noise = np.repeat([0.3, 0.7][:point_count], 3), np.tile([-1.0, 0, 1], point_count)
    critical_value = 5 + stats.t.isf(1e-6 / (2 * point_count * (point_count + 1)), 2) / math.sqrt(3)
    signs = np.repeat([1, -1][:point_count], 3)
    check_bound_consistency(x[:, None], 0.9999 * critical_value * signs + noise, 5)
    with pytest.raises(ValueError, match=r"standard error 0\.58"):
        check_bound_consistency(x[:, None], 1.0001 * critical_value * signs + noise, 5)


def test_fit_is_invariant_to_row_order():
    rng, template = np.random.default_rng(0), Template(2, 1, 0.2)
    x, treated, y = rng.random((9000, 2)).round(2), rng.random(9000) < 0.6, rng.normal(size=9000)
    original_fit, *permuted_fits = (
        fit_equal_cell(x[order], treated[order], y[order], beta=2, bound=1, template=template)
        for order in (np.arange(9000), x[:, 0].argsort(), y.argsort(), treated.argsort())
    )
    for fit in permuted_fits:
        np.testing.assert_allclose(fit.predict(x), original_fit.predict(x), atol=1e-12)
        np.testing.assert_allclose(
            fit.standard_error(x), original_fit.standard_error(x), atol=1e-12
        )


def test_counts_match_brute_force_for_wide_microcells():
    x, template = np.random.default_rng(0).random((500, 2)), Template(2, 2, 0.24)
    low, high = (corner[..., None, :] for corner in template.microcells(1))
    expected_counts = ((low <= x) & (x <= high)).all(axis=-1).sum(axis=-1)
    assert np.array_equal(
        microcell_counts(x, np.ones(500), template=template, level=1), expected_counts
    )


def test_counts_accept_narrow_numpy_dtypes():
    x = np.random.default_rng(0).random((5000, 2))
    narrow_template = Template(np.int8(2), np.uint8(2), np.float32(0.125))
    counts = microcell_counts(x, x[:, 0] > 0.2, template=narrow_template, level=np.uint8(5))
    expected_counts = microcell_counts(x, x[:, 0] > 0.2, template=Template(2, 2, 0.125), level=5)
    np.testing.assert_array_equal(counts, expected_counts)
    np.testing.assert_array_equal(
        narrow_template.microcells(np.uint8(5)), narrow_template.microcells(5)
    )
    for level in (1.5, -1, True, 40):
        with pytest.raises(ValueError, match="level must"):
            microcell_counts(x, x[:, 0] > 0.2, template=narrow_template, level=level)


@pytest.mark.parametrize("x", [[1 / 3, 2 / 3], [1 / 3, 2 / 3, 2 / 3]])
def test_standard_error_is_infinite_at_leverage_one(x):
    fit = fit_equal_cell(
        x, np.ones(len(x)), np.arange(len(x)), beta=2, bound=9, template=TEMPLATE_1D
    )
    assert fit.standard_error([0.5]) == np.inf


@pytest.mark.parametrize(
    "convert",
    [list, pd.Series, pd.DataFrame, lambda v: pd.Series(v).convert_dtypes(), np.ma.masked_invalid],
)
def test_fit_accepts_lists_and_pandas_with_missing_untreated_outcomes(convert):
    columns = [0.3, 0.5, 0.7, 0.35], [1, 0, 1, 1], [1.0, np.nan, 2.0, 1.125]
    fit = fit_equal_cell(*map(convert, columns), beta=2, bound=9, template=TEMPLATE_1D)
    np.testing.assert_allclose(fit.predict(convert([0.0, 1.0])), [0.25, 2.75])


@pytest.mark.parametrize(
    ("overrides", "expected_message"),
    [
        ({"x": [0.3, np.nan]}, "x must be finite; row 1"),
        ({"x": [0.3, 1.2]}, "unit cube; row 1"),
        ({"x": ["a", "b"]}, "x must hold real numbers"),
        ({"x": [[0.3, 0.3], [0.7, 0.7]]}, "template has dimension 1, but x has dimension 2"),
        ({"treated": [1, 2]}, "1 or 0; row 1"),
        ({"treated": [None, 1]}, "1 or 0; row 0"),
        ({"treated": [1]}, "lengths differ"),
        ({"y": [0, 1, 2]}, "lengths differ"),
        ({"y": [0, np.inf]}, "y must be finite in treated rows; row 1"),
        ({"y": pd.Series([pd.NA, 1.0])}, "y must be finite in treated rows; row 0"),
        ({"beta": 1}, "beta must be"),
        ({"beta": np.nan}, "beta must be"),
        ({"beta": 2.5}, "degree 1, but beta = 2.5 needs degree 2"),
        ({"bound": 0}, "bound must be"),
        ({"bound": True}, "bound must be"),
        ({"bound": np.nan}, "bound must be"),
        ({"y": np.array(["2020-01-01", "NaT"], "datetime64[D]")}, "y must hold real numbers"),
        ({"treated": np.ma.array([1, 1], mask=[0, 1])}, "treated must .*row 1"),
        ({"treated": [1, 0]}, r"microcell \[0.566667, 0.766667\]"),
        ({"x": [], "treated": [], "y": []}, "none of the 0 treated observations"),
    ],
)
def test_fit_rejects_invalid_input(overrides, expected_message):
    valid_arguments = {"x": [0.3, 0.7], "treated": [1, 1], "y": [0, 1], "beta": 2, "bound": 1}
    with pytest.raises(ValueError, match=expected_message):
        fit_equal_cell(**valid_arguments | overrides, template=TEMPLATE_1D)


@pytest.mark.parametrize("points", [[-0.1], [np.nan], [[0.5, 0.5]]])
def test_predict_rejects_invalid_points(points):
    fit = fit_equal_cell([0.3, 0.7], [1, 1], [0, 1], beta=2, bound=1, template=TEMPLATE_1D)
    with pytest.raises(ValueError, match="points must"):
        fit.predict(points)


def test_predict_rejects_reordered_columns():
    template = Template(2, 1, 0.2)
    x = pd.DataFrame(template.nodes, columns=["age", "weight"])
    fit = fit_equal_cell(x, [1] * 4, x["age"].to_numpy(), beta=2, bound=1, template=template)
    with pytest.raises(ValueError, match="in that order"):
        fit.predict(x[["weight", "age"]])
