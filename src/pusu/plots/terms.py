"""A term's profile, cut down to what a plot can hold."""

from __future__ import annotations

import re
from dataclasses import dataclass

import numpy as np

from pusu.core.fitted import Fitted
from pusu.core.grids.scale import Scale, date_of_days
from pusu.core.parsing.dates import MONTHS, WEEKDAYS
from pusu.explain.evidence import class_log_odds, floored, log_baseline
from pusu.explain.profiles import Profile
from pusu.kernels.arrays import Floats, Indices, softmax
from pusu.plots.style import COLOURS

_CALENDAR = MONTHS + WEEKDAYS
_FEW_CLASSES = 4
_BAND = 1.645  # standard errors, for 90%


@dataclass(frozen=True)
class PlottedTerm:
    """A profile for the few classes that it says most about."""

    name: str
    scales: tuple[Scale, ...]
    classes: list[object]
    shares: Floats  # bins by classes
    log_odds: Floats  # bins by classes, each against the rest; finite, but maybe huge
    margins: Floats  # half the width of their 90% band; NaN where it is not known
    mass: Floats  # the share of all rows in each bin
    leading: int  # the class to draw where there is room for one
    is_binary: bool

    @classmethod
    def of(cls, fitted: Fitted, profile: Profile) -> PlottedTerm:
        weights = fitted.summary.weights
        baseline = log_baseline(fitted)
        moves = (profile.shares * np.maximum(profile.evidence, 0)).sum(axis=0) * weights
        codes = np.arange(len(weights))
        if fitted.event is not None:  # it comes last, and so leads
            codes = np.roll(codes, 1 - fitted.classes.index(fitted.event))
        elif len(codes) > len(COLOURS):
            codes = np.sort(np.argsort(-moves, kind="stable")[:_FEW_CLASSES])
        log_odds = np.stack(
            [class_log_odds(profile.evidence, baseline, int(at)) for at in codes], axis=1
        )
        return cls(
            profile.name,
            profile.scales,
            [fitted.classes[code] for code in codes],
            profile.shares[:, codes],
            log_odds,
            _margins(profile, baseline, codes),
            profile.shares @ weights / weights.sum(),
            1 if len(weights) == 2 else int(moves[codes].argmax()),
            len(weights) == 2,
        )

    @property
    def band(self) -> Floats:
        """The low and the high end of the log odds, as (2, bins, classes)."""
        return np.array([self.log_odds - self.margins, self.log_odds + self.margins])

    @property
    def curves(self) -> list[int]:
        """The classes whose evidence is drawn. Of two, one mirrors the other."""
        return [self.leading] if self.is_binary else list(range(len(self.classes)))


def _margins(profile: Profile, baseline: Floats, codes: Indices) -> Floats:
    """Return the margin of each of these classes' log odds against the rest, as bins by classes.

    The variance is the class's own, plus Σ share² × variance over its rivals.
    """
    margins = np.full((len(profile.evidence), len(codes)), np.nan)
    if profile.errors is None or profile.kind != "column" or len(baseline) < 2:
        return margins
    variances = np.square(profile.errors())
    scores = floored(profile.evidence) + floored(baseline)
    for at, code in enumerate(codes):
        rivals = softmax(np.delete(scores, code, axis=1))
        with np.errstate(invalid="ignore"):  # a class that is ruled out may have no finite error
            of_rivals = (np.square(rivals) * np.delete(variances, code, axis=1)).sum(axis=1)
        margins[:, at] = _BAND * np.sqrt(variances[:, code] + of_rivals)
    return np.where(np.isfinite(margins), margins, np.nan)


def commonest(mass: Floats, most: int) -> Indices:
    """Return the bins that hold most rows, in their own order. None is empty."""
    bins = np.sort(np.argsort(-mass, kind="stable")[:most])
    return bins[mass[bins] > 0]


def _natural(label: str) -> tuple[int, float]:
    if label in _CALENDAR:
        return 0, _CALENDAR.index(label)
    return (1, float(label)) if re.fullmatch(r"-?[0-9]+(\.[0-9]+)?", label) else (2, 0)


def in_order(scale: Scale, bins: Indices) -> Indices:
    """Put months, weekdays and numerals in their own order, which is not the alphabet's."""
    if scale.edges is not None:
        return bins
    return np.array(sorted(bins, key=lambda at: _natural(scale.labels[at])), np.int64)


def show_edges(scale: Scale, edges: Floats) -> list[str]:
    """Spell edges with no more digits than it takes to tell them well apart."""
    if scale.is_date:
        whole = np.diff(edges).min(initial=np.inf) >= 2
        return [date_of_days(np.ceil(edge) if whole else edge)[:16] for edge in edges]
    enough = (n for n in range(3, 16) if len({f"{edge:.{n}g}" for edge in edges}) == len(edges))
    digits = next(enough, 16) + 1
    return [f"{x:,.0f}" if 10**digits <= abs(x) < 1e11 else f"{x:.{digits}g}" for x in edges]
