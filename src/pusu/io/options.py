"""The settings that override the reader's guesses."""

from __future__ import annotations

import codecs
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from pusu.errors import DataError

_SEPARATORS = {"comma": ",", "semicolon": ";", "tab": "\t", "\\t": "\t", "bar": "|", "space": " "}
_DECIMALS = {".": ".", ",": ",", "point": ".", "comma": ","}
_DATE_ORDERS = {"dmy": "dmy", "mdy": "mdy", "ymd": "ymd"}
_DATE_ORDERS |= {"day-first": "dmy", "month-first": "mdy", "year-first": "ymd"}


@dataclass(frozen=True)
class ReadOptions:
    """How to read a table. None, or the word "guess", leaves a setting to the reader.

    docs/files.md describes each.
    """

    encoding: str | None = None
    separator: str | None = None
    sheet: str | int | None = None  # a name, or a number counted from 1
    decimal: str | None = None
    missing: str | Sequence[str] | None = None
    date_order: str | None = None
    keep_case: bool = False
    header_row: int | None = None  # counted from 1; 0 for a file without a header
    no_quotes: bool = False

    def __post_init__(self) -> None:
        for name, settle in _SETTLERS.items():
            value = getattr(self, name)
            guess = value is None or (isinstance(value, str) and value == "guess")
            object.__setattr__(self, name, None if guess else settle(value))
        for name in ("keep_case", "no_quotes"):
            if (value := getattr(self, name)) not in (True, False, None, "guess"):
                raise DataError(f"{name} must be True or False, not {value!r}.")
            object.__setattr__(self, name, value != "guess" and bool(value))

    @property
    def markers(self) -> tuple[str, ...]:
        """The spellings that were declared to mean missing."""
        return tuple(self.missing or ())


def _encoding(value: object) -> str:
    try:
        "".encode(str(value))  # refuses codecs, such as base64, that are not for text
        return codecs.lookup(str(value)).name
    except (LookupError, ValueError):
        raise DataError(
            f"encoding {value!r} is not known. Try utf-8, utf-16, gb18030 or windows-1252."
        ) from None


def _separator(value: object) -> str:
    mark = _SEPARATORS.get(value, value) if isinstance(value, str) else ""
    if len(mark) != 1 or not mark.isascii() or mark in '"\r\n':
        raise DataError(
            "separator must be one ASCII character, or comma, semicolon, tab, bar or space, "
            f"not {value!r}."
        )
    return mark


def _sheet(value: object) -> str | int:
    if isinstance(value, str) or (type(value) is int and value >= 1):
        return value
    raise DataError(f"sheet must be a name, or a number counted from 1, not {value!r}.")


def _choice(name: str, spellings: dict[str, str], value: object) -> str:
    if str(value).lower() not in spellings:
        choices = " or ".join(map(repr, dict.fromkeys(spellings.values())))
        raise DataError(f"{name} must be {choices}, not {value!r}.")
    return spellings[str(value).lower()]


def _missing(value: object) -> tuple[str, ...]:
    markers = value if isinstance(value, list | tuple | set | frozenset) else [value]
    if not all(isinstance(marker, str | int | float) for marker in markers):
        raise DataError(f"missing must be a string or a list of strings, not {value!r}.")
    return tuple(sorted({str(marker).strip() for marker in markers} - {""}))


def _header_row(value: object) -> int:
    if isinstance(value, bool) or not str(value).isdecimal() or len(str(value)) > 6:
        raise DataError(f"header_row must be a row's number from 1, or 0 for none, not {value!r}.")
    return int(str(value))


_SETTLERS: dict[str, Callable[[object], object]] = {
    "encoding": _encoding,
    "separator": _separator,
    "sheet": _sheet,
    "decimal": partial(_choice, "decimal", _DECIMALS),
    "missing": _missing,
    "date_order": partial(_choice, "date_order", _DATE_ORDERS),
    "header_row": _header_row,
}

GUESS = ReadOptions()
