import csv
import io
import os
from datetime import datetime
from decimal import Decimal
from functools import partial
from types import SimpleNamespace
from uuid import UUID
from zoneinfo import ZoneInfo

import numpy as np
import openpyxl
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from pusu.errors import DataError, FileError
from pusu.io import as_table, open_source, open_writer
from tests.io.customers import ROWS, frame
from tests.io.reading import learn, raw_cells

each_format = pytest.mark.parametrize(
    "name", ["a.csv", "a.tsv.gz", "a.jsonl", "a.parquet", "a.xlsx"]
)
FORMULAS = ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =A1", "\t=A1", "＝A1", "-1.5, red", "=SUM(1, 2)"]
HARMLESS = ["-1", "+", "-", ">50K", "+1.5", "-1e-3", "-12%", "a=b"]


def write(path, *parts, **settings):
    with open_writer(path, **settings) as writer:
        for columns in parts:
            writer.write(None, columns)
    return path


def cells_of(path):
    with path.open(encoding="utf-8", newline="") as stream:
        return [cell for (cell,) in csv.reader(stream)]


@each_format
def test_what_is_written_reads_back(name, tmp_path):
    table, shares = as_table(frame()), np.random.default_rng(0).random(ROWS)
    with open_writer(tmp_path / name) as writer:
        for rows in (slice(100), slice(100, None)):
            writer.write(table[rows], {"p": shares[rows]})
    found = learn(tmp_path / name).features
    # Excel keeps 16 digits.
    assert found.pop("p") == pytest.approx(shares, abs=1e-15 if "xlsx" in name else 0, rel=0)
    assert found == learn(table).features


def test_only_formulas_are_escaped(tmp_path):
    columns = {"=name": FORMULAS + HARMLESS}
    escaped = [f"'{cell}" for cell in ["=name", *FORMULAS]]
    assert cells_of(write(tmp_path / "a.csv", columns)) == escaped + HARMLESS
    assert cells_of(write(tmp_path / "a.csv", columns, escape=False))[1:] == FORMULAS + HARMLESS


@pytest.mark.parametrize(
    ("name", "read"),
    [
        ("a.xlsx", partial(pl.read_excel, engine="openpyxl")),
        ("a.parquet", pl.read_parquet),
        ("a.jsonl", pl.read_ndjson),
    ],
)
def test_typed_formats_keep_formulas_as_plain_text(name, read, tmp_path):
    cells = ["=1+1", "{=A1}", "<r>x</r>", *HARMLESS]
    assert read(write(tmp_path / name, {"x": cells}))["x"].to_list() == cells


def test_parquet_takes_a_column_whose_type_changes(tmp_path):
    path = write(tmp_path / "a.parquet", {"x": [None]}, {"x": [1]}, {"x": [2.5]})
    assert pl.read_parquet(path)["x"].to_list() == [None, 1, 2.5]


@each_format
def test_an_interruption_leaves_the_old_file(name, tmp_path):
    def interrupted():
        with open_writer(tmp_path / name) as writer:
            writer.write(None, {"x": [1]})
            raise KeyboardInterrupt

    (tmp_path / name).write_text("old")
    with pytest.raises(KeyboardInterrupt):
        interrupted()
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [(name, "old")]


def test_standard_output_is_csv(capsys):
    write(None, {"x": ["é"], "p": [0.1 + 0.2]}, {"x": ["a,b"], "p": [np.nan]})
    assert capsys.readouterr().out == 'x,p\né,0.30000000000000004\n"a,b",\n'


def test_a_terminal_is_shown_control_characters(monkeypatch):
    out = io.StringIO()
    terminal = SimpleNamespace(write=out.write, flush=out.flush, isatty=lambda: True)
    monkeypatch.setattr("sys.stdout", terminal)
    write("-", {"x": ["\x1b[2J"]})
    assert out.getvalue() == "x\n\\x1b[2J\n"


@pytest.mark.skipif(os.name == "nt", reason="Windows reports a closed pipe as another error")
def test_a_closed_pipe_is_a_broken_pipe_error(monkeypatch):
    reading, writing = os.pipe()
    os.close(reading)
    with io.TextIOWrapper(io.FileIO(writing, "w")) as pipe, monkeypatch.context() as patch:
        patch.setattr("sys.stdout", pipe)
        with pytest.raises(BrokenPipeError):
            write(None, {"x": [1]})


def test_what_cannot_be_written_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("pusu.io.files.sinks.EXCEL_ROWS", 3)
    with pytest.raises(DataError, match="at most 2 rows"):
        write(tmp_path / "a.xlsx", {"x": [1, 2]}, {"x": [3]})
    with pytest.raises(DataError, match="Excel holds at most 32,767"):
        write(tmp_path / "a.xlsx", {"x": ["x" * 40_000]})
    with pytest.raises(DataError, match="cannot tell the format"):
        write(tmp_path / "a.doc")
    with pytest.raises(FileError, match="cannot write"):
        write(tmp_path / "absent" / "a.csv")
    with pytest.raises(DataError, match="cannot keep 'p'"), open_writer(tmp_path / "a.csv") as out:
        out.write(as_table({"p": [1]}), {"p": [2]})
    assert not list(tmp_path.iterdir())


KEPT = {
    "id": ([UUID(int=255).bytes, UUID(int=254).bytes], [str(UUID(int=255)), str(UUID(int=254))]),
    "hash": ([b"\xff\x00", b"\xfe\x00"], ["ff00", "fe00"]),
    "name": ([b"ann", b"bo"], ["ann", "bo"]),
    "price": ([Decimal("12345678901234567.10")] * 2, ["12345678901234567.10"] * 2),
    "at": ([datetime(2026, 1, 5, 9, tzinfo=ZoneInfo("Asia/Tokyo"))] * 2, None),
    "tags": ([[1, 2], []], None),
}


@each_format
def test_kept_columns_are_written_as_they_came(name, tmp_path):
    given = pl.DataFrame({"x": [1.5, 2.5]} | {key: cells for key, (cells, _) in KEPT.items()})
    given.write_parquet(path := tmp_path / "in.parquet")
    table = next(open_source(path).tables(learn(given.select("x")).schema, keep=KEPT))
    with open_writer(tmp_path / name) as writer:
        for row in (0, 1):
            writer.write(table.select(KEPT)[row : row + 1], {})
    if "parquet" in name:
        assert_frame_equal(pl.read_parquet(tmp_path / name), given.drop("x"))
        return
    found = next(open_source(tmp_path / name).tables())
    assert all(raw_cells(found, key) == texts for key, (_, texts) in KEPT.items() if texts)
    assert (
        datetime.fromisoformat(raw_cells(found, "at")[0]).isoformat() == "2026-01-05T09:00:00+09:00"
    )
    assert raw_cells(found, "tags") == ["[1, 2]", "[]"]


def test_a_kept_categorical_is_escaped(tmp_path):
    assert cells_of(write(tmp_path / "a.csv", {"x": pl.Series(["=A1"], dtype=pl.Categorical)})) == [
        "x",
        "'=A1",
    ]


def test_parquet_keeps_long_integers_of_two_widths(tmp_path):
    path = write(tmp_path / "a.parquet", {"x": np.int32([1])}, {"x": np.int64([2**60 + 1])})
    assert pl.read_parquet(path)["x"].to_list() == [1, 2**60 + 1]


def test_dates_that_excel_cannot_hold_are_written_as_text(tmp_path):
    moments = [datetime(1899, 12, 31), datetime(1900, 2, 28), datetime(1900, 3, 1), datetime.max]
    sheet = openpyxl.load_workbook(write(tmp_path / "a.xlsx", {"x": pl.Series(moments)})).active
    written = [cell.value for cell in sheet["A"][1:]]
    assert [datetime.fromisoformat(str(value)) for value in written] == moments
    assert [type(value) for value in written] == [str, str, datetime, str]
