"""Which of a category's values a cell spells: `category_of` and `category_key` in SQL."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from functools import cache

from pusu.core.grids import Levels
from pusu.core.schema import Column
from pusu.core.spelling import PLAIN_CHARACTERS, category_key, spell
from pusu.export.sql.inputs import Inputs
from pusu.export.sql.layout import case
from pusu.export.sql.retyped import AMBIGUOUS, bins_by_moment, bins_by_typed_key, has_short_dates

_NUMBER = re.compile(r"-?[0-9]+(\.[0-9]+)?")
_DATE = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}")
_LAST_LETTER = 0x1FFFF


def category_bin(inputs: Inputs, column: Column, axis: Levels, missing: int) -> str:
    """Write the bin of a cell. An unseen category gets `axis.size`."""
    dialect = inputs.dialect
    steps = inputs.steps
    by_typed_key = bins_by_typed_key(axis, dialect.has_booleans)
    key = _read_key(inputs, column, axis, [*axis.bin_by_key, *by_typed_key])
    spelled = dialect.translate(key, _bins_by_key(axis), axis.size)
    spelled = case([(f"{key} IS NULL", str(missing))], spelled)

    retyped = []
    by_moment = bins_by_moment(axis)
    if has_short_dates(axis):
        retyped.append((f"{inputs.moment(column)} IS NOT NULL", str(AMBIGUOUS)))
    elif by_moment:
        moment = inputs.moment(column)
        of_moment = dialect.translate(dialect.text(moment), by_moment, axis.size)
        retyped.append((f"{moment} IS NOT NULL", of_moment))
    if not (retyped or by_typed_key):
        return spelled

    spelled = steps.define("bins", "spelled", spelled)
    settled = f"{spelled} < {axis.size} OR {key} IS NULL OR {inputs.is_text(column)}"
    of_typed_key = dialect.translate(key, by_typed_key, axis.size)
    typed = steps.define("bins", "typed", case([(settled, spelled), *retyped], of_typed_key))
    inputs.refuse(f"{typed} = {AMBIGUOUS}")
    return dialect.greatest([typed, "0"])


def _bins_by_key(axis: Levels) -> dict[str, int]:
    """Return the bin of each key, also under the spellings that an engine gives to its value."""
    bins = axis.bin_by_key | {f" {at}": at for at in map(axis.bin_of, _shadowed(axis))}
    for key, at in list(bins.items()):
        if not axis.keep_case and len(key) > 1:
            bins.setdefault(key.replace("ς", "σ"), at)  # Σ is lowered without its context
        if _DATE.fullmatch(key):
            bins.setdefault(f"{key} 00:00:00", at)
    return bins


def _shadowed(axis: Levels) -> list[str]:
    """Return the values whose key leads to another, as in a model that told ’ from '."""
    keys = (category_key(value, axis.keep_case) for value in axis.values)
    return [
        v
        for v, key in zip(axis.values, keys, strict=True)
        if axis.bin_of(v) != axis.bin_by_key[key]
    ]


def _read_key(inputs: Inputs, column: Column, axis: Levels, keys: Sequence[str]) -> str:
    """Define a cell's key and return its name. The key is NULL where it is missing.

    A rule that could lead to none of the `keys` is left out.
    """
    dialect = inputs.dialect
    cell = inputs.cell(column)

    def step(branches: list[tuple[str, str]], otherwise: str) -> str:
        return inputs.steps.define("inputs", "key", case(branches, otherwise))

    key = inputs.trimmed(dialect.text(cell))
    spellings = [*axis.values, *column.missing]
    key = step([(dialect.is_real(cell), _spell_real(inputs, cell, key, column, keys))], key)
    plain = all(map(str.isascii, spellings))
    key = step([(inputs.is_marker(key, column), "NULL")], key if plain else dialect.composed(key))
    if column.digits:
        code = f"substr({key}, 1, length({key}) - 2)"
        ends = f"substr({key}, length({key}) - 1) = '.0'"
        shorter = step([(ends, case([(dialect.is_digits(code), code)], key))], key)
        padded = f"substr('{'0' * column.digits}', length({shorter}) + 1) || {shorter}"
        key = step([(dialect.is_digits(shorter), padded)], shorter)
    # No key starts with a space, so a shadowed value goes by its bin after one.
    exact = [(f"{key} = {dialect.string(v)}", f"' {axis.bin_of(v)}'") for v in _shadowed(axis)]
    marks = _marks(keys)
    if exact or marks:
        key = step(exact, dialect.replaced(key, marks))
    if any(map(_NUMBER.fullmatch, keys)):
        key = step([(dialect.is_decimal(key), f"rtrim(rtrim({key}, '0'), '.')")], key)
    if axis.keep_case:
        return step([(f"lower({key}) IN ('true', 'false')", f"lower({key})")], key)
    if capitals := {capital: capital.lower() for capital in _capitals(keys)}:
        if dotted := capitals.pop("İ", ""):  # the one letter that is lowered to two
            key = step([(f"length({key}) > 1", f"replace({key}, 'İ', '{dotted}')")], key)
        key = step([(f"length({key}) > 1", dialect.replaced(key, capitals))], key)
    return step([(f"length({key}) > 1", f"lower({key})")], key)


def _marks(keys: Sequence[str]) -> dict[str, str]:
    """Return the typographic and full-width characters that stand for one in a key."""
    needed = set("".join(keys))
    needed |= {character.upper() for character in needed}
    if any(map(_NUMBER.fullmatch, keys)):
        needed |= set(".0")
    return {mark: plain for mark, plain in PLAIN_CHARACTERS.items() if plain in needed}


def _spell_real(inputs: Inputs, cell: str, text: str, column: Column, keys: Sequence[str]) -> str:
    """Spell a float as Python does, by its value where engines write 1e+17, -0.0 or few digits."""
    dialect = inputs.dialect
    # A 32-bit 0.1 is the category 0.1, so go by its text where that is exact.
    number = f"CAST({text} AS DOUBLE PRECISION)" if dialect.writes_exactly else dialect.real(cell)
    awkward = [
        value
        for value in filter(_NUMBER.fullmatch, keys)
        if len(value) > 15 or not 1e-4 <= abs(float(value)) < 1e6
    ]
    known = {
        float(value): spell(float(value))
        for value in [*awkward, *filter(_NUMBER.fullmatch, column.missing)]
    }
    branches = [(dialect.number(value), dialect.string(key)) for value, key in known.items()]
    return case([(dialect.is_nan(number), "NULL")], case(branches, text, subject=number))


def _capitals(values: Iterable[str]) -> list[str]:
    """List the letters beyond ASCII to lower, which not every engine or locale does itself."""
    letters = set("".join(value.lower() for value in values if len(value) > 1).replace("ς", "σ"))
    if all(map(str.isascii, letters)):
        return []
    return [capital for capital in _all_capitals() if letters.issuperset(capital.lower())]


@cache
def _all_capitals() -> list[str]:
    return [letter for letter in map(chr, range(128, _LAST_LETTER)) if letter.lower() != letter]
