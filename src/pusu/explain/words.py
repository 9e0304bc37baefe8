"""A text's evidence, split among words that do not overlap."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from pusu.core.terms import Words
from pusu.core.text import Bag, Text, Tokenizer, bag_of_texts
from pusu.kernels import Strings
from pusu.kernels.arrays import Array, Flags, Floats, Indices

_SINGLE_WORDS = Tokenizer(word_grams=1, solo_grams=1, punctuation=False, binary=True)
_LONGEST_PHRASE = 3  # words


class StrongestWords(NamedTuple):
    spellings: Array  # rows by ranks, and empty past a row's last word
    evidence: Floats  # rows by ranks by classes


def strongest_words(
    term: Words,
    bag: Bag,
    whole: Floats,
    strength_of: Callable[[Floats, Indices], Floats],
    most: int,
) -> StrongestWords:
    """Return each row's strongest words or phrases, each with the evidence of all that overlap it.

    "prize", "prize." and "free prize" are one reason, with the evidence of all three.

    `whole` is the texts' evidence, less that of their length. `strength_of` ranks evidence,
    given the row of each.
    """
    rows, spellings, evidence = term.by_word(bag)
    nothing = StrongestWords(np.zeros((bag.rows, 1), "S1"), np.zeros(whole.shape)[:, None])
    if not len(rows):
        return nothing
    if term.base is not None:
        evidence = centred(evidence, rows, whole)
    words = _words_in(spellings) if _has_phrases(term) else np.arange(len(rows))[:, None]
    strengths = strength_of(evidence, rows)
    # Most Chinese words have two characters, so one stands alone only where it is much stronger.
    strengths[_is_one_ideograph(spellings)] /= 3

    spellings_by_rank: list[Array] = []
    evidence_by_rank = []
    while len(rows) and len(spellings_by_rank) < most:
        greatest = np.full(bag.rows, np.finfo(float).tiny)  # a strength of 0 is no reason
        np.maximum.at(greatest, rows, strengths)
        best = np.flatnonzero(strengths == greatest[rows])
        if not len(best):
            break
        best = best[np.diff(rows[best], prepend=-1) > 0]  # the first, where several tie

        chosen_words = np.full((bag.rows, words.shape[1]), -1)
        chosen_words[rows[best]] = words[best]
        overlaps = (words[:, :, None] == chosen_words[rows][:, None, :]).any(axis=(1, 2))
        summed = np.zeros(whole.shape)
        np.add.at(summed, rows[overlaps], evidence[overlaps])
        chosen_spellings = np.zeros(bag.rows, spellings.dtype)
        chosen_spellings[rows[best]] = spellings[best]
        spellings_by_rank.append(chosen_spellings)
        evidence_by_rank.append(summed)

        left = np.flatnonzero(~overlaps)
        by_token: tuple[Array, ...] = rows, spellings, evidence, words, strengths
        rows, spellings, evidence, words, strengths = (array[left] for array in by_token)

    if not spellings_by_rank:
        return nothing
    return StrongestWords(np.stack(spellings_by_rank, 1), np.stack(evidence_by_rank, 1))


def centred(evidence: Floats, rows: Indices, whole: Floats) -> Floats:
    """Share out evenly what a term takes off a text, to measure it against a typical one."""
    sums = np.column_stack([np.bincount(rows, column, len(whole)) for column in evidence.T])
    tokens = np.bincount(rows, minlength=len(whole)).clip(1)
    return evidence + ((whole - sums) / tokens[:, None])[rows]


def _has_phrases(term: Words) -> bool:
    if not isinstance(term.source, Text):
        return False
    return max(term.source.tokenizer.word_grams, term.source.tokenizer.solo_grams) > 1


def _is_one_ideograph(spellings: Array) -> Flags:
    return (np.char.str_len(spellings) == 3) & (spellings >= "ぁ".encode())


def _words_in(spellings: Array) -> Indices:
    """Number the words of each token, as tokens by words. A shorter one repeats its last.

    A token of marks alone, such as "!!", has its first byte for its word.
    """
    letters = np.ascontiguousarray(spellings).view(np.uint8).reshape(len(spellings), -1)
    is_letter = letters > 0
    offsets = np.append(0, np.cumsum(is_letter.sum(axis=1)))
    bag = bag_of_texts(Strings(letters[is_letter], offsets), _SINGLE_WORDS)

    words = np.repeat(len(bag.keys) + letters[:, :1].astype(np.int64), _LONGEST_PHRASE, axis=1)
    places = np.minimum(
        bag.starts[:-1, None] + np.arange(_LONGEST_PHRASE), bag.starts[1:, None] - 1
    )
    words[bag.filled] = bag.ids[places[bag.filled]]
    return words
