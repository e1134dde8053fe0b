# %% [markdown]
# # Theorem 1: the minimax lower bound for moments
#
# *The exponents hold; on a Sobolev ball, the shift can cost less than the theorem's factor.*
#
# Our computations confirm both exponents of $n$. The review is right that the class needs a radius, and
# that one construction gets its factor $B \bar b$ by scaling the function. The reported class has no
# radius, so we add one. For bounded functions the shift then multiplies the error by $B^{1/2 + 1/p}$, which
# is less than $B$ when $p > 2$.
#
# ## The statement
#
# We keep the notation of the [two-stage estimator](two_stage_moment_rate.ipynb).
# [Zhang et al. (2025)](https://arxiv.org/abs/2506.23453) say that no estimator converges faster. The review
# through which we know the paper, [Pith (2026)](https://pith.science/paper/UZ5UYZ67), says that this
# is not proved. We rebuild the constructions and compute.
#
# :::{admonition} Theorem 1 (the minimax lower bound), as the review reports it
# :class: result
#
# Let $f \in W^{s,p}$ with $p \ge 2$ and $q \le p \le 2q$. Let the source density lie between
# $\underline b > 0$ and $\bar b$, and let the likelihood ratio be at most $B$. Every estimator $H$ of
# $I = E^*[f^q]$ has, in the worst case,
#
# $$
# E|H - I| \gtrsim B\, \bar b\; r(n),
# $$
#
# where $r(n)$ is the larger of
#
# $$
# n^{-q(s/d - 1/p) - 1}, \quad n^{-1/2 - s/d}.
# $$
# :::
#
# ## Why there are two exponents
#
# **Case I, a spike.** Concentrate the whole Sobolev norm on one cell of volume $1/(200n)$. With high
# probability no observation falls in it, and then the data are the same as under $f = 0$. No estimator can
# be accurate for both functions. This gives the first exponent.
#
# **Case II, signed bumps.** Put a low bump with a random sign in each of about $n$ cells. The signs in
# the empty cells stay unknown, and their sum is of order $\sqrt n$. This gives the second.
#
# Equating the two, the spike is the harder when $s/d < (2q - p)/(2p(q - 1))$. At $p = q = 2$ that is
# $s/d < 1/2$, where the class contains unbounded functions.
#
# ## The experiment
#
# We take $q = 2$ throughout.

# %% tags=["parameters"]
integrability = 4.0  # p, for the dependence on B
singularity = 0.2  # β, the order of the fixed function's pole
seed = 0
effort = 1.0

# %% tags=["hide-input"]
import math

import numpy as np

from minimaxlab import evidence as ev
from minimaxlab.moments import exponents, shifts, two_stage
from minimaxlab.moments.hard_instances import SignedBumpFamily, Spike
from minimaxlab.moments.learners import Interpolation, NearestNeighbour
from minimaxlab.moments.tent_prior import TentPrior
from minimaxlab.numerics.quadrature import build_gauss_rule

chapter = ev.Chapter(
    globals(),
    source="Theorem 1",
    origin="ours",
    integrability=ev.real(3, 4),
    singularity=ev.real(0.18, 0.24),
    seed=ev.SEED,
    effort=ev.EFFORT,
)

# %% [markdown]
# ### Where each exponent dominates
#
# Each construction gives a computable lower bound on the risk of *every* estimator. For the spike it is
# half its moment, times the probability that its cell is empty. For the bumps we use a prior of our own,
# $f = 1 + \sum_j \pm\,\text{tent}_j$ with $\|\nabla f\|_p = 1$ and Rademacher signs. Its Bayes risk follows
# exactly from the law of the number of empty cells. We fix $s = 1$, $p = 2$ and $B = 4$, and vary $d$.


# %%
def fit_exponent(x, values):
    return ev.slope(x, [ev.numerical(value, 1e-10 * value) for value in values])


size_grids = {1: [1024, 4096], 2: [32**2, 64**2], 3: [10**3, 16**3], 4: [6**4, 8**4]}
spike_slopes, bump_slopes, spike_theory, bump_theory = {}, {}, {}, {}
for d, grid in size_grids.items():
    spike_slopes[d] = fit_exponent(grid, [Spike(n, d, 4).risk_bound for n in grid])
    bump_slopes[d] = fit_exponent(grid, [TentPrior(n, 4, 2, d).bayes_risk for n in grid])
    spike_theory[d] = exponents.compute_rare_exponent(1 / d, p=2, q=2)
    bump_theory[d] = exponents.compute_regular_exponent(1 / d)
ev.table(
    ["d", "spike: theorem", "spike: computed", "bumps: theorem", "bumps: computed"],
    [(d, spike_theory[d], spike_slopes[d], bump_theory[d], bump_slopes[d]) for d in size_grids],
    digits=3,
)

# %% [markdown]
# A spike depends on $n$, but the first exponent also occurs for a single, fixed function. The function
# $x^{-\beta}$ has smoothness just below $s = 1/2 - \beta$ at $p = 2$, where the spike is the harder case.
# We run the two-stage estimator on it. Its errors have heavy tails, so we take their geometric mean.


# %%
def simulate_pole_error(rng, n):
    shift, power = shifts.BoxShift(2), 1 - 2 * singularity
    x = shift.sample_source(rng, n)
    H = two_stage(x, x**-singularity, learner=NearestNeighbour(), shift=shift, power=2, rng=rng)
    return abs(H.value - 2 * 0.5**power / power)


sample_sizes, s_pole = [2**6, 2**12], 0.5 - singularity
log_errors = [np.log(chapter.repeat(simulate_pole_error, 2000, n)) for n in sample_sizes]
pole_slope = ev.slope(sample_sizes, [ev.function_of_means(np.exp, run) for run in log_errors])

# %% tags=["hide-input"]
for claim_id, case, slopes, expected in [
    ("spike_exponent", "I", spike_slopes, spike_theory),
    ("ripple_exponent", "II", bump_slopes, bump_theory),
]:
    chapter.claim(
        claim_id,
        f"In d = 1 to 4, Case {case}'s lower bound has the theorem's exponent (largest gap)",
        ev.largest(abs(slopes[d] - expected[d]) for d in size_grids),
        ev.equals(0, tolerance=0.005),
        origin="source",
    )
chapter.control(
    "one_exponent",
    "In d = 3, Case I's bound has exponent −1/2 − s/d as well",
    spike_slopes[3],
    ev.equals(bump_theory[3], tolerance=0.005),
)
chapter.claim(
    "pole",
    "On one fixed function with a pole, the typical two-stage error has Case I's exponent",
    pole_slope,
    ev.equals(exponents.compute_rare_exponent(s_pole, p=2, q=2), tolerance=0.085),
)
chapter.control(
    "pole_regular",
    "On that function, it has Case II's exponent",
    pole_slope,
    ev.equals(exponents.compute_regular_exponent(s_pole), tolerance=0.085),
)

# %% tags=["hide-input"]
figure, axes = ev.figure()
s_range, s_values = np.array([0.2, 1.05]), [1 / d for d in size_grids]
axes.axvspan(0.2, 0.5, color=ev.RED, alpha=0.07, lw=0)
axes.plot(s_range, -2 * s_range, color=ev.RED, lw=1, label="spike, $-2s/d$")
axes.plot(s_range, -0.5 - s_range, "--", color=ev.BLUE, lw=1, label="bumps, $-1/2 - s/d$")
ev.plot(axes, s_values, list(spike_slopes.values()), color=ev.RED, label="Case I")
ev.plot(axes, s_values, list(bump_slopes.values()), marker="s", mfc="none", label="Case II")
ev.plot(axes, [s_pole], [pole_slope], color="k", marker="D", label=r"error on $x^{-\beta}$")
axes.text(0.35, -2.05, "the spike is harder", ha="center")
axes.text(0.68, -2.05, "the bumps are harder", ha="center")
axes.set(xlabel="$s/d$", ylabel="exponent of $n$", xlim=s_range)
axes.legend(loc="upper right")
ev.show(
    figure,
    caption="The theorem's two exponents at $p = q = 2$ (lines), and what we computed (points)."
    " The higher line is the slower rate, and so determines $r(n)$.",
    alt="Two falling lines that cross at one half, with computed points lying on each.",
)

# %% [markdown]
# ### The review's three objections
#
# **The class has no radius.** It then contains $cf$ for every $c$, and Case I's lower bound grows as
# $c^q$. So the worst-case error is infinite. This is right, and needs no experiment. The repair is
# to work on a ball of radius $R$, and multiply every bound by $R^q$.
#
# **Does the spike fit?** In Case I the target has density $B$ on a cube of volume $1/B$, and the
# proof integrates the spike as if that cube covered its cell. The review's summary says that this
# forces $B \ge 200n$. Its own referee's report reverses that: the condition is $B \le 200n$. We
# divide the true moment by the proof's, at $200n = 20{,}000$.

# %%
spikes = [Spike(100, bound=B) for B in (1, 10, 20_000, 40_000, 200_000)]
moment_ratios = {f"{spike.bound:,}": spike.moment / spike.reported_moment for spike in spikes}
ev.table(["B", "true moment over the proof's"], moment_ratios.items())

# %% [markdown]
# The referee's version is the right one, and Case I holds for fixed $B$ and large $n$. As the
# referee adds, $w \le B$ needs a source of density at least 1 on the cube. The uniform one suffices.
#
# **The factor comes from scaling.** In Case II the source and the target are both uniform, so there is no
# shift at all. The factor $B \bar b$ enters because the functions are multiplied by $(B \bar b)^{1/q}$.
# Here are their norm, and the change in $I$ when one sign flips, which sets the size of the bound.

# %%
alternating_signs, table_rows = np.resize([1.0, -1.0], 200), []
flipped_signs = np.append(-1.0, alternating_signs[1:])
for bumps in map(SignedBumpFamily, (1, 4, 16, 64)):
    norm = bumps.compute_norm(alternating_signs)
    change = bumps.compute_moment(alternating_signs) - bumps.compute_moment(flipped_signs)
    table_rows.append((bumps.scale, norm, change, change / norm**2))
ev.table(["B·b̄", "norm", "change in I", "the same, scaled into the unit ball"], table_rows)

# %% [markdown]
# The review is right. On a ball, this construction gives the exponent of $n$ and no factor. Case I gets its
# $\bar b$ in the same way, from a height multiplied by $\bar b^{1/q}$. Its $B$ does come from the target.
#
# ### What does the shift cost on a ball?
#
# Neither source says, so the rest is *ours*, and refutes nothing in them. Let the target be uniform on a
# set of volume $1/B$, and concentrate the whole norm there. The tents are then $B^{1/p}$ times steeper.
# Only $n/B$ of them carry the target's mass, so their mean sign is larger by $\sqrt B$. That suggests
#
# $$
# B^{1/2 + 1/p}\; n^{-1/2 - s/d}.
# $$
#
# We compare the exact Bayes risk with the error of the two-stage estimator, on functions drawn from the
# same prior. As a check on the exact value, we simulate the Bayes estimator too. Then we fix $B = 4$, and
# raise the source's density on the target's support, which is now $\bar b$. The tents get steeper but
# narrower, and the same argument gives a factor $\bar b^{1/p - s/d}$.


# %%
def simulate_tent_errors(rng, bound, p, density):
    prior, shift = TentPrior(1024, bound, p, density=density), shifts.BoxShift(bound, density)
    signs, x = prior.sample_signs(rng), shift.sample_source(rng, 1024)
    y, moment = prior(x, signs), prior.compute_moment(signs)
    H = two_stage(x, y, learner=Interpolation(), shift=shift, power=2, rng=rng).value
    H_bayes = prior.compute_bayes_estimate(x, y)
    return {"two-stage": abs(H - moment), "Bayes": abs(H_bayes - moment)}


p, factors = integrability, np.array([1, 8, 64])
sweeps = {
    "B, at p = 2": [(B, 2, 1) for B in factors.tolist()],
    f"B, at p = {p:g}": [(B, p, 1) for B in factors.tolist()],
    f"b̄, at p = {p:g}": [(4, p, b) for b in factors.tolist()],
}
settings = [setting for sweep in sweeps.values() for setting in sweep]
# The endpoints of a sweep determine its slope, so they get most of the replications.
runs = {k: chapter.repeat(simulate_tent_errors, 100 if 8 in k else 800, *k) for k in settings}
mean_errors = {setting: ev.mean(run["two-stage"]) for setting, run in runs.items()}
bayes_risks = {(B, p, b): TentPrior(1024, B, p, density=b).bayes_risk for B, p, b in settings}

slopes_in_B = [math.log2(exponents.compute_shift_factor(2, r)) for r in (2, p)]
predicted_slopes = [*slopes_in_B, 1 / p - 1]
bayes_slopes = [fit_exponent(factors, [bayes_risks[k] for k in s]) for s in sweeps.values()]
error_slopes = [ev.slope(factors, [mean_errors[k] for k in s]) for s in sweeps.values()]
ev.table(
    ["exponent of", "Theorem 1", "ours", "Bayes risk", "two-stage error"],
    zip(sweeps, [1, 1, 1], predicted_slopes, bayes_slopes, error_slopes, strict=True),
    digits=3,
)

# %% tags=["hide-input"]
for claim_id, name, relation, requirement in [
    ("bayes_risk", "Bayes", "1", ev.equals(1, tolerance=0.09)),
    ("above_floor", "two-stage", "at least 1", ev.at_least(1)),
]:
    statement = f"The {name} error over the exact Bayes risk is {relation} (all settings)"
    risk_ratios = np.concatenate([runs[k][name] / bayes_risks[k] for k in settings])
    chapter.claim(claim_id, statement, ev.mean(risk_ratios), requirement)
chapter.claim(
    "floor_exponents",
    "The Bayes risk has our exponents in B and b̄ (largest gap)",
    ev.largest(abs(a - b) for a, b in zip(bayes_slopes, predicted_slopes, strict=True)),
    ev.equals(0, tolerance=0.02),
)
statements = {
    "price_at_two": "At p = 2, the two-stage error is linear in B (its exponent)",
    "price_of_shift": f"At p = {p:g}, the two-stage error's exponent in B is 1/2 + 1/p",
    "price_of_density": f"At p = {p:g}, the two-stage error's exponent in b̄ is 1/p − 1",
}
for claim_id, slope, expected in zip(statements, error_slopes, predicted_slopes, strict=True):
    chapter.claim(claim_id, statements[claim_id], slope, ev.equals(expected, tolerance=0.085))
for claim_id, statement, index, expected in [
    ("linear_in_bound", f"At p = {p:g}, on the tent prior, the error is linear in B", 1, 1),
    ("narrower_only", "Its exponent in b̄ is −1, as if the tents got no steeper", 2, -1),
]:
    chapter.control(claim_id, statement, error_slopes[index], ev.equals(expected, 0.085))

# %% tags=["hide-input"]
figure, panels = ev.figure(3, height=3.0)
xlabels = ["$B$", "$B$", r"$\bar b$"]
for axes, sweep, xlabel in zip(panels, sweeps.values(), xlabels, strict=True):
    ev.plot(axes, factors, [mean_errors[k] for k in sweep], label="two-stage error")
    axes.loglog(factors, [bayes_risks[k] for k in sweep], "k", lw=1, label="exact Bayes risk")
    reference_line = float(mean_errors[sweep[0]]) * factors
    axes.loglog(factors, reference_line, ":", color=ev.RED, label="slope 1, as in Theorem 1")
    axes.set(xlabel=xlabel, title=f"$p = {sweep[0][1]:g}$")
    axes.set_xticks(factors, labels=factors)
    axes.set_xticks([], minor=True)
panels[0].set_ylabel("mean absolute error")
figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=3)
ev.show(
    figure,
    caption="Errors on the tent prior at $n = 1024$, with 99.9% intervals. No estimator can go"
    " below the black line, which has no fitted constant. A higher source density on the"
    " target's support makes this problem easier.",
    alt="Three log-log panels. Errors parallel the Bayes risk, with slope one only at p = 2.",
)

# %% [markdown]
# One prior cannot show that no function in the ball is harder. Hölder's inequality can. Since
# $w \le B$ and $E^\circ[w] = 1$, the norms of every $g$ under the source satisfy
#
# $$
# \|wg\|_2 \le B^{1/2 + 1/p}\, \|g\|_p.
# $$
#
# With $g = f^q - \hat f^{\,q}$, the left side bounds the two-stage error, times $\sqrt{n/2}$. The norm on
# the right is the first stage's error, which does not depend on the target. So for bounded $f$ the cost is
# *at most* $B^{1/2 + 1/p}$. The source enters through at most $\bar b^{1/p}$, if its minimum density is
# fixed. We check the inequality on four shifts, each with its worst $g$, a power of $w$.


# %%
def compute_holder_ratio(shift, bound):
    nodes, weights = build_gauss_rule(8, 64)
    w, mass = shift.ratio(nodes[:, None]), weights * shift.source(nodes[:, None])
    g = w ** (2 / (p - 2))
    upper_bound = exponents.compute_shift_factor(bound, p) * (mass @ g**p) ** (1 / p)
    return ev.numerical((mass @ (w * g) ** 2) ** 0.5 / upper_bound, 1e-10)


normal_shift = shifts.NormalShift((0.2, 0.3), (0.6, 0.3))
holder_examples = [
    ("polynomial", shifts.PolynomialShift(1), 2.25),
    ("exponential", shifts.ExponentialShift(3), 3 / -math.expm1(-3)),
    ("normal", normal_shift, normal_shift.bound),
    ("uniform on a set", shifts.BoxShift(16), 16),
]
holder_rows = [(name, B, compute_holder_ratio(shift, B)) for name, shift, B in holder_examples]
ev.table(["shift", "B", "left side over right"], holder_rows)

# %% tags=["hide-input"]
chapter.claim(
    "holder",
    "Our bound on ‖wg‖₂ holds, and is attained (largest ratio of its two sides)",
    ev.largest(ratio for _, _, ratio in holder_rows),
    ev.equals(1, tolerance=1e-6),
)
chapter.control(
    "smaller_power",
    "That holds with the exponent of B lowered by 0.01",
    ev.largest(ratio * B**0.01 for _, B, ratio in holder_rows),
    ev.at_most(1, tolerance=1e-6),
)

# %% [markdown]
# ## Verdicts

# %%
chapter.verdicts()

# %% [markdown]
# ## How tight is it?
#
# In $n$, it is tight. Both exponents hold on a ball, and the two-stage estimator attains them. On
# the tent prior its risk is within a small constant factor of the Bayes risk.
#
# In $B$, it is right at $p = 2$ and for the spike, whose moment is proportional to $B$. On a ball,
# for $p > 2$ and bounded functions, a factor $B$ is too large to be a lower bound, though it remains
# a valid upper bound. We found nothing on a ball to support a factor $\bar b$.
#
# ## What breaks without a hypothesis
#
# Without a radius, the minimax risk is infinite, and the theorem is true but vacuous. Once $B$
# exceeds $200n$, the target no longer covers the spike, and the proof's integral is too large.
#
# ## What the numbers do not show
#
# We have seen only fragments of the proof. The constructions are as the review reports them, with a bump of
# our own choosing. The lower bounds are computed at $s = 1$ and $q = 2$ only. Our rate in $B$ rests on a
# short argument and these computations, and assumes $B \le n$. We did not measure it for unbounded
# functions with $p > 2$.
#
# ## Things to try
#
# :::{exercise}
# :label: moment-lower-bound-lipschitz
# What does the shift cost for a Lipschitz function? Vary $B$ in `TentPrior(2048, B, math.inf).bayes_risk`.
# :::
#
# :::{solution} moment-lower-bound-lipschitz
# :class: dropdown
# It costs $\sqrt B$. With $p = \infty$ the tents cannot get steeper, and only the larger mean sign is left.
#
# ```python
# risks = [TentPrior(2048, B, math.inf).bayes_risk for B in (1, 4, 16)]
# assert abs(fit_exponent([1, 4, 16], risks).value - 0.5) < 0.005
# ```
# :::
#
# :::{exercise}
# :label: moment-lower-bound-limit
# At $p = 2$, multiply the Bayes risk by $n^{3/2}/B$ and let $n$ grow. Explain the limit $(2\pi e)^{-1/2}$.
# :::
#
# :::{solution} moment-lower-bound-limit
# :class: dropdown
# A cell is empty with probability $1/e$, so about $N = n/(eB)$ signs are unobserved. Their sum has mean
# absolute value $\sqrt{2N/\pi}$, and each contributes $B^{3/2}/(2n^2)$ to the moment. Multiply the two.
#
# ```python
# prior, N = TentPrior(2048, 8, 2), 2048 / (math.e * 8)
# assert math.isclose(prior.sign_effect, 8**1.5 / (2 * 2048**2))
# assert abs(prior.sign_effect * (2 * N / math.pi) ** 0.5 / prior.bayes_risk - 1) < 0.002
# ```
# :::
