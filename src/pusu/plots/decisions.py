"""What acting on the probabilities costs and gains."""

import numpy as np
from matplotlib.axes import Axes

from pusu.core.fitted.assessment import Assessment
from pusu.kernels.arrays import Floats
from pusu.metrics import decisions
from pusu.metrics.ranking import Ranking
from pusu.plots.forecasts import reach_of
from pusu.plots.style import BLUE, INK, MUTED, ORANGE, finish, label, legend, percent


def _above(ranking: Ranking, thresholds: Floats) -> tuple[Floats, Floats]:
    """Return the events and the other rows above each threshold, as shares of all rows."""
    passed = np.searchsorted(ranking.stated, thresholds, "right")
    events = np.r_[0, np.cumsum(ranking.hits)]
    others = np.r_[0, np.cumsum(ranking.weight - ranking.hits)]
    rows = ranking.weight.sum()
    return (events[-1] - events[passed]) / rows, (others[-1] - others[passed]) / rows


def _cost_at(ranking: Ranking, costs: Floats | None, thresholds: Floats) -> Floats:
    """Return the cost per row of deciding for the event above each threshold."""
    caught, false_alarms = _above(ranking, thresholds)
    missed = ranking.rate - caught
    alarm_cost, miss_cost = (1, 1) if costs is None else costs
    return alarm_cost * false_alarms + miss_cost * missed


def draw_cost(ax: Axes, assessment: Assessment) -> Axes:
    """Draw the cost of the forecasts that the assessment has kept, at each threshold."""
    event = assessment.event
    assert event is not None
    costs = None if assessment.decisions is None else assessment.decisions.by_class
    if costs is not None:
        costs = costs[[1 - event, event]]
    return draw_thresholds(ax, Ranking(*assessment.forecasts), costs, assessment.classes[event])


def draw_thresholds(ax: Axes, ranking: Ranking, costs: Floats | None, outcome: object) -> Axes:
    """Draw the cost per row at each threshold. The event's cost is the last of `costs`."""
    thresholds = np.linspace(0, 1, 201)
    chosen = decisions.threshold(costs)
    (line,) = ax.plot(thresholds, _cost_at(ranking, costs, thresholds), color=BLUE, linewidth=2)
    (cost,) = _cost_at(ranking, costs, np.array([chosen]))
    (dot,) = ax.plot(chosen, cost, "o", color=INK)
    blind_cost = decisions.expected_cost(np.array([[1 - ranking.rate, ranking.rate]]), costs)[0]
    blind = ax.axhline(blind_cost, color=MUTED, linewidth=0.9, linestyle="--")
    legend(ax, [line, dot, blind], ["Model", f"Threshold {chosen:.0%}", "Without the model"])
    ax.set(xlim=(0, 1), xlabel=f"Decide {label(outcome, 20)} above this probability")
    # Deciding for a rare event everywhere costs so much that the rest of the line would lie flat.
    ax.set_ylim(0, min(ax.get_ylim()[1], 4 * max(blind_cost, cost)) or None)
    ax.set_ylabel("Rows decided wrongly" if costs is None else "Cost per row")
    percent(ax.xaxis)
    if costs is None:
        percent(ax.yaxis)
    return finish(ax, "both")


def draw_decision_curve(ax: Axes, assessment: Assessment) -> Axes:
    """Draw the net benefit at each threshold t: events caught - false alarms × t / (1 - t).

    Source: Vickers and Elkin 2006, Decision curve analysis.
    """
    assert assessment.event is not None
    ranking = Ranking(*assessment.forecasts)
    end = min(reach_of(ranking) or 1, 0.95)
    thresholds = np.linspace(0, end, 201)
    odds = thresholds / (1 - thresholds)
    caught, false_alarms = _above(ranking, thresholds)
    rate = ranking.rate
    (model,) = ax.plot(thresholds, 100 * (caught - false_alarms * odds), color=BLUE, linewidth=2)
    (every,) = ax.plot(thresholds, 100 * (rate - (1 - rate) * odds), color=ORANGE, linewidth=1.2)
    none = ax.axhline(0, color=MUTED, linewidth=0.9, linestyle="--")
    legend(ax, [model, every, none], ["Model", "Act on all", "Act on none"])
    top = 100 * rate or 1
    outcome = label(assessment.classes[assessment.event], 20)
    ax.set(xlim=(0, end), ylim=(-0.2 * top, 1.05 * top), ylabel="Net benefit in 100 rows")
    ax.set_xlabel(f"Act above this probability of {outcome}")
    percent(ax.xaxis)
    return finish(ax, "both")


def draw_gains(ax: Axes, gains: Floats) -> Axes:
    """Draw the expected and the realised gain, against the number of rows acted on."""
    rows, expected, realised = gains
    best = int(expected.argmax())
    # Past the best budget every row loses, which soon dwarfs the gains.
    end = max(2 * rows[best], rows[-1] / 50, rows[min(10, len(rows) - 1)])
    shown = slice(np.searchsorted(rows, end) + 1)
    (hoped,) = ax.plot(rows[shown], expected[shown], color=BLUE, linewidth=2)
    (real,) = ax.plot(rows[shown], realised[shown], color=ORANGE, linewidth=2)
    (dot,) = ax.plot(rows[best], expected[best], "o", color=INK)
    ax.axhline(0, color=MUTED, linewidth=0.8)
    legend(ax, [hoped, real, dot], ["Expected gain", "Realised gain", "Least cost"])
    ax.set(xlim=(0, rows[shown][-1]), xlabel="Rows acted on, the highest expected gain first")
    for axis in ax.xaxis, ax.yaxis:
        axis.set_major_formatter(lambda value, _: f"{value:,.12g}")
    ax.locator_params(nbins=5)
    return finish(ax, "both")
