# %% [markdown]
# # Theorem 1: the adaptive minimax rate
#
# *The rate holds up to a sample size of 10³¹.*
#
# Weak overlap acts like extra dimensions, and one estimator attains the best rate without being told
# how weak it is. Its simulated risk follows the theorem's exponent through as many as 25 decades of
# sample size, with no logarithm, although one appears under strict overlap. The risk is not monotone,
# and it lies far above the paper's lower bound, whose constant is small.
#
# This is the main theorem of
# [CausalSmith (2026)](https://causalsmith.org/papers/stat_weakoverlap_unisolvent_rate_v1/). The paper
# has no experiments, and full samples could not supply them: its estimator needs about a million
# observations just to halve the mesh twice. We [simulate its sufficient statistics](selected_mesh.ipynb)
# instead.
#
# ## The statement
#
# The estimator takes the finest dyadic mesh $h$ at which every microcell of
# [the template](template_conditioning.ipynb) holds $h^{-2\beta}$ treated observations, fits a polynomial
# in each cube with equal weight on each microcell, and clips the result to $[-B, B]$.
#
# :::{admonition} Theorem 1 (the adaptive minimax rate)
# :class: result
#
# Let the observations be independent, with $Y = Y(A)$ and with $A$ independent of the potential outcomes
# given $X$. Let $X$ have density at least $c_f > 0$ on $[0,1]^d$, and let
#
# $$
# P\{e(X) \le t\} \le C t^{\gamma-1}.
# $$
#
# Let $\mu_1$ lie in the Hölder ball of smoothness $\beta > 1$ and radius $L$, with $|\mu_1| \le B$,
# and let the treated residuals be $B$-sub-Gaussian given $X$. Fix $d$, $\beta$, $L$ and $B$, and
# constants $C \ge 1$ and $c_f \le 1$. Put
#
# $$
# r_n = n^{-\beta/(2\beta + D)}, \quad D = \frac{d\gamma}{\gamma-1}.
# $$
#
# The estimator is given $\beta$ and $B$. For each compact interval of exponents $\gamma > 1$ there are
# $K$ and $n_0$ such that, for $n \ge n_0$ and every such law,
#
# $$
# E \sup_x |\hat\mu_n(x) - \mu_1(x)| \le K r_n.
# $$
#
# Conversely, for each $\gamma > 1$ and each point $x_0$ there is $c > 0$ such that, for every $n$,
# every estimator has expected error at least $c\, r_n$ at $x_0$ in the worst case, even among laws
# whose outcomes are 0 or $B$.
# :::
#
# ## Why it is true
#
# The bias is of order $h^\beta$. A mean of $h^{-2\beta}$ outcomes has noise of the same order, so the
# count rule balances the two without knowing $\gamma$. Every expected count is at least a constant times
# $n h^D$, so the rule reaches a mesh at least as fine as $h^{2\beta + D} \approx 1/n$.
#
# The logarithm is absent because
# [only a few cubes can have so little treated mass](ordered_mass_profile.ipynb). The noise falls with
# the rank of a cube, and [the maximum over all ranks](ordered_maximal_inequality.ipynb) is no larger in
# order than the noise in the worst one. The converse comes from
# [a pair of laws that no test can distinguish reliably](testing_pair_kl.ipynb).
#
# ## The experiment
#
# The propensity is the radial one, which has a zero at the centre and meets the tail bound with
# equality. The response has a cusp of smoothness exactly $\beta$ through that same point. The noise is
# small, so that bias matters: with unit noise, any response would pass. Six settings always run, and
# the parameters add a seventh.

# %% tags=["parameters"]
beta = 3.0  # smoothness on the seventh curve
gamma = 2.5  # tail exponent on the seventh curve
seed = 0
effort = 1.0

# %% tags=["hide-input"]
import numpy as np
from scipy.special import owens_t

from minimaxlab import evidence as ev
from minimaxlab.numerics.bumps import compute_bump_peak
from minimaxlab.numerics.holder import compute_holder_degree
from minimaxlab.numerics.quadrature import build_gauss_rule
from minimaxlab.overlap import Template
from minimaxlab.overlap.lemmas.testing_pair import (
    BumpPair,
    PairConstants,
    compute_two_point_bound,
)
from minimaxlab.overlap.propensities import Constant, Radial
from minimaxlab.overlap.rates import compute_effective_dimension, compute_oracle_mesh
from minimaxlab.overlap.responses import Bernoulli, Cusp, Flat, Gaussian
from minimaxlab.overlap.simulator import Simulator

chapter = ev.Chapter(
    globals(),
    source="Theorem 1",
    beta=ev.above_one(1.5, 3),
    gamma=ev.above_one(1.3, 3),
    seed=ev.SEED,
    effort=ev.EFFORT,
)

# %% [markdown]
# ### The exponent
#
# A dyadic mesh makes the risk a sawtooth in $\log n$, which we look at below. To fit a slope we take one
# $n$ from each period, always at the same phase: where the smallest expected count is twice the
# threshold $h^{-2\beta}$. We call these the *matched sizes*. The estimator itself is never given
# $\gamma$.


# %%
def build_cusp_simulator(dim, beta, gamma, *, noise_factor=1, grid_steps=16):
    sd = noise_factor * (0.05 if beta <= 2 else 0.005)  # a quadratic fit amplifies noise more
    law, template = Radial([0.5] * dim, gamma), Template.paper(dim, compute_holder_degree(beta))
    outcomes = Gaussian(Cusp(beta), sd)
    return Simulator(law, outcomes, template, beta=beta, bound=1, grid=grid_steps // dim + 1)


def estimate_risk(simulator, n, replications):
    return ev.mean(chapter.replicate(simulator.losses, replications, n, batch=2000))


def estimate_risk_curve(simulator, levels):
    """Sample sizes at matched phase, and the risk at each."""
    n_grid = np.array([simulator.counts.compute_matched_size(level) for level in levels])
    cube_counts = 2 ** (np.array(levels) * simulator.law.dim)
    replications = (2**18 // cube_counts).clip(80, 800)
    points = zip(n_grid, replications, strict=True)
    return n_grid, [estimate_risk(simulator, n, count) for n, count in points]


levels = {  # (d, β, γ): the meshes 2^−level
    (1, 2, 1.5): range(2, 11),
    (1, 2, 2): range(2, 17, 2),
    (1, 2, 3): range(3, 14, 2),
    (1, 1.5, 2): range(2, 14),
    (1, 2.5, 2): range(2, 11),
    (2, 2, 2): range(1, 8),
}
fixed_settings = list(levels)
levels.setdefault((1, beta, gamma), range(2, 14) if beta <= 2 else range(2, 12))
risk_curves = {s: estimate_risk_curve(build_cusp_simulator(*s), levels[s]) for s in levels}
slopes = {setting: ev.slope(*curve) for setting, curve in risk_curves.items()}


def compute_exponent(dim, beta, gamma):
    return -beta / (2 * beta + compute_effective_dimension(dim, gamma))


# %% tags=["hide-input"]
ev.table(
    ["d, β, γ", "n from", "to", "decades", "fitted exponent", "Theorem 1"],
    [
        (
            "{:g}, {:g}, {:g}".format(*s),
            *(float(f"{n:.1g}") for n in n_grid[[0, -1]]),
            round(np.log10(n_grid[-1] / n_grid[0]), 1),
            slopes[s],
            compute_exponent(*s),
        )
        for s, (n_grid, _) in risk_curves.items()
    ],
)
for index, setting in enumerate(levels, 1):
    chapter.claim(
        f"exponent_{index}",
        "The risk's exponent is −β/(2β + D) at d = {:g}, β = {:g}, γ = {:g}".format(*setting),
        slopes[setting],
        ev.equals(compute_exponent(*setting), tolerance=0.005),
    )
chapter.measure(
    "largest_gap",
    "The largest difference of a fitted exponent from the theorem's, on the six fixed curves",
    ev.largest(abs(slopes[s] - compute_exponent(*s)) for s in fixed_settings),
)

# %% [markdown]
# Would this check detect a wrong rate? We try two alternatives: the exponent $-\beta/(2\beta + d)$ that
# ignores overlap, and the theorem's exponent with the usual factor $(\log n)^{\beta/(2\beta+D)}$. The
# second is true as an upper bound, so the test has to be two-sided.


# %%
def fit_log_corrected_slope(setting):
    """The slope of the risk after division by (log n / n)^(β/(2β + D))."""
    n_grid, risks = risk_curves[setting]
    log_rate = (n_grid / np.log(n_grid)) ** compute_exponent(*setting)
    return ev.slope(n_grid, [value / r for value, r in zip(risks, log_rate, strict=True)])


# %% tags=["hide-input"]
chapter.control(
    "overlap_ignored",
    "Some curve has the exponent −β/(2β + d) (smallest difference)",
    ev.smallest(abs(slopes[d, b, g] + b / (2 * b + d)) for d, b, g in fixed_settings),
    ev.at_most(0.005),
)
chapter.control(
    "extra_logarithm",
    "Some curve follows the same power of n/log n (smallest difference)",
    ev.smallest(abs(fit_log_corrected_slope(setting)) for setting in fixed_settings),
    ev.at_most(0.005),
)

# %% tags=["hide-input"]
figure, (left, right) = ev.figure(2, height=3.9)


def plot_risk_curve(setting, marker):
    n_grid, risks = risk_curves[setting]
    rate = n_grid ** compute_exponent(*setting)
    risk_ratios = [value / r for value, r in zip(risks, rate, strict=True)]
    (line,) = left.loglog(
        n_grid, np.mean([float(value) for value in risk_ratios]) * rate, lw=0.8
    )
    style = {"marker": marker, "color": line.get_color()}
    ev.plot(left, n_grid, risks, label="({:g}, {:g}, {:g})".format(*setting), **style)
    ev.plot(right, n_grid, risk_ratios, linestyle="-", lw=0.8, **style)


for setting, marker in zip(risk_curves, "os^vDPX", strict=False):
    plot_risk_curve(setting, marker)
reference_sizes, (first_risk, *_) = risk_curves[1, 2, 2]
log_factor = np.log(reference_sizes) / np.log(reference_sizes[0])
log_curve = float(first_risk) * (reference_sizes[0] * log_factor) ** (1 / 3)
right.plot(reference_sizes, log_curve, "k--", lw=1, label="(1, 2, 2) with a logarithm")
left.set(xlabel="sample size $n$", ylabel="sup-norm risk", title="The risk")
right.set(xscale="log", xlabel="sample size $n$", ylabel="risk over $r_n$", ylim=(0, None))
right.set_title("The risk over the theorem's rate")
figure.legend(loc="outside lower center", ncols=4, title=r"$(d, \beta, \gamma)$")
ev.show(
    figure,
    caption="First: simulated risks, on lines with the theorem's slopes. Second: the same over"
    " $r_n$, with 99.9% intervals. They are flat, where an extra logarithm would increase.",
    alt="Straight lines of risk against n up to 1e31, and flat lines of risk over the rate.",
)

# %% [markdown]
# ### How weak is weak?
#
# As $\gamma$ falls towards 1, the propensity is near zero on more of $[0,1]$, and the risk falls more
# slowly. Here $d = 1$ and $\beta = 2$, and the sample sizes are powers of ten.


# %% tags=["hide-input"]
def plot_overlap_and_risk(gamma):
    simulator = build_cusp_simulator(1, 2, gamma, grid_steps=8)
    rng = chapter.rng("slider", gamma)
    x, n_grid = np.linspace(0, 1, 401), 10.0 ** np.arange(7, 20)
    risks = np.array([simulator.losses(rng, 30, n).mean() for n in n_grid])
    rate = n_grid ** compute_exponent(1, 2, gamma)
    rate_line = rate * np.exp(np.log(risks / rate).mean())
    figure, (left, right) = ev.figure(2)
    left.plot(x, simulator.law(x[:, None]))
    left.set(xlabel="$x$", ylabel="propensity", ylim=(0, 1.02), title=rf"$\gamma = {gamma:g}$")
    right.loglog(n_grid, risks, "o", ms=4, label="simulated")
    label = f"the theorem's slope, ${compute_exponent(1, 2, gamma):.3f}$"
    right.loglog(n_grid, rate_line, "k", lw=1, label=label)
    strict_line = rate_line[0] * (n_grid / n_grid[0]) ** -0.4
    right.loglog(n_grid, strict_line, "--", c=ev.GREY, lw=1, label="ignoring overlap, $-0.4$")
    right.set(xlabel="sample size $n$", ylabel="sup-norm risk", ylim=(1e-9, 1))
    right.legend(loc="lower left")
    return figure


ev.slider(
    plot_overlap_and_risk,
    [1.3, 1.5, 2, 2.5, 3, 5],
    label="γ",
    start=gamma,
    caption="The radial propensity, and the risk under it, from 30 replications per point. The"
    " dashed line is the rate that ignores overlap.",
    alt="A propensity that is zero at the centre, and falling risks along a straight line.",
)

# %% [markdown]
# ### Is the experiment fair?
#
# Two things could favour the estimator. If noise dominated the bias, smoothness would go untested. So we
# rerun each setting without noise, where the loss should be the error of interpolating the cusp at the
# nodes. And the supremum is taken on a grid of spacing $s$, which has 17 points along each cube in
# $d = 1$ and 9 in $d = 2$. Between grid points a linear fit adds nothing and the cusp adds at most
# $s^\beta/4$. For the quadratic fits we refine the grid eightfold.


# %%
def compute_interpolation_error(dim, beta, level):
    """The cusp depends on x₁ alone, so the fit interpolates its values at the nodes."""
    degree = int(np.ceil(beta)) - 1
    nodes, grid = np.arange(1, degree + 2) / (degree + 2), np.linspace(0, 1, 16 // dim + 1)
    t = (np.arange(2**level) + np.append(nodes, grid)[:, None]) / 2**level - 1 / 2
    cusp = t * np.abs(t) if beta == 2 else np.abs(t) ** beta
    fitted_values = np.vander(grid, degree + 1) @ np.polyfit(nodes, cusp[: degree + 1], degree)
    return np.abs(fitted_values - cusp[degree + 1 :]).max()


def measure_bias_and_grid_error(setting):
    """At the third mesh: bias over risk, and the relative errors of the bias and the grid."""
    (dim, beta, _), level = setting, levels[setting][2]
    n, risk = (values[2] for values in risk_curves[setting])
    noiseless_simulator = build_cusp_simulator(*setting, noise_factor=0)
    bias = ev.numerical(chapter.replicate(noiseless_simulator.losses, 20, n).mean())
    if beta <= 2:
        grid_error = ev.ratio((2.0**-level * dim / 16) ** beta / 4, risk)
    else:
        simulators = (build_cusp_simulator(*setting, grid_steps=steps) for steps in (16, 128))
        coarse_losses, fine_losses = (
            chapter.replicate(s.losses, 800, n, shared="grids") for s in simulators
        )
        grid_error = ev.numerical(np.max(fine_losses / coarse_losses - 1))
    bias_error = abs(bias / compute_interpolation_error(dim, beta, level) - 1)
    return {"bias": ev.ratio(bias, risk), "bias_error": bias_error, "grid_error": grid_error}


diagnostics = {setting: measure_bias_and_grid_error(setting) for setting in levels}

# %% tags=["hide-input"]
chapter.claim(
    "bias_level",
    "On each curve, the loss without noise is the interpolation error (largest relative error)",
    ev.largest({s: diagnostics[s]["bias_error"] for s in levels}, names=("d", "beta", "gamma")),
    ev.equals(0, tolerance=0.005),
    origin="ours",
)
chapter.measure(
    "bias_share",
    "Bias alone, as a fraction of the risk (minimum over the six curves)",
    ev.smallest(diagnostics[s]["bias"] for s in fixed_settings),
)
chapter.measure(
    "grid",
    "The relative error of the supremum on the grid (maximum over the six curves)",
    ev.largest(diagnostics[s]["grid_error"] for s in fixed_settings),
)

# %% [markdown]
# ### Where the logarithm went
#
# Make overlap *strict*, with $e = 1/2$. Theorem 1 still holds, though its rate is no longer sharp, and
# the natural guess is the rate $n^{-\beta/(2\beta+d)}$. But now all $M = 1/h$ cubes are equally noisy,
# and the largest of their errors grows like $\sqrt{\log M}$.
#
# For a flat response in $d = 1$, the risk can be found without simulation. If the means in a cube's
# two microcells err by $a$ and $b$, the fitted line errs by $2a - b$ and $2b - a$ at the cube's ends.
# These are jointly normal, and the cubes are independent. This checks the risk's level, which a slope
# cannot.

# %%
template_1d = Template.paper(1, 1)
strict_sim, radial_sim = (
    Simulator(law, Gaussian(Flat(0.5), 1.0), template_1d, beta=2, bound=1, grid=2)
    for law in (Constant(1), Radial([0.5], 2))
)
flat_levels = range(3, 12, 2)
strict_sizes, strict_risks = estimate_risk_curve(strict_sim, flat_levels)
radial_sizes, radial_risks = estimate_risk_curve(radial_sim, flat_levels)


def compute_union_probability(t, sd, other_sd, correlation):
    """P(|V| > t or |W| > t) for centred normal V and W, by Owen's T function."""
    return 2 * sum(
        owens_t(t / s, (s / r + sign * correlation) / np.sqrt(1 - correlation**2))
        for s, r in [(sd, other_sd), (other_sd, sd)]
        for sign in (1, -1)
    )


def integrate_risk(propensity, n, level):
    """The integral over t of the probability that some cube's error exceeds t."""
    h = 2.0**-level
    nodes = h * (np.arange(2**level) + np.array([[1 / 3], [2 / 3]]))
    var_a, var_b = 1 / (n * template_1d.eta * h * propensity(nodes))
    left_sd, right_sd = np.sqrt(4 * var_a + var_b), np.sqrt(var_a + 4 * var_b)
    correlation = -2 * (var_a + var_b) / (left_sd * right_sd)
    t, dt = 8 * left_sd.max() * np.array(build_gauss_rule(64))
    exceedance = compute_union_probability(t[:, None], left_sd, right_sd, correlation)
    return (1 - (1 - exceedance).prod(axis=1)) @ dt


strict_integrals, radial_integrals = (
    np.array([integrate_risk(e, *point) for point in zip(n_grid, flat_levels, strict=True)])
    for e, n_grid in [
        (lambda x: np.full(x.shape, 1 / 2), strict_sizes),
        (lambda x: 2 * np.abs(x - 1 / 2), radial_sizes),
    ]
)

# %% tags=["hide-input"]
strict_points = zip(strict_sizes, strict_risks, strict_integrals, strict=True)
chapter.claim(
    "strict_overlap",
    "Under e = 1/2 the risk is that integral, at all five sizes (largest relative error)",
    ev.largest({n: abs(risk / integral - 1) for n, risk, integral in strict_points}, names="n"),
    ev.equals(0, tolerance=0.1),
    origin="ours",
)
chapter.control(
    "no_logarithm_when_strict",
    "Under e = 1/2 the risk's exponent is −β/(2β + d), with no logarithm",
    ev.slope(strict_sizes, strict_risks),
    ev.equals(-2 / 5, tolerance=0.005),
)

# %% [markdown]
# ### The sawtooth
#
# Between the matched sizes, the mesh is constant while the counts grow. Then it halves, and the
# smallest expected count is multiplied by $2^{-D}$. So for a flat response the risk *jumps up* by
# $2^{D/2}$ at the moment that more data make a finer mesh feasible.

# %%
sawtooth_sizes = np.geomspace(1e8, 1e13, 46)
sawtooth_risks = [estimate_risk(radial_sim, n, 600) for n in sawtooth_sizes]
size_before, size_after = (radial_sim.counts.compute_matched_size(5, r) for r in (0.99, 1.01))
risk_ratio = ev.ratio(
    *(estimate_risk(radial_sim, n, 12_000) for n in (size_after, size_before))
)

# %% tags=["hide-input"]
chapter.claim(
    "sawtooth",
    "With 2% more observations, the risk of a flat response can double (at D = 2)",
    risk_ratio,
    ev.equals(2, tolerance=0.1),
    origin="ours",
)

# %% tags=["hide-input"]
figure, (left, right) = ev.figure(2)
for n_grid, risks, integrals, power, marker, label in [
    (strict_sizes, strict_risks, strict_integrals, 2 / 5, "o", "$e = 1/2$, over $n^{-2/5}$"),
    (radial_sizes, radial_risks, radial_integrals, 1 / 3, "s", "radial, over $n^{-1/3}$"),
]:
    left.plot(n_grid, integrals * n_grid**power, "k-", lw=1)
    scaled_risks = [r * n**power for r, n in zip(risks, n_grid, strict=True)]
    ev.plot(left, n_grid, scaled_risks, marker=marker, label=label)
left.set(xscale="log", xlabel="sample size $n$", ylabel="risk over the rate", ylim=(0, None))
left.set_title("Strict overlap has a logarithm")
left.legend(loc="center right")
sawtooth = [r * n ** (1 / 3) for r, n in zip(sawtooth_risks, sawtooth_sizes, strict=True)]
ev.plot(right, sawtooth_sizes, sawtooth, color=ev.RED, marker="s", ms=2.5, label="radial")
for level in (3, 4, 5):
    legend_label = "the mesh halves" if level == 3 else None
    halving_size = radial_sim.counts.compute_matched_size(level, 1)
    right.axvline(halving_size, 0.25, color="black", lw=1, ls=":", label=legend_label)
right.set(xscale="log", xlabel="sample size $n$", ylabel="risk over $r_n$", ylim=(0, None))
right.set_title("Between the matched sizes")
right.legend(loc="lower right")
ev.show(
    figure,
    caption="A flat response with unit noise. First: the risk outgrows its power of $n$ when"
    " all cubes have equal treated mass, and not when one has low treated mass. Lines are the"
    " integrals. Second: the dyadic sawtooth.",
    alt="A rising curve above a flat one, and a sawtooth that doubles when the mesh halves.",
)

# %% [markdown]
# ### The risk and the lower bound
#
# Last, we run the estimator on Lemma 6's own pair of Bernoulli laws, with $d = 1$ and
# $\beta = \gamma = 2$, and measure its error at the one point $x_0 = 1/2$. No estimator can do better
# on both laws than the paper's bound, or than the sharper one from the same bump retuned.

# %%
law, paper_constants = Radial([0.5], 2), PairConstants.from_paper(dim=1, beta=2, gamma=2)


def build_pair(n, a=paper_constants.amplitude, c=paper_constants.mesh_factor):
    mesh = c * compute_oracle_mesh(n, dim=1, beta=2, gamma=2)
    return BumpPair(law, 2, paper_constants.baseline, a, mesh)


def draw_centre_errors(rng, size, simulator, n):
    true_value = simulator.outcomes.response(law.centre)
    errors = np.full(size, true_value)
    for fits in simulator.fits(rng, size, n):
        intercepts, _ = fits.coefficients
        estimate = intercepts[:, 2 ** (fits.level - 1)]  # x0 is this cube's corner
        errors[fits.replications] = np.abs(estimate.clip(-1, 1) - true_value)
    return errors


def estimate_max_risk(pair, n):
    responses = [Flat(pair.baseline), lambda x: pair.baseline + pair.compute_perturbation(x)]
    simulators = (Simulator(law, Bernoulli(f), template_1d, beta=2, bound=1) for f in responses)
    errors = (chapter.replicate(draw_centre_errors, 400, s, n) for s in simulators)
    return ev.largest(map(ev.mean, errors))


pair_sizes = np.array([radial_sim.counts.compute_matched_size(level) for level in (3, 5, 7, 9)])
paper_bounds = [build_pair(n).height / 8 for n in pair_sizes]
paper_risks = [estimate_max_risk(build_pair(n), n) for n in pair_sizes]
retuned_pairs = {n: build_pair(n, a=1 / compute_bump_peak(2), c=2.0) for n in pair_sizes}
retuned_bounds = [
    compute_two_point_bound(pair.height, n * pair.compute_kl())
    for n, pair in retuned_pairs.items()
]
retuned_risks = [estimate_max_risk(pair, n) for n, pair in retuned_pairs.items()]

# %% tags=["hide-input"]
for name, label, risks, bounds, origin in [
    ("lower_bound", "the paper's", paper_risks, paper_bounds, "source"),
    ("retuned_bound", "the retuned", retuned_risks, retuned_bounds, "ours"),
]:
    statement = f"On {label} pair, the estimator's risk at x₀ over the bound is at least 1"
    ratios = [risk / bound for risk, bound in zip(risks, bounds, strict=True)]
    min_ratio = ev.smallest(dict(zip(pair_sizes, ratios, strict=True)), names="n")
    chapter.claim(name, statement, min_ratio, ev.at_least(1), origin=origin)

# %% tags=["hide-input"]
figure, axes = ev.figure()
ev.plot(axes, pair_sizes, paper_risks, linestyle="-", label="risk on the paper's pair")
ev.plot(axes, pair_sizes, retuned_risks, marker="x", ms=7, label="risk on the retuned pair")
axes.loglog(pair_sizes, retuned_bounds, "--", color=ev.RED, label="the retuned lower bound")
axes.loglog(pair_sizes, paper_bounds, "-.", color=ev.BLUE, label="the paper's lower bound")
axes.set(xlabel="sample size $n$", ylabel="expected error at $x_0$")
figure.legend(loc="outside lower center", ncols=2)
ev.show(
    figure,
    caption="The risk and the lower bounds are parallel. The distance between them is mostly"
    " the lower bound's constant.",
    alt="Three parallel falling lines: the risk, the retuned bound and the paper's bound.",
)

# %% [markdown]
# ## Verdicts

# %%
chapter.verdicts()

# %% [markdown]
# ## How tight is it?
#
# The exponent is right, and it applies as soon as the mesh starts to shrink. The constants are far
# apart. On the paper's own pair, its lower bound lies several orders of magnitude below its estimator's
# risk, and retuning the bump closes most of that distance. Part of the rest is due to the observations
# that the template discards, which [wider microcells](../beyond/wide_template.ipynb) recover.
#
# The theorem does not say that the risk falls monotonically in $n$, and it does not: $K$ has to
# cover every peak of the sawtooth.
#
# ## What breaks without a hypothesis
#
# The absence of a logarithm is due to *weak* overlap. One cube with low treated mass forces a mesh so
# coarse that all the others have small variance. As $\gamma \to \infty$ the cubes become alike and the
# logarithm returns, which suggests why the theorem fixes a compact interval of exponents.
#
# ## What the numbers do not show
#
# We measured the risk on a few laws, and the theorem bounds its supremum over a class. The simulator
# draws sufficient statistics, and is compared with full samples only at small $n$. A slope within 0.005
# excludes the usual logarithm, but not a much weaker one, such as $\log \log n$.
#
# ## Things to try
#
# :::{exercise}
# :label: adaptive-minimax-rate-halving
# With $d = 1$, $\beta = 1.5$ and $\gamma = 1.3$, how many times more observations does it take to halve
# the risk? How many would it take if overlap did not affect the rate?
# :::
#
# :::{solution} adaptive-minimax-rate-halving
# :class: dropdown
# The factor is $2^{(2\beta + D)/\beta}$. With $D = 13/3$ that is about 30, against 6.3 with $D = 1$.
#
# ```python
# weak_slope = ev.slope(*estimate_risk_curve(build_cusp_simulator(1, 1.5, 1.3), range(2, 10)))
# assert round(2 ** (-1 / compute_exponent(1, 1.5, 1.3))) == 30
# assert 27 < 2 ** (-1 / float(weak_slope)) < 33 and round(2 ** (4 / 1.5), 1) == 6.3
# ```
# :::
#
# :::{exercise}
# :label: adaptive-minimax-rate-decades
# Fit the exponent for the flat response on the radial law from powers of ten, $10^8$ to $10^{12}$, in
# place of matched sizes. Would the theorem pass the check? What if the decades run on to $10^{22}$?
# :::
#
# :::{solution} adaptive-minimax-rate-decades
# :class: dropdown
# Not on the short range: the sizes fall at different phases of the sawtooth, and the slope misses $-1/3$
# by more than the tolerance of 0.005. On the long range the phases average out.
#
# ```python
# decades = 10.0 ** np.arange(8, 23)
# decade_risks = [estimate_risk(radial_sim, n, 2000 if n < 1e13 else 400) for n in decades]
# assert abs(float(ev.slope(decades[:5], decade_risks[:5])) + 1 / 3) > 0.005
# assert abs(float(ev.slope(decades, decade_risks)) + 1 / 3) < 0.005
# ```
# :::
