"""The report of a small model prints its scorecard."""

import re

import numpy as np
import pytest

from tests.report.pages import SCRIPT, customers, report


def test_small_model(tmp_path):
    table = {SCRIPT: ["<b>"] * 40 + ["q"] * 60, "y": [1] * 30 + [0] * 60 + [1] * 10}
    page = report(tmp_path, table, classic=True, judge=False, alpha=0)
    # 20 log2(60 / 40 / 50) + 600; (3/4 - 1/6) ln 4.5 + (5/6 - 1/4) ln (10/3); -20 log2(4.5)
    for words in ("from 498.8 points", f"{SCRIPT} information value 1.580", "<b> 40 75.0% -43.4"):
        assert words in page.text
    assert "<script" not in page.source


def test_model_without_one(tmp_path):
    assert "scorecard" not in report(tmp_path, customers(), classic=True, judge=False).sections


@pytest.mark.parametrize("options", [{"classic": True}, {"max_bins": 4}, {}])
def test_no_value_of_under_five_rows_is_shown(tmp_path, options):
    rng = np.random.default_rng(0)
    person = np.r_[np.arange(200) % 5, np.arange(5, 65)]
    table = {
        "email": [f"user{number}@example.com" for number in person],
        "y": rng.random(260) < np.where(person < 5, person / 5 + 0.1, 0.5),
    }
    page = report(tmp_path, table, judge=False, columns={"email": "category"}, **options)
    assert "scorecard" in page.sections
    shown = {int(number) for number in re.findall(r"user(\d+)@", page.source)}
    assert shown <= set(range(5))
    if "max_bins" not in options:
        assert shown == set(range(5))
        assert f"(rare values) 60 {table['y'][200:].mean():.1%}" in page.text


@pytest.mark.parametrize("filler", ["9999-12-31", "0001-01-01"])
def test_a_few_dates_at_the_end_of_the_calendar(tmp_path, filler):
    rng = np.random.default_rng(0)
    days = rng.integers(0, 600, 500)
    ends = (np.datetime64("2025-01-01") + days).astype(str)
    ends[:3] = filler
    page = report(tmp_path, {"end": ends, "y": rng.random(500) < days / 600}, judge=False)
    assert re.search(r"\[2025-\d\d-\d\d", page.text)
