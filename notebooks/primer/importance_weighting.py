# %% [markdown]
# # Importance weighting
#
# *Averaging over a population that was not sampled*
#
# Data from one population can give a mean over another, if each observation is weighted by the ratio of the
# two densities. The estimate is unbiased. Its error is of order $n^{-1/2}$, with a constant that grows as
# the populations differ more. Subtracting a good approximation before weighting removes most of the
# variance. Truncating the weights removes some too, but adds a bias. All of this is standard.

# %% tags=["parameters"]
tilt = 3.0  # the exponential tilt of the target density
seed = 0
effort = 1.0

# %% tags=["hide-input"]
import numpy as np

from minimaxlab import evidence as ev
from minimaxlab.moments.shifts import ExponentialShift, PowerShift
from minimaxlab.moments.truncation import Truncation

chapter = ev.Chapter(
    globals(),
    source="The importance-weighting identity",
    origin="ours",
    tilt=ev.real(1, 5),
    seed=ev.SEED,
    effort=ev.EFFORT,
)

# %% [markdown]
# ## Covariate shift
#
# A survey reached all ages evenly, but the town that we care about is mostly old. What is the town's
# mean spending on health?
#
# In symbols, we see $f(x_i)$ at $n$ points drawn from a *source* density $p^\circ$. We want
# $I = E^*[f(X)]$, the mean under a *target* density $p^*$. The function is the same in both
# populations, and only the law of $X$ differs, which is called *covariate shift*. The remedy is to
# weight each observation by the *likelihood ratio* $w = p^*/p^\circ$.

# %%
shift = ExponentialShift(tilt)  # a uniform source, and a target proportional to exp(tilt · x)


def f(x):
    return 2 - np.cos(np.pi * x)


def w(x):
    return shift.ratio(x[..., None])


# %% tags=["hide-input"]
x_grid, x_sample = np.linspace(0, 1, 200), chapter.rng("figure").random(40)
figure, (left, right) = ev.figure(2)
left.plot(x_grid, shift.source(x_grid[:, None]), "--", color=ev.BLUE, label="source")
left.plot(x_grid, shift.target(x_grid[:, None]), color=ev.ORANGE, label="target")
left.set(xlabel="$x$", ylabel="density", title="Two populations", ylim=(0, None))
left.legend()
right.plot(x_grid, f(x_grid), color="black", lw=1)
right.scatter(x_sample, f(x_sample), s=70 * w(x_sample), color=ev.ORANGE, alpha=0.5, lw=0)
right.set(xlabel="$x$", ylabel="$f(x)$", title="One weighted sample")
ev.show(
    figure,
    caption="Forty points from the source, each with an area proportional to its weight. A few"
    " on the right carry much of the estimate.",
    alt="A flat and a rising density; then dots along a curve, which grow from left to right.",
)

# %% [markdown]
# :::{admonition} The importance-weighting identity (standard)
# :class: result
#
# Let $p^\circ > 0$ wherever $p^* > 0$, and let $I$ exist. Then the average $\hat I$ of the values
# $w(x_i) f(x_i)$ has mean $I$, and
#
# $$
# \operatorname{Var} \hat I = \frac{E^*[w f^2] - I^2}{n}.
# $$
# :::
#
# With $E^\circ$ for a mean under the source, the proof is a cancellation:
#
# $$
# E^\circ[w f] = \int \frac{p^*}{p^\circ}\, f\, p^\circ = E^*[f].
# $$
#
# In the second moment $E^\circ[w^2 f^2]$, only one of the two factors $w$ cancels. The other is the
# cost of the shift. If $w \le B$, it multiplies the second moment by at most $B$.
#
# [Inverse propensity weighting](potential_outcomes.ipynb) is the case in which the source is the treated
# group and the target is everyone. The condition on $p^\circ$ is then overlap.
#
# ## The experiment
#
# We simulate surveys of 50 points, and compute the target's integrals by quadrature.


# %%
def simulate_one_stage(rng, size, n):
    x = rng.random((size, n))
    return {"weighted": np.mean(w(x) * f(x), axis=1), "plain": np.mean(f(x), axis=1)}


def compute_target_mean(function):
    nodes, weights = shift.target_rule(30, np.array([0.0, 1.0]))
    return weights @ function(nodes[:, 0])


true_mean = compute_target_mean(f)
variance = (compute_target_mean(lambda x: w(x) * f(x) ** 2) - true_mean**2) / 50
runs = chapter.replicate(simulate_one_stage, 40_000, 50)
mse = ev.mean((runs["weighted"] - true_mean) ** 2)

# %% tags=["hide-input"]
no_bias, equals_one = ev.equals(true_mean, tolerance=0.025), ev.equals(1, tolerance=0.06)
chapter.claim("unbiased", "The weighted average has mean I", ev.mean(runs["weighted"]), no_bias)
chapter.control("unweighted", "The plain average has mean I", ev.mean(runs["plain"]), no_bias)
chapter.claim("variance", "The MSE over the stated variance is 1", mse / variance, equals_one)
naive_moment = compute_target_mean(w) * compute_target_mean(lambda x: f(x) ** 2)
chapter.control(
    "average_weight",
    "That ratio is 1 with the remaining w replaced by its mean under the target",
    mse / ((naive_moment - true_mean**2) / 50),
    equals_one,
)

# %% [markdown]
# ## Weight only the residual
#
# This *Monte Carlo* error, $n^{-1/2}$, is the same for a smooth function as for a rough one. That is
# wasteful. If we have an approximation $\hat f$, we can integrate it under the known target with no data at
# all, and use the sample only for the residual:
#
# $$
# I = E^*[\hat f] + E^\circ[w\,(f - \hat f)].
# $$
#
# Such an $\hat f$ is called a *control variate*. The estimate is unbiased for any $\hat f$, and its
# variance has $f - \hat f$ in place of $f$. The doubly robust score was built in the same way.
#
# We can fit $\hat f$ on half of the sample, if the other half supplies the correction. Take the value at
# the nearest neighbour. Our $f$ is Lipschitz and is observed without noise, so the fit's error is about the
# spacing between points, $1/n$. Averaging multiplies that by $n^{-1/2}$, and we expect $n^{-3/2}$.


# %%
def simulate_two_stage(rng, n):
    x1, x2 = np.sort(rng.random(n // 2)), rng.random(n // 2)
    midpoints = (x1[1:] + x1[:-1]) / 2
    target_mass = np.diff(np.expm1(tilt * midpoints) / np.expm1(tilt), prepend=0, append=1)
    residual = f(x2) - f(x1)[np.searchsorted(midpoints, x2)]
    return target_mass @ f(x1) + np.mean(w(x2) * residual)


n_grid, weighted_rmse, two_stage_rmse = [256, 512, 1024, 4096], [], []
for n in n_grid:
    weighted_errors = chapter.replicate(simulate_one_stage, 700, n)["weighted"] - true_mean
    weighted_rmse.append(ev.root_mean_square(weighted_errors))
    two_stage_rmse.append(
        ev.root_mean_square(chapter.repeat(simulate_two_stage, 700, n) - true_mean)
    )

# %% tags=["hide-input"]
for add_check, claim_id, statement, errors, exponent in [
    (chapter.claim, "monte_carlo", "Weighting alone has slope −1/2", weighted_rmse, -1 / 2),
    (chapter.claim, "multiply", "Two stages have slope −3/2", two_stage_rmse, -3 / 2),
    (chapter.control, "guess_rate", "Two stages have the fit's slope, −1", two_stage_rmse, -1),
]:
    add_check(
        claim_id, statement, ev.slope(n_grid, errors), ev.equals(exponent, tolerance=0.15)
    )

# %% tags=["hide-input"]
figure, axes = ev.figure()
for errors, exponent, colour, marker, label in [
    (weighted_rmse, -1 / 2, ev.ORANGE, "^", "weighting alone"),
    (two_stage_rmse, -3 / 2, ev.BLUE, "o", "two-stage"),
]:
    ev.plot(axes, n_grid, errors, color=colour, marker=marker, label=label)
    axes.loglog(
        n_grid, errors[-1].value * np.divide(n_grid, n_grid[-1]) ** exponent, color=colour
    )
axes.set(xlabel="$n$", ylabel="root mean squared error")
axes.set_xticks(n_grid, [str(n) for n in n_grid])
axes.set_xticks([], minor=True)
axes.legend()
ev.show(
    figure,
    caption="The same sample size, used in two ways. The lines have slopes −1/2 and −3/2.",
    alt="Two falling lines. The two-stage line is far lower, and three times as steep.",
)

# %% [markdown]
# With $s$ derivatives in $d$ dimensions, the spacings are about $n^{-1/d}$, a good fit has error
# $n^{-s/d}$, and the product is $n^{-1/2 - s/d}$. This needs exact values: noise would bring back
# $n^{-1/2}$.
#
# ## When the weights are heavy-tailed
#
# If the target has mass where the source has little, the variance can be infinite. A uniform source and
# $w(x) = 0.4\,x^{-0.6}$ are an example. Most estimates are then a little too low, and a rare one is far too
# high. The usual remedy is to *truncate*, or clip, the weights at a threshold $T$. Take $f = 1$, so that
# $I = 1$, and the bias is minus the truncated mass.

# %%
power_shift, thresholds = PowerShift(0.6), [3, 10, 30, 100]


def simulate_truncated_means(rng, size, n):
    weights = power_shift.ratio(power_shift.sample_source(rng, size, n))
    return {f"{t}": np.minimum(weights, t).mean(axis=1) for t in thresholds}


def compute_bias_and_sd(threshold, n):
    law = Truncation(0.6, threshold)
    return law.truncated_mass, np.sqrt(law.variance / n)


estimates = chapter.replicate(simulate_truncated_means, 10_000, 500)
truncated_rmse = {t: ev.root_mean_square(estimates[f"{t}"] - 1) for t in thresholds}
exact_rmse = {t: np.hypot(*compute_bias_and_sd(t, 500)) for t in thresholds}

# %% tags=["hide-input"]
chapter.claim(
    "clipping",
    "At each threshold, the error matches the exact bias and variance (largest relative gap)",
    ev.largest({t: abs(truncated_rmse[t] / exact_rmse[t] - 1) for t in thresholds}, names="T"),
    ev.equals(0, tolerance=0.08),
)
chapter.control(
    "harmless",
    "At T = 10 the bias is negligible: the error is the standard deviation (relative gap)",
    abs(truncated_rmse[10] / compute_bias_and_sd(10, 500)[1] - 1),
    ev.equals(0, tolerance=0.08),
)

# %% tags=["hide-input"]
T_grid = np.geomspace(1, 1e4, 100)
bias, sd = np.transpose([compute_bias_and_sd(t, 500) for t in T_grid])
figure, axes = ev.figure()
axes.loglog(T_grid, bias, "--", color=ev.ORANGE, label="bias")
axes.loglog(T_grid, sd, ":", color=ev.GREEN, label="standard deviation")
axes.loglog(T_grid, np.hypot(bias, sd), color="black", lw=1, label="root mean squared error")
ev.plot(axes, thresholds, list(truncated_rmse.values()), color=ev.BLUE, label="simulated")
axes.set(xlabel="threshold $T$", ylabel="error at $n = 500$", ylim=(0.005, 1))
axes.legend(loc="upper center", ncols=2)
ev.show(
    figure,
    caption="The bias–variance trade-off, with the threshold as the tuning parameter.",
    alt="A U-shaped error over a falling bias and a rising standard deviation.",
)

# %% [markdown]
# ## Verdicts

# %%
chapter.verdicts()

# %% [markdown]
# ## Where this leads
#
# [Theorem 2](../moments/two_stage_moment_rate.ipynb) is the two-stage estimator, for a *moment*
# $E^*[f^q]$. It measures smoothness in a *Sobolev space* $W^{s,p}$, which asks that $s$ derivatives
# have integrable $p$-th powers. Unlike a Hölder ball, that can admit tall, narrow spikes, and they
# bring a second exponent. [Theorem 3](../moments/truncated_weights.ipynb) truncates the weights, and
# [Theorem 4](../moments/double_robustness.ipynb) estimates them.
#
# Chapter 9 of [Owen (2013)](https://artowen.su.domains/mc/) is a full account of importance sampling.
# [Shimodaira (2000)](https://doi.org/10.1016/S0378-3758(00)00115-4) applies the weights to covariate
# shift, and [Ionides (2008)](https://doi.org/10.1198/106186008X320456) studies truncation.
#
# ## Things to try
#
# :::{exercise}
# :label: importance-weighting-dimension
# The *effective sample size* $n/E^\circ[w^2]$ approximates the equivalent unweighted sample size.
# Find it at a tilt of 3. What is left if ten independent covariates are each tilted so?
# :::
#
# :::{solution} importance-weighting-dimension
# :class: dropdown
# For a tilt $t$, integration gives $E^\circ[w^2] = (t/2)\coth(t/2)$, which is 1.66. So 60% of the
# sample is left. The weights of independent covariates multiply, and with ten only 0.6% is left.
#
# ```python
# assert np.isclose(compute_target_mean(w), tilt / 2 / np.tanh(tilt / 2))
# fraction = np.tanh(1.5) / 1.5
# assert (round(fraction, 2), round(fraction**10, 3)) == (0.6, 0.006)
# ```
# :::
#
# :::{exercise}
# :label: importance-weighting-reuse
# Why split the sample? Fit the nearest-neighbour rule on all of it, and correct on the same points.
# :::
#
# :::{solution} importance-weighting-reuse
# :class: dropdown
# The fit interpolates the data, so the correction is exactly zero, however large its error is
# elsewhere. Its bias goes uncorrected. From a single point, the estimate is $f(x_1)$, whose mean
# is the source's, 2. With one independent point for the correction, it is unbiased.
#
# ```python
# x1, x2 = np.random.default_rng(1).random((2, 200_000))
# assert abs(np.mean(f(x1)) - 2) < 0.02 < true_mean - 2.1
# assert abs(np.mean(f(x1) + w(x2) * (f(x2) - f(x1))) - true_mean) < 0.02
# ```
# :::
