"""A table that an engine loaded from the training file is scored as Python scores that file."""

import csv
from datetime import date, datetime, timedelta

import numpy as np
import pytest

import pusu
from pusu.errors import quietly

DAYS = [date(2024, 1, 5) + timedelta(37 * at) for at in range(9)]
MOMENTS = [datetime(2024, 1, 5, 3, 7) + timedelta(hours=331 * at) for at in range(9)]

# By name: the column's kind, the type that PostgreSQL is told, and its cells.
COLUMNS = {
    "yes_no": ("category", "boolean", ["Yes", "No", ""]),
    "t_f": ("category", "boolean", ["t", "f"]),
    "y_n": ("category", "boolean", ["Y", "N"]),
    "on_off": ("category", "boolean", ["on", "off"]),
    "truth": ("category", "boolean", ["TRUE", "FALSE"]),
    "digit": ("category", "boolean", ["1", "0"]),
    "exponent": ("category", "float8", ["1E3", "2E5", ".5", "1.", "3e-7"]),
    "hexadecimal": ("category", "text", ["0x10", "0x1F"]),
    "signed": ("category", "integer", ["-01", "-02", "3"]),
    "padded": ("category", "integer", ["007", "12", "0450"]),
    "slot": ("category", "time", ["9:30", "10:00", "10:15:01.50"]),
    "launch": ("category", "date", [f"{day:%m/%d/%Y}" for day in DAYS]),
    "batch": ("category", "timestamp", [f"{moment:%Y-%m-%dT%H:%M}" for moment in MOMENTS]),
    "zoned": ("category", "timestamptz", [f"{moment.isoformat()}+01:00" for moment in MOMENTS]),
    "padded_words": ("category", "char(9)", ["own ", " rent", "OWN"]),
    "amount": ("number", "numeric", ["1.50", "2", "-3e2", "", "7.25"]),
    "with_marker": ("number", "text", ["1.5", "NA", " 2 ", "4"]),
    "clock": ("number", "time", ["09:30:00", "10:15:01.25", "23:59:59"]),
    "day": ("date", "date", [*map(str, DAYS), ""]),
    "compact_day": ("date", "integer", [f"{day:%Y%m%d}" for day in DAYS]),
    "moment": ("date", "timestamptz", [f"{moment.isoformat()}Z" for moment in MOMENTS]),
}


def trained_on(path, columns, **options):
    random = np.random.default_rng(0)
    cells = [random.choice(values, 300) for _, _, values in columns.values()]
    with path.open("w", newline="") as stream:
        rows = zip(*cells, random.integers(0, 2, 300), strict=True)
        csv.writer(stream).writerows([[*columns, "y"], *rows])
    kinds = {name: kind for name, (kind, _, _) in columns.items()}
    with quietly():
        return pusu.train(path, "y", columns=kinds, classic=True, **options)


def scored(engine, model, path, columns):
    """Load the file as each engine's own tools do, and return the last class's probabilities."""
    connection = engine.connection
    if engine.dialect == "duckdb":
        connection.execute("CREATE TABLE loaded AS FROM read_csv(?)", [str(path)])
    elif engine.dialect == "sqlite":  # as `.import` does, which makes every column text
        header, *rows = csv.reader(path.read_text().splitlines())
        connection.execute(f"CREATE TABLE loaded ({', '.join(f'{n} TEXT' for n in header)})")
        connection.executemany(f"INSERT INTO loaded VALUES ({', '.join('?' * len(header))})", rows)
    else:
        typed = ", ".join(f"{name} {sql_type}" for name, (_, sql_type, _) in columns.items())
        connection.execute(f"CREATE TABLE loaded ({typed}, y integer)")
        with connection.cursor().copy("COPY loaded FROM STDIN (FORMAT csv, HEADER)") as copy:
            copy.write(path.read_bytes())
    _, rows = engine.run(model.to_sql("loaded", engine.dialect))
    return np.array([row[-1] for row in rows], float)


def test_every_type_that_an_engine_gives_a_column(engine, tmp_path):
    path = tmp_path / "rows.csv"
    model = trained_on(path, COLUMNS)
    with quietly():
        expected = model.predict_proba(path)[:, 1]
    np.testing.assert_allclose(scored(engine, model, path, COLUMNS), expected, rtol=0, atol=1e-9)


@pytest.mark.parametrize(
    ("sql_type", "cells"), [("boolean", ["yes", "t", "no", "f"]), ("date", ["1.2.10", "1.3.11"])]
)
def test_categories_that_a_type_confuses_get_no_answer(engine, tmp_path, sql_type, cells):
    path = tmp_path / "rows.csv"
    columns = {"x": ("category", sql_type, cells)}
    model = trained_on(path, columns)
    probabilities = scored(engine, model, path, columns)
    if engine.dialect == "sqlite":
        np.testing.assert_allclose(probabilities, model.predict_proba(path)[:, 1])
    else:
        assert np.isnan(probabilities).all()
