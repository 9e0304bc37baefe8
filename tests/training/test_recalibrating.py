"""Recalibration, against worlds whose true probabilities are known."""

import copy
import pickle
import sqlite3

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner
from scipy.special import expit, logit, softmax

import pusu
from pusu.cli.group import pusu as command
from pusu.errors import DataError


def loans(rows, seed, slope=1.0, shift=0.0):
    """Return a table, and each row's true probability of 'bad'."""
    random = np.random.default_rng(seed)
    income, debt = random.normal(size=(2, rows))
    home = random.integers(3, size=rows)
    truth = expit(slope * (-1.2 - 1.3 * income + debt + 0.6 * (home - 1)) + shift)
    status = np.where(random.random(rows) < truth, "bad", "good")
    homes = np.array(["own", "family", "rent"])[home]
    return pl.DataFrame({"income": income, "debt": debt, "home": homes, "status": status}), truth


def later(rows, seed):
    return loans(rows, seed, slope=0.6, shift=0.7)


RECENT, _ = later(3000, 1)
NEW, TRUTH = later(2000, 2)


def error(model):
    return np.abs(model.predict_proba(NEW)[:, 0] - TRUTH).mean()


@pytest.fixture(scope="module")
def trained():
    return pusu.train(loans(5000, 0)[0], "status", validate=True)


@pytest.fixture
def launched(trained):
    return copy.copy(trained)


@pytest.fixture
def mended(launched):
    return launched.recalibrate(RECENT)


def test_it_finds_the_true_probabilities(trained, mended):
    assert error(trained) > 0.15
    assert error(mended) < 0.025
    assert mended.validation.to_dict()["outdated"]


def test_few_rows_barely_move_a_sound_model(trained):
    before = trained.predict_proba(NEW)
    for seed in range(10, 20):
        after = copy.copy(trained).recalibrate(loans(50, seed)[0]).predict_proba(NEW)
        assert np.abs(after - before).mean() < 0.01


def test_copies_of_few_rows_prove_no_more_than_the_rows(trained, launched):
    launched.recalibrate(pl.concat([loans(50, 10)[0]] * 40))
    assert np.abs(launched.predict_proba(NEW) - trained.predict_proba(NEW)).mean() < 0.01


def test_two_recalibrations_compose(launched):
    launched.recalibrate(loans(3000, 3, slope=1.5, shift=-1)[0]).recalibrate(RECENT)
    assert error(launched) < 0.025


def test_it_corrects_given_priors_and_an_update_keeps_that():
    model = pusu.train(loans(5000, 0)[0], "status", priors={"bad": 0.05, "good": 0.95})
    assert error(model.recalibrate(RECENT)) < 0.025
    assert error(model.update(later(10_000, 3)[0])) < 0.035


@pytest.mark.filterwarnings("ignore:Missing far more often")
def test_every_route_gives_the_same_answer(mended):
    rows = NEW[:40].with_columns(pl.when(pl.col("debt") < 1).then("income").alias("income"))
    expected = mended.predict_proba(rows)

    explanation = mended.explain(rows)
    added_up = softmax(explanation.baseline + explanation.evidence.sum(axis=1), axis=1)
    np.testing.assert_allclose(added_up, expected)
    singly = [list(mended.predict_one(row).values()) for row in rows.drop("status").to_dicts()]
    np.testing.assert_allclose(singly, expected)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(mended)).predict_proba(rows), expected)

    database = sqlite3.connect(":memory:")
    database.execute("CREATE TABLE loans (income REAL, debt REAL, home TEXT, status TEXT)")
    database.executemany("INSERT INTO loans VALUES (?, ?, ?, ?)", rows.rows())
    answers = database.execute(mended.to_sql("loans", "sqlite")).fetchall()
    database.close()
    np.testing.assert_allclose([row[-2:] for row in answers], expected, atol=1e-9)


def test_onnx_and_the_scorecard_follow(trained, mended):
    runtime = pytest.importorskip("onnxruntime")
    session = runtime.InferenceSession(mended.to_onnx().SerializeToString())
    inputs = {given.name: NEW[given.name].to_numpy() for given in session.get_inputs()}
    (probabilities,) = session.run(["probabilities"], inputs)
    np.testing.assert_allclose(probabilities, mended.predict_proba(NEW), atol=1e-6)

    before, after = (m.scorecard().filter(term="debt")["points"].std() for m in (trained, mended))
    assert after / before == pytest.approx(0.6, abs=0.1)


def test_unknown_columns_do_not_bring_back_the_old_odds(mended):
    for unknown in (["income"], ["income", "debt", "home"]):
        stated = mended.predict_proba(NEW, without=unknown)[:, 0]
        assert stated.mean() == pytest.approx(TRUTH.mean(), abs=0.025)


def test_an_update_keeps_it_and_forgetting_restores_it(mended):
    before = mended.predict_proba(NEW)
    more, _ = later(2000, 3)
    assert error(mended.update(more)) < 0.035
    np.testing.assert_allclose(mended.forget(more).predict_proba(NEW), before, atol=1e-9)


@pytest.mark.parametrize("forgets_old_rows", [False, True])
def test_rows_of_the_new_period_do_not_count_the_change_twice(trained, mended, forgets_old_rows):
    never_mended = copy.copy(trained)
    for model in (mended, never_mended):
        model.update(later(5000 if forgets_old_rows else 20_000, 3)[0])
        if forgets_old_rows:
            model.forget(loans(5000, 0)[0])
    assert error(mended) < error(never_mended) + 0.005


def test_max_error_holds_on_the_new_rows(mended):
    answers = mended.predict(NEW, max_error=0.25)
    answered = np.not_equal(answers, None)
    assert answered.mean() > 0.2
    assert (answers != NEW["status"].to_numpy())[answered].mean() < 0.28


def test_monitor_sees_no_drift_and_expects_the_new_share(mended):
    drift = mended.monitor(NEW.drop("status"))
    assert "No column has drifted" in repr(drift)
    stated = mended.predict_proba(NEW)[:, 0].mean()
    assert drift.to_dict()["class_shares"]["bad"] == pytest.approx(stated)


def test_texts_of_several_classes():
    random = np.random.default_rng(0)
    words = np.array([f"word{at}" for at in range(60)])
    topics = random.dirichlet(np.full(60, 1.0), 3)

    def tickets(rows, mislabelled):
        codes = random.integers(3, size=rows)
        texts = [" ".join(random.choice(words, 8, p=topics[code])) for code in codes]
        codes = np.where(random.random(rows) < mislabelled, random.integers(2, size=rows), codes)
        return pl.DataFrame({"text": texts, "team": np.array(list("abc"))[codes]})

    model = pusu.train(tickets(600, 0), "team", columns={"text": "text"})
    rows = tickets(600, 0.4)
    before = model.predict_proba(rows)
    after = model.recalibrate(tickets(1000, 0.4)).predict_proba(rows)

    old_odds = logit(before[:, 0] / before[:, :2].sum(axis=1))
    new_odds = logit(after[:, 0] / after[:, :2].sum(axis=1))
    slope, intercept = np.polyfit(old_odds, new_odds, 1)
    assert 0.1 < slope < 0.6
    np.testing.assert_allclose(new_odds, slope * old_odds + intercept, atol=1e-5)
    assert after[:, 2].mean() == pytest.approx(0.2, abs=0.04)
    np.testing.assert_allclose(list(model.predict_one({"text": rows[0, 0]}).values()), after[0])


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (RECENT.filter(status="good"), "no row has the class 'bad'"),
        (RECENT.with_columns(pl.col("status").replace("bad", "late")), "rows of 'late'"),
        (RECENT.drop("status"), "status"),
        (loans(5000, 0)[0], "rows that the model was trained on"),
    ],
)
def test_rows_that_cannot_serve_change_nothing(trained, launched, rows, message):
    with pytest.raises(DataError, match=message):
        launched.recalibrate(rows)
    np.testing.assert_array_equal(launched.predict_proba(NEW), trained.predict_proba(NEW))


def test_a_classic_model_is_refused():
    with pytest.raises(DataError, match="classic model cannot be recalibrated"):
        pusu.train(NEW, "status", classic=True).recalibrate(RECENT)


def test_the_command(launched, tmp_path):
    path, recent = str(tmp_path / "loans.pusu"), str(tmp_path / "recent.csv")
    launched.save(path)
    RECENT.write_csv(recent)
    result = CliRunner().invoke(command, ["update", path, recent, "--recalibrate"])
    assert "Its evidence counts 0." in result.output
    assert error(pusu.load(path)) < 0.025
