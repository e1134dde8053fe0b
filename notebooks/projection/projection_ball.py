# %% [markdown]
# # Proposition 1: the projection ball
#
# *The ball covers, if a separate sample picks the model.*
#
# The confidence ball has nominal coverage at every sample size, whichever model a training sample picks. On
# an ordinary design its radius is about five times what that coverage needs. Yet there are designs on which
# it fails if the radius is cut by a tenth, or if there is no separate training sample.
#
# ## The statement
#
# A treatment effect $\tau(x)$ can be too intricate to estimate. An [unsigned note
# (n.d.)](../../book/bibliography.md) takes a simpler target: its best approximation $\tau_K = b'\beta$ by
# $K$ basis functions $b(x)$. Here $\beta = G^{-1}E[b\tau]$, and $G = E[bb']$ is the Gram matrix. An
# observation is $(X, W, Y)$: covariate, treatment and outcome. With $e(X)$ for the propensity, estimate
# $\beta$ from $n$ evaluation observations by
#
# $$
# \begin{gathered}
# \hat\beta = G^{-1}\frac1n\sum_{i=1}^n b(X_i) Z_i, \\
# Z = \frac{WY}{e(X)} - \frac{(1-W)Y}{1-e(X)}.
# \end{gathered}
# $$
#
# :::{admonition} Proposition 1 (the projection ball)
# :class: result
#
# Let the evaluation observations be independent and identically distributed, and independent of a training
# sample that chooses $K$. Assume consistency and ignorability, $|Y| \le B$ and
# $\epsilon \le e \le 1 - \epsilon$. Let $e$ be known, and let $G$ be known and positive definite for every
# candidate $K$. Put $A = B/\epsilon$. Given the training sample, with probability at least $1 - \eta$,
#
# $$
# \|\hat\beta - \beta\|_G \le r = A\sqrt{\frac{K}{n\eta}}.
# $$
# :::
#
# Here $\|v\|_G^2 = v'Gv$, which is the squared $L^2$ norm of the function $b'v$.
#
# ## Why it is true
#
# The score $Z$ has conditional mean $\tau(X)$, so $\hat\beta$ is an unbiased average. Its scaled squared
# error $T = n\|\hat\beta - \beta\|_G^2$ has mean
#
# $$
# \begin{aligned}
# E\,T &= \operatorname{tr}\{G^{-1}\operatorname{Var}(bZ)\} \\
# &= E[Z^2\, b'G^{-1}b] - \|\tau_K\|_2^2 \\
# &\le A^2K,
# \end{aligned}
# $$
#
# because $|Z| \le A$ and $b'G^{-1}b$ has mean $K$. Markov's inequality does the rest. Given the training
# sample, $K$ is a constant, so no union bound over models is needed.
#
# ## The experiment
#
# Outcomes are $\pm1$, so $B = 1$, and $X$ takes finitely many values. A sample is then just a table of
# counts, and one multinomial draw makes it, however large $n$ is.

# %% tags=["parameters"]
miss_level = 0.1  # η
candidates = 50  # J, the number of nested models from which K is chosen
seed = 0
effort = 1.0

# %% tags=["hide-input"]
import itertools
import math
from fractions import Fraction

import numpy as np
from numpy.polynomial.legendre import legvander
from scipy.special import chdtrc, chdtri

from minimaxlab import evidence as ev
from minimaxlab.numerics.quadrature import build_gauss_rule
from minimaxlab.projection.ball import ball_radius, mean_square, reuse_factor, weighted_score
from minimaxlab.projection.bases import Projection, build_indicator_basis
from minimaxlab.projection.laws import FiniteLaw
from minimaxlab.projection.spikes import NestedSpikes, compute_spike_miscoverage

chapter = ev.Chapter(
    globals(),
    source="Proposition 1",
    miss_level=ev.real(0.05, 0.2),
    candidates=ev.whole(10, 80),
    seed=ev.SEED,
    effort=ev.EFFORT,
)
max_alpha = ev.at_most(miss_level)

# %% [markdown]
# ### The mean square, exactly
#
# Let $X$ take the values 0, 1 and 2, and fit a line. An observation has 12 possible values, so we can list
# all $12^n$ samples and average $T$ over them in fractions.

# %%
exact_law = FiniteLaw(
    np.array([3, 2, 1]) * Fraction(1, 6),
    propensity=np.array([4, 10, 15]) * Fraction(1, 20),
    control_mean=np.array([0, -2, 1]) * Fraction(1, 4),
    treated_mean=np.array([2, 2, -1]) * Fraction(1, 4),
)
line_model = Projection(exact_law, np.array([[1, 0], [1, 1], [1, 2]]))


def average_over_samples(n):
    samples = np.array(list(itertools.product(range(12), repeat=n)))
    counts = np.eye(12, dtype=int)[samples].sum(axis=1).reshape(-1, 3, 4)
    probabilities = exact_law.probabilities.ravel()[samples].prod(axis=1)
    return (
        n * probabilities @ line_model.compute_squared_error(counts, weighted_score(exact_law))
    )


averages, formula = [average_over_samples(n) for n in (1, 2, 3)], mean_square(line_model).item()
ev.table(["n = 1", "n = 2", "n = 3", "the formula"], [map(str, [*averages, formula])])

# %% tags=["hide-input"]
max_gap = ev.exact(max(abs(average - formula) for average in averages))
chapter.claim("identity", "For n ≤ 3, E T equals the formula (gap)", max_gap, ev.equals(0))
raw_error = ev.exact(
    formula + line_model.compute_squared_norm(line_model.target).item() - averages[-1]
)
chapter.control("uncentred", "So it does if uncentred", raw_error, ev.equals(0))

# %% [markdown]
# ### An ordinary design
#
# Now take a smooth effect, $\epsilon = 0.2$, a polynomial basis and $n = 200$. The nodes of a Gauss rule
# stand in for a uniform covariate.

# %%
x, mass = build_gauss_rule(20)
e, m0, tau = 0.2 + 0.6 * x, 0.2 * x - 0.3, 0.2 + 0.5 * np.sin(2 * np.pi * x)
smooth_law = FiniteLaw(mass, propensity=e, control_mean=m0, treated_mean=m0 + tau)
models = {k: Projection(smooth_law, legvander(2 * x - 1, k - 1)) for k in (1, 2, 4, 8)}


def compute_radius(k, n, overlap=0.5):
    return ball_radius(score_bound=1 / overlap, dimension=k, n=n, miss_level=miss_level)


def draw_smooth_errors(rng, size):
    counts, score = smooth_law.draw_counts(rng, size, n=200), weighted_score(smooth_law)
    return {str(k): model.compute_squared_error(counts, score) for k, model in models.items()}


smooth_runs = chapter.replicate(draw_smooth_errors, 18_000)
mc_mse, exact_mse, ratios, summary = {}, {}, {}, []
for k, model in models.items():
    errors, r_k = np.sqrt(smooth_runs[str(k)]), compute_radius(k, 200, overlap=0.2)
    mc_mse[k], exact_mse[k] = ev.mean(200 * errors**2), float(mean_square(model))
    ratios[k] = ev.ratio(ev.numerical(r_k), ev.quantile(errors, 1 - miss_level))
    summary.append((k, exact_mse[k], mc_mse[k], 25 * k, sum(errors > r_k), ratios[k].value))
header = [
    "K",
    "E T, formula",
    "E T, simulated",
    "A²K",
    "not covered",
    "r over the radius needed",
]
ev.table(header, summary, digits=3)

# %% tags=["hide-input"]
no_gap = ev.equals(0, tolerance=0.08)
relative_gap = ev.largest(abs(mc_mse[k] / exact_mse[k] - 1) for k in models)
chapter.claim("mean_square", "Simulated E T equals the formula (gap)", relative_gap, no_gap)
b = models[4].basis
raw_trace = mass @ ((b**2).sum(axis=1) / e / (1 - e)) - np.sum((mass * tau @ b) ** 2)
raw_gap = abs(mc_mse[4] / raw_trace - 1)
chapter.control("no_gram", "At K = 4 it equals the trace without G⁻¹", raw_gap, no_gap)
moment_ratio = ev.largest(mc_mse[k] / (25 * k) for k in models)
chapter.claim("moment_bound", "E T/(A²K) is at most 1", moment_ratio, ev.at_most(1))
chapter.measure("too_wide", "At K = 4, r over the radius that just covers", ratios[4])

# %% [markdown]
# The last column compares $r$ with the radius that would have miscoverage exactly $\eta$. The ball is
# several times that wide, for two reasons. The first can be removed. The score is as large as $B/e$ only
# with probability $e$, and so
#
# $$
# \begin{aligned}
# E[Z^2 \mid X] &\le \frac{B^2}{e} + \frac{B^2}{1-e} \\
# &\le \frac{B^2}{\epsilon(1-\epsilon)}.
# \end{aligned}
# $$
#
# This constant, which is ours, can replace $A^2$ in the proof. The radius then grows as $\epsilon^{-1/2}$,
# where the note's grows as $\epsilon^{-1}$. No smaller constant will do: a law with $e = \epsilon$ and no
# effect attains it. We sum $T$ over every sample of size one.


# %%
def compute_worst_case(overlap):
    """E T/K, for K = 4."""
    law = FiniteLaw(mass, propensity=overlap)
    counts = np.eye(law.probabilities.size).reshape(-1, *law.probabilities.shape)
    errors = Projection(law, b).compute_squared_error(counts, weighted_score(law))
    return law.probabilities.ravel() @ errors / 4


worst_case = {eps: compute_worst_case(eps) for eps in (0.5, 0.2, 0.05, 0.01)}
ev.table(
    ["ε", "worst E T/K", "1/(ε(1 − ε))", "the note's A²", "the radius can be divided by"],
    [(e, t, 1 / (e * (1 - e)), e**-2, 1 / (e * math.sqrt(t))) for e, t in worst_case.items()],
)

# %% tags=["hide-input"]
chapter.claim(
    "best_constant",
    "With e = ε and no effect, E T is K/(ε(1 − ε)) (largest relative gap)",
    ev.numerical(max(abs(t * e * (1 - e) - 1) for e, t in worst_case.items()), 1e-13),
    ev.equals(0, tolerance=1e-9),
    origin="ours",
)
saving = ev.numerical(100 / math.sqrt(worst_case[0.01]))
chapter.measure("overlap_saving", "At ε = 0.01, r over the radius with our constant", saving)

# %% [markdown]
# ### Where the radius is nearly sharp
#
# The second reason is Markov's inequality. From here on $e = 1/2$, so that $A = 2$ and the first reason is
# gone. With no effect and $K$ equal cells, $T/A^2$ is nearly $\chi^2_K$, and a much smaller ball would do.


# %%
def draw_null_errors(rng, size, k):
    law = FiniteLaw(np.full(k, 1 / k), propensity=0.5)
    projection = Projection(law, build_indicator_basis(np.arange(k) / k, k))
    counts = law.draw_counts(rng, size, n=10_000)
    return np.sqrt(projection.compute_squared_error(counts, weighted_score(law)))


def compute_normal_radius(k, n):
    return 2 * math.sqrt(chdtri(k, miss_level) / n)


null_errors = {k: chapter.replicate(draw_null_errors, 4000, k) for k in (1, 4, 16, 64)}

# %% [markdown]
# But the proposition allows any basis. Take $K = 1$ and a *spike*: the indicator of a set of small mass
# $p$, scaled by $p^{-1/2}$. Most samples have no observation in it, and estimate $\beta = 0$ perfectly.
# Tune $p$ so that a single observation moves the estimate just outside the ball. Then $T$ is nearly always
# zero or just too large, which is Markov's worst case. The miscoverage probability is a finite sum.


# %%
def tune_mass(r, n):
    """One observation in the spike moves the estimate by 2/(n√p), which is just over r."""
    return 0.99 * (2 / (n * r)) ** 2


spike_rates = {"the note's radius": [], "0.9 times it": [], "the χ² radius": []}
for n in (1, 100, 10_000):
    rules = compute_radius(1, n), 0.9 * compute_radius(1, n), compute_normal_radius(1, n)
    for name, r in zip(spike_rates, rules, strict=True):
        spike_rates[name].append(compute_spike_miscoverage(n=n, mass=tune_mass(r, n), radius=r))
spike_table = [(name, *values) for name, values in spike_rates.items()]
ev.table(["miscoverage", "n = 1", "n = 100", "n = 10,000"], spike_table, digits=3)


def search_spikes(factor):
    """The worst spike for `factor` times the note's radius, over n ≤ 300 and every mass."""

    def compute_miscoverage(n, mass):
        return compute_spike_miscoverage(n=n, mass=mass, radius=factor * compute_radius(1, n))

    domain = {"n": ev.whole(1, 300), "mass": ev.real(1e-6, 1)}
    return ev.search_maximum(compute_miscoverage, domain, evaluations=1500)


# %% tags=["hide-input"]
chapter.claim(
    "chi_square",
    "With 16 equal cells the χ² ball, which is smaller, has miscoverage η",
    ev.mean(null_errors[16] > compute_normal_radius(16, 10_000)),
    ev.equals(miss_level, tolerance=0.125 * math.sqrt(miss_level)),
    origin="ours",
)
scaled_alpha, raw_alpha = (
    ev.mean(null_errors[64] > compute_radius(k, 10_000)) for k in (64, 1)
)
chapter.claim(
    "many_cells", "On 64 cells the note's miscoverage is at most η", scaled_alpha, max_alpha
)
chapter.control("no_dimension", "So it is without the factor √K", raw_alpha, max_alpha)
r_alphas, low_alphas, z_alphas = (
    [ev.numerical(p, 1e-9) for p in row] for row in spike_rates.values()
)
chapter.claim("spike", "On a tuned spike it is ≤ η, at each n", ev.largest(r_alphas), max_alpha)
chapter.control(
    "nine_tenths", "So it is with radius 0.9·r, at n = 100", low_alphas[1], max_alpha
)
chapter.claim(
    "any_spike",
    "It is ≤ η on every spike, for n ≤ 300",
    search_spikes(1),
    ev.at_most(miss_level, 1e-9),
)
chapter.control(
    "any_spike_smaller", "So it is with radius 0.98·r", search_spikes(0.98), max_alpha
)
chapter.control(
    "normal_radius", "So it is for the χ² ball, at n = 10,000", z_alphas[2], max_alpha
)

# %% tags=["hide-input"]
figure, (left, right) = ev.figure(2)
dimensions = np.unique(np.geomspace(1, 256, 40).round())
predicted_ratios = [compute_radius(k, 1) / compute_normal_radius(k, 1) for k in dimensions]
left.semilogx(dimensions, predicted_ratios, label=r"$\chi^2$ theory")
quantiles = {k: np.quantile(errors, 1 - miss_level) for k, errors in null_errors.items()}
measured_ratios = [compute_radius(k, 10_000) / quantile for k, quantile in quantiles.items()]
left.plot(list(null_errors), measured_ratios, "o", label="simulated")
left.axhline(miss_level**-0.5, color="black", lw=1, label=r"limit $1/\sqrt{\eta}$")
left.set(xlabel="equal cells $K$", ylabel="$r$ over the radius needed", ylim=(1, None))
left.set_xticks([1, 4, 16, 64, 256], labels=[1, 4, 16, 64, 256])
left.set_xticks([], minor=True)
left.legend(loc="lower right")
masses, r_1 = np.geomspace(0.02, 100, 600) / 1000, compute_radius(1, 1000)
curve = [compute_spike_miscoverage(n=1000, mass=p, radius=r_1) for p in masses]
right.loglog(1000 * masses, curve, lw=1, label="exact, $n = 1000$")
right.axhline(miss_level, color="black", lw=1, label=r"nominal $\eta$")
right.axhline(chdtrc(1, 1 / miss_level), color=ev.RED, ls="--", lw=1, label="normal limit")
right.set(xlabel="expected count $np$ in one spike", ylabel="miscoverage")
right.legend(loc="upper right", bbox_to_anchor=(1, 0.93))
ev.show(
    figure,
    caption="First: on equal cells the ball is too wide, and more so as $K$ grows. Second: on a"
    " spike its miscoverage nearly reaches $\\eta$. At the first peak one observation is just"
    " enough to leave the ball, at the second two are, and so on down to the normal limit.",
    alt="A rising curve of ratios, and a sawtooth that peaks just under the nominal level.",
)

# %% [markdown]
# ### Choosing the model
#
# On the ordinary design all four balls cover at once, so even an invalid choice of $K$ would do no harm. A
# real test needs models that fail on *different* samples. Take $J$ disjoint spikes, of masses
# $p, p/2, \dots, p/J$, and let model $K$ use the first $K$. One observation in spike $K$ is then just
# enough to make ball $K$ fail. We choose the model that looks most significant: once on a training sample,
# and once on the evaluation sample itself.

# %%
model_sizes = np.arange(1, candidates + 1)
radii = np.array([compute_radius(k, 100) for k in model_sizes])
spikes = NestedSpikes(100, tune_mass(radii[0], 100), candidates)


def draw_estimates(rng, size, projection, n=100):
    counts = projection.law.draw_counts(rng, size, n=n)
    return projection.estimate_coefficients(counts, weighted_score(projection.law))


def simulate_selection(rng, size):
    estimates = [draw_estimates(rng, size, spikes.build_projection()) for _ in range(2)]
    # As β = 0, a ball fails to cover if its ratio exceeds 1. Rounding resolves ties.
    train_ratios, test_ratios = np.round(np.cumsum(np.square(estimates), axis=2) / radii**2, 9)
    index = train_ratios.argmax(axis=1)
    return {
        "K": index + 1,
        "split": test_ratios[np.arange(size), index] > 1,
        "reused": test_ratios.max(1) > 1,
    }


runs = chapter.replicate(simulate_selection, 40_000)
alpha_by_k = {
    k: ev.mean(runs["split"][runs["K"] == k]) for k in (1, 2, 3, 5, 8) if k in runs["K"]
}
reuse_miscoverage = ev.mean(runs["reused"])
exact_fixed = spikes.compute_miscoverage(radii)  # by generating functions
exact_reused = spikes.compute_joint_miscoverage(radii)
selection_table = [
    ("training chose K = 1", alpha_by_k[1], exact_fixed[0]),
    ("training chose, on average", ev.mean(runs["split"]), "–"),
    ("the evaluation sample chose", reuse_miscoverage, exact_reused[-1]),
]
ev.table(["miscoverage", "simulated", "exact"], selection_table, digits=3)

# %% [markdown]
# Reusing the sample destroys coverage. If the models are nested, the correction is small. Their errors
# $T_K$ increase with $K$, so every $T_K/K$ is at most $\sum_j (T_j - T_{j-1})/j$. By partial summation,
# that sum has mean at most $A^2 H_J$, where $H_J = 1 + \frac12 + \dots + \frac1J$. So balls widened by
# $\sqrt{H_J}$ cover all at once, and $K$ may be chosen in any way. A union bound would ask for $\sqrt J$.
# This argument is ours, and we test it on spikes tuned against the wider balls. It needs the nesting: $J$
# models of one spike each get no such reduction.


# %%
def compute_widened_miscoverage(factor, model_count=candidates):
    widened_radii = factor * radii[:model_count]
    spikes = NestedSpikes(100, tune_mass(widened_radii[0], 100), model_count)
    return spikes.compute_joint_miscoverage(widened_radii)[-1]


def simulate_non_nested(rng, size, radius):
    """Whether any of J balls fails to cover, each for a model with a spike of its own."""
    p = tune_mass(radius, 100)
    law = FiniteLaw([p] * candidates + [1 - p * candidates], propensity=0.5)
    projection = Projection(law, np.eye(candidates + 1, candidates) / math.sqrt(p))
    return np.abs(draw_estimates(rng, size, projection)).max(axis=1) > radius


factor = reuse_factor(candidates)
nested_alpha = ev.numerical(compute_widened_miscoverage(factor), 1e-12)
unnested_alpha = ev.mean(chapter.replicate(simulate_non_nested, 2000, factor * radii[0]))
ev.table(
    ["J", "√J", "harmonic factor", "miscoverage, nested", "not nested"],
    [(candidates, candidates**0.5, factor, nested_alpha.value, unnested_alpha)],
    digits=3,
)

# %% tags=["hide-input"]
max_fixed = ev.numerical(exact_fixed.max(), 1e-12)
chapter.claim(
    "conditional", "For any K from training, miscoverage is ≤ η", max_fixed, max_alpha
)
equals_fixed = ev.equals(exact_fixed[0], tolerance=0.2 * miss_level)
chapter.claim(
    "training_is_harmless",
    "Given that training picks K = 1, it is the same as if K = 1 were fixed",
    alpha_by_k[1],
    equals_fixed,
)
chapter.control(
    "reused_sample", "It is ≤ η if the evaluation sample picks K", reuse_miscoverage, max_alpha
)
chapter.claim(
    "reused_miss",
    "That miscoverage is the one that the generating function gives",
    reuse_miscoverage,
    ev.equals(exact_reused[-1], tolerance=0.02),
    origin="ours",
)
chapter.claim(
    "harmonic", "Once widened, nested balls cover", nested_alpha, max_alpha, origin="ours"
)
narrow_miscoverage = ev.numerical(compute_widened_miscoverage(0.9 * factor), 1e-12)
chapter.control("less_than_harmonic", "So at 0.9 of that", narrow_miscoverage, max_alpha)
chapter.control("not_nested", "So do balls that are not nested", unnested_alpha, max_alpha)

# %% tags=["hide-input"]
figure, (left, right) = ev.figure(2)
left.semilogx(model_sizes, exact_fixed, label="exact, for fixed $K$")
ev.plot(left, list(alpha_by_k), list(alpha_by_k.values()), label="simulated, given the choice")
left.set(xlabel="the $K$ that was chosen", title="Chosen on a training sample")
right.semilogx(model_sizes, exact_reused, label="the note's ball")
ev.plot(right, [candidates], [reuse_miscoverage], label="simulated")
model_counts = np.unique(np.geomspace(1, candidates, 8).round().astype(int))
wide_alphas = [compute_widened_miscoverage(reuse_factor(j), j) for j in model_counts]
right.plot(model_counts, wide_alphas, "--", color=ev.GREEN, label=r"widened by $\sqrt{H_J}$")
right.set(xlabel="candidate models $J$", title="Chosen on the evaluation sample")
for axes, legend_location in ((left, "upper right"), (right, "upper left")):
    axes.axhline(miss_level, color="black", lw=1, label=r"nominal $\eta$")
    ticks = [k for k in (1, 2, 5, 10, 20, 50) if k <= candidates]
    axes.set_xticks(ticks, labels=ticks)
    axes.set_xticks([], minor=True)
    axes.set(ylabel="miscoverage", ylim=(0, None))
    axes.legend(loc=legend_location)
left.set_ylim(0, 1.45 * miss_level)
ev.show(
    figure,
    caption="Nested spikes, with 99.9% intervals. First: whatever training picks, miscoverage"
    " is at most $\\eta$. Second: if the evaluation sample picks, it grows with $\\log J$."
    " Widening by $\\sqrt{H_J}$ is just enough.",
    alt="Rates under the nominal level; then one curve far above it, and another just below.",
)

# %% [markdown]
# ### The effect itself is not covered
#
# The ball is about $\tau_K$, as the note is careful to say. Read as a set of functions, it may seem to
# cover $\tau$ too, because it is so wide. Take $\tau = x - \frac12$ and four cells. The radius shrinks with
# $n$ and the approximation error does not, so they cross at some $n^*$.

# %%
nodes, weights = build_gauss_rule(2, panels=4)  # exact for piecewise quadratics
linear_law = FiniteLaw(weights, propensity=0.5, treated_mean=nodes - 0.5)
histogram = Projection(linear_law, build_indicator_basis(nodes, 4))
targets = {"projection": histogram.basis @ histogram.target, "effect": linear_law.effect}
n_star = (compute_radius(4, 1) / linear_law.compute_norm(np.subtract(*targets.values()))) ** 2


def simulate_coverage(rng, size, n):
    fit, r = draw_estimates(rng, size, histogram, n) @ histogram.basis.T, compute_radius(4, n)
    return {name: linear_law.compute_norm(fit - f) <= r for name, f in targets.items()}


multiples = (0.1, 0.3, 0.5, 0.6, 0.7, 0.8, 0.85, 0.9, 0.95, 1, 1.1, 1.3)  # values of n/n*
coverage_runs = {
    m: chapter.replicate(simulate_coverage, 2000, round(m * n_star)) for m in multiples
}
coverage = {name: {m: ev.mean(coverage_runs[m][name]) for m in multiples} for name in targets}

# %% tags=["hide-input"]
nominal_coverage = ev.at_least(1 - miss_level)
chapter.claim(
    "projection_covered",
    "With four cells and τ = x − 1/2, the ball covers the projection at every n tried",
    ev.smallest(coverage["projection"].values()),
    nominal_coverage,
    tightness=None,
)
chapter.claim(
    "crossing",
    "The radius falls to the approximation error at n* = 12·A²·K³/η",
    ev.numerical(n_star),
    ev.equals(12 * 4 * 4**3 / miss_level, tolerance=1e-6),
    origin="ours",
)
chapter.measure("seems_covered", "The coverage of τ itself, at n*/10", coverage["effect"][0.1])
chapter.control(
    "effect_covered", "It covers τ at 0.95·n*", coverage["effect"][0.95], nominal_coverage
)

# %% tags=["hide-input"]
figure, axes = ev.figure(height=2.9)
n_grid = n_star * np.array(multiples)
for key, marker in zip(coverage, "os", strict=True):
    ev.plot(axes, n_grid, list(coverage[key].values()), linestyle="-", marker=marker, label=key)
axes.axhline(1 - miss_level, color="black", lw=1, label=r"nominal $1 - \eta$")
axes.axvline(n_star, color=ev.GREY, ls=":", label=f"$n^*$ = {n_star:,.0f}")
axes.set(xlabel="evaluation sample size $n$", ylabel="coverage")
axes.xaxis.set_major_formatter("{x:,.0f}")
axes.legend(loc="lower left")
ev.show(
    figure,
    caption="Coverage with 99.9% intervals. A simulation at small $n$ would suggest that the"
    " ball covers the effect. From $n^*$ on it never does.",
    alt="Coverage of the projection stays at one, while coverage of the effect drops to zero.",
)

# %% [markdown]
# ## Verdicts

# %%
chapter.verdicts()

# %% [markdown]
# ## How tight is it?
#
# That depends on the basis. On cells or polynomials the radius is a few times what is needed. Over all
# bases, at $\epsilon = 1/2$, it is nearly exact: on a spike the miscoverage is almost $\eta$. The $\chi^2$
# radius, which works for equal cells, fails on a spike even at large $n$. For smaller $\epsilon$ the note's
# radius is too large by a factor of at least $\sqrt{(1-\epsilon)/\epsilon}$ on every law.
#
# ## What breaks without a hypothesis
#
# The training sample must be independent. Without that, the worst-case miscoverage among $J$ nested models
# grows like $\eta \log J$ while it is small, and the radius must grow by about $\sqrt{H_J}$. If the
# propensity is estimated the score is biased, which is the subject of [the next
# chapter](nuisance_remainder.ipynb).
#
# ## What the numbers do not show
#
# The spikes are tuned to $n$ and $\eta$. For any one law and basis the normal limit takes over in the end.
# The note leaves open how to choose $K$ *well*, and how to do without the Gram matrix. [A later
# chapter](adaptive_projection.ipynb) answers both, with a smaller ball.
#
# ## Things to try
#
# :::{exercise}
# :label: projection-ball-doubling
# The evaluation sample chooses among 10 nested models, and then among 20, 40 and 80. How much does each
# doubling add to the miscoverage?
# :::
#
# :::{solution} projection-ball-doubling
# :class: dropdown
# A ball fails, very nearly, when some spike contains an observation. Each doubling adds about $\eta \log 2$
# to the expected number of such observations, so it multiplies the *coverage* by about $2^{-\eta}$. At
# $\eta = 0.1$ that adds four or five percentage points of miscoverage each time.
#
# ```python
# spikes_80 = NestedSpikes(100, tune_mass(radii[0], 100), 80)
# joint = 1 - spikes_80.compute_joint_miscoverage(radii[0] * np.sqrt(np.arange(1, 81)))
# assert np.allclose(joint[[19, 39, 79]] / joint[[9, 19, 39]], 2**-miss_level, atol=0.01)
# ```
# :::
#
# :::{exercise}
# :label: projection-ball-forgotten-dimension
# Forget the factor $\sqrt K$, and give every model of the ordinary design the radius for $K = 1$. Why does
# that design not notice?
# :::
#
# :::{solution} projection-ball-forgotten-dimension
# :class: dropdown
# Its radius is about five times what is needed, and $\sqrt K$ is below 3 for its models. A check on a
# design with this much slack lets a wrong formula pass, which is why the control uses 64 cells.
#
# ```python
# assert np.mean(smooth_runs["8"] > compute_radius(1, 200, overlap=0.2) ** 2) < miss_level
# ```
# :::
