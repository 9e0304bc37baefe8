"""Formulas as an ONNX graph. A value is the name of a tensor: rows by entries, or a constant."""

from __future__ import annotations

import itertools
import math
import re
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np

from pusu.core.fitted import Fitted
from pusu.core.formula import Average
from pusu.core.grids import Levels
from pusu.core.parsing.values import Notation, category_of, missing_values
from pusu.core.schema import Column, Schema
from pusu.core.spelling import TRUTH_AND_DIGIT
from pusu.core.wording import shown
from pusu.errors import DataError, PusuError
from pusu.export import onnx_strings
from pusu.export.answer import answer_of
from pusu.export.printer import Printer
from pusu.kernels.arrays import Array, Floats

try:
    from onnx import ModelProto, NodeProto, TensorProto, ValueInfoProto, helper, numpy_helper
except ImportError:
    raise PusuError('ONNX needs the extra onnx: in a clone, run pip install ".[onnx]".') from None

_BOOL = TensorProto.BOOL
_DOUBLE = TensorProto.DOUBLE
_STRING = TensorProto.STRING
_LEAST_PROBABILITY = 1e-300  # keeps its log finite
_KEYS_OF_A_PATTERN = 255  # so that 8 bits count them, and a pattern stays within RE2's memory
_ML = "ai.onnx.ml"
_OPSETS = {"": 20, _ML: 4}
_OPERATORS = {
    "+": "Add",
    "-": "Sub",
    "*": "Mul",
    "/": "Div",
    "<": "Less",
    "<=": "LessOrEqual",
    ">": "Greater",
    "=": "Equal",
    "is_missing": "IsNaN",
    "ln": "Log",
    "sum": "ReduceSum",
    "max": "ReduceMax",
}


def to_onnx(fitted: Fitted) -> ModelProto:
    """Build a model with the outputs `probabilities` and `label`."""
    answer = answer_of(fitted, _refusal)
    printer = OnnxPrinter(fitted.schema)
    probabilities = printer.write(answer.probabilities)
    if printer.met_words and not fitted.schema.named:  # so the array was one of strings
        printer = OnnxPrinter(fitted.schema, _STRING)
        probabilities = printer.write(answer.probabilities)
    labels = _labels(fitted)
    position = printer.write(answer.prediction)
    position = printer.cases(printer.refused(), printer.constant(len(labels) - 1), position)
    label = printer.take(printer.tensor(labels), position)
    label_type = helper.np_dtype_to_tensor_dtype(labels.dtype)
    outputs = {
        "probabilities": (_DOUBLE, ["rows", len(fitted.classes)]),
        "label": (label_type, ["rows"]),
    }
    if taken := printer.inputs.keys() & outputs:
        raise _refusal(f"the column {shown(min(taken))} has the name of an output. Rename it.")
    for name, value in zip(outputs, (probabilities, label), strict=True):
        printer.nodes.append(helper.make_node("Identity", [value], [name]))
    graph = helper.make_graph(
        printer.nodes, "pusu", _declared(printer.inputs), _declared(outputs), printer.constants
    )
    opsets = [helper.make_opsetid(*opset) for opset in _OPSETS.items()]
    return helper.make_model_gen_version(graph, opset_imports=opsets, producer_name="pusu")


def _declared(tensors: Mapping[str, tuple[int, Any]]) -> list[ValueInfoProto]:
    return [helper.make_tensor_value_info(name, *form) for name, form in tensors.items()]


def _refusal(reason: str) -> DataError:
    return DataError(f"this model cannot be exported to ONNX: {reason}")


def _labels(fitted: Fitted) -> Array:
    """Return the classes in a type of ONNX, and then the label of a refused row."""
    labels = np.array(fitted.classes)
    if labels.dtype.kind == "i":
        return np.append(labels, min(labels.min(), 0) - 1)
    if labels.dtype.kind == "f":
        return np.append(labels, math.nan)
    if labels.dtype.kind == "b":
        return np.append(labels, False)
    return np.array([*map(str, fitted.classes), ""], object)


class OnnxPrinter(Printer[str]):
    """Every number is a double, a bin too."""

    def __init__(self, schema: Schema, array_type: int = _DOUBLE) -> None:
        super().__init__(schema)
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []
        self.inputs = _inputs(schema, array_type)
        self.met_words = False  # as the value of a category
        self._prefix = "_"
        self._serials = itertools.count()
        while any(name.startswith(self._prefix) for name in self.inputs):
            self._prefix += "_"
        self.axis = cache(lambda axis: self.tensor(np.array([axis], np.int64)))
        self._positions = {name: at for at, name in enumerate(schema.names)}
        self._numbers: dict[Sequence[str], str] = {}
        # This test is never true. It gives a row of the answer to each row of the input.
        first = next(iter(self.inputs))
        rows = self.node("Concat", self.node("Shape", first, end=1), self.axis(1), axis=0)
        self._refusals = [self.node("Expand", self.tensor(np.array(False)), rows)]

    def node(self, operator: str, *inputs: str, **attributes: Any) -> str:
        name = f"{self._prefix}{next(self._serials)}"
        arrays = {k: v for k, v in attributes.items() if isinstance(v, np.ndarray)}
        attributes |= {key: numpy_helper.from_array(array) for key, array in arrays.items()}
        self.nodes.append(helper.make_node(operator, inputs, [name], **attributes))
        return name

    def tensor(self, values: Array) -> str:
        name = f"{self._prefix}{next(self._serials)}"
        self.constants.append(numpy_helper.from_array(values, name))
        return name

    def _cells(self, columns: Sequence[str]) -> tuple[str, int]:
        """Return these columns of the input side by side, and their type."""
        if not self.schema.named:
            return self.columns("X", [self._positions[n] for n in columns]), self.inputs["X"][0]
        cells = [self.reshape(name, 1) for name in columns]
        return self.stack(*cells), self.inputs[columns[0]][0]

    def category(self, column: Column, axis: Levels, missing: int) -> str:
        cells, cell_type = self._cells([column.name])
        self.met_words |= not all(_is_number(v) or v in TRUTH_AND_DIGIT for v in axis.values)
        if cell_type == _STRING:
            return self._category_of_strings(cells, column, axis, missing)
        bins = {}
        for text in filter(_is_number, [*axis.bin_by_key, *axis.values, *column.missing]):
            value = category_of(float(text), column.missing, column.digits)
            bins[float(text)] = missing if value is None else axis.bin_of(value)
        present = self.match(cells, {cell: at for cell, at in bins.items() if at >= 0}, axis.size)
        return self.cases(self.apply("is_missing", cells), self.constant(missing), present)

    def _category_of_strings(self, cells: str, column: Column, axis: Levels, missing: int) -> str:
        """Look a string up as it is, and then match those that were not found with patterns."""
        exact = self.match(cells, {**axis.bin_by_value, "": missing}, -1)
        is_other = self.apply("<", exact, self.constant(0))
        others = self.cases(is_other, cells, self._string(""))
        keys = list(axis.bin_by_key)
        bins = self.constant(axis.size)
        for start in range(0, len(keys), _KEYS_OF_A_PATTERN):
            group = keys[start : start + _KEYS_OF_A_PATTERN]
            patterns = [onnx_strings.key_pattern(key, column, axis) for key in group]
            number = self._number_of_match(others, patterns)
            by_number = {at: axis.bin_by_key[key] for at, key in enumerate(group, 1)}
            bins = self.node("Min", bins, self.match(number, by_number, axis.size))
        is_marker = self.matches(cells, onnx_strings.marker_pattern(column))
        return self.cases(is_marker, self.constant(missing), is_other, bins, exact)

    def _number_of_match(self, cells: str, patterns: Sequence[str]) -> str:
        """Count which pattern matches, from 1, or give 0. Each bit of that takes one test."""
        bits = []
        for place in range(len(patterns).bit_length()):
            chosen = [pattern for at, pattern in enumerate(patterns, 1) if at >> place & 1]
            is_set = self.apply("double", self.matches(cells, onnx_strings.one_of(chosen)))
            bits.append(self.apply("*", is_set, self.constant(1 << place)))
        return self.node("Sum", *bits)

    def matches(self, cells: str, pattern: str) -> str:
        return self.node("RegexFullMatch", cells, pattern=pattern)

    def _string(self, text: str) -> str:
        return self.tensor(np.array(text, object))

    def _number_of_strings(self, column: Column) -> str:
        """Read plain numbers. A word is missing, and what only Python can read is infinite."""
        cells, _ = self._cells([column.name])
        is_numeral = self.matches(cells, onnx_strings.NUMERAL)
        value = self.apply("double", self.cases(is_numeral, cells, self._string("0")))
        branches = [(onnx_strings.marker_pattern(column), math.nan)]
        if column.decimal == ",":  # where 1.234 is over a thousand
            branches.append((r".*[0-9]\.[0-9]{3}\s*", math.inf))
        branches += [
            (onnx_strings.one_of(["(?i:true)"]), 1.0),
            (onnx_strings.one_of(["(?i:false)"]), 0.0),
        ]
        operands = []
        for pattern, result in branches:
            operands += [self.matches(cells, pattern), self.constant(result)]
        unreadable = self.matches(cells, onnx_strings.ONLY_FOR_PYTHON)
        otherwise = self.cases(unreadable, self.constant(math.inf), self.constant(math.nan))
        return self.cases(*operands, is_numeral, value, otherwise)

    def numbers(self, columns: Sequence[str]) -> str:
        if columns not in self._numbers:
            value, cell_type = self._cells(columns)
            if cell_type == _STRING:
                value = self.stack(
                    *(self._number_of_strings(self.schema.column(n)) for n in columns)
                )
            markers = [missing_values(Notation.of(self.schema.column(name))) for name in columns]
            for marker in sorted({marker for own in markers for marker in own}):
                by_column = np.array([marker if marker in own else math.nan for own in markers])
                marked = self.apply("=", value, self.constant(by_column))
                value = self.cases(marked, self.constant(math.nan), value)
            self._numbers[columns] = self.refusing(value, self.node("IsInf", value))
        return self._numbers[columns]

    def constant(self, value: float | Array) -> str:
        return self.tensor(np.array(value, np.float64).reshape(1, -1))

    def apply(self, function: str, *operands: str) -> str:
        if function in ("integer", "double"):
            return self.node("Cast", *operands, to=_DOUBLE)
        return self.node(_OPERATORS.get(function, function.title()), *operands)

    def unchecked(self, operator: str, left: str, right: str) -> str:
        return self.apply(operator, left, right)

    def clip(self, value: str, low: float, high: float) -> str:
        return self.node("Clip", value, *(self.tensor(np.array(float(end))) for end in (low, high)))

    def cases(self, *operands: str) -> str:
        value = operands[-1]
        for at in reversed(range(0, len(operands) - 1, 2)):
            value = self.node("Where", operands[at], operands[at + 1], value)
        return value

    def bin(self, value: str, edges: Floats) -> str:
        """Search with a balanced tree: its nodes are the edges, and then a leaf for each bin."""
        count = len(edges)
        nodes: list[tuple[int, int, int]] = []

        def grow(low: int, high: int) -> int:
            middle = (low + high) // 2
            node = count + low if low == high else middle
            at = len(nodes)
            nodes.append((node, 0, 0))
            if low < high:
                nodes[at] = node, grow(low, middle), grow(middle + 1, high)
            return node

        grow(0, count)
        ids, below, above = zip(*nodes, strict=True)
        bins = self.node(
            "TreeEnsembleRegressor",
            value,
            domain=_ML,
            n_targets=1,
            nodes_nodeids=ids,
            nodes_treeids=[0] * len(ids),
            nodes_featureids=[0] * len(ids),
            nodes_modes=["BRANCH_LT" if node < count else "LEAF" for node in ids],
            nodes_values_as_tensor=np.append(edges, 0.0).take(ids, mode="clip"),
            nodes_truenodeids=below,
            nodes_falsenodeids=above,
            target_nodeids=range(count, 2 * count + 1),
            target_treeids=[0] * (count + 1),
            target_ids=[0] * (count + 1),
            target_weights=[float(at) for at in range(count + 1)],
        )
        return self.apply("double", bins)

    def match(self, value: str, bins: Mapping[Any, int], otherwise: int) -> str:
        keys = list(bins) or [math.nan]
        tensors = {
            "keys_tensor": np.array(keys, object if isinstance(keys[0], str) else float),
            "values_tensor": np.array([bins.get(key, otherwise) for key in keys], np.int64),
            "default_tensor": np.array([otherwise], np.int64),
        }
        return self.apply("double", self.node("LabelEncoder", value, domain=_ML, **tensors))

    def take(self, table: str, position: str) -> str:
        return self.node("GatherND", table, self.node("Cast", position, to=TensorProto.INT64))

    def pick(self, position: str, table: Array, exactly: bool) -> str:
        return self.take(self.tensor(table.astype(np.float64)), position)

    def dot(self, vector: str, matrix: Floats) -> str:
        return self.node("MatMul", vector, self.tensor(matrix.astype(np.float64)))

    def total(self, names: Sequence[str], *parts: str) -> str:
        return self.node("Sum", *parts)

    def reduce(self, vector: str, how: str) -> str:
        if how == "argmax":
            return self.apply("double", self.node("ArgMax", vector, axis=1))
        return self.node(_OPERATORS[how], vector, self.axis(1))

    def named(self, value: str, stem: str, about: str | Sequence[str]) -> str:
        return value

    def refusing(self, value: str, condition: str) -> str:
        self._refusals.append(condition)
        return value

    def refused(self) -> str:
        """Test whether a row has met any of the conditions so far."""
        return self.any_of(self._refusals)

    def any_of(self, tests: Sequence[str]) -> str:
        met = self.reduce(self.apply("double", self.stack(*tests)), "max")
        return self.node("Cast", met, to=_BOOL)

    def unless_refused(self, value: str) -> str:
        return self.cases(self.refused(), self.constant(math.nan), value)

    def stack(self, *values: str) -> str:
        return self.node("Concat", *values, axis=1)

    def average_softmax(
        self, average: Average, wanted: str, known: str, positions: list[str], unknown: list[str]
    ) -> str:
        """Work out the wanted rows alone, as tensors of rows by classes by components."""
        terms, classes, components = average.means.shape
        rows = self.node("NonZero", self.node("Squeeze", wanted, self.axis(1)))
        rows = self.node("Transpose", rows)

        def of_wanted(value: str) -> str:
            return self.node("GatherND", value, rows)

        # Zeros give the log shares a row for each row, even where there is no informant.
        zeros = self.apply("*", self.apply("double", of_wanted(wanted)), self.constant(0))
        log_weights = [zeros, self.constant(average.log_shares)]
        for position, log_lifts in zip(positions, average.log_lifts, strict=True):
            log_weights.append(self.pick(of_wanted(position), log_lifts, True))
        weights = self.node("Softmax", self.node("Sum", *log_weights))

        flags = self.apply("double", of_wanted(self.stack(*unknown)))
        means = self.reshape(self.dot(flags, average.means.reshape(terms, -1)), classes, components)
        variances = self.dot(flags, np.pi / 8 * average.variances)
        spreads = self.apply("sqrt", self.apply("+", variances, self.constant(1)))
        logits = self.apply("+", means, self.reshape(of_wanted(known), classes, 1))
        logits = self.apply("/", logits, self.reshape(spreads, 1, components))

        by_component = self.node("Softmax", logits, axis=1)
        averaged = self.node("MatMul", by_component, self.reshape(weights, components, 1))
        averaged = self.clip(self.reshape(averaged, classes), _LEAST_PROBABILITY, math.inf)
        return self.node("ScatterND", known, rows, averaged)

    def columns(self, matrix: str, positions: Any) -> str:
        return self.node("Gather", matrix, self.tensor(np.array(positions, np.int64)), axis=1)

    def reshape(self, value: str, *shape_of_a_row: int) -> str:
        return self.node("Reshape", value, self.tensor(np.array([0, *shape_of_a_row], np.int64)))


def _inputs(schema: Schema, array_type: int) -> dict[str, tuple[int, list[Any]]]:
    """Return each input's type and shape by its name."""
    if not schema.named:
        return {"X": (array_type, ["rows", len(schema.names)])}
    if not schema.used_columns:
        raise _refusal("it uses no column, and so could not tell how many rows there are.")
    return {
        column.name: (_STRING if column.kind == "category" else _DOUBLE, ["rows"])
        for column in schema.used_columns
    }


def _is_number(text: str) -> bool:
    return re.fullmatch(r"-?[0-9]+(\.[0-9]+)?", text) is not None
