"""A user's labels, probabilities and weights, checked once and made into Forecasts."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from pusu.core.schema import Label
from pusu.core.wording import listed
from pusu.errors import DataError, DataTypeError
from pusu.kernels import encode_numbers
from pusu.kernels.arrays import Codes, Floats
from pusu.metrics.forecasts import Forecasts

_SUM_TOLERANCE = 0.02  # probabilities that were printed to two decimals still pass


def read_forecasts(
    y: Any, p: Any, labels: Iterable[Label] | None, pos_label: Label, sample_weight: Any
) -> Forecasts:
    codes, seen = _encode(y)
    probabilities = _read_probabilities(p, len(codes))
    if labels is not None:
        classes = _read_labels(labels)
    else:
        classes = _column_names(p, seen) or _infer_classes(seen, pos_label, probabilities)
    columns = {label: column for column, label in enumerate(classes)}
    for label in seen:
        if label not in columns:
            raise DataError(f"y holds {label!r}, which is not among the labels {listed(classes)}.")
    if pos_label is not None and pos_label not in classes:
        raise DataError(f"pos_label is {pos_label!r}, but the classes are {listed(classes)}.")
    positive = None if pos_label is None else classes.index(pos_label)
    codes = np.array([columns[label] for label in seen], np.int32)[codes]
    probabilities = _column_per_class(probabilities, classes, positive)
    if sample_weight is None:
        return Forecasts(codes, probabilities, None, positive, classes=classes)
    weights = _read_weights(sample_weight, len(codes))
    kept = slice(None) if weights.all() else weights > 0
    return Forecasts(codes[kept], probabilities[kept], weights[kept], positive, classes=classes)


def _encode(y: Any) -> tuple[Codes, list[Label]]:
    # A list goes by its objects: NumPy would turn [1, "a"] into strings and round large integers.
    cells = np.asarray(y) if hasattr(y, "__array__") else y
    if isinstance(cells, np.ndarray):
        if cells.ndim != 1 and cells.shape[1:] != (1,):
            raise DataError(f"y has the shape {cells.shape}, but must be one label for each row.")
        cells = cells.ravel()
    if isinstance(cells, np.ndarray) and cells.dtype.kind in "iubf":
        codes, distinct = encode_numbers(cells)
        seen = distinct.tolist()
    else:
        codes, seen = _encode_objects(cells)
    if not len(codes):
        raise DataError("y is empty: there is nothing to score.")
    if codes.min() < 0:
        raise DataError(f"y[{codes.argmin()}] is missing. Leave out the rows that have no label.")
    return codes, seen


def _encode_objects(cells: Any) -> tuple[Codes, list[Label]]:
    try:
        is_text = isinstance(cells, np.ndarray) and cells.dtype.kind in "US"
        cells = cells.tolist() if is_text else list(cells)
        codes = dict.fromkeys(cells, -1)
    except TypeError:
        raise DataTypeError("y must be a sequence that holds one label for each row.") from None
    seen = [label for label in codes if not _is_missing(label)]
    codes.update({label: code for code, label in enumerate(seen)})
    return np.fromiter(map(codes.__getitem__, cells), np.int32, len(cells)), seen


def _is_missing(label: Label) -> bool:
    try:
        return label is None or bool(label != label)
    except TypeError:  # pandas' NA refuses to be true or false
        return True


def _read_labels(labels: Any) -> list[Label]:
    is_plain = isinstance(labels, np.ndarray) and labels.dtype.kind not in "mM"
    classes = labels.tolist() if is_plain else list(labels)
    if len(set(classes)) < len(classes):
        raise DataError(f"labels names a class twice: {listed(classes)}.")
    return classes


def _column_names(p: Any, seen: list[Label]) -> list[Label]:
    """Return the columns of a frame, if they are named for the labels."""
    names = list(getattr(p, "column_names", getattr(p, "columns", ())))
    return names if len(names) == len(seen) > 1 and set(names) == set(seen) else []


def _infer_classes(seen: list[Label], pos_label: Label, probabilities: Floats) -> list[Label]:
    width = probabilities.shape[1] if probabilities.ndim == 2 else 0
    if len(seen) == 1 and width <= 2:
        (only,) = seen
        if width == 1 and pos_label in (None, only) and (probabilities == 1).all():
            return seen  # as a model of one class predicts
        if pos_label is not None and width < 2:
            return [object(), only] if only == pos_label else [only, pos_label]
        if only in (-1, 0, 1):
            return [0, only] if only == 1 else [only, 1]
        raise DataError(
            f"y holds only {only!r}, so it is unclear which class p is for. Name both in labels."
        )
    try:
        return sorted(seen)
    except TypeError:
        raise DataTypeError(
            f"The labels {listed(seen)} cannot be sorted. Give their order in labels."
        ) from None


def _read_numbers(values: Any, name: str) -> Floats:
    try:
        return np.asarray(values, np.float64)
    except (TypeError, ValueError) as error:
        raise DataTypeError(f"{name} must be an array of numbers: {error}") from None


def _read_probabilities(p: Any, rows: int) -> Floats:
    values = _read_numbers(p, "p")
    if values.ndim not in (1, 2) or len(values) != rows or not values.size:
        raise DataError(
            f"p has the shape {values.shape}, but must have a row for each of y's {rows:,} labels."
        )
    if not (values.min() >= 0 and values.max() <= 1):
        place = np.argwhere(~((values >= 0) & (values <= 1)))[0].tolist()
        raise DataError(f"p{place} is {values[tuple(place)]}, but a probability is from 0 to 1.")
    return values


def _column_per_class(values: Floats, classes: list[Label], positive: int | None) -> Floats:
    values = values.reshape(len(values), -1)
    if values.shape[1] == 1 and len(classes) == 2:
        both = [1 - values[:, 0], values[:, 0]]
        return np.array(both[::-1] if positive == 0 else both).T
    if values.shape[1] != len(classes):
        raise DataError(
            f"p has {values.shape[1]} column(s), but the classes are {len(classes)}: "
            f"{listed(classes)}. Give a column for each class, and name them all in labels."
        )
    sums = np.einsum("ij->i", values)
    row = np.abs(sums - 1).argmax()
    if abs(sums[row] - 1) > _SUM_TOLERANCE:
        raise DataError(f"p[{row}] adds up to {sums[row]:.6g}, but each row must add up to 1.")
    return values


def _read_weights(sample_weight: Any, rows: int) -> Floats:
    weights = _read_numbers(sample_weight, "sample_weight")
    if weights.shape != (rows,):
        raise DataError(f"sample_weight has the shape {weights.shape}, but y has {rows:,} labels.")
    usable = np.isfinite(weights) & (weights >= 0)
    if not usable.all():
        row = usable.argmin()
        raise DataError(
            f"sample_weight[{row}] is {weights[row]}, but a weight must be finite and 0 or more."
        )
    if not weights.any():
        raise DataError("Every sample_weight is zero: there is nothing to score.")
    return weights
