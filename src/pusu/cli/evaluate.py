"""`pusu evaluate`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import click

from pusu import training
from pusu.cli import options
from pusu.cli.console import print_json, progress_bars, say, tell
from pusu.cli.figures import left_out, print_details, print_scores
from pusu.core.wording import counted
from pusu.errors import quietly
from pusu.evaluation import validation
from pusu.io import ReadOptions, open_source
from pusu.store import load_fitted


@click.command()
@options.model_argument
@options.data_argument
@options.report_option
@options.cost_option
@options.json_option
@options.reading_options
def evaluate(
    model: str,
    data: Sequence[str],
    report: str | None,
    costs: dict[str, float],
    as_json: bool,
    reading: ReadOptions,
) -> None:
    """Judge MODEL on DATA, which must hold the target column."""
    options.check_outputs([report], [model, *data])
    fitted, name = load_fitted(model), options.name_of(data)
    stakes = options.costs_by_class(costs, fitted.classes)
    source = open_source(options.paths_of(data), reading)
    with progress_bars() as progress:
        rows = replace(training.LocalData.of(source, fitted.schema), progress=progress)
        found = validation.evaluate(fitted, rows, stakes)
    for sentence in left_out(found):
        tell("Note", sentence)
    if report:
        from pusu.report import write_report

        with quietly():
            examples = next(source.tables(fitted.schema))[: options.EXAMPLE_ROWS]
            write_report(report, fitted, found, f"the rows of {name}", examples, name)
    if as_json:
        print_json(found.as_json())
        return
    say(f"{model} on {name}: {counted(found.rows, 'row')} scored.")
    print_scores(found, f"the rows of {name}")
    print_details(found)
    if report:
        say()
        say(f"Saved the report as {report}.")
