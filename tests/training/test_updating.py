import pickle
import warnings
import zipfile

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import pusu
from pusu import ClassicNB, NaiveBayes, PusuError, PusuWarning
from pusu.core import limits
from pusu.metrics import brier_score
from tests.made_up import churn, messages, without_notices

TABLE, LATER = churn(3000)[0], churn(3000, seed=1)[0]
both_models = pytest.mark.parametrize("classic", [False, True], ids=["tuned", "classic"])


def reloaded(model):
    """Without the rows that a model keeps at hand in memory."""
    return pickle.loads(pickle.dumps(model))


def score(model, table=LATER):
    return brier_score(table["churn"], model.predict_proba(table))


def test_a_tiny_first_batch_leaves_no_mark():
    X, y, clf = TABLE.drop(columns="churn"), TABLE["churn"], NaiveBayes()
    with without_notices():
        for rows in [
            slice(0, 1),
            slice(1, 3),
            *(slice(at, at + 150) for at in range(3, 3000, 150)),
        ]:
            clf.partial_fit(X[rows], y[rows])
    assert score(clf.model_) < 1.03 * score(pusu.train(TABLE, "churn"))
    assert clf.model_.columns == pusu.train(TABLE[:300], "churn").columns


def test_a_classic_model_may_change_its_mind_about_a_kind():
    table = pd.DataFrame({"doors": ["2", "4", "5more"] * 20, "y": ["a", "b", "a", "a"] * 15})
    with without_notices():
        model = pusu.train(table[:2], "y", classic=True).update(table[2:])
    assert model.columns == {"doors": "category"}
    assert_allclose(
        model.predict_proba(table), pusu.train(table, "y", classic=True).predict_proba(table)
    )


@pytest.mark.parametrize("column", ["charges", "contract"])
def test_a_column_that_starts_empty_is_taken_up(column):
    table = TABLE.assign(**{column: TABLE[column].where(TABLE.index >= 500)})
    with pytest.warns(PusuWarning, match="Ignored as empty"):
        first = reloaded(pusu.train(table[:500], "churn", classic=True))
    expected = pusu.train(table, "churn", classic=True).predict_proba(LATER)
    merged = pusu.merge(first, pusu.train(table[500:], "churn", classic=True))
    assert_allclose(merged.predict_proba(LATER), expected, atol=1e-9)
    assert_allclose(first.update(table[500:]).predict_proba(LATER), expected, atol=1e-9)


def test_a_tuned_model_keeps_its_weights_while_they_are_sound():
    model = reloaded(pusu.train(TABLE, "churn"))
    before = model.predict_proba(LATER)
    assert np.abs(model.update(LATER[:500]).predict_proba(LATER) - before).max() > 0.001
    assert_allclose(model.forget(LATER[:500]).predict_proba(LATER), before, atol=1e-9)


def test_a_model_of_few_rows_says_when_it_has_outgrown_them():
    model = reloaded(pusu.train(TABLE[:100], "churn")).update(TABLE[100:190])
    with without_notices(), pytest.warns(PusuWarning, match="tuned on 100 rows.* 30 times as many"):
        model.update(TABLE[190:])
    assert score(pusu.train(TABLE, "churn")) < 0.98 * score(model)


def test_a_model_of_rows_enough_learns_on_in_silence_and_loses_nothing():
    more = churn(6000, seed=2)[0]
    model = reloaded(pusu.train(TABLE, "churn")).update(more)
    assert score(model) < 1.02 * score(pusu.train(pd.concat([TABLE, more]), "churn"))


@pytest.mark.parametrize("make", [NaiveBayes, ClassicNB])
def test_new_words_and_classes_take_effect_at_once(make):
    model = reloaded(make().fit(*messages(400)).model_)
    before = model.predict_proba(["zyzzyva sale"])
    for _ in range(3):
        model.update(["zyzzyva sale"], ["spam"])
    assert model.predict_proba(["zyzzyva sale"])[0, 1] > before[0, 1] + 0.1
    model.update(["发票 invoice"] * 10, ["bill"] * 10)
    assert model.classes == ["bill", "ham", "spam"]
    assert model.predict(["发票 invoice"]).tolist() == ["bill"]
    model.forget(["发票 invoice"] * 10 + ["zyzzyva sale"] * 3, ["bill"] * 10 + ["spam"] * 3)
    assert_allclose(model.predict_proba(["zyzzyva sale"]), before, atol=1e-9)


def test_a_forgotten_word_is_not_in_the_file(tmp_path):
    model = ClassicNB().fit(*messages(400)).model_
    model.update(["topsecret"], ["ham"]).forget(["topsecret"], ["ham"]).save(tmp_path / "m.pusu")
    (run,) = pusu.load(tmp_path / "m.pusu")._fitted.summary.stats[0].runs
    assert b"word7" in run.spellings
    assert b"topsecret" not in run.spellings


@both_models
@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (TABLE[:1].assign(contract="never seen"), "below zero"),
        (TABLE[:1].assign(churn="maybe"), "no such class"),
        (pd.concat([TABLE[:100]] * 3), "below zero"),
        (TABLE[:200], "left with none"),
        (TABLE[:3].assign(tenure=np.inf), "infinity"),
    ],
)
def test_forgetting_what_was_not_learned_changes_nothing(classic, rows, message):
    model = pusu.train(TABLE[:200], "churn", classic=classic)
    before = model.predict_proba(LATER)
    with pytest.raises(PusuError, match=message):
        model.forget(rows)
    assert_array_equal(model.predict_proba(LATER), before)


def test_forgetting_an_unlearned_word_or_outlier_is_refused():
    with pytest.raises(PusuError, match="a word's count would fall below zero"):
        ClassicNB().fit(*messages(50)).model_.forget(["unheard"], ["ham"])
    with pytest.raises(PusuError, match="a variance would fall below zero"):
        pusu.train(TABLE, "churn", classic=True).forget(TABLE[:1].assign(tenure=1e6))


@both_models
def test_a_failed_update_changes_nothing(classic):
    model = pusu.train(TABLE[:200], "churn", classic=classic)
    before = model.predict_proba(LATER)
    for rows in (TABLE.assign(tenure=np.inf, churn="new"), TABLE.drop(columns="colour")):
        with pytest.raises(PusuError, match=r"'tenure' holds infinity|no column 'colour'"):
            model.update(rows)
    assert_array_equal(model.predict_proba(LATER), before)


@both_models
def test_changing_a_frame_afterwards_does_not_reach_the_model(classic):
    table = TABLE[:300].copy()
    model = pusu.train(table, "churn", classic=classic)
    table.loc[:, "tenure"] = 0.0
    whole = pusu.train(TABLE[:600], "churn", classic=classic)
    assert_allclose(model.update(TABLE[300:600]).predict_proba(LATER), whole.predict_proba(LATER))


@pytest.mark.parametrize("make", [NaiveBayes, ClassicNB])
def test_an_endless_stream_is_pruned_with_a_notice(make, monkeypatch):
    monkeypatch.setattr(limits, "MAX_TOKENS", 3000)
    monkeypatch.setattr(limits, "MAX_CATEGORIES", 300)
    clf = make({"text": "text", "sender": "category"})
    with warnings.catch_warnings(record=True) as notices:
        warnings.simplefilter("always")
        for batch in range(8):
            texts, y = messages(200, batch)
            rare = [f"once{batch}x{row}" for row in range(200)]
            texts = [
                f"{text} {word}a {word}b {word}c" for text, word in zip(texts, rare, strict=True)
            ]
            clf.partial_fit({"text": texts, "sender": rare}, y)
    told = " ".join(str(notice.message) for notice in notices)
    assert "limit of 3,000 tokens" in told
    assert "'sender' has more categories than the limit" in told
    by_kind = {type(stats).__name__: stats for stats in clf.model_._fitted.summary.stats}
    assert by_kind["TokenCounts"].distinct <= 3000
    assert by_kind["BinCounts"].layout.table_size <= 320
    assert clf.model_.predict_one({"text": "free prize win cash"})["spam"] > 0.6


def test_an_outlier_that_swallowed_a_variance_cannot_be_forgotten():
    model = pusu.train(TABLE, "churn", classic=True).update(TABLE[:1].assign(tenure=1e12))
    with pytest.raises(PusuError, match="lost to rounding"):
        model.forget(TABLE[:1].assign(tenure=1e12))


def test_forgetting_may_leave_a_column_constant():
    X, y = [[0.1, 1], [0.1, 2], [0.1, 5], [0.1, 7]], list("aabb")
    model = ClassicNB().fit(X, y).model_.update([[0.7, 3]], ["a"]).forget([[0.7, 3]], ["a"])
    expected = ClassicNB().fit(X, y).predict_proba([[0.1, 3.3]])
    assert_allclose(model.predict_proba([[0.1, 3.3]]), expected, atol=1e-9)


def test_a_feature_is_never_read_as_the_labels():
    X = pd.DataFrame({"target": [0.0, 2, 4, 6]})
    with pytest.raises(PusuError, match="pass the labels as y"):
        ClassicNB().fit(X, list("aabb")).model_.update(X)


def test_learning_from_mistakes_alone_gets_a_notice():
    model = reloaded(pusu.train(TABLE, "churn"))
    mistakes = LATER[model.predict(LATER) != LATER["churn"]]
    model = reloaded(model.update(LATER[:300]).update(mistakes[:25]))
    with pytest.warns(PusuWarning, match="far harder than the model expects"):
        model.update(mistakes[25:100])


@both_models
@pytest.mark.parametrize("others", [["no"], ["no", "yes"]], ids=["of two", "of three"])
def test_a_forgotten_class_is_not_in_the_file(classic, others, tmp_path):
    labels = np.resize([*others, *others, "topsecret"], 300)
    table = pd.DataFrame({"x": np.arange(300) + 500 * (labels == "topsecret"), "y": labels})
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", PusuWarning)  # of a leak, which names the class
        model = pusu.train(table, "y", classic=classic, validate=True)
    model.forget(table[labels == "topsecret"]).save(tmp_path / "m.pusu")
    with zipfile.ZipFile(tmp_path / "m.pusu") as archive:
        assert b"topsecret" not in b"".join(map(archive.read, archive.namelist()))
    assert pusu.load(tmp_path / "m.pusu").classes == others
