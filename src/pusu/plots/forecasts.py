"""How good probabilities are: reliability, the parts of the Brier score, and gain."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from pusu.core.fitted.assessment import Assessment
from pusu.kernels.arrays import Floats
from pusu.metrics import Decomposition, Reliability, decisions
from pusu.metrics.curves import curve_of_ranking
from pusu.metrics.ranking import Ranking
from pusu.plots.style import (
    BLUE,
    COLOURS,
    GREEN,
    MUTED,
    ORANGE,
    PALE,
    finish,
    label,
    legend,
    percent,
)

_BARS = 25
_TALLEST_BAR = 0.16
_ROOT_TICKS = np.array(
    [1e-4, 5e-4, 1e-3, 2e-3, 5e-3, 0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 0.75, 1]
)


def in_percent(ax: Axes) -> Axes:
    percent(ax.xaxis)
    percent(ax.yaxis)
    return finish(ax, "both")


def _diagonal(ax: Axes) -> object:
    return ax.plot([0, 1], [0, 1], color=MUTED, linewidth=0.9, linestyle="--", zorder=1.5)[0]


def _frame(ax: Axes, outcome: object, reach: float | None) -> Axes:
    """Draw the diagonal and the axes. Given a `reach`, they end there, on a square-root scale."""
    _diagonal(ax)
    of = "" if outcome is None else f" of {label(outcome)}"
    ax.set(xlabel=f"Stated probability{of}", ylabel="How often it came true")
    if reach is None:
        ax.set(xlim=(-0.01, 1.01), ylim=(-0.01, 1.01))
    else:
        root = (lambda p: np.sign(p) * np.sqrt(np.abs(p)), lambda r: r * np.abs(r))
        ax.set_xscale("function", functions=root)
        ax.set_yscale("function", functions=root)
        ticks = [0.0]
        for tick in _ROOT_TICKS[reach >= _ROOT_TICKS]:
            if np.sqrt(tick) - np.sqrt(ticks[-1]) > 0.1 * np.sqrt(reach):
                ticks.append(tick)
        ax.set(xticks=ticks, yticks=ticks, xlim=(0, reach), ylim=(0, reach))
    return in_percent(ax)


def reach_of(ranking: Ranking) -> float | None:
    """Return where the axes of a rare event's chart should end, or None if it is not rare."""
    stated, weight, hits = ranking
    if not 0 < (rate := max(hits.sum(), stated @ weight) / weight.sum()) < decisions.RARE:
        return None
    highest = stated[np.searchsorted(np.cumsum(weight), 0.999 * weight.sum())]
    return float(min(max(1.5 * highest, 3 * rate), 1))


def zoom_of(scores: Assessment) -> tuple[object, float | None]:
    """Return the event, if there is one, and where the axes of its reliability chart end."""
    if scores.event is None:
        return None, None
    return scores.classes[scores.event], reach_of(Ranking(*scores.forecasts))


def _draw_curve(ax: Axes, curve: Reliability, colour: str, width: float) -> object:
    short = np.ptp(np.sqrt(curve.stated)) < 0.02  # such a line would not show
    marker = "o" if short else ""
    return ax.plot(curve.stated, curve.observed, marker=marker, color=colour, linewidth=width)[0]


def draw_reliability(
    ax: Axes, curve: Reliability, ranking: Ranking, outcome: object, reach: float | None
) -> Axes:
    power = 1 if reach is None else 2  # with a reach, the axes are on a square-root scale
    end = 1.0 if reach is None else reach
    edges = end * np.linspace(0, 1, _BARS + 1) ** power
    # The root keeps small bars in sight where nearly all forecasts are close to 0.
    heights = np.sqrt(np.histogram(ranking.stated, edges, weights=ranking.weight)[0])
    heights = end * (_TALLEST_BAR * heights / heights.max()) ** power
    bars = ax.bar(edges[:-1], heights, 0.88 * np.diff(edges), align="edge", color=PALE)
    band = ax.fill_between(curve.stated, curve.low, curve.high, color=BLUE, alpha=0.18, linewidth=0)
    line = _draw_curve(ax, curve, BLUE, 2)
    legend(ax, [line, band, bars], ["Observed", "Range of chance", "How often stated"])
    return _frame(ax, outcome, reach)


def draw_scores(ax: Axes, scores: Assessment) -> Axes:
    """Draw the reliability of the forecasts that the scores have kept."""
    ranking = Ranking(*scores.forecasts)
    return draw_reliability(ax, curve_of_ranking(ranking), ranking, *zoom_of(scores))


def draw_curves(ax: Axes, classifiers: Sequence[tuple[int, str, Assessment]]) -> Axes:
    """Draw the reliability of classifiers, each with its number and name. The first stands out."""
    lines = []
    for number, _, scores in classifiers:
        curve = curve_of_ranking(Ranking(*scores.forecasts))
        width = 2.6 if number == 0 else 1.3
        lines.append(_draw_curve(ax, curve, COLOURS[number], width))
    legend(ax, lines, [label(name) for _, name, _ in classifiers], 2)
    return _frame(ax, *zoom_of(classifiers[0][2]))


def draw_gaps(ax: Axes, results: Sequence[Any]) -> Axes:
    """Draw each classifier's `gap` to pusu's Brier score, with its interval, beside its `name`."""
    for place, result in enumerate(results):
        gap = result.gap
        colour = {-1: GREEN, 0: MUTED, 1: ORANGE}[gap.sign]
        ax.errorbar(gap.value, place, xerr=gap.margin, fmt="o", markersize=4, color=colour)
    ax.axvline(0, color=BLUE, linewidth=1)
    ax.set_yticks(range(len(results)), [label(result.name, 32) for result in results])
    ax.set(ylim=(len(results) - 0.5, -0.5), xlabel="Brier score less pusu's")
    ax.locator_params("x", nbins=4)
    return finish(ax, "y")


def draw_decomposition(ax: Axes, parts: Decomposition) -> Axes:
    """Draw a waterfall from the base rate's Brier score to the model's."""
    least = parts.uncertainty - parts.discrimination
    digits = 5 if parts.uncertainty < 0.05 else 4
    steps = (
        ("Uncertainty", 0, parts.uncertainty, PALE, ""),
        ("Discrimination", least, parts.discrimination, GREEN, "−"),
        ("Miscalibration", least, parts.miscalibration, ORANGE, "+"),
        ("Brier score", 0, parts.score, BLUE, ""),
    )
    for place, (_, start, size, colour, sign) in enumerate(steps):
        bars = ax.barh(place, size, 0.62, left=start, color=colour)
        ax.bar_label(bars, [f"{sign}{size:.{digits}f}"], padding=4, fontsize="small")
    ax.set_yticks(range(len(steps)), [step[0] for step in steps])
    ax.set(xlim=(0, 1.25 * max(parts.uncertainty, parts.score) or 1), ylim=(3.5, -0.5))
    ax.set_xticks([])
    ax.spines["bottom"].set_visible(False)
    return finish(ax)


def draw_gain(ax: Axes, scores: Assessment) -> Axes:
    """Draw the share of all events that the likeliest rows hold, by the share of rows taken."""
    rows, events = (np.r_[0, np.cumsum(values[::-1])] for values in scores.forecasts[1:])
    (line,) = ax.plot(rows / rows[-1], events / (events[-1] or 1), color=BLUE, linewidth=2)
    legend(ax, [line, _diagonal(ax)], ["Model", "Without the model"])
    ax.set(xlim=(0, 1), ylim=(0, 1.01), xlabel="Rows taken, the likeliest first")
    ax.set_ylabel(f"Share of {label(zoom_of(scores)[0], 20)} found")
    return in_percent(ax)


def draw_coverage(ax: Axes, coverage: Floats) -> Axes:
    """Draw the error among the answered rows, against the share answered, the surest first."""
    _, answered, wrong = coverage[:, coverage[1] >= 0.02 * coverage[1, -1]]
    marker = "o" if len(answered) < 10 else ""
    ax.plot(answered / answered[-1], wrong / answered, color=BLUE, linewidth=2, marker=marker)
    ax.set(xlim=(0, 1.01), xlabel="Rows answered, the surest first", ylabel="Wrong among them")
    ax.set_ylim(bottom=0)
    ax.locator_params("y", nbins=5)
    return in_percent(ax)
