# %% [markdown]
# # Lemma 6: the bounded testing pair
#
# *Two laws that no test can separate*
#
# Put a small bump exactly where the propensity vanishes, and $n$ observations cannot reliably detect it,
# although it moves the response by the order of the rate $r_n$. We find that the lemma's exponent is exact
# and its constant very conservative. For large $n$ the same bump, with other constants, gives a lower
# bound over a thousand times as large.
#
# To show that *no* estimator beats a rate, it is enough to find two laws whose responses differ by
# that much, and whose samples look alike: that is [Le Cam's method](../primer/lower_bounds.ipynb).
# Here is the pair of
# [CausalSmith (2026)](https://causalsmith.org/papers/stat_weakoverlap_unisolvent_rate_v1/). Few units
# are treated under the bump, so it can be larger than in ordinary regression. That is how weak
# overlap turns the dimension $d$ into the effective dimension $D = d\gamma/(\gamma-1)$.
#
# ## The statement
#
# Let $X$ be uniform, let $R = \|X - x_0\|_\infty$ have distribution function $F$, and let
# $e = F(R)^{1/(\gamma-1)}$. As $F(R)$ is uniform, $P\{e \le t\} = t^{\gamma-1}$, the most that the
# [model class](../../book/parts/overlap.md) allows at $C = 1$. Recall that $B$ bounds the response,
# and $L$ is its Hölder radius. Under $P_0$, the outcome $Y(1)/B$ is Bernoulli with mean
# $\theta_0 = \min\{1, L/B\}/4$. Under $P_1$ its mean is
#
# $$
# \begin{gathered}
# \theta_0 + a h^\beta \psi\big((x - x_0)/h\big), \\
# \psi(z) = \prod_i \exp\Big\{1 - \frac{1}{1 - z_i^2}\Big\},
# \end{gathered}
# $$
#
# where $\psi$ is zero outside $(-1, 1)^d$. The untreated units have the same law under both. We write
# KL for the Kullback–Leibler divergence between the laws of one observation.
#
# :::{admonition} Lemma 6 (the bounded testing pair)
# :class: result
#
# Fix $\beta, \gamma > 1$ and $x_0 \in [0,1]^d$, and the model's constants $B, L > 0$, $C \ge 1$ and
# $c_f \in (0, 1]$. There are $a, c, c_0 > 0$ such that for every $n \ge 1$, with
# $h = c\, n^{-1/(2\beta + D)}$, both laws are in the model class, their outcomes lie in $\{0, B\}$,
#
# $$
# n\, \mathrm{KL}(P_0 \,\|\, P_1) \le \tfrac18,
# $$
#
# and their responses at $x_0$ differ by at least $c_0 r_n$, where $r_n = n^{-\beta/(2\beta + D)}$.
# :::
#
# ## Why it is true
#
# The laws differ on a box of volume at most $(2h)^d$. There a unit is treated with probability at most
# $(2h)^{d/(\gamma-1)}$, and a treated unit carries information at most $2(a h^\beta)^2/\theta_0$. So
# one observation's KL is at most the product, $K a^2 h^{2\beta + D}$, where $K = 2^{D+1}/\theta_0$. At the
# lemma's $h$, the sample's KL is at most $K a^2 c^{2\beta + D}$, and the $c$ below keeps this under $1/8$.
# The responses differ by the bump's height, so $c_0 = B a c^\beta$.
#
# The factor $a$ keeps the response in the Hölder ball. With $M_k$ the largest norm of the $k$-th
# derivative of $\psi$, and $m = \lceil\beta\rceil - 1$, the proof bounds the Hölder radius of $\psi$
# by $A$, and takes
#
# $$
# \begin{aligned}
# A &= \max\Big\{\textstyle\sum_{k \le m} M_k,\ 2M_m,\ 2M_{m+1}\Big\}, \\
# a &= \min\{\theta_0/2,\ L/(4BA)\}, \\
# c &= 1/\{8(K a^2 + 1)\}.
# \end{aligned}
# $$
#
# ## The experiment
#
# The bound $1/8$ is very loose. A stronger test is that $n\,\mathrm{KL}$ has a *positive limit*, which
# happens at only one mesh exponent. We compute it from $n = 1$ to $10^{30}$, with $B = L = 1$.

# %% tags=["parameters"]
dim = 2  # number of covariates
beta = 2.0  # smoothness of the response
gamma = 2.0  # tail exponent of the propensity

# %% tags=["hide-input"]
import math
from dataclasses import astuple, replace
from functools import partial

import numpy as np
from flint import arb
from scipy.integrate import quad
from scipy.optimize import brentq, minimize_scalar

from minimaxlab import evidence as ev
from minimaxlab.numerics.arrays import build_product_grid
from minimaxlab.numerics.bumps import compute_bump_peak
from minimaxlab.numerics.holder import compute_holder_radius, compute_top_seminorm
from minimaxlab.overlap.lemmas.testing_pair import (
    BumpPair,
    PairConstants,
    compute_bump_derivative_norm,
    compute_two_point_bound,
)
from minimaxlab.overlap.masses import compute_tail_gaps
from minimaxlab.overlap.propensities import Radial
from minimaxlab.overlap.rates import compute_oracle_mesh

chapter = ev.Chapter(
    globals(),
    source="Lemma 6",
    origin="ours",
    dim=ev.whole(1, 2),
    beta=ev.above_one(1.1, 3),
    gamma=ev.above_one(1.2, 6),
)

# %%
paper_spec = PairConstants.from_paper(dim=dim, beta=beta, gamma=gamma)
exponent = 2 * beta + dim * gamma / (gamma - 1)  # 2β + D, as the lemma states it
n_grid = 10.0 ** np.array([0, 1, 2, 3, 6, 10, 15, 20, 25, 30])
points = {
    "interior": [0.5] * dim,
    "near a face": [0.01] + [0.5] * (dim - 1),
    "face": [0.0] + [0.5] * (dim - 1),
    "corner": [0.0] * dim,  # the same as a face when d = 1
}


def build_pair(n, location="interior", a=paper_spec.amplitude, c=paper_spec.mesh_factor):
    mesh = c * compute_oracle_mesh(n, dim=dim, beta=beta, gamma=gamma)
    return BumpPair(Radial(points[location], gamma), beta, paper_spec.baseline, a, mesh)


ev.table(["θ₀", "a", "K", "c"], [astuple(paper_spec)])

# %% [markdown]
# First, a picture of the idea, with $d = 1$ and $\beta = 2$. We give the bump all the curvature that the
# class allows, and widen it until a million observations have $n\,\mathrm{KL} = 1/8$.


# %% tags=["hide-input"]
def find_widest_bump(tail_exponent):
    def build_bump(h):
        return BumpPair(Radial([0.5], tail_exponent), 2, 1 / 4, 1 / compute_bump_peak(2), h)

    h = brentq(lambda h: 1e6 * build_bump(h).compute_kl(order=24) - 1 / 8, 0.01, 0.5, xtol=1e-6)
    return build_bump(h)


def plot_widest_bump(value):
    figure, (left, right) = ev.figure(2, height=2.8)
    x, bump = np.linspace(0, 1, 401)[:, None], find_widest_bump(value)
    left.plot(x, bump.law(x))
    left.axvspan(0.5 - bump.mesh, 0.5 + bump.mesh, color=ev.GREY, alpha=0.12, lw=0)
    left.set(xlabel="x", title="The propensity", ylim=(0, 1.05))
    right.plot(x, bump.compute_perturbation(x), label="under this propensity")
    fully_treated = find_widest_bump(1e9)
    right.plot(x, fully_treated.compute_perturbation(x), "--", label="if all were treated")
    right.set(xlabel="x", title="The undetectable bump", ylim=(0, 0.009))
    right.legend(loc="upper left")
    return figure


ev.slider(
    plot_widest_bump,
    [1.2, 1.5, 2, 3, 6],
    label="γ",
    start=gamma,
    caption="The nearer γ is to 1, the fewer units are treated under the bump (shaded), and"
    " the larger it can be for the same divergence.",
    alt="A propensity that falls to zero in the middle, and a bump there that is taller and"
    " wider than the one with the same divergence under full treatment.",
)

# %% [markdown]
# ### Both laws are in the class
#
# We measure the Hölder radius by finite differences, which do not use the bounds from which $a$ was chosen.
# The outcomes lie in $\{0, B\}$, so the only other condition at issue is the tail of the propensity.


# %%
def evaluate_on_grid(laws):
    """The bump on a grid across its support, and the grid's spacing."""
    axis = np.linspace(-1.05, 1.05, 2001 if dim == 1 else 301 if beta <= 2 else 501)
    x = laws.law.centre + laws.mesh * build_product_grid([axis] * dim)
    spacing = laws.mesh * (axis[1] - axis[0])
    return laws.compute_perturbation(x).reshape([len(axis)] * dim), spacing


def measure_radius(laws):
    """The Hölder radius. Its error is estimated from a grid twice as coarse."""
    values, spacing = evaluate_on_grid(laws)
    coarse_values = values[(slice(0, None, 2),) * dim]
    fine_radius = compute_holder_radius(values, spacing, beta, level=laws.baseline)
    coarse_radius = compute_holder_radius(coarse_values, 2 * spacing, beta, level=laws.baseline)
    return ev.numerical(fine_radius, fine_radius - coarse_radius)


max_radius = ev.largest(measure_radius(build_pair(n)) for n in (1, 1e3, 1e10))

# %% tags=["hide-input"]
tail_gaps = [compute_tail_gaps(build_pair(1, location).law) for location in points]
tail_gap = ev.numerical(np.abs(tail_gaps).max(), error=2e-4)
for check in [
    (
        "holder",
        "The bumped response has Hölder radius at most L = 1",
        max_radius,
        ev.at_most(1),
    ),
    ("tail", "P{e ≤ t} is its bound with C = 1 (largest gap)", tail_gap, ev.equals(0, 1e-3)),
]:
    chapter.claim(*check, origin="source")

# %% [markdown]
# ### For every $n$, $\beta$ and $\gamma$
#
# We [certify](../../book/guide/domains.md) two steps of the proof. One bounds a treated unit's divergence,
# under a bump of height $\delta = u\theta_0$ with $u \le 1/2$. The other is $x c^p \le 1/8$, where
# $x = Ka^2$ and $p = 2\beta + D > 3$; here $n$ has cancelled. Then we search for a pair whose
# $n\,\mathrm{KL}$ exceeds $x c^p$, with $x_0$ on the cube's diagonal.


# %%
def compute_bernoulli_ratio(theta, u):
    """KL(θ ‖ θ + δ) over δ²/θ, as a power series. The ball covers the later terms."""
    odds = theta / (1 - theta)
    terms = (u**k * ((-1) ** k + odds ** (k + 1)) / (k + 2) for k in range(24))
    return sum(terms) + arb(0, 1e-8)


def certify_sample_kl(divisor):
    def compute_bound(x, p):
        c = 1 / (divisor * (x + 1))
        return x * c * c ** (p - 1)

    domain = {"x": ev.real(0, math.inf), "p": ev.real(3, math.inf)}
    return ev.certify_maximum(compute_bound, domain)


def compute_kl_ratio(d, b, g, n, x0):
    """n·KL over the proof's bound, at dimension d, smoothness b and tail exponent g."""
    theta, a, k, c = astuple(PairConstants.from_paper(dim=d, beta=b, gamma=g))
    mesh = c * compute_oracle_mesh(n, dim=d, beta=b, gamma=g)
    kl = BumpPair(Radial([x0] * d, g), b, theta, a, mesh).compute_kl(order=24)
    return ev.numerical(n * kl / (k * a**2 * c ** (2 * b + d * g / (g - 1))), 1e-5)


height_domain = {"theta": ev.real(0, 0.25), "u": ev.real(0, 0.5)}
bernoulli_ratio = ev.certify_maximum(compute_bernoulli_ratio, height_domain)
pairs_domain = {"d": ev.whole(1, 2), "b": ev.real(1.1, 3), "g": ev.real(1.2, 6)}
pairs_domain |= {"n": ev.whole(1, 10**15), "x0": ev.real(0, 1)}
kl_ratio = ev.search_maximum(compute_kl_ratio, pairs_domain, evaluations=200)

# %% tags=["hide-input"]
for name, statement, observed_value, bound in [
    ("bernoulli", "A treated unit's KL over δ²/θ₀ is at most 2", bernoulli_ratio, 2),
    ("proof_bound", "n·KL over the proof's bound is ≤ 1", kl_ratio, 1),
    ("one_eighth", "That bound is ≤ 1/8 for all n, β and γ", certify_sample_kl(8), 1 / 8),
]:
    chapter.claim(name, statement, observed_value, ev.at_most(bound), origin="source")
chapter.control("poisson", "A unit's ratio is at most 1/2", bernoulli_ratio, ev.at_most(0.5))
chapter.control("smaller_k", "The bound holds with K/16", 16 * kl_ratio, ev.at_most(1))
chapter.control("no_eight", "It is ≤ 1/8 at 8c", certify_sample_kl(1), ev.at_most(1 / 8))

# %% [markdown]
# ### Only one exponent works
#
# If the mesh shrinks a little more slowly, the laws become distinguishable. If it shrinks faster,
# they are needlessly hard to distinguish, and the lower bound is too weak. Raising a Bernoulli
# probability $\theta_0$ by a small $\delta$ gives a divergence of about $\delta^2$ over
# $2\theta_0(1 - \theta_0)$. Weight this by $e$, and put $z = (x - x_0)/h$. At the lemma's mesh and an
# interior point, $n\,\mathrm{KL}$ then tends to
#
# $$
# \frac{a^2 c^{2\beta+D}}{2\theta_0(1 - \theta_0)} \int (2\|z\|_\infty)^{D-d}\, \psi^2 .
# $$
#
# At a face the box loses half of its volume. Since $F$ halves too, $e$ is divided by $2^{1/(\gamma-1)}$.
# So each coordinate on the boundary should divide the limit by $2^{\gamma/(\gamma-1)}$.


# %%
def compute_sample_kl(n, laws):
    fine_radius = laws.compute_kl(order=96)
    return n * ev.numerical(fine_radius, fine_radius - laws.compute_kl(order=72))


def compute_kl_curve(power):
    """n·KL when the mesh shrinks as n^(−1/power)."""
    pairs = [
        replace(build_pair(1), mesh=paper_spec.mesh_factor * n ** (-1 / power)) for n in n_grid
    ]
    return [compute_sample_kl(n, laws) for n, laws in zip(n_grid, pairs, strict=True)]


def evaluate_psi(z):
    return np.exp(1 - 1 / np.maximum(1 - z**2, 1e-3))


def integrate_shell(r):
    """The displayed integrand, integrated over the 2d faces of the shell ‖z‖ = r."""
    side_integral = quad(lambda z: evaluate_psi(z) ** 2, -r, r)[0]
    face_integral = evaluate_psi(r) ** 2 * side_integral ** (dim - 1)
    return (2 * r) ** (dim / (gamma - 1)) * 2 * dim * face_integral


def compute_kl_limit(a, c, theta=paper_spec.baseline):
    return a**2 * c**exponent / (2 * theta * (1 - theta)) * quad(integrate_shell, 0, 1)[0]


curves = {name: [compute_sample_kl(n, build_pair(n, name)) for n in n_grid] for name in points}
slow_curve, fast_curve = compute_kl_curve(1.01 * exponent), compute_kl_curve(0.99 * exponent)
kl_limit = compute_kl_limit(paper_spec.amplitude, paper_spec.mesh_factor)

# %% tags=["hide-input"]
zero_slope = ev.equals(0, tolerance=1e-4)
slopes = [ev.slope(n_grid[-4:], curves[name][-4:]) for name in ("interior", "face", "corner")]
max_slope = ev.largest(map(abs, slopes))
chapter.claim("converges", "From n = 10¹⁵ on, n·KL has log–log slope 0", max_slope, zero_slope)
for name, change, curve in [
    ("slower", "raised", slow_curve),
    ("faster", "lowered", fast_curve),
]:
    slope_text = f"So it has with 2β + D {change} by 1%"
    chapter.control(f"{name}_mesh", slope_text, ev.slope(n_grid[-4:], curve[-4:]), zero_slope)
limit_ratio = compute_sample_kl(1e100, build_pair(1e100)) / kl_limit
chapter.claim("limit", "n·KL over the displayed limit is 1", limit_ratio, ev.equals(1, 1e-6))
corner_ratio = curves["interior"][-1].value / curves["corner"][-1].value
halvings, D = ev.numerical(np.log2(corner_ratio), 1e-10), exponent - 2 * beta
chapter.claim("corner", "A corner halves the limit D times", halvings, ev.equals(D, 1e-8))

# %% tags=["hide-input"]
proof_bound = (
    paper_spec.kl_constant * paper_spec.amplitude**2 * paper_spec.mesh_factor**exponent
)
figure, (left, right) = ev.figure(2)
for (location, curve), marker in zip(curves.items(), "o^sd", strict=True):
    left.loglog(n_grid, [value.value for value in curve], marker=marker, label=location)
left.axhline(proof_bound, color="black", lw=1, label="the proof's bound")
left.set(xlabel="$n$", ylabel=r"$n\,\mathrm{KL}$", title="At the lemma's mesh")
left.legend(loc="center right", bbox_to_anchor=(1, 0.72), ncols=1)
by_exponent = {
    r"$2\beta + D$": curves["interior"],
    "1% more": slow_curve,
    "1% less": fast_curve,
}
for (label, curve), marker in zip(by_exponent.items(), "o^s", strict=True):
    relative_kl = [value.value / curve[0].value for value in curve]
    right.semilogx(n_grid, relative_kl, marker=marker, label=label)
right.set(xlabel="$n$", ylabel=r"$n\,\mathrm{KL}$, relative to $n = 1$", ylim=(0, 2.4))
right.set_title("At other mesh exponents")
right.legend(loc="upper left")
ev.show(
    figure,
    caption="First: the divergence is constant over thirty decades. A point near a face acts"
    " as a boundary point until the bump is narrow enough. Second: other exponents drift.",
    alt="Flat curves of n times KL below the proof's bound, and two curves that drift away.",
)

# %% [markdown]
# ### The best bound that this pair can give
#
# The paper concludes that every estimator has risk at least $c_0 r_n/8$ under one of the two laws. It
# needs only some positive constant, and does not optimise it. We raise $a$ until the Hölder radius
# is $L$, and choose $c$ to maximise Le Cam's bound, which is half the separation times
# $1 - t$, where $t = \sqrt{n\,\mathrm{KL}/2}$. The second exercise derives $t = 2\beta/(4\beta + D)$.

# %%
large_n = 1e30
max_a = 1 / compute_top_seminorm(*evaluate_on_grid(build_pair(1, a=1, c=0.25)), beta)


def compute_lower_bound(c, a):
    """The two-point bound at n = 1e30, in units of the rate."""
    laws = build_pair(large_n, a=a, c=c)
    rate = large_n ** (-beta / exponent)
    return compute_two_point_bound(laws.height, large_n * laws.compute_kl(order=32)) / rate


factors = np.geomspace(0.05, 20, 120)
bounds = np.array([compute_lower_bound(c, max_a) for c in factors])
search_interval = factors[bounds.argmax()] * np.array([0.95, 1.05])
best_c = minimize_scalar(lambda c: -compute_lower_bound(c, max_a), bounds=search_interval).x
best_bound = compute_lower_bound(best_c, max_a)
best_kl = large_n * build_pair(large_n, a=max_a, c=best_c).compute_kl()
paper_bound = paper_spec.amplitude * paper_spec.mesh_factor**beta / 8
paper_row = (
    "paper",
    paper_spec.amplitude,
    paper_spec.mesh_factor,
    curves["interior"][-1],
    paper_bound,
)
best_row = "best", max_a, best_c, best_kl, best_bound
ev.table(["pair", "a", "c", "n·KL", "lower bound over rₙ"], [paper_row, best_row], digits=3)

# %% tags=["hide-input"]
best_radius = measure_radius(build_pair(1e15, a=max_a, c=best_c))
chapter.claim("best_in_class", "The best pair's radius is L", best_radius, ev.equals(1, 0.05))
best_t, observed_t = 2 * beta / (2 * beta + exponent), ev.numerical(np.sqrt(best_kl / 2), 1e-4)
chapter.claim("optimum", "The best t is 2β/(4β + D)", observed_t, ev.equals(best_t, 0.005))
analytic_c = (2 * best_t**2 / compute_kl_limit(max_a, 1)) ** (1 / exponent)
level = ev.numerical(best_bound / (max_a * analytic_c**beta / 2 * (1 - best_t)))
chapter.claim("best_level", "Its bound over that by calculus is 1", level, ev.equals(1, 2e-3))
bound_ratio = ev.numerical(best_bound / paper_bound)
chapter.measure("gain", "For large n, the best two-point bound over the paper's", bound_ratio)

# %% tags=["hide-input"]
figure, axes = ev.figure()
for a, style, label in [
    (max_a, "-", "largest $a$"),
    (paper_spec.amplitude, "--", "paper's $a$"),
]:
    risks = np.array([compute_lower_bound(c, a) for c in factors])
    axes.loglog(factors[risks > 0], risks[risks > 0], style, label=label)
axes.plot(best_c, best_bound, "o", color=ev.BLUE, ms=7, label="the best bound")
axes.plot(
    paper_spec.mesh_factor, paper_bound, "s", color="black", ms=6, label="the paper's bound"
)
axes.set(xlabel="mesh factor $c$", ylabel="lower bound on risk, over $r_n$")
axes.legend()
ev.show(
    figure,
    caption="Le Cam's bound against the bump's width. It grows as $c^\\beta$ until the laws"
    " become distinguishable, and then drops to zero. The paper's $c$ is far below the best.",
    alt="Two curves rise and then drop sharply. The paper's choice is low on the left.",
)

# %% [markdown]
# The folded cell recomputes the proof's constants from the displayed formulas, on every branch of the
# minima. It also certifies $M_1$, $M_2$ and $M_3$ at $d = 1$, in terms of $w = 1/(1 - z^2)$.


# %% tags=["hide-input"]
def compute_norm_ratio(order, w):
    """The size of a derivative of ψ, over the M that the constants use."""
    z, cubic_term = np.sqrt(1 - 1 / w), 2 * w**3 - 14 * w**2 + 21 * w - 6
    factor = [z, 2 * w**2 - 6 * w + 3, 2 * z * w * cubic_term][order - 1]
    return abs(2 * w**2 * factor * np.exp(1 - w)) / compute_bump_derivative_norm(1, order)


def compute_constants_error(dim, beta, gamma, bound, radius):
    norms = [compute_bump_derivative_norm(dim, k) for k in range(math.ceil(beta) + 1)]
    theta = min(1, radius / bound) / 4
    bump_radius = max(sum(norms[:-1]), 2 * norms[-2], 2 * norms[-1])
    a = min(theta / 2, radius / (4 * bound * bump_radius))
    k = 2**dim * 2 ** (dim / (gamma - 1)) * 2 / theta
    actual_constants = PairConstants.from_paper(
        dim=dim, beta=beta, gamma=gamma, bound=bound, radius=radius
    )
    return np.abs(
        np.divide(astuple(actual_constants), [theta, a, k, 1 / (8 * (k * a**2 + 1))]) - 1
    ).max()


settings = [(dim, beta, gamma, 1, 1), (2, 1.7, 2.6, 2, 0.7), (1, 2.5, 1.4, 0.3, 400)]
gap = ev.numerical(np.max([compute_constants_error(*setting) for setting in settings]))
chapter.claim("constants", "θ₀, a, K and c are the proof's (gap)", gap, ev.equals(0, 1e-9))
support = {"w": ev.real(1, math.inf)}
peaks = {k: ev.certify_maximum(partial(compute_norm_ratio, k), support) for k in (1, 2, 3)}
max_peak, min_peak = ev.largest(peaks, names="order"), ev.smallest(peaks, names="order")
chapter.claim("norms", "No derivative of ψ exceeds its M", max_peak, ev.at_most(1, 1e-5))
chapter.control("lower_norms", "One of them stays within 0.999·M", min_peak, ev.at_most(0.999))

# %% [markdown]
# ## Verdicts

# %%
chapter.verdicts()

# %% [markdown]
# ## How tight is it?
#
# The exponent is exact, but the two laws are many orders of magnitude closer than they need to be, mostly
# because the proof replaces $c^{2\beta+D}$ by $c$. The table of the two pairs shows the effect.
#
# ## What breaks without a hypothesis
#
# The bump must sit on the zero of the propensity. Anywhere else, a fixed fraction of the units under
# it would be treated, and only the ordinary mesh $n^{-1/(2\beta+d)}$ would make it undetectable. The
# least favourable law therefore depends on the point $x_0$ being estimated.
#
# ## What the numbers do not show
#
# The step that bounds the bump's volume and propensity is only searched. Hölder radii, and $M_k$ at
# $d = 2$, come from a grid, and so from below. Our best pair is in the class only for large $n$, and is
# the best only for this bump's shape and for Pinsker's inequality.
#
# ## Things to try
#
# :::{exercise}
# :label: testing-pair-kl-corner
# At $d = \beta = 2$ and $\gamma = 1.2$, how much smaller is the divergence at a corner than at an
# interior point? How much taller can the bump be there?
# :::
#
# :::{solution} testing-pair-kl-corner
# :class: dropdown
# Here $D = 12$, so the divergence is $2^{12} = 4096$ times smaller. But it grows as $h^{16}$, so the
# bump can be only $2^{3/4}$ times as wide, and $2^{3/2} \approx 2.8$ times as tall.
#
# ```python
# interior = BumpPair(Radial([0.5, 0.5], 1.2), 2, 0.25, 0.01, 0.01)
# corner = BumpPair(Radial([0, 0], 1.2), 2, 0.25, 0.01, 0.01)
# wider = BumpPair(Radial([0, 0], 1.2), 2, 0.25, 0.01, 0.01 * 2**0.75)
# assert np.isclose(interior.compute_kl() / corner.compute_kl(), 4096)
# assert np.isclose(wider.compute_kl() / interior.compute_kl(), 1)
# assert np.isclose(wider.height / interior.height, 2**1.5)
# ```
# :::
#
# :::{exercise}
# :label: testing-pair-kl-derive
# Derive the best value of $t = \sqrt{n\,\mathrm{KL}/2}$, given that $t^2 \propto c^{2\beta+D}$.
# :::
#
# :::{solution} testing-pair-kl-derive
# :class: dropdown
# The separation is proportional to $c^\beta$, and so to $t^p$, with $p = 2\beta/(2\beta + D)$. The
# logarithm of $t^p(1 - t)$ has derivative $p/t - 1/(1 - t)$. That vanishes at $t = p/(1 + p)$, which
# is $2\beta/(4\beta + D)$.
#
# ```python
# p = 2 * beta / exponent
# pinsker = minimize_scalar(lambda t: -(t**p) * (1 - t), bounds=(0, 1))
# assert abs(pinsker.x - p / (1 + p)) < 1e-4
# assert abs(pinsker.x - np.sqrt(best_kl / 2)) < 0.005
# ```
# :::
#
# :::{exercise}
# :label: testing-pair-kl-gaussian
# Pinsker's inequality bounds the total variation by $t$. Replace that by its Gaussian limit,
# $2\Phi(t) - 1$, where $\Phi$ is the normal distribution function. How much more does the lower bound
# gain, at $d = \beta = \gamma = 2$?
# :::
#
# :::{solution} testing-pair-kl-gaussian
# :class: dropdown
# Only 14%. The previous exercise has $p = 1/2$ here, so we maximise $2\sqrt t\, \Phi(-t)$ in place of
# $\sqrt t\,(1 - t)$.
#
# ```python
# from scipy.special import ndtr
#
# t = np.linspace(0, 1, 1001)
# assert round((2 * t**0.5 * ndtr(-t)).max() / (t**0.5 * (1 - t)).max(), 2) == 1.14
# ```
# :::
