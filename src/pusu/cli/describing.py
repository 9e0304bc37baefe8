"""A model in words, for `train` and `show`."""

from __future__ import annotations

from typing import Any

from pusu.cli.console import heading, say, table
from pusu.core.wording import some
from pusu.explain.description import column_rows, headline, leading_terms, percent
from pusu.explain.values import show_odds

_MOST_COLUMNS, _MOST_CLASSES = 60, 30


def print_overview(facts: dict[str, Any]) -> None:
    say(headline(facts))
    if facts["priors"]:
        say(f"Priors: {some([f'{c} {share:.1%}' for c, share in facts['priors'].items()], 8)}.")
    _print_columns(facts)
    if len(facts["classes"]) == 1:
        return  # no column can tell it from another
    _print_importance(facts)


def print_words(facts: dict[str, Any]) -> None:
    if len(facts["classes"]) == 1:
        return
    for name, by_class in facts["words"].items():
        heading(f"The most telling words in {name}")
        for label, words in list(zip(facts["classes"], by_class, strict=True))[:_MOST_CLASSES]:
            say(
                f"  {label}: " + ", ".join(f"{w['word']} (x {show_odds(w['odds'])})" for w in words)
            )


def _print_columns(facts: dict[str, Any]) -> None:
    heading("How each column was read")
    table(column_rows(facts, _MOST_COLUMNS), "<<<")
    if (rest := len(facts["columns"]) - _MOST_COLUMNS) > 0:
        say(f"  and {rest:,} more; --json lists them all")


def _print_importance(facts: dict[str, Any]) -> None:
    terms = leading_terms(facts)
    heading("What matters most (how far each moves the typical row's probability, on average)")
    if not terms:
        say("  No column has any bearing.")
    table(
        [
            [name, f"{percent(moved)} points", "#" * round(24 * moved / terms[0][1])]
            for name, moved in terms
        ],
        "<><",
    )
