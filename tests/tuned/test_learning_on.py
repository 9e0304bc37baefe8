"""A saved model that learns and forgets by counting comes near one that is trained anew."""

import pickle
import zipfile

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

import pusu
from pusu.metrics import brier_score

pytestmark = pytest.mark.filterwarnings("ignore:Not seen in training:pusu.PusuWarning")

RISKS = {"a": 1.0, "b": 0.0, "c": -1.0, "d": -0.5, "z": 3.0}


def reloaded(model):
    return pickle.loads(pickle.dumps(model))


def loans(rows, products, seed, risks=RISKS):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(size=(rows, 3))).add_prefix("x")
    log_odds = table.to_numpy() @ [1, 0.7, 0.5] - 1
    table["product"] = rng.choice(list(products), rows)
    return table.assign(y=rng.random(rows) < expit(log_odds + table["product"].map(risks)))


def against_retraining(model, rows, probe):
    retrained = pusu.train(rows, "y")
    ours, theirs = (brier_score(probe["y"], m.predict_proba(probe)) for m in (model, retrained))
    return ours / theirs


@pytest.mark.parametrize(
    "risks", [RISKS, dict.fromkeys("abcd", 0.0) | {"z": 2.0}], ids=["", "flat"]
)
def test_a_new_category(risks):
    first, more = loans(4000, "abcd", 0, risks), loans(1000, "abcdz", 1, risks)
    model = reloaded(pusu.train(first, "y")).update(more)
    assert against_retraining(model, pd.concat([first, more]), loans(3000, "z", 2, risks)) < 1.1


def test_wrong_labels_that_are_forgotten():
    good, wrong = loans(4000, "abcd", 0), loans(600, "c", 1).assign(y=True)
    model = reloaded(pusu.train(pd.concat([good, wrong]), "y")).forget(wrong)
    assert against_retraining(model, good, loans(3000, "c", 2)) < 1.1


def test_a_new_class():
    rng = np.random.default_rng(0)
    y = rng.integers(0, 4, 7000)
    table = pd.DataFrame(rng.normal(size=(7000, 5)) + rng.normal(size=(4, 5))[y]).assign(y=y)
    rows, probe = table[:4000], table[4000:]
    model = reloaded(pusu.train(rows[rows.y != 3], "y"))
    before = model.predict_proba(probe)
    model.update(rows[rows.y == 3])
    retrained = pusu.train(rows, "y")
    for concerned in probe, probe[probe.y == 3]:
        truth = np.eye(4)[concerned.y]
        ours, theirs = (
            ((m.predict_proba(concerned) - truth) ** 2).mean() for m in (model, retrained)
        )
        assert ours < 1.1 * theirs
    assert_allclose(model.forget(rows[rows.y == 3]).predict_proba(probe), before, atol=1e-9)


@pytest.mark.parametrize("value", ["rare@example.com", "common@example.com"])
def test_a_value_whose_rows_are_all_forgotten_is_not_in_the_file(value, tmp_path):
    rng = np.random.default_rng(0)
    names = ["common@example.com", "other@example.com", "third@example.com"]
    table = pd.DataFrame({"who": rng.choice(names, 2000), "x": rng.normal(size=2000)})
    table.loc[:2, "who"] = "rare@example.com"
    table["y"] = rng.random(2000) < expit(np.where(table.who == names[0], 3, -3) * table.x)
    model = pusu.train(table, "y", validate=True)
    assert "who × x" in model.explain(table[:1]).names
    others = table[table.who == names[1]]
    model.forget(table[table.who == value]).save(tmp_path / "m.pusu")
    with zipfile.ZipFile(tmp_path / "m.pusu") as archive:
        stored = b"".join(map(archive.read, archive.namelist()))
    assert (value.encode() in stored, names[1].encode() in stored) == (False, True)
    assert np.mean(pusu.load(tmp_path / "m.pusu").predict(others) == others.y) > 0.75


@pytest.mark.parametrize(
    "typos", [["2052-02-03"], ["2026-02-03", "2205-01-01"] * 4, ["2025-06-30"]]
)
def test_a_mistyped_date_does_not_give_the_future_the_last_days_evidence(typos):
    rng = np.random.default_rng(0)
    start = np.datetime64("2025-01-01")
    day = rng.integers(0, 120, 4000)
    table = pd.DataFrame({"d": start + day, "y": rng.random(4000) < np.where(day >= 116, 0.9, 0.2)})
    table.loc[: len(typos) - 1, "d"] = pd.to_datetime(typos)
    future = pd.DataFrame({"d": start + np.arange(121, 150)})
    assert pusu.train(table, "y", time="d").predict_proba(future)[:, 1].mean() < 0.3


def test_a_saved_model_of_one_class_asks_for_retraining_when_it_gains_a_second():
    table = loans(500, "abc", seed=0)
    model = reloaded(pusu.train(table[~table.y], "y"))
    with pytest.warns(pusu.PusuWarning, match="rows of one class.*needs retraining"):
        model.update(table[table.y][:2])
