"""The nearest-neighbour risk for f = x^(−b) under a uniform design, by quadrature."""

import numpy as np

from minimaxlab.numerics.quadrature import (
    build_composite_rule,
    build_gauss_rule,
    build_graded_gauss_rule,
)


def compute_pole_risk(sample_size: int, b: float, r: float, order: int) -> float:
    """``E∫|f̂ − f|ʳ``, integrated over x and over the distance from x to its nearest neighbour.

    `order` is that of the rule for the distance, and must be at least 8.
    """
    unit_nodes, unit_weights = build_graded_gauss_rule(order)
    nodes, weights = build_composite_rule(build_gauss_rule(order // 8), np.geomspace(1e-24, 1, 80))
    x, risk = nodes[:, None], 0.0
    for direction, boundary_distance in [(-1, x), (1, 1 - x)]:
        # A larger distance has probability below exp(−30).
        max_distance = np.minimum(boundary_distance, 30 / sample_size)
        distance = max_distance * unit_nodes
        empty_length = np.minimum(x, distance) + np.minimum(1 - x, distance)
        density = sample_size * (1 - empty_length) ** (sample_size - 1)
        error = abs((x + direction * distance) ** -b - x**-b)
        risk += float(weights @ (max_distance * density * error**r) @ unit_weights)
    return risk
