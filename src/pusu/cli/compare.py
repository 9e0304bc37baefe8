"""`pusu compare`."""

from __future__ import annotations

from collections.abc import Sequence

import click

from pusu.cli import options
from pusu.cli.console import heading, print_json, progress_bars, say, table, tell
from pusu.io import ReadOptions, open_source
from pusu.training import LocalData


@click.command()
@options.data_argument
@options.target_option
@options.report_option
@options.column_option
@options.json_option
@options.reading_options
def compare(
    data: Sequence[str],
    target: str,
    report: str | None,
    columns: dict[str, str],
    as_json: bool,
    reading: ReadOptions,
) -> None:
    """Compare pusu's probabilities with those of other classifiers, on the same folds of DATA.

    A large table is sampled.
    """
    options.check_outputs([report], data)
    source = open_source(options.paths_of(data), reading)
    from pusu.evaluation import comparison

    with progress_bars() as progress:
        found = comparison.compare(
            LocalData(source=source, target=target, progress=progress), columns
        )
    for caution in found.cautions:
        tell("Note", caution)
    if report:
        from pusu.report import write_comparison

        write_comparison(report, found, options.name_of(data))
    if as_json:
        print_json(found.as_json())
        return
    say(f"Predicting {found.target} in {options.name_of(data)}, by {found.method}.")
    say()
    header, rows = found.table()
    table(rows, "<>>>>><", header)
    heading(found.headline)
    for finding in found.findings:
        say(f"  {finding}")
    if report:
        say()
        say(f"Saved the report as {report}.")
