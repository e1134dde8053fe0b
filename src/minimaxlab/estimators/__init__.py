"""Estimators for your own data, on its own scales. They follow scikit-learn's conventions."""

from minimaxlab.estimators.curve import ResponseCurve
from minimaxlab.estimators.doubly_robust.average import AverageEffect
from minimaxlab.estimators.doubly_robust.ball import EffectBall
from minimaxlab.estimators.doubly_robust.positivity import OverlapError
from minimaxlab.estimators.effect import EffectProjection
from minimaxlab.estimators.results import Band

__all__ = [
    "AverageEffect",
    "Band",
    "EffectBall",
    "EffectProjection",
    "OverlapError",
    "ResponseCurve",
]
