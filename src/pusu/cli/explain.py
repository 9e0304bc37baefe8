"""`pusu explain`."""

from __future__ import annotations

from dataclasses import asdict, replace

import click
import numpy as np

from pusu.cli import files, options
from pusu.cli.console import heading, print_json, say, table
from pusu.cli.steps import print_steps, steps_as_json
from pusu.core.fitted import Fitted
from pusu.core.schema import Schema
from pusu.core.spelling import class_named
from pusu.core.wording import counted
from pusu.errors import DataError
from pusu.explain import Explanation, Reason
from pusu.explain.steps import steps_of
from pusu.explain.values import show_odds
from pusu.io import ReadOptions, Table, as_table, open_source
from pusu.io.names import find_name
from pusu.kernels.arrays import Floats
from pusu.metrics.decisions import decide
from pusu.preprocessing.costs import Costs
from pusu.store import load_fitted
from pusu.training import PredictionReader, Without

_MOST_REASONS = 12
_MOST_CLASSES = 10


def _row_of_file(
    schema: Schema, amounts: list[str], data: str, number: int, reading: ReadOptions
) -> Table:
    before = 0
    for part in open_source(files.paths_of([data]), reading).tables(schema, amounts):
        if number <= before + part.rows:
            return part[number - before - 1 : number - before]
        before += part.rows
    raise DataError(
        f"there is no row {number:,}: {files.name_of([data])} has {counted(before, 'row')}."
    )


def _row_of_cells(
    fitted: Fitted, amounts: list[str], cells: dict[str, str], reading: ReadOptions
) -> Table:
    names = list(dict.fromkeys([*fitted.schema.names, *amounts]))
    given = {find_name(name, names, where="the model"): value for name, value in cells.items()}
    row = as_table({name: [given.get(name)] for name in names})
    return replace(row, origin=replace(row.origin, options=reading))


@click.command()
@options.model_argument
@click.argument("data", required=False)
@click.option("--row", type=click.IntRange(min=1), metavar="N", help="The row of DATA, from 1.")
@options.set_option
@options.without_option
@options.toward_option
@options.cost_option
@click.option("--steps", is_flag=True, help="Work Bayes' theorem out, factor by factor.")
@options.json_option
@options.reading_options
def explain(
    model: str,
    data: str | None,
    row: int | None,
    cells: dict[str, str],
    without: tuple[str, ...],
    toward: str | None,
    costs: dict[str, float | str],
    steps: bool,
    as_json: bool,
    reading: ReadOptions,
) -> None:
    """Show why one row gets its probabilities. Give DATA with --row, or the cells with --set."""
    is_in_file = data is not None and row is not None and not cells
    is_typed = data is None and row is None and bool(cells)
    if not (is_in_file or is_typed):
        raise click.UsageError("Give either DATA with --row N, or --set NAME=VALUE for each cell.")
    fitted = load_fitted(model)
    unknown = Without.of(fitted.schema, without)
    by_class = options.costs_by_class(costs, fitted.classes)
    row_costs = Costs.of(by_class, fitted)
    amounts = [] if row_costs is None else row_costs.names
    if data and row:
        given = _row_of_file(unknown.schema, amounts, data, row, reading)
    else:
        given = _row_of_cells(fitted, amounts, cells, reading)
    reader = PredictionReader(fitted, unknown, singly=True)
    batch = reader.read(given)
    reader.report()

    probabilities = fitted.probabilities(batch)[0]
    explanation = Explanation(fitted, [batch], open_source(given))
    raised = class_named(toward, fitted.classes)
    (reasons,) = explanation.reasons(_MOST_REASONS, toward=raised, costs=by_class)
    stakes = None if row_costs is None else row_costs.read(given)
    (code,) = decide(probabilities[None], stakes)
    decided = fitted.classes[code]

    if as_json:
        facts = {
            "classes": explanation.classes,
            "prediction": decided,
            "probabilities": dict(zip(explanation.classes, probabilities, strict=True)),
            "baseline": explanation.baseline,
            "names": explanation.names,
            "evidence": explanation.evidence[0],
            "reasons": [asdict(reason) for reason in reasons],
        }
        if steps:
            facts |= steps_as_json(steps_of(fitted, batch))
        print_json(facts)
    elif steps:
        print_steps(steps_of(fitted, batch), probabilities)
    else:
        by_cost = "" if row_costs is None else ", by cost"
        say(f"Prediction for {fitted.schema.target.name}: {decided}{by_cost}")
        _print_probabilities(explanation, probabilities)
        if raised is None:
            heading(f"What moved the odds of {decided}, strongest first")
        else:
            heading(f"What raised the odds of {raised}, strongest first")
        _print_reasons(reasons)


def _print_probabilities(explanation: Explanation, probabilities: Floats) -> None:
    classes = explanation.classes
    typical = np.exp(explanation.baseline)
    likeliest = np.argsort(-probabilities, kind="stable")[:_MOST_CLASSES]
    rows = [[classes[at], f"{probabilities[at]:.6f}", f"{typical[at]:.6f}"] for at in likeliest]
    table(rows, "<>>", ["class", "probability", "typical row"])


def _print_reasons(reasons: list[Reason]) -> None:
    rows = []
    for reason in reasons:
        side = "for" if reason.odds > 1 else "against"
        rows.append([f"{reason.fact}:", f"odds x {show_odds(reason.odds)}", side])
    table(rows, "<<<")
    if not reasons:
        say("  Nothing in this row.")
