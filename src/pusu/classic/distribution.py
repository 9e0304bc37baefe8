"""The base classes of the classic model's distributions, and how they show their working."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from pusu.core.batch import Batch
from pusu.core.family import Family
from pusu.core.grids import Bins
from pusu.core.records import record
from pusu.core.schema import Schema
from pusu.core.settings import Settings
from pusu.core.terms import Tabulation, Term
from pusu.kernels.arrays import Floats, log_or_minus_infinity

UNSEEN = "not seen in training"
_LEAST_COUNT = 1e-6  # keeps a variance finite, so that a cell of 0 adds nothing


class DerivationStep(NamedTuple):
    """How one class's factor comes about, for a student to follow."""

    text: str
    saved_zero: bool = False


class Factor(NamedTuple):
    """One factor of a row's likelihood: its log and working by class, or why it is left out."""

    name: str
    value: Any
    logs: Floats | None = None
    working: Sequence[DerivationStep] = ()
    left_out: str = ""
    relation: str = "="


class Estimates(NamedTuple):
    """What was estimated for one feature: named parameters, or each outcome's probability."""

    names: Sequence[Any]
    values: Floats  # names by classes
    working: Callable[[int], list[DerivationStep]] | None = None  # of the outcome at a position

    @classmethod
    def of_parameters(cls, **parameters: Floats) -> Estimates:
        return cls(list(parameters), np.array(list(parameters.values())))


@record()
class Distribution(Family):
    """A family of the classic model."""

    label: ClassVar[str]  # its name in `columns=`
    kind: ClassVar[str] = "number"  # of the features that it reads
    alone: ClassVar[bool] = False  # each column has a family of its own

    @classmethod
    def of(cls, names: Sequence[str], schema: Schema, settings: Settings) -> Self:
        return cls(names)

    @abstractmethod
    def working(self, stats: Any, part: int, value: Any) -> list[DerivationStep]:
        """Write out each class's factor for a value, or nothing if training never saw it."""

    @abstractmethod
    def estimates(self, stats: Any, part: int) -> Estimates:
        """Return one feature's parameters, or its table of conditional probabilities."""

    def log_likelihood(self, stats: Any, term: Any, part: int, row: Batch) -> Floats | None:
        """Return one feature's log likelihood by class, or None if training never saw its value."""
        seen = self.working(stats, part, row.value(term.parts[part], 0))
        return term.evidence(row, exact=True)[0, part] if seen else None

    def factors(self, stats: Any, term: Any, row: Batch) -> Iterator[Factor]:
        """Yield the factors that its features bring to one row's likelihood."""
        for part, logs in enumerate(term.evidence(row, exact=True)[0]):
            name = term.parts[part]
            value = row.value(name, 0)
            if value is None or value != value:
                yield Factor(name, None, left_out="the cell is missing")
            elif value == 0 and not logs.any():
                continue  # an outcome that was not drawn is no factor
            elif working := self.working(stats, part, value):
                yield Factor(name, value, logs, working)
            else:
                yield Factor(name, value, left_out=UNSEEN)


@record()
class Ordered(Distribution):
    """A distribution over numbers, which gives intervals a probability."""

    whole: ClassVar[bool] = False  # it takes only whole numbers

    @abstractmethod
    def tails(self, stats: Any, part: int, values: Floats) -> tuple[Floats, Floats]:
        """Return P(x <= value) and P(x > value), each as values by classes."""

    @abstractmethod
    def cuts(self, stats: Any, part: int) -> Floats:
        """Return rising values that cut the likely range into pieces fine enough to draw."""

    def count_between(self, stats: Any, low: float, high: float) -> Floats | None:
        """Count each class's training rows in an interval, or return None if no values are kept."""
        return None

    def between(self, stats: Any, part: int, cuts: Floats) -> Floats:
        """Return the probability from each cut to the next, by the tail that keeps more digits."""
        below, above = self.tails(stats, part, cuts)
        return np.where(below[:-1] < 0.5, np.diff(below, axis=0), -np.diff(above, axis=0)) + 0.0

    def tabulate(self, stats: Any, term: Term, weights: Floats) -> Iterator[Tabulation]:
        for part, name in enumerate(self.names):
            edges = self.cuts(stats, part)[1:-1]
            shares = self.between(stats, part, np.array([-np.inf, *edges, np.inf]))
            shares = np.pad(np.maximum(shares, 0), [(0, 1), (0, 0)])  # none is missing
            evidence = log_or_minus_infinity(shares)
            errors = partial(self._errors, stats, term, part)
            yield Tabulation(name, [name], (Bins(name, edges),), shares, evidence, errors=errors)

    def middles(self, stats: Any, part: int) -> Floats:
        """Return a value from each piece between the `cuts`."""
        cuts = self.cuts(stats, part)
        return cuts[:-1] / 2 + cuts[1:] / 2

    def _errors(self, stats: Any, term: Term, part: int) -> Floats:
        """Return the standard errors in each piece and for a blank, with all else blank."""
        middles = self.middles(stats, part)
        rows = np.full((max(len(middles), 1) + 1, len(self.names)), np.nan)
        rows[: len(middles), part] = middles
        return np.sqrt(self.variances(stats, term)(Batch.of_matrix(rows, self.names)).clip(0))


def log_count_variance(counts: Any) -> Floats:
    """Return the variance of the log of a count. A share's is its count's less its total's."""
    return 1 / np.maximum(counts, _LEAST_COUNT)


def distributions_of(families: Sequence[Family]) -> dict[str, str]:
    """Return, for each feature that has a distribution, the name of that."""
    return {
        name: family.label
        for family in families
        if isinstance(family, Distribution)
        for name in family.names
    }


def alpha_of(names: Sequence[str], schema: Schema, settings: Settings) -> float | Floats:
    """Return the alpha of these features: one for all, or that of each one's column."""
    columns = names if names is schema.names else [schema.features[name].column for name in names]
    return settings.alpha_for(columns, schema.names)


def alpha_at(alpha: float | Floats, part: int) -> float:
    return float(alpha[part]) if isinstance(alpha, np.ndarray) else alpha


def figure(value: float) -> str:
    return f"{value:.0f}" if float(value).is_integer() and abs(value) < 1e15 else f"{value:.6g}"


def fractions(
    counts: Floats, totals: Floats, alpha: float, outcomes: int, all_alphas: float | None = None
) -> list[DerivationStep]:
    """Write out each class's smoothed share. `all_alphas` is their sum, if they may differ."""
    if all_alphas is not None and not np.isclose(all_alphas, alpha * outcomes):
        added = figure(all_alphas)
    elif alpha == 1:
        added = str(outcomes)
    elif alpha:
        added = f"{figure(alpha)}×{outcomes}"
    else:
        added = ""

    def fraction(count: float, total: float) -> DerivationStep:
        if added:
            text = f"({figure(count)} + {figure(alpha)})/({figure(total)} + {added})"
            return DerivationStep(text, saved_zero=count == 0)
        if total:
            return DerivationStep(f"{figure(count)}/{figure(total)}")
        return DerivationStep(f"no values, so 1/{outcomes}")

    return [fraction(count, total) for count, total in zip(counts, totals, strict=True)]
