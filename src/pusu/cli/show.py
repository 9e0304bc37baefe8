"""`pusu show`."""

import click

from pusu.cli import options
from pusu.cli.console import print_json
from pusu.cli.describing import print_overview
from pusu.explain.description import describe
from pusu.store import load_fitted


@click.command()
@options.model_argument
@options.json_option
def show(model: str, as_json: bool) -> None:
    """Describe MODEL: its classes, how it reads each column, and what matters most."""
    (print_json if as_json else print_overview)(describe(load_fitted(model)))
