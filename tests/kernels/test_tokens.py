"""The compiled tokeniser against its twin, on any bytes."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pusu.kernels import Cutting, Role, Strings, loops
from tests.kernels.twinning import needs_compiled, run_both

pytestmark = needs_compiled

CHARACTERS = {
    Role.SPACE: " \n\0\u3000",
    Role.LETTER: "aAbZ1_éक𐐨",
    Role.MARK: "\u0301\u093f",
    Role.SOLO: "今天ก𠀀",
    Role.EMOJI: "©😀",
    Role.PUNCTUATION: "!。",
}
ROLES = np.zeros(0x110000, np.uint8)
for role, characters in CHARACTERS.items():
    ROLES[list(map(ord, characters))] = role

INVALID = [
    b"\x80",  # a continuation with no lead
    b"\xff",
    b"\xe4\xbb",  # cut short
    b"\xf0\x9f\x98",
    b"\xc1\xa1",  # "a", overlong
    b"\xe0\x81\xa1",
    b"\xf0\x80\x81\xa1",
    b"\xed\xa0\x80",  # a surrogate
    b"\xf4\x90\x80\x80",  # past the last code point
]
PIECES = [character.encode() for character in "".join(CHARACTERS.values())] + INVALID
CUTTINGS = st.builds(
    Cutting, st.integers(1, 4), st.integers(0, 4), st.booleans(), st.booleans(), st.integers(0, 6)
)
EVERYTHING = Cutting(3, 3, punctuation=True, binary=False, char_grams=5)


def tokenize(texts, cutting=EVERYTHING, width=8):
    strings = Strings.of_bytes(texts)
    # A copy ends where its allocation does, so that the sanitizer sees a read past the end.
    return run_both("tokenize", strings.data.copy(), strings.offsets, ROLES, cutting, width)


@settings(derandomize=True, deadline=None, database=None, max_examples=100)
@given(
    st.lists(st.lists(st.sampled_from(PIECES), max_size=30).map(b"".join), max_size=4),
    CUTTINGS,
    st.sampled_from([0, 5, 32]),
)
def test_any_mix_of_characters_and_any_cutting(texts, cutting, width):
    starts, ids, _, _ = tokenize(texts, cutting, width)
    assert starts[-1] == len(ids)


@pytest.mark.parametrize("invalid", INVALID)
def test_invalid_utf8_is_a_space(invalid):
    _, _, keys, _ = tokenize([b"a" + invalid + b"b" + invalid])
    assert keys.tolist() == tokenize([b"a b"])[2].tolist()


def test_a_character_is_not_read_across_two_texts():
    _, ids, _, _ = tokenize(["今".encode()[:2], "今".encode()[2:]])
    assert not len(ids)


@pytest.mark.parametrize("binary", [False, True])
def test_long_texts_make_the_tables_grow(random, binary):
    texts = [b"".join(PIECES[at] for at in random.integers(0, len(PIECES), 4000)) for _ in range(3)]
    _, _, keys, _ = tokenize(texts, EVERYTHING._replace(binary=binary))
    assert len(keys) > 2048


@pytest.mark.parametrize("offsets", [[], [0, 4], [-1, 2], [2, 1]])
def test_offsets_outside_the_data_are_refused(offsets):
    with pytest.raises(ValueError, match="do not fit"):
        loops.tokenize(np.zeros(3, np.uint8), np.array(offsets, np.int64), ROLES, EVERYTHING, 0)
