"""Tables of any form as just a schema's columns, so that they can be joined."""

from dataclasses import replace

import numpy as np

from pusu.core.schema import Schema
from pusu.io.names import match_names
from pusu.io.table import Table
from pusu.preprocessing.batches import own_names
from pusu.preprocessing.diagnostics import ParseDiagnostics


def conform(table: Table, schema: Schema) -> Table:
    """An ignored column may be absent, and is then empty."""
    if table.matrix is not None and len(table.names) == len(schema.names):
        return replace(table, names=schema.names)
    own = {**match_names(schema.names, table.names), **own_names(table, schema, ParseDiagnostics())}
    columns = {
        name: table.cells(own[name]) if name in own else np.full(table.rows, np.nan)
        for name in schema.names
    }
    return Table(schema.names, columns, table.places, table.origin)
