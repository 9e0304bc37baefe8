"""Raw rows as a `Batch`, read the way a schema says."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeVar

from pusu.core.batch import Batch
from pusu.core.schema import Column, Schema
from pusu.errors import DataError
from pusu.io.cells import Cells
from pusu.io.names import absent_error, match_names
from pusu.io.table import Table
from pusu.kernels import map_threads, use_threads
from pusu.preprocessing.columns import ColumnReader, Features
from pusu.preprocessing.diagnostics import ParseDiagnostics

Result = TypeVar("Result")

_ROWS_FOR_THREADS = 10_000  # fewer are read before a thread would have woken


def read_batch(
    table: Table,
    schema: Schema,
    diagnostics: ParseDiagnostics | None = None,
    *,
    learning: bool = True,
) -> Batch:
    """Read a table as a schema says. For `learning`, each category gets one spelling."""
    if diagnostics is None:
        diagnostics = ParseDiagnostics()
    whole = table.matrix is not None and len(table.names) == len(schema.names)
    if whole:
        columns = [rule for rule in schema.rules.values() if rule.kind != "ignore"]
        columns = [rule for rule in columns if rule.kind != "number" or rule.missing]
        names = dict(zip(schema.names, table.names, strict=True)) if columns else {}
    else:
        names = dict(_names_in_table(table, schema, diagnostics))
        columns = list(schema.used_columns)

    def read(column: Column) -> Features:
        # Threads share the diagnostics, but each writes under its own column's name.
        cells = table.cells(names[column.name])
        return ColumnReader(column, cells, table, diagnostics).features(learning)

    by_column = map_columns(read, columns, table.rows)
    features = {name: values for parts in by_column for name, values in parts.items()}
    diagnostics.rows += table.rows
    if whole:
        return Batch(table.rows, features, table.matrix, schema.names, table.places.locate)
    return Batch(table.rows, features, None, (), table.places.locate)


def conform(table: Table, schema: Schema) -> Table:
    """Return just the schema's columns. An ignored column may be absent, and is then empty."""
    if table.matrix is not None and len(table.names) == len(schema.names):
        return replace(table, names=schema.names)
    names = match_names(schema.names, table.names)
    names.update(_names_in_table(table, schema, ParseDiagnostics()))
    columns = {
        name: table.cells(names[name]) if name in names else Cells.blank(table.rows)
        for name in schema.names
    }
    return Table(schema.names, columns, table.places, table.origin)


def map_columns(
    work: Callable[[Any], Result], columns: Sequence[Any], rows: int, stage: str = ""
) -> list[Result]:
    """Apply `work` to each column, on threads where the rows are enough to pay for them."""
    with use_threads(None if rows >= _ROWS_FOR_THREADS else 1):
        return map_threads(work, columns, stage)


def _names_in_table(
    table: Table, schema: Schema, diagnostics: ParseDiagnostics
) -> Mapping[str, str]:
    """Return this table's name for each column that the model reads."""
    roles = [schema.target.name, *([schema.weight] if schema.weight else [])]
    wanted = [column.name for column in schema.used_columns]
    if table.origin.bare_text and len(wanted) == 1 and schema.column(wanted[0]).kind == "text":
        return {wanted[0]: table.names[0]}
    if not (table.named and schema.named):
        return _by_position(table, schema, roles)
    if all(name in table.columns for name in wanted):
        return {name: name for name in wanted}
    keep_case = schema.target.keep_case or table.origin.options.keep_case
    # Ignored columns take part, so that one of them never stands in for a column like it.
    spelled = match_names([*schema.names, *roles], table.names, keep_case)
    if absent := [name for name in wanted if name not in spelled]:
        spare = sorted(set(table.names) - set(spelled.values()))
        raise absent_error(absent, table.names, table.origin.name, spare)
    diagnostics.renamed.update({name: spelled[name] for name in wanted if spelled[name] != name})
    return spelled


def _by_position(table: Table, schema: Schema, roles: list[str]) -> Mapping[str, str]:
    names = table.names
    width = len(schema.names)
    if table.named and all(name in table.columns for name in schema.names):
        return {name: name for name in schema.names}
    if len(names) != width and len(names) <= width + len(roles):
        names = [name for name in names if name not in roles]
    if len(names) != width:
        raise DataError(
            f"X has {len(names)} features, but pusu is expecting {width} features as input."
        )
    return dict(zip(schema.names, names, strict=True))
