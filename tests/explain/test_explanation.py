import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.special import softmax

import pusu
from pusu import naive_bayes
from pusu.explain.profiles import profiles_of
from pusu.explain.telling import telling_words
from tests.made_up import DISTRIBUTIONS, TEXT_COLUMNS, churn, every_kind, messages, without_notices
from tests.textbooks import TENNIS

TABLE = churn(3000)[0]


def draw_model(kind, seed):
    rng = np.random.default_rng(seed)
    if kind in ("tuned", "classic"):
        classic = {"classic": True, "columns": DISTRIBUTIONS, "alpha": rng.choice([0, 0.5])}
        options = {"columns": TEXT_COLUMNS} if kind == "tuned" else classic
        model = pusu.train(every_kind(rng.integers(20, 150), seed), "label", **options)
        return model, every_kind(30, seed + 1)
    X = rng.poisson(0.7, (40, 5))
    clf = pusu.NaiveBayes() if kind == "sparse" else getattr(naive_bayes, kind)()
    if "alpha" in clf.get_params():
        clf.set_params(alpha=rng.choice([0, 0.5]))
    X = sparse.csr_array(X) if kind == "sparse" or rng.random() < 0.5 else X
    return clf.fit(X[:12], rng.integers(0, 3, 12)).model_, X


@pytest.mark.parametrize("kind", ["tuned", "classic", "sparse", *naive_bayes.__all__])
@settings(max_examples=8)
@given(seed=st.integers(0, 10**6))
def test_explanations_add_up(kind, seed):
    with without_notices():
        model, rows = draw_model(kind, seed)
        found, expected = model.explain(rows), model.predict_proba(rows)
    assert found.evidence.shape == (len(expected), len(found.names), len(model.classes))
    assert_allclose(
        softmax(found.baseline + found.evidence.sum(axis=1), 1), expected, rtol=0, atol=1e-9
    )
    assert all(reason.odds >= 0 for reasons in found.reasons(3) for reason in reasons)
    assert all(0 <= profile.importance <= 1 for profile in profiles_of(model._fitted))


@pytest.mark.parametrize("classic", [False, True])
def test_the_baseline_is_the_typical_row(classic):
    table = TABLE.assign(constant=5.0)
    model = pusu.train(table, "churn", classic=classic)
    found = model.explain(table)
    assert softmax(found.baseline)[1] == pytest.approx((table["churn"] == "yes").mean())
    sizes = dict(zip(found.names, np.abs(found.evidence).mean(axis=(0, 2)), strict=True))
    assert sizes["constant"] < 1e-9
    assert sizes["colour"] < 0.05 < 0.15 < sizes["contract"]
    ranking = [profile.name for profile in profiles_of(model._fitted)]
    assert ranking.index("contract") < ranking.index("colour")


def test_a_reason_is_the_factor_on_the_predicted_odds():
    model = pusu.train(TENNIS, "play", classic=True, alpha=0)
    day = {"outlook": "sunny", "temperature": "cool", "humidity": "high", "wind": "strong"}
    reasons = model.explain([day]).reasons(2)[0]
    assert list(map(str, reasons)) == ["outlook = sunny: odds x 2.7", "humidity = high: odds x 2.4"]
    assert reasons[0].odds == pytest.approx((3 / 5) / (2 / 9))


def test_with_many_classes_it_is_what_leaving_the_column_out_would_change():
    table = every_kind(300)[["gaussian", "categorical", "label"]].dropna()
    model, row = pusu.train(table, "label", classic=True), table.iloc[0].to_dict()
    best = model.predict([row])[0]
    for reason in model.explain([row]).reasons(2)[0]:
        known, unknown = (model.predict_one(r)[best] for r in (row, row | {reason.name: None}))
        assert reason.odds == pytest.approx(known / (1 - known) / (unknown / (1 - unknown)))


def test_a_zero_count_is_minus_infinity():
    found = pusu.train(TENNIS, "play", classic=True, alpha=0).explain(TENNIS[2:3])
    assert found.evidence[0, found.names.index("outlook"), 0] == -np.inf
    assert str(found.reasons(1)[0][0]) == "outlook = overcast: odds x infinity"


def test_pairs_dates_and_gaps_are_told_in_the_users_terms():
    row = TABLE[:1].assign(charges=120.0, paperless=True)
    strongest = pusu.train(TABLE, "churn").explain(row).reasons(1)[0][0]
    assert (strongest.name, strongest.value) == ("charges × paperless", (120, "true"))
    days = pd.Series(pd.date_range("2024-01-01", periods=300)).where(np.arange(300) % 5 > 0)
    table = pd.DataFrame({"day": days, "late": ~(days < "2024-06-15")})
    reasons = pusu.train(table, "late").explain(table[:2]).reasons(5)
    assert [{r.name: r.value for r in row}["day"] for row in reasons] == [None, "2024-01-02"]


@pytest.mark.parametrize("make", [pusu.NaiveBayes, pusu.ClassicNB])
def test_reasons_name_words(make):
    model = make().fit(*messages(1500)).model_
    english, chinese = model.explain(["word1 FREE prize word2", "word3 免费中奖"]).reasons(1)
    assert english[0].value in ("free", "prize", "free prize")
    assert chinese[0].value in "免费中奖"
    assert min(english[0].odds, chinese[0].odds) > 1
    ham, spam = (
        " ".join(token.word for token in words)
        for words in telling_words(model._fitted, 20)["text"]
    )
    assert ("lunch" in ham, "prize" in spam, "lunch" in spam) == (True, True, False)


def test_costs_move_the_threshold():
    model = pusu.train(TABLE, "churn", classic=True)
    chosen = model.predict(TABLE, costs={"yes": 4})
    assert ((chosen == "yes") == (model.predict_proba(TABLE)[:, 1] > 0.2)).all()
