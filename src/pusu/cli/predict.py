"""`pusu predict`."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from typing import Any

import click

from pusu.cli import options
from pusu.cli.console import progress_bars, tell
from pusu.core.batch import Batch
from pusu.core.fitted import Fitted
from pusu.io import ReadOptions, open_source, open_writer
from pusu.kernels import row_chunks
from pusu.kernels.arrays import Floats
from pusu.metrics.decisions import abstaining, confidence_for, decide, decision_rule, expected_cost
from pusu.preprocessing import ParseDiagnostics
from pusu.store import load_fitted
from pusu.training import read_for_prediction

_MOST_CELLS = 1 << 21  # of output in memory at once


def _columns(
    fitted: Fitted,
    batch: Batch,
    found: Floats,
    costs: Floats | None,
    reasons: int,
    least: float | None,
) -> dict[str, Any]:
    chosen = decide(found, costs)
    columns: dict[str, Any] = {"prediction": abstaining(fitted.labels[chosen], found, least)}
    columns |= {f"p_{label}": own for label, own in zip(fitted.classes, found.T, strict=True)}
    if reasons:
        from pusu.explain import Explanation

        by_row = Explanation(fitted, [batch]).reasons(reasons, toward=chosen)
        for at in range(reasons):
            columns[f"reason_{at + 1}"] = [
                str(own[at]) if at < len(own) else None for own in by_row
            ]
    return columns


@click.command()
@options.model_argument
@options.data_argument
@click.option(
    "-o", "--output", metavar="FILE", help="End it in .csv, .tsv, .jsonl, .parquet or .xlsx."
)
@click.option("--keep", metavar="COL", multiple=True, help="A column to copy to the output.")
@click.option(
    "--reasons",
    type=click.IntRange(0, 1000),
    default=0,
    metavar="N",
    help="Add each row's N strongest reasons.",
)
@options.cost_option
@click.option(
    "--max-error",
    type=click.FloatRange(0, 1, min_open=True, max_open=True),
    metavar="SHARE",
    help="Leave the least sure predictions blank, so that at most this share of the rest is wrong.",
)
@click.option("--no-escape", is_flag=True, help="Leave text that a spreadsheet would run as it is.")
@options.reading_options
def predict(
    model: str,
    data: Sequence[str],
    output: str | None,
    keep: Sequence[str],
    reasons: int,
    costs: dict[str, float],
    max_error: float | None,
    no_escape: bool,
    reading: ReadOptions,
) -> None:
    """Write a row for each row of DATA: kept columns, the prediction, and each probability.

    Without -o, CSV goes to standard output.
    """
    output = None if output == "-" else output
    options.check_outputs([output], [model, *data])
    fitted, diagnostics, spent = load_fitted(model), ParseDiagnostics(), 0.0
    stakes = options.costs_by_class(costs, fitted.classes)
    least = confidence_for(fitted, max_error, stakes)
    source, size = (
        open_source(options.paths_of(data), reading),
        _MOST_CELLS // (len(fitted.classes) + 40 * reasons),
    )
    # Rows that go to a terminal or a pipe would be mixed up with the bar.
    to_file = output is not None or (sys.stdout.seekable() and not sys.stdout.isatty())
    with (
        progress_bars(to_file) as progress,
        open_writer(output, escape=not no_escape) as writer,
    ):
        for table in source.tables(fitted.schema, keep, progress and progress("Predicting")):
            batch, kept = (
                read_for_prediction(fitted, table, diagnostics),
                table.select(keep) if keep else None,
            )
            for rows in row_chunks(batch.rows, size):
                found = fitted.probabilities(batch[rows])
                spent += 0 if stakes is None else expected_cost(found, stakes).sum()
                writer.write(
                    None if kept is None else kept[rows],
                    _columns(fitted, batch[rows], found, stakes, reasons, least),
                )
    diagnostics.report_prediction(fitted.schema)
    if stakes is not None:
        rule = decision_rule(fitted.classes, stakes)
        tell("Note", f"{rule} The expected cost is {spent / max(diagnostics.rows, 1):.4g} a row.")
