import re
import subprocess
import sys

import numpy as np
import pytest

from pusu.errors import FileError
from pusu.plots import style
from tests.report.pages import SCRIPT, customers, report


def test_sections_come_in_order(churn_page):
    assert churn_page.sections == [
        "verdict",
        "probabilities",
        "ranking",
        "decisions",
        "labels",
        "columns",
        "pairs",
        "words",
        "rows",
        "reading",
    ]


@pytest.mark.parametrize(
    "phrase",
    [
        "The model clearly beats the base rate",
        "data.csv",
        "5-fold cross-validation",
        "Chance alone gives a calibrated model about",
        "area × sex",
        "awful ×",
        "The closest call",
        "an ID",
    ],
)
def test_the_page_says(churn_page, phrase):
    assert phrase in churn_page.text


def test_no_text_of_a_row_is_quoted(churn_page):
    assert not any(note in churn_page.text for note in customers()["note"])


def test_the_charts_say(churn_page):
    assert {"Threshold 50%", "Miscalibration", "missing", "basic"} <= set(churn_page.labels)


def test_ids_are_distinct_and_references_stay_in_the_page(churn_page):
    ids = [attrs["id"] for _, attrs in churn_page.tags if "id" in attrs]
    assert len(ids) == len(set(ids))
    links = re.findall(r'(?:href="|src="|url\()([^")]*)', churn_page.source)
    assert {link for link in links if not link.startswith("data:")} <= {f"#{name}" for name in ids}


def test_names_and_values_stay_plain_text(hostile_page):
    assert not {"script", "i"} & {tag for tag, _ in hostile_page.tags}
    assert not re.search("[\x00-\x08\x0b-\x1f\u202e]", hostile_page.source)
    for text in (SCRIPT, "<i>y</i>", "<b>是</b>", r"\x1b[31m$\nosuch$"):
        assert text in hostile_page.text
    drawn = ["$x$", "[bold]", '" id="a" url(#b)', r"\x07bell", "</svg>&amp;", "{{ 7 * 7 }}"]
    assert {*drawn, "含糖率", "$a^$"} <= set(hostile_page.labels)
    assert "W" * 200 not in hostile_page.text


def test_infinite_evidence_is_shown(hostile_page):
    assert not re.search(r"\bnan\b", " ".join(hostile_page.labels))
    assert "×0.001" in hostile_page.labels


def test_chinese_needs_no_font(tmp_path, monkeypatch):
    monkeypatch.setattr(style, "_cjk_font", list)
    table = {"纹理": ["清晰", "模糊"] * 5, "好瓜": ["是", "否"] * 5}
    page = report(tmp_path, table, classic=True, judge=False, alpha=0)
    assert {"清晰", "是", "×∞"} <= set(page.labels)


def test_one_row(tmp_path):
    page = report(tmp_path, {"x": [1.0], "y": ["a"]})
    assert page.sections == ["verdict", "columns", "reading"]
    assert "has not been judged" in page.text


def test_one_class(tmp_path):
    page = report(tmp_path, {"x": np.arange(20.0) % 7, "y": ["a"] * 20})
    assert "cannot judge the model" in page.text


def test_dates_are_shown_as_dates(tmp_path):
    days = np.datetime64("2024-01-01") + np.arange(2000)
    seasonal = days.astype("M8[M]").astype(int) % 2 * 0.4 + np.linspace(0, 0.6, 2000)
    y = np.random.default_rng(0).random(2000) < seasonal
    page = report(tmp_path, {"day": days, "y": y}, judge=False, pairs=0)
    assert any(re.fullmatch(r"202\d-\d\d-\d\d", label) for label in page.labels)
    assert page.labels.index("January") < page.labels.index("April")


def test_many_classes_and_categories_stay_small(tmp_path):
    rows = np.arange(10_000)
    table = {"shop": [f"s{row % 2000}" for row in rows], "y": rows % 500}
    page = report(tmp_path, table, classic=True, judge=False, columns={"shop": "category"})
    assert "The most telling 12 of 2,000" in page.labels
    assert len(page.source) < 300_000


def test_many_columns_stay_small(tmp_path):
    codes = np.arange(20) % 2
    noise = np.random.default_rng(0).normal(size=(600, 20))
    table = {f"c{at}": column + codes for at, column in enumerate(noise)} | {"y": codes}
    page = report(tmp_path, table, classic=True, judge=False)
    assert "500 of 600 columns" in page.text
    assert len(page.source) < 1_000_000


def test_a_path_that_cannot_be_written(tmp_path):
    with pytest.raises(FileError, match="cannot write"):
        report(tmp_path / "absent", {"x": [1.0], "y": ["a"]})


def test_needs_neither_pyplot_nor_scikit_learn(tmp_path):
    code = (
        "import pathlib, sys; from tests.report.pages import report;"
        "report(pathlib.Path(sys.argv[1]), {'x': [1, 2, 5, 6], 'y': list('aabb')}, classic=True);"
        "print({'matplotlib.pyplot', 'sklearn'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code, tmp_path], text=True) == "set()\n"
