# %% [markdown]
# # Proposition 3: Fano's lower bound on the diameter
#
# *No honest confidence set is much smaller.*
#
# A [simple confidence ball](projection_ball.ipynb) of diameter about $\sqrt{K/n}$ covers the projection of
# a treatment effect on $K$ cells. Once $n$ is large, every confidence set with nominal coverage is that
# wide in the worst case, up to a constant, even if the effect is known to be smooth. We supply the constant
# and test each step of the proof; it leaves the ball about a hundred times wider than the bound.
#
# ## The statement
#
# Smoothness might seem to offer something better, since neighbouring coefficients of a smooth effect are
# alike. The [unsigned note (n.d.)](../../book/bibliography.md) shows that it does not. A confidence set is
# *honest* over a class of laws if it has nominal coverage under every one of them.
#
# :::{admonition} Proposition 3 (Fano's lower bound on the diameter)
# :class: result
#
# Fix a smoothness $s > 0$, a Hölder radius and a miscoverage level $\eta < 1/4$. Take the submodel in which
# $X$ is uniform on $[0,1]^d$, the propensity is $1/2$, outcomes are $\pm1$, the control arm has mean zero,
# and the effect $\tau$ lies in the Hölder ball. Project $\tau$ onto the indicators of $K$ congruent cubes,
# where $K$ is a $d$th power.
#
# There are $c, C > 0$ such that, if $n \ge C K^{1 + 2s/d}$, every confidence set for the projection that is
# honest at level $1 - \eta$ over this submodel has worst-case expected diameter, in $L^2$, of at least
# $c\sqrt{K/n}$.
# :::
#
# The bound carries over to any class that contains the submodel. It need not hold for others: where
# outcomes have no noise, far smaller sets can be honest.
#
# ## Why it is true
#
# Put a bump of height $a\sqrt{K/n}$ and unknown sign in each cube. The proof, which [the
# primer](../primer/lower_bounds.ipynb) sketches, has five steps.
#
# 1. If $n$ is large, the bumps are low enough to be in the Hölder ball.
# 2. There are $e^{c_0 K}$ sign patterns that differ pairwise in at least $K/8$ signs, so their
#    projections are of order $\sqrt{K/n}$ apart.
# 3. Each pattern is within divergence $C_1 a^2 K$ of no effect at all.
# 4. If $a$ is small and $K$ is large, Fano's inequality makes any estimate of a random pattern wrong
#    at least half of the time.
# 5. A small set that covered the truth would single out the pattern. So an honest set is often large.
#
# ## The experiment
#
# We take $d = s = 1$ and Lipschitz constant 1.

# %% tags=["parameters"]
cells = 20  # K, the number of cells
amplitude = 0.8  # a, the bumps' height over sqrt(K/n)
miss_level = 0.1  # η
seed = 0
effort = 1.0

# %% tags=["hide-input"]
import math

import numpy as np
from flint import arb

from minimaxlab import evidence as ev
from minimaxlab.projection.ball import ball_radius, weighted_score
from minimaxlab.projection.obstruction import (
    I1,
    I2,
    KL_RATE,
    PACKING_RATE,
    ProofConstants,
    compute_fano_bound,
)
from minimaxlab.projection.packing import GreedyCode, compute_gilbert_varshamov
from minimaxlab.projection.submodel import SignedBumps

chapter = ev.Chapter(
    globals(),
    source="Proposition 3",
    cells=ev.whole(9, 24),
    amplitude=ev.real(0.2, 1),
    miss_level=ev.real(0.01, 0.24),
    seed=ev.SEED,
    effort=ev.EFFORT,
)

# %% [markdown]
# Our bump is $k(u) = e^{1 - 1/(1 - v^2)}$, where $v = (u - \frac12)/0.45$, and is zero for $|v| \ge 1$.
# Here $u$ runs from 0 to 1 across a cell. Write $I_1$ and $I_2$ for the integrals of $k$ and $k^2$, and
# $H(p)$ for the entropy of a Bernoulli variable, the sum of $-p \log p$ over its two values. The note names
# no constants. We derive
#
# $$
# \begin{aligned}
# C &= a^2 \max|k'|^2, \\
# c_0 &= \log 2 - H(\tfrac18), \\
# C_1 &= I_2 \log\tfrac{3\sqrt3}{4}.
# \end{aligned}
# $$
#
# Fano's bound reaches $1/2$ from some $K_0$ on. Step 5 explains the constant $c$.

# %%
constants = ProofConstants(amplitude, miss_level)
C, K0, c = constants.sample_factor, constants.min_fano_cells, constants.diameter_factor


def build_model(k):
    return SignedBumps(k, math.ceil(C * k**3), amplitude)


model = build_model(cells)
n = model.n
ev.table(["C", "c₀", "C₁", "K₀", "c", "n = C·K³"], [(C, PACKING_RATE, KL_RATE, K0, c, n)])

# %% [markdown]
# ### Step 1: the bumps are smooth enough
#
# A bump of height $a\sqrt{K/n}$ and width $1/K$ has slope of order $\sqrt{K^3/n}$. That is where the
# condition on $n$ comes from. At $n = CK^3$ the slope is $a|k'|/\sqrt C$, whatever $K$ is. We
# [certify](../../book/guide/domains.md) its maximum, in terms of $w = 1/(1 - v^2)$.


# %%
def compute_slope(w):
    return amplitude / math.sqrt(C) * 2 * np.sqrt(1 - 1 / w) * w**2 * np.exp(1 - w) / 0.45


max_slope = ev.certify_maximum(compute_slope, {"w": ev.real(1, math.inf)})

# %% tags=["hide-input"]
at_most_one = ev.at_most(1, tolerance=1e-5)
chapter.claim("holder", "At n = C·K³, τ is 1-Lipschitz", max_slope, at_most_one)
chapter.control("too_few_rows", "So it is at 0.99·n", max_slope / math.sqrt(0.99), at_most_one)

# %% [markdown]
# ### Step 2: an explicit packing
#
# A packing is also called a *code*, and its patterns *codewords*. The *greedy* code goes through the
# patterns in order, and keeps each that is far enough from those already kept. In zeros and ones it is
# *linear*: the sum of two codewords, modulo 2, is a codeword. So its minimum Hamming distance is the fewest
# ones in a nonzero codeword. On a cell the projection is $\pm a I_1 \sqrt{K/n}$, so flipping an eighth of
# the cells moves it by $a I_1/\sqrt2$ times $\sqrt{K/n}$. As a control, we draw codewords at random.
#
# Each codeword kept rules out only the patterns near it. Divide $2^K$ by their number, and the code has at
# least that many codewords. This is the *Gilbert–Varshamov bound*.


# %%
def compute_shift(flips):
    """How far these flips move the projection, in units of √(K/n)."""
    bumps = build_model(k := len(flips))
    shift = bumps.compute_coefficients(np.ones(k)) - bumps.compute_coefficients(1 - 2 * flips)
    return np.linalg.norm(shift) / math.sqrt(k / bumps.n)


def find_min_distances(k):
    """The Hamming distance of the closest two codewords, and that of their projections."""
    codewords = GreedyCode(k).list_codewords()[1:]
    flips = codewords[np.bitwise_count(codewords).argmin()] >> np.arange(k) & 1
    return flips.sum(), compute_shift(flips)


code_size, (hamming_distance, separation) = GreedyCode(cells).size, find_min_distances(cells)
ev.table(
    ["K", "codewords", "minimum Hamming distance", "minimum distance over √(K/n)"],
    [(cells, code_size, hamming_distance, separation)],
)

# %% tags=["hide-input"]
min_distance, distance = ev.at_least(cells / 8), ev.exact(hamming_distance)
chapter.claim("distance", "The greedy code has distance at least K/8", distance, min_distance)
random_code = chapter.rng("codewords").integers(2**cells, size=min(code_size, 2048))
pairwise_distances = np.bitwise_count(random_code[:, None] ^ random_code)
random_distance = ev.exact(
    pairwise_distances[np.triu_indices_from(pairwise_distances, 1)].min()
)
chapter.control("random_words", "So has a small random code", random_distance, min_distance)

lengths = np.arange(1, 601)
log_min_sizes = np.array([math.log(compute_gilbert_varshamov(int(k))) for k in lengths])
log_sizes = np.array([math.log(GreedyCode(k).size) for k in range(1, 65)])
chapter.claim(
    "packing_size",
    "log(size)/K is at least c₀, for greedy codes (K ≤ 64) and by Gilbert–Varshamov (K ≤ 600)",
    ev.numerical(min(np.min(log_sizes / lengths[:64]), np.min(log_min_sizes / lengths))),
    ev.at_least(PACKING_RATE),
)
coefficients = model.compute_coefficients(np.ones(cells))
chapter.claim(
    "coefficients",
    "Each projection coefficient is a·I₁/√n (largest relative gap)",
    ev.numerical(np.abs(coefficients * math.sqrt(n) / (amplitude * I1) - 1).max(), 1e-13),
    ev.equals(0, tolerance=1e-9),
)
gap_text = "The closest two projections are at least a·I₁/√2 apart, in units of √(K/n)"
min_separation = ev.at_least(constants.separation, tolerance=1e-9)
chapter.claim("separation", gap_text, ev.numerical(separation), min_separation)


# %% tags=["hide-input"]
def plot_codeword(k):
    """One codeword for k cells, at the smallest n that allows 24 cells."""
    finest_model = build_model(24)
    bumps, max_height = SignedBumps(k, finest_model.n, amplitude), finest_model.height
    codewords, x = GreedyCode(k).list_codewords(), np.linspace(0, 1, 1200)
    signs = 1.0 - 2 * (codewords[3 * len(codewords) // 7] >> np.arange(k) & 1)
    figure, (left, right) = ev.figure(2, height=2.9)
    left.plot(x, bumps.evaluate_effect(x, signs), lw=1, label=r"effect $\tau$")
    tau_k = math.sqrt(k) * bumps.compute_coefficients(signs)
    left.stairs(tau_k, np.linspace(0, 1, k + 1), color=ev.RED, lw=1.5, label="its projection")
    left.set(xlabel="$x$", ylabel=r"$\tau(x)$", ylim=(-1.15 * max_height, 1.7 * max_height))
    left.legend(loc="upper center", ncols=2)
    right.plot(lengths[:64], log_sizes, "o", ms=2.5, label="greedy code")
    right.plot(lengths[:64], log_min_sizes[:64], "--", label="Gilbert–Varshamov")
    right.plot(lengths[:64], PACKING_RATE * lengths[:64], color="black", lw=1, label="$c_0 K$")
    right.axvline(k, ymax=0.7, color=ev.GREY, ls=":")
    right.set(xlabel="cells $K$", ylabel="log of the number of codewords")
    right.legend(loc="upper left")
    return figure


ev.slider(
    plot_codeword,
    (4, 8, 16, 20, 24),
    label="K",
    start=cells,
    caption="First: one codeword as an effect, at a fixed $n$. More cells allow taller bumps."
    " Second: the code's size drops or stalls when the distance $\\lceil K/8 \\rceil$ steps up,"
    " but stays above $e^{c_0 K}$. The dotted line marks the $K$ of the first panel.",
    alt="Bumps with mixed signs, and a sawtooth of code sizes above a straight line.",
)

# %% [markdown]
# ### Step 3: the divergence is small
#
# Where the effect is a small $t$, a treated unit has divergence about $t^2/2$. Half of the units are
# treated, so the sample has about $a^2 K I_2/4$. But that is approached from above, so it is not a bound.
# Our $C_1$ takes the divergence over $t^2$ at the greatest height that we allow, $t = 1/2$, and we certify
# that no other height gives more. A power series removes the $0/0$ at $t = 0$. Step 5 needs the flip.


# %%
def compute_kl_ratio(t, flipped=False):
    """A treated unit's KL over t², from no effect or, if `flipped`, from the effect −t."""
    series = sum(t**j / (j + 1) * (2 if flipped else 1 / (j + 2)) for j in range(0, 40, 2))
    return series + arb(0, 1e-12)  # covers the later terms, for t ≤ 1/2


height_domain = {"t": ev.real(0, 0.5)}
kl_bound = I2 / 2 * ev.certify_maximum(compute_kl_ratio, height_domain)
flip_bound = ev.certify_maximum(lambda t: compute_kl_ratio(t, True) / 2, height_domain)
max_height_model = SignedBumps(cells, math.ceil(4 * amplitude**2 * cells) + 1, amplitude)
kl_rate = ev.numerical(max_height_model.compute_kl() / (amplitude**2 * cells), 1e-12)

# %% tags=["hide-input"]
below_c1, in_range = ev.at_most(KL_RATE, 1e-6), ev.between(I2 / 4, kl_bound.high)
chapter.claim("entropy", "KL/(a²K) is at most C₁, at each n", kl_bound, below_c1)
chapter.control("small_signal", "It is at most I₂/4", kl_bound, ev.at_most(I2 / 4))
chapter.claim(
    "tallest", "The tallest bump lies between those", kl_rate, in_range, origin="ours"
)
log_three = ev.at_most(math.log(3), 1e-6)
chapter.claim("flip", "One flip has KL/(a²I₂) ≤ log 3", flip_bound, log_three, origin="ours")
chapter.control("small_flip", "That bound is at most 1", flip_bound, ev.at_most(1))

# %% [markdown]
# ### Step 4: Fano's bound, and the best decoder
#
# A *decoder* estimates the codeword from the data. Among $M$ codewords, Fano's inequality puts its
# probability of error above
#
# $$
# F = 1 - \frac{\mathrm{KL} + \log 2}{\log M}.
# $$
#
# Maximum likelihood is the best decoder, so it is the one to test. This step does not need smoothness, and
# we simulate it at $n = 100K$, on a grid of its own. Stronger signals are included, because at small
# amplitudes even a wrong formula would pass.


# %%
def simulate_decoder(rng, size, k, a):
    log_ratios = SignedBumps(k, 100 * k, a).draw_log_ratios(rng, size)
    return GreedyCode(k).detect_decoding_errors(log_ratios)


grid = [(k, a) for k in (1, 4, 20) for a in (0.8, 1.5, 2, 3, 5)]
runs = {(k, a): chapter.replicate(simulate_decoder, 6000 // k + 1000, k, a) for k, a in grid}
errors = {key: ev.mean(run) for key, run in runs.items()}


def compute_slack(bound):
    """The minimum over the grid of the decoder's error less `bound(KL, log M, n)`."""
    kl = {(k, a): SignedBumps(k, 100 * k, a).compute_kl() for k, a in grid}
    return ev.smallest(errors[k, a] - bound(kl[k, a], log_sizes[k - 1], 100 * k) for k, a in kl)


# %% tags=["hide-input"]
slack = compute_slack(lambda kl, log_size, n: compute_fano_bound(kl, log_size))
fano_statement = "The maximum-likelihood error less Fano's bound is never negative"
chapter.claim("fano", fano_statement, slack, ev.at_least(0), tightness=None)
no_log_two = compute_slack(lambda kl, log_size, n: 1 - kl / log_size)
chapter.control("no_log_two", "Nor is it without the log 2", no_log_two, ev.at_least(0))
single_kl = compute_slack(lambda kl, log_size, n: compute_fano_bound(kl / n, log_size))
chapter.control("one_row", "Nor with the KL of one observation", single_kl, ev.at_least(0))
from_k0, from_fewer = (
    ev.certify_minimum(
        lambda k: compute_fano_bound(KL_RATE * amplitude**2 * k, PACKING_RATE * k),
        {"k": ev.whole(min_cells, math.inf)},
    )
    for min_cells in (K0, K0 - 1)
)
chapter.claim("one_half", "For all K ≥ K₀, c₀ and C₁ give F ≥ 1/2", from_k0, ev.at_least(0.5))
chapter.control("one_cell_fewer", "So they do from K₀ − 1", from_fewer, ev.at_least(0.5))

# %% tags=["hide-input"]
figure, panels = ev.figure(3, height=2.8, sharey=True)
amplitudes = np.linspace(0.2, 5, 60)
for axes, k in zip(panels, (1, 4, 20), strict=True):
    kls = [SignedBumps(k, 100 * k, a).compute_kl() for a in amplitudes]
    lower_bounds = [compute_fano_bound(kl, log_sizes[k - 1]) for kl in kls]
    axes.plot(amplitudes, lower_bounds, color="black", lw=1, label="Fano's bound")
    a_grid = [a for size, a in grid if size == k]
    ev.plot(axes, a_grid, [errors[k, a] for a in a_grid], label="maximum likelihood")
    axes.axhspan(-1, 0, color=ev.GREY, alpha=0.12, lw=0)
    axes.set(xlabel="amplitude $a$", title=f"$K = {k}$", ylim=(-1, 1.1))
panels[0].set_ylabel("probability of a decoding error")
panels[0].legend()
ev.show(
    figure,
    caption="The best decoder's error, with 99.9% intervals, above Fano's bound. A negative"
    " bound (shaded) says nothing. With one cell it is always negative, which is why the proof"
    " needs a separate argument for small $K$.",
    alt="In three panels, simulated error rates fall with the amplitude, above a curve.",
)

# %% [markdown]
# ### Step 5: from decoding to diameter
#
# A set narrower than the packing's separation contains at most one codeword's projection. Decode to that
# codeword. The decoder errs only if the set fails to cover or is wide. It errs at least half of the time,
# and miscoverage is at most $\eta$, so the set is wide with probability at least $\frac12 - \eta$. This
# gives the constant $(\frac12 - \eta)\, a I_1/\sqrt2$ from $K_0$ cells on.
#
# For fewer cells the note has one sentence, which we fill in. Flip a single bump. An honest set excludes
# each projection with probability at most $\eta$ under its own law, and changing laws adds at most their
# total variation, TV. So it contains *both*, and is as wide as their distance, with probability at least
# $1 - 2\eta - \mathrm{TV}$. Pinsker's inequality bounds TV by $\sqrt{\mathrm{KL}/2}$. Our $c$ is the
# smaller of the two constants. Here we rebuild each from measured distances and divergences.


# %%
def compute_two_point(k):
    tv_bound = math.sqrt(build_model(k).compute_flip_kl() / 2)
    return (1 - 2 * miss_level - tv_bound) * compute_shift(np.arange(k) == 0)


by_packing = (1 / 2 - miss_level) * find_min_distances(16)[1]  # smallest when 8 divides K
by_flipping = min(compute_two_point(k) for k in range(1, K0))
ev.table(["by the packing", "by one flip, K < K₀", "c"], [(by_packing, by_flipping, c)])

# %% tags=["hide-input"]
at_least_c = ev.at_least(c, tolerance=1e-9)
measured_c = ev.numerical(min(by_packing, by_flipping))
chapter.claim("constant", "The steps give at least c", measured_c, at_least_c, origin="ours")
at_256_cells = ev.numerical(compute_two_point(256))
chapter.control("two_points_only", "One flip gives it at K = 256 too", at_256_cells, at_least_c)
chapter.claim(
    "pinsker",
    "With one cell and a = 0.8, TV (1 less twice the best error) is within Pinsker's bound",
    1 - 2 * errors[1, 0.8],
    ev.at_most(ProofConstants(0.8, miss_level).total_variation),
    origin="ours",
)

# %% [markdown]
# ### The upper bound against the lower bound
#
# The note's own ball, of radius $2\sqrt{K/(n\eta)}$ here, is honest, so it must be wider than the lower
# bound. So must any ball with nominal coverage. We simulate the smallest such ball on one law of the
# submodel, at $n = CK^3$. The estimate depends only on the count of each cell, arm and outcome, so one
# multinomial draw is an exact sample.

# %%
projection = model.build_cell_projection(np.ones(cells))


def simulate_error(rng, size):
    counts = projection.law.draw_counts(rng, size, n=n)
    return np.sqrt(projection.compute_squared_error(counts, weighted_score(projection.law)))


unit = math.sqrt(cells / n)
diameter = 2 * ball_radius(score_bound=2, dimension=cells, n=n, miss_level=miss_level) / unit
mc_diameter = 2 * ev.quantile(chapter.replicate(simulate_error, 4000), 1 - miss_level) / unit
ev.table(
    ["", "the note's ball", "a ball calibrated by simulation", "the lower bound"],
    [("diameter over √(K/n)", diameter, mc_diameter.value, c)],
    digits=3,
)

# %% tags=["hide-input"]
bound_ratio = ev.numerical(diameter / c)
chapter.measure("sandwich", "The diameter of the note's ball over the lower bound", bound_ratio)
chapter.measure("calibrated", "The calibrated diameter over the lower bound", mc_diameter / c)

# %% [markdown]
# ## Verdicts

# %%
chapter.verdicts()

# %% [markdown]
# ## How tight is it?
#
# The order $\sqrt{K/n}$ is exact, and our constants $C$ and $C_1$ have almost no slack. The rate $c_0$ is
# close to the Gilbert–Varshamov rate, though the codes that we built are much larger. The constant $c$ is
# another matter. Of the hundredfold gap at the default settings, calibrating the ball would recover less
# than a factor of three. The proof is loose elsewhere too. Its patterns differ in only an eighth of the
# cells, its bumps fill only part of a cell, and its signal is kept weak.
#
# ## What breaks without a hypothesis
#
# If $n$ is too small the bumps leave the Hölder ball, and the conclusion fails with them. Fix $n$, and
# widen a two-cell ball by $1/(2\sqrt{12})$, the most by which a 1-Lipschitz effect can stray from its
# two-cell projection. That set is honest for every even $K$. Its diameter does not grow with $K$, so it
# ends up below $c\sqrt{K/n}$. This argument is ours, and is not simulated here.
#
# ## What the numbers do not show
#
# The certificates cover every $K$ and $n$, but take $I_1$ and $I_2$ from their closed forms in floating
# point. The packing is checked up to 600 cells, and the first exercise proves it for all. No computation
# ranges over *all* confidence sets: that step rests on the proof. Our constants are for $d = s = 1$ only.
#
# ## Things to try
#
# :::{exercise}
# :label: fano-diameter-obstruction-packing
# Derive step 2. Show that at most $e^{K H(1/8)}$ sign patterns lie within $K/8$ flips of a given one, and
# hence that a greedy packing has at least $e^{c_0 K}$ codewords.
# :::
#
# :::{solution} fano-diameter-obstruction-packing
# :class: dropdown
# Flip each sign independently, with probability $p = 1/8$. A pattern with $j$ flips has probability
# $p^j (1-p)^{K-j}$, which falls as $j$ grows. So for $j \le K/8$ it is at least its value at $j = K/8$,
# namely $e^{-K H(1/8)}$. Probabilities sum to at most 1, and the count follows.
#
# The greedy rule takes any pattern that is left, and deletes those within $K/8$ flips of it. It must delete
# all $2^K$, so it takes at least $2^K e^{-K H(1/8)}$ iterations. That is $e^{c_0 K}$, for every $K$.
#
# ```python
# for k in range(1, 200):
#     ball_volume = sum(math.comb(k, j) for j in range(k // 8 + 1))
#     assert 2**k / ball_volume >= math.exp(PACKING_RATE * k)
# ```
# :::
#
# :::{exercise}
# :label: fano-diameter-obstruction-amplitude
# A larger amplitude separates the codewords, but weakens Fano's bound and raises $K_0$. Which amplitude
# gives the largest $c$, at $\eta = 0.1$?
# :::
#
# :::{solution} fano-diameter-obstruction-amplitude
# :class: dropdown
# About 0.81, so the default is nearly the best. Up to there the packing decides $c$, which grows in
# proportion to $a$. Beyond it one flip decides, and must hold for ever more cells.
#
# ```python
# best_a = max(np.arange(0.2, 1, 0.01), key=lambda a: ProofConstants(a, 0.1).diameter_factor)
# assert abs(best_a - 0.81) < 0.015
# ```
# :::
#
# :::{exercise}
# :label: fano-diameter-obstruction-one-more-cell
# Why does the code for 17 cells have fewer codewords than the code for 16?
# :::
#
# :::{solution} fano-diameter-obstruction-one-more-cell
# :class: dropdown
# The required distance steps up from 2 to 3. A *parity check* asks for an even number of ones in some set
# of cells, and halves the code. One check, on all the cells, gives distance 2. For distance 3, each of the
# 17 single flips must fail a different nonempty set of checks. Four checks have only 15 such sets, so it
# takes five.
#
# ```python
# assert (GreedyCode(16).size, GreedyCode(17).size) == (2 ** (16 - 1), 2 ** (17 - 5))
# ```
# :::
