# %% [markdown]
# # Lemma 3: the ordered treated masses
#
# *Treatment cannot be scarce everywhere*
#
# The tail bound limits how much of the cube can have low propensity. One cube of a mesh may have very low
# treated mass, but the lower bound for the others grows as a power of their rank. The bound holds on every
# law that we try, and its constant cannot be raised: at each rank, some law attains it.
#
# If every cube could have as little treated mass as the worst one, the largest of their errors would carry
# a factor $\sqrt{\log n}$, as it does in ordinary regression. This lemma of
# [CausalSmith (2026)](https://causalsmith.org/papers/stat_weakoverlap_unisolvent_rate_v1/) is why the
# paper's rate has none: [only the first few cubes matter](../primer/bias_and_variance.ipynb) for the
# sup-norm error.
#
# ## The statement
#
# Partition $[0,1]^d$ into cubes of side $h$. Each contains a few *microcells* of side $\eta h$, the only
# regions from which the estimator takes data. They are centred on the *nodes* of a fixed
# [template](template_conditioning.ipynb). A set $E$ has *covariate mass* $P(X \in E)$ and *treated mass*
# $P(A = 1, X \in E)$. Let $q_Q$ be the least treated mass among the microcells of cube $Q$, and sort these
# into $q_{(1)} \le q_{(2)} \le \dots$.
#
# :::{admonition} Lemma 3 (the ordered treated masses)
# :class: result
#
# Take a law in the [model class](../../book/parts/overlap.md). In particular $X$ has density at least
# $c_f \in (0, 1]$, and for all $t \in [0, 1]$,
#
# $$
# P\{e(X) \le t\} \le C t^{\gamma-1},
# $$
#
# where $C \ge 1$ and $\gamma > 1$. Then a set $E$ of covariate mass $u$ has
#
# $$
# \begin{gathered}
# P(A = 1, X \in E) \ge \Psi(u), \\
# \Psi(u) = \frac{\gamma-1}{\gamma}\, u \Big(\frac uC\Big)^{1/(\gamma-1)}.
# \end{gathered}
# $$
#
# Let $D = d\gamma/(\gamma-1)$. There is a $\kappa > 0$, common to all $\gamma$ in a given compact interval,
# such that at every mesh $h = 2^{-j}$ and every rank $k$,
#
# $$
# q_{(k)} \ge \kappa\, h^{D}\, k^{1/(\gamma-1)}.
# $$
# :::
#
# The proof finds $\kappa(\gamma) = \Psi(c_f \eta^d)$, and takes its least value over the interval. We test
# the larger $\kappa(\gamma)$ itself. The proof uses nothing about the outcomes, so our laws have none.
#
# ## Why it is true
#
# To minimise the treated mass of a set of mass $u$, give it the lowest propensities that the tail bound
# allows. Once a mass $v$ is used up, the next point needs $e \ge (v/C)^{1/(\gamma-1)}$, and integrating
# over $v$ from $0$ to $u$ gives $\Psi(u)$. For the second inequality, take the microcell of least treated
# mass from each of the $k$ lowest-ranked cubes. Together they have covariate mass at least
# $u = k c_f (\eta h)^d$, and treated mass at most $k\, q_{(k)}$. So $q_{(k)} \ge \Psi(u)/k$, as stated.
#
# ## The experiment
#
# Nothing is simulated. We integrate the propensity times the density over every microcell, sort, and divide
# by the bound, in one dimension and in two. The seed chooses only how one of the laws is shuffled.

# %% tags=["parameters"]
gamma = 2.0  # tail exponent of the propensity
tail_constant = 2.0  # C, for the laws that attain the bound
density_floor = 0.5  # c_f, for the laws whose density is not uniform
degree = 1  # degree of the template
seed = 0

# %% tags=["hide-input"]
import numpy as np

from minimaxlab import evidence as ev
from minimaxlab.overlap import Template
from minimaxlab.overlap.lemmas import ordered_masses
from minimaxlab.overlap.masses import compute_ordered_masses, compute_tail_gaps
from minimaxlab.overlap.propensities import Radial, ThinStrip
from minimaxlab.overlap.rates import compute_ordered_mass_bound, compute_setwise_mass_bound

chapter = ev.Chapter(
    globals(),
    source="Lemma 3",
    origin="ours",
    gamma=ev.above_one(1.2, 6),
    tail_constant=ev.real(1, 10),
    density_floor=ev.real(0.1, 1),
    degree=ev.whole(1, 2),
    seed=ev.SEED,
)

# %% [markdown]
# ### The test laws
#
# The *radial* law's propensity grows with the distance from one zero, and meets the tail bound with
# equality. We put the zero on a node of the template, which is the worst case. The others tile it, shuffle
# it, tilt the density under it, or add the paper's [thin strip](thin_strip.ipynb). First we confirm that
# each meets the tail bound, by counting the points of a fine lattice at which $e \le t$.


# %%
def build_laws(dim):
    radial_law = Radial([1 / (degree + 2)] * dim, gamma)
    laws = {
        "radial": radial_law,
        "zero in a corner": Radial([0] * dim, gamma),
        "several zeros": ordered_masses.TiledLaw(Radial([0.5] * dim, gamma), copy_count=3),
        "shuffled": ordered_masses.ShuffledLaw(radial_law, 7, chapter.rng("shuffle", dim)),
        "tilted density": ordered_masses.TiltedLaw(radial_law, density_floor),
    }
    if dim == 2:
        laws["thin strip"] = ThinStrip(dim, gamma, exponent=1 + 1 / (gamma - 1))
    return laws


laws = {dim: build_laws(dim) for dim in (1, 2)}
tail_gaps = [compute_tail_gaps(law) for family in laws.values() for law in family.values()]

# %% tags=["hide-input"]
in_class = "No law tried exceeds its tail bound by more than 0.001, the lattice's error"
max_gap = ev.numerical(np.max(tail_gaps), error=2e-4)
chapter.claim("in_class", in_class, max_gap, ev.at_most(1e-3), tightness=None)

# %% [markdown]
# ### Every rank
#
# For each law, at three meshes, we divide every ordered mass by its bound. No ratio should be below 1.


# %%
def compute_ratios(law, level):
    """Each ordered mass over the lemma's bound for it."""
    template = Template.paper(law.dim, degree)
    masses, errors = compute_ordered_masses(law, template, level)
    bounds = compute_ordered_mass_bound(
        np.arange(1, len(masses) + 1),
        mesh=2.0**-level,
        dim=law.dim,
        eta=template.eta,
        gamma=law.gamma,
        tail_constant=law.tail_constant,
        density_floor=law.density_floor,
    )
    return [ev.numerical(q, e) / b for q, e, b in zip(masses, errors, bounds, strict=True)]


levels = {1: (0, 4, 8), 2: (0, 2, 4)}
profiles = {
    (dim, name, level): compute_ratios(law, level)
    for dim, family in laws.items()
    for name, law in family.items()
    for level in levels[dim]
}

# %% tags=["hide-input"]
at_least_one = ev.at_least(1, tolerance=1e-6)
for dim in (1, 2):
    chapter.claim(
        f"every_rank_{dim}d",
        f"In d = {dim}, q₍ₖ₎ over its bound is at least 1, for every law, mesh and rank tried",
        ev.smallest(r for key, ratios in profiles.items() if key[0] == dim for r in ratios),
        at_least_one,
        origin="source",
    )

# %% tags=["hide-input"]
figure, (left, right) = ev.figure(2, sharey=True)
for axes, dim, level in [(left, 1, 8), (right, 2, 4)]:
    for name, dashes in zip(laws[dim], ["-", "--", "-.", ":", "--", "-."], strict=False):
        ratios = [float(r) for r in profiles[dim, name, level]]
        axes.loglog(np.arange(1, len(ratios) + 1), ratios, dashes, marker=".", ms=2, label=name)
    axes.axhline(1, color="black", lw=1, label="the bound")
    axes.set(xlabel="rank $k$", title=f"$d = {dim}$, $h = 1/{2**level}$")
left.set_ylabel("$q_{(k)}$ over its bound")
figure.legend(*right.get_legend_handles_labels(), loc="outside lower center", ncols=4)
ev.show(
    figure,
    caption="Ordered masses over the lemma's bound. A zero on a node attains it at rank 1. At "
    "higher ranks these laws are far above it, because most of their low-propensity region "
    "lies between the microcells, which the estimator does not use.",
    alt="Ratios of treated mass to the bound against rank, for several laws, all at least 1.",
)

# %% [markdown]
# ### Laws that attain it
#
# The slack at high ranks suggests that the bound could be raised. It cannot. For each $k$, build a law that
# puts *all* of its permitted low propensity inside one microcell of each of $k$ cubes, lowers the density
# there to $c_f$, and has $e = 1$ everywhere else. In $d = 1$ we also search these laws, over the declared
# ranges of all three constants, for one that falls below the bound.


# %%
def build_extremal_law(dim, level, rank, gamma=gamma, C=tail_constant, fmin=density_floor):
    constants = {"gamma": gamma, "tail_constant": C, "density_floor": fmin}
    return ordered_masses.ExtremalLaw(Template.paper(dim, degree), level, rank, **constants)


def compute_extremal_ratio(rank, dim=1, **constants):
    level = 4 // dim  # sixteen cubes
    return compute_ratios(build_extremal_law(dim, level, rank, **constants), level)[rank - 1]


ranks, gammas = np.arange(1, 17), ev.real(1.2, 6)
extremal_ratios = {
    (dim, k): compute_extremal_ratio(k, dim) for dim in (1, 2) for k in range(1, 17)
}
domain = {
    "rank": ev.whole(1, 16),
    "gamma": gammas,
    "C": ev.real(1, 10),
    "fmin": ev.real(0.1, 1),
}
min_extremal_ratio = ev.search_minimum(compute_extremal_ratio, domain, evaluations=150)

# %% tags=["hide-input"]
chapter.claim(
    "attained",
    "For each rank up to 16, in d = 1 and 2, some law attains the bound (largest relative gap)",
    ev.largest(abs(r - 1) for r in extremal_ratios.values()),
    ev.equals(0, tolerance=1e-6),
    tightness=1 / ev.largest(extremal_ratios.values()).value,
)
chapter.claim(
    "extremal", "No such law is below it", min_extremal_ratio, at_least_one, origin="source"
)
steeper_ratio = ev.smallest(
    {k: extremal_ratios[1, k] / k**0.05 for k in range(1, 17)}, names="rank"
)
chapter.control(
    "larger_constant", "The bound holds with 1.01κ", min_extremal_ratio / 1.01, at_least_one
)
exponent_text = "It holds with the exponent of k raised by 0.05"
chapter.control("larger_exponent", exponent_text, steeper_ratio, at_least_one)


# %% tags=["hide-input"]
def plot_extremal_laws(gamma_value):
    figure, axes = ev.figure()
    bound = ranks ** (1 / (gamma_value - 1))
    axes.loglog(ranks, bound, color="black", lw=1, label="the bound")
    for k in (2, 5, 11):
        ratios = [float(r) for r in compute_ratios(build_extremal_law(1, 4, k, gamma_value), 4)]
        axes.loglog(ranks, ratios * bound, "o:", label=f"law for k = {k}")
    axes.set(xlabel="rank $k$", ylabel=r"$q_{(k)} / \kappa h^D$")
    axes.set_ylim(0.7, 2 * 16 ** (1 / (min(1.5, gamma) - 1)))
    axes.set_xticks([1, 2, 5, 11, 16], labels=[1, 2, 5, 11, 16])
    axes.minorticks_off()
    figure.legend(loc="outside lower center", ncols=2)
    return figure


ev.slider(
    plot_extremal_laws,
    [1.5, 1.7, 2, 3, 6],
    label="γ",
    start=gamma,
    caption="Three extremal laws for $d = 1$. Each attains the bound at its own rank, and has "
    "no low propensity left for later ranks. The weaker the overlap, the steeper the bound.",
    alt="Three flat runs of points, each of which meets a rising line at its last point.",
)

# %% [markdown]
# ### Any set
#
# The first inequality is about arbitrary sets. Under the radial law with $d = 2$, take a square of radius
# $r$ in the cube, and shift its centre from the zero by $sr$ along a diagonal. Its treated mass over $\Psi$
# has a closed form, from which $r$ cancels. We [certify](../../book/guide/domains.md) it for every $\gamma$
# and every such square that contains the zero, and compare it with quadrature.


# %%
def compute_square_ratio(gamma, s):
    power = 1 + 2 / (gamma - 1)
    far_term, near_term = (1 + s) ** power, (1 - s) ** power
    return (far_term + (1 - s) * (near_term + (far_term - near_term) / (2 * power))) / 2


def compute_setwise_ratio(radius, s, claimed_gamma=gamma):
    law, centre = Radial([0.5, 0.5], gamma), np.full((1, 2), 0.5 + s * radius)
    masses = (law.treated_mass(centre - radius, centre + radius, refinement=r) for r in (2, 1))
    bound = compute_setwise_mass_bound((2 * radius) ** 2, gamma=claimed_gamma)
    return ev.refined(*(mass[0] for mass in masses)) / bound


square_domain = {"gamma": gammas, "s": ev.real(0, 1)}
setwise_ratio = ev.certify_minimum(compute_square_ratio, square_domain, tolerance=1e-5)
gaps = {
    (r, s): abs(compute_setwise_ratio(r, s) / compute_square_ratio(gamma, s) - 1)
    for r in (0.25, 0.03, 0.003)
    for s in (0, 0.3, 0.9)
}
light_ratios = {r: compute_setwise_ratio(r, 0, 1.01 * gamma) for r, _ in gaps}
overstated_ratio = ev.smallest(light_ratios, names="radius")

# %% tags=["hide-input"]
above_psi = ev.at_least(1, tolerance=1e-5)
chapter.claim(
    "setwise", "A square's mass over Ψ is ≥ 1", setwise_ratio, above_psi, origin="source"
)
chapter.control("larger_psi", "So it is over 1.001Ψ", setwise_ratio / 1.001, above_psi)
chapter.control(
    "heavier_tail", "So it is with γ overstated by 1%", overstated_ratio, at_least_one
)
chapter.claim(
    "setwise_attained",
    "Quadrature matches the closed form, which is 1 for a centred square (largest relative gap)",
    ev.largest(gaps.values()),
    ev.equals(0, tolerance=1e-6),
)

# %% [markdown]
# The tilted law's $C$ is the maximum of its density, $2 - c_f$. A larger $C$ would weaken the test, but it
# is sharp: with the zero at that maximum and $u = t^{\gamma-1}$, the tail is $Cu - (1 - c_f)u^2$.

# %% tags=["hide-input"]
tilted_law, u = ordered_masses.TiltedLaw(Radial([1], 2.7), 0.6), np.linspace(0.02, 1, 50)
chapter.claim(
    "tails",
    "With minimum density 0.6 and γ = 2.7, the tilted tail is C·u − 0.4u² (largest gap)",
    ev.numerical(np.abs(compute_tail_gaps(tilted_law) + 0.4 * u**2).max(), error=2e-4),
    ev.equals(0, tolerance=1e-3),
)

# %% [markdown]
# ## Verdicts

# %%
chapter.verdicts()

# %% [markdown]
# ## How tight is it?
#
# It is sharp at every rank tried. The paper proves only an inequality, but its $\kappa(\gamma)$ is the best
# constant, with the right powers of $C$ and $c_f$. However, each rank and each mesh has its own worst law.
#
# ## What breaks without a hypothesis
#
# The exponent $\gamma$ must not be overstated. A law whose tail is heavier than stated falls below the
# bound on small sets, by a factor that grows without limit as the set shrinks. Without a lower bound on the
# density, a microcell could contain no units at all, treated or not.
#
# ## What the numbers do not show
#
# The certificate covers one law and one family of sets, not the whole class. The other masses come from
# quadrature with an estimated error. The extremal laws are in the class by construction. At the paper's
# width they are too narrow for a lattice, so the test suite checks the tail of one with wide microcells.
#
# ## Things to try
#
# :::{exercise}
# :label: ordered-mass-profile-derive
# Derive $\Psi(u)$. Write the treated mass of $E$ as an integral over $t$ of $P(X \in E,\ e > t)$.
# :::
#
# :::{solution} ordered-mass-profile-derive
# :class: dropdown
# At most $C t^{\gamma-1}$ of the mass $u$ has $e \le t$, so the integrand is at least $u - C t^{\gamma-1}$.
# That is positive up to $s = (u/C)^{1/(\gamma-1)}$, where $C s^{\gamma-1} = u$. Integrating gives
#
# $$
# us - \frac{C s^\gamma}{\gamma} = \frac{\gamma-1}{\gamma}\, us.
# $$
#
# ```python
# from scipy.integrate import quad
#
# area = quad(lambda t: max(0, 0.3 - 2 * t**1.7), 0, 1)[0]
# assert np.isclose(area, compute_setwise_mass_bound(0.3, gamma=2.7, tail_constant=2))
# ```
# :::
#
# :::{exercise}
# :label: ordered-mass-profile-second
# At $\gamma = 1.2$, how much higher is the lower bound for the second cube than for the first? Must the
# second cube have that much more treated mass?
# :::
#
# :::{solution} ordered-mass-profile-second
# :class: dropdown
# The bound is $2^5 = 32$ times as high. The masses need not differ at all: the law built for $k = 2$ gives
# its two worst cubes equal mass, and the first is then 32 times its own bound.
#
# ```python
# first, second, *_ = compute_ratios(build_extremal_law(1, 4, 2, gamma=1.2), 4)
# assert np.allclose([first.value, second.value], [32, 1])
# ```
# :::
#
# :::{exercise}
# :label: ordered-mass-profile-between
# For $d = 1$, $\gamma = 2$ and degree 1, move the radial zero from the node $1/3$ to $1/2$. It now falls
# between the microcells. How much does the worst cube gain?
# :::
#
# :::{solution} ordered-mass-profile-between
# :class: dropdown
# On a mesh finer than 1, the nearest microcell is $h/3$ from the zero, where $e = 2h/3$. Its treated mass
# is $2\eta h^2/3$, against the bound $(\eta h)^2/2$. The gain is $4/(3\eta)$, about 206.
#
# ```python
# gain = compute_ratios(Radial([0.5], 2), 4)[0].value
# assert np.isclose(gain, 4 / (3 * Template.paper(1, 1).eta)) and round(gain) == 206
# ```
# :::
