"""What `Model.explain` returns."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from pusu.core.batch import Batch
from pusu.core.fitted import Fitted
from pusu.core.schema import Label
from pusu.core.wording import counted
from pusu.errors import quietly
from pusu.explain.evidence import evidence_chunks, evidence_of, log_baseline, parts_of
from pusu.explain.ranking import Reasoner
from pusu.explain.reasons import Reason
from pusu.io import Source
from pusu.kernels.arrays import Floats
from pusu.metrics.decisions import decide
from pusu.preprocessing.costs import Costs, GivenCosts


class Explanation:
    """The evidence behind rows' probabilities.

    `softmax(baseline + evidence.sum(axis=1))` is `predict_proba`.

    Attributes
    ----------
    classes : list
        The model's classes.
    baseline : ndarray of shape (classes,)
        The log probability for a typical row, of which nothing is known yet.
    names : list of str
        The terms: columns, parts of dates, ratios, pairs and triples.
    evidence : ndarray of shape (rows, terms, classes)
        Zero for a value that is as likely in every class, and minus infinity for a class that a
        zero count rules out.
    """

    def __init__(self, fitted: Fitted, batches: Sequence[Batch], source: Source) -> None:
        self._fitted = fitted
        self._batches = batches
        self._source = source  # for the amounts that costs may name
        self.classes = list(fitted.classes)
        self.baseline = log_baseline(fitted)
        self.names = [part.name for part in parts_of(fitted)]

    def __repr__(self) -> str:
        rows = sum(batch.rows for batch in self._batches)
        return f"<Explanation of {counted(rows, 'row')} by {counted(len(self.names), 'term')}>"

    def _chunks(self) -> Iterator[Batch]:
        for batch in self._batches:
            for rows in evidence_chunks(batch.rows, len(self.names), len(self.classes)):
                yield batch[rows]

    @cached_property
    def evidence(self) -> Floats:
        return np.concatenate([evidence_of(self._fitted, chunk) for chunk in self._chunks()])

    def reasons(
        self, n: int = 3, *, toward: Label | None = None, costs: GivenCosts = None
    ) -> list[list[Reason]]:
        """Return what moved each row most, the strongest first.

        Parameters
        ----------
        n : int
            The most reasons for a row.
        toward : label, optional
            Give only what raises this class, by single column: the evidence of a pair, a triple
            or a ratio is divided evenly between its columns. By default the reasons are terms,
            for or against the predicted class.
        costs : dict, optional
            As for `Model.predict`, whose class the reasons are about unless `toward` is given.

        Returns
        -------
        list of list of Reason
            For each row. A reason has a `name`, a `value`, and `odds`: its factor on the odds of
            the class.
        """
        reasoner = Reasoner(self._fitted, n, toward)
        row_costs = self._costs_of_rows(costs)
        reasons: list[list[Reason]] = []
        for chunk in self._chunks():
            rows = slice(len(reasons), len(reasons) + chunk.rows)
            with quietly():
                probabilities = self._fitted.probabilities(chunk)
            decided = decide(probabilities, None if row_costs is None else row_costs[rows])
            reasons += reasoner(chunk, decided).by_row()
        return reasons

    def _costs_of_rows(self, given: GivenCosts) -> Floats | None:
        costs = Costs.of(given, self._fitted)
        if costs is None:
            return None
        if not costs.columns:
            rows = sum(batch.rows for batch in self._batches)
            return np.broadcast_to(costs.fixed, (rows, len(costs.fixed)))
        with quietly():
            tables = self._source.tables(self._fitted.schema, costs.names)
            return np.concatenate([costs.read(table) for table in tables])
