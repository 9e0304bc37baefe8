"""`pusu monitor`, and `--without`."""

import json
from pathlib import Path

import pandas as pd
import pytest

import pusu


@pytest.fixture
def rows(run):
    run("train churn.csv --target churn -o model.pusu")
    return pd.read_csv("churn.csv").drop(columns="churn")


def test_monitor_names_a_changed_unit(run, rows):
    rows.assign(charges=rows["charges"] * 100).to_csv("cents.csv", index=False)
    assert "No column has drifted." in run("monitor model.pusu churn.csv").stdout
    told = run("monitor model.pusu cents.csv --report drift.html").stdout
    assert "1 column has drifted: 'charges'." in told
    assert "<svg" in Path("drift.html").read_text("utf-8")
    found = json.loads(run("monitor model.pusu cents.csv --json").stdout)
    assert found == pusu.load("model.pusu").monitor("cents.csv").to_dict()
    assert "Far outside" in run("predict model.pusu cents.csv").stderr


def test_each_command_takes_without(run, rows):
    given = rows.drop(columns="tenure")[:1]
    given.to_csv("part.csv", index=False)
    expected = pusu.load("model.pusu").predict_proba(given, without=["tenure"])[0, 1]
    written = run("predict model.pusu part.csv --without tenure").stdout
    assert float(written.split(",")[-1]) == pytest.approx(expected, abs=1e-6)
    line = run("predict model.pusu --lines --without tenure", stdin=given.iloc[0].to_json()).stdout
    assert list(json.loads(line).values())[-1] == pytest.approx(expected, abs=1e-6)
    told = json.loads(run("explain model.pusu part.csv --row 1 --without tenure --json").stdout)
    assert list(told["probabilities"].values())[1] == pytest.approx(expected)
