"""A model's whole answer as formulas: from its terms to the probabilities and the prediction."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

from pusu.core.fitted import Fitted
from pusu.core.formula import Formula, apply, total, where
from pusu.core.schema import Schema
from pusu.core.wording import listed
from pusu.preprocessing.diagnostics import kind_flag

_TOKENS = {"text": "words", "tags": "tags"}  # what each kind of column is cut into
_LEAST_EXPONENT = -690  # its exp, shared among any number of classes, does not underflow


class Answer(NamedTuple):
    log_odds: Formula  # of each class, against the most probable
    probabilities: Formula
    prediction: Formula  # the position of the most probable class


def answer_of(fitted: Fitted, refusal: Callable[[str], Exception]) -> Answer:
    """Describe a model's answer, or raise the `refusal` that says why it has no formula."""
    if reason := _why_texts_are_refused(fitted.schema):
        raise refusal(reason)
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


def _why_texts_are_refused(schema: Schema) -> str:
    """Return the reason and the remedy if any column holds text or tags, and else nothing."""
    used = schema.used_columns
    texts = [column for column in used if column.kind in _TOKENS]
    if not texts:
        return ""
    names = [column.name for column in texts]
    tokens = " and ".join(dict.fromkeys(_TOKENS[column.kind] for column in texts))
    reason = f"it reads the {tokens} of {listed(names)}, "
    reason += f"and only Python can cut text into {tokens}."
    if len(texts) == len(used):
        return f"{reason} Predict from Python."
    ignoring = " ".join(kind_flag(name, "ignore") for name in names)
    return f"{reason} Train it with {ignoring}, or predict from Python."
