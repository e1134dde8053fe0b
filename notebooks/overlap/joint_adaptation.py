# %% [markdown]
# # Remark 1: joint adaptation
#
# *One estimator for unknown β and γ*
#
# A single estimator can adapt to smoothness and overlap at once. Its risk is of order
# $(\log n/n)^{\beta/(2\beta+D)}$, at a point and in the supremum, which is Theorem 1's rate with a
# logarithm. We prove this, and simulate the risk up to $n = 10^{30}$.
#
# [CausalSmith (2026)](https://causalsmith.org/papers/stat_weakoverlap_unisolvent_rate_v1/) ends by
# sketching such an estimator, and leaves its definition and its risk open. The definition and the
# result here are ours, and have not been refereed. The argument is a standard one: the method of
# [Lepski (1990)](https://doi.org/10.1137/1135065), in the form of
# [Goldenshluger and Lepski (2008)](../../book/bibliography.md).
# [Gaïffas (2005)](../../book/bibliography.md) adapts to smoothness at a point where the design is
# degenerate. [The next chapter](price_of_adaptation.ipynb) shows that the logarithm cannot be avoided.
#
# ## The statement
#
# Fix a range of smoothness, from $\beta_{\min} > 1$ to $\beta_{\max}$, and the
# [template](template_conditioning.ipynb) of degree $m = \lceil\beta_{\max}\rceil - 1$.
#
# 1. **Count.** Find the finest mesh at which every microcell holds $h^{-2\beta_{\min}}$ treated units.
#    It and all coarser meshes, $h_j = 2^{-j}$, are candidates, at *level* $j$. If none exists, return 0.
# 2. **Fit.** At $x$, take each candidate's equal-cell fit $\hat\mu_j = \sum_i w_{ij} Y_i$, unless its
#    cube has an empty microcell. Its *noise bound* is $s_j = \tau\sigma\|w_j\|_2$, where
#    $\tau = \sqrt{8\log n}$.
# 3. **Compare.** Choose the $j$ that minimises $A_j + 2s_j$, and clip that fit to $[-B, B]$. Here $A_j$
#    estimates the bias, by comparison with the finer fits:
#
# $$
# A_j = \max_{k \ge j}\big(|\hat\mu_j - \hat\mu_k| - s_j - s_k\big)_+ .
# $$
#
# :::{admonition} Joint adaptation (ours)
# :class: result
#
# Take the model of [Theorem 1](adaptive_minimax_rate.ipynb), with residuals that are
# $\sigma$-sub-Gaussian given the design; $\sigma = B$ is always valid. Fix its constants, and a compact
# rectangle of $(\beta, \gamma)$ in $(1, \infty)^2$. There are $K$ and $n_0$ such that, for $n \ge n_0$,
# every pair in the rectangle and every law in its class,
#
# $$
# \begin{gathered}
# E \sup_x |\hat\mu(x) - \mu_1(x)| \\
# \le K \Big(\frac{\log n}{n}\Big)^{\beta/(2\beta + D)},
# \end{gathered}
# $$
#
# where $D = d\gamma/(\gamma-1)$. The estimator uses only $\sigma$, $B$ and the range of $\beta$.
# :::
#
# The sketch also splits the sample and compares degrees. Neither is needed: the noise bounds depend on
# the design alone, and a fit of degree $m$ reproduces every lower degree.
#
# ## Why it is true
#
# **The noise stays within its bound.** Given the design, whiten the noise in a cube's $p$
# coefficients, to get a 1-sub-Gaussian vector $\zeta$. By Cauchy–Schwarz, the noise at every $x$ in
# the cube is at most $\|\zeta\|\,\sigma\|w_j\|_2$. Averaging $E e^{t \cdot \zeta} \le e^{\|t\|^2/2}$ over
# $t \sim N(0, I/2)$ gives $E e^{\|\zeta\|^2/4} \le 2^{p/2}$. So $\|\zeta\| > \tau$ with probability at
# most $2^{p/2} n^{-2}$. There are at most $n$ candidate cubes, so the *noise event*, that no fit's noise
# exceeds its $s_j$, fails with probability at most $2^{p/2}/n$.
#
# **The rule is nearly as good as the best level.** Let $b_j$ be the largest bias at $x$ among levels
# $k \ge j$. On the noise event $A_j \le 2b_j$, so the chosen level $\ell$ has
#
# $$
# A_\ell + 2s_\ell \le 2(b_j + s_j)
# $$
#
# for every $j$. If $\ell \le j$, the two fits differ by at most $A_\ell + s_\ell + s_j$, which is at most
# $2b_j + 3s_j$. Otherwise they differ by at most $A_j + s_j + s_\ell$, which is at most $3b_j + 2s_j$.
# Adding the error of $\hat\mu_j$ gives the *oracle inequality*
#
# $$
# |\hat\mu_\ell - \mu_1| \le 4 \min_j\, (b_j + s_j).
# $$
#
# **One level is good everywhere.** By Lemma 4, $\|w_j\|_1$ is bounded, and $\|w_j\|_2^2$ is at most a
# constant over the cube's smallest count. Taylor's theorem then bounds $b_j$ by a multiple of
# $L h_j^\beta$. Take the dyadic $h$ just above $(\log n/n)^{1/(2\beta+D)}$. By
# [Lemma 3](ordered_mass_profile.ipynb), each microcell's mean count is at least $\kappa n h^D$, which is at
# least $\kappa h^{-2\beta} \log n$. That exceeds a fixed power of $n$, so by Chernoff's bound all have half
# as many, except with probability $1/n$. For large $n$ this mesh is therefore a candidate, and its $s_j$ is
# of order $h^\beta$ at every $x$. On the two rare events, clipping keeps the loss under $2B$.
#
# ## The experiment
#
# We take $d = 1$, quadratic fits in [wide microcells](../beyond/wide_template.ipynb), and
# $\beta_{\min} = 1.5$. The propensity is $x^{1/(\gamma-1)}$, and the response is a *chirp* of amplitude
# $H$, $H x^\beta \cos(2\pi\log_2 x)$. It has smoothness exactly $\beta$, and is roughest at the origin,
# where treatment is rarest. Six settings always run, and the parameters add a seventh at the origin.

# %% tags=["parameters"]
beta = 3.0  # smoothness on the seventh curve
gamma = 2.5  # tail exponent on the seventh curve
seed = 0
effort = 1.0

# %% tags=["hide-input"]
import itertools

import numpy as np

from minimaxlab import evidence as ev
from minimaxlab.numerics.holder import compute_holder_degree
from minimaxlab.numerics.lepski import select_level
from minimaxlab.numerics.quadrature import build_gauss_rule
from minimaxlab.overlap import Template
from minimaxlab.overlap.adaptive.joint import compute_proved_threshold, select_fit
from minimaxlab.overlap.adaptive.joint_simulator import JointSimulator
from minimaxlab.overlap.equal_cell.count_law import CountLaw
from minimaxlab.overlap.propensities import Radial
from minimaxlab.overlap.responses import Flat, Gaussian
from minimaxlab.overlap.simulator import Simulator

chapter = ev.Chapter(
    globals(),
    source="Remark 1",
    origin="ours",
    beta=ev.real(1.5, 3),
    gamma=ev.above_one(1.4, 4),
    seed=ev.SEED,
    effort=ev.EFFORT,
)

# %%
sd, least_beta, template = 0.1, 1.5, Template.wide(1, 2)
settings = list(itertools.product([1.5, 2, 2.5], [1.5, 2]))  # (β, γ)


def build_chirp(beta, amplitude=1):
    def evaluate_chirp(x):
        x = np.maximum(x[..., 0], 1e-300)
        return amplitude * x**beta * np.cos(2 * np.pi * np.log2(x))

    return evaluate_chirp


def build_simulator(response, gamma, n, points):
    """A simulator of every candidate's bias, noise and ‖w‖₂ at these points."""
    model = Radial([0], gamma), Gaussian(response, sd), template
    return JointSimulator(*model, least_beta=least_beta, n=n, points=points)


def compute_exponent(beta, gamma):
    return beta / (2 * beta + gamma / (gamma - 1))


# %% tags=["hide-input"]
plot_x = np.geomspace(2**-10, 1, 700)
sample = build_simulator(build_chirp(2), 2, 1e14, plot_x).draw(chapter.rng("picture"), 1)
plot_bounds = compute_proved_threshold(1e14) * sd * sample.unit_sd[:, 0]
fits = (sample.bias + sample.noise)[:, 0], plot_bounds
figure, (left, right) = ev.figure(2, height=2.9)
left.loglog(plot_x, abs(build_chirp(2)(plot_x[:, None])), color=ev.GREY, lw=1, label="response")
left.loglog(plot_x, abs(select_fit(*fits)), ".", ms=2, label="error")
left.set(xlabel="$x$", ylim=(1e-8, 1), title="Absolute values")
left.legend(loc="upper left")
right.semilogx(plot_x, select_level(*fits).level, ".", ms=3, label="selected")
right.axhline(len(sample.bias) - 1, color="black", lw=1, ls=":", label="finest candidate")
right.set(xlabel="$x$", ylim=(0, None), title="The level $j$")
right.legend(loc="lower right")
ev.show(
    figure,
    caption="One sample of size $10^{14}$, at $\\beta = \\gamma = 2$. The error is largest near"
    " the origin, where the oscillations are too small for the rule to detect.",
    alt="Oscillations that shrink towards zero, an error that peaks there, and the levels.",
)

# %% [markdown]
# ### The rate
#
# The fits at different levels share observations, so the simulator draws each sample once and fits every
# level from it. A dyadic mesh makes the risk oscillate in $\log n$, by far more than the logarithm that we
# are looking for. Choosing one $n$ per period would be circular, since the period depends on the rate under
# test. So we take powers of ten, and average over the response's amplitude instead.
#
# Dividing $H$ by $2^{\beta + D/2}$ moves the balance of bias and noise by exactly one level. We space 32
# amplitudes over that range, from a random start, and divide each loss by $H^{D/(2\beta+D)}$, which is how
# a rate depends on the Hölder radius. No logarithm enters this. The signs alternate, which reduces the
# Monte Carlo variance and leaves the risk unchanged. The table gives the power of $\log n/n$ that each risk
# follows.


# %%
def draw_amplitudes(rng, size, beta, gamma, count=32):
    """The amplitudes of each replication, each with the factor that divides its loss."""
    period, start = beta + gamma / (gamma - 1) / 2, rng.random((size, 1))
    for step in range(count):
        amplitude = 2 ** (-period * (start + step) / count)
        yield (-1) ** step * amplitude, amplitude ** (1 - 2 * compute_exponent(beta, gamma))


def simulate_losses(rng, size, simulator, beta, gamma, threshold):
    run = simulator.draw(rng, size)
    # A level that is not a candidate has NaN errors, which fmax and fmin ignore.
    s, b = threshold * sd * run.unit_sd, np.fmax.accumulate(np.abs(run.bias)[::-1])[::-1]
    relative_noise = np.fmax.reduce(np.abs(run.noise) / s)  # at most 1 on the noise event
    losses, ratio = [], 0  # ratio is the error over min (b + s), for the oracle inequality
    for amplitude, scale in draw_amplitudes(rng, size, beta, gamma):
        loss = np.abs(select_fit(amplitude * run.bias + run.noise, s))
        losses.append((loss / scale).max(axis=1))
        ratio = np.maximum(ratio, loss / np.fmin.reduce(np.abs(amplitude) * b + s))
    return {
        "loss": np.mean(losses, axis=0),
        "ratio": ratio.max(axis=1),
        "ratio on the event": np.where(relative_noise <= 1, ratio, 0).max(axis=1),
        "relative noise": relative_noise.max(axis=1),
    }


def run_experiment(setting, n, points, threshold=None):
    simulator = build_simulator(build_chirp(setting[0]), setting[1], n, points)
    arguments = simulator, *setting, threshold or compute_proved_threshold(n)
    count, batch_size = np.clip(2**15 // len(points), 28, 100), 1000 if len(points) == 1 else 4
    key = *setting, n, threshold, len(points)
    return chapter.replicate(simulate_losses, count, *arguments, key=key, batch=batch_size)


def build_grid(gamma, n):
    """A point in every cube of the finest mesh, and 32 in each dyadic interval of x."""
    cube_count = 2 ** CountLaw(Radial([0], gamma), template, least_beta).find_finest_level(n)
    return np.union1d(np.linspace(0, 1, cube_count + 1), 2 ** -np.arange(0, 12, 1 / 32))


def fit_exponent(rates, curve):
    return ev.slope(rates, [ev.mean(runs["loss"]) for runs in curve])


point_sizes, sup_sizes = 10.0 ** np.arange(8, 31, 2), 10.0 ** np.arange(9, 22, 3)
all_settings = list(dict.fromkeys([*settings, (beta, gamma)]))
point_runs = {s: [run_experiment(s, n, [0]) for n in point_sizes] for s in all_settings}
sup_runs = {s: [run_experiment(s, n, build_grid(s[1], n)) for n in sup_sizes] for s in settings}

# %% tags=["hide-input"]
experiments = {
    "point": ("At the origin, from n = 10⁸ to 10³⁰", point_sizes, point_runs),
    "supremum": ("In sup norm, from n = 10⁹ to 10²¹", sup_sizes, sup_runs),
}
true_powers = {s: compute_exponent(*s) for s in all_settings}
zero_gap, columns = ev.equals(0, tolerance=0.005), []
for name, (scope, n_grid, curves) in experiments.items():
    fit_powers = {s: fit_exponent(np.log(n_grid) / n_grid, curves[s]) for s in curves}
    columns.append(fit_powers)
    chapter.claim(
        f"rate_{name}",
        f"{scope}, the power of log n / n is β/(2β + D) on every curve (largest gap)",
        ev.largest(
            {s: abs(fit_powers[s] - true_powers[s]) for s in curves}, names=("beta", "gamma")
        ),
        zero_gap,
    )
    chapter.control(
        f"no_logarithm_{name}",
        f"{scope}, one of the six curves has that power of 1/n (smallest gap)",
        ev.smallest(
            abs(fit_exponent(1 / n_grid, curves[s]) - true_powers[s]) for s in settings
        ),
        zero_gap,
    )
table_rows = [
    (*map(str, s), *(c.get(s, "") for c in columns), true_powers[s]) for s in true_powers
]
ev.table(["β", "γ", "at the origin", "sup norm", "β/(2β + D)"], table_rows)

# %% tags=["hide-input"]
figure, (left, right) = ev.figure(2, height=3.9, sharey=True)
for axes, (_, n_grid, curves) in zip((left, right), experiments.values(), strict=True):
    for (setting, curve), marker in zip(curves.items(), "os^vDPX", strict=False):
        power = compute_exponent(*setting)
        scaled_risks = [
            ev.mean(curve[i]["loss"]) * (n / sd**2) ** power for i, n in enumerate(n_grid)
        ]
        factor = np.mean(np.array(scaled_risks, dtype=float) / np.log(n_grid) ** power)
        (line,) = axes.semilogx(n_grid, factor * np.log(n_grid) ** power, lw=0.8)
        legend = "({:g}, {:g})".format(*setting) if axes is left else None
        ev.plot(
            axes,
            n_grid,
            scaled_risks,
            marker=marker,
            ms=4,
            color=line.get_color(),
            label=legend,
        )
    axes.set(xlabel="sample size $n$", ylabel=r"risk over $(\sigma^2/n)^{\beta/(2\beta+D)}$")
left.set(title="At the origin", ylim=(0, None))
right.set(title="In sup norm")
figure.legend(loc="outside lower center", ncols=4, title=r"$(\beta, \gamma)$")
ev.show(
    figure,
    caption="The risk over Theorem 1's rate, which would be constant if adaptation had no cost."
    " The lines are multiples of $(\\log n)^{\\beta/(2\\beta+D)}$.",
    alt="Slowly rising points that follow slowly rising lines, in two panels.",
)

# %% [markdown]
# Two other estimators go through the same check. One is ours with $\tau$ fixed at 10, which shows that the
# logarithm comes from the estimator and not from the averaging. The other is the paper's, given a $\beta$
# that is wrong by a half. Its risk's oscillation depends on $n$ alone, so we take sizes at one phase. Too
# large a $\beta$ oversmooths, which shows at a large amplitude. Too small a $\beta$ is noisy, which shows
# at a small one.


# %%
def build_baseline(assumed_beta, beta, gamma, amplitude):
    """A simulator of the paper's estimator on a chirp, with smoothness `assumed_beta`."""
    model = Radial([0], gamma), Gaussian(build_chirp(beta, amplitude), sd)
    degree = compute_holder_degree(assumed_beta)
    return Simulator(*model, Template.wide(1, degree), beta=assumed_beta)


def compute_exponent_loss(assumed_beta, beta, gamma):
    amplitude, count = (0.3, 100) if assumed_beta > beta else (0.001, 1600)
    simulator = build_baseline(assumed_beta, beta, gamma, amplitude)
    n_grid = np.array([simulator.counts.compute_matched_size(level) for level in (3, 6, 9)])
    risks = [ev.mean(chapter.replicate(simulator.losses, count, n)) for n in n_grid]
    return compute_exponent(beta, gamma) - ev.slope(np.log(n_grid) / n_grid, risks)


fixed_runs = {s: [run_experiment(s, n, [0], 10) for n in point_sizes] for s in settings}
misspecified_cases = [
    (b + d, b, g) for b, g in settings for d in (-0.5, 0.5) if 1.5 <= b + d <= 2.5
]
exponent_losses = [compute_exponent_loss(*case) for case in misspecified_cases]

# %% tags=["hide-input"]
rates = np.log(point_sizes) / point_sizes
chapter.control(
    "frozen_threshold",
    "With τ fixed, one of the six curves still follows the rate at the origin (smallest gap)",
    ev.smallest(abs(fit_exponent(rates, fixed_runs[s]) - true_powers[s]) for s in settings),
    zero_gap,
)
chapter.control(
    "wrong_beta",
    "With β wrong by ½, the paper's estimator has the rate in one of 8 cases (smallest gap)",
    ev.smallest(exponent_losses),
    zero_gap,
)

# %% [markdown]
# ### The oracle inequality
#
# It is a statement about each sample, so we test it on every replication above, at every point and
# amplitude. The proof's $\tau$ is so large that the noise never comes near its bound. We therefore add
# runs with $\tau = 1$, on a chirp and on a constant response, in which the noise event often fails. We also
# search over the errors of two fits, in units of the finer one's $s$, with the least possible $b_j$.


# %%
def compute_oracle_ratio(coarse_error, fine_error, coarse_bound):
    errors, s = np.array([[coarse_error], [fine_error]]), np.array([[coarse_bound], [1]])
    b = np.maximum.accumulate((abs(errors) - s).clip(0)[::-1])[::-1]
    return abs(select_fit(errors, s)[0]) / max((b + s).min(), 1e-12)  # 0 for an exact fit


proved_runs = np.concatenate([*itertools.chain(*point_runs.values(), *sup_runs.values())])
constant_simulator = build_simulator(Flat(0), 2, 1e16, [0])
low_tau_runs = np.concatenate(
    [run_experiment(s, 1e11, build_grid(s[1], 1e11), threshold=1) for s in settings[::2]]
    + [chapter.replicate(simulate_losses, 4000, constant_simulator, 2, 2, 1, key=["flat"])]
)
on_event = ev.numerical(np.append(proved_runs, low_tau_runs)["ratio on the event"].max())
off_event = ev.numerical(low_tau_runs["ratio"].max())
errors = {"coarse_error": ev.real(0, 10), "fine_error": ev.real(-10, 10)}
worst_case = ev.search_maximum(compute_oracle_ratio, errors | {"coarse_bound": ev.real(0, 2)})

# %% tags=["hide-input"]
prefix = "The error over min (b + s) is"
chapter.claim("oracle", f"{prefix} at most 4 on the noise event", on_event, ev.at_most(4))
chapter.claim("four_attained", f"{prefix} 4 at worst", worst_case, ev.equals(4, 0.002))
chapter.control("oracle_halved", f"{prefix} at most 2 on the event", on_event, ev.at_most(2))
chapter.control("smaller_factor", f"{prefix} 3.9 at worst", worst_case, ev.at_most(3.9))
chapter.control("oracle_without_event", f"{prefix} always at most 4", off_event, ev.at_most(4))
max_noise = ev.numerical(proved_runs["relative noise"].max())
chapter.measure("noise_share", "With the proof's τ, the largest noise over s", max_noise)

# %% [markdown]
# ### The cost of adaptation
#
# We compare with two estimators that know more, at $\beta = 2.5$ and $\gamma = 2$. An *oracle* knows the
# response, and takes the level with the least mean squared error at the origin. The paper's estimator knows
# $\beta$, and we score it in sup norm. Its count rule ignores the amplitude, so we try a small one, which
# suits it, and a large one. Besides the proof's $\tau$, between 9 and 24 here, we try the practical
# $\tau = 1$.


# %%
def get_thresholds(n):
    return {"proved": compute_proved_threshold(n), "practical": 1}


def compare_with_oracle(rng, size, n):
    run = build_simulator(build_chirp(2.5), 2, n, [0]).draw(rng, size)
    losses = dict.fromkeys(["proved", "practical", "oracle"], 0)
    for amplitude, scale in draw_amplitudes(rng, size, 2.5, 2, count=8):
        bias, noise_sd = amplitude * run.bias, sd * run.unit_sd
        best_level = np.nanargmin(np.hypot(bias, noise_sd), axis=0, keepdims=True)
        errors = (bias + run.noise) / scale
        losses["oracle"] += abs(np.take_along_axis(errors, best_level, 0)).ravel()
        for name, tau in get_thresholds(n).items():
            losses[name] += abs(select_fit(errors, tau * noise_sd / scale)).ravel()
    return losses


def simulate_sup_losses(rng, size, n, amplitude):
    run = build_simulator(build_chirp(2.5, amplitude), 2, n, build_grid(2, n)).draw(rng, size)
    return {
        name: abs(select_fit(run.bias + run.noise, tau * sd * run.unit_sd)).max(axis=1)
        for name, tau in get_thresholds(n).items()
    }


def compare_with_paper(n, amplitude):
    losses = chapter.replicate(simulate_sup_losses, 100, n, amplitude)
    baseline = build_baseline(2.5, 2.5, 2, amplitude)
    paper_risk = ev.mean(chapter.replicate(baseline.losses, 400, n))
    return {name: ev.ratio(ev.mean(losses[name]), paper_risk) for name in get_thresholds(n)}


cost_sizes = 10.0 ** np.arange(5, 16)
oracle_runs = [chapter.replicate(compare_with_oracle, 3000, n) for n in point_sizes]
paper_ratios = {H: [compare_with_paper(n, H) for n in cost_sizes] for H in (0.01, 0.3)}

# %% tags=["hide-input"]
labels = {"proved": "the proof's τ", "practical": "τ = 1"}
oracle_ratios = {
    name: [ev.function_of_means(np.divide, runs[name], runs["oracle"]) for runs in oracle_runs]
    for name in labels
}
chapter.claim(
    "cost_grows",
    "At the origin, the risk over the oracle's grows as log n to the power β/(2β + D)",
    ev.slope(np.log(point_sizes), oracle_ratios["proved"]),
    ev.equals(compute_exponent(2.5, 2), tolerance=0.06),
)
for name, label in labels.items():
    chapter.measure(
        f"oracle_cost_{name}",
        f"With {label}, the risk at the origin over the oracle's, at n = 10⁸",
        oracle_ratios[name][0],
    )
    chapter.measure(
        f"cost_{name}",
        f"With {label}, the sup-norm risk over the paper's estimator's (maximum over n and H)",
        ev.largest(ratios[name] for ratios in itertools.chain(*paper_ratios.values())),
    )

# %% tags=["hide-input"]
figure, (left, right) = ev.figure(2, height=3.6)
for (name, label), marker, colour in zip(labels.items(), "os", (ev.BLUE, ev.RED), strict=True):
    style = {"marker": marker, "ms": 4, "color": colour, "linestyle": "-"}
    ev.plot(left, point_sizes, oracle_ratios[name], label=label, **style)
    ev.plot(right, cost_sizes, [ratios[name] for ratios in paper_ratios[0.01]], **style)
    style |= {"linestyle": ":", "mfc": "white", "label": f"{label}, $H = 0.3$"}
    ev.plot(right, cost_sizes, [ratios[name] for ratios in paper_ratios[0.3]], **style)
for axes in (left, right):
    axes.axhline(1, color="black", lw=1)
    axes.set(xscale="log", xlabel="sample size $n$", ylabel="ratio of risks")
left.set(ylim=(0, None), title="Over the oracle, at the origin")
right.set(yscale="log", title="Over the paper's estimator")
right.set_yticks([0.1, 0.3, 1, 3, 10], labels=[0.1, 0.3, 1, 3, 10])
figure.legend(loc="outside lower center", ncols=2)
ev.show(
    figure,
    caption="The cost of not knowing $\\beta$. Most of it is the proof's constant. In the"
    " second panel both estimators' risks oscillate, and solid lines are for $H = 0.01$.",
    alt="A high, rising ratio for the proved threshold, and a far lower one for the practical.",
)

# %% [markdown]
# ### The constant
#
# A slope says nothing about constants. So we also derive the risk at the origin without simulation, from
# population least squares. Level $j$ is level 0 rescaled: its bias is multiplied by $h^\beta$, and its
# counts by $h^D$. The same counts predict the finest candidate, which is step 1 of the estimator.


# %% tags=["hide-input"]
def derive_risk(beta, gamma, n):
    nodes, weights = build_gauss_rule(20)
    z = np.array([[1 / 4], [1 / 2], [3 / 4]]) + template.eta * (nodes - 1 / 2)
    mass = z ** (1 / (gamma - 1)) * weights * template.eta
    design = np.vander(z.ravel(), 3, increasing=True)
    conditional_mass = (mass / mass.sum(axis=1, keepdims=True)).ravel()
    w = np.linalg.solve(design.T * conditional_mass @ design, design.T)[0] * conditional_mass
    D, h, losses = gamma / (gamma - 1), 2.0 ** -np.arange(30), []
    s = sd * np.sqrt(8 * np.log(n) * (w**2 / mass.ravel()).sum() / (n * h**D))
    for H in 2 ** (-(beta + D / 2) * (np.arange(400) + 0.5) / 400):
        bias = w @ build_chirp(beta, H)(z.reshape(-1, 1)) * h**beta
        A = np.triu(np.abs(bias[:, None] - bias) - s[:, None] - s).max(axis=1).clip(0)
        losses.append(abs(bias[np.argmin(A + 2 * s)]) / H ** (D / (2 * beta + D)))
    return np.mean(losses)


def draw_feasibility(rng, size, n):
    run = build_simulator(Flat(0), 2, n, [0]).draw(rng, size)
    return np.isfinite(run.unit_sd[5:, :, 0]).any(axis=0)


final_runs = {s: point_runs[s][-1] for s in all_settings}
final_runs[1.7, 2.6] = run_experiment((1.7, 2.6), 1e30, [0])
gaps = {s: abs(ev.mean(r["loss"]) / derive_risk(*s, 1e30) - 1) for s, r in final_runs.items()}
chapter.claim(
    "level",
    "At n = 10³⁰, each curve's risk at the origin is the derived one (largest relative gap)",
    ev.largest(gaps, names=("beta", "gamma")),
    ev.equals(0, tolerance=0.03),
)
critical_size = 2 ** (5 * (2 * least_beta + 2)) / (template.eta / 4)  # n·η·h²/4 = h^(−2β)
chapter.claim(
    "candidates",
    "Level 5 is a candidate half of the time when its smallest mean count is the threshold",
    ev.proportion(chapter.replicate(draw_feasibility, 20_000, critical_size)),
    ev.equals(0.5, tolerance=0.04),
)

# %% [markdown]
# ## Verdicts

# %%
chapter.verdicts()

# %% [markdown]
# ## How tight is it?
#
# The power of the logarithm is exact for this estimator, and
# [no estimator for the whole range](price_of_adaptation.ipynb) has a lower one at any
# $\beta < \beta_{\max}$. The 4 in the oracle inequality is attained. The constant in $\tau$ is
# conservative: the noise never reached two thirds of its bound, and $\tau = 1$ has several times less error
# on our chirps.
#
# Adaptation can also help. The paper's count rule balances noise against a bias of $h^\beta$, whatever the
# Hölder radius. Our rule estimates the bias, and so at the large amplitude it is usually the better one.
#
# ## What breaks without a hypothesis
#
# The threshold must grow. With a fixed $\tau$, noise alone sometimes makes the rule select the finest
# mesh, so that its risk on a smooth response falls only at the rate of $\beta_{\min}$. The first exercise
# shows this. Understating $\sigma$ is the same as lowering $\tau$.
#
# ## What the numbers do not show
#
# We tried one family of laws, in one dimension. Each risk is an average over amplitudes, and the risk at
# any one amplitude oscillates about it. The supremum is taken on a grid. The simulator rounds covariates to
# three points in each piece of a microcell, and the tests compare it with real samples only at small $n$.
# We searched two levels only. We do not know whether any estimator avoids the logarithm at $\beta_{\max}$.
#
# ## Things to try
#
# :::{exercise}
# :label: joint-adaptation-fixed
# If $\tau = 1$ has less error, why not always use it? Compare it with the proof's $\tau$ at the origin, on
# a constant response, at $n = 10^{30}$.
# :::
#
# :::{solution} joint-adaptation-fixed
# :class: dropdown
# With the proof's $\tau$ the rule stays at level 0, and its error is of order $n^{-1/2}$. With $\tau = 1$
# it selects the finest mesh in a few samples per thousand, and its risk is thousands of times as large.
#
# ```python
# null = build_simulator(Flat(0), 2, 1e30, [0]).draw(np.random.default_rng(0), 20_000)
# high_s, low_s = (tau * sd * null.unit_sd for tau in (compute_proved_threshold(1e30), 1))
# assert not select_level(null.noise, high_s).level.any()
# assert 0.001 < (select_level(null.noise, low_s).level == len(low_s) - 1).mean() < 0.01
# high_risk, low_risk = (abs(select_fit(null.noise, s)).mean() for s in (low_s, high_s))
# assert high_risk > 2000 * low_risk
# ```
# :::
#
# :::{exercise}
# :label: joint-adaptation-radius
# The experiment divides each loss by $H^{D/(2\beta+D)}$. Derive that power, by balancing a bias of
# $H h^\beta$ against the noise bound. By how much does the risk fall when $H$ is divided by
# $2^{\beta + D/2}$?
# :::
#
# :::{solution} joint-adaptation-radius
# :class: dropdown
# The noise bound is proportional to $h^{-D/2}$, so the balance has $h^{\beta + D/2} \propto 1/H$, and the
# error $h^{-D/2}$ is proportional to $H^{D/(2\beta+D)}$. The division doubles $h$, and divides the risk
# by $2^{D/2}$, which is 2 at $\gamma = 2$.
#
# ```python
# run = build_simulator(build_chirp(2), 2, 1e20, [0]).draw(np.random.default_rng(0), 4000)
# noise_bounds = compute_proved_threshold(1e20) * sd * run.unit_sd
# risks = [abs(select_fit(H * run.bias + run.noise, noise_bounds)).mean() for H in (1, 1 / 8)]
# assert abs(risks[0] / risks[1] - 2) < 0.05
# ```
# :::
