"""All that a model has counted."""

from __future__ import annotations

from collections.abc import Sequence

from pusu.core.batch import Batch, Labels
from pusu.core.family import Family
from pusu.core.records import record
from pusu.core.stats import Stats, less
from pusu.errors import DataError
from pusu.kernels import fold_threads, row_chunks
from pusu.kernels.arrays import Floats, Indices, is_sparse, take_or_zero


def _summarize(family: Family, batch: Batch, labels: Labels) -> Stats:
    if not (family.dense and is_sparse(batch.block)):
        return family.summarize(batch, labels)
    chunks = row_chunks(batch.rows, (1 << 22) // len(family.names))
    return fold_threads(
        lambda rows: family.summarize(batch[rows], labels[rows]), chunks, lambda a, b: a.merge(b)
    )


@record("summary")
class Summary:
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
