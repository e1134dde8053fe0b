# %% [markdown]
# # Lemma 1: identification of the treated response
#
# *The treated units determine the whole response*
#
# The treated units determine the treated response at every point, even where the propensity is zero. The
# zeros form a null set, and continuity fills them in. We find that only $Y(1)$ need be unconfounded, and
# that in our model of confounding the bias is largest where treatment is rarest.
#
# We want $\mu_1(x)$, the mean outcome at $x$ if *everyone* there were treated. We see that outcome only for
# those who were. The usual assumption is that the probability of treatment is bounded away from zero.
# [CausalSmith (2026)](https://causalsmith.org/papers/stat_weakoverlap_unisolvent_rate_v1/) gives that up,
# and lets the propensity $e(x)$ fall all the way to zero.
#
# ## The statement
#
# A unit has covariates $X$, a treatment $A$ that is 0 or 1, and
# [potential outcomes](../primer/potential_outcomes.ipynb) $Y(0)$ and $Y(1)$.
#
# :::{admonition} Lemma 1 (identification of the treated response)
# :class: result
#
# Let $Y = Y(A)$, and let $(Y(0), Y(1))$ be independent of $A$ given $X$. Let $X$ have density at least
# $c_f > 0$ on the cube, and for some $\gamma > 1$ and all $t \in [0, 1]$ let
#
# $$
# P\{e(X) \le t\} \le C t^{\gamma-1}.
# $$
#
# Let the treated outcomes have a bounded mean and sub-Gaussian noise, and let $\mu_1$ lie in the model's
# Hölder ball. Then $P\{e(X) = 0\} = 0$, and for almost every $x$,
#
# $$
# \mu_1(x) = E[Y \mid A = 1, X = x].
# $$
#
# Any continuous function that equals the right side almost everywhere equals $\mu_1$ everywhere.
# :::
#
# ## Why it is true
#
# Put $t = 0$ in the tail bound, and the zeros of $e$ have no mass. Anywhere else there are treated units.
# Their $Y$ is their $Y(1)$, and by independence they are a random sample of all units at that $x$. Last,
# two continuous functions that differ at a point differ on a small box. The lower bound on the density
# gives that box positive mass, so they cannot agree almost everywhere.
#
# ## The experiment
#
# We simulate both potential outcomes and an unobserved confounder $S \sim N(0, 1)$. A unit is treated if
# $\Phi(S) < e(X)$, where $\Phi$ is the normal distribution function, so the propensity is exactly $e$. We
# take the radial propensity $e(x) = |2x - 1|^{1/(\gamma-1)}$, with a zero at $1/2$. The noise in $Y(a)$ has
# correlation $\rho_a$ with $S$. The lemma assumes that both correlations are zero; we violate each in turn.

# %% tags=["parameters"]
gamma = 2.0  # tail exponent of the propensity
correlation = 0.5  # ρ, between the confounder and an outcome that it confounds
seed = 0
effort = 1.0

# %% tags=["hide-input"]
import numpy as np

from minimaxlab import evidence as ev
from minimaxlab.numerics.quadrature import build_graded_gauss_rule
from minimaxlab.overlap import Template, fit_equal_cell
from minimaxlab.overlap.lemmas.identification import CausalLaw, Excluded
from minimaxlab.overlap.propensities import Constant, Radial, integrate_boxes
from minimaxlab.overlap.rates import compute_effective_dimension
from minimaxlab.overlap.responses import Cusp, Flat

chapter = ev.Chapter(
    globals(),
    source="Lemma 1",
    origin="ours",
    gamma=ev.above_one(1.5, 4),
    correlation=ev.real(0.3, 0.9),
    seed=ev.SEED,
    effort=ev.EFFORT,
)

# %% [markdown]
# ### Almost everywhere
#
# Divide $[0,1]$ into eight bins, and average $Y$ over the treated units in each. If the lemma is right,
# that estimates the mean of $\mu_1$ over the bin, weighted by $e$, which we find by integration.

# %%
radial_e, mu0, mu1, sd = Radial([0.5], gamma), Flat(0), Cusp(2), 0.25
edges, rule = np.linspace(0, 1, 9)[:, None], build_graded_gauss_rule(48)
laws = {
    "no confounding": CausalLaw(radial_e, (mu0, mu1), sd),
    "Y(0) confounded": CausalLaw(radial_e, (mu0, mu1), sd, (correlation, 0)),
    "Y(1) confounded": CausalLaw(radial_e, (mu0, mu1), sd, (0, correlation)),
}


def compute_treated_means(function):
    integrals = integrate_boxes(
        lambda x: function(x) * radial_e(x), edges[:-1], edges[1:], rule
    )
    return integrals / integrate_boxes(radial_e, edges[:-1], edges[1:], rule)


def draw_bin_errors(rng, name):
    x, is_treated, y = laws[name].draw_sample(rng, 10_000)
    bins = (8 * x[is_treated, 0]).astype(int)
    return np.bincount(bins, y[is_treated]) / np.bincount(bins) - true_means


true_means = compute_treated_means(mu1)
errors = {name: chapter.repeat(draw_bin_errors, 150, name) for name in laws}
biases = {name: [ev.mean(column) for column in errors[name].T] for name in laws}

# %% [markdown]
# When $Y(1)$ is confounded we can say exactly what goes wrong. The treated are those with the lowest $S$,
# and the mean of a truncated normal shows that they average to
#
# $$
# \mu_1(x) - \sigma \rho_1\, \frac{\varphi(\Phi^{-1}(e(x)))}{e(x)},
# $$
#
# where $\sigma$ is the standard deviation of the noise, and $\varphi$ the normal density. The fraction is
# the classical inverse Mills ratio. The paper does not discuss confounding; this model is ours. We also
# check, on a law that treats every unit, that the confounded noise still has variance $\sigma^2$.

# %%
true_biases = compute_treated_means(laws["Y(1) confounded"].compute_selection_bias)
all_treated = CausalLaw(Constant(1, level=1), (mu0, mu0), sd, (0, 0.8))
variance = ev.mean(all_treated.draw_sample(chapter.rng("noise"), 100_000)[2] ** 2) / sd**2

# %% tags=["hide-input"]
unconfounded_bias, y0_bias, y1_bias = (
    ev.largest(dict(enumerate(map(abs, biases[name]), 1)), names="bin") for name in laws
)
bin_biases, equals_zero = biases["Y(1) confounded"], ev.equals(0, tolerance=0.035)
chapter.claim(
    "treated_mean",
    "In every bin, the treated outcomes average to μ₁ (largest gap)",
    unconfounded_bias,
    equals_zero,
    origin="source",
)
chapter.claim("untreated_confounded", "They do with only Y(0) confounded", y0_bias, equals_zero)
chapter.control("confounded", "They do with Y(1) confounded", y1_bias, equals_zero)
bias_gap = ev.largest(
    {i + 1: abs(bin_biases[i] - true_biases[i]) for i in range(8)}, names="bin"
)
chapter.claim(
    "selection_bias", "The bias is −σρ·φ(Φ⁻¹(e))/e (largest gap)", bias_gap, equals_zero
)
chapter.claim("moments", "The noise has variance σ² (ratio)", variance, ev.equals(1, 0.05))
bias_ratio = ev.ratio(-bin_biases[3], -bin_biases[0])
chapter.measure("amplified", "The bias next to the zero over that in an end bin", bias_ratio)

# %% [markdown]
# ### At the zero itself
#
# No unit at $x = 1/2$ is ever treated, yet the lemma says that $\mu_1(1/2)$ is determined. We run the
# paper's estimator, with [wide microcells](../beyond/wide_template.ipynb), 100,000 observations and
# $\gamma = 2$. The tolerance allows for the bias of a linear fit at this sample size.

# %%
grid, template = np.linspace(0, 1, 201), Template(1, 1, eta=0.0976)


def draw_fit(rng, rho1):
    sample = CausalLaw(Radial([0.5], 2), (mu0, mu1), sd, (0, rho1)).draw_sample(rng, 100_000)
    fit = fit_equal_cell(*sample, beta=2, bound=1, template=template)
    return {"curve": fit.predict(grid), "at_zero": fit.predict(radial_e.centre)[0]}


fits = [chapter.repeat(draw_fit, 40, rho) for rho in (0, correlation)]
mean_fit, confounded_fit = (ev.mean(fit["at_zero"]) for fit in fits)

# %% tags=["hide-input"]
near_mu1 = ev.equals(float(mu1(radial_e.centre)), tolerance=0.06)
chapter.claim("at_the_zero", "The fit recovers μ₁ at the point where e = 0", mean_fit, near_mu1)
chapter.control("confounded_at_the_zero", "It does under confounding", confounded_fit, near_mu1)

# %% tags=["hide-input"]
figure, (left, right) = ev.figure(2, height=3.7)
centres, colours = edges[:-1, 0] + 1 / 16, [ev.BLUE, ev.GREEN, ev.RED]
for name, colour, marker, shift in zip(laws, colours, "o^s", (-0.012, 0.012, 0), strict=True):
    ev.plot(left, centres + shift, biases[name], color=colour, marker=marker, label=name)
left.stairs(true_biases, edges[:, 0], baseline=None, color=ev.RED, lw=1, label="predicted bias")
left.axhline(0, color="black", lw=1)
left.set(xlabel="$x$", ylabel=r"treated mean minus $\mu_1$", title="Bin by bin")
right.plot(grid, mu1(grid[:, None]), "k", lw=1, label=r"$\mu_1$")
for fit, colour in zip(fits, [ev.BLUE, ev.RED], strict=True):
    for cube in np.split(np.arange(200), 4):
        right.plot(grid[cube], fit["curve"].mean(axis=0)[cube], "--", color=colour)
right.axvline(0.5, color=ev.GREY, lw=0.8, ls=":", label="$e = 0$")
right.set(xlabel="$x$", ylabel="response", title="The mean fit")
figure.legend(loc="outside lower center", ncols=3)
ev.show(
    figure,
    caption="First: biases with 99.9% intervals. Only confounding of $Y(1)$ causes a bias, "
    "largest where treatment is rarest. Second: the fit (dashed) is accurate at the zero. "
    "With $Y(1)$ confounded, its bias is largest there.",
    alt="Two biases at zero and one that dips; one fit on the true curve and one below it.",
)

# %% [markdown]
# ### Two laws, one data set
#
# Could some *other* response explain the same data? Add a bump to $\mu_1$, of half-width $h$ around the
# zero, and sample both laws with the same random numbers. The samples differ only in the units that are
# treated under the bump. Integrating $e$, those are a fraction $\Psi(2h)$ of all units, where
#
# $$
# \Psi(u) = \frac{\gamma-1}{\gamma}\, u^{\gamma/(\gamma-1)}.
# $$
#
# That is small, but never zero. Then violate the tail bound, by treating no unit within $r$ of the zero.
# The fraction falls by $\Psi(2r)$, and at $r = h$ it is zero. We take $h = 0.2$.


# %%
def evaluate_bump(x, h):
    """A bump of height h². Its curvature does not depend on h, so β = 2."""
    return h**2 * np.maximum(0, 1 - ((x[..., 0] - 0.5) / h) ** 2) ** 3


def compare_samples(rng, size, r):
    e, common_seed = Excluded(radial_e, r) if r else radial_e, rng.integers(2**63)
    first_sample, second_sample = (
        CausalLaw(e, (mu0, response), sd).draw_sample(np.random.default_rng(common_seed), size)
        for response in (mu1, lambda x: mu1(x) + evaluate_bump(x, 0.2))
    )
    return (np.column_stack(first_sample) != np.column_stack(second_sample)).any(axis=1)


fractions = {
    r: ev.proportion(chapter.replicate(compare_samples, 300_000, r, batch=50_000))
    for r in (0, 0.15, 0.2)
}
psi = {r: (gamma - 1) / gamma * (2 * r) ** (gamma / (gamma - 1)) for r in fractions}  # Ψ(2r)

# %% tags=["hide-input"]
table_rows = [(r, float(fractions[r]), psi[0.2] - psi[r]) for r in fractions]
ev.table(["r", "fraction of observations that differ", "predicted"], table_rows, digits=3)
chapter.claim(
    "unique",
    "A bump on μ₁ around the zero changes a positive fraction of the observations, Ψ(2h)",
    fractions[0],
    ev.equals(psi[0.2], tolerance=0.008),
)
chapter.control(
    "edge_propensity",
    "It changes as many as if e kept its value at the bump's edge",
    fractions[0],
    ev.equals(0.4 * 0.4 ** (1 / (gamma - 1)), tolerance=0.008),
)
chapter.claim(
    "excluded_box",
    "With no unit treated within r = 0.15, the fraction falls by Ψ(2r)",
    fractions[0.15],
    ev.equals(psi[0.2] - psi[0.15], tolerance=0.008),
)

# %% [markdown]
# ### Identified, but how strongly?
#
# Identification says nothing about the sample size that is needed. With Gaussian noise, one observation has
# Kullback–Leibler information $\int e\, \Delta^2 / (2\sigma^2)$ about a bump $\Delta$. The reciprocal is
# roughly the sample size needed to detect the bump. We shrink the bump, keeping its smoothness at
# $\beta = 2$, and add a propensity that vanishes faster than any power.

# %%
widths = np.geomspace(0.2, 0.02, 9)
designs = {
    "e = 1/2": Constant(1),
    "radial": radial_e,
    "e = exp(1 − 1/|2x − 1|)": lambda x: np.exp(1 - 1 / np.abs(2 * x[..., 0] - 1).clip(1e-3)),
}


def compute_detection_size(e, h):
    def evaluate_information(x):
        return e(x) * evaluate_bump(x, h) ** 2 / (2 * sd**2)

    ends, rules = 0.5 + h * np.array([[-1], [0], [1]]), map(build_graded_gauss_rule, (200, 100))
    integrals = (integrate_boxes(evaluate_information, ends[:-1], ends[1:], r) for r in rules)
    return ev.refined(*(1 / integral.sum() for integral in integrals))


detection_sizes = {
    name: [compute_detection_size(e, h) for h in widths] for name, e in designs.items()
}
lighter_tail_sizes = [compute_detection_size(Radial([0.5], 1.05 * gamma), h) for h in widths]

# %% tags=["hide-input"]
target_slope = ev.equals(-2 - compute_effective_dimension(1, gamma) / 2, tolerance=1e-3)
chapter.claim(
    "firmness",
    "The sample size that detects a bump of height δ has exponent −(2β + D)/β in δ, at β = 2",
    ev.slope(widths**2, detection_sizes["radial"]),
    target_slope,
)
lighter_slope = ev.slope(widths**2, lighter_tail_sizes)
chapter.control("lighter_tail", "It has that D if γ is 5% larger", lighter_slope, target_slope)

# %% tags=["hide-input"]
figure, axes = ev.figure()
for name, marker in zip(detection_sizes, "^os", strict=True):
    ev.plot(axes, widths**2, detection_sizes[name], marker=marker, linestyle=":", label=name)
reference_line = float(detection_sizes["radial"][0]) * (widths / widths[0]) ** (
    2 * target_slope.target
)
axes.loglog(widths**2, reference_line, "k", lw=1, label=r"slope $-(2\beta + D)/\beta$")
axes.set(xlabel=r"height $\delta$ of the bump", ylabel="sample size needed to detect it")
axes.legend()
ev.show(
    figure,
    caption="All three laws identify $\\mu_1$. Under the tail bound, the sample size grows at "
    "most polynomially, with $D = \\gamma/(\\gamma-1)$ here. Without it, growth can be faster.",
    alt="Two straight lines on log-log axes, and a curve that bends up far above them.",
)

# %% [markdown]
# ## Verdicts

# %%
chapter.verdicts()

# %% [markdown]
# ## How tight is it?
#
# The conclusion is an equality, so any slack is in the hypotheses, and two have some. Independence is
# assumed for both potential outcomes, and used only for $Y(1)$. Treatment may depend on how well a unit
# would do *without* it, so long as that says nothing about $Y(1)$.
#
# This lemma uses the tail bound only at $t = 0$. The rest of the bound controls the sample size. Inverting
# our exponent, $n$ observations detect a bump of height $n^{-\beta/(2\beta+D)}$. That is
# [the paper's rate](adaptive_minimax_rate.ipynb), and its [lower bound](testing_pair_kl.ipynb) is this
# argument made rigorous.
#
# ## What breaks without a hypothesis
#
# If a box is never treated, the two laws give identical data, and no estimator can tell them apart. A gap
# in the covariates' density would do the same. Without continuity, $\mu_1$ could be changed at the single
# point $1/2$, with no effect on the data.
#
# Confounding is the likelier failure, and weak overlap makes it worse. Where treatment is rare, only the
# most extreme units get it. In our model the bias grows like $\sigma\rho_1\sqrt{2\log(1/e)}$ as $e \to 0$,
# so that any correlation, however small, makes it unbounded. The regions that this theory is designed for
# are those where its causal interpretation is most fragile.
#
# ## What the numbers do not show
#
# We checked eight bins and one point, for one response in one dimension. A simulation cannot tell a null
# set from a very small one, so the first conclusion has no verdict. We tried one alternative response, not
# all of them. Real data show only one potential outcome, so independence cannot be tested at all.
#
# ## Things to try
#
# :::{exercise}
# :label: identification-weaker
# Lower $\gamma$ from 2 to 1.5. Does the confounding bias near the zero grow or shrink?
# :::
#
# :::{solution} identification-weaker
# :class: dropdown
# It grows, but slowly. At $x = 0.45$ the propensity falls from 0.1 to 0.01, so only more extreme units are
# treated, and the bias rises by about half.
#
# ```python
# confounded = [CausalLaw(Radial([0.5], g), (mu0, mu1), sd, (0, 0.5)) for g in (2, 1.5)]
# before, after = (law.compute_selection_bias(np.array([[0.45]]))[0] for law in confounded)
# assert round(after / before, 1) == 1.5
# ```
# :::
#
# :::{exercise}
# :label: identification-all-rows
# With no confounding, average $Y$ over all the units in a bin, treated or not. What does that estimate?
# :::
#
# :::{solution} identification-all-rows
# :class: dropdown
# The bin's mean of $e\mu_1 + (1 - e)\mu_0$. Here $\mu_0 = 0$, so near the zero it is far below $\mu_1$.
#
# ```python
# x, _, y = laws["no confounding"].draw_sample(chapter.rng("all units"), 400_000)
# bins = (8 * x[:, 0]).astype(int)
# pooled = np.bincount(bins, y) / np.bincount(bins)
# mixture = 8 * integrate_boxes(lambda x: radial_e(x) * mu1(x), edges[:-1], edges[1:], rule)
# assert np.abs(pooled - mixture).max() < 0.01 and pooled[3] < true_means[3] / 2
# ```
# :::
