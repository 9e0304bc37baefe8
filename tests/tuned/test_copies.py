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


@pytest.mark.parametrize("kind", ["categories", "numbers"])
@pytest.mark.parametrize("weights", [(1, 10), (5, 25)])
def test_noise_with_survey_weights_stays_near_the_base_rate(kind, weights):
    rng = np.random.default_rng(0)
    cells = rng.choice(list("abcd"), (500, 5)) if kind == "categories" else rng.normal(size=(90, 5))
    table = pd.DataFrame(cells).rename(columns=str)
    table = table.assign(w=rng.integers(*weights, len(table)), y=rng.integers(0, 2, len(table)))
    assert pusu.train(table, "y", weight="w").predict_proba(table).max() < 0.7


def test_noise_in_few_categories_whose_rows_all_repeat_stays_near_the_base_rate():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.choice(list("abcd"), (400, 5))).assign(y=rng.integers(0, 2, 400))
    repeated = pd.concat([table.rename(columns=str)] * 15)
    assert pusu.train(repeated, "y").predict_proba(repeated).max() < 0.7


def test_a_table_of_counts_gives_the_model_of_its_rows():
    rows = LATER[["contract", "paperless", "churn"]]
    from_counts = pusu.train(rows.value_counts().reset_index(), "churn", weight="count")
    assert_allclose(from_counts.predict_proba(rows), pusu.train(rows, "churn").predict_proba(rows))


@pytest.mark.parametrize(
    ("plan", "churned", "count", "rate"),
    [
        ("my", [1, 0], [400, 950], 1.0),
        ("mmyy" * 2, [1, 0] * 4, [200, 300, 25, 475] * 2, 0.4),
    ],
    ids=["each pattern has one label", "each comes twice"],
)
def test_a_small_table_of_counts_gives_its_rates(plan, churned, count, rate):
    counts = pd.DataFrame({"plan": list(plan), "churn": churned, "count": count})
    stated = pusu.train(counts, "churn", weight="count").predict_one({"plan": "m"})[1]
    assert stated == pytest.approx(rate, abs=0.02)


def test_counts_that_may_be_a_survey_get_a_remedy_that_works():
    rate = 0.4
    months = {"plan": list("mmyy") * 12, "churn": [1, 0] * 24, "count": [20, 30, 3, 47] * 12}
    counts = pd.DataFrame(months)
    with pytest.warns(pusu.PusuWarning, match="repeat each row"):
        pusu.train(counts, "churn", weight="count")
    repeated = counts.loc[counts.index.repeat(counts["count"]), ["plan", "churn"]]
    stated = pusu.train(repeated, "churn").predict_one({"plan": "m"})[1]
    assert stated == pytest.approx(rate, abs=0.02)


def test_a_few_types_of_row_are_no_copies():
    X = pd.DataFrame({"a": [1.0, 2.0, 3.0, 4.0] * 10, "b": [5.0, 9.0, 2.0, 7.0] * 10})
    y = ["no", "no", "yes", "yes"] * 10
    assert NaiveBayes().fit(X, y).predict(X).tolist() == y


def test_a_small_survey_of_noise_is_no_table_of_counts():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.choice(list("abcd"), (25, 4))).rename(columns=str)
    table = table.assign(w=rng.integers(5, 25, 25), y=np.arange(25) % 2)
    assert pusu.train(table, "y", weight="w").predict_proba(table).max() < 0.7
