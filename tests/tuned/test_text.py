"""What a tuned model makes of text, on simulated texts."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import pusu


def words(rng, count, letters="abcdefghijklmnop"):
    return np.array(["".join(rng.choice(list(letters), 6)) for _ in range(count)])


def ideographs(count, first=0):
    """Words of one character, which have no character n-grams."""
    return (0x4E00 + first + np.arange(count)).astype(np.uint32).view("U1")


def fit(texts, y):
    return pusu.NaiveBayes({"text": "text"}).fit(pd.DataFrame({"text": texts}), y).model_


def stated(model, texts):
    return model.predict_proba(pd.DataFrame({"text": texts}))[:, -1]


def held_out_brier(texts, y, learned):
    return float(
        np.mean((stated(fit(texts[:learned], y[:learned]), texts[learned:]) - y[learned:]) ** 2)
    )


def spam(rows=1500):
    """15% spam, which is long and leans to other words."""
    rng = np.random.default_rng(0)
    y, vocabulary = (rng.random(rows) < 0.15) * 1, words(rng, 400)
    shares = 1 / np.arange(1, 401) / (1 / np.arange(1, 401)).sum()
    by_class = shares, np.r_[shares[:30], shares[30:][::-1]]
    sizes = np.where(y, rng.integers(16, 25, rows), rng.integers(3, 20, rows))
    return [
        " ".join(rng.choice(vocabulary, n, p=by_class[k])) for n, k in zip(sizes, y, strict=True)
    ], y


@pytest.fixture(scope="module")
def spam_model():
    return fit(*spam())


@pytest.fixture(scope="module")
def surnames():
    """Names that never repeat, and whose endings tell the class."""
    rng = np.random.default_rng(0)
    y = rng.integers(0, 2, 600)
    names = np.char.add(words(rng, 600), np.array(["son", "ova"])[y]).tolist()
    return fit(names[:400], y[:400]), names[400:], y[400:]


def test_character_grams_read_words_that_were_never_met(surnames, tmp_path):
    model, names, y = surnames
    assert np.mean((stated(model, names) - y) ** 2) < 0.02
    model.save(tmp_path / "m.pusu")
    assert_allclose(stated(pusu.load(tmp_path / "m.pusu"), names), stated(model, names))
    one = model.predict_one({"text": names[0]})
    assert one[1] == pytest.approx(stated(model, names[:1])[0])


def test_character_grams_count_towards_their_whole_word(surnames):
    model = surnames[0]
    (reasons,) = model.explain(pd.DataFrame({"text": ["abcdef Hilkova ghijkl"]})).reasons(20)
    assert reasons[0].value == "hilkova"
    assert reasons[0].odds > 2
    assert {r.value for r in reasons if r.is_word} <= {"abcdef", "hilkova", "ghijkl"}


def test_noise_stays_at_the_base_rate():
    texts, y = spam(700)
    y = np.random.default_rng(1).permutation(y)
    model = fit(texts[:500], y[:500])
    assert np.abs(stated(model, texts[500:]) - y[:500].mean()).mean() < 0.02


def test_a_few_customers_leave_some_folds_empty():
    texts, y = spam(300)
    table = pd.DataFrame({"text": texts, "y": y, "customer": np.arange(300) % 8})
    found = pusu.train(table, "y", group="customer").predict_proba(table)[:, 1]
    assert np.mean((found - y) ** 2) < 0.05


def test_an_empty_text_gets_the_base_rate(spam_model):
    assert_allclose(stated(spam_model, ["", None, " \n"]), spam()[1].mean(), atol=0.005)
    assert not spam_model.explain(pd.DataFrame({"text": [""]})).reasons(3)[0]


def test_beside_an_empty_text_the_other_stays_calibrated():
    texts, y = spam(1000)
    halves = [text.split() for text in texts]
    table = pd.DataFrame(
        {name: [" ".join(w[at::2]) for w in halves] for at, name in enumerate("ab")}
    )
    model = pusu.NaiveBayes({"a": "text", "b": "text"}).fit(table, y)
    with pytest.warns(pusu.PusuWarning, match="Missing far more often"):
        found = model.predict_proba(table.assign(a=""))[:, 1]
    assert found.mean() == pytest.approx(y.mean(), abs=0.03)


def test_length_alone_does_not_decide_an_unknown_text(spam_model):
    nonsense = " ".join(words(np.random.default_rng(1), 22, "aeqrstuvwxyz"))
    one_known = f"{nonsense} {spam()[0][0].split()[0]}"
    found = stated(spam_model, [nonsense, one_known, "qzxv " * 30, "今天天气很好" * 8])
    assert_allclose(found, spam()[1].mean(), atol=0.06)


@pytest.mark.parametrize("strange", ["blank", "unknown"])
def test_strange_texts_that_told_a_class_in_training_still_do(strange):
    texts, y = spam(1500)
    rng = np.random.default_rng(1)
    odd = ["".join(rng.choice(ideographs(20_000), 4)) * (strange == "unknown") for _ in range(61)]
    model = fit([*texts, *odd[1:]], [*y, *[1] * 60])
    assert stated(model, odd[:1])[0] > 0.85


def test_many_blanks_leave_the_other_texts_their_answers(spam_model):
    texts, y = spam()
    model = fit([*texts, *[""] * len(y)], [*y, *y])
    probes = [" ".join(text.split()[::2] * 2) for text in texts[:300]]
    assert np.abs(stated(model, probes) - stated(spam_model, probes)).mean() < 0.02


def test_a_class_of_one_text_is_never_near_certain():
    texts, y = spam(600)
    lone = "my parcel has not arrived"
    trained = fit([*texts, lone], [*y, 2])
    updated = pickle.loads(pickle.dumps(fit(texts, y))).update(pd.DataFrame({"text": [lone]}), [2])
    for model in (trained, updated):
        assert (
            stated(model, [lone, "my refund has not arrived", f"{lone} {texts[0]}"]).max() <= 0.67
        )
    assert stated(trained, [lone])[0] > 0.1


@pytest.mark.parametrize("kind", ["numbers", "categories", "numbers and text"])
def test_a_class_of_one_row_is_never_near_certain(kind):
    rng = np.random.default_rng(0)
    texts, y = spam(500)
    values = rng.normal(size=(500, 12)) + 0.5 * y[:, None]
    values[0], texts[0], y[0] = rng.choice([-3, 3], 12), "my parcel has not arrived", 2
    table = pd.DataFrame(values).add_prefix("x")
    if kind == "categories":
        table = "v" + table.round().astype(str)
    if kind == "numbers and text":
        table["text"] = texts
    assert pusu.NaiveBayes(pairs=0).fit(table, y).predict_proba(table)[:, 2].max() <= 0.67


def test_length_tells_where_the_words_do_not():
    rng = np.random.default_rng(0)
    sizes = rng.integers(5, 35, 1200)
    y = (np.abs(sizes - 20) < 6) * 1
    assert held_out_brier(["".join(rng.choice(ideographs(300), n)) for n in sizes], y, 900) < 0.06


def test_damping_lets_short_texts_have_their_say_beside_long_ones():
    """A text's words all follow its mood, which is the class only four times in five."""
    rng = np.random.default_rng(0)
    mood, sizes = rng.integers(0, 2, 1500), rng.choice([3, 40], 1500)
    texts = [
        "".join(rng.choice(ideographs(150, 150 * k), n)) for k, n in zip(mood, sizes, strict=True)
    ]
    model = fit(texts[:1200], (mood ^ (rng.random(1500) < 0.2))[:1200])
    sure = np.abs(stated(model, texts[1200:]) - 0.5) + 0.5
    assert sure[sizes[1200:] == 3].mean() > 0.6
    assert sure[sizes[1200:] == 40].mean() < 0.92


def test_phrases_get_weights_apart_from_words():
    """Each of many pairs of words tells a class by its order, and its two words tell nothing."""
    rng = np.random.default_rng(0)
    y, pairs = rng.integers(0, 2, 1200), ideographs(400).reshape(-1, 2)
    texts = [
        "".join([*rng.choice(pairs)[:: 1 - 2 * k], *rng.choice(ideographs(300, 400), 12)])
        for k in y
    ]
    assert held_out_brier(texts, y, 900) < 0.13


def test_common_tokens_get_weights_apart_from_rare_ones():
    """Rare words tell the class, and common ones only a mood that is often wrong."""
    rng = np.random.default_rng(0)
    y = rng.integers(0, 2, 1000)
    texts = []
    for k, mood in zip(y, y ^ (rng.random(1000) < 0.3), strict=True):
        common, rare = ideographs(30, 30 * mood), ideographs(1500, 100 + 1500 * k)
        texts.append("".join(rng.permutation([*rng.choice(common, 10), *rng.choice(rare, 4)])))
    assert held_out_brier(texts, y, 600) < 0.05


def test_words_that_come_together_count_once():
    """One cue is a fixed formula of eight words, and the other, which is surer, is one word."""
    rng = np.random.default_rng(0)
    y = rng.integers(0, 2, 1500)
    cues = y ^ (rng.random((2, 1500)) < [[0.3], [0.1]])
    texts = [
        "".join([*ideographs(8, 8 * a), *rng.choice(ideographs(50, 100), 3), ideographs(2, 20)[b]])
        for a, b in cues.T
    ]
    assert held_out_brier(texts, y, 1000) < 0.14


def test_a_sure_word_is_found_among_many_that_tell_nothing():
    """A formula and a surer word again, among many words that tell nothing."""
    rng = np.random.default_rng(0)
    y = rng.integers(0, 2, 1200)
    cues = np.where(rng.random((2, 1200)) < [[0.5], [0.05]], rng.integers(0, 2, (2, 1200)), y)
    filler, sure = ideographs(40, 100), ideographs(12, 200).reshape(2, -1)
    texts = [
        "".join([*ideographs(8, 8 * a), *rng.choice(filler, 15), rng.choice(sure[b])])
        for a, b in cues.T
    ]
    assert held_out_brier(texts, y, 600) < 0.06


def test_a_sure_word_is_not_drowned_by_a_long_signature():
    """A formula, a long signature, and one of many words that are never wrong."""
    rng = np.random.default_rng(0)
    y = rng.integers(0, 2, 1300)
    signature, sure = ideographs(80, 100), ideographs(60, 200).reshape(2, -1)
    texts = [
        "".join([*ideographs(8, 8 * mood), *signature, rng.choice(sure[k])])
        for k, mood in zip(y, y ^ (rng.random(1300) < 0.3), strict=True)
    ]
    assert held_out_brier(texts, y, 800) < 0.07  # the formula alone gives 0.21
