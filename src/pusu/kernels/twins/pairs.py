"""The kernels over tables of tokens by classes that hold only the pairs that occur.

A `table` has `starts`, `classes` and `values`: token t has the pairs from starts[t] to below
starts[t + 1], in order of class. A `matrix` is of texts by those tokens, as CSR.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from pusu.kernels.arrays import (
    Array,
    Codes,
    Flags,
    Floats,
    Indices,
    Keys,
    Matrix,
    starts_of,
    sums_at,
)
from pusu.kernels.flags import Cutting

FITS = 8  # that `fit_residuals` makes side by side
_PAIRS_AT_ONCE = 1 << 22


def _owners(starts: Indices) -> Indices:
    """Return, for each item of consecutive runs, the number of its run."""
    return np.repeat(np.arange(len(starts) - 1), np.diff(starts))


def _spans(firsts: Indices, sizes: Indices) -> Indices:
    """Return the ranges that begin at `firsts` and have these sizes, end to end."""
    starts = starts_of(sizes)
    return np.repeat(firsts - starts[:-1], sizes) + np.arange(starts[-1])


def find_keys(known: Keys, keys: Keys) -> Indices:
    """Return the place of each key among the sorted `known`, or -1."""
    if not len(known):
        return np.full(len(keys), -1, np.int64)
    places = np.searchsorted(known, keys)
    return np.where(known.take(places, mode="clip") == keys, places, -1)


def take_pairs(tables: Sequence[Any], places: Indices) -> tuple[Indices, Codes, Floats]:
    """Return the table of the tokens at `places` among those of all the tables. -1 gives none."""
    sizes = np.zeros(len(places), np.int64)
    sources = []
    for table, first in zip(tables, starts_of([len(t.starts) - 1 for t in tables]), strict=False):
        own = np.flatnonzero((places >= first) & (places < first + len(table.starts) - 1))
        firsts = table.starts[places[own] - first]
        sizes[own] = table.starts[places[own] - first + 1] - firsts
        sources.append((table, own, firsts))
    starts = starts_of(sizes)
    classes = np.empty(starts[-1], np.int32)
    values = np.empty(starts[-1])
    for table, own, firsts in sources:
        read = _spans(firsts, sizes[own])
        written = _spans(starts[own], sizes[own])
        classes[written] = table.classes[read]
        values[written] = table.values[read]
    return starts, classes, values


def count_pairs(
    matrix: Matrix, order: Indices, codes: Codes, weights: Floats | None
) -> tuple[Indices, Codes, Floats, Codes]:
    """Return the table of the weighted counts of some rows, and each token's occurrences there.

    `order` lists those rows, sorted by class.
    """
    sizes = np.diff(matrix.indptr)[order]
    places = _spans(matrix.indptr[order], sizes)
    rows = np.repeat(order, sizes)
    tokens = matrix.indices[places].astype(np.int64)
    amounts = matrix.data[places] * (1.0 if weights is None else weights[rows])
    pairs, pair_of_each = np.unique(tokens << 32 | codes[rows], return_inverse=True)
    return (
        starts_of(np.bincount(pairs >> 32, minlength=matrix.shape[1])),
        (pairs & 0xFFFFFFFF).astype(np.int32),
        sums_at(pair_of_each, amounts, len(pairs)),
        np.bincount(tokens, minlength=matrix.shape[1]).astype(np.int32),
    )


def add_pairs(matrix: Matrix, table: Any, scores: Floats) -> None:
    """Add the product of the matrix and the table to `scores`, which is texts by classes."""
    rows = _owners(matrix.indptr)
    step = max(_PAIRS_AT_ONCE // scores.shape[1], 1)
    for first in range(0, len(rows), step):
        some = slice(first, first + step)
        starts, classes, values = take_pairs([table], matrix.indices[some].astype(np.int64))
        owners = _owners(starts)
        np.add.at(scores, (rows[some][owners], classes), matrix.data[some][owners] * values)


def find_pairs(matrix: Matrix, table: Any, wanted: Codes) -> Codes:
    """Return, for each occurrence and each of its text's `wanted` classes, the place of that pair.

    A pair that the table lacks has the place after the last.
    """
    known = _owners(table.starts) << 32 | table.classes
    asked = matrix.indices.astype(np.int64)[:, None] << 32 | wanted[_owners(matrix.indptr)]
    places = find_keys(known.view(np.uint64), asked.ravel().view(np.uint64))
    return np.where(places < 0, len(known), places).astype(np.int32).reshape(asked.shape)


def fit_residuals(
    matrix: Matrix, rivals: Codes, weights: Array, visits: Indices, variances: Array
) -> Array:
    """Return residuals r, as pairs by fits, by dual coordinate ascent from 0.

    Each fit minimises Σ_i weight_i loss(Σ_t x_it r_t) + Σ r² / (2 variance), where the loss is
    sparsemax's: max over shares p of (p - y)·scores - |p|²/2 + 1/2.

    `rivals` is occurrences by rival classes, as `find_pairs` gives it, with the text's own class
    first. `weights` is texts by fits, and `visits` lists the texts in the order of their steps.

    At the optimum r = variance Σ_i weight_i x_i (y_i - p_i). A step solves for one text's p.
    """
    residuals = np.zeros_like(variances)
    width = rivals.shape[1]
    outcome = np.eye(width, 1, dtype=np.float32)
    errors = np.zeros((matrix.shape[0], width, FITS), np.float32)  # y - p
    starts = matrix.indptr.tolist()
    all_amounts = matrix.data.astype(np.float32)
    for row in visits.tolist():
        pairs = rivals[starts[row] : starts[row + 1]]
        amounts = all_amounts[starts[row] : starts[row + 1]]
        shape = len(pairs), width * FITS
        prior = variances.take(pairs, 0).reshape(shape)
        current = residuals.take(pairs, 0).reshape(shape)
        curvatures = (amounts**2 @ prior).reshape(width, FITS) * weights[row]
        goals = (amounts @ current).reshape(width, FITS) + curvatures * (outcome - errors[row])

        # p = max(goal - level, 0) / (1 + curvature), at the level where p sums to 1.
        gives = 1 / (1 + curvatures)
        above = goals[:, None] >= goals  # for each rival, those that have a share if it has
        slopes = (above * gives[:, None]).sum(axis=0)
        level = (((above * (gives * goals)[:, None]).sum(axis=0) - 1) / slopes).max(axis=0)
        new_errors = outcome - np.maximum(goals - level, 0) * gives

        step = ((new_errors - errors[row]) * weights[row]).ravel()
        residuals[pairs] = (current + amounts[:, None] * prior * step).reshape(-1, width, FITS)
        errors[row] = new_errors
    return residuals


class TextPlan(NamedTuple):
    """A term's evidence from a text, as plain arrays. With n known tokens, for class k:

    words    = Σ_t weight_t log(1 + count_tk scale_k) + residual_tk, over sqrt(n + 1) if damped
    familiar = words + n per_known_k + by_length_k
    evidence = kept familiar + (1 - kept) unfamiliar_k, or blank_k if there is no token
    """

    cutting: Cutting
    roles: Array
    runs: Sequence[tuple[Keys, Any]]  # sorted keys with their table; the later override
    scales: Floats
    weights: Floats  # by a key's last two bits, and by band
    bands: Floats  # a token's band is the number of these at or below its count times `unit`
    unit: float
    residuals: tuple[Keys, Any]
    fitted: Flags  # by class; the others get the mean of these classes' residuals
    damped: bool
    per_known: Floats
    edges: Floats  # a text's bin is the number of these at or below its length
    by_length: Floats
    bounds: Sequence[float]  # on the share of known tokens, between which `kept` goes from 0 to 1
    unfamiliar: Floats
    blank: Floats


# It adds the evidence of a normalised text, which had so many bytes, to one row of scores.
TextScorer: TypeAlias = Callable[[bytes, int, Floats], None]


def text_scorer(plan: TextPlan) -> TextScorer | None:
    """Return a quick way to score one text. NumPy has none but to score it as a batch."""
    return None
