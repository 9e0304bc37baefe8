"""`pusu predict`."""

from __future__ import annotations

import sys
from collections.abc import Iterator, Sequence

import click

from pusu.cli import files, options
from pusu.cli.console import progress_bars, tell
from pusu.cli.lines import answer_lines
from pusu.core.fitted.intervals import USUAL_LEVEL
from pusu.core.spelling import class_named
from pusu.explain.answers import Answers, Chunk
from pusu.io import ReadOptions, open_source, open_writer
from pusu.kernels import one_ahead
from pusu.metrics.decisions import decision_rule
from pusu.store import load_fitted
from pusu.training import PredictionReader, Without


@click.command()
@options.model_argument
@click.argument("data", nargs=-1, metavar="DATA...")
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
@options.toward_option
@click.option(
    "--top",
    type=click.IntRange(min=1),
    metavar="K",
    help="Write the K likeliest classes, in place of every class's probability.",
)
@click.option(
    "--interval",
    is_flag=True,
    help="Add low_<class> and high_<class>: a 90% interval for each probability.",
)
@options.cost_option
@options.without_option
@click.option(
    "--max-error",
    type=click.FloatRange(0, 1, min_open=True, max_open=True),
    metavar="SHARE",
    help="Leave the least sure predictions blank, so that at most this share of the rest is wrong.",
)
@click.option(
    "--lines",
    is_flag=True,
    help="Answer each line of standard input at once, with a line of JSON. A line is a text, or "
    "a JSON object if the model reads several columns.",
)
@click.option("--no-escape", is_flag=True, help="Leave text that a spreadsheet would run as it is.")
@options.reading_options
def predict(
    model: str,
    data: Sequence[str],
    output: str | None,
    keep: Sequence[str],
    reasons: int,
    toward: str | None,
    top: int | None,
    interval: bool,
    costs: dict[str, float | str],
    without: Sequence[str],
    max_error: float | None,
    lines: bool,
    no_escape: bool,
    reading: ReadOptions,
) -> None:
    """Write a row for each row of DATA: kept columns, the prediction, and each probability.

    Without -o, CSV goes to standard output.
    """
    if output == "-":
        output = None
    if lines and (output or data not in ((), ("-",))):
        raise click.UsageError("--lines uses standard input and output. Give no DATA and no -o.")
    if not (lines or data):
        raise click.UsageError("Missing argument 'DATA...'. Name a file, or give --lines.")
    files.check_outputs([output], [model, *data])
    fitted = load_fitted(model)
    unknown = Without.of(fitted.schema, without)
    answers = Answers(
        fitted,
        reasons=reasons,
        toward=class_named(toward, fitted.classes),
        costs=options.costs_by_class(costs, fitted.classes),
        top=top,
        max_error=max_error,
        level=USUAL_LEVEL if interval else None,
    )
    if lines:
        answer_lines(fitted, answers, keep, reading, unknown)
    else:
        source = open_source(files.paths_of(data), reading)
        # Rows that go to a terminal or a pipe would be mixed up with the bar.
        to_file = output is not None or (sys.stdout.seekable() and not sys.stdout.isatty())
        reader = PredictionReader(fitted, unknown)

        def chunks() -> Iterator[Chunk]:
            for batch, table in reader.batches(source, [*keep, *answers.amounts], "Predicting"):
                yield from answers.chunks(batch, table, keep)

        with progress_bars(to_file), open_writer(output, not no_escape) as writer:
            answers.write(one_ahead(chunks()), writer)
        reader.report()
    if answers.costs is not None:
        rule = decision_rule(fitted.classes, answers.costs.by_class)
        cost = answers.expected_cost / max(answers.rows, 1)
        tell("Note", f"{rule} The expected cost is {cost:.4g} a row.")
