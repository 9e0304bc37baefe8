"""Tables of any form as just a schema's columns, so that they can be joined."""

from dataclasses import replace

import numpy as np

from pusu.core.schema import Schema
from pusu.io.names import match_names
from pusu.io.table import Table
from pusu.preprocessing.batches import names_in_table
from pusu.preprocessing.diagnostics import ParseDiagnostics


def conform(table: Table, schema: Schema) -> Table:
    """Return just the schema's columns. An ignored column may be absent, and is then empty."""
    if table.matrix is not None and len(table.names) == len(schema.names):
        return replace(table, names=schema.names)
    names = match_names(schema.names, table.names)
    names.update(names_in_table(table, schema, ParseDiagnostics()))
    columns = {
        name: table.cells(names[name]) if name in names else np.full(table.rows, np.nan)
        for name in schema.names
    }
    return Table(schema.names, columns, table.places, table.origin)
