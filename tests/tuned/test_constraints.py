"""monotone, special, max_bins and max_columns."""

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit

import pusu
from pusu import PusuError, PusuWarning
from pusu.cli.group import pusu as command
from pusu.errors import quietly
from pusu.metrics import brier_score
from tests.made_up import without_notices


def loans(rows, seed=0):
    """Risk waves with `debt`, which also acts through a ratio and a pair."""
    rng = np.random.default_rng(seed)
    income = rng.lognormal(0, 0.6, rows)
    table = pd.DataFrame(
        {
            "debt": income * rng.lognormal(0, 0.2, rows),
            "income": income,
            "age": rng.uniform(18, 80, rows).round(),
            "job": rng.choice([*"abcdefghijkl"], rows),
            "owner": rng.random(rows) < 0.5,
            "noise": rng.normal(size=rows),
        }
    )
    log_odds = np.sin(4 * table.debt) + 4 * np.log(table.debt / income) - table.age / 25
    log_odds += np.where(table.owner, 1, -1) * np.log(table.debt) + 2 * table.job.isin([*"adgj"])
    coded = rng.random(rows) < 0.03
    table.loc[coded, "age"], log_odds[coded] = 40.5, 3
    return table.assign(status=np.where(rng.random(rows) < expit(log_odds), "bad", "good"))


TABLE, LATER = loans(3000), loans(3000, seed=1)


@settings(max_examples=8)
@given(
    st.integers(0, 1000),
    st.sampled_from([1, -1, "auto"]),
    st.sampled_from([None, 5]),
    st.sampled_from(["bad", "good"]),
)
def test_a_monotone_column_is_monotone_in_the_whole_model(seed, direction, max_bins, event):
    options = {"monotone": {"debt": direction}, "max_bins": max_bins, "event": event}
    debts, rows = np.geomspace(1e-4, 1e4, 150), loans(12, seed + 1)
    rows.loc[:3, "income"] = np.nan
    swept = rows.loc[rows.index.repeat(150)].assign(debt=np.tile(debts, 12))
    with without_notices():
        model = pusu.train(loans(1200, seed), "status", **options)
        for more in (loans(15, seed + 2), loans(600, seed + 3)):
            stated = model.update(more).predict_proba(swept)[:, model.classes.index(event)]
            steps = np.diff(stated.reshape(12, 150))
            sign = np.sign(steps.sum()) if direction == "auto" else direction
            assert (sign * steps >= -1e-12).all()


def test_auto_takes_the_direction_of_the_data_and_special_values_stand_outside_it():
    model = pusu.train(TABLE, "status", monotone={"AGE": "auto"}, special={"age": [40.5]})
    rows = LATER.iloc[[0] * 4].assign(age=[20, 40, 75, 40.5])
    young, middle, old, coded = model.predict_proba(rows)[:, 0]
    assert coded > young > middle > old


def test_a_direction_that_the_rows_contradict_gets_a_notice():
    table = TABLE[["age", "status"]].query("age != 40.5")
    with pytest.warns(PusuWarning, match="'bad' falls with 'age', against monotone=up"):
        pusu.train(table, "status", monotone={"age": 1}, event="bad")
    with quietly() as notices:
        pusu.train(table, "status", monotone={"age": 1}, event="good")
    assert notices == []


def test_bins_and_columns_are_as_few_as_asked(tmp_path):
    with without_notices():
        pusu.train(TABLE, "status", pairs=0, max_bins=4, max_columns=4).save(tmp_path / "m.pusu")
    model = pusu.load(tmp_path / "m.pusu")
    used = [name for name, kind in model.columns.items() if kind != "ignore"]
    found = model.explain(LATER[used])
    assert used == found.names == ["debt", "income", "age", "job"]
    assert max(len(np.unique(evidence, axis=0)) for evidence in found.evidence.swapaxes(0, 1)) <= 4
    jobs = found.evidence[:, 3, 0]
    assert jobs[LATER.job.isin([*"adgj"])].min() > jobs[~LATER.job.isin([*"adgj"])].max()
    assert brier_score(LATER.status, model.predict_proba(LATER)) < 0.9 * brier_score(
        LATER.status == "bad", np.full(3000, (TABLE.status == "bad").mean())
    )


def test_a_column_that_repeats_another_does_not_take_a_place():
    table = TABLE[["age", "job", "noise", "status"]].assign(job_again=TABLE.job)
    model = pusu.train(table, "status", max_columns=2)
    assert model.columns["age"] == "number"


def test_choosing_columns_does_not_flatter_the_validation():
    rng = np.random.default_rng(0)
    noise = pd.DataFrame(rng.normal(size=(100, 60))).assign(y=rng.random(100) < 0.5)
    with without_notices():
        figures = pusu.train(noise, "y", max_columns=5, validate=True).validation.to_dict()
    assert figures["brier"] > 0.24


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"monotone": {"job": 1}}, "'job' is read as a category, but only a number"),
        ({"special": {"job": [1]}}, "'job' is read as a category, but only a number"),
        ({"monotone": {"dept": 1}}, "no column 'dept'. Did you mean 'debt'"),
        ({"monotone": {"debt": 2}}, r"1 \(up\), -1 \(down\) or 'auto'"),
        ({"special": {"age": ["old"]}}, "finite numbers"),
        ({"max_bins": 1}, "max_bins must be a whole number of 2 or more"),
        ({"monotone": {"debt": 1}, "classic": True}, "an option of the tuned model alone"),
    ],
)
def test_a_constraint_that_cannot_hold_is_refused(options, message):
    with pytest.raises(PusuError, match=message):
        pusu.train(TABLE[:200], "status", **options)


def test_monotone_needs_two_classes_also_later(tmp_path):
    with pytest.raises(PusuError, match="monotone needs two classes, but 'job' has 12"):
        pusu.train(TABLE[:200], "job", monotone={"debt": 1})
    pusu.train(TABLE[:200], "status", monotone={"debt": 1}).save(tmp_path / "m.pusu")
    with pytest.raises(PusuError, match="monotone needs two classes"):
        pusu.load(tmp_path / "m.pusu").update(TABLE[:1].assign(status="unknown"))


def test_a_special_code_that_never_occurs_gets_a_notice():
    with pytest.warns(PusuWarning, match="special value -1 never occurs in 'age'"):
        pusu.train(TABLE[:200], "status", special={"age": [-1]})


def test_the_flags(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    TABLE[:500].to_csv("loans.csv", index=False)
    flags = "--monotone age=down --special age=40.5,-1 --max-bins 3 --max-columns 2"
    done = CliRunner().invoke(command, f"train loans.csv --target status {flags}")
    chosen = pusu.load("model.pusu")._fitted.settings
    assert (done.exit_code, chosen.monotone, chosen.special) == (
        0,
        {"age": -1},
        {"age": (-1, 40.5)},
    )
    assert (chosen.max_bins, chosen.max_columns) == (3, 2)


@pytest.mark.parametrize("options", [{}, {"pairs": 0, "max_bins": 8}])
def test_an_order_that_the_other_columns_reverse_leaves_the_model_calibrated(options):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(14_000, 1)) + 0.3 * rng.normal(size=(14_000, 2))
    y = rng.random(len(X)) < expit(X @ [3, -2] - 1)  # yet the rate rises with either alone
    fitted = pusu.NaiveBayes(monotone={"x0": 1, "x1": 1}, **options).fit(X[:4000], y[:4000])
    stated = fitted.predict_proba(X[4000:])[:, 1]
    gaps = np.bincount((stated * 10).astype(int), stated - y[4000:])
    assert np.abs(gaps).sum() / len(stated) < 0.03
