"""From each class's evidence to the prediction and the probabilities."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from pusu.core.fitted import Fitted
from pusu.core.schema import Label
from pusu.export.dialect import Dialect, chain
from pusu.export.layout import case, comment
from pusu.export.lookups import SqlEvidence
from pusu.export.steps import QueryPlan

_LEAST_EXPONENT = -690  # its exp, shared among any number of classes, does not underflow


def define_results(
    steps: QueryPlan, fitted: Fitted, evidence: Sequence[SqlEvidence], refused: str
) -> list[str]:
    """The names of the prediction, and of each class's probability."""
    dialect, define, scores = steps.dialect, steps.define, []
    for at, label in enumerate(fitted.classes):
        baseline = f"CAST({dialect.number(fitted.baseline[at])} AS DOUBLE PRECISION)"
        parts = [comment(own.name) + own.by_class[at] for own in evidence if own.by_class[at]]
        scores.append(define("scores", "score", chain("+", [baseline, *parts]), f"class {label}"))
    best = define("softmax", "best", case([(refused, "NULL")], dialect.greatest(scores)))
    # Where every class is ruled out, the row gets the prior.
    hopeless = f"{best} = {dialect.number(-math.inf)}"
    priors = map(dialect.number, fitted.baseline - fitted.baseline.max())
    gaps = [
        define("softmax", "gap", case([(hopeless, prior)], f"{score} - {best}"))
        for score, prior in zip(scores, priors, strict=True)
    ]
    odds = [
        define("softmax", "odds", case([(f"{gap} < {_LEAST_EXPONENT}", "0")], f"exp({gap})"))
        for gap in gaps
    ]
    labels = [_literal(label, dialect) for label in fitted.classes]
    winners = [(f"{gap} = 0", label) for gap, label in zip(gaps, labels, strict=True)]
    winner = define("softmax", "winner", case(winners))
    total = define("softmax", "total", chain("+", odds))
    return [define("results", "result", sql) for sql in [winner, *(f"{o} / {total}" for o in odds)]]


def _literal(label: Label, dialect: Dialect) -> str:
    if isinstance(label, bool | np.bool_):
        return "TRUE" if label else "FALSE"
    if isinstance(label, int | np.integer):
        return str(label)
    if isinstance(label, float | np.floating):
        return f"CAST({dialect.number(float(label))} AS DOUBLE PRECISION)"
    return dialect.string(str(label))
