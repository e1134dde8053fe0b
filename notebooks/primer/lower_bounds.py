# %% [markdown]
# # Lower bounds by Le Cam and Fano
#
# *How to prove that nobody can do better*
#
# If two laws give different answers but similar data, every estimator must err under one of them. That is
# Le Cam's method, and one hidden bump is enough to show that the rate of [the last
# chapter](bias_and_variance.ipynb) cannot be beaten at a point. Fano's method uses many laws in place of
# two, and shows that telling $M$ of them apart takes information of order $\log M$.
#
# Both results are standard. We try them on coin tosses (Bernoulli trials), where the best possible
# procedure is known, so that we can see how much each bound loses.

# %% tags=["parameters"]
tosses = 400  # n, the number of tosses of each coin
beta = 0.7  # smoothness of the hidden bump
seed = 0
effort = 1.0

# %% tags=["hide-input"]
import numpy as np
from scipy.special import rel_entr
from scipy.stats import binom

from minimaxlab import evidence as ev
from minimaxlab.numerics.divergences import compute_bernoulli_kl
from minimaxlab.numerics.quadrature import build_gauss_rule
from minimaxlab.projection.obstruction import compute_fano_bound

chapter = ev.Chapter(
    globals(),
    source="Le Cam's and Fano's inequalities",
    origin="ours",
    tosses=ev.whole(100, 600),
    beta=ev.real(0.4, 1),
    seed=ev.SEED,
    effort=ev.EFFORT,
)

# %% [markdown]
# ## Two coins
#
# A coin is either fair, or lands heads with probability $1/2 + \delta$, and the two cases are equally
# likely. After $n$ tosses, can you say which?
#
# Call the two laws of the data $P$ and $Q$, with mass functions $p$ and $q$. The best test names whichever
# makes the data more probable, so it errs with probability $\frac12 \sum \min(p, q)$. That is
# $(1 - \mathrm{TV})/2$, where TV is the *total variation* distance. It is awkward to compute for a whole
# sample, so we bound it by the *Kullback–Leibler divergence*:
#
# $$
# \begin{aligned}
# \mathrm{TV} &= \tfrac12 \textstyle\sum |p - q|, \\
# \mathrm{KL}(P \,\|\, Q) &= \textstyle\sum p \log(p/q).
# \end{aligned}
# $$
#
# Think of KL as information. It adds over independent observations, so if one has divergence KL, a sample
# has $n\,\mathrm{KL}$. *Pinsker's inequality* then says that the sample's TV is at most
# $\sqrt{n\,\mathrm{KL}/2}$. One toss has $\mathrm{KL} \approx 2\delta^2$, so a bias much below $1/\sqrt n$
# is invisible. We [search](../../book/guide/domains.md) for a counterexample over $n$ and $\delta$,
# and certify the case of one toss, whose TV is $\delta$.

# %%
counts = np.arange(tosses + 1)
deltas = np.linspace(0.05, 2, 40) / np.sqrt(tosses)
p, q = binom.pmf(counts, tosses, 0.5), binom.pmf(counts, tosses, 0.5 + deltas[:, None])
tv = np.abs(p - q).sum(axis=1) / 2
sample_kl = tosses * compute_bernoulli_kl(0.5, deltas)
pinsker = np.sqrt(sample_kl / 2)


def simulate_test(rng, size, index):
    is_biased = rng.random(size) < 0.5
    count = rng.binomial(tosses, 0.5 + deltas[index] * is_biased)
    return (q[index, count] > p[count]) != is_biased


indices = [4, 9, 19, 29]
test_errors = {i: ev.proportion(chapter.replicate(simulate_test, 50_000, i)) for i in indices}


def compute_pinsker_ratio(n, delta):
    fair_pmf, biased_pmf = binom.pmf(np.arange(n + 1), n, [[0.5], [0.5 + delta]])
    return (
        np.abs(fair_pmf - biased_pmf).sum()
        / 2
        / np.sqrt(n * compute_bernoulli_kl(0.5, delta) / 2)
    )


def certify_gap(c):
    """The minimum of KL − cδ² for one toss, over every bias in the range."""
    biases = {"delta": ev.real(0, 0.49)}
    return ev.certify_minimum(
        lambda delta: -np.log1p(-4 * delta**2) / 2 - c * delta**2, biases, tolerance=1e-9
    )


domain = {"n": ev.whole(1, 200), "delta": ev.real(0.001, 0.49)}
tv_ratio = ev.search_maximum(compute_pinsker_ratio, domain, evaluations=1000)
certified_gaps = {c: certify_gap(c) for c in (2, 2.02)}

# %% tags=["hide-input"]
tv_gap = ev.largest(abs(test_errors[i] - (1 - tv[i]) / 2) for i in indices)
chapter.claim("best_test", "The best test has error (1 − TV)/2", tv_gap, ev.equals(0, 0.02))
kl_gap = ev.numerical(np.abs(rel_entr(p, q).sum(axis=1) / sample_kl - 1).max())
chapter.claim("additive", "KL adds over tosses (relative gap)", kl_gap, ev.equals(0, 1e-8))
at_most_one = ev.at_most(1)
chapter.claim("pinsker", "TV over √(n·KL/2) is at most 1, for n ≤ 200", tv_ratio, at_most_one)
chapter.control("pinsker_halved", "So is TV over √(n·KL/4)", tv_ratio * 2**0.5, at_most_one)
at_least_zero = ev.at_least(0, 1e-8)
chapter.claim(
    "one_toss", "KL − 2δ² ≥ 0 for one toss, at every δ ≤ 0.49", certified_gaps[2], at_least_zero
)
chapter.control("one_toss_stronger", "So is KL − 2.02δ²", certified_gaps[2.02], at_least_zero)

# %% tags=["hide-input"]
figure, (left, right) = ev.figure(2)
left.plot(counts, p, color=ev.BLUE, label="fair")
left.plot(counts, q[9], "--", color=ev.ORANGE, label="biased")
left.fill_between(counts, np.minimum(p, q[9]), color=ev.GREY, alpha=0.3, lw=0)
left.set_xlim(tosses / 2 + np.sqrt(tosses) * np.array([-2, 2.5]))
left.set(xlabel="number of heads", ylabel="probability", title=r"At $\delta\sqrt{n} = 1/2$")
left.legend()
shifts = deltas * np.sqrt(tosses)
right.plot(shifts, (1 - tv) / 2, color="black", lw=1, label="the best test")
right.plot(shifts, np.maximum(1 - pinsker, 0) / 2, "--", color=ev.RED, label="Pinsker's bound")
ev.plot(right, shifts[indices], list(test_errors.values()), color=ev.BLUE, label="simulated")
right.set(xlabel=r"$\delta\sqrt{n}$", ylabel="error probability", title="At every bias")
right.legend()
ev.show(
    figure,
    caption="First: the shaded area, common to both laws, is 1 − TV. Second: the lower bound is"
    " close while the test is hard, and says nothing once it is easy.",
    alt="Two overlapping bell curves; then a falling error curve above a straight lower bound.",
)

# %% [markdown]
# ## From testing to estimation
#
# :::{admonition} Le Cam's two-point bound (standard)
# :class: result
#
# Let a number $\theta$ differ by $\Delta$ between two laws, whose divergence is KL. From $n$ independent
# observations, every estimator has, under one of the two,
#
# $$
# E|\hat\theta - \theta| \ge \frac\Delta2 \Big(1 - \sqrt{n\,\mathrm{KL}/2}\Big).
# $$
# :::
#
# Whatever the data, the estimate's distances from the two values of $\theta$ add up to at least $\Delta$.
# Weight this by $\min(p, q)$ and sum. The two risks then add up to at least $\Delta(1 - \mathrm{TV})$, and
# the larger is at least half of that.
#
# The art is to choose the pair, with $\Delta$ large and $n\,\mathrm{KL}$ small. To estimate a Hölder curve
# at $x_0$, let one curve be flat, and add to the other a bump at $x_0$ of width $h$. Smoothness lets it be
# about $\Delta = h^\beta$ tall. A fraction $h^d$ of the data fall under it, and each brings information of
# order $\Delta^2$, so
#
# $$
# n\,\mathrm{KL} \approx n h^d \cdot h^{2\beta}.
# $$
#
# The bump stays hidden up to $n h^{2\beta+d} \approx 1$. **This is the equation that balanced bias and
# variance**, and so the lower bound, $n^{-\beta/(2\beta+d)}$, matches the upper one. We try it with $d = 1$
# and the bump $(h^\beta - |x - x_0|^\beta)_+/2$, where $u_+ = \max(u, 0)$. The computer searches for the
# best width.

# %%
nodes, weights = build_gauss_rule(40)
widths = np.geomspace(1e-8, 0.4, 2000)


def compute_observation_kl(h):
    """X is uniform and Y is Bernoulli, with mean 1/2 or 1/2 plus the bump."""
    bump = (h**beta - (h * nodes) ** beta) / 2
    return 2 * h * weights @ compute_bernoulli_kl(0.5, bump)


separation, kl = widths**beta / 2, np.array([compute_observation_kl(h) for h in widths])
sample_sizes = 10.0 ** np.array([4, 6, 8, 10])
le_cam = {n: separation / 2 * (1 - np.sqrt(n * kl / 2)) for n in sample_sizes}
slope = ev.slope(sample_sizes, [ev.numerical(le_cam[n].max()) for n in sample_sizes])

# %% tags=["hide-input"]
on_rate = ev.equals(-beta / (2 * beta + 1), tolerance=0.002)
chapter.claim("rate", "The best two-point bound has slope −β/(2β + 1) in n", slope, on_rate)
chapter.control("whole_sample", "It has the parametric slope", slope, ev.equals(-1 / 2, 0.002))

# %% tags=["hide-input"]
figure, axes = ev.figure()
for n, style in zip(sample_sizes, ("-", "--", "-.", ":"), strict=True):
    mask, label = le_cam[n] > 0, f"$n = 10^{{{np.log10(n):.0f}}}$"
    axes.loglog(widths[mask], le_cam[n][mask], style, label=label)
    axes.plot(widths[le_cam[n].argmax()], le_cam[n].max(), "o", color="black")
axes.set(xlabel="width $h$ of the bump", ylabel="lower bound on the error")
axes.set_xlim(left=widths[le_cam[sample_sizes[-1]].argmax()] / 30)
axes.set_ylim(bottom=le_cam[sample_sizes[-1]].max() / 20)
axes.legend(loc="upper left")
ev.show(
    figure,
    caption="A wider bump is taller, and forces a larger error, until the data can detect it."
    " The dots mark the best bound at each sample size.",
    alt="Four curves climb one line and then fall away, the later the smaller the sample.",
)

# %% [markdown]
# ## Many coins
#
# One bump shows that one point is hard. To show that a whole curve is hard, we need many alternatives. So
# take $M$ coins, of which one is biased, and toss each $n$ times. Which is it?
#
# :::{admonition} Fano's inequality (standard)
# :class: result
#
# Draw one of $M \ge 2$ laws uniformly at random, and data from it. If each law of the data has divergence
# at most $I$ from one common law, then every guess at which was drawn has
#
# $$
# P(\text{wrong}) \ge 1 - \frac{I + \log 2}{\log M}.
# $$
# :::
#
# The proof counts information. Naming one of $M$ things takes information $\log M$, and the data supply at
# most $I$. The rest could be supplied by saying whether the guess is wrong, which takes at most $\log 2$,
# and if it is, by naming the truth. So $\log M - I$ is at most $\log 2 + P(\text{wrong}) \log M$.
#
# Our common law makes every coin fair, so $I$ is the divergence of one biased coin's tosses from a fair
# one's. The best guess is the coin with most heads. Its probability of success is a sum over that largest
# count.

# %%
biases = np.linspace(0.05, 3.5, 70) / np.sqrt(tosses)
information = tosses * compute_bernoulli_kl(0.5 + biases, -biases)


def compute_bayes_error(coin_count):
    """1 − E[the largest likelihood ratio]/M, where the mean is taken with every coin fair."""
    tail_probabilities = np.minimum(binom.sf(counts, tosses, 0.5), 1 - 1e-16)
    maximum_pmf = np.diff(np.expm1(coin_count * np.log1p(-tail_probabilities)), prepend=-1)
    likelihood_ratio = binom.pmf(counts, tosses, 0.5 + biases[:, None]) / p
    return 1 - likelihood_ratio @ maximum_pmf / coin_count


def simulate_decoder(rng, size, coin_count, bias):
    heads = rng.binomial(tosses, 0.5 + bias * (np.arange(coin_count) == 0), (size, coin_count))
    return (heads + rng.random(heads.shape)).argmax(axis=1) != 0  # ties are broken at random


errors = {m: compute_bayes_error(m) for m in (16, 1024, 10**6)}
bounds = {m: np.array([compute_fano_bound(i, np.log(m)) for i in information]) for m in errors}
mc_error = ev.proportion(chapter.replicate(simulate_decoder, 50_000, 16, biases[19]))

# %% tags=["hide-input"]
figure, axes = ev.figure()
for m, colour in zip(errors, (ev.BLUE, ev.ORANGE, ev.GREEN), strict=True):
    axes.plot(information, errors[m], color=colour, label=f"{m:,} coins")
    axes.plot(information, bounds[m], "--", color=colour, lw=1)
ev.plot(axes, [information[19]], [mc_error], color="black", label="simulated")
axes.set(xlabel="information $I$", ylabel="error probability", xlim=(0, 24), ylim=(0, 1.02))
axes.legend()
ev.show(
    figure,
    caption="The best guess (solid) and Fano's lower bound (dashed). Information that nearly"
    " settles a choice among 16 coins is of little use among a million.",
    alt="Three falling curves, further to the right for more coins, each above a dashed line.",
)

# %% [markdown]
# The bound is not close here, but it cannot be raised in general. Let the data name the true one of 1000
# laws half of the time, and otherwise any other at random. This *symmetric channel* nearly attains it.

# %% tags=["hide-input"]
near_bayes = ev.equals(errors[16][19], tolerance=0.02)
chapter.claim("most_heads", "For 16 coins the simulated error is exact", mc_error, near_bayes)
fano_ratio = ev.numerical(max(np.max(bounds[m] / errors[m].clip(1e-9)) for m in errors))
chapter.claim(
    "fano", "Fano's bound over the smallest error is at most 1", fano_ratio, at_most_one
)
bound_ratios = [np.max((1 - information / np.log(m)) / errors[m].clip(1e-9)) for m in errors]
chapter.control(
    "no_log_two", "So it is without its log 2", ev.numerical(max(bound_ratios)), at_most_one
)
channel_kl = rel_entr(np.append(0.5, np.full(999, 0.5 / 999)), 1 / 1000).sum()
channel_bound = ev.numerical(compute_fano_bound(channel_kl, np.log(1000)))
chapter.claim("witness", "The channel's bound is 1/2", channel_bound, ev.equals(0.5, 1e-3))

# %% [markdown]
# Read the coins as the cells of a mesh, one of which hides a bump. It stays hidden until
# $n h^{2\beta+d} \approx \log M$, which is the source of the logarithm in the sup-norm rate.
#
# For an integrated error, put a bump of unknown sign in *each* of $K$ cells. Keep a *packing*, a set of
# sign patterns that differ pairwise in at least $K/8$ signs. It can hold exponentially many (the second
# exercise), so $\log M$ is of order $K$. Bumps of height $\Delta$ give $I \approx n\Delta^2$, and so they
# hide up to $\Delta \approx \sqrt{K/n}$. An estimate much nearer than that to the truth would reveal the
# pattern, which Fano forbids. So would a much smaller confidence set, if it were *honest*: if it had
# nominal coverage under every law in the class.
#
# ## Verdicts

# %%
chapter.verdicts()

# %% [markdown]
# ## Where this leads
#
# [Lemma 6](../overlap/testing_pair_kl.ipynb) hides one bump where hardly anyone is treated. [Proposition
# 3](../projection/fano_diameter_obstruction.ipynb) uses the packing to show that honest confidence sets are
# wide. Both also need [the next chapter](potential_outcomes.ipynb).
#
# The standard account is Chapter 2 of [Tsybakov (2009)](https://doi.org/10.1007/b13794). [Yu
# (1997)](https://doi.org/10.1007/978-1-4612-1880-7_29) sets the two methods beside a third, Assouad's.
#
# ## Things to try
#
# :::{exercise}
# :label: lower-bounds-coin
# Use Le Cam's bound to show that no estimator of a coin's probability has a worst mean absolute error below
# about $1/(8\sqrt n)$. How far is that from the sample mean's error?
# :::
#
# :::{solution} lower-bounds-coin
# :class: dropdown
# With $\mathrm{KL} \approx 2\delta^2$ the bound is $\delta(1 - \delta\sqrt n)/2$, which is largest at
# $\delta\sqrt n = 1/2$. On a fair coin the sample mean errs by about $0.4/\sqrt n$, or 3.2 times as much.
# This is typical: the method finds the rate, and loses a constant.
#
# ```python
# bound = np.max(deltas / 2 * (1 - pinsker))
# assert abs(8 * np.sqrt(tosses) * bound - 1) < 0.01
# assert round(p @ np.abs(counts / tosses - 0.5) / bound, 1) == 3.2
# ```
# :::
#
# :::{exercise}
# :label: lower-bounds-packing
# Pick a pattern of $K$ signs, delete all that differ from it in fewer than $K/8$ signs, and repeat. Show
# that you pick at least $e^{K/4}$ patterns.
# :::
#
# :::{solution} lower-bounds-packing
# :class: dropdown
# Each pick deletes at most a fraction $P(S < K/8)$ of all the patterns, where $S$ counts the heads in $K$
# fair tosses. By Hoeffding's inequality that fraction is at most $e^{-2K(3/8)^2}$, which is below
# $e^{-K/4}$. This count is the *Gilbert–Varshamov bound*.
#
# ```python
# for K in (8, 80, 800):
#     assert 1 / binom.cdf(K // 8 - 1, K, 0.5) >= np.exp(2 * K * (3 / 8) ** 2) > np.exp(K / 4)
# ```
# :::
