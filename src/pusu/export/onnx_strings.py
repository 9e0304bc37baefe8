"""Patterns for reading strings in ONNX, which cannot trim a string or change its case.

They are in RE2's syntax, and each must match a whole string.
"""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable
from functools import cache

from pusu.core.grids import Levels
from pusu.core.schema import Column
from pusu.core.spelling import PLAIN_CHARACTERS

_BLANKS = r"[\t-\r\x1c-\x1f\x85\pZ]*"  # what `str.strip` removes
_CHARACTER = re.compile("i\u0307|.", re.DOTALL)  # İ alone is lowered to two

# The digits are limited, because the runtime fails a whole batch for a number out of range.
NUMERAL = r"[ \t]*[+-]?([0-9]{1,200}(\.[0-9]{0,200})?|\.[0-9]{1,200})([eE][+-]?[0-9]{1,2})?\s*"
ONLY_FOR_PYTHON = rf"(?s).*\pN.*|{_BLANKS}[+-]?(?i:inf|infinity){_BLANKS}"


def one_of(patterns: Iterable[str]) -> str:
    """Match any of the patterns, with any white space around it."""
    return f"{_BLANKS}(?:{'|'.join(patterns)}){_BLANKS}"


def marker_pattern(column: Column) -> str:
    """Match a cell that is missing."""
    return one_of("".join(map(_escaped, marker)) for marker in ["", *column.missing])


def key_pattern(key: str, column: Column, axis: Levels) -> str:
    """Match the spellings to which `category_of` and `category_key` give this key."""
    if column.digits and key.isascii() and key.isdigit() and len(key) >= column.digits:
        code = key.lstrip("0") or "0"
        fewest_zeros = 0 if len(key) == column.digits else len(key) - len(code)
        return rf"0{{{fewest_zeros},{len(key) - len(code)}}}{code}(?:\.0)?"
    any_case = key in ("true", "false") or not (axis.keep_case or len(key) == 1)
    pattern = "".join(_character(character, any_case) for character in _CHARACTER.findall(key))
    point = _character(".", False)
    zero = _character("0", False)
    if re.fullmatch(r"-?(0|[1-9][0-9]*)", key):
        return f"{pattern}(?:{point}{zero}+)?"
    if re.fullmatch(r"-?(0|[1-9][0-9]*)\.[0-9]+", key):
        return f"{pattern}{zero}*"
    return pattern


@cache
def _character(character: str, any_case: bool) -> str:
    forms = {character}
    capital = unicodedata.normalize("NFC", character.upper())
    if any_case and len(capital) == 1:
        forms.add(capital)
    forms |= {mark for mark, plain in PLAIN_CHARACTERS.items() if plain in forms}
    forms |= {unicodedata.normalize("NFD", form) for form in forms}
    spelled = ["".join(map(_escaped, form)) for form in sorted(forms)]
    if len(spelled) == 1:
        return spelled[0]
    if all(len(form) == 1 for form in forms):
        return f"[{''.join(spelled)}]"
    return f"(?:{'|'.join(spelled)})"


def _escaped(character: str) -> str:
    return character if character.isalnum() else rf"\x{{{ord(character):x}}}"
