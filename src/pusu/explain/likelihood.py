"""One column's probability or density in each class of a classic model."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from pusu.classic import Distribution, Estimates, Ordered
from pusu.core.fitted import Fitted
from pusu.core.schema import Feature, Label
from pusu.core.stats.histogram import MOST_CELLS
from pusu.core.terms import Term
from pusu.errors import DataError
from pusu.io import as_table
from pusu.io.names import find_name
from pusu.kernels.arrays import Floats
from pusu.preprocessing import read_batch


class FittedFeature(NamedTuple):
    """A feature, with the distribution that was fitted to it."""

    feature: Feature
    family: Distribution
    stats: Any
    term: Term
    part: int  # its position in the family and the term

    @property
    def estimates(self) -> Estimates:
        return self.family.estimates(self.stats, self.part)


class ColumnLikelihood:
    """Answers questions about P(column | class). A date has several features, and the rest one."""

    def __init__(self, fitted: Fitted, column: str) -> None:
        if not all(isinstance(family, Distribution) for family in fitted.families):
            raise DataError(
                "a tuned model weighs evidence and has no likelihoods. Use `explain`, or train a "
                "classic model."
            )
        self.schema = fitted.schema
        self.classes = fitted.classes
        self.column = find_name(column, self.schema.names, where="the model")
        wanted = {feature.name: feature for feature in self.schema.column(self.column).features}
        self.features = [
            FittedFeature(wanted[name], family, stats, term, part)
            for (family, stats), term in zip(fitted.parts, fitted.terms, strict=True)
            for part, name in enumerate(term.parts)
            if name in wanted and isinstance(family, Distribution)
        ]
        if not self.features:
            raise DataError(f"column {self.column!r} is ignored, so it has no likelihood.")

    def by_class(self, value: Any, between: Any, empirical: bool = False) -> dict[Label, Any]:
        """Answer as `Model.likelihood` does."""
        if value is not None and between is not None:
            raise DataError("give either a value or between=(low, high), and not both.")
        if empirical and between is None:
            raise DataError("empirical=True counts the rows in an interval, so it needs between.")
        if value is None and between is None:
            return self.table()
        if empirical:
            with np.errstate(invalid="ignore"):  # a class with no values has no share
                likelihoods = self.count_between(between) / self.count_between((-np.inf, np.inf))
        elif between is None:
            likelihoods = self.of_value(value)
        else:
            likelihoods = self.of_interval(between)
        return dict(zip(self.classes, likelihoods.tolist(), strict=True))

    def table(self) -> dict[Label, dict[Any, float]]:
        """Return each class's parameters, or its probability of each outcome."""
        table: dict[Label, dict[Any, float]] = {label: {} for label in self.classes}
        for fitted in self.features:
            names, values, _ = fitted.estimates
            if fitted.feature.part:
                names = [f"{fitted.feature.part} {name}" for name in names]
            for label, of_class in zip(self.classes, values.T.tolist(), strict=True):
                table[label].update(zip(names, of_class, strict=True))
        return table

    def of_value(self, value: Any) -> Floats:
        """Return each class's probability or density of one value."""
        # The other cells are ones that any distribution can read.
        cells = {c.name: [1.0 if c.kind == "number" else None] for c in self.schema.columns}
        row = read_batch(as_table(cells | {self.column: [value]}), replace(self.schema, named=True))
        total = np.zeros(len(self.classes))
        for feature, family, stats, term, part in self.features:
            read = row.value(feature.name, 0)
            if read is None or read == "" or read != read:
                raise DataError(f"that value is missing or unreadable in column {feature.name!r}.")
            logs = family.log_likelihood(stats, term, part, row)
            if logs is None:
                raise DataError(
                    f"column {feature.name!r} never held {read!r} in training, so it has no "
                    "likelihood: prediction leaves that factor out."
                )
            total += logs
        return np.exp(total)

    def of_interval(self, between: Any) -> Floats:
        """Return each class's probability of an interval, with its ends."""
        family, low, high = self._interval(between)
        stats = self.features[0].stats
        part = self.features[0].part
        if family.whole:
            return family.between(stats, part, np.array([np.ceil(low) - 0.5, high]))[0]
        cuts = np.array([np.nextafter(low, -np.inf), low, high])
        at_low, above_low = family.between(stats, part, cuts)
        return np.where(at_low > 0.5, 1, above_low)  # a constant has all its mass at one point

    def count_between(self, between: Any) -> Floats:
        """Count each class's training rows in an interval, with its ends."""
        family, low, high = self._interval(between)
        counts = family.count_between(self.features[0].stats, low, high)
        if counts is None:
            raise DataError(
                f"the model has not kept the values of {self.column!r}, so it cannot count them. "
                f"With --column {self.column}=kernel it keeps up to {MOST_CELLS:,} distinct ones."
            )
        return counts

    def _interval(self, between: Any) -> tuple[Ordered, float, float]:
        family = self.features[0].family
        if not isinstance(family, Ordered):
            raise DataError(
                f"column {self.column!r} has no distribution over numbers, and so no intervals."
            )
        try:
            low, high = map(float, between)
        except (TypeError, ValueError):
            raise DataError(f"between must be two numbers, (low, high), not {between!r}.") from None
        if not low <= high:
            raise DataError(f"between must run from low to high, but it is {between!r}.")
        return family, low, high
