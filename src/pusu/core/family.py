"""A family turns rows into statistics, and statistics into a term."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, Self

from pusu.core.batch import Batch, Labels
from pusu.core.records import record
from pusu.core.schema import Label
from pusu.core.stats import BinCounts, Stats, TokenCounts
from pusu.core.terms import Term
from pusu.core.text import TokenSource
from pusu.kernels.arrays import Indices


@record()
class Family(ABC):
    """`stats` is always what the family's own `summarize` gave."""

    dense: ClassVar[bool] = False  # it reads every cell, and so must fill in a sparse matrix

    names: Sequence[str]  # of the features that it reads

    @abstractmethod
    def summarize(self, batch: Batch, labels: Labels) -> Stats: ...

    @abstractmethod
    def estimate(self, stats: Any) -> Term: ...

    def notices(self, stats: Any, classes: Sequence[Label]) -> list[str]:
        """What the user should know of the estimate."""
        return []

    def take_classes(self, sources: Indices) -> Self:
        """As for statistics, where the family itself holds something by class."""
        return self


@record()
class Tokens(Family):
    source: TokenSource

    def summarize(self, batch: Batch, labels: Labels) -> TokenCounts:
        return TokenCounts.of(self.source, batch, labels)

    def notices(self, stats: TokenCounts, classes: Sequence[Label]) -> list[str]:
        if not stats.floor:
            return []
        return [
            f"The vocabulary of {self.source.name!r} reached its limit of {stats.room:,} tokens, "
            f"so those with a count of {stats.floor:g} or less were pruned."
        ]


def pruning_notices(stats: BinCounts) -> list[str]:
    return [
        f"Column {name!r} has more categories than the limit, so its rarest were pruned."
        for name in stats.pruned
    ]
