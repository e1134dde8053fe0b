# %% [markdown]
# # The guarded smoother: any learner, at the adaptive rate
#
# *Let the smoother make the fit, and the theory guard it.*
#
# Estimators with a guarantee under weak overlap are less accurate than ordinary splines, which have none.
# We can have both: clip a good smoother into an interval that Lepski's rule selects at each point.
# Whatever the smoother, the result has the adaptive rate, and ours has a much smaller error than a
# cross-validated spline. It is the library's `ResponseCurve`, and
# [the manual](../../book/guide/curve.md) shows how to use it.
#
# Everything here is ours and unrefereed. The rule is that of
# [Goldenshluger and Lepski (2008)](../../book/bibliography.md), and the class of laws is that of
# [CausalSmith (2026)](https://causalsmith.org/papers/stat_weakoverlap_unisolvent_rate_v1/).
#
# ## The statement
#
# We have $n$ observations with $d$ covariates, and estimate $\mu$, the mean outcome of the treated. Around
# each point $x$, fit quadratics $\mu_j(x)$ to the treated in windows that shrink as $j$ grows.
# Let $s_j(x)$ be $\sqrt{2\log n}$ standard errors. The estimated bias of window $j$ is
#
# $$
# \begin{aligned}
# A_j = \max_{x,\ k \ge j} \big( & |\mu_j - \mu_k| \\
# & - s_j - s_k \big)_+ .
# \end{aligned}
# $$
#
# At each $x$, let $\hat\jmath$ minimise $A_j + 2s_j(x)$, and call the minimum $r(x)$. The *guard* is
# the interval $\mu_{\hat\jmath}(x) \pm 2r(x)$.
#
# :::{admonition} Proposition (the guard; ours)
# :class: result
#
# Suppose that $|\mu_j - \mu| \le b_j + s_j$ at every $j$ and $x$, for numbers $b_j$ that do not
# increase with $j$. Then every value $t$ in the guard at $x$ has
#
# $$
# |t - \mu(x)| \le 8 \min_j \{ b_j + s_j(x) \}.
# $$
#
# Suppose also that the law is in the class of [Theorem 1](../overlap/adaptive_minimax_rate.ipynb), with
# $d \le 2$, smoothness $1/2 \le \beta \le 3$, tail exponent $\gamma$ and a
# covariate density that is bounded above too, and that the standard errors use a sub-Gaussian scale of
# the noise. Then, with probability tending to 1, any learner clipped into the guard has a sup-norm
# error of order
#
# $$
# (\log n / n)^{\beta/(2\beta + D)},
# $$
#
# where $D = d\gamma/(\gamma - 1)$. The estimator uses neither $\beta$ nor $\gamma$.
# :::
#
# ## Why it is true
#
# **The inequality.** For $k \ge j$, the two fits differ by at most $2b_j + s_j + s_k$. So
# $A_j \le 2b_j$, and $r \le 2(b_j + s_j)$ for every $j$. Now compare the chosen fit with $\mu_j$. If it
# is the coarser, they differ by at most $A_{\hat\jmath} + s_{\hat\jmath} + s_j \le r + s_j$. If it is
# the finer, they differ by at most $A_j + s_j + r/2$. Either way that is at most $3(b_j + s_j)$, so the
# chosen fit errs by at most $4(b_j + s_j)$. The guard's radius $2r$ adds as much again.
#
# **The bias.** A fit is a weighted sum that reproduces quadratics, so in a window of side $h$ its bias
# is of order $h^\beta \sum |w_i|$. The danger is that sum: when the data lie near a curve, least
# squares extrapolates from it, with huge weights. So we cut each window into seven blocks a side, and
# fit twice to the block means. One fit weights blocks by their precision, and is admissible only if
# $\sum |w_i| \le 8$. The other weights them equally, and is admissible under the same condition or if
# no block is empty. The more precise admissible fit is $\mu_j$.
#
# A window's blocks have comparable sides, since the density is bounded. When none is empty, the equally
# weighted fit's sum is bounded too, wherever the observations lie in their blocks.
# Otherwise, by compactness, some quadratic would vanish in every closed block. For $d = 1$ it has only
# two zeros. For $d = 2$, draw six lines, through the second, fourth and sixth rows and columns. They
# separate 16 blocks, but cut a conic into at most 14 pieces.
#
# **The noise.** By [Lemma 3](../overlap/ordered_mass_profile.ipynb), each block expects at least a
# constant times $nh^D$ treated observations. So that fit has $s_j^2$ of order $\log n/(nh^D)$, and
# balancing that with $h^{2\beta}$ gives the rate. The guard is computed at about $n^{d/(d+1)}$ nodes,
# and each fit's noise exceeds $s_j$ with probability at most $2/n$, so a union bound covers them all.
# Interpolating between nodes adds an error below the rate, since $\beta \ge 1/2$. ∎
#
# ## The experiment

# %% tags=["parameters"]
beta = 2.5  # smoothness of the response on the thin strip
gamma = 2.2  # tail exponent of the propensity there
seed = 0
effort = 1.0

# %% tags=["hide-input"]
import math
from dataclasses import astuple

import numpy as np
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LinearRegression

from minimaxlab import evidence as ev
from minimaxlab.estimators import ResponseCurve
from minimaxlab.overlap.comparison.baseline import fit_baseline_spline
from minimaxlab.overlap.comparison.datasets import (
    BENCHMARK_DGPS,
    NOISE_SD,
    BenchmarkDGP,
    LeastFavorableDGP,
)
from minimaxlab.overlap.comparison.strip_windows import build_population_window
from minimaxlab.overlap.propensities import ThinStrip
from minimaxlab.overlap.rates import compute_effective_dimension
from minimaxlab.smoothing.band import build_band_operator
from minimaxlab.smoothing.grid import Bins, Grid
from minimaxlab.smoothing.lepski_interval import (
    LocalFits,
    compute_noise_threshold,
    compute_weights,
)
from minimaxlab.smoothing.noise import Noise
from minimaxlab.smoothing.windows import iterate_windows

chapter = ev.Chapter(
    globals(),
    source="The guard",
    origin="ours",
    beta=ev.real(1, 2.75),
    gamma=ev.above_one(1.75, 3),
    seed=ev.SEED,
    effort=ev.EFFORT,
)

# %% [markdown]
# ### The laws
#
# The covariate is uniform on $[0, 1]$, and the noise is normal with standard deviation 0.5. The
# propensity is $u^p$, where $u = |x - z|/(1 - z)$, so it vanishes at $z$. We take $z = 1/2$ or 0,
# $p = 1$ or 2, and six responses, which makes 24 laws.
#
# | Name | Response |
# |---|---|
# | exponential | $0.3e^x$ |
# | sine | $0.5\sin 2\pi x$ |
# | cusp | $\lvert x - z\rvert^{1.5}$ |
# | kink | $\lvert x - z - 0.1\rvert$ |
# | bump | $0.3x + 0.5e^{-625(x - z - 0.08)^2}$ |
# | step | $0.4\tanh(25x - 18.75)$ |
#
# ### The inequality
#
# The worst learner predicts the endpoint of the guard that is farther from the truth. We draw one of the
# laws, and find each window's true bias by fitting the response without noise. At level $j$ the range is
# cut into $7 \cdot 2^{j/2}$ blocks, and a point's window is the seven blocks nearest to it.

# %%
points = np.linspace(0, 1, 257)


def fit_local_quadratics(x, y):
    bins = Bins.from_samples(Grid.from_points(x), x, y)
    levels = iterate_windows(bins, np.full_like(bins.count, NOISE_SD**2))
    return LocalFits.from_windows(points[:, None], levels)


def simulate_worst_learner(rng):
    law = rng.choice(BENCHMARK_DGPS)
    x, treated, y = law.draw_sample(rng, 5000)
    x, y, truth = x[treated], y[treated], law.evaluate_response(points)
    fits = fit_local_quadratics(x, y)
    noiseless = fit_local_quadratics(x, law.evaluate_response(x[:, 0]))
    is_admissible = np.isfinite(fits.standard_error)
    s = np.sqrt(2 * np.log(len(y))) * fits.standard_error
    bias = np.abs(noiseless.value - truth).max(axis=1, where=is_admissible, initial=0)
    b = np.maximum.accumulate(bias[::-1])[::-1, None]
    error = np.abs(fits.compute_interval(compute_noise_threshold(len(y))) - truth).max(axis=0)
    is_within_one = np.abs(fits.value - noiseless.value) <= fits.standard_error
    return {
        "hypothesis": np.all(np.abs(fits.value - truth) <= b + s),
        "ratio": np.max(error / (b + s).min(axis=0)),
        "within one": np.mean(is_within_one[is_admissible]),
    }


# A low effort does not shorten this search, which must find the control's counterexample.
worst_cases = chapter.repeat(simulate_worst_learner, round(75 / min(effort, 1)))

# %% tags=["hide-input"]
max_ratio = ev.numerical(worst_cases["ratio"][worst_cases["hypothesis"]].max())
chapter.claim(
    "inequality",
    "Under the hypothesis, every value in the guard errs by at most 8·min(b + s)"
    " (largest multiple)",
    max_ratio,
    ev.at_most(8),
)
chapter.control(
    "rule_constant", "The selected fit's constant, 4, also suffices", max_ratio, ev.at_most(4)
)
chapter.measure(
    "hypothesis",
    "Proportion of samples in which the hypothesis holds",
    ev.proportion(worst_cases["hypothesis"]),
)
chapter.claim(
    "calibrated",
    "A local fit's noise is within one standard error as often as a normal variable is",
    ev.mean(worst_cases["within one"]),
    ev.equals(math.erf(2**-0.5), tolerance=0.09),
)

# %% [markdown]
# ### A misspecified learner becomes consistent
#
# A straight line cannot fit a sine curve, however large the sample. Here the propensity is $2|x - 1/2|$.
# With few observations the guard is wide, and barely moves the line. With many it narrows and bends it.

# %%
sine = BenchmarkDGP("sine", zero=0.5, power=1)
samples = {n: sine.draw_sample(chapter.rng("rescue", n), n) for n in (10_000, 400_000)}


def predict_guarded(learner, x, treated, y):
    return ResponseCurve(learner).fit(x, y, treated=treated).predict(points)


guarded_lines = {n: predict_guarded(LinearRegression(), *samples[n]) for n in samples}


# %% tags=["hide-input"]
def predict_line(x, treated, y):
    return LinearRegression().fit(x[treated], y[treated]).predict(points[:, None])


def draw_guards():
    figure, panels = ev.figure(2, sharey=True)
    for axes, (n, sample) in zip(panels, samples.items(), strict=True):
        low, high = (
            predict_guarded(DummyRegressor(strategy="constant", constant=extreme), *sample)
            for extreme in (-9, 9)
        )
        axes.fill_between(points, low, high, color=ev.SKY, alpha=0.3, lw=0, label="guard")
        axes.plot(points, sine.evaluate_response(points), color=ev.GREY, lw=1, label="response")
        axes.plot(points, predict_line(*sample), "--", color=ev.RED, label="straight line")
        axes.plot(points, guarded_lines[n], color=ev.BLUE, label="clipped line")
        axes.set(xlabel="$x$", title=f"$n$ = {n:,}", ylim=(-1.2, 1.2))
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=4)
    return figure


clipped_error, unclipped_error = (
    np.abs(line - sine.evaluate_response(points)).max()
    for line in (guarded_lines[400_000], predict_line(*samples[400_000]))
)
chapter.measure(
    "rescue",
    "Sup-norm error of the clipped line over that of the line, in one sample of n = 400,000",
    ev.numerical(clipped_error / unclipped_error),
)
ev.show(
    draw_guards(),
    caption="A least-squares line, clipped into the guard. The noise level is estimated.",
    alt="Two panels. A shaded interval around a sine curve is wide in the small sample. In the"
    " large sample it is narrow, and bends a straight line into the curve.",
)

# %% [markdown]
# ### The rate on the thin strip
#
# The [thin strip](../overlap/thin_strip.ipynb) is the hard case: near the centre, nearly all treated
# observations lie along one line. A rate shows only over many orders of magnitude. So each block holds its
# expected count, computed by quadrature, and the fits have no noise, though the guard allows for it.
#
# The response is $\rho^\beta \cos^4\theta$, in polar coordinates about the centre. It must have
# smoothness exactly $\beta$. A power of $x_1$ would not do: at $\beta = 2$ the fits would have no bias.
# We evaluate at points that approach the centre across the strip, with windows that halve.

# %%
strip = ThinStrip(2, gamma, exponent=1 + 0.5 / (gamma - 1))
test_points = np.outer([0, *2.0 ** -np.arange(5, 54, 2)], [0, 1])


def evaluate_response(x):
    return np.hypot(*x.T) ** beta * np.sin(np.arctan2(*x.T)) ** 4


def fit_population_windows(point):
    half_sides = 2.0 ** -np.arange(4, 55)
    levels = (build_population_window(strip, evaluate_response, point, h) for h in half_sides)
    return astuple(LocalFits.from_windows(point[None], levels))


unit_fits = LocalFits(*np.concatenate([fit_population_windows(x) for x in test_points], -1))
D = compute_effective_dimension(2, gamma)
sample_sizes = np.geomspace(2.0**9, 2.0**50, 100) ** (2 * beta + D)
guards = [
    unit_fits.compute_interval(NOISE_SD * compute_noise_threshold(n) / np.sqrt(n))
    for n in sample_sizes
]
worst_errors = np.abs(guards - evaluate_response(test_points)).max(axis=(1, 2))
exponent = ev.slope(sample_sizes / np.log(sample_sizes), list(map(ev.numerical, worst_errors)))

# %% tags=["hide-input"]
chapter.claim(
    "rate",
    "On the strip, the worst learner's error has the exponent −β/(2β + D) in n/log n",
    exponent,
    ev.equals(-beta / (2 * beta + D), tolerance=0.005),
)
chapter.control(
    "rate_strip",
    "It has the faster exponent that the strip's treated mass alone would give",
    exponent,
    ev.equals(-beta / (2 * beta + strip.exponent + 1), tolerance=0.005),
)


def compute_max_weight_sum(equal_weights):
    law, weight_sums = ThinStrip(2, 2, exponent=1.25), []
    for h in 2.0 ** -np.arange(4, 15, 2):
        for point in np.outer(np.linspace(0, h, 8), [0, 1]):
            window = build_population_window(law, lambda x: x[:, 0], point, h)
            weights, _ = compute_weights(window, point[None], equal_weights)
            weight_sums.append(np.abs(weights).sum())
    return ev.numerical(max(weight_sums), 1e-3)


chapter.claim(
    "weights",
    "Beside a strip, the equally weighted fit has Σ|w| ≤ 8 (largest)",
    compute_max_weight_sum(equal_weights=True),
    ev.at_most(8),
)
chapter.control(
    "plain_weights",
    "So does the precision-weighted fit",
    compute_max_weight_sum(equal_weights=False),
    ev.at_most(8),
)


def draw_rate():
    figure, axes = ev.figure()
    rate = (sample_sizes / np.log(sample_sizes)) ** (-beta / (2 * beta + D))
    axes.plot(np.log10(sample_sizes), worst_errors / rate, "o", ms=2.5)
    axes.set(xlabel=r"$\log_{10} n$", ylabel="error over the adaptive rate", ylim=(0, None))
    return figure


ev.show(
    draw_rate(),
    caption="The worst error of a guarded learner at the test points, over the rate. The error"
    " falls by a dozen orders of magnitude or more, and this ratio stays within narrow bounds.",
    alt="A horizontal band of points, across many powers of ten in the sample size.",
)

# %% [markdown]
# ### Comparison with a cross-validated spline
#
# The default smoother averages splines over many priors: a smooth background, and a few bumps, steps or
# hinges where the data support them. The baseline is a cubic spline with knots at quantiles. Five-fold
# cross-validation gives it 1, 2, 3, 5, 9 or 16 pieces. Each replication draws one of the 24 laws and a
# sample size, so the confidence interval allows for that draw as well as for the noise.


# %%
def compare_estimators(rng):
    law, n = rng.choice(BENCHMARK_DGPS), rng.choice([10**3, 10**4, 10**5])
    x, treated, y = law.draw_sample(rng, n)
    truth = law.evaluate_response(points)
    guarded = predict_guarded(None, x, treated, y)
    baseline = fit_baseline_spline(x[treated], y[treated])(points)
    return {"n": n, "ours": abs(guarded - truth).max(), "spline": abs(baseline - truth).max()}


errors = chapter.repeat(compare_estimators, 100)
error_ratio = ev.function_of_means(np.exp, np.log(errors["ours"] / errors["spline"]))

# %% tags=["hide-input"]
chapter.claim(
    "race",
    "Our sup-norm error is below the cross-validated spline's (geometric mean of the ratio)",
    error_ratio,
    ev.at_most(1),
    tightness=None,
)
chapter.measure(
    "wins",
    "Proportion of samples in which our error is the smaller",
    ev.proportion(errors["ours"] < errors["spline"]),
)


def draw_comparison():
    figure, axes = ev.figure()
    for n, marker in zip(np.unique(errors["n"]), "os^", strict=False):
        subset = errors[errors["n"] == n]
        axes.loglog(subset["spline"], subset["ours"], marker, label=f"$n$ = {n:,}")
    axes.axline((0.1, 0.1), (1, 1), color=ev.GREY, lw=1)
    axes.set(xlabel="sup-norm error of the baseline", ylabel="our sup-norm error")
    axes.legend()
    return figure


ev.show(
    draw_comparison(),
    caption="One point for each sample. Below the line, the guarded smoother is more accurate.",
    alt="A scatter plot on log-log axes, with most points below the diagonal.",
)

# %% [markdown]
# ### The confidence band
#
# The guard is not a confidence band, since the data need not reveal a bias. No band has uniform coverage
# without an assumption ([Low, 1997](https://doi.org/10.1214/aos/1030741084)), so ours asks for one:
# $|\mu''| \le M$. A local linear fit with weights $w_i$ then has a bias of at most
#
# $$
# \frac M2 \sum_i |w_i|\,(x_i - x)^2 ,
# $$
#
# whatever the design. [Armstrong and Kolesár (2020)](../../book/bibliography.md) build pointwise intervals
# in this way. We add a multiple of the standard error that holds at all points simultaneously, by the
# bound of [Hunter (1976)](https://doi.org/10.2307/3212481), and take the bandwidth that minimises the sum.
# For $d = 1$, Taylor's integral remainder then sharpens the bias bound where some weights are negative.
#
# With normal noise of known variance the weights and radii are fixed, so we can test many samples at
# once. A parabola of curvature $M$ attains the bias bound wherever the weights are positive. A straight
# line, with $M = 0$, leaves no slack at all.


# %%
def build_band(n, curvature, power=1):
    """The band for n evenly spaced observations on [0, 1], with the propensity x**power."""
    x = (np.arange(4096)[:, None] + 0.5) / 4096
    count = n * x[:, 0] ** power / 4096
    bins = Bins.from_samples(Grid((points,)), x, x[:, 0] ** 2 / 2, count)
    variance = np.full_like(bins.count, NOISE_SD**2)
    noise = Noise(variance, variance, skewness=0)
    return build_band_operator(bins, noise, x, np.array([curvature]), alpha=0.05)


def simulate_coverage(rng, size, band, true_curvature):
    bias = true_curvature * (band.weights @ band.bins.y - band.grid.nodes[:, 0] ** 2 / 2)
    noise = NOISE_SD * rng.standard_normal((size, len(band.bins.y))) / np.sqrt(band.bins.count)
    return {"covered": np.all(np.abs(bias + noise @ band.weights.T) <= band.radius, axis=1)}


def estimate_coverage(stated_curvature, true_curvature, replications):
    band = build_band(1e5, stated_curvature)
    runs = chapter.replicate(simulate_coverage, replications, band, true_curvature)
    return ev.proportion(runs["covered"])


coverage = {
    "line": estimate_coverage(0, 0, 20_000),
    "parabola": estimate_coverage(20, 20, 8000),
    "understated": estimate_coverage(20, 40, 2000),
}
band_sizes = np.geomspace(1e6, 1e11, 4)
widths = [ev.numerical(build_band(n, 1, power=2).radius[0]) for n in band_sizes]
width_slope = ev.slope(band_sizes, widths)

# %% tags=["hide-input"]
chapter.claim(
    "covers_line",
    "The 95% band's simultaneous coverage of a line is 95%",
    coverage["line"],
    ev.equals(0.95, tolerance=0.015),
)
chapter.claim(
    "covers_parabola",
    "It has at least nominal coverage of a parabola of the stated curvature",
    coverage["parabola"],
    ev.at_least(0.95),
    tightness=None,
)
chapter.control(
    "understated",
    "It has nominal coverage of a parabola of twice that curvature",
    coverage["understated"],
    ev.at_least(0.95),
)
chapter.claim(
    "width",
    "With the propensity x², so that D = 3, its width at 0 has the exponent −2/(4 + D)",
    width_slope,
    ev.equals(-2 / 7, tolerance=0.02),
)
chapter.control(
    "width_milder",
    "It has the exponent of the propensity x, −1/3",
    width_slope,
    ev.equals(-1 / 3, 0.02),
)

# %% [markdown]
# In practice the variance is estimated, and skewness extends one side of the band. Here $n = 500$, and a
# third are treated. The response is a bump of parabolic arcs, where treatment is rarest. The noise is a
# centred exponential times $1 - 0.75u$, so it is largest there too.

# %%
bump = LeastFavorableDGP(curvature=50, width=0.2, zero=0.5, power=2, skewed=True)


def fit_bump(rng):
    x, treated, y = bump.draw_sample(rng, 500)
    return ResponseCurve().fit(x, y, treated=treated)


def simulate_bump_coverage(rng):
    band, truth = fit_bump(rng).band(points, curvature=50), bump.evaluate_response(points)
    return {"covered": np.all((band.low <= truth) & (truth <= band.high))}


bump_runs = chapter.repeat(simulate_bump_coverage, 30)

# %% tags=["hide-input"]
chapter.measure(
    "ambush",
    "Coverage of the bump at n = 500, with skewed, heteroscedastic noise",
    ev.proportion(bump_runs["covered"]),
)
bump_figure, bump_axes = ev.figure()
bump_axes.plot(points, bump.evaluate_response(points), "--", color=ev.RED, label="response")
fit_bump(chapter.rng("picture")).plot(curvature=50, ax=bump_axes).set(xlabel="$x$")
ev.show(
    bump_figure,
    caption="What `plot` draws, with the response added. The data say little about the bump,"
    " and the band is wide enough to allow for it.",
    alt="A fitted curve inside a band that widens in the middle, where the histogram of treated"
    " observations has a gap and the dashed response has a bump.",
)

# %% [markdown]
# ## Verdicts

# %%
chapter.verdicts()

# %% [markdown]
# ## How tight is it?
#
# The constant 8 is within a factor of two of what the worst learner attains. But $b_j + s_j$ is itself
# several standard errors, so the guard is wide. That is deliberate: it seldom clips an accurate fit. It
# makes a poor fit consistent, but not efficient. For the logarithm, see
# [the price of adaptation](../overlap/price_of_adaptation.ipynb).
#
# ## What breaks without a hypothesis
#
# Above $\beta = 3$ the guard promises only the rate of $\beta = 3$. Where no window can be fitted, as far
# from all treated observations, it is unbounded and clips nothing. The band fails if the curvature is
# understated, as the control shows. It rejects a curvature that the data contradict, but that test has
# little power where treatment is rare.
#
# ## What the numbers do not show
#
# The proof takes the noise level as known, and `ResponseCurve` estimates it. The band's allowance for
# that, and for skewness, is an approximation, and 30 samples cannot confirm 95%. The smoother was tuned
# on these six responses, with other seeds. [The manual](../../book/guide/curve.md) has its tuning
# constants and larger studies, with other responses and beside mgcv and nprobust.
#
# ## Things to try
#
# :::{exercise}
# :label: guarded-smoother-neighbour
# A nearest-neighbour fit has the opposite fault to a line: no bias, and a variance that never shrinks.
# Does the guard make it consistent too?
# :::
#
# :::{solution} guarded-smoother-neighbour
# :class: dropdown
# Yes: the proposition assumes nothing about the learner. Its sup-norm error is about three standard
# deviations of the noise, and at $n$ = 400,000 the guard cuts that to under a third.
#
# ```python
# from sklearn.neighbors import KNeighborsRegressor
#
# x, treated, y = samples[400_000]
# unclipped = KNeighborsRegressor(1).fit(x[treated], y[treated]).predict(points[:, None])
# clipped = predict_guarded(KNeighborsRegressor(1), x, treated, y)
# truth = sine.evaluate_response(points)
# assert np.abs(clipped - truth).max() < np.abs(unclipped - truth).max() / 3
# ```
# :::
#
# :::{exercise}
# :label: guarded-smoother-caution
# You are unsure of the curvature, and multiply it by ten. How much wider is the band at a point with
# many treated observations?
# :::
#
# :::{solution} guarded-smoother-caution
# :class: dropdown
# The bandwidth balances $Mh^2$ against $(nh)^{-1/2}$, so the width grows as $M^{1/5}$. Ten times the
# curvature costs a factor of about 1.6, and a little more for the larger critical value.
#
# ```python
# wide, narrow = (build_band(1e6, curvature).radius[128] for curvature in (50, 5))
# assert 10**0.2 < wide / narrow < 1.1 * 10**0.2
# ```
# :::
