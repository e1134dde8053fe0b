# %% [markdown]
# # Proposition 1: the thin strip
#
# *A thin strip makes the design degenerate, and the rate still holds.*
#
# A law can meet the tail bound on the propensity while its treated units concentrate near a line. The
# equal-cell estimator keeps its rate there, because it ignores those units. Ordinary least squares can lose
# its order of bias, but only on meshes that no real sample would reach.
#
# The tail bound says how *many* units are seldom treated, and nothing of how the treated ones are arranged.
# A local polynomial needs them spread out: points along a line cannot identify the slope across it.
# [Dorn (2026)](../../book/bibliography.md) ensures that spread with a second, local assumption. Proposition
# 1 of [CausalSmith (2026)](https://causalsmith.org/papers/stat_weakoverlap_unisolvent_rate_v1/) shows that
# dropping it admits more laws.
#
# ## The statement
#
# Let $X$ be uniform on $[0,1]^d$, let $R$ be its sup distance from the centre, and put
# $\delta = d/(\gamma-1)$. Take the radial propensity, which vanishes at the centre, and add $1/4$ on a
# strip $S$ that narrows to a cusp there:
#
# $$
# \begin{gathered}
# e = \min\{1,\ (2R)^\delta + \tfrac14 1_S\}, \\
# S = \{|x_2 - \tfrac12| \le |x_1 - \tfrac12|^a\}.
# \end{gathered}
# $$
#
# Dorn's *anti-concentration* condition (the paper's Definition 9) asks for $\rho, \nu > 0$ such that, in
# every small Euclidean ball, more than a fraction $\nu$ of the units have a propensity of at least $\rho$
# times the largest in the ball. That largest value is taken point by point, so the condition depends on the
# version of $e$, and here we use the one displayed. We call that fraction the *anti-concentration ratio*.
#
# :::{admonition} Proposition 1 (the thin strip)
# :class: result
#
# Let $d \ge 2$, $\gamma > 1$ and $1 < a < 1 + \delta$. Fix $\beta > 1$, $B, L > 0$, $C \ge 1$ and
# $0 < c_f \le 1$. Let each potential outcome be $0$ or $B$, independently of all else, with mean
# $\min\{B, L\}/4$.
#
# This law is in the class of Theorem 1, with
#
# $$
# P\{e(X) \le t\} \le t^{\gamma-1}.
# $$
#
# It fails anti-concentration, for every $\rho$ and $\nu$. And its treated design degenerates: with
# $Z_2 = (X_2 - \tfrac12)/h$, as $h \to 0$,
#
# $$
# E[Z_2^2 \mid A = 1,\ R \le h] \to 0.
# $$
# :::
#
# ## Why it is true
#
# Raising a propensity cannot violate the tail bound. Within distance $h$ of the centre, the strip contains
# a fraction of order $h^{a-1}$ of the units, and all the rest have a propensity below $(2h)^\delta$. Since
# $a > 1$ that fraction vanishes, and anti-concentration fails. Since $a - 1 < \delta$ the strip still
# contains nearly all the *treated* units, so the design degenerates as the strip narrows.
#
# ## The experiment
#
# We take $d = 2$ and $a = 1 + \theta\delta$. The proposition allows any $\theta$ between 0 and 1. The
# defaults give $\delta = 2$ and $a = 1.5$.

# %% tags=["parameters"]
gamma = 2.0  # tail exponent of the propensity
thinness = 0.25  # θ, the strip exponent's relative position in its permitted range
seed = 0
effort = 1.0

# %% tags=["hide-input"]
from functools import partial

import numpy as np

from minimaxlab import evidence as ev
from minimaxlab.numerics.arrays import build_product_grid
from minimaxlab.numerics.polynomials import evaluate_monomials, list_multi_indices
from minimaxlab.numerics.quadrature import build_composite_rule, build_graded_gauss_rule
from minimaxlab.overlap import Template
from minimaxlab.overlap.gaussian import dorn
from minimaxlab.overlap.gaussian import strip as strip_design
from minimaxlab.overlap.propensities import ThinStrip
from minimaxlab.overlap.rates import compute_effective_dimension
from minimaxlab.overlap.responses import Cusp, Gaussian
from minimaxlab.overlap.simulator import Simulator

chapter = ev.Chapter(
    globals(),
    source="Proposition 1",
    origin="ours",
    gamma=ev.above_one(1.75, 3),
    thinness=ev.real(0.25, 0.75),
    seed=ev.SEED,
    effort=ev.EFFORT,
)

# %%
delta = 2 / (gamma - 1)
strip = ThinStrip(2, gamma, exponent=1 + thinness * delta)
default_strip = ThinStrip(2, 2, exponent=1.5)  # independent of the parameters
template = Template.paper(2, 1)

# %% tags=["hide-input"]
figure, panels = ev.figure(3, height=2.9, sharey=True)
rng = chapter.rng("picture")
for axes, level in zip(panels, (2, 4, 7), strict=True):
    z = rng.uniform(-1, 1, (100_000, 2))
    z = z[rng.random(len(z)) < default_strip(0.5 + z / 2**level)][:700]
    axes.plot(*z.T, ".", ms=2, label="treated units")
    nodes = build_product_grid([[-2 / 3, -1 / 3, 1 / 3, 2 / 3]] * 2)
    axes.plot(*nodes.T, "s", ms=5, mfc="none", color=ev.RED, label="microcells (enlarged)")
    axes.set(xlabel="$(x_1 - 1/2)/h$", title=f"$h = 1/{2**level}$", aspect="equal")
    axes.set(xlim=(-1, 1), ylim=(-1, 1), xticks=[-1, 0, 1], yticks=[-1, 0, 1])
panels[0].set_ylabel("$(x_2 - 1/2)/h$")
figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=2)
ev.show(
    figure,
    caption="Zooming in on the centre, with $\\gamma = 2$ and $a = 1.5$. Each panel has 700 "
    "treated units from the four cubes that meet there. The units concentrate near a line. "
    "The estimator's microcells stay where they are.",
    alt="Three scatter plots that narrow to a horizontal line, under sixteen fixed squares.",
)

# %% [markdown]
# ### The tail bound holds, and anti-concentration fails
#
# We find the smallest tail constant $C$ on a grid, for $t^{\gamma-1} \ge 1/16$. Then we measure the
# anti-concentration ratio in balls of radius $h$ around the centre, with $\rho = 1/2$. The proof bounds it
# by $4h^{a-1}$ if $(2h)^\delta < \rho/4$, which we search over $\gamma$, $\theta$ and $h$. Dividing the
# strip's area by the ball's suggests the sharper $4h^{a-1}/(\pi(a+1))$.
#
# Two more strips mark the limits of the statement. The *wedge* has $a = 1$, and no cusp. The *thread* has
# $\gamma = 2$ and $a = 3.5$, beyond the permitted range.


# %%
def measure_tail_constant(tail_gamma):
    constants = (dorn.compute_min_tail_constant(strip, tail_gamma, bins=k) for k in (512, 256))
    return ev.refined(*constants)


def measure_ratio(law, h, bins=256):
    compute_ratio = partial(dorn.compute_anti_concentration, law, [0.5, 0.5], h, rho=0.5)
    return ev.refined(compute_ratio(bins=bins), compute_ratio(bins=bins // 2))


def measure_bound_ratio(gamma, thinness, h):
    law = ThinStrip(2, gamma, exponent=1 + thinness * 2 / (gamma - 1))
    return measure_ratio(law, h, bins=96) / (4 * h ** (law.exponent - 1))


def compute_area_ratio(a, h):
    return 4 * h ** (a - 1) / (np.pi * (a + 1))


wedge, narrow_strip = ThinStrip(2, gamma, exponent=1), ThinStrip(2, 2, exponent=3.5)
a = strip.exponent
radius = min(1 / 32, 0.01 ** (1 / (a - 1)))  # the strip is at most 1% as wide as the ball
strip_domain = {"gamma": ev.real(1.75, 3), "thinness": ev.real(0.25, 0.75)}
ball_domain = strip_domain | {"h": ev.real(1e-3, 0.06)}
max_ratio = ev.search_maximum(measure_bound_ratio, ball_domain, evaluations=60)

# %% tags=["hide-input"]
chapter.claim(
    "tail_bound",
    "The smallest C in the strip's tail bound is 1",
    measure_tail_constant(gamma),
    ev.equals(1, tolerance=0.02),
    origin="source",
)
lighter_tail, at_most_one = measure_tail_constant(gamma + 0.5), ev.at_most(1, tolerance=0.02)
chapter.control("lighter_tail", "C = 1 is also valid for γ + 1/2", lighter_tail, at_most_one)
bound_statement = "The anti-concentration ratio over the proof's bound 4hᵃ⁻¹ is at most 1"
chapter.claim("dorn_fails", bound_statement, max_ratio, ev.at_most(1), origin="source")
chapter.control("smaller_bound", "It is at most 1/10", max_ratio, ev.at_most(0.1))
chapter.claim(
    "dorn_share",
    "The anti-concentration ratio over 4hᵃ⁻¹/(π(a + 1)), in a small ball, is 1",
    measure_ratio(strip, radius) / compute_area_ratio(a, radius),
    ev.equals(1, tolerance=0.05),
)
chapter.control(
    "wedge_fails_dorn",
    "With a = 1, the anti-concentration ratio at the centre is below 1% at h = 10⁻⁶",
    measure_ratio(wedge, 1e-6),
    ev.at_most(0.01),
)
chapter.claim(
    "thread_fails_dorn",
    "With a > 1 + δ, it still follows that vanishing formula (their ratio at h = 1/16)",
    measure_ratio(narrow_strip, 1 / 16) / compute_area_ratio(narrow_strip.exponent, 1 / 16),
    ev.equals(1, tolerance=0.05),
)

# %% [markdown]
# ### The design degenerates
#
# By symmetry we may keep to the *corner cube* $[\tfrac12, \tfrac12 + h]^2$, with coordinates
# $z = (x - \tfrac12)/h$. Integrating the radial part and the strip separately gives every treated moment in
# closed form. The proposition's, $E[z_2^2 \mid A = 1]$, is
#
# $$
# \frac{\dfrac{h^{3(a-1)}}{12(3a+1)} + \dfrac{4\,(2h)^\delta}{3(\delta+4)}}
#      {\dfrac{h^{a-1}}{4(a+1)} + \dfrac{2\,(2h)^\delta}{\delta+2}}.
# $$
#
# The formula is ours, so we first test it, for all moments up to degree 3, against a quadrature of the
# propensity itself.


# %%
def integrate_moments(law, h, order):
    """The treated moments to degree 3, with the rule split at each jump and kink of e."""
    z1, w1 = rule = build_graded_gauss_rule(order)
    edge = (h * z1) ** law.exponent / h
    z2, w2 = build_composite_rule(rule, np.column_stack([0 * z1, edge, z1, 1 + 0 * z1]))
    z = np.stack(np.broadcast_arrays(z1[:, None], z2), axis=-1)
    weights = w1[:, None] * w2 * law(0.5 + h * z)
    return np.tensordot(weights, evaluate_monomials(z, 3)) / weights.sum()


def compute_closed_form_gap(law, h):
    moments = [strip_design.compute_treated_moment(law, h, k) for k in list_multi_indices(2, 3)]
    fine_ratio, coarse_ratios = (
        integrate_moments(law, h, order) / moments for order in (48, 24)
    )
    return ev.numerical(abs(fine_ratio - 1).max(), abs(fine_ratio - coarse_ratios).max())


laws = {"strip": strip, "wedge": wedge, "thread": narrow_strip}
test_laws = [*laws.values(), ThinStrip(2, 2.6, exponent=1.7)]
gaps = [compute_closed_form_gap(law, 4**-j) for law in test_laws for j in (1, 2, 3)]

# %% [markdown]
# Two things keep the moment positive: the strip's own width, $u = h^{2(a-1)}$, and the few treated units
# outside it, $r = (2h)^\delta/h^{a-1}$. The proof bounds the moment by $8^{a+2}(u + r)$. Their ratio
# depends on $h$ only through $r$ and the weight $r/(u + r)$, so a certificate over those two
# covers every $h \le 1/4$. We also test that the slower of the two powers is the exact order.


# %%
def compute_moment(law, h):
    return strip_design.compute_treated_moment(law, h, alpha=(0, 2))


def compute_envelope_ratio(gamma, thinness, r, weight):
    delta = 2 / (gamma - 1)
    a = 1 + thinness * delta
    numerator = (1 - weight) / (12 * (3 * a + 1)) + 4 * weight / (3 * (delta + 4))
    return numerator / (1 / (4 * (a + 1)) + 2 * r / (delta + 2)) / 8 ** (a + 2)


def estimate_power(quantity, law, h=1e-30):
    """The local slope of log quantity on log h; its change from √h estimates the error."""
    fine_ratio, coarse_ratios = (
        np.log2(quantity(law, 2 * t) / quantity(law, t)) for t in (h, h**0.5)
    )
    return ev.numerical(fine_ratio, abs(fine_ratio - coarse_ratios) + 1e-12)


scales = {"thinness": ev.real(0, 1), "r": ev.real(0, np.inf), "weight": ev.real(0, 1)}
envelope = ev.certify_maximum(compute_envelope_ratio, strip_domain | scales, tolerance=1e-4)
unit_envelope = ev.search_maximum(
    lambda a, h: compute_moment(ThinStrip(2, 2, a), h) / (h ** (2 * a - 2) + 4 * h ** (3 - a)),
    {"a": ev.real(1, 3), "h": ev.real(1e-30, 1 / 4)},
    evaluations=300,
)
thetas = np.array([0.1, 0.2, 1 / 3, 0.5, 0.7, 0.9])
fit_powers = [
    estimate_power(compute_moment, ThinStrip(2, 2, 1 + 2 * theta)) for theta in thetas
]
predicted_powers = 2 * np.minimum(2 * thetas, 1 - thetas)  # with δ = 2

# %% tags=["hide-input"]
near_zero = ev.equals(0, tolerance=1e-4)
chapter.claim(
    "closed_form",
    "The closed form is exact (largest relative gap)",
    ev.largest(gaps),
    near_zero,
)
strip_moment, wedge_moment = (ev.numerical(compute_moment(e, 1e-30)) for e in (strip, wedge))
edge_moment = ev.numerical(compute_moment(ThinStrip(2, gamma, 1 + delta), 1e-30))
for name, statement, observed_value, requirement in [
    ("moment_bound", "The moment over the proof's bound is at most 1", envelope, ev.at_most(1)),
    ("degenerates", "The moment vanishes (at h = 10⁻³⁰)", strip_moment, near_zero),
]:
    chapter.claim(name, statement, observed_value, requirement, origin="source")
chapter.control("no_constant", "The moment is at most u + r", unit_envelope, ev.at_most(1))
chapter.control("wedge_degenerates", "The moment vanishes with a = 1", wedge_moment, near_zero)
chapter.control(
    "edge_degenerates", "The moment vanishes with a = 1 + δ", edge_moment, near_zero
)
chapter.claim(
    "moment_power",
    "The moment falls as h to the power min{2(a − 1), 1 + δ − a} (largest gap, six strips)",
    ev.largest(
        {t: abs(fit_powers[i] - predicted_powers[i]) for i, t in enumerate(thetas)}, names="θ"
    ),
    ev.equals(0, tolerance=0.02),
)

# %% tags=["hide-input"]
figure, (left, right) = ev.figure(2, height=3.6)
meshes, dot_meshes = np.geomspace(1e-6, 1 / 4, 60), 2.0 ** -np.arange(2, 12, 2)
column = list_multi_indices(2, 3).index((0, 2))
for name, style in zip(laws, ["-", "--", ":"], strict=True):
    law = laws[name]
    label = f"{name}, $a = {law.exponent:.3g}$"
    (line,) = left.loglog(meshes, [compute_moment(law, h) for h in meshes], style, label=label)
    quadrature_moments = [integrate_moments(law, h, 24)[column] for h in dot_meshes]
    left.plot(dot_meshes, quadrature_moments, "o", color=line.get_color())
left.set(xlabel="side $h$", ylabel="$E[z_2^2 \\mid A = 1]$", title="The moment")
left.legend(loc="lower right")
right.plot([1, 5 / 3, 3], [0, 4 / 3, 0], "k-", lw=1, label="$\\min\\{2(a-1),\\ 1+\\delta-a\\}$")
ev.plot(right, 1 + 2 * thetas, fit_powers, label="measured")
right.set(xlabel="strip exponent $a$", ylabel="power of $h$", ylim=(0, 1.9))
right.set_title("How fast it falls, at $\\delta = 2$")
right.legend(loc="upper right")
ev.show(
    figure,
    caption="First: the closed form (lines) and the quadrature (dots). The wedge levels off at "
    "$1/6$ and the thread at $4/9$. Second: the decay is fastest at $a = 1 + \\delta/3$, and "
    "stops at both ends of the paper's range.",
    alt="One falling curve below two that level off, and six points on a tent-shaped line.",
)

# %% [markdown]
# ### Does a degenerate design do any harm?
#
# The paper stops at the moment. But the strip only *adds* treated units, and more data can only lower the
# variance of least squares. If there is harm, it must be bias.
#
# So we fit a linear function in the corner cube to the noiseless response $(x_1 - \tfrac12)^2$, with
# unlimited data. We do it twice: by ordinary least squares (OLS), and with the paper's equal weight on each
# microcell. A well-conditioned fit has bias of order $h^2$. Here $\gamma = 2$ and $a = 1.5$.


# %%
def compute_bias(means):
    """The sup-norm error in the cube, over h²."""
    fitted_values = evaluate_monomials(grid, 1) @ means.solve_coefficients()[:, 0]
    return np.abs(fitted_values - grid[:, 0] ** 2).max()


def compute_min_eigenvalue(means):
    return 1 / np.linalg.eigvalsh(np.linalg.inv(means.compute_gram()[..., 0]))[-1]


grid, depths = build_product_grid([np.linspace(0, 1, 101)] * 2), np.arange(2, 31)
sides = 2.0**-depths
fits = {
    "OLS": [strip_design.compute_pooled_means(default_strip, h, 1, (2, 0)) for h in sides],
    "equal-cell": [
        strip_design.compute_microcell_means(default_strip, h, template, (2, 0)) for h in sides
    ],
}
eigenvalues = {name: np.array([compute_min_eigenvalue(m) for m in fits[name]]) for name in fits}
biases = {name: np.array([compute_bias(m) for m in fits[name]]) for name in fits}

# %% tags=["hide-input"]
figure, (left, right) = ev.figure(2, height=3.6)
for name, style in zip(fits, ["o-", "s-"], strict=True):
    left.loglog(sides, eigenvalues[name], style, ms=3, label=name)
    right.loglog(sides, biases[name], style, ms=3)
left.axhline(template.lambda0 / 2, color="black", lw=1, ls="--", label="Lemma 4's lower bound")
left.set(xlabel="side $h$", ylabel="smallest eigenvalue", title="The Gram matrix")
right.set(xlabel="side $h$", ylabel="sup-norm error over $h^2$", title="The bias")
figure.legend(loc="outside lower center", ncols=3)
ev.show(
    figure,
    caption="OLS loses its conditioning first and its order of bias much later. The equal-cell "
    "fit loses neither.",
    alt="As h shrinks, the OLS eigenvalue falls and its bias rises; equal-cell stays flat.",
)

# %% [markdown]
# Why? The treated units lie near the curve $z_2 \approx h^{a-1} z_1^a/2$, so OLS uses $z_2$ as a proxy for
# the curvature in $z_1$. That takes a huge coefficient, which is then applied to the whole cube. Only the
# units outside the strip limit it. Balancing the two gives a bias of order $h^{2-\omega}$, where
#
# $$
# \omega = \min\{a - 1,\ (\delta + 2 - 2a)_+\}.
# $$


# %%
def compute_ols_bias(law, h):
    return compute_bias(strip_design.compute_pooled_means(law, h, degree=1, response=(2, 0)))


omegas = {a: max(0, min(a - 1, 4 - 2 * a)) for a in (1.25, 1.5, 1.75, 2, 2.5)}
powers = {a: -estimate_power(compute_ols_bias, ThinStrip(2, 2, a), h=1e-40) for a in omegas}
doubling_depth = depths[np.argmax(biases["OLS"] > 2 * biases["equal-cell"])]

# %% tags=["hide-input"]
table_rows = [(a, round(float(powers[a]), 3) + 0, omegas[a]) for a in omegas]
ev.table(["strip exponent a", "power of h lost, measured", "ω"], table_rows)
chapter.claim(
    "equal_cell_gram",
    "The equal-cell Gram matrix's smallest eigenvalue over λ₀ is at least 1/2, for h ≥ 2⁻³⁰",
    ev.numerical(eigenvalues["equal-cell"].min() / template.lambda0, 1e-12),
    ev.at_least(0.5),
    origin="source",
    source="Lemma 4",
)
chapter.claim(
    "equal_cell_bias",
    "The equal-cell fit's bias over h² stays at 2/9, that of the line through the nodes",
    ev.numerical(biases["equal-cell"].max(), 1e-4),  # the grid has 101 points per axis
    ev.equals(2 / 9, tolerance=0.005),
)
chapter.claim(
    "lost_power",
    "The OLS bias loses the power ω of h (largest gap, over five strips)",
    ev.largest({a: abs(powers[a] - omegas[a]) for a in omegas}, names="a"),
    ev.equals(0, tolerance=0.01),
)
strip_power = ev.equals(0.75, tolerance=0.01)  # as if all treated units were in the strip
chapter.control("one_branch", "It loses the power a − 1 at a = 1.75", powers[1.75], strip_power)
chapter.measure(
    "harm_begins", "Halvings of h until OLS is twice as biased", ev.exact(doubling_depth)
)

# %% [markdown]
# ### The rate still holds
#
# The law is in the class, so [Theorem 1](adaptive_minimax_rate.ipynb) promises the risk
# $n^{-\beta/(2\beta+D)}$, with $D = 2\gamma/(\gamma-1)$. The paper's flat response would leave bias
# untested. We keep its propensity, and use the response $0.4 + 0.2u + u|u|$ with $u = x_1 - \tfrac12$,
# whose smoothness is exactly $\beta = 2$, and a little Gaussian noise. The meshes are dyadic, so we
# take one sample size for each mesh. To see whether the estimator uses the strip, we also compare each
# microcell's treated mass with what it would be if there were no strip.

# %%
simulator = Simulator(strip, Gaussian(Cusp(2), sd=0.05), template, beta=2, bound=1)
levels = range(1, 8)
n_grid = np.array([simulator.counts.compute_matched_size(level) for level in levels])
risks = [
    ev.mean(chapter.replicate(simulator.losses, 60 if level > 5 else 300, n))
    for level, n in zip(levels, n_grid, strict=True)
]
exponent = ev.slope(n_grid, risks)
theory_exponent, other_slope = -2 / (4 + compute_effective_dimension(2, gamma)), -2 / (5 + a)

low, high = template.microcells(levels[-1])
strip_mass, radial_mass = (law.treated_mass(low, high) for law in (strip, strip.radial))
central_cubes = np.argsort(radial_mass.min(axis=1))[:4]
gain = np.max(strip_mass[central_cubes] / radial_mass[central_cubes] - 1)

# %% tags=["hide-input"]
chapter.claim(
    "rate",
    "On the strip, the risk's exponent is −β/(2β + D)",
    exponent,
    ev.equals(theory_exponent, tolerance=0.005),
    origin="source",
    source="Theorem 1",
)
chapter.control(
    "strip_feeds",
    "The risk follows the strip's treated mass, with the exponent −β/(2β + d + a − 1)",
    exponent,
    ev.equals(other_slope, tolerance=0.005),
)
unused_statement = "At h = 1/128 the strip adds nothing to the four central cubes' microcells"
chapter.claim("strip_unused", unused_statement, ev.numerical(gain, 1e-12), ev.equals(0, 1e-9))

# %% tags=["hide-input"]
figure, axes = ev.figure()
ev.plot(axes, n_grid, risks, label="simulated risk", zorder=3)
initial_risk, size_ratios = float(risks[0]), n_grid / n_grid[0]
axes.loglog(n_grid, initial_risk * size_ratios**theory_exponent, "k-", lw=1, label="Theorem 1")
axes.loglog(
    n_grid, initial_risk * size_ratios**other_slope, "k:", lw=1, label="using the strip"
)
axes.set(xlabel="sample size $n$", ylabel="sup-norm risk")
axes.legend()
ev.show(
    figure,
    caption="The equal-cell estimator on the strip. Both lines start from the first point."
    " The dots carry 99.9% intervals, which may be too short to see.",
    alt="Seven points on a line with the theorem's slope, above a steeper dotted line.",
)

# %% [markdown]
# ## Verdicts

# %%
chapter.verdicts()

# %% [markdown]
# ## How tight is it?
#
# The range of $a$ is exactly right for the moment, which fails to vanish at either end. The proof's bound
# on the anti-concentration ratio has the right power of $h$, and for $d = 2$ is too large by the factor
# $\pi(a+1)$. The example's three failures are distinct, and each has its own range.
#
# | Failure | It occurs when |
# |---|---|
# | Anti-concentration fails at the centre | $1 < a$ |
# | The treated design degenerates | $1 < a < 1 + \delta$ |
# | OLS loses its order of bias, on our response | $1 < a < 1 + \delta/2$ |
#
# Even the last appears slowly. At $\gamma = \beta = 2$ the mesh is of order $n^{-1/8}$, so OLS falls
# clearly behind only at some $10^{31}$ observations, ignoring constants. The equal-cell estimator avoids
# the problem by discarding data. Near the centre its microcells miss the strip, which contains nearly all
# the treated sample there.
#
# ## What breaks without a hypothesis
#
# With $a = 1$ the strip is a wedge, which looks the same at every scale, and nothing degenerates. Even the
# wedge fails anti-concentration, though, in balls off the centre that just touch its edge. With
# $a > 1 + \delta$ the strip is too thin to contain most treated units, and the design does not degenerate.
# Yet anti-concentration still fails, because the ball's *largest* propensity is $1/4$ on however small a
# set. So failing Dorn's condition does not by itself make a design bad.
#
# ## What the numbers do not show
#
# We took $d = 2$ and one $\rho$. The moment's bound is certified from its closed form, for $\gamma$ from
# 1.75 to 3 and every $a$. The other limits are judged at a very small $h$. The OLS fit is on a dyadic cube
# with unlimited data. It is not Dorn's estimator, which we have not run, and we do not show that his fails
# here. The power $\omega$ is a heuristic that the numbers bear out, for one response and $\delta = 2$.
#
# ## Things to try
#
# :::{exercise}
# :label: thin-strip-thinner
# Set `thinness = 0.75`. The strip is thinner, so why does the moment fall more slowly?
# :::
#
# :::{solution} thin-strip-thinner
# :class: dropdown
# A thinner strip has fewer treated units, so those outside it count for more. At $\gamma = 2$ they give
# the moment the power $1 + \delta - a = 1/2$, where the default strip has the power 1.
#
# ```python
# for law, expected in [(default_strip, 1), (ThinStrip(2, 2, 2.5), 0.5)]:
#     assert abs(float(estimate_power(compute_moment, law)) - expected) < 1e-3
# ```
# :::
#
# :::{exercise}
# :label: thin-strip-across
# Fit $z_2^2$ in place of $z_1^2$, with `response=(0, 2)`. Does OLS still lose its order of bias?
# :::
#
# :::{solution} thin-strip-across
# :class: dropdown
# No. On the strip this response is nearly zero, so it needs no huge coefficient. The OLS fit is poor across
# the cube, but its error stays below $h^2$ times a constant.
#
# ```python
# for h in sides:
#     means = strip_design.compute_pooled_means(default_strip, h, degree=1, response=(0, 2))
#     fitted_values = evaluate_monomials(grid, 1) @ means.solve_coefficients()[:, 0]
#     assert np.abs(fitted_values - grid[:, 1] ** 2).max() < 1.01
# ```
# :::
