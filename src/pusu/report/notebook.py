"""A model and an explanation as HTML in a notebook."""

from __future__ import annotations

import math
from typing import NamedTuple

from pusu.core.fitted import Fitted
from pusu.core.wording import counted
from pusu.errors import quietly
from pusu.explain import Explanation, Reason
from pusu.explain.description import column_rows, describe, headline, leading_terms
from pusu.explain.ranking import Reasoner

_MOST_COLUMNS, _MOST_CLASSES, _MOST_ROWS, _MOST_REASONS = 30, 10, 5, 6


class ExplainedRow(NamedTuple):
    outcome: object
    probability: float
    typical: float  # the probability of that class for a typical row
    reasons: list[Reason]
    lengths: list[float]  # of the reasons' bars, where the longest is 1


def _render(template: str, **facts: object) -> str:
    from pusu.report.page import render  # Jinja and Matplotlib are slow to import

    return render(template, **facts)


def model_html(fitted: Fitted) -> str:
    facts = describe(fitted)
    return _render(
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
        fitted, batch = self._fitted, self._batches[0][:_MOST_ROWS]
        with quietly():
            found = fitted.probabilities(batch)
        best = found.argmax(axis=1)
        rows = [
            ExplainedRow(
                self.classes[code], p[code], math.exp(self.baseline[code]), reasons, _bars(reasons)
            )
            for code, p, reasons in zip(
                best, found, Reasoner(fitted, _MOST_REASONS)(batch, best).by_row(), strict=True
            )
        ]
        rest = sum(batch.rows for batch in self._batches) - len(rows)
        return _render(
            "notebook_explanation.html",
            target=fitted.schema.target.name,
            rows=rows,
            rest=counted(rest, "more row") if rest else "",
        )


def _bars(reasons: list[Reason]) -> list[float]:
    sizes = [abs(math.log(min(max(reason.odds, 1e-3), 1e3))) for reason in reasons]
    return [size / max(sizes) for size in sizes]
