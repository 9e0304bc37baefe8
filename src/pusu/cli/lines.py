"""`pusu predict --lines`: a line of JSON for each line of standard input, at once."""

from __future__ import annotations

import codecs
import io
import json
import sys
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, cast

import click

from pusu.core.fitted import Fitted
from pusu.core.wording import jsonable, shown
from pusu.errors import DataError, notify, quietly
from pusu.explain.answers import Answers
from pusu.io import ReadOptions, as_table
from pusu.io.mail.mailboxes import begins_as_mail
from pusu.io.names import match_names
from pusu.io.table import Places
from pusu.preprocessing import RowReader
from pusu.training import PredictionReader, Without

_MOST_TOLD = 20  # notices on standard error; every one is in its line's answer

# Bad bytes become a surrogate, which no valid text holds, as it may hold U+FFFD.
_UNDECODABLE = "\udcff"
codecs.register_error("pusu.mark", lambda error: (_UNDECODABLE, cast("Any", error).end))


def _json_object(line: str) -> Any:
    """Return the object that a line holds, or None if it holds anything else."""
    if not line.lstrip().startswith("{"):
        return None
    try:
        return json.loads(line)
    except (ValueError, RecursionError):
        return None


def _cells_of(line: str, columns: Sequence[str], places: Places) -> dict[str, Any]:
    """Return a line's cells by column. For one column the line is the cell, whatever it holds."""
    cells = _json_object(line)
    if len(columns) == 1:
        if cells and columns[0] in cells:
            notify(f"The model reads only {columns[0]!r}, so a line is its value, and not JSON.")
        return {columns[0]: line}
    if cells is None:
        example = json.dumps(dict.fromkeys(columns[:2], "..."), ensure_ascii=False)
        raise DataError(f"{places.locate(0)}: {shown(line)} is no JSON object such as {example}.")
    return cells


def _unless_mail(stream: Any) -> io.BufferedReader:
    """Return the stream, unless what has come of it so far is the start of a mail."""
    buffered = stream if hasattr(stream, "peek") else io.BufferedReader(stream)
    if begins_as_mail(buffered.peek()):
        raise DataError(
            "standard input is a mail, and --lines would judge each of its lines apart. Use "
            "`pusu filter MODEL` to add a header to it, or `pusu predict MODEL -` for the answer."
        )
    return buffered


def answer_lines(
    fitted: Fitted, answers: Answers, keep: Sequence[str], reading: ReadOptions, without: Without
) -> None:
    """Answer every line. One that cannot be read gets a null prediction and an `error`."""
    schema = without.schema
    row_reader = RowReader(schema)
    columns = [column.name for column in fitted.schema.used_columns]

    def answer(line: str, places: Places) -> dict[str, Any]:
        if _UNDECODABLE in line:
            line = line.replace(_UNDECODABLE, "\ufffd")
            notify(f"A line is not valid {reading.encoding or 'UTF-8'}. Try --encoding.")
        cells = _cells_of(line, columns, places)
        reader = PredictionReader(fitted, without, singly=True)
        table = as_table([dict.fromkeys(schema.names) | row_reader.complete(cells)])
        table = replace(table, places=places, origin=replace(table.origin, options=reading))
        batch = reader.read(table)
        reader.report()
        if names := [*keep, *answers.amounts]:
            spelled = match_names(names, cells, reading.keep_case)
            others = as_table([{name: cells.get(spelled.get(name, name)) for name in names}])
            table = replace(others, places=places, origin=table.origin)
        return answers.frame(batch, table, keep).row(0, named=True)

    failures = 0
    first_error = ""
    told: set[str] = set()
    stream = _unless_mail(sys.stdin.buffer)
    encoding = reading.encoding or "utf-8-sig"
    lines = io.TextIOWrapper(stream, encoding, errors="pusu.mark", newline="\n")
    for number, line in enumerate(lines, 1):
        places = Places(range(number, number + 1), ("line",))
        with quietly() as notices:
            try:
                reply = answer(line.rstrip("\r\n"), places)
            except DataError as error:
                failures += 1
                first_error = first_error or str(error)
                reply = {"prediction": None, "error": str(error)}
        if notices:
            reply["notices"] = notices
        click.echo(json.dumps(jsonable(reply)))
        for notice in notices[: max(_MOST_TOLD - len(told), 0)]:
            told.add(notice)
            notify(notice)
    if failures:
        raise DataError(f"{failures:,} of the lines got no prediction. The first is {first_error}")
