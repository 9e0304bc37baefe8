"""Settling what 1,234 and 01/02/2026 mean: the decimal mark, and the order of a date."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from pusu.core.parsing.dates import Dated, parse_date
from pusu.core.parsing.numerals import TwoWays, is_marker, parse_numeral
from pusu.core.parsing.values import text_of
from pusu.core.schema import Column
from pusu.core.wording import listed, shown
from pusu.errors import DataError
from pusu.io.table import Origin

NA_NOTE = "NA is one of its values"


def proofs(readings: Iterable[Any]) -> list[str]:
    """Return the conventions that a column's numerals or dates prove, the commonest first."""
    votes = Counter(r.vote for r in readings if isinstance(r, TwoWays))
    return sorted(filter(None, votes), key=lambda proof: (votes[proof], proof), reverse=True)


def vote(readings: Iterable[Any]) -> str:
    return next(iter(proofs(readings)), "")


def agreed(votes: Iterable[str]) -> str:
    """Return the convention that no column contradicts; empty if there is none."""
    cast = set(votes) - {""}
    return cast.pop() if len(cast) == 1 else ""


def proven_conventions(columns: Iterable[Sequence[str]]) -> tuple[str, str]:
    """Return the decimal mark and the order of dates that these columns of text agree on."""
    marks: list[str] = []
    orders: list[str] = []
    for column in columns:
        texts = [text for text in dict.fromkeys(column) if not is_marker(text)]
        for parse, votes in ((parse_numeral, marks), (parse_date, orders)):
            if any(map(parse, texts[:3])):
                readings = [reading for reading in map(parse, texts) if reading]
                votes.append(vote(readings) if len(readings) > len(texts) / 2 else "")
                break
    return agreed(marks), agreed(orders)


def has_na_among_numbers(column: Sequence[str]) -> bool:
    others = [text for text in column if text not in ("", "NA")]
    return "NA" in column and bool(others) and all(map(parse_numeral, others))


def na_notice(names: Sequence[str]) -> str:
    return (
        f"NA marks missing numbers here, so it is read as missing in {listed(names)} too. "
        "If it is a real value there, give --missing ''."
    )


def short_year_notice(name: str, year_first: bool) -> str:
    if year_first:
        return (
            f"The dates in {name!r} are read year first. If they end in the year, give "
            "--date-order dmy or mdy, or write the year in four digits."
        )
    return (
        f"The dates in {name!r} are read with the year last. If they begin with the year, give "
        "--date-order ymd, or write the year in four digits."
    )


def known_decimal(column: Column, origin: Origin) -> str:
    """Return the mark that an option, the file or training settles; empty if none does."""
    # Semicolons go with decimal commas, so 1.234 between them is no reason to doubt training.
    sure = column.thousands or (column.decimal == "," and origin.separator == ";")
    trained = column.decimal if sure else ""
    return origin.options.decimal or origin.decimal or trained


def assumed_convention(value: Any, column: Column, origin: Origin) -> str:
    """Return the convention for one cell that reads two ways; empty if nothing settles it."""
    if column.kind == "date":
        orders = (origin.options.date_order, origin.date_order, column.date_order)
        return next((order for order in orders if order in Dated.conventions), "")
    if known := known_decimal(column, origin):
        return known
    # A lone mark is a decimal mark if it is a point, or if it was one in training.
    if "," not in text_of(value) and "，" not in text_of(value):
        return "."
    return "," if column.decimal == "," else ""


def ambiguity_error(value: Any, reading: TwoWays, name: str, place: str) -> DataError:
    opening = f"{place}: column {name!r} holds {shown(value)}"
    if isinstance(reading, Dated):
        year = "with ymd if it is the year, " * reading.short_year
        return DataError(
            f"{opening}, and nothing in training tells the day from the month. Say which comes "
            "first with --date-order dmy or --date-order mdy (date_order= in Python's train), "
            f"{year}or write the year first, in four digits."
        )
    return DataError(
        f"{opening}, which may be {reading.first:g} or {reading.second:g}, and nothing in "
        "training settles it. Name the decimal mark with --decimal . or --decimal , (decimal= in "
        "Python's train), or write plain numbers."
    )
