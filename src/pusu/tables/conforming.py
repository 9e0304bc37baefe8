"""Tables of any form as just a schema's columns, so that they can be joined."""

from dataclasses import replace

import numpy as np

from pusu.schema import Schema
from pusu.tables.batches import own_names
from pusu.tables.names import match_names
from pusu.tables.table import Table
from pusu.tables.tally import Tally


def conform(table: Table, schema: Schema) -> Table:
    """An ignored column may be absent, and is then empty."""
    if table.matrix is not None and len(table.names) == len(schema.names):
        return replace(table, names=schema.names)
    own = {**match_names(schema.names, table.names), **own_names(table, schema, Tally())}
    columns = {
        name: table.cells(own[name]) if name in own else np.full(table.rows, np.nan)
        for name in schema.names
    }
    return Table(schema.names, columns, table.places, table.origin)
