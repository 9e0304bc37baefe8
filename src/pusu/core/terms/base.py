"""What every term does."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from pusu.core.batch import Batch, Row
from pusu.core.formula import Formula
from pusu.core.grids import Variable
from pusu.core.terms.description import Tabulation
from pusu.kernels import Averaging
from pusu.kernels.arrays import Floats

if TYPE_CHECKING:
    from pusu.core.fitted import Fitted

# Evidence is cut off here, so that the sum over any number of columns stays finite.
LARGEST_EVIDENCE = 1e290


class Term(ABC):
    """A scoring rule, which gives each row evidence for each class.

    Evidence is a log-likelihood up to a constant that the classes share. `exact` asks for that
    constant too.
    """

    base: Floats | None = None  # by class: what it leaves to the model's baseline to add
    scored_last: ClassVar[bool] = False  # what it adds depends on what the others have added

    @property
    def gaps(self) -> Sequence[str]:
        """The features in which a blank has no fixed evidence, but is averaged over."""
        return ()

    def averaging(self) -> Averaging | None:
        """Describe that average to the compiled scorer of one row, if there are any `gaps`."""
        return None

    def in_model(self, model: Fitted) -> Term:
        """Return the term as it scores in this model, whose baseline and terms are estimated."""
        return self

    def scaled(self, slope: float) -> Term:
        """Return the term with its evidence and its `base` multiplied by a slope above 0."""
        raise NotImplementedError(f"a {type(self).__name__} term cannot be recalibrated.")

    @property
    @abstractmethod
    def parts(self) -> Sequence[str]:
        """The names of the features, contrasts or interactions that its evidence is split by."""

    def variables(self, part: int) -> tuple[Variable, ...]:
        """Return what one part reads: a variable for a column or a ratio, two for a pair."""
        return (Variable(self.parts[part]),)

    def tabulate(self, stats: Any) -> Iterator[Tabulation]:
        """Yield each part over all its values, where the term and its statistics tell enough."""
        raise NotImplementedError(
            f"a {type(self).__name__} term cannot list the values of {self.parts[0]!r}. "
            "Derive its family from Ordered, or give the family a `tabulate` method."
        )

    @abstractmethod
    def evidence(self, batch: Batch, exact: bool = False) -> Floats:
        """Return the evidence as rows by parts by classes: zero where a factor is left out."""

    def evidence_after(self, batch: Batch, before: Floats) -> Floats:
        """Return the evidence that `add_scores` adds to the scores `before`, split by part."""
        return self.evidence(batch)

    def add_scores(self, batch: Batch, scores: Floats, exact: bool = False) -> None:
        """Add the parts' evidence to `scores`, which is rows by classes."""
        scores += self.evidence(batch, exact).sum(axis=1)

    def add_row(self, row: Row, scores: Floats, unknown: frozenset[str]) -> None:
        """Add one row's evidence to `scores`, as `add_scores` does for a batch.

        The `unknown` features are blank in the row, though their values may exist.
        """
        self.add_scores(Batch.of_row(row, self.parts), scores)

    def chunk_rows(self, batch: Batch) -> int:
        """Return how many rows to score in one call."""
        return max((1 << 19) // max(len(self.parts), 1), 64)

    def formulas(self) -> list[tuple[str, Formula]] | None:
        """Describe the evidence to exporters, as named parts that each have an entry by class.

        A term that is more than arithmetic on its columns gives None.
        """
        return None

    def final_formula(self, scores: Formula) -> Formula:
        """Describe what a term that is `scored_last` makes of the sum of all the `formulas`."""
        return scores


def finite_or_zero(values: Floats) -> Floats:
    return np.where(np.isfinite(values), values, 0)


@np.errstate(divide="ignore", invalid="ignore")
def log_smoothed(counts: Any, alpha: Any, totals: Any, outcomes: Any) -> Floats:
    """Return log((counts + alpha) / totals), where `totals` includes every outcome's alpha.

    With no rows and no smoothing, each outcome is as likely as another, as for any small alpha.
    """
    logs = np.add(counts, alpha, dtype=np.float64)
    np.log(logs, out=logs)
    logs -= np.log(totals)
    return logs if np.all(totals) else np.where(totals > 0, logs, -np.log(np.maximum(outcomes, 1)))
