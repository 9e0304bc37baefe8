"""`pusu export`."""

import sys

import click

from pusu.cli import files, options
from pusu.cli.console import say
from pusu.core.fitted import Fitted
from pusu.core.points import PointScale
from pusu.core.wording import listed
from pusu.errors import notify
from pusu.explain.scorecard import scorecard
from pusu.export import DIALECTS, to_sql
from pusu.io import open_writer
from pusu.io.atomic import atomic_write
from pusu.preprocessing.costs import Costs
from pusu.store import load_fitted


@click.command()
@options.model_argument
@click.option("--sql", "dialect", type=click.Choice(list(DIALECTS)), help="Print one SELECT.")
@click.option("--table", metavar="NAME", help="The table or view that the SQL scores.")
@options.cost_option
@click.option("--points", is_flag=True, help="Add the scorecard's score to the SQL.")
@click.option("--scorecard", "card", metavar="FILE", help="Write the points, as .csv or .xlsx.")
@click.option("--base-points", type=float, metavar="N", help="The score at the base odds: 600.")
@click.option("--base-odds", type=float, metavar="N", help="Odds against the event: 50 to 1.")
@click.option("--pdo", type=float, metavar="N", help="The points that double those odds: 20.")
@click.option("--onnx", metavar="FILE", help="Write an ONNX model.")
def export(
    model: str,
    dialect: str | None,
    table: str | None,
    costs: dict[str, float | str],
    points: bool,
    card: str | None,
    onnx: str | None,
    **scaling: float | None,
) -> None:
    """Export a model as SQL, as a scorecard or as ONNX.

    The SQL returns the table's columns, the prediction and each probability.
    """
    given = {name: value for name, value in scaling.items() if value is not None}
    if not (dialect or card or onnx):
        raise click.UsageError("Give --sql DIALECT --table NAME, --scorecard FILE or --onnx FILE.")
    if dialect and table is None:
        raise click.UsageError("--sql needs --table NAME, the table or view to score.")
    if not dialect and (table or costs or points):
        raise click.UsageError("--table, --cost and --points need --sql.")
    if given and not (points or card):
        raise click.UsageError("--base-points, --base-odds and --pdo need --scorecard or --points.")
    files.check_outputs([card, onnx], [model])
    fitted = load_fitted(model)
    scale = PointScale(**given)
    if card:
        with open_writer(card) as writer:
            writer.write(None, scorecard(fitted, scale).to_dict())
        _notify_of_gaps(fitted)
    if onnx:
        from pusu.export.onnx import to_onnx

        with atomic_write(onnx) as stream:
            stream.write(to_onnx(fitted).SerializeToString())
    if dialect and table is not None:
        stakes = Costs.of(options.costs_by_class(costs, fitted.classes), fitted)
        _print_sql(to_sql(fitted, table, dialect, stakes, scale if points else None))


def _notify_of_gaps(fitted: Fitted) -> None:
    """Name the columns in which the scorecard has no points for a blank."""
    if columns := dict.fromkeys(fitted.schema.features[name].column for name in fitted.gaps):
        notify(
            f"Rows with a blank in {listed(columns, len(columns))} get no score from the card, "
            "because training had too few blanks there to learn from. Predict those rows with "
            "pusu, SQL or ONNX, which average over what the value might be."
        )


def _print_sql(sql: str) -> None:
    if sys.stdout.isatty():
        for line in sql.split("\n"):
            say(line)
    else:  # as bytes, so that no locale or line ending can alter a value
        click.echo(sql.encode())
