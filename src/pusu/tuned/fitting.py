"""One fit of the tuned model, step by step."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pusu.core.batch import LabelledBatch, Labels
from pusu.core.family import Family, Summary
from pusu.core.fitted import Fitted, ModelSpec, Tuning
from pusu.core.fitted.reference import ScoreCounts
from pusu.core.grids import Axis, GridLayout
from pusu.core.learner import FullPass, InMemoryPass
from pusu.core.stats import BinCounts, Stats, TokenCounts
from pusu.kernels import one_blas_thread, use_threads
from pusu.kernels.arrays import softmax
from pusu.tuned.constraints import check_constraints
from pusu.tuned.design import Design
from pusu.tuned.encoding import CountedGrid
from pusu.tuned.families import WeightedBins
from pusu.tuned.left_out import relative
from pusu.tuned.mixture import with_mixture
from pusu.tuned.planning import plan_terms
from pusu.tuned.sample import TuningSample
from pusu.tuned.text import CountedText, WeightedTokens, token_sources
from pusu.tuned.weights import shrunk

_WORTH_THREADS = 10_000  # rows times classes: on fewer, threads only wait for the GIL
_MOST_STRAIGHT_TERMS = 2_000  # with more, a second regression costs too much time


def fit_tuned(spec: ModelSpec, rows: LabelledBatch, full_pass: FullPass | None) -> Fitted:
    """Choose bins and interactions on `rows`, count every row, and fit the weights."""
    spec = check_constraints(spec, rows)
    whole, sample = full_pass or InMemoryPass(rows), TuningSample(rows, token_sources(spec, rows))
    complete, rows = full_pass is None and len(sample.rows) == len(rows), sample.rows
    total, unit = whole.weight, whole.unit * sample.independent_share(whole.weight)
    present = rows.labels.totals > 0
    labels = rows.labels.among(present)
    n_jobs = 1 if len(rows) * labels.classes < _WORTH_THREADS else None
    with one_blas_thread(), use_threads(n_jobs):
        bins, terms, texts, design = plan_terms(spec, sample, labels, total, unit)
        families: tuple[Family, ...] = bins, *(text.family for text in texts)
        if complete and design is not None:
            families = _fit_weights(design)
    counts = _packed(terms, labels), *(text.counts for text in texts)
    summary = Summary(labels.counted, labels.totals, counts)
    classes = tuple(label for label, kept in zip(spec.classes, present, strict=True) if kept)
    tuning = Tuning(summary.weights, len(rows), total)
    fitted = Fitted(*spec._replace(classes=classes), families, summary, tuning)
    if complete and design is not None:
        fitted = _with_scores(fitted, design)
    fitted = fitted.with_classes(spec.classes)
    if complete:
        return with_mixture(fitted, sample)
    summary, by_fold = whole.count(fitted.families, sample.fold_rule)
    return _weigh(replace(fitted, summary=_evenly_pruned(summary)), sample, by_fold)


def refit_weights(fitted: Fitted, rows: LabelledBatch) -> Fitted:
    """Fit new weights for the same terms, on rows that are among those counted."""
    sources = [family.source for family in fitted.families if isinstance(family, WeightedTokens)]
    sample = TuningSample(rows, sources)
    for axis in _counted_axes(fitted):
        sample.encoded.add(axis)
    _, by_fold = InMemoryPass(sample.rows).count(fitted.families, sample.fold_rule)
    return _weigh(fitted, sample, by_fold).estimated()


def _counted_axes(fitted: Fitted) -> list[Axis]:
    counted = (stats for stats in fitted.summary.stats if isinstance(stats, BinCounts))
    return [axis for stats in counted for axis in stats.layout.axes.values()]


def _weigh(fitted: Fitted, sample: TuningSample, by_fold: Sequence[Summary]) -> Fitted:
    """Fit the weights on the sample, against the counts of all rows."""
    assert fitted.tuning is not None
    weights, classes = fitted.summary.weights, fitted.classes
    tuning = replace(fitted.tuning, weights=weights, sample_rows=len(sample.rows))
    fitted, present = with_mixture(replace(fitted, tuning=tuning), sample), np.flatnonzero(weights)
    if len(present) < 2 or not any(family.names for family in fitted.families):
        return fitted
    fitted = fitted.with_classes([classes[code] for code in present])
    by_fold = [summary.take_classes(present) for summary in by_fold]
    terms, texts = list[CountedGrid](), list[CountedText]()
    for (family, stats), *folds in zip(fitted.parts, *(s.stats for s in by_fold), strict=True):
        if isinstance(family, WeightedTokens):
            texts.append(CountedText(family, stats, folds))
        elif isinstance(family, WeightedBins):
            bins, terms = family, _unpacked(stats, folds)
    with one_blas_thread():
        labels = sample.rows.labels.among(weights > 0)
        design = sample.design(labels, weights[present], bins, terms, texts)
        fitted = _with_scores(replace(fitted, families=_fit_weights(design)), design)
    return fitted.with_classes(classes)


def _with_scores(fitted: Fitted, design: Design) -> Fitted:
    """Keep how the left-out scores are spread, for new rows' scores to be held against."""
    found, weights = softmax(design.scores.T), design.examples.balanced_weights
    return replace(fitted, score_counts=ScoreCounts.of(fitted.classes, found, weights))


def _fit_weights(design: Design) -> tuple[Family, ...]:
    """Return the families with their weights and their correction.

    The design is left with the final weights.
    """
    from pusu.tuned.bin_block import BinBlock
    from pusu.tuned.correction import Block, fit_corrections  # SciPy is slow to import

    design.refit()
    examples = design.examples
    bin_blocks = [BinBlock(design)] if design.terms else []
    regressions: list[list[Block]] = [[*bin_blocks]] if bin_blocks else []
    if 0 < len(design.terms) <= _MOST_STRAIGHT_TERMS:
        straight = BinBlock(design, straight=True)
        bin_blocks.insert(0, straight)  # the other has all of its terms, and so can take them in
        regressions.append([straight])
    corrections = fit_corrections(regressions, design.scores, examples)
    columns = [design.add_column(relative(found.out_of_fold)) for found in corrections]
    fit = design.fit = shrunk(design.refit(), examples)
    scaled = {
        block: table * weight
        for found, weight in zip(corrections, fit.weights[columns], strict=True)
        for block, table in found.tables.items()
        if weight
    }
    bins, texts = design.families(fit)
    for block in bin_blocks:
        if block in scaled:
            bins = replace(bins, correction=block.correction(scaled[block], bins.correction))
    return bins, *texts


def _packed(terms: Sequence[CountedGrid], labels: Labels) -> BinCounts:
    """Return the terms' counts as one table."""
    counts = np.vstack([*(term.counts.T for term in terms), np.zeros(labels.classes)])
    return BinCounts(GridLayout(tuple(term.grid for term in terms)), counts).compact().bounded()


def _unpacked(stats: BinCounts, folds: Sequence[BinCounts]) -> list[CountedGrid]:
    """Return each term's counts, from the table of all rows and those of the folds."""
    layout = stats.layout
    by_fold = np.array([fold.on(layout) for fold in folds]).transpose(2, 0, 1) if folds else None
    return [
        CountedGrid(grid, stats.counts[span].T, None if by_fold is None else by_fold[..., span])
        for grid, span in zip(layout.grids, layout.spans.values(), strict=True)
    ]


def _evenly_pruned(summary: Summary) -> Summary:
    """Also prune the rare tokens that came after the last pruning, as leaving one out assumes."""

    def pruned(stats: Stats) -> Stats:
        return stats.above(stats.floor) if isinstance(stats, TokenCounts) else stats

    return replace(summary, stats=tuple(map(pruned, summary.stats)))
