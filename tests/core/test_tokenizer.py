"""How texts are cut. Model files hold the keys, so a change here needs a new tokeniser version."""

from dataclasses import replace

import numpy as np
import pytest

from pusu.core.text import (
    CHAR_GRAMS,
    WORD_SET,
    WORDS,
    Tokenizer,
    bag_of_texts,
    show_token,
    units_of,
)
from pusu.errors import ModelFileError
from pusu.kernels import pack_objects

TRIPLES = replace(CHAR_GRAMS, char_grams=0)


def bag_of(*texts, tokenizer=WORDS):
    return bag_of_texts(pack_objects(texts), tokenizer, spell=True)


def tokens(text, tokenizer=WORDS):
    bag = bag_of(text, tokenizer=tokenizer)
    return [show_token(spelling) for spelling in bag.spellings[bag.ids]]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("I saw a cat, a_b 42!", "i saw a cat a_b 42"),
        ("今天天气很好", "今 天 今天 天 天天 气 天气 很 气很 好 很好"),
        ("今天，好 天", "今 天 今天 好 天"),
        ("猫がスキ", "猫 が 猫が ス がス キ スキ"),
        ("กินข้าว", "กิ น กิน ข้ นข้ า ข้า ว าว"),
        ("हिन्दी किताब", "हिन्दी किताब"),
        ("한국어 문장", "한국어 문장"),
        ("买iPhone15手机ок", "买 iphone15 手 机 手机 ок"),
        ("win😀😀now ❤️", "win 😀 😀 now ❤"),
        ("ab\ud800cd \udfff", "ab cd"),
        ("a\0b\tc\r\nd", "a b c d"),
    ],
)
def test_words_and_characters(text, expected):
    assert tokens(text) == expected.split()


def test_phrases_run_to_three_units_with_punctuation():
    expected = ["not", "good", "not good", "!", "good!", "not good!"]
    assert tokens("Not  good!", TRIPLES) == expected
    assert tokens("天气好", TRIPLES) == ["天", "气", "天气", "好", "气好", "天气好"]


def test_a_set_counts_a_token_once_in_each_text():
    bag = bag_of("a b a", "a a", tokenizer=WORD_SET)
    assert (bag.starts.tolist(), bag.ids.tolist()) == ([0, 2, 3], [0, 1, 0])


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("FREE Money", "free money"),
        ("ＦＲＥＥ　１２", "free 12"),
        ("𝐅𝐑𝐄𝐄 ﬁne", "free fine"),
        ("Straße ΟΔΟΣ", "strasse οδος"),
        ("CAFE\u0301", "café"),
        ("ｶﾞｽ", "ガス"),
        ("fr\u200bee mo\u00adney", "free money"),
    ],
)
def test_spellings_of_one_text_have_the_same_keys(one, other):
    keys = [bag_of(text, tokenizer=TRIPLES).keys.tolist() for text in (one, other)]
    assert keys[0]
    assert keys[0] == keys[1]


def test_empty_texts_have_no_tokens_and_phrases_stop_at_a_texts_end():
    bag = bag_of("", "a", None, " \n", "b", tokenizer=TRIPLES)
    assert bag.starts.tolist() == [0, 0, 1, 1, 1, 2]
    assert bag_of().rows == 0


def test_a_long_word_is_shown_cut_but_keyed_whole():
    assert tokens("a" + "é" * 40) == ["a" + "é" * 15 + "…"]
    assert len(bag_of("a" * 40 + "x", "a" * 40 + "y").keys) == 2


def test_a_message_of_ten_megabytes():
    words = ["a" * 499, "b" * 499]
    strings = pack_objects(["before", " ".join(words * 10_000) + " 天", "after"])
    bag = bag_of_texts(strings, WORDS)
    assert np.bincount(bag.ids).tolist() == [1, 10_000, 10_000, 1, 1]


@pytest.mark.parametrize(
    ("text", "key"),
    [
        ("free", 0x6E468314648ECDA5),
        ("free money", 0x59E66A141AB9E252),
        ("not good!", 0x1CE127914AB5AF0F),
        ("café", 0x97E593183A8CE549),
        ("天", 0x376F8EE3AEF09065),
        ("天气", 0x1E5D0FBE0729081A),
        ("हिन्दी", 0xB9FCED479E2B0D09),
        ("😀", 0x308F44967B1893CD),
    ],
)
def test_keys_never_change(text, key):
    assert bag_of(text, tokenizer=TRIPLES).keys[-1] == key


def test_a_newer_version_is_refused():
    with pytest.raises(ModelFileError, match="version 2"):
        Tokenizer(1, 2, punctuation=False, binary=False, version=2)


def test_character_grams_are_added_and_change_no_other_token():
    texts = "Née, a", None, "天气 née"
    finer, words = bag_of(*texts, tokenizer=CHAR_GRAMS), bag_of(*texts, tokenizer=TRIPLES)
    kept = finer.keeping(units_of(finer.keys) > 0)
    for field in ("starts", "ids", "keys", "spellings"):
        assert getattr(kept, field).tolist() == getattr(words, field).tolist()
    # The word's two ends count as characters, and are not spelled.
    grams = ["n", "né", "né", "ée", "née", "née", "e", "ée", "née", "née"]
    assert tokens("Née", CHAR_GRAMS) == ["née", *grams]
    assert bag_of("Née", tokenizer=CHAR_GRAMS).keys[-1] == 0x7E4FFAD1C81B2FFC  # model files hold it
