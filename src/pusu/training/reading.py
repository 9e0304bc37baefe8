"""Reading rows to be scored."""

import numpy as np

from pusu.core.batch import Batch
from pusu.core.fitted import Fitted
from pusu.core.grids import Grid, Levels
from pusu.core.terms import Lookup
from pusu.io import Table
from pusu.preprocessing import ParseDiagnostics, read_batch


def read_for_prediction(fitted: Fitted, table: Table, diagnostics: ParseDiagnostics) -> Batch:
    """Also tallies the categories that the model has never seen."""
    batch = read_batch(table, fitted.schema, diagnostics)
    grids = [t.grid for t in fitted.terms if isinstance(t, Lookup) and isinstance(t.grid, Grid)]
    for axis in (axis for grid in grids for axis in grid.axes if isinstance(axis, Levels)):
        if len(unseen := np.flatnonzero(axis.cells_by_code(batch)[:-1] < 0)):
            coded = batch.category(axis.feature)
            counts = coded.counts()
            diagnostics.add_unseen(
                axis.feature, {coded.values[at]: counts[at] for at in unseen.tolist()}
            )
    return batch
