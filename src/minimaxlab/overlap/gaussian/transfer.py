"""Proposition 2: from a Gaussian law on Dorn's cube [−1, 1]^d to the model on the unit cube."""

from scipy.optimize import brentq

from minimaxlab.numerics.arrays import Array
from minimaxlab.overlap.gaussian.dorn import GaussianLaw, compute_gaussian_moment
from minimaxlab.overlap.responses import Gaussian
from minimaxlab.validation.scalars import check_positive


def map_to_unit_cube(z: Array) -> Array:
    """T⁻¹(z) = (z + 1)/2."""
    return (z + 1) / 2


def transport_outcomes(law: GaussianLaw) -> Gaussian:
    """The treated outcomes on the unit cube: the same noise, and mean μ(T(x)) with T(x) = 2x − 1."""

    def evaluate_response(x: Array) -> Array:
        return law.treated_mean(2 * x - 1)

    return Gaussian(evaluate_response, law.sigma)


def compute_max_mean(moment: float, sigma: float, order: float) -> float:
    """The largest μ for which Y ~ N(μ, σ²) has ``E|Y|^q ≤ M^q``. The proof bounds it by M."""
    check_positive(moment=moment, sigma=sigma, order=order)

    def compute_residual(mean: float) -> float:
        return compute_gaussian_moment(mean, sigma / moment, order) - 1

    if compute_residual(0) > 0:
        raise ValueError(
            f"sigma is too large: with sigma={sigma:g}, E|Y|^order exceeds moment^order at every"
            f" mean (moment={moment:g}, order={order:g})"
        )
    return moment * float(brentq(compute_residual, 0, 2, xtol=1e-14))
