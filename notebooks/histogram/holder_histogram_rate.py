# %% [markdown]
# # The Hölder rate of the histogram
#
# *The histogram's rate, up to 10¹⁸ observations.*
#
# With $m$ observations of a $\beta$-Hölder function of $d$ covariates, the histogram's risk falls as
# $m^{-2\beta/(2\beta+d)}$. We confirm that exponent to three decimals, at $m = 10^{18}$. The theorem's
# constant is loose, and its factor $2^d$ is not needed in large samples.
#
# On cubes of side $b$, the squared bias is of order $b^{2\beta}$ and the variance of order $1/(m b^d)$.
# The notes of [Causalean (n.d.)](https://github.com/Jiyuan-Tan/CausalSmith) balance them with explicit
# constants. A simulation can seldom estimate an exponent to over two decimals. But we have
# [the exact risk](partition_risk.ipynb) $R$, and it costs no more at $m = 10^{18}$ than at $m = 10$.
#
# ## The statement
#
# For a bandwidth $0 < b \le 1$, cut each axis into $k = \lceil 1/b \rceil$ bins. A grid point belongs
# to the bin on its right, and 1 to the last bin.
#
# :::{admonition} Theorem (the Hölder rate)
# :class: result
#
# Draw $m$ independent pairs from one law, with $X \in [0,1]^d$ and $Y \in [0,1]$, and fix a default in
# $[0,1]$. For some $\beta > 0$, let the regression function have
#
# $$
# |g(x) - g(x')| \le C \|x - x'\|^\beta
# $$
#
# in the Euclidean norm. The mesh has $b/2 \le 1/k \le b$, and so at most $(2/b)^d$ cells. Each has
# diameter at most $\sqrt d\, b$, and $g$ varies over it by at most $C (\sqrt d\, b)^\beta$. The risk
# satisfies
#
# $$
# \begin{aligned}
# R & \le 2C^2 d^\beta b^{2\beta} + \frac{6k^d}{m+1} \\
# & \le 2C^2 d^\beta b^{2\beta} + \frac{6 \cdot 2^d}{m\, b^d},
# \end{aligned}
# $$
#
# the second for $m \ge 1$. With $b = m^{-1/(2\beta+d)}$,
#
# $$
# R \le \frac{2C^2 d^\beta + 6 \cdot 2^d}{m^{2\beta/(2\beta+d)}}.
# $$
# :::
#
# ## Why it is true
#
# Put the cubes into the bound for a general partition. The masses sum to 1, and at most $k^d$ of
# them are positive. Rounding $1/b$ up at most doubles it, which is where $2^d$ comes from.
#
# ## The experiment
#
# We check the mesh first, then the exponent, and last the constant.

# %% tags=["parameters"]
beta = 0.4  # smoothness, for the last of the rate curves
dim = 2  # its dimension
seed = 0
effort = 1.0

# %% tags=["hide-input"]
import itertools
import math

import numpy as np

from minimaxlab import evidence as ev
from minimaxlab.histogram import bins_for_bandwidth, fit_histogram, optimal_bins
from minimaxlab.histogram.bounds import (
    SHARP_NONEMPTY,
    compute_bandwidth_bound,
    compute_mesh_bound,
    compute_oscillation_bound,
    compute_partition_bound,
    compute_rate_bound,
)
from minimaxlab.histogram.designs import AdditiveLaw, UnbalancedLaw
from minimaxlab.histogram.meshes import compute_max_sample_size
from minimaxlab.histogram.profiles import Ramp, Weierstrass
from minimaxlab.histogram.risk import Cell, compute_exact_risk
from minimaxlab.numerics.arrays import build_product_grid
from minimaxlab.numerics.holder import compute_seminorm
from minimaxlab.numerics.partitions import find_bin_index, flatten_index

chapter = ev.Chapter(
    globals(),
    source="Hölder rate",
    beta=ev.real(0.25, 0.7),
    dim=ev.whole(1, 3),
    seed=ev.SEED,
    effort=ev.EFFORT,
)

# %% [markdown]
# ### The mesh
#
# The inequalities for $k$ are searched over $b$ from $10^{-6}$ to 1. For the diameter we label a
# fine grid on the square, boundary included, and measure the widest pair that shares a label. For
# the oscillation we use $g(x) = \|x\|^{1/2}$, which has $C = 1$ and is steepest at the origin.

# %%


def compute_width(b):
    return 1 / (bins_for_bandwidth(b) * b)


bandwidths = {"b": ev.real(1e-6, 1)}
max_width = ev.search_maximum(compute_width, bandwidths, evaluations=1000)
min_width = ev.search_minimum(compute_width, bandwidths, evaluations=1000)
square_grid = build_product_grid([np.arange(421) / 420] * 2)


def build_cells(b):
    k = bins_for_bandwidth(b)
    labels = flatten_index(find_bin_index(square_grid, k), k)
    return [square_grid[labels == label] for label in np.unique(labels)]


meshes = {b: build_cells(b) for b in (1, 0.7, 1 / 3, 0.3, 1 / 7)}
diameter = max(math.hypot(*np.ptp(cell, axis=0)) / b for b in meshes for cell in meshes[b])
root_class = {"beta": 0.5, "dim": 2, "holder_constant": 1}
oscillation = max(
    np.ptp(np.hypot(*cell.T) ** 0.5) / compute_oscillation_bound(b, **root_class)
    for b in meshes
    for cell in meshes[b]
)

# %% tags=["hide-input"]
floor_width = ev.search_maximum(lambda b: 1 / (1 // b * b), bandwidths, evaluations=1000)
chapter.claim(
    "fine_enough", "1/(kb) is at most 1", max_width, ev.at_most(1, 1e-9), source="Mesh"
)
chapter.claim(
    "few_enough", "1/(kb) is at least ½", min_width, ev.at_least(0.5, 1e-9), source="Mesh"
)
chapter.control("floor", "1/(kb) is at most 1 with k = ⌊1/b⌋", floor_width, ev.at_most(1))
for name, statement, ratio in [
    ("diameter", "A cell's diameter over √d·b is at most 1", diameter / math.sqrt(2)),
    ("oscillation", "The oscillation of g over C·(√d·b)ᵝ is at most 1", oscillation),
]:
    chapter.claim(name, statement, ev.numerical(ratio), ev.at_most(1, 1e-9), source="Geometry")
chapter.control("no_root_d", "A diameter over b is ≤ 1", ev.numerical(diameter), ev.at_most(1))

# %% [markdown]
# In floating point, these formulas fail where a floor or a ceiling meets an integer. The point $15/22$
# lands one bin too low, and the bandwidth $1/49$ gives 50 bins. The package avoids both errors.
#
# ### Functions of exactly the stated smoothness
#
# Let $X$ be uniform and $Y$ Bernoulli, with $g(x) = \frac12 + \frac1d \sum_i f(x_i)$ and the default
# $1/2$. For $\beta = 1$ we take the ramp $f(x) = x - 1/2$. For $\beta < 1$ a single cusp will not do,
# since it affects only the adjacent cells. We need roughness everywhere, and take the Weierstrass series
#
# $$
# f(x) = A \sum_{j \ge 0} \frac{\cos(2\pi\, 2^j x)}{2^{j\beta}},
# $$
#
# with $A = (1 - 2^{-\beta})/2$. When $k$ is a power of two its squared bias has a closed form. Before we
# use that at very large $m$, we compare it with numerical integration. We also compare the whole risk with
# a simulation that scores `fit_histogram` at independent test points.

# %%
profile = Weierstrass(0.5)
values = profile((np.arange(2**18) + 0.5) / 2**18)
integrals = {k: values.reshape(k, -1).var(axis=1).mean() for k in (1, 4, 16, 64)}
bias_ratios = [integrals[k] / profile.compute_squared_bias(k) for k in integrals]


def simulate_loss(rng, dim, m):
    law = AdditiveLaw(profile, dim)
    fit = fit_histogram(*law.draw_sample(rng, m), bins=optimal_bins(m, beta=0.5, dim=dim))
    test_points = rng.random((128, dim))
    return np.mean((fit.predict(test_points) - law.evaluate_regression(test_points)) ** 2)


expected_bins = {(1, 256): 16, (2, 512): 8}  # by (d, m)
losses = {(d, m): chapter.repeat(simulate_loss, 2000 // d, d, m) for d, m in expected_bins}

# %% tags=["hide-input"]
chapter.claim(
    "bias_formula",
    "The closed form for the squared bias matches a sum over 2¹⁸ points (largest relative gap)",
    ev.largest(abs(ev.numerical(ratio, 1e-3) - 1) for ratio in bias_ratios),
    ev.equals(0, tolerance=0.005),
    origin="ours",
)
for (d, m), k in expected_bins.items():
    chapter.claim(
        f"simulated_{d}d",
        f"At β = 1/2, d = {d} and m = {m}, the simulated risk over the exact one is 1",
        ev.mean(losses[d, m]) / AdditiveLaw(profile, d).compute_risk(m, k),
        ev.equals(1, tolerance=0.06),
        origin="ours",
    )
fine_grid = np.arange(2**14 + 1) / 2**14
chapter.claim(
    "in_class",
    "Each Weierstrass function's difference quotients, over the C that we use, are at most 1",
    ev.largest(
        ev.numerical(compute_seminorm(f(fine_grid), fine_grid[1], f.beta) / f.holder_constant)
        for f in map(Weierstrass, (0.25, 0.5, 0.75, beta))
    ),
    ev.at_most(1),
    origin="ours",
)

# %% [markdown]
# ### The exponent
#
# For each $k = 2, 4, 8, \dots$ we take the largest $m$ for which the theorem gives $k$ bins, until
# $m$ exceeds $10^{18}$. The slopes are those between the last two sizes.
#
# The slope of the risk is not enough. The theorem's mesh gives the *variance* the right slope whatever
# $g$ may be, even a constant. So we also measure the slope of the squared bias, and that of the risk
# on the best dyadic mesh, which is found without knowing $\beta$.


# %%
def list_sizes(beta, dim):
    levels = range(1, math.ceil(60 / (2 * beta + dim)) + 1)
    return [compute_max_sample_size(2**level, beta=beta, dim=dim) for level in levels]


def compute_slope(function, beta, dim):
    """The log–log slope of function(m, k) over the last two sizes, on β's mesh."""
    n_grid = list_sizes(beta, dim)[-2:]
    values = [ev.numerical(function(m, optimal_bins(m, beta=beta, dim=dim))) for m in n_grid]
    return ev.slope(list(map(float, n_grid)), values)


def compute_slopes(law, beta):
    risk_functions = {
        "risk": law.compute_risk,
        "bias": lambda m, k: law.compute_squared_bias(k),
        "best_mesh": lambda m, k: min(law.compute_risk(m, 2**j) for j in range(60)),
    }
    return {name: compute_slope(f, beta, law.dim) for name, f in risk_functions.items()}


def compute_constant_risk(m, k):
    return compute_exact_risk([Cell(1 / k, 0.5, variance=0.25, multiplicity=k)], m, default=0.5)


settings = [(1, 1), (1, 2), (1, 3), (0.75, 1), (0.5, 1), (0.5, 2), (0.25, 1), (beta, dim)]
laws = {(s, d): AdditiveLaw(Ramp() if s == 1 else Weierstrass(s), d) for s, d in settings}
targets = {(s, d): -2 * s / (2 * s + d) for s, d in laws}
slopes = {(s, d): compute_slopes(law, s) for (s, d), law in laws.items()}
labels = {(s, d): f"β = {s:g}, d = {d}" for s, d in laws}
slope_rows = [(labels[key], targets[key], *slopes[key].values()) for key in laws]
ev.table(["setting", "−2β/(2β + d)", "risk", "squared bias", "best mesh"], slope_rows, digits=5)

# %% tags=["hide-input"]
quantities = {"risk": "risk", "bias": "squared bias", "best_mesh": "best mesh's risk"}
for name, quantity in quantities.items():
    chapter.claim(
        f"{name}_exponent",
        f"At m ≈ 10¹⁸, the {quantity} has exponent −2β/(2β + d) in every setting (largest gap)",
        ev.largest(abs(slopes[key][name] - targets[key]) for key in laws),
        ev.equals(0, tolerance=1e-3),
        origin="source" if name == "risk" else "ours",
    )
chapter.claim(
    "constant_has_the_rate",
    "A constant g has risk exponent −2/3 too, on the mesh for β = 1",
    compute_slope(compute_constant_risk, beta=1, dim=1),
    ev.equals(-2 / 3, tolerance=1e-3),
    origin="ours",
)
for name, slope_text, true_beta, assumed_beta, exponent in [
    ("too_rough", "A function with β = 0.5 has the exponent for 0.55", 0.5, 0.55, -1.1 / 2.1),
    ("too_fine", "The ramp has exponent −2/3", 1, 0.9, -2 / 3),
    ("smoother_than_lipschitz", "The infinitely smooth ramp has exponent −4/5", 1, 2, -4 / 5),
]:
    slope = compute_slopes(laws[true_beta, 1], assumed_beta)["risk"]
    slope_text += f", on the mesh for β = {assumed_beta}"
    chapter.control(name, slope_text, slope, ev.equals(exponent, tolerance=1e-3))

# %% tags=["hide-input"]
figure, (left, right) = ev.figure(2, height=3.5)
plot_settings = dict.fromkeys([(1, 1), (1, 3), (0.75, 1), (beta, dim)])
for (s, d), colour in zip(plot_settings, [ev.BLUE, ev.RED, ev.GREEN, ev.PURPLE], strict=False):
    law, n_grid = laws[s, d], list_sizes(s, d)
    float_sizes = np.array(n_grid, dtype=float)
    risks = [law.compute_risk(m, optimal_bins(m, beta=s, dim=d)) for m in n_grid]
    left.loglog(float_sizes, risks, ".", color=colour, label=f"$\\beta = {s:g}$, $d = {d}$")
    C = law.profile.holder_constant
    rate_bounds = [compute_rate_bound(m, beta=s, dim=d, holder_constant=C) for m in n_grid]
    left.loglog(float_sizes, rate_bounds, color=colour, lw=1)
    local_slopes = np.diff(np.log(risks)) / np.diff(np.log(float_sizes))
    right.semilogx(float_sizes[1:], local_slopes, ".", color=colour)
    right.axhline(targets[s, d], color=colour, lw=1)
left.set(xlabel="$m$", ylabel="risk", title="Exact risk, and the source's bound")
right.set(xlabel="$m$", ylabel="local slope", title="Slope, and the source's exponent")
figure.legend(loc="outside lower center", ncols=4)
ev.show(
    figure,
    caption="Points are exact, and lines are the theorem's, not fitted. Each bound is parallel"
    " to its risk, far above it. At small sample sizes, some slopes have not converged.",
    alt="Risks fall parallel to their bounds, and their slopes converge to the exponents.",
)

# %% [markdown]
# ### The constant
#
# We compare each of the three bounds with the exact risk. The first two are tried on many dyadic meshes,
# good and bad, and the first at $m = 0$ too. These additive laws are far from the worst case. By
# [our constants](partition_risk.ipynb), no law with $m \ge 1$ has
#
# $$
# R > \frac{C^2 d^\beta}{4k^{2\beta}} + \frac{k^d}{2(m+1)}.
# $$
#
# An *unbalanced* law makes both terms large at once. Every cell but one has mass $1/(m+1)$ and $g = 1$,
# while the default is 0. The other cell has the remaining mass, at two opposite corners between which $g$
# falls as far as $C = 1$ allows. Its risk over the rate should approach $d^\beta/4 + 1/e$.


# %%
def compute_max_ratios(s, d):
    """The risk over each of the three bounds, maximised over the sizes and meshes."""
    law, n_grid = laws[s, d], list_sizes(s, d)
    options = {"beta": s, "dim": d, "holder_constant": law.profile.holder_constant}
    grid = itertools.product([0, 1, *n_grid[::3]], (2**j for j in range(60 // d)))
    risks = [(m, k, law.compute_risk(m, k)) for m, k in grid]
    tuned_risks = {m: law.compute_risk(m, optimal_bins(m, beta=s, dim=d)) for m in [1, *n_grid]}
    return (
        max(r / compute_mesh_bound(m, k, **options) for m, k, r in risks),
        max(r / compute_bandwidth_bound(m, 1 / k, **options) for m, k, r in risks if m),
        max(r / compute_rate_bound(m, **options) for m, r in tuned_risks.items()),
    )


def compute_unbalanced_risk(m, s, d):
    law = UnbalancedLaw(m, optimal_bins(m, beta=s, dim=d), beta=s, dim=d)
    return compute_exact_risk(law.build_cells(), m, default=0)


ratios = {key: compute_max_ratios(*key) for key in laws}
max_m = {key: list_sizes(*key)[-1] for key in laws}
risk_factors = {s: compute_unbalanced_risk(m, *s) / m ** targets[s] for s, m in max_m.items()}
stated_constants = {
    (s, d): compute_rate_bound(1, beta=s, dim=d, holder_constant=1) for s, d in laws
}
limit_constants = {(s, d): d**s / 4 + 1 / math.e for s, d in laws}

# %% tags=["hide-input"]
ev.table(
    ["setting", "bound over risk, additive", "unbalanced constant", "dᵝ/4 + 1/e", "stated"],
    [
        (labels[s], 1 / ratios[s][2], risk_factors[s], limit_constants[s], stated_constants[s])
        for s in laws
    ],
    digits=3,
)

# %% tags=["hide-input"]
bound_forms = {"mesh": "in kᵈ/(m + 1)", "bandwidth": "in 1/(m·bᵈ)", "rate": "at the balanced b"}
for index, (name, bound_form) in enumerate(bound_forms.items()):
    bound_text = f"On the additive laws, the risk over the bound {bound_form} is at most 1"
    max_ratio = ev.largest({key: row[index] for key, row in ratios.items()}, names=("β", "d"))
    chapter.claim(f"{name}_bound", bound_text, max_ratio, ev.at_most(1))
for d in (1, 3):
    chapter.measure(
        f"lopsided_slack_{d}d",
        f"The source's bound over the unbalanced law's risk, at β = 1, d = {d} and m ≈ 10¹⁸",
        ev.numerical(stated_constants[1, d] / risk_factors[1, d]),
    )
chapter.claim(
    "lopsided_constant",
    "The unbalanced law's constant is dᵝ/4 + 1/e (largest relative gap)",
    ev.largest(abs(ev.numerical(risk_factors[key] / limit_constants[key]) - 1) for key in laws),
    ev.equals(0, tolerance=5e-3),
    origin="ours",
)


def compute_unbalanced_ratio(constants):
    return ev.largest(
        ev.numerical(compute_unbalanced_risk(m, s, d))
        / compute_mesh_bound(m, 2**j, beta=s, dim=d, holder_constant=1, constants=constants)
        for s, d in laws
        for j, m in enumerate(list_sizes(s, d), start=1)
    )


chapter.claim(
    "our_bound",
    "The unbalanced law's risk over the bound with our constants (1/4, 1/2) is at most 1",
    compute_unbalanced_ratio(SHARP_NONEMPTY),
    ev.at_most(1),
    origin="ours",
)
reduced_ratio = compute_unbalanced_ratio((1 / 4, 1 / 3))
chapter.control("smaller_constant", "So it is with (1/4, 1/3)", reduced_ratio, ev.at_most(1))

# %% [markdown]
# A loose bound would hold with a wrong factor too. So the folded cell recomputes the source's constants, by
# deriving each bound from the one before.


# %% tags=["hide-input"]
def compute_derivation_ratios(s, d, C=1.7, m=37, k=3, b=0.35):
    options = {"beta": s, "dim": d, "holder_constant": C}
    omega = C * math.dist([0] * d, [1 / k] * d) ** s
    cubes = [Cell(k**-d, 0, 0, oscillation=omega, multiplicity=k**d)]
    yield compute_mesh_bound(m, k, **options) / compute_partition_bound(cubes, m)
    bias = 2 * (omega * (k * b) ** s) ** 2
    yield compute_bandwidth_bound(m, b, **options) / (bias + 6 * (2 / b) ** d / m)
    tuned_risks = m ** (-1 / (2 * s + d))
    yield compute_rate_bound(m, **options) / compute_bandwidth_bound(m, tuned_risks, **options)


derivation_ratios = [
    list(compute_derivation_ratios(s, d)) for s, d in [(0.3, 1), (0.65, 2), (0.8, 3)]
]
chapter.claim(
    "bound_constants",
    "Each bound follows from the one before, with its constants (largest relative gap)",
    ev.numerical(np.abs(np.subtract(derivation_ratios, 1)).max()),
    ev.equals(0, tolerance=1e-9),
    origin="ours",
)

# %% [markdown]
# ## Verdicts

# %%
chapter.verdicts()

# %% [markdown]
# ## How tight is it?
#
# The exponent is exact, to three decimals, for the bias as well as the risk. The constant is not.
# At $\beta = C = d = 1$ the theorem states 14. For large $m$ the unbalanced law reaches
# $1/4 + 1/e \approx 0.62$, and no law can exceed $3/4$.
#
# The gap widens with the dimension, because the factor $2^d$ accounts for a rounding that matters
# only on the coarsest meshes. As $m$ grows, $kb \to 1$. So for $\beta \le 1$ and $C = 1$, the worst
# constant over all laws and defaults ends up between $d^\beta/4 + 1/e$ and $d^\beta/4 + 1/2$. Neither
# grows exponentially in $d$.
#
# ## What breaks without a hypothesis
#
# The mesh must be chosen for the true $\beta$. On too coarse a mesh the bias dominates, and on too fine a
# mesh the variance does. Either way the exponent is worse.
#
# The theorem allows any $\beta > 0$, which can mislead. For $\beta > 1$ its condition forces $g$ to be
# constant. It does not mean "has more derivatives", and a histogram gains nothing from those: on the
# mesh for $\beta = 2$, the ramp has exponent $-2/5$, not $-4/5$.
#
# ## What the numbers do not show
#
# That this estimator cannot beat the rate does not show that no estimator can. The notes prove no
# lower bound, and we test none. The risks at large $m$ come from a formula, which we compared with
# simulation only at small $m$. Our $C$ is valid but is minimal only for the ramp in one dimension, so the
# additive laws overstate the slack. The unbalanced law depends on $m$, as a worst case may.
#
# ## Things to try
#
# :::{exercise}
# :label: holder-histogram-rate-slow
# Call `compute_slopes` for the Weierstrass function with $\beta = 0.95$ and $d = 1$. It misses the
# theorem's exponent by more than our tolerance, even at $m = 10^{18}$. Why?
# :::
#
# :::{solution} holder-histogram-rate-slow
# :class: dropdown
# The squared bias sums, over the frequencies that the mesh resolves, a geometric series of ratio
# $4^{\beta-1}$. Near $\beta = 1$ that series converges so slowly that it acts like a factor $\log k$.
# The bound still holds: the risk approaches its final constant from below.
#
# ```python
# slow_slope = compute_slopes(AdditiveLaw(Weierstrass(0.95)), 0.95)["bias"]
# assert 1e-3 < float(slow_slope) + 1.9 / 2.9 < 0.02
# ```
# :::
#
# :::{exercise}
# :label: holder-histogram-rate-cusp
# Compute the squared bias of the cusp $|x - 1/2|^{1/4}$ by numerical integration, as above. How much faster
# than $k^{-1/2}$ does it fall?
# :::
#
# :::{solution} holder-histogram-rate-cusp
# :class: dropdown
# By a whole power of $k$. The cusp is rough only in the cells beside it, whose mass is of order
# $1/k$. So its squared bias falls like $k^{-3/2}$.
#
# ```python
# cusp = np.abs((np.arange(2**18) + 0.5) / 2**18 - 0.5) ** 0.25
# bias_128, bias_256 = (cusp.reshape(k, -1).var(axis=1).mean() for k in (128, 256))
# assert abs(np.log2(bias_256 / bias_128) + 1.5) < 0.02
# ```
# :::
