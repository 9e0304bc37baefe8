"""`pusu update` and `pusu merge`."""

from __future__ import annotations

from collections.abc import Sequence

import click

from pusu import training
from pusu.cli import files, options
from pusu.cli.console import progress_bars, say, tell
from pusu.core.fitted import Fitted
from pusu.core.fitted.priors import log_prior
from pusu.core.spelling import class_named
from pusu.core.wording import counted, listed, share, shown
from pusu.io import ReadOptions, open_source
from pusu.io.atomic import locked
from pusu.kernels.arrays import Floats, softmax
from pusu.store import load_fitted, save_fitted


@click.command()
@options.model_argument
@options.data_argument
@click.option("--label", metavar="CLASS", help="All of the rows are of this class.")
@click.option("--forget", is_flag=True, help="Un-learn these rows.")
@click.option(
    "--recalibrate",
    is_flag=True,
    help="Correct the probabilities by these recent rows, in place of learning them.",
)
@click.option("-o", "--output", metavar="MODEL", help="Write here, and leave MODEL as it is.")
@options.reading_options
def update(
    model: str,
    data: Sequence[str],
    label: str | None,
    forget: bool,
    recalibrate: bool,
    output: str | None,
    reading: ReadOptions,
) -> None:
    """Add the labelled rows of DATA to MODEL. Updates of one file wait for each other."""
    if recalibrate and (forget or label is not None):
        raise click.UsageError("--recalibrate cannot be combined with --forget or --label.")
    output = output or model
    files.check_outputs([output], data)
    source = open_source(files.paths_of(data), reading)
    with locked(output), progress_bars():
        before = load_fitted(model)
        its_class = class_named(label, before.classes)
        rows = training.LocalData.of(source, before.schema, label=its_class)
        if recalibrate:
            change = training.recalibrate
        elif forget:
            change = training.forget
        else:
            change = training.update
        after = change(training.Trained(before), rows).fitted
        save_fitted(after, output)
    if recalibrate:
        say(f"Recalibrated {output}. {_change_in_words(before, after)}")
        return
    if new := [name for name in after.classes if name not in before.classes]:
        tell("Note", f"New to the model, beside {listed(before.classes)}: the class {listed(new)}.")
    verb = "Forgot" if forget else "Learned"
    changed = counted(abs(after.summary.rows - before.summary.rows), "row")
    say(f"{verb} {changed}. {output} now has {after.summary.rows:,}.")


def _change_in_words(before: Fitted, after: Fitted) -> str:
    """Tell the slope, and the expected share of the event or of the class that moved most."""
    then = _expected_shares(before)
    now = _expected_shares(after)
    code = after.event_position
    if code is None:
        code = int(abs(now - then).argmax())
    slope = after.correction.slope / before.correction.slope
    return (
        f"Its evidence counts {slope:.2f} times as much, and it expects {share(now[code])} of "
        f"rows to be {shown(after.classes[code])}, where it expected {share(then[code])}."
    )


def _expected_shares(fitted: Fitted) -> Floats:
    prior = log_prior(fitted.settings, fitted.classes, fitted.summary.weights)
    return softmax(prior + fitted.correction.prior_shift)


@click.command()
@click.argument("models", nargs=-1, required=True, metavar="MODEL...")
@click.option("-o", "--output", required=True, metavar="MODEL", help="The merged model.")
def merge(models: Sequence[str], output: str) -> None:
    """Merge classic models that were trained on parts into the model of the whole."""
    files.check_outputs([output], [])
    with locked(output):  # it may be one of the models, which an update is about to change
        merged = training.merge_fitted([load_fitted(model) for model in models])
        save_fitted(merged, output)
    rows = counted(merged.summary.rows, "row")
    say(f"Merged {counted(len(models), 'model')} into {output}: {rows}.")
