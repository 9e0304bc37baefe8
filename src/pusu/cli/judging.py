"""`pusu evaluate`, `pusu monitor` and `pusu compare`."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import click

from pusu.api import run_comparison
from pusu.cli import files, options
from pusu.cli.console import print_json, progress_bars, say
from pusu.cli.describing import print_cautions, print_figures
from pusu.core.wording import counted
from pusu.evaluation import drift, scoring
from pusu.evaluation.verdict import Verdict, verdict_of
from pusu.io import ReadOptions, open_source
from pusu.report import tables
from pusu.report.results import Comparison, Drift, Evaluation, Presented
from pusu.store import load_fitted
from pusu.training import LocalData


@click.command()
@options.model_argument
@options.data_argument
@options.report_option
@options.cost_option
@options.event_option
@click.option(
    "--by",
    metavar="COL",
    multiple=True,
    help="Also judge each value of this column apart, or each band of a number. Several cross.",
)
@click.option("--against", metavar="MODEL", help="Also judge this model, and tell which is better.")
@options.json_option
@options.reading_options
def evaluate(
    model: str,
    data: Sequence[str],
    report: str | None,
    costs: dict[str, float | str],
    event: str | None,
    by: Sequence[str],
    against: str | None,
    as_json: bool,
    reading: ReadOptions,
) -> None:
    """Judge MODEL on DATA, which must hold the target column."""
    files.check_outputs([report], [model, against or model, *data])
    fitted = load_fitted(model)
    other = None if against is None else load_fitted(against)
    by_class = options.costs_by_class(costs, fitted.classes)
    source = open_source(files.paths_of(data), reading)
    with progress_bars():
        rows = LocalData.of(source, fitted.schema)
        assessment, examples = scoring.evaluate(fitted, rows, by_class, event, by, other)
    name = files.name_of(data)
    opening = f"{model} on {name}: {counted(assessment.rows, 'row')} scored."
    if against is not None:
        opening += f" The other model is {against}."
    evaluation = Evaluation(fitted, assessment, name, examples)
    figures = tables.of_evaluation(assessment, details=True)
    verdict = verdict_of(assessment, fitted.settings.classic)
    _present(evaluation, opening, figures, verdict, report, as_json)


@click.command()
@options.model_argument
@options.data_argument
@options.report_option
@options.json_option
@options.reading_options
def monitor(
    model: str, data: Sequence[str], report: str | None, as_json: bool, reading: ReadOptions
) -> None:
    """Tell whether DATA is like the rows that MODEL was trained on. It needs no labels."""
    files.check_outputs([report], [model, *data])
    fitted = load_fitted(model)
    name = files.name_of(data)
    source = open_source(files.paths_of(data), reading)
    with progress_bars():
        findings = drift.monitor(fitted, source, "Monitoring")
    opening = f"{model} on {name}: {findings.method}."
    figures = tables.of_drift(findings)
    _present(Drift(findings, name), opening, figures, findings.verdict, report, as_json)


@click.command()
@options.data_argument
@options.target_option
@options.report_option
@options.column_option
@options.group_option
@options.time_option
@options.event_option
@options.json_option
@options.reading_options
def compare(
    data: Sequence[str],
    target: str,
    report: str | None,
    as_json: bool,
    reading: ReadOptions,
    **settings: Any,
) -> None:
    """Compare pusu's probabilities with those of other classifiers, on the same folds of DATA.

    A large table is sampled.
    """
    files.check_outputs([report], data)
    with progress_bars():
        contest = run_comparison(files.paths_of(data), target, settings | vars(reading))
    name = files.name_of(data)
    opening = f"Predicting {contest.target} in {name}, by {contest.method}."
    figures = tables.of_comparison(contest)
    _present(Comparison(contest, name), opening, figures, contest.verdict, report, as_json)


def _present(
    result: Presented[Any],
    opening: str,
    figures: Iterable[tables.TextTable],
    verdict: Verdict,
    report: str | None,
    as_json: bool,
) -> None:
    if report:
        with progress_bars():
            result.save_report(report)
    if as_json:
        print_json(result.to_dict())
    else:
        say(opening)
        print_figures(figures, verdict)
    print_cautions(verdict)
    if report and not as_json:
        say()
        say(f"Saved the report as {report}.")
