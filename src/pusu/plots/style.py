"""The look and the labels of all plots. They are set on each axes, and leave rcParams alone."""

import unicodedata
from collections.abc import Sequence
from functools import cache
from typing import Any

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.font_manager import fontManager
from matplotlib.legend import Legend
from matplotlib.text import Text

from pusu.core.wording import visible

WIDTH = 4.8  # inches: still legible when a phone shrinks it
INK = "#1f2933"
MUTED = "#66727f"
PALE = "#c3ccd5"
GRID = "#e9edf1"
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
    """Return one installed font, as Matplotlib complains of each that it cannot find."""
    installed = set(fontManager.get_font_names())
    return [name for name in _CJK_FONTS if name in installed][:1]


def height_of(bars: float) -> float:
    """Return the inches for a chart of this many horizontal bars."""
    return 0.85 + 0.25 * max(bars, 2)


def percent(axis: Any) -> None:
    axis.set_major_formatter(lambda share, _: f"{100 * share:g}%")


def legend(ax: Axes, handles: Sequence[Any], names: Sequence[str], columns: int = 3) -> Legend:
    """Put a legend above the axes. Names are set last, or those that begin with _ would go."""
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
    """Apply the shared look, with a `grid` along "x", "y" or "both"."""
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


def width_of(text: str) -> int:
    """Count Latin letters. A Chinese character takes the room of two, and so nearly does a W."""
    return sum(1 + (c in "MW@%" or unicodedata.east_asian_width(c) in "WF") for c in text)


def short(value: object, most: int = 60) -> str:
    """Return one line. A long text loses its middle, as names often differ only at the end."""
    text = " ".join(visible(str(value)).split())
    cut = text
    kept = min(len(text), most)
    while len(cut) > most or width_of(cut) > most:
        kept -= 1
        cut = f"{text[: kept - kept // 3]}…{text[len(text) - kept // 3 :]}"
    return cut


def two_lines(value: object, most: int) -> str:
    """Return a label that is broken at a space rather than cut, where it can be."""
    text = short(value, 1000)
    first, _, rest = text[: most + 1].rpartition(" ")
    if width_of(text) <= most or not first:
        return label(value, most)
    return f"{label(first, most)}\n{label(rest + text[most + 1 :], most)}"


def label(value: object, most: int = 24) -> str:
    """Escape it for Matplotlib, which reads text between dollar signs as mathematics."""
    return short(value, most).replace("$", r"\$")
