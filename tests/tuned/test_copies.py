"""Repeated rows must not vouch for each other, unless they repeat by nature."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import pusu
from pusu import NaiveBayes
from pusu.api import run_training
from pusu.evaluation.validation import validate
from pusu.metrics import brier_score
from tests.made_up import churn, messages

pytestmark = pytest.mark.filterwarnings("ignore::pusu.PusuWarning")

TABLE, LATER = churn(600)[0], churn(3000, seed=1)[0]


def test_doubling_every_row_changes_nothing():
    doubled = pusu.train(pd.concat([TABLE, TABLE]), "churn")
    expected = pusu.train(TABLE, "churn").predict_proba(LATER)
    assert_allclose(doubled.predict_proba(LATER), expected, atol=1e-5)
    (texts, y), later = messages(300), messages(50, seed=1)[0]
    doubled, once = NaiveBayes().fit(texts * 2, [*y, *y]), NaiveBayes().fit(texts, y)
    assert_allclose(doubled.predict_proba(later), once.predict_proba(later), atol=1e-5)


def test_oversampling_leaves_the_model_and_its_figures_honest():
    rare = TABLE[TABLE["churn"] == "yes"][:50].sample(350, replace=True, random_state=0)
    balanced = pd.concat([TABLE[TABLE["churn"] == "no"], rare])
    trained = run_training(balanced, "churn", False, None, {})
    score = brier_score(LATER["churn"], pusu.Model(trained).predict_proba(LATER))
    assert score < 0.22
    assert validate(trained)[0].validation.brier == pytest.approx(score, abs=0.05)


def test_a_thing_that_comes_again_is_remembered():
    rng = np.random.default_rng(0)
    product = rng.integers(0, 300, 6000)
    X = {"name": [f"p{number}" for number in product], "price": rng.random(300)[product]}
    y = rng.integers(0, 2, 300)[product]
    assert NaiveBayes().fit(X, y).score(X, y) > 0.99


def test_a_table_of_counts_is_judged_as_its_rows_would_be():
    rows = LATER[["contract", "paperless", "churn"]]
    counts = rows.value_counts().reset_index()
    expected = validate(run_training(rows, "churn", False, None, {}))[0].validation.brier
    found = validate(run_training(counts, "churn", False, "count", {}))[0].validation.brier
    assert found == pytest.approx(expected, abs=0.002)
