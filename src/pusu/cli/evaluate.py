"""`pusu evaluate`."""

from __future__ import annotations

from collections.abc import Sequence

import click

from pusu.cli import options
from pusu.cli.console import print_json, progress_bars, say
from pusu.cli.figures import print_cautions, print_scores
from pusu.core.wording import counted
from pusu.evaluation import scoring
from pusu.io import ReadOptions, open_source
from pusu.report.results import Evaluation
from pusu.store import load_fitted
from pusu.training import LocalData


@click.command()
@options.model_argument
@options.data_argument
@options.report_option
@options.cost_option
@options.event_option
@click.option("--by", metavar="COL", help="Also judge each value of this column apart.")
@options.json_option
@options.reading_options
def evaluate(
    model: str,
    data: Sequence[str],
    report: str | None,
    costs: dict[str, float],
    event: str | None,
    by: str | None,
    as_json: bool,
    reading: ReadOptions,
) -> None:
    """Judge MODEL on DATA, which must hold the target column."""
    options.check_outputs([report], [model, *data])
    fitted, name = load_fitted(model), options.name_of(data)
    stakes = options.costs_by_class(costs, fitted.classes)
    source = open_source(options.paths_of(data), reading)
    with progress_bars():
        rows = LocalData.of(source, fitted.schema)
        findings = scoring.evaluate(fitted, rows, stakes, event, by)
    evaluation = Evaluation(fitted, findings, name)
    if report:
        with progress_bars():
            evaluation.save_report(report)
    if as_json:
        print_json(evaluation.to_dict())
    else:
        say(f"{model} on {name}: {counted(findings.assessment.scores.rows, 'row')} scored.")
        print_scores(findings, details=True)
    print_cautions(findings.verdict.cautions, findings.assessment.caveats)
    if report and not as_json:
        say()
        say(f"Saved the report as {report}.")
