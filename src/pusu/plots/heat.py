"""Heat maps: of an interaction's evidence, and of true against decided classes."""

from collections.abc import Sequence
from itertools import pairwise, product
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap

from pusu.core.fitted.assessment import Assessment
from pusu.core.grids.scale import Scale, range_labels
from pusu.kernels.arrays import Floats, divide_or_zero
from pusu.plots.odds import drawable, factor, odds_ticks
from pusu.plots.style import BLUE, INK, ORANGE, finish, label, width_of
from pusu.plots.terms import PlottedTerm, commonest, in_order, show_edges

MOST_CLASSES = 30
_MOST_GROUPS = 8
_MOST_STACKED = 4  # groups on each of a triple's two axes that share the rows
_MOST_WRITTEN = 8  # squares in a row, for figures to fit in them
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


def _groups(scale: Scale, mass: Floats, most: int) -> tuple[Floats, list[str]]:
    """Return which bins are drawn as one, as groups by bins, and the groups' labels.

    Those are the commonest categories, or neighbouring ranges in runs of about equal weight.
    """
    bins = np.arange(len(mass))
    if scale.edges is None:
        kept = in_order(scale, commonest(mass, most))
        return 1.0 * (kept[:, None] == bins), [label(scale.labels[at], 20) for at in kept]
    ranges = mass[: len(scale.edges) + 1]
    filled = np.flatnonzero(ranges)
    ranks = np.floor(divide_or_zero(np.cumsum(ranges) - ranges / 2, ranges.sum()) * most)
    starts = filled[1:] if len(filled) <= most else filled[1:][np.diff(ranks[filled]) > 0]
    ends = show_edges(scale, scale.edges[starts - 1])
    names = range_labels(ends)
    if scale.is_date:
        names[1:-1] = [f"from {start}" for start, _ in pairwise(ends)]
    apart = len(ranges) + commonest(mass[len(ranges) :], most // 2)
    runs = [(bins >= a) & (bins < b) for a, b in pairwise([0, *starts, len(ranges)])]
    groups = np.vstack([*runs, apart[:, None] == bins], dtype=float)
    return groups, [*names, *(scale.labels[at] for at in apart)]


def _coarsened(view: PlottedTerm) -> tuple[Floats, Floats, list[list[str]]]:
    """Return the mass and the summed log odds of each crossing of groups, and the labels."""
    mass = view.mass.reshape([len(scale.labels) for scale in view.scales])
    moved = mass * drawable(view.log_odds[:, view.leading]).reshape(mass.shape)
    names = []
    for at, scale in enumerate(view.scales):
        most = _MOST_STACKED if mass.ndim > 2 and at < mass.ndim - 1 else _MOST_GROUPS
        groups, labels = _groups(scale, mass.reshape(len(mass), -1).sum(axis=1), most)
        # Each axis in turn is summed by group and moves to the end.
        mass = np.tensordot(mass, groups, (0, 1))
        moved = np.tensordot(moved, groups, (0, 1))
        names.append(labels)
    return mass.reshape(-1, len(names[-1])), moved.reshape(-1, len(names[-1])), names


def interaction_height(view: PlottedTerm) -> float:
    return max(3.3, 1.4 + 0.19 * len(_coarsened(view)[0]))


def draw_interaction(ax: Axes, view: PlottedTerm) -> Axes:
    """Draw the odds of each crossing that training met. A triple's first two axes share rows."""
    mass, moved, (*stacked, columns) = _coarsened(view)
    rows = [" · ".join(names) for names in product(*stacked)]
    log_odds = divide_or_zero(moved, mass)
    reach = max(np.abs(log_odds).max(), 0.25)
    values = np.where(mass > 0, log_odds, np.nan)
    image = _draw_grid(ax, values, rows, columns, cmap=_DIVERGING, clim=(-reach, reach))
    blocks = np.arange(0, len(rows), len(stacked[-1]))[1:] - 0.5
    ax.hlines(blocks, -0.5, len(columns) - 0.5, "white", linewidth=5)
    if len(columns) <= _MOST_WRITTEN // 2:
        for row, column in np.argwhere(mass > 0):
            value = log_odds[row, column]
            _write(ax, row, column, factor(np.exp(value)), value < -0.7 * reach, "small")
    bar = ax.figure.colorbar(image, ax=ax, fraction=0.05, pad=0.03)
    ticks, names = odds_ticks(-reach, reach, 6)
    bar.set_ticks(ticks.tolist(), labels=names)
    bar.set_label(f"Odds of {label(view.classes[view.leading], 16)}")
    bar.ax.spines[:].set_visible(False)
    *down, across = (label(scale.name, 28) for scale in view.scales)
    ax.set(ylabel=" · ".join(down), xlabel=across)
    finish(bar.ax)
    return finish(ax)


def draw_confusion(ax: Axes, scores: Assessment) -> Axes:
    """Draw the confusion matrix of the commonest classes, shaded by share of the true class."""
    totals = scores.class_weights
    classes = scores.classes
    kept = commonest(totals, MOST_CLASSES) if len(totals) > MOST_CLASSES else np.arange(len(totals))
    counts = scores.confusion_matrix(kept)
    shares = divide_or_zero(counts, totals[kept, None])
    names = [label(classes[code], 16) for code in kept]
    # The root keeps rare mistakes in sight.
    _draw_grid(ax, np.sqrt(shares), names, names, cmap=_RISING, clim=(0, 1))
    if len(kept) <= _MOST_WRITTEN:
        for (row, column), count in np.ndenumerate(counts):
            share = float(shares[row, column])
            roomy = len(kept) <= _MOST_WRITTEN // 2
            text = f"{count:,.0f}" + (f"\n{share:.0%}" if roomy else "")
            _write(ax, row, column, text, share > 0.6, "medium" if roomy else "x-small")
    ax.set(xlabel="Decided", ylabel="True class")
    finish(ax)
    if len(kept) > 2 * _MOST_WRITTEN:
        ax.tick_params(labelsize="x-small")
    return ax
