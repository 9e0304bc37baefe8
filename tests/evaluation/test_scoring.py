import copy
import json

import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import log_loss, roc_auc_score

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
    [
        ({"by": "name"}, "over 100 values"),
        ({"against": 3}, "not int"),
        ({"by": "none"}, "no column"),
        ({"event": "x"}, "'x'"),
    ],
)
def test_arguments_that_cannot_serve_are_refused(model, arguments, message):
    with pytest.raises(PusuError, match=message):
        model.evaluate(NEW.assign(name=[f"n{row % 200}" for row in NEW.index]), **arguments)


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


def test_a_number_is_cut_into_bands_and_columns_cross(model, tmp_path):
    table = NEW.assign(years=(40 + 12 * NEW["age"]).round()).sort_values("years")
    table.to_csv(tmp_path / "t.csv", index=False)
    figures = model.evaluate(tmp_path / "t.csv", by=["years", "region"]).to_dict()
    assert figures["by"] == ["years", "region"]
    assert sum(segment["rows"] for segment in figures["segments"]) == len(table)
    assert [300 < segment["rows"] < 500 for segment in figures["segments"]] == [True] * 10
    first = figures["segments"][0]
    band, region = first["segment"].split(", ")
    rows = table.query(f"years {band} and region == '{region}'")
    alone = model.evaluate(rows.drop(columns="years")).to_dict()
    for key in "rows", "brier", "auc_interval", "calibration_slope_interval":
        assert first[key] == pytest.approx(alone[key])


def test_labels_that_the_model_lacks_count_as_wrong(model):
    table = NEW.assign(y=NEW["y"].mask(NEW.index % 5 == 0, "other"))
    table.loc[1, "y"] = None
    figures = model.evaluate(table, by="region").to_dict()
    labelled = table.dropna()
    assert figures["accuracy"] == pytest.approx((model.predict(labelled) == labelled["y"]).mean())
    assert (figures["unknown"], figures["unlabelled"]) == ({"other": 800}, 1)
    assert all(step["answered"] < 0.05 for step in figures["coverage"] if step["max_error"] < 0.2)
    assert not any(part["verdict"]["trusted"] for part in [figures, *figures["segments"]])
    assert "lacks the class of 20.0% of the rows" in figures["summary"]


@pytest.fixture(scope="module")
def weaker():
    """It reads a column that the other does not."""
    return pusu.train(blurred(TRAINING)[["blurred", "y"]], "y", classic=True)


def blurred(table):
    return table.assign(blurred=table["score"] + table["income"])


def test_two_models_are_compared_row_by_row(model, weaker, tmp_path):
    table = blurred(NEW)
    table.to_csv(tmp_path / "t.csv", index=False)
    weaker.save(tmp_path / "w.pusu")
    evaluation = model.evaluate(tmp_path / "t.csv", against=tmp_path / "w.pusu")
    against = evaluation.to_dict()["against"]
    bad = table["y"] == "bad"
    mine, theirs = (each.predict_proba(table)[:, 0] for each in (model, weaker))
    paired = stats.ttest_rel((mine - bad) ** 2, (theirs - bad) ** 2).confidence_interval()
    assert against["brier_difference_interval"] == pytest.approx(list(paired))
    for name, score in ("log_loss", log_loss), ("auc", roc_auc_score):
        assert against[f"{name}_difference"] == pytest.approx(score(bad, mine) - score(bad, theirs))
    assert against["changed"] == pytest.approx(np.mean((mine > 0.5) != (theirs > 0.5)))
    assert "This model is better than the other" in repr(evaluation)
    assert "The other model is better" in repr(weaker.evaluate(table, against=model))
    assert "cannot tell" in repr(model.evaluate(table, against=model))


def test_a_comparison_allows_for_groups(model, weaker):
    table = blurred(visits(300, each=10, seed=3))
    once, repeated = (model.evaluate(t, against=weaker).to_dict() for t in (table[::10], table))
    for name in "brier", "log_loss", "auc":
        key = f"{name}_difference_interval"
        assert repeated["against"][key] == pytest.approx(once["against"][key])


def test_a_comparison_on_the_others_training_rows_or_classes_is_not_passed_off(model):
    rows = NEW[:500]
    with pytest.warns(PusuWarning, match="the other model was trained on"):
        model.evaluate(rows, against=pusu.train(rows, "y", classic=True))
    with pytest.raises(PusuError, match="the classes 'bad', 'good', and the other 'north'"):
        model.evaluate(rows, against=pusu.train(rows, "region", classic=True))


def test_a_verdict_of_miscalibration_names_a_remedy_that_works(model):
    riskier = loans(3000, seed=4, intercept=0)
    assert "--recalibrate" in model.evaluate(riskier).to_dict()["summary"]
    mended = copy.copy(model).recalibrate(riskier)
    assert mended.evaluate(loans(3000, seed=5, intercept=0)).to_dict()["verdict"]["trusted"]
    classic = pusu.train(TRAINING, "y", classic=True).evaluate(riskier).to_dict()["summary"]
    assert "--recalibrate" not in classic
    assert "without --classic" in classic
