"""A model's whole answer as formulas: from its terms to the probabilities and the prediction."""

from __future__ import annotations

import math
import shlex
from collections.abc import Callable
from typing import NamedTuple

from pusu.core.fitted import Fitted
from pusu.core.formula import Formula, apply, total, where
from pusu.core.wording import listed

_LEAST_EXPONENT = -690  # its exp, shared among any number of classes, does not underflow


class Answer(NamedTuple):
    log_odds: Formula  # of each class, against the most probable
    probabilities: Formula
    prediction: Formula  # the position of the most probable class


def answer_of(fitted: Fitted, refusal: Callable[[str], Exception]) -> Answer:
    """Describe a model's answer, or raise the `refusal` that says why it has no formula."""
    used = [column for column in fitted.schema.columns if column.kind != "ignore"]
    if texts := [column.name for column in used if column.kind in ("text", "tags")]:
        remedy = "Predict from Python."
        if len(texts) < len(used):
            ignoring = " ".join(f"--column {shlex.quote(f'{name}=ignore')}" for name in texts)
            remedy = f"Train it with {ignoring}, or predict from Python."
        raise refusal(
            f"it reads the words of {listed(texts)}, and only Python can cut text into words. "
            + remedy
        )
    parts = [("baseline", apply("double", fitted.baseline))]
    for term in fitted.terms:
        if (formulas := term.formulas()) is None:
            raise refusal(f"its evidence for {listed(term.parts)} has no formula. Use Python.")
        parts += formulas
    scores = total(parts).named("score", [f"class {label}" for label in fitted.classes])
    for term in fitted.scoring_order:
        scores = term.final_formula(scores)
    best = scores.reduce("max").unless_refused().named("best")
    # Where every class is ruled out, the row gets the prior.
    prior = fitted.baseline - fitted.baseline.max()
    log_odds = where(best.equals(-math.inf), prior, scores - best).named("logit")
    odds = where(log_odds < _LEAST_EXPONENT, 0.0, apply("exp", log_odds)).named("odds")
    probabilities = odds / odds.reduce("sum").named("total")
    return Answer(log_odds, probabilities, log_odds.reduce("argmax"))
