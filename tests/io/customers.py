"""One clean table, and ways to respell and save it."""

import csv
import io
import random
from datetime import date, timedelta

import polars as pl

TARGET = "churn"
ROWS = 300
NUMBERS = ("age", "income", "rate", "visits")


def _clean_rows():
    chance = random.Random(6)
    for at in range(ROWS):
        age, plan = chance.randint(18, 80), chance.choice(["basic", "plus", "pro"])
        joined = date(2024, 1, 1) + timedelta(chance.randrange(700))
        risk = (80 - age) / 100 + 0.3 * (plan == "basic") + 0.1 * (joined.year == 2025)
        yield {
            "age": "" if at % 17 == 3 else str(age),
            "income": f"{chance.randint(500, 90_000)}.{chance.choice([25, 5, 75])}",
            "rate": str(chance.randint(1, 99) / 100),
            "visits": "2.6" if at == ROWS - 1 else str(chance.randint(0, 9)),
            "plan": "" if at % 23 == 5 else plan,
            "city": chance.choice(["Zürich", "Orléans", "Genève", "Paris"]),
            "garage": chance.choice(["None", "Attached", "Detached"]),
            "grade": chance.choice("aAbB"),
            "postcode": chance.choice(["01067", "04109", "10115", "80331"]),
            "screen": chance.choice(['15" screen', "tablet", "wide,\nflat"]),
            "floor": chance.choice(["1", "2", "top", "cellar", "attic"]),
            "active": chance.choice(["true", "false"]),
            "joined": joined.isoformat(),
            TARGET: "" if at % 50 == 7 else "yes" if chance.random() < risk else "no",
        }


CLEAN = list(_clean_rows())
NAMES = list(CLEAN[0])
KINDS = {name: "number" if name in NUMBERS else "category" for name in NAMES[:-1]}
KINDS["joined"] = "date"


def text(rows=CLEAN, separator=",", ending="\n", **style):
    out = io.StringIO()
    writer = csv.writer(out, delimiter=separator, lineterminator="\r\n", **style)
    writer.writerows([list(rows[0]), *(row.values() for row in rows)])
    return out.getvalue().replace("\r\n", ending)


def save(folder, content, encoding="utf-8", name="table.csv"):
    path = folder / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
    return path


def respelled(**changes):
    """The clean rows, with each named column's filled cells passed through a function."""
    return [
        row | {name: change(row[name]) for name, change in changes.items() if row[name]}
        for row in CLEAN
    ]


def with_gaps(names, spell):
    """The clean rows, with the empty cells of these columns spelled by row number."""
    return [
        row | {name: spell(at) for name in names if not row[name]} for at, row in enumerate(CLEAN)
    ]


def with_dates(pattern):
    return respelled(joined=lambda day: pattern.format(date.fromisoformat(day)))


def frame():
    """The clean table with its types, as Parquet, Excel and JSON hold it."""
    cells = pl.DataFrame([{name: cell or None for name, cell in row.items()} for row in CLEAN])
    return cells.with_columns(
        pl.col("age").cast(pl.Int64),
        pl.col("income", "rate", "visits").cast(pl.Float64),
        pl.col("active") == "true",
        pl.col("joined").str.to_date(),
    )
