"""Arguments that several commands take."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import click

from pusu.core.schema import Label
from pusu.core.spelling import Typed, match_labels
from pusu.errors import PusuError
from pusu.io import ReadOptions

Command = Callable[..., Any]


def _assignments_option(
    flag: str,
    parameter: str,
    metavar: str,
    convert: Callable[[str], Any],
    help: str,
    cut: Callable[[str, str], tuple[str, str, str]] = str.rpartition,
) -> Command:
    """Return an option that is given as NAME=VALUE any number of times, and makes a dict.

    It is `cut` at the last = by default, since a class such as <=50K holds one too.
    """

    def parse(_: click.Context, __: click.Parameter, given: Sequence[str]) -> dict[str, Any]:
        values: dict[str, Any] = {}
        for text in given:
            name, sign, value = cut(text, "=")
            if name in values:
                raise click.BadParameter(f"{name!r} is given twice.")
            try:
                if not sign or not name:
                    raise ValueError
                values[name] = convert(value)
            except ValueError:
                raise click.BadParameter(f"{text!r} is not of the form {metavar}.") from None
        return values

    return click.option(flag, parameter, metavar=metavar, multiple=True, callback=parse, help=help)


def _number_or_column(text: str) -> float | str:
    if not text:
        raise ValueError
    try:
        return float(text)
    except ValueError:
        return text


def _numbers(text: str) -> list[float]:
    return [float(number) for number in text.split(",")]


model_argument = click.argument("model", metavar="MODEL")
data_argument = click.argument("data", nargs=-1, required=True, metavar="DATA...")
target_option = click.option(
    "--target", required=True, metavar="COL", help="The column to predict."
)
group_option = click.option(
    "--group",
    metavar="COL",
    help="The customer's or patient's ID. Validation keeps each one's rows together.",
)
time_option = click.option("--time", metavar="COL", help="The date or number that orders the rows.")
event_option = click.option(
    "--event", metavar="CLASS", help="Of two classes, the one that matters; by default the rarer."
)
toward_option = click.option(
    "--toward", metavar="CLASS", help="Give only the reasons that raise this class, by column."
)
without_option = click.option(
    "--without",
    metavar="COL",
    multiple=True,
    help="A column that is not known, which differs from being blank. It may be absent.",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
report_option = click.option("--report", metavar="HTML", help="Write a self-contained report.")
column_option = _assignments_option(
    "--column",
    "columns",
    "NAME=KIND",
    str,
    "A column's kind: number, category, text, tags, date or ignore. For a classic model also "
    "gaussian, lognormal, kernel, poisson, categorical, bernoulli or multinomial.",
)
cost_option = _assignments_option(
    "--cost",
    "costs",
    "CLASS=C",
    _number_or_column,
    "The cost of getting a row of this class wrong: a number, or a column of amounts. Others cost "
    "1. Decides by least cost.",
)
prior_option = _assignments_option(
    "--prior", "priors", "CLASS=P", float, "A class's share where the model is used."
)
monotone_option = _assignments_option(
    "--monotone",
    "monotone",
    "COL=up|down|auto",
    str,
    "The event's probability never falls (up), or never rises (down), with this number.",
)
special_option = _assignments_option(
    "--special",
    "special",
    "COL=V,V",
    _numbers,
    "Codes, such as -999, that each get a bin outside the order.",
)
set_option = _assignments_option(
    "--set", "cells", "NAME=VALUE", str, "A cell; the rest are missing.", cut=str.partition
)

_READING: dict[str, dict[str, Any]] = {
    "encoding": {"metavar": "NAME", "help": "Such as utf-8, gb18030 or windows-1252."},
    "separator": {"metavar": "CHAR", "help": "Or comma, semicolon, tab, bar or space."},
    "header_row": {"metavar": "N", "help": "The header's line or row, or 0 if there is none."},
    "no_quotes": {"is_flag": True, "help": 'Read " as plain text.'},
    "sheet": {"metavar": "SHEET", "help": "An Excel sheet's name, or its number from 1."},
    "decimal": {"metavar": "MARK", "help": "The decimal mark: . or ,"},
    "missing": {"metavar": "TEXT", "multiple": True, "help": "A spelling that means missing."},
    "date_order": {"metavar": "ORDER", "help": "dmy, mdy or ymd, for dates such as 01/02/2026."},
    "keep_case": {"is_flag": True, "help": "Keep Yes and yes apart."},
}


def reading_options(command: Command) -> Command:
    """Add the reader's flags, and hand them to the command as one argument, `reading`."""

    @functools.wraps(command)
    def with_reading(**arguments: Any) -> Any:
        flags = {name: arguments.pop(name) for name in _READING}
        given = {name: value for name, value in flags.items() if value not in (None, ())}
        try:
            reading = ReadOptions(**given)
        except PusuError as error:
            raise click.UsageError(str(error)) from None
        return command(reading=reading, **arguments)

    for name, settings in reversed(_READING.items()):
        flag = "--" + name.replace("_", "-")
        with_reading = click.option(flag, **settings)(with_reading)
    return with_reading


def costs_by_class(costs: dict[str, Any], classes: Sequence[Label]) -> dict[Label, Any] | None:
    return match_labels(Typed(costs), classes, "costs") or None
