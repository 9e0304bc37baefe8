import copy
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import pusu
from pusu import PusuError, PusuWarning
from pusu.api import run_training
from pusu.errors import quietly
from pusu.evaluation.splits import in_folds
from tests.evaluation.simulated import days, loans, validated, visits


@pytest.fixture(scope="module")
def model():
    return validated(loans(3000, slope=3), pairs=0)


def test_figures_by_group_hold_on_new_customers():
    table, new = visits(400, 6), visits(3000, 1, seed=1)
    grouped = validated(table, group="customer")
    figures, truth = grouped.validation.to_dict(), grouped.evaluate(new).to_dict()["brier"]
    assert (figures["split"], figures["warnings"]) == ("group", [])
    assert figures["brier"] == pytest.approx(truth, rel=0.12)
    assert validated(table, pairs=0).validation.to_dict()["brier"] < 0.85 * truth


def test_repeating_a_customer_does_not_narrow_the_interval():
    once, repeated = (
        np.ptp(
            validated(visits(200, each), group="customer").validation.to_dict()["brier_interval"]
        )
        for each in (1, 9)
    )
    assert repeated == pytest.approx(once, rel=0.3)


def test_survey_weights_are_not_taken_for_so_many_rows():
    table, weights = loans(600), np.random.default_rng(0).integers(500, 3000, 600)
    whole, halves = (
        validated(table.assign(w=w), weight="w", pairs=0).validation.to_dict()
        for w in (weights, weights + 0.5)
    )
    assert np.ptp(whole["brier_interval"]) == pytest.approx(np.ptp(halves["brier_interval"]), 0.2)
    assert whole["verdict"] == halves["verdict"]


def test_a_table_of_counts_is_taken_for_its_rows():
    table = loans(5000).round()[["score", "income", "age", "y"]]
    counts = table.value_counts().reset_index()
    by_row, counted = (
        np.ptp(model.validation.to_dict()["brier_interval"])
        for model in (validated(table, pairs=0), validated(counts, weight="count", pairs=0))
    )
    assert counted == pytest.approx(by_row, rel=0.1)


def test_figures_by_time_hold_in_the_next_period():
    table, later = days(6000, shock=0), days(6000, seed=5, shock=0, first=40)
    timed = validated(table, time="day", pairs=0)
    figures = timed.validation.to_dict()
    assert figures["split"] == "time"
    with quietly():
        assert figures["brier"] == pytest.approx(timed.evaluate(later).to_dict()["brier"], rel=0.1)


@pytest.mark.parametrize(
    "roles", [{"group": "customer"}, {"time": "t"}, {"group": "customer", "time": "t"}]
)
def test_no_fold_parts_a_group_or_learns_the_future(roles):
    table = visits(40).assign(t=np.arange(320) % 8)
    trained = run_training(table, "y", True, None, roles)
    rows, _, folds = in_folds(trained.rows, trained.fitted.settings)
    tested = np.concatenate([fold.test for fold in folds])
    assert len(set(tested)) == len(tested) >= 0.3 * len(table)
    for train, test in folds:
        assert "group" not in roles or not set(rows.groups[train]) & set(rows.groups[test])
        assert "time" not in roles or rows.times[train].max() < rows.times[test].min()


def test_one_period_is_enough_to_learn_from():
    table = loans(1000).assign(year=2024 + np.arange(1000) % 2)
    assert validated(table, time="year").validation.to_dict()["auc"] > 0.7


def test_too_few_groups_get_a_notice():
    table = loans(300).assign(site=np.arange(300) % 3)
    with pytest.warns(PusuWarning, match="only 3 groups"):
        model = pusu.train(table, "y", group="site", validate=True, pairs=0)
    assert model.validation.to_dict()["method"] == "3-fold cross-validation by 'site'"


def test_one_group_is_enough_to_learn_from():
    table = loans(1000).assign(site=np.arange(1000) % 2)
    assert validated(table, group="site", pairs=0).validation.to_dict()["auc"] > 0.7


def test_the_interval_by_time_allows_for_days_that_stand_out():
    steady, stormy = (
        np.ptp(validated(table, time="day", pairs=0).validation.to_dict()["brier_interval"])
        for table in (days(10_000, shock=0), days(10_000))
    )
    assert stormy > 3 * steady


def test_a_large_table_with_groups_is_validated_on_its_sample():
    table = visits(15_000, 3)[["score", "customer", "y"]]
    method = validated(table, group="customer", classic=True).validation.to_dict()["method"]
    assert method == "5-fold cross-validation by 'customer' on a sample of 40,000 rows"


def test_compare_splits_as_train_does():
    table = visits(40, 4)
    figures = pusu.compare(table, "y", group="customer").to_dict()
    (tuned,) = (model for model in figures["models"] if model["name"] == "pusu")
    expected = validated(table, group="customer").validation.to_dict()["brier"]
    assert (figures["split"], tuned["brier"]) == ("group", pytest.approx(expected))
    assert min(model["brier"] for model in figures["models"]) > 0.1


def test_the_validation_is_saved_without_rows_and_outdated_by_an_update(model, tmp_path):
    assert pusu.train(loans(50), "y").validation is None
    model.save(tmp_path / "m.pusu")
    pusu.train(loans(3000, slope=3), "y", pairs=0).save(tmp_path / "bare.pusu")
    added = (tmp_path / "m.pusu").stat().st_size - (tmp_path / "bare.pusu").stat().st_size
    assert added < 8 * 3000  # less than a number for each row
    for again in (pusu.load(tmp_path / "m.pusu"), pickle.loads(pickle.dumps(model))):
        assert again.validation.to_dict() == model.validation.to_dict()
    assert not model.validation.to_dict()["outdated"]
    with quietly():
        changed = (
            copy.copy(model).update(loans(5, 1)),
            copy.copy(model).forget(loans(3000, slope=3)[:5]),
        )
    for later in changed:
        assert later.validation.to_dict()["outdated"]
        assert "Before an update" in repr(later.validation)
        with pytest.warns(PusuWarning, match="updated since"):
            later.predict(loans(5), max_error=0.05)


def test_max_error_holds_on_new_rows(model):
    new = loans(20_000, seed=1, slope=3)
    answers = model.predict(new, max_error=0.05)
    answered = np.array([answer is not None for answer in answers])
    true_errors = np.sort(expit(-abs(3 * new["score"] - 1)))
    possible = np.mean(true_errors.cumsum() / np.arange(1, len(new) + 1) <= 0.05)
    assert 0.75 * possible < answered.mean() < 1.1 * possible
    assert 0.025 < (answers[answered] != new["y"][answered]).mean() < 0.06
    assert None not in model.predict(new, max_error=0.4).tolist()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"max_error": 1e-5}, "cannot be met"),
        ({"max_error": 2}, "between 0 and 1"),
        ({"max_error": 0.1, "costs": {"bad": 3}}, "with costs"),
    ],
)
def test_a_max_error_that_cannot_serve_is_refused(model, arguments, message):
    with pytest.raises(PusuError, match=message):
        model.predict(loans(5), **arguments)


def test_max_error_holds_without_the_strongest_column():
    def table(seed):
        rows = loans(2000, seed, intercept=-3, slope=8)
        return rows.assign(income=rows["score"] + rows["income"])

    model, new = validated(table(0), pairs=0), table(1)
    framed = model.predict_frame(new, max_error=0.1, without="score")["prediction"]
    answers = model.predict(new, max_error=0.1, without="score")
    assert framed.notna().tolist() == [answer is not None for answer in answers]
    assert framed.notna().mean() > 0.1
    assert (framed != new["y"])[framed.notna()].mean() < 0.1


def test_max_error_needs_a_validation():
    with pytest.raises(PusuError, match="validate=True"):
        pusu.train(loans(50), "y").predict(loans(5), max_error=0.1)


@pytest.mark.parametrize("kind", ["category", "text"])
def test_a_time_that_is_given_another_kind_is_refused(kind):
    table = loans(100).assign(year=2020 + np.arange(100) % 4)
    with pytest.raises(PusuError, match=f"cannot be the time: it is read as {kind}"):
        pusu.train(table, "y", time="year", columns={"year": kind})


def test_whole_number_classes_keep_their_digits_beside_unanswered_rows():
    table = loans(600)
    table["y"] = 2**60 + (table["y"] == "bad")
    answers = validated(table, pairs=0).predict_frame(table, max_error=0.2)["prediction"]
    assert set(answers) == {None, 2**60, 2**60 + 1}


def test_labels_in_place_of_the_targets_name_are_refused():
    table = loans(50)
    with pytest.raises(PusuError, match=r"name of a column, not a Series.*NaiveBayes\(\).fit"):
        pusu.train(table.drop(columns="y"), table["y"])


def test_a_merged_model_has_no_validation():
    part = validated(loans(200), classic=True)
    assert part.validation is not None
    assert pusu.merge(part, part).validation is None


def test_an_outdated_validation_keeps_the_classes_of_its_figures():
    with quietly():
        model = validated(loans(200), pairs=0).update(loans(20, 1).assign(y="absent"))
    figures = model.validation.to_dict()
    assert figures["classes"] == ["bad", "good"]
    assert len(figures["class_briers"]) == len(figures["class_shares"]) == 2


def test_priors_do_not_make_ordinary_rows_seem_harder():
    model = copy.copy(pusu.train(loans(3000), "y", pairs=0, priors={"bad": 0.02, "good": 0.98}))
    with quietly() as notices:
        model.update(loans(500, 1))
    assert notices == []


def test_a_notice_of_training_points_at_the_callers_line():
    with pytest.warns(PusuWarning, match="too few rows") as notices:
        pusu.train(loans(1), "y", classic=True, validate=True)
    assert {notice.filename for notice in notices} == {__file__}


def test_a_very_wide_table_is_scored_on_fewer_folds(monkeypatch):
    table = loans(500)
    monkeypatch.setattr("pusu.evaluation.validation._MOST_COLUMN_FITS", 2 * table.shape[1])
    found = validated(table, pairs=0).validation.to_dict()
    assert (found["judged_rows"], found["method"]) == (
        200,
        "5-fold cross-validation, of which 2 scored",
    )


@pytest.mark.parametrize("kind", ["categories", "distinct categories", "few patterns", "numbers"])
def test_noise_with_whole_weights_is_not_found_useful(kind):
    rng = np.random.default_rng(0)
    columns = rng.choice(list("abcd"), (400, 2 if kind == "few patterns" else 5))
    table = pd.DataFrame(rng.normal(size=(90, 5)) if kind == "numbers" else columns)
    table = table.add_prefix("x").assign(y=rng.integers(0, 2, len(table)))
    if kind == "distinct categories":
        table = table.drop_duplicates()
    table["w"] = rng.integers(5, 25, len(table))
    figures = validated(table, weight="w", classic=True).validation.to_dict()
    assert not figures["verdict"]["useful"]
    assert figures["brier"] > 0.24


def marked(rows, rate, seed, gap=3.5):
    """One number and one category that each tell the class, beside noise."""
    rng = np.random.default_rng(seed)
    y = (rng.random(rows) < rate).astype(int)
    code = np.where(rng.random(rows) < 0.97, y, 1 - y).astype(str)
    number = gap * y + rng.normal(size=rows)
    return pd.DataFrame({"a": number, "c": code, "b": rng.normal(size=rows), "y": y})


def answered_and_wrong(model, table, limit):
    with quietly():
        answers = model.predict(table, max_error=limit)
    given = pd.notna(answers)
    return given.mean(), (answers[given] != table["y"][given]).mean()


@pytest.mark.parametrize(("column", "gap"), [("a", None), ("c", None), ("c", "unseen")])
def test_max_error_holds_with_gaps_that_the_validation_did_not_have(column, gap):
    model = validated(marked(1500, 0.5, 0)[[column, "b", "y"]], pairs=0)
    later = marked(4000, 0.5, 1)
    assert answered_and_wrong(model, later, 0.06)[0] > 0.99
    later.loc[:1200, column] = gap
    answered, wrong = answered_and_wrong(model, later, 0.06)
    assert answered > 0.65
    assert wrong < 0.06


@pytest.mark.parametrize("copies", [1, 4])
def test_max_error_holds_where_the_priors_do(copies):
    """Copies of a column make the classic model far too sure."""

    def table(rate, seed):
        rows = marked(6000, rate, seed, gap=2)
        return pd.DataFrame(dict.fromkeys("adef"[:copies], rows["a"]) | {"y": rows["y"]})

    model = validated(table(0.05, 0), classic=True, priors={0: 0.5, 1: 0.5})
    answered, wrong = answered_and_wrong(model, table(0.5, 1), 0.05)
    assert answered > 0.3
    assert wrong < 0.065


@pytest.mark.parametrize(
    ("name", "calibrated"), [("tuned", None), ("classic-with-a-warning", False)]
)
def test_an_old_validation_claims_no_more_than_its_evidence(name, calibrated):
    released = Path(__file__).parents[1] / "store" / "released" / "format-2"
    figures = pusu.load(released / f"{name}.pusu").validation.to_dict()
    assert figures["verdict"]["calibrated"] is calibrated
    assert figures["calibration_slope"] is None
