# %% [markdown]
# # Theorem 3: truncated weights
#
# *A loose bound, whose constant can depend on the largest weight if the function has a pole.*
#
# Truncated weights satisfy Theorem 3's bound, usually with a power of $n$ to spare, if the tail
# condition is read under the target. On a Sobolev ball that contains unbounded functions, the bound
# holds for each fixed bound $B$ on the weights, but not with one constant for every $B$.
#
# ## The statement
#
# Where the target has mass and the source has little, the weight $w = p^*/p^\circ$ is huge, and one
# observation can dominate an estimate. [Zhang et al. (2025)](https://arxiv.org/abs/2506.23453) truncate the
# weights of the [two-stage estimator](two_stage_moment_rate.ipynb) at a threshold $T$. With $\hat f$
# fitted on the first half of the sample, and $g = f^q - \hat f^{\,q}$,
#
# $$
# \begin{aligned}
# H_T &= E^*[\hat f^{\,q}] \\
#   &+ \frac2n \sum_{i \in S_2} \min\{w(x_i), T\}\, g(x_i).
# \end{aligned}
# $$
#
# :::{admonition} Theorem 3 (truncated weights), as the review reports it
# :class: result
#
# Let $f \in W^{s,p}$, let the source density lie between $\underline b > 0$ and $\bar b$, and let
# $w \le B$. Let $\hat f$ meet Assumption 1, and let $r(n)$ be the power of $n$ in Theorem 2. If
# $P(w > T) \le T^{-\alpha}$, and $T$ is of order $r(n)^{-1/(\alpha+1)}$, then
#
# $$
# E|H_T - I| \lesssim \bar b\; r(n)^{\alpha/(\alpha+1)}.
# $$
#
# We also assume Theorem 2's conditions: $p \ge 2$, $q \le p \le 2q$ and $s/d > 1/p - 1/(2q)$.
# :::
#
# At a fixed $B$ the threshold soon exceeds every weight, and Theorem 2 gives more. The point of Theorem 3
# is that $B$ does not appear: the review, [Pith (2026)](https://pith.science/paper/UZ5UYZ67), calls the
# bound independent of $B$. It does not say whether $P$ is the source or the target.
#
# ## Why it is true
#
# Given the first half,
#
# $$
# \begin{aligned}
# \text{bias} &= -E^\circ[(w - T)_+\, g], \\
# \text{variance} &= \tfrac2n \operatorname{Var}^\circ\big(\min\{w, T\}\, g\big).
# \end{aligned}
# $$
#
# The truncated mass, $E^\circ (w - T)_+$, is at most $P^*(w > T)$. So the bias is at most of
# order $T^{-\alpha}$, if $g$ is bounded and the tail is that of the *target*. The standard
# deviation is at most of order $T\, r(n)$, and the theorem's $T$ makes the two equal.
#
# ## The experiment
#
# The source is uniform and $w = (1 - \gamma)\, x^{-\gamma}$. The tail exponent is then
# $\alpha = (1 - \gamma)/\gamma$ under the target, but $\alpha + 1$ under the source. These weights
# are unbounded, so they are outside the theorem. They are the limit of capped weights as $B$ grows,
# and a bound that is free of $B$ carries over to that limit. For the unbounded function we cap them.

# %% tags=["parameters"]
gamma = 0.75  # the order of the pole in w
seed = 0
effort = 1.0

# %% tags=["hide-input"]
import math

import numpy as np
from sklearn.ensemble import RandomForestRegressor

from minimaxlab import evidence as ev
from minimaxlab.moments import exponents, two_stage
from minimaxlab.moments.exponents import compute_balanced_threshold, compute_truncated_bound
from minimaxlab.moments.learners import NearestNeighbour
from minimaxlab.moments.pole_risk import compute_pole_risk
from minimaxlab.moments.shifts import CappedPowerShift, NormalShift, PowerShift
from minimaxlab.moments.stages import fit_first_stage
from minimaxlab.moments.truncation import Truncation, find_best_threshold

chapter = ev.Chapter(
    globals(),
    source="Theorem 3",
    origin="ours",
    gamma=ev.real(0.65, 0.8),
    seed=ev.SEED,
    effort=ev.EFFORT,
)

# %% [markdown]
# ### Bias and variance in closed form
#
# Take $f = 1$ and the trivial first stage $\hat f = 0$, so that $g = 1$. The weight equals $T$ at
# $x_T = ((1 - \gamma)/T)^{1/\gamma}$, and two integrals give
#
# $$
# \begin{aligned}
# E^\circ (w - T)_+ &= \gamma\, x_T^{1-\gamma}, \\
# E^\circ \min\{w, T\}^2 &= T^2 x_T \\
#   &+ (1 - \gamma)^2\, \frac{1 - x_T^{1 - 2\gamma}}{1 - 2\gamma}.
# \end{aligned}
# $$
#
# We compare these with the estimator itself, on second halves of 100 points.

# %%
shift, alpha = PowerShift(gamma), (1 - gamma) / gamma
zero_stage = fit_first_stage([0.5], [0], learner=NearestNeighbour(), target=shift, power=2)


def simulate_second_stage(rng, size, threshold):
    x = shift.sample_source(rng, size, 100)
    return zero_stage.calibrate(x, np.ones((size, 100)), shift.ratio(x), threshold).value - 1


laws = {T: Truncation(gamma, T) for T in (2, 10, 30)}
errors = {T: chapter.replicate(simulate_second_stage, 30_000, T) for T in laws}
bias = {T: ev.mean(e) for T, e in errors.items()}
variance = {T: ev.function_of_means(lambda a, b: a - b**2, e**2, e) for T, e in errors.items()}
ev.table(
    ["T", "bias: formula", "bias: simulated", "variance: formula", "variance: simulated"],
    [(T, -laws[T].truncated_mass, bias[T], laws[T].variance / 100, variance[T]) for T in laws],
    digits=3,
)

# %% tags=["hide-input"]
chapter.claim(
    "bias",
    "The bias is minus the truncated mass (largest gap)",
    ev.largest(abs(bias[T] + law.truncated_mass) for T, law in laws.items()),
    ev.equals(0, tolerance=0.012),
)
chapter.claim(
    "variance",
    "The variance is that of the closed form (largest relative gap)",
    ev.largest(abs(variance[T] / (law.variance / 100) - 1) for T, law in laws.items()),
    ev.equals(0, tolerance=0.11),
)
chapter.claim(
    "target_tail",
    "The absolute bias is at most the target's P(w > T) (largest ratio, at T = 2 and 10)",
    ev.largest(abs(bias[T]) / laws[T].target_tail for T in (2, 10)),
    ev.at_most(1),
)
chapter.control(
    "source_tail",
    "The absolute bias is at most the source's P(w > T) (their ratio, at T = 10)",
    abs(bias[10]) / laws[10].source_tail,
    ev.at_most(1),
)

# %% [markdown]
# ### The rate, under each reading of the tail
#
# Now let the first stage converge, with an error of constant sign: $g = n^{-s}$ everywhere. That meets
# Assumption 1 for smoothness $s$, and $r(n) = n^{-1/2 - s}$ at $p = 2q$. The root mean squared error still
# has a closed form, so we compute its exponent between $n = 10^{14}$ and $10^{18}$. At $s = 0$, just
# outside the theorem, this is the trivial first stage again. Each reading has its own $\alpha$, threshold
# and bound.

# %%
large_sizes = [1e14, 1e18]


def fit_asymptotic_exponent(curve):
    return ev.slope(large_sizes, [ev.numerical(curve(n)) for n in large_sizes])


def fit_bound_and_error(s, tail_exponent):
    def compute_bound(n):
        return compute_truncated_bound(n ** (-0.5 - s), tail_exponent)

    def compute_error(n):
        T = compute_balanced_threshold(n ** (-0.5 - s), tail_exponent)
        return n**-s * Truncation(gamma, T).compute_rmse(n)

    return fit_asymptotic_exponent(compute_bound), fit_asymptotic_exponent(compute_error)


tails = {"target": alpha, "source": 1 / gamma}
rates = {(P, s): fit_bound_and_error(s, tails[P]) for P in tails for s in (0, 0.1, 0.5)}
best_exponent = fit_asymptotic_exponent(
    lambda n: Truncation(gamma, find_best_threshold(gamma, n)).compute_rmse(n)
)
rate_rows = [(*key, *pair) for key, pair in rates.items()]
ev.table(["tail under the", "s", "bound's exponent", "error's exponent"], rate_rows, digits=3)

# %% tags=["hide-input"]
exponent_gaps = {key: ev.difference(error, bound) for key, (bound, error) in rates.items()}
chapter.claim(
    "rate",
    "With the target's tail, f bounded and B → ∞, the error's exponent is at most the bound's"
    " (largest difference)",
    ev.largest(exponent_gaps["target", s] for s in (0.1, 0.5)),
    ev.at_most(0, tolerance=0.002),
    origin="source",
)
chapter.claim(
    "slack",
    "For s up to 1/2, the error's exponent is the bound's minus s (largest gap)",
    ev.largest(abs(exponent_gaps["target", s] + s) for s in (0, 0.1, 0.5)),
    ev.equals(0, tolerance=0.002),
)
chapter.control(
    "source_reading",
    "With the source's tail, s = 0.1 and B → ∞, the error's exponent is at most the bound's",
    exponent_gaps["source", 0.1],
    ev.at_most(0, tolerance=0.002),
)
chapter.claim(
    "best_threshold",
    "At s = 0, the best threshold doubles the bound's exponent (their ratio)",
    ev.ratio(best_exponent, rates["target", 0][0]),
    ev.equals(2, tolerance=0.01),
)

# %% [markdown]
# Under the target the bound holds, with a factor $n^{-s}$ to spare: the bound on the bias ignores that $g$
# is small. So the target's tail must be meant. Under the source's, no constant free of $B$ exists for
# $s < \gamma/2$.
#
# The bound on the standard deviation is loose too. The second moment of $\min\{w, T\}$ grows like
# $T^{1-\alpha}$, not $T^2$. So at $s = 0$ the theorem's threshold is too low. The best one is near
# $n^{1/(1+\alpha)}$, the order of the largest weight in a sample, and does not depend on $s$. The
# theorem's does, and the two agree only at $s = 1/2$.

# %% tags=["hide-input"]
figure, axes = ev.figure()
n, T_grid = 1e8, np.geomspace(1, 1e8, 200)
bias_curve = np.array([Truncation(gamma, T).truncated_mass for T in T_grid])
sd_curve = np.sqrt([2 * Truncation(gamma, T).variance / n for T in T_grid])
axes.loglog(T_grid, np.hypot(bias_curve, sd_curve), "k", label="root mean squared error")
axes.loglog(T_grid, bias_curve, "--", label="absolute bias")
axes.loglog(T_grid, sd_curve, "-.", label="standard deviation")
axes.loglog(T_grid, T_grid / n**0.5, ":", color=ev.RED, label=r"its bound, $T\,r(n)$")
for label, T, offset in [
    ("source's tail", compute_balanced_threshold(n**-0.5, 1 / gamma), (0, 12)),
    ("target's tail", compute_balanced_threshold(n**-0.5, alpha), (34, 4)),
    ("best", find_best_threshold(gamma, n), (0, 12)),
]:
    point = (T, Truncation(gamma, T).compute_rmse(n))
    axes.plot(*point, "ko")
    axes.annotate(label, point, offset, textcoords="offset points", ha="center")
axes.set(xlabel="threshold $T$", ylabel="error", ylim=(1e-5, 2))
axes.legend(loc="lower right")
ev.show(
    figure,
    caption="The exact error at $s = 0$ and $n = 10^8$, with three thresholds. The theorem"
    " balances the bias against the dotted line, which is far above the standard deviation.",
    alt="A V-shaped error curve, whose minimum lies beyond the paper's threshold.",
)

# %% [markdown]
# ### With a fitted first stage
#
# Let $f = 1 + x$, and let $\hat f$ be the nearest-neighbour fit, so that $r(n) = n^{-3/2}$. We try the
# theorem's threshold, and the lower one $n^{1/(1+\alpha)}$. At the lower one, our own calculation of
# bias and variance gives the exponent $-1 - \alpha/(1 + \alpha)$. At the theorem's, the error is too
# heavy-tailed to average. So we bound its mean by the root mean squared error given the first half, which
# we compute by quadrature from the bias and variance above.


# %%
def compute_conditional_rmse(model, T, n):
    x, mass = shift.target_rule(2, np.union1d(model.breaks, np.geomspace(1e-12, 1, 200)))
    g, w = (1 + x[:, 0]) ** 2 - model.predict(x) ** 2, shift.ratio(x)
    terms, source_mass = np.minimum(w, T) * g, mass / w
    mean = source_mass @ terms
    return math.sqrt((mean - mass @ g) ** 2 + 2 / n * (source_mass @ terms**2 - mean**2))


def simulate_errors(rng, n):
    x1, x2 = shift.sample_source(rng, 2, n // 2)
    first_stage = fit_first_stage(x1, 1 + x1, learner=NearestNeighbour(), target=shift, power=2)
    w, T = shift.ratio(x2), compute_balanced_threshold(n**-1.5, alpha)
    H = first_stage.calibrate(x2, 1 + x2[:, 0], w, threshold=n ** (1 / (1 + alpha))).value
    rmse = compute_conditional_rmse(first_stage.model, T, n)
    return {"theorem": rmse, "lower": abs(H - true_moment), "truncates": w.max() > T}


true_moment = 1 + 2 * (1 - gamma) / (2 - gamma) + (1 - gamma) / (3 - gamma)
n_grid = [2**6, 2**12]
runs = [chapter.repeat(simulate_errors, 1400, n) for n in n_grid]
theorem_risk, lower_risk = ([ev.mean(run[k]) for run in runs] for k in ("theorem", "lower"))
risk_bounds = [compute_truncated_bound(n**-1.5, alpha) for n in n_grid]
bound_ratios = [risk / bound for risk, bound in zip(theorem_risk, risk_bounds, strict=True)]
truncation_rates = [ev.proportion(run["truncates"]) for run in runs]
ev.table(
    ["n", "RMS error, theorem's T", "over the bound", "P(any weight > T)", "error, lower T"],
    zip(
        map(str, n_grid), theorem_risk, bound_ratios, truncation_rates, lower_risk, strict=True
    ),
    digits=2,
)

# %% tags=["hide-input"]
chapter.claim(
    "bound",
    "At n = 4096 and B → ∞, the conditional RMS error is within the bound, constant 1 (ratio)",
    bound_ratios[-1],
    ev.at_most(1),
    origin="source",
)
chapter.measure("idle", "At n = 4096, P(any weight > the theorem's T)", truncation_rates[-1])
for record_check, claim_id, label, offset in [
    (chapter.claim, "true_rate", "−1", -1),
    (chapter.control, "half_the_gain", "−1/2", -0.5),
]:
    rate_statement = f"At the lower threshold, the error has exponent {label} − α/(1 + α)"
    rate_requirement = ev.equals(offset - alpha / (1 + alpha), tolerance=0.13)
    record_check(claim_id, rate_statement, ev.slope(n_grid, lower_risk), rate_requirement)

# %% [markdown]
# With a good first stage $r(n)$ is tiny, so the theorem's threshold almost always exceeds every weight.
#
# ### An unbounded function
#
# Assumption 1 makes $g$ small on average, not everywhere, and the bias depends on $g$ exactly where the
# weights are truncated. Put a pole there: $f = x^{-b}$, with $b = 0.4(1 - \gamma)$. It lies in
# $W^{s,2}$ for every $s < 1/2 - b$, and we take $s = 0.45 - b$, with $p = q = 2$. That is above
# $1/4$, as Theorem 2 requires, and gives $r(n) = n^{-2s}$.
#
# To meet the hypotheses we cap the weights at $B$, rescaled to mean 1. We do so once with $B = 20$, and
# once with $B = n^\gamma$, which a constant free of $B$ must also allow. First we check the other two
# hypotheses: the tail under the target, at every $T \ge 1$, and Assumption 1 for the nearest-neighbour fit,
# by quadrature. We use our reconstruction of that assumption, for which the review gives no range of norms
# $L^r$. No bounded fit could meet it for $r \ge 1/b$; we check $r = p = 2$ and $r = 2q = 4$.

# %%
b, pole_sizes = 0.4 * (1 - gamma), [2**7, 2**12]
s_pole, weight_bounds = 0.45 - b, [20, *(n**gamma for n in pole_sizes + large_sizes)]
capped_shifts = {B: CappedPowerShift(gamma, B) for B in weight_bounds}
tail_ratios, fitted_slopes, assumed_slopes = [], {}, {}
for B, law in capped_shifts.items():
    thresholds = np.geomspace(1, B, 400)
    tails_at_T = law.compute_moment(0, law.cap_point * (B / thresholds) ** (1 / gamma))
    tail_ratios.append(np.max(tails_at_T * thresholds**alpha))
for r in (2, 4):
    risk_pairs = [[compute_pole_risk(n // 2, b, r, k) for k in (64, 32)] for n in pole_sizes]
    fitted_slopes[r] = ev.slope(pole_sizes, [ev.refined(*pair) for pair in risk_pairs]) / r
    assumed_slopes[r] = exponents.compute_oracle_exponent(s_pole, p=2, r=r)
ev.table(
    ["hypothesis", "allowed", "computed"],
    [("tail, over its bound", 1, max(tail_ratios))]
    + [(f"error exponent, r = {r}", assumed_slopes[r], fitted_slopes[r]) for r in (2, 4)],
    digits=3,
)

# %% [markdown]
# Now we run the estimator, with the theorem's threshold. A simulation this short cannot distinguish a small
# power from a logarithm, so we add an exact lower bound. The function $\min\{f, n^b\}$ has no larger a norm
# than $f$, and gives the same data unless a point falls in $[0, 1/n]$. So on one of the two, *every*
# estimator has a risk of at least half the gap between their moments, times the probability $(1 - 1/n)^n$
# that this interval is empty. With $B = n^\gamma$, that gap is of order $n^{-(1 - \gamma - 2b)}$. Capping
# $f$ cannot increase the nearest-neighbour error, so the capped function meets Assumption 1 too.

# %%
rate_exponent = exponents.compute_rare_exponent(s_pole, p=2, q=2)


def simulate_pole_error(rng, n, B):
    x, T = shift.sample_source(rng, n), compute_balanced_threshold(n**rate_exponent, alpha)
    law = capped_shifts[B]
    H = two_stage(x, x**-b, learner=NearestNeighbour(), shift=law, power=2, threshold=T)
    return abs(H.value - law.compute_moment(-2 * b))


def compute_lower_bound(n):
    law = capped_shifts[n**gamma]
    gap = law.compute_moment(-2 * b, 1 / n) - n ** (2 * b) * law.compute_moment(0, 1 / n)
    return math.exp(n * math.log1p(-1 / n)) * gap / 2


fixed_risks = [ev.mean(chapter.repeat(simulate_pole_error, 500, n, 20)) for n in pole_sizes]
growing_risks = [
    ev.mean(chapter.repeat(simulate_pole_error, 200, n, n**gamma)) for n in pole_sizes
]
slopes = {
    "Theorem 3": fit_asymptotic_exponent(
        lambda n: compute_truncated_bound(n**rate_exponent, alpha)
    ),
    "B = 20, simulated": ev.slope(pole_sizes, fixed_risks),
    "B growing, simulated": ev.slope(pole_sizes, growing_risks),
    "B growing, lower bound": fit_asymptotic_exponent(compute_lower_bound),
}
ev.table(["error", "its exponent in n"], slopes.items(), digits=3)

# %% tags=["hide-input"]
chapter.claim(
    "tail_condition",
    "The capped weights meet the tail condition under the target (largest ratio)",
    ev.numerical(max(tail_ratios), 0.001),
    ev.at_most(1),
)
chapter.claim(
    "assumption_one",
    "On the pole, the fit meets Assumption 1 in L² and L⁴ (largest excess of its exponent)",
    ev.largest(fitted_slopes[r] - assumed_slopes[r] for r in (2, 4)),
    ev.at_most(0),
)
within_bound = ev.at_most(slopes["Theorem 3"].value, tolerance=0.002)
chapter.claim(
    "fixed_bound",
    "On an unbounded f with B = 20, the error's exponent is at most the bound's",
    slopes["B = 20, simulated"],
    within_bound,
    origin="source",
)
chapter.claim(
    "unbounded",
    "One constant serves every B and every f in a Sobolev ball (exponent of the lower bound)",
    slopes["B growing, lower bound"],
    within_bound,
    source="Theorem 3, if its constant is free of B",
    origin="source",
    expected="refuted",
)
chapter.claim(
    "unseen_interval",
    "That lower bound has exponent −(1 − γ − 2b)",
    slopes["B growing, lower bound"],
    ev.equals(gamma + 2 * b - 1, tolerance=0.001),
)
chapter.measure(
    "growing_bound",
    "On an unbounded f with B growing, the simulated error's exponent from n = 128 to 4096",
    slopes["B growing, simulated"],
)

# %% [markdown]
# At a fixed $B$ the theorem holds with slack. Only its independence of $B$ fails, and only in the worst
# case over a ball that contains unbounded functions. If the theorem's own wording lets the constant depend
# on $B$, or means the class to be bounded, nothing here contradicts it. The review's referee notices that
# the bound on the bias drops the norms of $f$ and $\hat f$. Here their $L^2$ norms under the target stay
# bounded, so a stronger norm of $f$, such as the sup norm, would have to enter.
#
# ### A random forest
#
# The paper's own experiments use a random forest as first stage. They are reported to find that plain
# Monte Carlo is better when there is no shift, that two-stage is better as $B$ grows, and that truncation
# stabilises the error. We do not know their design, so ours gives measurements and no verdict on the paper.
#
# The source is a normal law with mean 0.2 and standard deviation 0.3, restricted to $[0, 1]$. The targets
# have larger means. We take $n = 200$ and ten trees, and truncate at $T = 10$ or $T = 3$. Monte Carlo is
# the sample mean of $w\,y^q$. Forests are slow to fit, so each serves every target, and 25 second halves.


# %%
def f(x):
    return 1 + x[..., 0] ** 2 + np.sin(16 * x[..., 0]) / 5


shifts = [NormalShift((0.2, 0.3), (mean, 0.3)) for mean in (0.2, 0.4, 0.6, 0.8)]
quadrature_rules = [s.target_rule(2, np.linspace(0, 1, 513)) for s in shifts]
nodes, masses = quadrature_rules[0][0], np.array([[weights] for _, weights in quadrature_rules])


def simulate_forest_errors(rng):
    """Each estimator's errors, with a row per target and a column per second half."""
    x1, x2 = shifts[0].sample_source(rng, 100), shifts[0].sample_source(rng, 25, 100)
    w1, w2 = np.array([[s.ratio(x1)] for s in shifts]), np.array([s.ratio(x2) for s in shifts])
    forest = RandomForestRegressor(10, random_state=rng.integers(2**31))
    half_stage, full_stage = (
        fit_first_stage(x, f(x), learner=forest, target=(nodes, masses), power=2)
        for x in (x1, np.vstack([x1, x2[0]]))
    )
    monte_carlo = (w1 * f(x1) ** 2 + w2 * f(x2) ** 2).mean(axis=-1) / 2
    estimates = {"Monte Carlo": monte_carlo, "one-stage": full_stage.moment}
    for name, T in [("two-stage", math.inf), ("T = 10", 10), ("T = 3", 3)]:
        estimates[name] = half_stage.calibrate(x2, f(x2), w2, T).value
    return {name: H - masses @ f(nodes) ** 2 for name, H in estimates.items()}


forest_runs = chapter.repeat(simulate_forest_errors, 90)
mean_errors = {name: abs(forest_runs[name]).mean(axis=-1).T for name in forest_runs.dtype.names}
ev.table(
    ["mean absolute error", *(f"B = {s.bound:.3g}" for s in shifts)],
    [(name, *map(ev.mean, by_target)) for name, by_target in mean_errors.items()],
    digits=2,
)

# %% tags=["hide-input"]
for measurement_id, name, baseline, k in [
    ("forest_no_shift", "two-stage", "Monte Carlo", 0),
    ("forest_large_shift", "two-stage", "Monte Carlo", -1),
    ("forest_one_stage", "one-stage", "two-stage", -1),
    ("forest_overclipped", "T = 3", "two-stage", -1),
]:
    statement = f"At B = {shifts[k].bound:.3g}, the forest's risk ratio of {name} to {baseline}"
    risk_ratio = ev.function_of_means(np.divide, mean_errors[name][k], mean_errors[baseline][k])
    chapter.measure(measurement_id, statement, risk_ratio, source="Our set-up")
moments = [
    (forest_runs[a][:, -1] ** k).mean(-1) for a in ("T = 10", "two-stage") for k in (2, 1)
]
chapter.measure(
    "forest_steadied",
    "With our forest at the largest B, the standard deviation at T = 10 over that at T = ∞",
    ev.function_of_means(lambda a, b, c, d: np.sqrt((a - b**2) / (c - d**2)), *moments),
    source="Our set-up",
)

# %% tags=["hide-input"]
figure, axes = ev.figure(height=3.6)
colours = [ev.GREY, ev.GREEN, ev.BLUE, ev.ORANGE, ev.RED]
for j, name in enumerate(mean_errors):
    axes.boxplot(
        abs(forest_runs[name]).swapaxes(1, 2).reshape(-1, 4),
        positions=np.arange(4) + 0.16 * (j - 2),
        widths=0.13,
        whis=(10, 99),
        showfliers=False,
        patch_artist=True,
        boxprops={"facecolor": colours[j], "alpha": 0.75},
        medianprops={"color": "black"},
        label=name,
    )
axes.set(xlabel="largest weight $B$", ylabel="absolute error", yscale="log")
axes.set_xticks(range(4), labels=[f"{s.bound:.3g}" for s in shifts])
figure.legend(loc="outside lower center", ncols=3)
ev.show(
    figure,
    caption="Errors with a random forest, in the order of the legend. Boxes show the quartiles,"
    " and whiskers run from the 10th percentile to the 99th.",
    alt="Box plots of five estimators at four shifts. Monte Carlo's errors are the largest.",
)

# %% [markdown]
# Here too, two-stage is far better than Monte Carlo at large $B$, and $T = 10$ reduces its variance. On our
# function it is also better with no shift, which says nothing about the paper's function. Truncating at
# $T = 3$ does harm, because the forest tends to be too low near $x = 1$, where the large weights are.
#
# ## Verdicts

# %%
chapter.verdicts()

# %% [markdown]
# ## How tight is it?
#
# Among bounded functions, we saw the exponent attained only by the trivial first stage, and even then a
# better threshold doubles it. A consistent first stage beats the bound by a power of $n$.
#
# ## What breaks without a hypothesis
#
# For a constant free of $B$, the tail condition must hold under the target. A source tail $T^{-a}$
# gives only $\alpha = a - 1$. This matters in practice, since the weights that one observes
# are drawn from the source. A pole of $f$ where the weights are large can break the bound too.
#
# ## What the numbers do not show
#
# We have not seen the theorem's own wording, which may bound $f$ or let the constant depend on $B$. The
# rates come from one family of weights, in $d = 1$. The first stage with $g = n^{-s}$ is specified, not
# fitted. A forest is not known to meet Assumption 1, and another function or sample size might order
# the estimators differently. We chose its two thresholds after a pilot run, to show both a gain and a loss.
#
# ## Things to try
#
# :::{exercise}
# :label: truncated-weights-border
# Read the tail under the source, and take $s = \gamma/2$. Does the bound hold?
# :::
#
# :::{solution} truncated-weights-border
# :class: dropdown
# Yes, with no slack. The bound's exponent is $-(1/2 + s)/(1 + \gamma)$. The bias has exponent
# $-s - (1/2 + s)(1 - \gamma)/(1 + \gamma)$, and at $s = \gamma/2$ both are $-1/2$.
#
# ```python
# for exponent in fit_bound_and_error(gamma / 2, 1 / gamma):
#     assert abs(exponent.value + 0.5) < 0.002
# ```
# :::
#
# :::{exercise}
# :label: truncated-weights-milder-pole
# How small must $b$ be before the lower bound for $x^{-b}$ stops contradicting a constant free of $B$?
# Take $s$ as large as it can be, $1/2 - b$.
# :::
#
# :::{solution} truncated-weights-milder-pole
# :class: dropdown
# No positive $b$ is small enough. The theorem's exponent is $-(1 - 2b)(1 - \gamma)$ and the lower bound's
# is $-(1 - \gamma - 2b)$, which is higher by $2b\gamma$.
#
# ```python
# for pole_order in (0.001, 0.01, 0.1):
#     rate = 2 ** exponents.compute_rare_exponent(0.5 - pole_order, p=2, q=2)
#     bound_exponent = math.log2(compute_truncated_bound(rate, alpha))
#     assert math.isclose(gamma + 2 * pole_order - 1 - bound_exponent, 2 * pole_order * gamma)
# ```
# :::
