"""`pusu merge`."""

from collections.abc import Sequence

import click

from pusu.cli import options
from pusu.cli.console import say
from pusu.core.wording import counted
from pusu.io.atomic import locked
from pusu.store import load_fitted, save_fitted
from pusu.training import merge_fitted


@click.command()
@click.argument("models", nargs=-1, required=True, metavar="MODEL...")
@click.option("-o", "--output", required=True, metavar="MODEL", help="The merged model.")
def merge(models: Sequence[str], output: str) -> None:
    """Merge classic models that were trained on parts into the model of the whole."""
    options.check_outputs([output], [])
    with locked(output):  # it may be one of the models, which an update is about to change
        merged = merge_fitted([load_fitted(model) for model in models])
        save_fitted(merged, output)
    rows = counted(merged.summary.rows, "row")
    say(f"Merged {counted(len(models), 'model')} into {output}: {rows}.")
