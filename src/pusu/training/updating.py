"""Learning more rows, and forgetting rows."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple

from pusu.classic.planning import kinds_of
from pusu.core.batch import LabelledBatch
from pusu.core.family import Summary
from pusu.core.fitted import Fitted
from pusu.core.schema import Label, Schema
from pusu.core.wording import listed
from pusu.errors import DataError, notify
from pusu.preprocessing import infer_columns, settle_labels
from pusu.training.counting import Count
from pusu.training.data import Data, positions_of
from pusu.training.fitting import Trained, count_all, fit_sample, learner_of
from pusu.training.parsing import RowParser
from pusu.training.preparing import draw_sample, settle_classes
from pusu.training.reference import with_more_rows
from pusu.training.sample import Sample


class Change(NamedTuple):
    """Rows to learn or to forget."""

    data: Data
    sample: Sample
    classes: tuple[Label, ...]  # the model's, and any that are new
    settled: Mapping[Any, Label | None]  # the class of each raw label

    @classmethod
    def of(cls, fitted: Fitted, data: Data) -> Change:
        sample = draw_sample(data)
        if data.target is not None and sample.rows.table.origin.guessed_labels:
            _check_guessed_labels(sample, fitted)
        classes, settled = settle_classes(sample, fitted.schema, fitted.classes)
        return cls(data, sample.prepared(fitted.schema, settled), classes, settled)

    def parser(self, fitted: Fitted) -> RowParser:
        spec = fitted.spec._replace(schema=fitted.schema)
        positions = positions_of(spec.classes, self.settled)
        return RowParser(spec, spec.schema, positions).without_roles()

    def summarize(self, fitted: Fitted) -> Summary:
        """Count the rows for the model's families: from the sample, if that holds them all."""
        empty = Count(self.parser(fitted), fitted.families)
        if self.sample.complete:
            count = empty.add(self.sample.rows)  # which saves a second pass
        else:
            count = count_all(self.data, empty)
        count.diagnostics.report_training(fitted.schema)
        return count.summaries[0]


def _check_guessed_labels(sample: Sample, fitted: Fitted) -> None:
    """Refuse to make a class of the folder, such as Downloads, in which a mail happens to lie."""
    counts = sample.label_counts
    settled = settle_labels(counts.rows, fitted.schema, from_text=True, known=fitted.classes)
    strange = [name for name, label in settled.items() if label not in fitted.classes]
    if strange or counts.unlabelled:
        cause = f"{listed(strange)} is no class of the model" if strange else "a pipe has no name"
        raise DataError(
            f"the label is the name of the folder or the mbox, but {cause}. Give one of "
            f"{listed(fitted.classes)} with --label, or with label= in Python."
        )


def update(state: Trained, data: Data) -> Trained:
    """Learn more rows: by training anew while every row is held and that is due, or by counting."""
    before = state.fitted
    held = state.sample
    first = before.summary.rows + held.label_counts.read  # so that the new rows get new keys
    change = Change.of(before, replace(data, seed=before.settings.seed, first=first))
    new = change.sample
    if not len(new.rows):
        return state

    fitted = before.with_classes(change.classes)

    @cache
    def read_new() -> LabelledBatch:
        """Parse the new rows when they are first needed, by the schema as it is then."""
        return change.parser(fitted)(new.rows)

    fitted = with_more_rows(fitted, read_new)
    holds_all = held.complete and sum(map(len, held.pieces)) == fitted.summary.rows
    updated = _retrained(fitted, held, change) if holds_all else None
    if updated is None:
        learner = learner_of(fitted.settings)
        schema = _with_filled_columns(fitted.schema, new)
        fitted = learner.counted_in(fitted, schema, change.summarize)
        fitted = learner.updated(fitted, read_new)
        if holds_all and learner.keeps_sample(fitted):
            updated = Trained(fitted, held.merge(new))
        else:
            updated = Trained(fitted)

    for notice in updated.fitted.notices:
        if notice not in before.notices:
            notify(notice)
    return _outdated(before, updated)


def forget(state: Trained, data: Data) -> Trained:
    """Subtract rows from the counts. The sample is dropped, as they may be among its rows."""
    fitted = state.fitted
    change = Change.of(fitted, data)
    if unknown := [label for label in change.classes if label not in fitted.classes]:
        raise DataError(f"cannot forget rows of {listed(unknown)}: the model has no such class.")

    removed = change.summarize(fitted)
    fitted = replace(fitted, summary=fitted.summary.subtract(removed))
    if fitted.reference is not None:
        fitted = replace(fitted, reference=fitted.reference.without_sample_counts())
    families = tuple(family.after_forgetting(stats) for family, stats in fitted.parts)
    fitted = replace(fitted, families=families)

    # A class goes with its last row. One that was declared, and never had a row, stays.
    stays = (fitted.summary.weights > 0) | (removed.weights == 0)
    classes = [label for label, kept in zip(fitted.classes, stays, strict=True) if kept]
    fitted = learner_of(fitted.settings).updated(fitted.with_classes(classes))
    after = _outdated(state.fitted, Trained(fitted))
    if stays.all():
        return after
    return Trained(_without_names_of_former_classes(after.fitted))


def _without_names_of_former_classes(fitted: Fitted) -> Fitted:
    """Drop what was measured with a class that is gone, so that no file names it."""
    classes = set(fitted.classes)
    if fitted.validation is not None and not classes.issuperset(fitted.validation.classes):
        fitted = replace(fitted, validation=None)
    if fitted.score_counts is not None and not classes.issuperset(fitted.score_counts.classes):
        reference = fitted.reference and replace(fitted.reference, learned_scores=())
        fitted = replace(fitted, score_counts=None, reference=reference)
    if fitted.first_event not in classes:
        fitted = replace(fitted, first_event=None)
    return fitted


def _outdated(before: Fitted, after: Trained) -> Trained:
    """Keep the model's event, and its validation, marked as that of the model before the change."""
    event = before.first_event if before.event is None else before.event
    fitted = replace(after.fitted, first_event=event)
    if before.validation is not None:
        fitted = replace(fitted, validation=before.validation.after_learning())
    return after._replace(fitted=fitted)


def _retrained(fitted: Fitted, held: Sample, change: Change) -> Trained | None:
    """Train anew on the held rows and the new ones, if the learner finds that due."""
    new = change.sample

    def infer() -> Schema:
        table = held.merge(new).settled().rows.table
        return replace(fitted.schema, rules=infer_columns(table, kinds_of(fitted.settings)))

    rows = new.label_counts.rows_of(fitted.classes)
    added = Summary(int(rows.sum()), rows * (new.label_counts.weight / rows.sum()), ())
    schema = learner_of(fitted.settings).retraining_schema(fitted, added, infer)
    if schema is None:
        return None

    held = held.settled()
    sample = held.merge(new).settled()
    parser = RowParser.of(fitted.spec._replace(schema=schema), sample.rows.table, change.settled)

    def count_held_and_new(empty: Count) -> Count:
        return empty.add(held.rows).merge(count_all(change.data, empty))

    return Trained(fit_sample(parser, sample, count_held_and_new).fitted, sample)


def _with_filled_columns(schema: Schema, new: Sample) -> Schema:
    """Give each column that has been empty so far the kind of the first values that it holds."""
    waiting = [name for name, rule in schema.rules.items() if rule.undecided]
    if not waiting:
        return schema
    rules = infer_columns(new.rows.table.select(waiting))
    filled = [rule for rule in rules.values() if rule.kind != "ignore"]
    return schema.with_rules(filled) if filled else schema
