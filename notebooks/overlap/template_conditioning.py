# %% [markdown]
# # Lemma 4: equal-cell Gram conditioning
#
# *A polynomial fit that cannot degenerate*
#
# Keep only the points in a few small cells around a fixed grid, and give every cell the same total
# weight. The fit's [Gram matrix](../primer/bias_and_variance.ipynb) is then well conditioned for *every*
# sample that leaves no cell empty. The bound is loose: it allows the smallest eigenvalue to lose half of
# its value, and we certify that no *design* (set of covariate values) loses more than a few per cent.
#
# Under weak overlap the treated points in a cube may cluster in one corner, or along a curve, and
# ordinary least squares then amplifies noise without limit. These cells are how
# [CausalSmith (2026)](https://causalsmith.org/papers/stat_weakoverlap_unisolvent_rate_v1/) avoids that.
#
# ## The statement
#
# Let $U(z)$ list the $p$ monomials of total degree at most $m$, such as $(1, z_1, z_2)$. Take the
# $J = (m+1)^d$ nodes $v_\ell$ whose coordinates are among $\frac{1}{m+2}, \dots, \frac{m+1}{m+2}$.
# Let $G_0$ be the mean of $U(v_\ell) U(v_\ell)^\top$, and $\lambda_0$ its smallest eigenvalue. Let $L_U$
# be the Lipschitz constant of $z \mapsto U(z) U(z)^\top$, measuring a vector by its largest entry and
# a symmetric matrix by its largest eigenvalue, in absolute value. The *template* has a *microcube*
# $V_\ell$ (a microcell, once scaled to the mesh) around each node, of side
#
# $$
# \eta = \min\left\{\frac{1}{2(m+2)},\ \frac{\lambda_0}{1 + L_U}\right\}.
# $$
#
# :::{admonition} Lemma 4 (equal-cell Gram conditioning)
# :class: result
#
# $\lambda_0 > 0$. Take a [feasible mesh](../../book/glossary.md) $h$, and rescale one of its cubes to
# $[0,1]^d$, so that each $V_\ell$ holds $N_\ell \ge h^{-2\beta}$ treated points $z_i$. Then
#
# $$
# G = \frac1J \sum_\ell \frac{1}{N_\ell} \sum_{z_i \in V_\ell} U(z_i) U(z_i)^\top
# $$
#
# has $\lambda_{\min}(G) \ge \lambda_0/2$, and so $\|G^{-1}\| \le 2/\lambda_0$.
#
# We test it under the weaker hypothesis $N_\ell \ge 1$. That is all that the proof uses, and it is
# the paper's own at $h = 1$.
# :::
#
# ## Why it is true
#
# The number $c^\top G_0 c$ is the mean square of the polynomial $c^\top U$ over the nodes. A
# polynomial of degree $m$ that vanishes on them all is zero, so $\lambda_0 > 0$. Moving a point from
# its node by at most $\eta/2$ changes its term by at most $L_U \eta/2 \le \lambda_0/2$. Since $G$ is
# an average of such terms, it is within $\lambda_0/2$ of $G_0$, and no eigenvalue moves by more than
# the matrix does (Weyl's inequality). The counts never enter.
#
# ## The experiment
#
# We compute *enclosures* of $\lambda_0$, $L_U$ and $\eta$: intervals that are certain to contain them. We
# then search for the worst design. Four templates are always examined; the parameters add a fifth.

# %% tags=["parameters"]
dim = 3  # dimension of the fifth template
degree = 2  # its degree
seed = 0

# %% tags=["hide-input"]
import numpy as np

from minimaxlab import evidence as ev
from minimaxlab.numerics.polynomials import list_multi_indices
from minimaxlab.overlap import Template
from minimaxlab.overlap.equal_cell.enclosures import (
    compute_rational_gram,
    convert_to_rationals,
    enclose_constants,
    enclose_min_eigenvalue,
)
from minimaxlab.overlap.lemmas.conditioning import (
    compute_equal_cell_weights,
    compute_gram,
    search_worst_design,
)

chapter = ev.Chapter(
    globals(),
    source="Lemma 4",
    origin="ours",
    dim=ev.whole(1, 3),
    degree=ev.whole(1, 3),
    seed=ev.SEED,
)

# %% [markdown]
# ### The constants
#
# $G_0$ is rational, so its characteristic polynomial is exact, and we can isolate its roots in
# [ball arithmetic](../../book/glossary.md). The paper leaves $L_U$ as a supremum. Every entry of the
# derivative of $UU^\top$ increases with $z$, so the supremum is attained at the corner $(1, \dots, 1)$,
# which gives
#
# $$
# L_U = \sum_\alpha |\alpha| + \Big(p \sum_\alpha |\alpha|^2\Big)^{1/2},
# $$
#
# with sums over the monomials $z^\alpha$, of degrees $|\alpha|$. We check this formula against
# difference quotients taken straight from the definition.

# %%
shapes = sorted({(1, 1), (1, 2), (2, 1), (2, 2), (dim, degree)})
templates = [Template.paper(*shape) for shape in shapes]
enclosures = [enclose_constants(*shape) for shape in shapes]

# %% tags=["hide-input"]
sign_text, threshold = "λ₀ is positive: every enclosure lies above 10⁻⁹", ev.at_least(1e-9)
lambda0 = ev.smallest(ev.exact(enclosure.lambda0) for enclosure in enclosures)
chapter.claim("unisolvent", sign_text, lambda0, threshold, origin="source", tightness=None)
ev.table(
    ["d, m", "λ₀", "Lipschitz constant", "η", "fraction of a cube in use"],
    [
        (f"{t.dim}, {t.degree}", t.lambda0, t.lipschitz, t.eta, len(t.nodes) * t.eta**t.dim)
        for t in templates
    ],
)


# %%
def compute_max_quotient(template):
    """The largest ‖UUᵀ(z) − UUᵀ(z′)‖ / ‖z − z′‖ over random pairs and one at the corner."""
    rng = chapter.rng("pairs", template.dim, template.degree)
    z, other_z = rng.random((2, 2000, 1, template.dim))
    z[0], other_z[0] = 1, 1 - 1e-6
    gram_difference = compute_gram(z, template.degree) - compute_gram(other_z, template.degree)
    norms = np.abs(np.linalg.eigvalsh(gram_difference)).max(axis=1)
    return np.max(norms / np.abs(z - other_z).max(axis=(1, 2)))


# %% tags=["hide-input"]
chapter.claim(
    "lipschitz",
    "The maximum difference quotient equals our Lipschitz formula (largest relative error)",
    ev.largest(
        abs(ev.numerical(compute_max_quotient(t) / t.lipschitz - 1, 1e-8)) for t in templates
    ),
    ev.equals(0, tolerance=1e-4),
)

# %% [markdown]
# ### The worst design
#
# Random designs would be a weak test, since their errors cancel. But $G$ is an average over the
# designs that keep one point in each microcube, and $\lambda_{\min}$ is a concave function of the
# matrix. So one of those is the worst, and we can search for it.
#
# From each of many random starts, the search takes the polynomial $c^\top U$ whose coefficients are the
# eigenvector of $\lambda_{\min}$. It moves every point to where that polynomial is nearest to zero in
# its microcube. It repeats this up to 50 times, on a grid of 201, 21 or 5 points per side for $d = 1$, 2
# or 3. The worst design that it finds is then evaluated in exact arithmetic.


# %%
def enclose_worst_ratio(template):
    """λ_min/λ₀ at the worst design found, as a rigorous enclosure."""
    rng = chapter.rng("search", template.dim, template.degree)
    points = convert_to_rationals(search_worst_design(template, rng))
    min_eigenvalue = enclose_min_eigenvalue(compute_rational_gram(points, template.degree))
    return ev.exact(min_eigenvalue / enclose_constants(template.dim, template.degree).lambda0)


worst_ratios = [enclose_worst_ratio(template) for template in templates]

# %% [markdown]
# ### Every design
#
# A search bounds the worst case from one side only. For the other side, note that $\sqrt{\lambda_{\min}}$
# is the least singular value of the weighted matrix of monomials. Within a microcube, $z^\alpha$ moves by
# at most $|\alpha|\eta/2$, and no singular value moves by more than the matrix does. So every design has
#
# $$
# \sqrt{\frac{\lambda_{\min}}{\lambda_0}} \ge 1 - \frac\eta2 \sqrt{\frac{\sum |\alpha|^2}{\lambda_0}}.
# $$
#
# We [certify](../../book/guide/domains.md) this bound of ours for all nine templates. At $d = m = 1$ we
# also certify the worst design itself, from the trace and determinant of $G$.


# %%
def compute_design_bound(d, m, widening=1):
    constants = enclose_constants(int(d), int(m))
    square_sum = sum(sum(alpha) ** 2 for alpha in list_multi_indices(int(d), int(m)))
    return (1 - widening * constants.eta / 2 * np.sqrt(square_sum / constants.lambda0)) ** 2


def certify_two_points(eta):
    def compute_ratio(u, v):  # the offsets from the two nodes, in units of η
        z1, z2 = (1 + 3 * u * eta) / 3, (2 + 3 * v * eta) / 3
        trace, determinant = 1 + (z1**2 + z2**2) / 2, (z2 - z1) ** 2 / 4
        return (trace - np.sqrt(trace**2 - 4 * determinant)) / 2 / enclosures[0].lambda0

    return ev.certify_minimum(compute_ratio, dict.fromkeys("uv", ev.real(-0.5, 0.5)))


all_shapes = {"d": ev.whole(1, 3), "m": ev.whole(1, 3)}
every_design = ev.certify_minimum(compute_design_bound, all_shapes)
widened_ratio = ev.certify_minimum(lambda d, m: compute_design_bound(d, m, 15), all_shapes)
two_points = certify_two_points(enclosures[0].eta)
design_bounds = [ev.exact(compute_design_bound(*shape)) for shape in shapes]
by_shape = zip(shapes, design_bounds, worst_ratios, strict=True)
ev.table(["d", "m", "our bound", "worst found"], [(*s, *ends) for s, *ends in by_shape])

# %% tags=["hide-input"]
one_half = ev.at_least(0.5)
for claim_id, scope_text, observed_value in [
    ("worst_design", "at the worst design that a search finds", ev.smallest(worst_ratios)),
    ("every_design", "for every design, by our bound", every_design),
    ("two_points", "for every design at d = m = 1", two_points),
]:
    statement = f"λₘᵢₙ/λ₀ is at least 1/2 {scope_text}"
    chapter.claim(claim_id, statement, observed_value, one_half, origin="source")
chapter.control("too_wide", "So it is there at width 0.1", certify_two_points(0.1), one_half)
chapter.control("widened", "Our bound gives 1/2 at 15 times the width", widened_ratio, one_half)
least_gap = ev.smallest(map(ev.difference, worst_ratios, design_bounds, strict=True))
chapter.claim("consistent", "The design found meets our bound", least_gap, ev.at_least(0))
search_gap = ev.difference(worst_ratios[0], two_points)
chapter.claim("optimal", "At d = m = 1 it is the worst", search_gap, ev.equals(0, 1e-5))


# %% tags=["hide-input"]
def search_at_width(*shape, eta):
    """The worst design at this width and its λ_min/λ₀, quickly and in floating point."""
    template = Template(*shape, eta=eta)
    design = search_worst_design(template, chapter.rng("figure"), start_count=40)
    eigenvalues = np.linalg.eigvalsh(compute_gram(design, template.degree))
    return design, eigenvalues[0] / template.lambda0


widths = np.linspace(1e-4, 0.2, 17)
ratio_curves = {
    shape: [search_at_width(*shape, eta=eta)[1] for eta in widths]
    for shape in [(2, 1), (1, 1), (2, 2)]
}


def plot_worst_design(eta):
    figure, (left, right) = ev.figure(2)
    design, ratio = search_at_width(2, 1, eta=eta)
    x, y = Template(2, 1, eta).nodes.T
    left.bar(x, eta, width=eta, bottom=y - eta / 2, color=ev.SKY, alpha=0.5)
    left.plot(*design.T, "o", color=ev.BLUE, ms=4)
    left.set(xlim=(0, 1), ylim=(0, 1), aspect=1, title="The worst design at d = 2, m = 1")
    for shape, curve in ratio_curves.items():
        right.plot(widths, curve, label="d = {}, m = {}".format(*shape))
    right.plot(eta, ratio, "o", color=ev.BLUE, ms=7)
    right.axhline(0.5, color="black", lw=1, label="the lemma's bound")
    right.set(xlabel="width η", xlim=(0, 0.21))
    right.set(ylabel=r"$\lambda_{\min}/\lambda_0$", ylim=(0, 1.05))
    right.legend(loc="upper right")
    return figure


ev.slider(
    plot_worst_design,
    [0.0034, 0.05, 0.09, 0.2],
    label="η",
    start=0.09,
    caption="As the microcubes widen, the worst design moves its points towards one line. The"
    " first slider value is the paper's width at d = 2, m = 1. The lower bound of 1/2 is"
    " reached only at over twenty times that width.",
    alt="Four squares with a point in each, and curves that fall below 1/2 near width 0.1.",
)

# %% [markdown]
# ### Unbalanced counts
#
# The equal weights matter when one cell has many more points than another, as happens next to a
# zero of the propensity. We put one point in the first microcube at $d = m = 1$, and fill the
# second.

# %%
template_1d = Template.paper(1, 1)


def compute_eigenvalue_ratios(second_count):
    """λ_min/λ₀ with equal-cell weights and with ordinary ones, at these two counts."""
    counts = np.array([1, second_count])
    jitter = chapter.rng("counts", second_count).random((counts.sum(), 1)) - 0.5
    points = np.repeat(template_1d.nodes, counts, axis=0) + template_1d.eta * jitter
    grams = [compute_gram(points, 1, w) for w in (compute_equal_cell_weights(counts), None)]
    return np.linalg.eigvalsh(grams)[:, 0] / template_1d.lambda0


second_counts = [1, 3, 10, 30, 100, 300, 1000]
ratio_pairs = [compute_eigenvalue_ratios(second_count) for second_count in second_counts]
equal_cell_ratios, ordinary_ratios = np.transpose(ratio_pairs)

# %% tags=["hide-input"]
imbalance_statement = "λₘᵢₙ/λ₀ is at least 1/2 with counts from 1 : 1 to 1 : 1000"
least_ratio = ev.numerical(equal_cell_ratios.min())
chapter.claim("lopsided", imbalance_statement, least_ratio, one_half, origin="source")
ordinary_ratio = ev.numerical(ordinary_ratios[second_counts.index(10)])
chapter.control("unweighted", "So it is unweighted, at 1 : 10", ordinary_ratio, one_half)

# %% tags=["hide-input"]
figure, axes = ev.figure(height=2.8)
axes.loglog(second_counts, equal_cell_ratios, "o-", label="equal weight per cell")
axes.loglog(second_counts, ordinary_ratios, "s--", label="equal weight per point")
axes.axhline(0.5, color="black", lw=1, label="the lemma's bound")
axes.set(xlabel="points in the second microcube", ylabel=r"$\lambda_{\min}/\lambda_0$")
axes.legend()
ev.show(
    figure,
    caption="With ordinary weights, the one point that determines the slope has little weight.",
    alt="The equal-cell curve is flat near 1, while the ordinary one falls far below 1/2.",
)

# %% [markdown]
# ## Verdicts

# %%
chapter.verdicts()

# %% [markdown]
# ## How tight is it?
#
# It is far from tight, though the paper needs only some fixed lower bound. The proof bounds the change
# in the whole matrix, whose large eigenvalues move much faster than the small one. As a result, the
# cells cover a tiny fraction of a cube, and nearly every observation is discarded. We show
# [later](../beyond/wide_template.ipynb) that far wider cells keep the same guarantee.
#
# ## What breaks without a hypothesis
#
# Both ingredients are needed. Cells that are too wide let neighbouring points approach each other,
# and ordinary weights let one cell dominate. The two controls show each failure on its own.
#
# ## What the numbers do not show
#
# The certificates cover $d, m \le 3$, and the first trusts our argument from singular values. Larger
# templates rest on the paper's proof.
#
# ## Things to try
#
# :::{exercise}
# :label: template-conditioning-rows
# At $d = m = 3$, how many uniform, treated observations does it take to expect one in each microcube?
# :::
#
# :::{solution} template-conditioning-rows
# :class: dropdown
# A microcube has volume $\eta^3$, so it takes $\eta^{-3}$ observations, which is over $10^{21}$.
#
# ```python
# assert 1e21 < Template.paper(3, 3).eta ** -3 < 1e23
# ```
# :::
#
# :::{exercise}
# :label: template-conditioning-derive
# At $d = m = 1$ the worst design pushes the two points towards each other. Derive the width at which
# its smallest eigenvalue is exactly $\lambda_0/2$.
# :::
#
# :::{solution} template-conditioning-derive
# :class: dropdown
# The nodes are $1/3$ and $2/3$, so the points are $1/2 \pm s$, with $s = 1/6 - \eta/2$. So $G$ has
# diagonal $1$ and $1/4 + s^2$, and $1/2$ off it. Then $\det(G - \lambda I) = 0$ when
#
# $$
# s^2 = \lambda + \frac{\lambda}{4(1 - \lambda)}.
# $$
#
# At $s = 1/6$ this gives $\lambda_0 = (23 - \sqrt{493})/36$. At $\lambda = \lambda_0/2$ it gives
# $\eta = 0.0979$, which is 15 times the paper's width.
#
# ```python
# half_lambda0 = (23 - 493**0.5) / 72
# max_width = 1 / 3 - 2 * (half_lambda0 + half_lambda0 / (4 * (1 - half_lambda0))) ** 0.5
# assert round(max_width, 4) == 0.0979 and round(max_width / template_1d.eta) == 15
# assert np.isclose(float(enclose_worst_ratio(Template(1, 1, eta=max_width))), 0.5)
# ```
# :::
