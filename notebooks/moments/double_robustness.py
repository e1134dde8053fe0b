# %% [markdown]
# # Theorem 4 and Corollary 1: double robustness
#
# *One correct model is enough, if the threshold eventually exceeds the weights.*
#
# With both densities unknown, the estimator is consistent when the model for either the function or the
# weights is correct. Its error is then of order $m^{-1/2}$ in the number of target points. Truncation
# repairs heavy-tailed weights, as the review predicts. But a threshold that stays below the largest true
# weight leaves a bias.
#
# ## The statement
#
# The [two-stage estimator](two_stage_moment_rate.ipynb) needs both densities. In practice we have only
# $m$ unlabelled points $x'_j$ from the target. [Zhang et al. (2025)](https://arxiv.org/abs/2506.23453) use
# them twice: to average the first stage, and to train a classifier that distinguishes them from the first
# half of the source points. By Bayes' rule its odds, times the ratio of the two sample sizes, give an
# estimate $\hat w$ of $w$. With the residual $g = f^q - \hat f^{\,q}$ and the second half $S_2$, put
#
# $$
# \begin{aligned}
# \tilde H_T &= \frac1m \sum_{j=1}^m \hat f(x'_j)^q \\
#   &+ \frac2n \sum_{i \in S_2} \min\{\hat w(x_i), T\}\, g(x_i).
# \end{aligned}
# $$
#
# :::{admonition} Theorem 4 and Corollary 1 (double robustness)
# :class: result
#
# Let $f \in W^{s,p}$, let the source density lie between $\underline b > 0$ and $\bar b$, and let
# $w \le B$.
#
# **Theorem 4, as we reconstruct it.** If the [truncated estimator](truncated_weights.ipynb) $H_T$
# uses the same first stage and the same weights as $\tilde H_T$, then
#
# $$
# \begin{aligned}
# &E|\tilde H_T - I| \\
# &\quad \lesssim E|H_T - I| + m^{-1/2}.
# \end{aligned}
# $$
#
# **Corollary 1, as the review quotes it.** If $P(w > T) \to 0$ as $n$ grows, then $\tilde H_T$ is
# consistent as long as either $\hat f$ or $\hat w$ is.
# :::
#
# The review, [Pith (2026)](https://pith.science/paper/UZ5UYZ67), shows only the last line of
# Theorem 4's proof, so the condition on the weights is ours. Something like it is needed: $H_T$
# with the true weights is consistent even where $\tilde H_T$ with two wrong models is not.
#
# ## Why it is true
#
# Let $\hat w$ and $g$ converge to $\bar w$ and $\bar g$, correct or not. The error then tends to
#
# $$
# E^\circ\big[(\min\{\bar w, T\} - w)\,\bar g\big].
# $$
#
# The expectation is under the source distribution. It is zero if $\min\{\bar w, T\} = w$, or if
# $\bar g = 0$. The first condition involves the *truncated* weight, so even a perfect classifier needs $T$
# to exceed the largest weight. That is the corollary's hypothesis.
#
# ## The experiment
#
# The source is uniform, the target density is proportional to $e^{3x}$, and $f = 1 + 2x^2$, with $q = 2$
# and $m = 2n$. So $B = 3.16$. The right $\hat f$ is linear interpolation, and the wrong one a constant.
# The right $\hat w$ comes from logistic regression on $x$, and the wrong one from that on $(x - 1/2)^2$.

# %% tags=["parameters"]
threshold = 1.5  # the fixed T, below the largest weight
seed = 0
effort = 1.0

# %% tags=["hide-input"]
import math
from itertools import product

import numpy as np

from minimaxlab import evidence as ev
from minimaxlab.moments import fit_ratio
from minimaxlab.moments.density_ratio import Logistic
from minimaxlab.moments.learners import GlobalMean, Interpolation
from minimaxlab.moments.shifts import ExponentialShift
from minimaxlab.moments.stages import fit_first_stage, fit_sampled_first_stage
from minimaxlab.numerics.quadrature import build_gauss_rule

chapter = ev.Chapter(
    globals(),
    source="Corollary 1",
    origin="ours",
    threshold=ev.real(1, 2),
    seed=ev.SEED,
    effort=ev.EFFORT,
)

# %% [markdown]
# ### The ratio, from a classifier
#
# We compute the limits by quadrature: a classifier's limit is its fit to the two densities themselves.

# %%
shift = ExponentialShift(3)
learners = {"right": Interpolation(), "wrong": GlobalMean()}
classifiers = {"right": Logistic(), "wrong": Logistic(lambda x: (x - 0.5) ** 2)}


def f(x):
    return 1 + 2 * x[:, 0] ** 2


axis, mass = build_gauss_rule(4, 256)
nodes = axis[:, None]
w = shift.ratio(nodes)
true_moment = mass @ (w * f(nodes) ** 2)

labels, sample_weights = np.repeat([0, 1], len(nodes)), np.append(mass, 4 * mass * w)  # m = 2n
population_fit = Logistic(classifiers["wrong"].features)
population_fit.fit(np.vstack([nodes, nodes]), labels, sample_weights)
source_probability, target_probability = population_fit.predict_proba(nodes).T
w_limit = {"right": w, "wrong": target_probability / source_probability / 4}
f_limit = {"right": f(nodes), "wrong": mass @ f(nodes)}


def compute_limiting_bias(learner, classifier, T):
    residual = f(nodes) ** 2 - f_limit[learner] ** 2
    return mass @ ((np.minimum(w_limit[classifier], T) - w) * residual)


# %% tags=["hide-input"]
source_sample = shift.sample_source(chapter.rng("source"), 5000)
target_sample = shift.sample_target(chapter.rng("target"), 20_000)
figure, axes = ev.figure(height=2.9)
axes.plot(nodes, w, "k", lw=1, label="the true $w$")
for name, line_style in [("right", "--"), ("wrong", "-.")]:
    fitted_ratio = fit_ratio(source_sample, target_sample, classifier=classifiers[name])
    axes.plot(nodes, fitted_ratio(nodes), line_style, lw=2, label=f"{name} classifier")
axes.axhline(threshold, color=ev.GREY, ls=":", label="the fixed threshold")
axes.set(xlabel="$x$", ylabel="likelihood ratio")
axes.legend(loc="upper left", ncols=2)
ev.show(
    figure,
    caption="Both ratios, fitted to one large sample. The wrong classifier is symmetric about"
    " 1/2, so it cannot represent an increasing ratio.",
    alt="A rising curve, matched by one fitted ratio but not by a shallow U-shaped one.",
)

# %% [markdown]
# ### The two-by-two table
#
# Each replication runs all four pairs of models with two thresholds. One grows as $n^{1/4}$, and exceeds
# $B$ at every $n$ here, so it meets the corollary's hypothesis. The other is fixed below $B$, and does not.


# %%
def simulate_errors(rng, n):
    x1, x2 = shift.sample_source(rng, 2, n // 2)
    x_target = shift.sample_target(rng, 2 * n)
    weights, errors = {}, {}
    for b, classifier in classifiers.items():
        ratio = fit_ratio(x1, x_target, classifier=classifier, rng=rng)(x2)
        weights[f"{b} growing"] = np.minimum(ratio, n**0.25)
        weights[f"{b} fixed"] = np.minimum(ratio, threshold)
    for a, learner in learners.items():
        first_stage = fit_sampled_first_stage(x1, f(x1), x_target, learner=learner, power=2)
        estimates = first_stage.calibrate(x2, f(x2), np.array(list(weights.values()))).value
        errors |= {f"{a} {k}": H - true_moment for k, H in zip(weights, estimates, strict=True)}
    return errors


replications = {2**8: 700, 2**10: 60, 2**12: 600}
n_grid = list(replications)
runs = {n: chapter.repeat(simulate_errors, replications[n], n) for n in n_grid}
threshold_limits = {"growing": math.inf, "fixed": threshold}
cases = list(product(learners, classifiers, threshold_limits))
rmse = {case: [ev.root_mean_square(runs[n][" ".join(case)]) for n in n_grid] for case in cases}
slopes = {case: ev.slope(n_grid, rmse[case]) for case in cases}
bias = {case: ev.mean(runs[2**12][" ".join(case)]) for case in cases}
limits = {(a, b, T): compute_limiting_bias(a, b, threshold_limits[T]) for a, b, T in cases}
ev.table(
    ["f̂", "ŵ", "threshold", "exponent of the error", "bias at n = 4096", "its limit"],
    [(*case, slopes[case], bias[case], limits[case]) for case in cases],
    digits=3,
)

# %% tags=["hide-input"]
root_n_rate = ev.equals(-0.5, tolerance=0.14)
for claim_id, condition, case in [
    ("both_right", "both models right", ("right", "right", "growing")),
    ("learner_right", "only f̂ right", ("right", "wrong", "growing")),
    ("ratio_right", "only ŵ right", ("wrong", "right", "growing")),
]:
    statement = f"With {condition} and T growing, the error vanishes (exponent; −1/2 is ours)"
    chapter.claim(claim_id, statement, slopes[case], root_n_rate, origin="source")
for claim_id, condition, case in [
    ("both_wrong_limit", "both models wrong", ("wrong", "wrong", "growing")),
    ("fixed_threshold_limit", "only ŵ right and T fixed", ("wrong", "right", "fixed")),
]:
    statement = f"With {condition}, the bias is that of the product formula"
    chapter.claim(claim_id, statement, bias[case], ev.equals(limits[case], tolerance=0.08))
chapter.control(
    "fixed_threshold",
    "With only ŵ right, the error has exponent −1/2 under a fixed threshold too",
    slopes["wrong", "right", "fixed"],
    root_n_rate,
)
chapter.claim(
    "fixed_threshold_harmless",
    "With f̂ right, a fixed threshold leaves the exponent at −1/2, even with ŵ wrong",
    slopes["right", "wrong", "fixed"],
    root_n_rate,
)

# %% tags=["hide-input"]
figure, panels = ev.figure(2, 2, height=2.3, sharex=True, sharey=True)
for axes, (a, b) in zip(panels.flat, product(learners, classifiers), strict=True):
    ev.plot(axes, n_grid, rmse[a, b, "growing"], label="growing $T$")
    ev.plot(axes, n_grid, rmse[a, b, "fixed"], marker="s", ms=8, mfc="none", label="fixed $T$")
    if "right" in (a, b):
        reference_line = (
            float(rmse[a, b, "growing"][-1]) * np.divide(n_grid, n_grid[-1]) ** -0.5
        )
        axes.plot(n_grid, reference_line, "k", lw=1, label="slope $-1/2$")
    if a == "wrong":
        axes.axhline(-limits[a, b, "fixed"], color=ev.RED, ls=":", label="limit at fixed $T$")
    axes.set(xscale="log", yscale="log", xlabel="$n$", ylabel="RMS error")
    axes.set_title(rf"$\hat f$ {a}, $\hat w$ {b}")
    axes.set_xticks(n_grid, labels=n_grid)
    axes.set_xticks([], minor=True)
    axes.tick_params(labelbottom=True, labelleft=True)
figure.legend(*panels[1, 0].get_legend_handles_labels(), loc="outside lower center", ncols=4)
ev.show(
    figure,
    caption="Double robustness, with 99.9% intervals. With a growing threshold the error falls"
    " in three panels of four. With a fixed one it falls only where the fit is right.",
    alt="Four log-log panels. Errors fall unless both models are wrong, or the fit is wrong"
    " and the threshold fixed.",
)

# %% [markdown]
# ### When truncation is necessary
#
# The review proposes a test of its own. With $\hat f$ consistent and $\hat w$ wrong, the truncated
# estimator should stay consistent, and the untruncated one should fail. Our wrong classifier is too mild
# for that test, since its weights stay near 1. So we keep the right $\hat f$, and compare bounded wrong
# weights with heavy-tailed ones, $\hat w = (1 - x)^{-3}$.
#
# With probability 1/2 the largest point falls in the second half. There the error of $\hat f$ is about
# $1/n$ and the weight is about $n^3$, so that one term adds about $n$ to the estimate.


# %%
def simulate_wrong_weights(rng, n):
    x1, x2 = shift.sample_source(rng, 2, n // 2)
    x_target = shift.sample_target(rng, 2 * n)
    first_stage = fit_sampled_first_stage(x1, f(x1), x_target, learner=Interpolation(), power=2)
    weights = {"bounded": 2 * (1 - x2[:, 0]), "heavy-tailed": (1 - x2[:, 0]) ** -3}
    weights["truncated"] = np.minimum(weights["heavy-tailed"], n**0.25)
    estimates = first_stage.calibrate(x2, f(x2), np.array(list(weights.values()))).value
    return dict(zip(weights, abs(estimates - true_moment), strict=True))


end_sizes, weight_types = [2**8, 2**12], ["bounded", "heavy-tailed", "truncated"]
weight_runs = {n: chapter.repeat(simulate_wrong_weights, 700, n) for n in end_sizes}
median_error = {
    (k, n): ev.quantile(weight_runs[n][k], 0.5) for k in weight_types for n in end_sizes
}
failure_rate = {(k, n): ev.proportion(weight_runs[n][k] > 1) for k, n in median_error}
ev.table(
    ["weights", "n", "median error", "probability of an error above 1"],
    [(k, str(n), median_error[k, n], failure_rate[k, n]) for k, n in median_error],
    digits=2,
)

# %% tags=["hide-input"]
bounded_slope, truncated_slope = (
    ev.slope(end_sizes, [ev.mean(weight_runs[n][k]) for n in end_sizes])
    for k in ("bounded", "truncated")
)
chapter.claim(
    "needs_truncation",
    "With f̂ right and heavy-tailed weights, the untruncated estimator fails (probability of an"
    " error above 1 at n = 4096; 1/2 is ours)",
    failure_rate["heavy-tailed", 2**12],
    ev.at_least(0.5),
    source="The review",
    origin="source",
    tightness=None,
)
chapter.claim(
    "truncation_rescues",
    "With the same weights truncated, the error vanishes (exponent; −1/2 is ours)",
    truncated_slope,
    root_n_rate,
    source="The review",
    origin="source",
)
chapter.claim(
    "bounded_needs_none",
    "With f̂ right and bounded wrong weights, the exponent is −1/2 with no truncation",
    bounded_slope,
    root_n_rate,
)
chapter.measure(
    "rescued_error",
    "The median error at n = 4096, with heavy-tailed weights truncated",
    median_error["truncated", 2**12],
)

# %% [markdown]
# The review is right. The product formula explains why one right model can be enough, and truncation keeps
# one factor bounded while the other vanishes. Weights that are already bounded do not need it.
#
# ### The cost of an unknown target
#
# With both models right, the error fell only as $n^{-1/2}$. The cause is the first term. It is a sample
# mean over $m$ points, so its error should be $\operatorname{sd}^*(f^q)/\sqrt m$, however good the models
# are. We fix $n = 512$ and vary $m$. As the theorem requires, both estimators use the same first stage and
# the same weights, here the true ones.


# %%
def simulate_target_error(rng, m):
    x1, x2 = shift.sample_source(rng, 2, 256)
    options = {"learner": Interpolation(), "power": 2}
    if m == math.inf:
        first_stage = fit_first_stage(x1, f(x1), target=shift, **options)
    else:
        first_stage = fit_sampled_first_stage(x1, f(x1), shift.sample_target(rng, m), **options)
    return first_stage.calibrate(x2, f(x2), shift.ratio(x2)).value - true_moment


target_sizes = [2**5, 2**8, 2**11]
target_sd = math.sqrt(mass @ (w * f(nodes) ** 4) - true_moment**2)
target_errors = {m: chapter.repeat(simulate_target_error, 900, m) for m in target_sizes}
target_rmse = {m: ev.root_mean_square(target_errors[m]) for m in target_sizes}
known_rmse = ev.root_mean_square(chapter.repeat(simulate_target_error, 300, math.inf))
table_rows = [(str(m), target_rmse[m], target_sd / m**0.5) for m in target_sizes]
ev.table(["m", "RMS error", "sd/√m"], [*table_rows, ("target known", known_rmse, 0)], digits=3)


# %% tags=["hide-input"]
def compute_scaled_rmse(extra_size):
    scaled_errors = [target_errors[m] * (m + extra_size) ** 0.5 for m in target_sizes]
    return ev.root_mean_square(np.concatenate(scaled_errors) / target_sd)


chapter.claim(
    "target_term",
    "At fixed n, the error has exponent −1/2 in m",
    ev.slope(target_sizes, list(target_rmse.values())),
    ev.equals(-0.5, tolerance=0.08),
    source="Theorem 4",
    origin="source",
)
equals_one = ev.equals(1, tolerance=0.12)
chapter.claim(
    "target_constant", "The error over sd/√m is 1", compute_scaled_rmse(0), equals_one
)
chapter.control(
    "source_points_help",
    "The error over sd/√(m + n/2) is 1, as if the first half counted as target points",
    compute_scaled_rmse(256),
    equals_one,
)

# %% [markdown]
# The plug-in estimator therefore has an error of order $r(n)$ only if the sampling error of the target
# points, of order $m^{-1/2}$, is no larger. So $m$ must be at least of order $r(n)^{-2}$. For a Lipschitz
# function in $d = 1$, that is $n^3$ unlabelled points.
#
# ## Verdicts

# %%
chapter.verdicts()

# %% [markdown]
# ## How tight is it?
#
# The term $m^{-1/2}$ is attained, with the constant of plain Monte Carlo. The corollary states only
# consistency, and we saw the rate $n^{-1/2}$ in all three of its cases. When only the weights are right,
# though, the error is several times larger.
#
# ## What breaks without a hypothesis
#
# A threshold that stays below the largest weight violates $P(w > T) \to 0$. Unless $\hat f$ is consistent,
# it leaves a bias at every sample size. Nor may the threshold be infinite, as the heavy-tailed weights
# show.
#
# ## What the numbers do not show
#
# Our right classifier is parametric, and a flexible one would converge more slowly. We tried one rate of
# growth for the threshold. The heavy-tailed weights are specified, not fitted. For your own data,
# [`plug_in`](../../book/parts/moments.md) cross-fits this estimator, chooses $T$ and gives an interval.
#
# ## Things to try
#
# :::{exercise}
# :label: double-robustness-threshold
# With only the weights right, how large must a fixed $T$ be for a limiting bias below 0.01?
# :::
#
# :::{solution} double-robustness-threshold
# :class: dropdown
# About 3, or 95% of the largest weight. Truncation lowers the weights near $x = 1$, which is also where the
# constant fit has its largest error, so even a little truncation causes bias.
#
# ```python
# assert abs(compute_limiting_bias("wrong", "right", 2.95)) > 0.01
# assert abs(compute_limiting_bias("wrong", "right", 3.05)) < 0.01
# ```
# :::
#
# :::{exercise}
# :label: double-robustness-milder-pole
# With $\hat f$ right and no truncation, how large may $a$ be in $\hat w = (1 - x)^{-a}$? Find the order of
# the largest point's term, and try $a = 1$.
# :::
#
# :::{solution} double-robustness-milder-pole
# :class: dropdown
# That term is about $n^{-1} \cdot n^{a} \cdot n^{-1}$, so it vanishes for $a < 2$. At $a = 1$ the
# weights have infinite mean, and yet the typical correction is tiny.
#
# ```python
# def simulate_correction(rng):
#     x1, x2 = shift.sample_source(rng, 2, 2048)
#     first_stage = fit_first_stage(x1, f(x1), learner=Interpolation(), target=shift, power=2)
#     return first_stage.calibrate(x2, f(x2), 1 / (1 - x2[:, 0])).value - first_stage.moment
#
#
# assert np.median(abs(chapter.repeat(simulate_correction, 50))) < 0.02
# ```
# :::
