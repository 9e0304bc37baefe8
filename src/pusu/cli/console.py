"""Writing to a terminal. Whatever comes from the user's data passes through `plain`."""

from __future__ import annotations

import json
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any

import click

from pusu.core.wording import jsonable, visible
from pusu.kernels.progress import displaying

_WIDEST_CELL = 72


def plain(text: object) -> str:
    return visible(str(text)).replace("\n", r"\n").replace("\t", r"\t")


def say(text: str = "") -> None:
    click.echo(plain(text))


def heading(text: str) -> None:
    click.echo()
    click.secho(plain(text), bold=True)


def tell(kind: str, message: str) -> None:
    """Print a notice or an error on standard error."""
    colour = "red" if kind == "Error" else "yellow"
    click.echo(f"{click.style(kind + ':', fg=colour)} {plain(message)}", file=sys.stderr)


def table(rows: Iterable[Sequence[object]], align: str, header: Sequence[object] = ()) -> None:
    """Print rows in columns, with < or > for each in `align`. A Chinese letter is two wide."""
    from rich.cells import cell_len, set_cell_size

    def shortened(cell: object) -> str:
        text = plain(cell)
        if cell_len(text) <= _WIDEST_CELL:
            return text
        return set_cell_size(text, _WIDEST_CELL - 1) + "…"

    def padded(cell: str, width: int, side: str) -> str:
        gap = " " * (width - cell_len(cell))
        return cell + gap if side == "<" else gap + cell

    if header:
        rows = [header, *rows]
    lines = [[shortened(cell) for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    for number, cells in enumerate(lines):
        line = ("  " + "  ".join(map(padded, cells, widths, align))).rstrip()
        if header and number == 0:
            line = click.style(line, dim=True)
        click.echo(line)


def print_json(value: Any) -> None:
    click.echo(json.dumps(jsonable(value), indent=2))


@contextmanager
def progress_bars(wanted: bool = True) -> Iterator[None]:
    """Show a bar for each stage of the work, on a terminal."""
    if not (wanted and sys.stderr.isatty()):
        yield
        return
    from rich import progress
    from rich.console import Console

    bars = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    )

    @cache
    def bar_of(stage: str) -> progress.TaskID:
        return bars.add_task(plain(stage), total=1)

    def advance(stage: str, share: float) -> None:
        bars.update(bar_of(stage), completed=share)

    with bars, displaying(advance):
        yield
