"""Evidence that grows in step with a count."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from pusu.core.batch import Batch
from pusu.core.formula import NEGLIGIBLE, Formula, apply, flushed, numbers, where
from pusu.core.records import record
from pusu.core.terms.base import LARGEST_EVIDENCE, Term, finite_or_zero
from pusu.core.terms.counting import Counting, gaps_of
from pusu.kernels import (
    NO_THRESHOLD,
    Flag,
    add_dense,
    add_sparse,
    clean_counts,
    loops,
    transpose_aligned,
)
from pusu.kernels.arrays import Floats, Matrix, is_sparse


@record("slopes")
class Slopes:
    """A matrix of coefficients, as classes by columns."""

    values: Floats

    @cached_property
    def _by_column(self) -> Floats:
        return transpose_aligned(self.values)

    def add_product(self, matrix: Matrix, threshold: float, scores: Floats) -> int:
        """Add the rows' products with the slopes to `scores`, and return the `Flag`s met."""
        add = add_sparse if is_sparse(matrix) else add_dense
        return add(matrix, self._by_column, threshold, scores)


@record("linear")
class Linear(Term):
    """offset + slope * x for each cell that is present.

    Both are finite. Where a zero count rules a class out, `veto` gives it a score above zero.
    """

    names: Sequence[str]
    counting: Counting
    slope: Slopes
    offset: Slopes | None = None
    veto: Linear | None = None
    factorial: bool = False  # the likelihood is also divided by x!

    @classmethod
    def of_logs(
        cls,
        names: Sequence[str],
        counting: Counting,
        each: Floats,
        none: Floats | None = None,
        offset: Floats | None = None,
    ) -> Linear:
        """Return the term x * each + (1 - x) * none + offset, where 0 times -inf is 0."""
        veto = None
        if each.min(initial=0) == -np.inf or (none is not None and none.min(initial=0) == -np.inf):
            barred = None if none is None else np.isinf(none) * 1.0
            veto = cls.of_logs(names, counting, np.isinf(each) * 1.0, barred)
            each = finite_or_zero(each)
            none = None if none is None else finite_or_zero(none)
        if none is not None:
            each = each - none
            offset = none
        return cls(names, counting, Slopes(each), None if offset is None else Slopes(offset), veto)

    @property
    def parts(self) -> Sequence[str]:
        return self.names

    @cached_property
    def _offsets(self) -> tuple[Floats, Slopes]:
        """The offsets' sum by class, and what each missing cell takes back from it."""
        assert self.offset is not None
        return self.offset.values.sum(axis=1), Slopes(-self.offset.values)

    def add_scores(self, batch: Batch, scores: Floats, exact: bool = False) -> None:
        if exact and self.factorial:
            return super().add_scores(batch, scores, exact)
        matrix = self.counting.read(batch, self.names)
        met = self.slope.add_product(matrix, self.counting.cut, scores)
        self.counting.check(met, batch, self.names)
        if self.offset is not None:
            total, refund = self._offsets
            loops.spread_row(total, True, scores)
            if met & Flag.MISSING:
                refund.add_product(gaps_of(matrix), NO_THRESHOLD, scores)
        if self.veto is not None:
            vetoes = np.zeros(scores.shape)
            self.veto.add_scores(batch, vetoes)
            scores[vetoes > 0] = -np.inf
        return None

    def evidence(self, batch: Batch, exact: bool = False) -> Floats:
        cells = batch.dense(self.names)
        counts, met = clean_counts(cells, self.counting.cut)
        self.counting.check(met, batch, self.names)
        evidence = counts[:, :, None] * self.slope.values.T
        if self.offset is not None:
            evidence += ~np.isnan(cells)[:, :, None] * self.offset.values.T
        if self.veto is not None:
            evidence[self.veto.evidence(batch) > 0] = -np.inf
        if exact and self.factorial:
            from scipy.special import gammaln

            evidence -= gammaln(counts + 1)[:, :, None]
        return evidence

    def chunk_rows(self, batch: Batch) -> int:
        block = batch.block
        if block is None or not is_sparse(block):
            return super().chunk_rows(batch)
        return max((1 << 19) * batch.rows // max(len(block.data), 1), 64)

    def formulas(self) -> list[tuple[str, Formula]]:
        counting = self.counting
        values = numbers(*self.names)
        if not counting.allows_negative:
            values = values.refusing(values < 0)
        if not counting.allows_missing:
            values = values.refusing(values.is_missing())
        if counting.threshold is None:
            counts = values.clip_size(NEGLIGIBLE, LARGEST_EVIDENCE)
        else:
            counts = where(values > counting.threshold, 1, 0)
        counts = apply("double", where(values.is_missing(), 0, counts)).named("count", self.names)
        present = apply("double", where(values.is_missing(), 0, 1)).named("present", self.names)

        def line(term: Linear) -> Formula:
            of_counts = counts.dot(flushed(term.slope.values.T, NEGLIGIBLE**2))
            if term.offset is None:
                return of_counts
            return of_counts + present.dot(term.offset.values.T)

        parts = [("counts", line(self))]
        if self.veto is not None:
            parts.append(("ruled out by a zero count", where(line(self.veto) > 0, -np.inf, 0.0)))
        return parts
