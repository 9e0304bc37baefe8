"""A model in words, for `train` and `show`."""

from __future__ import annotations

import math
from typing import Any

from pusu.cli.console import heading, say, table
from pusu.core.wording import counted, some
from pusu.explain.reasons import show_odds

_MOST_COLUMNS, _MOST_TERMS, _MOST_CLASSES = 60, 10, 30


def _percent(share: float) -> str:
    """To a tenth of a point, or as many more places as keep it from looking like 0 or 100."""
    gap = 100 * min(share, 1 - share)
    return f"{100 * share:.{max(1, -math.floor(math.log10(gap))) if gap > 0 else 1}f}"


def print_overview(facts: dict[str, Any]) -> None:
    shares = zip(facts["classes"], facts["class_shares"], strict=True)
    say(
        f"A {facts['model']} model of {facts['target']}, from {counted(facts['rows'], 'row')}: "
        f"{some([f'{label} {_percent(share)}%' for label, share in shares], 8)}."
    )
    if facts["priors"]:
        say(f"Priors: {some([f'{c} {share:.1%}' for c, share in facts['priors'].items()], 8)}.")
    _print_columns(facts)
    _print_importance(facts)
    for name, by_class in facts["words"].items():
        heading(f"The most telling words in {name}")
        for label, words in list(zip(facts["classes"], by_class, strict=True))[:_MOST_CLASSES]:
            say(
                f"  {label}: " + ", ".join(f"{w['word']} (x {show_odds(w['odds'])})" for w in words)
            )


def _print_columns(facts: dict[str, Any]) -> None:
    heading("How each column was read")
    names = list(facts["columns"])
    if len(names) > _MOST_COLUMNS:  # those with something to tell come first
        names.sort(key=lambda name: name not in facts["notes"])
    rows = []
    for name in names[:_MOST_COLUMNS]:
        kind, missing = facts["columns"][name], facts["missing"].get(name)
        label = facts["distributions"].get(name) if kind != "category" else None
        gaps = missing and (f"{missing:.1%} missing" if missing >= 0.001 else "a few missing")
        notes = "; ".join(filter(None, [facts["notes"].get(name), gaps]))
        rows.append(
            [name, "ignored" if kind == "ignore" else f"{kind}, {label}" if label else kind, notes]
        )
    table(rows, "<<<")
    if len(names) > _MOST_COLUMNS:
        say(f"  and {len(names) - _MOST_COLUMNS:,} more; --json lists them all")


def _print_importance(facts: dict[str, Any]) -> None:
    least = 0.001 * (1 - max(facts["class_shares"]))  # a rare class has few points to move by
    terms = [(name, moved) for name, moved in facts["importance"].items() if moved > least]
    heading("What matters most (how far each moves the typical row's probability, on average)")
    if not terms:
        say("  No column has any bearing.")
    table(
        [
            [name, f"{_percent(moved)} points", "#" * round(24 * moved / terms[0][1])]
            for name, moved in terms[:_MOST_TERMS]
        ],
        "<><",
    )
