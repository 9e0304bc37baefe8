"""Deciding a schema from a sample of rows."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from types import MappingProxyType
from typing import NamedTuple

from pusu.core.batch import Batch
from pusu.core.parsing.values import missing_numbers
from pusu.core.schema import KINDS, Column, Schema
from pusu.core.wording import listed, shown
from pusu.errors import DataError, notify, quietly
from pusu.io.conventions import NA_NOTE, agreed, na_notice, vote
from pusu.io.names import absent_error, find_name, match_names
from pusu.io.table import Origin, Table
from pusu.preprocessing import profile as notes
from pusu.preprocessing.batches import map_columns
from pusu.preprocessing.diagnostics import ParseDiagnostics, kind_flag
from pusu.preprocessing.profile import ColumnProfile

# Neither "-" nor "None", which are common names of classes.
_NO_LABEL = ("#N/A", "?", "N/A", "NA", "NULL", "NaN", "n/a", "nan", "null")
_NO_KINDS: Mapping[str, str] = MappingProxyType({})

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
    kinds: Mapping[str, str] = _NO_KINDS,
    share: float = 1.0,
) -> Inferred:
    """Decide how each column is read, and read the sample so.

    `target` is None where the labels come separately. `share` is the sample's part of all rows.
    """
    options = sample.origin.options
    if target is not None:
        target = find_name(target, sample.names, options.keep_case, sample.origin.name)
    if weight is not None:
        weight = find_name(weight, sample.names, options.keep_case, sample.origin.name)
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
    map_columns(lambda p: p.decide(wanted.get(p.name)), profiles, sample.rows, "Inferring kinds")
    notices = _kind_notices([p.column for p in profiles])
    notices += _settle_na(profiles, guess=options.missing is None)
    notices += _settle_decimals([p for p in profiles if p.column.form == "number"], sample.origin)
    _settle_dates([p for p in profiles if p.column.kind == "date"], options.date_order)
    notices += [notice for profile in profiles for notice in profile.notices]
    read = map_columns(ColumnProfile.read, profiles, sample.rows)
    features = {name: values for parts in read for name, values in parts.items()}
    rules = {profile.name: profile.column for profile in profiles}

    no_label = _NO_LABEL if options.missing is None and sample.from_text else options.markers
    label = replace(base, name=target or "target", kind="category", missing=no_label)
    _check_feature_names(rules.values())
    if sample.rows:
        for notice in notices:
            notify(notice)
    schema = Schema(names, rules, sample.named, label, weight, sample.from_text)
    schema = _with_layout(schema, sample.origin)
    diagnostics.refuse_many_words(schema)
    block_names = () if sample.matrix is None else sample.names
    batch = Batch(sample.rows, features, sample.matrix, block_names, sample.places.locate)
    return Inferred(schema, batch, diagnostics)


def infer_columns(sample: Table, kinds: Mapping[str, str] = _NO_KINDS) -> Mapping[str, Column]:
    """Decide how each column is read, and give no notices."""
    with quietly():
        return infer(sample, target=None, kinds=kinds).schema.rules


def _with_layout(schema: Schema, origin: Origin) -> Schema:
    """Remember how the training file was read, for later files that need the same."""
    options = origin.options
    return replace(
        schema,
        encoding=origin.legacy_encoding,
        encoding_guessed=options.encoding is None,
        separator=options.separator,
        header_row=options.header_row,
        no_quotes=options.no_quotes,
        sheet=None if options.sheet is None else str(options.sheet),
    )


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
    wanted = {name: kind for name, kind in sample.origin.kinds.items() if name in names}
    if not kinds:
        return wanted
    given = {str(name): kind for name, kind in kinds.items()}
    spelled = match_names(given, sample.names, sample.origin.options.keep_case)
    if absent := [name for name in given if name not in spelled]:
        raise absent_error(absent, sample.names, sample.origin.name)
    features = set(names)
    for name, kind in given.items():
        if kind not in (*KINDS, "words"):
            raise DataError(f"column {name!r} cannot be {shown(kind)}. Kinds are {listed(KINDS)}.")
        if spelled[name] not in features:
            raise DataError(f"column {name!r} is the target or the weight, so it takes no kind.")
        wanted[spelled[name]] = kind
    return wanted


def _settle_na(profiles: list[ColumnProfile], guess: bool) -> list[str]:
    """Make NA missing among categories and texts if it marks missing numbers, as R writes."""
    holders = [p for p in profiles if p.column.features and "NA" in p.strings]
    if guess and any(p.column.kind in ("number", "date") for p in holders):
        worded = [p for p in profiles if p.column.kind in ("category", "text", "tags")]
        for profile in worded:
            profile.amend(missing=("NA",))
        names = [profile.name for profile in worded if "NA" in profile.strings]
        return [na_notice(names)] if names else []
    for profile in holders:
        if profile.column.kind == "category" and "NA" not in profile.column.missing:
            profile.amend(NA_NOTE)  # so that NA stays a category in a later file from R
    return []


def _settle_decimals(profiles: list[ColumnProfile], origin: Origin) -> list[str]:
    by_column = [profile.numerals() for profile in profiles]
    given = origin.options.decimal
    elsewhere = agreed(map(vote, by_column))
    notices = []
    for profile, numerals in zip(profiles, by_column, strict=True):
        decimal = given or vote(numerals) or elsewhere
        # 1.234 counts as grouped only once the comma is known to be the decimal mark.
        grouped = any(
            n.grouped and n.value(decimal) == max(n.value("."), n.value(","), key=abs)
            for n in numerals
        )
        if decimal:
            profile.amend(decimal=decimal, thousands=bool(given or grouped))
        if decimal == "," and numerals:
            profile.amend("decimal comma")
        if any(numeral.percent for numeral in numerals):
            profile.amend("percentages, read as fractions", percent=True)
        if not decimal and origin.separator == ";" and any(n.unsure for n in numerals):
            notices.append(
                f"Column {profile.name!r} is read with a decimal point. If its points mark "
                "thousands, give --decimal ,"
            )
    return notices


def _settle_dates(profiles: list[ColumnProfile], given: str | None) -> None:
    """Settle what dates leave open: the order of their numbers, their century and their zone."""
    for profile in profiles:
        profile.settle_year_first(given)
    year_last = [profile for profile in profiles if not profile.column.date_order]
    votes = [vote(profile.dates()) for profile in year_last]
    for profile, proven in zip(year_last, votes, strict=True):
        if order := given or proven or agreed(votes):
            profile.amend("day first" if order == "dmy" else "month first", date_order=order)
    for profile in profiles:
        profile.settle_century()
        profile.settle_zone()


def _check_feature_names(columns: Iterable[Column]) -> None:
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
