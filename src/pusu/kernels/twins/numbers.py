"""The kernels over numbers. Those that return an int return the `Flag`s that they met."""

import numpy as np

from pusu.kernels.arrays import Array, Codes, Floats, Indices, Matrix
from pusu.kernels.flags import Flag


def clean_counts(values: Array, threshold: float) -> tuple[Floats, int]:
    """Return floats with NaN as 0, and the `Flag`s. A threshold other than NaN binarises them."""
    values = np.asarray(values, np.float64)
    met = 0
    if not (values.min(initial=0) >= 0 and values.max(initial=0) < np.inf):
        met = (
            Flag.NEGATIVE * bool((values < 0).any())
            | Flag.MISSING * bool(np.isnan(values).any())
            | Flag.INFINITE * bool(np.isinf(values).any())
        )
    if not np.isnan(threshold):
        return (values > threshold).astype(np.float64), met
    return (np.where(np.isnan(values), 0, values) if met & Flag.MISSING else values), met


def _shares(codes: Codes, weights: Floats | None, classes: int) -> Floats:
    """Return each row's weight, or 0 if it has no class."""
    return np.where((codes >= 0) & (codes < classes), 1.0 if weights is None else weights, 0)


def _by_class(codes: Codes, weights: Floats | None, classes: int) -> dict[int, Indices]:
    rows = np.flatnonzero(_shares(codes, weights, classes))
    rows = rows[np.argsort(codes[rows], kind="stable")]
    found, starts = np.unique(codes[rows], return_index=True)
    return dict(zip(found.tolist(), np.split(rows, starts[1:]), strict=False))


@np.errstate(invalid="ignore", over="ignore")
def sum_moments(matrix: Array, codes: Codes, weights: Floats | None, classes: int) -> Floats:
    """Return by class and column: weight, first value, and sum and squares of offsets from it."""
    sums = np.zeros((4, classes, matrix.shape[1]))
    sums[1] = np.nan
    for code, rows in _by_class(codes, weights, classes).items():
        values = matrix[rows].astype(np.float64)
        present = ~np.isnan(values)
        shift = values[present.argmax(axis=0), np.arange(values.shape[1])]
        away = np.where(present, values - shift, 0)
        share = present if weights is None else present * weights[rows, None]
        sums[:, code] = share.sum(0), shift, (share * away).sum(0), (share * away**2).sum(0)
    return sums


@np.errstate(invalid="ignore", over="ignore")
def sum_dense(
    matrix: Array, codes: Codes, weights: Floats | None, threshold: float, sums: Floats
) -> int:
    """Add each row to its class's row of `sums`."""
    values, met = clean_counts(matrix, threshold)
    for code, rows in _by_class(codes, weights, len(sums)).items():
        sums[code] += (values[rows] * (1 if weights is None else weights[rows, None])).sum(axis=0)
    return met


@np.errstate(invalid="ignore", over="ignore")
def add_quadratic(
    matrix: Array, mean: Floats, scale: Floats, offset: Floats, floor: float, scores: Floats
) -> Indices | None:
    """Add offset - ((x - mean) * scale)², but return the rows where no class is above `floor`."""
    found = np.empty(scores.shape)
    present = ~np.isnan(matrix)
    for code in range(len(mean)):
        cells = offset[code] - ((matrix - mean[code]) * scale[code]) ** 2
        found[:, code] = cells.sum(axis=1, where=present)
    near = (found > floor).any(axis=1)
    scores[near] += found[near]
    return None if near.all() else np.flatnonzero(~near)


@np.errstate(invalid="ignore", over="ignore")
def add_dense(matrix: Array, slope: Floats, threshold: float, scores: Floats) -> int:
    """Add the product with `slope`, which is columns by classes."""
    values, met = clean_counts(matrix, threshold)
    scores += values @ slope
    return met


def is_malformed(matrix: Matrix) -> bool:
    starts, stored = matrix.indptr, min(len(matrix.indices), len(matrix.data))
    if starts[0] < 0 or starts[-1] > stored or (starts[1:] < starts[:-1]).any():
        return True
    used = matrix.indices[starts[0] : starts[-1]]
    return bool(len(used) and (used.min() < 0 or used.max() >= matrix.shape[1]))


def _clean_sparse(
    matrix: Matrix, threshold: float, rows: Indices | None = None
) -> tuple[Matrix, int]:
    from scipy.sparse import csr_array

    used = slice(matrix.indptr[0], matrix.indptr[-1])
    values = np.asarray(matrix.data[used], np.float64)
    clean = csr_array((values, matrix.indices[used], matrix.indptr - used.start), matrix.shape)
    clean = clean if rows is None else clean[rows]
    clean.data, met = clean_counts(clean.data, threshold)
    return clean, met


@np.errstate(invalid="ignore", over="ignore")
def sum_sparse(
    matrix: Matrix,
    rows: Indices,
    starts: Indices,
    weights: Floats | None,
    threshold: float,
    sums: Floats,
) -> int:
    """Add rows[starts[k]:starts[k + 1]] to sums[k]."""
    from scipy.sparse import csr_array

    rows = rows[starts[0] : starts[-1]]
    if is_malformed(matrix) or ((rows < 0) | (rows >= matrix.shape[0])).any():
        return Flag.MALFORMED
    clean, met = _clean_sparse(matrix, threshold, rows)
    shares = np.ones(len(rows)) if weights is None else weights[rows]
    members = csr_array((shares, np.arange(len(rows)), starts - starts[0]), (len(sums), len(rows)))
    sums += (members @ clean).toarray()
    return met


@np.errstate(invalid="ignore", over="ignore")
def add_sparse(matrix: Matrix, slope: Floats, threshold: float, scores: Floats) -> int:
    """Add the product with `slope`, which is columns by classes."""
    if is_malformed(matrix):
        return Flag.MALFORMED
    clean, met = _clean_sparse(matrix, threshold)
    scores += clean @ slope
    return met


def find_repeats(matrix: Matrix) -> tuple[int, bool]:
    """Return the `Flag`s, and whether any cell is stored twice."""
    if is_malformed(matrix):
        return Flag.MALFORMED, False
    rows = np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr))
    cells = rows * matrix.shape[1] + matrix.indices[matrix.indptr[0] : matrix.indptr[-1]]
    return 0, len(np.unique(cells)) < len(cells)


def table_rows(cells: Array, starts: Indices) -> tuple[Indices, int]:
    """Return each cell's row in a table: the last row if it is outside its column's range."""
    below, beyond = cells < 0, cells >= np.diff(starts)
    inside = (cells >= 0) & ~beyond
    kept = np.where(inside, cells, 0)
    whole = kept.astype(np.int64)
    met = (
        Flag.NEGATIVE * bool(below.any())
        | Flag.BEYOND * bool(beyond.any())
        | Flag.INFINITE * bool(np.isinf(cells).any())
        | Flag.FRACTION * bool((whole != kept).any())
    )
    return np.where(inside, starts[:-1] + whole, starts[-1]), met


def count_cells(
    cells: Array, starts: Indices, codes: Codes, weights: Floats | None, counts: Floats
) -> int:
    """Add each row's weight to its cells, in its class's column of `counts`."""
    rows, met = table_rows(cells, starts)
    classes = counts.shape[1]
    shares = np.repeat(_shares(codes, weights, classes), cells.shape[1])
    places = rows * classes + codes.clip(0, classes - 1)[:, None]
    counts += np.bincount(places.ravel(), shares, counts.size).reshape(counts.shape)
    return met


@np.errstate(invalid="ignore", over="ignore")
def add_lookups(cells: Array, starts: Indices, table: Floats, scores: Floats) -> int:
    """Add each cell's row of the table to its row of `scores`."""
    rows, met = table_rows(cells, starts)
    for column in rows.T:
        scores += table[column]
    return met


def sum_by_bin(bins: Codes, starts: Indices, values: Floats, sums: Floats) -> None:
    """Add each row of `values` to its bin's row of `sums`, in every term. `bins` is terms by rows.

    This is the transpose of `add_lookups`: the last row of `sums` takes the rows with no bin.
    """
    from scipy.sparse import csc_array

    places = table_rows(bins.T, starts)[0] % len(sums)
    row_starts = np.arange(len(places) + 1) * len(bins)
    indicators = (np.ones(places.size), places.ravel(), row_starts)
    sums += csc_array(indicators, shape=(len(sums), len(places))) @ values


def find_bins(values: Floats, edges: Floats, bins: Codes) -> int:
    """Write each value's bin: the number of edges at or below it, or one past those for NaN."""
    bins[:] = np.where(np.isnan(values), len(edges) + 1, np.searchsorted(edges, values, "right"))
    return Flag.INFINITE * bool(np.isinf(values).any())


@np.errstate(invalid="ignore", over="ignore")
def softmax(scores: Floats) -> int:
    """Take the softmax in place, and count the rows with no finite maximum, which become NaN."""
    scores -= scores.max(axis=1, keepdims=True)
    np.exp(scores, out=scores)
    scores /= scores.sum(axis=1, keepdims=True)
    return int(np.isnan(scores[:, 0]).sum())


def spread_row(values: Floats, add: bool, scores: Floats) -> None:
    """Set each row of `scores` to `values`, or add them to it."""
    scores[:] = scores + values if add else values


def average_softmax(
    bins: Codes, unknown: Array, logs: Floats, moments: Floats, scores: Floats
) -> None:
    """Replace each row of scores by its probabilities, averaged over a mixture's components.

    The row's `bins` choose the rows of `logs` that sum to its log posterior. Its `unknown` terms'
    `moments` (terms, classes + 1, components) sum to each class's mean, and a variance v. Dividing
    by sqrt(1 + π v / 8) is MacKay's (1992) average over a normal logit.
    """
    step = (1 << 16) // (logs.shape[1] * max(moments.shape[1], bins.shape[1])) + 1
    for rows in (slice(start, start + step) for start in range(0, len(scores), step)):
        posterior, sums = logs[bins[rows]].sum(axis=1), np.tensordot(unknown[rows], moments, 1)
        logits = (scores[rows, :, None] + sums[:, :-1]) / np.sqrt(1 + np.pi / 8 * sums[:, -1:])
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        softmax(posterior)
        scores[rows] = np.einsum("rck,rk->rc", odds, posterior / odds.sum(axis=1))
