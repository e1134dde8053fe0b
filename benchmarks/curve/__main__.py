"""Print the tables of the manual's page on ResponseCurve, as Markdown."""

from benchmarks.command import print_tables
from benchmarks.curve import accuracy, coverage, speed

SECTIONS = {
    "suite": accuracy.compare_first_suite,
    "second": accuracy.compare_second_suite,
    "third": accuracy.compare_third_suite,
    "coverage": coverage.compare_coverage,
    "harder": coverage.measure_coverage_by_noise,
    "speed": speed.compare_speed,
    "scaling": speed.measure_scaling,
}

print_tables("benchmarks.curve", __doc__, SECTIONS)
