"""Evidence that is calculated. No product overflows or underflows, since PostgreSQL would raise."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

import numpy as np

from pusu.core.batch import Batch
from pusu.core.terms import Curve, Linear, Quadratic
from pusu.core.terms.base import LARGEST_EVIDENCE
from pusu.export.dialect import Dialect, chain
from pusu.export.inputs import Inputs
from pusu.export.layout import case
from pusu.export.lookups import SqlEvidence
from pusu.kernels.arrays import Floats, Indices

_NEGLIGIBLE = 1e-60
_LARGEST_ROOT = 1e153  # of a product that stays finite
_LARGEST_VALUE = 1e300


def _bounded(dialect: Dialect, value: str, low: float, high: float) -> str:
    """Its size within these bounds, but with its sign. Zero and NULL stay as they are."""
    return f"sign({value}) * {dialect.clamp(f'abs({value})', low, high)}"


def _limits(factors: Floats, largest: float) -> tuple[float, float]:
    """The sizes of a value whose products with these factors are not negligible, nor too large."""
    most = max(float(abs(factors).max()), 1 / _LARGEST_VALUE)
    return _NEGLIGIBLE / most, min(largest / most, _LARGEST_VALUE)


def _flushed(values: Floats, least: float) -> Floats:
    return np.where(abs(values) < least, 0.0, values)


def linear_evidence(term: Linear, inputs: Inputs) -> Iterator[SqlEvidence]:
    dialect, counting, counts = inputs.dialect, term.counting, []
    for name in term.names:
        value = inputs.number(name)
        if not counting.allows_negative:
            inputs.refuse(f"{value} < 0")
        if not counting.allows_missing:
            inputs.refuse(f"{value} IS NULL")
        if counting.threshold is None:
            count = _bounded(dialect, value, _NEGLIGIBLE, LARGEST_EVIDENCE)
        else:
            above = f"CAST({value} > {dialect.number(counting.threshold)} AS INTEGER)"
            count = f"CAST({above} AS DOUBLE PRECISION)"
        counts.append(inputs.steps.define("cells", "count", count, name))
    yield from map(SqlEvidence, term.names, _lines(term, counts, dialect))
    if term.veto is not None:
        never, vetoes = dialect.number(-math.inf), []
        for lines in zip(*_lines(term.veto, counts, dialect), strict=True):
            own = list(filter(None, lines))
            vetoes.append(case([(f"{chain('+', own)} > 0", never)], "0") if own else "")
        yield SqlEvidence("ruled out by a zero count", vetoes)


def _lines(term: Linear, counts: Sequence[str], dialect: Dialect) -> list[list[str]]:
    """By column and class."""

    def line(count: str, slope: float, offset: float) -> str:
        plus = f" + {dialect.number(offset)}" if offset else ""
        return f"coalesce({count} * {dialect.number(slope)}{plus}, 0)" if slope or offset else ""

    slopes = _flushed(term.slope.values, _NEGLIGIBLE**2)
    offsets = np.zeros_like(slopes) if term.offset is None else term.offset.values
    return [
        [line(count, *own) for own in zip(slopes[:, at], offsets[:, at], strict=True)]
        for at, count in enumerate(counts)
    ]


def _piece(inputs: Inputs, value: str, edges: Floats, name: str) -> str:
    sql = case([(f"{value} IS NULL", "1")], inputs.dialect.bin_of(value, edges, 1))
    return inputs.steps.define("cells", "piece", sql, name)


def _away(inputs: Inputs, value: str, centre: str, limits: tuple[float, float]) -> str:
    dialect, define = inputs.dialect, inputs.steps.define
    finite = dialect.clamp(value, -_LARGEST_VALUE, _LARGEST_VALUE)
    away = define("cells", "distance", case([(f"{value} IS NOT NULL", f"{finite} - {centre}")]))
    return define("cells", "away", _bounded(dialect, away, *limits))


def curve_evidence(term: Curve, inputs: Inputs) -> Iterator[SqlEvidence]:
    dialect, value = inputs.dialect, inputs.number(term.name)
    # The first piece comes twice: below its knot, another class has the best slope.
    pieces = np.append(0, np.arange(len(term.slopes)))
    heights, slopes = term.heights[pieces], term.slopes[pieces]
    best = np.append(slopes[0].argmin(), slopes[1:].argmax(axis=1))[:, None]
    heights, slopes = (own - np.take_along_axis(own, best, 1) for own in (heights, slopes))
    slopes = _flushed(slopes, _NEGLIGIBLE * abs(slopes).max())
    piece = _piece(inputs, value, term.knots[:-1], term.name)
    knot = dialect.pick_exactly(term.knots[pieces], piece)
    away = _away(inputs, value, knot, _limits(slopes, LARGEST_EVIDENCE))
    yield SqlEvidence(
        term.name,
        [
            f"coalesce({dialect.pick(height, piece)} + {away} * {dialect.pick(slope, piece)}, 0)"
            for height, slope in zip(heights.T, slopes.T, strict=True)
        ],
    )


def quadratic_evidence(term: Quadratic, inputs: Inputs) -> Iterator[SqlEvidence]:
    """Against the class that fits best, as in `Quadratic`, so that far values keep their digits."""
    dialect, define = inputs.dialect, inputs.steps.define
    for at, name in enumerate(term.names):
        value = inputs.number(name)
        if term.log:
            inputs.refuse(f"{value} <= 0")
            value = define("cells", "log", case([(f"{value} > 0", f"ln({value})")]), name)
        limits = _limits(term.scale[:, at], _LARGEST_ROOT)
        means = _flushed(term.mean[:, at], limits[0])
        scales, offsets = term.scale[:, at], term.offset[:, at]
        alone = Quadratic([name], means[:, None], scales[:, None], offsets[:, None])
        edges, best = _best_classes(alone)
        piece = _piece(inputs, value, edges, name)
        mean = define("cells", "mean", dialect.pick_exactly(means[best], piece))
        scale = define("cells", "scale", dialect.pick_exactly(scales[best], piece))
        away, by_class = _away(inputs, value, mean, limits), []
        for own in zip(means, scales, offsets, strict=True):
            own_mean, own_scale, offset = map(dialect.number, own)
            shift = f"({mean} - {own_mean}) * {own_scale}"
            gap, total = (f"({away} * ({own_scale} {sign} {scale}) + {shift})" for sign in "-+")
            found = dialect.clamp(
                f"{offset} - {gap} * {total}", -LARGEST_EVIDENCE, LARGEST_EVIDENCE
            )
            by_class.append(case([(f"{away} IS NULL", "0")], found))
        yield SqlEvidence(name, by_class)


def _best_classes(term: Quadratic) -> tuple[Floats, Indices]:
    """Of a term of one column: where the best class changes, and which it is in each stretch."""

    def best_at(values: Floats) -> Indices:
        return term.evidence(Batch.of_matrix(values[:, None], term.names))[:, 0].argmax(axis=1)

    far = 10.0 ** np.arange(-100, 140, 2)
    points: Floats = np.unique(np.concatenate([-far, far, term.mean[:, 0]]))
    best = best_at(points)
    # A class that is nearly the best serves as well, so the edges need not be exact.
    for _ in range(40):
        changes = np.flatnonzero(np.diff(best)) + 1
        middles = (points[changes - 1] + points[changes]) / 2
        points, best = (
            np.insert(points, changes, middles),
            np.insert(best, changes, best_at(middles)),
        )
    changes = np.flatnonzero(np.diff(best)) + 1
    return points[changes], best[np.append(0, changes)]
