"""Factors on odds: their axis, and a chart of them as bars."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from pusu.explain.reasons import Reason
from pusu.explain.telling import TopToken
from pusu.explain.values import show_odds, show_value
from pusu.kernels.arrays import Floats, log_or_minus_infinity
from pusu.plots.style import BLUE, COLOURS, INK, MUTED, ORANGE, finish, label, legend

_FARTHEST = np.log(1000)
_STEPS = (1.1, 1.25, 1.5, 2, 3, 5, 10, 30, 100, 1000)
_MOST_WORDS = 18


def drawable(log_odds: Floats) -> Floats:
    """Clip infinite or huge evidence, which would flatten all the rest."""
    return np.clip(log_odds, -_FARTHEST, _FARTHEST)


def factor(odds: float) -> str:
    return "×" + show_odds(odds).replace("infinity", "∞")


def odds_ticks(low: float, high: float, most: int) -> tuple[Floats, list[str]]:
    """Return about `most` round factors within a range of log odds that holds 0."""
    steps = [1.0]
    for step in _STEPS:
        if np.log(step / steps[-1]) >= (high - low) / most:
            steps.append(step)
    factors = [1 / step for step in steps[:0:-1]] + steps
    factors = [odds for odds in factors if low - 1e-9 <= np.log(odds) <= high + 1e-9]
    return np.log(factors), [f"×{odds:.2g}" if odds < 1 else f"×{odds:g}" for odds in factors]


def odds_axis(axis: Any, log_odds: Floats, most: int = 6) -> tuple[float, float]:
    """Set the ticks, and return the limits."""
    log_odds = drawable(log_odds)
    low = min(log_odds.min(initial=0), -0.2)
    high = max(log_odds.max(initial=0), 0.2)
    margin = 0.08 * (high - low)
    axis.set_ticks(*odds_ticks(low - margin, high + margin, most))
    return low - margin, high + margin


def draw_factors(
    ax: Axes, odds: Floats, colours: Sequence[str], room: float = 0.3, band: Floats | None = None
) -> Any:
    """Draw bars from ×1, each with its figure, for which `room` is a share of their span.

    `band` has the low and the high end of each one's log odds.
    """
    lengths = drawable(log_or_minus_infinity(odds))
    bars = ax.barh(range(len(odds)), lengths, 0.66, color=colours or None)
    starts = ends = lengths
    if band is not None:
        ax.hlines(range(len(odds)), *band, color=INK, linewidth=0.9)
        starts = np.fmin(lengths, band[0])
        ends = np.fmax(lengths, band[1])
    # Always to the right, where a figure cannot run into the names.
    for place, (value, end) in enumerate(zip(odds, np.maximum(ends, 0), strict=True)):
        ax.annotate(
            factor(value), (end, place), (3, 0), "data", "offset points", va="center", size="small"
        )
    low = starts.min(initial=0)
    high = ends.max(initial=0)
    room = room * (high - low) or 1
    ax.set(xlim=(1.04 * low, high + room), ylim=(max(len(odds), 1) - 0.5, -0.5))
    ax.set_xticks([])
    ax.axvline(0, color=MUTED, linewidth=0.8)
    ax.spines[["left", "bottom"]].set_visible(False)
    return bars


def _fact(reason: Reason) -> str:
    if reason.is_word:
        return f"“{label(reason.value, 30)}”" + " and more" * reason.and_more
    name = label(reason.name, 32)
    value = label(show_value(reason.value), 30)
    return f"{name} = {value}" if len(name + value) < 30 else f"{name}\n= {value}"


def draw_reasons(ax: Axes, reasons: Sequence[Reason], outcome: object) -> Axes:
    odds = np.array([reason.odds for reason in reasons])
    colours = [BLUE if reason.odds >= 1 else ORANGE for reason in reasons]
    draw_factors(ax, odds, colours)
    ax.set_yticks(range(len(reasons)), [_fact(reason) for reason in reasons])
    ax.set_xlabel(f"Odds of {label(outcome, 20)}" if reasons else "No column moves this row")
    return finish(ax)


def draw_words(ax: Axes, words: Sequence[Sequence[TopToken]], classes: Sequence[object]) -> Axes:
    """Draw the most telling words of the first few classes that have any."""
    shown = [code for code, telling in enumerate(words) if telling][: len(COLOURS)]
    places = []  # of each bar's class among those shown
    names = []
    odds = []
    for place, code in enumerate(shown):
        for token in words[code][: _MOST_WORDS // len(shown)]:
            places.append(place)
            names.append(label(token.word))
            odds.append(token.odds)
    bars = draw_factors(ax, np.array(odds), [COLOURS[place] for place in places])
    ax.set_yticks(range(len(names)), names)
    if shown:
        handles = [bars[places.index(place)] for place in range(len(shown))]
        legend(ax, handles, [label(classes[code], 16) for code in shown])
    ax.set_xlabel("Factor on the odds of the class")
    return finish(ax)
