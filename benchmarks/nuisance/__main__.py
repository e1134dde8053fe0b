"""Print the tables of the manual's page on the default models, as Markdown."""

from functools import partial

from benchmarks.command import print_tables
from benchmarks.nuisance import accuracy, scaling
from benchmarks.nuisance.designs import PUBLISHED
from benchmarks.nuisance.irrelevant import IRRELEVANT

SECTIONS = {
    "published": partial(accuracy.compare_simulated, PUBLISHED),
    "irrelevant": partial(accuracy.compare_simulated, IRRELEVANT),
    "acic": accuracy.compare_acic,
    "scaling": scaling.measure_scaling,
}

print_tables("benchmarks.nuisance", __doc__, SECTIONS, {"ihdp": accuracy.compare_ihdp})
