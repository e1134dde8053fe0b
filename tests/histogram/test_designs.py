"""Laws on the cube against reference values, and against finite laws built from their points."""

from dataclasses import astuple

import numpy as np
import pytest
from scipy.spatial.distance import pdist

from minimaxlab.histogram.designs import AdditiveLaw, UnbalancedLaw
from minimaxlab.histogram.finite import PartitionLaw
from minimaxlab.histogram.profiles import Ramp, Weierstrass
from minimaxlab.histogram.risk import compute_exact_risk
from minimaxlab.numerics.arrays import build_product_grid
from minimaxlab.numerics.partitions import locate_points
from minimaxlab.numerics.quadrature import build_gauss_rule, build_tensor_rule


@pytest.mark.parametrize(
    ("profile", "m", "bins", "risk"),
    [
        (Ramp(), 100, 5, 0.0122090173376),
        (Ramp(), 10**6, 100, 2.50024837443e-5),
        (Weierstrass(0.5), 256, 16, 0.0190836982671),
    ],
)
def test_risk_matches_reference_values(profile, m, bins, risk):
    assert AdditiveLaw(profile).compute_risk(m, bins) == pytest.approx(risk, rel=1e-11, abs=0)


@pytest.mark.parametrize(
    ("beta", "dim", "level", "constant"),
    [
        (1, 3, 12, 0.25),
        (0.75, 1, 24, 0.420188),
        (0.5, 1, 30, 0.288289),
        (0.5, 2, 20, 0.269145),
        (0.25, 1, 40, 0.256375),
    ],
)
def test_rate_constant_matches_reference_at_large_m(beta, dim, level, constant):
    law = AdditiveLaw(Ramp() if beta == 1 else Weierstrass(beta), dim)
    assert law.compute_risk(2**60, 2**level) * 2 ** (2 * beta * level) == pytest.approx(
        constant, abs=1e-6
    )


@pytest.mark.parametrize(("m", "default"), [(0, 0.1), (7, 1.0), (5000, 0.5)])
def test_ramp_risk_in_2d_matches_gauss_quadrature(m, default):
    law = AdditiveLaw(Ramp(), dim=2)
    nodes, weights = build_tensor_rule(build_gauss_rule(2, 3), 2)
    finite_law = PartitionLaw.from_bernoulli(
        weights, law.evaluate_regression(nodes), locate_points(nodes, 3)[0]
    )
    expected = compute_exact_risk(finite_law.cells.values(), m, default=default)
    assert law.compute_risk(m, 3, default=default) == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize("bins", [1, 2, 4, 32])
def test_weierstrass_bias_matches_midpoint_rule(bins):
    profile = Weierstrass(0.9)
    values = profile((np.arange(2**15) + 0.5) / 2**15)
    assert np.abs(values).max() <= 0.5
    expected = values.reshape(bins, -1).var(axis=1).mean()
    assert profile.compute_squared_bias(bins) == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize(("bins", "beta", "dim"), [(5, 1, 1), (3, 0.5, 2), (2, 0.3, 3)])
def test_unbalanced_law_matches_its_atoms_and_is_holder(bins, beta, dim):
    law = UnbalancedLaw(40, bins, beta, dim)
    points, masses = law.build_atoms()
    finite_law = PartitionLaw.from_bernoulli(
        masses, law.evaluate_regression(points), locate_points(points, bins)[0]
    )
    actual = [astuple(cell)[:5] for cell in law.build_cells() for _ in range(cell.multiplicity)]
    np.testing.assert_allclose(
        [astuple(c)[:5] for c in finite_law.cells.values()], actual, atol=1e-12
    )
    grid = build_product_grid([np.linspace(0, 1, 9)] * dim)
    assert (
        pdist(law.evaluate_regression(grid)[:, None]) / pdist(grid) ** beta
    ).max() == pytest.approx(1)


def test_designs_reject_invalid_parameters():
    with pytest.raises(ValueError, match="strictly between"):
        Weierstrass(1)
    with pytest.raises(ValueError, match="power of two"):
        Weierstrass(0.5).compute_squared_bias(6)
    with pytest.raises(ValueError, match="only if"):
        UnbalancedLaw(100, 1, 1, 2)
    with pytest.raises(ValueError, match=r"at most m \+ 1; got bins=4, dim=1, m=2"):
        UnbalancedLaw(2, 4, 1, 1)
