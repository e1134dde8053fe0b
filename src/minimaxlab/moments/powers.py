"""Powers of outcomes and predictions, checked for overflow."""

import numpy as np

from minimaxlab.numerics.arrays import Array


def raise_to_power(values: Array, power: int) -> Array:
    """values^power. Raises if a variance, which squares it, would overflow."""
    if (magnitude := max(values.max(), -values.min())) > 1e150 ** (1 / power):
        raise ValueError(
            f"y or its prediction is too large for power={power}; got magnitude {magnitude:.3g}:"
            " rescale y"
        )
    return np.asarray(values**power)
