# %% [markdown]
# # Real data: NSW and NHEFS
#
# *One study that must change the question, and one that answers it*
#
# When a jobs programme is compared with a general survey, overlap fails, and the estimator raises an error
# instead of giving an average effect. The effect on the participants can still be estimated, and is close
# to a randomised trial's. In a second study overlap is good, and smokers who quit gained about three
# kilograms more than similar smokers who did not.
#
# This chapter uses the book's estimators as you would, in a few lines a study. It tests no theorem.
# Near the end there is a cell for your own data.
#
# ## The data
#
# All three tables come from the `causaldata` package of
# [Huntington-Klein (n.d.)](../../book/bibliography.md).
#
# **NSW** is the National Supported Work Demonstration, a randomised trial of a jobs programme. **CPS** is
# a comparison group from the Current Population Survey. The package takes them from
# [LaLonde (1986)](../../book/bibliography.md) and
# [Dehejia and Wahba (1999)](../../book/bibliography.md), as they are used in
# [Cunningham (2021)](../../book/bibliography.md). The outcome is earnings in 1978.
#
# **NHEFS** is the National Health and Nutrition Examination Survey Data I Epidemiologic Follow-up
# Study, which the package credits to the CDC. We use the complete cases of the extract in
# [Hernán and Robins (2020)](../../book/bibliography.md). The subjects are smokers, the treatment is
# quitting, and the outcome is the weight gained from 1971 to 1982.

# %% tags=["parameters"]
seed = 0
effort = 1.0

# %% tags=["hide-input"]
import textwrap

import pandas as pd
from causaldata import cps_mixtape, nhefs_complete, nsw_mixtape
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from minimaxlab import evidence as ev
from minimaxlab.estimators import EffectProjection, OverlapError, ResponseCurve
from minimaxlab.moments import effect_on_treated

chapter = ev.Chapter(
    globals(), source="Real data", origin="ours", seed=ev.SEED, effort=ev.EFFORT
)

# %% [markdown]
# ## NSW against CPS: no overlap, and a better estimand
#
# Discard the trial's own controls, and compare its participants with the survey. What would the
# programme do for everyone in this table?

# %%
trial, cps = nsw_mixtape.load_pandas().data, cps_mixtape.load_pandas().data
nsw = pd.concat([trial[trial.treat == 1], cps], ignore_index=True)
covariates = ["age", "educ", "black", "hisp", "marr", "nodegree", "re74", "re75"]

try:
    EffectProjection().fit(nsw[covariates], nsw.re78, treated=nsw.treat)
except OverlapError as error:
    is_unmatched = error.affected
    print(textwrap.fill(str(error), 80))

# %% [markdown]
# Most people in the survey resemble no participant, so only extrapolation could say what the programme
# would do for them. The converse is far easier: nearly every participant has a match in the survey.
# `estimand="treated"` asks what the programme did for them. Their earnings without it are a mean under
# covariate shift, with the survey as the source and the participants as the target. So `effect_on_treated`,
# which calls `plug_in`, gives a second estimate. The trial estimates the same effect, by randomisation.

# %%
participants = EffectProjection(estimand="treated")
participants.fit(nsw[covariates], nsw.re78, treated=nsw.treat)
adjusted = effect_on_treated(nsw[covariates], nsw.re78, nsw.treat)
randomised = EffectProjection(outcome_model=LinearRegression()).fit(
    trial[covariates], trial.re78, treated=trial.treat, propensity=trial.treat.mean()
)
unadjusted = nsw.re78[nsw.treat == 1].mean() - cps.re78.mean()

# %% tags=["hide-input"]
estimates = {
    "the trial": randomised.average_,
    "the survey, by EffectProjection": participants.average_,
    "the survey, by effect_on_treated": adjusted,
}
ev.table(
    ["compared with", "effect, dollars", "95% interval"],
    [
        (name, f"{fit.value:,.0f}", f"{fit.low:,.0f} to {fit.high:,.0f}".replace("-", "−"))
        for name, fit in estimates.items()
    ]
    + [("the survey, unadjusted", f"{unadjusted:,.0f}".replace("-", "−"), "")],
)
chapter.measure(
    "unmatched",
    "Fraction of NSW and CPS observations with almost no counterpart in the other arm",
    ev.numerical(is_unmatched.mean()),
)
chapter.measure(
    "observed",
    "The effect on participants, from the survey, dollars",
    ev.numerical(participants.average_.value),
)
chapter.measure(
    "randomised", "The effect, from the trial, dollars", ev.numerical(randomised.average_.value)
)

# %% [markdown]
# Adjustment turns a large loss into a gain near the trial's. But the intervals are wide, and the
# estimates share their participants, so they agree more closely than independent ones would.
#
# ### Should we trust it?
#
# Without a trial, we would rely on four diagnostics. Overlap: do untreated people occur at every
# propensity where participants do? Balance: after weighting, do the two arms have the same means?

# %%
balance = participants.compute_balance()

figure, (overlap_axes, balance_axes) = ev.figure(2, height=3.6)
participants.plot_overlap(ax=overlap_axes)
balance_axes.axvspan(-0.1, 0.1, color="0.9")
balance_axes.plot(balance.before, balance.index, "o", label="before weighting")
balance_axes.plot(balance.after, balance.index, "D", label="after")
balance_axes.set(xlabel="standardised difference in means")
balance_axes.legend()
ev.show(
    figure,
    caption="First: few survey members have a high propensity, so each gets a large weight."
    " Second: weighting removes most of the imbalance. The shaded range is ±0.1.",
    alt="Histograms of the propensity in each arm, and each covariate's standardised"
    " difference before and after weighting.",
)

# %% [markdown]
# Fit: how well do the models predict observations that they were not fitted to? Influence: how far would
# the estimate move without one observation?

# %%
print(participants.evaluate_models().round(2), end="\n\n")
print(participants.find_influential_rows(3).round(2))

# %% [markdown]
# The covariates explain about half the variance of untreated earnings. They do not predict the
# participants' earnings, but this estimand does not use that prediction. An area under the ROC curve (auc)
# near 1 confirms that the two samples are very different. One participant with high earnings moves the
# estimate by about 300 dollars.
#
# ## NHEFS: a curve and an effect
#
# How much does a quitter gain, given their weight in 1971? `ResponseCurve` needs no tuning, but its
# confidence band needs a bound on the curvature, which data can refute and never confirm. We assume
# 0.01: over 10 kg of starting weight, the slope changes by at most 0.1.
#
# That curve describes those who chose to quit. For the *effect* of quitting, `EffectProjection`
# adjusts for eight columns, and then projects the effect on functions of age.

# %%
nhefs = nhefs_complete.load_pandas().data
baseline = nhefs[["age", "wt71", "smokeintensity", "smokeyrs", "school", "ht", "sex", "race"]]

curve = ResponseCurve().fit(nhefs[["wt71"]], nhefs.wt82_71, treated=nhefs.qsmk)
quit_effect = EffectProjection(on=["age"]).fit(baseline, nhefs.wt82_71, treated=nhefs.qsmk)
print(quit_effect.summary().round(2).to_string(na_rep=""))

# %% [markdown]
# Quitters gained weight in every quartile of age. The last row tests whether the four effects are equal,
# and does not reject. That is no evidence of a constant effect: the band below shows what remains possible.

# %% tags=["hide-input"]
figure, (left, right) = ev.figure(2, height=3.6)
curve.plot(curvature=0.01, ax=left)
quit_effect.plot(ax=right)
left.set(xlabel="weight in 1971, kg", ylabel="a quitter's gain, kg", ylim=(-12, 32))
right.set(ylabel="effect of quitting, kg", ylim=(-8, 14))
right.legend(loc="upper left")
ev.show(
    figure,
    caption="The bands exceed the axes among the heaviest and the oldest, who are few."
    " Second: the effect by age, whose band contains a constant effect.",
    alt="Two curves with confidence bands, each above a histogram of its observations.",
)

# %% [markdown]
# ### Does the adjustment work here?
#
# The true effect is unknown, so we simulate a known one. Keep the real covariates and treatments, and
# replace the outcomes. The simulated gain falls with age, and quitters are older, so age is a confounder.
# As a control, we adjust for the other seven columns only. The models here are linear, for speed.

# %%
linear_models = {
    "outcome_model": LinearRegression(),
    "propensity_model": make_pipeline(StandardScaler(), LogisticRegression(tol=1e-10)),
}
true_effect = 3 + (nhefs.wt71 - 70) / 10  # each person's effect


def simulate_errors(rng):
    gain = 20 - nhefs.age / 2 + nhefs.qsmk * true_effect + rng.normal(0, 0.5, len(nhefs))
    effect = EffectProjection(cv=2, **linear_models)
    tables = {"all eight": baseline, "without age": baseline.drop(columns="age")}
    return {
        name: effect.fit(x, gain, treated=nhefs.qsmk).average_.value - true_effect.mean()
        for name, x in tables.items()
    }


runs = chapter.repeat(simulate_errors, 50)

# %% [markdown]
# On the real outcomes we also compare with another library. DoubleML 0.11.4, given those models and
# the folds below, reports 3.360696 with standard error 0.536670.

# %%
same_folds = EffectProjection(cv=KFold(5, shuffle=True, random_state=7), **linear_models)
linear_average = same_folds.fit(baseline, nhefs.wt82_71, treated=nhefs.qsmk).average_

# %% tags=["hide-input"]
unbiased = ev.equals(0, tolerance=0.15)
chapter.claim(
    "planted",
    "On the real design, the simulated average effect is recovered (mean error, kg)",
    ev.mean(runs["all eight"]),
    unbiased,
)
chapter.control(
    "without_age",
    "It is recovered without adjusting for age",
    ev.mean(runs["without age"]),
    unbiased,
)
chapter.claim(
    "doubleml",
    "The average and its standard error agree with DoubleML's (larger difference, kg)",
    ev.numerical(
        max(abs(linear_average.value - 3.360696), abs(linear_average.standard_error - 0.536670))
    ),
    ev.equals(0, tolerance=1e-6),
)
chapter.measure(
    "quitting", "The average effect of quitting, kg", ev.numerical(quit_effect.average_.value)
)

# %% [markdown]
# The estimate from the survey came from `plug_in`, with its default models.
#
# :::{admonition} What `plug_in` does by default
# :class: dropdown
#
# 1. **Folds.** Shuffle the observations with seed 0, and assign each group in turn to five folds. Each
#    observation is predicted by models fitted to the other four folds.
# 2. **Terms.** Stepwise selection chooses among powers, hinges and steps of single columns, and
#    their products. A term must be more significant when it had more competitors.
# 3. **Outcome.** Ridge regression fits those terms, a slope for every column, and a Gaussian process on
#    the columns that matter most. The [manual](../../book/guide/models.md) has the details.
# 4. **Weights.** A logistic regression of that form ranks the observations, and isotonic regression groups
#    them into strata. A weight is its stratum's fraction of the target over its fraction of the $n$ source
#    observations. It is clipped at $T = nc$, where $c$ is the target mass that this truncates.
# 5. **Interval.** Student's, at 95%, with Satterthwaite's degrees of freedom. Each side is widened by
#    $c$ times the largest of three scales: the outcome's standard deviation, the residuals', and the
#    distance that the fit extrapolates.
# :::

# %% [markdown]
# ## What the numbers do not show
#
# Each estimate from observational data is an effect only if the covariates include every confounder. No
# interval allows for one that is missing, as the control above shows, and NHEFS has no trial to check
# against. The curve's band is only as good as the curvature assumed. The effect's band assumes a
# smooth effect, with no jump or narrow peak that the sample is too small to show.
#
# ## Your own data
#
# Change this one cell. The columns can be numbers on any scale, or categories. No verdict depends on
# it. As it stands, it fits the effect of quitting as a straight line in starting weight, for each sex.
# The lines level off among the very heaviest.

# %%
frame = nhefs  # or pd.read_csv("your_file.csv")
confounders = ["age", "wt71", "smokeyrs", "sex", "exercise"]
# Omit basis_size for a smooth curve. For clustered data, pass groups= to fit.
projection = EffectProjection(on=["wt71", "sex"], basis_size=4)
projection.fit(frame[confounders], frame["wt82_71"], treated=frame["qsmk"])

figure, axes = ev.figure()
projection.plot(ax=axes)
axes.legend(loc="upper left", ncols=2)
ev.show(
    figure,
    caption="; ".join(str(projection.average_).splitlines()).capitalize() + ".",
    alt="The effect's projection and confidence band, above a histogram of the smaller arm.",
)

# %% [markdown]
# ## Verdicts

# %%
chapter.verdicts()

# %% [markdown]
# ## Things to try
#
# :::{exercise}
# :label: real-data-trim
# The error suggests a second alternative, `trim=0.1`. Try it. Whose effect is that?
# :::
#
# :::{solution} real-data-trim
# :class: dropdown
# That of the few hundred people who could well have been in either group. They are under 5% of the
# sample, and they leave out some participants, so it is not quite the trial's question.
#
# ```python
# trimmed = EffectProjection(trim=0.1).fit(nsw[covariates], nsw.re78, treated=nsw.treat)
# is_retained = pd.notna(trimmed.scores_)
# assert 200 < is_retained.sum() < 0.05 * len(nsw)
# assert not is_retained[nsw.treat == 1].all()
# ```
# :::
#
# :::{exercise}
# :label: real-data-ball
# Treat the trial's propensity as known, and suppose that nobody could earn over 65,000 dollars. How
# much wider is the interval that is exact at every sample size?
# :::
#
# :::{solution} real-data-ball
# :class: dropdown
# About five times, and it includes zero. It must allow for rare large earnings that 445 observations
# would not have shown, and it uses a third of the sample to train its models.
#
# ```python
# ball = randomised.ball(outcome_range=(0, 65_000))
# asymptotic_margin = randomised.average_.high - randomised.average_.value
# assert 4 < ball.radius / asymptotic_margin < 6
# assert ball.band(trial[covariates]).low[0] < 0
# ```
# :::
#
# :::{exercise}
# :label: real-data-confounded
# Adjust the survey for age and education alone. Does anything warn you?
# :::
#
# :::{solution} real-data-confounded
# :class: dropdown
# No. The overlap looks better, and the interval lies wholly below zero. Dropping a confounder is the
# easiest way to improve weak overlap, and the worst.
#
# ```python
# confounded = effect_on_treated(nsw[["age", "educ"]], nsw.re78, nsw.treat)
# assert confounded.effective_sample_size > adjusted.effective_sample_size
# assert confounded.high < 0
# ```
# :::
