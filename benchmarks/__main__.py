"""Print the performance page's tables, as Markdown. Run it on a machine that is otherwise idle."""

from benchmarks import certification, chapters, effect, estimators, intervals, moments, search
from benchmarks.command import print_tables

SECTIONS = {
    "estimators": estimators.compare_with_peers,
    "scaling": estimators.measure_scaling,
    "templates": estimators.time_wide_templates,
    "simulator": estimators.time_simulator,
    "coverage": moments.measure_coverage,
    "plug-in": moments.measure_timing,
    "intervals": intervals.measure_intervals,
    "search": search.measure_misses,
    "search-true": search.measure_true_versions,
    "certification": certification.compare_with_bisection,
    "start": chapters.measure_start_up,
    "chapters": chapters.measure_chapters,
    "build": chapters.measure_builds,
}
# The first needs DoubleML, and the others several minutes.
ON_REQUEST = {
    "effect": effect.measure_speed,
    "effect-coverage": effect.measure_coverage,
    "effect-placebos": effect.measure_placebos,
}

print_tables("benchmarks", __doc__, SECTIONS, ON_REQUEST)
