"""Real databases and ONNX Runtime behind one interface."""

import os
import sqlite3
from datetime import date, time

import duckdb
import numpy as np
import onnx
import onnxruntime
import polars as pl
import psycopg
import pytest

from pusu.core.parsing.dates import days_of_array
from pusu.errors import quietly

DIALECTS = ("duckdb", "sqlite", "postgres")
_TYPES = {
    pl.Float64: "DOUBLE PRECISION",
    pl.Float32: "REAL",
    pl.Int64: "BIGINT",
    pl.Boolean: "BOOLEAN",
    pl.String: "TEXT",
    pl.Date: "DATE",
    pl.Time: "TIME",
    pl.Datetime: "TIMESTAMP",
    pl.Decimal: "DECIMAL(18, 3)",
}


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


def _type_of(dtype):
    return "TIMESTAMPTZ" if getattr(dtype, "time_zone", None) else _TYPES[dtype.base_type()]


def _for_sqlite(cell):
    if isinstance(cell, date | time):
        return cell.isoformat()
    return cell if isinstance(cell, int | str | None) else float(cell)


class Runtime:
    def check(self, model, frame, table="cases"):
        """Assert that the export agrees with Python."""
        labels, found = self.score(model, frame, table)
        with quietly():
            expected, predicted = model.predict_proba(frame), model.predict(frame)
        np.testing.assert_allclose(found, expected, rtol=0, atol=1e-9)
        clear = (expected > expected.max(axis=1, keepdims=True) - 1e-9).sum(axis=1) == 1
        assert np.array(labels, object)[clear].tolist() == predicted[clear].tolist()


class Engine(Runtime):
    def __init__(self, dialect):
        self.dialect = dialect
        if dialect == "sqlite":
            self.connection = sqlite3.connect(":memory:")
            return
        if dialect == "duckdb":
            self.connection = duckdb.connect(config={"autoinstall_known_extensions": False})
        elif url := os.environ.get("PUSU_TEST_POSTGRES"):
            self.connection = psycopg.connect(url)  # nothing is ever committed
        else:
            pytest.skip("PUSU_TEST_POSTGRES does not name a PostgreSQL server")
        self.connection.execute("SET TimeZone = 'Asia/Shanghai'")

    def fill(self, frame, table):
        columns = ", ".join(f"{quoted(n)} {_type_of(dtype)}" for n, dtype in frame.schema.items())
        self.connection.execute(f"CREATE TABLE {table} ({columns})")
        if self.dialect == "duckdb":
            self.connection.register("given", frame)
            self.connection.execute(f"INSERT INTO {table} SELECT * FROM given")
        elif self.dialect == "sqlite":
            rows = [list(map(_for_sqlite, row)) for row in frame.rows()]
            marks = ", ".join("?" * frame.width)
            self.connection.executemany(f"INSERT INTO {table} VALUES ({marks})", rows)
        else:
            with self.connection.cursor().copy(f"COPY {table} FROM STDIN") as copy:
                for row in frame.rows():
                    copy.write_row(row)

    def run(self, sql):
        """The names of the columns, and the rows."""
        cursor = self.connection.execute(sql)
        return [column[0] for column in cursor.description], cursor.fetchall()

    def score(self, model, frame, table="cases"):
        """Each row's prediction, and its probabilities."""
        self.fill(frame, quoted(table))
        with quietly():
            names, rows = self.run(model.to_sql(table, self.dialect))
        self.connection.execute(f"DROP TABLE {quoted(table)}")
        assert names == [*frame.columns, "prediction", *(f"p_{label}" for label in model.classes)]
        assert len(rows) == frame.height
        found = np.array([row[frame.width + 1 :] for row in rows], float)
        return [row[frame.width] for row in rows], found


def run_onnx(exported, inputs):
    onnx.checker.check_model(exported, full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(exported.SerializeToString(), options)
    return session.run(["label", "probabilities"], inputs)


def _for_onnx(column, is_string):
    if is_string:
        return column.cast(pl.String).fill_null("").to_numpy()
    if column.dtype.is_temporal():
        return days_of_array(column.to_numpy())
    return column.cast(pl.Float64).to_numpy()


class Onnx(Runtime):
    def score(self, model, frame, table=None):
        """Return each row's prediction, which is None if it is refused, and its probabilities."""
        exported = model.to_onnx()
        strings = {
            given.name: given.type.tensor_type.elem_type == onnx.TensorProto.STRING
            for given in exported.graph.input
        }
        if list(strings) == ["X"]:
            inputs = {"X": np.column_stack([_for_onnx(c, strings["X"]) for c in frame])}
        else:
            inputs = {name: _for_onnx(frame[name], strings[name]) for name in strings}
        labels, found = run_onnx(exported, inputs)
        return np.where(np.isnan(found[:, 0]), None, labels).tolist(), found
