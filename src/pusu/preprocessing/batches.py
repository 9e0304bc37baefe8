"""Raw rows as a `Batch`, read the way a schema says."""

from __future__ import annotations

from collections.abc import Mapping

from pusu.core.batch import Batch, Coded
from pusu.core.schema import Column, Schema
from pusu.errors import DataError
from pusu.io.names import absent_error, match_names
from pusu.io.table import Table
from pusu.kernels import Strings, map_threads
from pusu.kernels.arrays import Floats
from pusu.preprocessing.columns import ColumnReader
from pusu.preprocessing.diagnostics import ParseDiagnostics

_ROWS_FOR_THREADS = 10_000  # fewer are read before a thread would have woken


def read_batch(table: Table, schema: Schema, diagnostics: ParseDiagnostics | None = None) -> Batch:
    diagnostics = ParseDiagnostics() if diagnostics is None else diagnostics
    whole = table.matrix is not None and len(table.names) == len(schema.names)
    if whole:
        columns = [rule for rule in schema.rules.values() if rule.kind != "ignore"]
        columns = [rule for rule in columns if rule.kind != "number" or rule.missing]
        own = dict(zip(schema.names, table.names, strict=True)) if columns else {}
    else:
        own = dict(own_names(table, schema, diagnostics))
        columns = [column for column in schema.columns if column.kind != "ignore"]

    def read(column: Column) -> list[Floats | Coded | Strings]:
        # Threads share the diagnostics, but each writes under its own column's name.
        return ColumnReader(column, table, diagnostics).features(table.cells(own[column.name]))

    threaded = table.rows >= _ROWS_FOR_THREADS and len(columns) > 1
    found = map_threads(read, columns) if threaded else map(read, columns)
    features = {
        feature.name: values
        for column, parts in zip(columns, found, strict=True)
        for feature, values in zip(column.features, parts, strict=True)
    }
    diagnostics.rows += table.rows
    block, names = (table.matrix, schema.names) if whole else (None, ())
    return Batch(table.rows, features, block, names, table.places.locate)


def own_names(table: Table, schema: Schema, diagnostics: ParseDiagnostics) -> Mapping[str, str]:
    """For each column that the model reads, its name in this table."""
    roles = [schema.target.name, *([schema.weight] if schema.weight else [])]
    if table.origin.bare_text:
        used = [column for column in schema.columns if column.kind != "ignore"]
        if len(used) == 1 and used[0].kind == "text":
            return {used[0].name: table.names[0]}
    if not (table.named and schema.named):
        return _by_position(table, schema, roles)
    wanted = [column.name for column in schema.columns if column.kind != "ignore"]
    if all(name in table.columns for name in wanted):
        return {name: name for name in wanted}
    keep_case = schema.target.keep_case or table.origin.options.keep_case
    # Ignored columns take part, so that one of them never stands in for a column like it.
    found = match_names([*schema.names, *roles], table.names, keep_case)
    if absent := [name for name in wanted if name not in found]:
        spare = sorted(set(table.names) - set(found.values()))
        raise absent_error(absent, table.names, table.origin.name, spare)
    diagnostics.renamed.update({name: found[name] for name in wanted if found[name] != name})
    return found


def _by_position(table: Table, schema: Schema, roles: list[str]) -> Mapping[str, str]:
    names, width = table.names, len(schema.names)
    if table.named and all(name in table.columns for name in schema.names):
        return {name: name for name in schema.names}
    if len(names) != width and len(names) <= width + len(roles):
        names = [name for name in names if name not in roles]
    if len(names) != width:
        raise DataError(
            f"X has {len(names)} features, but pusu is expecting {width} features as input."
        )
    return dict(zip(schema.names, names, strict=True))
