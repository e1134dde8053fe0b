# %% [markdown]
# # Any partition: the histogram's risk bound
#
# *One bound for every partition, with loose constants.*
#
# With $m$ observations, the risk of a regression histogram is at most twice its cells' mean squared
# oscillation, plus $6/(m+1)$ for each cell. We compute the risk exactly, and the bound always holds.
# It is also at least six times too large: its constants $(2, 6)$ can be $(1/4, 1)$.
#
# Coarse cells give a large bias, and fine cells a large variance. This theorem of
# [Causalean (n.d.)](https://github.com/Jiyuan-Tan/CausalSmith) bounds both, and assumes almost nothing: no
# density, no smoothness, no minimum cell mass, not even one observation.
#
# ## The statement
#
# Let $g(x) = E[Y \mid X = x]$. The cells have masses $p_k$, and $K$ of these are positive. On cell $k$,
# $g$ has mean $c_k$ and varies by at most $\omega_k$, its *oscillation*. The histogram $\hat g$ is
# each cell's clipped average, or a default $a$ where the cell is empty. Its risk is
#
# $$
# R = E \int (\hat g - g)^2\, dP_X.
# $$
#
# :::{admonition} Theorem (the risk on a finite partition)
# :class: result
#
# Draw $m \ge 0$ independent pairs $(X, Y)$ from one law, with $Y \in [0,1]$. Let a finite measurable
# partition and $a \in [0,1]$ be fixed in advance. Then
#
# $$
# \begin{gathered}
# \int_{\text{cell } k} (g - c_k)^2\, dP_X \le p_k\, \omega_k^2, \\
# R \le 2 \sum_k p_k\, \omega_k^2 + \frac{6K}{m+1}.
# \end{gathered}
# $$
# :::
#
# ## Why it is true
#
# Write $\hat g - g = (\hat g - c_k) + (c_k - g)$, and use $(s + t)^2 \le 2s^2 + 2t^2$. The second
# part is at most $\omega_k$ in size. The first adds at most $3/(m+1)$ per cell, by
# [the last chapter](cell_occupancy.ipynb).
#
# The doubling is not needed. On a cell, $\hat g - c_k$ is constant and $c_k - g$ has mean zero, so
# the cross term vanishes. Let $v_k = \operatorname{Var}(Y \mid \text{cell } k)$, and let
# $h(m, p) = E[1/N;\, N > 0]$, where $N \sim \mathrm{Binomial}(m, p)$ is the number of observations
# in a cell of mass $p$. Then we get an identity:
#
# $$
# \begin{aligned}
# R = \sum_k p_k \big\{ & \operatorname{Var}(g \mid k) \\
# & + v_k\, h(m, p_k) \\
# & + (a - c_k)^2 (1 - p_k)^m \big\}.
# \end{aligned}
# $$
#
# Its terms are the squared bias, the variance and the error of empty cells.
# A variable with range $\omega$ has variance at most $\omega^2/4$. The other two terms, times $p_k$,
# come to at most $1/(m+1)$, and half that if $m \ge 1$. This proves our version.
#
# :::{admonition} Our proposition (the best constants)
# :class: result
#
# Under the same hypotheses,
#
# $$
# R \le \frac14 \sum_k p_k\, \omega_k^2 + \frac{K}{m+1},
# $$
#
# and if $m \ge 1$ the last term can be halved. None of these constants can be lowered.
# :::
#
# ## The experiment
#
# So loose a bound would hold despite almost any error in a simulation. We therefore test the identity
# first, in two independent ways, and then compare the bounds with it.

# %% tags=["parameters"]
sample_size = 100  # m, for the curve of risk against the number of cells
default = 0.5  # a, for the same curve
seed = 0
effort = 1.0

# %% tags=["hide-input"]
from dataclasses import replace
from fractions import Fraction

import numpy as np

from minimaxlab import evidence as ev
from minimaxlab.histogram import fit_histogram
from minimaxlab.histogram.bounds import (
    SHARP,
    SHARP_NONEMPTY,
    SOURCE,
    compute_mesh_bound,
    compute_partition_bound,
)
from minimaxlab.histogram.designs import AdditiveLaw
from minimaxlab.histogram.finite import Observation, PartitionLaw
from minimaxlab.histogram.occupancy import compute_reciprocal_moment
from minimaxlab.histogram.profiles import Ramp
from minimaxlab.histogram.risk import Cell, compute_exact_risk

chapter = ev.Chapter(
    globals(),
    source="Partition risk",
    origin="ours",
    sample_size=ev.whole(30, 200),
    default=ev.real(0, 1),
    seed=ev.SEED,
    effort=ev.EFFORT,
)
half, quarter = Fraction(1, 2), Fraction(1, 4)

# %% [markdown]
# ### The exact risk, against every sample
#
# We return to the five-point law of the last chapter. Its first cell has masses 0.1 and 0.2, where $g$
# is 0.2 and 0.6. Its second has masses 0.3 and 0.4, where $g$ is 0.5 and 0.9. Its third has no mass.
# For every sample we fit the histogram, with $a = 1/4$, and integrate its squared error exactly.


# %%
def enumerate_risk(law, m, default):
    return law.compute_expectation(lambda sample: law.compute_loss(sample, default=default), m)


law = PartitionLaw.build_example()
cells = list(law.cells.values())
enumerated_risks = [enumerate_risk(law, m, quarter) for m in range(6)]
formula_risks = [compute_exact_risk(cells, m, default=quarter) for m in range(6)]
columns = [[compute_partition_bound(cells, m, c) for m in range(6)] for c in (SOURCE, SHARP)]
ev.table(
    ["m", "over all samples", "by the identity", "the source's bound", "our bound"],
    zip(range(6), map(str, enumerated_risks), map(str, formula_risks), *columns, strict=True),
)

# %% tags=["hide-input"]
chapter.claim(
    "enumeration",
    "The risk summed over all samples equals the identity, for m = 0 to 5 (largest gap)",
    ev.exact(max(abs(enumerated_risks[m] - formula_risks[m]) for m in range(6))),
    ev.equals(0),
)
noise_cells = [replace(cell, variance=cell.variance - cell.squared_bias) for cell in cells]
chapter.control(
    "noise_only",
    "At m = 3 it still does with E Var(Y | X) in place of the cell's variance",
    ev.exact(abs(enumerated_risks[3] - compute_exact_risk(noise_cells, 3, default=quarter))),
    ev.equals(0),
)

# %% [markdown]
# ### The exact risk, against simulation
#
# Now let $X$ be uniform on $[0,1]$, with Bernoulli responses, the *ramp* $g(x) = x$ and $k$ equal
# cells. We draw samples and run `fit_histogram`, the estimator that a user would call. To fit many
# samples in one call, we rescale each to its own subinterval of $[0,1]$, with $k$ cells in each
# subinterval.

# %%
ramp = AdditiveLaw(Ramp())


def simulate_losses(rng, size, m, k, default):
    x, y = ramp.draw_sample(rng, size, m)
    stacked_x = (np.arange(size)[:, None] + x[..., 0]) / size
    fit = fit_histogram(stacked_x.ravel(), y.ravel(), bins=size * k, default=default)
    offsets = np.arange(k) / k - fit.values.reshape(size, k)  # x − ĝ at each cell's left edge
    return ((offsets + 1 / k) ** 3 - offsets**3).sum(axis=1) / 3  # ∫ (x − ĝ)²


replications = {(5, 4): 100_000, (20, 10): 50_000, (100, 5): 60_000, (1000, 10): 24_000}
mc_risks = {
    (m, k): ev.mean(chapter.replicate(simulate_losses, n, m, k, 0.5, batch=500))
    for (m, k), n in replications.items()
}
class_args = {"beta": 1, "dim": 1, "holder_constant": 1}  # each oscillation is 1/k
true_risks = {(m, k): ramp.compute_risk(m, k) for m, k in mc_risks}
slack = {(m, k): compute_mesh_bound(m, k, **class_args) / true_risks[m, k] for m, k in mc_risks}
ev.table(
    ["m", "k", "simulated", "exact", "the source's bound over the exact risk"],
    [(*key, mc_risks[key], true_risks[key], slack[key]) for key in mc_risks],
)

# %% tags=["hide-input"]
chapter.claim(
    "simulated",
    "At these four sizes, the simulated risk is the exact one (largest relative gap)",
    ev.largest(abs(mc_risks[key] / true_risks[key] - 1) for key in mc_risks),
    ev.equals(0, tolerance=0.02),
)
bias, variance, empty_term = ramp.compute_risk_terms(5, 4)
naive_term = variance / compute_reciprocal_moment(5, 1 / 4) / (5 / 4)
for name, change_text, wrong_risk in [
    ("count_as_its_mean", "with 1/(mp) in place of h(m, p)", bias + naive_term + empty_term),
    ("no_empty_cells", "without the term for empty cells", bias + variance),
]:
    statement = f"At m = 5 and k = 4, it still is {change_text} (simulated over formula)"
    chapter.control(name, statement, mc_risks[5, 4] / wrong_risk, ev.equals(1, 0.02))
chapter.measure(
    "ordinary_slack",
    "The source's bound over the risk, for g(x) = x at m = 1000 and k = 10",
    ev.numerical(slack[1000, 10]),
)

# %% [markdown]
# Holding $m$ fixed and refining the partition shows how the three terms change.

# %%
bins = [1, 2, 4, 8, 16, 32, 64, 256]
losses = [chapter.replicate(simulate_losses, 16_000, sample_size, k, default) for k in bins]
curve = [ev.mean(values) for values in losses]
all_bins = range(1, 257)
terms = np.array([ramp.compute_risk_terms(sample_size, k, default=default) for k in all_bins])

# %% tags=["hide-input"]
chapter.claim(
    "curve",
    "From 1 cell to 256, the simulated risk follows the exact one (largest relative gap)",
    ev.largest(abs(risk / terms[k - 1].sum() - 1) for k, risk in zip(bins, curve, strict=True)),
    ev.equals(0, tolerance=0.06),
)

# %% tags=["hide-input"]
figure, axes = ev.figure(height=3.8)
for constants, linestyle, label in [(SOURCE, "-", "source"), (SHARP_NONEMPTY, "--", "ours")]:
    upper_bounds = [
        compute_mesh_bound(sample_size, k, constants=constants, **class_args) for k in all_bins
    ]
    axes.loglog(
        all_bins, upper_bounds, linestyle, color="black", lw=1, label=f"bound ({label})"
    )
axes.loglog(all_bins, terms.sum(axis=1), color=ev.BLUE, label="exact risk")
ev.plot(axes, bins, curve, color=ev.BLUE, label="simulated")
colours = {"squared bias": ev.RED, "variance": ev.GREEN, "empty cells": ev.PURPLE}
for term, label in zip(terms.T, colours, strict=True):
    axes.loglog(all_bins, np.maximum(term, 1e-12), ":", color=colours[label], label=label)
axes.set(xlabel="number of cells $k$", ylabel=f"risk at $m = {sample_size}$", ylim=(5e-4, 60))
figure.legend(loc="outside right center")
ev.show(
    figure,
    caption="The risk for $g(x) = x$, and its three terms. The simulated points carry 99.9%"
    " intervals. Once the cells outnumber the data, many are empty and the risk levels off,"
    " while both bounds keep rising. Our bound is the one for $m \\ge 1$.",
    alt="A U-shaped risk curve with simulated points on it, below both bounds.",
)

# %% [markdown]
# ### The bounds, against a thousand laws
#
# Next we draw laws at random, with up to eight points in up to four cells. The draws favour what
# should be hard: very unequal masses, regression values near 0 and 1, and extreme defaults.


# %%
def draw_case(rng):
    point_count = rng.integers(1, 9)
    masses, regression = rng.dirichlet([0.4] * point_count), rng.beta(0.3, 0.3, point_count)
    labels = rng.integers(rng.integers(1, 5), size=point_count)
    law = PartitionLaw.from_bernoulli(masses, regression, labels)
    return list(law.cells.values()), int(1000 ** rng.random()) - 1, rng.choice([0, 0.5, 1])


rng = chapter.rng("laws")
random_cases = [draw_case(rng) for _ in range(1000)]
sample_sizes = np.array([m for _, m, _ in random_cases])
risks = np.array([compute_exact_risk(cells, m, default=a) for cells, m, a in random_cases])
ratios = {
    c: risks / [float(compute_partition_bound(cells, m, c)) for cells, m, _ in random_cases]
    for c in (SOURCE, SHARP, SHARP_NONEMPTY)
}

# %% tags=["hide-input"]
for name, label, ratio, origin in [
    ("source_bound", "the source's bound", ratios[SOURCE].max(), "source"),
    ("our_bound", "the bound with constants (1/4, 1)", ratios[SHARP].max(), "ours"),
    (
        "our_bound_with_data",
        "our m ≥ 1 bound",
        ratios[SHARP_NONEMPTY][sample_sizes > 0].max(),
        "ours",
    ),
]:
    law_text = f"The risk over {label} is at most 1, on every random law"
    chapter.claim(name, law_text, ev.numerical(ratio), ev.at_most(1, 1e-9), origin=origin)


# %% [markdown]
# For the bias within a cell, let $g$ take the values 0, $t$ and 1, so that $\omega = 1$. We
# [certify](../../book/guide/domains.md) the largest variance over all $t$ and all three masses.


# %%
def compute_variance(top, middle, t):
    """g is 1 with probability `top`, and otherwise t with probability `middle`."""
    return top + (1 - top) * middle * t**2 - (top + (1 - top) * middle * t) ** 2


three_values = dict.fromkeys(["top", "middle", "t"], ev.real(0, 1))
max_bias = ev.certify_maximum(compute_variance, three_values, tolerance=1e-3)

# %% tags=["hide-input"]
bias_text = "For every such g, ∫(g − c)² over p·ω² is at most"
attribution = {"source": "Oscillation bias", "origin": "source"}
chapter.claim("cell_bias", f"{bias_text} 1", max_bias, ev.at_most(1), **attribution)
chapter.claim("quarter_bias", f"{bias_text} 1/4", max_bias, ev.at_most(1 / 4, 1e-3))
chapter.control("smaller_bias", f"{bias_text} 0.24", max_bias, ev.at_most(0.24))

# %% tags=["hide-input"]
figure, axes = ev.figure()
our_ratios = np.where(sample_sizes > 0, ratios[SHARP_NONEMPTY], ratios[SHARP])
axes.semilogx(sample_sizes + 1, our_ratios, ".", color=ev.BLUE, alpha=0.5, label="our bound")
axes.semilogx(
    sample_sizes + 1, ratios[SOURCE], "x", c=ev.RED, alpha=0.5, ms=3, label="source's bound"
)
axes.axhline(1, color="black", lw=1, label="equality")
axes.axhline(1 / 6, color="black", lw=1, ls="--", label="one sixth")
axes.set(xlabel="$m + 1$", ylabel="exact risk over bound")
figure.legend(loc="outside lower center", ncols=2)
ev.show(
    figure,
    caption="Each random law appears twice. Some come close to our bound at every scale of $m$."
    " None exceeds a sixth of the source's.",
    alt="Two clouds of points against sample size: one reaches 1, and one stays below 1/6.",
)

# %% [markdown]
# ### Witnesses
#
# Three laws with a single cell show that our constants are the best.
#
# 1. Let $Y = g(X)$ be 0 or 1 with equal probability. The risk is $1/4 + 1/(4m)$ and $\omega = 1$, so no
#    first constant below $1/4$ is valid for large $m$, whatever the second may be.
# 2. Let $g = 1$, $a = 0$ and $m = 0$. The risk is 1 and $\omega = 0$.
# 3. Let $Y$ be Bernoulli with mean $1/2$, with $m = 1$. The risk is $1/4$, which is $(1/2)/(m+1)$.

# %%
step_law = PartitionLaw.from_bernoulli([half, half], [0, 1], cells=[0, 0])
one_law = PartitionLaw.from_bernoulli([1], [1], cells=[0])
fair_law = PartitionLaw.from_bernoulli([1], [half], cells=[0])


def compute_bound_ratio(law, m, constants, default=0):
    bound = compute_partition_bound(law.cells.values(), m, constants)
    return ev.exact(enumerate_risk(law, m, default) / bound)


witnesses = [
    (step_law, 200, SHARP_NONEMPTY),
    (one_law, 0, SHARP),
    (fair_law, 1, SHARP_NONEMPTY),
]
witness_ratios = [compute_bound_ratio(*witness) for witness in witnesses]
witness_rows = zip((1, 2, 3), (200, 0, 1), witness_ratios, strict=True)
ev.table(["witness", "m", "risk over our bound"], witness_rows)

# %% tags=["hide-input"]
[step_cell] = step_law.cells.values()
chapter.claim(
    "best_bias_constant",
    "On the first witness ∫(g − c)² over p·ω² is 1/4",
    ev.exact(step_cell.squared_bias / step_cell.oscillation**2),
    ev.equals(quarter),
)
for name, pair_text, pair_ratio in [
    ("best_count_constant", "The second attains the constants (1/4, 1)", witness_ratios[1]),
    ("best_count_with_data", "The third attains the constants (1/4, 1/2)", witness_ratios[2]),
]:
    chapter.claim(name, f"{pair_text} (risk over bound)", pair_ratio, ev.equals(1))
source_ratios = [compute_bound_ratio(law, m, SOURCE) for law, m, _ in witnesses]
chapter.claim(
    "sixfold",
    "On all laws tried, witnesses included, the maximum risk over the source's bound is 1/6",
    ev.largest([*source_ratios, ev.numerical(ratios[SOURCE].max())]),
    ev.equals(1 / 6, tolerance=1e-9),
    tightness=float(source_ratios[1]),
)
for name, witness, m, pair in [
    ("smaller_bias_constant", step_law, 200, ("0.24", "1")),
    ("smaller_count_constant", one_law, 0, ("2", "0.99")),
    ("smaller_count_with_data", fair_law, 1, ("2", "0.49")),
]:
    pair_ratio = compute_bound_ratio(witness, m, tuple(map(Fraction, pair)))
    pair_text = f"The constants ({', '.join(pair)}) are valid at m = {m} (risk over bound)"
    chapter.control(name, pair_text, pair_ratio, ev.at_most(1))

# %% [markdown]
# ### Removing the hypotheses
#
# Even the source's loose constants fail when a hypothesis is removed. We make all 40 observations
# copies of one. We let the responses be $1/2 \pm 100$, which leaves $g = 1/2$. We take the default
# $a = 3$. And on 100 equal cells we drop the factor $K$.

# %%
unbounded_law = PartitionLaw(Observation(half, 0, 0, y=half + shift) for shift in (-100, 100))
zero_law = PartitionLaw.from_bernoulli([1], [0], cells=[0])
copy_risk = fair_law.compute_expectation(lambda s: fair_law.compute_loss(s * 40, default=0), 1)
response_risk = enumerate_risk(unbounded_law, 41, half)
default_risk = enumerate_risk(zero_law, 0, 3)
equal_cells = [Cell(Fraction(1, 100), half, quarter, multiplicity=100)]
many_cells_risk = compute_exact_risk(equal_cells, 1000, default=half)

# %% tags=["hide-input"]
for name, condition, risk, m in [
    ("copies", "when the observations are copies of one", copy_risk, 40),
    ("unbounded_responses", "for responses outside [0, 1], with clipping", response_risk, 41),
    ("unbounded_default", "for the default a = 3", default_risk, 0),
    ("cells_uncounted", "with K replaced by 1", many_cells_risk, 1000),
]:
    risk_bound = compute_partition_bound(
        fair_law.cells.values(), m
    )  # one cell, with no oscillation
    control_text = f"The source's bound holds {condition} (risk over bound)"
    chapter.control(name, control_text, ev.exact(risk / risk_bound), ev.at_most(1))

# %% [markdown]
# ## Verdicts

# %%
chapter.verdicts()

# %% [markdown]
# ## How tight is it?
#
# The form is right; the constants are loose. The pair $(2, 6)$ can be $(1/4, 1)$, so the bound is
# always at least six times the risk. With any data at all the pair can be $(1/4, 1/2)$, and the
# factor is at least eight. On the ordinary law $g(x) = x$ it is about thirty, and more once the
# cells outnumber the data. The bound remains true with both constants halved.
#
# ## What breaks without a hypothesis
#
# The controls show that the bound can fail if the observations are dependent, or if either the
# response $Y$ or the default $a$ lies outside $[0,1]$. Clipping is no substitute for bounded
# responses. It keeps the risk below 1, but large responses push every average to one end of $[0,1]$
# or the other. The theorem also fixes the partition in advance. Partitions that depend on the data
# are the subject of [Nobel (1996)](../../book/bibliography.md), and we do not test them.
#
# ## What the numbers do not show
#
# Our proposition rests on the short argument above, which no proof assistant has checked. The random
# laws have few points and Bernoulli responses. The source's statements about measurability and
# integrability say nothing that a computation on such laws could contradict.
#
# ## Things to try
#
# :::{exercise}
# :label: partition-risk-plateau
# Set `default = 0`. As the number of cells grows, the risk now rises towards $1/3$. Why that level?
# :::
#
# :::{solution} partition-risk-plateau
# :class: dropdown
# When nearly every cell is empty, the estimate is the default nearly everywhere. The risk tends to
# $\int_0^1 (x - a)^2\,dx$, which is $1/3$ for $a = 0$ and $1/12$ for $a = 1/2$.
#
# ```python
# assert abs(ramp.compute_risk(sample_size, 10**7, default=0) - 1 / 3) < 1e-4
# assert abs(ramp.compute_risk(sample_size, 10**7, default=0.5) - 1 / 12) < 1e-4
# ```
# :::
#
# :::{exercise}
# :label: partition-risk-first-failure
# The constants $(0.24, 1)$ fail on the first witness at $m = 200$. Find the first $m$ at which they do.
# :::
#
# :::{solution} partition-risk-first-failure
# :class: dropdown
# For $m \ge 1$ they fail when $0.01 + 1/(4m)$ exceeds $1/(m+1)$. That first happens at $m = 74$.
#
# ```python
# reduced, one_cell = (Fraction(24, 100), 1), list(step_law.cells.values())
# step_risks = [compute_exact_risk(one_cell, m, default=0) for m in range(99)]
# fails = [step_risks[m] > compute_partition_bound(one_cell, m, reduced) for m in range(99)]
# assert fails.index(True) == 74
# ```
# :::
