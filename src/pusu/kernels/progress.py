"""Telling how far long work has come, to whoever shows it."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeAlias

Display: TypeAlias = Callable[[str, float], object]  # of a stage, and the share of it that is done

_QUIET_SECONDS = 2.0
_BAR = 20
_display: ContextVar[Display | None] = ContextVar("pusu_progress", default=None)


def report(stage: str, share: float) -> None:
    """Tell the current display, if any, what share of a stage is done."""
    if stage and (display := _display.get()):
        display(stage, share)


@contextmanager
def displaying(display: Display) -> Iterator[None]:
    """Send the reports of progress to `display` inside the block."""
    token = _display.set(display)
    try:
        yield
    finally:
        _display.reset(token)


@contextmanager
def interactive_bar() -> Iterator[None]:
    """Show a bar on work that turns out long, in a notebook or at a prompt. Scripts show none."""
    if _display.get() or not (hasattr(sys, "ps1") or "ipykernel" in sys.modules):
        yield
        return
    start = time.monotonic()
    shown = ""

    def draw(line: str) -> None:
        nonlocal shown
        if line != shown:
            padded = line.ljust(len(shown))
            print(f"\r{padded}", end="" if line else "\r", file=sys.stderr, flush=True)
            shown = line

    def display(stage: str, share: float) -> None:
        if time.monotonic() - start >= _QUIET_SECONDS:
            draw(f"{stage} [{'#' * round(_BAR * share):{_BAR}}] {share:.0%}")

    try:
        with displaying(display):
            yield
    finally:
        draw("")
