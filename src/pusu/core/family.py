"""A family turns rows into statistics, and statistics into a term. A summary holds them all."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import Any, ClassVar, Self, TypeAlias

import numpy as np

from pusu.core import limits
from pusu.core.batch import Batch, Labels
from pusu.core.marginals import Marginal, Wording
from pusu.core.records import record
from pusu.core.schema import Label
from pusu.core.stats import BinCounts, Stats, TokenCounts, less
from pusu.core.terms import Tabulation, Term, TokenTable
from pusu.core.text import Text, TokenSource, units_of
from pusu.errors import DataError
from pusu.kernels import fold_threads, row_chunks
from pusu.kernels.arrays import Floats, Indices, divide_or_zero, is_sparse, take_or_zero

_MOST_TABULATED = 400_000  # tokens times classes
_ENOUGH = 5  # a rarer token mostly tells which rows happened to be trained on
_FEW_TOKENS = 100

# Gives the variance of some rows' evidence, as rows by classes, whose errors are independent.
Variances: TypeAlias = Callable[[Batch], Floats]


@record()
class Family(ABC):
    """A way to model some features. Its methods take the `stats` that its `summarize` gave."""

    dense: ClassVar[bool] = False  # it reads every cell, and so must fill in a sparse matrix

    names: Sequence[str]  # of the features that it reads

    @abstractmethod
    def summarize(self, batch: Batch, labels: Labels) -> Stats:
        """Return the rows' sufficient statistics, by class."""

    @abstractmethod
    def estimate(self, stats: Any) -> Term:
        """Return the scoring rule that the statistics give."""

    def variances(self, stats: Any, term: Any) -> Variances:
        """Return how unsure its term's evidence is, for lack of training rows."""
        raise NotImplementedError(
            f"{type(self).__name__} needs a `variances` method for intervals."
        )

    def tabulate(self, stats: Any, term: Any, weights: Floats) -> Iterator[Tabulation]:
        """Yield each part of its term over all its values. `weights` are the classes'."""
        yield from term.tabulate(stats)

    def marginals(self, stats: Any) -> Iterator[Marginal]:
        """Yield how each of its features was distributed, for new rows to be held against."""
        yield from stats.marginals()

    def notices(self, stats: Any, classes: Sequence[Label]) -> list[str]:
        """Return what the user should be told about the estimate."""
        return []

    def after_forgetting(self, stats: Any) -> Self:
        """Drop what the family holds of rows that its `stats` no longer count."""
        return self

    def take_classes(self, sources: Indices) -> Self:
        """Rearrange whatever the family holds by class, as `Stats.take_classes` does."""
        return self


@record()
class Tokens(Family):
    """The base of the families that count tokens: a text's, or a sparse matrix's columns."""

    source: TokenSource

    def summarize(self, batch: Batch, labels: Labels) -> TokenCounts:
        return TokenCounts.of(self.source, batch, labels)

    def tabulate(self, stats: TokenCounts, term: Any, weights: Floats) -> Iterator[Tabulation]:
        words = stats.vocabulary
        shown = words.spelled & (words.occurrences >= stats.least_spelled)
        words = words.keeping(shown & (units_of(words.keys) > 0))
        totals = words.totals * getattr(term, "unit", 1)
        common = np.argsort(-totals, kind="stable")[: _MOST_TABULATED // len(weights)]
        if (totals >= _ENOUGH).sum() >= _FEW_TOKENS:
            common = common[totals[common] >= _ENOUGH]
        known = words.take(common)
        tokens = TokenTable(
            lambda at: self.source.spelling(known.spellings[at]),
            divide_or_zero(known.counts.dense(), weights),
            term.word_evidence(known.keys, known.spellings),
            self.source.is_text,
            term.decisive,
        )
        yield Tabulation.of_tokens(self.source.name, self.names, tokens)

    def marginals(self, stats: TokenCounts) -> Iterator[Marginal]:
        if isinstance(self.source, Text):  # a matrix's columns are too many to judge one by one
            yield Wording(self.source.name, None, self.source, stats)

    def notices(self, stats: TokenCounts, classes: Sequence[Label]) -> list[str]:
        if not stats.floor:
            return []
        return [
            f"The vocabulary of {self.source.name!r} reached its limit of {limits.MAX_TOKENS:,} "
            f"tokens or {limits.MAX_COUNTS:,} counts, so the tokens with a count of "
            f"{stats.floor:g} or less were pruned."
        ]


def pruning_notices(stats: BinCounts) -> list[str]:
    return [
        f"Column {name!r} has more categories than the limit, so its rarest were pruned."
        for name in stats.pruned
        if name in stats.layout.axes  # a cross is the model's own affair
    ]


def _summarize(family: Family, batch: Batch, labels: Labels) -> Stats:
    """Summarize the batch, in chunks if a sparse matrix has to be made dense for it."""
    if not (family.dense and is_sparse(batch.block)):
        return family.summarize(batch, labels)
    chunks = row_chunks(batch.rows, (1 << 22) // len(family.names))
    return fold_threads(
        lambda rows: family.summarize(batch[rows], labels[rows]), chunks, lambda a, b: a.merge(b)
    )


@record("summary")
class Summary:
    """All that a model has counted: its rows, its classes and each family's statistics."""

    rows: int
    weights: Floats  # by class
    stats: tuple[Stats, ...]  # by family

    @classmethod
    def of(cls, families: Sequence[Family], batch: Batch, labels: Labels) -> Summary:
        stats = tuple(_summarize(family, batch, labels) for family in families)
        return cls(labels.counted, labels.totals, stats)

    def merge(self, other: Summary) -> Summary:
        stats = tuple(a.merge(b) for a, b in zip(self.stats, other.stats, strict=True))
        return Summary(self.rows + other.rows, self.weights + other.weights, stats)

    def subtract(self, other: Summary) -> Summary:
        weights = less(self.weights, other.weights, "a class's count")
        if not weights.any():
            raise DataError("cannot forget these rows: the model would be left with none.")
        stats = tuple(a.subtract(b) for a, b in zip(self.stats, other.stats, strict=True))
        return Summary(max(self.rows - other.rows, 1), weights, stats)

    def take_classes(self, sources: Indices) -> Summary:
        stats = tuple(stats.take_classes(sources) for stats in self.stats)
        return Summary(self.rows, take_or_zero(self.weights, sources, 0), stats)
