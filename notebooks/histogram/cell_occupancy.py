# %% [markdown]
# # One cell: occupancy and the error of a cell's average
#
# *No cell is too small.*
#
# Fit a regression histogram to $m$ observations. Weighted by its mass, a cell's squared error is at
# most $3/(m+1)$, however small the cell is. We confirm each step of this bound exactly. The 3 can be
# replaced by 1, and by $1/2$ as soon as there are any data.
#
# A cell of tiny mass gets few observations or none, so it is tempting to assume a lower bound on the
# masses. The notes of [Causalean (n.d.)](https://github.com/Jiyuan-Tan/CausalSmith) need none. A small
# cell is badly estimated but seldom visited, and the two effects cancel.
#
# ## The statement
#
# Fix one cell. It has mass $p$, and within it the response $Y$ has mean $c$ and variance $v$. It
# receives $N$ observations, whose average is $\bar Y$. The estimate $\hat c$ is $\bar Y$ clipped to
# $[0,1]$, or a default $a$ if $N = 0$. Write $h(m,p)$ for $E[1/N;\, N > 0]$.
#
# :::{admonition} Lemma (the error of one cell)
# :class: result
#
# Draw $m \ge 0$ independent pairs $(X, Y)$ from one law, with $Y \in [0,1]$. Let the cell and
# $a \in [0,1]$ be fixed in advance.
#
# *Counts.* $N$ is binomial, and
#
# $$
# \begin{gathered}
# p\,(1-p)^m \le \frac1{m+1}, \\[4pt]
# p\, h(m,p) \le \frac2{m+1}.
# \end{gathered}
# $$
#
# *Variance.* The average has
#
# $$
# \begin{gathered}
# E[(\bar Y - c)^2;\, N > 0] \\
# = v\, h(m,p),
# \end{gathered}
# $$
#
# and $p$ times this is at most $2/(m+1)$.
#
# *Clipping.* For any real responses, and any $c \in [0,1]$,
#
# $$
# \begin{aligned}
# (\hat c - c)^2 \le {} & (\bar Y - c)^2\, \mathbf 1_{N > 0} \\
# & + \mathbf 1_{N = 0}.
# \end{aligned}
# $$
#
# *Together,*
#
# $$
# p\, E(\hat c - c)^2 \le \frac3{m+1}.
# $$
# :::
#
# The notes number nothing, so the grouping and the names are ours.
#
# ## Why it is true
#
# Imagine one more observation, and let $M$ count how many of the $m + 1$ fall in the cell. Then
# $(m+1)\,p\,(1-p)^m$ is $P(M = 1)$, which is at most 1. And since $1/N \le 2/(N+1)$ when $N > 0$,
# the same argument gives $(m+1)\,p\,h \le 2P(M \ge 2)$.
#
# For the variance, fix the *pattern*: the set of positions in the sample that fall in the cell.
# Given a pattern of size $j$, the $j$ residuals $Y - c$ are independent and centred. Their cross
# terms vanish, and their average has variance $v/j$.
#
# ## The experiment
#
# Nothing is simulated. The identities are checked by enumerating every possible sample from a small
# law, in rational arithmetic. The inequalities are [certified](../../book/guide/domains.md) for every
# mass and mean. Only the table of best constants uses floating point.

# %% tags=["parameters"]
default = 0.25  # a, for the law whose samples are enumerated
largest_size = 20  # the certificates run from m = 0 to this

# %% tags=["hide-input"]
import itertools
from collections import Counter
from fractions import Fraction

import numpy as np
from scipy.special import expi

from minimaxlab import evidence as ev
from minimaxlab.histogram.finite import PartitionLaw, estimate_cell_mean
from minimaxlab.histogram.occupancy import compute_empty_probability, compute_reciprocal_moment
from minimaxlab.histogram.risk import Cell, compute_cell_error

chapter = ev.Chapter(
    globals(), source="Cell counts", default=ev.real(0, 1), largest_size=ev.whole(10, 80)
)


def compute_max_gap(gaps):
    """The largest of some rational gaps, in absolute value."""
    return ev.exact(max(abs(gap) for gap in gaps))


# %% [markdown]
# ### Every sample from a small law
#
# Our law has five points in three cells, with unequal masses and Bernoulli responses. We study the
# first cell. It holds two points with different regression values, $1/5$ and $3/5$, so that $c$ is
# neither of them. For each $m$ up to 5, we sum over all samples and compare with the formulas.

# %%
law = PartitionLaw.build_example()
cell, a = law.cells[0], Fraction(str(default))
p, c, v = cell.mass, cell.mean, cell.variance


def compute_mean(statistic, m):
    """E[statistic(the responses that fall in the cell)], over every sample."""
    return law.compute_expectation(lambda s: statistic([o.y for o in s if o.cell == 0]), m)


def compute_mean_error(m, centre):
    return compute_mean(lambda ys: (Fraction(sum(ys), len(ys)) - centre) ** 2 if ys else 0, m)


small_m = range(6)
p_empty = [compute_mean(lambda ys: int(not ys), m) for m in small_m]
h = [compute_mean(lambda ys: Fraction(1, len(ys)) if ys else 0, m) for m in small_m]
mean_errors = [compute_mean_error(m, c) for m in small_m]
mse = [
    compute_mean(lambda ys: (estimate_cell_mean(ys, default=a) - c) ** 2, m) for m in small_m
]
headings = ["m", "P(N = 0)", "h(m, p)", "E[(Ȳ − c)²; N > 0]", "E(ĉ − c)²"]
ev.table(headings, zip(small_m, p_empty, h, mean_errors, mse, strict=True))

# %% tags=["hide-input"]
count_gaps = [p_empty[m] - compute_empty_probability(m, p) for m in small_m]
count_gaps += [h[m] - compute_reciprocal_moment(m, p) for m in small_m]
chapter.claim(
    "binomial_count",
    "P(N = 0) and E[1/N; N > 0], summed over all samples, are the binomial ones (largest gap)",
    compute_max_gap(count_gaps),
    ev.equals(0),
)
chapter.claim(
    "variance_identity",
    "E[(Ȳ − c)²; N > 0] is v·h(m, p) (largest gap)",
    compute_max_gap(mean_errors[m] - v * compute_reciprocal_moment(m, p) for m in small_m),
    ev.equals(0),
    source="Cell variance",
)
wrong_centre = Fraction(1, 5)
second_moment = v + (c - wrong_centre) ** 2
chapter.control(
    "wrong_centre",
    "At m = 3 it still holds about the centre 1/5, with v the second moment about 1/5",
    compute_max_gap([compute_mean_error(3, wrong_centre) - second_moment * h[3]]),
    ev.equals(0),
)
chapter.claim(
    "exact_error",
    "E(ĉ − c)² is v·h(m, p) + (a − c)²(1 − p)ᵐ (largest gap)",
    compute_max_gap(mse[m] - compute_cell_error(cell, m, default=a) for m in small_m),
    ev.equals(0),
    origin="ours",
)

# %% [markdown]
# The variance identity is a sum over patterns, and we can check it term by term. On a pattern of
# size $j$, which has probability $w = p^j(1-p)^{m-j}$, each squared residual should integrate to
# $vw$ and each cross product to 0. The squared sum then integrates to $jvw$.


# %%
def compute_pattern_gaps(m):
    """Each moment on each pattern, minus its stated value."""
    cross_moments, squared_sums = Counter(), Counter()
    for probability, sample in law.enumerate_samples(m, ordered=True):
        residuals = {i: o.y - c for i, o in enumerate(sample) if o.cell == 0}
        cell_indices = tuple(residuals)
        squared_sums[cell_indices] += probability * sum(residuals.values()) ** 2
        for i, j in itertools.combinations_with_replacement(cell_indices, 2):
            cross_moments[cell_indices, i, j] += probability * residuals[i] * residuals[j]

    weights = [p**j * (1 - p) ** (m - j) for j in range(m + 1)]
    for (cell_indices, i, j), moment in cross_moments.items():
        yield moment - (i == j) * v * weights[len(cell_indices)]
    for cell_indices, moment in squared_sums.items():
        yield moment - len(cell_indices) * v * weights[len(cell_indices)]


# %% tags=["hide-input"]
chapter.claim(
    "patterns",
    "On all 16 patterns at m = 4, squares, cross terms and squared sums are as stated (gap)",
    compute_max_gap(compute_pattern_gaps(4)),
    ev.equals(0),
    source="Pattern moments",
)

# %% [markdown]
# ### Clipping
#
# With responses in $[0,1]$ clipping has no effect, so it needs a separate test. We take up to two
# responses from $-2$ to $3$, and find the maximum of the left side minus the right.


# %%
def compute_clipping_excess(centres):
    responses = [Fraction(i, 2) for i in range(-4, 7)]
    samples = [ys for n in range(3) for ys in itertools.product(responses, repeat=n)]
    return max(
        (estimate_cell_mean(ys, default=a) - c) ** 2
        - ((sum(ys) / len(ys) - c) ** 2 if ys else 1)
        for ys, c, a in itertools.product(samples, centres, (0, Fraction(1, 2), 1))
    )


inside_excess = ev.exact(compute_clipping_excess([Fraction(i, 8) for i in range(9)]))
outside_excess = ev.exact(compute_clipping_excess([Fraction(3, 2)]))

# %% tags=["hide-input"]
chapter.claim(
    "clipping",
    "Clipping adds no error about a centre in [0, 1], and an empty cell's error is at most 1",
    inside_excess,
    ev.at_most(0),
    source="Clipping",
)
chapter.control("far_centre", "The same holds about 3/2", outside_excess, ev.at_most(0))
estimates = [estimate_cell_mean([y], default=a) for y in range(-2, 4)]
max_error = ev.exact(max((estimate - c) ** 2 for estimate in estimates))
chapter.claim("bounded", "(ĉ − c)² is at most 1", max_error, ev.at_most(1), origin="ours")

# %% [markdown]
# ### The four inequalities
#
# We multiply each left side by $m + 1$, and enclose its maximum over all $p$ and $c$ in $[0,1]$.
# Bernoulli responses have the largest variance for their mean, so they are the worst case. So is the
# default $a = 0$, by symmetry. For $h$ we use a sum that is equal to it, and easier to enclose.


# %%
def compute_h(m, p):
    return sum(((1 - p) ** (m - j) - (1 - p) ** m) / j for j in range(1, m + 1))


def scale_empty(m, p):
    return (m + 1) * p * (1 - p) ** m


def scale_reciprocal(m, p):
    return (m + 1) * p * compute_h(m, p)


def scale_variance(m, p, c):
    return c * (1 - c) * scale_reciprocal(m, p)


def scale_error(m, p, c):
    return scale_variance(m, p, c) + c**2 * scale_empty(m, p)


unit_interval, positive_m = ev.real(0, 1), ev.whole(1, largest_size)
domain = {"m": positive_m, "p": unit_interval, "c": unit_interval}
max_empty = ev.certify_maximum(scale_empty, {"m": ev.whole(0, 1000), "p": unit_interval})
max_reciprocal = ev.certify_maximum(scale_reciprocal, {"m": positive_m, "p": unit_interval})
max_variance = ev.certify_maximum(scale_variance, domain)
max_with_data = ev.certify_maximum(scale_error, domain)
max_cell_error = ev.certify_maximum(scale_error, domain | {"m": ev.whole(0, largest_size)})

# %% tags=["hide-input"]
h_gap = compute_max_gap(compute_h(m, p) - h[m] for m in small_m)
chapter.claim(
    "h_as_sum", "That sum is h(m, p) (largest gap)", h_gap, ev.equals(0), origin="ours"
)
for name, quantity_text, maximum, constant, source in [
    ("empty_bound", "p·(1 − p)ᵐ", max_empty, 1, "Cell counts"),
    ("reciprocal_bound", "p·h(m, p)", max_reciprocal, 2, "Cell counts"),
    ("occupied_bound", "p·E[(Ȳ − c)²; N > 0]", max_variance, 2, "Cell variance"),
    ("cell_bound", "p·E(ĉ − c)²", max_cell_error, 3, "Cell risk"),
]:
    bound_text = f"(m + 1)·{quantity_text} is at most {constant}"
    chapter.claim(name, bound_text, maximum, ev.at_most(constant, 1e-5), source=source)
chapter.control(
    "count_as_its_mean",
    f"At m = {largest_size}, (m + 1)·p·h(m, p) is at most 1, as if N were its mean",
    ev.certify_maximum(scale_reciprocal, {"m": ev.one_of(largest_size), "p": unit_interval}),
    ev.at_most(1),
)
chapter.control(
    "poisson_limit",
    "At m = 100, (m + 1)·p·(1 − p)ᵐ is at most 0.368, which is 1/e rounded up",
    ev.certify_maximum(scale_empty, {"m": ev.one_of(100), "p": unit_interval}),
    ev.at_most(Fraction(368, 1000)),
)

# %% [markdown]
# ### The best constant
#
# The source adds its two count bounds to get 3. But a cell cannot be both empty and non-empty. Put
# $u = P(M = 1)$. Since $v \le c(1-c)$, and $P(M \ge 2) \le 1 - u$, the worst default gives
#
# $$
# \begin{gathered}
# (m+1)\, p\, E(\hat c - c)^2 \\
# \le 2c(1-c)(1-u) + c^2 u
# \end{gathered}
# $$
#
# for $c \ge 1/2$, and the other case is symmetric. The right side is linear in $u$. It is at most $1/2$ at
# $u = 0$ and at $u = 1/2$, and at most 1 at $u = 1$. Finally $u \le (m/(m+1))^m$, which is at most $1/2$
# once $m \ge 1$.
#
# So **the 3 can be replaced by 1, and by 1/2 as soon as there are any data.** The certificates
# above confirm both. To find the best constant at larger $m$, we maximise over $p$ and $c$ numerically.

# %%
mean_grid = np.linspace(0, 1, 2001)


def find_maximum(function, m):
    """The largest value of (m + 1)·p·function(m, p), on a grid that is refined three times."""
    masses = np.geomspace(0.1 / (m + 1), min(1, 30 / (m + 1)), 40)
    for _ in range(4):
        values = [(m + 1) * p * function(m, p) for p in masses]
        neighbours = masses.take(np.argmax(values) + np.array([-1, 1]), mode="clip")
        masses = np.linspace(*neighbours, 21)
    return ev.numerical(max(values), 1e-6)


def build_max_error(a):
    moments = mean_grid, mean_grid * (1 - mean_grid)
    return lambda m, p: compute_cell_error(Cell(p, *moments), m, default=a).max()


n_grid = [0, 1, 2, 3, 10, 100, 10**6]
cell_functions = {
    "empty cell": compute_empty_probability,
    "reciprocal count": compute_reciprocal_moment,
    "cell error, a = 0": build_max_error(0),
    "cell error, a = 1/2": build_max_error(0.5),
}
maxima = {m: {name: find_maximum(f, m) for name, f in cell_functions.items()} for m in n_grid}
table_rows = [(m, *row.values()) for m, row in maxima.items()]
ev.table(["m", *cell_functions], [("the source", 1, 2, 3, 3), *table_rows])

# %% tags=["hide-input"]
for name, limit_text, observed_value, constant in [
    ("best_constant", "The best constant is 1, not 3", max_cell_error, 1),
    ("best_with_data", "For m ≥ 1 the best constant is 1/2", max_with_data, Fraction(1, 2)),
]:
    chapter.claim(name, limit_text, observed_value, ev.equals(constant, 1e-5), origin="ours")
chapter.control(
    "smaller_constant",
    "The constant 4/9, which is valid at m = 2, is valid for all m ≥ 1",
    max_with_data,
    ev.at_most(Fraction(4, 9)),
)
empty_columns = "empty cell", "cell error, a = 0"
chapter.claim(
    "empty_cell_is_worst",
    "With a = 0, the maximum at each m is that of an empty cell, (m/(m + 1))ᵐ (largest gap)",
    ev.largest(abs(maxima[m][c] - (m / (m + 1)) ** m) for m in n_grid for c in empty_columns),
    ev.equals(0, tolerance=1e-4),
    origin="ours",
)
# λ·E[1/N; N > 0] for a Poisson count, by the exponential integral
rate = np.linspace(1, 10, 9001)
poisson_max = np.max(rate * np.exp(-rate) * (expi(rate) - np.euler_gamma - np.log(rate)))
for name, column, value, limit in [
    ("reciprocal_limit", "reciprocal count", "that of a Poisson count", poisson_max),
    ("middle_default", "cell error, a = 1/2", "a quarter of the Poisson one", poisson_max / 4),
]:
    statement = f"At m = 10⁶, the best constant ({column}) is {value}"
    chapter.claim(name, statement, maxima[10**6][column], ev.equals(limit, 1e-4), origin="ours")

# %% tags=["hide-input"]
figure, (left, right) = ev.figure(2)
for m, colour in [(1, ev.PURPLE), (5, ev.GREEN), (1000, ev.BLUE)]:
    mean_counts = np.geomspace(0.05, min(m + 1, 60), 200)
    for name, ls, label in [("reciprocal count", "-", f"$m = {m}$"), ("empty cell", "--", "")]:
        scaled_curve = [n * cell_functions[name](m, n / (m + 1)) for n in mean_counts]
        left.semilogx(mean_counts, scaled_curve, ls, color=colour, label=label)
left.axhline(2, color="black", lw=1)
left.axhline(1, color="black", lw=1, ls="--")
left.set(xlabel="$(m+1)\\,p$", ylabel="$(m+1)\\,p$ times the moment", title="The count bounds")
left.legend(loc="upper left", bbox_to_anchor=(0, 0.93))
for empty_value, colour, label in [(0, ev.RED, "$a = 0$"), (0.5, ev.SKY, "$a = 1/2$")]:
    scaled_curve = [n * build_max_error(empty_value)(1000, n / 1001) for n in mean_counts]
    right.semilogx(mean_counts, scaled_curve, color=colour, label=label)
right.axhline(0.5, color="black", lw=1, label="our bound")
right.set(xlabel="$(m+1)\\,p$", ylabel="$(m+1)\\,p\\,E(\\hat c - c)^2$", ylim=(0, 0.55))
right.set_title("The worst cell, $m = 1000$")
right.legend(loc="lower right")
ev.show(
    figure,
    caption="First: the reciprocal count (solid) and the probability of an empty cell (dashed),"
    " with their bounds in black. Second: a cell's weighted error, at its worst mean $c$. It"
    " peaks at an expected count near one if $a = 0$, and near four if $a = 1/2$. The source's"
    " bound of 3 is far above the plotted range.",
    alt="Unimodal curves against the expected count, all at or below their horizontal bounds.",
)

# %% [markdown]
# ## Verdicts

# %%
chapter.verdicts()

# %% [markdown]
# ## How tight is it?
#
# Both count bounds are attained, but only in tiny samples: at $m = 0$ and $m = 1$, by a cell that
# holds all the mass. For large $m$ their best constants fall to $1/e$ and about $1.295$. The second
# is well above 1, so a count may not be replaced by its mean.
#
# The combined bound is always at least three times the true value, and six times once there are data.
# The slack comes from bounding $v$ by 1 rather than $1/4$, and from adding two worst cases that no
# single cell attains together.
#
# ## What breaks without a hypothesis
#
# The centre must be the cell's mean, or the cross terms remain and the variance identity fails. It
# must also lie in $[0,1]$, or clipping can push a good average away from it. Independence, bounded
# responses and a bounded default are each removed in [the next chapter](partition_risk.ipynb).
#
# ## What the numbers do not show
#
# The identities were checked on one law, up to $m = 5$. The certificates stop at `largest_size`, or at
# $m = 1000$ for the empty cell; beyond that, the constants rest on the proofs above.
# The best constant at each $m$, $(m/(m+1))^m$, is only observed, at the sizes in the table.
#
# ## Things to try
#
# :::{exercise}
# :label: cell-occupancy-default
# At $m = 10^6$, the worst cell is an empty one if $a = 0$ and a noisy one if $a = 1/2$. Which is it
# for $a = 1/4$? Where does the answer change?
# :::
#
# :::{solution} cell-occupancy-default
# :class: dropdown
# A noisy one, with an expected count near four. The empty-cell term is at most $(1-a)^2/e$, at $c = 1$.
# That is 0.21, below the 0.324 of the variance term. It dominates only when $a$ is within a few hundredths
# of 0.
#
# ```python
# def find_worst_count(a):
#     compute_error = build_max_error(a)
#     return max(np.linspace(0.5, 6, 56), key=lambda n: n * compute_error(10**6, n / 10**6))
#
#
# assert 3.5 < find_worst_count(0.25) < 4.5
# assert find_worst_count(0.05) > 3 and find_worst_count(0.01) < 1.5
# ```
# :::
#
# :::{exercise}
# :label: cell-occupancy-centre
# The control with the wrong centre is run at $m = 3$. Why could it not fail at $m = 1$?
# :::
#
# :::{solution} cell-occupancy-centre
# :class: dropdown
# A wrong centre breaks the identity through the cross terms. One observation has none, and two have one.
#
# ```python
# assert compute_mean_error(1, wrong_centre) == second_moment * h[1]
# assert compute_mean_error(2, wrong_centre) > second_moment * h[2]
# ```
# :::
