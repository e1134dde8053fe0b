# %% [markdown]
# # Lemma 5: the ordered maximal inequality
#
# *A maximum that ignores how many there are*
#
# If variances fall with rank as a power, however slowly, the expected maximum stops growing with the
# number of variables. The bound's logarithm counts only those with the largest variance. We find that
# the bound has the right order, and that its constant is over 100 times as large as necessary.
#
# The maximum of $N$ standard normal variables is about $\sqrt{2 \log N}$. That is why sup-norm rates
# usually have a logarithmic factor.
# [CausalSmith (2026)](https://causalsmith.org/papers/stat_weakoverlap_unisolvent_rate_v1/)
# uses this last part of Lemma 5 to turn [the ordered masses](ordered_mass_profile.ipynb) into
# [a rate with no logarithm](adaptive_minimax_rate.ipynb).
#
# ## The statement
#
# :::{admonition} Lemma 5, last part (the ordered maximal inequality)
# :class: result
#
# For each $\alpha > 0$ there is a $K_\alpha$ with this property. Let $a, b > 0$, and let
# $Z_1, \dots, Z_N$ satisfy, for all real $t$,
#
# $$
# \begin{gathered}
# E e^{t Z_k} \le e^{t^2 v_k/2}, \\
# v_k = \min\{a^2, b^2 k^{-\alpha}\}.
# \end{gathered}
# $$
#
# Put $R = (b/a)^{2/\alpha}$. Then, whatever $N$ and whatever their dependence,
#
# $$
# E \max_k |Z_k| \le K_\alpha\, a \sqrt{1 + \log_+ R}.
# $$
# :::
#
# The first $R$ variables have the largest variance proxy, $a^2$; we call them *capped*. A small $\alpha$
# means good overlap, since the paper takes $\alpha = 1/(\gamma - 1)$ in its application.
#
# ## Why it is true
#
# The capped variables contribute $a\sqrt{\log R}$, by the union bound. Split the rest into blocks that
# double in length. From one block to the next the logarithm grows by a constant, while the scale shrinks
# by the factor $q = 2^{-\alpha/2}$. So the blocks' contributions have a finite sum.
#
# In units of $a\sqrt{1 + \log R}$, the proof allows $e^4$ for the capped variables and $e^4 (j + 1) q^j$
# for block $j \ge 0$, with one more $e^4$ to spare. Rounding $R$ up to an integer adds a factor of at
# most $\sqrt2$. So its steps give
#
# $$
# K_\alpha = \sqrt2\, e^4 \big\{2 + (1 - q)^{-2}\big\}.
# $$
#
# ## The experiment
#
# The expected maximum is $\int_0^\infty P(\max_k |Z_k| > u)\,du$. We compute it in three ways.
#
# - **Independent Gaussians.** The probability is one minus a product.
# - **Disjoint Gaussians.** Arrange that no two are ever large together. The union bound becomes an
#   equality, so this is the worst dependence there is.
# - **The Chernoff bound.** Sum the tail bounds $2e^{-u^2/2v_k}$, and truncate the sum at 1. No variables
#   that meet the hypothesis can exceed this, Gaussian or not.
#
# The first two are real examples, and bound the best $K_\alpha$ from below. The third bounds it
# from above.

# %% tags=["parameters"]
alpha = 1.0  # how fast the variances fall with rank
seed = 0
effort = 1.0

# %% tags=["hide-input"]
import math

import numpy as np
from scipy.special import ndtr

from minimaxlab import evidence as ev
from minimaxlab.overlap.lemmas.maximal_inequality import Envelope, compute_maximal_constant

chapter = ev.Chapter(
    globals(),
    source="Lemma 5",
    origin="ours",
    alpha=ev.real(0.2, 5),
    seed=ev.SEED,
    effort=ev.EFFORT,
)


# %%
def build_envelope(capped_count, exponent, count=math.inf):
    return Envelope(a=1, b=capped_count ** (exponent / 2), alpha=exponent, count=count)


def integrate_maximum(envelope, coupling):
    coarse_integral, fine_integral = (
        envelope.compute_expected_maximum(coupling, refinement=r) for r in (1, 2)
    )
    return ev.numerical(fine_integral, fine_integral - coarse_integral)


# %% [markdown]
# ### The integrals match simulated maxima
#
# First we draw 48 variables with $R = 20$, and compare their maxima with the integrals. For the disjoint
# ones, give each variable an arc of a circle whose length is its probability of being large. One uniform
# point on the circle then determines them all.

# %%
small_envelope = build_envelope(20, alpha, count=48)
sd = np.minimum(1, (20 / np.arange(1, 49)) ** (alpha / 2))


def draw_maxima(rng, size):
    return {
        "independent": np.abs(sd * rng.standard_normal((size, 48))).max(axis=1),
        "disjoint": np.abs(small_envelope.sample_disjoint(rng, size)).max(axis=1),
    }


maximum_runs = chapter.replicate(draw_maxima, 40_000)
simulated_maxima = {name: ev.mean(maximum_runs[name]) for name in ("independent", "disjoint")}
integrals = {name: integrate_maximum(small_envelope, name) for name in simulated_maxima}
table_rows = [(name, simulated_maxima[name], integrals[name]) for name in simulated_maxima]
ev.table(["dependence", "simulated", "integral"], table_rows)

# %% tags=["hide-input"]
unit_ratio = ev.equals(1, tolerance=0.01)
for name in simulated_maxima:
    chapter.claim(
        f"simulated_{name}",
        f"The simulated maximum of {name} Gaussians, over its integral, is 1",
        simulated_maxima[name] / integrals[name].value,
        unit_ratio,
    )
chapter.control(
    "independence_is_worst",
    "The disjoint Gaussians have the same expected maximum as independent ones",
    simulated_maxima["disjoint"] / integrals["independent"].value,
    unit_ratio,
)

# %% [markdown]
# ### The maximum stays bounded
#
# Fix $R = 20$, and let $N$ grow. With $\alpha = 0$ nothing decays, and the hypothesis fails.

# %%
counts = [10.0**j for j in (0, 1, 2, 3, 4, 6, 8, 10, 12, 16, 20)]
growth_curves = {
    e: [integrate_maximum(build_envelope(20, e, N), "independent") for N in counts]
    for e in sorted({0, 0.05, 0.2, alpha})
}

# %% tags=["hide-input"]
no_growth = ev.equals(0, tolerance=1e-3)
increments = {e: ev.difference(growth_curves[e][-1], growth_curves[e][-3]) for e in (0, 0.2)}
growth_statement = "At α = 0.2, going from 10¹² to 10²⁰ variables adds nothing to the maximum"
chapter.claim("count_is_free", growth_statement, increments[0.2], no_growth)
chapter.control("no_decay", "Nor does it when α = 0", increments[0], no_growth)

# %% tags=["hide-input"]
figure, axes = ev.figure()
for (exponent, curve), marker in zip(growth_curves.items(), "os^v", strict=False):
    axes.semilogx(counts, [*map(float, curve)], marker=marker, label=f"α = {exponent:g}")
axes.set(xlabel="number of variables $N$", ylabel=r"$E \max_k |Z_k|$")
axes.legend()
ev.show(
    figure,
    caption="Independent Gaussians. Any positive exponent eventually stops the growth, but a"
    " small one does so only at very large $N$.",
    alt="Expected maximum against N. One curve keeps rising; the others level off.",
)

# %% [markdown]
# ### The best constant
#
# Now take infinitely many variables, vary $R$ from under 1 to $10^{60}$, and divide by
# $a\sqrt{1 + \log_+ R}$. The best $K_\alpha$ is at least the largest ratio of the disjoint
# Gaussians, and at most that of the Chernoff bound. We search over $R$ and $\alpha$ for a violation. For
# the capped variables alone that bound has a closed form, and we certify the proof's factor $e^4$.

# %%
capped_counts = [0.3, 1, 1.5, 2, 4, 10, 100, 1e4, 1e8, 1e15, 1e30, 1e60]
exponents = sorted({0.025, 0.05, 0.2, 1, 5, alpha})


def compute_ratio(alpha, log_R, coupling="chernoff"):
    envelope = build_envelope(math.exp(log_R), alpha)
    return integrate_maximum(envelope, coupling) / envelope.compute_bound_shape()


def compute_ratios(exponent, coupling):
    return [compute_ratio(exponent, math.log(R), coupling) for R in capped_counts]


def compute_capped_ratio(log_R):
    """∫ min{1, 2R·exp(−u²/2)} du, over √(1 + log R)."""
    t = np.sqrt(2 * (log_R + np.log(2)))
    return (t + 2 * np.exp(log_R) * np.sqrt(2 * np.pi) * ndtr(-t)) / np.sqrt(1 + log_R)


max_ratio = ev.search_maximum(
    lambda alpha, log_R: compute_ratio(alpha, log_R) / compute_maximal_constant(alpha),
    {"alpha": ev.real(0.025, 5), "log_R": ev.real(-2, 140)},
    evaluations=200,
)
capped_ratio = ev.certify_maximum(compute_capped_ratio, {"log_R": ev.real(0, 140)})
curves = {(e, c): compute_ratios(e, c) for e in exponents for c in ("disjoint", "chernoff")}
curves[alpha, "independent"] = compute_ratios(alpha, "independent")
lower_bounds = {e: ev.largest(curves[e, "disjoint"]) for e in exponents}
upper_bounds = {e: ev.largest(curves[e, "chernoff"]) for e in exponents}
proof_constants = {e: compute_maximal_constant(e) for e in exponents}
ev.table(
    ["α", "lower bound on K", "upper bound on K", "the proof's K"],
    [(e, lower_bounds[e], upper_bounds[e], round(proof_constants[e])) for e in exponents],
    digits=3,
)

# %% tags=["hide-input"]
for name, statement, observed_value, bound in [
    ("inequality", "The Chernoff bound over K·a·√(1 + log₊R) is at most 1", max_ratio, 1),
    ("capped", "For the capped part, e⁴ can replace K", capped_ratio, math.exp(4)),
]:
    chapter.claim(name, statement, observed_value, ev.at_most(bound), origin="source")
chapter.control("limit_is_bound", "So can √2, the limit in R", capped_ratio, ev.at_most(2**0.5))
chapter.measure("needed", "At α = 1, the K that disjoint Gaussians require", lower_bounds[1])
chapter.measure("enough", "At α = 1, a K that suffices for every R tried", upper_bounds[1])
chapter.measure("proof_at_one", "At α = 1, the proof's K", ev.numerical(proof_constants[1]))
growth_exponent = ev.slope(
    1 + np.log([1e30, 1e60]),
    [integrate_maximum(build_envelope(R, alpha), "independent") for R in (1e30, 1e60)],
)
chapter.claim(
    "square_root",
    "From R = 10³⁰ to 10⁶⁰, the maximum grows as the power 1/2 of 1 + log R",
    growth_exponent,
    ev.equals(0.5, tolerance=0.03),
)
chapter.control("smaller_power", "That power is 0.45", growth_exponent, ev.equals(0.45, 0.03))
chapter.claim(
    "large_crowd",
    "For R = 10⁶⁰, independent Gaussians need K near √2",
    curves[alpha, "independent"][-1],
    ev.equals(math.sqrt(2), tolerance=0.03),
)
for name, side, K in [("needed", "lower", lower_bounds), ("enough", "upper", upper_bounds)]:
    chapter.claim(
        f"small_alpha_{name}",
        f"From α = 0.05 to 0.025, the {side} bound on K has exponent −1/2 in α",
        ev.slope([0.025, 0.05], [K[0.025], K[0.05]]),
        ev.equals(-0.5, tolerance=0.1),
    )
chapter.control(
    "proof_growth",
    "So has the proof's constant",
    ev.slope([0.025, 0.05], [ev.numerical(proof_constants[e]) for e in (0.025, 0.05)]),
    ev.equals(-0.5, tolerance=0.1),
)

# %% tags=["hide-input"]
figure, (left, right) = ev.figure(2)
styles = {"chernoff": ("Chernoff bound", "^-"), "disjoint": ("disjoint", "s-")}
for coupling, (label, style) in (styles | {"independent": ("independent", "o--")}).items():
    values = [float(ratio) for ratio in curves[alpha, coupling][1:]]
    left.semilogx(1 + np.log(capped_counts[1:]), values, style, label=label)
left.axhline(math.sqrt(2), color="black", lw=1, label=r"$\sqrt{2}$")
left.set(xlabel=r"$1 + \log R$", ylabel=r"maximum over $a\sqrt{1 + \log R}$")
left.set_title(rf"By $R$, at $\alpha = {alpha:g}$")
left.legend()
right.loglog(exponents, [*map(float, upper_bounds.values())], "^-", label="upper bound")
right.loglog(exponents, [*map(float, lower_bounds.values())], "s-", label="lower bound")
right.loglog(exponents, [*proof_constants.values()], "k", label="the proof's")
right.set(xlabel=r"$\alpha$", ylabel=r"$K_\alpha$", title="By exponent")
right.legend()
ev.show(
    figure,
    caption="First: all three ratios approach $\\sqrt2$ as $R$ grows, so the bound has the"
    " right order. Second: the best constant lies between the two lower curves.",
    alt="Three ratios converging to a line; two close curves far below the proof's constant.",
)

# %% [markdown]
# The folded cell recomputes the proof's constant, by summing the bounds of its blocks.


# %% tags=["hide-input"]
def sum_block_bounds(exponent):
    block_sum = sum((j + 1) * 2 ** (-j * exponent / 2) for j in range(6000))
    return math.sqrt(2) * math.exp(4) * (1 + block_sum + 1)


chapter.claim(
    "constant",
    "The proof's K is the sum of its blocks, at each α in the table (largest relative error)",
    ev.numerical(max(abs(K / sum_block_bounds(e) - 1) for e, K in proof_constants.items())),
    ev.equals(0, tolerance=1e-9),
)

# %% [markdown]
# ## Verdicts

# %%
chapter.verdicts()

# %% [markdown]
# ## How tight is it?
#
# The order is right. The constant, which the lemma does not specify, is loose. No $K_\alpha$
# can be below $\sqrt2$, the limit for large $R$. At $\alpha = 1$ the value 2 was always enough,
# where the proof has about a thousand.
#
# The gap widens as overlap improves, and a rough argument of ours says why. With $R = 1$, the
# variable of rank $k$ and its neighbours reach about $k^{-\alpha/2}\sqrt{2\log k}$. This peaks at
# $k = e^{1/\alpha}$, with height $\sqrt{2/(e\alpha)}$. So the true constant should grow as
# $\alpha^{-1/2}$, which is $\sqrt{\gamma - 1}$. The proof adds up the blocks' maxima, where only the
# largest matters, and its constant grows as $\alpha^{-2}$.
#
# ## What breaks without a hypothesis
#
# Without decay the maximum grows without bound. And since $K_\alpha$ really does diverge as
# $\alpha \to 0$, this step of the paper's argument cannot be uniform over all $\gamma$, nor does
# the paper say that it is. The logarithm of strict overlap comes back by way of the constant.
#
# ## What the numbers do not show
#
# The Chernoff bound covers every law and every dependence. We searched it for $\alpha$ from 0.025 to 5 and
# $R$ from $e^{-2}$ to $e^{140}$, and certified only the capped variables' part. Long sums over $k$ are
# replaced by integrals, whose error we estimate by refining them. They stop once the variance has fallen by
# a further factor of $e^{12}$. The rest of Lemma 5 is in [the selected mesh](selected_mesh.ipynb).
#
# ## Things to try
#
# :::{exercise}
# :label: ordered-maximal-inequality-crowd
# At $\alpha = 5$, which $R$ is the worst for the disjoint Gaussians, and which for the Chernoff bound?
# :::
#
# :::{solution} ordered-maximal-inequality-crowd
# :class: dropdown
# For the Gaussians it is the largest $R$, where the ratio nears $\sqrt2$ from below. For the Chernoff
# bound it is $R = 1$, since the tail bound overstates most when there is a single variable.
#
# ```python
# assert capped_counts[np.argmax([float(r) for r in curves[5, "disjoint"]])] == 1e60
# assert capped_counts[np.argmax([float(r) for r in curves[5, "chernoff"]])] == 1
# ```
# :::
#
# :::{exercise}
# :label: ordered-maximal-inequality-common
# In `draw_maxima`, use one normal variable for all 48 columns. What is the expected maximum, and why does
# $R$ no longer matter?
# :::
#
# :::{solution} ordered-maximal-inequality-common
# :class: dropdown
# The variables rise and fall together, so the first is always the largest. The expected maximum is
# $E|Z_1| = \sqrt{2/\pi}$, however many copies there are.
#
# ```python
# identical_draws = sd * chapter.rng("common").standard_normal((50_000, 1))
# assert abs(np.abs(identical_draws).max(axis=1).mean() - math.sqrt(2 / math.pi)) < 0.02
# ```
# :::
