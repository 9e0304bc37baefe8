"""What a page for sharing may show of a column's values. A rare value may name one person."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from pusu.core.fitted import Fitted
from pusu.core.grids import Levels, Scale
from pusu.core.grids.scale import MISSING
from pusu.core.terms.description import RULED_OUT
from pusu.core.wording import counted
from pusu.explain.profiles import Profile, tabulations_of
from pusu.kernels.arrays import Flags, Floats, divide_or_zero

FEWEST_ROWS = 5
RARE_VALUES = "(rare values)"
_MOST_MEMBERS = 10  # of a group of values that is spelled out: nothing tells each one's rows


def rows_per_weight(fitted: Fitted) -> float:
    """Return how many people a weight of 1 stands for: 1 in a table of counts, less in a survey."""
    if (validation := fitted.validation) is not None:
        return validation.effective_rows / float(validation.class_weights.sum())
    return fitted.summary.rows / float(fitted.summary.weights.sum())


class _Disclosure(NamedTuple):
    """What may be said of each bin of one scale."""

    scale: Scale  # with a number in place of a group of values that may be rare
    is_rare: Flags
    is_unnamed: Flags

    @property
    def pooled_scale(self) -> Scale:
        if not self.is_rare.any():
            return self.scale
        return replace(
            self.scale, labels=[*compress(self.scale.labels, ~self.is_rare), RARE_VALUES]
        )


def _pooled_errors(profile: Profile, is_rare: Flags) -> Callable[[], Floats] | None:
    """Return what works out a column's errors, of which the pool has none."""
    errors = profile.errors
    if errors is None or profile.kind != "column":
        return None
    pool = np.full((int(is_rare.any()), profile.evidence.shape[1]), np.nan)
    return lambda: np.vstack([errors()[~is_rare], pool])


class Pooling:
    """Pools each term's values of under five rows, in its chart and in its part of a scorecard."""

    def __init__(self, fitted: Fitted) -> None:
        self._class_weights = fitted.summary.weights
        self._fewest_weight = (FEWEST_ROWS - 1e-6) / rows_per_weight(fitted)
        self._axes = {table.name: table.axes for table in tabulations_of(fitted)}

    def _disclosures(self, profile: Profile) -> list[_Disclosure]:
        shape = [len(scale.labels) for scale in profile.scales]
        weights = (profile.shares @ self._class_weights).reshape(shape)
        disclosures = []
        for at, scale in enumerate(profile.scales):
            by_bin = np.moveaxis(weights, at, 0).reshape(shape[at], -1).sum(axis=1)
            values = np.ones(shape[at], np.int64)
            if isinstance(axis := self._axes[profile.name][at], Levels):
                values[: len(axis.members)] = list(map(len, axis.members))
            # A range of numbers names nobody, and neither does a blank.
            names_values = np.array([label != MISSING for label in scale.labels])
            names_values &= scale.edges is None
            is_rare = names_values & (by_bin < self._fewest_weight)
            may_hold_rare = (by_bin < values * self._fewest_weight) | (values > _MOST_MEMBERS)
            is_unnamed = names_values & may_hold_rare & ~is_rare
            labels = [
                f"({counted(count, 'value')})" if unnamed else label
                for label, count, unnamed in zip(
                    scale.labels, values.tolist(), is_unnamed, strict=True
                )
            ]
            disclosures.append(_Disclosure(replace(scale, labels=labels), is_rare, is_unnamed))
        return disclosures

    def profile(self, profile: Profile) -> Profile:
        """Return the profile with the rare values of each scale as one bin, of mean evidence."""
        if not profile.scales:
            return profile
        disclosures = self._disclosures(profile)
        shape = [*(len(scale.labels) for scale in profile.scales), len(self._class_weights)]
        shares = profile.shares.reshape(shape)
        evidence = profile.evidence.reshape(shape)
        for at, disclosure in enumerate(disclosures):
            if disclosure.is_rare.any():
                shares, evidence = self._pooled(shares, evidence, disclosure.is_rare, at)
        return replace(
            profile,
            scales=tuple(disclosure.pooled_scale for disclosure in disclosures),
            shares=shares.reshape(-1, shape[-1]),
            evidence=evidence.reshape(-1, shape[-1]),
            errors=_pooled_errors(profile, disclosures[0].is_rare),
        )

    def _pooled(
        self, shares: Floats, evidence: Floats, is_rare: Flags, axis: int
    ) -> tuple[Floats, Floats]:
        """Replace the rare bins along one axis by a last one."""
        rare_shares = shares.compress(is_rare, axis)
        weights = (rare_shares @ self._class_weights)[..., None]
        total = weights.sum(axis, keepdims=True)
        finite = evidence.compress(is_rare, axis).clip(RULED_OUT, -RULED_OUT)
        mean = divide_or_zero((weights * finite).sum(axis, keepdims=True), total)
        # The pool itself may be of one person.
        pool = rare_shares.sum(axis, keepdims=True) * (total.sum() >= self._fewest_weight)
        return (
            np.concatenate([shares.compress(~is_rare, axis), pool], axis),
            np.concatenate([evidence.compress(~is_rare, axis), mean], axis),
        )

    def card_lines(self, profile: Profile, lines: list[dict[str, Any]]) -> list[dict[str, Any]]:
        """Return a term's lines of the scorecard, with its rare values in one without points."""
        disclosures = self._disclosures(profile)
        shape = [len(scale.labels) for scale in profile.scales]
        shown: list[dict[str, Any]] = []
        pooled = []
        for line, bins in zip(lines, np.ndindex(*shape), strict=False):
            parts = list(zip(disclosures, bins, strict=True))
            if any(disclosure.is_rare[at] for disclosure, at in parts):
                pooled.append(line)
            elif any(disclosure.is_unnamed[at] for disclosure, at in parts):
                label = " × ".join(disclosure.scale.labels[at] for disclosure, at in parts)
                shown.append(line | {"bin": label})
            else:
                shown.append(line)
        if rows := sum(line["rows"] for line in pooled):
            events = sum(line["rows"] * (line["event_rate"] or 0) for line in pooled)
            shown.append(
                {"bin": RARE_VALUES, "rows": rows, "event_rate": events / rows, "points": None}
            )
        shown += lines[len(profile.shares) :]  # for the values that training did not have
        return [
            line | {"event_rate": None} if line["rows"] < self._fewest_weight else line
            for line in shown
        ]
