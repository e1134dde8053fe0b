import numpy as np
import pytest
import statsmodels.api as sm
from scipy.interpolate import RegularGridInterpolator

from minimaxlab.projection.knots import KnotBasis, build_candidate_bases, build_cell_basis
from minimaxlab.projection.least_squares import (
    KnotFunction,
    UnidentifiedBasisError,
    choose_basis,
    compute_inverse_gram,
    fit_projection,
)

SPLINES = KnotBasis([[20, 35, 60], [0, 1e4]], degree=1)


def draw_sample(seed, n=400):
    rng = np.random.default_rng(seed)
    x = np.transpose([rng.integers(18, 65, n), rng.exponential(5e3, n)])
    return x, np.abs(x[:, 0] - 35) / 5 + x[:, 1] / 5e3 + rng.normal(size=n) * x[:, 0] / 40


def test_linear_splines_against_scipy_interpolation():
    x, _ = draw_sample(1)
    values = np.random.default_rng(2).normal(size=SPLINES.shape)
    expected = RegularGridInterpolator(SPLINES.knots, values)(np.clip(x, [20, 0], [60, 1e4]))
    assert KnotFunction(SPLINES, values.ravel())(x) == pytest.approx(expected)
    assert SPLINES.build_design(SPLINES.points).toarray() == pytest.approx(np.eye(6))


def test_cells_against_numpy_histogram():
    x = np.append(np.random.default_rng(1).random((50, 2)), [[0, 1], [0.25, 0.5]], axis=0)
    expected = np.histogramdd(x, bins=4, range=[(0, 1)] * 2)[0].ravel()
    assert (build_cell_basis(4, 2).build_design(x).sum(axis=0) == expected).all()


def test_fit_and_its_sandwich_against_statsmodels():
    x, z = draw_sample(3)
    design = SPLINES.build_design(x).toarray()
    fit, expected = fit_projection(SPLINES, x, z), sm.OLS(z, design).fit(cov_type="HC0")
    assert fit.coefficients == pytest.approx(expected.params)
    assert fit.covariance == pytest.approx(expected.cov_params())
    assert fit.standard_error(x) == pytest.approx(expected.get_prediction(design).se_mean)
    assert compute_inverse_gram(SPLINES, x) == pytest.approx(400 * expected.normalized_cov_params)


def test_counts_against_repeated_rows():
    x, z = draw_sample(4)
    counts, folds = np.arange(400) % 4, np.arange(400) % 3
    repeated_x, repeated_z, repeated_folds = (np.repeat(a, counts, axis=0) for a in (x, z, folds))
    fit, expected = (
        fit_projection(SPLINES, x, z, counts=counts),
        fit_projection(SPLINES, repeated_x, repeated_z),
    )
    assert fit.covariance == pytest.approx(expected.covariance)
    bases = build_candidate_bases(x, largest=16)
    losses = choose_basis(bases, x, z, folds=folds, counts=counts).losses
    assert losses == pytest.approx(
        choose_basis(bases, repeated_x, repeated_z, folds=repeated_folds).losses
    )


@pytest.mark.parametrize("degree", [0, 1])
def test_cross_validation_against_refitting_every_fold(degree):
    x, z = draw_sample(5)
    folds, bases = np.arange(400) % 3 * 10, build_candidate_bases(x, degree=degree, largest=256)
    losses, averages = [], []
    for basis in bases:
        design, test_masks = basis.build_design(x).toarray(), [folds == v for v in (0, 10, 20)]
        fits = [np.linalg.lstsq(design[~test_mask], z[~test_mask]) for test_mask in test_masks]
        errors = [
            z[test_mask] - design[test_mask] @ fit[0]
            for test_mask, fit in zip(test_masks, fits, strict=True)
        ]
        is_identified = all(fit[2] == basis.size for fit in fits)
        losses.append(np.mean(np.concatenate(errors) ** 2) if is_identified else np.inf)
        averages.append(np.mean([fit[0] for fit in fits], axis=0))
    basis_choice = choose_basis(bases, x, z + 1e9, folds=folds)
    assert np.isinf(losses[-1])
    assert basis_choice.losses == pytest.approx(losses, rel=1e-5)
    assert basis_choice.average.coefficients - 1e9 == pytest.approx(
        averages[np.argmin(losses)], abs=1e-5
    )


def test_default_is_five_random_folds():
    x, z = draw_sample(8)
    folds = np.random.default_rng(0).permutation(400) % 5
    assert choose_basis([SPLINES], x, z).losses == choose_basis([SPLINES], x, z, folds=folds).losses


def test_sorted_rows_recover_a_known_kink():
    x = np.linspace(0, 1, 2001)
    z = np.abs(x - 0.5) + 0.01 * np.random.default_rng(6).normal(size=2001)
    averaged_fit = choose_basis(build_candidate_bases(x, largest=256), x, z).average
    assert averaged_fit(x) == pytest.approx(np.abs(x - 0.5), abs=0.005)


def test_candidate_bases_have_expected_knots():
    x = np.arange(101.0)
    assert [basis.size for basis in build_candidate_bases(x, largest=23)] == [
        1,
        2,
        3,
        4,
        6,
        8,
        11,
        16,
        23,
    ]
    assert list(build_candidate_bases(x, largest=3)[-1].knots[0]) == [0, 50, 100]
    assert list(build_candidate_bases(x, degree=0, largest=4)[-1].knots[0]) == [0, 25, 50, 75]
    covariates = np.transpose([x, x > 98, x % 5])
    shapes = [
        basis.shape
        for basis in build_candidate_bases(covariates, degree=0, largest=30, categorical=[2])
    ]
    assert shapes == [(1, 1, 1), (2, 2, 5), (3, 2, 5)]


def test_fit_on_points_clustered_at_one_knot_matches_polyfit():
    x, z = [0.9, 0.95, 1], [1, 3, 2]
    fit = fit_projection(KnotBasis([[0, 1]], degree=1), x, z)
    assert fit.coefficients == pytest.approx(np.polyval(np.polyfit(x, z, 1), [0, 1]))


def test_single_observation_identifies_cell_despite_unbalanced_counts():
    fit = fit_projection(build_cell_basis(2), [0.2, 0.7], [5, -1], counts=[1, 10**12])
    assert fit.coefficients == pytest.approx([5, -1])


def test_collinear_columns_are_not_identified():
    x = np.random.default_rng(7).random(500)
    covariates, bilinear_basis = np.transpose([x, 3 * x]), KnotBasis([[0, 1], [0, 3]], degree=1)
    with pytest.raises(UnidentifiedBasisError, match="fewer knots"):
        fit_projection(bilinear_basis, covariates, x)
    assert (
        choose_basis(build_candidate_bases(covariates, largest=64), covariates, x).basis.size == 1
    )


X = [0.1, 0.6, 0.7]


@pytest.mark.parametrize(
    ("operation", "expected_message"),
    [
        (lambda: KnotBasis([[0, 1]], degree=2), "degree must be"),
        (lambda: KnotBasis([[0, 0]], degree=1), "increasing"),
        (lambda: KnotBasis([[0, np.nan]], degree=1), "finite"),
        (lambda: KnotBasis([[0]] * 5, degree=1), "1 to 4 columns"),
        (lambda: build_candidate_bases([], largest=4), "at least one row"),
        (lambda: build_candidate_bases(X, largest=4, categorical=[1]), "column indices"),
        (lambda: fit_projection(SPLINES, X, X), r"shape \(n, 2\)"),
        (lambda: fit_projection(build_cell_basis(2), X, [1, np.nan, 2]), "scores must be finite"),
        (
            lambda: fit_projection(build_cell_basis(2), X, X, counts=[1, -1, 1]),
            "nonnegative integers",
        ),
        (
            lambda: fit_projection(build_cell_basis(2), X, X, counts=[1, 0.5, 1]),
            "nonnegative integers",
        ),
        (lambda: fit_projection(build_cell_basis(2), [], []), "at least one observation"),
        (lambda: choose_basis([build_cell_basis(2)], X, X), "no basis in candidates"),
        (lambda: choose_basis([build_cell_basis(1), SPLINES], X, X), "same degree"),
        (lambda: choose_basis([build_cell_basis(1)], X, X, folds=[1, 1, 1]), "two folds"),
        (lambda: choose_basis([build_cell_basis(1)], X, X, counts=[1, 2, 3]), "each row's fold"),
    ],
)
def test_invalid_input_raises_value_error(operation, expected_message):
    with pytest.raises(ValueError, match=expected_message):
        operation()
