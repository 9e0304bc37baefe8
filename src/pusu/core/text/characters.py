"""Normalising text, and what each character is to the tokeniser.

This is tokeniser version 1. Model files depend on it: a change needs a new version beside it.
"""

import re
import unicodedata

import numpy as np

from pusu.kernels import Role, Strings, pack_objects

_UNSPACED_SCRIPTS = (
    (0x0E00, 0x0EFF),  # Thai, Lao
    (0x1000, 0x109F),  # Myanmar
    (0x1780, 0x17FF),  # Khmer
    (0x3005, 0x3007),  # ideographic iteration marks and zero
    (0x3040, 0x31FF),  # kana, bopomofo
    (0x3400, 0x9FFF),  # Han
    (0xF900, 0xFAFF),
    (0x20000, 0x3FFFF),
)
# Soft hyphens, zero-width and direction marks, variation selectors: spam hides words with them.
_INVISIBLE = re.compile("[\u00ad\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufe00-\ufe0f\ufeff]")


def _role_of(point: int) -> Role:
    category = unicodedata.category(chr(point))
    if category[0] in "LN" or point == ord("_"):
        unspaced = any(low <= point <= high for low, high in _UNSPACED_SCRIPTS)
        return Role.SOLO if unspaced else Role.LETTER
    if category[0] == "M":
        return Role.MARK
    # Emoji newer than this Python's Unicode tables are still emoji.
    if point != 0xFFFD and (category == "So" or 0x1F300 <= point <= 0x1FAFF):
        return Role.EMOJI
    return Role.PUNCTUATION if category[0] in "PS" else Role.SPACE


# Filled in as characters are met: all of Unicode would take longer than a small prediction.
ROLES = np.zeros(0x110000, np.uint8)
ROLES[:128] = [_role_of(point) for point in range(128)]
_MET: set[str] = set()


def fold(text: str) -> str:
    """Apply NFKC and case folding, and fill in `ROLES`. The kernel itself folds ASCII."""
    if text.isascii():
        return text
    folded = unicodedata.normalize("NFKC", _INVISIBLE.sub("", text)).casefold()
    folded = unicodedata.normalize("NFKC", folded)
    if not _MET.issuperset(folded):
        for character in set(folded) - _MET:
            ROLES[ord(character)] = _role_of(ord(character))
            _MET.add(character)
    return folded


def normalize(strings: Strings) -> Strings:
    """Return the texts as the tokeniser reads them."""
    if strings.data.max(initial=0) < 0x80:
        return strings
    return pack_objects([fold(text) for text in strings.tolist()])


def normalize_one(text: bytes) -> bytes:
    """Return one text as the tokeniser reads it."""
    return text if text.isascii() else fold(text.decode()).encode()
