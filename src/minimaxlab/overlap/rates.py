"""The scales and constants in which the paper's results are stated."""

from minimaxlab.numerics.arrays import Array


def compute_effective_dimension(dim: int, gamma: float) -> float:
    """D = dγ/(γ − 1)."""
    return dim * gamma / (gamma - 1)


def compute_oracle_mesh(n: float, *, dim: int, beta: float, gamma: float) -> float:
    """h_n = n^(−1/(2β + D)). The rate of Theorem 1 is h_n^β."""
    return float(n ** (-1 / (2 * beta + compute_effective_dimension(dim, gamma))))


def compute_setwise_mass_bound(mass: float, *, gamma: float, tail_constant: float = 1.0) -> float:
    """Lemma 3: the minimum treated mass of a set whose covariate mass is `mass`."""
    power = 1 / (gamma - 1)
    return float((gamma - 1) / gamma * tail_constant**-power * mass ** (gamma * power))


def compute_ordered_mass_bound(
    rank: Array,
    *,
    mesh: float,
    dim: int,
    eta: float,
    gamma: float,
    tail_constant: float = 1.0,
    density_floor: float = 1.0,
) -> Array:
    """Lemma 3: κ(γ) h^D k^(1/(γ − 1)), the lower bound on the k-th smallest cube mass."""
    kappa = compute_setwise_mass_bound(
        density_floor * eta**dim, gamma=gamma, tail_constant=tail_constant
    )
    bound: Array = (
        kappa * mesh ** compute_effective_dimension(dim, gamma) * rank ** (1 / (gamma - 1))
    )
    return bound
