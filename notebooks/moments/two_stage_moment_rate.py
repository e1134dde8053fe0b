# %% [markdown]
# # Theorem 2: the two-stage rate for moments
#
# *Faster than Monte Carlo, under covariate shift.*
#
# Fit the function on half of the data, integrate the fit, and use the other half to estimate only the
# residual. The errors of fitting and of sampling then multiply. We find the stated rate, $n^{-1/2 - s/d}$
# for $s$ derivatives in $d$ dimensions, at every smoothness that we try. On rough functions of one
# variable, though, the first stage alone does as well.
#
# ## The statement
#
# The data are $y_i = f(x_i)$, without noise, with $x_i$ drawn from a source density $p^\circ$. The goal is
# a moment $I = E^*[f(X)^q]$ under a target density $p^*$. Weighting the data by $w = p^*/p^\circ$ gives an
# error of order $n^{-1/2}$, however smooth $f$ is. [Zhang et al. (2025)](https://arxiv.org/abs/2506.23453),
# whom we know only through a review, [Pith (2026)](https://pith.science/paper/UZ5UYZ67), do better. They
# fit $\hat f$ on the first half $S_1$ of the sample, and on the second half $S_2$ they weight only the
# residual $g = f^q - \hat f^{\,q}$:
#
# $$
# H = E^*[\hat f^{\,q}] + \frac2n \sum_{i \in S_2} w(x_i)\, g(x_i).
# $$
#
# :::{admonition} Theorem 2 (the two-stage rate), as the review reports it
# :class: result
#
# Let $f \in W^{s,p}$, with $p \ge 2$, $q \le p \le 2q$ and $s/d > 1/p - 1/(2q)$. Let $p^\circ$ lie
# between $\underline b > 0$ and $\bar b$, and let $w \le B$. If $\hat f$ attains the oracle rate of
# Assumption 1, then up to logarithms
#
# $$
# E|H - I| \lesssim B\, \bar b\; r(n),
# $$
#
# where $r(n)$ is the larger of
#
# $$
# n^{-q(s/d - 1/p) - 1}, \quad n^{-1/2 - s/d}.
# $$
# :::
#
# Here $W^{s,p}$ is a [Sobolev space](../../book/glossary.md). Assumption 1, stated below, says in essence
# that the error of $\hat f$ is $n^{-s/d}$. Every experiment is ours. This chapter tests the second
# exponent, which governs bounded functions, and then that assumption. [The next](moment_lower_bound.ipynb)
# treats the first exponent, which comes from tall, narrow spikes, and the factor $B \bar b$.
#
# ## Why it is true
#
# Given $S_1$, the second term is a plain [importance-weighted](../primer/importance_weighting.ipynb)
# estimate of $E^*[g]$. So for *any* first stage, good or bad, $H$ has mean $I$ and variance
#
# $$
# \frac2n \Big\{ E^*[w g^2] - (E^*[g])^2 \Big\}.
# $$
#
# A good first stage makes $g$ of order $n^{-s/d}$, and averaging gives another factor $n^{-1/2}$.
#
# ## The experiment
#
# Each coordinate has source density $3/2 - x$ and target density $12x^2(1-x)$, and $q = 2$. A smooth test
# function would reveal only the learner's degree. We need smoothness exactly $s$ at every location and
# scale, so we take $f = 2 + \frac1d \sum_j W(x_j)$ with the Weierstrass series
#
# $$
# W(x) = \sum_{k=0}^{20} 2^{-ks} \cos(\pi 2^k x + k).
# $$
#
# Each term has twice the frequency of the last, and $2^{-s}$ times its amplitude. The moment of $f$ has a
# closed form. The first stage fits local polynomials of degree $\lceil s \rceil$.

# %% tags=["parameters"]
smoothness = 1.5  # s, for one of the rate curves
seed = 0
effort = 1.0

# %% tags=["hide-input"]
import math

import numpy as np

from minimaxlab import evidence as ev
from minimaxlab.moments import importance_weighted, two_stage
from minimaxlab.moments.covering import compute_covering_radius
from minimaxlab.moments.exponents import compute_oracle_exponent, compute_regular_exponent
from minimaxlab.moments.learners import LocalPolynomial, NearestNeighbour
from minimaxlab.moments.shifts import BoxShift, PolynomialShift
from minimaxlab.moments.stages import fit_first_stage
from minimaxlab.numerics.lacunary import LacunarySeries
from minimaxlab.numerics.quadrature import build_gauss_rule

chapter = ev.Chapter(
    globals(), source="Theorem 2", smoothness=ev.real(0.5, 2.5), seed=ev.SEED, effort=ev.EFFORT
)

# %% [markdown]
# ### Unbiased, with the stated variance
#
# We fix a crude first stage, piecewise constant on 64 fixed points at $s = 3/2$, and redraw the
# second half many times. The variance formula is evaluated separately, by quadrature.


# %%
def f(x, s):
    return 2 + LacunarySeries(s)(x).mean(axis=-1)


shift = PolynomialShift(dim=1)
true_moment = shift.compute_second_moment(LacunarySeries(1.5))
knots = np.linspace(0, 0.7, 64)[:, None]  # no knot near 1, so the first stage is biased
stage = fit_first_stage(knots, f(knots, 1.5), learner=LocalPolynomial(0), target=shift, power=2)
nodes, weights = shift.target_rule(4, np.linspace(0, 1, 256 * stage.model.bins + 1))
g = f(nodes, 1.5) ** 2 - stage.model.predict(nodes) ** 2
exact_sd = math.sqrt((weights @ (shift.ratio(nodes) * g**2) - (weights @ g) ** 2) / 32)


def simulate_second_stage(rng, size):
    x = shift.sample_source(rng, size, 32)
    weights = np.array([shift.ratio(x), np.ones((size, 32))])
    return (stage.calibrate(x, f(x, 1.5), weights).value.T - true_moment) / exact_sd


z_weighted, z_unweighted = chapter.replicate(simulate_second_stage, 40_000).T

# %% tags=["hide-input"]
z_first_stage = ev.numerical((stage.moment - true_moment) / exact_sd, 1e-9)
zero_mean = ev.equals(0, tolerance=0.045)
chapter.claim("unbiased", "H is unbiased (in units of its sd)", ev.mean(z_weighted), zero_mean)
chapter.control("unweighted", "H is unbiased without weights", ev.mean(z_unweighted), zero_mean)
chapter.control("uncorrected", "The first stage alone is unbiased", z_first_stage, zero_mean)
variance_statement = "The mean squared error over the variance formula is 1"
variance_ratio = ev.mean(z_weighted**2)
chapter.claim("variance", variance_statement, variance_ratio, ev.equals(1, 0.08), origin="ours")

# %% [markdown]
# Why split the sample? The nearest-neighbour fit has no residuals on its own data, so a correction computed
# there is zero, and the bias stays. We run the whole estimator with that learner, on eight values of $e^x$.


# %%
def simulate_small_sample(rng):
    x = shift.sample_source(rng, 8)
    y, options = np.exp(x[:, 0]), {"learner": NearestNeighbour(), "power": 2}
    stage = fit_first_stage(x[:4], y[:4], target=shift, **options)
    return {
        "other half": two_stage(x, y, shift=shift, rng=rng, **options).value,
        "same half": stage.calibrate(x[:4], y[:4], shift.ratio(x[:4])).value,
    }


exponential_moment = 1.5 * math.e**2 - 7.5  # E*[exp(2X)]
small_runs = chapter.repeat(simulate_small_sample, 1800)
bias = {half: ev.mean(small_runs[half] - exponential_moment) for half in small_runs.dtype.names}
ev.table(["corrected on the", "bias"], bias.items(), digits=2)

# %% tags=["hide-input"]
no_bias = ev.equals(0, tolerance=0.15)
chapter.claim("split", "With an interpolant, H is unbiased", bias["other half"], no_bias)
chapter.control("reused", "So it is if both stages use one half", bias["same half"], no_bias)

# %% [markdown]
# ### The rate
#
# We run three estimators on whole samples: the two-stage one, importance weighting, and the
# *one-stage* estimator $E^*[\hat f^{\,q}]$ with $\hat f$ fitted on all the data.
#
# We measure the two-stage error twice. The absolute error $|H - I|$ is noisy. The standard error of the
# second-stage terms is far less noisy, but would not detect a wrong first term. So the standard error gets
# a tight tolerance, and the absolute error a looser one. We average both as the theorem does, without
# squaring: a rare large spacing would dominate a mean square. The table gives each error's exponent in $n$.


# %%
def simulate_errors(rng, d, s, n, one_stage=False):
    shift, options = PolynomialShift(d), {"learner": LocalPolynomial(math.ceil(s)), "power": 2}
    x = shift.sample_source(rng, n)
    y, true_moment = f(x, s), true_moments[d, s]
    if one_stage:
        return abs(fit_first_stage(x, y, target=shift, **options).moment - true_moment)
    H = two_stage(x, y, shift=shift, rng=rng, **options)
    return {
        "standard error": H.standard_error,
        "two-stage": abs(H.value - true_moment),
        "weighting alone": abs(importance_weighted(x, y, shift=shift, power=2) - true_moment),
    }


def estimate_risks(d, s, n):
    error_runs = chapter.repeat(simulate_errors, replications[n], d, s, n)
    risks = {name: ev.mean(error_runs[name]) for name in error_runs.dtype.names}
    return risks | {"one-stage": ev.mean(chapter.repeat(simulate_errors, 30, d, s, n, True))}


settings = {"rough": (1, 0.5), "chosen": (1, smoothness), "smooth": (1, 2.5), "plane": (2, 1.0)}
true_moments = {
    (d, s): PolynomialShift(d).compute_second_moment(LacunarySeries(s))
    for d, s in settings.values()
}
# The series is self-similar when the cell side halves, so n grows by powers of 2^d.
replications = {2**9: 400, 2**11: 30, 2**13: 150}
n_grid = list(replications)
risks = {key: {n: estimate_risks(*key, n) for n in n_grid} for key in true_moments}
metrics = ["standard error", "two-stage", "weighting alone", "one-stage"]
slopes = {
    (*k, m): ev.slope(n_grid, [risks[k][n][m] for n in n_grid]) for k in risks for m in metrics
}
ev.table(
    ["d", "s", "−1/2 − s/d", *metrics],
    [(d, s, -0.5 - s / d, *(slopes[d, s, m] for m in metrics)) for d, s in settings.values()],
    digits=3,
)

# %% tags=["hide-input"]
for name, (d, s) in settings.items():
    rate_statement = f"At d = {d} and s = {s:g}, the standard error has exponent −1/2 − s/d"
    stated_rate = ev.equals(compute_regular_exponent(s / d), tolerance=0.12)
    chapter.claim(f"rate_{name}", rate_statement, slopes[d, s, "standard error"], stated_rate)
chapter.claim(
    "raw_rate",
    "The absolute errors have the same exponents (largest gap)",
    ev.largest(abs(slopes[d, s, "two-stage"] + 0.5 + s / d) for d, s in settings.values()),
    ev.equals(0, tolerance=0.28),
)
chapter.control(
    "dimension_ignored",
    "At d = 2 and s = 1, the exponent is −1/2 − s",
    slopes[2, 1.0, "standard error"],
    ev.equals(-1.5, tolerance=0.12),
)
chapter.control(
    "weighting_alone",
    "At d = 1 and s = 1/2, weighting alone has exponent −1/2 − s/d too",
    slopes[1, 0.5, "weighting alone"],
    ev.equals(-1, tolerance=0.28),
)


# %% tags=["hide-input"]
def plot_risks(s):
    figure, (left, right) = ev.figure(2, height=2.9)
    x = np.linspace(0, 1, 1025)[:, None]
    left.plot(x, f(x, s), lw=1)
    left.set(xlabel="$x$", ylabel="$f(x)$", ylim=(-0.5, 5), title=f"$s = {s:g}$")
    for name, marker in zip(metrics[1:], "os^", strict=True):
        ev.plot(
            right, n_grid, [risks[1, s][n][name] for n in n_grid], marker=marker, label=name
        )
    reference_rate = np.divide(n_grid, 2**13) ** (-0.5 - s)
    reference_line = float(risks[1, s][2**13]["two-stage"]) * reference_rate
    right.loglog(n_grid, reference_line, "k", lw=1, label="slope $-1/2 - s$")
    right.set(xlabel="$n$", ylabel="mean absolute error", ylim=(1e-10, 1))
    right.set_xticks(n_grid, labels=n_grid)
    right.minorticks_off()
    figure.legend(loc="outside lower center", ncols=4)
    return figure


ev.slider(
    plot_risks,
    sorted(s for d, s in risks if d == 1),
    label="s",
    start=smoothness,
    caption="A function of smoothness $s$ in $d = 1$, and the errors, with 99.9% intervals."
    " The black line has the theorem's slope; only its height is fitted. Weighting alone gains"
    " nothing from smoothness.",
    alt="A jagged curve that smooths as s grows, and two-stage errors that fall more steeply.",
)

# %% [markdown]
# ### Is the second stage needed?
#
# In $d = 1$, hardly. The first stage's errors change sign from cell to cell, so they cancel in the integral
# just as sampling errors do, and the one-stage estimator is fitted on twice the data. In $d = 2$, at
# $s = 1$, it has no such advantage. The second stage matters when the errors have one sign. Local linear
# fits to the convex $e^x$ are such a case: their error is of order $n^{-2}$, and does not cancel. With
# fewer replications here, one sample with a large spacing could dominate a mean. So we take medians: of the
# two-stage standard error, and of the one-stage error.


# %%
def simulate_convex_errors(rng, n):
    x = shift.sample_source(rng, n)
    y, options = np.exp(x[:, 0]), {"learner": LocalPolynomial(1), "power": 2}
    H = two_stage(x, y, shift=shift, **options)
    stage = fit_first_stage(x, y, target=shift, **options)
    return {"two-stage": H.standard_error, "one-stage": abs(stage.moment - exponential_moment)}


convex_runs = {
    n: chapter.repeat(simulate_convex_errors, k, n) for n, k in [(1024, 150), (8192, 60)]
}
convex_slopes = {
    name: ev.slope(list(convex_runs), [ev.quantile(r[name], 0.5) for r in convex_runs.values()])
    for name in ("two-stage", "one-stage")
}
ev.table(["estimator", "exponent on eˣ"], convex_slopes.items(), digits=3)

# %% tags=["hide-input"]
for add_check, claim_id, name, metric in [
    (chapter.claim, "convex", "two-stage", "standard error"),
    (chapter.control, "one_stage", "one-stage", "error"),
]:
    convex_statement = f"On eˣ with linear fits, the median {name} {metric} has exponent −5/2"
    add_check(claim_id, convex_statement, convex_slopes[name], ev.equals(-2.5, tolerance=0.2))
for name, (d, s) in [("one_stage_wins", (1, 2.5)), ("one_stage_in_plane", (2, 1.0))]:
    risk_ratio = ev.ratio(risks[d, s][8192]["one-stage"], risks[d, s][8192]["two-stage"])
    description = f"At d = {d}, s = {s:g} and n = 8192, the one-stage over the two-stage error"
    chapter.measure(name, description, risk_ratio)

# %% [markdown]
# ### Does the first stage attain the oracle rate?
#
# Assumption 1 requires that, for $f \in W^{s,p}$,
#
# $$
# \|\hat f - f\|_{L^r} \lesssim n^{-s/d + (1/p - 1/r)_+}.
# $$
#
# Here $u_+ = \max(u, 0)$. The review shows this only at $r = p$; the general form is our reconstruction.
# The Weierstrass series tests the term $-s/d$. The other term comes from roughness at a single point, so it
# needs another function. The cusp $|x - 1/2|^{1/2}$ is just outside $W^{1,2}$: its squared derivative just
# fails to be integrable. Its error should fall more slowly as $r$ grows. On the series we again take
# medians, since extrapolation across a large spacing at the boundary occasionally gives an outlier.


# %%
def simulate_series_error(rng, d, s, n):
    x, x_test = PolynomialShift(d).sample_source(rng, n), rng.random((1000, d))
    fit = LocalPolynomial(math.ceil(s)).fit(x, f(x, s))
    return np.mean((fit.predict(x_test) - f(x_test, s)) ** 2) ** 0.5


def simulate_cusp_errors(rng, n):
    x = shift.sample_source(rng, n)
    fit = LocalPolynomial(1).fit(x, abs(x[:, 0] - 0.5) ** 0.5)
    nodes, weights = build_gauss_rule(6, fit.bins)
    error = abs(fit.predict(nodes) - abs(nodes - 0.5) ** 0.5)
    return {str(r): (weights @ error**r) ** (1 / r) for r in (2, 4)} | {"inf": error.max()}


fit_slopes = {}  # keyed by the function, d, s and r
for d, s, grid in [(1, 0.5, [2**8, 2**12]), (1, 1.5, [2**10, 2**14]), (2, 1.0, [2**8, 2**12])]:
    series_runs = [chapter.repeat(simulate_series_error, 40, d, s, n) for n in grid]
    fit_slopes["series", d, s, 2] = ev.slope(grid, [ev.quantile(r, 0.5) for r in series_runs])
cusp_runs = [chapter.repeat(simulate_cusp_errors, 150, n) for n in (64, 2048)]
for r in (2, 4, math.inf):
    fit_slopes["cusp", 1, 1, r] = ev.slope([64, 2048], [ev.mean(e[str(r)]) for e in cusp_runs])
oracle_slopes = {
    (k, d, s, r): compute_oracle_exponent(s / d, p=2, r=r) for k, d, s, r in fit_slopes
}
ev.table(
    ["f", "d", "s", "r", "Assumption 1, at p = 2", "measured exponent"],
    [(*key, oracle_slopes[key], fit_slopes[key]) for key in fit_slopes],
    digits=3,
)

# %% tags=["hide-input"]
for name, norms in [("series", "L²"), ("cusp", "L², L⁴ and L∞")]:
    chapter.claim(
        f"oracle_{name}",
        f"On the {name}, the first stage has the assumed exponents in {norms} (largest gap)",
        ev.largest(abs(fit_slopes[k] - oracle_slopes[k]) for k in fit_slopes if k[0] == name),
        ev.equals(0, tolerance=0.15),
        source="Assumption 1",
        origin="ours",
    )
chapter.control(
    "norm_ignored",
    "On the cusp, the sup-norm error has exponent −s/d",
    fit_slopes["cusp", 1, 1, math.inf],
    ev.equals(-1, tolerance=0.15),
)

# %% [markdown]
# ### The covering radius
#
# The paper's Lemma 4 is reported to justify the assumption through the *covering radius* or fill distance
# $\rho$, the greatest distance from a point of the cube to the sample. The error of a local fit is at most
# about $\rho^s$, and $\rho$ is of order $(\log n / n)^{1/d}$. We compute $\rho$ exactly, from the spacings
# in $d = 1$ and from the Voronoi diagram in $d = 2$.
#
# Large spacings occur where the source density is low. To see which bound on the density matters, we also
# take a uniform source, and put a sixteenth of its mass on an interval of density 8, or of density 1/8.


# %%
def simulate_radius(rng, n, d, density=None):
    law = PolynomialShift(d) if density is None else BoxShift(16, density)
    return compute_covering_radius(law.sample_source(rng, n))


def estimate_radius(replication_count, *arguments):
    return ev.mean(chapter.repeat(simulate_radius, replication_count, *arguments))


size_grids = {1: 2 ** np.array([7, 10, 13]), 2: 2 ** np.array([6, 8, 10])}
radii = {d: [estimate_radius(k, n, d) for n in size_grids[d]] for d, k in [(1, 250), (2, 90)]}
box_radii = {density: estimate_radius(60, 2**12, 1, density) for density in (1, 8, 1 / 8)}
radius_ratios = {b: ev.ratio(box_radii[b], box_radii[1]) for b in (8, 1 / 8)}
ev.table(["density", "mean ρ over that of the uniform source"], radius_ratios.items(), digits=3)

# %% tags=["hide-input"]
for d, tolerance in [(1, 0.075), (2, 0.2)]:
    statement = f"In d = {d}, the covering radius has exponent −1/d in n/log n"
    slope = ev.slope(size_grids[d] / np.log(size_grids[d]), radii[d])
    requirement = ev.equals(-1 / d, tolerance=tolerance)
    chapter.claim(f"covering_{d}d", statement, slope, requirement, source="Lemma 4")
chapter.control(
    "covering_without_log",
    "In d = 1, the covering radius has exponent −1 in n",
    ev.slope(size_grids[1], radii[1]),
    ev.equals(-1, tolerance=0.075),
)
for name, density in [("dense_patch", 8), ("thin_patch", 1 / 8)]:
    statement = f"The covering radius with an interval of density {density}, over the uniform's"
    chapter.measure(name, statement, radius_ratios[density], source="Lemma 4")

# %% tags=["hide-input"]
figure, panels = ev.figure(2, height=2.8)
for axes, (d, n) in zip(panels, size_grids.items(), strict=True):
    scaled_radii = [rho * size ** (1 / d) for rho, size in zip(radii[d], n, strict=True)]
    ev.plot(axes, n, scaled_radii, label="measured")
    height, log_factor = float(scaled_radii[-1]), (np.log(n) / np.log(n[-1])) ** (1 / d)
    axes.semilogx(n, height * log_factor, "k", lw=1, label="with log")
    axes.axhline(height, color=ev.GREY, ls=":", label="without log")
    axes.set(xlabel="$n$", ylabel=r"mean of $\rho\, n^{1/d}$", title=f"$d = {d}$")
    axes.set_xticks(n, labels=n)
    axes.set_xticks([], minor=True)
panels[0].legend(loc="lower right")
ev.show(
    figure,
    caption="The covering radius in units of the typical spacing, with 99.9% intervals. It"
    " grows as the logarithm predicts. The curves are anchored at the last point.",
    alt="Two panels in which the rescaled covering radius rises with n, away from a flat line.",
)

# %% [markdown]
# ### The worst case over a ball, at every $n$
#
# A slope misses a constant factor, and one function is not a worst case. So take $d = q = 1$, a uniform
# source and target, and the nearest-neighbour fit on $m = n/2$ points. The first exercise bounds the
# variance for every 1-Lipschitz $f$, and $f = x$ nearly attains the bound. We simulate that case at
# $n = 512$, and [certify](../../book/guide/domains.md) both formulas against $n^{-3/2}$ for every $m$.


# %%
def simulate_variance(rng, n):
    x = rng.random(n)
    H = two_stage(x, x, learner=NearestNeighbour(), shift=BoxShift(1), power=1, rng=rng)
    return H.variance


def compute_variance_bound(m):
    return (m + 7) / (2 * m * (m + 1) * (m + 2) * (m + 3))


def compute_exact_variance(m):
    return compute_variance_bound(m) * (1 - 20 / ((m + 4) * (m + 7)))


every_m = {"m": ev.whole(1, math.inf)}
max_ratio = ev.certify_maximum(lambda m: np.sqrt(8 * m**3 * compute_variance_bound(m)), every_m)
min_ratio = ev.certify_minimum(lambda m: np.sqrt(8 * m**3 * compute_exact_variance(m)), every_m)
level = ev.mean(chapter.repeat(simulate_variance, 800, 512)) / compute_exact_variance(256)

# %% tags=["hide-input"]
for check in [
    ("level", "On f = x, the variance over its formula is 1", level, ev.equals(1, 0.2)),
    (
        "ball",
        "On every 1-Lipschitz f, n√n·RMSE is at most 2.02",
        max_ratio,
        ev.at_most(2.02),
    ),
    ("ball_attained", "On f = x it is at least 0.8", min_ratio, ev.at_least(0.8)),
]:
    chapter.claim(*check, origin="ours")
chapter.control(
    "ball_limit", "That upper bound is at most its limit, 2", max_ratio, ev.at_most(2)
)
chapter.control("ball_one", "On f = x, n√n·RMSE is at least 1", min_ratio, ev.at_least(1))

# %% [markdown]
# ## Verdicts

# %%
chapter.verdicts()

# %% [markdown]
# ## How tight is it?
#
# On these functions the theorem's exponent is attained. The logarithm is present in the covering radius,
# but one large spacing determines the radius, and adds little to an integral. In the certified case the
# error has no logarithm. Elsewhere our range of $n$ is too short to exclude a small power of $\log n$.
#
# ## What breaks without a hypothesis
#
# The ratio $w$ must be right, or the correction estimates the wrong integral, as the unweighted control
# shows. The theorem also takes $E^*[\hat f^{\,q}]$ as known. Any quadrature error in it passes into $H$,
# and the second stage cannot correct it. Our rule is exact on each cell of the fit.
#
# The theorem needs the lower bound $\underline b$ on the source density, although only $\bar b$ appears in
# its conclusion. The *minimum* density sets the largest spacings, so the constant must depend on it.
#
# ## What the numbers do not show
#
# The certificates cover one learner, at $d = q = s = 1$ with no shift, and trust our two formulas. The
# series is one function for each $s$. It lies in $W^{s',p}$ for every $s' < s$, but not in $W^{s,p}$, and
# stops at 21 terms. Our learner is not the moving least squares that the paper is reported to use.
#
# ## Things to try
#
# :::{exercise}
# :label: two-stage-moment-rate-level
# Derive `compute_variance_bound`, and show that $f = x$ nearly attains it. The $m$ points leave $m + 1$
# spacings, and the length $h$ of each has $E[h^3] = 6/\{(m+1)(m+2)(m+3)\}$.
# :::
#
# :::{solution} two-stage-moment-rate-level
# :class: dropdown
# With $w = 1$ the variance is $\{\int g^2 - (\int g)^2\}/m$. The squared distance to the nearest point
# integrates to $h^3/12$ over an inner spacing, and to $h^3/3$ over each outer one. So the variance is at
# most $(m + 7)\, E[h^3]/(12m)$, which is about $4/n^3$. For $f = x$, $|g|$ equals that distance, and only
# the outer spacings add to $\int g$. Their term, of lower order, gives `compute_exact_variance`.
#
# ```python
# assert math.isclose(compute_exact_variance(1000), 4 / 2000**3, rel_tol=0.002)
# simulated_variance = chapter.repeat(simulate_variance, 50, 2000).mean()
# assert math.isclose(simulated_variance, 4 / 2000**3, rel_tol=0.1)
# ```
# :::
#
# :::{exercise}
# :label: two-stage-moment-rate-degree
# Fit constants, with `LocalPolynomial(0)`, at $s = 5/2$. Which exponent do you get, and why?
# :::
#
# :::{solution} two-stage-moment-rate-degree
# :class: dropdown
# It is $-3/2$, not $-3$. The error of a constant on a cell is about $1/n$ however smooth $f$ is, so this
# learner meets Assumption 1 only up to $s = 1$.
#
# ```python
# def simulate_constant_fit(rng, n):
#     x = shift.sample_source(rng, n)
#     H = two_stage(x, f(x, 2.5), learner=LocalPolynomial(0), shift=shift, power=2)
#     return H.standard_error
#
#
# standard_errors = [ev.mean(chapter.repeat(simulate_constant_fit, 30, n)) for n in n_grid]
# assert abs(ev.slope(n_grid, standard_errors).value + 1.5) < 0.1
# ```
# :::
