"""Whether a decoded model is sound: each field of its type, and each piece fitting the others."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import fields, is_dataclass
from functools import cache
from types import UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

import numpy as np

from pusu.core.batch import Batch, Coded, Labels
from pusu.core.family import Summary
from pusu.core.fitted import Fitted
from pusu.core.schema import Positions, Schema
from pusu.core.stats import TokenCounts
from pusu.core.terms import Curve, Term, Words
from pusu.core.text import Columns
from pusu.errors import quietly
from pusu.kernels import Strings
from pusu.tuned.anchoring import AnchoredBins
from pusu.tuned.ceiling import Ceiling
from pusu.tuned.text import WeightedTokens, WeightedWords
from pusu.tuned.unknowns import AveragingLookup

_hints: Callable[[type], dict[str, Any]] = cache(get_type_hints)


def check_fields(record: Any) -> None:
    """Refuse a record with a field that is not of its declared type."""
    for field in fields(record):
        if not _is_of(getattr(record, field.name), _hints(type(record))[field.name]):
            raise ValueError(f"a field {field.name!r} is not of its type")


def _is_of(value: Any, hint: Any) -> bool:
    """Return whether a value is of the type that an annotation states."""
    origin = get_origin(hint)
    arguments = get_args(hint)
    if hasattr(origin, "__value__"):  # NumPy's alias of an array, by the type of its items
        return _is_array_of(value, arguments[0])
    if origin in (Union, UnionType):
        return any(_is_of(value, choice) for choice in arguments)
    if origin is Literal:
        return isinstance(value, str) and value in arguments
    if origin is np.ndarray:
        (item,) = get_args(arguments[1])
        return _is_array_of(value, item)
    if origin is Mapping:
        return isinstance(value, dict) and all(_is_of(v, arguments[1]) for v in value.values())
    if origin is tuple and Ellipsis not in arguments:
        sized = isinstance(value, tuple) and len(value) == len(arguments)
        return sized and all(map(_is_of, value, arguments))
    if origin in (tuple, Sequence):
        if isinstance(value, Positions):
            return arguments[0] is str
        return isinstance(value, tuple) and all(_is_of(item, arguments[0]) for item in value)
    if hint is float:
        return isinstance(value, int | float)
    return hint is Any or isinstance(value, origin or hint)


def _is_array_of(value: Any, item: Any) -> bool:
    return isinstance(value, np.ndarray) and (item is Any or value.dtype == item)


def check_whole(fitted: Any) -> Fitted:
    """Put a model through what later calls will do, so that a flaw shows now.

    Its terms must have the shapes that its statistics give, and all must fit its classes.
    """
    if not isinstance(fitted, Fitted):
        raise ValueError("it holds no model")
    classes = len(set(fitted.classes))
    schema = fitted.schema
    ruled = [rule.name for rule in schema.rules.values()]
    if ruled != list(schema.rules) or (ruled and not set(ruled) <= set(schema.names)):
        raise ValueError("its columns do not fit each other")
    if {(len(fitted.labels),), fitted.baseline.shape, fitted.summary.weights.shape} != {(classes,)}:
        raise ValueError("its classes do not fit its counts")
    _check_token_tables(fitted)
    with quietly(), np.errstate(all="ignore"):
        row = _probe(schema)
        by_class: list[Any] = [fitted.summary, *fitted.families]
        taken = [part.take_classes(np.arange(classes)) for part in by_class]
        summary = fitted.summary
        terms = _terms_of_the_counts(fitted)
        sound = (
            summary.rows > 0
            and (summary.weights >= 0).all()
            and fitted.settings.classic == (fitted.tuning is None)
            and list(_shapes([taken, terms])) == list(_shapes([by_class, fitted.terms]))
            and all(map(_has_its_columns, fitted.terms))
            and _rest_is_sound(fitted)
            and np.isfinite(fitted.probabilities(row)).all()
        )
        if not sound:
            raise ValueError("its parts do not fit each other")
        summary.merge(Summary.of(fitted.families, row, Labels(np.zeros(1, np.int32), classes)))
    return fitted


def _terms_of_the_counts(fitted: Fitted) -> tuple[Term, ...]:
    """Return terms of the shapes that the statistics give. Anchored tables need no estimate."""
    terms: list[Term] = []
    for family, stats in fitted.parts:
        if isinstance(family, AnchoredBins):
            shape = family.layout.table_size, len(fitted.classes)
            if {family.table.shape, family.counts.shape} != {shape}:
                raise ValueError("its tables do not fit its bins")
            table = stats.layout.taken_from(family.layout, family.table)
            terms.append(family.term(stats, table, family.base))
        else:
            terms.append(family.estimate(stats))
    return fitted.with_terms(fitted.baseline, terms).terms


def _check_token_tables(fitted: Fitted) -> None:
    """Check every token, of which a trial row would reach only a few."""
    counts = {stats for stats in fitted.summary.stats if isinstance(stats, TokenCounts)}
    counts |= {term.counts for term in fitted.terms if isinstance(term, Words)}
    for stats in counts:
        stats.check()
    parts = [*fitted.families, *fitted.terms]
    texts = [part for part in parts if isinstance(part, WeightedTokens | WeightedWords)]
    for residuals in {text.residuals for text in texts}:
        residuals.table.check()


def _rest_is_sound(fitted: Fitted) -> bool:
    """Check what a trial row may not reach: the mixture, the score counts and missing shares."""
    for mixture in (term.mixture for term in fitted.terms if isinstance(term, AveragingLookup)):
        components = len(mixture.class_counts)
        if mixture.counts.shape != (mixture.starts[-1], components):
            return False
        if mixture.class_counts.shape != (components, len(fitted.classes)):
            return False
    if (recalibration := fitted.recalibration) is not None:
        by_class = {shape for shape in _shapes(recalibration) if isinstance(shape, tuple)}
        if by_class != {fitted.baseline.shape} or not recalibration.slope > 0:
            return False
    scores = fitted.score_counts
    if scores and (scores.counts.ndim != 1 or len(scores.counts) < 2):
        return False
    learned = fitted.reference.learned_scores if fitted.reference else ()
    if scores and any(each.counts.shape != scores.counts.shape for each in learned):
        return False
    return all(0 <= rule.missing_share <= 1 for rule in fitted.schema.rules.values())


def _has_its_columns(term: Term) -> bool:
    """Return whether a term that reads a matrix's columns as tokens knows no others."""
    if not (isinstance(term, Words) and isinstance(term.source, Columns)):
        return True
    return bool((term.counts.vocabulary.keys >> np.uint64(2) < len(term.source.names)).all())


def _shapes(value: Any) -> Iterator[object]:
    """Yield the type of each record in a value, and the size of each array and list of names.

    How many knots a curve has, and which classes have a ceiling, is left out: another release may
    estimate those differently, and must still open the file.
    """
    if isinstance(value, np.ndarray):
        yield value.shape
    elif isinstance(value, Positions | tuple) and value and isinstance(value[0], str):
        yield len(value)
    elif isinstance(value, tuple | list):
        for item in value:
            yield from _shapes(item)
    elif isinstance(value, Curve):
        shape = value.heights.shape
        yield shape[1:], shape[:1] == value.knots.shape, len(value.knots) > 1
    elif is_dataclass(value) and not isinstance(value, Ceiling):
        yield type(value)
        yield from _shapes([getattr(value, field.name) for field in fields(value)])


def _probe(schema: Schema) -> Batch:
    """Return one row that any distribution can read."""
    cells: dict[str, Any] = {
        "number": np.ones(1),
        "category": Coded(np.full(1, -1, np.int32), ()),
        "text": Strings.of(["a"]),
    }
    features = {f.name: cells[f.kind] for rule in schema.rules.values() for f in rule.features}
    return Batch(1, features, np.ones((1, len(schema.names))), schema.names)
