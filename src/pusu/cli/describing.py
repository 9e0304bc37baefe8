"""A model in words, for `train` and `show`."""

from __future__ import annotations

from typing import Any

from pusu.cli.console import heading, say, table
from pusu.core.wording import some
from pusu.explain.description import column_rows, headline, leading_terms, percent
from pusu.explain.values import show_odds

_MOST_COLUMNS = 60
_MOST_CLASSES = 30
_LONGEST_BAR = 24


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
            phrases = [f"{word['word']} (x {show_odds(word['odds'])})" for word in words]
            say(f"  {label}: {', '.join(phrases) or 'none stands out'}")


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
        return
    _, greatest = terms[0]
    rows = [
        [name, f"{percent(moved)} points", "#" * round(_LONGEST_BAR * moved / greatest)]
        for name, moved in terms
    ]
    table(rows, "<><")
