"""One fit of the tuned model: plan the terms, count every row, and fit. See docs/method.md."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pusu.core.batch import LabelledBatch
from pusu.core.family import Family, Summary
from pusu.core.fitted import Fitted, ModelSpec, Tuning
from pusu.core.fitted.reference import ScoreCounts
from pusu.core.grids import GridLayout
from pusu.core.learner import FullPass, InMemoryPass
from pusu.core.stats import BinCounts, Stats, TokenCounts
from pusu.kernels import one_blas_thread, use_threads
from pusu.kernels.arrays import Flags, softmax
from pusu.tuned.anchoring import AnchoredBins, can_be_fitted
from pusu.tuned.constants import constants
from pusu.tuned.constraints import check_constraints
from pusu.tuned.design import Design, counted_grids, counted_texts, weighing
from pusu.tuned.mixture import fit_mixture
from pusu.tuned.planning import Plan, plan_terms
from pusu.tuned.residuals import fit_residuals
from pusu.tuned.sample import TuningSample
from pusu.tuned.tables import fitted_tables
from pusu.tuned.text import TextFit
from pusu.tuned.weights import ALONE, class_scores

_WORTH_THREADS = 10_000  # rows times classes: on fewer, threads only wait for the GIL


def fit_tuned(spec: ModelSpec, rows: LabelledBatch, full_pass: FullPass | None) -> Fitted:
    """Train on `rows` or, given a full pass, on the table that they are a sample of."""
    spec = check_constraints(spec, rows)
    all_rows = full_pass or InMemoryPass(rows)
    sample = TuningSample(spec, rows, all_rows)
    labels = sample.rows.labels
    n_jobs = 1 if len(sample.rows) * labels.classes < _WORTH_THREADS else None

    with one_blas_thread(), use_threads(n_jobs):
        observations = all_rows.weight * sample.unit
        plan = plan_terms(spec, sample, observations)

    bins = AnchoredBins.unfitted(GridLayout(tuple(plan.grids)), labels.classes, sample.unit)
    bins = replace(bins, monotone=plan.directions, beside_text=bool(plan.texts))
    families = (bins, *plan.texts)
    summary, by_fold = all_rows.count(families, sample.fold_rule)
    tuning = Tuning(len(sample.rows), all_rows.weight)
    counted = Fitted(*spec, families, _evenly_pruned(summary), tuning)

    present = np.flatnonzero(summary.weights)
    bin_counts = summary.stats[0]
    assert isinstance(bin_counts, BinCounts)
    if len(present) < 2 or not (plan.texts or can_be_fitted(bin_counts)):
        return counted
    counted = counted.with_classes([spec.classes[code] for code in present])
    by_fold = [of_fold.take_classes(present) for of_fold in by_fold]
    with one_blas_thread(), use_threads(n_jobs):
        fitted = _fit(counted, by_fold, sample, plan, summary.weights > 0)
    return fitted.with_classes(spec.classes)


def _fit(
    counted: Fitted, by_fold: Sequence[Summary], sample: TuningSample, plan: Plan, present: Flags
) -> Fitted:
    """Fit the weights and the residuals on the sample, against the counts of all rows."""
    bins, bin_counts = counted.parts[0]
    assert isinstance(bins, AnchoredBins)
    for axis in bin_counts.layout.axes.values():
        sample.encoded.add(axis)
    terms = counted_grids(counted.summary, by_fold)
    texts = counted_texts(counted.families, counted.summary, by_fold)
    labels = sample.rows.labels.among(present)
    design = weighing(sample, labels, counted.summary.weights, terms, texts, spare_columns=2)

    # The weights of the counts' evidence; then the residuals; then the weights of both.
    for key, position in design.column_of.items():
        design.fit.weights[position] = plan.weights.get(key, 0)
    residuals = []
    if terms:
        design.refit(constants().tolerance)
        residuals = fit_residuals(design, bins.monotone)
    positions = [design.add_column(residual.left_out, ALONE) for residual in residuals]
    design.refit(constants().final_tolerance)

    weights = {key: design.fit.weights[at] for key, at in design.column_of.items()}
    weighted_residuals = list(zip(design.fit.weights[positions], residuals, strict=True))
    bins, bin_counts = fitted_tables(
        bins, bin_counts, weights, weighted_residuals, design.fit.offsets
    )
    mixture = fit_mixture(bin_counts, sample, labels)
    bins = replace(bins, mixture=replace(mixture, silent=tuple(bins.monotone)))
    families = [_text_family(design, text) for text in design.texts]

    stated = softmax(design.scores.T)
    return replace(
        counted,
        families=(bins, *families),
        summary=replace(counted.summary, stats=(bin_counts, *counted.summary.stats[1:])),
        score_counts=ScoreCounts.of(counted.classes, stated, design.examples.balanced_weights),
    )


def _text_family(design: Design, text: TextFit) -> Family:
    columns = design.texts[text]
    without_text = replace(design.fit, weights=design.fit.weights.copy())
    without_text.weights[columns] = 0
    others = class_scores(design.columns, without_text, design.examples)
    return text.family(design.fit.weights[columns], others)


def _evenly_pruned(summary: Summary) -> Summary:
    """Also prune the rare tokens that came after the last pruning, as leaving one out assumes."""

    def pruned(stats: Stats) -> Stats:
        return stats.above(stats.floor) if isinstance(stats, TokenCounts) else stats

    return replace(summary, stats=tuple(map(pruned, summary.stats)))
