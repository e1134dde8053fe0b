# %% [markdown]
# # Bias, variance and Hölder smoothness
#
# *How fast can a curve be learned?*
#
# To estimate a curve at a point, we average the data near it. A wide window blurs the curve, and a
# narrow one holds too few data. For a function of $d$ variables with $\beta$ derivatives, the best
# compromise leaves an error of order $n^{-\beta/(2\beta+d)}$, which is slower than the familiar
# $n^{-1/2}$.
#
# This is the first of four chapters of background. Their results are standard, and are not claims of
# the book's sources. We test them as we test everything else: each *claim* is a check that could fail,
# and each *control* is a nearby falsehood that the same check must refute.

# %% tags=["parameters"]
beta = 0.7  # smoothness of the curve
seed = 0
effort = 1.0

# %% tags=["hide-input"]
import numpy as np

from minimaxlab import evidence as ev
from minimaxlab.histogram.designs import AdditiveLaw
from minimaxlab.histogram.profiles import Weierstrass
from minimaxlab.numerics.polynomials import evaluate_monomials

chapter = ev.Chapter(
    globals(),
    source="The bias–variance trade-off",
    origin="ours",
    beta=ev.real(0.4, 0.8),
    seed=ev.SEED,
    effort=ev.EFFORT,
)

# %% [markdown]
# ## Three fits to one sample
#
# We see $n$ independent pairs $(X, Y)$, and want the *regression function* $g(x) = E[Y \mid X = x]$.
# Here $X$ is uniform on $[0,1]$, and $Y$ is Bernoulli with success probability $g(X)$. Our $g$ is a
# Weierstrass series, a sum of cosines of ever higher frequency, which is equally rough everywhere.
#
# The simplest estimate $\hat g$ is a *histogram*. Cut the interval into $k$ cells, and average $Y$ in
# each. The cells' side $h = 1/k$ is called the *mesh*, or the bandwidth.

# %%
n, law = 1024, AdditiveLaw(Weierstrass(beta))
grid = (np.arange(2187)[:, None] + 0.5) / 2187
g = law.evaluate_regression(grid)


def fit_on_grid(x, y, k):
    """The fit's values on the grid. An empty cell gets 1/2."""
    cell = (k * x[:, 0]).astype(int)
    count, response_sum = np.bincount(cell, minlength=k), np.bincount(cell, y, minlength=k)
    cell_means = np.where(count > 0, response_sum / np.maximum(count, 1), 0.5)
    return cell_means[(k * grid[:, 0]).astype(int)]


# %% tags=["hide-input"]
sample = law.draw_sample(chapter.rng("picture"), n)
figure, axes = ev.figure(3, height=2.6, sharey=True)
for panel, k in zip(axes, (4, 16, 128), strict=True):
    panel.plot(grid, fit_on_grid(*sample, k), color=ev.BLUE, lw=1.2)
    panel.plot(grid, g, color="black", lw=0.9)
    panel.set(xlabel="$x$", title=f"{k} cells")
axes[0].set_ylabel("success probability")
ev.show(
    figure,
    caption="A rough curve (black) and three histograms (blue) from the same 1024 observations."
    " The first cannot follow the curve. The last follows the noise.",
    alt="Three step functions over one jagged curve: too coarse, about right, and too noisy.",
)

# %% [markdown]
# ## Hölder smoothness
#
# Data near $x$ are of use only if $g$ cannot change quickly. For $0 < \beta \le 1$, we call $g$
# *Hölder* with smoothness $\beta$ and radius $L$ if, for all $x$ and $x'$,
#
# $$
# |g(x) - g(x')| \le L\,\|x - x'\|^\beta .
# $$
#
# The case $\beta = 1$ is called Lipschitz, and $\sqrt x$ has $\beta = 1/2$. For larger $\beta$, take
# $m = \lceil\beta\rceil - 1$ derivatives (the largest integer below $\beta$), and ask that they
# be bounded, and that the last be Hölder with exponent $\beta - m$. The functions that qualify make
# up a *Hölder ball*. What matters is this: **on a cell of side $h$, the function is within a constant
# times $L h^\beta$ of a polynomial of degree $m$.**
#
# :::{admonition} The bias–variance trade-off (standard)
# :class: result
#
# Let $X$ be uniform on $[0,1]^d$, let $Y \in [0,1]$, and let $g$ be Hölder with $\beta \le 1$. For a
# constant $C$ that depends only on $d$, the histogram's *risk*, $R = E \int (\hat g - g)^2$, obeys
#
# $$
# R \le C \Big(L^2 h^{2\beta} + \frac{1}{n h^d}\Big).
# $$
#
# A mesh of order $n^{-1/(2\beta+d)}$ makes this of order $n^{-2\beta/(2\beta+d)}$.
# :::
#
# To see why, let $\bar g$ be the mean of $g$ over each cell. Since $\hat g - \bar g$ is constant on a
# cell, where $\bar g - g$ integrates to zero, there is no cross term:
#
# $$
# R = \underbrace{\int (\bar g - g)^2}_{\text{squared bias}}
# + \underbrace{E\!\int (\hat g - \bar g)^2}_{\text{variance}} .
# $$
#
# Smoothness limits the bias to order $L h^\beta$. A cell has about $n h^d$ points, so its average has
# variance of order $1/(n h^d)$. One term rises with $h$ and the other falls. They balance when
# $n h^{2\beta+d} \approx 1$, an equation that we shall meet throughout the book.
#
# ## The experiment
#
# We draw many samples, and fit each at seven meshes. For this law both terms are also known exactly.

# %%
bin_counts = 2 ** np.arange(1, 8)


def simulate_losses(rng):
    x, y = law.draw_sample(rng, n)
    return {"loss": np.array([np.mean((fit_on_grid(x, y, k) - g) ** 2) for k in bin_counts])}


simulated_risks = [ev.mean(loss) for loss in chapter.repeat(simulate_losses, 1000)["loss"].T]
terms = np.array([law.compute_risk_terms(n, int(k)) for k in bin_counts])
squared_bias, variance = terms[:, 0], terms[:, 1:].sum(axis=1)  # empty cells add variance

# %% tags=["hide-input"]
exact_risks, best_index = squared_bias + variance, np.argmin(squared_bias + variance)
zero_gap = ev.equals(0, tolerance=0.07)
chapter.claim(
    "split",
    "At every mesh, the simulated risk is squared bias plus variance (largest relative gap)",
    ev.largest(abs(simulated_risks[i] / exact_risks[i] - 1) for i in range(len(bin_counts))),
    zero_gap,
)
chapter.control(
    "variance_alone",
    "At the best mesh the bias is negligible, and the risk is the variance (relative gap)",
    abs(simulated_risks[best_index] / variance[best_index] - 1),
    zero_gap,
)

# %% [markdown]
# A *rate* is a power of $n$, so it appears as a slope on logarithmic axes. We compute the exact risk
# at the best mesh, for samples far larger than anyone could draw.


# %%
def compute_best_risk(n, dim):
    return min(AdditiveLaw(Weierstrass(beta), dim).compute_risk(n, 2**j) for j in range(18))


n_grid = {dim: [round(2 ** (j * (2 * beta + dim))) for j in range(3, 15)] for dim in (1, 2, 3)}
risks = {d: [ev.numerical(compute_best_risk(size, d)) for size in n_grid[d]] for d in n_grid}
slopes = {dim: ev.slope(np.array(n_grid[dim][-4:], float), risks[dim][-4:]) for dim in n_grid}
ev.table(
    ["d", "slope of the risk", "−2β/(2β + d)"],
    [(dim, slope, -2 * beta / (2 * beta + dim)) for dim, slope in slopes.items()],
    digits=3,
)

# %% tags=["hide-input"]
same_slope = ev.equals(0, tolerance=0.01)
chapter.claim(
    "rate",
    "The best risk has slope −2β/(2β + d), for d = 1, 2 and 3 (largest gap)",
    ev.largest(abs(slope + 2 * beta / (2 * beta + dim)) for dim, slope in slopes.items()),
    same_slope,
)
chapter.control(
    "third_covariate",
    "A third covariate has no cost: the slope for d = 3 is the one stated for d = 2 (gap)",
    abs(slopes[3] + 2 * beta / (2 * beta + 2)),
    same_slope,
)

# %% tags=["hide-input"]
figure, (left, right) = ev.figure(2)
left.loglog(bin_counts, squared_bias, "--", color=ev.ORANGE, label="squared bias")
left.loglog(bin_counts, variance, ":", color=ev.GREEN, label="variance")
left.loglog(bin_counts, exact_risks, color="black", lw=1, label="their sum")
ev.plot(left, bin_counts, simulated_risks, color=ev.BLUE, label="simulated")
left.set(xlabel="number of cells $k$", ylabel="risk", title="One sample size")
left.set_xticks(bin_counts, labels=bin_counts)
left.set_xticks([], minor=True)
left.legend(loc="lower center")
for dim, marker in zip(n_grid, "o^s", strict=True):
    risk_curve = [risk.value for risk in risks[dim]]
    right.loglog(np.array(n_grid[dim], float), risk_curve, marker=marker, label=f"$d = {dim}$")
right.set(xlabel="$n$", ylabel="risk at the best mesh", title="Every sample size")
right.legend()
ev.show(
    figure,
    caption="First: the risk is least near the crossing of its two terms. Second: each further"
    " covariate flattens the line. This is the *curse of dimensionality*.",
    alt="A U-shaped risk over a falling and a rising line, and three lines of unequal slope.",
)

# %% [markdown]
# ## What a minimax rate is
#
# We have tried one estimator on one curve. That is no way to compare estimators, since the one that
# ignores the data and reports $g$ is perfect there. So we judge each by its worst case over a class
# $\mathcal G$, and ask for the best such guarantee. This is the *minimax risk*:
#
# $$
# R_n^* = \inf_{\hat g}\ \sup_{g \in \mathcal G}\ E \int (\hat g - g)^2 .
# $$
#
# Its order in $n$ is the *minimax rate*. Any one estimator gives an *upper bound*, as the histogram
# just has. A *lower bound* must hold for all estimators at once, and is the subject of
# [the next chapter](lower_bounds.ipynb). For a Hölder ball the two meet: the error, $\sqrt{R_n^*}$,
# is of order $n^{-\beta/(2\beta+d)}$. The best mesh depends on $\beta$, which we seldom know. An
# estimator that attains the rate without knowing such a parameter is called *adaptive*.
#
# The rate also depends on how error is measured. The *sup norm* is the largest error at any point.
# The largest of $K$ independent standard normal errors is about $\sqrt{2\log K}$, so in that norm the
# rate has $n/\log n$ in place of $n$. The second exercise shows how the logarithm can disappear.
#
# ## Smoother curves, and the Gram matrix
#
# A step function approximates a slope badly, so a histogram gains nothing from $\beta > 1$. The remedy is a
# *local polynomial*: fit degree $m$ by least squares in each cell. The bias is again of order $h^\beta$,
# and the rate keeps its form. But there is a new way to fail.
#
# Rescale a cell to $[0,1]$, and let $U(z) = (1, z, \dots, z^m)$. The cell's $N$ points have *Gram matrix*
#
# $$
# G = \frac1N \sum_i U(z_i)\, U(z_i)^\top .
# $$
#
# With noise of variance 1, the coefficients have covariance $G^{-1}/N$. Their worst direction has
# variance $1/(N\lambda)$, where $\lambda$ is the least eigenvalue of $G$. The fit is *well
# conditioned* if $\lambda$ is not small. Let us fit a line to pure noise, as 50 points cluster at one
# end of the cell.


# %%
def build_design(width):
    return evaluate_monomials(np.linspace(0, width, 50)[:, None], 1)


def fit_line_to_noise(rng, size, width):
    return np.linalg.lstsq(build_design(width), rng.normal(size=(50, size)))[0].T


def estimate_max_variance(width):
    coefficients = chapter.replicate(fit_line_to_noise, 20_000, width)
    worst_direction = np.linalg.eigh(np.cov(coefficients.T)).eigenvectors[:, -1]
    return ev.mean((coefficients @ worst_direction) ** 2)


variances = {width: estimate_max_variance(width) for width in (1.0, 0.1, 0.01)}
grams = {width: build_design(width).T @ build_design(width) / 50 for width in variances}
true_variances = {width: 1 / (50 * np.linalg.eigvalsh(grams[width])[0]) for width in variances}
ev.table(
    ["fraction of the cell occupied", "worst variance", "1/(Nλ)"],
    [(width, variances[width], true_variances[width]) for width in variances],
    digits=3,
)

# %% tags=["hide-input"]
chapter.claim(
    "conditioning",
    "The coefficients' worst variance is 1/(Nλ), at each width (largest relative gap)",
    ev.largest(abs(variances[width] / true_variances[width] - 1) for width in variances),
    ev.equals(0, tolerance=0.08),
)
chapter.control(
    "count_alone",
    "Only the count matters: points in half the cell do as well as in all of it (relative gap)",
    abs(estimate_max_variance(0.5) / true_variances[1.0] - 1),
    ev.equals(0, tolerance=0.08),
)

# %% [markdown]
# The count never changed, yet the variance grew about eight-thousandfold. A polynomial needs points
# that are both numerous and spread out.
#
# ## Verdicts

# %%
chapter.verdicts()

# %% [markdown]
# ## Where this leads
#
# [The histogram's rate](../histogram/holder_histogram_rate.ipynb) puts constants on the trade-off.
# [Lemma 4](../overlap/template_conditioning.ipynb) keeps $\lambda$ away from zero however the points
# cluster, and [Lemma 3](../overlap/ordered_mass_profile.ipynb) is why one sup-norm rate has no logarithm.
#
# The minimax rates are due to [Stone (1982)](https://doi.org/10.1214/aos/1176345969). Chapter 1 of
# [Tsybakov (2009)](https://doi.org/10.1007/b13794) treats local polynomials, and
# [Györfi et al. (2002)](https://doi.org/10.1007/b97848) treat histograms and their relatives under
# any law of $X$.
#
# ## Things to try
#
# :::{exercise}
# :label: bias-and-variance-wrong-mesh
# You take $h = n^{-1/3}$, which is right for a Lipschitz curve of one variable. What rate do you get
# if the curve has only $\beta = 1/2$?
# :::
#
# :::{solution} bias-and-variance-wrong-mesh
# :class: dropdown
# The squared bias is of order $h^{2\beta} = n^{-1/3}$, and dominates the variance, $n^{-2/3}$. The right
# mesh would give a risk of $n^{-1/2}$. A wrong guess at $\beta$ costs a power of $n$, which is why
# adaptation matters.
#
# ```python
# rough_law = AdditiveLaw(Weierstrass(0.5))
# risk_ratio = rough_law.compute_risk(2**45, 2**15) / rough_law.compute_risk(2**30, 2**10)
# assert abs(np.log2(risk_ratio) / 15 + 1 / 3) < 0.01
# ```
# :::
#
# :::{exercise}
# :label: bias-and-variance-maximum
# Take $K$ independent normal errors. Find the mean of the largest absolute error at $K = 10$ and
# $K = 10^4$, first if all have variance 1, and then if the $j$-th has variance $1/j$.
# :::
#
# :::{solution} bias-and-variance-maximum
# :class: dropdown
# Integrate the probability that some error exceeds $t$. With equal variances the mean grows from 1.9 to
# 4.0. With falling ones it stays at 1.1, since only the first few errors compete. The logarithm is the
# price of having *many* cells that are as bad as the worst.
#
# ```python
# from scipy.integrate import quad
# from scipy.special import erf
#
#
# def compute_expected_maximum(variances):
#     return quad(lambda t: 1 - erf(t / np.sqrt(2 * variances)).prod(), 0, 10)[0]
#
#
# equal = [compute_expected_maximum(np.ones(K)) for K in (10, 10**4)]
# falling = [compute_expected_maximum(1 / np.arange(1, K + 1)) for K in (10, 10**4)]
# assert np.round([equal, falling], 1).tolist() == [[1.9, 4.0], [1.1, 1.1]]
# ```
# :::
