"""Keeping text from being run by a spreadsheet or obeyed by a terminal."""

from __future__ import annotations

import re

from pusu.tables.numerals import parse_numeral

FORMULA_START = r"^\s*[=+\-@＝＋－＠]"
CONTROL = r"[\x00-\x08\x0b-\x1f\x7f-\x9f]"


def escape_formula(text: str) -> str:
    """A leading apostrophe makes it text. Numbers, and bare signs such as + or --, run nothing."""
    if not re.match(FORMULA_START, text) or parse_numeral(text):
        return text
    return f"'{text}" if text.strip().strip("=+-@") else text


def show_controls(text: str) -> str:
    return re.sub(CONTROL, lambda found: f"\\x{ord(found[0]):02x}", text)
