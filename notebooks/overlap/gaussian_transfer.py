# %% [markdown]
# # Proposition 2: transfer to Gaussian laws
#
# *The rate carries over to Gaussian families.*
#
# The equal-cell estimator attains its rate on Dorn's Gaussian laws, even those that fail his local
# assumption. Each step of the reduction from his model to the paper's is correct, and most are nearly
# sharp. The one large loss is Markov's inequality, in the bound on the error's probability.
#
# [Dorn (2026)](../../book/bibliography.md) reached the same rate in a different model. His covariates fill
# $[-1,1]^d$, his outcomes are Gaussian, he bounds a moment where Theorem 1 bounds the response, and he
# controls only the response's highest derivative. He also assumes [anti-concentration](thin_strip.ipynb).
# Proposition 2 of [CausalSmith (2026)](https://causalsmith.org/papers/stat_weakoverlap_unisolvent_rate_v1/)
# is that reduction.
#
# ## The statement
#
# The *envelope* is the set of laws in which $Z$ is uniform on $[-1,1]^d$, the propensity lies strictly
# between 0 and 1 almost surely, and the outcome in each arm is Gaussian with variance $\sigma^2$, around a
# curve whose [top seminorm](holder_completion.ipynb) is at most $L_0$. With $\mu$ the treated curve, it
# also requires
#
# $$
# \begin{gathered}
# E[|Y|^q \mid Z, A = 1] \le M^q, \\
# \operatorname{Var} \mu(Z) \le M, \\
# P\{e(Z) \le t\} \le C t^{\gamma-1}.
# \end{gathered}
# $$
#
# :::{admonition} Proposition 2 (transfer of Dorn's families)
# :class: result
#
# Fix $d \ge 1$, $\beta > 1$, $q > 3$, positive $M$, $\sigma$, $L_0$ and $C$, and a compact range of
# $\gamma$ above 1.
#
# 1. The map $x = (z+1)/2$ sends every law of the envelope into the class of Theorem 1, with
#    $B = \max\{M, \sigma\}$, $c_f = 1$, the same $C$, and a Hölder radius of at most
#    $C_{d,\beta}(M + L_0)$.
# 2. So, uniformly over the envelope and the range of $\gamma$, the equal-cell estimator that is told
#    $\beta$ and $B$ has $E \sup |\hat\mu_n - \mu| \le K r_n$ for all large $n$. For each
#    $\varepsilon > 0$, its error then exceeds $c(\varepsilon)\, r_n$ with probability at most
#    $\varepsilon$.
# 3. For $d \ge 2$ and each $\gamma$, some envelope, with constants of its own, contains a law that fails
#    anti-concentration.
# :::
#
# Here $r_n = n^{-\beta/(2\beta+D)}$ and $D = d\gamma/(\gamma-1)$. The proposition ends with two clauses on
# lower bounds, which belong to [the next chapter](family_scope.ipynb) and to
# [Theorem 1](adaptive_minimax_rate.ipynb).
#
# ## Why it is true
#
# By Jensen's inequality the moment bound gives $|\mu| \le M$. [Lemma 7](holder_completion.ipynb) turns that
# bound and the seminorm into a full Hölder radius. Gaussian noise is $\sigma$-sub-Gaussian, and an affine
# map leaves the tail of the propensity alone. Theorem 1 now applies, and Markov's inequality gives
# $c(\varepsilon) = K/\varepsilon$. The *witness* for the third part is the thin strip with
# $a = 1 + d/(2(\gamma-1))$, capped at $3/4$, with standard normal outcomes.
#
# ## The experiment
#
# We check the reduction one step at a time, then run the estimator on the result. Throughout, $\beta = 2$.

# %% tags=["parameters"]
gamma = 2.0  # tail exponent of the witness
order = 4.0  # q, the order of the bounded moment
seed = 0
effort = 1.0

# %% tags=["hide-input"]
from dataclasses import replace
from fractions import Fraction
from functools import partial

import numpy as np
from scipy.special import erf

from minimaxlab import evidence as ev
from minimaxlab.numerics.holder import compute_holder_radius
from minimaxlab.numerics.quadrature import build_gauss_rule
from minimaxlab.overlap import Template, fit_equal_cell
from minimaxlab.overlap.gaussian import dorn, transfer
from minimaxlab.overlap.gaussian.capping import Capped, build_capped_strip
from minimaxlab.overlap.lemmas.completion import compute_optimal_constant
from minimaxlab.overlap.propensities import Radial
from minimaxlab.overlap.rates import compute_effective_dimension
from minimaxlab.overlap.simulator import Simulator

chapter = ev.Chapter(
    globals(),
    source="Proposition 2",
    gamma=ev.above_one(1.5, 3),
    order=ev.real(3.1, 8),
    seed=ev.SEED,
    effort=ev.EFFORT,
)

# %% [markdown]
# ### From a moment to a bound
#
# The moment bound $M$ limits the mean and the noise together. It is at least $\|Y\|_3$, which has a closed
# form, so one certificate covers every $q$, $\mu$ and $\sigma$. We also solve for the largest mean at each
# $\sigma$. It is zero at $\sigma = M/\|N\|_q$, where $N$ is standard normal; quadrature gives that norm.


# %%
def compute_normal_norm(q):
    rules = (build_gauss_rule(16, panels) for panels in (24, 12))  # rescaled to [0, 12] below
    integrals = (weights @ ((12 * u) ** q * np.exp(-72 * u**2)) for u, weights in rules)
    return ev.refined(*((12 * np.sqrt(2 / np.pi) * value) ** (1 / q) for value in integrals))


def compute_boundary(q):
    """The feasible values of σ, and the maximum mean at each, for M = 1."""
    sigmas = np.sin(np.linspace(0.02, np.pi / 2 - 1e-3, 40)) / float(compute_normal_norm(q))
    return sigmas, np.array([transfer.compute_max_mean(1, sigma, q) for sigma in sigmas])


def compute_third_norm(mu):
    """‖Y‖₃ for Y ~ N(μ, 1)."""
    normal_term = np.sqrt(2 / np.pi) * (mu**2 + 2) * np.exp(-(mu**2) / 2)
    return ((mu**3 + 3 * mu) * erf(mu / np.sqrt(2)) + normal_term) ** Fraction(1, 3)


sigmas, means = compute_boundary(order)
all_means, at_most_one = {"mu": ev.real(0, np.inf)}, ev.at_most(1, tolerance=1e-6)
max_term = ev.certify_maximum(lambda mu: np.maximum(mu, 1) / compute_third_norm(mu), all_means)
max_sum = ev.certify_maximum(lambda mu: (mu + 1) / compute_third_norm(mu), all_means)

# %% tags=["hide-input"]
chapter.claim("mean_bound", "max{|μ|, σ}/‖Y‖₃ ≤ 1 + 10⁻⁶ at every μ/σ", max_term, at_most_one)
chapter.control("mean_plus_noise", "The same holds for |μ| + σ", max_sum, at_most_one)
chapter.claim(
    "budget_spent",
    "The largest mean falls to 0 as σ reaches M over the q-norm of a standard normal",
    ev.numerical(means[-1], 1e-8),
    ev.equals(0, tolerance=0.002),
    origin="ours",
)
chapter.measure("maximum_is_idle", "‖N‖₃, a lower bound on every M/σ", compute_normal_norm(3))

# %% tags=["hide-input"]
figure, axes = ev.figure()
axes.fill_between(sigmas, means, alpha=0.25, lw=0)
axes.plot(sigmas, means, label=f"the envelope's boundary, $q = {order:g}$")
axes.plot(*compute_boundary(3), "--", label="its limit as $q$ falls to 3")
axes.axhline(1, color="black", lw=1, label="the proof's bound, $|\\mu| = M$")
axes.axvspan(1, 1.3, color=ev.GREY, alpha=0.15, lw=0)
axes.text(1.15, 0.5, "here $B$\nwould be $\\sigma$", ha="center", va="center")
axes.set(xlabel="$\\sigma/M$", ylabel="$|\\mu|/M$", xlim=(0, 1.3), ylim=(0, 1.08))
axes.legend(loc="lower left")
ev.show(
    figure,
    caption="The means and noise levels that the moment condition allows. The bound "
    "$|\\mu| \\le M$ is sharp as the noise vanishes. No law reaches the grey region, so "
    "$\\max\\{M, \\sigma\\}$ is always $M$.",
    alt="A quarter ellipse that touches height 1 and ends well before a grey region at 1.",
)

# %% [markdown]
# ### From a seminorm to a radius
#
# Halving the cube doubles each derivative, so the seminorm grows by $2^\beta$. We measure the radius of a
# curve of smoothness exactly 2, which we shall use from here on, with $M = 1$ and $L_0 = 1/2$. It depends
# on one coordinate, so we can compare its radius with the best constant in one dimension, $C_{1,2} = 4$,
# from [the chapter on Lemma 7](holder_completion.ipynb).


# %%
def evaluate_cusp(z):
    return 0.2 * z[..., 0] + z[..., 0] * np.abs(z[..., 0]) / 4


law_1d = dorn.GaussianLaw(Capped(Radial([0.5], 2)), evaluate_cusp, sigma=0.05)
response_values = transfer.transport_outcomes(law_1d).response(np.linspace(0, 1, 257)[:, None])
radius = ev.numerical(compute_holder_radius(response_values, 1 / 256, beta=2), 1e-9)
radius_ratio = radius / (1 + 1 / 2)

# %% tags=["hide-input"]
at_most_k = ev.at_most(compute_optimal_constant(2))
chapter.claim("radius", "The radius over M + L₀ is at most C₁,₂", radius_ratio, at_most_k)
chapter.control("no_constant", "That ratio is at most 1", radius_ratio, ev.at_most(1))

# %% [markdown]
# ### The witness
#
# The proof gives its witness $\sigma = L_0 = 1$, $M = E|N|^q$ and $C = (3/4)^{1-\gamma}$. Why cap the
# strip? Because Dorn's propensities must stay below 1, and the strip's does not. The cap then creates an
# atom at $3/4$, which needs the larger $C$.


# %%
def estimate_on_grids(quantity, *arguments):
    return ev.refined(*(quantity(*arguments, bins=k) for k in (256, 128)))


witness = dorn.GaussianLaw(build_capped_strip(2, gamma))
strip_e, moment = witness.propensity, float(compute_normal_norm(order)) ** order
constants = dorn.DornConstants(2, gamma, order, moment, 1, tail_constant=strip_e.tail_constant)
ratios = dorn.compute_condition_ratios(witness, constants, bins=256)
min_constant = estimate_on_grids(dorn.compute_min_tail_constant, strip_e, gamma)
radii = np.array([0.04, 0.02, 0.01]) ** (gamma - 1)  # h^(a − 1) halves at each step
compute_fraction = partial(dorn.compute_anti_concentration, strip_e, [0.5, 0.5], rho=0.5)
fractions = [estimate_on_grids(compute_fraction, h) for h in radii]

# %% tags=["hide-input"]
table_rows = [(name, round(value, 6)) for name, value in ratios.items()]
ev.table(["Condition", "left side over right side"], table_rows, digits=3)
equals_zero = ev.equals(0, tolerance=1e-6)
max_ratio = ev.largest({k: ev.numerical(r, 1e-9) for k, r in ratios.items()}, names="condition")
chapter.claim("witness_qualifies", "The witness meets the conditions", max_ratio, at_most_one)
chapter.claim(
    "least_tail_constant",
    "The proof's C is the smallest that is valid for the witness (their ratio)",
    min_constant / strip_e.tail_constant,
    ev.equals(1, tolerance=1e-6),
    origin="ours",
)
chapter.control("cap_is_free", "C = 1 is valid for the witness", min_constant, at_most_one)
capped_mass = estimate_on_grids(dorn.compute_degenerate_mass, strip_e)
uncapped_mass = estimate_on_grids(dorn.compute_degenerate_mass, strip_e.uncapped)
chapter.claim("interior", "The witness has P{e is 0 or 1} = 0", capped_mass, equals_zero)
chapter.control("cap_is_needless", "So has the uncapped strip", uncapped_mass, equals_zero)
chapter.claim(
    "witness_fails_dorn",
    "The anti-concentration ratio at the centre vanishes like hᵃ⁻¹ (fitted power over a − 1)",
    ev.slope(radii, fractions) / (strip_e.uncapped.exponent - 1),
    ev.equals(1, tolerance=0.1),
)

# %% [markdown]
# So the witness is in its envelope. Yet as a ball shrinks around the centre, the fraction of its units with
# at least half its largest propensity tends to zero.

# %% tags=["hide-input"]
ev.table(["radius", "anti-concentration ratio"], zip(radii, fractions, strict=True), digits=2)

# %% [markdown]
# ### From end to end
#
# Now apply the reduction as a user would, for $d = 1$, where 10,000 observations suffice. Draw a sample on
# Dorn's cube, map it to the unit cube, fit, and measure the error back on his cube. The risk should match
# that of the transported law, which [the simulator](selected_mesh.ipynb) gives independently.


# %%
def draw_loss(rng):
    z, is_treated, y = law_1d.draw_sample(rng, 10_000)
    x, grid = transfer.map_to_unit_cube(z), np.linspace(-1, 1, 9)[:, None]
    fit = fit_equal_cell(x, is_treated, y, beta=2, bound=1, template=Template.paper(1, 1))
    return np.abs(fit.predict(transfer.map_to_unit_cube(grid)) - evaluate_cusp(grid)).max()


def build_simulator(law, bound=1, grid=9):
    template, outcomes = Template.paper(law.propensity.dim, 1), transfer.transport_outcomes(law)
    return Simulator(law.propensity, outcomes, template, beta=2, bound=bound, grid=grid)


direct_risk = ev.mean(chapter.repeat(draw_loss, 200))
transported_losses = chapter.replicate(build_simulator(law_1d).losses, 2000, 10_000, batch=100)

# %% tags=["hide-input"]
chapter.claim(
    "same_risk",
    "The risk on Dorn's cube is the transported law's (their ratio)",
    ev.ratio(direct_risk, ev.mean(transported_losses)),
    ev.equals(1, tolerance=0.1),
)

# %% [markdown]
# ### One estimator, three exponents
#
# We pair our curve with the witness's propensity, for three values of $\gamma$. The three laws share
# $M = 1$, $\sigma = 0.05$, $L_0 = 1/2$ and $C = 16/9$. Each fails anti-concentration, and the estimator is
# not told which it faces.


# %%
def compute_rate(n, g):
    return n ** (-2 / (4 + compute_effective_dimension(2, g)))


def estimate_scaled_risks(g):
    simulator, levels = build_simulator(family[g]), range(1, 7)
    n_grid = [simulator.counts.compute_matched_size(level) for level in levels]
    risks = [
        ev.mean(chapter.replicate(simulator.losses, 60 if level > 4 else 200, n))
        for level, n in zip(levels, n_grid, strict=True)
    ]
    return n_grid, [risk / compute_rate(n, g) for risk, n in zip(risks, n_grid, strict=True)]


gammas = (1.5, 2, 3)
family = {g: replace(law_1d, propensity=build_capped_strip(2, g)) for g in gammas}
curves = {g: estimate_scaled_risks(g) for g in gammas}
slopes = {g: ev.slope(*curve) for g, curve in curves.items()}

# %% tags=["hide-input"]
limits = {g: dorn.DornConstants(2, g, order, 1, 1 / 2, tail_constant=16 / 9) for g in gammas}
family_ratios = [dorn.compute_condition_ratios(family[g], limits[g], bins=128) for g in gammas]
chapter.claim(
    "family_qualifies",
    "The three laws meet the conditions with those shared constants (the largest ratio)",
    ev.numerical(max(max(r.values()) for r in family_ratios), 1e-9),
    at_most_one,
    origin="ours",
)
chapter.claim(
    "rate",
    "On each law the risk has the exponent of rₙ (largest gap)",
    ev.largest({g: abs(slope) for g, slope in slopes.items()}, names="gamma"),
    ev.equals(0, tolerance=0.008),
)
exponents = {g: np.log(compute_rate(np.e, g)) for g in gammas}
chapter.control(
    "one_rate",
    "The exponent for γ = 2 also fits γ = 1.5 or γ = 3 (smaller gap)",
    ev.smallest(abs(slopes[g] + (exponents[g] - exponents[2])) for g in (1.5, 3)),
    ev.equals(0, tolerance=0.008),
)

# %% [markdown]
# ### The probability bound
#
# Markov's inequality is true of any loss, so there is nothing to test, but we can measure its slack. For
# $\varepsilon = 0.01$ it asks for a threshold of 100 times the risk. We find the threshold that the witness
# needs, at mesh $1/16$.

# %%
simulator = build_simulator(witness, bound=moment, grid=2)  # a linear error peaks at a corner
sample_size = simulator.counts.compute_matched_size(4)
risk = ev.mean(chapter.replicate(simulator.losses, 1000, sample_size))
errors = chapter.replicate(simulator.losses, 2000, sample_size)

# %% tags=["hide-input"]
threshold = ev.ratio(ev.quantile(errors, 0.99), risk)
chapter.measure("lower_threshold", "The witness's error: 99% quantile over mean", threshold)

# %% tags=["hide-input"]
figure, (left, right) = ev.figure(2, height=3.6)
for g, marker in zip(gammas, "os^", strict=True):
    ev.plot(left, *curves[g], marker=marker, linestyle="-", lw=0.8, label=f"$\\gamma = {g:g}$")
left.set(xscale="log", xlabel="sample size $n$", ylabel="risk over $r_n$", ylim=(0, 14))
left.set_title("Three laws, one estimator")
left.legend(loc="lower center", ncols=3, columnspacing=0.8, handletextpad=0.3)
thresholds = np.geomspace(0.5, 2.3, 12)
tail_probabilities = [ev.proportion(errors > t * float(risk)) for t in thresholds]
ev.plot(right, thresholds, tail_probabilities, color=ev.PURPLE, ms=3, label="simulated")
right.loglog([0.5, 1, 100], [1, 1, 0.01], "k-", lw=1, label="Markov's bound")
right.axhline(0.01, color=ev.GREY, lw=1, ls=":", label="$\\varepsilon = 0.01$")
right.set(xlabel="threshold over the risk", ylabel="exceedance probability", ylim=(1e-3, 1.5))
right.set_title("The witness's error")
right.legend(loc="lower right")
ev.show(
    figure,
    caption="First: the risk over the rate is flat for each exponent. Second: the error's tail "
    "falls far faster than Markov's bound. Bars are 99.9% intervals.",
    alt="Three flat curves; a tail probability that reaches 0.01 near 2, its bound at 100.",
)

# %% [markdown]
# ## Verdicts

# %%
chapter.verdicts()

# %% [markdown]
# ## How tight is it?
#
# The reduction loses little. The bound $|\mu| \le M$ is sharp, and the witness has the smallest possible
# tail constant. The exponent carries over unchanged. The one large loss is Markov's inequality: on the
# witness, a 99% guarantee needs about twice the risk, where the proof asks for a hundred times.
#
# Two ingredients are redundant. The maximum in $B = \max\{M, \sigma\}$ is never $\sigma$, for then no
# Gaussian law would meet the moment condition, and the statement would be about an empty set. And the proof
# of the transfer never uses the bound on $\operatorname{Var} \mu(Z)$.
#
# ## What breaks without a hypothesis
#
# The seminorm alone cannot give a radius: a straight line has seminorm zero, however steep it is. It is the
# moment condition that rules such lines out. And the noise must be Gaussian, or at least sub-Gaussian. A
# bounded $q$-th moment alone would not put a law in the class of Theorem 1.
#
# ## What the numbers do not show
#
# We know Dorn's conditions only as the paper restates them. Only the bound on the mean is certified. We
# tried a few laws of the envelope, at one sample size for each mesh, so our risks give only a lower bound
# on the proposition's $K$. The 99% threshold is a measurement on the witness, not a guarantee.
#
# ## Things to try
#
# :::{exercise}
# :label: gaussian-transfer-order
# Set `order = 8`. How large can $\sigma$ be now, and how loose is the witness's $M$?
# :::
#
# :::{solution} gaussian-transfer-order
# :class: dropdown
# A standard normal has eighth moment 105, so $\sigma$ can be at most $105^{-1/8} M$, or $0.56 M$. The proof
# gives its witness $M = 105$, where $105^{1/8} = 1.79$ would do. Nothing is lost, since it asks only for
# some envelope.
#
# ```python
# assert abs(float(compute_normal_norm(8)) ** 8 - 105) < 1e-6
# assert transfer.compute_max_mean(1, 0.55, 8) > 0 and 0.55 < 105 ** (-1 / 8) < 0.56
# ```
# :::
#
# :::{exercise}
# :label: gaussian-transfer-spread
# Compare the witnesses for $\gamma = 1.5$ and $\gamma = 3$. For which is the error more concentrated around
# its mean? Think of how many cubes could have the largest error.
# :::
#
# :::{solution} gaussian-transfer-spread
# :class: dropdown
# For $\gamma = 3$. Its propensity rises slowly from the centre, so more cubes have nearly the lowest
# treated mass, and the largest of many comparable errors varies less than the largest of a few.
#
# ```python
# variation = {}
# for g in (1.5, 3):
#     model = build_simulator(dorn.GaussianLaw(build_capped_strip(2, g)), bound=moment, grid=2)
#     losses = model.losses(chapter.rng("variation"), 1000, model.counts.compute_matched_size(4))
#     variation[g] = losses.std() / losses.mean()
# assert variation[3] < variation[1.5]
# ```
# :::
