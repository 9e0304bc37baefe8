"""What was met while cells were read, and the notices that sum it up."""

from __future__ import annotations

import math
import shlex
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from itertools import islice

from pusu.core.schema import Column, Schema
from pusu.core.spelling import TRUTH_AND_DIGIT, category_key
from pusu.core.wording import counted, listed, shown, some, visible
from pusu.errors import DataError, notify

_MOST_VALUES = 100_000  # of unseen categories remembered for one column
_FEW_MARKERS = 5  # more different words than this among numbers do not all mean missing
_FEW_ROWS = 20  # too few to say how often a column is missing


def are_many(words: int, filled: int) -> bool:
    """Whether so many words among numbers or dates are more than slips."""
    return words > max(2, 0.05 * filled)


def kind_flag(name: str, kind: str) -> str:
    """Return the option that gives a column a kind, quoted so that a shell takes it."""
    return f"--column {shlex.quote(visible(f'{name}={kind}'))}"


def parting_advice(by_option: bool) -> str:
    """Return a sentence on how to keep two spellings of one value apart."""
    if by_option:
        return "--keep-case keeps them apart."
    return "To keep them apart, rename one, for instance by putting a letter before it."


@dataclass
class ParseDiagnostics:
    """Every field but `rows` is keyed by a column's name."""

    rows: int = 0
    missing: Counter[str] = field(default_factory=Counter)  # unreadable cells included
    unreadable: Counter[str] = field(default_factory=Counter)
    first_unreadable: dict[str, tuple[str, str]] = field(default_factory=dict)  # place, value
    unreadable_values: dict[str, set[str]] = field(default_factory=dict)  # the first few
    merged: dict[str, tuple[str, str]] = field(default_factory=dict)  # a spelling, the commoner
    renamed: dict[str, str] = field(default_factory=dict)
    unseen: Counter[str] = field(default_factory=Counter)
    unseen_values: dict[str, Counter[str]] = field(default_factory=dict)
    outside: Counter[str] = field(default_factory=Counter)  # far beyond training's values, about
    doubts: dict[str, str] = field(default_factory=dict)
    assumed: set[tuple[str, str]] = field(default_factory=set)  # decimal marks and date orders
    proven: set[tuple[str, str]] = field(default_factory=set)

    def add_unreadable(self, column: str, rows: Mapping[str, int], place: str, first: str) -> None:
        self.unreadable[column] += sum(rows.values())
        self.first_unreadable.setdefault(column, (place, shown(first)))
        self._remember_unreadable(column, rows)

    def _remember_unreadable(self, column: str, values: Iterable[str]) -> None:
        known = self.unreadable_values.get(column, set()).union(map(str.strip, values))
        self.unreadable_values[column] = set(islice(known, _FEW_MARKERS + 1))

    def add_unseen(self, column: str, counts: Mapping[str, float]) -> None:
        if met := {value: int(count) for value, count in counts.items() if count}:
            self.unseen[column] += sum(met.values())
            self._remember_unseen(column, met)

    def _remember_unseen(self, column: str, counts: Mapping[str, int]) -> None:
        values = self.unseen_values.setdefault(column, Counter())
        for value, count in counts.items():
            if value in values or len(values) < _MOST_VALUES:
                values[value] += count

    def merge(self, other: ParseDiagnostics) -> ParseDiagnostics:
        """Add the diagnostics of later rows to this one, and return this one."""
        self.rows += other.rows
        self.missing.update(other.missing)
        self.unreadable.update(other.unreadable)
        self.unseen.update(other.unseen)
        self.outside.update(other.outside)
        for column, values in other.unseen_values.items():
            self._remember_unseen(column, values)
        for column, words in other.unreadable_values.items():
            self._remember_unreadable(column, words)
        for firsts in ("first_unreadable", "merged", "renamed", "doubts"):
            for column, first in getattr(other, firsts).items():
                getattr(self, firsts).setdefault(column, first)
        self.assumed |= other.assumed
        self.proven |= other.proven
        return self

    def refuse_many_words(self, schema: Schema) -> None:
        """Raise where so many cells are unreadable that the column may be of another kind."""
        for column in self._columns(schema, self.unreadable):
            name = column.name
            count = self.unreadable[name]
            if not are_many(count, self.rows - self.missing[name] + count):
                continue
            place, value = self.first_unreadable[name]
            words = sorted(self.unreadable_values[name])
            if len(words) <= _FEW_MARKERS:
                flags = " ".join(f"--missing {shown(word)}" for word in words)
                remedy = f"If they mean missing, say so with {flags}"
            else:
                remedy = f"Write them as in {'2026-01-25' if column.kind == 'date' else '1234.5'}"
            raise DataError(
                f"{place}: column {name!r} holds {value}, which is not a {column.kind}, and "
                f"{counted(count, 'cell')} in all are not. {remedy}; otherwise train with "
                f"{kind_flag(name, 'category')} or =ignore."
            )

    def report_training(self, schema: Schema, strict: bool = True) -> None:
        """Give the notices. A pass over rows whose sample was accepted is not `strict`."""
        if strict:
            self.refuse_many_words(schema)
        for column in self._columns(schema, self.unreadable):
            notify(f"Read as missing: {self._unreadable_phrase(column)}.")
        if pairs := {c.name: self.merged[c.name] for c in self._columns(schema, self.merged)}:
            merged = [f"{shown(a)} as {shown(b)} in {name!r}" for name, (a, b) in pairs.items()]
            one, other = next(iter(pairs.values()))
            differ = {one.lower(), other.lower()}.isdisjoint(TRUTH_AND_DIGIT)
            advice = parting_advice(differ and category_key(one, True) != category_key(other, True))
            notify(f"Read spellings of one value alike, such as {some(merged)}. {advice}")
        for sentence in self._doubts(schema):
            notify(sentence)

    def report_prediction(self, schema: Schema) -> None:
        unseen = [self._unseen_phrase(name) for name in self.unseen]
        unreadable = [self._unreadable_phrase(c) for c in self._columns(schema, self.unreadable)]
        gone = [
            f"{c.name!r} ({self._missing_share(c):.0%} of rows, against {c.missing_share:.0%})"
            for c in self._columns(schema, self.missing)
            if c.name in schema.rules and self._has_gone_missing(c)
        ]
        outside = [
            f"{name!r} ({rows / self.rows:.0%} of rows)" for name, rows in self.outside.items()
        ]
        sentences = [
            f"{heading}: {some(phrases, joint='; ')}."
            for heading, phrases in (
                ("Categories unseen in training", unseen),
                ("Unreadable, so read as missing", unreadable),
                ("Missing far more often than in training", gone),
                ("Far outside the values of training, as after a change of unit", outside),
            )
            if phrases
        ]
        if sentences := sentences + self._doubts(schema):
            notify(" ".join(sentences))

    @staticmethod
    def _columns(schema: Schema, names: Mapping[str, object]) -> list[Column]:
        """Return these columns in the schema's order, whichever thread came first."""
        return [column for column in schema.columns if column.name in names] if names else []

    def _unseen_phrase(self, name: str) -> str:
        values = self.unseen_values[name]
        examples = listed([value for value, _ in values.most_common()], 3)
        uncounted = ", at least" * (len(values) == _MOST_VALUES)
        return f"{counted(self.unseen[name], 'cell')} of {name!r} ({examples}{uncounted})"

    def _unreadable_phrase(self, column: Column) -> str:
        place, value = self.first_unreadable[column.name]
        cells = counted(self.unreadable[column.name], "cell")
        return f"{cells} of {column.name!r} without a {column.kind} (first {value}, at {place})"

    def _missing_share(self, column: Column) -> float:
        return (self.missing[column.name] - self.unreadable[column.name]) / self.rows

    def _has_gone_missing(self, column: Column) -> bool:
        before = column.missing_share
        chance = 4 * math.sqrt(before * (1 - before) / max(self.rows, 1))
        return self.rows >= _FEW_ROWS and self._missing_share(column) > before + max(0.2, chance)

    def _doubts(self, schema: Schema) -> list[str]:
        sentences = [self.doubts[name] for name in sorted(self.doubts)]
        for name, assumed in sorted(self.assumed):
            column = schema.column(name)
            dated = column.kind == "date"
            option = "--date-order" if dated else "--decimal"
            trained = column.date_order if dated else column.decimal
            opening = f"Some rows of {name!r} were read as with {option} {assumed} "
            if any(name == other and assumed != proven for other, proven in self.proven):
                sentences.append(
                    f"{opening}but others prove the opposite. Mend them, or check which {option} "
                    "is right."
                )
            elif trained and assumed != trained:
                sentences.append(f"{opening}unlike those in training.")
        if self.renamed:
            pairs = [f"{shown(header)} as {name!r}" for name, header in self.renamed.items()]
            sentences.append(f"Read the header {some(pairs)}.")
        return sentences
