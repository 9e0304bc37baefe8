"""A column's distribution in each class, beside the evidence that its values give."""

from collections.abc import Callable, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator
from mpl_toolkits.axes_grid1 import make_axes_locatable  # type: ignore[import-untyped]

from pusu.core.fitted import Fitted
from pusu.core.grids.scale import range_labels
from pusu.explain.profiles import Profile
from pusu.kernels.arrays import Floats, Indices
from pusu.plots.heat import draw_interaction, interaction_height
from pusu.plots.odds import draw_factors, drawable, odds_axis
from pusu.plots.style import (
    BLUE,
    COLOURS,
    INK,
    MUTED,
    ORANGE,
    PALE,
    finish,
    height_of,
    label,
    legend,
    percent,
    two_lines,
)
from pusu.plots.terms import PlottedTerm, commonest, in_order, show_edges

MOST_BARS = 20
_MOST_VALUES = 12
_FEWEST_BINS = 9  # of a number, for a curve to be clearer than bars
_MOST_STEPS = 20
_MOST_APART = 5  # missing and special values, beside a curve
_LETTERS_ACROSS = 56
_TAIL = 0.002
_ROUND = (1, 2, 5, 10)


def draw_importance(ax: Axes, profiles: Sequence[Profile]) -> Axes:
    points = [100 * profile.importance for profile in profiles]
    colours = [MUTED if profile.kind == "interaction" else BLUE for profile in profiles]
    bars = ax.barh(range(len(profiles)), points, 0.66, color=colours or None)
    ax.bar_label(bars, fmt="%.1f", padding=3, fontsize="small")
    ax.set_yticks(range(len(profiles)), [label(profile.name, 40) for profile in profiles])
    ax.set(xlim=(0, 1.15 * max(points, default=0) or 1), ylim=(max(len(profiles), 1) - 0.5, -0.5))
    ax.set_xticks([])
    ax.spines["bottom"].set_visible(False)
    ax.set_xlabel("Points of probability moved")
    return finish(ax)


def draw_then_and_now(ax: Axes, bars: Sequence[tuple[str, float, float]]) -> Axes:
    """Draw each group's share of the rows in training and now, the first group on top."""
    names, then, now = zip(*bars, strict=True)
    places = np.arange(len(bars))
    handles = (
        ax.barh(places - 0.2, then, 0.4, color=PALE),
        ax.barh(places + 0.2, now, 0.4, color=ORANGE),
    )
    ax.set_yticks(places, [label(name) for name in names])
    ax.set(ylim=(len(names) - 0.4, -0.6), xlabel="Share of rows")
    percent(ax.xaxis)
    legend(ax, handles, ["in training", "now"])
    return finish(ax, "x")


def chart_of(
    fitted: Fitted, profile: Profile
) -> tuple[float, Callable[[Axes, PlottedTerm], Axes], PlottedTerm]:
    """Return the height of a term's chart, the function that draws it, and what that draws."""
    view = PlottedTerm.of(fitted, profile)
    if profile.kind == "interaction":
        return interaction_height(view), draw_interaction, view
    if _is_curve(view):
        return 3.3, _draw_column, view
    bars = len(_telling_values(view)) * (1 + 0.08 * len(view.classes))
    return 0.45 + height_of(bars), _draw_column, view


def _is_curve(view: PlottedTerm) -> bool:
    edges = view.scales[0].edges
    return edges is not None and len(_bulk(view.mass[: len(edges) + 1])) >= _FEWEST_BINS


def _telling_values(view: PlottedTerm) -> Indices:
    """Return the bins that are both frequent and strong in the classes shown."""
    strength = np.abs(drawable(view.log_odds)) + 0.01
    return in_order(view.scales[0], commonest((view.shares * strength).sum(axis=1), _MOST_VALUES))


def _draw_column(ax: Axes, view: PlottedTerm) -> Axes:
    """Draw the evidence on `ax`, and the distribution on a panel that is split from it."""
    is_curve = _is_curve(view)
    panel = _draw_number(ax, view) if is_curve else _draw_category(ax, view)
    handles = [Patch(color=colour) for colour in COLOURS[: len(view.classes)]]
    names = [label(name, 24 if view.is_binary else 16) for name in view.classes]
    across = len(names) if len("".join(names)) < 24 else 3
    box = legend(panel, handles, names, across)
    if not is_curve:
        # A layout would squeeze the narrow panel to fit its legend, so a blank title makes room.
        box.set_in_layout(False)
        ax.set_title("\n " if len(names) > across else " ", fontsize="small")
    finish(panel, None if is_curve else "x")
    return finish(ax, "y" if is_curve else "x")


def _odds_title(view: PlottedTerm) -> str:
    return f"Odds of {label(view.classes[view.leading], 14) if view.is_binary else 'the class'}"


def _draw_category(ax: Axes, view: PlottedTerm) -> Axes:
    panel = make_axes_locatable(ax).append_axes("right", "60%", pad=0.35, sharey=ax)
    bins = _telling_values(view)
    if view.is_binary:
        log_odds = view.log_odds[bins, view.leading]
        with np.errstate(over="ignore"):
            odds = np.exp(log_odds)
        band = drawable(view.band[:, bins, view.leading])
        draw_factors(ax, odds, [COLOURS[int(raises)] for raises in log_odds > 0], 0.55, band)
    else:
        _draw_groups(ax, drawable(view.log_odds[bins]), drawable(view.band[:, bins]))
        ax.axvline(0, color=MUTED, linewidth=0.8)
        ax.set_xlim(odds_axis(ax.xaxis, _reach(view, bins), 4))
    _draw_groups(panel, view.shares[bins])
    scale = view.scales[0]
    labels = list(scale.labels)
    if scale.edges is not None:
        labels[: len(scale.edges) + 1] = range_labels(show_edges(scale, scale.edges))
    ax.set_yticks(range(len(bins)), [two_lines(labels[at], 20) for at in bins])
    ax.set(ylim=(max(len(bins), 1) - 0.5, -0.5), xlabel=_odds_title(view))
    if (values := np.count_nonzero(view.mass)) > len(bins):
        ax.set_ylabel(f"The most telling {len(bins)} of {values:,}", fontsize="small")
    panel.tick_params(labelleft=False)
    panel.xaxis.set_major_locator(MaxNLocator(2, steps=_ROUND))
    percent(panel.xaxis)
    panel.set_xlabel("Share of class")
    return panel


def _draw_groups(ax: Axes, values: Floats, band: Floats | None = None) -> None:
    thickness = 0.72 / values.shape[1]
    for code in range(values.shape[1]):
        middles = np.arange(len(values)) - 0.36 + (code + 0.5) * thickness
        ax.barh(middles, values[:, code], thickness, color=COLOURS[code])
        if band is not None:
            ax.hlines(middles, *band[:, :, code], color=INK, linewidth=0.6)


def _bulk(mass: Floats) -> Indices:
    """Return the run of bins without the thin tails."""
    below = np.cumsum(mass)
    tail = _TAIL * mass.sum()
    return np.flatnonzero((below > tail) & (below - mass < mass.sum() - tail))


def _bounds(edges: Floats, bins: Indices) -> tuple[Floats, bool]:
    """Return where the bins begin and end, and whether that is to scale."""
    closed = np.r_[2 * edges[0] - edges[1], edges, 2 * edges[-1] - edges[-2]]
    bounds = closed[bins[0] : bins[-1] + 2]
    # To scale, a long tail would press most bins into a sliver.
    if np.sort(np.diff(bounds))[: len(bins) * 3 // 4].sum() > 0.1 * np.ptp(bounds):
        return bounds, True
    return np.arange(bins[0], bins[-1] + 2, dtype=float), False


def _draw_number(ax: Axes, view: PlottedTerm) -> Axes:
    panel = make_axes_locatable(ax).append_axes("top", "60%", pad=0.1, sharex=ax)
    scale = view.scales[0]
    assert scale.edges is not None
    edges = scale.edges
    bins = _bulk(view.mass[: len(scale.edges) + 1])
    bounds, to_scale = _bounds(edges, bins)
    steps = np.linspace(bounds[0], bounds[-1], min(len(bins), _MOST_STEPS) + 1)
    for code, shares in enumerate(view.shares[bins].T):
        heights = np.diff(np.interp(steps, bounds, np.r_[0, np.cumsum(shares)]))
        panel.stairs(heights, steps, color=COLOURS[code], fill=True, alpha=0.18, linewidth=0)
        panel.stairs(heights, steps, color=COLOURS[code], linewidth=1.1)
    for code in view.curves:
        middles = bounds[:-1] / 2 + bounds[1:] / 2
        ax.plot(middles, drawable(view.log_odds[bins, code]), color=COLOURS[code], linewidth=1.8)
        low, high = drawable(view.band[:, bins, code])
        ax.fill_between(middles, low, high, color=COLOURS[code], alpha=0.18, linewidth=0)
    if to_scale:
        ticks = np.asarray(
            MaxNLocator(3 if scale.is_date else 6, steps=_ROUND).tick_values(*bounds[[0, -1]])
        )
        ticks = values = ticks[(ticks >= bounds[0]) & (ticks <= bounds[-1])]
    else:
        ticks = np.unique(np.linspace(bounds[1], bounds[-2], 4).round())
        values = edges[ticks.astype(int) - 1]
    names = show_edges(scale, values)
    outside = len(edges) + 1 + commonest(view.mass[len(edges) + 1 :], _MOST_APART)
    room = _LETTERS_ACROSS // (1 + len(outside) // 2)
    every = 1 + sum(len(name) + 2 for name in names) // room
    ticks = ticks[::every]
    names = names[::every]
    end = bounds[-1]
    step = np.ptp(bounds) / _MOST_STEPS
    for apart in outside:
        place = end + 3 * step
        end += 4.5 * step
        _draw_apart(ax, panel, view, apart, place, step)
        ticks = np.r_[ticks, place]
        bins = np.r_[bins, apart]
        names.append(scale.labels[apart].strip("()"))
    ax.axhline(0, color=MUTED, linewidth=0.8)
    ax.set_xticks(ticks, names)
    ax.set(xlim=(bounds[0], end), ylim=odds_axis(ax.yaxis, _reach(view, bins)))
    ax.set_xlabel(label(view.name, 40) + ("" if to_scale else " (not to scale)"))
    ax.set_ylabel(_odds_title(view))
    panel.tick_params(labelbottom=False)
    panel.yaxis.set_major_locator(MaxNLocator(2, steps=_ROUND))
    percent(panel.yaxis)
    panel.set_ylabel("Share of class")
    return panel


def _reach(view: PlottedTerm, bins: Indices) -> Floats:
    """Return the log odds that the axis must hold: the curves, and the usual width of a band."""
    log_odds = view.log_odds[bins][:, view.curves]
    usual = np.median(np.nan_to_num(view.margins[bins][:, view.curves]))
    return np.r_[log_odds - 2 * usual, log_odds + 2 * usual]


def _draw_apart(
    ax: Axes, panel: Axes, view: PlottedTerm, at: int, place: float, step: float
) -> None:
    """Draw a bin that stands outside the order: missing, or a special value."""
    for code, share in enumerate(view.shares[at]):
        width = 1.5 * step / len(view.classes)
        panel.bar(place - 0.75 * step + (code + 0.5) * width, share, width, color=COLOURS[code])
    for code in view.curves:
        ax.plot(place, drawable(view.log_odds[at, code]), "o", color=COLOURS[code], markersize=4)
        ax.vlines(place, *drawable(view.band[:, at, code]), color=COLOURS[code], linewidth=1)
