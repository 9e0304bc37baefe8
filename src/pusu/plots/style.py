"""The look that all plots share. It is set on each axes, so a user's settings stay as they are."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.font_manager import fontManager
from matplotlib.legend import Legend
from matplotlib.text import Text

WIDTH = 4.8  # inches: still legible when a phone shrinks it
INK, MUTED, PALE, GRID = "#1f2933", "#66727f", "#c3ccd5", "#e9edf1"
# Blue and orange lead, as nearly every kind of colour blindness tells them apart.
COLOURS = ("#2a6fb0", "#dd7420", "#2a9273", "#a95aa1", "#b39a16", "#56616d")
BLUE, ORANGE, GREEN = COLOURS[:3]

_CJK_FONTS = (
    "Noto Sans CJK SC",
    "Noto Sans CJK JP",
    "Source Han Sans SC",
    "PingFang SC",
    "Hiragino Sans GB",
    "Microsoft YaHei",
    "SimHei",
    "WenQuanYi Micro Hei",
    "WenQuanYi Zen Hei",
    "Arial Unicode MS",
)


@cache
def _cjk_font() -> list[str]:
    """Only one that is installed: Matplotlib complains of each font that it cannot find."""
    installed = set(fontManager.get_font_names())
    return [name for name in _CJK_FONTS if name in installed][:1]


def height_of(bars: float) -> float:
    """In inches, for a chart of this many horizontal bars."""
    return 0.85 + 0.25 * max(bars, 2)


def percent(axis: Any) -> None:
    axis.set_major_formatter(lambda share, _: f"{100 * share:g}%")


def legend(ax: Axes, handles: Sequence[Any], names: Sequence[str], columns: int = 3) -> Legend:
    """Above the axes. Names are set afterwards, as a legend drops any with a leading underscore."""
    box = ax.legend(
        handles,
        ["-"] * len(names),
        loc="lower right",
        bbox_to_anchor=(1, 1),
        ncols=columns,
        frameon=False,
        fontsize="small",
        handlelength=1.2,
        handletextpad=0.5,
        columnspacing=1.2,
        borderaxespad=0.2,
    )
    for text, name in zip(box.get_texts(), names, strict=True):
        text.set_text(name)
    return box


def finish(ax: Axes, grid: Any = None) -> Axes:
    """`grid` is "x", "y" or "both"."""
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[["left", "bottom"]].set_color(PALE)
    ax.set_axisbelow(True)
    if grid:
        ax.grid(axis=grid, color=GRID, linewidth=0.8)
    fonts = [*mpl.rcParams["font.family"], *_cjk_font()]
    ax.tick_params(length=0, labelsize="small", labelfontfamily=fonts)
    for text in ax.findobj(Text):
        text.set_fontfamily(fonts)
    return ax
