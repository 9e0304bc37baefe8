"""`pusu export` writes what the model's methods return."""

import onnx
import polars as pl
import pytest
from click.testing import CliRunner
from polars.testing import assert_frame_equal

from pusu.cli.group import pusu
from tests.export.models import telling_apart


@pytest.fixture
def model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model = telling_apart(["p", "q", "=1+1"])
    model.save("m.pusu")
    return model


def export(line):
    return CliRunner().invoke(pusu, ["export", "m.pusu", *line.split()])


def test_every_format_at_once(model):
    done = export(
        "--scorecard c.xlsx --onnx m.onnx --sql sqlite --table t --points --cost a=3 --pdo 9"
    )
    assert done.stdout == model.to_sql("t", "sqlite", costs={"a": 3}, points=True, pdo=9) + "\n"
    assert onnx.load("m.onnx") == model.to_onnx()
    written = pl.read_excel("c.xlsx", engine="openpyxl")
    assert_frame_equal(written, model.scorecard(pdo=9), rel_tol=1e-14)


def test_a_category_is_no_formula_in_a_csv_file(model):
    export("--scorecard c.csv")
    card = pl.read_csv("c.csv")
    assert "'=1+1" in card["bin"]
    assert card["points"].equals(model.scorecard()["points"])


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("", "Give --sql"),
        ("--sql duckdb", "needs --table"),
        ("--onnx m.onnx --cost a=2", "need --sql"),
        ("--sql duckdb --table t --pdo 40", "need --scorecard or --points"),
    ],
)
def test_flags_that_would_do_nothing(model, line, reason):
    done = export(line)
    assert (done.exit_code, reason in done.stderr) == (2, True)
