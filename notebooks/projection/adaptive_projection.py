# %% [markdown]
# # Adaptive projection: no Gram matrix, and K from the data
#
# *The same guarantee from less knowledge, and often in a smaller ball.*
#
# A confidence set for a projected treatment effect can be *exact*, with at least nominal coverage at every
# sample size, without the Gram matrix. If it also uses the observed variance, its radius is about twice
# Wald's in our large samples, and it covers where Wald's does not. On equal cells, cross-validation chooses
# $K$ so that the fit has the best rate for any smoothness up to 1, without knowing it.
#
# ## The statements
#
# The [unsigned note (n.d.)](../../book/bibliography.md) leaves open how to do without the Gram matrix $G$,
# and how to choose $K$. The answers below are ours, and unrefereed. Each adapts a standard argument.
#
# As for [the note's ball](projection_ball.ipynb), the propensity is known, a score $Z$ has conditional mean
# $\tau(X)$, and the target is the projection $\tau_K = b'\beta$. The $n$ evaluation observations are
# independent and identically distributed. An independent training sample fixes the basis, and any positive
# definite matrix $M$; the inverse of its own Gram matrix is a good one. Let $b(x)'Mb(x) \le \xi^2$ for
# every $x$. Write $\hat G$ for the evaluation sample's mean of $bb'$, and $\hat\beta$ for a least-squares
# fit of $Z$ on $b$. We measure distance by
#
# $$
# \delta(v) = \|\hat G(\hat\beta - v)\|_M,
# $$
#
# where $\|u\|_M^2 = u'Mu$. If both $\hat G$ and $M^{-1}$ are near $G$, this is near the note's distance. If
# $\hat G$ is singular the sets below are unbounded, and we report an infinite radius.
#
# :::{admonition} Theorem A (ours: a confidence ball with no Gram matrix)
# :class: result
#
# If $E Z^2 \le A^2$, then given the training sample, with probability at least $1 - \eta$,
#
# $$
# \delta(\beta) \le \xi A / \sqrt{n\eta}.
# $$
# :::
#
# For $K$ cells of equal mass and $M = G^{-1}$ we have $\xi^2 = K$, and this is the note's radius.
#
# :::{admonition} Theorem B (ours: a ball that adapts to the variance)
# :class: result
#
# Let $|Z| \le A$. For a candidate $v$, let $S^2$ be the sample mean of $b'Mb\,(Z - b'v)^2$, and put
# $\ell = \log(3/\eta)/n$ and
#
# $$
# \begin{aligned}
# H &= \xi\,(A + \max_x|b(x)'v|), \\
# \sigma &= H\sqrt{\ell/2} + \sqrt{H^2\ell/2 + S^2}, \\
# r(v) &= H\ell/3 + \sqrt{H^2\ell^2/9 + 2\sigma^2\ell}.
# \end{aligned}
# $$
#
# Given the training sample, $\delta(\beta) \le r(\beta)$ with probability at least $1 - \eta$.
# :::
#
# :::{admonition} Theorem C (ours: choosing K)
# :class: result
#
# Let $X$ be uniform on $[0,1]^d$, let $|Z| \le A$, and let $\tau$ be Hölder with smoothness $s \le 1$. Fix
# $V \ge 2$, and split $n$ training observations into $V$ equal folds. On each grid of $2^{jd} \le n$ equal
# cubes, make $V$ fits, by averaging $Z$ in each cube with one fold left out. Drop the grid if a fit has an
# empty cube. Choose the grid with the smallest squared error on the held-out folds, and let $\hat\tau$ be
# the average of its fits. For a $C$ free of $n$,
#
# $$
# E\,\|\hat\tau - \tau\|_2^2 \le C\, n^{-2s/(2s+d)}.
# $$
# :::
#
# The choice uses the training sample alone, so A and B still hold for the $K$ that it picks.
#
# ## Why they are true
#
# **A.** The vectors $b(X)(Z - b(X)'\beta)$ have mean zero, by the definition of $\beta$. By the normal
# equations their average is $\hat G(\hat\beta - \beta)$. Since $\beta$ minimises $E(Z - b'v)^2$,
#
# $$
# \begin{aligned}
# n\,E\,\delta(\beta)^2 &= E[b'Mb\,(Z - b'\beta)^2] \\
# &\le \xi^2 E Z^2.
# \end{aligned}
# $$
#
# Markov's inequality finishes, as it does in the note.
#
# **B.** At $v = \beta$, those vectors have length at most $H$ in the norm of $M$, and $H$ is not random.
# Write $\sigma_0^2$ for their expected squared length. Then $S^2$ is an average of nonnegative terms with
# mean $\sigma_0^2$ and mean square at most $H^2\sigma_0^2$. Such an average falls $t$ below its mean with
# probability at most $\exp\{-nt^2/(2H^2\sigma_0^2)\}$ ([Maurer, 2003](../../book/bibliography.md)). So
# except with probability $\eta/3$, $S^2 \ge \sigma_0^2 - H\sigma_0\sqrt{2\ell}$. Solved for $\sigma_0$,
# that says $\sigma_0 \le \sigma$. Bernstein's inequality holds for vectors ([Pinelis,
# 1994](https://arxiv.org/abs/1208.2200)), so $\delta(\beta) > t$ has probability at most
#
# $$
# 2\exp\Big\{\frac{-nt^2}{2\sigma_0^2 + 2Ht/3}\Big\}.
# $$
#
# This is $2\eta/3$ at the $t$ that $r$ would be with $\sigma_0$ for $\sigma$. Since $r$ increases with
# $\sigma$, miscoverage needs one of the two failures, whose probabilities add up to $\eta$.
#
# The set of $v$ with $\delta(v) \le r(v)$ is not a ball, so we report one that contains it. Expand about
# $\hat\beta$. Among the $v$ with $\delta(v) = t$, $S^2$ is at most a quadratic in $t$, and $H$ at most
# linear in $t$. The quadratic is never negative, by Cauchy–Schwarz, so its square root is convex. And $r$
# is convex and increasing in $S$ and $H$. That bounds $r(v)$ by a convex function of $t$. If its final
# slope is below 1 it meets $t$ just once, and no $v$ of the set lies further out: that is the radius. With
# too few observations the slope is 1 or more, and the radius is infinite.
#
# **C.** This is the oracle inequality for cross-validation ([van der Vaart, Dudoit and van der Laan,
# 2006](https://doi.org/10.1524/stnd.2006.24.3.351)). A fit $f$ is made of averages of scores, so
# $|f| \le A$; for now, let it be 0 on an empty cube. Given $f$, on a held-out observation,
# $(Z - f)^2 - (Z - \tau)^2$ has mean $\rho = \|f - \tau\|_2^2$, size at most $4A^2$, and variance at most
# $16A^2\rho$. By Bernstein's inequality its average over a fold is within $\rho/2 + ct/n$ of $\rho$, except
# with probability $2e^{-t}$, where $c$ depends on $A$ and $V$. There are only about $\log n$ grids. So all
# these averages are within $\rho/2 + \Delta$ of their $\rho$ at once, for a random $\Delta$ with mean of
# order $(\log\log n)/n$.
#
# The term $(Z - \tau)^2$ is the same for every grid, so the selected grid has the smallest average. With
# bars for means over the folds, and any other grid that was not dropped,
#
# $$
# \tfrac12\bar\rho_{\text{selected}} - \Delta \le \tfrac32\bar\rho_{\text{other}} + \Delta.
# $$
#
# By convexity, $\|\hat\tau - \tau\|_2^2$ is at most the selected grid's $\bar\rho$. A
# [histogram](../../book/parts/histogram.md) on $K$ cubes has $E\rho$ of order $K^{-2s/d} + K/n$, so compare
# with a grid within a factor $2^d$ of $n^{d/(2s+d)}$. The expected count in each of its cubes is a power of
# $n$, so the probability that it is dropped is exponentially small, and the loss is then at most $4A^2$.
#
# ## The experiment
#
# Our bases are step functions or linear splines. They are nonnegative and sum to 1, so $\xi^2$ is the
# largest diagonal entry of $M$, and $\max|b'v|$ is the largest $|v_j|$. The data may be a frequency table,
# so one multinomial draw is a sample of any size.

# %% tags=["parameters"]
miss_level = 0.1  # η
seed = 0
effort = 1.0

# %% tags=["hide-input"]
import math

import numpy as np
from causaldata import nsw_mixtape
from scipy.special import chdtri
from scipy.stats import binom

from minimaxlab import evidence as ev
from minimaxlab.projection.ball import ball_radius, weighted_score
from minimaxlab.projection.gram_free import (
    build_bernstein_ball,
    build_markov_ball,
    build_wald_ball,
)
from minimaxlab.projection.knots import KnotBasis, build_candidate_bases, build_cell_basis
from minimaxlab.projection.laws import FiniteLaw
from minimaxlab.projection.least_squares import choose_basis, compute_inverse_gram
from minimaxlab.projection.nuisances import compute_scores
from minimaxlab.projection.rough_effects import RoughEffect
from minimaxlab.projection.spikes import compute_spike_miscoverage

chapter = ev.Chapter(
    globals(),
    source="The note's remaining gap",
    origin="ours",
    miss_level=ev.real(0.05, 0.2),
    seed=ev.SEED,
    effort=ev.EFFORT,
)
max_alpha = ev.at_most(miss_level)

# %% [markdown]
# ### Coverage, where it is hardest
#
# Wald's ball takes the estimate to be normal, with its estimated covariance. We compare it with ours on two
# designs with $n = 1000$. We sum over the possible samples, so every probability is exact.
#
# The first design is the *spike* on which the note's ball is nearly sharp: a rare cell, in which $Z = \pm2$
# with no effect. The note's basis ignores all other observations, so we give them a second cell and a score
# of 0. The second design is a *rare treatment*, given with probability $p$, with $Y = W$. There $pZ$ is a
# Bernoulli variable with mean $p$ and mean square $p$. Given that mean square, Theorem A is nearly sharp
# too.
#
# With $A = 2$ our balls are far too wide to fail on the spike. So we also give Theorem A the true mean
# square there. Its miscoverage should then equal that of the note's ball.


# %%
def build_balls(basis, x, scores, counts, bound):
    options = {"metric": np.eye(basis.size), "miss_level": miss_level, "counts": counts}
    return {
        "A": build_markov_ball(basis, x, scores, root_mean_square=bound, **options),
        "B": build_bernstein_ball(basis, x, scores, score_bound=bound, **options),
        "Wald": build_wald_ball(basis, x, scores, **options),
    }


masses = np.geomspace(0.02, 2, 300) / 1000  # of the spike
spike_rates, oracle_rates = dict.fromkeys(("A", "B", "Wald"), 0), 0
for count, positive_count in zip(*np.tril_indices(13), strict=True):
    frequencies = [positive_count, count - positive_count, 1000 - count]
    probability = binom.pmf(count, 1000, masses) * binom.pmf(positive_count, count, 0.5)
    balls = build_balls(build_cell_basis(2), [0, 0, 1], [2, -2, 0], frequencies, 2)
    for name, ball in balls.items():
        spike_rates[name] += probability * (not ball.contains([0, 0]))
    oracle_radius = np.sqrt(masses) * balls["A"].radius
    oracle_rates += probability * (balls["A"].compute_distance([0, 0]) > oracle_radius)
note_radius = ball_radius(score_bound=2, dimension=1, n=1000, miss_level=miss_level)
note_rates = [compute_spike_miscoverage(n=1000, mass=m, radius=note_radius) for m in masses]

# %%
p_hat, p = np.arange(80) / 1000, np.geomspace(0.02, 35, 3000)[:, None] / 1000
constant_basis = build_cell_basis(1)
rare_balls = [build_balls(constant_basis, [0, 0], [1, 0], [k, 1000 - k], 1) for k in range(80)]
radii = {key: np.array([balls[key].radius for balls in rare_balls]) for key in spike_rates}
radii["A"] = np.sqrt(p) * radii["A"]  # with the true mean square for A²


def compute_miscoverage(radius):
    return np.sum(binom.pmf(range(80), 1000, p) * (np.abs(p_hat - p) > radius), axis=1)


rare_rates = {key: compute_miscoverage(radius) for key, radius in radii.items()}
maxima = [
    (f"{key}'s ball", spike_rates[key].max(), rare_rates[key].max()) for key in spike_rates
]
ev.table(["largest miscoverage", "spike", "rare treatment"], maxima, digits=2)


# %% tags=["hide-input"]
def find_max(*curves):
    return ev.numerical(max(curve.max() for curve in curves), 1e-6)  # for the omitted samples


max_a, max_b = find_max(oracle_rates, rare_rates["A"]), find_max(rare_rates["B"])
chapter.claim("no_gram", "Given E Z², Theorem A's miscoverage is at most η", max_a, max_alpha)
max_gap = find_max(np.abs(oracle_rates - note_rates))
chapter.claim("as_sharp", "On the spike it is the note's (gap)", max_gap, ev.equals(0, 1e-5))
max_shrunk = find_max(compute_miscoverage(0.7 * radii["A"]))
chapter.control("seven_tenths", "It is at most η with 0.7 of the radius", max_shrunk, max_alpha)
chapter.claim(
    "bernstein", "B's miscoverage is at most η on the rare treatment", max_b, max_alpha
)
ell, variance = math.log(2 / miss_level) / 1000, p_hat * (1 - p_hat)
plug_in = find_max(compute_miscoverage(ell / 3 + np.sqrt(ell**2 / 9 + 2 * variance * ell)))
chapter.control("observed_variance", "So it is with the plug-in variance", plug_in, max_alpha)
chapter.control(
    "wald_spike", "So is Wald's on a spike", find_max(spike_rates["Wald"]), max_alpha
)

# %% tags=["hide-input"]
figure, (left, right) = ev.figure(2, sharey=True)
left.semilogx(1000 * masses, note_rates, color=ev.GREY, lw=1, label="the note's")
for axes, mean_counts, curves in (
    (left, 1000 * masses, spike_rates),
    (right, 1000 * p, rare_rates),
):
    axes.semilogx(mean_counts, curves["Wald"], color=ev.RED, lw=1, label="Wald's")
    axes.semilogx(mean_counts, curves["A"], color=ev.BLUE, lw=1.3, label="Theorem A")
    axes.semilogx(mean_counts, curves["B"], "--", color=ev.GREEN, label="Theorem B")
    axes.axhline(miss_level, color="black", lw=1, label=r"nominal $\eta$")
left.set(xlabel="expected count in the spike", ylabel="miscoverage", title="A spike")
right.set(xlabel="expected number treated", title="A rare treatment")
left.legend(loc="upper left")
ev.show(
    figure,
    caption="Exact miscoverage. Wald's ball fails when a few observations carry the variance."
    " Ours cover. On the spike, with $A = 2$, they say nothing about so rare a cell.",
    alt="In both panels Wald's curve rises far above the nominal level; the others stay below.",
)

# %% [markdown]
# ### What exactness costs in a large sample
#
# Take the ordinary design of [Proposition 1](projection_ball.ipynb): a smooth effect, with $\epsilon = 0.2$
# and so $A = 5$. Each sample has 100,000 observations, and $M$ comes from 2,000 others.

# %%
points = (np.arange(80) + 0.5) / 80
e, m0, tau = 0.2 + 0.6 * points, 0.2 * points - 0.3, 0.2 + 0.5 * np.sin(2 * np.pi * points)
law = FiniteLaw([1 / 80] * 80, propensity=e, control_mean=m0, treated_mean=m0 + tau)
support = np.repeat(points, 4), weighted_score(law).ravel()  # the values of (X, Z)
bases = {(k, "cells"): build_cell_basis(k) for k in (1, 2, 4, 8)}
bases |= {(k, "splines"): KnotBasis([np.linspace(0, 1, k)], degree=1) for k in (2, 4, 8)}


def compare_radii(rng, basis):
    metric = compute_inverse_gram(basis, rng.random(2000))
    counts = law.draw_counts(rng, 1, n=100_000).ravel()
    options = {"metric": metric, "miss_level": miss_level, "counts": counts}
    radius = build_bernstein_ball(basis, *support, score_bound=5, **options).radius
    r_wald = build_wald_ball(basis, *support, **options).radius
    r_note = ball_radius(score_bound=5, dimension=basis.size, n=100_000, miss_level=miss_level)
    return {"wald": radius / r_wald, "note": radius / r_note}


ratios = {key: chapter.repeat(compare_radii, 24, bases[key], key=key) for key in bases}
mean_ratios = [(*key, run["wald"].mean(), run["note"].mean()) for key, run in ratios.items()]
ev.table(["K", "basis", "B's radius over Wald's", "over the note's"], mean_ratios, digits=3)

# %% [markdown]
# As $n$ grows, $r$ tends to $S\sqrt{2\ell}$. On equal cells with a constant variance, its ratio to Wald's
# radius then tends to $\sqrt{2K\log(3/\eta)/q}$, where $q$ is the quantile of $\chi^2_K$.

# %% tags=["hide-input"]
chapter.claim(
    "against_wald",
    "At n = 100,000 and K up to 8, B's radius is at most 3 times Wald's (largest mean ratio)",
    ev.largest(ev.mean(run["wald"]) for run in ratios.values()),
    ev.at_most(3),
    tightness=None,
)
limit_balls = build_balls(build_cell_basis(8), np.r_[:16] / 16, [2, -2] * 8, [10**14] * 16, 2)
chapter.claim(
    "limit",
    "With 8 equal cells and n above 10¹⁵, the ratio has reached that limit",
    ev.numerical(limit_balls["B"].radius / limit_balls["Wald"].radius),
    ev.equals(math.sqrt(16 * math.log(3 / miss_level) / chdtri(8, miss_level)), tolerance=1e-5),
)

# %% [markdown]
# ### A real trial
#
# The National Supported Work trial assigned 185 of 445 men at random to a jobs programme ([Dehejia and
# Wahba, 1999](../../book/bibliography.md)). We project its effect on earnings onto age groups. We treat the
# men as independent, with propensity 185/445, and suppose that earnings lie between 0 and 65,000 dollars. A
# random half of the men supply the groups, $M$, and each arm's mean earnings. Centring the score at those
# means shrinks it, and adds no bias when the propensity is known. The groups are cut at quantiles of age.
# We try 1, 2, 4 and 6 of them, and then let cross-validation, on five random folds, choose among 1, 2, 3,
# 4, 6 and 8.

# %%
trial = nsw_mixtape.load_pandas().data
age, treatment, earnings = (
    trial[column].to_numpy(float) for column in ("age", "treat", "re78")
)
propensity, y_max = 185 / 445, 65_000


def split_trial(rng, group_count):
    train, test = np.array_split(rng.permutation(445), 2)
    m0, m1 = (earnings[train][treatment[train] == arm].mean() for arm in (0, 1))
    nuisance_fits = {"propensity": propensity, "control_mean": m0, "treated_mean": m1}
    z = compute_scores(earnings, treatment, **nuisance_fits)
    bound = np.abs(compute_scores([0, y_max, 0, y_max], [0, 0, 1, 1], **nuisance_fits)).max()
    is_chosen = group_count == "chosen"
    bases = build_candidate_bases(age[train], degree=0, largest=8 if is_chosen else group_count)
    basis = choose_basis(bases, age[train], z[train], rng=rng).basis if is_chosen else bases[-1]
    options = {"metric": compute_inverse_gram(basis, age[train]), "miss_level": miss_level}
    ball = build_bernstein_ball(basis, age[test], z[test], score_bound=bound, **options)
    r_wald = build_wald_ball(basis, age[test], z[test], **options).radius
    r_note = ball_radius(
        score_bound=y_max / propensity, dimension=basis.size, n=len(test), miss_level=miss_level
    )
    return {"note": r_note, "B": ball.radius, "wald": r_wald, "ratio": ball.radius / r_note}


splits = {k: chapter.repeat(split_trial, 21, k) for k in (1, 2, 4, 6)}
splits["chosen"] = chapter.repeat(split_trial, 101, "chosen")
medians = [(k, *(np.median(run[key]) for key in run.dtype.names)) for k, run in splits.items()]
ev.table(["groups", "the note's", "B's", "Wald's", "B's over the note's"], medians, digits=2)

# %% [markdown]
# The radii are in dollars, and each entry is a median over random halves. With six groups the sample is too
# small, and the gain is gone. Cross-validation most often picks a single group, so the last table row is
# mainly about the average effect. Part of the gain is easy, for centring earnings at half their range would
# halve the note's radius. The bound on earnings still dominates, and neither exact ball can tell the
# effect, about 1,800 dollars, from zero.

# %% tags=["hide-input"]
chapter.claim(
    "trial",
    "On the NSW trial, with K chosen, B's radius is at most 1/3 of the note's (median ratio)",
    ev.quantile(splits["chosen"]["ratio"], 0.5),
    ev.at_most(1 / 3),
    tightness=None,
)
wald_ratio = ev.quantile(splits["chosen"]["B"] / splits["chosen"]["wald"], 0.5)
chapter.measure("trial_wald", "On the NSW trial, B's radius over Wald's (median)", wald_ratio)

# %% [markdown]
# ### Choosing $K$
#
# The effect is a Weierstrass series, whose $k$th term has $2^k$ periods and amplitude $2^{-ks}$. It has
# smoothness $s$ everywhere. The scores are $\pm2$, and two folds choose among 8, 16, …, 2,048 cells, not
# knowing $s$. The best grid doubles whenever $n$ grows by $2^{2s+1}$, and we compare two sizes that are
# five such steps apart. Cells cannot use smoothness beyond 1, so for $s = 1.5$ we use linear splines, which
# Theorem C does not cover.

# %%
midpoints = (np.arange(2048) + 0.5) / 2048
cell, score, fold = (a.ravel() for a in np.meshgrid(np.arange(2048), [2, -2], [0, 1]))
cell_bases = [build_cell_basis(2**j) for j in range(3, 12)]
spline_bases = [KnotBasis([np.linspace(0, 1, 2**j + 1)], degree=1) for j in range(2, 10)]
effects = {s: RoughEffect(s, amplitude=1 - 2**-s) for s in (0.3, 0.5, 0.7, 1.5)}
means = {s: effect.compute_cell_means(2048) for s, effect in effects.items()}


def simulate_fit(rng, s, n, candidates):
    probabilities = np.round((1 + means[s][cell] / score) / (4 * 2048), 13)
    counts = rng.multinomial(n, probabilities / probabilities.sum())
    fit = choose_basis(candidates, midpoints[cell], score, folds=fold, counts=counts).average
    # For cells this is the loss under a uniform X. For splines, X takes only the midpoints.
    tail = effects[s].compute_squared_bias(2048) if fit.basis.degree == 0 else 0
    return {"loss": np.mean((fit(midpoints) - means[s]) ** 2) + tail, "size": fit.basis.size}


min_sizes = {0.3: 40_000, 0.5: 60_000, 0.7: 28_000, 1.5: 8000}  # for 9 to 32 functions
n_grid = {s: [n, round(n * 2 ** (5 * (2 * s + 1)))] for s, n in min_sizes.items()}
risks, slopes, summary_rows = {}, {}, []
for s in effects:
    fits = [
        chapter.repeat(simulate_fit, replications, s, n, cell_bases if s <= 1 else spline_bases)
        for n, replications in zip(n_grid[s], (90 if s <= 1 else 30, 24), strict=True)
    ]
    risks[s] = [ev.function_of_means(np.sqrt, run["loss"]) for run in fits]
    slopes[s] = ev.slope(n_grid[s], risks[s])
    median_sizes = " to ".join(f"{np.median(run['size']):.0f}" for run in fits)
    summary_rows.append((s, median_sizes, slopes[s], -s / (2 * s + 1)))
ev.table(["s", "median K chosen", "slope of the risk", "−s/(2s + 1)"], summary_rows, digits=3)


# %% tags=["hide-input"]
def compute_risk(s, n, k):
    """The root mean squared error of k cells, for n far above k."""
    variance = 4 - np.mean(effects[s].compute_cell_means(k) ** 2)
    return math.sqrt(effects[s].compute_squared_bias(k) + variance * k / n)


def compute_oracle_risk(s, n):
    return min(compute_risk(s, n, basis.size) for basis in cell_bases)


on_rate = ev.equals(0, tolerance=0.02)
chapter.claim(
    "rate",
    "On cells, the risk's slope is −s/(2s + 1) for s = 0.3, 0.5 and 0.7 (largest gap)",
    ev.largest(abs(slopes[s] + s / (2 * s + 1)) for s in (0.3, 0.5, 0.7)),
    on_rate,
)
chapter.measure("rate_lines", "On linear splines, the slope for s = 1.5", slopes[1.5])
chapter.control("next_rate", "For s = 0.5 it is that of s = 0.7", slopes[0.5] + 7 / 24, on_rate)
mistuned_risks = [
    ev.numerical(compute_risk(0.3, 2 ** (16 + 2.4 * j), 16 * 2**j)) for j in range(6)
]
slope_gap = ev.slope(2 ** (16 + 2.4 * np.arange(6)), mistuned_risks) + 3 / 16
chapter.control(
    "told_wrong",
    "For s = 0.3, a K tuned for s = 0.7 has the right slope too",
    slope_gap,
    on_rate,
)
fixed_grid = chapter.repeat(simulate_fit, 100, 0.5, 10**6, [build_cell_basis(512)])
chapter.claim(
    "level",
    "With 512 cells as the only candidate, the simulated risk over the exact one is 1",
    ev.function_of_means(np.sqrt, fixed_grid["loss"]) / compute_risk(0.5, 10**6, 512),
    ev.equals(1, tolerance=0.05),
)
oracle_ratio = ev.largest(
    risks[s][i] / compute_oracle_risk(s, n_grid[s][i]) for s in (0.3, 0.5, 0.7) for i in (0, 1)
)
chapter.measure("price", "On cells, the largest risk over the oracle's", oracle_ratio)

# %% tags=["hide-input"]
figure, axes = ev.figure()
for s, colour in zip(effects, (ev.BLUE, ev.RED, ev.GREEN, ev.PURPLE), strict=True):
    ev.plot(axes, n_grid[s], risks[s], color=colour, label=f"$s = {s}$")
    n_range = np.array(n_grid[s]) * [0.5, 2]
    power_law = risks[s][1].value * (n_range / n_grid[s][1]) ** (-s / (2 * s + 1))
    axes.loglog(n_range, power_law, color=colour, lw=1)
axes.set(xlabel="training sample size $n$", ylabel="root mean squared error")
axes.legend()
ev.show(
    figure,
    caption="The risk of the cross-validated fit, with 99.9% intervals. Each line has slope"
    " $-s/(2s+1)$ and passes through its right-hand point.",
    alt="Four pairs of points, each on a falling line. Smoother effects have steeper lines.",
)

# %% [markdown]
# ## Verdicts

# %%
chapter.verdicts()

# %% [markdown]
# ## How tight is it?
#
# Theorem A has miscoverage close to $\eta$ on the rare treatment. Its radius has $\xi$ where the note's has
# $\sqrt K$, which costs nothing on equal cells and a great deal on a spike. Theorem B seldom fails to
# cover. Its constants come from tail bounds that must hold for every law, and its leading term uses the
# trace of the covariance where a normal approximation would use the whole spectrum.
#
# ## What breaks without a hypothesis
#
# A sample cannot see a rare large score, so the observed variance is no substitute for a bound on it. That
# is why Wald's ball fails above, and why B needs $A$. If the propensity is estimated, the scores have a
# [remainder](nuisance_remainder.ipynb) $R$, and the vectors have a mean of length at most $\xi\|R\|_1$.
# Given an almost-sure bound $u$ on $\|R\|_1$, B holds with $\xi u$ added to both $H$ and $r$: centring the
# vectors lengthens each by at most $\xi u$, and does not raise $\sigma_0$.
#
# ## What the numbers do not show
#
# The radii are compared in their own norms, which agree when $K = 1$, and otherwise only as far as the
# sample Gram matrices are near $G$. Theorem C bounds the error of the fit; we have not proved that the
# radius at the chosen $K$ shrinks at the same rate. The slopes are for $d = 1$, from two sizes each, and
# with fewer candidate grids than the theorem has. So they are near the theorem's, and not equal to them.
# All of these balls cover $\tau_K$, and [covering $\tau$](covering_the_effect.ipynb) is another matter.
#
# ## Things to try
#
# :::{exercise}
# :label: adaptive-projection-confidence
# Ask for $\eta = 0.001$ in place of $0.1$. By what factors do the radii of A and B grow, in a large sample?
# :::
#
# :::{solution} adaptive-projection-confidence
# :class: dropdown
# A's grows as $1/\sqrt\eta$, so tenfold. B's grows as $\sqrt{\log(3/\eta)}$, so by about a half.
#
# ```python
# from minimaxlab.projection.gram_free import compute_bernstein_radius
# radii_by_level = [compute_bernstein_radius(1, 1, n=1e12, miss_level=a) for a in (0.001, 0.1)]
# assert abs(np.divide(*radii_by_level) - 1.53) < 0.01
# ```
# :::
#
# :::{exercise}
# :label: adaptive-projection-saturation
# Use only cells for the effect with $s = 1.5$. What slope should the risk have?
# :::
#
# :::{solution} adaptive-projection-saturation
# :class: dropdown
# The slope of $s = 1$, which is $-1/3$. A step function is off by order $1/K$ wherever the effect has a
# slope, however smooth it is.
#
# ```python
# growth = compute_oracle_risk(1.5, 8**3 * 10**6) / compute_oracle_risk(1.5, 10**6)
# assert abs(math.log(growth, 8**3) + 1 / 3) < 0.01
# ```
# :::
