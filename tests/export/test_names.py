"""Names and values stay data, and what cannot fit is refused."""

import sqlite3
import subprocess
import sys

import numpy as np
import polars as pl
import pytest

from pusu import PusuError, naive_bayes
from tests.export.engines import DIALECTS
from tests.export.models import telling_apart, train

AWKWARD = [
    *("it's", 'say "hi"', "back\\slash\\", "\\'", "a -- b", "a; SELECT 1", "100%s", "what?"),
    *("two\nlines", "cr\r\nlf", "客户", "select", "/* open", "$$ :x $1", "wide\u3000gap", "{a,b}"),
]


def test_awkward_names_and_values(engine):
    names = [*AWKWARD, "source", "scored", "cell_0", "value", "result_0", "rowid", "*"]
    random = np.random.default_rng(0)
    frame = pl.DataFrame({name: random.choice(AWKWARD, 200).tolist() for name in [*names, "y"]})
    model = train(frame, classic=True, columns=dict.fromkeys(names, "category"))
    engine.check(model, frame.head(30), table="".join(AWKWARD[:9])[:60] + "?")


@pytest.mark.parametrize("table", ["inputs", "cells", "results", "source", "scored", "order"])
def test_table_named_like_a_part_of_the_query(engine, table):
    engine.check(telling_apart(["p", "q"]), pl.DataFrame({"x": ["p", "q", "p"]}), table)


def test_view_in_a_schema_within_another_query(engine):
    schema = "ATTACH ':memory:' AS sales" if engine.dialect == "sqlite" else "CREATE SCHEMA sales"
    engine.connection.execute(schema)
    engine.connection.execute("""CREATE VIEW sales."q1.2026" AS SELECT 'q' AS x, 7 AS id""")
    model = telling_apart(["p", "q"])
    sql = model.to_sql('sales."q1.2026"', engine.dialect)
    _, rows = engine.run(f"SELECT id, p_a FROM ({sql}) AS inner_query WHERE p_a > 0")
    assert rows == [(7, pytest.approx(model.predict_one({"x": "q"})["a"]))]


def test_absent_column_is_an_error(engine):
    with pytest.raises(Exception, match=r"\bx\b"):
        engine.score(telling_apart(["p", "q"]), pl.DataFrame({"other": ["p"]}))


def test_sqlite_in_utf16():
    model, connection = telling_apart(["p", "中文"]), sqlite3.connect(":memory:")
    connection.executescript("PRAGMA encoding = 'UTF-16'; CREATE TABLE t AS SELECT '中文' AS x")
    row = connection.execute(model.to_sql("t", "sqlite")).fetchone()
    connection.close()
    assert row[2] == pytest.approx(model.predict_one({"x": "中文"})["a"])


@pytest.mark.parametrize(
    ("name", "labels", "dialects", "reason"),
    [
        ("x", ["a", "A"], ["duckdb", "sqlite"], "'p_A' and 'p_a' for one"),
        ("prediction", ["a", "b"], DIALECTS, "'prediction' and 'prediction' for one"),
        ("x", ["客" * 21, "b"], ["postgres"], "cut at 63 bytes"),
        ("x", ["a\0", "b"], DIALECTS, "NUL"),
    ],
)
def test_names_that_cannot_be(name, labels, dialects, reason):
    model = train({name: [1.0, 2, 3, 5], "y": labels * 2}, classic=True)
    for dialect in DIALECTS:
        if dialect in dialects:
            with pytest.raises(PusuError, match=reason):
                model.to_sql("t", dialect)
        else:
            assert "SELECT" in model.to_sql("t", dialect)


@pytest.mark.parametrize(("width", "reason"), [(20, "the result has"), (6, "a step of")])
def test_too_many_columns(width, reason, monkeypatch):
    monkeypatch.setattr("pusu.export.sql.postgres.Postgres.most_columns", 16)
    counts = np.random.default_rng(0).poisson(1, (4, width))
    model = naive_bayes.GaussianNB().fit(counts, [0, 1] * 2).model_
    with pytest.raises(PusuError, match=f"{reason} .* the limit is 16"):
        model.to_sql("t", "postgres")


def test_text_is_refused():
    model = train({"note": ["win cash", "see you"], "y": [1, 0]}, columns={"note": "text"})
    with pytest.raises(PusuError, match="words of 'note'"):
        model.to_sql("t", "duckdb")


@pytest.mark.parametrize(
    ("table", "dialect", "reason"),
    [
        ("t", "oracle", "dialect must"),
        ("", "duckdb", "table must"),
        ("a..b", "duckdb", "table must"),
    ],
)
def test_wrong_arguments(table, dialect, reason):
    with pytest.raises(PusuError, match=reason):
        telling_apart(["p", "q"]).to_sql(table, dialect)


def test_imports_nothing_heavy():
    code = "import sys, pusu.export; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"pusu.model", "pusu.training", "polars", "pandas", "scipy", "duckdb"} & set(loaded)
