"""Learning more rows, and forgetting rows."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from pusu.classic.planning import kinds_of, plan_classic
from pusu.core.family import Family
from pusu.core.fitted import Fitted
from pusu.core.schema import Label, Schema
from pusu.core.summary import Summary
from pusu.core.wording import listed
from pusu.errors import DataError, notify, quietly
from pusu.preprocessing import infer_schema
from pusu.training.counting import Count
from pusu.training.data import Data, positions_of
from pusu.training.fitting import (
    ModelSpec,
    Trained,
    draw_sample,
    fit_sample,
    read_labelled,
    settle_classes,
)
from pusu.training.merging import merge_summaries
from pusu.training.sample import MOST_ROWS, Sample
from pusu.tuned import weigh
from pusu.tuned.families import WeightedTokens

_GROWTH = 1.25  # at which a model that still holds all its rows is planned anew
_LARGE_BATCH = 0.015  # or at once, for so large a share: single rows must stay cheap to learn
_FEW_ROWS = 200  # any one of which may change what kind a column is taken for
_SETTLED_KINDS = 5000  # rows, after which a classic model keeps none
_FEW_OF_A_CLASS, _ENOUGH_OF_A_CLASS = 20, 100


def update(state: Trained, data: Data) -> Trained:
    fitted, held = state.fitted, state.sample
    data = replace(
        data, seed=fitted.settings.seed, first=fitted.summary.rows + held.label_counts.read
    )
    new = draw_sample(data)
    classes, settled = settle_classes(new, fitted.schema, fitted.classes)
    new = new.prepared(fitted.schema, settled)
    if not len(new.rows):
        return state
    spec = ModelSpec.of(fitted)._replace(classes=classes)
    if held.complete and sum(map(len, held.pieces)) == fitted.summary.rows:
        updated = _retrained(state, spec, new, data, settled)
    else:
        updated = None
    if updated is None:
        updated = _counted_in(state, spec, new, data, settled)
    for notice in updated.fitted.notices:
        if notice not in fitted.notices:
            notify(notice)
    return updated


def _inferred_anew(spec: ModelSpec, sample: Sample) -> Schema:
    schema = infer_schema(sample.rows.table, target=None, kinds=kinds_of(spec.settings), quiet=True)
    return replace(spec.schema, rules=schema.rules)


def _readings(schema: Schema) -> list[Any]:
    return [replace(rule, note="", missing_share=0.0) for rule in schema.rules.values()]


def _retrained(
    state: Trained, spec: ModelSpec, new: Sample, data: Data, settled: Mapping[Any, Label | None]
) -> Trained | None:
    """While every row is at hand, a tiny first batch need leave no mark."""
    fitted, before = state.fitted, state.fitted.summary.rows
    if fitted.tuning is None:
        declared = new.rows.table.origin.bare_text or not fitted.schema.rules
        steps = np.floor(np.log([before, before + new.label_counts.rows.total()]) / np.log(_GROWTH))
        due = not declared and before < _SETTLED_KINDS and (before < _FEW_ROWS or np.ptp(steps) > 0)
    else:
        weight = fitted.summary.weights.sum() + new.label_counts.weight
        grown = weight >= _GROWTH * fitted.tuning.planned_weight
        large = new.label_counts.rows.total() >= max(_LARGE_BATCH * before, _FEW_OF_A_CLASS)
        due = grown or large or spec.classes != fitted.classes
    if not due:
        return None
    held = state.sample.settled()
    sample = held.merge(new).settled()
    schema = _inferred_anew(spec, sample)
    if fitted.tuning is None and _readings(schema) == _readings(fitted.schema):
        return None

    def count_all(count: Count) -> Count:
        return count.add(held.rows).merge(data.gather(count, schema, "Counting"))

    trained, diagnostics = fit_sample(spec._replace(schema=schema), sample, count_all, settled)
    diagnostics.report_training(schema)
    return Trained(trained.fitted, sample)


def _count(
    spec: ModelSpec,
    families: Sequence[Family],
    new: Sample,
    data: Data,
    settled: Mapping[Any, Label | None],
) -> Summary:
    classes = spec.classes
    count = Count(spec.schema, families, positions_of(classes, settled), len(classes))
    count = count.add(new.rows) if new.complete else data.gather(count, spec.schema, "Counting")
    count.diagnostics.report_training(spec.schema)
    return count.result


def _with_filled_columns(spec: ModelSpec, new: Sample) -> Schema:
    """A column that has been empty so far gets its kind from the first values that it holds."""
    schema = spec.schema
    waiting = [name for name, rule in schema.rules.items() if rule.undecided]
    if not waiting:
        return schema
    found = infer_schema(new.rows.table.select(waiting), target=None, quiet=True).rules
    filled = {name: rule for name, rule in found.items() if rule.kind != "ignore"}
    if filled and not spec.settings.classic:
        notify(f"{listed(filled)} was empty in training. To use it, the model needs retraining.")
    if not (filled and spec.settings.classic):
        return schema
    return replace(schema, rules={**schema.rules, **filled})


def _counted_in(
    state: Trained, spec: ModelSpec, new: Sample, data: Data, settled: Mapping[Any, Label | None]
) -> Trained:
    fitted = state.fitted.with_classes(spec.classes)
    schema = _with_filled_columns(spec, new)
    families = fitted.families if schema is fitted.schema else plan_classic(schema, fitted.settings)
    added = _count(spec._replace(schema=schema), families, new, data, settled)
    if families is fitted.families:
        summary = fitted.summary.merge(added)
    else:
        summary = merge_summaries(
            [fitted, replace(fitted, families=families, summary=added)], families
        )
    fitted = replace(fitted, schema=schema, families=families, summary=summary)
    if fitted.tuning is not None:
        return _refit_if_stale(fitted, state.sample.merge(new))
    holds_all = bool(state.sample.pieces) and summary.rows < _SETTLED_KINDS
    return Trained(fitted.estimated(), state.sample.merge(new) if holds_all else Sample())


def _refit_if_stale(fitted: Fitted, sample: Sample) -> Trained:
    """Weights hold while no class has doubled or halved, in rows or in words. Then they are
    refitted, if there are as many rows at hand as they were fitted on."""
    tuning, now = fitted.tuning, fitted.summary.weights
    assert tuning is not None
    few = _FEW_OF_A_CLASS * now.sum() / fitted.summary.rows
    sizes = [(now, tuning.weights)] + [
        (stats.totals, family.expected_totals(stats))
        for family, stats in fitted.parts
        if isinstance(family, WeightedTokens)
    ]
    if all((np.maximum(*own) < 2 * np.minimum(*own) + few).all() for own in sizes):
        return Trained(fitted.estimated(), sample)
    enough = min(tuning.sample_rows, MOST_ROWS // 4)
    # A batch that is nearly all of one class says little of how the others are told from it.
    needed = np.minimum(0.9 * now * fitted.summary.rows / now.sum(), _ENOUGH_OF_A_CLASS)
    at_hand = (np.array([sample.label_counts.rows[own] for own in fitted.classes]) >= needed).all()
    if not at_hand or sum(map(len, sample.pieces)) < enough:
        notify(
            f"The data has outgrown the weights, which were fitted on {tuning.sample_rows:,} rows. "
            "The counts are exact, but the model needs retraining to stay calibrated."
        )
        return Trained(fitted.estimated(), sample)
    sample = sample.settled()
    with quietly():
        refitted = weigh(fitted, *read_labelled(sample.rows, ModelSpec.of(fitted)))
    planned_rows = tuning.planned_weight * fitted.summary.rows / now.sum()
    if planned_rows < min(fitted.summary.rows, MOST_ROWS) / 4:
        notify(
            f"The weights were refitted, but bins and pairs were chosen on {planned_rows:,.0f} "
            "rows. The model needs retraining to make full use of the data."
        )
    return Trained(refitted, sample)


def forget(state: Trained, data: Data) -> Trained:
    """The rows at hand are dropped too, as the forgotten ones may be among them."""
    fitted, old = state.fitted, draw_sample(data)
    classes, settled = settle_classes(old, fitted.schema, fitted.classes)
    if unknown := [label for label in classes if label not in fitted.classes]:
        raise DataError(f"cannot forget rows of {listed(unknown)}: the model has no such class.")
    old = old.prepared(fitted.schema, settled)
    removed = _count(ModelSpec.of(fitted), fitted.families, old, data, settled)
    fitted = replace(fitted, summary=fitted.summary.subtract(removed))
    stays = (fitted.summary.weights > 0) | (removed.weights == 0)
    fitted = fitted.with_classes([own for own, kept in zip(classes, stays, strict=True) if kept])
    return _refit_if_stale(fitted, Sample()) if fitted.tuning else Trained(fitted.estimated())
