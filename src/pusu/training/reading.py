"""Reading rows to be scored."""

import numpy as np

from pusu.core.batch import Batch
from pusu.core.fitted import Fitted
from pusu.core.grids import GridLayout, Levels
from pusu.core.terms import Lookup
from pusu.io import Table
from pusu.preprocessing import ParseDiagnostics, read_batch
from pusu.training.without import Without

_FEWEST_CHECKED, _MOST_CHECKED = 5, 256  # rows of a batch, for values far outside


def read_for_prediction(
    fitted: Fitted, table: Table, diagnostics: ParseDiagnostics, without: Without | None = None
) -> Batch:
    """Read the rows, and count the categories and the numbers that the model has never seen."""
    without = without or Without.of(fitted.schema)
    batch = read_batch(table, without.schema, diagnostics, learning=False)
    batch = without.blanked(batch)
    layouts = (term.layout for term in fitted.terms if isinstance(term, Lookup))
    axes = (a for layout in layouts if isinstance(layout, GridLayout) for a in layout.axes.values())
    for axis in (axis for axis in axes if isinstance(axis, Levels)):
        if len(unseen := np.flatnonzero(axis.bins_by_code(batch)[:-1] < 0)):
            coded = batch.category(axis.feature)
            counts = coded.counts()
            diagnostics.add_unseen(
                axis.feature, {coded.values[at]: counts[at] for at in unseen.tolist()}
            )
    if batch.rows >= _FEWEST_CHECKED and (fences := fitted.fences).names:
        sample = batch[np.linspace(0, batch.rows - 1, min(batch.rows, _MOST_CHECKED), dtype=int)]
        counts = fences.count_outside(sample)
        # More than training may have held, and than a tenth of the rows, by more than chance.
        least = np.maximum(fences.most_outside, 0.1) * sample.rows
        for at in np.flatnonzero((counts > least + 2 * np.sqrt(least) + 1).any(axis=1)):
            diagnostics.outside[fences.names[at]] += counts[at].sum() * batch.rows // sample.rows
    return batch
