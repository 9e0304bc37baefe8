"""Heat maps: of a pair's evidence, and of true against decided classes."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap

from pusu.core.assessment import Scores
from pusu.explain.profiles import MISSING, Scale
from pusu.kernels.arrays import Floats, Indices, divide_or_zero
from pusu.plots.cells import PlottedTerm, commonest, in_order, show_edges
from pusu.plots.labels import label, width_of
from pusu.plots.odds import drawable, factor, odds_ticks
from pusu.plots.style import BLUE, INK, ORANGE, finish

MOST_CLASSES = 30
_MOST_GROUPS = 8
_MOST_WRITTEN = 8  # cells in a row, for figures to fit in them
_DIVERGING = LinearSegmentedColormap.from_list("odds", [BLUE, "#f4f4f2", ORANGE])
_RISING = LinearSegmentedColormap.from_list("share", ["#f6f9fc", BLUE])


def _draw_grid(
    ax: Axes, values: Any, rows: Sequence[str], columns: Sequence[str], **colours: Any
) -> Any:
    image = ax.imshow(values, aspect="auto", interpolation="none", **colours)
    ax.set_yticks(range(len(rows)), rows)
    if max(map(width_of, columns)) > max(40 // len(columns), 2):
        ax.set_xticks(range(len(columns)), columns, rotation=40, ha="right", rotation_mode="anchor")
    else:
        ax.set_xticks(range(len(columns)), columns)
    ax.hlines(np.arange(1, len(rows)) - 0.5, -0.5, len(columns) - 0.5, "white", linewidth=1)
    ax.vlines(np.arange(1, len(columns)) - 0.5, -0.5, len(rows) - 0.5, "white", linewidth=1)
    ax.spines[:].set_visible(False)
    return image


def _write(ax: Axes, row: int, column: int, text: str, on_dark: bool, size: str) -> None:
    ax.text(column, row, text, ha="center", va="center", size=size, c="white" if on_dark else INK)


def _groups(scale: Scale, mass: Floats) -> tuple[list[Indices], list[str]]:
    """The commonest categories, or neighbouring bins in runs of about equal weight."""
    if scale.edges is None:
        cells = in_order(scale, commonest(mass, _MOST_GROUPS))
        return list(cells[:, None]), [label(scale.labels[cell], 20) for cell in cells]
    edges, known = scale.edges, mass[: len(scale.edges) + 1]
    filled = np.flatnonzero(known)
    ranks = np.floor(divide_or_zero(np.cumsum(known) - known / 2, known.sum()) * _MOST_GROUPS)
    starts = filled[1:] if len(filled) <= _MOST_GROUPS else filled[1:][np.diff(ranks[filled]) > 0]
    ends = show_edges(scale, edges[starts - 1])
    between = [f"from {a}" if scale.is_date else f"{a} to {b}" for a, b in pairwise(ends)]
    names = [f"< {ends[0]}", *between, f"≥ {ends[-1]}"] if ends else ["any"]
    groups = np.split(np.arange(len(known)), starts)
    if mass[len(known) :].any():
        return [*groups, np.array([len(known)])], [*names, MISSING]
    return groups, names


def draw_pair(ax: Axes, view: PlottedTerm) -> Axes:
    """A cell is blank where no training row fell."""
    first, second = view.scales
    mass = view.mass.reshape(len(first.labels), -1)
    moved = mass * drawable(view.log_odds[:, view.leading]).reshape(mass.shape)
    rows, row_names = _groups(first, mass.sum(axis=1))
    columns, column_names = _groups(second, mass.sum(axis=0))
    mass, moved = (
        np.array([[own[np.ix_(row, column)].sum() for column in columns] for row in rows])
        for own in (mass, moved)
    )
    log_odds = divide_or_zero(moved, mass)
    reach = max(np.abs(log_odds).max(), 0.25)
    values = np.where(mass > 0, log_odds, np.nan)
    image = _draw_grid(ax, values, row_names, column_names, cmap=_DIVERGING, clim=(-reach, reach))
    if len(columns) <= _MOST_WRITTEN // 2:
        for row, column in np.argwhere(mass > 0):
            own = log_odds[row, column]
            _write(ax, row, column, factor(np.exp(own)), own < -0.7 * reach, "small")
    bar = ax.figure.colorbar(image, ax=ax, fraction=0.05, pad=0.03)
    ticks, names = odds_ticks(-reach, reach, 6)
    bar.set_ticks(ticks.tolist(), labels=names)
    bar.set_label(f"Odds of {label(view.classes[view.leading], 16)}")
    bar.ax.spines[:].set_visible(False)
    ax.set(ylabel=label(first.feature, 28), xlabel=label(second.feature, 28))
    finish(bar.ax)
    return finish(ax)


def draw_confusion(ax: Axes, scores: Scores) -> Axes:
    """Shaded by the share of each true class. Of very many classes, the commonest."""
    totals, classes = scores.class_weights, scores.classes
    kept = commonest(totals, MOST_CLASSES) if len(totals) > MOST_CLASSES else np.arange(len(totals))
    counts = scores.confusion_matrix(kept)
    shares = divide_or_zero(counts, totals[kept, None])
    names = [label(classes[code], 16) for code in kept]
    # The root keeps rare mistakes in sight.
    _draw_grid(ax, np.sqrt(shares), names, names, cmap=_RISING, clim=(0, 1))
    if len(kept) <= _MOST_WRITTEN:
        for (row, column), count in np.ndenumerate(counts):
            share, roomy = float(shares[row, column]), len(kept) <= _MOST_WRITTEN // 2
            text = f"{count:,.0f}" + (f"\n{share:.0%}" if roomy else "")
            _write(ax, row, column, text, share > 0.6, "medium" if roomy else "x-small")
    ax.set(xlabel="Decided", ylabel="True class")
    finish(ax)
    if len(kept) > 2 * _MOST_WRITTEN:
        ax.tick_params(labelsize="x-small")
    return ax
