"""The target's cells as classes."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from decimal import Decimal
from typing import Any

import numpy as np

from pusu.core.batch import Coded
from pusu.core.limits import MAX_CLASSES
from pusu.core.parsing.numerals import parse_numeral
from pusu.core.parsing.values import category_of
from pusu.core.schema import Column, Label, Schema
from pusu.core.spelling import category_key
from pusu.core.wording import counted, listed, shown
from pusu.errors import DataError, notify
from pusu.io.cells import Cells, encode, recode
from pusu.io.frames import as_table
from pusu.io.series import as_cells, is_series
from pusu.io.table import Table
from pusu.kernels.arrays import is_sparse
from pusu.preprocessing.diagnostics import parting_advice

_WHOLE = re.compile(r"([+-]?(?:0|[1-9][0-9]{0,99}))(?:[.,]0{1,2}|\.0+)?")
_FEW_GRADES = 10  # a file's labels may be grades such as 1.5, while there are no more than this


def raw_labels(table: Table, target_name: str) -> Coded:
    """Return the target's cells as they are; -1 where one is empty."""
    coded = encode(table.cells(table.find(target_name)), target_name, table.locate)
    return recode(coded, [None if value == "" else value for value in coded.values])


def as_labels(y: Any) -> tuple[Coded, np.dtype[Any], str | None]:
    """Return the values of labels that were passed apart, the dtype of `classes_`, and a name."""
    cells, name = _one_column(y)
    coded = encode(cells, name or "y")
    given = getattr(y, "dtype", None)
    if isinstance(y, np.ndarray) and y.dtype.kind in "US":
        return coded, y.dtype, name
    if cells.holds("biufmM"):
        return coded, cells.values.dtype, name
    types = set(map(type, coded.values))
    if not (isinstance(given, np.dtype) and given.kind == "O"):
        if types in ({bool}, {float}) or (types == {str} and isinstance(y, list | tuple)):
            return coded, np.array(coded.values).dtype, name
        if types == {int} and (dtype := np.array(coded.values).dtype).kind in "iu":
            return coded, dtype, name
    return coded, np.dtype(object), name


def _one_column(y: Any) -> tuple[Cells, str | None]:
    if y is None:
        raise DataError("training requires y to be passed, but the target y is None.")
    if is_sparse(y):
        raise DataError("y is sparse, but labels must be one dense column.")
    if is_series(y):
        name = getattr(y, "name", None)
        return as_cells(y), None if name is None or name == "" else str(name)
    if hasattr(y, "columns"):
        table = as_table(y)
        if len(table.names) == 1:
            return table.cells(table.names[0]), table.names[0]
        shape: tuple[int, ...] = (table.rows, len(table.names))
    elif isinstance(y, list | tuple | range) and not (y and np.ndim(y[0])):
        if y and isinstance(y[0], np.generic):
            y = [_item(value) for value in y]
        return as_cells(y), None
    else:
        array = np.array(y, dtype=object) if isinstance(y, list | tuple) else np.asanyarray(y)
        shape = array.shape
        if shape[1:] in ((), (1,)) and shape:
            column = array.reshape(-1) if type(array) is not np.matrix else np.ravel(array)
            return as_cells(column.tolist() if isinstance(y, list | tuple) else column), None
    raise DataError(f"y should be a 1d array of labels, but its shape is {shape}.")


def _item(value: Any) -> Any:
    return value.item() if isinstance(value, np.number | np.bool_ | np.str_) else value


def settle_labels(
    raw_counts: Mapping[Any, float], schema: Schema, *, from_text: bool, known: Sequence[Label] = ()
) -> dict[Any, Label | None]:
    """Return the class of each raw label, or None where it means that there is no label."""
    target = schema.target
    exact = {label: label for label in known}
    spelled: dict[str, list[Label]] = {}
    for label in exact:
        spelled.setdefault(_key(label, target), []).append(label)

    settled: dict[Any, Label | None] = {}
    fresh: dict[Any, float] = {}
    for raw, count in raw_counts.items():
        alike = spelled.get(_key(raw, target), []) if spelled else []
        if not from_text:
            alike = [label for label in alike if isinstance(label, str) != isinstance(raw, str)]
        if raw in exact:
            settled[raw] = exact[raw]
        elif len(alike) == 1:
            settled[raw] = alike[0]
        elif (from_text or target.missing) and category_of(raw, target.missing) is None:
            settled[raw] = None
        else:
            fresh[raw] = count

    if marked := [raw for raw, label in settled.items() if label is None and category_of(raw)]:
        rows = counted(int(sum(raw_counts[raw] for raw in marked)), "row")
        notify(
            f"In the target {target.name!r}, {listed(marked)} is read as no label ({rows}). "
            "If it is a class, give --missing ''."
        )
    if from_text:
        return settled | _of_text(fresh, target, list(exact))
    return settled | {raw: raw for raw in fresh}


def _key(label: Any, target: Column) -> str:
    text = category_of(label) or ""
    whole = _WHOLE.fullmatch(text)
    if whole:
        return str(int(whole[1]))
    # With --keep-case, the versions 1.1 and 1.10 are two classes.
    if target.keep_case and parse_numeral(text):
        return text
    return category_key(text, target.keep_case)


def _of_text(counts: Mapping[Any, float], target: Column, known: Sequence[Label]) -> dict[Any, Any]:
    """Return the classes of a text file's new labels: integers if all are whole, else strings."""
    texts = {raw: category_of(raw) or "" for raw in counts}
    if not any(isinstance(label, str) for label in known):
        rows = sum(counts.values())
        distinct = len(set(texts.values()))
        if all(map(_WHOLE.fullmatch, texts.values())):
            if not known and distinct > max(100, rows / 2):
                raise _continuous_error(target.name, f"{distinct:,} different numbers")
            return {raw: int(_key(raw, target)) for raw in counts}
        if known:  # the stray word is then the only label that fails to match
            return {
                raw: int(_key(raw, target)) if _WHOLE.fullmatch(text) else text
                for raw, text in texts.items()
            }
        _doubt_strays(counts, texts, target.name)
        numerals = [numeral for numeral in map(parse_numeral, texts.values()) if numeral]
        fractions = [n.value(".") for n in numerals if not n.value(".").is_integer()]
        many = distinct > min(_FEW_GRADES, rows / 2)
        if fractions and many and len(numerals) >= 0.9 * len(texts):
            raise _continuous_error(target.name, f"fractions such as {fractions[0]:g}")
    return _commonest_spellings(counts, texts, target)


def _commonest_spellings(
    counts: Mapping[Any, float], texts: Mapping[Any, str], target: Column
) -> dict[Any, str]:
    """Return each raw label's class, which is named by the commonest of its spellings."""
    totals: Counter[str] = Counter()
    for raw, text in texts.items():
        totals[text] += int(counts[raw])
    commonest: dict[str, str] = {}
    for text in sorted(totals, key=lambda text: (-totals[text], text)):
        commonest.setdefault(_key(text, target), text)
    settled = {raw: commonest[_key(raw, target)] for raw in counts}
    spellings = Counter(settled.values())
    if merged := [raw for raw, label in settled.items() if raw != label and spellings[label] > 1]:
        one = merged[0]
        other = settled[merged[0]]
        exact = replace(target, keep_case=True)
        advice = parting_advice(_key(one, exact) != _key(other, exact))
        notify(
            f"In the target {target.name!r}, spellings of one class are read alike, such as "
            f"{shown(one)} as {shown(other)}. {advice}"
        )
    return settled


def _doubt_strays(counts: Mapping[Any, float], texts: Mapping[Any, str], name: str) -> None:
    """Give a notice of rare words among numeric labels, which would quietly become classes."""
    words = [raw for raw, text in texts.items() if not parse_numeral(text)]
    rows = int(sum(counts[raw] for raw in words))
    if words and rows <= 0.02 * sum(counts.values()):
        notify(
            f"The target {name!r} holds numbers, but also {listed(words)} ({counted(rows, 'row')})"
            f", so its classes are strings. If that is no class, give --missing {shown(words[0])}."
        )


def _continuous_error(name: str, holding: str) -> DataError:
    return DataError(
        f"Unknown label type: continuous. The target {name!r} holds {holding}, but a classifier "
        "needs classes. Choose another target, or cut this one into ranges."
    )


def check_labels(distinct_labels: Iterable[Label], name: str | None) -> None:
    labels = list(distinct_labels)
    name = name or "y"
    for label in labels:
        if isinstance(label, float | np.floating | Decimal):
            if not math.isfinite(label):
                raise DataError(f"the target {name!r} holds infinity or NaN, which is no class.")
            if label != int(label):
                raise _continuous_error(name, f"fractions such as {label:g}")
    if len(labels) > MAX_CLASSES:
        raise DataError(
            f"the target {name!r} has {len(labels):,} classes, but the limit is {MAX_CLASSES:,}. "
            "Is it an ID, or a continuous measurement?"
        )
    try:
        sorted(labels)
    except TypeError:
        examples = {type(label): label for label in labels}.values()
        raise DataError(
            f"Unknown label type: the target {name!r} mixes labels of types that cannot be "
            f"sorted, such as {listed(examples)}. Convert them to one type."
        ) from None
