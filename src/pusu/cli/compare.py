"""`pusu compare`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import click

from pusu.api import run_comparison
from pusu.cli import options
from pusu.cli.console import heading, print_json, progress_bars, say, table
from pusu.cli.figures import print_cautions
from pusu.io import ReadOptions
from pusu.report.results import Comparison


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
    options.check_outputs([report], data)
    with progress_bars():
        found = run_comparison(options.paths_of(data), target, settings | vars(reading))
    print_cautions(found.cautions, found.caveats)
    comparison = Comparison(found, options.name_of(data))
    if report:
        with progress_bars():
            comparison.save_report(report)
    if as_json:
        print_json(comparison.to_dict())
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
