import json

import numpy as np
import pytest
from click.testing import CliRunner

from pusu.cli.judging import compare
from pusu.evaluation.comparison import rows
from tests.report.pages import Page

TARGET = "<script>\x1b[31m[bold]"


@pytest.fixture
def path(tmp_path):
    rng = np.random.default_rng(0)
    lines = [f"{rng.normal() + 2 * (row % 2):.3f},{['$a^$', '_是'][row % 2]}" for row in range(120)]
    path = tmp_path / "data.csv"
    path.write_text("\n".join([f"x,{TARGET}", *lines]), encoding="utf-8")
    return str(path)


def test_the_table_and_the_page(path, tmp_path):
    report = tmp_path / "out.html"
    ran = CliRunner().invoke(compare, [path, "--target", TARGET, "--report", report], color=True)
    assert (ran.exit_code, ran.stderr) == (0, "")
    assert r"<script>\x1b[31m[bold]" in ran.stdout
    page = Page(report)
    for phrase in ("Linear SVM + isotonic", "Gradient boosting", "within the noise", "120 rows"):
        assert phrase in ran.stdout
        assert phrase in page.text
    assert "<script" not in page.source
    assert {"Stated probability of _是", "Decision tree"} <= set(page.labels)


def test_a_large_table_is_sampled_and_says_so(path, monkeypatch):
    monkeypatch.setattr(rows, "MOST_ROWS", 40)
    ran = CliRunner().invoke(compare, [path, "--target", TARGET, "--json"])
    found = json.loads(ran.stdout)
    assert (found["rows"], found["total_rows"], found["sampled"]) == (40, 120, True)
    assert "a sample of 40 of the 120 rows" in ran.stderr
    scores = [model["brier"] for model in found["models"]]
    assert scores == sorted(scores)
    assert found["best"] == found["models"][0]["name"]
