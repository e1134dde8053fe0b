"""What would decide a claim whose verdict is inconclusive."""

from dataclasses import replace

from minimaxlab.evidence.claims import Claim


def suggest_remedy(claim: Claim, effort: float | None) -> str:
    """One or two sentences for the author. `effort` is None if the chapter has no such parameter."""
    observed, requirement = claim.observed, claim.requirement
    more_replications = "Add replications" if effort is None else "Raise `effort`"
    if requirement.judge(replace(observed, open_ends=frozenset())) == "refuted":
        return (
            "A search cannot show that no point reaches the target: raise `evaluations` to find"
            " one, or use ev.certify_maximum or ev.certify_minimum"
        )
    if (effort is not None and effort < 1) or observed.limitation == "few_replications":
        return f"{more_replications} for narrower intervals"
    if observed.is_nan:
        return "The observation is undefined: look for a NaN, an infinity or a division by zero"
    if observed.limitation == "no_variance":
        return (
            "The replications are all equal, so they give no interval: state a deterministic value"
            " with ev.numerical, or pass an event as booleans"
        )
    if observed.limitation == "heavy_tail":
        return (
            "The replications seem to have infinite variance, so no run is long enough:"
            " use ev.quantile, or a truncated mean"
        )
    if observed.scope == "certified":
        return (
            "The enclosure contains the target: lower the certificate's `tolerance`, or give the"
            " requirement a larger one if the bound is attained"
        )
    is_simulated = observed.evidence == "monte_carlo"
    if requirement.tolerance:
        if is_simulated:
            return f"{more_replications} for narrower intervals"
        return "The numerical error exceeds the margin: compute the value more accurately"
    if requirement.relation == "equals":
        return "An interval cannot equal one number: give the requirement a tolerance"
    margin = abs(float(observed) - float(requirement.target))
    if is_simulated and not margin < 2 * (observed.standard_error or 0):
        return f"{more_replications}, or give a tolerance if the bound is attained"
    return (
        "The bound seems attained, and then no precision decides it: give the requirement a"
        " tolerance. If it is not attained, the interval must be narrower"
    )
