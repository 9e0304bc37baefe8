import json

import numpy as np
import pytest
from scipy import stats

import pusu
from pusu import PusuError, PusuWarning
from pusu.metrics import brier_score
from tests.evaluation.simulated import loans, visits

TRAINING, NEW = loans(2000), loans(4000, seed=1)


@pytest.fixture(scope="module")
def model():
    return pusu.train(TRAINING, "y")


@pytest.mark.parametrize("event", [None, "good"])
def test_the_events_figures_agree_with_a_direct_count(model, event):
    figures = model.evaluate(NEW.drop(columns="y"), NEW["y"], event=event).to_dict()
    assert json.loads(json.dumps(figures, allow_nan=False)) == figures
    assert figures["event"] == (event or "bad")
    stated = model.predict_proba(NEW)[:, model.classes.index(figures["event"])]
    happened = (NEW["y"] == figures["event"]).to_numpy()
    assert figures["stated_rate"] == pytest.approx(stated.mean())
    assert figures["observed_rate"] == pytest.approx(happened.mean())
    assert figures["ks"] == pytest.approx(stats.ks_2samp(stated[happened], stated[~happened])[0])
    tenths = happened[np.argsort(-stated)].reshape(10, -1)
    found = {key: [d[key] for d in figures["deciles"]] for key in ("rows", "lift", "gain")}
    assert found["rows"] == [400] * 10
    assert found["lift"] == pytest.approx(tenths.mean(axis=1) / happened.mean(), abs=0.05)
    assert found["gain"] == pytest.approx(tenths.sum(axis=1).cumsum() / happened.sum(), abs=0.005)


def test_segments_are_judged_apart():
    model = pusu.train(loans(10_000, seed=2), "y", pairs=0)
    table = NEW.assign(channel=np.where(np.arange(4000) % 4, "shop", "web"))
    table.loc[(table["channel"] == "web") & (table["age"] > 0), "y"] = "bad"
    evaluation = model.evaluate(table, by="channel")
    shop, web = evaluation.to_dict()["segments"]
    assert (shop["segment"], shop["rows"], shop["verdict"]["calibrated"]) == ("shop", 3000, True)
    assert (web["segment"], web["verdict"]["calibrated"]) == ("web", False)
    rows = table[table["channel"] == "web"]
    assert web["brier"] == pytest.approx(brier_score(rows["y"], model.predict_proba(rows)))
    assert "miscalibrated in these segments" in evaluation._repr_html_()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [({"by": "age"}, "over 100 values"), ({"by": "none"}, "no column"), ({"event": "x"}, "'x'")],
)
def test_arguments_that_cannot_serve_are_refused(model, arguments, message):
    with pytest.raises(PusuError, match=message):
        model.evaluate(NEW, **arguments)


@pytest.mark.parametrize("classic", [False, True])
def test_the_training_rows_are_told_from_others_with_the_same_labels(classic):
    model = pusu.train(TRAINING, "y", classic=classic)
    with pytest.warns(PusuWarning, match="was trained on"):
        assert not model.evaluate(TRAINING[::-1]).to_dict()["verdict"]["trusted"]
    assert model.evaluate(NEW[:2000].assign(y=TRAINING["y"])).to_dict()["warnings"] == []


def test_copies_of_rows_change_neither_the_interval_nor_the_verdict(model):
    rows = NEW[:300]
    once, copied = (model.evaluate(t).to_dict() for t in (rows, rows.loc[rows.index.repeat(12)]))
    assert copied["brier_interval"] == pytest.approx(once["brier_interval"])
    assert copied["verdict"] == once["verdict"]


@pytest.mark.parametrize("with_id", [True, False])
def test_customers_who_repeat_count_once_without_a_group(model, with_id):
    table = visits(300, each=10, seed=3)
    rng = np.random.default_rng(0)
    table = table.assign(age=rng.normal(size=len(table)))  # so that no row is a copy of another
    once = model.evaluate(table[::10]).to_dict()
    figures = model.evaluate(table if with_id else table.drop(columns="customer")).to_dict()
    assert "grouped by" in figures["method"]
    assert "grouped by" not in once["method"]
    assert np.ptp(figures["brier_interval"]) == pytest.approx(np.ptp(once["brier_interval"]), 0.1)
    assert figures["verdict"]["calibrated"] is not False


def test_columns_that_the_model_does_not_read_cannot_fail_an_evaluation(model, tmp_path):
    rows = NEW[:200]
    assert model.evaluate(rows.assign(tags=[[1, 2]] * 200)).to_dict()["rows"] == 200
    rows.assign(id=1).to_csv(tmp_path / "a.csv", index=False)
    rows.to_csv(tmp_path / "b.csv", index=False)
    assert model.evaluate(tmp_path / "*.csv").to_dict()["rows"] == 400
