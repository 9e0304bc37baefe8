"""One fit of the tuned model, step by step."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pusu.core.batch import LabelledBatch, Labels
from pusu.core.family import Family
from pusu.core.fitted import Fitted, ModelSpec, Tuning
from pusu.core.grids import Axis, Grid, GridLayout
from pusu.core.learner import LEFT_OUT_FOLDS, FullPass, InMemoryPass
from pusu.core.sampling import lowest_rows
from pusu.core.stats import BinCounts, Stats, TokenCounts
from pusu.core.summary import Summary
from pusu.core.terms.weighted_words import GROUPS
from pusu.core.text import TokenSource
from pusu.kernels import one_blas_thread
from pusu.kernels.arrays import Array, Codes, Floats, scramble
from pusu.tuned.binning import choose_axes
from pusu.tuned.copies import Copies, bag_fingerprints, find_copies
from pusu.tuned.dependence import FoldRule, design_effect
from pusu.tuned.design import MOST_FEATURES, Design, bin_family
from pusu.tuned.encoding import CountedGrid, EncodedSample
from pusu.tuned.examples import choose_examples
from pusu.tuned.families import WeightedBins, WeightedGrid
from pusu.tuned.interactions import find_pairs
from pusu.tuned.left_out import relative
from pusu.tuned.tokens import (
    CountedText,
    WeightedTokens,
    affordable_share,
    token_sources,
    tokenized,
)
from pusu.tuned.weights import shrunk

_ROUNDS, _PAIRS_A_ROUND = 3, 20
_WORTH_A_CORRECTION = 2.5  # in log loss, summed over the rows: more than chance would gain


class TuningSample:
    """The sample with all that the steps of a fit share, each found once."""

    def __init__(self, rows: LabelledBatch, sources: Sequence[TokenSource]) -> None:
        if (share := affordable_share(rows, sources)) < 1:
            rows = rows[lowest_rows(scramble(rows.keys), rows.labels, int(share * len(rows)) + 1)]
        self.rows, self.sources = tokenized(rows, sources), sources
        batch = self.rows.batch
        self.fold_rule = FoldRule.of(rows)
        self.folds: Codes | None = None if self.fold_rule is None else self.fold_rule(rows)
        grouped = rows.groups is not None
        self.copies = Copies.none(rows.labels) if grouped else find_copies(batch, rows.labels)
        self.encoded = EncodedSample(batch, ())

    def independent_share(self, total: float) -> float:
        """Return what a row is worth, given that copies and a group's rows repeat each other."""
        labels = self.rows.labels
        if self.rows.groups is None:
            return self.copies.share_of_originals(labels)
        return 1 / design_effect(self.rows, float(labels.totals.sum()) / total)

    def count_text(self, family: WeightedTokens, labels: Labels) -> CountedText:
        batch, folds = self.rows.batch, range(0 if self.folds is None else LEFT_OUT_FOLDS)
        by_fold = (np.flatnonzero(self.folds == fold) for fold in folds)
        fold_counts = [family.summarize(batch[rows], labels[rows]) for rows in by_fold]
        return CountedText(family, family.summarize(batch, labels), fold_counts)

    def design(
        self,
        labels: Labels,
        totals: Floats,
        unit: float,
        terms: Sequence[CountedGrid],
        texts: Sequence[CountedText],
        spare_terms: int = 0,
    ) -> Design:
        """Return the design on as many examples as keep it within 200 MB."""
        singles = [term.grid for term in terms if not term.grid.is_interaction]
        interactions = len(terms) - len(singles) + spare_terms
        columns = (
            3 * min(len(singles), MOST_FEATURES + 2) + 2 * interactions + GROUPS * len(texts) + 1
        )
        most = min(50_000_000 // columns, 1_000_000) // labels.classes + 1
        encoded: list[Array] = [self.encoded.bins(grid) for grid in singles]
        encoded += [bag_fingerprints(source.bag(self.rows.batch)) for source in self.sources]
        examples = choose_examples(encoded, labels, self.copies, self.folds, totals, unit, most)
        return Design(self.encoded, examples, unit, terms, texts, columns)


def fit_tuned(spec: ModelSpec, rows: LabelledBatch, full_pass: FullPass | None) -> Fitted:
    """Choose bins and interactions on `rows`, count every row, and fit the weights."""
    sources = token_sources(spec, rows)
    whole, sample = full_pass or InMemoryPass(rows), TuningSample(rows, sources)
    complete, rows = full_pass is None and len(sample.rows) == len(rows), sample.rows
    total, unit = whole.weight, whole.unit * sample.independent_share(whole.weight)
    axes = choose_axes(spec, rows, total * unit)
    for axis in axes:
        sample.encoded.add(axis)
    present = rows.labels.totals > 0
    labels = rows.labels.among(present)
    terms = [sample.encoded.count(Grid((axis,)), labels, sample.folds) for axis in axes]
    blank = [WeightedTokens((s.name,), s, np.zeros(GROUPS), unit) for s in sources]
    texts = [sample.count_text(family, labels) for family in blank]
    bins = bin_family(
        [WeightedGrid(t.grid) for t in terms], unit, np.zeros(labels.classes), bool(texts)
    )
    families: Sequence[Family] = bins, *blank
    if labels.classes > 1 and (terms or texts):
        most = min(spec.settings.pairs, len(axes) * (len(axes) - 1) // 2)
        with one_blas_thread():
            design = sample.design(labels, labels.totals, unit, terms, texts, most)
            _add_interactions(design, labels, sample.folds, most)
            families = _fit_weights(design) if complete else _flat(*design.families(design.fit))
        terms = list(design.terms.values())
    summary = Summary(
        labels.counted, labels.totals, (_packed(terms, labels), *(t.counts for t in texts))
    )
    classes = tuple(label for label, kept in zip(spec.classes, present, strict=True) if kept)
    tuning = Tuning(summary.weights, len(rows), total)
    fitted = Fitted(*spec._replace(classes=classes), tuple(families), summary, tuning)
    fitted = fitted.with_classes(spec.classes)
    if complete:
        return fitted.estimated()
    summary, by_fold = whole.count(fitted.families, sample.fold_rule)
    return _weigh(replace(fitted, summary=_evenly_pruned(summary)), sample, by_fold)


def refit_weights(fitted: Fitted, rows: LabelledBatch) -> Fitted:
    """Fit new weights for the same terms, on rows that are among those counted."""
    sources = [family.source for family in fitted.families if isinstance(family, WeightedTokens)]
    sample = TuningSample(rows, sources)
    for axis in _counted_axes(fitted):
        sample.encoded.add(axis)
    _, by_fold = InMemoryPass(sample.rows).count(fitted.families, sample.fold_rule)
    return _weigh(fitted, sample, by_fold)


def _counted_axes(fitted: Fitted) -> list[Axis]:
    counted = (stats for stats in fitted.summary.stats if isinstance(stats, BinCounts))
    return [axis for stats in counted for axis in stats.layout.axes.values()]


def _weigh(fitted: Fitted, sample: TuningSample, by_fold: Sequence[Summary]) -> Fitted:
    """Fit the weights on the sample, against the counts of all rows."""
    assert fitted.tuning is not None
    weights, classes = fitted.summary.weights, fitted.classes
    tuning = replace(fitted.tuning, weights=weights, sample_rows=len(sample.rows))
    fitted, present = replace(fitted, tuning=tuning), np.flatnonzero(weights)
    if len(present) < 2 or not any(family.names for family in fitted.families):
        return fitted.estimated()
    fitted = fitted.with_classes([classes[code] for code in present])
    by_fold = [summary.take_classes(present) for summary in by_fold]
    terms, texts = list[CountedGrid](), list[CountedText]()
    for (family, stats), *folds in zip(fitted.parts, *(s.stats for s in by_fold), strict=True):
        if isinstance(family, WeightedTokens):
            texts.append(CountedText(family, stats, folds))
        elif isinstance(family, WeightedBins):
            terms, unit = _unpacked(stats, folds), family.unit
    with one_blas_thread():
        labels = sample.rows.labels.among(weights > 0)
        families = _fit_weights(sample.design(labels, weights[present], unit, terms, texts))
    return replace(fitted, families=families).with_classes(classes).estimated()


def _add_interactions(design: Design, labels: Labels, folds: Codes | None, most: int) -> None:
    """Add the pairs that explain the residuals, in rounds with the weights refitted between."""
    a_round = max(_PAIRS_A_ROUND, -(-most // _ROUNDS))
    for _ in range(_ROUNDS if most else 0):
        design.refit()
        found = find_pairs(design, min(a_round, most))
        design.add_terms([design.sample.count(grid, labels, folds) for grid in found])
        most -= len(found)
        if not (found and most):
            break


def _fit_weights(design: Design) -> tuple[Family, ...]:
    """Return the families with their weights, and with the correction if that pays."""
    from pusu.tuned.bin_block import BinBlock
    from pusu.tuned.correction import fit_correction  # SciPy is slow to import
    from pusu.tuned.token_block import TokenBlock

    plain, examples = design.refit(), design.examples
    token_blocks = [TokenBlock(bag, examples) for bag in design.bags]
    bin_blocks = [BinBlock(design)] if design.terms else []
    tables, out_of_fold = fit_correction([*token_blocks, *bin_blocks], design.scores, examples)
    column = design.add_column(relative(out_of_fold))
    if plain.loss - design.refit().loss < _WORTH_A_CORRECTION:
        return _flat(*design.families(shrunk(plain, examples)))
    fit = shrunk(design.fit, examples)
    (bins, texts), scaled = design.families(fit), (table * fit.weights[column] for table in tables)
    texts = [
        replace(text, correction=block.correction(next(scaled)))
        for text, block in zip(texts, token_blocks, strict=True)
    ]
    for bin_block in bin_blocks:
        bins = replace(bins, correction=bin_block.correction(next(scaled)))
    return _flat(bins, texts)


def _flat(bins: WeightedBins, texts: Sequence[WeightedTokens]) -> tuple[Family, ...]:
    return bins, *texts


def _packed(terms: Sequence[CountedGrid], labels: Labels) -> BinCounts:
    counts = np.vstack([*(term.counts.T for term in terms), np.zeros(labels.classes)])
    return BinCounts(GridLayout(tuple(term.grid for term in terms)), counts).compact().bounded()


def _unpacked(stats: BinCounts, folds: Sequence[BinCounts]) -> list[CountedGrid]:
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
