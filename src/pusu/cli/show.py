"""`pusu show`."""

from __future__ import annotations

import math
from typing import Any

import click

from pusu.classic.distribution import figure
from pusu.cli import options
from pusu.cli.console import heading, print_json, say, table, tell
from pusu.cli.describing import print_overview, print_words
from pusu.errors import DataError
from pusu.explain.description import describe
from pusu.explain.likelihood import ColumnLikelihood
from pusu.store import load_fitted

_MOST_OUTCOMES = 40
_MOST_CLASSES = 8


@click.command()
@options.model_argument
@click.option(
    "--column", metavar="COL", help="Classic: this column's probabilities or parameters by class."
)
@click.option(
    "--between",
    type=(float, float),
    metavar="A B",
    help="With --column: the probability of this interval, with its ends.",
)
@options.json_option
def show(
    model: str, column: str | None, between: tuple[float, float] | None, as_json: bool
) -> None:
    """Describe MODEL: its classes, how it reads each column, and what matters most."""
    if column is None:
        if between:
            raise click.UsageError("--between needs --column.")
        _show_model(describe(load_fitted(model)), as_json)
    else:
        _show_column(ColumnLikelihood(load_fitted(model), column), between, as_json)


def _show_model(facts: dict[str, Any], as_json: bool) -> None:
    if as_json:
        print_json(facts)
    else:
        print_overview(facts)
        print_words(facts)


def _show_column(
    likelihood: ColumnLikelihood, between: tuple[float, float] | None, as_json: bool
) -> None:
    facts: dict[str, Any] = {
        "column": likelihood.column,
        "distribution": likelihood.features[0].family.label,
        "classes": likelihood.classes,
    }
    if between:
        facts |= _interval_facts(likelihood, between)
        if as_json:
            print_json(facts)
        else:
            _print_interval(facts)
    elif as_json:
        print_json(facts | {"likelihood": likelihood.table()})
    else:
        _print_estimates(likelihood)


def _interval_facts(likelihood: ColumnLikelihood, between: tuple[float, float]) -> dict[str, Any]:
    facts = {"between": between, "likelihood": likelihood.by_class(None, between)}
    try:
        within = likelihood.count_between(between)
        totals = likelihood.count_between((-math.inf, math.inf))
    except DataError as error:
        tell("Note", f"There is no plain count: {error}")
        return facts | {"count": None, "rows": None}
    facts["count"] = dict(zip(likelihood.classes, within, strict=True))
    facts["rows"] = dict(zip(likelihood.classes, totals, strict=True))
    return facts


def _print_interval(facts: dict[str, Any]) -> None:
    low, high = facts["between"]
    say(f"P({low:.15g} <= {facts['column']} <= {high:.15g} | class)")
    header = ["class", f"by the {facts['distribution']} distribution"]
    rows = [[label, f"{share:.4g}"] for label, share in facts["likelihood"].items()]
    if facts["count"]:
        header.insert(1, "by counting")
        for row, (label, count) in zip(rows, facts["count"].items(), strict=True):
            total = facts["rows"][label]
            share = f" = {count / total:.4g}" if total else ""
            row.insert(1, f"{figure(count)}/{figure(total)}{share}")
    table(rows, "<" * len(header), header)


def _print_estimates(likelihood: ColumnLikelihood) -> None:
    classes = likelihood.classes[:_MOST_CLASSES]
    for fitted in likelihood.features:
        names, values, working = fitted.estimates
        title = f"P({fitted.feature.name} | class), {fitted.family.label}"
        if fitted is likelihood.features[0]:
            say(title)
        else:
            heading(title)
        rows = []
        for at, name in enumerate(names[:_MOST_OUTCOMES]):
            if working:
                steps = zip(working(at), values[at], strict=True)
                cells = [f"{step.text} = {value:.4g}" for step, value in steps]
            else:
                cells = [figure(value) for value in values[at]]
            rows.append([name, *cells[: len(classes)]])
        table(rows, "<" * (1 + len(classes)), ["", *classes])
        if len(names) > len(rows):
            say(f"  and {len(names) - len(rows):,} more values; --json lists them all")
    if rest := len(likelihood.classes) - len(classes):
        say(f"  and {rest:,} more classes; --json lists them all")
