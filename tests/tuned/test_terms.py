"""Pairs, triples and ratios are taken where the truth has them, and nowhere else."""

import duckdb
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit
from sklearn.ensemble import HistGradientBoostingClassifier

import pusu
from pusu import NaiveBayes
from pusu.metrics import brier_score
from tests.made_up import without_notices


def labelled(table, log_odds, seed):
    return table.assign(y=np.random.default_rng(seed + 100).random(len(table)) < expit(log_odds))


def loans(rows, seed=0):
    rng = np.random.default_rng(seed)
    income = rng.lognormal(10, 1, rows)
    table = pd.DataFrame({"debt": income * rng.lognormal(-1, 0.1, rows), "income": income})
    return labelled(table, 4 * np.cos(20 * np.log(table.debt / table.income * np.e)), seed)


def switches(rows, seed=0):
    table = pd.DataFrame(np.random.default_rng(seed).random((rows, 5)) < 0.5, columns=[*"abcde"])
    return labelled(
        table, np.where(table.a ^ table.b, np.where(table.c, 3, -1), np.where(table.c, -3, 1)), seed
    )


@pytest.mark.parametrize(
    ("make", "features", "most"), [(loans, {"debt", "income"}, 0.1), (switches, {*"abc"}, 0.13)]
)
def test_ratios_and_triples_are_ordinary_terms(make, features, most, tmp_path):
    later = make(2000, seed=1)
    pusu.train(make(3000), "y").save(tmp_path / "m.pusu")
    model = pusu.load(tmp_path / "m.pusu")
    before, names = model.predict_proba(later), model.explain(later).names
    assert brier_score(later.y, before) < most
    assert any(set(name.split()[::2]) == features and name != "debt × income" for name in names)
    with without_notices():
        scored = duckdb.sql(model.to_sql("later", "duckdb")).df()
    assert_allclose(scored.p_True, before[:, 1], atol=1e-9)
    assert not np.allclose(model.update(later[:300]).predict_proba(later), before)
    assert_allclose(model.forget(later[:300]).predict_proba(later), before, atol=1e-9)
    assert pusu.train(make(500), "y", pairs=0).explain(later).names == list(later)[:-1]


def test_two_dates_give_their_difference_which_holds_later():
    def orders(year, seed):
        rng = np.random.default_rng(seed)
        placed = pd.Timestamp(year, 1, 1) + pd.to_timedelta(rng.integers(0, 300, 3000), "D")
        days = rng.integers(0, 12, 3000)
        table = pd.DataFrame({"sent": placed + pd.to_timedelta(days, "D"), "placed": placed})
        return labelled(table, np.where(days > 5, 2, -2), seed)

    model, later = pusu.train(orders(2024, 0), "y"), orders(2026, 1)
    assert "sent − placed" in model.explain(later[:1]).names
    assert brier_score(later.y, model.predict_proba(later)) < 0.12


def test_a_saddle_is_learned_from_few_rows_better_than_by_boosting():
    X = pd.DataFrame(np.random.default_rng(0).uniform(-1, 1, (2300, 2)))
    table = labelled(X, 7 * X[0] * X[1], 0)[:300]
    truth = expit(7 * X[0] * X[1])[300:]
    ours = pusu.train(table, "y").predict_proba(X[300:])[:, 1]
    boosting = HistGradientBoostingClassifier(max_iter=30).fit(X[:300], table.y)
    theirs = boosting.predict_proba(X[300:])[:, 1]
    assert np.abs(ours - truth).mean() < 0.9 * np.abs(theirs - truth).mean()


def test_an_additive_truth_gets_next_to_no_interactions():
    extra = 0
    for seed in range(4):
        X = pd.DataFrame(np.random.default_rng(seed).normal(size=(400, 20)))
        table = labelled(X, X[0] + X[1], seed)
        extra += len(pusu.train(table, "y").explain(table[:1]).names) - 20
    assert extra <= 2


def test_a_real_but_trifling_pair_is_not_worth_its_time():
    X = pd.DataFrame(np.random.default_rng(0).random((30_000, 2)) < 0.5, columns=["a", "b"])
    table = labelled(X, 0.5 * X.a + 0.12 * (X.a ^ X.b), 0)
    assert pusu.train(table, "y").explain(table[:1]).names == ["a", "b"]


def test_the_baseline_is_the_base_rate():
    table = loans(2000)
    assert np.exp(pusu.train(table, "y").explain(table[:1]).baseline[1]) == pytest.approx(
        table.y.mean()
    )


def test_many_weak_columns_share_their_strength():
    rng, scores = np.random.default_rng(0), []
    for _ in range(3):
        y = rng.random(2300) < 0.5
        X = pd.DataFrame(rng.random((2300, 100)) < np.where(y, 0.58, 0.42)[:, None])
        scores.append(
            brier_score(y[300:], NaiveBayes().fit(X[:300], y[:300]).predict_proba(X[300:]))
        )
    assert np.mean(scores) < 0.052


@pytest.mark.parametrize("rows", [10, 20, 40])
def test_a_tiny_table_with_a_weak_signal_is_hardly_ever_sure(rows):
    rng, sure = np.random.default_rng(0), []
    for _ in range(100):
        X = rng.normal(size=(rows + 200, 5))
        y = rng.random(len(X)) < expit(0.7 * X[:, 0])
        y[:2] = True, False
        sure.append(NaiveBayes().fit(X[:rows], y[:rows]).predict_proba(X[rows:]).max(axis=1) >= 0.9)
    assert np.mean(sure) < 0.02


def test_a_column_whose_effect_changes_sign_is_not_paired_with_noise():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(30_000, 8))).add_prefix("x")
    X["x0"] += 0.8 * X.x1
    table = labelled(X, 2 * X.x1 - 0.5 * X.x0, 0)
    assert set(pusu.train(table, "y").explain(table[:1]).names) <= {*X, "x0 × x1"}
