"""`pusu train`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import click
import numpy as np

from pusu.api import run_training
from pusu.classic.planning import kinds_of
from pusu.cli import options
from pusu.cli.console import print_json, progress_bars, say, tell
from pusu.cli.describing import describe, print_overview
from pusu.cli.figures import print_scores
from pusu.core.settings import check_settings
from pusu.core.spelling import Typed
from pusu.errors import PusuError
from pusu.evaluation.validation import assess
from pusu.io import ReadOptions
from pusu.store import save_fitted

_AMOUNT = click.FloatRange(min=0)
_ROWS_TO_JUDGE = 30


@click.command()
@options.data_argument
@options.target_option
@click.option("-o", "--output", default="model.pusu", show_default=True, metavar="MODEL")
@options.report_option
@click.option("--classic", is_flag=True, help="The textbook model: no weights and no pairs.")
@options.column_option
@click.option("--weight", metavar="COL", help="The column of row weights.")
@click.option("--group", metavar="COL", help="Rows with one value here are one customer.")
@click.option("--time", metavar="COL", help="The date or number that orders the rows.")
@click.option("--event", metavar="CLASS", help="Of two classes, the one that matters (the rarer).")
@click.option("--pairs", type=click.IntRange(min=0), metavar="N", help="The most pairs of columns.")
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
    help="Of samples and folds (0).",
)
@click.option("--scheduler", metavar="ADDRESS", help="Train on a running Dask cluster.")
@options.json_option
@options.reading_options
def train(
    data: Sequence[str],
    target: str,
    output: str,
    report: str | None,
    classic: bool,
    weight: str | None,
    priors: dict[str, float],
    scheduler: str | None,
    as_json: bool,
    reading: ReadOptions,
    **settings: Any,
) -> None:
    """Train a model on DATA, and tell how good it is on rows that it has not seen.

    DATA is CSV, TSV, Parquet, Excel or JSON Lines: files, a glob, or - for standard input.
    """
    options.check_outputs([output, report], data)
    given = {name: value for name, value in settings.items() if value is not None}
    try:
        kinds_of(check_settings(classic, given))
    except PusuError as error:
        raise click.UsageError(str(error)) from None
    given |= {"priors": Typed(priors) or None, "scheduler": scheduler, **vars(reading)}
    with progress_bars() as progress:
        trained = run_training(options.paths_of(data), target, classic, weight, given, progress)
        found, method = assess(trained, progress=progress) or (None, "")
    fitted = trained.fitted
    if priors:
        method += ", without the priors"
    save_fitted(fitted, output)
    if report:
        from pusu.report import write_report

        rows = trained.sample.rows
        examples = rows.table[np.argsort(rows.keys)[: options.EXAMPLE_ROWS]]
        write_report(report, fitted, found, method, examples, options.name_of(data))
    facts = describe(fitted)
    if found is None or found.rows < _ROWS_TO_JUDGE:
        tell("Note", "There are too few rows to judge the model by with any confidence.")
    if as_json:
        figures = (
            dict.fromkeys(["brier", "log_loss", "accuracy"]) if found is None else found.as_json()
        )
        print_json(figures | facts | {"method": method, "judged_rows": found.rows if found else 0})
        return
    print_overview(facts)
    if found is not None:
        print_scores(found, method)
    say()
    say(f"Saved the model as {output}" + (f", and the report as {report}." if report else "."))
