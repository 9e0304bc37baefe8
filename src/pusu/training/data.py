"""Labelled rows, and passes over them."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol, Self, TypeVar

import numpy as np

from pusu.core.batch import Coded, Labels, Rows
from pusu.core.parsing.values import is_cell, plain
from pusu.core.schema import NO_TARGET, ONLY_CLASS, Label, Schema
from pusu.core.wording import shown
from pusu.errors import DataError, notify
from pusu.io import Source, Table
from pusu.io.cells import concat
from pusu.io.names import match_names
from pusu.kernels.arrays import Floats, Keys, scramble
from pusu.preprocessing import as_labels, as_weights, raw_labels, read_weights


@dataclass(frozen=True)
class Labelled:
    """Raw rows. Each has a random key, by which samples are drawn."""

    table: Table
    labels: Coded
    weights: Floats | None
    keys: Keys

    def __len__(self) -> int:
        return len(self.keys)

    def __getitem__(self, rows: Rows) -> Labelled:
        weights = None if self.weights is None else self.weights[rows]
        return Labelled(self.table[rows], self.labels[rows], weights, self.keys[rows])

    @classmethod
    def concat(cls, parts: Sequence[Labelled]) -> Labelled:
        if len(parts) == 1:
            return parts[0]
        weights = [np.ones(len(part)) if part.weights is None else part.weights for part in parts]
        return cls(
            Table.concat(part.table for part in parts),
            concat([part.labels for part in parts]),
            np.concatenate(weights) if any(p.weights is not None for p in parts) else None,
            np.concatenate([part.keys for part in parts]),
        )

    def coded(self, positions: Mapping[Any, int], classes: int) -> Labels:
        """Return the labels as positions among the classes. One that has none gets -1."""
        moved = np.array([*(positions.get(raw, -1) for raw in self.labels.values), -1], np.int32)
        return Labels(moved.take(self.labels.codes), classes, self.weights)


def positions_of(classes: Sequence[Label], settled: Mapping[Any, Label | None]) -> dict[Any, int]:
    """Return the position of each class, and of each raw label that stands for one."""
    positions = {label: at for at, label in enumerate(classes)}
    return positions | {
        raw: positions[label] for raw, label in settled.items() if label in positions
    }


def row_keys(seed: int, start: int, stop: int) -> Keys:
    """Return the random keys of the rows with these numbers, which count from 0."""
    salt = scramble(np.array([seed], np.uint64)) >> np.uint64(1)
    return scramble(np.arange(start, stop, dtype=np.uint64) + salt)


def check_length(rows: int, name: str, length: int) -> None:
    if rows != length:
        raise DataError(
            "Found input variables with inconsistent numbers of samples: the table has "
            f"{rows:,} rows, but {name} has {length:,}."
        )


def _one_label(label: Any) -> Label:
    if not is_cell(label) or plain(label) in (None, ""):
        raise DataError(f"label must be one class, such as 'spam', not {shown(label)}.")
    return plain(label)


class Gatherer(Protocol):
    """What a pass collects, such as a sample or counts. Both methods return a new one."""

    def add(self, rows: Labelled) -> Self: ...

    def merge(self, other: Self) -> Self: ...


Gathered = TypeVar("Gathered", bound=Gatherer)


@dataclass(frozen=True, kw_only=True)
class Data(ABC):
    """Labelled rows, here or on a cluster, which can be passed over more than once."""

    target: str | None  # the column of labels, or None where they come apart or there are none
    weight: str | None = None
    seed: int = 0
    first: int = 0  # the number of the first row, from which keys are made

    @abstractmethod
    def gather(self, empty: Gathered, schema: Schema | None, stage: str) -> Gathered:
        """Add every row. Given a schema, only the columns that it reads need be there."""


@dataclass(frozen=True, kw_only=True)
class LocalData(Data):
    source: Source
    labels: Coded | None = None
    weights: Floats | None = None
    label: Label = ONLY_CLASS  # of every row, where there is neither a target nor `labels`

    @classmethod
    def of(
        cls,
        source: Source,
        schema: Schema,
        y: Any = None,
        weights: Any = None,
        label: Label | None = None,
    ) -> LocalData:
        """Return rows for a trained model. Labels and weights come from its columns by default."""
        if y is not None and label is not None:
            raise DataError("give y, a label for each row, or label, one for all, but not both.")
        source.expect(schema)
        weight = schema.weight if weights is None and source.named else None
        if weight is not None and not match_names([weight], source.names):
            notify(f"There is no column {weight!r}, so each row has a weight of 1.")
            weight = None
        in_table = y is None and label is None and schema.target.name != NO_TARGET
        if in_table and not source.named:
            raise DataError("the table's columns have no names, so pass the labels as y.")
        if in_table and schema.target.name in schema.rules:
            raise DataError(f"{schema.target.name!r} is a feature here, so pass the labels as y.")
        if weights is not None:
            weights = as_weights(weights, np.size(weights if y is None else y))
        target = schema.target.name if in_table else None
        labels = None if y is None else as_labels(y)[0]
        data = cls(source=source, target=target, labels=labels, weight=weight, weights=weights)
        return data if label is None else replace(data, label=_one_label(label))

    def chunks(
        self, schema: Schema | None, stage: str, keep: Iterable[str] = ()
    ) -> Iterator[Labelled]:
        done = 0
        given = ("y", self.labels), ("sample_weight", self.weights)
        apart = {name: values for name, values in given if values is not None}
        for table in self.source.tables(schema, keep, stage):
            rows = slice(done, done + table.rows)
            done += table.rows
            if any(done > len(values) for values in apart.values()):
                continue  # only to count the rows, for the error
            if self.labels is not None:
                labels = self.labels[rows]
            elif self.target is not None:
                labels = raw_labels(table, self.target)
            else:
                labels = Coded(np.zeros(table.rows, np.int32), [self.label])
            weights = None if self.weights is None else self.weights[rows]
            if self.weight is not None:
                weights = read_weights(table, self.weight)
            keys = row_keys(self.seed, self.first + rows.start, self.first + done)
            yield Labelled(table, labels, weights, keys)
        for name, values in apart.items():
            check_length(done, name, len(values))

    def gather(self, empty: Gathered, schema: Schema | None, stage: str) -> Gathered:
        gathered = empty
        for rows in self.chunks(schema, stage):
            gathered = gathered.add(rows)
        return gathered
