"""A model and its figures in words, as several commands print them."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from pusu.cli.console import heading, say, table, tell
from pusu.core.wording import some
from pusu.explain.description import column_rows, headline, leading_terms, percent
from pusu.explain.values import show_odds

if TYPE_CHECKING:
    from pusu.evaluation.verdict import Verdict
    from pusu.report.tables import TextTable

_MOST_COLUMNS = 60
_MOST_CLASSES = 30
_LONGEST_BAR = 24


def print_overview(facts: dict[str, Any]) -> None:
    say(headline(facts))
    if facts["priors"]:
        priors = [f"{label} {share:.1%}" for label, share in facts["priors"].items()]
        say(f"Priors: {some(priors, 8)}.")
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


def print_figures(text_tables: Iterable[TextTable], verdict: Verdict) -> None:
    for figures in text_tables:
        if figures.rows:
            heading(figures.title)
            table(figures.rows, figures.align, figures.header)
    heading(verdict.headline)
    for sentence in verdict.findings:
        say(f"  {sentence}")


def print_cautions(verdict: Verdict) -> None:
    for caution in verdict.cautions:
        tell("Note", caution)
    for caveat in verdict.caveats:
        tell("Warning", caveat.message)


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
