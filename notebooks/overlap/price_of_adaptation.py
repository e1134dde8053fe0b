# %% [markdown]
# # Remark 2: the price of adaptation
#
# *The logarithm is unavoidable, and grows very slowly*
#
# No estimator attains Theorem 1's rate at two smoothnesses at once. One that keeps the rate of the
# smoother class must lose a factor of $(\log n)^{\beta/(2\beta+D)}$ on the rougher, at a point and in
# sup norm, and [our estimator](joint_adaptation.ipynb) loses no more in order. At realistic sample sizes,
# the lower bound rises by a factor of about two.
#
# [CausalSmith (2026)](https://causalsmith.org/papers/stat_weakoverlap_unisolvent_rate_v1/) asks what
# logarithmic penalty, if any, is unavoidable. The answer here is ours, and has not been refereed. It
# applies a standard argument to Lemma 6's pair: the penalty that
# [Lepski (1990)](https://doi.org/10.1137/1135065) found in white noise, by the constrained risk
# inequality of [Brown and Low (1996)](https://doi.org/10.1214/aos/1032181166).
#
# ## The statement
#
# Recall [Lemma 6's pair](testing_pair_kl.ipynb), with $B = 1$. Under the *null law* $P_0$ the response is
# the constant $\theta_0$, which has every smoothness. Under $P_1$ it has a bump of width $h$ and height
# $\Delta = a h^\beta$ at $x_0$, where the propensity vanishes.
#
# :::{admonition} The price of adaptation (ours)
# :class: result
#
# Fix the constants of [Theorem 1](adaptive_minimax_rate.ipynb)'s model, a point $x_0$, and exponents
# $\gamma > 1$ and $1 < \beta < \beta'$. Put $D = d\gamma/(\gamma-1)$.
# Suppose that an estimator's expected error at $x_0$ under $P_0$ is at most
# $n^{-\beta'/(2\beta'+D)}$ times a fixed power of $\log n$. Then there is $c > 0$ such that, for all large
# $n$, some law in the class of $(\beta, \gamma)$ has
#
# $$
# \begin{gathered}
# E\,|\hat\mu(x_0) - \mu_1(x_0)| \\
# \ge c \Big(\frac{\log n}{n}\Big)^{\beta/(2\beta + D)}.
# \end{gathered}
# $$
#
# The same holds with the sup-norm risk in both places.
# :::
#
# The estimator may know $\gamma$, so the penalty is for unknown smoothness alone. In ordinary regression,
# adaptation costs nothing in sup norm, because that rate already has this logarithm. Theorem 1's rate does
# not.
#
# ## Why it is true
#
# Let the risk under $P_0$ be at most $\varepsilon\Delta$. Clip $(\hat\mu(x_0) - \theta_0)/\Delta$ to
# $[0, 1]$ and call it $u$. It is a test, with $E_0 u \le \varepsilon$, and the risk under $P_1$ is at least
# $\Delta(1 - E_1 u)$. The likelihood ratio of the sample has mean square $(1 + \chi^2)^n$ under $P_0$, and
# $u^2 \le u$. So by Cauchy–Schwarz, the risk under $P_1$ is at least
#
# $$
# \Delta\Big\{1 - \sqrt{\varepsilon\,(1 + \chi^2)^n}\Big\}.
# $$
#
# The outcomes are Bernoulli, so for one observation, exactly,
#
# $$
# \chi^2 = \frac{\int e\,(\mu_1 - \theta_0)^2}{\theta_0(1 - \theta_0)}.
# $$
#
# As in Lemma 6, this is at most a constant times $h^{2\beta+D}$. Let $\delta$ be the gap between the
# exponents of the two rates, and take the $h$ at which that bound on $n\chi^2$ is $(\delta/2)\log n$.
# Then $\Delta$ is of the stated order, $\varepsilon$ is $n^{-\delta}$ up to logarithms, and
# $(1 + \chi^2)^n \le n^{\delta/2}$. The square root tends to zero. A supremum is at least the value at
# $x_0$, under both laws, so the second statement follows from the first.
#
# **The sharp form.** For large $n$ the log likelihood ratio is nearly normal, and the laws are
# $\lambda = \sqrt{n\chi^2}$ standard errors apart. In that limit, Neyman and Pearson's lemma gives the
# largest $E_1 u$, and the least risk under $P_1$ is
#
# $$
# \Delta\,\Phi\big(\Phi^{-1}(1 - \varepsilon) - \lambda\big).
# $$
#
# It is attained by estimating $\theta_0 + \Delta$ if their test rejects, and $\theta_0$ if not.
#
# ## The experiment
#
# We take $d = 1$ and $x_0 = 0$, with Lemma 6's own $\theta_0$ and $a$.

# %% tags=["parameters"]
beta = 1.5  # smoothness of the rougher class
step = 1.5  # β′ − β
gamma = 2.0  # tail exponent of the propensity
seed = 0
effort = 1.0

# %% tags=["hide-input"]
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import ndtr, ndtri

from minimaxlab import evidence as ev
from minimaxlab.numerics.partitions import build_midpoints
from minimaxlab.numerics.quadrature import build_graded_gauss_rule
from minimaxlab.overlap import Template
from minimaxlab.overlap.adaptive import price
from minimaxlab.overlap.adaptive.joint import compute_proved_threshold, select_fit
from minimaxlab.overlap.adaptive.joint_simulator import JointSimulator
from minimaxlab.overlap.lemmas.testing_pair import BumpPair, PairConstants
from minimaxlab.overlap.propensities import Radial
from minimaxlab.overlap.responses import Bernoulli

chapter = ev.Chapter(
    globals(),
    source="Remark 2",
    origin="ours",
    beta=ev.above_one(1.1, 2.5),
    step=ev.real(0.5, 2),
    gamma=ev.above_one(1.2, 6),
    seed=ev.SEED,
    effort=ev.EFFORT,
)


# %%
def compute_exponent(beta, gamma):
    return beta / (2 * beta + gamma / (gamma - 1))


def build_pair(distance, n, beta, gamma):
    """Lemma 6's pair, with the width at which nχ² = λ²."""
    paper_spec = PairConstants.from_paper(dim=1, beta=beta, gamma=gamma)
    unit = BumpPair(Radial([0], gamma), beta, paper_spec.baseline, paper_spec.amplitude, mesh=1)
    ratio = distance**2 / (n * price.compute_chi_square(unit))
    return replace(unit, mesh=ratio ** (compute_exponent(beta, gamma) / beta))


power = 2 * compute_exponent(beta, gamma)  # p
gap = compute_exponent(beta + step, gamma) - power / 2  # δ
sharp_form, first_form = price.compute_neyman_pearson_bound, price.compute_cauchy_schwarz_bound

# %% [markdown]
# ### The sharp form is attained
#
# First we run the estimator that should attain it, on a million Bernoulli observations and a bump about two
# standard errors from the null law. The observations are counted in 30 bins across the bump. We also
# certify that the first bound never exceeds the sharp form: with $\varepsilon = \Phi(-z)$, the optimal test
# has $(E_1 u)^2 \le \varepsilon e^{\lambda^2}$, for $z$ and $\lambda$ from 0 to 12.

# %%
sample_size, test_size = 10**6, 0.1
test_pair = BumpPair(Radial([0], 2), 1.5, baseline=0.25, amplitude=0.05, mesh=0.3)
test_distance = np.sqrt(sample_size * price.compute_chi_square(test_pair))


def simulate_test(rng, size, hypothesis):
    x = test_pair.mesh * build_midpoints(30, 1)
    treated_mass = test_pair.law(x) * test_pair.mesh / len(x)
    means = test_pair.baseline + np.outer([0, 1], test_pair.compute_perturbation(x))  # P₀, P₁
    masses = np.hstack([treated_mass * means, treated_mass * (1 - means)])
    counts = rng.multinomial(sample_size, [*masses[hypothesis], 1 - treated_mass.sum()], size)
    log_ratio = counts[:, :-1] @ np.log(masses[1] / masses[0])
    return log_ratio > test_distance * ndtri(1 - test_size) - test_distance**2 / 2


def compute_log_ratio(z, distance, factor=1):
    return 2 * np.log(ndtr(distance - z)) - np.log(ndtr(-z)) - factor * distance**2


tests = {"z": ev.real(0, 12), "distance": ev.real(0, 12)}
log_excess = ev.certify_maximum(compute_log_ratio, tests, tolerance=0.02)
reduced_ratio = ev.search_maximum(partial(compute_log_ratio, factor=0.9), tests, evaluations=99)
# The estimator has error Δ when the test is wrong, so these are its two risks over Δ.
null_loss = ev.mean(chapter.replicate(simulate_test, 30_000, 0))
bump_loss = ev.mean(~chapter.replicate(simulate_test, 30_000, 1))

# %% tags=["hide-input"]
chapter.claim("first_bound", "The log of (E₁u)²/(ε·exp λ²) is ≤ 0", log_excess, ev.at_most(0))
chapter.control("smaller_exponent", "So it is with 0.9λ² for λ²", reduced_ratio, ev.at_most(0))
sharp_bound = sharp_form(np.log(test_size), test_distance)
chapter.claim(
    "attained",
    "The test's estimator has risk εΔ under P₀ and the sharp form under P₁ (larger gap over Δ)",
    ev.largest([abs(null_loss - test_size), abs(bump_loss - sharp_bound)]),
    ev.equals(0, tolerance=0.025),
)
chapter.control(
    "half_the_height",
    "Its risk under P₁ is the weaker bound that has Δ/2 for Δ and 2ε for ε (gap over Δ)",
    bump_loss - sharp_form(np.log(2 * test_size), test_distance) / 2,
    ev.equals(0, tolerance=0.025),
)

# %% [markdown]
# ### The growth of the lower bound
#
# The height of a bump at distance $\lambda$ is a constant times $\lambda^p r_n$, where
# $p = 2\beta/(2\beta + D)$ and $r_n$ is Theorem 1's rate. We use that constant times $r_n$ as the unit.
# An estimator that treats the two laws symmetrically has risk $\lambda^p\,\Phi(-\lambda/2)$ under each. The
# maximum over $\lambda$ is the *non-adaptive bound*: the lower bound when $\beta$ is known.
#
# To keep the rate of $\beta'$, we require a risk $n^\delta$ times smaller than that under the null law. The
# *penalty* is the resulting bound, on the worst bump, over the non-adaptive bound. That bump is near
# $\lambda^2 = 2\delta\log n$ in the sharp form, and $\delta\log n$ by Cauchy–Schwarz, where we use
# $e^{\lambda^2}$ for $(1 + \chi^2)^n$. Nothing here is simulated, so $n$ can be as large as we need.


# %%
def compute_nonadaptive_bound(power):
    return -minimize_scalar(lambda t: -(t**power) * ndtr(-t / 2), bounds=(0, 5)).fun


def compute_penalty(decades, form=sharp_form, power=power, gap=gap):
    """The adaptive bound over the non-adaptive one, at n = 10^decades."""
    nonadaptive_bound = compute_nonadaptive_bound(power)
    log_gain = gap * decades * np.log(10) - np.log(nonadaptive_bound)
    return price.find_worst_bump(form, log_gain, power).risk / nonadaptive_bound


def compute_limit_ratio(decades, form=sharp_form, power=power, gap=gap):
    """The bound over its limit: (2δ log n)^(p/2) if sharp, and otherwise (δ log n)^(p/2)."""
    bound = compute_penalty(decades, form, power, gap) * compute_nonadaptive_bound(power)
    factor = 2 if form is sharp_form else 1
    return bound / (factor * gap * decades * np.log(10)) ** (power / 2)


forms, digit_counts = (sharp_form, first_form), 10.0 ** np.arange(9, 13)
powers = [
    ev.slope(digit_counts, [ev.numerical(compute_penalty(k, form), 1e-6) for k in digit_counts])
    for form in forms
]
table_rows = [
    (f"{k:,}", compute_penalty(k), compute_penalty(k, first_form), compute_limit_ratio(k))
    for k in (3, 6, 9, 12, 30, 100, 3000, 10**6)
]
headings = ["log₁₀ n", "penalty, sharp", "by Cauchy–Schwarz", "sharp bound over its limit"]
ev.table(headings, table_rows, digits=3)

# %% tags=["hide-input"]
zero_gap = ev.equals(0, tolerance=0.001)
growth_text = "Both bounds grow as log n to the power β/(2β + D), once n has 10⁹ digits"
chapter.claim("power", growth_text, ev.largest(abs(p - power / 2) for p in powers), zero_gap)
for name, statement, value in [
    ("no_penalty", "One of them stays a constant multiple of the rate", 0),
    ("overlap_ignored", "One has the ordinary power, β/(2β + d)", beta / (2 * beta + 1)),
    ("smoother_power", "One has the smoother class's power, β′/(2β′ + D)", power / 2 + gap),
]:
    chapter.control(name, statement, ev.smallest(abs(p - value) for p in powers), zero_gap)
for name, label, k in [("million", "10⁶", 6), ("billion", "10⁹", 9)]:
    penalty = ev.numerical(compute_penalty(k), 1e-6)
    chapter.measure(name, f"The sharp penalty at n = {label}", penalty)
cases = [(power, gap), (0.63, 0.11)]  # (p, δ): the parameters, and a generic point
chapter.claim(
    "limits",
    "The bounds tend to 2δ log n and δ log n, to the power p/2 (largest relative gap)",
    ev.numerical(max(abs(compute_limit_ratio(1e12, f, *c) - 1) for f in forms for c in cases)),
    ev.equals(0, tolerance=1e-4),
)
chapter.claim(
    "fair",
    "With no improvement required under the null law, the sharp penalty is 1 (largest gap)",
    ev.numerical(max(abs(compute_penalty(0, sharp_form, *case) - 1) for case in cases)),
    ev.equals(0, tolerance=1e-6),
)

# %% tags=["hide-input"]
figure, (left, right) = ev.figure(2)
linear_k, log_k = np.linspace(0, 30, 31), np.geomspace(3, 1e7, 30)
for form, label, style in [(sharp_form, "sharp", "-"), (first_form, "Cauchy–Schwarz", "--")]:
    left.plot(linear_k, [compute_penalty(k, form) for k in linear_k], style, label=label)
    right.semilogx(log_k, [compute_limit_ratio(k, form) for k in log_k], style)
for axes in (left, right):
    axes.axhline(1, color="black", lw=1)
    axes.set(xlabel=r"$\log_{10} n$", ylim=(0, None))
left.set(title="The penalty", ylabel="ratio of lower bounds")
right.set(title="The approach to the limit", ylabel="lower bound over its limit")
left.legend(loc="lower right")
ev.show(
    figure,
    caption="First: the factor that adaptation must cost. Second: each bound over its limit, a"
    " multiple of $(\\log n)^{\\beta/(2\\beta+D)}$ that it nears only past $n = 10^{1000}$.",
    alt="Two slowly rising curves, and two curves that approach one from below.",
)

# %% [markdown]
# ### Comparison with our estimator's risk
#
# The inequality holds for any estimator, so we try it on [ours](joint_adaptation.ipynb), at
# $\beta = 1.5$ and $\gamma = 2$. We estimate its risk under the null law, and put the upper confidence
# limit into both bounds, with the exact $\chi^2$. We run the estimator on the bump that maximises each
# bound. We also search wider bumps for the estimator's own worst case.

# %%
n_grid, grid = 10.0 ** np.arange(14, 31, 4), np.linspace(0, 1, 1025)
fixed_power, template = 2 * compute_exponent(1.5, 2), Template.wide(1, 2)


def simulate_losses(rng, size, pair, n, points):
    response = Bernoulli(lambda x: pair.baseline + pair.compute_perturbation(x))
    simulator = JointSimulator(pair.law, response, template, least_beta=1.5, n=n, points=points)
    run, tau, sigma = simulator.draw(rng, size), compute_proved_threshold(n), 1 / 2
    return np.abs(select_fit(run.bias + run.noise, tau * sigma * run.unit_sd)).max(axis=1)


def estimate_risk(pair, n, count=200, points=(0,)):
    key, batch = [n, pair.height, len(points)], 1000 if len(points) == 1 else 8
    losses = chapter.replicate(simulate_losses, count, pair, n, points, key=key, batch=batch)
    return ev.mean(losses)


def compare_with_bounds(n):
    unit = build_pair(1, n, 1.5, 2)
    null_risk = estimate_risk(replace(unit, amplitude=0), n, 1000)
    null_limit = null_risk.high if null_risk.high < np.inf else null_risk.value  # short runs
    log_gain = np.log(unit.height / null_limit)
    sharp_bump, exact_bump = (
        price.find_worst_bump(form, log_gain, fixed_power) for form in forms
    )
    sharp_pair, exact_pair = (
        build_pair(worst.distance, n, 1.5, 2) for worst in (sharp_bump, exact_bump)
    )
    wide_pairs = [build_pair(distance, n, 1.5, 2) for distance in np.geomspace(10, 3000, 20)]
    return {
        "exact pair": exact_pair,
        "exact bound": price.compute_constrained_risk_bound(exact_pair, n, null_limit),
        "exact risk": estimate_risk(exact_pair, n),
        "sharp bound": unit.height * sharp_bump.risk,
        "sharp risk": estimate_risk(sharp_pair, n),
        "max risk": ev.largest(estimate_risk(p, n, 40) for p in wide_pairs if p.mesh <= 1),
    }


results = {n: compare_with_bounds(n) for n in n_grid}
sup_risks = {n: estimate_risk(results[n]["exact pair"], n, 40, grid) for n in n_grid[:2]}

# %% tags=["hide-input"]
exact_ratio, sharp_ratio = (
    ev.smallest({n: r[f"{k} risk"] / r[f"{k} bound"] for n, r in results.items()}, names="n")
    for k in ("exact", "sharp")
)
sup_ratio = ev.smallest(sup_risks[n] / results[n]["exact bound"] for n in sup_risks)
for name, quantity, ratio in [
    ("under_the_risk", "risk at x₀ over the bound with the exact χ², to n = 10³⁰", exact_ratio),
    ("under_sharp", "risk at x₀ over the sharp form, to n = 10³⁰", sharp_ratio),
    ("under_the_supremum", "sup-norm risk over the exact χ² bound, to n = 10¹⁸", sup_ratio),
]:
    chapter.claim(name, f"Our estimator's {quantity}, is at least 1", ratio, ev.at_least(1))
chapter.control(
    "half_as_much_again", "Its risk over the sharp form is ≥ 1.5", sharp_ratio, ev.at_least(1.5)
)
chapter.measure(
    "room",
    "At n = 10³⁰, our estimator's risk on its own worst bump, over the sharp form",
    results[n_grid[-1]]["max risk"] / results[n_grid[-1]]["sharp bound"],
)

# %% tags=["hide-input"]
figure, axes = ev.figure(height=3.9)
rate_ratios = {
    name: [case[name] * n ** (fixed_power / 2) for n, case in results.items()]
    for name in ("max risk", "sharp risk", "sharp bound", "exact bound")
}
ev.plot(
    axes, n_grid, rate_ratios["max risk"], linestyle="-", label="our estimator's worst bump"
)
ev.plot(
    axes, n_grid, rate_ratios["sharp risk"], marker="x", ms=7, label="on the sharp form's bump"
)
axes.loglog(n_grid, rate_ratios["sharp bound"], "--", label="the sharp form")
axes.loglog(
    n_grid, rate_ratios["exact bound"], "-.", label=r"the bound with the exact $\chi^2$"
)
axes.set(xlabel="sample size $n$", ylabel="expected error at $x_0$, over $r_n$")
figure.legend(loc="outside lower center", ncols=2)
ev.show(
    figure,
    caption="Our estimator does not detect the sharp form's bump, so its risk is the bump's"
    " height, close to the bounds. Its conservative threshold also misses far taller bumps.",
    alt="The maximum risk far above, and the risk on one bump just above two rising bounds.",
)

# %% [markdown]
# A power says nothing about constants. So the folded cell evaluates $\chi^2$ and the first bound as
# displayed above, at $\lambda = 1.3$ and $\varepsilon = 0.02$, for the parameters and for a generic point.


# %% tags=["hide-input"]
def compute_formula_gaps(beta, gamma, n=1e14):
    pair, (z, dz) = build_pair(1.3, n, beta, gamma), build_graded_gauss_rule(96)
    bump = pair.height * np.exp(1 - 1 / (1 - z**2))
    integral = pair.mesh * ((pair.mesh * z) ** (1 / (gamma - 1)) * bump**2) @ dz
    chi2 = integral / (pair.baseline * (1 - pair.baseline))
    bound = pair.height * (1 - np.sqrt(0.02 * np.exp(n * np.log1p(chi2))))
    engine_bound = price.compute_constrained_risk_bound(pair, n, 0.02 * pair.height)
    actual = price.compute_chi_square(pair), engine_bound, 1.3**2
    return np.abs(np.divide(actual, [chi2, bound, n * chi2]) - 1)


chapter.claim(
    "definitions",
    "χ², the bound and the bump's width agree with their definitions (largest relative gap)",
    ev.numerical(np.max([compute_formula_gaps(beta, gamma), compute_formula_gaps(1.7, 2.6)])),
    ev.equals(0, tolerance=1e-7),
)

# %% [markdown]
# ## Verdicts

# %%
chapter.verdicts()

# %% [markdown]
# ## How tight is it?
#
# The power of the logarithm is exact, since [our estimator](joint_adaptation.ipynb) attains it. For two
# normal laws the sharp form cannot be improved, and Cauchy–Schwarz loses only $2^{p/2}$ in the limit.
#
# The penalty itself is modest. With the default parameters it is just under 2 at $n = 10^6$, and under 3 at
# $10^{12}$. At such sizes our estimator's excess risk comes mostly from the constant in its threshold.
#
# ## What breaks without a hypothesis
#
# The risk under the null law must be smaller by a *power* of $n$. A gain of a constant factor costs only a
# constant, as the second exercise shows. At the top of a range of smoothness there is no smoother class,
# and the argument does not apply.
#
# ## What the numbers do not show
#
# The sharp form and the certificate concern the normal limit, which we checked at one size; the proof uses
# only the first bound. The penalty compares two lower bounds from one shape of bump, and not two minimax
# risks. At finite $n$ it also depends on the constant that is required under the null law.
#
# ## Things to try
#
# :::{exercise}
# :label: price-of-adaptation-parametric
# The most that one could require under the null law is the parametric rate, $n^{-1/2}$. At $\beta = 1.5$
# and $\gamma = 2$, what does that cost at $n = 10^6$?
# :::
#
# :::{solution} price-of-adaptation-parametric
# :class: dropdown
# Now $\delta = 0.5 - 0.3$. A sixteenfold gain under the null law costs a factor of about 3 on the bump.
#
# ```python
# assert round(1e6**0.2) == 16 and round(compute_penalty(6, power=0.6, gap=0.2)) == 3
# ```
# :::
#
# :::{exercise}
# :label: price-of-adaptation-logarithm
# Suppose that we ask for a gain of only $\log n$ under the null law. Derive the order of the penalty.
# :::
#
# :::{solution} price-of-adaptation-logarithm
# :class: dropdown
# A gain of $G$ lets $\lambda^2$ reach $2\log G$, so the penalty is of order $(\log G)^{p/2}$. That is a
# constant if $G$ is one, and $(\log\log n)^{p/2}$ here.
#
# ```python
# for log_gain in (1e4, 1e6):
#     bound = price.find_worst_bump(sharp_form, log_gain, power).risk
#     assert abs(bound / (2 * log_gain) ** (power / 2) - 1) < 0.03
# ```
# :::
