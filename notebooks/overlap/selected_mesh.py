# %% [markdown]
# # Lemma 5: the selected mesh
#
# *Counting treated observations is enough to choose the mesh*
#
# Taking the finest mesh at which every microcell has enough treated observations is as good as knowing
# how weak the overlap is. The bound on the mesh in
# [CausalSmith (2026)](https://causalsmith.org/papers/stat_weakoverlap_unisolvent_rate_v1/) is nearly
# attained, but the proof's final constants and its minimum sample size $n_0$ are far larger than
# necessary. We give a nearly optimal $n_0$, and introduce the simulator that the rest of this part uses.
#
# ## The statement
#
# Let $N_{Q\ell}$ count the treated observations in microcell $\ell$ of cube $Q$, and let $n q_{Q\ell}$ be
# its mean. A dyadic mesh $h$ is *feasible* if every $N_{Q\ell}$ reaches the *threshold* $h^{-2\beta}$, and
# $\hat h$ is the finest feasible one, or 0 if there is none. An oracle who knew $\gamma$ would choose
# $h_n = n^{-1/(2\beta + D)}$, where $D = d\gamma/(\gamma-1)$, and attain the rate $r_n = h_n^\beta$.
#
# :::{admonition} Lemma 5 (the selected mesh)
# :class: result
#
# Fix $d$, $\beta > 1$, the constants $B$, $L$, $C \ge 1$ and $c_f \le 1$ of
# [the model](../../book/parts/overlap.md), and exponents $1 < \gamma_{\min} < \gamma_{\max}$. There
# are $K$, $K'$ and $n_0$ such that, for $n \ge n_0$ i.i.d. observations from any law of the model with
# $\gamma$ in that interval, with probability at least $1 - n^{-2}$,
#
# $$
# \begin{gathered}
# 0 < \hat h \le K h_n, \\
# N_{Q\ell} \ge n q_{Q\ell}/5 \quad \text{at } \hat h.
# \end{gathered}
# $$
#
# Rank the cubes by increasing $\min_\ell q_{Q\ell}$. On that event, and given the covariates
# and treatments, each centred coefficient in the cube of rank $k$ is sub-Gaussian with variance proxy
#
# $$
# K \min\{\hat h^{2\beta},\ n^{-1} \hat h^{-D} k^{-1/(\gamma-1)}\},
# $$
#
# and, with the same conditioning, the cubes' vectors of coefficients $\hat c_Q$ have
#
# $$
# \begin{aligned}
# &E \max_Q \|\hat c_Q - E \hat c_Q\|_\infty \\
# &\quad \le K \hat h^\beta \sqrt{1 + \log_+(h_n/\hat h)} \\
# &\quad \le K' r_n.
# \end{aligned}
# $$
# :::
#
# The lemma ends with a maximal inequality, which has [its own chapter](ordered_maximal_inequality.ipynb).
#
# ## Why it is true
#
# By [Lemma 3](ordered_mass_profile.ipynb), every expected count is at least $n \kappa h^D$. Choose $A$ so
# that $\kappa A^{2\beta + D} = 4$. Some dyadic mesh lies between $A h_n$ and $2A h_n$, and there every
# expected count is at least four times the threshold. Counts concentrate, so $\hat h \le 2A h_n$.
#
# The choice never uses an outcome. Given the design, a coefficient is therefore a fixed weighted sum of
# independent outcomes, with variance of order $1/N$. Feasibility bounds $1/N$ by $\hat h^{2\beta}$, and
# Lemma 3 gives a second bound that decreases with the rank.
#
# ## The proof's constants
#
# The paper does not try to keep its constants small, but the proof constructs them. With $p$ coefficients,
# $\lambda_0$ from [the template](template_conditioning.ipynb) and $\kappa$ minimised over the interval,
#
# $$
# \begin{aligned}
# K_1 &= 1 + \max\Big\{2A,\ \frac{20 B^2 p}{\kappa \lambda_0^2}\Big\}, \\
# K &= 1 + \max\{K_1,\ p M \sqrt{K_1 W}\},
# \end{aligned}
# $$
#
# and $K' = K^{1+\beta}$. Here $M$ is the constant of the maximal inequality, made uniform over the
# interval, and $W$ is the maximum of $2\beta(\gamma-1) + d\gamma$. The proof applies once
# $(2Ah_n)^{-2\beta}$ exceeds $48(d+3)\log n$, among milder conditions. We take the smallest value at every
# choice, in the favourable case $d = 1$, $\beta = 2$, $B = C = c_f = 1$. A single $\gamma$ stands for a
# very short interval. The folded cell recomputes each constant step by step, here and at other settings.

# %% tags=["parameters"]
gamma = 2.0  # tail exponent of the propensity, in the tests of the lemma
seed = 0
effort = 1.0

# %% tags=["hide-input"]
import math

import numpy as np
from scipy.optimize import brentq

from minimaxlab import evidence as ev
from minimaxlab.overlap import Template, fit_equal_cell
from minimaxlab.overlap.equal_cell.count_law import CountLaw
from minimaxlab.overlap.lemmas.mesh_guarantee import MeshGuarantee
from minimaxlab.overlap.propensities import Constant, Radial
from minimaxlab.overlap.rates import compute_effective_dimension, compute_oracle_mesh
from minimaxlab.overlap.responses import Cusp, Flat, Gaussian, draw_rows
from minimaxlab.overlap.simulator import Simulator

chapter = ev.Chapter(
    globals(), source="Lemma 5", gamma=ev.above_one(1.5, 3), seed=ev.SEED, effort=ev.EFFORT
)

# %%
template = Template.paper(dim=1, degree=1)
gamma_ranges = {"1.5": (1.5, 1.5), "2": (2, 2), "3": (3, 3), "1.5 to 3": (1.5, 3)}
proofs = {name: MeshGuarantee(template, 2, *limits) for name, limits in gamma_ranges.items()}
proof, D = MeshGuarantee(template, 2, gamma, gamma), compute_effective_dimension(1, gamma)


# %% tags=["hide-input"]
def get_constants(g):
    return g.mesh_constant, g.variance_constant, g.constant, g.rate_constant, g.find_proof_n0()


def recompute_constants(g):
    d, beta, low, high = g.template.dim, g.beta, g.gamma_min, g.gamma_max
    p, mass = math.comb(d + math.ceil(beta) - 1, d), g.density_floor * g.template.eta**d
    s = 1 / (np.linspace(low, high, 9) - 1)
    kappa = np.min(g.tail_constant**-s * mass ** (1 + s) / (1 + s))
    A = (4 / kappa) ** (1 / (2 * beta + d * high / (high - 1)))
    variance = g.bound**2 * (2 * math.sqrt(p) / g.template.lambda0) ** 2
    K1 = 1 + max(2 * A, 5 * variance / kappa)
    series = 1 + sum((j + 1) * 2 ** (-j / (2 * (high - 1))) for j in range(2000))
    M = math.sqrt(2) * math.exp(4) * (1 + series) * math.sqrt((high - 1) / (low - 1))
    K = 1 + max(K1, p * M * math.sqrt(K1 * (2 * beta * (high - 1) + d * high)))
    power = 2 * beta / (2 * beta + d * low / (low - 1))
    factor = 48 * (d + 3) * (2 * A) ** (2 * beta)
    log_n0 = brentq(lambda t: power * t - math.log(factor * t), 3, 300) / math.log(10)
    return 2 * A, variance, K, K * K**beta, 10 ** (math.ceil(20 * log_n0) / 20)


generic_constants = {"tail_constant": 1.7, "density_floor": 0.8}
guarantees = [
    *proofs.values(),
    proof,
    MeshGuarantee(Template(2, 2, 0.04), 2.4, 2.3, 3.1, bound=1.3, **generic_constants),
    MeshGuarantee(
        Template(2, 1, 0.3), 1.7, 3.4, 4.5, bound=0.7, **generic_constants
    ),  # M determines K
    MeshGuarantee(template, 1.7, 2.3, 3.1, bound=1e-7, **generic_constants),  # 2A determines K₁
]
relative_errors = [np.divide(get_constants(g), recompute_constants(g)) - 1 for g in guarantees]
statement = "2A, 4B²p/λ₀², K, K′ and n₀ follow from the proof's steps (largest relative error)"
max_error = ev.numerical(np.abs(relative_errors).max())
chapter.claim("constants_rebuilt", statement, max_error, ev.equals(0, 1e-11), origin="ours")
constant_rows = [(name, *get_constants(g)) for name, g in proofs.items()]
ev.table(["γ", "2A", "4B²p/λ₀²", "K", "K′", "n₀"], constant_rows, digits=2)

# %% [markdown]
# At $\gamma = 2$ the proof needs trillions of observations. Not all of that is slack. The microcells cover
# 1.3% of $[0,1]$, and each halving of the mesh takes $2^{2\beta + D} = 64$ times the data. Samples that
# fit in a computer's memory span three or four meshes, which is too few to measure a rate.
#
# ## A simulator of the sufficient statistics
#
# The estimator uses three statistics of each microcell: the count, and the means of $UU^\top$ and $UY$,
# where $U$ lists the monomials. We draw these directly, so the cost depends on the mesh and not on $n$.
#
# - **The counts** are multinomial, jointly over the meshes that may be selected. Beyond $n = 10^9$ they
#   are Poisson, or normal where the mean exceeds $10^6$, corrected to the multinomial covariance. A mesh
#   whose probability of being feasible, or infeasible, is under $10^{-12}$ is treated as deterministic.
# - **The means** ignore the counts of other meshes. If a count is below `switch`, 200 by default, the
#   observations are drawn explicitly. Otherwise we use the Gaussian limit. By Berry and Esseen, each
#   distribution function then has error at most $0.4748\,\rho/\sqrt{N}$, where $\rho$ is a summand's
#   standardised third absolute moment.
# - **The covariates**, in that limit, lie on a few Gauss nodes weighted by the propensity. A jump in the
#   propensity may shift them by a third of a microcell's side. The nodes also understate the variance due
#   to the random design, which is visible only with wide cells and little noise.
#
# We compare the simulator with full samples in a hard case. With $n = 1100$ and microcells fifteen times
# the paper's width, the meshes $1$ and $1/2$ are about equally likely, and the counts are a few dozen. We
# also force the Gaussian limit, with `switch=0`. The *loss* is the fit's sup-norm error.
#
# Failing to find a difference would reward a small experiment, so we test for equivalence. Each 99.9%
# interval must lie inside a margin: 4% for the mean loss, and 0.04 for a probability.


# %%
def build_simulator(switch=200, sd=0.25):
    law, outcomes = Radial([0.5], 2), Gaussian(Cusp(2, height=0.3), sd)
    return Simulator(law, outcomes, Template(1, 1, 0.0976), beta=2, bound=1, switch=switch)


def run_simulator(count, **settings):
    return chapter.replicate(build_simulator(**settings).simulate, count, 1100, batch=5000)


full_samples = chapter.replicate(build_simulator().row_by_row, 14_000, 1100)
runs = {"gaussian": run_simulator(100_000, switch=0), "default": run_simulator(35_000)}
quantiles = np.quantile(run_simulator(20_000, switch=0)["loss"], [0.25, 0.5, 0.75, 0.9])


def compare_mean_loss(run):
    return ev.ratio(ev.mean(run["loss"]), ev.mean(full_samples["loss"]))


def compare_cdf(run, field, value):
    return ev.difference(*(ev.proportion(r[field] <= value) for r in (run, full_samples)))


# %% tags=["hide-input"]
same_mean, same_probability = ev.equals(1, tolerance=0.04), ev.equals(0, tolerance=0.04)
for name, run in runs.items():
    cdf_error = ev.largest(abs(compare_cdf(run, "loss", q)) for q in quantiles)
    for suffix, quantity, observed_value, margin in [
        ("mesh", "difference in P(ĥ = 1)", compare_cdf(run, "level", 0), same_probability),
        ("mean", "ratio of mean losses", compare_mean_loss(run), same_mean),
        ("quantiles", "largest error in the CDF at four losses", cdf_error, ev.at_most(0.04)),
    ]:
        description = f"The simulator ({name}) agrees with full samples: {quantity}"
        claim_id = f"{name}_{suffix}"
        chapter.claim(
            claim_id, description, observed_value, margin, origin="ours", tightness=None
        )
too_noisy = compare_mean_loss(run_simulator(100_000, switch=0, sd=0.275))
chapter.control("too_noisy", "Its mean loss agrees with 10% more noise", too_noisy, same_mean)

large_law, large_n = CountLaw(Constant(1, level=1), Template(1, 3, 0.19), beta=14), 1e11
[(_, _, large_counts)] = large_law.draw(chapter.rng("total"), 60_000, large_n)
total_scores = (large_counts.sum(axis=(1, 2)) - 0.76 * large_n) / np.sqrt(0.76 * 0.24 * large_n)
chapter.claim(
    "count_spreads",
    "At n = 10¹¹, the total count has the binomial standard deviation (ratio)",
    ev.root_mean_square(total_scores),
    ev.equals(1, tolerance=0.025),
    origin="ours",
)

# %% [markdown]
# ## The experiment
#
# ### The mesh and the counts
#
# The least favourable law that we know has the zero of its propensity at $1/3$. That is the centre of a
# microcell at *every* mesh, since doubling swaps $1/3$ and $2/3$. Its mass equals Lemma 3's lower bound.
#
# The lemma's $K$ is too large to test, since $K h_n > 1$ at any $n$ that we reach. So we test the proof's
# intermediate bound $\hat h \le 2A h_n$, over many halvings of the mesh and just before each one. There
# the smallest expected count of the next mesh is 0.98 of its threshold, where the proof allows for 4. So
# $\hat h/h_n$ should be $2A$ times $(0.98/4)^{1/(2\beta+D)}$.
# The proof also puts each count above $\mu/2 - 4s$, where $\mu$ is its mean and $s$ is logarithmic in $n$,
# and a feasible count above $24s$. We certify, at every $\mu/s$, that these give the lemma's $\mu/5$.

# %%
count_law = CountLaw(Radial([1 / 3], gamma), template, beta=2)


def draw_mesh(rng, size, n):
    """ĥ and the minimum of N/(nq) at that mesh. Both are 0 if no mesh is feasible."""
    mesh, min_ratio = np.zeros((2, size))
    for level, indices, counts in count_law.draw(rng, size, n):
        mesh[indices] = 2.0**-level
        min_ratio[indices] = (counts / (n * count_law.compute_masses(level))).min(axis=(1, 2))
    return {"mesh": mesh, "min_ratio": min_ratio}


def estimate_failure(draws, max_mesh):
    is_valid = (draws["mesh"] > 0) & (draws["mesh"] <= max_mesh) & (draws["min_ratio"] >= 1 / 5)
    return ev.proportion(~is_valid.ravel())


def compute_peak_ratio(gamma, level):
    """ĥ/(2A·hₙ), just before the mesh of this level becomes feasible."""
    law = CountLaw(Radial([1 / 3], gamma), template, beta=2)
    n, proof = law.compute_matched_size(level, 0.98), MeshGuarantee(template, 2, gamma, gamma)
    oracle_mesh = compute_oracle_mesh(n, dim=1, beta=2, gamma=gamma)
    return 2.0 ** -law.find_candidate_levels(n)[-1] / (proof.mesh_constant * oracle_mesh)


peak_sizes = np.array([count_law.compute_matched_size(level, 0.98) for level in range(4, 10)])
grid_sizes = np.geomspace(count_law.compute_matched_size(1, 4), 4 * peak_sizes[-1], 60)
sizes = np.sort([*grid_sizes, *peak_sizes])
draws = np.column_stack([chapter.replicate(draw_mesh, 150, n) for n in sizes])
oracle_meshes, A = sizes ** (-1 / (4 + D)), proof.mesh_constant / 2
peak_domain = {"gamma": ev.real(1.5, 3), "level": ev.whole(4, 9)}
max_ratio = ev.search_maximum(compute_peak_ratio, peak_domain, evaluations=40)
peak_ratios = np.array([compute_peak_ratio(gamma, level) for level in range(4, 10)])
mean_domain = {"mu": ev.real(0, math.inf)}  # in units of s
mean_ratio = ev.certify_maximum(lambda mu: mu / np.maximum(24, mu / 2 - 4), mean_domain)

# %% tags=["hide-input"]
near_zero = ev.at_most(0, tolerance=0.002)
event_text = "0 < ĥ ≤ 2A·hₙ and every N ≥ nq/5 (proportion of samples that fail)"
chapter.claim("event", event_text, estimate_failure(draws, 2 * A * oracle_meshes), near_zero)
for name, text, max_mesh in [
    ("no_rounding", "The same holds with A in place of 2A", A * oracle_meshes),
    ("overlap_ignored", "The same holds with d in place of D", 2 * A * sizes ** (-1 / 5)),
]:
    chapter.control(name, text, estimate_failure(draws, max_mesh), near_zero)
chapter.claim("fifth", "Each mean over its feasible count is ≤ 5", mean_ratio, ev.at_most(5))
chapter.control("half", "It is at most 2, its limit for large μ", mean_ratio, ev.at_most(2))
chapter.claim("mesh_constant", "Just before ĥ halves, ĥ/(2A·hₙ) ≤ 1", max_ratio, ev.at_most(1))
chapter.claim(
    "mesh_attained",
    "There it equals 1, apart from the proof's safety factor of 4 (largest relative error)",
    ev.numerical(np.abs(peak_ratios / (0.98 / 4) ** (1 / (4 + D)) - 1).max()),
    ev.equals(0, tolerance=1e-5),
    origin="ours",
)

# %% [markdown]
# ### The probability, and the minimum sample size
#
# No simulation can confirm a probability of $n^{-2}$, so we derive two bounds, and test them at small $n$.
#
# *An upper bound, for every law in the class.* A count with mean $\mu \ge n\kappa h^D$ falls to $k$ with
# probability at most $\exp\{k - \mu - k \log(k/\mu)\}$. We sum this over the microcells. The proof requires
# every count at every mesh to be near its mean. We require only that one mesh be feasible, and that no
# feasible mesh have a count below a fifth of its mean.
#
# *A lower bound, on the least favourable law.* Its microcells around $1/3$ are nested, so if the outermost
# is empty then no mesh is feasible. That has probability $(1 - \kappa)^n$, whatever $K$ is.

# %%
small_sizes = np.array([1, 2, 3, 4, 6, 8]) / proof.kappa
small_draws = {n: chapter.replicate(draw_mesh, 40_000, n, batch=40_000) for n in small_sizes}
failures = [estimate_failure(r, 2 * A * n ** (-1 / (4 + D))) for n, r in small_draws.items()]
upper_bounds = np.exp([proof.compute_log_failure_bound(n, gamma) for n in small_sizes])
necessary_n0, sufficient_n0 = proof.find_necessary_n0(gamma), proof.find_sufficient_n0(gamma)

# %% tags=["hide-input"]
infeasible_rate = ev.proportion(small_draws[small_sizes[0]]["mesh"] == 0)
nested_target, altered_target = (
    ev.equals((1 - c * proof.kappa) ** small_sizes[0], 0.02) for c in (1, 1.15)
)
chapter.claim(
    "no_mesh", "At n = 1/κ, P(ĥ = 0) is (1 − κ)ⁿ", infeasible_rate, nested_target, origin="ours"
)
chapter.control(
    "larger_kappa", "The same holds with κ raised by 15%", infeasible_rate, altered_target
)
chapter.claim(
    "failure_bound",
    "At small n, the simulated failure probability over our upper bound is at most 1",
    ev.largest(f / bound for f, bound in zip(failures, upper_bounds, strict=True)),
    ev.at_most(1),
    origin="ours",
)
chapter.claim(
    "probability",
    "The sample size from which that bound stays under n⁻² is at most the proof's n₀",
    ev.numerical(sufficient_n0),
    ev.at_most(proof.find_proof_n0()),
)
chapter.measure("least_start", "A lower bound on n₀, whatever K is", ev.numerical(necessary_n0))
size_rows = [
    ("at which the conclusion fails for every K", necessary_n0),
    ("our n₀", sufficient_n0),
    ("the proof's n₀", proof.find_proof_n0()),
    ("from which K·hₙ < 1", proof.constant ** (4 + D)),
    ("from which K′·rₙ < B", proof.rate_constant ** (2 + D / 2)),
]
ev.table(["Sample size", "n"], size_rows, digits=2)

# %% tags=["hide-input"]
figure, (left, right) = ev.figure(2, height=4.1)
medians = np.median(draws["mesh"], axis=0)
left.axhline(2 * A, color="black", lw=1, label="$2A$")
left.plot(sizes, medians / oracle_meshes, ".-", color=ev.BLUE, lw=0.8, label=r"$\hat h/h_n$")
left.plot(sizes, medians * sizes**0.2, ":", color=ev.RED, label=r"$\hat h/n^{-1/(2\beta+d)}$")
left.set(xlabel="sample size $n$", ylabel="median mesh over its target", title="The mesh")
left.set(xscale="log", ylim=(0, None))
n_grid = np.geomspace(small_sizes[0] / 2, 60 * necessary_n0, 600)
upper_curve = np.exp([max(proof.compute_log_failure_bound(n, gamma), -200) for n in n_grid])
lower_curve = np.exp(np.maximum(n_grid * np.log1p(-proof.kappa), -200))
right.loglog(n_grid, upper_curve, color=ev.GREEN, label="upper bound, every law")
right.loglog(n_grid, lower_curve, "-.", color=ev.PURPLE, label=r"$(1-\kappa)^n$")
right.loglog(n_grid, n_grid**-2, "k--", lw=1, label="$n^{-2}$")
ev.plot(right, small_sizes, failures, color=ev.GREY, ms=3.5, label="simulated")
right.set(
    xlabel="sample size $n$", title="Failure probability", ylim=(n_grid[-1] ** -2 / 1e3, 10)
)
figure.legend(loc="outside lower center", ncols=4)
ev.show(
    figure,
    caption="First: the selected mesh follows the oracle's in a sawtooth with peaks near $2A$,"
    " and diverges from the mesh that ignores overlap. Second: the best $n_0$ lies between the"
    " two bounds' last crossings of $n^{-2}$. The upper bound jumps when $2Ah_n$ first requires"
    " a finer mesh.",
    alt="A level sawtooth and a rising one; two curves that fall steeply through a line.",
)

# %% [markdown]
# ### The variance in one cube
#
# Given the design, a coefficient is $\sum_i w_i Y_i$. With standard normal noise its variance, and its
# best variance proxy, is $\sum_i w_i^2$. We draw one design, at $\gamma = 2$, and confirm that the same
# weights give the fit for two sets of outcomes. The proof bounds $\sum_i w_i^2$ by
# $4B^2p/(\lambda_0^2 N)$, where $N$ is the cube's minimum count.

# %%
noise = Gaussian(Flat(0), 1.0)
x, is_treated, y = draw_rows(chapter.rng("design"), 60_000, Radial([0.5], 2), noise)
fit, refit = (
    fit_equal_cell(x, is_treated, outcomes, beta=2, bound=1, template=template)
    for outcomes in (y, chapter.rng("new outcomes").standard_normal(len(y)))
)
in_cube = fit.cells // 2 == np.arange(len(fit.counts))[:, None]
residuals = [f.coefficients - in_cube @ (fit.influence * f.y[:, None]) for f in (fit, refit)]
scaled_variances = in_cube @ fit.influence**2 * fit.counts.min(axis=1, keepdims=True)

# %% tags=["hide-input"]
chapter.claim(
    "weighted_sum",
    "Given the design, a coefficient is a fixed weighted sum of outcomes (largest error)",
    ev.numerical(np.abs(residuals).max()),
    ev.equals(0, tolerance=1e-9),
)
chapter.claim(
    "variance_constant",
    "The sum of its squared weights, times the cube's minimum count, is at most 4B²p/λ₀²",
    ev.numerical(scaled_variances.max()),
    ev.at_most(proof.variance_constant),
)

# %% [markdown]
# ### The maximum over all cubes
#
# The response is zero, so a simulated coefficient is pure noise. At each $n$, the smallest expected count
# is twice the threshold. The mesh is then almost certain, and one design is much like another. We add a
# law with its zero between microcells, and one with strict overlap, for which $C = 2^{\gamma-1}$.
#
# The proof's constants, here for $C = 1$, only grow with $C$. They are so large that they would hide a
# wrong exponent. So we also test how the variance decays with the rank, and whether the maximum error
# stays a fixed multiple of $\hat h^\beta$.

# %%
laws = {
    "zero at 1/3": Radial([1 / 3], gamma),
    "zero at 1/2": Radial([0.5], gamma),
    "e = 1/2": Constant(1, gamma),
}
levels, ranks = np.array([3, 5, 7, 9]), 2 ** np.arange(10)


def draw_errors(rng, size, simulator, level):
    """The maximum coefficient error, and the slope at each rank, in units of ĥ^β."""
    groups = simulator.fits(rng, size, simulator.counts.compute_matched_size(level))
    errors = np.concatenate([fits.coefficients for fits in groups], axis=1) * 4.0**level
    masses = simulator.counts.compute_masses(level).min(axis=1)
    order = np.argsort(masses.astype(np.float32), kind="stable")  # rounding preserves ties
    slopes = errors[1][:, order[ranks[ranks <= len(order)] - 1]]
    return {"maximum": np.abs(errors).max(axis=(0, 2)), "slopes": slopes}


law_sizes, max_errors, variances = {}, {}, {}
ratios = {"envelope": {}, "maximum": {}, "rate": {}}  # each quantity over its bound without K
for name, law in laws.items():
    simulator = Simulator(law, noise, template, beta=2)
    results = [chapter.replicate(draw_errors, 1800, simulator, level) for level in levels]
    law_sizes[name] = np.array([simulator.counts.compute_matched_size(j) for j in levels])
    max_errors[name] = [ev.mean(result["maximum"]) for result in results]
    variances[name] = [ev.mean(slope**2) for slope in results[-1]["slopes"].T]
    mesh_ratios = law_sizes[name] ** (-1 / (4 + D)) * 2.0**levels  # hₙ/ĥ
    envelope = np.minimum(1, mesh_ratios[-1] ** (4 + D) * ranks ** (-1 / (gamma - 1)))
    for rank, variance, bound in zip(ranks, variances[name], envelope, strict=True):
        ratios["envelope"][name, rank] = variance / bound
    for level, error, mesh_ratio in zip(levels, max_errors[name], mesh_ratios, strict=True):
        ratios["maximum"][name, level] = error / np.sqrt(1 + max(0, np.log(mesh_ratio)))
        ratios["rate"][name, level] = error / mesh_ratio**2

decay_exponent = ev.slope(ranks[4:], variances["zero at 1/2"][4:])
growth = {name: ev.slope(law_sizes[name], max_errors[name]) for name in laws}

# %% tags=["hide-input"]
for name, text, constant in [
    ("envelope", "Each variance over the lemma's envelope is at most K", proof.constant),
    ("maximum", "E max error over ĥᵝ·√(1 + log₊(hₙ/ĥ)) is at most K", proof.constant),
    ("rate", "E max error over rₙ is at most K′", proof.rate_constant),
]:
    names = "law", "rank" if name == "envelope" else "level"
    chapter.claim(name, text, ev.largest(ratios[name], names=names), ev.at_most(constant))
chapter.claim(
    "rank_exponent",
    "With the zero at 1/2, the variance decays as the rank to the power −1/(γ − 1)",
    decay_exponent,
    ev.equals(-1 / (gamma - 1), tolerance=0.15),
    origin="ours",
)
half_power, no_growth = ev.equals(-0.5 / (gamma - 1), tolerance=0.15), ev.at_most(0.012)
chapter.control("slower_decay", "It decays at half that power", decay_exponent, half_power)
chapter.claim(
    "no_logarithm",
    "With either zero, E max error over ĥᵝ does not grow with n (the larger exponent)",
    ev.largest(abs(growth[name]) for name in ["zero at 1/3", "zero at 1/2"]),
    no_growth,
    origin="ours",
    tightness=None,
)
chapter.control("logarithm_dropped", "Nor does it with e = 1/2", growth["e = 1/2"], no_growth)

# %% tags=["hide-input"]
figure, (left, right) = ev.figure(2, height=3.7)
for name, colour, marker in zip(laws, [ev.BLUE, ev.RED, ev.GREEN], "os^", strict=True):
    style = {"color": colour, "marker": marker}
    ev.plot(left, ranks, variances[name], label=name, **style)
    ev.plot(right, law_sizes[name], max_errors[name], linestyle="-", **style)
reference_line = float(variances["zero at 1/2"][-1]) * (ranks / ranks[-1]) ** (-1 / (gamma - 1))
left.loglog(ranks, reference_line, "k", lw=1, label=r"slope $-1/(\gamma-1)$")
left.set(xlabel="rank $k$", ylabel=r"variance over $\hat h^{2\beta}$", title="Each cube")
right.set(xlabel="sample size $n$", ylabel=r"expected maximum error over $\hat h^\beta$")
right.set(xscale="log", ylim=(0, None), title="The worst cube")
figure.legend(loc="outside lower center", ncols=4)
ev.show(
    figure,
    caption="First: the variance of the fitted slope in 512 cubes, by increasing treated mass."
    " Second: the maximum coefficient error, with 99.9% intervals. It grows with the number of"
    " cubes only if the variances do not decay.",
    alt="Two falling variance curves and a level one; two level error curves and a rising one.",
)

# %% [markdown]
# ## Verdicts

# %%
chapter.verdicts()

# %% [markdown]
# ## How tight is it?
#
# On the least favourable law the mesh comes within a factor $4^{1/(2\beta+D)}$ of $2A h_n$, and that 4 is
# the proof's safety factor. But the lemma uses one $K$ for three constants. The one for the variances
# contains $1/\kappa$ and $1/\lambda_0^2$, and the mesh bound inherits it. Then $K' = K^{1+\beta}$ compounds
# the loss. At $\gamma = 2$, the bound $\hat h \le K h_n$ is vacuous until $n$ exceeds $10^{57}$.
#
# Our bound gives the same event and probability, for the whole class, from an $n_0$ that is 400,000 times
# smaller at $\gamma = 2$. At an $n$ that is 11 times smaller again, no $K$ gives the conclusion.
#
# ## What breaks without a hypothesis
#
# Below $n_0$, there may be no feasible mesh. The logarithm in the bound is also needed. The class includes
# laws with strict overlap, on which $\hat h/h_n \to 0$ and all the cubes are equally noisy. The maximum
# error then grows relative to $\hat h^\beta$, though not to $r_n$.
#
# ## What the numbers do not show
#
# Everything here has $d = 1$, a linear fit and Gaussian noise. The simulator is compared with full samples
# at one small $n$, and its counts beyond $n = 10^9$ are checked only in their first two moments. Our $n_0$
# is evaluated in floating point, at twenty sizes per decade up to $10^{60}$, for one $\gamma$ at a time.
# The last experiment averages over designs, where the lemma conditions on one. It does not test the exact
# form of the logarithm: even under strict overlap, $\hat h$ is still near $h_n$ at our sample sizes. The
# certificate covers one step of the proof, and takes the concentration of the counts as given.
#
# ## Things to try
#
# :::{exercise}
# :label: selected-mesh-first-fit
# On the least favourable law with $\gamma = 1.5$, at what $n$ is some mesh feasible with probability 1/2?
# :::
#
# :::{solution} selected-mesh-first-fit
# :class: dropdown
# The microcell at $1/3$ has mass $\kappa = \eta^3/3$, and is empty with probability near $e^{-n\kappa}$.
# So $n = (\log 2)/\kappa$, which is 7.6 million.
#
# ```python
# median_n = np.log(2) / (template.eta**3 / 3)
# groups = CountLaw(Radial([1 / 3], 1.5), template, 2).draw(chapter.rng("half"), 10_000, median_n)
# feasible_count = sum(len(indices) for _, indices, _ in groups)
# assert round(median_n, -5) == 7.6e6 and abs(feasible_count / 10_000 - 0.5) < 0.03
# ```
# :::
#
# :::{exercise}
# :label: selected-mesh-agrees
# Give the simulator 3% too much noise. Does the equivalence test refute it? What does "agrees" mean?
# :::
#
# :::{solution} selected-mesh-agrees
# :class: dropdown
# No. Its mean loss is under 3% too large, so the verdict is "holds" or "inconclusive". To agree is to be
# within the margin, and not to be exact.
#
# ```python
# noisier = build_simulator(switch=0, sd=0.2575).simulate(chapter.rng("noisier"), 100_000, 1100)
# assert same_mean.judge(compare_mean_loss(noisier)) != "refuted"
# assert 1.015 < noisier["loss"].mean() / runs["gaussian"]["loss"].mean() < 1.04
# ```
# :::
#
# :::{exercise}
# :label: selected-mesh-wide
# `Template.wide(1, 1)` also satisfies Lemma 4. How far does it lower the proof's $n_0$ at $\gamma = 2$?
# :::
#
# :::{solution} selected-mesh-wide
# :class: dropdown
# Up to a logarithm, $n_0$ is proportional to $1/\kappa = 2/\eta^2$. Cells 15 times as wide lower it about
# 300-fold, to some twenty billion.
#
# ```python
# wide_n0 = MeshGuarantee(Template.wide(1, 1), 2, 2, 2).find_proof_n0()
# assert 250 < proofs["2"].find_proof_n0() / wide_n0 < 360 and 1.5e10 < wide_n0 < 2.5e10
# ```
# :::
