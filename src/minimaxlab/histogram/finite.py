"""Laws with finitely many outcomes, whose samples can be enumerated. Fractions stay exact."""

import itertools
import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple, Self

from minimaxlab.histogram.occupancy import Number
from minimaxlab.histogram.risk import Cell
from minimaxlab.validation.scalars import check_integer

MAX_SAMPLES = 10**6


class Observation(NamedTuple):
    """One value of (X, Y): its probability, labels for X and for its cell, and Y."""

    probability: Number
    point: int
    cell: int
    y: Number


Sample = tuple[Observation, ...]


def estimate_cell_mean(responses: Sequence[Number], *, default: Number) -> Number:
    """The source's definition: the average clipped to [0, 1], or the default if there is none."""
    if not responses:
        return default
    cell_mean = sum(responses) / Fraction(len(responses))
    return min(max(cell_mean, 0), 1)


class PartitionLaw:
    """A law of (X, Y) together with a partition. Outcomes of probability 0 are dropped.

    `regression` maps each point to g(x) = E[Y | X = x], and `cells` maps the label of each cell of
    positive mass to its `Cell`.
    """

    def __init__(self, outcomes: Iterable[Observation]) -> None:
        self.outcomes = [outcome for outcome in outcomes if outcome.probability != 0]
        masses = [outcome.probability for outcome in self.outcomes]
        if not (math.isclose(sum(masses), 1) and all(mass > 0 for mass in masses)):
            raise ValueError(
                "the probabilities of outcomes must be non-negative and sum to 1;"
                f" got minimum {min(masses, default=0)} and sum {sum(masses)}"
            )
        self.regression = {
            point: _ConditionalLaw([o for o in self.outcomes if o.point == point]).compute_mean(
                lambda o: o.y
            )
            for point in {outcome.point for outcome in self.outcomes}
        }
        self.cells = {k: self._summarize_cell(k) for k in sorted({o.cell for o in self.outcomes})}

    @classmethod
    def from_bernoulli(
        cls, masses: Iterable[Number], regression: Iterable[Number], cells: Iterable[int]
    ) -> Self:
        """Points with these masses, values of g and cell labels, and Y ~ Bernoulli(g(X))."""
        return cls(
            Observation(mass * probability, point, cell, y)
            for point, (mass, g, cell) in enumerate(zip(masses, regression, cells, strict=True))
            for y, probability in [(0, 1 - g), (1, g)]
        )

    @classmethod
    def build_example(cls) -> Self:
        """Five points of unequal mass in three cells. The last point and cell have mass 0."""
        regression = map(Fraction, ["1/5", "3/5", "1/2", "9/10", "1/3"])
        masses = [Fraction(tenths, 10) for tenths in (1, 2, 3, 4, 0)]
        return cls.from_bernoulli(masses, regression, [0, 0, 1, 1, 2])

    def enumerate_samples(
        self, m: int, *, ordered: bool = False
    ) -> Iterator[tuple[Number, Sample]]:
        """Every sample of m independent draws, with its probability.

        Unless `ordered`, samples that differ only in their order are merged into one.
        """
        m, outcome_count = check_integer(m, "m", minimum=0), len(self.outcomes)
        if (outcome_count**m if ordered else math.comb(outcome_count + m - 1, m)) > MAX_SAMPLES:
            raise ValueError(f"m={m} gives more than {MAX_SAMPLES:,} samples to enumerate")
        if ordered:
            for sample in itertools.product(self.outcomes, repeat=m):
                yield math.prod(outcome.probability for outcome in sample), sample
            return
        for indices in itertools.combinations_with_replacement(range(outcome_count), m):
            permutation_count = math.factorial(m) // math.prod(
                map(math.factorial, Counter(indices).values())
            )
            sample = tuple(self.outcomes[index] for index in indices)
            yield permutation_count * math.prod(outcome.probability for outcome in sample), sample

    def compute_expectation(self, statistic: Callable[[Sample], Number], m: int) -> Number:
        """The mean of a permutation-invariant statistic over all samples of size m."""
        return sum(
            probability * statistic(sample) for probability, sample in self.enumerate_samples(m)
        )

    def compute_loss(self, sample: Sample, *, default: Number) -> Number:
        """∫ (ĝ − g)² dP for the histogram of one sample, computed from the definitions."""
        cell_estimates = {
            k: estimate_cell_mean([o.y for o in sample if o.cell == k], default=default)
            for k in self.cells
        }
        return _ConditionalLaw(self.outcomes).compute_mean(
            lambda o: (cell_estimates[o.cell] - self.regression[o.point]) ** 2
        )

    def _summarize_cell(self, label: int) -> Cell:
        conditional_law = _ConditionalLaw(
            [outcome for outcome in self.outcomes if outcome.cell == label]
        )
        mean = conditional_law.compute_mean(lambda o: o.y)
        regression_values = [self.regression[outcome.point] for outcome in conditional_law.outcomes]
        return Cell(
            mass=min(conditional_law.mass, type(mean)(1)),  # a sum of floats can exceed 1
            mean=mean,
            variance=conditional_law.compute_mean(lambda o: (o.y - mean) ** 2),
            squared_bias=conditional_law.compute_mean(
                lambda o: (self.regression[o.point] - mean) ** 2
            ),
            oscillation=max(regression_values) - min(regression_values),
        )


@dataclass(frozen=True)
class _ConditionalLaw:
    """The law conditioned on a subset of its outcomes."""

    outcomes: list[Observation]

    @property
    def mass(self) -> Number:
        return sum((outcome.probability for outcome in self.outcomes), Fraction(0))

    def compute_mean(self, function: Callable[[Observation], Number]) -> Number:
        return sum(outcome.probability * function(outcome) for outcome in self.outcomes) / self.mass
