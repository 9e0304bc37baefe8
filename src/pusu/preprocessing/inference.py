"""Deciding a schema from a sample of rows."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from types import MappingProxyType

import numpy as np

from pusu.core.parsing.dates import parse_date
from pusu.core.parsing.numerals import Numeral, parse_numeral
from pusu.core.parsing.values import missing_numbers
from pusu.core.schema import KINDS, Column, Schema
from pusu.core.wording import listed, shown
from pusu.errors import DataError, notify
from pusu.io.conventions import NA_NOTE, agreed, na_notice, vote
from pusu.io.names import absent_error, find_name, match_names
from pusu.io.options import GUESS, ReadOptions
from pusu.io.table import Table
from pusu.kernels import map_threads
from pusu.preprocessing.columns import ColumnReader
from pusu.preprocessing.diagnostics import ParseDiagnostics
from pusu.preprocessing.profile import CODES_NOTE, ColumnProfile

# Neither "-" nor "None", which are common names of classes.
_NO_LABEL = ("#N/A", "?", "N/A", "NA", "NULL", "NaN", "n/a", "nan", "null")


def infer_schema(
    sample: Table,
    *,
    target: str | None,
    weight: str | None = None,
    kinds: Mapping[str, str] = MappingProxyType({}),
    options: ReadOptions = GUESS,
    quiet: bool = False,
) -> Schema:
    """Decide how each column is read. `target` is None where the labels come separately."""
    if options == GUESS:
        options = sample.origin.options
    sample = replace(sample, origin=replace(sample.origin, options=options))
    target, weight = (
        None
        if name is None
        else find_name(name, sample.names, options.keep_case, sample.origin.name)
        for name in (target, weight)
    )
    names = _feature_names(sample, target, weight)
    wanted = _wanted_kinds(kinds, sample, names)
    if sample.matrix is None or (missing_numbers(options.markers) and not sample.sparse):
        profiled = list(names)
    else:
        profiled = [name for name, kind in wanted.items() if kind not in ("number", "words")]
    if sample.matrix is not None:
        wanted = dict.fromkeys(profiled, "number") | wanted

    base = Column("", missing=options.markers, keep_case=options.keep_case)
    profiles = [
        ColumnProfile(replace(base, name=name), sample.cells(name), sample) for name in profiled
    ]
    columns = map_threads(lambda profile: profile.decide(wanted.get(profile.base.name)), profiles)
    notices = [profile.doubt for profile in profiles if profile.doubt]
    if options.missing is None:
        columns = _read_na_as_r_does(columns, profiles, notices)
    columns = list(map(_note_na, columns, profiles))
    columns = _settle_decimals(columns, profiles, sample, notices)
    columns = _settle_date_orders(columns, profiles, options)
    columns = map_threads(lambda at: _measure(columns[at], profiles[at]), range(len(columns)))

    no_label = _NO_LABEL if options.missing is None and sample.from_text else options.markers
    label = replace(base, name=target or "target", kind="category", missing=no_label)
    _check_feature_names(columns)
    for notice in [] if quiet else notices + _kind_notices(columns):
        notify(notice)
    rules = {column.name: column for column in columns}
    return Schema(names, rules, sample.named, label, weight, sample.from_text)


def _feature_names(sample: Table, target: str | None, weight: str | None) -> Sequence[str]:
    if target is None and weight is None:
        return sample.names
    if target == weight:
        raise DataError(f"column {target!r} cannot be both the target and the weight.")
    names = tuple(name for name in sample.names if name not in (target, weight))
    if not names:
        raise DataError(
            f"{sample.origin.name or 'the table'} has no column to learn from beside "
            f"{listed(sample.names)}."
        )
    return names


def _wanted_kinds(kinds: Mapping[str, str], sample: Table, names: Sequence[str]) -> dict[str, str]:
    wanted = {"text": "text"} if sample.origin.bare_text else {}
    if not kinds:
        return wanted
    given = {str(name): kind for name, kind in kinds.items()}
    found = match_names(given, sample.names, sample.origin.options.keep_case)
    if absent := [name for name in given if name not in found]:
        raise absent_error(absent, sample.names, sample.origin.name)
    features = set(names)
    for name, kind in given.items():
        if kind not in (*KINDS, "words"):
            raise DataError(f"column {name!r} cannot be {shown(kind)}. Kinds are {listed(KINDS)}.")
        if found[name] not in features:
            raise DataError(f"column {name!r} is the target or the weight, so it takes no kind.")
        wanted[found[name]] = kind
    return wanted


def _read_na_as_r_does(
    columns: list[Column], profiles: list[ColumnProfile], notices: list[str]
) -> list[Column]:
    """A table that marks missing numbers with NA marks missing categories with it too."""
    holders = [
        c for c, s in zip(columns, profiles, strict=True) if c.features and "NA" in s.strings
    ]
    if not any(column.kind in ("number", "date") for column in holders):
        return columns
    if worded := [column.name for column in holders if column.kind in ("category", "text")]:
        notices.append(na_notice(worded))
    return [replace(c, missing=("NA",)) if c.kind in ("category", "text") else c for c in columns]


def _note_na(column: Column, profile: ColumnProfile) -> Column:
    """So that Namibia stays a category, even in a later file that marks missing numbers with NA."""
    if column.kind != "category" or "NA" in column.missing or "NA" not in profile.strings:
        return column
    return replace(column, note="; ".join(filter(None, [column.note, NA_NOTE])))


def _settle_decimals(
    columns: list[Column], profiles: list[ColumnProfile], sample: Table, notices: list[str]
) -> list[Column]:
    numerals: dict[int, list[Numeral]] = {
        at: [numeral for numeral in map(parse_numeral, profile.glance) if numeral]
        for at, profile in enumerate(profiles)
        if columns[at].kind == "number"
    }
    votes = {at: vote(found) for at, found in numerals.items()}
    given, elsewhere = sample.origin.options.decimal, agreed(votes.values())
    settled = list(columns)
    for at, found in numerals.items():
        decimal = given or votes[at] or elsewhere
        # 1.234 counts as grouped only once the comma is known to be the decimal mark.
        grouped = any(n.grouped and n.value(decimal) == _as_grouped(n) for n in found)
        percent = any(numeral.percent for numeral in found)
        notes = ["decimal comma"] * (decimal == "," and bool(found))
        notes += ["percentages, read as fractions"] * percent
        settled[at] = replace(
            columns[at],
            decimal=decimal or ".",
            thousands=bool(given or (decimal and grouped)),
            percent=percent,
            note="; ".join(filter(None, [columns[at].note, *notes])),
        )
        if not decimal and sample.origin.separator == ";" and any(n.unsure for n in found):
            notices.append(
                f"Column {columns[at].name!r} is read with a decimal point. If its points mark "
                "thousands, give --decimal ,"
            )
    return settled


def _as_grouped(numeral: Numeral) -> float:
    return max(numeral.value("."), numeral.value(","), key=abs)


def _settle_date_orders(
    columns: list[Column], profiles: list[ColumnProfile], options: ReadOptions
) -> list[Column]:
    votes = {
        at: vote(map(parse_date, profile.glance))
        for at, profile in enumerate(profiles)
        if columns[at].kind == "date"
    }
    elsewhere, settled = agreed(votes.values()), list(columns)
    for at, proven in votes.items():
        order = options.date_order or proven or elsewhere
        note = {"dmy": "day first", "mdy": "month first", "": ""}[order]
        settled[at] = replace(columns[at], date_order=order, note=note)
    return settled


def _measure(column: Column, profile: ColumnProfile) -> Column:
    """Read the sample as decided, which also refuses numbers and dates that stay ambiguous."""
    if column.kind == "ignore" or not profile.table.rows:
        return column
    reader = ColumnReader(column, profile.table, ParseDiagnostics())
    if column.kind == "date":
        days = reader.dates(profile.cells)
        gaps = np.isnan(days)
        column = replace(column, has_time=bool((days[~gaps] % 1).any()))
    elif column.kind == "number":
        gaps = np.isnan(reader.numbers(profile.cells))
    elif column.kind == "category":
        gaps = reader.categories(profile.cells).codes < 0
    else:
        gaps = reader.texts(profile.cells).sizes == 0
    return replace(column, missing_share=float(gaps.mean()))


def _check_feature_names(columns: Sequence[Column]) -> None:
    counts = Counter(feature.name for column in columns for feature in column.features)
    if clashes := [name for name, count in counts.items() if count > 1]:
        raise DataError(
            f"column {clashes[0]!r} has the name of a part of another column. Rename it."
        )


def _kind_notices(columns: Sequence[Column]) -> list[str]:
    notices = []
    ignored = [column for column in columns if column.kind == "ignore" and column.note]
    if ids := [column.name for column in ignored if not column.undecided]:
        notices.append(
            f"Ignored as an ID, with a different value in nearly every row: {listed(ids)}. "
            f"To use it, give its kind, as in --column {ids[0]}=number or =category."
        )
    if empty := [column.name for column in ignored if column.undecided]:
        notices.append(f"Ignored as empty: {listed(empty)}.")
    if codes := [column.name for column in columns if CODES_NOTE in column.note]:
        notices.append(
            f"Read as categories, because of leading zeros: {listed(codes)}. "
            f"For an amount, give --column {codes[0]}=number."
        )
    return notices
