"""Seeded fuzz of the parsers of numbers, dates and times."""

import math
import random
from datetime import datetime, timedelta

import polars as pl
import pytest

from pusu.core.parsing.dates import parse_date
from pusu.core.parsing.numerals import parse_numeral
from pusu.core.schema import Column, Schema
from pusu.errors import PusuError, quietly
from pusu.io import as_table
from pusu.preprocessing import RowReader, infer_columns, read_batch

SEEDS = [
    *("1,234.5", "1.234,5", "1.234", "1,234", "(12.50)", "$40", "7%", "1e308", "-inf", "<0.15"),
    *(
        "2026-01-25T03:00:00.5+08:00",
        "2026-01-25 10:00:00",
        "1/2/26 1:30 PM",
        "9999-12-31 23:59-99",
    ),
    *(
        "0001-01-01 00:00+14",
        "25 Jan 2026",
        "2026年1月25日",
        "Dec-2011",
        "2011-12",
        "15:17:13",
        "$ (1,497.89) DR",
        "113,16 zł",
        "22/01/31",
        "23MAR2024:22:35:42 GMT+8",
        "007",
    ),
]
PIECES = [
    *"0123456789" * 3,
    *".,-+/:eE%$<>= T_'",
    "",
    "",
    "²",
    "٣",
    "１",
    "\u00a0",
    "\0",
    "ſ",
    "9" * 30,
]
COLUMNS = {
    "point": Column("x"),
    "comma": Column("x", decimal=","),
    "grouped": Column("x", decimal=",", thousands=True),
    "hours": Column("x", unit="hours"),
    "unordered": Column("x", "date", has_time=True),
    "unit": Column("x", symbol="zł"),
    "year first": Column("x", "date", date_order="ymd", last_year=2030, utc_offset=480),
    "day first": Column("x", "date", date_order="dmy"),
}


def mutants(count, seed=0):
    chance = random.Random(seed)
    for _ in range(count):
        text = list(chance.choice(SEEDS))
        for _ in range(chance.randrange(3)):
            at = chance.randrange(len(text) + 1)
            text[at : at + chance.randrange(2)] = [chance.choice(PIECES)]
        yield "".join(text)


@pytest.mark.parametrize("column", COLUMNS.values(), ids=COLUMNS)
def test_a_cell_is_refused_or_has_one_value_alone_and_among_others(column):
    schema, alone = Schema(["x"], {"x": column}), {}
    read_row = RowReader(schema)
    with quietly():
        for text in mutants(3000):
            try:
                alone[text] = read_row({"x": text})["x"]
            except PusuError:
                with pytest.raises(PusuError):
                    read_batch(as_table({"x": [text, "2,5", "25/12/2026"]}), schema)
    texts = list(alone)
    assert sum(not math.isnan(value) for value in alone.values()) > 50
    # Polars reads a short column itself, and hands a mixed one to the parsers.
    for part in [texts, *map(pl.Series, [texts, *(texts[at : at + 2] for at in range(0, 600, 2))])]:
        found = read_batch(as_table({"x": part}), schema).number("x").tolist()
        assert list(map(repr, found)) == [repr(alone[text]) for text in part], list(part)


def test_inference_gives_a_schema_or_an_error_of_its_own():
    kinds = set()
    for seed in range(300):
        try:
            table = as_table({"x": list(mutants(1 + seed % 3, seed))})
            kinds.add(next(iter(infer_columns(table).values())).kind)
        except PusuError:
            kinds.add("refused")
    assert kinds >= {"number", "date", "category", "refused"}


def test_what_is_written_is_read_back():
    chance = random.Random(0)
    for _ in range(500):
        number = round(chance.uniform(-1, 1) * 10 ** chance.randrange(9), 2)
        assert parse_numeral(f"{number:,.2f}").value(",") == number
        assert (
            parse_numeral(f"{number:_.2f}".replace(".", ",").replace("_", ".")).value(".") == number
        )
        since = timedelta(minutes=chance.randrange(50_000_000))
        for form in ("%Y-%m-%d %H:%M", "%d/%m/%y %I:%M %p", "%a, %d %b %Y %H:%M:%S"):
            days = parse_date(f"{datetime(1970, 1, 1) + since:{form}}").value("dmy")
            assert days == pytest.approx(since / timedelta(1), abs=1e-9)
