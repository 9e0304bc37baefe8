"""The part of a report that prints a small model as a scorecard."""

from __future__ import annotations

from typing import Any, NamedTuple

from pusu.core.fitted import Fitted
from pusu.core.points import PointScale
from pusu.core.schema import Label
from pusu.explain.scorecard import obstacle, scorecard

_MOST_LINES = 250


class TermLines(NamedTuple):
    name: str
    information_value: float
    lines: list[dict[str, Any]]


class Card(NamedTuple):
    event: Label
    scale: PointScale
    baseline: float  # in points
    terms: list[TermLines]  # by falling information value


def card_of(fitted: Fitted) -> Card | None:
    """Return the scorecard of a model of two classes, if it has one that is short enough."""
    if len(fitted.classes) != 2 or obstacle(fitted):
        return None
    frame = scorecard(fitted, PointScale())
    if not 1 < frame.height <= _MOST_LINES:
        return None
    terms = [
        TermLines(lines["term"][0], float(lines["information_value"].sum()), lines.to_dicts())
        for lines in frame[1:].partition_by("term")
    ]
    terms.sort(key=lambda term: -term.information_value)
    return Card(fitted.event, PointScale(), frame["points"][0], terms)
