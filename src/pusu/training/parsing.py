"""Raw labelled rows as a parsed batch, with each row's group and time."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pusu.core.batch import Batch, LabelledBatch
from pusu.core.fingerprints import row_fingerprints
from pusu.core.fitted import ModelSpec
from pusu.core.schema import Column, Label, Schema
from pusu.core.wording import counted
from pusu.errors import DataError, notify
from pusu.io import Table
from pusu.preprocessing import ParseDiagnostics, infer_columns, read_batch
from pusu.preprocessing.diagnostics import kind_flag
from pusu.training.data import Labelled, positions_of


@dataclass(frozen=True)
class RowParser:
    """Parses raw rows as a model's spec says."""

    spec: ModelSpec
    schema: Schema  # the spec's, but with the columns of the group and the time readable
    positions: Mapping[Any, int]  # of the classes, by label
    copies_are_groups: bool = False

    @classmethod
    def of(
        cls, spec: ModelSpec, sample: Table, settled: Mapping[Any, Label | None] | None = None
    ) -> RowParser:
        """`settled` has the class of each raw label, for rows that are not `prepared`."""
        schema = spec.schema
        group = spec.settings.group
        time = spec.settings.time
        rules = []
        if group is not None:
            rules.append(replace(schema.column(group), kind="category"))
        if time is not None and schema.column(time).kind not in ("number", "date"):
            rules.append(_time_rule(sample.select([time]), schema.column(time)))
        readable = schema.with_rules(rules) if rules else schema
        return cls(spec, readable, positions_of(spec.classes, settled or {}))

    def __call__(
        self, rows: Labelled, diagnostics: ParseDiagnostics | None = None
    ) -> LabelledBatch:
        return self.labelled(rows, read_batch(rows.table, self.schema, diagnostics))

    def labelled(self, rows: Labelled, batch: Batch) -> LabelledBatch:
        """Return the rows, given their cells as `schema` reads them."""
        settings = self.spec.settings
        groups = None
        times = None
        if settings.time is not None:
            times = batch.number(settings.time)
        if settings.group is not None:
            coded = batch.category(settings.group)
            hashes = coded.hashes(self.schema.target.keep_case)
            groups = np.where(coded.codes < 0, rows.keys, hashes)  # a blank is a group of its own
        if self.schema is not self.spec.schema:
            used = self.spec.schema.features
            features = {name: cells for name, cells in batch.features.items() if name in used}
            batch = replace(batch, features=features)
        if self.copies_are_groups:
            groups = row_fingerprints(batch)
        labels = rows.coded(self.positions, len(self.spec.classes))
        return LabelledBatch(batch, labels, rows.keys, groups, times)

    def without_roles(self) -> RowParser:
        """Return a parser for rows that need hold no group and no time."""
        settings = replace(self.spec.settings, group=None, time=None)
        return RowParser(self.spec._replace(settings=settings), self.spec.schema, self.positions)


def _time_rule(cells: Table, column: Column) -> Column:
    """Decide how to read a time that is no predictor, such as an ignored date or a row counter."""
    name = column.name
    cells = replace(cells, origin=replace(cells.origin, kinds={}))  # mail's would ignore it
    rule = infer_columns(cells)[name] if column.kind == "ignore" else column
    if rule.kind in ("category", "text", "tags"):
        raise DataError(
            f"column {name!r} cannot be the time: it is read as {rule.kind}, not as dates or "
            f"numbers. Name another, or give its kind, as in {kind_flag(name, 'date')} or =number."
        )
    return replace(rule, kind="number") if rule.kind == "ignore" else rule


def check_roles(spec: ModelSpec, rows: LabelledBatch) -> None:
    """Refuse a group or a time that cannot split the rows, and give notice of blanks in it."""
    group = spec.settings.group
    time = spec.settings.time
    if rows.groups is not None and group is not None:
        known = rows.groups[rows.groups != rows.keys]
        _check_role("group", group, known, len(rows), "Each counts as a group of its own.")
    if rows.times is not None and time is not None:
        known_times = rows.times[~np.isnan(rows.times)]
        _check_role("time", time, known_times, len(rows), "They are learned, but never scored.")


def _check_role(role: str, name: str, known: Any, rows: int, fate: str) -> None:
    if not len(known) or (known == known[0]).all():
        holds = "one value in every row" if len(known) else "no value"
        raise DataError(
            f"column {name!r} holds {holds}, so it cannot be the {role}. "
            f"Name another column, or leave out --{role}."
        )
    if blank := rows - len(known):
        notify(f"The {role} {name!r} is blank in {counted(blank, 'row')} of {rows:,}. {fate}")
