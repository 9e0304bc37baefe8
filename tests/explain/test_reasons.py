import re

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.special import expit

import pusu
from pusu.core.batch import Batch
from pusu.core.grids import Variable
from pusu.core.schema import Column, Schema
from pusu.errors import DataError
from pusu.explain.telling import telling_words
from pusu.explain.values import odds_series, show_odds, show_value, value_series, values_of
from tests.by_hand import every_shape, loans
from tests.made_up import DISTRIBUTIONS, TEXT_COLUMNS, every_kind, messages, without_notices

TABLE = loans()


@pytest.fixture(scope="module")
def model():
    return every_shape(TABLE)


def test_a_ratio_and_a_triple_are_told_by_their_values(model):
    row = TABLE[:1].assign(debt=18.0, income=20.0, age=60, region="east", owner="rents")
    facts = {reason.fact for reason in model.explain(row).reasons(9)[0]}
    assert facts >= {
        "debt / income = 0.9",
        "(debt / income) × owner = 0.9, rents",
        "age × region × owner = 60, east, rents",
    }


@pytest.mark.parametrize("toward", ["bad", "good"])
def test_toward_divides_each_term_between_its_columns(model, toward):
    explanation = model.explain(TABLE[:200])
    signed = explanation.evidence @ ([1, -1] if toward == "bad" else [-1, 1])
    term = dict(zip(explanation.names, signed.T, strict=True))
    ratio = term["debt / income"] / 2 + term["(debt / income) × owner"] / 3
    triple = term["age × region × owner"] / 3
    shares = {"debt": ratio, "income": ratio, "age": triple, "region": triple, "day": 0}
    shares["owner"] = triple + term["(debt / income) × owner"] / 3
    by_column = pd.DataFrame({name: term[name] + share for name, share in shares.items()})
    assert_allclose(by_column.sum(axis=1), signed.sum(axis=1), atol=1e-12)
    for row, reasons in enumerate(explanation.reasons(3, toward=toward)):
        expected = by_column.iloc[row].loc[lambda log_odds: log_odds > 0.005].nlargest(3)
        assert [reason.name for reason in reasons] == list(expected.index)
        assert_allclose([reason.odds for reason in reasons], np.exp(expected))


def test_toward_one_of_three_classes_is_what_leaving_the_column_out_would_change():
    table = every_kind(300)[["gaussian", "categorical", "day", "label"]].dropna()
    model, checked = pusu.train(table, "label", classic=True), set()
    for row in table[:20].to_dict("records"):
        for reason in model.explain([row]).reasons(3, toward="y")[0]:
            known, unknown = (model.predict_one(r)["y"] for r in (row, row | {reason.name: None}))
            assert 1 < reason.odds == pytest.approx(known / (1 - known) * (1 - unknown) / unknown)
            checked.add(reason.name)
    assert checked == {"gaussian", "categorical", "day"}


def trained(kind):
    if kind == "sparse":
        X = sparse.csr_array(np.random.default_rng(0).poisson(0.7, (200, 6)))
        return pusu.NaiveBayes().fit(X, X[:, [0]].toarray()[:, 0] > 0).model_, X, True
    if kind == "by hand":
        return every_shape(TABLE), TABLE[:300], "bad"
    classic = {"classic": True, "columns": DISTRIBUTIONS, "alpha": 0}
    options = classic if kind == "classic" else {"columns": TEXT_COLUMNS}
    return pusu.train(every_kind(300), "label", **options), every_kind(200, 1), "z"


@pytest.mark.parametrize("kind", ["by hand", "tuned", "classic", "sparse"])
def test_a_frame_has_the_reasons_of_an_explanation(kind):
    with without_notices():
        model, rows, label = trained(kind)
        for options in {}, {"toward": label}, {"costs": {label: 5}}:
            frame = pl.DataFrame(model.predict_frame(rows, reasons=12, **options))
            by_row = model.explain(rows).reasons(12, **options)
            assert any(by_row)
            for found, reasons in zip(frame.iter_rows(named=True), by_row, strict=True):
                for rank, reason in enumerate([*reasons, *[None] * (12 - len(reasons))], 1):
                    value = reason and (None if reason.value is None else show_value(reason.value))
                    parts = [found[f"reason_{rank}{p}"] for p in ("", "_column", "_value", "_odds")]
                    whole = reason and [str(reason), reason.name, value, pytest.approx(reason.odds)]
                    assert parts == (whole or [None] * 4)
                    if reason and "toward" in options:
                        assert (reason.odds > 1, reason.name in model.columns) == (True, True)


@pytest.mark.parametrize("column", [Column("x"), Column("x", "date"), Column("x", unit="hours")])
def test_a_column_of_values_is_spelled_as_each_one_is(column):
    rng = np.random.default_rng(0)
    wide = rng.normal(size=4000) * 10.0 ** rng.integers(-9, 18, 4000)
    ties = np.arange(1, 2000) / 8 + 1e5, 1 + (np.arange(2000) + 0.5) / 1e6
    edges = [0, -0.0, np.nan, 1e5, 99999.9999, 9.99999999e-5, 1e-4, 1e15, 1e300, 5e-324, 0.1 + 0.2]
    values = np.concatenate([wide, wide.round(2), wide.round(), *ties, edges])
    asked = Variable("x"), Schema(["x"], {"x": column}), Batch(len(values), {"x": values})
    rows = np.arange(len(values))
    assert value_series(*asked, rows).to_list() == list(map(show_value, values_of(*asked, rows)))


def test_a_column_of_odds_is_spelled_as_each_one_is():
    edges = [0, np.inf, 0.95, 1.05, 10, 1e6, 999_999.7, 9.99, 1e-320, 1e308]
    odds = np.r_[np.exp(np.random.default_rng(0).normal(0, 6, 9000)), np.arange(9000) / 800, edges]
    assert odds_series(odds).to_list() == list(map(show_odds, odds))


def test_a_frame_is_of_the_inputs_library(model, tmp_path):
    rows = TABLE[:5].astype({"region": "category"}).set_axis(list("vwxyz"))
    frame = model.predict_frame(rows, keep="region")
    assert list(frame) == ["region", "prediction", "p_bad", "p_good"]
    pd.testing.assert_series_equal(frame["region"], rows["region"])
    assert_allclose(frame[["p_bad", "p_good"]], model.predict_proba(rows))
    assert frame["prediction"].tolist() == model.predict(rows).tolist()
    rows.to_csv(tmp_path / "rows.csv", index=False)
    assert isinstance(model.predict_frame(pa.table(TABLE[:5])), pa.Table)
    for table in tmp_path / "rows.csv", pl.from_pandas(rows), pl.from_pandas(rows).lazy():
        assert_allclose(model.predict_frame(table).get_column("p_bad"), frame["p_bad"])


def test_top_gives_the_likeliest_classes():
    table = every_kind(200)[["gaussian", "label"]]
    model = pusu.train(table, "label", classic=True)
    frame, found = model.predict_frame(table, top=2), model.predict_proba(table)
    assert list(frame) == ["prediction", "class_1", "probability_1", "class_2", "probability_2"]
    assert frame["class_2"].tolist() == [model.classes[at] for at in found.argsort()[:, 1]]
    assert_allclose(frame[["probability_2", "probability_1"]], np.sort(found)[:, 1:])
    assert list(model.predict_frame(table, top=9))[-1] == "probability_3"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"reasons": 1, "toward": "bda"}, "toward is 'bda', but the classes are 'bad', 'good'"),
        ({"toward": "bad"}, "Add reasons=3"),
        ({"reasons": -1}, "whole number of 0 or more"),
        ({"top": 0}, "whole number of 1 or more"),
        ({"keep": ["agee"]}, "Did you mean 'age'"),
        ({"max_error": 0.1}, "validate=True"),
    ],
)
def test_mistakes_are_named(model, options, message):
    with pytest.raises(DataError, match=message):
        model.predict_frame(TABLE[:5], **options)


def test_a_texts_length_is_a_reason_beside_its_words():
    rng = np.random.default_rng(0)
    long = np.arange(600) % 2
    texts = [" ".join(f"w{at}" for at in rng.integers(0, 300, 4 + 30 * each)) for each in long]
    explanation = pusu.NaiveBayes().fit(texts, long).model_.explain(texts[:1])
    size = len(texts[0])
    assert f"text (length) = {size}" in [reason.fact for reason in explanation.reasons(9)[0]]
    assert f"text = {size} characters" in [r.fact for r in explanation.reasons(9, toward=0)[0]]


@pytest.mark.parametrize("toward", [None, 1])
@pytest.mark.parametrize("classic", [False, True])
def test_a_text_is_ranked_by_its_whole_evidence(classic, toward):
    rng = np.random.default_rng(0)
    family = rng.random(2000) < 0.3
    flags = rng.integers(0, 2, (2000, 3))
    kinds = np.where(family, "for children and the family", "for adults of all tastes")
    table = pd.DataFrame(flags, columns=list("abc"))
    table["about"] = [f"{kind} w{rng.integers(20)}" for kind in kinds]
    table["y"] = rng.random(2000) < expit(2.2 * family + flags.sum(axis=1) - 2.5)
    model = pusu.train(table.astype({"y": int}), "y", columns={"about": "text"}, classic=classic)
    explanation = model.explain(table[family & flags.all(axis=1)][:5])
    evidence = explanation.evidence[:, explanation.names.index("about")]
    by_row = explanation.reasons(3, toward=toward)
    for reasons, whole in zip(by_row, evidence[:, 1] - evidence[:, 0], strict=True):
        assert reasons[0].name == "about"
        of_text = [reason.odds for reason in reasons if reason.name.startswith("about")]
        assert np.log(of_text).sum() == pytest.approx(whole, abs=0.05)


@pytest.mark.parametrize("most", [1, 3, 40])
def test_a_texts_reasons_are_distinct_words_that_multiply_to_its_evidence(most):
    model = pusu.NaiveBayes().fit(*messages(600)).model_
    texts = ["Free prize. A prize, a free PRIZE! word1 word2", "word3 免费中奖 中奖"]
    explanation = model.explain(texts)
    wholes = explanation.evidence[:, 0, 1] - explanation.evidence[:, 0, 0]
    for reasons, whole in zip(explanation.reasons(most), wholes, strict=True):
        spelled = " ".join(reason.value for reason in reasons if reason.is_word)
        words = re.findall(r"[a-z0-9]+|[一-龥]", spelled)
        assert len(words) == len(set(words)) > 0
        log_odds = np.log([reason.odds for reason in reasons]).sum()
        assert log_odds > whole - 0.06  # a word against it may go unlisted
        if most != 3:
            assert log_odds == pytest.approx(whole, abs=0.1)


def test_a_word_keeps_its_own_factor_where_the_whole_text_is_listed():
    texts = ["win prize", "win now", "lunch now", "lunch soon"]
    model = pusu.ClassicNB().fit(texts, ["spam", "spam", "ham", "ham"]).model_
    explanation = model.explain(["win prize"])
    assert list(map(str, explanation.reasons(2)[0])) == [
        'text has "win": odds x 3.0',
        'text has "prize": odds x 2.0',
    ]
    assert str(explanation.reasons(1)[0][0]) == 'text has "win" and more: odds x 6.0'


@pytest.mark.parametrize("classic", [False, True])
def test_a_telling_word_is_commoner_in_its_class_than_in_the_others(classic):
    rng = np.random.default_rng(0)
    shares = 0.75 ** np.arange(17)
    labels = rng.choice(17, 1500, p=shares / shares.sum())

    def text(label, told):
        words = [word for word in ("a", "the", "of", "and") if rng.random() < 0.8]
        words += [f"w{number}" for number in rng.integers(0, 400, 6)]
        return " ".join(rng.permutation([*words, *[f"own{label}"] * (rng.random() < told)]))

    table = {name: [text(k, told) for k in labels] for name, told in [("plot", 0.5), ("cast", 0)]}
    with without_notices():
        model = pusu.train(table | {"y": labels}, "y", classic=classic)
    telling = telling_words(model._fitted)
    assert [words[0].word for words in telling["plot"][:8]] == [f"own{k}" for k in range(8)]
    for name, by_class in telling.items():
        for label, words in enumerate(by_class):
            for word, odds, _ in words:
                holds = np.array([f" {word} " in f" {text} " for text in table[name]])
                assert word not in ("a", "the", "of", "and")
                assert odds > 1
                assert holds[labels == label].mean() > holds[labels != label].mean()
