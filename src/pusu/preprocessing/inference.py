"""Deciding a schema from a sample of rows."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np

from pusu.core.batch import Batch
from pusu.core.parsing.dates import part_of_dates
from pusu.core.parsing.numerals import Numeral
from pusu.core.parsing.values import missing_numbers
from pusu.core.schema import KINDS, Column, Schema
from pusu.core.wording import listed, shown
from pusu.errors import DataError, notify
from pusu.io.conventions import NA_NOTE, agreed, na_notice, vote
from pusu.io.names import absent_error, find_name, match_names
from pusu.io.options import GUESS, ReadOptions
from pusu.io.table import Table
from pusu.preprocessing import profile as notes
from pusu.preprocessing.batches import map_columns
from pusu.preprocessing.columns import Features
from pusu.preprocessing.diagnostics import ParseDiagnostics, kind_flag
from pusu.preprocessing.profile import ColumnProfile

# Neither "-" nor "None", which are common names of classes.
_NO_LABEL = ("#N/A", "?", "N/A", "NA", "NULL", "NaN", "n/a", "nan", "null")


# By a column's kind and note: how it is read, and the kind that may have been meant.
_DOUBTS = {
    ("ignore", notes.COUNTER_NOTE): ("Ignored as a row number that restarts", "category"),
    ("number", notes.COUNTER_NOTE): ("Read as numbers, though they count up and restart", "ignore"),
    ("number", notes.PADDED_NOTE): ("Read as numbers, despite leading zeros", "category"),
    ("category", notes.CODES_NOTE): ("Read as categories, because of leading zeros", "number"),
    ("category", notes.NAMED_NOTE): ("Read as categories, because the name is an ID's", "number"),
}


class Inferred(NamedTuple):
    """A schema, with the sample as that schema reads it, and what was met in reading it."""

    schema: Schema
    batch: Batch
    diagnostics: ParseDiagnostics


def infer(
    sample: Table,
    *,
    target: str | None,
    weight: str | None = None,
    kinds: Mapping[str, str] = MappingProxyType({}),
    options: ReadOptions = GUESS,
    share: float = 1.0,
    quiet: bool = False,
) -> Inferred:
    """Decide how each column is read, and read the sample so.

    `target` is None where the labels come separately. `share` is the sample's part of all rows.
    """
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
    diagnostics = ParseDiagnostics(rows=sample.rows)
    profiles = [ColumnProfile(replace(base, name=n), sample, share, diagnostics) for n in profiled]
    columns = map_columns(
        lambda p: p.decide(wanted.get(p.base.name)), profiles, sample.rows, "Inferring kinds"
    )
    notices = _kind_notices(columns) + [profile.doubt for profile in profiles if profile.doubt]
    if options.missing is None:
        columns = _read_na_as_r_does(columns, profiles, notices)
    columns = list(map(_note_na, columns, profiles))
    columns = _settle_decimals(columns, profiles, sample, notices)
    columns = _settle_date_orders(columns, profiles, options)
    read = map_columns(
        lambda at: _read(columns[at], profiles[at]), range(len(columns)), sample.rows
    )
    columns = [column for column, _ in read]
    features = {name: values for _, parts in read for name, values in parts.items()}

    no_label = _NO_LABEL if options.missing is None and sample.from_text else options.markers
    label = replace(base, name=target or "target", kind="category", missing=no_label)
    _check_feature_names(columns)
    for notice in [] if quiet or not sample.rows else notices:
        notify(notice)
    rules = {column.name: column for column in columns}
    schema = Schema(names, rules, sample.named, label, weight, sample.from_text)
    sheet = None if options.sheet is None else str(options.sheet)
    schema = replace(
        schema, header_row=options.header_row, no_quotes=options.no_quotes, sheet=sheet
    )
    block_names = () if sample.matrix is None else sample.names
    batch = Batch(sample.rows, features, sample.matrix, block_names, sample.places.locate)
    return Inferred(schema, batch, diagnostics)


def infer_schema(sample: Table, **settings: Any) -> Schema:
    """Return just the schema that `infer` decides."""
    return infer(sample, **settings).schema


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
    """Make NA missing among categories and texts, if it marks missing numbers in this table."""
    holders = [
        c for c, s in zip(columns, profiles, strict=True) if c.features and "NA" in s.strings
    ]
    if not any(column.kind in ("number", "date") for column in holders):
        return columns
    if worded := [column.name for column in holders if column.kind in ("category", "text")]:
        notices.append(na_notice(worded))
    return [replace(c, missing=("NA",)) if c.kind in ("category", "text") else c for c in columns]


def _note_na(column: Column, profile: ColumnProfile) -> Column:
    """Note that NA is a category, so that it stays one in a later file from R."""
    if column.kind != "category" or "NA" in column.missing or "NA" not in profile.strings:
        return column
    return replace(column, note="; ".join(filter(None, [column.note, NA_NOTE])))


def _settle_decimals(
    columns: list[Column], profiles: list[ColumnProfile], sample: Table, notices: list[str]
) -> list[Column]:
    numerals = {
        at: profile.numerals()
        for at, profile in enumerate(profiles)
        if columns[at].form == "number"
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
        # A date that starts with its year proves nothing, and Polars may read it for us.
        at: vote(profile.parse(text, "date") for text in profile.strings if not text[:4].isdigit())
        for at, profile in enumerate(profiles)
        if columns[at].kind == "date"
    }
    elsewhere, settled = agreed(votes.values()), list(columns)
    for at, proven in votes.items():
        order = options.date_order or proven or elsewhere
        note = {"dmy": "day first", "mdy": "month first", "": ""}[order]
        settled[at] = replace(columns[at], date_order=order, note=note)
    return settled


def _read(column: Column, profile: ColumnProfile) -> tuple[Column, Features]:
    """Read the sample as decided. Return the column with what that shows, and its features."""
    if column.kind == "ignore":
        return column, {}
    reader = profile.reader
    reader.column = column
    features = reader.features()
    if column.kind == "date" and (np.asarray(features[column.name]) % 1 > 0).any():
        column = replace(column, has_time=True)
        features[column.features[-1].name] = part_of_dates(
            "hour", np.asarray(features[column.name])
        )
    missing_share = reader.diagnostics.missing[column.name] / max(profile.table.rows, 1)
    return replace(column, missing_share=missing_share), features


def _check_feature_names(columns: Sequence[Column]) -> None:
    counts = Counter(feature.name for column in columns for feature in column.features)
    if clashes := [name for name, count in counts.items() if count > 1]:
        raise DataError(
            f"column {clashes[0]!r} has the name of a part of another column. Rename it."
        )


def _kind_notices(columns: Sequence[Column]) -> list[str]:
    notices = []
    if ids := [column.name for column in columns if column.note == notes.ID_NOTE]:
        notices.append(
            f"Ignored as an ID, with a different value in nearly every row: {listed(ids)}. To "
            f"learn from names or single words, give {kind_flag(ids[0], 'text')}; for other "
            "values, =number or =category."
        )
    if empty := [column.name for column in columns if column.undecided]:
        notices.append(f"Ignored as empty: {listed(empty)}.")
    for reading, (opening, other) in _DOUBTS.items():
        if names := [column.name for column in columns if (column.kind, column.note) == reading]:
            advice = f"If that is wrong, give {kind_flag(names[0], other)}."
            notices.append(f"{opening}: {listed(names)}. {advice}")
    return notices
