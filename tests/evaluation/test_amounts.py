"""Costs that name a column of amounts."""

import io
import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose

import pusu
from pusu import PusuError
from pusu.cli.group import pusu as command
from tests.evaluation.simulated import loans
from tests.report.pages import Page

CLAIMS = loans(400, 1).assign(amount=np.random.default_rng(0).lognormal(3, 1.5, 400).round(2))
COSTS = {"bad": "amount", "good": 10}


@pytest.fixture(scope="module")
def model():
    return pusu.train(loans(1000), "y", pairs=0)


@pytest.fixture(scope="module")
def gains(model):
    bad, good = model.predict_proba(CLAIMS).T
    return bad * CLAIMS["amount"].to_numpy() - good * 10


def test_decisions_and_reasons_follow_each_rows_amount(model, gains):
    decisions = np.where(gains > 0, "bad", "good").tolist()
    assert model.predict(CLAIMS, COSTS).tolist() == decisions != model.predict(CLAIMS).tolist()
    frame = model.predict_frame(CLAIMS, costs=COSTS, reasons=1)
    assert frame["prediction"].tolist() == decisions
    assert_allclose(frame["expected_gain"], gains)
    reasons = model.explain(CLAIMS).reasons(1, costs=COSTS)
    assert_allclose([row[0].odds for row in reasons if row], frame["reason_1_odds"].dropna())
    assert "expected_gain" not in model.predict_frame(CLAIMS, costs={"bad": 3})


def test_the_commands_read_the_amounts(model, gains, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model.save("m.pusu")
    CLAIMS.to_csv("t.csv", index=False, sep=";", decimal=",")

    def run(line, lines=None):
        arguments = f"{line} --cost bad=Amount --cost good=10".split()
        return CliRunner().invoke(command, arguments, lines, catch_exceptions=False).stdout

    assert_allclose(pd.read_csv(io.StringIO(run("predict m.pusu t.csv")))["expected_gain"], gains)
    answer = json.loads(run("predict m.pusu --lines", CLAIMS.iloc[0].to_json()))
    assert answer["expected_gain"] == pytest.approx(gains[0])
    row = np.argmax(gains * (model.predict(CLAIMS) == "good"))
    assert json.loads(run(f"explain m.pusu t.csv --row {row + 1} --json"))["prediction"] == "bad"


def test_of_many_classes_the_gain_is_that_of_the_class_with_amounts():
    table = CLAIMS.assign(y=np.where(CLAIMS["age"] > 0.5, "late", CLAIMS["y"]))
    model = pusu.train(table, "y", classic=True)
    bad, good, late = model.predict_proba(table).T
    frame = model.predict_frame(table, costs=COSTS)
    assert_allclose(frame["expected_gain"], bad * table["amount"] - np.maximum(10 * good, late))


@pytest.mark.parametrize("amount", [None, -5, np.inf, "much"])
def test_an_amount_that_is_none_is_refused_by_its_row(model, amount):
    table = CLAIMS.astype({"amount": object})
    table.loc[6, "amount"] = amount
    with pytest.raises(PusuError, match=r"row 7: column 'amount'"):
        model.predict(table, COSTS)


def test_an_evaluation_tells_what_the_decisions_cost_and_gain(model, gains, tmp_path):
    evaluation = model.evaluate(CLAIMS, costs=COSTS)
    figures = evaluation.to_dict()
    bad = (CLAIMS["y"] == "bad").to_numpy()
    if_wrong = np.where(bad, CLAIMS["amount"], 10)
    assert figures["cost"] == pytest.approx(np.mean(if_wrong * ((gains > 0) != bad)))
    assert figures["base_cost"] == pytest.approx(min(if_wrong @ bad, if_wrong @ ~bad) / 400)
    order = np.argsort(-gains)
    acted_on = np.array(figures["gains"]["rows"], int)
    for key, by_row in ("expected", gains), ("realised", np.where(bad, if_wrong, -if_wrong)):
        assert_allclose(figures["gains"][key], np.r_[0, by_row[order].cumsum()][acted_on])
    evaluation.save_report(tmp_path / "r.html")
    page = Page(tmp_path / "r.html")
    assert {"Expected gain", "Realised gain", "Act on all"} <= set(page.labels)
    assert f"{(gains > 0).sum()}{gains.clip(0).sum():,.0f}" in page.text
