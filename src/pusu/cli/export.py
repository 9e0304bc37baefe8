"""`pusu export`."""

import sys

import click

from pusu.cli import options
from pusu.cli.console import say
from pusu.export import to_sql
from pusu.store import load_fitted


@click.command()
@options.model_argument
@click.option(
    "--sql", "dialect", required=True, type=click.Choice(["duckdb", "sqlite", "postgres"])
)
@click.option("--table", required=True, metavar="NAME", help="The table or view to score.")
def export(model: str, dialect: str, table: str) -> None:
    """Print one SELECT that returns the table's columns, the prediction and each probability."""
    sql = to_sql(load_fitted(model), table, dialect)
    if sys.stdout.isatty():
        for line in sql.split("\n"):
            say(line)
    else:  # as bytes, so that no locale or line ending can alter a value
        click.echo(sql.encode())
