# %% [markdown]
# # Potential outcomes, overlap and the doubly robust score
#
# *Learning about what did not happen*
#
# A treatment's effect compares two outcomes, of which we only ever see one. It can still be learned, if
# treatment is as good as random among similar units, and if every kind of unit is sometimes treated and
# sometimes not. The doubly robust score then estimates it with a bias that is the *product* of two models'
# errors. Where treatment is very rare, the data behave as if they had extra dimensions.
#
# The framework and the score are standard. The last section works one example of the book's first source.

# %% tags=["parameters"]
overlap = 0.1  # ε, the minimum probability of either treatment
gamma = 2.0  # tail exponent of the propensity, in the section on weak overlap
seed = 0
effort = 1.0

# %% tags=["hide-input"]
import numpy as np

from minimaxlab import evidence as ev
from minimaxlab.numerics.quadrature import build_gauss_rule
from minimaxlab.projection.laws import FiniteLaw
from minimaxlab.projection.nuisances import Nuisances, compute_remainder, compute_robust_score

chapter = ev.Chapter(
    globals(),
    source="Identification and double robustness",
    origin="ours",
    overlap=ev.real(0.05, 0.3),
    gamma=ev.above_one(1.5, 4),
    seed=ev.SEED,
    effort=ev.EFFORT,
)

# %% [markdown]
# ## Why not compare the two groups?
#
# A unit has covariates $X$ and two *potential outcomes*: $Y(1)$ if it is treated, and $Y(0)$ if not. We see
# $X$, the treatment $A \in \{0, 1\}$, and $Y = Y(A)$, an equation known as *consistency*. Three functions
# describe the population:
#
# $$
# \begin{aligned}
# e(x) &= P(A = 1 \mid X = x), \\
# m_a(x) &= E[Y(a) \mid X = x], \quad a = 0, 1.
# \end{aligned}
# $$
#
# The first is the *propensity*, and the others are the *responses*. Their difference $\tau = m_1 - m_0$ is
# the *conditional average treatment effect*, or CATE. We begin with its mean, the average effect.
#
# Think of a training course, with $X$ for schooling and $Y$ for later earnings. Those with more schooling
# enrol more often, and would have earned more anyway. In our example $\tau(x) = x$, so the average effect
# is $1/2$.


# %%
def evaluate_law(x):
    """The propensity e and the responses m₀ and m₁."""
    return overlap + (1 - 2 * overlap) * x, x - 1, 2 * x - 1


def draw_sample(rng, n):
    x = rng.random(n)
    e, m0, m1 = evaluate_law(x)
    y0, y1 = rng.normal([m0, m1], 0.25)
    a = rng.random(n) < e
    return x, a, np.where(a, y1, y0)


# %% tags=["hide-input"]
schooling, is_enrolled, earnings = draw_sample(chapter.rng("figure"), 400)
figure, axes = ev.figure()
for arm, colour, marker in ((1, ev.ORANGE, "o"), (0, ev.BLUE, "^")):
    mask, label = is_enrolled == arm, "treated" if arm else "untreated"
    axes.plot(schooling[mask], earnings[mask], marker, c=colour, ms=3, alpha=0.6, label=label)
    axes.plot([0, 1], evaluate_law(np.array([0, 1]))[1 + arm], color=colour)
axes.set(xlabel="covariate $x$", ylabel="outcome $y$")
axes.legend()
ev.show(
    figure,
    caption="The effect is the vertical gap between the lines. The treated lie mostly to the"
    " right, where both lines are high, so the gap between the groups' means overstates it."
    " This is *confounding*.",
    alt="Two rising lines in a scatter. Treated points crowd the right, untreated the left.",
)

# %% [markdown]
# ## Two assumptions, and a score
#
# *Unconfoundedness*, or ignorability, says that, given $X$, the treatment is independent of the potential
# outcomes. The treated units at $x$ then stand for all units there, so $m_1(x)$ is the mean of their
# observed $Y$. No data can confirm this assumption. *Overlap* says that $0 < e(x) < 1$, so that there are
# such units, and untreated ones too. Under both, $\tau$ is *identified*: the law of the data determines it.
#
# That suggests two estimators. We could fit the responses, and average $\hat m_1 - \hat m_0$. Or we could
# fit the propensity, and let each treated unit stand for $1/\hat e$ units, and each untreated one for
# $1/(1 - \hat e)$, which is *inverse propensity weighting*. Each trusts one model. The *doubly robust
# score* starts from the first, and corrects it with weighted residuals:
#
# $$
# \begin{aligned}
# Z = \hat m_1 - \hat m_0 &+ \frac{A\,(Y - \hat m_1)}{\hat e} \\
# &- \frac{(1 - A)(Y - \hat m_0)}{1 - \hat e}.
# \end{aligned}
# $$
#
# The three fits are called *nuisances*, since they are not of interest themselves: we need them only to
# estimate the effect. We hold them fixed, as if they came from another sample.
#
# :::{admonition} Double robustness (standard)
# :class: result
#
# Assume unconfoundedness and overlap, and let $0 < \hat e < 1$. Then $E[Z \mid X] = \tau + R$, where
#
# $$
# R = (\hat e - e) \Big(\frac{\hat m_1 - m_1}{\hat e} + \frac{\hat m_0 - m_0}{1 - \hat e}\Big).
# $$
#
# So the score is unbiased if either the propensity or the pair of responses is right.
# :::
#
# Given $X$, the unit is treated with probability $e$, and its residual then has mean $m_1 - \hat m_1$. So
# the treated terms of $Z$ have mean
#
# $$
# \hat m_1 + \frac{e}{\hat e}\,(m_1 - \hat m_1).
# $$
#
# Subtract $m_1$, and what is left is $(1 - e/\hat e)(\hat m_1 - m_1)$. The untreated terms work alike.
#
# ## The experiment
#
# We misspecify each model by a chosen amount, from 0 (right) to 1 (a constant that ignores $x$). With the
# responses fully misspecified, the score is plain inverse propensity weighting.


# %%
def perturb_models(x, e_error, m_error):
    e, m0, m1 = evaluate_law(x)
    return e + e_error * (0.4 - e), (1 - m_error) * m0, (1 - m_error) * m1


def compute_score(a, y, e_hat, m0_hat, m1_hat):
    return m1_hat - m0_hat + a * (y - m1_hat) / e_hat - (1 - a) * (y - m0_hat) / (1 - e_hat)


cases = {"both right": (0, 0), "e right": (0, 1), "m right": (1, 0), "both wrong": (1, 1)}


def simulate_estimates(rng):
    x, a, y = draw_sample(rng, 1000)
    estimates = {k: compute_score(a, y, *perturb_models(x, *cases[k])).mean() for k in cases}
    return {"group means": y[a].mean() - y[~a].mean(), **estimates}


runs = chapter.repeat(simulate_estimates, 1000)
bias = {name: ev.mean(runs[name] - 1 / 2) for name in runs.dtype.names}

# %% [markdown]
# As an independent check, we take exact expectations on a grid of covariates. These also show what happens
# when both models are only *slightly* wrong, as fitted models are.

# %%
grid, mass = build_gauss_rule(20)
e, m0, m1 = evaluate_law(grid)
law = FiniteLaw(mass, propensity=e, control_mean=m0, treated_mean=m1)


def build_nuisances(e_error, m_error):
    e_hat, m0_hat, m1_hat = perturb_models(grid, e_error, m_error)
    return Nuisances(propensity=e_hat, control_mean=m0_hat, treated_mean=m1_hat)


def compute_bias(nuisance_fits):
    return abs(mass @ law.compute_conditional_mean(compute_robust_score(nuisance_fits)) - 1 / 2)


t_grid = np.geomspace(1e-4, 1, 13)
robust_biases = [compute_bias(build_nuisances(t, t)) for t in t_grid]
weighting_biases = [compute_bias(build_nuisances(t, 1)) for t in t_grid]

# %% tags=["hide-input"]
zero_bias = ev.equals(0, tolerance=0.012)
max_bias = ev.largest(abs(bias[name]) for name in ("both right", "e right", "m right"))
chapter.claim(
    "one_right", "The score is unbiased if either model is right", max_bias, zero_bias
)
chapter.control("both_wrong", "It is unbiased if both are wrong", bias["both wrong"], zero_bias)
chapter.control("naive", "So is the difference in group means", bias["group means"], zero_bias)
mean_remainder = ev.equals(mass @ compute_remainder(law, build_nuisances(1, 1)), 0.012)
chapter.claim("remainder", "With both wrong, bias is E R", bias["both wrong"], mean_remainder)
robust_order = ev.slope(t_grid[:4], [ev.numerical(b) for b in robust_biases[:4]])
weighting_order = ev.slope(t_grid[:4], [ev.numerical(b) for b in weighting_biases[:4]])
equals_two = ev.equals(2, tolerance=0.02)
chapter.claim("product", "Errors t in both give a bias of order t²", robust_order, equals_two)
chapter.control("weighting", "So they do for weighting alone", weighting_order, equals_two)

# %% tags=["hide-input"]
figure, (left, right) = ev.figure(2)
left.violinplot([runs[name] for name in bias], orientation="horizontal", showextrema=False)
left.axvline(1 / 2, color="black", lw=1)
left.set_yticks(range(1, len(bias) + 1), list(bias))
left.invert_yaxis()
left.set(xlabel="estimate of the average effect", title="Right and wrong models")
right.loglog(t_grid, weighting_biases, "^--", color=ev.ORANGE, label="weighting alone")
right.loglog(t_grid, robust_biases, "o-", color=ev.BLUE, label="doubly robust")
right.set(xlabel="error $t$ of the models", ylabel="bias", title="Slightly wrong models")
right.legend()
ev.show(
    figure,
    caption="First: one right model centres the estimates on the truth. Second: the score's"
    " bias is second order, so models with errors well below $n^{-1/4}$ leave a bias well below"
    " the noise, $n^{-1/2}$.",
    alt="Three of five distributions centre on one half; then lines of slopes one and two.",
)

# %% [markdown]
# The score gives more than an average. When $R = 0$ its conditional mean is $\tau$, so it can stand in for
# the effect that we never see, and we can regress it on $K$ functions of $X$, called a *basis*. That
# estimates the *projection* of $\tau$, its best approximation by those functions. If they are the
# indicators of $K$ equal cells, this is [a histogram](bias_and_variance.ipynb) of the scores, and its noise
# is of order $\sqrt{K/n}$.
#
# ## When overlap is weak
#
# So far $e$ has kept a distance $\epsilon$ from 0 and 1, which is *strict* overlap. *Weak* overlap lets it
# touch zero, and limits only how often it is small:
#
# $$
# P\{e(X) \le t\} \le C t^{\gamma-1}, \quad \gamma > 1.
# $$
#
# The nearer $\gamma$ is to 1, the more units are almost never treated. With $X$ uniform, the propensity
# $e(x) = x^{1/(\gamma-1)}$ meets the bound exactly, at $C = 1$. To learn $m_1$ near zero we need treated
# units in the cell $[0, h]$, and their expected number is
#
# $$
# n \int_0^h e = \frac{n h^D}{D}, \quad D = \frac{\gamma}{\gamma-1}.
# $$


# %%
def count_treated(rng, n):
    x = rng.random(n)
    a = rng.random(n) < x ** (1 / (gamma - 1))
    return {"count": np.bincount((16 * x[a]).astype(int), minlength=16)}


treated_counts = chapter.repeat(count_treated, 500, 10_000)["count"]
D, h = gamma / (gamma - 1), 1 / 4
mean_count = ev.mean(treated_counts[:, :4].sum(axis=1))

# %% tags=["hide-input"]
ratio, equals_one = mean_count / (10_000 * h**D / D), ev.equals(1, tolerance=0.05)
chapter.claim("effective_dimension", "The count in [0, 1/4] over nhᴰ/D is 1", ratio, equals_one)
uniform_ratio = mean_count / (10_000 * h / D)
chapter.control(
    "average_propensity", "So is that count over nh·E e(X)", uniform_ratio, equals_one
)

# %% tags=["hide-input"]
rank = np.arange(1, 17)
figure, axes = ev.figure()
axes.bar(rank, treated_counts.mean(axis=0), color=ev.SKY, label="simulated")
expected = 10_000 * np.diff(np.linspace(0, 1, 17) ** D) / D
axes.plot(rank, expected, "o", color="black", label=r"$n \int e$")
axes.axhline(10_000 / 16 / D, ls="--", color=ev.RED, label="if spread evenly")
axes.set(xlabel="cell, from left to right", ylabel="treated units", xticks=[1, 4, 8, 12, 16])
axes.legend()
ev.show(
    figure,
    caption="Treated units in 16 cells, out of 10,000 units in all. The first cell has very"
    " few, but the counts rise as a power of the rank, so few cells are nearly as sparse.",
    alt="Bars that rise from almost nothing on the left to well above the mean on the right.",
)

# %% [markdown]
# Under strict overlap the count would be of order $nh$. Here it is of order $nh^D$, like the number of
# uniform points in a cube of side $h$ in $D$ dimensions. So $D$ is called the *effective dimension*. With
# $d$ covariates the cell has volume $h^d$ in place of $h$, so $D = d\gamma/(\gamma-1)$. Balancing the
# squared bias $h^{2\beta}$ against the variance $1/(n h^D)$ gives an error of $n^{-\beta/(2\beta+D)}$,
# which is the rate of the book's first part.
#
# ## Verdicts

# %%
chapter.verdicts()

# %% [markdown]
# ## Where this leads
#
# [Lemma 1](../overlap/identification.ipynb) identifies $m_1$, there called $\mu_1$, under weak overlap.
# [Lemma 3](../overlap/ordered_mass_profile.ipynb) sorts the cells by their expected treated count, and
# bounds the $k$-th smallest from below by a multiple of a power of $k$, for every law in its class. [The
# projection ball](../projection/projection_ball.ipynb) is a confidence set for the projection, and [the
# remainder](../projection/nuisance_remainder.ipynb) is our $R$. In those two, the treatment is called $W$.
#
# [Ding (2023)](https://arxiv.org/abs/2305.18793) is a textbook at this level. The propensity's role is from
# [Rosenbaum and Rubin (1983)](https://doi.org/10.1093/biomet/70.1.41), and the score from [Robins et al.
# (1994)](https://doi.org/10.1080/01621459.1994.10476818). [Chernozhukov et al.
# (2018)](https://doi.org/10.1111/ectj.12097) fit the nuisances by machine learning, and score each part of
# a sample with models fitted on the rest, which is called *cross-fitting*.
#
# ## Things to try
#
# :::{exercise}
# :label: potential-outcomes-naive
# Derive the bias of the gap between the two groups' means, in our example.
# :::
#
# :::{solution} potential-outcomes-naive
# :class: dropdown
# Half of the units are treated, so among them $X$ has density $2e(x)$ and mean $1/2 + s$, with
# $s = (1 - 2\epsilon)/6$. Among the rest its mean is $1/2 - s$. The gap is $2s - (-1/2 - s)$, and its bias
# is $3s = 1/2 - \epsilon$. That vanishes at $\epsilon = 1/2$, which is a randomised trial.
#
# ```python
# assert abs(bias["group means"].value - (1 / 2 - overlap)) < 0.01
# ```
# :::
#
# :::{exercise}
# :label: potential-outcomes-hidden
# Let each unit have a talent that we do not record, which raises both potential outcomes by 1 and makes
# treatment likelier. Does the score survive, if both models fit the observed data perfectly?
# :::
#
# :::{solution} potential-outcomes-hidden
# :class: dropdown
# No. Let half be talented, let them enrol with probability 0.8 and the others with 0.2, and let treatment
# do nothing. Then $e = 1/2$, the groups' means are 0.8 and 0.2, and the score reports an effect of 0.6. It
# is robust to a wrong model, and not to a wrong assumption.
#
# ```python
# rng = np.random.default_rng(1)
# talent = rng.random(100_000) < 0.5
# enrols = rng.random(100_000) < 0.2 + 0.6 * talent
# assert abs(compute_score(enrols, talent, 0.5, 0.2, 0.8).mean() - 0.6) < 0.02
# ```
# :::
