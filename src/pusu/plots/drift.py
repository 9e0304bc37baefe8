"""A distribution in training beside the same one now."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from pusu.kernels.arrays import Floats
from pusu.plots.labels import label
from pusu.plots.style import ORANGE, PALE, finish, legend, percent


def draw_then_and_now(ax: Axes, names: Sequence[str], then: Floats, now: Floats) -> Axes:
    """Draw a pair of bars for the shares of each group, the first group on top."""
    places = np.arange(len(names))
    bars = [
        ax.barh(places + offset, shares, 0.4, color=colour)
        for offset, shares, colour in ((-0.2, then, PALE), (0.2, now, ORANGE))
    ]
    ax.set_yticks(places, [label(name) for name in names])
    ax.set_ylim(len(names) - 0.4, -0.6)
    ax.set_xlabel("Share of rows")
    percent(ax.xaxis)
    legend(ax, bars, ["in training", "now"])
    return finish(ax, "x")
