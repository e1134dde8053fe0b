# %% [markdown]
# # Lemma 7: Hölder completion
#
# *A bounded smooth function has bounded slopes*
#
# Bounds on a function and on how fast its highest derivative changes together bound every derivative
# between. The lemma leaves its constant unnamed. We extract the proof's, and find the best possible one for
# $d = 1$: at $\beta = 2$ it is 4, against the proof's 73,736.
#
# There are two ways to say that a function has smoothness $\beta$.
# [Dorn (2026)](../../book/bibliography.md) limits only the change in its highest derivative.
# [CausalSmith (2026)](https://causalsmith.org/papers/stat_weakoverlap_unisolvent_rate_v1/) also bounds the
# function and every lower derivative. Lemma 7 connects the two, and so
# [carries a rate from one model to the other](gaussian_transfer.ipynb).
#
# ## The statement
#
# Let $m = \lceil \beta \rceil - 1$ and $s = \beta - m$. The *top seminorm* of $u$ is the largest value of
#
# $$
# \frac{|D^\alpha u(x) - D^\alpha u(y)|}{\|x - y\|^s}
# $$
#
# with $|\alpha| = m$. The *Hölder radius* is the least $L$ that bounds the derivatives of orders 0 to $m$,
# and also the top seminorm in the sup distance.
#
# :::{admonition} Lemma 7 (Hölder completion)
# :class: result
#
# For $d \ge 1$ and $\beta > 1$ there is a $K_{d,\beta}$ with this property. Let $u$ have $m$ continuous
# derivatives on the closed cube $[-1,1]^d$, with $|u| \le M_0$, and top seminorm at most $L_0$ in the
# Euclidean distance. Then $u(2x - 1)$ has Hölder radius at most $K_{d,\beta}\,(M_0 + L_0)$ on $[0,1]^d$.
# :::
#
# ## Why it is true
#
# The seminorm keeps $u$ close to its Taylor polynomial. So that polynomial is bounded too, and a bounded
# polynomial of degree $m$ has bounded derivatives. The proof reads its coefficients from a grid of
# $(m+1)^d$ points, by Lagrange's formula. Its steps multiply to
#
# $$
# \begin{aligned}
# K &= 2^{m+1} (PG + 1)(d^{s/2} + 1), \\
# P &= (m+1)^d\, 2^{(4m+4)d} (V + 1), \\
# G &= 1 + (d+1)^m\, 2^\beta,
# \end{aligned}
# $$
#
# where $V$ bounds the derivatives, to order $m$, of the monomials of degree at most $m$ in each coordinate.
# Here $G$ bounds the Taylor remainder, and $P$ converts bounds on values to bounds on derivatives.
#
# ### The best constant for $d = 1$
#
# This part is ours. For $d = 1$, let $p$ interpolate $u$ at the $m + 1$ extrema of the Chebyshev polynomial
# $T_m$. By the Duffin–Schaeffer form of Markov's inequality, $|p^{(j)}| \le T_m^{(j)}(1)\, M_0$. By Rolle's
# theorem each derivative of $u - p$ up to the $m$-th has a zero. The constant $p^{(m)}$ is an average of
# $u^{(m)}$ over points with mean 0, so the last of these derivatives is at most $L_0$, and each one before
# it is at most twice the next.
#
# The change of variable multiplies the $j$-th derivative by $2^j$ and the seminorm by $2^\beta$. So the
# radius is at most
#
# $$
# \begin{aligned}
# \max\{ & 2^{2m-1} m!\, M_0 + 2^m L_0, \\
# & 2^\beta L_0 \},
# \end{aligned}
# $$
#
# and the constant
#
# $$
# K^*_\beta = \max\{2^{2m-1} m!,\ 2^\beta\}
# $$
#
# is valid. No smaller constant is, because $T_m$ attains the first term and a high-frequency sinusoid
# approaches the second.
#
# ## The experiment
#
# Nothing is simulated. For each test function we measure $M_0$, $L_0$ and the radius by finite differences,
# independently of the argument above. Halving the grid estimates the error.

# %% tags=["parameters"]
beta = 2.5  # smoothness, added to a fixed list and drawn in the figure

# %% tags=["hide-input"]
import math

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial

from minimaxlab import evidence as ev
from minimaxlab.numerics import holder
from minimaxlab.overlap.lemmas import completion

chapter = ev.Chapter(globals(), source="Lemma 7", origin="ours", beta=ev.above_one(1.1, 4))

# %% [markdown]
# ### Two witnesses
#
# The Chebyshev polynomial has $L_0 = 0$. For the sinusoid, $M_0$ is negligible next to $L_0$.


# %%
def measure_norms(u, b, bins=1024):
    """M0, L0, and the radius after the change of variable, at smoothness b."""
    values = u(np.linspace(-1, 1, bins + 1))
    seminorm = holder.compute_top_seminorm(values, 2 / bins, b)
    return abs(values).max(), seminorm, holder.compute_holder_radius(values, 1 / bins, b)


def measure_constant(u, b, bins=1024):
    norms = (measure_norms(u, b, k) for k in (bins // 2, bins))
    coarse_ratio, fine_ratio = (
        radius / (bound + seminorm) for bound, seminorm, radius in norms
    )
    return ev.numerical(fine_ratio, 2 * (fine_ratio - coarse_ratio))


betas = sorted({1.5, 2, 2.5, 3, 4, beta})
degrees = {b: holder.compute_holder_degree(b) for b in betas}
poly_ratios = {b: measure_constant(Chebyshev.basis(degrees[b]), b, bins=64) for b in betas}
sine_ratios = {b: measure_constant(lambda z: np.sin(200 * z), b, bins=8192) for b in betas}
witness = {
    b: ev.largest({"Chebyshev": poly_ratios[b], "sinusoid": sine_ratios[b]}) for b in betas
}
optimal_k = {b: completion.compute_optimal_constant(b) for b in betas}
proof_k = {b: completion.compute_completion_constant(1, b) for b in betas}
table_rows = [(b, poly_ratios[b], sine_ratios[b], optimal_k[b], proof_k[b]) for b in betas]
ev.table(["β", "Chebyshev", "sinusoid", "our K*", "the proof's K"], table_rows, digits=3)

# %% [markdown]
# ### A search for something worse
#
# A function with both $M_0$ and $L_0$ positive might need more. So we split $M_0 + L_0 = 1$ in several
# ways. For each split and each order of derivative, a linear program finds the polynomial of degree 10 with
# the largest derivative at the end of the interval, subject to both bounds at the 25 extrema of $T_{24}$.
# Then we measure it again, on a finer grid.

# %%
polynomials = {
    b: [
        completion.find_extremal_polynomial(b, order, bound=1 - seminorm, seminorm=seminorm)
        for seminorm in np.linspace(0.1, 0.9, 5)
        for order in range(1, degrees[b] + 1)
    ]
    for b in betas
}
search_k = {b: ev.largest(measure_constant(u, b, 512) for u in polynomials[b]) for b in betas}
max_k = {b: ev.largest([witness[b], search_k[b]]) for b in betas}


def compute_first_term(bound, seminorm, m):
    return 2 ** (2 * m - 1) * math.factorial(m) * bound + 2**m * seminorm


def compute_derivative_ratio(u, b, bins):
    """Uses exact derivatives, since finite differences do not reach the endpoints."""
    m, z = degrees[b], np.linspace(-1, 1, bins + 1)
    max_derivative = max(2**j * u.deriv(j)(1) for j in range(1, m + 1))
    seminorm = holder.compute_top_seminorm(u.deriv(m)(z), 2 / bins, b - m)
    return max_derivative / compute_first_term(abs(u(z)).max(), seminorm, m)


max_ratio = ev.largest(
    ev.refined(compute_derivative_ratio(u, b, 1024), compute_derivative_ratio(u, b, 512))
    for b in betas
    for u in polynomials[b]
)

# %% tags=["hide-input"]
chapter.claim(
    "completion",
    "In d = 1, every radius over the proof's K·(M₀ + L₀) is at most 1",
    ev.largest({b: max_k[b] / proof_k[b] for b in betas}, names="beta"),
    ev.at_most(1),
    origin="source",
)
chapter.measure("best_at_two", "The constant needed in d = 1 at β = 2", max_k[2])
chapter.measure("proof_at_two", "The proof's K in d = 1 at β = 2", ev.numerical(proof_k[2]))
at_most_one = ev.at_most(1, tolerance=0.01)
chapter.claim(
    "best_constant",
    "In d = 1, the largest radius that the search finds, over our K*·(M₀ + L₀), is at most 1",
    ev.largest({b: search_k[b] / optimal_k[b] for b in betas}, names="beta"),
    at_most_one,
)
chapter.claim(
    "every_split",
    "At every split, the largest derivative found over our bound's first term is at most 1",
    max_ratio,
    at_most_one,
    tightness=round(max_ratio.value, 4),
)
chapter.claim(
    "attained",
    "At every β tried, the better witness needs exactly K* (largest relative gap)",
    ev.largest({b: abs(witness[b] / optimal_k[b] - 1) for b in betas}, names="beta"),
    ev.equals(0, tolerance=0.01),
)
chapter.control(
    "chebyshev_is_worst",
    "At β = 2, the constant that Chebyshev's polynomial needs is valid for all functions",
    max_k[2] / poly_ratios[2].value,
    at_most_one,
)
chapter.control(
    "wave_is_worst", "At β = 3, the sinusoid's is", max_k[3] / sine_ratios[3].value, at_most_one
)

# %% tags=["hide-input"]
figure, (left, right) = ev.figure(2)
splits, m = np.linspace(0, 1, 201), degrees[beta]
upper_bound = np.maximum(compute_first_term(1 - splits, splits, m), 2**beta * splits)
left.plot(splits, upper_bound, "k", lw=1, label="our bound")
for label, marker, norms in [
    ("search", "o", [measure_norms(u, beta, 512) for u in polynomials[beta]]),
    ("Chebyshev", "s", [measure_norms(Chebyshev.basis(m), beta, 64)]),
    ("sinusoid", "^", [measure_norms(lambda z: np.sin(200 * z), beta, 8192)]),
]:
    m0, l0, radii = np.transpose(norms)
    left.plot(l0 / (m0 + l0), radii / (m0 + l0), marker, ms=6, label=label)
left.set(xlabel="$L_0/(M_0 + L_0)$", ylabel="radius over $M_0 + L_0$", ylim=(0, None))
left.set_title(rf"Every split, at $\beta = {beta:g}$")
left.legend()
for degree in (1, 2, 3):
    piece = np.linspace(degree + 1e-6, degree + 1, 20)
    constants = [completion.compute_completion_constant(1, b) for b in piece]
    right.semilogy(piece, constants, "--", color=ev.GREY)
    right.semilogy(piece, [completion.compute_optimal_constant(b) for b in piece], "k", lw=1)
right.semilogy(betas, [float(max_k[b]) for b in betas], "o", color=ev.PURPLE)
right.legend(right.lines[-3:], ["the proof's $K$", "our $K^*$", "worst function found"])
right.set(xlabel=r"$\beta$", ylabel="constant", title="Every smoothness")
ev.show(
    figure,
    caption="First: our bound is convex in the split, so the worst case is at one end. Second: "
    "the best constant jumps just after each integer, when one more derivative is bounded.",
    alt="Test functions on or under a bound; two staircases, the proof's far above the best.",
)

# %% [markdown]
# ### Two dimensions
#
# The hypothesis uses the Euclidean distance, and the conclusion the sup distance. A sinusoid along the
# diagonal exploits the difference, and should need $2^\beta d^{s/2}$. At $\beta = 2$, each partial
# derivative of $\sin \omega(z_1 + z_2)$ has the Euclidean seminorm $\sqrt2\,\omega^2$.


# %%
def measure_diagonal_constant(bins, omega=12):
    z = np.linspace(-1, 1, bins + 1)
    radius = holder.compute_holder_radius(np.sin(omega * np.add.outer(z, z)), 1 / bins, 2)
    return radius / (1 + math.sqrt(2) * omega**2)


diagonal_k = ev.refined(measure_diagonal_constant(256), measure_diagonal_constant(128))
proof_k_2d = completion.compute_completion_constant(2, 2)
ev.table(["sinusoid", "4√2", "the proof's K"], [(diagonal_k, 32**0.5, proof_k_2d)])

# %% tags=["hide-input"]
chapter.claim(
    "plane",
    "In d = 2 at β = 2, a diagonal sinusoid needs 4√2 (their ratio)",
    diagonal_k / 32**0.5,
    ev.equals(1, tolerance=0.02),
)
chapter.control("dimension_free", "The K* for d = 1 suffices", diagonal_k / 4, at_most_one)

# %% [markdown]
# ### Without the bound
#
# Adding a linear function to $z^2/2$ leaves its seminorm at 1 when $\beta = 2$. With a large enough slope,
# the radius exceeds any constant, even the proof's.

# %%
norm_rows = [(c, *measure_norms(Polynomial([0, c, 0.5]), 2, bins=16)) for c in (1, 1e3, 1e6)]
ev.table(["slope", "M₀", "L₀", "radius"], norm_rows, digits=3)

# %% tags=["hide-input"]
*_, seminorm, radius = norm_rows[-1]
chapter.control(
    "no_bound",
    "At β = 2 the radius is at most the proof's K·L₀, with no term for M₀ (their ratio)",
    ev.numerical(radius / seminorm / proof_k[2], 1e-4),
    ev.at_most(1),
)

# %% [markdown]
# The proof's constant is so loose that a wrong one would hold too. The folded cell recomputes it.


# %% tags=["hide-input"]
def recompute_constant(d, b):
    m = math.ceil(b) - 1
    # A monomial's derivative peaks at a corner, along the diagonal, where it is univariate.
    v = max(Polynomial.basis(k).deriv(j)(1) for k in range(m * d + 1) for j in range(m + 1))
    g = 1 + (d + 1) ** m * 2**m * 2 ** (b - m)
    p = math.prod([m + 1] * d) * (16 * 16**m) ** d * (v + 1)
    return 2 * 2**m * (p * g + 1) * (math.hypot(*[1] * d) ** (b - m) + 1)


constant_ratios = [
    completion.compute_completion_constant(d, b) / recompute_constant(d, b)
    for d in (1, 2, 3)
    for b in (1.3, 2, 2.7, 3.4)
]
chapter.claim(
    "proof_constant",
    "The proof's K is the product of its steps, for d = 1 to 3 (largest relative gap)",
    ev.largest(ev.numerical(abs(ratio - 1)) for ratio in constant_ratios),
    ev.equals(0, tolerance=1e-11),
)

# %% [markdown]
# ## Verdicts

# %%
chapter.verdicts()

# %% [markdown]
# ## How tight is it?
#
# The form $K(M_0 + L_0)$ is right, since each term is needed by one witness. For $d = 1$ the best constant
# is $2^\beta$ up to $\beta = 2$, then 16 up to 3, then 192 up to 4. The proof does not aim at a small one:
# at $\beta = 2$ its constant is over ten thousand times as large.
#
# The value matters. [Proposition 2](gaussian_transfer.ipynb) uses the best constant, which it calls
# $C_{d,\beta}$, and shows only that it is finite and at least $1/2$. For $d = 1$ it is $K^*_\beta$.
#
# ## What breaks without a hypothesis
#
# The seminorm is zero on polynomials of degree $m$, so another condition must bound them. In Dorn's model
# that is the moment condition on the outcome, which bounds its mean.
#
# ## What the numbers do not show
#
# Finite differences slightly understate a radius, and the search covers polynomials of one degree. The
# validity of $K^*_\beta$ rests on the argument above. For $d = 2$ we have one witness and no best constant.
# The proof takes $V$ and the cube's diameter from compactness, and we gave them their least values.
#
# ## Things to try
#
# :::{exercise}
# :label: holder-completion-jump
# Set `beta = 2.01`, then `beta = 2`. Why does so small a change cost a factor of four?
# :::
#
# :::{solution} holder-completion-jump
# :class: dropdown
# Above 2 the radius must bound the second derivative, and the seminorm of a parabola is zero. So
# $T_2 = 2z^2 - 1$ has $M_0 = 1$ and $L_0 = 0$, while its second derivative on the unit interval is 16. At
# $\beta = 2$ the same parabola has $L_0 = 4$.
#
# ```python
# assert abs(float(measure_constant(Chebyshev.basis(2), 2.01, bins=64)) - 16) < 1e-6
# assert abs(float(measure_constant(Chebyshev.basis(2), 2, bins=64)) - 16 / 5) < 1e-6
# ```
# :::
#
# :::{exercise}
# :label: holder-completion-slow-wave
# At $\beta = 2$, replace $\sin 200z$ by $\sin 5z$. How much of $2^\beta$ does it still need?
# :::
#
# :::{solution} holder-completion-slow-wave
# :class: dropdown
# The function $\sin \omega z$ has $M_0 = 1$, $L_0 = \omega^2$ and radius $4\omega^2$. So it needs the
# fraction $\omega^2/(1 + \omega^2)$, which is already $25/26$.
#
# ```python
# assert abs(float(measure_constant(lambda z: np.sin(5 * z), 2)) / 4 - 25 / 26) < 1e-3
# ```
# :::
