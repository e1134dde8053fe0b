"""Claims, verdicts, replications and the house style. This package knows no source."""

from minimaxlab.evidence.chapter import Chapter
from minimaxlab.evidence.claims import Claim, Requirement, at_least, at_most, between, equals
from minimaxlab.evidence.comparisons import difference, ratio, slope
from minimaxlab.evidence.display.figures import (
    BLUE,
    GREEN,
    GREY,
    ORANGE,
    PURPLE,
    RED,
    SKY,
    figure,
    plot,
    show,
    slider,
)
from minimaxlab.evidence.display.outputs import table
from minimaxlab.evidence.domains.certification import certify_maximum, certify_minimum
from minimaxlab.evidence.domains.search import search_maximum, search_minimum
from minimaxlab.evidence.errors import BadParameter, OutOfOrder, UnexpectedVerdict
from minimaxlab.evidence.estimates import Estimate, exact, largest, numerical, refined, smallest
from minimaxlab.evidence.inference import (
    function_of_means,
    mean,
    proportion,
    quantile,
    root_mean_square,
)
from minimaxlab.evidence.parameters import EFFORT, SEED, above_one, one_of, real, whole

__all__ = [
    "BLUE",
    "EFFORT",
    "GREEN",
    "GREY",
    "ORANGE",
    "PURPLE",
    "RED",
    "SEED",
    "SKY",
    "BadParameter",
    "Chapter",
    "Claim",
    "Estimate",
    "OutOfOrder",
    "Requirement",
    "UnexpectedVerdict",
    "above_one",
    "at_least",
    "at_most",
    "between",
    "certify_maximum",
    "certify_minimum",
    "difference",
    "equals",
    "exact",
    "figure",
    "function_of_means",
    "largest",
    "mean",
    "numerical",
    "one_of",
    "plot",
    "proportion",
    "quantile",
    "ratio",
    "real",
    "refined",
    "root_mean_square",
    "search_maximum",
    "search_minimum",
    "show",
    "slider",
    "slope",
    "smallest",
    "table",
    "whole",
]
