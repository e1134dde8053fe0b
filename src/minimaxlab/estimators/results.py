"""Result types of the estimators."""

from dataclasses import dataclass

import numpy as np

from minimaxlab.numerics.arrays import Array

MAX_DISPLAY_ROWS = 10


@dataclass(frozen=True, repr=False, eq=False)
class Band:
    """A confidence band, which covers the true function at all of its points simultaneously.

    Attributes
    ----------
    estimate, low, high : ndarray of shape (n_points,)
        The estimate and the band's endpoints.
    confidence_level : float
        The probability that the whole curve lies between `low` and `high`.
    assumption : str
        What the band covers, or on what condition.

    Examples
    --------
    >>> import numpy as np
    >>> from minimaxlab.estimators import Band
    >>> Band(np.array([1.0]), np.array([0.5]), np.array([2.0]), 0.9, "for a straight line")
    90% simultaneous band, for a straight line
     point   estimate        low       high
         0          1        0.5          2
    """

    estimate: Array
    low: Array
    high: Array
    confidence_level: float
    assumption: str

    def __repr__(self) -> str:
        point_count = len(self.low)
        indices = (
            np.linspace(0, point_count - 1, min(point_count, MAX_DISPLAY_ROWS)).round().astype(int)
        )
        lines = [
            f"{100 * self.confidence_level:g}% simultaneous band, {self.assumption}",
            f"{'point':>6} {'estimate':>10} {'low':>10} {'high':>10}",
            *(
                f"{i:6} {self.estimate[i]:10.5g} {self.low[i]:10.5g} {self.high[i]:10.5g}"
                for i in indices
            ),
        ]
        if point_count > len(indices):
            lines.append(f"({len(indices)} of {point_count:,} points)")
        return "\n".join(lines)
