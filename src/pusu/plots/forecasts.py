"""How good probabilities are: reliability, the parts of the Brier score, and cost."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from pusu.kernels.arrays import Floats
from pusu.metrics import Decomposition, Reliability, decisions
from pusu.metrics.forecasts import Forecasts
from pusu.metrics.ranking import Ranking
from pusu.plots.labels import label
from pusu.plots.style import BLUE, GREEN, INK, MUTED, ORANGE, PALE, finish, legend, percent

_BINS = np.linspace(0, 1, 26)
_TALLEST_BIN = 0.16


def weight_between(forecasts: Forecasts, cuts: Floats) -> Floats:
    """Of the forecasts that a reliability curve is made of, in the bins that `cuts` part."""
    if forecasts.positive is None and forecasts.width > 2:
        columns = list(range(forecasts.width))
    else:
        columns = [-1 if forecasts.positive is None else forecasts.positive]
    places = (np.searchsorted(cuts, forecasts.probabilities[:, at], "right") for at in columns)
    return np.sum([np.bincount(own, forecasts.weights, len(cuts) + 1) for own in places], axis=0)


def _frame(ax: Axes, outcome: object = None) -> Axes:
    ax.plot([0, 1], [0, 1], color=MUTED, linewidth=0.9, linestyle="--", zorder=1.5)
    of = "" if outcome is None else f" of {label(outcome)}"
    ax.set(xlim=(-0.01, 1.01), ylim=(-0.01, 1.01))
    ax.set(xlabel=f"Stated probability{of}", ylabel="How often it came true")
    percent(ax.xaxis)
    percent(ax.yaxis)
    return finish(ax, "both")


def _draw_curve(ax: Axes, curve: Reliability, colour: str, width: float) -> object:
    marker = "o" if np.ptp(curve.stated) < 0.02 else ""  # a line so short would not show
    return ax.plot(curve.stated, curve.observed, marker=marker, color=colour, linewidth=width)[0]


def draw_reliability(
    ax: Axes, curve: Reliability, forecasts: Forecasts, outcome: object = None
) -> Axes:
    # The root keeps small bins in sight where nearly all forecasts are close to 0.
    heights = np.sqrt(weight_between(forecasts, _BINS[1:-1]))
    bars = ax.bar(_BINS[:-1] + 0.02, _TALLEST_BIN * heights / heights.max(), 0.035, color=PALE)
    band = ax.fill_between(curve.stated, curve.low, curve.high, color=BLUE, alpha=0.18, linewidth=0)
    line = _draw_curve(ax, curve, BLUE, 2)
    legend(ax, [line, band, bars], ["Observed", "Range of chance", "How often stated"])
    return _frame(ax, outcome)


def draw_curves(
    ax: Axes, curves: Sequence[tuple[str, Reliability, str]], outcome: object = None
) -> Axes:
    """Several classifiers together, each with its name and colour. The first stands out."""
    lines = [
        _draw_curve(ax, curve, colour, 1.3 if at else 2.6)
        for at, (_, curve, colour) in enumerate(curves)
    ]
    legend(ax, lines, [label(name) for name, _, _ in curves], 2)
    return _frame(ax, outcome)


def draw_gaps(ax: Axes, gaps: Sequence[tuple[str, float, float]]) -> Axes:
    """Each classifier's name, its Brier score less pusu's, and the margin of that."""
    for place, (_, gap, margin) in enumerate(gaps):
        colour = MUTED if abs(gap) <= margin else GREEN if gap < 0 else ORANGE
        ax.errorbar(gap, place, xerr=margin, fmt="o", markersize=4, color=colour)
    ax.axvline(0, color=BLUE, linewidth=1)
    ax.set_yticks(range(len(gaps)), [label(name, 32) for name, _, _ in gaps])
    ax.set(ylim=(len(gaps) - 0.5, -0.5), xlabel="Brier score less pusu's")
    ax.locator_params("x", nbins=4)
    return finish(ax, "y")


def draw_decomposition(ax: Axes, parts: Decomposition) -> Axes:
    """From the base rate's Brier score to the model's, as a waterfall."""
    least = parts.uncertainty - parts.discrimination
    steps = (
        ("Uncertainty", 0, parts.uncertainty, PALE, ""),
        ("Discrimination", least, parts.discrimination, GREEN, "−"),
        ("Miscalibration", least, parts.miscalibration, ORANGE, "+"),
        ("Brier score", 0, parts.score, BLUE, ""),
    )
    for place, (_, start, size, colour, sign) in enumerate(steps):
        bars = ax.barh(place, size, 0.62, left=start, color=colour)
        ax.bar_label(bars, [f"{sign}{size:.4f}"], padding=4, fontsize="small")
    ax.set_yticks(range(len(steps)), [step[0] for step in steps])
    ax.set(xlim=(0, 1.25 * max(parts.uncertainty, parts.score) or 1), ylim=(3.5, -0.5))
    ax.set_xticks([])
    ax.spines["bottom"].set_visible(False)
    return finish(ax)


def cost_at(forecasts: Forecasts, costs: Floats | None, thresholds: Floats) -> Floats:
    """Per row, of choosing the last of two classes wherever it is above each threshold."""
    ranking = Ranking.of(*forecasts.against_rest(1), forecasts.weights)
    passed = np.searchsorted(ranking.stated, thresholds, "right")
    missed = np.r_[0, np.cumsum(ranking.hits)][passed]
    cleared = np.r_[0, np.cumsum(ranking.weight - ranking.hits)]
    first, last = (1, 1) if costs is None else costs
    return (first * (cleared[-1] - cleared[passed]) + last * missed) / ranking.weight.sum()


def draw_cost(ax: Axes, forecasts: Forecasts, costs: Floats | None, outcome: object) -> Axes:
    thresholds, chosen = np.linspace(0, 1, 201), decisions.threshold(costs)
    (line,) = ax.plot(thresholds, cost_at(forecasts, costs, thresholds), color=BLUE, linewidth=2)
    (dot,) = ax.plot(chosen, cost_at(forecasts, costs, np.array([chosen])), "o", color=INK)
    shares = forecasts.class_weights() / forecasts.class_weights().sum()
    blind = ax.axhline(
        decisions.expected_cost(shares[None], costs)[0], color=MUTED, linewidth=0.9, linestyle="--"
    )
    legend(ax, [line, dot, blind], ["Model", f"Threshold {chosen:.0%}", "Without the model"])
    ax.set(xlim=(0, 1), xlabel=f"Decide {label(outcome, 20)} above this probability")
    ax.set_ylim(bottom=0)
    ax.set_ylabel("Rows decided wrongly" if costs is None else "Cost per row")
    percent(ax.xaxis)
    if costs is None:
        percent(ax.yaxis)
    return finish(ax, "both")
