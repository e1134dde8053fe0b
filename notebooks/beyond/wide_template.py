# %% [markdown]
# # A wide template
#
# *Far wider cells keep the same guarantee.*
#
# The microcells of the equal-cell estimator can be made from fifteen to many thousand times as wide,
# with an exact proof that Lemma 4 and Theorem 1 still hold. With two covariates, a linear fit then needs
# about a thousand observations in place of most of a million. The rate is unchanged, and the estimator
# must still be given the smoothness.
#
# [CausalSmith (2026)](https://causalsmith.org/papers/stat_weakoverlap_unisolvent_rate_v1/) chooses its
# width to prove a rate, and leaves [Lemma 4 very slack](../overlap/template_conditioning.ipynb).
# Everything in this chapter is ours, and no proof assistant has checked it.
#
# ## The statement
#
# Keep the paper's monomials $U$, its $J$ nodes and its $\lambda_0$. Give the microcubes $V_\ell$ any
# side $\eta < 1/(m+2)$. On $V_\ell$, write $U$ in the tensor Bernstein basis of degree $m$, and call
# the vector coefficients its *control points*.
#
# :::{admonition} Proposition (ours: a certificate for wide microcubes)
# :class: result
#
# Let $\varphi > 0$. Suppose that each $V_\ell$ has a vector $w_\ell$ and a symmetric matrix
# $M_\ell$ with
#
# $$
# \xi w_\ell^\top + w_\ell \xi^\top - w_\ell w_\ell^\top \succeq M_\ell
# $$
#
# at each of its control points $\xi$, and that
#
# $$
# \frac1J \sum_\ell M_\ell \succeq \varphi \lambda_0 I.
# $$
#
# Then the equal-cell Gram matrix has $\lambda_{\min}(G) \ge \varphi \lambda_0$ whenever every
# microcube is occupied. Under its own hypotheses, Theorem 1 holds for the estimator on these
# microcubes, with the same rate and other constants.
# :::
#
# The *eigenvalue fraction* $\varphi$ is the parameter `floor`. With $\varphi = 1/2$ this is the bound of
# Lemma 4.
#
# ## Why it is true
#
# A parabola lies above its tangents. So does $UU^\top$, since $(U - w)(U - w)^\top \succeq 0$ says
#
# $$
# UU^\top \succeq U w^\top + w U^\top - w w^\top .
# $$
#
# The right side is affine in $U$. The Bernstein polynomials are nonnegative and sum to one, so for $z$
# in $V_\ell$ the vector $U(z)$ is an average of control points. Hence $U(z)U(z)^\top \succeq M_\ell$ at
# every point of $V_\ell$. Average over the observations in each microcube, and then over the microcubes:
# $G \succeq \frac1J \sum_\ell M_\ell \succeq \varphi \lambda_0 I$.
#
# The proof of Theorem 1 asks two things of $\eta$. The microcells must be disjoint, lie inside their
# cube and fill a fixed fraction of it, which gives [Lemma 3](../overlap/ordered_mass_profile.ipynb) its
# constant. And $\|G^{-1}\|$ must be bounded. Any $\eta < 1/(m+2)$ gives the first, and the second
# now holds with $1/(\varphi\lambda_0)$ in place of $2/\lambda_0$. The lower bound never mentions the
# template.
#
# ## The experiment
#
# `Template.wide(dim, degree)` looks for the largest $\eta$ at which such $w_\ell$ and $M_\ell$ exist,
# by semidefinite programming, and rounds it down to four decimals. That search need not be trusted.
# Its answer is a list of rational numbers, and each inequality is then checked without rounding,
# from the signs of a characteristic polynomial.

# %% tags=["parameters"]
floor = 0.1  # a second eigenvalue fraction φ to certify, besides 1/2
seed = 0
effort = 1.0

# %% tags=["hide-input"]
import math
from bisect import bisect
from dataclasses import replace
from fractions import Fraction
from functools import partial

import numpy as np
from flint import fmpq, fmpq_mat
from matplotlib.patches import Rectangle

from minimaxlab import evidence as ev
from minimaxlab.numerics.holder import compute_holder_degree
from minimaxlab.overlap import Template, microcell_counts
from minimaxlab.overlap.equal_cell.certificates import compute_control_points
from minimaxlab.overlap.equal_cell.enclosures import (
    compute_rational_gram,
    convert_to_rationals,
    enclose_constants,
    enclose_min_eigenvalue,
    evaluate_rational_monomials,
)
from minimaxlab.overlap.equal_cell.widening import find_widest_certificate
from minimaxlab.overlap.lemmas.conditioning import compute_gram, search_worst_design
from minimaxlab.overlap.propensities import Radial
from minimaxlab.overlap.responses import Cusp, Flat, Gaussian
from minimaxlab.overlap.simulator import Simulator

chapter = ev.Chapter(
    globals(),
    source="Lemma 4 and Theorem 1",
    origin="ours",
    floor=ev.real(0.01, 0.9),
    seed=ev.SEED,
    effort=ev.EFFORT,
)

# %% [markdown]
# ### The certificate
#
# We recheck each certificate here. As a control, we offer the same $w_\ell$ and $M_\ell$ as a proof
# for cells 1% wider. We also confirm, at random points, that the control points average to $U$.

# %%
small_shapes = [(1, 1), (1, 2), (2, 1), (2, 2)]
shapes = sorted([*small_shapes, (1, 3), (3, 1), (3, 2)])
certificates = [find_widest_certificate(*shape) for shape in shapes]
certificates += [find_widest_certificate(*shape, floor) for shape in small_shapes]

failure_count = ev.exact(sum(c.count_failures() for c in certificates))
widened_certificates = [replace(c, eta=1.01 * c.eta) for c in certificates if c.dim < 3]
accepted_count = sum(c.count_failures() == 0 for c in widened_certificates)


# %% tags=["hide-input"]
def count_bernstein_mismatches(degree):
    """Count the entries of U(z) that differ from the Bernstein average of control points."""
    centre, fractions = convert_to_rationals(chapter.rng("hull", degree).random((2, 2)))
    x_weights, y_weights = (
        [math.comb(degree, k) * t**k * (1 - t) ** (degree - k) for k in range(degree + 1)]
        for t in fractions
    )
    weights = fmpq_mat([[a * b for a in x_weights for b in y_weights]])
    weighted_average = weights * fmpq_mat(compute_control_points(centre, fmpq(1, 10), degree))
    z = [c + (t - fmpq(1, 2)) / 10 for c, t in zip(centre, fractions, strict=True)]
    monomials = evaluate_rational_monomials(z, degree)
    return sum(a != u for a, u in zip(weighted_average.entries(), monomials, strict=True))


chapter.claim("certified", "No certificate has a false inequality", failure_count, ev.equals(0))
chapter.control(
    "overstated",
    "In d ≤ 2, some certificate is also valid for cells 1% wider (number that are)",
    ev.exact(accepted_count),
    ev.at_least(1),
)
chapter.claim(
    "hull",
    "U(z) is the Bernstein average of the control points (entries that differ)",
    ev.exact(sum(count_bernstein_mismatches(degree) for degree in (1, 2, 3))),
    ev.equals(0),
)
for d, m in small_shapes:
    chapter.measure(
        f"widening_d{d}_m{m}",
        f"At d = {d} and m = {m}, the certified width over the paper's",
        ev.numerical(Template.wide(d, m).eta / Template.paper(d, m).eta),
    )

# %% tags=["hide-input"]
figure, panels = ev.figure(3, height=2.7, sharey=True)
templates = {
    "the paper's": Template.paper(2, 1),
    r"wide, $\varphi = 1/2$": Template.wide(2, 1),
    rf"wide, $\varphi = {floor:g}$": Template.wide(2, 1, floor=floor),
}
for axes, (name, template) in zip(panels, templates.items(), strict=True):
    for corner in template.nodes - template.eta / 2:
        axes.add_patch(Rectangle(corner, template.eta, template.eta, color=ev.BLUE, lw=0.3))
    axes.set(title=f"{name}: {400 * template.eta**2:.2g}%", xlabel="$z_1$", aspect="equal")
    axes.set(xticks=[0, 0.5, 1], yticks=[0, 0.5, 1])
    axes.grid(False)
    axes.spines[:].set_visible(True)
panels[0].set_ylabel("$z_2$")
ev.show(
    figure,
    caption="The four microcells of a cube for a linear fit in two covariates, to scale, with"
    " the fraction of the cube that they cover. The paper's are barely visible.",
    alt="Three unit squares. The first has four dots, and the others four visible squares.",
)

# %% [markdown]
# ### A search for counterexamples
#
# The search from the chapter on Lemma 4 does not use the certificates. It moves one point in each
# microcube to minimise $\lambda_{\min}$, and its design is evaluated exactly. It should find no
# violation at the certified width, and one a little beyond. Bisection finds the smallest *failing
# width*, at which it finds a violation. The optimal width lies between the two.


# %%
def search_design(dim, degree, eta):
    rng = chapter.rng("search", dim, degree)
    return search_worst_design(Template(dim, degree, eta), rng, start_count=30)


def enclose_worst_ratio(dim, degree, eta):
    """λ_min/λ₀ at the worst design found, as a rigorous enclosure."""
    points = convert_to_rationals(search_design(dim, degree, eta))
    matrix = compute_rational_gram(points, degree)
    return ev.exact(enclose_min_eigenvalue(matrix) / enclose_constants(dim, degree).lambda0)


def bisect_failing_width(dim, degree):
    low, high, half_lambda0 = 0.0, 0.128, Template.paper(dim, degree).lambda0 / 2
    while high - low > 1e-5:
        midpoint = (low + high) / 2
        design = search_design(dim, degree, midpoint)
        is_violated = np.linalg.eigvalsh(compute_gram(design, degree))[0] < half_lambda0
        low, high = (low, midpoint) if is_violated else (midpoint, high)
    return ev.numerical(high, high - low)


certified_widths = {shape: Template.wide(*shape).eta for shape in shapes}
failing_widths = {shape: bisect_failing_width(*shape) for shape in shapes}
width_ratios = {s: ev.ratio(certified_widths[s], failing_widths[s]) for s in shapes}
bound_ratios = {
    (c.dim, c.degree, c.floor): enclose_worst_ratio(c.dim, c.degree, c.eta) / Fraction(c.floor)
    for c in certificates
}


# %% tags=["hide-input"]
def format_pair(pair):
    return "{:g}, {:g}".format(*pair)


ev.table(
    ["d, m", "the paper's η", "certified η", "times wider", "failing η", "certified / failing"],
    [
        (
            format_pair(s),
            paper_width,
            wide_eta,
            round(wide_eta / paper_width),
            failing_widths[s],
            width_ratios[s],
        )
        for s, wide_eta in certified_widths.items()
        for paper_width in [Template.paper(*s).eta]
    ],
    digits=3,
)
chapter.claim(
    "survives",
    "At every certified width, the worst design found has λₘᵢₙ/(φ·λ₀) of at least 1",
    ev.smallest(bound_ratios, names=("d", "m", "floor")),
    ev.at_least(1),
)
chapter.control(
    "wider_line",
    "In d = 1, some template keeps λₘᵢₙ/λ₀ ≥ 1/2 when it is wider by 0.0002",
    ev.largest(enclose_worst_ratio(*s, certified_widths[s] + 0.0002) for s in shapes[:3]),
    ev.at_least(0.5),
)
chapter.control(
    "wider",
    "In d = 2 or 3, some template keeps λₘᵢₙ/λ₀ ≥ 1/2 when it is 15% wider",
    ev.largest(enclose_worst_ratio(*s, 1.15 * certified_widths[s]) for s in shapes if s[0] > 1),
    ev.at_least(0.5),
)
for name, text, group in [("line", "In d = 1", shapes[:3]), ("all", "In d ≤ 3", shapes)]:
    chapter.measure(
        f"near_best_{name}",
        f"{text}, the certified width over the failing width (minimum)",
        ev.smallest(width_ratios[shape] for shape in group),
    )

# %% [markdown]
# For $d = m = 1$ the second exercise derives the optimal width. We certify it, to 0.1% of the eigenvalue,
# for every $\varphi$ from 0.01 to 0.9 and every pair of points. By concavity, pairs are the worst designs.


# %%
def compute_optimal_width(floor):
    eigenvalue = floor * lambda0
    return 1 / 3 - 2 * np.sqrt(eigenvalue * (5 / 4 - eigenvalue) / (1 - eigenvalue))


def compute_pair_ratio(floor, u, v, scale=1):
    """λ_min/(φλ₀), for points at offsets u·η and v·η from the two nodes."""
    eta = scale * compute_optimal_width(floor)
    a, b = 1 / 3 + u * eta, 2 / 3 + v * eta
    determinant, trace = (b - a) ** 2 / 4, 1 + (a**2 + b**2) / 2
    return 2 * determinant / (trace + np.sqrt(trace**2 - 4 * determinant)) / (floor * lambda0)


lambda0, offsets = (23 - math.sqrt(493)) / 36, ev.real(-1 / 2, 1 / 2)
pair_domain = {"floor": ev.real(0.01, 0.9), "u": offsets, "v": offsets}
optimal_ratio, wider_ratio = (
    ev.certify_minimum(partial(compute_pair_ratio, scale=s), pair_domain, tolerance=5e-4)
    for s in (1, 1.01)
)

# %% tags=["hide-input"]
equals_one = ev.equals(1, tolerance=1e-3)
chapter.claim(
    "every_pair", "At that width, the least λₘᵢₙ/(φ·λ₀) is 1", optimal_ratio, equals_one
)
chapter.control("wider_pair", "So it is for cells 1% wider", wider_ratio, equals_one)
rounded_widths = {f: compute_optimal_width(f) // 1e-4 * 1e-4 for f in (0.5, 0.23)}
width_errors = [Template.wide(1, 1, floor=f).eta - eta for f, eta in rounded_widths.items()]
width_error, near_zero = ev.numerical(np.abs(width_errors).max()), ev.equals(0, tolerance=1e-9)
chapter.claim(
    "closed_form", "Template.wide has that width, rounded down", width_error, near_zero
)

# %% [markdown]
# ### The sample size needed
#
# Suppose that overlap is perfect: $X$ is uniform and $e = 1/2$. The coarsest mesh needs one treated
# observation in each of $J$ microcells of mass $q = \eta^d/2$. By inclusion and exclusion, $n$
# observations achieve that with probability
#
# $$
# \sum_k (-1)^k \binom Jk (1 - kq)^n.
# $$
#
# We solve for 95%, and test the answer on simulated samples.


# %%
def compute_required_size(template):
    J, q = len(template.nodes), template.eta**template.dim / 2

    def compute_probability(n):
        powers = (math.exp(n * math.log1p(-k * q)) for k in range(J + 1))
        return sum((-1) ** k * math.comb(J, k) * power for k, power in enumerate(powers))

    return bisect(range(10**12), 0.95, key=compute_probability)


def is_feasible(rng, n):
    x, is_treated = rng.random((n, 2)), rng.random(n) < 0.5
    return microcell_counts(x, is_treated, template=template_2d, level=0).all()


template_2d = Template.wide(2, 1)
paper_sizes = {shape: compute_required_size(Template.paper(*shape)) for shape in small_shapes}
wide_sizes = {shape: compute_required_size(Template.wide(*shape)) for shape in small_shapes}
feasible_rate = ev.proportion(chapter.repeat(is_feasible, 4500, wide_sizes[2, 1]))
undersized_rate = ev.proportion(chapter.repeat(is_feasible, 1600, 3 * wide_sizes[2, 1] // 4))
floor_sizes = {s: compute_required_size(Template.wide(*s, floor=floor)) for s in small_shapes}

# %% tags=["hide-input"]
ev.table(
    ["d, m", "n, the paper's", "n, wide", "ratio", f"n at φ = {floor:g}"],
    [
        (format_pair(s), n, wide_sizes[s], n / wide_sizes[s], floor_sizes[s])
        for s, n in paper_sizes.items()
    ],
    digits=3,
)
for name, required_sizes in {"paper": paper_sizes, "wide": wide_sizes}.items():
    chapter.measure(
        f"rows_{name}",
        f"Sample size for 95% probability of a fit at d = 2 and m = 1, with Template.{name}",
        ev.numerical(required_sizes[2, 1], 1),
    )
nominal_rate = ev.equals(0.95, tolerance=0.025)
statement = f"At n = {wide_sizes[2, 1]:,}, the wide template fits in 95% of simulated samples"
chapter.claim("feasible", statement, feasible_rate, nominal_rate)
chapter.control("fewer_rows", "So it does at 3/4 of that n", undersized_rate, nominal_rate)

# %% [markdown]
# ### The exponent, with a right or wrong β
#
# From here on $d = 1$, and the propensity is the radial law with its zero at $1/2$ and $\gamma = 2$.
# So $D = 2$, and Theorem 1 promises a sup-norm risk of order $n^{-\beta/(2\beta+2)}$. We use the
# simulator as in [the chapter on that theorem](../overlap/adaptive_minimax_rate.ipynb), with one $n$
# for each mesh from $2^{-4}$ to $2^{-10}$, and responses of smoothness exactly $\beta$.
#
# The estimator adapts to $\gamma$, but it must be given $\beta$. If it assumes $b$ instead, it selects a
# mesh $h \approx n^{-1/(2b+2)}$. Its noise is then $h^b$ and its bias is at most of order
# $h^{\min(b, \beta)}$, so we predict the exponent $-\min(b, \beta)/(2b+2)$.

# %%
law = Radial([0.5], gamma=2)


def estimate_exponent(beta, assumed_beta, sd):
    template = Template.wide(1, compute_holder_degree(assumed_beta))
    simulator = Simulator(law, Gaussian(Cusp(beta), sd), template, beta=assumed_beta, bound=1)
    sizes = [simulator.counts.compute_matched_size(level) for level in range(4, 11)]
    replications = 400 if assumed_beta < beta else 150  # too fine a mesh is noisier
    risks = [ev.mean(chapter.replicate(simulator.losses, replications, n)) for n in sizes]
    return ev.slope(sizes, risks)


noise_sds = {2: 0.05, 2.5: 0.01, 1.5: 0.1}  # small, so that bias matters too
cases = [(2, 2), (2.5, 2.5), (1.5, 1.5), (1.5, 1.1), (1.5, 2), (1.5, 3)]
fit_slopes = {(beta, b): estimate_exponent(beta, b, noise_sds[beta]) for beta, b in cases}
true_slopes = {(beta, b): -min(beta, b) / (2 * b + 2) for beta, b in cases}

# %% tags=["hide-input"]
table_rows = [
    (format_pair(c), true_slopes[c], fit_slopes[c], true_slopes[c[0], c[0]]) for c in cases
]
ev.table(["true β, assumed b", "predicted", "measured", "best possible"], table_rows, digits=3)
for case, name, text, tolerance in [
    ((2, 2), "rate_linear", "At β = 2, the wide template keeps Theorem 1's exponent", 0.01),
    ((2.5, 2.5), "rate_quadratic", "So it does at β = 2.5, where the fit is quadratic", 0.01),
    ((1.5, 1.5), "rate_rough", "So it does at β = 1.5", 0.015),
    ((1.5, 1.1), "told_too_rough", "With b = 1.1 and β = 1.5, the exponent is −1.1/4.2", 0.018),
    ((1.5, 2), "told_smoother", "With b = 2 and β = 1.5, the exponent is −1.5/6", 0.01),
    ((1.5, 3), "told_too_smooth", "With b = 3 and β = 1.5, the exponent is −1.5/8", 0.01),
]:
    chapter.claim(name, text, fit_slopes[case], ev.equals(true_slopes[case], tolerance))
strict_statement = "At β = 2, wide cells restore the exponent −β/(2β + d) of strict overlap"
chapter.control(
    "strict_overlap_rate", strict_statement, fit_slopes[2, 2], ev.equals(-0.4, 0.01)
)
chapter.control(
    "wrong_beta_is_free",
    "With b = 1.1, 2 or 3 and β = 1.5, the exponent can still be −0.3 (best of the three)",
    ev.smallest(fit_slopes[case] for case in cases[3:]),
    ev.equals(-0.3, tolerance=0.018),
)

# %% [markdown]
# A wrong $\beta$ costs a power of $n$, in either direction. Wider cells do not help with that;
# [choosing the mesh from the outcomes](../overlap/joint_adaptation.ipynb) does.
#
# ### The gain in risk
#
# Wider cells act like a larger sample. If they are $R$ times wider, the risk should fall by about
# $R^{\beta/(2\beta+2)}$. At any one $n$ the gain also depends on where each template stands in its
# dyadic sawtooth, so we take the geometric mean over two full periods, from $n = 10^{10}$. The
# response is flat and the noise has unit variance.


# %%
def simulate_losses(template, beta, sizes):
    # The error of a line peaks at an end of its cube, so two points then find the supremum.
    grid = 2 if beta == 2 else 9
    simulator = Simulator(law, Gaussian(Flat(), sd=1), template, beta=beta, bound=1, grid=grid)
    return [chapter.replicate(simulator.losses, 200, n) for n in sizes]


def compute_geometric_mean_ratio(*risks):
    paper_width, wide_eta = np.split(np.log(risks), 2)
    return np.exp(np.mean(paper_width - wide_eta, axis=0))


def estimate_risk_ratios(beta):
    sizes = 1e10 * 2 ** ((2 * beta + 2) * np.arange(64) / 32)
    templates = Template.paper(1, beta - 1), Template.wide(1, beta - 1)
    paper_width, wide_eta = (simulate_losses(template, beta, sizes) for template in templates)
    return {
        "sizes": sizes,
        "by_n": [
            ev.ratio(ev.mean(p), ev.mean(w)) for p, w in zip(paper_width, wide_eta, strict=True)
        ],
        "mean": ev.function_of_means(compute_geometric_mean_ratio, *paper_width, *wide_eta),
        "rule": (templates[1].eta / templates[0].eta) ** (beta / (2 * beta + 2)),
    }


risk_ratios = {beta: estimate_risk_ratios(beta) for beta in (2, 3)}

# %% tags=["hide-input"]
ev.table(
    ["β", "rule of thumb", "geometric mean gain", "minimum", "maximum"],
    [
        (beta, r["rule"], r["mean"], ev.smallest(r["by_n"]), ev.largest(r["by_n"]))
        for beta, r in risk_ratios.items()
    ],
    digits=3,
)
for beta, result in risk_ratios.items():
    chapter.measure(
        f"gain_beta{beta}",
        f"At β = {beta}, the paper's risk over ours (geometric mean over two periods)",
        result["mean"],
    )
chapter.claim(
    "least_gain",
    "At β = 2 and 3, the wide template is better at every n tried (minimum gain)",
    ev.smallest(ratio for result in risk_ratios.values() for ratio in result["by_n"]),
    ev.at_least(1),
    tightness=None,
)
chapter.measure(
    "rule_of_thumb",
    "The mean gain's largest relative difference from the rule of thumb",
    ev.largest(abs(result["mean"] / result["rule"] - 1) for result in risk_ratios.values()),
)

# %% tags=["hide-input"]
figure, axes = ev.figure()
for (beta, result), colour in zip(risk_ratios.items(), (ev.BLUE, ev.RED), strict=True):
    ev.plot(axes, result["sizes"], result["by_n"], color=colour, ms=3, label=f"β = {beta}")
    axes.plot(result["sizes"][[0, -1]], [float(result["mean"])] * 2, color=colour, lw=1)
axes.set(xscale="log", yscale="log", xlabel="sample size $n$", ylabel="paper's risk over ours")
axes.set_yticks([1, 2, 5, 10, 20], labels=[1, 2, 5, 10, 20])
axes.legend(loc="lower right")
ev.show(
    figure,
    caption="The gain in sup-norm risk, with 99.9% intervals. Lines mark the geometric means."
    " The gain jumps whenever one of the two estimators halves its mesh.",
    alt="Two periodic step patterns, both well above 1, and the one for β = 3 far higher.",
)

# %% [markdown]
# ## Verdicts

# %%
chapter.verdicts()

# %% [markdown]
# ## How tight is it?
#
# In one dimension it is nearly sharp: at $\varphi = 1/2$ the certified width is within 1% of one
# that fails. In two and three dimensions the gap is under 12%. There, several polynomials are nearly
# the worst, and one tangent for each microcube has to serve them all. At smaller $\varphi$ the gap can be
# larger, in one dimension too.
#
# ## What breaks without a hypothesis
#
# Slightly wider cells violate the eigenvalue bound, as the controls show. The theorem still holds with a
# smaller $\varphi$. That trade-off ends at $\eta = 1/(m+2)$ or sooner, when some polynomial has a zero
# in every microcube and $G$ can be singular. A wrong $\beta$ breaks the rate itself.
#
# ## What the numbers do not show
#
# The inequalities are checked exactly, but by our program, and the step from them to Theorem 1 is a
# proof on paper. The risks cover one dimension and one propensity. Even wide cells discard most
# observations, and the mesh still ignores the outcomes. Certificates stop at degree 4 in one dimension,
# 3 in two, 2 in three and 1 in four. Only for $d = m = 1$ does one cover a range of $\varphi$.
#
# ## Things to try
#
# :::{exercise}
# :label: wide-template-low-floor
# Lower $\varphi$ from $1/2$ to $0.01$. How many observations does a quadratic fit in two covariates now
# need? What happens to the bound on $\|G^{-1}\|$?
# :::
#
# :::{solution} wide-template-low-floor
# :class: dropdown
# Under 600, in place of about 4,500. But the bound $1/(\varphi\lambda_0)$ is fifty times as
# large, and so may be the variance of a fit on an unfavourable design.
#
# ```python
# assert compute_required_size(Template.wide(2, 2, floor=0.01)) < 600
# assert round(wide_sizes[2, 2], -2) == 4500
# ```
# :::
#
# :::{exercise}
# :label: wide-template-by-hand
# For $d = m = 1$, derive the optimal width. The worst design puts its two points at the inner ends
# of their microcubes.
# :::
#
# :::{solution} wide-template-by-hand
# :class: dropdown
# The points are $1/2 \pm s$, with $s = 1/6 - \eta/2$. Then $G$ has determinant $s^2$ and trace
# $5/4 + s^2$, so $\lambda$ is an eigenvalue when
#
# $$
# s^2 = \frac{\lambda(5/4 - \lambda)}{1 - \lambda}.
# $$
#
# At $\lambda = \lambda_0/2$ this gives $\eta = 0.0979$, one step of rounding above the certified width.
#
# ```python
# target = Template.paper(1, 1).lambda0 / 2
# optimal_width = 1 / 3 - 2 * math.sqrt(target * (5 / 4 - target) / (1 - target))
# assert round(optimal_width, 4) == 0.0979 and 0 < optimal_width - certified_widths[1, 1] < 1e-4
# ```
# :::
