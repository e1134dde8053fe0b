# %% [markdown]
# # Proposition 2: the doubly robust remainder
#
# *The bias is the propensity error times the outcome error.*
#
# The bias of a doubly robust score is exactly a product of the errors in the fitted propensity and in the
# fitted outcomes. Widening the confidence ball by a bound on that bias restores its coverage. This
# inflation looks needless in a small sample, but in a large one all of it can be needed.
#
# ## The statement
#
# [The projection ball](projection_ball.ipynb) takes the propensity $e$ as known. In an observational study
# it must be estimated, and the [unsigned note (n.d.)](../../book/bibliography.md) turns to the usual
# remedy. Write $m_w(x)$ for the mean outcome in arm $w$, so that $\tau = m_1 - m_0$. From estimates
# $\hat e$, $\hat m_0$ and $\hat m_1$, with errors $D_w = \hat m_w - m_w$, form the score
#
# $$
# \begin{aligned}
# Z^* = \hat m_1 - \hat m_0 &+ \frac{W}{\hat e}(Y - \hat m_1) \\
# &- \frac{1-W}{1-\hat e}(Y - \hat m_0).
# \end{aligned}
# $$
#
# :::{admonition} Proposition 2 (the doubly robust remainder)
# :class: result
#
# Keep the setting of Proposition 1, with its known Gram matrix, but let the training sample supply bounded
# $\hat m_0$ and $\hat m_1$, and an $\hat e$ with values in $[\epsilon, 1 - \epsilon]$. Given that sample,
# $E[Z^* \mid X] = \tau + R$, where
#
# $$
# \begin{gathered}
# R = (\hat e - e)\Big\{\frac{D_1}{\hat e} + \frac{D_0}{1 - \hat e}\Big\}, \\
# \|R\|_2 \le \|\hat e - e\|_4\, \frac{\|D_1\|_4 + \|D_0\|_4}{\epsilon}.
# \end{gathered}
# $$
#
# Suppose that $|Z^*| \le A^*$, and that training yields a number $u$ with $u \ge \|R\|_2$ almost surely.
# Then the ball built from $Z^*$, with radius $A^*\sqrt{K/(n\eta)} + u$, covers $\beta$ with conditional
# probability at least $1 - \eta$.
# :::
#
# ## Why it is true
#
# Given $X$, the treated residual $W(Y - \hat m_1)/\hat e$ has mean $-D_1 e/\hat e$. That would cancel the
# error $D_1$ in $\hat m_1$ if $\hat e$ were right, and it leaves $D_1(\hat e - e)/\hat e$. The control arm
# is alike, and Hölder's inequality bounds each product. So the estimate is centred on the projection of
# $\tau + R$. A projection cannot lengthen $R$, and the centre moves by at most $u$.
#
# ## The experiment
#
# Nothing is trained. The proposition conditions on training, so we write down the estimates, and choose
# their errors adversarially. Outcomes are $\pm1$, and the basis is the indicators of $K$ cells.

# %% tags=["parameters"]
cells = 4  # K
outcome_error = 0.4  # D₁, in the coverage experiment
miss_level = 0.1  # η
seed = 0
effort = 1.0

# %% tags=["hide-input"]
import itertools
import math
from fractions import Fraction

import numpy as np

from minimaxlab import evidence as ev
from minimaxlab.projection.ball import ball_radius
from minimaxlab.projection.bases import Projection, build_indicator_basis
from minimaxlab.projection.laws import FiniteLaw
from minimaxlab.projection.nuisances import (
    Nuisances,
    compute_product_bound,
    compute_remainder,
    compute_robust_score,
    compute_score_bound,
)

chapter = ev.Chapter(
    globals(),
    source="Proposition 2",
    cells=ev.whole(2, 8),
    outcome_error=ev.real(0.1, 0.5),
    miss_level=ev.real(0.05, 0.2),
    seed=ev.SEED,
    effort=ev.EFFORT,
)
nominal_coverage = ev.at_least(1 - miss_level)

# %% [markdown]
# ### The identity, in fractions
#
# At one value of $X$ the identity involves six numbers. Multiplied by $\hat e(1 - \hat e)$, each side is a
# polynomial of degree at most two in each of them. So if the sides agree on a grid with three values of
# each, they agree everywhere, and this check is a proof. We find the left side by summing the score over
# the four values of $(W, Y)$.

# %%
propensities = [Fraction(k, 10) for k in (2, 5, 8)]
means = [Fraction(-1), Fraction(1, 3), Fraction(1)]
grid = list(itertools.product(propensities, propensities, means, means, means, means))
e, e_hat, m0, m0_hat, m1, m1_hat = np.transpose(grid)
grid_law = FiniteLaw([Fraction(1, 729)] * 729, propensity=e, control_mean=m0, treated_mean=m1)
grid_fit = Nuisances(propensity=e_hat, control_mean=m0_hat, treated_mean=m1_hat)
bias = grid_law.compute_conditional_mean(compute_robust_score(grid_fit)) - grid_law.effect

d0, d1 = m0_hat - m0, m1_hat - m1
formulas = {
    "the note's R": compute_remainder(grid_law, grid_fit),
    "with a minus between the arms": (e_hat - e) * (d1 / e_hat - d0 / (1 - e_hat)),
    "with the true e in the denominators": (e_hat - e) * (d1 / e + d0 / (1 - e)),
}
mismatches = {name: np.sum(bias != formula) for name, formula in formulas.items()}
ev.table(["formula", f"mismatches at {len(bias)} points"], mismatches.items())

# %% tags=["hide-input"]
identity, minus_sign, true_e = map(ev.exact, mismatches.values())
chapter.claim("identity", "E[Z*|X] = τ + R on the grid (mismatches)", identity, ev.equals(0))
chapter.control("minus_sign", "So it is with a minus between arms", minus_sign, ev.equals(0))
chapter.control("true_denominators", "So it is with e in denominators", true_e, ev.equals(0))
chapter.claim(
    "score_bound",
    "With ê in [1/5, 4/5] and fitted means in [−1, 1], the largest |Z*| is 2/ε",
    ev.exact(np.abs(compute_robust_score(grid_fit)).max()),
    ev.equals(compute_score_bound(Fraction(1, 5))),
    origin="ours",
)

# %% [markdown]
# The note leaves $A^*$ unspecified. If all we know is that the fitted means lie in $[-B, B]$, the best
# value is $2B/\epsilon$, and the corners of the same grid attain it. That is twice the bound for plain
# weighting. With it, this ball is twice as wide before any inflation.
#
# ### The product bound, and why it has fourth powers
#
# Rates for nuisance estimates usually come in $L^2$. Does the bound on $\|R\|_2$ still hold with $L^2$
# norms in place of the $L^4$ norms? Randomly drawn errors suggest that it does. Here are laws on 16 points,
# with $\epsilon = 0.2$ and all errors drawn independently.


# %%
def compare_bounds(law, nuisance_fits, overlap=0.2):
    """‖R‖₂ over the product of L⁴ norms, and over the product of L² norms."""
    bias = law.compute_conditional_mean(compute_robust_score(nuisance_fits)) - law.effect
    l4, l2 = (
        compute_product_bound(law, nuisance_fits, overlap=overlap, power=p) for p in (4, 2)
    )
    return {"L4": law.compute_norm(bias) / l4, "L2": law.compute_norm(bias) / l2}


def draw_errors(rng, size):
    e, e_hat = rng.uniform(0.2, 0.8, (2, size, 16))
    d0, d1 = rng.uniform(-0.5, 0.5, (2, size, 16))
    nuisance_fits = Nuisances(propensity=e_hat, control_mean=d0, treated_mean=d1)
    return compare_bounds(FiniteLaw(np.full(16, 1 / 16), propensity=e), nuisance_fits)


random_ratios = chapter.replicate(draw_errors, 20_000)
summary_rows = [(p, np.median(random_ratios[p]), random_ratios[p].max()) for p in ("L4", "L2")]
ev.table(["‖R‖₂ over the bound in", "median", "largest"], summary_rows, digits=2)

# %% [markdown]
# They mislead. A real fit may well get the propensity and the outcome wrong in the *same* region, where
# data are scarce. So put both errors on one set of mass $q$, with $\hat e = \epsilon$. The note's bound
# becomes an equality, and the $L^2$ version fails by the factor $q^{-1/2}$.
#
# There is a way back to $L^2$, which is ours. Only the projection $\Pi R$ moves the ball. If
# $b'G^{-1}b \le \xi^2$ everywhere, then $\|\Pi R\|_2 \le \xi \|R\|_1$, and by Cauchy–Schwarz
#
# $$
# \begin{aligned}
# \|\Pi R\|_2 \le{} &\frac\xi\epsilon\, \|\hat e - e\|_2 \\
# &\times \big(\|D_1\|_2 + \|D_0\|_2\big).
# \end{aligned}
# $$
#
# The right side can be used as $u$. For $K$ equal cells, $\xi = \sqrt K$.

# %%
points, masses = (np.arange(16 * cells) + 0.5) / (16 * cells), [1 / (16 * cells)] * 16 * cells


def concentrate_errors(q):
    """Put both errors on [0, q]. Return the two ratios above, and ‖ΠR‖₂ over our bound."""
    law = FiniteLaw(masses, propensity=0.2 + 0.3 * (points < q))
    nuisance_fits = Nuisances(propensity=0.2, treated_mean=0.4 * (points < q))
    projection = Projection(law, build_indicator_basis(points, cells))
    score_mean = law.compute_conditional_mean(compute_robust_score(nuisance_fits))
    shift = projection.basis @ (projection.compute_coefficients(score_mean) - projection.target)
    xi = math.sqrt(projection.leverage.max())
    bound = xi * compute_product_bound(law, nuisance_fits, overlap=0.2, power=2)
    return *compare_bounds(law, nuisance_fits).values(), law.compute_norm(shift) / bound


q_grid = np.arange(1, len(points) + 1) / len(points)
l4_ratios, l2_ratios, projected_ratios = np.transpose([concentrate_errors(q) for q in q_grid])

# %% [markdown]
# That case has an error in one arm only. With errors in both, equality needs
# $\hat e = 1 - \hat e = \epsilon$. So we also try $\epsilon = 1/2$. Then we
# [search](../../book/guide/domains.md) all errors that are constant on a set and on its complement.

# %%
error_mask = points < 0.5
two_arm_ratio = compare_bounds(
    FiniteLaw(masses, propensity=0.5 + 0.3 * error_mask),
    Nuisances(propensity=0.5, control_mean=0.1 * error_mask, treated_mean=0.4 * error_mask),
    overlap=0.5,
)["L4"]


def compute_two_set_excess(q, e, ehat, d0, d1, ratio, power=4):
    """‖R‖₂ minus the bound, if the errors off a set of mass q are `ratio` times those on it."""
    scale = np.array([1, ratio])
    law = FiniteLaw([q, 1 - q], propensity=ehat + (e - ehat) * scale)
    nuisance_fits = Nuisances(propensity=ehat, control_mean=d0 * scale, treated_mean=d1 * scale)
    bias = law.compute_conditional_mean(compute_robust_score(nuisance_fits)) - law.effect
    overlap = min(ehat, 1 - ehat)
    return law.compute_norm(bias) - compute_product_bound(
        law, nuisance_fits, overlap=overlap, power=power
    )


domain = dict.fromkeys(["q", "ratio"], ev.real(0, 1)) | dict.fromkeys(
    ["d0", "d1"], ev.real(-1, 1)
)
domain |= dict.fromkeys(["e", "ehat"], ev.real(0.05, 0.95))
max_excess = ev.search_maximum(compute_two_set_excess, domain, evaluations=2000)


# %% tags=["hide-input"]
def claim_equality(claim_id, statement, ratios):
    gap = ev.numerical(np.abs(ratios - 1).max(), 1e-13)
    chapter.claim(claim_id, f"{statement} (max gap)", gap, ev.equals(0, 1e-9), origin="ours")


at_most_one = ev.at_most(1, tolerance=1e-9)
extremal_ratios = np.append(l4_ratios, two_arm_ratio)
max_l4 = ev.numerical(max(random_ratios["L4"].max(), extremal_ratios.max()))
max_l2, max_projected = ev.numerical(l2_ratios.max()), ev.numerical(projected_ratios.max())
chapter.claim("product_bound", "‖R‖₂ over the L⁴ bound is at most 1", max_l4, at_most_one)
chapter.claim(
    "two_sets",
    "‖R‖₂ minus that bound is at most 0 on two sets",
    max_excess,
    ev.at_most(0, 1e-9),
)
l2_domain = domain | {"power": ev.one_of(2)}
l2_excess = ev.search_maximum(compute_two_set_excess, l2_domain, evaluations=300)
chapter.control("two_sets_l2", "So it is with L² norms", l2_excess, ev.at_most(0, 1e-9))
claim_equality("equality", "It is 1 for errors on one set, in one arm or both", extremal_ratios)
chapter.control("second_powers", "The bound holds with L² norms for L⁴", max_l2, at_most_one)
claim_equality("violation", "That false bound fails by a factor 1/√q", l2_ratios * q_grid**0.5)
violation_rate = ev.mean(random_ratios["L2"] > 1)
chapter.measure("random_errors_mislead", "P(random errors break the L² bound)", violation_rate)
chapter.claim(
    "projected_bound",
    "‖ΠR‖₂ over our bound is at most 1",
    max_projected,
    at_most_one,
    origin="ours",
)
claim_equality("projected_equality", "It is 1 for errors in one cell", projected_ratios[:16])

# %% tags=["hide-input"]
figure, axes = ev.figure(height=3.7)
axes.loglog(q_grid, l2_ratios, color=ev.RED, label=r"$\|R\|_2$ over the $L^2$ product")
axes.loglog(q_grid, l4_ratios, color=ev.BLUE, lw=3, label=r"$\|R\|_2$ over the $L^4$ bound")
axes.loglog(q_grid, projected_ratios, "--", color=ev.ORANGE, label=r"$\|\Pi R\|_2$ over ours")
axes.axvline(1 / cells, color=ev.GREY, ls=":", label="one cell")
axes.set(xlabel="mass $q$ of the support of the errors", ylabel="bias over bound")
axes.set_yticks([0.5, 1, 2, 4, 8], labels=["1/2", 1, 2, 4, 8])
ticks = [Fraction(1, 2**j) for j in range(len(points).bit_length())]
axes.set_xticks(list(map(float, ticks)), labels=list(map(str, ticks)))
axes.minorticks_off()
figure.legend(loc="outside lower center", ncols=2, columnspacing=1)
ev.show(
    figure,
    caption="A valid bound keeps its curve at or below 1. The note's $L^4$ bound is attained at"
    " every $q$. Ours is attained as long as the errors stay within one cell.",
    alt="One ratio is constant at one, one rises as q shrinks, and one falls for large q.",
)

# %% [markdown]
# ### Coverage, with and without the inflation
#
# Let $e = 1/2$ and $\tau = m_1 = x - \frac12$. Training gets $m_0$ right, but reports $\hat e = 0.4$ and
# overstates $m_1$ by a constant. Then $R$ is constant, and lies in the span of the basis. We give the ball
# the smallest $u$ allowed, $\|R\|_2$. The uninflated radius falls to $u$ at $n^* = A^{*2}K/(\eta u^2)$.

# %%
x = (np.arange(4 * cells) + 0.5) / (4 * cells)
law = FiniteLaw(np.full(len(x), 1 / len(x)), propensity=0.5, treated_mean=x - 0.5)
projection, score_bound = (
    Projection(law, build_indicator_basis(x, cells)),
    compute_score_bound(0.4),
)


def build_fit(scale=1.0, pattern=1.0):
    error = scale * outcome_error * pattern
    return Nuisances(propensity=0.5 - 0.1 * scale, treated_mean=law.treated_mean + error)


def compute_radius(n):
    return ball_radius(score_bound=score_bound, dimension=cells, n=n, miss_level=miss_level)


def draw_excess(rng, size, n, nuisance_fits):
    """How far β lies outside the uninflated ball. An inflation of this much would cover it."""
    counts, score = law.draw_counts(rng, size, n=n), compute_robust_score(nuisance_fits)
    return np.sqrt(projection.compute_squared_error(counts, score)) - compute_radius(n)


def simulate_excess(multiple, nuisance_fits):
    return chapter.replicate(draw_excess, 2000, round(multiple * n_star), nuisance_fits)


u = float(law.compute_norm(compute_remainder(law, build_fit())))
n_star = (compute_radius(1) / u) ** 2
base_multiples = np.array([0.1, 0.25, 0.5, 0.7, 1, 1.4, 2, 4])
multiples = np.array([*base_multiples, *(100 * base_multiples), 1000, 10_000])  # values of n/n*
runs = {multiple: simulate_excess(multiple, build_fit()) for multiple in multiples.tolist()}
coverage = {c: {m: ev.mean(run <= c * u) for m, run in runs.items()} for c in (1, 0.9, 0)}
ev.table(["A*", "u", "n*"], [(score_bound, u, round(n_star))])

# %% [markdown]
# Errors usually shrink as the samples grow. Let both shrink as $n^{-g}$, from their values above at
# $n^*/4$. The bias is then of order $n^{-2g}$ and the radius of order $n^{-1/2}$, so the uninflated ball
# should cover if $g > 1/4$, and at $1/4$ if the errors start small. It should also cover under errors that
# alternate in sign within each cell, for then $\Pi R = 0$ although $\|R\|_2$ is as large as before.

# %%
growth_factors = 10.0 ** np.arange(0, 5.1, 0.5)
rate_coverage = {
    g: [ev.mean(simulate_excess(t / 4, build_fit(scale=t**-g)) <= 0) for t in growth_factors]
    for g in (1 / 4, 1 / 5, 1 / 8)
}
alternating_fit = build_fit(pattern=(-1.0) ** np.arange(len(x)))
orthogonal_coverage = ev.mean(simulate_excess(10_000, alternating_fit) <= 0)

# %% tags=["hide-input"]
min_coverage = ev.smallest(coverage[1].values())
chapter.claim(
    "inflated",
    "Inflated by u, the ball covers at every n tried",
    min_coverage,
    nominal_coverage,
    tightness=None,
)
chapter.control(
    "nine_tenths", "With 0.9·u it covers at 1000·n*", coverage[0.9][1000], nominal_coverage
)
chapter.measure("small_samples", "Coverage without inflation, at n = n*/4", coverage[0][0.25])
chapter.measure("collapse", "Coverage without inflation, at n = n*", coverage[0][1])
inflation = ev.mean(runs[10_000] / u)
chapter.claim(
    "inflation_used",
    "At n = 10,000·n* the mean inflation needed, over u, is 1 − √(n*/n)",
    inflation,
    ev.equals(0.99, tolerance=0.001),
    origin="ours",
    tightness=inflation.value,
)
min_by_rate = {g: ev.smallest(curve) for g, curve in rate_coverage.items()}
options = {"requirement": nominal_coverage, "origin": "ours", "tightness": None}
chapter.claim("quarter_rate", "At g = 1/4 no inflation is needed", min_by_rate[0.25], **options)
chapter.control("fifth_rate", "Nor is it at g = 1/5", min_by_rate[1 / 5], nominal_coverage)
chapter.claim("orthogonal", "No inflation is needed if ΠR = 0", orthogonal_coverage, **options)

# %% tags=["hide-input"]
figure, (left, right) = ev.figure(2, sharey=True, height=3.5)
for c, label, marker in zip(coverage, ("$u$", "$0.9u$", "0"), "os^", strict=True):
    style = {"linestyle": "-", "marker": marker, "zorder": 3 + c, "label": label}
    ev.plot(left, n_star * multiples, list(coverage[c].values()), **style)
for g, marker in zip(rate_coverage, "os^", strict=True):
    style = {"linestyle": "-", "marker": marker, "zorder": 3 + g, "label": f"$g = 1/{1 / g:g}$"}
    ev.plot(right, n_star * growth_factors / 4, rate_coverage[g], **style)
left.axvline(n_star, color=ev.GREY, ls=":")
left.set(title="Fixed errors, three inflations", ylabel="coverage")
right.set(title="Errors shrinking as $n^{-g}$, not inflated")
for axes in (left, right):
    axes.axhline(1 - miss_level, color="black", lw=1)
    axes.set(xscale="log", xlabel="evaluation sample size $n$")
    axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.2), ncols=3, columnspacing=1)
ev.show(
    figure,
    caption="Coverage with 99.9% intervals; the black line is $1 - \\eta$. First: without"
    " inflation the ball fails abruptly at $n^*$ (dotted), and $0.9u$ delays that to $100n^*$."
    " Second: errors that shrink more slowly than $n^{-1/4}$ also merely delay it.",
    alt="In both panels one coverage curve stays at one, and two drop to zero as n grows.",
)

# %% [markdown]
# ### A bound that usually holds is not enough
#
# Learning theory gives bounds that hold with high probability, and the note warns that these do not give
# conditional coverage. Suppose training is perfect, except that with probability $\eta/2$ it returns the
# estimates above. Then $u = 0$ is a valid bound for all but those training samples.


# %%
def simulate_training(rng, size, n):
    is_biased = rng.random(size) < miss_level / 2
    biased_excess, unbiased_excess = (
        draw_excess(rng, size, n, build_fit(scale)) for scale in (1, 0)
    )
    return np.where(is_biased, biased_excess, unbiased_excess) <= 0


mean_coverage = ev.mean(chapter.replicate(simulate_training, 8000, round(10 * n_star)))
bad_coverage = coverage[0][10]
ev.table(
    ["coverage at 10·n*: marginal", "given a biased fit"], [(mean_coverage, bad_coverage.value)]
)

# %% tags=["hide-input"]
chapter.measure(
    "unconditional", "Marginal coverage, if u fails with probability η/2", mean_coverage
)
chapter.control(
    "high_probability",
    "If u fails with probability η/2, the ball covers given every training sample",
    bad_coverage,
    nominal_coverage,
)

# %% [markdown]
# ## Verdicts

# %%
chapter.verdicts()

# %% [markdown]
# ## How tight is it?
#
# The remainder is an identity. The product bound is attained, so neither its constant $1/\epsilon$ nor its
# fourth powers can be lowered. The inflation is sharp too: when $R$ lies in the span of the basis, any
# fixed fraction of $u$ fails once $n$ is large. Otherwise $\|R\|_2$ is more than the ball needs. Only
# $\|\Pi R\|_2$ matters, and that can be zero when $\|R\|_2$ is not.
#
# ## What breaks without a hypothesis
#
# Without the inflation, coverage does not decay gently. It stays near 1, because the radius comes from
# Markov's inequality and is much larger than the typical sampling error. Then it falls to 0 around $n^*$. A
# simulation that stopped short of $n^*$ would find nothing wrong. And if $u$ is only usually valid, the
# average over training samples can look fine while coverage given a bad training sample is zero.
#
# ## What the numbers do not show
#
# We computed $u$ from the true law, which no analyst knows. The note asks whether data can supply a $u$
# that holds almost surely, and [a later chapter](covering_the_effect.ipynb) shows that such a $u$ cannot
# shrink with the sample. At the borderline $g = 1/4$ the bias and the radius keep a fixed ratio, so
# coverage depends on the constants; ours start with the bias at half of the radius.
#
# ## Things to try
#
# :::{exercise}
# :label: nuisance-remainder-halving
# Halve the error in $\hat m_1$. By what factor does $n^*$ move?
# :::
#
# :::{solution} nuisance-remainder-halving
# :class: dropdown
# The remainder is linear in $D_1$, so $u$ halves. The radius falls as $1/\sqrt n$, so the collapse comes
# four times later.
#
# ```python
# halved_u = law.compute_norm(compute_remainder(law, build_fit(pattern=0.5)))
# assert math.isclose((compute_radius(1) / halved_u) ** 2, 4 * n_star)
# ```
# :::
#
# :::{exercise}
# :label: nuisance-remainder-borderline
# Let the errors shrink at the rate $g = 1/4$, but from $4n^*$ and not from $n^*/4$. Does the uninflated
# ball still cover?
# :::
#
# :::{solution} nuisance-remainder-borderline
# :class: dropdown
# No. The bias now starts at twice the radius, and both fall as $1/\sqrt n$, so it stays there.
#
# ```python
# for t in (1, 100, 10_000):
#     sample_size, fit = round(4 * t * n_star), build_fit(scale=t**-0.25)
#     assert np.mean(draw_excess(np.random.default_rng(1), 500, sample_size, fit) <= 0) < 0.01
# ```
# :::
