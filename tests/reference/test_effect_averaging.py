"""The default effect curve's linear algebra, against literal dense formulas."""

import numpy as np
import pytest
from scipy.special import softmax
from scipy.stats import multivariate_normal

from minimaxlab.estimators.doubly_robust import averaging
from minimaxlab.estimators.doubly_robust.sample import compute_gram
from minimaxlab.projection.knots import KnotBasis


def test_gram_matches_dense_product():
    rng = np.random.default_rng(0)
    basis = KnotBasis([[0, 0.3, 1], [0], [0, 0.2, 0.6, 1], [0, 1]], degree=1)
    design, weights = basis.build_design(rng.random((50, 4))), rng.random(50)
    dense_design = design.toarray()
    assert compute_gram(design, weights) == pytest.approx(
        dense_design.T @ np.diag(weights) @ dense_design
    )


def test_posterior_mean_matches_gaussian_mixture(monkeypatch):
    amplitudes = np.array([3.0, 30.0, 300.0])
    monkeypatch.setattr(averaging, "AMPLITUDES", amplitudes)
    rng = np.random.default_rng(0)
    operator, response = rng.normal(size=(6, 6)), 2 * rng.normal(size=6)
    moments = averaging.WhitenedMoments(response, operator, np.eye(6))
    factors = [(0.7, rng.normal(size=(6, 1))), (0.3, rng.normal(size=(6, 4)))]

    amplitude_probabilities = amplitudes**-averaging.AMPLITUDE_DECAY
    amplitude_probabilities /= amplitude_probabilities.sum()
    priors = [(0.75, np.zeros((6, 6)))]
    for factor_probability, unscaled_factor in factors:
        factor = moments.remove_constant(unscaled_factor)
        priors += [
            (0.25 * factor_probability * probability, amplitude * factor @ factor.T)
            for amplitude, probability in zip(amplitudes, amplitude_probabilities, strict=True)
        ]
    log_weights, means = [], []
    for probability, deviation_covariance in priors:
        covariance = deviation_covariance + 1e6  # an almost flat prior on the constant
        marginal_covariance = operator @ covariance @ operator.T + np.eye(6)
        log_weights.append(
            np.log(probability) + multivariate_normal(cov=marginal_covariance).logpdf(response)
        )
        means.append(covariance @ operator.T @ np.linalg.solve(marginal_covariance, response))
    assert softmax(log_weights).max() < 0.9

    actual, _ = averaging._average_posteriors(moments, factors, 0.75)
    assert actual == pytest.approx(softmax(log_weights) @ means, abs=1e-5)
