"""The report of a small model prints its scorecard."""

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
