# %% [markdown]
# # Lemma 8 and Proposition 3: the scope of a lower bound
#
# *A lower bound needs a family that is hard.*
#
# No positive lower bound holds for every family that meets Dorn's conditions, since one such family has a
# single law. Lemma 8 is right about this, and the paper's own lower bound is untouched. We add that
# distinct curves are not enough either, and give a family of Dorn's laws on which his bound does hold.
#
# An upper bound for a class of laws holds for every family inside it. A lower bound does not: a small
# family may be easy. As
# [CausalSmith (2026)](https://causalsmith.org/papers/stat_weakoverlap_unisolvent_rate_v1/) transcribes it,
# the theorem of [Dorn (2026)](../../book/bibliography.md) fixes an *arbitrary* family that meets certain
# conditions, and then states both bounds. Lemma 8 shows that the lower one cannot be meant so literally.
#
# ## The statement
#
# Dorn's laws have $X$ uniform on $[-1,1]^d$ and Gaussian outcomes. They share a bound $M^q$ on a moment of
# order $q > 3$, a bound $M$ on the variance of the treated curve $\mu$, a Hölder seminorm $L_0$, and the
# tail bound $P\{e(X) \le t\} \le C t^{\gamma-1}$. They also meet *local anti-concentration* (Definition 9):
# in every small ball, the propensity is at least $\rho$ times its supremum on a fraction of more than
# $\nu$. The rate is $r_n = h_n^\beta$, with $h_n = n^{-1/(2\beta + D)}$ and $D = d\gamma/(\gamma - 1)$.
#
# :::{admonition} Lemma 8 (a known curve), with the pointwise part of Proposition 3
# :class: result
#
# Fix $d \ge 1$, $\beta > 0$, $L_0 > 0$ and $\gamma > 1$. If all laws of a nonempty family $\mathcal P$ have
# the same treated curve, then for every $n$, every $x_0$ and every $r > 0$ the *minimax error probability*
# is zero:
#
# $$
# \inf_T \sup_{\mathcal P} P\{|T - \mu(x_0)| > r\} = 0.
# $$
#
# The single law with $X$ uniform, $e = 1/2$ and an independent $Y \sim N(0,1)$ is such a family, and for
# some $q$, $M$ and $C$ it meets all of Dorn's conditions.
# :::
#
# Dorn's lower bound, as transcribed, says that with $r = c\,r_n$ for some $c > 0$ this probability stays
# away from zero. The other half of Proposition 3 is his upper bound. The paper cites it, and we do not have
# that estimator. It is **cited, not checked**.
#
# ## Why it is true
#
# The estimator may depend on the family. So it can ignore the data and return the common value. That needs
# no test. All the work is in showing that such a family is allowed.
#
# ## The experiment
#
# We take $d = 1$, and estimate $\mu(0)$.

# %% tags=["parameters"]
beta = 2.0  # smoothness of the treated curves
gamma = 2.0  # tail exponent of the propensity
seed = 0
effort = 1.0

# %% tags=["hide-input"]
import math
from dataclasses import replace

import numpy as np
from scipy.integrate import quad
from scipy.special import ndtr

from minimaxlab import evidence as ev
from minimaxlab.numerics.bumps import compute_bump_peak, evaluate_bump
from minimaxlab.numerics.holder import compute_holder_degree
from minimaxlab.overlap.gaussian import dorn
from minimaxlab.overlap.gaussian.hard_pair import GaussianPair
from minimaxlab.overlap.propensities import Constant, Radial
from minimaxlab.overlap.rates import compute_oracle_mesh

chapter = ev.Chapter(
    globals(),
    source="Lemma 8",
    origin="ours",
    beta=ev.real(1.1, 3),
    gamma=ev.above_one(1.5, 4),
    seed=ev.SEED,
    effort=ev.EFFORT,
)

# %% [markdown]
# ### The families are allowed
#
# We add two families of our own to the paper's single law. In each, the treated curve is either zero or the
# bump $4 r_n \psi(x/h_n)$, where $\psi(t) = e^{1 - 1/(1 - t^2)}$ on $(-1, 1)$. The *strict* pair has
# $e = 1/2$. The *weak* pair has $e = |x|^{1/(\gamma-1)}$, which vanishes at the point of estimation.
# (The code defines propensities on $[0,1]$, so its point 0.5 is our 0.)
#
# All use the proof's constants $q = 4$, $M = 3$ and $C = 2^{\gamma-1}$, and one $L_0$ that is valid at
# every $n$. The table divides each condition's left side by its right, so 1 is the limit.


# %%
def build_pair(propensity, n):
    h = compute_oracle_mesh(n, dim=1, beta=beta, gamma=gamma)
    return GaussianPair(propensity, height=4 * h**beta, mesh=h)


def compute_max_ratios(laws, constants):
    ratios = [dorn.compute_condition_ratios(law, constants, bins=2**13) for law in laws]
    return {condition: max(r[condition] for r in ratios) for condition in ratios[0]}


strict_e, weak_e, m = Constant(1, gamma), Radial([0.5], gamma), compute_holder_degree(beta)
seminorm = 8 * max(compute_bump_peak(m), compute_bump_peak(m + 1))
constants = dorn.DornConstants(beta, gamma, 4, 3, seminorm, tail_constant=2 ** (gamma - 1))
families = {
    "single law": [dorn.GaussianLaw(strict_e)],
    "strict pair": [law for n in (40, 400, 4000) for law in build_pair(strict_e, n).laws],
    "weak pair": [law for n in (40, 400, 4000) for law in build_pair(weak_e, n).laws],
}
ratios = {name: compute_max_ratios(laws, constants) for name, laws in families.items()}
table_rows = [(name, *row.values()) for name, row in ratios.items()]
ev.table(["family", *ratios["single law"]], table_rows, digits=3)

# %% [markdown]
# A constant propensity meets anti-concentration trivially, with $\rho = 1$. For the weak one we take
# $\rho = 2^{-1/(\gamma-1)}$, and search over $\gamma$ and the ball. Up to scale and reflection, any ball,
# truncated or not, is an interval $[l, 1]$, in which the units with $|x| \ge 1/2$ count. That fraction is 1
# if $l > 1/2$, and we certify its minimum over the other $l$.


# %%
def measure_fraction(gamma, centre, radius):
    law, rho = Radial([0.5], gamma), 2 ** (-1 / (gamma - 1))
    fraction = dorn.compute_anti_concentration(law, [centre], radius, rho=rho, bins=2**12)
    return ev.numerical(fraction, 1e-3)  # the error bounds the mass of one grid cell


ball_domain = {"gamma": ev.real(1.5, 4), "centre": ev.real(0, 1), "radius": ev.real(1e-3, 1)}
min_fraction = ev.search_minimum(measure_fraction, ball_domain, evaluations=400)
exact_fraction = ev.certify_minimum(
    lambda low: np.maximum(1 / 2, -low) / (1 - low), {"low": ev.real(-1, 1 / 2)}
)


# %% tags=["hide-input"]
def estimate_max_ratio(laws, **overrides):
    ratios = compute_max_ratios(laws, replace(constants, **overrides))
    estimates = {k: ev.numerical(r, 2e-3) for k, r in ratios.items()}  # a grid of 2¹³ points
    return ev.largest(estimates, names="condition")


singleton_family, unit_bound = families["single law"], ev.at_most(1, tolerance=0.01)
chapter.claim(
    "singleton_conditions",
    "The single law meets the moment, variance, smoothness and tail conditions (largest ratio)",
    estimate_max_ratio(singleton_family),
    unit_bound,
    origin="source",
)
tail_ratio = estimate_max_ratio(singleton_family, tail_constant=0.95 * constants.tail_constant)
chapter.control("smaller_tail_constant", "It does with C lowered by 5%", tail_ratio, unit_bound)
moment_ratio = estimate_max_ratio(singleton_family, moment=1.3)
chapter.control("smaller_moment", "It does with M = 1.3 < ∜3", moment_ratio, unit_bound)
chapter.claim(
    "pairs_conditions",
    "Both of our pairs meet the four global conditions (largest ratio)",
    estimate_max_ratio(families["strict pair"] + families["weak pair"]),
    unit_bound,
)
equals_third, equals_half = ev.equals(1 / 3, tolerance=0.005), ev.equals(1 / 2, tolerance=0.005)
chapter.claim(
    "weak_local", "The weak pair's smallest fraction is 1/3", min_fraction, equals_third
)
chapter.claim(
    "every_ball", "So it is in closed form, over all balls", exact_fraction, equals_third
)
chapter.control("centred_ball", "It is 1/2, as in a centred ball", exact_fraction, equals_half)

# %% [markdown]
# ### How hard is a pair?
#
# Pick the law whose treated curve fits the treated observations better, and report its value at 0. The
# error exceeds $r_n$ exactly when we pick the wrong law. We simulate this on the weak pair, at $n = 40$.


# %%
def draw_errors(rng, size, true_index):
    laws = build_pair(weak_e, 40).laws
    x, treated, y = laws[true_index].draw_sample(rng, size, 40)
    residuals = [treated * (y - law.treated_mean(x)) for law in laws]
    zero_rss, bump_rss = np.square(residuals).sum(axis=-1)
    choice = np.where(zero_rss == bump_rss, rng.integers(2, size=size), bump_rss < zero_rss)
    return choice != true_index


error_rates = [ev.mean(chapter.replicate(draw_errors, 20_000, index)) for index in (0, 1)]

# %% [markdown]
# For our pairs no estimator does better than this one, and its error probability can be computed. Given the
# design it is $\Phi(-\sqrt S/2)$ under either law, where $\Phi$ is the normal distribution function and $S$
# sums the squared bump over the treated units. Craig's formula for $\Phi$ turns the average over designs
# into an integral:
#
# $$
# \begin{gathered}
# \frac1\pi \int_0^{\pi/2} \varphi(\theta)^n\, d\theta, \\
# \varphi(\theta) = E \exp\Big\{-\frac{A\, \text{bump}(X)^2}{8 \sin^2\theta}\Big\}.
# \end{gathered}
# $$
#
# This holds at any threshold below half the bump's height, and costs the same at every $n$.


# %%
def compute_error(propensity, n):
    pair = build_pair(propensity, n)
    return ev.refined(*(pair.compute_minimax_error(n, order=order) for order in (96, 48)))


exact_error = compute_error(weak_e, 40)
error_rows = [("zero", error_rates[0], exact_error), ("bump", error_rates[1], exact_error)]
ev.table(["true curve", "simulated error probability", "exact"], error_rows, digits=3)

# %% tags=["hide-input"]
chapter.claim(
    "formula",
    "Under either law of the weak pair, the error probability is the integral (larger gap)",
    ev.largest(abs(ev.difference(rate, exact_error)) for rate in error_rates),
    ev.equals(0, tolerance=0.03),
)

# %% [markdown]
# ### Which family stays hard?
#
# Now let $n$ grow, with the bump shrinking at Dorn's rate. For the weak pair, $S$ should settle at
#
# $$
# 16 \int_0^1 t^{1/(\gamma-1)}\, \psi(t)^2\,dt.
# $$
#
# For the strict pair it grows without limit.

# %%
sample_sizes = 10.0 ** np.array([1.6, 2, 2.5, 3, 4, 5, 6, 7, 8, 10, 12, 15, 18, 21, 24, 27, 30])
propensities = {"weak": weak_e, "strict": strict_e}
curves = {name: [compute_error(e, n) for n in sample_sizes] for name, e in propensities.items()}
integral, _ = quad(lambda t: t ** (1 / (gamma - 1)) * evaluate_bump(np.array(t)) ** 2, 0, 1)
error_limit = ndtr(-math.sqrt(16 * integral) / 2)

# %% tags=["hide-input"]
chapter.claim(
    "weak_pair_stays_hard",
    "At n = 10³⁰, the weak pair's minimax error probability is at its positive limit",
    curves["weak"][-1],
    ev.equals(error_limit, tolerance=1e-4),
)
chapter.claim(
    "strict_pair_is_easy", "The strict pair's is 0", curves["strict"][-1], ev.equals(0, 1e-4)
)
chapter.control(
    "nearly_as_weak",
    "With the overlap of γ + 1/10 and the same bumps, the pair has the same limit",
    compute_error(Radial([0.5], gamma + 0.1), sample_sizes[-1]),
    ev.equals(error_limit, tolerance=1e-4),
)

# %% tags=["hide-input"]
figure, axes = ev.figure(height=3.7)
for (name, curve), marker in zip(curves.items(), "os", strict=True):
    axes.semilogx(sample_sizes, [float(p) for p in curve], marker=marker, label=f"{name} pair")
axes.semilogx(sample_sizes, 0 * sample_sizes, ":", lw=2.5, label="common curve")
axes.axhline(error_limit, color="black", lw=1, zorder=1, label="the weak pair's limit")
ev.plot(axes, [40], error_rates[:1], color="black", marker="x", label="simulated")
axes.set(xlabel="$n$", ylabel="minimax error probability", ylim=(-0.02, 0.53))
figure.legend(loc="outside lower center", ncols=3)
ev.show(
    figure,
    caption="The two pairs have the same curves and meet the same conditions. Only the one "
    "with weak overlap stays hard at Dorn's rate. A random guess errs half the time.",
    alt="Error probability against n: the weak pair levels off, the strict pair falls to zero.",
)

# %% [markdown]
# ## Verdicts

# %%
chapter.verdicts()

# %% [markdown]
# ## How tight is it?
#
# Zero cannot be improved, and the single law uses all of $C = 2^{\gamma-1}$. Its $M = 3$ is the fourth
# moment itself, where the fourth root would do.
#
# The obstruction is wider than the lemma says. Different curves are not enough: under strict overlap the
# same bumps become easy to detect. The tail condition only *permits* weak overlap, and $e = 1/2$ meets it
# for every $\gamma$. A lower bound needs laws whose overlap really is weak.
#
# ## What breaks without a hypothesis
#
# Drop the common curve, and Dorn's lower bound can come back. Collect the weak pairs for all large $n$ into
# one family. It meets every one of the conditions with common constants, and its minimax error probability
# stays away from zero. So the printed bound is true of some of Dorn's families, and of any that contains
# this one. [The paper's own lower bound](testing_pair_kl.ipynb) does not show this, because its outcomes
# are not Gaussian.
#
# ## What the numbers do not show
#
# We know Dorn's statement only through the paper's transcription. Anti-concentration is certified for every
# ball in $d = 1$. The other conditions were checked on grids, at three values of $n$; for other $n$ we rely
# on the bump's scaling. For strict overlap we tested one bump at each $n$. That a whole Hölder ball is easy
# when $e = 1/2$ follows from ordinary regression theory, which gives the faster $n^{-\beta/(2\beta + d)}$.
#
# ## Things to try
#
# :::{exercise}
# :label: family-scope-slow
# Set `gamma = 4`. Why does the strict pair now take so long to become easy?
# :::
#
# :::{solution} family-scope-slow
# :class: dropdown
# Its $S$ is of order $n h_n^{2\beta+1}$, which is $n$ to the power $(D-1)/(2\beta+D)$. At $\beta = 2$ that
# power is $1/6$ for $\gamma = 2$, and only $1/16$ for $\gamma = 4$. The larger $\gamma$ is, the less weak
# overlap differs from strict.
#
# ```python
# for g, power in [(2, 1 / 6), (4, 1 / 16)]:
#     growth = 1e16 * compute_oracle_mesh(1e16, dim=1, beta=2, gamma=g) ** 5
#     assert abs(np.log10(growth) / 16 - power) < 1e-9
# ```
# :::
#
# :::{exercise}
# :label: family-scope-moved
# Move the zero of `weak_e` from 0.5 to 0.4. Its tail is as heavy as before. Is the pair still hard?
# :::
#
# :::{solution} family-scope-moved
# :class: dropdown
# No. The bump sits where the propensity is now positive, so in the end the pair is as easy as the strict
# one. The overlap must be weak at the point of estimation.
#
# ```python
# assert float(compute_error(Radial([0.4], gamma), 1e30)) < 1e-4
# ```
# :::
