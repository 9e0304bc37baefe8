"""A model and an explanation as HTML in a notebook."""

from __future__ import annotations

import math
from typing import NamedTuple

from pusu.core.batch import Batch
from pusu.core.fitted import Fitted
from pusu.errors import quietly
from pusu.explain import Explanation, Reason
from pusu.explain.description import column_rows, describe, headline, leading_terms
from pusu.explain.evidence import log_baseline
from pusu.explain.ranking import Reasoner

_MOST_COLUMNS = 30
_MOST_CLASSES = 10
_MOST_ROWS = 5
_MOST_REASONS = 6


class ExplainedRow(NamedTuple):
    outcome: object
    probability: float
    typical: float  # the probability of that class for a typical row
    reasons: list[Reason]

    @property
    def lengths(self) -> list[float]:
        """The lengths of the reasons' bars, where the longest is 1."""
        sizes = [abs(math.log(min(max(reason.odds, 1e-3), 1e3))) for reason in self.reasons]
        return [size / max(sizes) for size in sizes]


def explained_rows(fitted: Fitted, batch: Batch, by_column: bool = False) -> list[ExplainedRow]:
    """Return each row's most probable class, with the strongest reasons."""
    with quietly():
        probabilities = fitted.probabilities(batch)
    best = probabilities.argmax(axis=1)
    baseline = log_baseline(fitted)
    reasons = Reasoner(fitted, _MOST_REASONS, by_column=by_column)(batch, best).by_row()
    return [
        ExplainedRow(
            fitted.classes[code], probabilities[row, code], math.exp(baseline[code]), reasons[row]
        )
        for row, code in enumerate(best)
    ]


def model_html(fitted: Fitted) -> str:
    from pusu.report.page import render  # Jinja and Matplotlib are slow to import

    facts = describe(fitted)
    return render(
        "notebook_model.html",
        headline=headline(facts),
        columns=column_rows(facts, _MOST_COLUMNS),
        column_count=len(facts["columns"]),
        terms=leading_terms(facts),
        words={
            name: list(zip(facts["classes"], by_class, strict=True))[:_MOST_CLASSES]
            for name, by_class in facts["words"].items()
        },
    )


class NotebookExplanation(Explanation):
    __doc__ = Explanation.__doc__

    def _repr_html_(self) -> str:
        from pusu.report.page import render

        rows = explained_rows(self._fitted, self._batches[0][:_MOST_ROWS], self._is_by_column)
        rest = sum(batch.rows for batch in self._batches) - len(rows)
        target = self._fitted.schema.target.name
        return render("notebook_explanation.html", target=target, rows=rows, rest=rest)
