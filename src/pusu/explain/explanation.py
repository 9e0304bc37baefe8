"""What `Model.explain` returns."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from copy import copy
from functools import cached_property
from typing import Any, Self

import numpy as np

from pusu.core.batch import Batch
from pusu.core.fitted import Fitted
from pusu.core.schema import Label
from pusu.core.wording import counted
from pusu.errors import PusuError, quietly
from pusu.explain.columns import cells_of, evidence_by_column
from pusu.explain.evidence import evidence_chunks, evidence_of, floored, log_baseline, parts_of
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
        The terms: columns, parts of dates, ratios, pairs and triples. After `by_column`, the
        input columns.
    evidence : ndarray of shape (rows, terms, classes)
        Zero for a value that is as likely in every class, and minus infinity for a class that a
        zero count rules out.
    """

    def __init__(self, fitted: Fitted, batches: Sequence[Batch], source: Source) -> None:
        self._fitted = fitted
        self._batches = batches
        self._source = source  # for the amounts that costs may name
        self._is_by_column = False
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
        explain = evidence_by_column if self._is_by_column else evidence_of
        return np.concatenate([explain(self._fitted, chunk) for chunk in self._chunks()])

    def by_column(self) -> Self:
        """Return the explanation with one term for each input column, which still adds up.

        The evidence of a pair, a triple or a ratio is divided evenly between its columns, and a
        date's parts count as the date. A column that the model ignores has none.

        Returns
        -------
        Explanation
            Its `names` are the model's columns, in their order.
        """
        explanation = copy(self)
        vars(explanation).pop("evidence", None)
        explanation._is_by_column = True
        explanation.names = list(self._fitted.schema.names)
        return explanation

    def to_shap(self) -> Any:
        """Return the evidence by column, with the cells' values, for SHAP's own plots.

        It needs the package ``shap``. These are the model's own additive parts, which are
        Shapley values only as far as the columns are independent and form no pairs.

        Returns
        -------
        shap.Explanation
            For two classes, the event's log odds, as rows by columns. For more, rows by columns
            by classes, whose softmax gives the probabilities: ``[:, :, k]`` selects a class.
        """
        try:
            import shap
        except ImportError:
            raise PusuError("to_shap needs SHAP. Run: pip install shap") from None

        by_column = self if self._is_by_column else self.by_column()
        values = floored(by_column.evidence)
        base_values = np.tile(floored(self.baseline), (len(values), 1))
        output_names: Any = [str(label) for label in self.classes]
        if (event := self._fitted.event_position) is not None:
            values = values[..., event] - values[..., 1 - event]
            base_values = base_values[:, event] - base_values[:, 1 - event]
            output_names = None
        cells = np.vstack([cells_of(self._fitted.schema, batch) for batch in self._batches])
        return shap.Explanation(
            values, base_values, cells, feature_names=by_column.names, output_names=output_names
        )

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
            the class. A text's reasons are its words. The first of them may stand for the rest of
            the text too, and then has `and_more`.
        """
        reasoner = Reasoner(self._fitted, n, toward, self._is_by_column)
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
