"""Fitting a tuned model's weights on sampled rows, against the counts of all rows."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from pusu.core.batch import Batch, Labels
from pusu.core.family import Family
from pusu.core.fitted import Fitted, Tuning
from pusu.kernels import one_blas_thread
from pusu.tuned.design import Design, Evidence
from pusu.tuned.left_out import relative
from pusu.tuned.newton import class_scores, shrunk

_WORTH_A_CORRECTION = 2.5  # in log loss, summed over the rows: more than chance would gain


def weigh(fitted: Fitted, batch: Batch, labels: Labels) -> Fitted:
    """The sampled rows must be among those that were counted."""
    weights = fitted.summary.weights
    total, present = float(weights.sum()), weights > 0
    planned = fitted.tuning.planned_weight if fitted.tuning else total
    tuning = Tuning(weights, batch.rows, planned)
    cells: Any = fitted.families[0]
    families = replace(cells, rows=total * cells.unit), *fitted.families[1:]
    fitted = replace(fitted, families=families, tuning=tuning)
    if present.sum() < 2:
        return fitted.estimated()
    own = fitted.with_classes([c for c, kept in zip(fitted.classes, present, strict=True) if kept])
    pairs = len(cells.grid.pairs)
    evidence = Evidence.of(
        own.families, own.summary.stats, own.summary.weights, batch, labels.among(present), pairs
    )
    with one_blas_thread():
        own = replace(own, families=tuple(_fit(Design(evidence, spare=1))))
    return own.with_classes(fitted.classes).estimated()


def _fit(design: Design) -> list[Family]:
    from pusu.tuned.blocks import Block, CellBlock, TokenBlock
    from pusu.tuned.correction import fit_correction

    evidence, plain = design.evidence, design.refit()
    examples = evidence.examples
    blocks: dict[int, Block] = {0: CellBlock(evidence)} if evidence.grid.axes else {}
    blocks |= {at: TokenBlock(bag, examples) for at, bag in enumerate(evidence.bags, 1)}
    scores = class_scores(design.columns, plain, examples)
    tables, unseen = fit_correction(list(blocks.values()), scores, examples)
    design.add_column(relative(unseen))
    fit = design.refit()
    if plain.loss - fit.loss < _WORTH_A_CORRECTION:
        return design.families(shrunk(plain, examples))
    fit = shrunk(fit, examples)
    families = design.families(fit)
    for (at, block), table in zip(blocks.items(), tables, strict=True):
        families[at] = block.corrected(families[at], table * fit.weights[-1])
    return families
