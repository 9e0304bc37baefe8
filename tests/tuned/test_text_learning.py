"""A saved text model learns on as a retrained one would, and its file gives no message away."""

import pickle
import warnings
import zipfile

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import pusu
from pusu.core.text import WORDS, bag_of_texts
from pusu.kernels import Strings
from tests.store.test_released import RELEASED

pytestmark = pytest.mark.filterwarnings("ignore::pusu.PusuWarning")


def tickets(sizes, seed=0, first_word=0):
    """Tickets of ten words, a third of which are from their class's own stretch of a vocabulary.

    Neighbouring classes share half of their stretch. A word is one character.
    """
    rng = np.random.default_rng(seed)
    y = np.repeat(np.arange(len(sizes)), sizes)
    shares = 1 / np.arange(1, 601)
    common = rng.choice(600, (len(y), 10), p=shares / shares.sum())
    own = 600 + first_word + 20 * y[:, None] + rng.integers(0, 40, common.shape)
    words = np.where(rng.random(common.shape) < 1 / 3, own, common)
    texts = (0x4E00 + words).astype(np.uint32).view("U10")[:, 0]
    return pd.DataFrame({"text": texts, "y": y})


def train(*tables, **settings):
    return pusu.train(pd.concat(tables), "y", columns={"text": "text"}, **settings)


def reloaded(model):
    return pickle.loads(pickle.dumps(model))


def brier(model, table):
    outcomes = table["y"].to_numpy()[:, None] == np.array(model.classes)
    return ((model.predict_proba(table) - outcomes) ** 2).sum(axis=1).mean()


def stored_bytes(model, tmp_path):
    model.save(tmp_path / "m.pusu")
    with zipfile.ZipFile(tmp_path / "m.pusu") as archive:
        return b"".join(map(archive.read, archive.namelist()))


FIRST = tickets([300, 300, 300])


@pytest.fixture(scope="module")
def router():
    return train(FIRST)


@pytest.mark.parametrize("size", [20, 500])
def test_a_new_class_is_learned_nearly_as_by_retraining(router, size):
    new = tickets([0, 0, 0, size], seed=1)
    updated = reloaded(router).update(new)
    retrained = train(FIRST, new)
    later = tickets([600, 600, 600, 2 * size], seed=3)
    assert brier(updated, later) < 1.1 * brier(retrained, later)
    own = tickets([0, 0, 0, 900], seed=2)
    found, by_retraining = ((model.predict(own) == 3).mean() for model in (updated, retrained))
    assert found > by_retraining / 2


def test_new_words_are_learned_as_by_retraining(router):
    new = tickets([100, 100, 100], seed=1, first_word=500)
    later = tickets([300, 300, 300], seed=2, first_word=500)
    assert brier(reloaded(router).update(new), later) < 1.1 * brier(train(FIRST, new), later)


def test_forgetting_undoes_most_of_the_harm_of_wrong_labels(router):
    wrong = tickets([80, 0, 0], seed=1).assign(y=2)
    later = tickets([600, 0, 0], seed=2)
    misled = reloaded(train(FIRST, wrong))
    harm = brier(misled, later) - brier(router, later)
    assert harm > 0.1
    assert brier(misled.forget(wrong), later) - brier(router, later) < harm / 2


def test_forgetting_what_was_learned_restores_the_model(router):
    new = tickets([30, 0, 10, 40], seed=1, first_word=10)
    later = tickets([50, 50, 50, 50], seed=2)
    restored = reloaded(reloaded(router).update(new)).forget(new)
    assert_allclose(restored.predict_proba(later), router.predict_proba(later), atol=1e-9)


@pytest.mark.parametrize("classic", [False, True])
def test_one_text_is_scored_as_in_a_batch(classic):
    english = pd.DataFrame({"text": ["Win a prize", "lunch at noon?"] * 10, "y": [0, 1] * 10})
    model = reloaded(train(FIRST[::3], english, classic=classic))
    model.update(tickets([2, 0, 0, 9], seed=1)).forget(english[:3])
    known = FIRST["text"][0]
    texts = [known, f"{known} {known}", "WIN prizes", "ｌｕｎｃｈ", "?", "", "qqq zzz", "a\ud800"]
    texts += [f"{known} {'xyzzy' * size}" for size in range(6)]
    for text, expected in zip(texts, model.predict_proba(texts), strict=True):
        assert_allclose(list(model.predict_one({"text": text}).values()), expected, atol=1e-12)


def test_many_classes_are_learned_with_their_whole_vocabulary(monkeypatch):
    monkeypatch.setattr("pusu.core.limits.MAX_COUNTS", 40_000)  # a dense table of 400 tokens
    with warnings.catch_warnings():
        warnings.filterwarnings("error", ".*pruned")
        model = train(tickets([15] * 100))
    assert brier(model, tickets([3] * 100, seed=1)) < 0.6  # a guess gives 0.99


def messages(*texts):
    return pd.DataFrame({"text": texts, "y": 1})


NOTES = pd.DataFrame({"text": ["a prize for you", "lunch at noon"] * 30, "y": [1, 0] * 30})


def test_a_word_is_spelled_only_while_three_texts_have_it(tmp_path):
    model = reloaded(train(NOTES, messages("quillfeather owes 7730019")))
    second, third = messages("ask quillfeather"), messages("quillfeather again")
    assert b"7730019" not in stored_bytes(model, tmp_path)
    assert b"quillfeather" not in stored_bytes(model.update(second), tmp_path)
    assert b"quillfeather" in stored_bytes(reloaded(model).update(third), tmp_path)
    assert b"quillfeather" not in stored_bytes(
        pusu.load(tmp_path / "m.pusu").forget(second), tmp_path
    )


def test_a_heavy_weight_does_not_spell_a_text(tmp_path):
    table = pd.concat([NOTES.assign(w=1.0), messages("quillfeather owes").assign(w=50.0)])
    stored = stored_bytes(train(table, weight="w"), tmp_path)
    assert b"prize" in stored
    assert b"quill" not in stored


@pytest.mark.parametrize("version", [1, 2])
def test_an_old_file_is_saved_without_its_rare_words(version, tmp_path):
    path = RELEASED / f"format-{version}" / "tuned-text.pusu"
    with zipfile.ZipFile(path) as archive:
        arrays = [np.load(archive.open(n)) for n in archive.namelist() if n.endswith(".npy")]
    at = next(at for at, array in enumerate(arrays) if array.dtype.kind == "S")
    is_rare = arrays[at - 1].sum(axis=1) < 3
    stored = stored_bytes(pusu.load(path), tmp_path)
    is_stored = np.array([spelling.tobytes() in stored for spelling in arrays[at][:, None]])
    common = set(arrays[at][~is_rare].tolist())
    assert is_rare.any()
    assert is_stored[~is_rare].all()
    assert set(arrays[at][is_stored].tolist()) == common


def test_a_forgotten_word_leaves_no_key_in_the_file(tmp_path):
    secret = messages("quillfeather owes", "ask quillfeather", "quillfeather again")
    model = train(NOTES, secret)
    key = bag_of_texts(Strings.of(["quillfeather"]), WORDS).keys.tobytes()
    assert key in stored_bytes(model, tmp_path)
    stored = stored_bytes(model.forget(secret), tmp_path)
    assert key not in stored
    assert b"quill" not in stored
