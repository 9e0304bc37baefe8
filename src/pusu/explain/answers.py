"""The columns of `pusu predict` and of `Model.predict_frame`."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from pusu.core.batch import Batch
from pusu.core.fitted import Fitted
from pusu.core.fitted.intervals import probability_intervals
from pusu.core.schema import Label
from pusu.errors import DataError
from pusu.explain.ranking import Reasoner
from pusu.explain.reasons import RankedReasons
from pusu.io import Table
from pusu.io.output import Writer
from pusu.kernels import row_chunks
from pusu.kernels.arrays import Floats
from pusu.metrics import decisions
from pusu.metrics.abstention import Abstention
from pusu.preprocessing.costs import Costs, GivenCosts

_MOST_CELLS = 1 << 21  # of output in memory at once
_CELLS_OF_A_REASON = 12


class Chunk(NamedTuple):
    """Some rows' answers, with their reasons not yet spelled."""

    kept: Table | None
    columns: dict[str, Any]
    reasons: RankedReasons | None


class Answers:
    """Turns rows into a prediction, probabilities and reasons, with `predict_frame`'s options."""

    def __init__(
        self,
        fitted: Fitted,
        *,
        reasons: int = 0,
        toward: Label | None = None,
        costs: GivenCosts = None,
        top: int | None = None,
        max_error: float | None = None,
        level: float | None = None,
    ) -> None:
        if toward is not None and not reasons:
            raise DataError(
                "toward chooses among the reasons, but none are asked for. "
                "Add reasons=3, or --reasons 3."
            )
        if top is not None and not (isinstance(top, int | np.integer) and top > 0):
            raise DataError(f"top must be a whole number of 1 or more, not {top!r}.")
        if max_error is not None and costs is not None:
            raise DataError("max_error counts all mistakes alike, so it cannot be used with costs.")
        self._fitted = fitted
        self._top = top
        self._level = level  # of the intervals, if they are wanted
        self._reasoner = None if reasons == 0 else Reasoner(fitted, reasons, toward)
        self.costs = Costs.of(costs, fitted)
        self._abstention = None if max_error is None else Abstention.of(fitted, max_error)
        self._chunk_rows = _MOST_CELLS // (len(fitted.classes) + _CELLS_OF_A_REASON * reasons)
        self.rows = 0
        self.expected_cost = 0.0  # of all the decisions so far

    @property
    def amounts(self) -> list[str]:
        """The columns that the costs name, which must be read beside the model's."""
        return [] if self.costs is None else self.costs.names

    def chunks(self, batch: Batch, table: Table, keep: Sequence[str] = ()) -> Iterator[Chunk]:
        """Yield the answers for as many rows at a time as keep the output small.

        `table` has the rows' raw cells, with the `amounts` and the columns to `keep`.
        """
        costs = None if self.costs is None else self.costs.read(table)
        kept = table.select(keep) if keep else None
        for rows in row_chunks(batch.rows, self._chunk_rows):
            yield self._answer(
                batch[rows],
                None if kept is None else kept[rows],
                None if costs is None else costs[rows],
            )

    def _answer(self, batch: Batch, kept: Table | None, costs: Floats | None) -> Chunk:
        fitted = self._fitted
        probabilities = fitted.probabilities(batch)
        decided = decisions.decide(probabilities, costs)
        labels = fitted.labels[decided]
        if self._abstention is not None:
            labels = self._abstention.apply(labels, probabilities, batch)
        columns = {"prediction": labels, **self._probabilities(probabilities, batch)}
        self.rows += batch.rows
        if self.costs is not None and costs is not None:
            self.expected_cost += decisions.expected_cost(probabilities, costs).sum()
            event = self.costs.acted_on(fitted.event_position)
            if self.amounts and event is not None:
                columns["expected_gain"] = decisions.expected_gain(probabilities, costs, event)
        return Chunk(kept, columns, self._reasoner(batch, decided) if self._reasoner else None)

    def _probabilities(self, probabilities: Floats, batch: Batch) -> dict[str, Any]:
        """Return the columns of every class, or of the likeliest, and then those of intervals."""
        fitted = self._fitted
        columns = {}
        places: dict[str, Any] = {}  # in rows by classes, by the suffix of a column's name
        if self._top is None:
            for at, label in enumerate(fitted.classes):
                places[f"{label}"] = np.s_[:, at]
                columns[f"p_{label}"] = probabilities[:, at]
        else:
            rows = np.arange(batch.rows)
            left = probabilities.copy()
            for rank in range(1, min(self._top, len(fitted.classes)) + 1):
                best = left.argmax(axis=1)
                places[f"{rank}"] = rows, best
                columns[f"class_{rank}"] = fitted.labels[best]
                columns[f"probability_{rank}"] = probabilities[rows, best]
                left[rows, best] = -1
        if self._level is not None:
            low, high = probability_intervals(fitted, batch, self._level).swapaxes(0, 1)
            for suffix, place in places.items():
                columns[f"low_{suffix}"] = low[place]
                columns[f"high_{suffix}"] = high[place]
        return columns

    def write(self, chunks: Iterable[Chunk], writer: Writer) -> None:
        for kept, columns, reasons in chunks:
            writer.write(kept, columns if reasons is None else columns | reasons.columns())

    def frame(self, batch: Batch, table: Table, keep: Sequence[str] = ()) -> pl.DataFrame:
        frames: list[pl.DataFrame] = []
        self.write(self.chunks(batch, table, keep), Writer(frames.append))
        return pl.concat(frames, how="vertical_relaxed")
