"""The constants that Python shares with the C kernels."""

from enum import IntEnum
from typing import Final, NamedTuple


class Flag:
    """What a kernel met in its input, or-ed together."""

    NEGATIVE: Final = 1
    MISSING: Final = 2
    INFINITE: Final = 4
    FRACTION: Final = 8
    BEYOND: Final = 16
    MALFORMED: Final = 32


class Role(IntEnum):
    """What a character is to the tokeniser."""

    UNKNOWN = 0
    SPACE = 1
    LETTER = 2  # runs of these are words
    MARK = 3  # stays with the character before it
    SOLO = 4  # of a script without spaces: a unit by itself
    EMOJI = 5
    PUNCTUATION = 6


class Cutting(NamedTuple):
    word_grams: int  # the longest n-gram of any units
    solo_grams: int  # the longest n-gram of characters of scripts without spaces
    punctuation: bool  # whether it makes units
    binary: bool  # whether a token counts once in a text
    char_grams: int = 0  # the longest n-gram of a word's characters, or 0 for none
