"""Telling IDs, codes and free text from measurements and categories."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from pusu.core.parsing.numerals import parse_numeral, split_unit
from pusu.kernels.arrays import Array, Floats

_KEY_WORDS = frozenset(["id", "uid", "uuid", "guid", "key", "code"])
_SERIAL_WORDS = {"index", "idx", "row", "rowid", "no", "nr", "num", "number", "ref", "serial"}
_ID_NAME = re.compile(r"编号|序号|[单学工账卡]号|号码|^#$|^column 1$|^Unnamed: 0$|^__index_level_")
_UNSPACED = re.compile("[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff]")  # Thai, kana, Chinese
_LETTER = re.compile(r"[^\W\d_]")
_BIRTH_NAME = re.compile(r"(?i)birth|born|dob|geb|naiss|nac[ie]|nasc|出生|生日|生年")
_LETTERED_CODE = re.compile(r"(?:[a-z]{1,3}|[0-9]*[A-Z]+-?)[0-9][A-Z0-9.]*|[0-9]+[A-Z]+")
# Before digits, other letters more often make a code, as in INV 1001, than an amount.
_CURRENCY_LETTERS = {"kr", "rs", "rp", "rm", "ksh", "zł", "kč", "ft", "lei", "aed", "aud", "brl"}
_CURRENCY_LETTERS |= {"cad", "czk", "dkk", "hkd", "huf", "idr", "inr", "krw", "mxn", "ngn", "nok"}
_CURRENCY_LETTERS |= {"nzd", "php", "pln", "rub", "sar", "sek", "sgd", "thb", "try", "zar"}
# With 9 for a run of digits and a for a run of letters. IDs are made otherwise: a-9, a9, 9-a, 9-9.
_VALUE_PATTERN = re.compile(r"\W*9(?!-)\W*a\W*|(?!a[-_9]|9-9$)(?:[^9]*9){2}.*")


def _words_of(name: str) -> list[str]:
    return re.findall("[a-z]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", name).lower())


def is_named_like_key(name: str) -> bool:
    """Whether the name alone says that whole numbers are no amounts, as store_id does."""
    words = _words_of(name)
    return bool(words) and (words[-1] in _KEY_WORDS or words[0] == "id" or "编号" in name)


def is_named_like_id(name: str) -> bool:
    """Whether the name says that whole numbers are IDs, given that they hardly repeat."""
    words = _words_of(name)
    if _ID_NAME.search(name):
        return True
    # A "price index" is a measurement.
    if len(words) > 1 and words[-1] == "index":
        return words[0] == "row"
    return is_named_like_key(name) or (bool(words) and words[-1] in _SERIAL_WORDS)


def is_named_like_birth(name: str) -> bool:
    return bool(_BIRTH_NAME.search(name))


def lettered_codes(texts: Sequence[str]) -> set[str]:
    """Return the codes such as V45 or 85123A."""
    return {text for text in texts if _LETTERED_CODE.fullmatch(text) and not parse_numeral(text)}


def one_unit(rows_by_text: Mapping[str, int]) -> str:
    """Return the unit or currency beside nearly all of the numbers, as in 90 min, or else ""."""
    rows_by_unit: Counter[str] = Counter()
    for text, rows in rows_by_text.items():
        number, unit = split_unit(text)
        is_amount = unit in _CURRENCY_LETTERS or re.search(r"[ .][-(\d., ]*[.,]\d\d\)?$", text)
        if parse_numeral(number) and (is_amount or not text.lstrip("-(")[:1].isalpha()):
            rows_by_unit[unit] += rows
    unit = max(rows_by_unit, key=rows_by_unit.__getitem__, default="")
    nearly_all = rows_by_unit[unit] + rows_by_unit[""] >= 0.95 * sum(rows_by_text.values())
    return unit if nearly_all else ""


def unread_pattern(name: str, texts: Sequence[str]) -> str:
    """Return the pattern of values that all look like one kind of date or amount, or else ""."""
    some = texts[:: len(texts) // 300 + 1]
    patterns = Counter(re.sub(r"\d+", "9", re.sub(r"[^\W\d_]+", "a", text[:80])) for text in some)
    # Signs, fractions and groups of digits vary from one amount to the next.
    outlines = Counter(re.sub(r"\W|(?<=9)[., ']9", "", p) for p in patterns.elements())
    ((pattern, _),) = patterns.most_common(1)
    alike = max(outlines.values()) >= 0.9 * len(some)
    is_value = pattern.count("a") <= 4 and _VALUE_PATTERN.fullmatch(pattern)
    return pattern if alike and is_value and not is_named_like_id(name) else ""


def are_distinct(counts: Array, share: float, least: float = 0.9) -> bool:
    """Whether nearly all rows differ, given each value's count in a sample of a share of them.

    A sample meets both of two equal rows less often than one, so it looks more distinct than the
    whole: 40,000 rows of 200,000 merchants with five rows each are 92% distinct.
    """
    filled = int(counts.sum())
    repeated = int((counts > 1).sum())
    return len(counts) >= least * filled and repeated <= max(10, (1 - least) * filled * share)


def is_numeric_id(name: str, values: Array, share: float) -> bool:
    """Whether whole numbers, in input order and without gaps, are IDs or row numbers."""
    count = len(values)
    named = is_named_like_id(name)
    if count < (3 if named else 6) or len(np.unique(values[:500])) < 0.8 * min(count, 500):
        return False
    ordered = np.sort(values)
    gaps = np.diff(ordered)
    repeats = count - 1 - np.count_nonzero(gaps)
    span = float(ordered[-1]) - float(ordered[0]) + 1
    if named:
        return are_distinct(np.unique(ordered, return_counts=True)[1], share, 0.95)
    if repeats == 0 and span == count:
        return bool(count >= 30 or (ordered[0] in (0, 1) and (ordered == values).all()))
    # Measurements packed this closely would collide; serial numbers do not.
    collisions = count * count / (2 * span)
    serial = span <= 1.5 * count or (ordered == values).all()
    return bool(serial and collisions >= 15 and repeats <= collisions / 50 and (gaps == 1).any())


def is_restarting_counter(values: Array) -> bool:
    """Whether whole numbers count up in runs longer than the days of a month, and start anew."""
    steps = np.diff(values.astype(np.float64))
    rising = len(steps) and (steps > 0).mean() > 0.975
    return bool(rising and (steps < 0).any() and (steps == 1).mean() > 0.05)


def is_string_id(name: str, values: Sequence[str], counts: Array, share: float) -> bool:
    if not are_distinct(counts, share):
        return False
    filled = int(counts.sum())
    if filled >= 20 or (filled >= 3 and is_named_like_id(name)):
        return True
    return filled >= 8 and all(any(map(str.isdigit, value)) for value in values)


def is_padded(text: str) -> bool:
    return len(text) > 1 and text[0] == "0" and text.isdigit()


def are_padded_measurements(texts: Sequence[str], values: Floats) -> bool:
    """Whether padded numbers reach down to 0, as fixed-width amounts do and postcodes do not."""
    lengths = {len(text.lstrip("0")) for text in texts} - {0}
    # From one digit up, or else a single 00000 among postcodes would pass.
    reaching = min(lengths, default=1) == 1 or (len(lengths) >= 3 and min(lengths) == 2)
    return bool((values == 0).any() and reaching and len(lengths) >= 2)


def is_free_text(values: Sequence[str], counts: Array) -> bool:
    """Whether distinct strings, each met so many times, are better read as words."""
    filled = int(counts.sum())
    distinct = len(values)
    some = [value[:2000] for value in values[:: distinct // 300 + 1]]
    spaced = [[word for word in text.lower().split() if _LETTER.search(word)] for text in some]
    # Where words are not spaced, one is about two characters.
    sizes = [max(len(w), len(_UNSPACED.findall(t)) / 2) for w, t in zip(spaced, some, strict=True)]
    words = sum(sizes) / len(some)
    fresh = distinct / filled
    if words >= 6 and fresh > 0.5:
        return True
    if words >= 2.5 and filled >= 4 and fresh >= (0.8 if filled < 50 else 0.5):
        return True
    if words >= 4 and distinct > 100 and (distinct > 1000 or (counts == 1).mean() > 0.25):
        return True
    # Short phrases are text if their words recur, which those of IDs do not.
    tokens = [word for text in spaced for word in text]
    recurring = len(tokens) >= 1.5 * len(some) and len(set(tokens)) <= 0.5 * len(tokens)
    return recurring and filled >= 20 and fresh >= 0.5 and not _mostly_names(some)


def _mostly_names(texts: Sequence[str]) -> bool:
    return sum(text.istitle() for text in texts) > 0.8 * len(texts)
