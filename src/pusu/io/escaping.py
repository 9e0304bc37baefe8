"""Keeping text from being run by a spreadsheet."""

from __future__ import annotations

import re

from pusu.core.parsing.numerals import parse_numeral

FORMULA_START = r"^\s*[=+\-@＝＋－＠]"


def escape_formula(text: str) -> str:
    """A leading apostrophe makes it text. Numbers, and bare signs such as + or --, run nothing."""
    if not re.match(FORMULA_START, text) or parse_numeral(text):
        return text
    return f"'{text}" if text.strip().strip("=+-@") else text
