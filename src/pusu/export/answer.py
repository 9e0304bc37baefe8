"""A model's whole answer as formulas: from its terms to the probabilities and the prediction."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from pusu.core.fitted import Fitted
from pusu.core.formula import Formula, apply, total, where
from pusu.core.wording import listed
from pusu.errors import notify
from pusu.kernels.arrays import Floats

_LEAST_EXPONENT = -690  # its exp, shared among any number of classes, does not underflow


class Answer(NamedTuple):
    log_odds: Formula  # of each class, against the most probable
    probabilities: Formula
    prediction: Formula  # the position of its class


def answer_of(
    fitted: Fitted, refusal: Callable[[str], Exception], costs: Floats | None = None
) -> Answer:
    """Describe a model's answer, or raise the `refusal` that says why it has no formula."""
    if texts := [column.name for column in fitted.schema.columns if column.kind == "text"]:
        raise refusal(
            f"it reads the words of {listed(texts)}, and only Python can cut text into words. "
            f"Train it with --column {texts[0]}=ignore, or predict from Python."
        )
    parts = [("baseline", apply("double", fitted.baseline))]
    for term in fitted.terms:
        if (formulas := term.formulas()) is None:
            raise refusal(f"its evidence for {listed(term.parts)} has no formula. Use Python.")
        parts += formulas
    scores = total(parts).named("score", [f"class {label}" for label in fitted.classes])
    if fitted.gaps:
        lookup = fitted.scoring_order[-1]
        evidence = [formula for _, formula in parts[1 : 1 + len(lookup.parts)]]
        scores = Formula("with_gaps", lookup, scores, *evidence)
    best = scores.reduce("max").unless_refused().named("best")
    # Where every class is ruled out, the row gets the prior.
    prior = fitted.baseline - fitted.baseline.max()
    log_odds = where(best.equals(-math.inf), prior, scores - best).named("logit")
    odds = where(log_odds < _LEAST_EXPONENT, 0.0, apply("exp", log_odds)).named("odds")
    with np.errstate(divide="ignore"):
        stakes = log_odds if costs is None else (log_odds + np.log(costs)).named("stake")
    return Answer(log_odds, odds / odds.reduce("sum").named("total"), stakes.reduce("argmax"))


def notify_of_gaps(fitted: Fitted, outcome: str) -> None:
    """Name the columns in which a blank has this outcome, if there are any."""
    if columns := dict.fromkeys(fitted.schema.features[name].column for name in fitted.gaps):
        notify(
            f"Rows with a blank in {listed(columns, len(columns))} get {outcome}, because training "
            "had too few blanks there to learn from. Predict those rows with pusu or ONNX, which "
            "average over what the value might be."
        )
