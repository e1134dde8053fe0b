# %% [markdown]
# # Lemma 2: Hölder extension
#
# *A smooth function can be extended beyond the cube*
#
# A smooth function on a cube can be extended to all of space, and its Hölder radius grows by at most a
# constant factor. The proof's construction works, and its constant is many orders of magnitude above what
# is needed. We also find that Theorem 1's bias bound can do without the lemma.
#
# The treated response is defined on a cube, and the estimator must be accurate up to its faces and corners.
# Calculus is simpler with no boundary, so
# [CausalSmith (2026)](https://causalsmith.org/papers/stat_weakoverlap_unisolvent_rate_v1/) first extends
# the response beyond them.
#
# ## The statement
#
# Let $\beta = m + s$, with $m$ an integer and $0 < s \le 1$. A function has *radius* $L$ if $L$ bounds its
# partial derivatives of orders 0 to $m$, these are continuous up to the faces, and those of order $m$
# change by at most $L\|z - z'\|_\infty^s$.
#
# :::{admonition} Lemma 2 (Hölder extension)
# :class: result
#
# There is a $K_{\rm ext}$, depending only on $d$, $m$ and $s$, with this property. Every $g$ of radius $L$
# on $[-1,1]^d$ agrees there with some $g_{\rm ext} \in C^m(\mathbb R^d)$ whose derivatives, in operator
# norm, obey the same bounds with $K_{\rm ext} L$ in place of $L$.
# :::
#
# ## Why it is true
#
# An even reflection would extend $g$ without a jump, but would reverse its slope. The proof combines
# $m + 1$ reflections, each with a different dilation. At a distance $t$ beyond the face $z = -1$,
#
# $$
# \begin{gathered}
# g(-1 - t) := \sum_{r=1}^{m+1} a_r\, g(-1 + rt), \\
# \sum_r a_r (-r)^k = 1 \quad\text{for } k \le m.
# \end{gathered}
# $$
#
# The conditions on $a_r$ make the first $m$ derivatives match. Doing this at each face in turn fills a
# collar of width $1/(m+1)$, corners included. A smooth cutoff then takes the result down to zero within it.
#
# :::{admonition} The proof's constant
# :class: dropdown
#
# Let $C = (d+1)^m$. At each of the $2d$ faces, the proof rescales the box so far to the cube, reflects, and
# scales back. A rescaling with slopes $\lambda_i$ multiplies the radius by at most
#
# $$
# \begin{gathered}
# \big(1 + \textstyle\sum_i \lambda_i\big)^m (1 + \Lambda^s), \\
# \Lambda = 1 + \textstyle\sum_i (\lambda_i + 1/\lambda_i),
# \end{gathered}
# $$
#
# and a reflection by at most
#
# $$
# 2 + 2C + C \textstyle\sum_r |a_r| (r^m + r^\beta).
# $$
#
# The cutoff's factor is $2^{m+2} C K_\chi + 1$, where $K_\chi$ bounds its derivatives to order $m + 1$.
# $K_{\rm ext}$ is the product. The proof leaves the cutoff's shape open, so we give $K_\chi$ the least
# value that any step from 1 to 0 across a quarter of the collar can have.
# :::
#
# ## The experiment
#
# Nothing is simulated. We follow the proof's construction, and measure radii by finite differences. Halving
# the grid estimates the error.

# %% tags=["parameters"]
beta = 2.0  # smoothness, added to a fixed list and drawn in the first figure

# %% tags=["hide-input"]
import math
from functools import partial

import numpy as np

from minimaxlab import evidence as ev
from minimaxlab.numerics.arrays import build_product_grid
from minimaxlab.numerics.holder import compute_holder_degree, compute_holder_radius
from minimaxlab.overlap.lemmas import extension
from minimaxlab.overlap.lemmas.extension import evaluate_extension, evaluate_reflection

chapter = ev.Chapter(globals(), source="Lemma 2", origin="ours", beta=ev.above_one(1.1, 4))


def evaluate_exp(z):
    return np.exp(z.sum(axis=-1) / 2)


# %% tags=["hide-input"]
plot_degree = compute_holder_degree(beta)
edge_grid = np.linspace(0.6, 1 + 1 / (plot_degree + 1), 1001)[:, None]
figure, (left, right) = ev.figure(2, sharex=True)
for label, values, dashes in [
    ("even reflection", evaluate_reflection(evaluate_exp, edge_grid, 0), ":"),
    ("combined reflections", evaluate_reflection(evaluate_exp, edge_grid, plot_degree), "--"),
    ("after the cutoff", evaluate_extension(evaluate_exp, edge_grid, plot_degree), "-"),
]:
    left.plot(edge_grid, values, dashes, label=label)
    right.plot(edge_grid, np.gradient(values, edge_grid[:, 0]), dashes)
for axes, name in [(left, "value"), (right, "slope")]:
    axes.axvspan(0.6, 1, color=ev.GREY, alpha=0.12, lw=0)
    axes.set(xlabel="$z$", ylabel=name)
right.set_yscale("symlog", linthresh=1)
right.set_yticks([-10, -1, 0, 1], labels=["−10", "−1", "0", "1"])
figure.legend(loc="outside lower center", ncols=3)
ev.show(
    figure,
    caption=f"Extending $e^{{z/2}}$ beyond the shaded cube, with $m = {plot_degree}$. Only the "
    "even reflection's slope jumps at the face. The cutoff is smooth, but very steep.",
    alt="Three extensions of a rising curve beyond z = 1, and their slopes.",
)

# %% [markdown]
# ### Do the derivatives match?
#
# The exponential is defined everywhere, but the construction uses only its values on the cube. If $m$
# derivatives match, it and its extension differ by order $t^{m+1}$ at a distance $t$ from the cube. We
# measure that *order of contact* for $d = 2$, along rays from two faces and two corners.


# %%
def compute_contact_order(m):
    """The minimum over the rays, each given by its origin and direction."""
    rays = [([1, 0.3], [1, 0]), ([0.3, -1], [0, -1]), ([1, 1], [1, 1]), ([-1, 1], [-1, 2])]
    t = np.array([1 / 64, 1 / 32])
    paths = (np.add(start, np.outer(t, direction)) for start, direction in rays)
    gaps = (abs(evaluate_extension(evaluate_exp, z, m) - evaluate_exp(z)) for z in paths)
    return ev.smallest(ev.slope(t, [ev.numerical(g, 1e-12) for g in gap]) for gap in gaps)


orders = {m: compute_contact_order(m) for m in range(4)}
grid = build_product_grid([np.linspace(-1, 1, 21)] * 2)
residuals = [evaluate_extension(evaluate_exp, grid, m) - evaluate_exp(grid) for m in orders]

# %% tags=["hide-input"]
weights = {m: extension.compute_reflection_weights(m) for m in orders}
table_rows = [(m, str(weights[m])[1:-1].replace("-", "−"), orders[m]) for m in orders]
ev.table(["m", "weights", "order of contact"], table_rows, digits=3)
chapter.claim(
    "agrees",
    "On the cube the extension is the function (largest gap)",
    ev.numerical(np.abs(residuals).max()),
    ev.equals(0, tolerance=1e-10),
    origin="source",
)
near_zero = ev.equals(0, tolerance=0.2)  # the next Taylor term is not negligible at these t
chapter.claim(
    "derivatives_match",
    "At faces and corners, for m = 1, 2 and 3, the order of contact is m + 1 (largest gap)",
    ev.largest({m: abs(orders[m] - (m + 1)) for m in (1, 2, 3)}, names="m"),
    near_zero,
    origin="source",
)
chapter.control("plain_mirror", "It is for m = 1 with one reflection", 2 - orders[0], near_zero)
chapter.control("one_mirror_short", "It is for m = 3 with three", 4 - orders[2], near_zero)

# %% [markdown]
# ### The growth of the radius
#
# For $d = 1$, we divide the radius of the extension by the radius of $g$, before and after the cutoff. One
# test function has a cusp near the face, of smoothness exactly $\beta$. Another is a sinusoid, chosen as a
# worst case. The weights $a_r$ alternate in sign, and so does its derivative of order $\beta$ at the points
# $-1 + r/8$, when $\beta$ is an integer. So its reflection should have the largest possible factor,
# $\sum_r |a_r|\, r^\beta$.


# %%
def measure_radius(f, b, half_width, bins):
    """The radius on [−half_width, half_width], with grid spacing 1/bins."""
    end = math.floor(half_width * bins)
    return compute_holder_radius(f(np.arange(-end, end + 1)[:, None] / bins), 1 / bins, b)


def compute_max_factor(method, b, bins):
    m = compute_holder_degree(b)
    half_width = 1 + 1 / (m + 1) if method is evaluate_reflection else 1.75
    functions = [
        lambda z: np.ones(len(z)),
        evaluate_exp,
        lambda z: np.maximum(z[:, 0] - 0.75, 0) ** b,
        lambda z: np.cos(8 * np.pi * z[:, 0] - b * np.pi / 2),
    ]

    def compute_factor(g):
        f = partial(method, g, degree=m)
        radii = (measure_radius(f, b, half_width, k) for k in (bins, bins // 2))
        return ev.refined(*radii) / measure_radius(g, b, 1, 512)

    return ev.largest(map(compute_factor, functions))


betas = sorted({1.5, 2, 3, 4, beta})
reflection_factors = {b: compute_max_factor(evaluate_reflection, b, 512) for b in betas}
norm_ratios = {b: compute_max_factor(evaluate_extension, b, 4096) for b in betas}
proof_constants = {b: extension.compute_extension_constant(1, b) for b in betas}
factor_rows = [(b, reflection_factors[b], norm_ratios[b], proof_constants[b]) for b in betas]
ev.table(["β", "reflection", "with the cutoff", "the proof's K"], factor_rows, digits=3)

# %% tags=["hide-input"]
chapter.claim(
    "extension",
    "In d = 1, the extension's radius over the proof's K·L is at most 1, for all β and g tried",
    ev.largest({b: norm_ratios[b] / proof_constants[b] for b in betas}, names="beta"),
    ev.at_most(1),
    origin="source",
)
chapter.measure("price_at_two", "In d = 1 at β = 2, the largest growth factor", norm_ratios[2])
chapter.measure("proof_at_two", "The proof's K there", ev.numerical(proof_constants[2]))
bounds = {b: np.abs(weights[b - 1]) @ np.arange(1, b + 1) ** b for b in (2, 3, 4)}
chapter.claim(
    "blend_price",
    "At β = 2, 3 and 4, the reflection's worst factor is Σ|aᵣ|·rᵝ (largest relative gap)",
    ev.largest({b: abs(reflection_factors[b] / bounds[b] - 1) for b in bounds}, names="beta"),
    ev.equals(0, tolerance=0.04),
)

# %% [markdown]
# On a grid every function has a finite radius, and the proof's constant is large enough to hide a kink. So
# we also refine the grid fourfold. A finite radius stays where it is, and a kink's keeps growing.


# %%
def compute_refinement_ratio(m):
    f = partial(evaluate_reflection, evaluate_exp, degree=m)
    coarse_radius, fine_radius = (measure_radius(f, 2, 1.25, k) for k in (256, 1024))
    return ev.numerical(fine_radius / coarse_radius, 1e-6)


# %% tags=["hide-input"]
equals_one = ev.equals(1, tolerance=0.05)
chapter.claim(
    "finite",
    "At β = 2, refining leaves the combined reflection's radius unchanged",
    compute_refinement_ratio(1),
    equals_one,
    origin="source",
)
chapter.control(
    "kink", "So it does the even reflection's", compute_refinement_ratio(0), equals_one
)

# %% [markdown]
# ### The optimal extension
#
# For $d = 1$ and $\beta = 2$ we can find the best constant. At worst $g$ leaves the cube with value 1 and
# slope 1, as $g(z) = z$ does. Think of a car that must stop. Braking at rate $K$, it overshoots to
# $1 + 1/(2K)$ and can then stay there. That is within the radius $K$ exactly when $K \ge (1 + \sqrt3)/2$.
# To check, a linear program minimises the radius over all extensions of $g(z) = z$ on a grid.


# %%
def compute_min_radius(slope, bins):
    values = np.array([1 - slope / bins, 1])
    return extension.find_optimal_extension(values, 1 / bins, 1, bins)[0]


min_radius = ev.refined(compute_min_radius(1, 200), compute_min_radius(1, 100))

# %% tags=["hide-input"]
chapter.claim(
    "best_constant",
    "In d = 1 at β = 2, the optimal extension of g(z) = z has radius (1 + √3)/2",
    min_radius,
    ev.equals((1 + math.sqrt(3)) / 2, tolerance=0.01),
)
chapter.control("free", "It has radius 1, as g has", min_radius, ev.equals(1, tolerance=0.01))

# %% tags=["hide-input"]
figure, axes = ev.figure()
axes.semilogy(betas, list(proof_constants.values()), "k_", ms=14, label="the proof's $K$")
axes.semilogy(
    betas, [float(norm_ratios[b]) for b in betas], "o", ms=6, label="its construction"
)
axes.semilogy(
    betas, [float(reflection_factors[b]) for b in betas], "s", ms=6, label="reflection alone"
)
axes.semilogy(2, float(min_radius), "*", ms=9, label="the best possible")
axes.set(xlabel=r"$\beta$", ylabel="factor in the radius")
axes.legend()
ev.show(
    figure,
    caption="The growth of the radius for $d = 1$. In the construction, most of it is due to "
    "the narrow cutoff. The proof's bound is far larger still.",
    alt="Three rising sets of points on a logarithmic scale, many decades apart.",
)

# %% [markdown]
# ### Is the lemma needed?
#
# The proof of Theorem 1 uses it to bound the bias: on a cell of side $h$, the response is within
# $2^\beta K_{\rm ext} L h^\beta/m!$ of a Taylor polynomial. But a cube is convex, so the segment along
# which one expands never leaves it. Taylor's theorem bounds the remainder by
#
# $$
# \frac{d^m}{(s+1)\cdots(s+m)}\; L h^\beta,
# $$
#
# with no extension at all. We try this for $d = 2$ and $\beta = 2$, where the constant is 1. The response
# is $e^{x_1 + x_2}$ on $[0,1]^2$, whose radius is $L = 2e^2$. The cell is $[1-h, 1]^2$, and we certify the
# bound at each of its points, for every $h$ from $1/128$ to 1.


# %%
def compute_bias_constant(h, offset):
    """The remainder over L·h², where x₁ + x₂ exceeds its minimum on the cell by h·offset."""
    return np.exp(-2 * h) * (np.expm1(h * offset) - h * offset) / (2 * h**2)


cell_domain = {"h": ev.real(1 / 128, 1), "offset": ev.real(0, 2)}
bias = ev.certify_maximum(compute_bias_constant, cell_domain, tolerance=1e-3)
proof_bias = 4 * extension.compute_extension_constant(2, 2)
ev.table(["measured", "our constant", "the proof's"], [(bias, 1, proof_bias)])

# %% tags=["hide-input"]
chapter.claim(
    "bias_without_extension", "The Taylor remainder over L·h² is at most 1", bias, ev.at_most(1)
)
chapter.control("smaller_bias", "It is at most 0.95", bias, ev.at_most(0.95))

# %% [markdown]
# A wrong $K_{\rm ext}$ would be a valid bound too, so the folded cell recomputes it from the proof's steps.


# %% tags=["hide-input"]
def recompute_constant(dim, m, s):
    def compute_rescaling(slopes):
        return (1 + sum(slopes)) ** m * (1 + (1 + sum(slopes + 1 / slopes)) ** s)

    r, c = np.arange(1.0, m + 2), (dim + 1) ** m
    a = np.linalg.solve(np.vander(-r, increasing=True).T, np.ones(m + 1))
    reflection = sum(1 + c * abs(a) @ r**power + c for power in (m, m + s))
    sides, product = np.full(dim, 2.0), 1
    for axis in sorted([*range(dim)] * 2):
        product *= compute_rescaling(sides / 2) * reflection * compute_rescaling(2 / sides)
        sides[axis] += sides[axis] / (2 * (m + 1))
    # The optimal step has top derivative ±K_χ, with sign changes at the Chebyshev points.
    knots = (1 + np.cos(np.pi * np.arange(m + 2) / (m + 1))) / 2 / (4 * (m + 1))
    step_height = np.diff(knots ** (m + 1)) @ (-1) ** np.arange(m + 1) / math.factorial(m + 1)
    return product * (2 ** (m + 2) * c / abs(step_height) + 1)


constant_ratios = [
    extension.compute_extension_constant(dim, m + s) / recompute_constant(dim, m, s)
    for dim, m, s in [(1, 1, 1), (1, 1, 0.3), (2, 2, 0.6), (1, 3, 1)]
]
chapter.claim(
    "constant",
    "The proof's K is the product of its steps, at four pairs (d, β) (largest relative gap)",
    ev.largest(abs(ev.numerical(ratio) - 1) for ratio in constant_ratios),
    ev.equals(0, tolerance=1e-9),
)

# %% [markdown]
# ## Verdicts

# %%
chapter.verdicts()

# %% [markdown]
# ## How tight is it?
#
# The lemma claims only that a constant exists, and the construction gives one. At $d = 1$ and $\beta = 2$
# the best factor is about 1.37. The reflection can give 11, the cutoff raises that to about 1,400, and the
# proof allows over $10^{10}$. None of this affects the estimator, which never uses the extension. The bias
# bound holds without it, and with a constant that is nearly attained.
#
# ## What breaks without a hypothesis
#
# Each derivative needs one more reflection. With one too few, the $m$-th derivative jumps at the face, and
# no radius is finite. The bound on $g$ itself matters too, since the cutoff turns height into slope.
#
# ## What the numbers do not show
#
# Radii were measured for $d = 1$ and four functions; for $d = 2$ we checked only agreement and contact.
# Another shape of cutoff would change the measured factor, and any smooth one makes the proof's constant
# larger than we say. The case $m = 0$, which Theorem 1 never needs, is not tested. The certificate for
# the bias covers one response.
#
# ## Things to try
#
# :::{exercise}
# :label: holder-extension-collar
# At $\beta = 4$ the collar is half as wide as at $\beta = 2$. How much steeper is the cutoff, and what does
# the narrowing do to the derivative that counts?
# :::
#
# :::{solution} holder-extension-collar
# :class: dropdown
# It is twice as steep. But at $\beta = 4$ the radius bounds the fourth derivative, which the narrowing
# multiplies by 16.
#
# ```python
# z = np.linspace(1, 1.5, 4001)[:, None]
# cutoffs = [extension.evaluate_cutoff(z, m) for m in (1, 3)]
# for order, factor in [(1, 2), (4, 16)]:
#     wide, narrow = (np.abs(np.diff(values, order)).max() for values in cutoffs)
#     assert abs(narrow / wide / factor - 1) < 0.01
# ```
# :::
#
# :::{exercise}
# :label: holder-extension-braking
# What is the radius of the optimal extension of $g(z) = z/2 + 1/2$, at $\beta = 2$?
# :::
#
# :::{solution} holder-extension-braking
# :class: dropdown
# The car leaves at speed $1/2$, and overshoots to $1 + 1/(8K)$. That is at most $K$ when
# $K \ge (1 + \sqrt{3/2})/2$, about 1.11.
#
# ```python
# assert abs(compute_min_radius(0.5, 200) - (1 + math.sqrt(1.5)) / 2) < 0.002
# ```
# :::
