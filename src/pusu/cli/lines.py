"""`pusu predict --lines`: a line of JSON for each line of standard input, at once."""

from __future__ import annotations

import io
import json
import sys
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import click

from pusu.core.fitted import Fitted
from pusu.core.wording import shown
from pusu.errors import DataError, notify
from pusu.explain.answers import Answers
from pusu.io import ReadOptions, as_table
from pusu.io.places import Places
from pusu.preprocessing import ParseDiagnostics, RowReader
from pusu.training import Without, read_for_prediction


def _parsed(line: str) -> Any:
    try:
        return json.loads(line)
    except (ValueError, RecursionError):
        return None


def _cells_of(line: str, columns: Sequence[str]) -> dict[str, Any]:
    """Return a line's cells by column. For one column the line is the cell, whatever it holds."""
    cells = _parsed(line) if line.lstrip().startswith("{") else None
    if len(columns) == 1:
        if cells and columns[0] in cells:
            notify(f"The model reads only {columns[0]!r}, so a line is its value, and not JSON.")
        return {columns[0]: line}
    if cells is None:
        example = json.dumps(dict.fromkeys(columns[:2], "..."), ensure_ascii=False)
        raise DataError(f"{shown(line)} is not a JSON object such as {example}.")
    return cells


def answer_lines(
    fitted: Fitted,
    answers: Answers,
    keep: Sequence[str],
    reading: ReadOptions,
    diagnostics: ParseDiagnostics,
    without: Without,
) -> None:
    """A line that cannot be read gets a null prediction and an `error`, and the rest go on."""
    schema, reader, failures, first = without.schema, RowReader(without.schema), 0, ""
    columns = [column.name for column in fitted.schema.columns if column.kind != "ignore"]
    lines = io.TextIOWrapper(sys.stdin.buffer, reading.encoding or "utf-8-sig", "replace", "\n")
    for number, line in enumerate(lines, 1):
        if "\ufffd" in line:
            notify(f"Some lines are not valid {reading.encoding or 'UTF-8'}. Try --encoding.")
        try:
            cells = _cells_of(line.rstrip("\r\n"), columns)
            table = as_table([dict.fromkeys(schema.names) | reader.complete(cells)])
            origin = replace(table.origin, options=reading)
            table = replace(table, places=Places(range(number, number + 1)), origin=origin)
            batch = read_for_prediction(fitted, table, diagnostics, without)
            kept = as_table([{name: cells.get(name) for name in keep}]) if keep else None
            answer = answers.frame(batch, kept).write_ndjson()
        except DataError as error:
            failures, first = failures + 1, first or f"line {number:,}: {error}"
            answer = json.dumps({"prediction": None, "error": str(error)}) + "\n"
        click.echo(answer.encode(), nl=False)
    if failures:
        raise DataError(f"{failures:,} of the lines got no prediction. The first is {first}")
