"""`pusu train`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import click

from pusu.api import run_training
from pusu.classic.planning import kinds_of
from pusu.cli import files, options
from pusu.cli.console import print_json, progress_bars, say, tell
from pusu.cli.describing import print_cautions, print_figures, print_overview, print_words
from pusu.core.fitted import Fitted
from pusu.core.settings import check_settings
from pusu.core.spelling import Typed
from pusu.errors import PusuError
from pusu.evaluation.validation import validate
from pusu.evaluation.verdict import verdict_of
from pusu.explain.description import describe
from pusu.io import ReadOptions, open_writer
from pusu.report import tables
from pusu.report.results import Evaluation
from pusu.store import save_fitted
from pusu.store.archive import check_model_path

_AMOUNT = click.FloatRange(min=0)
_ROWS_TO_JUDGE = 30
# What --json prints in place of the figures, where no row could be validated.
_UNJUDGED: dict[str, Any] = {
    "brier": None,
    "log_loss": None,
    "accuracy": None,
    "split": None,
    "method": "",
    "judged_rows": 0,
    "verdict": {"useful": False, "calibrated": None, "trusted": False},
    "warnings": [],
}


@click.command()
@options.data_argument
@click.option("--target", metavar="COL", help="The column to predict. --classic may have none.")
@click.option("-o", "--output", default="model.pusu", show_default=True, metavar="MODEL")
@options.report_option
@click.option(
    "--predictions", metavar="FILE", help="Write each validated row's out-of-fold answer."
)
@click.option("--classic", is_flag=True, help="The textbook model: no weights and no pairs.")
@options.column_option
@click.option("--weight", metavar="COL", help="The column of row weights.")
@options.group_option
@options.time_option
@options.event_option
@click.option(
    "--pairs", type=click.IntRange(min=0), metavar="N", help="The most pairs, triples and ratios."
)
@options.monotone_option
@options.special_option
@click.option(
    "--max-bins", type=click.IntRange(min=2), metavar="N", help="The most bins in a column."
)
@click.option(
    "--max-columns", type=click.IntRange(min=1), metavar="N", help="The most columns to use."
)
@options.prior_option
@click.option("--alpha", type=_AMOUNT, metavar="A", help="Classic: added to each count (1).")
@click.option("--prior-alpha", type=_AMOUNT, metavar="A", help="Classic: added to each class (0).")
@click.option(
    "--ddof",
    type=click.IntRange(min=0),
    metavar="N",
    help="Classic: variances divide by rows less this (0).",
)
@click.option(
    "--seed",
    "random_state",
    type=click.IntRange(min=0),
    metavar="N",
    help="Seeds the sample and the folds (0).",
)
@click.option("--scheduler", metavar="ADDRESS", help="Train on a running Dask cluster.")
@options.json_option
@options.reading_options
def train(
    data: Sequence[str],
    target: str | None,
    output: str,
    report: str | None,
    predictions: str | None,
    classic: bool,
    weight: str | None,
    priors: dict[str, float],
    scheduler: str | None,
    as_json: bool,
    reading: ReadOptions,
    **settings: Any,
) -> None:
    """Train a model on DATA, and tell how good it is on rows that it has not seen.

    DATA is CSV, TSV, Parquet, Excel, JSON Lines or mail: files, a glob, or - for standard input.
    """
    if target is None and (report or predictions or not classic):
        raise click.UsageError("Missing option '--target'.")
    files.check_outputs([output, report, predictions], data)
    check_model_path(output)
    if predictions and scheduler:
        raise click.UsageError("--predictions numbers the rows, so it cannot go with --scheduler.")
    # Opening it checks the file's format, before any long work.
    writing = open_writer(predictions) if predictions else None
    given = {name: value for name, value in settings.items() if value not in (None, {})}
    try:
        kinds_of(check_settings(classic, given))
    except PusuError as error:
        raise click.UsageError(str(error)) from None
    given |= {"priors": Typed(priors) or None, "scheduler": scheduler, **vars(reading)}
    with progress_bars():
        trained = run_training(files.paths_of(data), target, classic, weight, given)
        fitted = trained.fitted
        answers = None
        if target is not None:
            fitted, answers = validate(trained)
    save_fitted(fitted, output)

    if writing and answers is not None:
        with writing as writer:
            read = trained.sample.label_counts.read
            writer.write(None, answers.columns(fitted, read))
    elif writing:
        tell("Note", f"No row could be validated, so {predictions} is not written.")
    if report:
        from pusu.report.model import write_report

        with progress_bars():
            write_report(report, fitted, fitted.validation, files.name_of(data), answers=answers)

    if as_json:
        print_json(_as_json(fitted))
    else:
        _print_model(fitted)
    if target is None:
        tell("Note", "With no --target, all rows are of one class. See `pusu show --column`.")
    else:
        _print_doubts(fitted)
    if not as_json:
        and_report = f", and the report as {report}" if report else ""
        say()
        say(f"Saved the model as {output}{and_report}.")


def _as_json(fitted: Fitted) -> dict[str, Any]:
    if fitted.validation is None:
        return _UNJUDGED | describe(fitted)
    return Evaluation(fitted, fitted.validation).to_dict()


def _print_model(fitted: Fitted) -> None:
    facts = describe(fitted)
    print_overview(facts)
    if assessment := fitted.validation:
        figures = tables.of_evaluation(assessment, details=False)
        print_figures(figures, verdict_of(assessment, fitted.settings.classic))
    print_words(facts)


def _print_doubts(fitted: Fitted) -> None:
    """Tell on standard error why the figures may not be relied on."""
    assessment = fitted.validation
    classic = fitted.settings.classic
    if assessment is None or assessment.effective_rows < _ROWS_TO_JUDGE:
        pointer = "" if classic else " For a textbook's example and its answers, use --classic."
        tell("Note", f"There are too few rows to judge the model by with any confidence.{pointer}")
    if assessment:
        print_cautions(verdict_of(assessment, classic))
