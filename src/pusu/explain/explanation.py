"""What `Model.explain` returns."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property
from numbers import Integral

import numpy as np

from pusu.core.batch import Batch
from pusu.core.fitted import Fitted
from pusu.errors import DataError
from pusu.explain.evidence import evidence_of, log_baseline, part_names
from pusu.explain.reasons import Reason, reasons_of
from pusu.kernels import row_chunks
from pusu.kernels.arrays import Floats, Indices


class Explanation:
    """`softmax(baseline + evidence.sum(axis=1))` is `predict_proba`.

    Attributes
    ----------
    classes
        The model's classes.
    baseline
        By class: the log probability for a typical row, of which nothing is known yet.
    names
        Of the terms: columns, parts of dates, and pairs.
    evidence
        Rows by terms by classes. It is zero for a value that is as likely in every class, and
        minus infinity for a class that a zero count rules out.
    """

    def __init__(self, fitted: Fitted, batches: Sequence[Batch]) -> None:
        self._fitted, self._batches = fitted, batches
        self.classes = list(fitted.classes)
        self.baseline = log_baseline(fitted)
        self.names = part_names(fitted)

    def __repr__(self) -> str:
        rows = sum(batch.rows for batch in self._batches)
        return f"<Explanation of {rows:,} rows by {len(self.names):,} terms>"

    def _chunks(self) -> Iterator[Batch]:
        size = (1 << 19) // max(len(self.names) * len(self.classes), 256)
        return (batch[rows] for batch in self._batches for rows in row_chunks(batch.rows, size))

    @cached_property
    def evidence(self) -> Floats:
        return np.concatenate([evidence_of(self._fitted, chunk) for chunk in self._chunks()])

    def reasons(self, n: int = 3, *, toward: Indices | None = None) -> list[list[Reason]]:
        """For each row, up to `n` terms or words that moved it most, for or against.

        Each has a `name`, a `value`, and `odds`: its factor on the odds of the most probable
        class, or of the class whose position `toward` gives for that row.
        """
        if not isinstance(n, Integral) or n < 0:
            raise DataError(
                f"the number of reasons must be a whole number of 0 or more, not {n!r}."
            )
        found: list[list[Reason]] = []
        for chunk in self._chunks():
            chosen = None if toward is None else np.asarray(toward)[len(found) :][: chunk.rows]
            found += reasons_of(self._fitted, chunk, n, chosen)
        return found
