"""The tuned model, on tables whose true chances are known."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import pusu
from pusu import ClassicNB, NaiveBayes, PusuError, PusuWarning
from pusu.metrics import brier_score
from tests.made_up import churn, messages, without_notices

TABLE, _ = churn(3000)
LATER, CHANCE = churn(5000, seed=1)


@pytest.fixture(scope="module")
def model():
    return pusu.train(TABLE, "churn")


def distance(model):
    return np.abs(model.predict_proba(LATER)[:, 1] - CHANCE).mean()


def test_it_comes_near_the_true_chances(model):
    assert distance(model) < 0.045
    assert distance(pusu.train(TABLE, "churn", classic=True)) > 0.15


def test_it_finds_the_interaction(model):
    assert "charges × paperless" in model.explain(LATER[:1]).names
    alone = pusu.train(TABLE, "churn", pairs=0)
    assert alone.explain(LATER[:1]).names == list(TABLE.columns[:-1])
    assert distance(alone) > 2 * distance(model)
    assert pusu.train(TABLE, "churn", pairs=1).explain(LATER[:1]).names[6:] == [
        "charges × paperless"
    ]


def test_it_learns_a_difference_of_correlated_numbers():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3000, 1)) + 0.3 * rng.normal(size=(3000, 2))
    y = rng.random(3000) < 1 / (1 + np.exp(-8 * (X[:, 0] - X[:, 1])))
    assert NaiveBayes(pairs=0).fit(X[:1500], y[:1500]).score(X[1500:], y[1500:]) > 0.8


@pytest.mark.parametrize(
    "convert", [pl.from_pandas, pa.Table.from_pandas, lambda t: t[t.columns[::-1]]]
)
def test_every_kind_of_frame_predicts_alike(model, convert):
    assert_array_equal(model.predict_proba(convert(LATER)), model.predict_proba(LATER))


def test_threads_and_row_order_change_nothing(model, tmp_path):
    for n_jobs in (1, 3):
        pusu.train(TABLE, "churn", n_jobs=n_jobs).save(tmp_path / f"{n_jobs}.pusu")
    assert (tmp_path / "1.pusu").read_bytes() == (tmp_path / "3.pusu").read_bytes()
    assert_array_equal(
        pusu.train(TABLE[::-1], "churn").predict_proba(LATER), model.predict_proba(LATER)
    )


def test_whole_weights_are_repeats_and_others_have_no_scale():
    X, y = TABLE[:500].drop(columns="churn"), TABLE["churn"][:500]
    times = np.random.default_rng(0).integers(0, 4, 500)
    repeated = NaiveBayes().fit(X.loc[X.index.repeat(times)], y.repeat(times))
    assert_allclose(
        NaiveBayes().fit(X, y, times).predict_proba(LATER), repeated.predict_proba(LATER)
    )
    tiny = NaiveBayes().fit(X, y, np.full(500, 1e-9)).predict_proba(LATER)
    assert np.abs(tiny - NaiveBayes().fit(X, y).predict_proba(LATER)).mean() < 0.01


def test_priors_shift_the_odds_and_nothing_else(model):
    shifted = pusu.train(TABLE, "churn", priors={"no": 0.9, "yes": 0.1}).predict_proba(LATER)
    before, share = model.predict_proba(LATER), (TABLE["churn"] == "yes").mean()
    ratio = (shifted[:, 1] / shifted[:, 0]) / (before[:, 1] / before[:, 0])
    assert_allclose(ratio, (0.1 / 0.9) / (share / (1 - share)))


@pytest.mark.parametrize("shape", ["wide", "very wide", "many values"])
def test_noise_scores_as_the_base_rate_does(shape):
    rng = np.random.default_rng(0)
    rows = 10_000 if shape == "many values" else 200
    if shape == "many values":
        X = pd.DataFrame({"code": [f"c{n}" for n in rng.integers(0, 5000, 2 * rows)]})
    else:
        X = pd.DataFrame(rng.normal(size=(2 * rows, 140 if shape == "wide" else 600)))
    y = rng.random(2 * rows) < 0.3
    with without_notices():
        found = NaiveBayes().fit(X[:rows], y[:rows]).predict_proba(X[rows:])
    assert brier_score(y[rows:], found) < 1.05 * brier_score(
        y[rows:], np.full(rows, y[:rows].mean())
    )


@pytest.mark.parametrize(("rows", "columns"), [(1000, 100), (2000, 300)])
def test_noise_of_many_rows_and_columns_stays_at_the_base_rate(rows, columns):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(2 * rows, columns)), rng.random(rows) < 0.3
    stated = NaiveBayes(pairs=0).fit(X[:rows], y).predict_proba(X[rows:])[:, 1]
    assert np.abs(stated - y.mean()).mean() < 0.02


def test_a_few_useful_columns_are_found_among_many():
    X = np.random.default_rng(0).normal(size=(1200, 400))
    y = X[:, 17] + X[:, 300] > 0
    assert NaiveBayes().fit(X[:600], y[:600]).score(X[600:], y[600:]) > 0.9


def test_the_noise_of_a_wide_table_gets_no_weights_of_its_own():
    rng = np.random.default_rng(0)
    y, X = rng.random(1200) < 0.5, rng.normal(size=(1200, 600))
    X[:, :3] += 1.2 * y[:, None]
    stated = NaiveBayes(pairs=0).fit(X[:200], y[:200]).predict_proba(X[200:])[:, 1]
    assert np.mean((stated - y[200:]) ** 2) < 0.135


def test_many_classes():
    y = np.arange(3000) % 150
    X = np.column_stack([y // 15, y % 15]) + np.random.default_rng(0).normal(0, 0.1, (3000, 2))
    assert NaiveBayes().fit(X[:1500], y[:1500]).score(X[1500:], y[1500:]) > 0.8


def test_a_class_of_one_row():
    table = TABLE[:300].copy()
    table.loc[0, "churn"] = "unheard of"
    found = pusu.train(table, "churn").predict_proba(LATER)
    assert 0 < found[:, 1].mean() < 0.02


@pytest.mark.parametrize("classic", [False, True])
def test_with_no_usable_column_every_row_gets_the_base_rate(classic):
    table = pd.DataFrame({"id": range(1, 41), "empty": np.nan, "y": list("abbb") * 10})
    with pytest.warns(PusuWarning) as notices:
        model = pusu.train(table, "y", classic=classic)
    assert any("No column is usable" in str(notice.message) for notice in notices)
    assert_allclose(model.predict_proba(table[:1]), [[0.25, 0.75]])
    assert model.explain(table[:1]).reasons() == [[]]
    assert model.predict_one({}) == pytest.approx({"a": 0.25, "b": 0.75})


def test_what_cannot_be_used_is_refused_by_name(model):
    with pytest.raises(PusuError, match="no column 'tenure'"):
        model.predict(LATER.drop(columns="tenure"))
    with pytest.raises(PusuError, match=r"continuous.*'tenure'"):
        pusu.train(TABLE, "tenure")
    with pytest.raises(PusuError, match="column 'charges' holds infinity"):
        model.predict_one({"charges": np.inf})
    with pytest.raises(TypeError, match="alpha is an option of the classic model"):
        pusu.train(TABLE, "churn", alpha=2)


def test_an_unseen_category_gives_no_evidence(model):
    with pytest.warns(PusuWarning, match="2 cells of 'contract' .'weekly'"):
        found = model.explain(LATER[:2].assign(contract="weekly"))
    assert not found.evidence[:, ["contract" in name for name in found.names]].any()


def test_dates_give_evidence_and_later_ones_are_safe():
    days = pd.Series(pd.date_range("2023-01-01", periods=700))
    model = pusu.train(pd.DataFrame({"day": days, "weekend": days.dt.day_of_week > 4}), "weekend")
    later = pd.DataFrame({"day": ["2040-06-02", "2040-06-04"]})  # a Saturday and a Monday
    assert model.predict(later).tolist() == [True, False]


def test_text_beats_the_classic_model_and_reads_chinese():
    (texts, y), (later, truth) = messages(1500), messages(2000, seed=1)
    tuned, classic = (make().fit(texts, y) for make in (NaiveBayes, ClassicNB))
    assert brier_score(truth, tuned.predict_proba(later)) < brier_score(
        truth, classic.predict_proba(later)
    )
    assert tuned.predict(["今天免费中奖啦", "我们明天开会吧"]).tolist() == ["spam", "ham"]


@pytest.mark.parametrize("make", [NaiveBayes, ClassicNB, lambda: ClassicNB({"text": "bernoulli"})])
def test_odd_messages_get_an_answer(make):
    texts, y = messages(300)
    odd = ["", None, "🎉🎉", "\ud800 broken", "\x00", "free prize " * 100_000]
    found = make().fit([*texts, *odd[:5]], [*y, *["ham"] * 5]).predict_proba(odd)
    assert_allclose(found.sum(axis=1), 1)
    assert found[0].tolist() == found[1].tolist()
    assert found[5, 1] > found[0, 1]


def test_a_sparse_matrix_is_read_as_counts():
    rng = np.random.default_rng(0)
    y = rng.integers(0, 3, 800)
    X = rng.poisson(rng.gamma(0.3, 0.5, (3, 60))[y])
    clf = NaiveBayes().fit(sparse.csr_array(X[:400]), y[:400])
    assert clf.score(sparse.csc_matrix(X[400:]), y[400:]) > 0.9
    assert_allclose(clf.predict_proba(X), clf.predict_proba(sparse.csr_array(X)))
    reason = clf.model_.explain(sparse.csr_array(X[:1])).reasons(1)[0][0]
    assert X[0, int(reason.name[1:])] == reason.value > 0
    with pytest.raises(PusuError, match="read as counts"):
        clf.predict(sparse.csr_array(-X))


def test_a_class_that_a_common_value_never_has_gets_a_low_upper_end():
    table = pd.DataFrame({"island": ["north"] * 200 + ["south"] * 200})
    table["bird"] = ["gull", "tern"] * 100 + ["gull", "skua"] * 100
    _, high = pusu.train(table, "bird").predict_interval(table[:1])
    assert high[0, 1] < 0.05  # none of 200 is a skua
