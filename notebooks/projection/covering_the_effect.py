# %% [markdown]
# # Covering the effect: a ball for τ itself
#
# *It adapts up to twice the minimum smoothness, and then stops.*
#
# Assume a minimum smoothness $s_0$, with its constant, and a confidence ball can cover the whole treatment
# effect, not only its projection. The ball shrinks at the best rate of estimation while the true smoothness
# is at most $2s_0$ and at most 1. No set with nominal coverage can adapt beyond $2s_0$. A bound on the
# nuisance bias that must hold almost surely does worse: it cannot shrink at all.
#
# ## The statements
#
# The [unsigned note (n.d.)](../../book/bibliography.md) covers only the projection $\tau_K$, and asks for
# an attainable almost-sure bound on its remainder. The answers below are ours, and unrefereed. The first
# two carry an argument of [Robins and van der Vaart (2006)](https://arxiv.org/abs/math/0605473) over to
# treatment effects.
#
# Let $X$ be uniform on $[0,1]^d$. Let the propensity be known, so that a score with $|Z| \le A$ has
# conditional mean $\tau(X)$. Let $\tau_K$ be the average of $\tau$ on each of $K = 2^{jd}$ equal cubes.
# Given $s_0$ and $L$, the effect is *in the class* if $\|\tau - \tau_K\|_2 \le L K^{-s_0/d}$ for all such
# $K$. For $s_0 \le 1$, every Hölder ball of smoothness $s_0$ lies in such a class. A set is *honest* if it
# covers every effect in the class with probability at least $1 - \eta$.
#
# A training sample supplies an estimate $\hat\tau$ that is constant on each cube. On $n \ge 2$ new
# evaluation observations, independent and identically distributed, take the residuals
# $r_i = Z_i - \hat\tau(X_i)$, and sum over ordered pairs of distinct observations in the same cube:
#
# $$
# U = \frac{K}{n(n-1)} \sum_{i \sim j} r_i r_j.
# $$
#
# :::{admonition} Theorem D (ours: a ball for the effect)
# :class: result
#
# Put $\sigma = A + \max|\hat\tau|$, and let $\bar\theta$ be the largest $\theta \ge 0$, or 0 if there is
# none, with
#
# $$
# \begin{gathered}
# \theta - U \le \sqrt{V(\theta)(1 - \eta)/\eta}, \\
# V(\theta) = \frac{4\sigma^2\theta}{n} + \frac{2\sigma^4 K}{n(n-1)}.
# \end{gathered}
# $$
#
# For every effect in the class, given the training sample, with probability at least $1 - \eta$,
#
# $$
# \|\tau - \hat\tau\|_2^2 \le \bar\theta + L^2 K^{-2s_0/d}.
# $$
#
# Take $K$ of order $n^{2d/(4s_0+d)}$, and $\hat\tau$ from [cross-validation](adaptive_projection.ipynb) on
# $n$ observations, among grids no finer than that. If $\tau$ is Hölder with smoothness $s$, where
# $s_0 \le s \le 1$, the expected radius is at most a constant times
#
# $$
# n^{-s/(2s+d)} + n^{-2s_0/(4s_0+d)}.
# $$
# :::
#
# The two terms are equal at $s = 2s_0$. Beyond that the second dominates, and it cannot be removed. As
# before, $W$ is the treatment, $e$ the propensity, and $m_w$ the mean of the outcome $Y$ in arm $w$.
#
# :::{admonition} Theorem E (ours: a lower bound for honest sets)
# :class: result
#
# Let $e = 1/2$, $m_0 = 0$, $Y = \pm1$ and $\eta < 1/2$. Take any honest set built from $N$ observations.
# Even when $\tau = 0$, with probability at least $1/2 - \eta$, its diameter in $L^2$ is at least
# $cN^{-2s_0/(4s_0+d)}$. Here $c > 0$ depends only on $s_0$, $L$, $d$ and $\eta$.
# :::
#
# The last answer concerns the bound $u$ on the remainder $R$ of [Proposition 2](nuisance_remainder.ipynb).
#
# :::{admonition} Theorem F (ours: an almost-sure bound cannot shrink)
# :class: result
#
# Let $Y = \pm1$, $0 < \mu < 1$ and $0 < \epsilon < 1/2$. Take the four laws with a common law of $X$, a
# constant propensity $\epsilon$ or $1 - \epsilon$, and $m_0 = m_1 = \pm\mu$. Let $u$ and the fitted
# nuisances be functions of the training sample, the same under each law. If $u \ge \|R\|_2$ almost surely
# under all four, then almost surely
#
# $$
# u \ge 2\mu(1 - 2\epsilon),
# $$
#
# whatever the size of the sample, and however the nuisances are fitted.
# :::
#
# ## Why they are true
#
# **D.** Put $g = \tau_K - \hat\tau$. By Pythagoras, $\|\tau - \hat\tau\|_2^2$ is $\theta = \|g\|_2^2$ plus
# a tail, which the class bounds. Now $U$ is the average over all pairs of $h = Kr_1r_2$, counted as 0
# unless the observations share a cube. Each cube has mass $1/K$, so given the first observation, $h$ has
# mean $r_1g(X_1)$, and $E\,h = \theta$. As $|r_i| \le \sigma$, that conditional mean has mean square at
# most $\sigma^2\theta$, and $E\,h^2 \le \sigma^4K$. Split $U - \theta$ into a sum over observations and a
# sum over pairs, which are uncorrelated. Their variances are at most $4/n$ times the first bound and
# $2/(n(n-1))$ times the second, which add up to $V(\theta)$. By Cantelli's inequality, the one-sided form
# of Chebyshev's, $\theta - U > t$ has probability at most $V/(V + t^2)$. This is $\eta$ at the $t$ in the
# theorem, so $\theta \le \bar\theta$ with probability at least $1 - \eta$.
#
# For the rate, $\sigma \le 2A$. Solving the quadratic bounds $\bar\theta$ by a constant times
# $|U| + \sqrt K/n$, and $E|U| \le \theta + \sqrt{V(\theta)}$. So $E\bar\theta$ is at most of order
# $\theta + \sqrt K/n$: a squared distance is estimated with an error of $\sqrt K/n$, where the function
# itself costs $K/n$. Balancing $\sqrt K/n$ against the tail gives the stated $K$, and the second term. The
# best grid for estimation has about $n^{d/(2s+d)}$ cubes, which for large $n$ is fewer than $K$. So the
# proof of Theorem C still applies, and $E\theta$ is at most of order $n^{-2s/(2s+d)}$.
#
# **E.** Give each of $K$ cubes the effect $\pm\rho$ at random, with $\rho = LK^{-s_0/d}$ and $K$ so large
# that $\rho \le 1$. All these effects are in the class, since a coarser grid is off by at most $\rho$, and
# a finer one is exact. Against $\tau = 0$, an observation's likelihood ratio is $1 + WY\tau(X)$. For two
# draws of the signs, the product of the two ratios has mean $1 + \rho^2S/(2K)$, where $S$ counts agreements
# less disagreements, and is itself a sum of $K$ random signs. Since $1 + x \le e^x$ and
# $Ee^{tS} \le e^{Kt^2/2}$, the mixture's $\chi^2$ divergence obeys
#
# $$
# \begin{aligned}
# 1 + \chi^2 &= E\Big(1 + \frac{\rho^2 S}{2K}\Big)^N \\
# &\le \exp\frac{N^2\rho^4}{8K}.
# \end{aligned}
# $$
#
# A large enough multiple of $N^{2d/(4s_0+d)}$ for $K$ makes $\chi^2 \le (1 - 2\eta)^2$. The total variation
# is at most $\sqrt{\chi^2}/2$, and so at most $1/2 - \eta$. Under the mixture, an honest set contains one
# of these effects with probability at least $1 - \eta$. Under $\tau = 0$ it therefore does so with
# probability at least $1/2$, and contains 0 as well with probability at least $1/2 - \eta$. The two are
# $\rho$ apart.
#
# These effects have jumps, and a set that need only cover a Hölder ball could ignore them. For that case,
# put on each cube a smooth bump with a random sign, and with height a small multiple of $\rho$. Only the
# constants change.
#
# **F.** Any training sample that one of the laws can produce, all can. So almost surely $u$ bounds all four
# remainders at once, for the same fitted functions. With $m$ for the common mean and
# $w = 1/\hat e + 1/(1 - \hat e)$,
#
# $$
# R = (\hat e - e)\Big\{\frac{\hat m_1}{\hat e} + \frac{\hat m_0}{1 - \hat e} - mw\Big\}.
# $$
#
# Take the difference over the two values of $e$, and then over the two of $m$. All that is left is
# $2\mu(1 - 2\epsilon)w$, and $w \ge 4$ everywhere. By the triangle inequality the four norms add up to at
# least $8\mu(1 - 2\epsilon)$, and the largest is at least a quarter of that. The same steps work for
# $\|R\|_1$, and even for $|E\,R|$, the bias of the average effect.
#
# ## The experiment
#
# We take $d = 1$ and scores $\pm2$. The effects are the Weierstrass series of [the last
# chapter](adaptive_projection.ipynb), and $L$ is the smallest that puts them all in the class.

# %% tags=["parameters"]
least_smoothness = 0.35  # s₀
miss_level = 0.1  # η
seed = 0
effort = 1.0

# %% tags=["hide-input"]
import itertools
import math
from fractions import Fraction

import numpy as np
from scipy.stats import binom

from minimaxlab import evidence as ev
from minimaxlab.projection.cate_ball import (
    EffectClass,
    compute_chi_square_bound,
    compute_variance_bound,
)
from minimaxlab.projection.knots import build_cell_basis
from minimaxlab.projection.laws import OUTCOME, TREATED, FiniteLaw
from minimaxlab.projection.least_squares import choose_basis
from minimaxlab.projection.nuisances import Nuisances, compute_remainder
from minimaxlab.projection.rough_effects import RoughEffect

chapter = ev.Chapter(
    globals(),
    source="The note's remaining gap",
    origin="ours",
    least_smoothness=ev.real(0.3, 0.45),
    miss_level=ev.real(0.05, 0.2),
    seed=ev.SEED,
    effort=ev.EFFORT,
)
max_alpha = ev.at_most(miss_level)

# %%
s0 = least_smoothness
effects = {t: RoughEffect(t * s0, 1 - 2**-s0) for t in (1, 1.25, 1.5, 2, 2.5, 3)}  # s = t·s₀
grids = [2**j for j in range(320)]
biases = {t: np.array([effects[t].compute_squared_bias(k) for k in grids]) for t in effects}
roughness = max(math.sqrt(bias) * k**s0 for k, bias in zip(grids, biases[1], strict=True))
model = EffectClass(smoothness=s0, roughness=roughness, score_bound=2)
# No procedure below uses a finer grid than this, so its cell means give exact samples.
cell_means = {t: tau.compute_cell_means(4096) for t, tau in effects.items()}


def draw_sample(rng, t, n):
    x = rng.random(n)
    tau = cell_means[t][(x * 4096).astype(int)]
    return x, np.where(rng.random(n) < (1 + tau / 2) / 2, 2.0, -2.0)


def fit_centre(rng, t, n):
    max_bins = model.choose_bins(n=n, miss_level=miss_level)
    candidates = [build_cell_basis(k) for k in grids if k <= max_bins]
    return choose_basis(candidates, *draw_sample(rng, t, n), folds=2, rng=rng).average


def compute_squared_errors(centre, t):
    """θ, and the squared distance from the centre to τ."""
    k = centre.basis.size
    theta = np.mean((centre.coefficients - cell_means[t].reshape(k, -1).mean(axis=1)) ** 2)
    return theta, theta + biases[t][grids.index(k)]


# %% [markdown]
# ### Coverage
#
# The roughest effect is the hardest, since its tail is as large as the class allows. We train once, with
# $n = 20{,}000$, and then draw many evaluation samples of that size. A ball that assumes too much
# smoothness fails only in large samples, so we give that one $n = 10^6$, and the exact cell means as its
# centre.

# %%
centre = fit_centre(chapter.rng("training"), 1, 20_000)


def evaluate_ball(rng):
    ball = model.build_ball(centre, *draw_sample(rng, 1, 20_000), miss_level=miss_level)
    theta, squared_error = compute_squared_errors(ball.centre, 1)
    sigma, k = 2 + np.abs(ball.centre.coefficients).max(), ball.centre.basis.size
    slope, intercept = compute_variance_bound(sigma, n=20_000, cell_count=k)
    return {
        "uncovered": squared_error > ball.radius**2,
        "uncovered_by_u": squared_error > ball.estimate + model.compute_tail_bound(k),
        "standardised": (ball.estimate - theta) / math.sqrt(slope * theta + intercept),
    }


def evaluate_misspecified_ball(rng):
    ball = EffectClass(2 * s0, roughness, score_bound=2).build_ball(
        lambda midpoints: cell_means[1].reshape(len(midpoints), -1).mean(axis=1),
        *draw_sample(rng, 1, 10**6),
        miss_level=miss_level,
    )
    return compute_squared_errors(ball.centre, 1)[1] > ball.radius**2


ball_runs = chapter.repeat(evaluate_ball, 1000)
failures = {
    "the ball": ball_runs["uncovered"],
    "with U in place of its upper bound": ball_runs["uncovered_by_u"],
    "assuming smoothness 2s₀, at n = 10⁶": chapter.repeat(evaluate_misspecified_ball, 20),
}
ev.table(["", "not covered", "samples"], [(k, v.sum(), len(v)) for k, v in failures.items()])

# %% tags=["hide-input"]
miscoverage, without_margin, rough_alpha = map(ev.mean, failures.values())
chapter.claim(
    "covers", "The ball's conditional miscoverage is at most η", miscoverage, max_alpha
)
chapter.control("no_margin", "So it is with U for its upper bound", without_margin, max_alpha)
chapter.control("too_smooth", "So it is if smoothness 2s₀ is assumed", rough_alpha, max_alpha)
variance_ratio = ev.mean(ball_runs["standardised"] ** 2)
chapter.claim("variance", "E(U − θ)² over V(θ) is at most 1", variance_ratio, ev.at_most(1))

# %% [markdown]
# ### The radius adapts, and then stops
#
# We simulate the procedure, training included, at realistic sample sizes. The exponents are too close to
# distinguish at such sizes. So we also follow the radius by formula to $n = 10^{100}$, with $U$ at its
# mean. For the centre's risk we take the best grid's squared bias plus $4K/n$. The smoothest effects may
# have $s > 1$. Cells then gain no more than at $s = 1$, but the lower bound has been reached already.


# %%
def simulate_ball(rng, t, n):
    centre = fit_centre(rng, t, n)
    ball = model.build_ball(centre, *draw_sample(rng, t, n), miss_level=miss_level)
    return {"radius": ball.radius, "error": compute_squared_errors(ball.centre, t)[1] ** 0.5}


def predict_radius(t, n):
    k, tau = model.choose_bins(n=n, miss_level=miss_level), effects[t]
    risks = biases[t] + 4 * np.array(grids, dtype=float) / n
    theta = risks[: grids.index(k) + 1].min() - tau.compute_squared_bias(k)
    height = tau.amplitude / (1 - 2**-tau.smoothness)
    return (
        model.compute_squared_radius(theta, n=n, bins=k, height=height, miss_level=miss_level)
        ** 0.5
    )


def compute_rate(t):
    return t * s0 / (2 * t * s0 + 1)


n_values, large_sizes = (4000, 20_000, 100_000), np.geomspace(1e50, 1e100, 40)
mc_balls = {(t, n): chapter.repeat(simulate_ball, 24, t, n) for t in (1, 3) for n in n_values}
mean_radii = {key: ev.mean(run["radius"]) for key, run in mc_balls.items()}
model_radii = {t: [ev.numerical(predict_radius(t, n)) for n in large_sizes] for t in effects}
slopes = {t: ev.slope(large_sizes, model_radii[t]) for t in effects}
exponents = [(t, -slope.value, compute_rate(t)) for t, slope in slopes.items()]
ev.table(["s over s₀", "the radius's exponent", "s/(2s + 1)"], exponents, digits=3)

# %% tags=["hide-input"]
on_rate = ev.equals(0, tolerance=0.003)
gaps = {t: slopes[t] + compute_rate(t) for t in effects}
max_gap = ev.largest(abs(gaps[t]) for t in effects if t <= 2)
chapter.claim("adapts", "For s ≤ 2s₀ the radius has rate s/(2s + 1) (gap)", max_gap, on_rate)
limit_gap = ev.largest(abs(slopes[t] + 2 * s0 / (4 * s0 + 1)) for t in effects if t > 2)
chapter.claim("stops", "Beyond 2s₀, its rate is 2s₀/(4s₀ + 1) (gap)", limit_gap, on_rate)
chapter.control("adapts_further", "At s = 2.5·s₀ it is still s/(2s + 1)", gaps[2.5], on_rate)
non_adaptive_gap = slopes[1.25] + compute_rate(1)
chapter.control("never_adapts", "At s = 1.25·s₀ it is that of s₀", non_adaptive_gap, on_rate)
chapter.claim(
    "level",
    "At n = 100,000 the formula gives the simulated mean radius (largest relative gap)",
    ev.largest(abs(mean_radii[t, 100_000] / predict_radius(t, 100_000) - 1) for t in (1, 3)),
    ev.equals(0, tolerance=0.2),
)
rough_runs = mc_balls[1, 100_000]
width_ratio = ev.function_of_means(np.divide, rough_runs["radius"], rough_runs["error"])
chapter.measure("width", "At s = s₀ and n = 100,000, mean radius over mean error", width_ratio)

# %% [markdown]
# ### The lower bound for honest sets
#
# For each $N$ we find the largest height $\rho$ at which the sample cannot detect the random signs. That is
# the diameter that Theorem E forces. We compute their $\chi^2$ exactly too, as a binomial sum.


# %%
def find_least_favourable(n):
    """The fewest cells, and so the greatest height, at which χ² is at most (1 − 2η)²."""
    for k in reversed(grids):
        height = roughness * (k // 2) ** -s0
        if compute_chi_square_bound(height, n=n, cell_count=k // 2) > (1 - 2 * miss_level) ** 2:
            return k, roughness * k**-s0


K, rho = find_least_favourable(200_000)
S = np.arange(-K, K + 1, 2)
chi_square = binom.pmf((S + K) // 2, K, 0.5) @ (1 + rho**2 * S / (2 * K)) ** 200_000 - 1
bound = compute_chi_square_bound(rho, n=200_000, cell_count=K)
ev.table(["N", "K", "ρ", "χ²", "its bound"], [(200_000, K, rho, chi_square, bound)])

# %% tags=["hide-input"]
exact_chi2 = ev.numerical(chi_square)
chapter.claim("chi_square", "The exact χ² is within its bound", exact_chi2, ev.at_most(bound))
chapter.control(
    "smaller_chi_square", "It is within 99% of it", exact_chi2, ev.at_most(0.99 * bound)
)
diameters = [ev.numerical(find_least_favourable(n)[1]) for n in large_sizes]
slope_gap = ev.slope(large_sizes, diameters) + 2 * s0 / (4 * s0 + 1)
chapter.claim("floor", "The lower bound has exponent 2s₀/(4s₀ + 1) (gap)", slope_gap, on_rate)
diameter_ratio = 2 * mean_radii[3, 100_000] / rho
chapter.measure("gap", "At N = 200,000 and s = 3s₀, our diameter over ρ", diameter_ratio)

# %% tags=["hide-input"]
figure, (left, right) = ev.figure(2)
n_grid, t_grid = np.geomspace(2e3, 1e12, 80), np.linspace(1, 3, 41)
for t, colour, label in ((1, ev.BLUE, "$s = s_0$"), (3, ev.RED, "$s = 3s_0$")):
    left.loglog(n_grid, [predict_radius(t, n) for n in n_grid], color=colour, label=label)
    ev.plot(left, n_values, [mean_radii[t, n] for n in n_values], color=colour)
min_radii = [find_least_favourable(2 * n)[1] / 2 for n in n_grid]
left.loglog(n_grid, min_radii, color="black", lw=1, label="lower bound")
left.set(xlabel="size $n$ of each sample", ylabel="radius")
left.legend()
right.plot(t_grid, compute_rate(t_grid), "--", color=ev.GREY, label="of estimation")
right.plot(t_grid, compute_rate(np.minimum(t_grid, 2)), label="of the radius")
right.plot(list(slopes), [-slope.value for slope in slopes.values()], "o", label="computed")
right.set(xlabel="true smoothness, $s/s_0$", ylabel="exponent")
right.legend()
ev.show(
    figure,
    caption="First: the radius by formula, with simulated means and 99.9% intervals, above half"
    " of Theorem E's diameter. Second: the radius has the rate of estimation until $s = 2s_0$.",
    alt="Two falling curves above a third; then a rising curve that turns flat at s = 2s₀.",
)

# %% [markdown]
# ### The bound that cannot shrink
#
# Take $\epsilon = 1/5$ and $\mu = 9/10$. First we search a grid of fitted values, in fractions, for the one
# whose largest remainder over the four laws is smallest. Then we fit by sample means under one of the laws,
# and compare its true remainder with the smallest $u$ that all four allow.

# %%
epsilon, mu = Fraction(1, 5), Fraction(9, 10)
limit = 2 * mu * (1 - 2 * epsilon)
laws = [
    FiniteLaw([1], propensity=e, control_mean=m, treated_mean=m)
    for e in (epsilon, 1 - epsilon)
    for m in (mu, -mu)
]


def compute_min_u(nuisance_fits):
    return np.max([np.abs(compute_remainder(law, nuisance_fits)) for law in laws], axis=0)


propensities = [Fraction(k, 20) for k in range(4, 17)]
outcomes = [Fraction(k, 4) for k in range(-4, 5)]
e_hat, m0_hat, m1_hat = np.transpose(list(itertools.product(propensities, outcomes, outcomes)))
grid_fits = Nuisances(propensity=e_hat, control_mean=m0_hat, treated_mean=m1_hat)


def fit_means(rng, size, n):
    counts = laws[0].draw_counts(rng, size, n=n)[:, 0]
    nuisance_fits = Nuisances(
        propensity=np.clip(counts @ TREATED / n, 0.2, 0.8),
        control_mean=counts @ (OUTCOME * (1 - TREATED)) / (counts @ (1 - TREATED) + 1),
        treated_mean=counts @ (OUTCOME * TREATED) / (counts @ TREATED + 1),
    )
    remainder = np.abs(compute_remainder(laws[0], nuisance_fits))
    return {
        "remainder": remainder.astype(float),
        "u": compute_min_u(nuisance_fits).astype(float),
    }


training_runs = {n: chapter.replicate(fit_means, 200, n) for n in (100, 10**4, 10**6)}
summary = [
    (n, r["remainder"].mean(), r["u"].min(), float(limit)) for n, r in training_runs.items()
]
ev.table(["training size", "remainder", "smallest valid u", "2μ(1 − 2ε)"], summary, digits=3)

# %% tags=["hide-input"]
min_u = ev.exact(compute_min_u(grid_fits).min())
chapter.claim(
    "cannot_shrink",
    "Over all the fits on the grid, the smallest valid u is 2μ(1 − 2ε)",
    min_u,
    ev.equals(limit),
)
u_ratio = ev.ratio(ev.mean(training_runs[10**6]["u"]), ev.mean(training_runs[10**4]["u"]))
chapter.control(
    "shrinks",
    "With sample means, it falls by 10% from n = 10⁴ to 10⁶",
    u_ratio,
    ev.at_most(0.9),
)
mean_remainder = ev.mean(training_runs[10**6]["remainder"])
chapter.measure("true_remainder", "The mean true remainder, at n = 10⁶", mean_remainder)

# %% [markdown]
# ## Verdicts

# %%
chapter.verdicts()

# %% [markdown]
# ## How tight is it?
#
# The exponents of Theorems D and E match, though their constants do not. The variance bound is attained
# when the centre and the effect are zero, but Cantelli's inequality is conservative, so the ball seldom
# fails to cover. Theorem F is attained by ignoring the data, with $\hat e = 1/2$ and
# $\hat m_0 = \hat m_1 = 0$. A good fit needs a *larger* $u$, since it is far from the opposite law.
#
# ## What breaks without a hypothesis
#
# The class is an assumption, and a ball that assumes too much fails to cover. No test can replace it. Keep
# the height of Theorem E's signs fixed, and let $K$ grow: they leave the class, yet their $\chi^2$ tends to
# 0.
#
# Theorem F needs a model that contains all four laws. With a known propensity the remainder is zero,
# whatever the outcome model. And if the nuisances are assumed smooth, a bound that may fail with a small
# probability can shrink. It gives coverage on average over the sample that fitted them, with that
# probability added to $\eta$.
#
# ## What the numbers do not show
#
# The exponents are those of the formula, which the simulation checks only up to $n = 100{,}000$. The ball
# needs a uniform $X$, and it bounds a root mean square, so it is not a confidence band. Theorem F says that
# the note's widened ball cannot shrink, not that no ball can. Fit the nuisances on a part of the
# *evaluation* sample, and a bound that seldom fails does give coverage given the sample that chose $K$. We
# do not construct such a bound.
#
# ## Things to try
#
# :::{exercise}
# :label: covering-the-effect-cubes
# Can the ball need more cubes than there are observations?
# :::
#
# :::{solution} covering-the-effect-cubes
# :class: dropdown
# Yes. $K$ is of order $n^{2d/(4s_0+d)}$, which outgrows $n$ when $s_0 < d/4$. Most cubes are then empty,
# but $U$ needs only enough *pairs* in a cube, and there are about $n^2/K$ of those.
#
# ```python
# assert EffectClass(0.15, 1, score_bound=2).choose_bins(n=1e12, miss_level=0.1) > 1e12
# ```
# :::
#
# :::{exercise}
# :label: covering-the-effect-perfect
# Suppose that training finds the first of the four laws exactly. How small can $u$ be?
# :::
#
# :::{solution} covering-the-effect-perfect
# :class: dropdown
# Three of the remainders vanish, since each of those laws has either the fitted propensity or the fitted
# means. The fourth must then carry the whole of $2\mu(1 - 2\epsilon)w$, which is 6.75.
#
# ```python
# exact_fit = Nuisances(propensity=epsilon, control_mean=mu, treated_mean=mu)
# assert compute_min_u(exact_fit).item() == Fraction(27, 4)
# ```
# :::
