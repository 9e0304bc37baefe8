"""Choosing bins and pairs on a sample, before every row is counted against them."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from pusu.core.batch import Batch, Labels
from pusu.core.family import Family
from pusu.core.grids import Axis, Grid, Levels, Pair
from pusu.core.sampling import are_repeats
from pusu.core.schema import Feature, Schema
from pusu.core.settings import Settings
from pusu.core.terms.weighted_words import GROUPS
from pusu.core.text import PHRASES, Columns, Text, TokenSource
from pusu.errors import DataError
from pusu.kernels import map_threads, one_blas_thread
from pusu.kernels.arrays import is_sparse
from pusu.tuned.bins import choose_bins
from pusu.tuned.copies import find_copies
from pusu.tuned.design import Design, Evidence
from pusu.tuned.families import WeightedCells, WeightedTokens
from pusu.tuned.newton import chances_and_loss, class_scores
from pusu.tuned.pairs import find_pairs
from pusu.tuned.views import VIEWS

_ROUNDS, _PAIRS_A_ROUND = 3, 20
_LENGTH_BINS = 10


def plan_families(
    schema: Schema, settings: Settings, batch: Batch, labels: Labels, total: float, unit: float
) -> tuple[Family, ...]:
    """`total` is the weight of all rows. The families have no weights yet."""
    features, sources = _features(schema, settings, batch)
    unit *= _share_of_originals(batch, labels)
    rows = total * unit

    def axis_of(feature: Feature) -> Axis:
        if feature.kind == "category":
            return Levels(feature.name, (), schema.target.keep_case, counts_missing=True)
        values = batch.number(feature.name)
        if np.isinf(values).any():
            batch.refuse_infinity([feature.name])
        most = _LENGTH_BINS if feature.part == "length" else int(np.clip(rows / 16, 32, 256))
        return choose_bins(feature.name, values, labels.weights, most)

    grid = Grid(tuple(map_threads(axis_of, features)))
    texts = [WeightedTokens((own.name,), own, np.zeros(GROUPS), unit) for own in sources]

    def cells_on(grid: Grid, rows: float) -> WeightedCells:
        names = tuple(own.feature for own in grid.axes)
        weights, offsets = np.zeros((len(grid.parts), len(VIEWS))), np.zeros(labels.classes)
        return WeightedCells(names, grid, weights, rows, unit, offsets, bool(texts))

    if len(grid.axes) > 1 and settings.pairs:
        sampled = cells_on(grid, float(labels.totals.sum() * unit))
        with one_blas_thread():
            grid = Grid(grid.axes, _choose_pairs([sampled, *texts], batch, labels, settings.pairs))
    return cells_on(grid, rows), *texts


def _share_of_originals(batch: Batch, labels: Labels) -> float:
    """Copies tell no more than their original, so counts are scaled down to the observations."""
    shared, each = find_copies(batch, labels)
    if not shared.any():
        return 1.0
    weights = labels.row_weights
    apparent = weights.sum() if are_repeats(weights) else batch.rows
    return round(float((weights / each).sum() / apparent), 9)  # whatever the order of the sum


def _features(
    schema: Schema, settings: Settings, batch: Batch
) -> tuple[list[Feature], list[TokenSource]]:
    if is_sparse(batch.block):
        if settings.columns:
            raise DataError("a sparse matrix is read as counts. To give `columns`, pass it dense.")
        return [], [Columns(schema.names)]
    # A date's bins hold its year already, and are safe for dates later than any in training.
    features = [feature for feature in schema.features.values() if feature.part != "year"]
    return (
        [feature for feature in features if feature.kind != "text"],
        [Text(feature.name, PHRASES) for feature in features if feature.kind == "text"],
    )


def _choose_pairs(
    families: list[Family], batch: Batch, labels: Labels, most: int
) -> tuple[Pair, ...]:
    labels = labels.among(labels.totals > 0)
    if labels.classes < 2:
        return ()
    stats = [family.summarize(batch, labels) for family in families]
    evidence = Evidence.of(families, stats, labels.totals, batch, labels, most)
    design, examples = (
        Design(evidence, spare=2 * min(most, len(evidence.cells) ** 2)),
        evidence.examples,
    )
    pairs: tuple[Pair, ...] = ()
    a_round = max(_PAIRS_A_ROUND, -(-most // _ROUNDS))
    for remaining in reversed(range(_ROUNDS)):
        scores = class_scores(design.columns, design.refit(), examples)
        chances, loss = chances_and_loss(scores, examples.codes, examples.influence)
        found = find_pairs(
            evidence, design.features, chances, loss, min(a_round, most - len(pairs))
        )
        pairs += tuple(found)
        if not found or not remaining or len(pairs) == most:
            break
        cells = replace(evidence.families[0], grid=Grid(evidence.families[0].grid.axes, pairs))
        stats = [cells.summarize(batch, labels), *evidence.stats[1:]]
        evidence = Evidence([cells, *families[1:]], stats, examples)
        design.add_pairs(evidence)
    return pairs
