"""The part of a report that tells what the model has learned."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from pusu.core.fitted import Fitted
from pusu.core.schema import Label
from pusu.explain.profiles import Profile, profiles_of
from pusu.explain.telling import TopToken, telling_words
from pusu.plots.columns import MOST_BARS, column_height, draw_column, draw_importance
from pusu.plots.heat import draw_interaction, interaction_height
from pusu.plots.style import height_of
from pusu.plots.terms import PlottedTerm, commonest
from pusu.report.charts import Chart

_MOST_COLUMNS = 12
_MOST_PAIRS = 6
_MOST_TEXTS = 6
_MOST_CLASSES = 24
_SLIGHT = 0.0005  # rounds to 0.0 points


class TermCard(NamedTuple):
    name: str
    importance: float
    chart: Chart


@dataclass(frozen=True)
class Terms:
    importance: Chart | None  # None where nothing moves the probability
    idle: list[str]  # the columns that move nothing
    columns: list[TermCard]
    column_count: int
    pairs: list[TermCard]
    pair_count: int
    words: dict[str, list[tuple[Label, list[TopToken]]]]

    @classmethod
    def of(cls, fitted: Fitted) -> Terms:
        every = profiles_of(fitted)
        useful = [profile for profile in every if profile.importance >= _SLIGHT]
        columns = [profile for profile in useful if profile.kind == "column"]
        pairs = [profile for profile in useful if profile.kind == "interaction"]
        height = height_of(min(len(useful), MOST_BARS)) - 0.4
        ranking = Chart("Columns by importance", height, partial(draw_importance, profiles=useful))
        used = {feature for profile in useful for feature in profile.features}
        idle = [p.name for p in every if len(p.features) == 1 and used.isdisjoint(p.features)]
        words = telling_words(fitted)
        texts = [profile.name for profile in every if profile.name in words][:_MOST_TEXTS]
        codes = commonest(fitted.summary.weights, _MOST_CLASSES)
        return cls(
            ranking if useful else None,
            idle,
            [_term(fitted, profile) for profile in columns[:_MOST_COLUMNS]],
            len(columns),
            [_term(fitted, profile) for profile in pairs[:_MOST_PAIRS]],
            len(pairs),
            {name: [(fitted.classes[at], words[name][at]) for at in codes] for name in texts},
        )


def _term(fitted: Fitted, profile: Profile) -> TermCard:
    view = PlottedTerm.of(fitted, profile)
    height, draw = (
        (interaction_height(view), draw_interaction)
        if profile.kind == "interaction"
        else (column_height(view), draw_column)
    )
    chart = Chart(f"The evidence of {profile.name[:100]}", height, partial(draw, view=view))
    return TermCard(profile.name, profile.importance, chart)
