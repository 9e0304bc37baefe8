"""`pusu monitor`."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

import click

from pusu.cli import options
from pusu.cli.console import heading, print_json, progress_bars, say
from pusu.cli.figures import print_table
from pusu.core.wording import counted
from pusu.evaluation import drift
from pusu.io import ReadOptions, open_source
from pusu.kernels import progress
from pusu.report.results import Drift
from pusu.report.tables import class_share_table, drift_table
from pusu.store import load_fitted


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
    options.check_outputs([report], [model, *data])
    fitted, name = load_fitted(model), options.name_of(data)
    source = open_source(options.paths_of(data), reading)
    with progress_bars():
        tables = source.tables(fitted.schema, (), partial(progress.report, "Monitoring"))
        findings = drift.monitor(fitted, tables)
    result = Drift(findings, name)
    if report:
        with progress_bars():
            result.save_report(report)
    if as_json:
        print_json(result.to_dict())
        return
    say(f"{model} on {name}: {counted(findings.rows, 'row')}.")
    print_table("Columns", drift_table(findings))
    print_table("The classes' shares", class_share_table(findings))
    heading(findings.headline)
    for sentence in findings.sentences:
        say(f"  {sentence}")
    if report:
        say()
        say(f"Saved the report as {report}.")
