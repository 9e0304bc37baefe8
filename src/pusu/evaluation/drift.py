"""Whether new rows are like those of training, judged without their labels."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import betainc, chdtrc, expit, ndtr, ndtri

from pusu.core.batch import Batch
from pusu.core.fitted import Fitted
from pusu.core.grids.scale import range_labels
from pusu.core.stats import g_statistic
from pusu.core.wording import counted, listed, share, shown
from pusu.errors import DataError
from pusu.evaluation.verdict import Tone, Verdict
from pusu.evaluation.watches import Watch, WordWatch, tenths, watches_of
from pusu.io import Table
from pusu.kernels import one_blas_thread, row_chunks
from pusu.kernels.arrays import Floats, divide_or_zero, sums_at
from pusu.metrics.sample import Reservoir
from pusu.preprocessing import ParseDiagnostics, read_batch

_FALSE_ALARMS = 0.01  # the chance that any column of unchanged rows passes one kind of test
_LARGE_PSI = 0.1  # the usual line between a stable population and one to look into
_LARGE_FACTOR, _LARGE_STEP = 3, 0.01  # for the share of one group
_MOST_PROBABILITIES = 1 << 19  # that are kept for the classes' shares
_WEIGHTED = (
    "The model counted its rows by their weights, and these rows count once each. Where the "
    "weights favoured a class or a segment, rows like those of training seem to have changed."
)
_FEW_ROWS, _FEW_CLASSES = 100, 50
_MOST_CLASSES = 500  # whose shares get an interval, which takes a matrix of classes by classes


@dataclass(frozen=True)
class Shift:
    """One distribution then and now, as rows in each group."""

    labels: Sequence[str]
    then: Floats
    now: Floats

    @property
    def shares(self) -> tuple[Floats, Floats]:
        return self.then / self.then.sum(), self.now / self.now.sum()

    @property
    def bars(self) -> list[tuple[str, float, float]]:
        """Each group that holds rows, with its share then and now."""
        return [bar for bar in zip(self.labels, *self.shares, strict=True) if bar[1] or bar[2]]

    @property
    def psi(self) -> float:
        """The population stability index: the sum of (now - then) log(now / then)."""
        floor = 0.5 / max(self.then.sum(), self.now.sum())
        then, now = (np.maximum(shares, floor) for shares in self.shares)
        return float((now - then) @ np.log(now / then))

    def is_large(self, level: float) -> bool:
        """Return whether the whole or one group has changed by much, and by more than chance."""
        table = np.column_stack([self.then, self.now])
        statistic = g_statistic(table, table.sum(axis=0) / table.sum())
        freedom = max(np.count_nonzero(table.any(axis=1)) - 1, 1)
        if self.psi >= _LARGE_PSI and chdtrc(freedom, statistic) < level:
            return True
        sides = (self.then, self.then.sum()), (self.now, self.now.sum())
        rose, fell = _has_jumped(*sides[0], *sides[1]), _has_jumped(*sides[1], *sides[0])
        return bool(min(rose.min(), fell.min()) < level / len(table))


def _has_jumped(before: Any, of_before: float, after: Any, of_after: float) -> Floats:
    """Return the binomial p-value of each rise in a share, or 1 where the rise is not large."""
    low, high = before / of_before, after / of_after
    large = (high >= _LARGE_FACTOR * low) & (high >= low + _LARGE_STEP)
    return np.where(large, betainc(after + 1e-9, before + 1, of_after / (of_before + of_after)), 1)


@dataclass(frozen=True)
class ColumnDrift:
    """`missing`, `unseen` and `out_of_range` are shares of the new rows."""

    name: str
    psi: float
    missing: float
    missing_then: float
    unseen: float
    out_of_range: float
    drifted: bool
    shift: Shift
    change: str  # the largest, in words


@dataclass(frozen=True)
class DriftFindings:
    rows: int
    columns: Sequence[ColumnDrift]
    scores: Shift | None  # None where the model has not kept those of training
    classes: Shift  # their estimated shares now, against those of training
    share_errors: Floats | None  # the standard errors of those estimates, where they are known
    score_name: str
    weighted: bool  # the rows of training had weights

    @property
    def share_intervals(self) -> Floats | None:
        """The 95% interval of each class's estimated share, as classes by ends."""
        if self.share_errors is None:
            return None
        margins = np.outer(self.share_errors, ndtri([0.025, 0.975]))
        return (self.classes.shares[1][:, None] + margins).clip(0, 1)

    @property
    def drifted(self) -> list[ColumnDrift]:
        """The columns that have moved, the furthest first."""
        return sorted((c for c in self.columns if c.drifted), key=lambda column: -column.psi)

    @property
    def method(self) -> str:
        return counted(self.rows, "row")

    @property
    def verdict(self) -> Verdict:
        scores, names = self.scores, [column.name for column in self.drifted]
        moved = scores is not None and scores.psi >= _LARGE_PSI and scores.is_large(_FALSE_ALARMS)
        changed = self._changed_class()
        tone: Tone = "bad" if names else "doubtful" if moved or changed is not None else "good"
        if names:
            verb = "has" if len(names) == 1 else "have"
            headline = f"{counted(len(names), 'column')} {verb} drifted: {listed(names)}."
        elif moved:
            headline = "The scores have drifted, though no single column has."
        elif changed is not None:
            headline = "The classes' shares seem to have changed, though no column has drifted."
        elif self.columns:
            headline = "No column has drifted."
        else:
            headline = "The model's columns cannot be judged."
        found = [f"{shown(column.name)}: {column.change}." for column in self.drifted[:10]]
        found += [self._about_scores(moved), self._about_shares(changed)]
        if self.rows < _FEW_ROWS:
            found.append(f"With {self.method}, only a very large change can be told.")
        if self.weighted and tone != "good":
            headline += " The weights of training may be the cause."
            return Verdict("doubtful", headline, found, [_WEIGHTED])
        return Verdict(tone, headline, found, [])

    def _changed_class(self) -> int | None:
        """Return the class whose share has most surely changed, if beyond chance."""
        if self.share_errors is None:
            return None
        then, now = self.classes.shares
        errors = divide_or_zero(abs(now - then), self.share_errors)
        at, tests = (errors.argmax(), len(now)) if len(now) > 2 else (then.argmin(), 1)
        return int(at) if 2 * ndtr(-errors[at]) < _FALSE_ALARMS / tests else None

    def _about_scores(self, moved: bool) -> str:
        if self.scores is None:
            return "This model has not kept its scores from training, so they are not judged."
        state = "have drifted" if moved else "are like those of training"
        if not moved and self.scores.psi >= _LARGE_PSI:
            state = "differ from those of training by no more than chance"
        return f"The scores {state} (PSI {self.scores.psi:.2f})."

    def _about_shares(self, changed: int | None) -> str:
        if self.drifted:
            return (
                "The classes' estimated shares hold only if each class still looks as it did. "
                "A changed unit or code makes them wrong."
            )
        if self.share_errors is None:
            return "The classes' estimated shares have no interval, so a change may be chance."
        if changed is None:
            return "The classes' estimated shares show no change beyond chance."
        then, now = (share(shares[changed]) for shares in self.classes.shares)
        label = shown(self.classes.labels[changed])
        return f"The estimated share of {label} has gone from {then} to {now}, beyond chance."

    def to_dict(self) -> dict[str, Any]:
        keys = "name", "psi", "missing", "missing_then", "unseen", "out_of_range", "drifted"
        then, now, intervals = (
            None if by_class is None else dict(zip(self.classes.labels, by_class, strict=True))
            for by_class in (*self.classes.shares, self.share_intervals)
        )
        return {
            "rows": self.rows,
            "columns": [{key: getattr(column, key) for key in keys} for column in self.columns],
            "score_psi": self.scores and self.scores.psi,
            "class_shares": now,
            "class_share_intervals": intervals,
            "class_shares_then": then,
        }


class _Tallies:
    """What is kept of the rows as they stream by."""

    def __init__(self, fitted: Fitted) -> None:
        self.fitted, self.watches, self.rows = fitted, watches_of(fitted), 0
        self.by_watch: list[Any] = [0] * len(self.watches)
        self.outside = np.zeros(fitted.fences.bounds.shape)
        self.scores: Any = 0
        weights = fitted.summary.weights
        self.present = np.flatnonzero(weights)
        self.classes = tuple(fitted.classes[at] for at in self.present)
        self.before = weights[self.present] / weights.sum()  # the classes' shares in training
        # Of the probabilities.
        self.sample = Reservoir(max(_MOST_PROBABILITIES // max(len(self.classes), 8), 1000))

    def add(self, batch: Batch) -> None:
        found = self.fitted.probabilities(batch)[:, self.present]
        self.rows += batch.rows
        self.by_watch = [
            t + w.tally(batch) for t, w in zip(self.by_watch, self.watches.values(), strict=True)
        ]
        self.outside += self.fitted.fences.count_outside(batch)
        if reference := self.fitted.score_counts:
            self.scores += reference.count(found)
        self.sample.add(found)


def monitor(fitted: Fitted, tables: Iterable[Table]) -> DriftFindings:
    """Hold a stream of rows against the model's counts."""
    tallies, diagnostics = _Tallies(fitted.without_priors()), ParseDiagnostics()
    for table in tables:
        batch = read_batch(table, fitted.schema, diagnostics, learning=False)
        for rows in row_chunks(batch.rows, max((1 << 19) // max(len(fitted.classes), 8), 64)):
            if (chunk := batch[rows]).rows:
                tallies.add(chunk)
    if not tallies.rows:
        raise DataError("there are no rows to monitor.")
    diagnostics.missing.clear()  # the findings tell of those
    diagnostics.report_prediction(fitted.schema)
    shares, errors = np.zeros(len(fitted.classes)), None
    with one_blas_thread():
        shares[tallies.present] = _class_shares(tallies)
        if fitted.tuning is not None and len(tallies.classes) <= _MOST_CLASSES:
            errors = np.zeros(len(shares))
            errors[tallies.present] = _share_errors(tallies, shares[tallies.present])
    name = "the highest probability" if fitted.event is None else f"P({fitted.event})"
    return DriftFindings(
        tallies.rows,
        _judge_columns(tallies),
        _score_shift(tallies),
        Shift([str(label) for label in fitted.classes], fitted.summary.weights, shares),
        errors,
        name,
        not np.isclose(fitted.summary.weights.sum(), fitted.summary.rows, 1e-9, 0),
    )


def _judge_columns(tallies: _Tallies) -> list[ColumnDrift]:
    fences, level = tallies.fitted.fences, _FALSE_ALARMS / max(len(tallies.watches), 1)
    sides = zip(tallies.outside, fences.most_outside, strict=True)
    outside, unfenced = dict(zip(fences.names, sides, strict=True)), (np.zeros(2), np.zeros(2))
    return [
        _judge(name, watch, tally, *outside.get(name, unfenced), level)
        for (name, watch), tally in zip(tallies.watches.items(), tallies.by_watch, strict=True)
    ]


def _judge(
    name: str, watch: Watch, tally: Floats, outside: Floats, most_outside: Floats, level: float
) -> ColumnDrift:
    shift = Shift(watch.labels, watch.then.sum(axis=1), watch.now(tally))
    (then, now), before, rows = shift.shares, shift.then.sum(), shift.now.sum()
    deviations, errors = watch.mean_shift(tally)
    moved = deviations**2 >= _LARGE_PSI and 2 * ndtr(-abs(errors)) < level
    strayed = _has_jumped(most_outside * before, before, outside, rows).min() < level
    far, shifted = outside.sum() / rows, shift.is_large(level)
    if strayed:
        change = f"{share(far, 0)} of its values lie far outside those of training"
    elif moved and not shifted:
        change = f"its mean has moved by {deviations:+,.1f} standard deviations"
    else:
        at = int(np.abs(np.sqrt(now) - np.sqrt(then)).argmax())
        group = {len(now) - 2: "unseen values", len(now) - 1: "blanks"}.get(at)
        steps = f"from {share(then[at])} to {share(now[at])}"
        change = f"the share of {group or shown(shift.labels[at])} has gone {steps}"
    drifted = bool(moved or strayed or shifted)
    psi = shift.psi + deviations**2  # the latter is the PSI of two normals of one variance
    return ColumnDrift(name, psi, now[-1], then[-1], now[-2], far, drifted, shift, change)


def _score_shift(tallies: _Tallies) -> Shift | None:
    reference = tallies.fitted.score_counts
    if reference is None or reference.classes != tallies.classes:
        return None
    # Left-out scores scatter around those of new rows, which matters where many rows share one.
    steps = np.arange(len(tallies.scores))
    kernel = np.exp(-0.5 * ((steps[:, None] - steps) / 2) ** 2)
    then, now = (kernel / kernel.sum(axis=0) @ c for c in (reference.counts, tallies.scores))
    if tallies.fitted.event == tallies.classes[0]:  # the counts are of the other class's log odds
        then, now = then[::-1], now[::-1]
    groups = tenths(then)
    ends = [share(end) for end in expit(reference.edges[np.flatnonzero(np.diff(groups))])]
    return Shift(range_labels(ends), *(sums_at(groups, c, len(ends) + 1) for c in (then, now)))


def _class_shares(tallies: _Tallies) -> Floats:
    """Estimate the shares on the assumption that each class looks as it did."""
    before, watches = tallies.before, tallies.watches.values()
    counted_alone = watches and not any(isinstance(watch, WordWatch) for watch in watches)
    if tallies.fitted.tuning is None and counted_alone and len(before) <= _FEW_CLASSES:
        return _matching_shares(tallies, before)
    return _likeliest_shares(tallies.sample.result()[0], before)


def _likeliest_shares(probabilities: Floats, before: Floats) -> Floats:
    """Find the most likely shares by EM (Saerens, Latinne and Decaestecker, 2002).

    One more row of the old shares keeps a model that tells little from giving all to one class.
    """
    ratios, shares = probabilities / before, before
    for _ in range(1000):
        counts = shares * (1 / (ratios @ shares) @ ratios) + before
        shares, last = counts / counts.sum(), shares
        if np.abs(shares - last).max() < 1e-6:
            break
    return shares


def _share_errors(tallies: _Tallies, shares: Floats) -> Floats:
    """Return the standard errors of the likeliest shares, from their Fisher information.

    The model's probabilities have an error of their own, which is that of as many rows as it
    learned from. A classic model's are too sure to give the information.
    """
    ratios = tallies.sample.result()[0] / tallies.before
    gradients = ratios / (ratios @ shares)[:, None]
    inverse = np.linalg.inv(gradients.T @ gradients + np.diag(1 / tallies.before))
    variances = inverse.diagonal() - inverse.sum(axis=1) ** 2 / inverse.sum()  # the shares sum to 1
    return np.sqrt(variances.clip(0) * (1 + len(ratios) / tallies.fitted.summary.rows))


def _matching_shares(tallies: _Tallies, before: Floats) -> Floats:
    """Find the mix of the classes' counts that is nearest to the new rows' by least squares.

    A classic model is too sure of itself for its probabilities to be used.
    """
    from scipy.optimize import nnls

    pairs = [
        w.equations(t) for w, t in zip(tallies.watches.values(), tallies.by_watch, strict=True)
    ]
    # The old shares settle what the columns leave open, as a prior of deviation 1 / classes.
    noise = np.sqrt(1 / tallies.rows + 1 / tallies.fitted.summary.rows)
    pull, whole = np.eye(len(before)) * len(before) * noise, np.full(len(before), 1e3)
    matrix = np.vstack([*(by_class[:, tallies.present] for by_class, _ in pairs), pull, whole])
    shares = nnls(matrix, np.concatenate([*(now for _, now in pairs), pull @ before, whole[:1]]))[0]
    return shares / shares.sum() if shares.any() else before
