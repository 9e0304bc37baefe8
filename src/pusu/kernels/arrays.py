"""Names for the arrays that pass between layers, and arithmetic that all of them need."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Floats: TypeAlias = NDArray[np.float64]
Codes: TypeAlias = NDArray[np.int32]
Indices: TypeAlias = NDArray[np.int64]
Flags: TypeAlias = NDArray[np.bool_]
Keys: TypeAlias = NDArray[np.uint64]

# A two-dimensional NumPy array, or a SciPy CSR matrix. SciPy is imported only on use.
Matrix: TypeAlias = Any


def is_sparse(matrix: object) -> bool:
    return hasattr(matrix, "tocsr")


def divide_or_zero(top: Any, bottom: Any) -> Floats:
    out = np.zeros(np.broadcast(top, bottom).shape)
    return np.divide(top, bottom, out=out, where=bottom != 0)


def log_or_minus_infinity(values: Any) -> Floats:
    with np.errstate(divide="ignore"):
        return np.log(values)


def log_sum_exp(values: Floats) -> Floats:
    """Return log(sum(exp(values))) over the last axis, which is kept. Values may be -inf."""
    top = values.max(axis=-1, keepdims=True)
    top[~np.isfinite(top)] = 0
    return top + log_or_minus_infinity(np.exp(values - top).sum(axis=-1, keepdims=True))


def starts_of(sizes: Any) -> Indices:
    """Return where each of consecutive runs of these sizes starts, and where the last ends."""
    starts = np.zeros(len(sizes) + 1, np.int64)
    np.cumsum(sizes, out=starts[1:])
    return starts


def softmax(scores: Floats) -> Floats:
    return np.exp(scores - log_sum_exp(scores))


def sums_at(places: Array, weights: Array | None, size: int) -> Floats:
    """Return the total weight at each place from 0 to below `size`."""
    return np.bincount(places, weights, size).astype(np.float64, copy=False)


def take_or_zero(values: Array, sources: Indices, axis: int) -> Array:
    """Return the slices at `sources` along an axis, with zeros where a source is -1."""
    if not values.shape[axis]:
        return np.zeros(np.insert(np.delete(values.shape, axis), axis, len(sources)), values.dtype)
    taken = values.take(sources, axis)
    np.moveaxis(taken, axis, 0)[np.flatnonzero(sources < 0)] = 0
    return taken


def scramble(keys: Keys) -> Keys:
    """Hash each key by SplitMix64, so that it looks random and depends on nothing else."""
    keys = keys + np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        keys ^= keys >> np.uint64(shift)
        keys *= np.uint64(factor)
    return keys ^ keys >> np.uint64(31)
