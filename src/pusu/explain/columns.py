"""Evidence and values with one entry for each input column."""

from __future__ import annotations

import numpy as np

from pusu.core.batch import Batch
from pusu.core.fitted import Fitted
from pusu.core.grids import Variable
from pusu.core.schema import Schema
from pusu.core.terms import Words
from pusu.explain.evidence import evidence_of, parts_of, shares_by_column, summed_by_column
from pusu.explain.values import values_of
from pusu.explain.words import centred
from pusu.kernels.arrays import Array, Floats, starts_of


def evidence_by_column(fitted: Fitted, batch: Batch) -> Floats:
    """Return rows by the schema's columns by classes, against the typical row."""
    schema = fitted.schema
    evidence = evidence_of(fitted, batch)
    features = [part.features for part in parts_of(fitted)]
    positions = {name: at for at, name in enumerate(schema.names)}
    by_column = np.zeros((batch.rows, len(positions), len(fitted.classes)))

    first_parts = starts_of([len(term.parts) for term in fitted.terms]).tolist()
    for part, term in zip(first_parts, fitted.terms, strict=False):
        if isinstance(term, Words) and not term.source.is_text:
            _add_counts(by_column, positions, term, batch, evidence[:, part])
            features[part] = ()

    names, shares = shares_by_column(features, schema)
    by_column[:, [positions[name] for name in names]] += summed_by_column(evidence, shares)
    return by_column


def _add_counts(
    by_column: Floats, positions: dict[str, int], term: Words, batch: Batch, whole: Floats
) -> None:
    """Share out the `whole` evidence of a matrix of counts, whose columns are one term's tokens."""
    bag = term.source.bag(batch, spell=True)
    rows, tokens, evidence = term.by_word(bag)
    columns = [positions[term.source.spelling(token)] for token in tokens.tolist()]
    by_column[rows, columns] += centred(evidence, rows, whole)
    by_column[~bag.filled] += whole[~bag.filled, None] / len(positions)


def cells_of(schema: Schema, batch: Batch) -> Array:
    """Return the cells as they were read, as rows by columns. A blank is NaN."""
    if not schema.rules:
        return batch.dense(schema.names)
    cells = np.full((batch.rows, len(schema.names)), "(ignored)", object)
    rows = np.arange(batch.rows)
    for at, column in enumerate(schema.columns):
        if column.kind != "ignore":
            values = values_of(Variable(column.name), schema, batch, rows)
            cells[:, at] = [np.nan if value is None else value for value in values]
    return cells
