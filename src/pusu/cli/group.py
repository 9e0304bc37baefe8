"""The `pusu` command, and how it ends."""

from __future__ import annotations

import io
import os
import signal
import sys
import threading
import warnings
from importlib import import_module
from typing import Any

import click

from pusu import __version__
from pusu.cli.console import tell
from pusu.errors import PusuError, PusuWarning

# Each is imported only when it is run, so that help and prediction start quickly.
_COMMANDS = {
    "train": "Train a model, and tell how good it is.",
    "predict": "Write each row's prediction and probabilities.",
    "filter": "Copy a mail, and add a header with its class.",
    "evaluate": "Judge a model on rows whose labels are known.",
    "monitor": "Tell whether new rows are still like those of training.",
    "explain": "Show why one row gets its probabilities.",
    "compare": "Compare pusu with other classifiers on a table.",
    "show": "Describe a model.",
    "update": "Teach a model more rows, or have it forget some.",
    "merge": "Merge classic models that were trained on parts.",
    "export": "Write a model as SQL, a scorecard or ONNX.",
    "serve": "Answer over HTTP, with a page for trying cases.",
}
# The commands whose module has another name.
_MODULES = {"evaluate": "judging", "monitor": "judging", "compare": "judging", "merge": "update"}
# As shells report these signals.
_INTERRUPTED = 130
_PIPE_CLOSED = 141


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, name: str) -> click.Command | None:
        if name not in _COMMANDS:
            return None
        module = import_module(f"pusu.cli.{_MODULES.get(name, name)}")
        command: click.Command = getattr(module, name)
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(_COMMANDS.items()))

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with warnings.catch_warnings():
                _print_notices()
                super().invoke(ctx)
            sys.stdout.flush()
        except KeyboardInterrupt:
            ctx.exit(_INTERRUPTED)
        except BrokenPipeError:
            _drop_output()
            ctx.exit(_PIPE_CLOSED)
        except (PusuError, MemoryError) as error:
            tell("Error", str(error) or "there is not enough memory.")
            ctx.exit(1)
        except OSError as error:  # such as a full disk under standard output
            tell("Error", str(error))
            _drop_output()
            ctx.exit(1)


def _drop_output() -> None:
    """Discard unwritten output, or Python would try again at exit, and complain."""
    if sys.stdout is sys.__stdout__:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)


def _print_notices() -> None:
    told: set[str] = set()

    def show(message: Warning | str, *_: Any, **__: Any) -> None:
        if str(message) not in told:
            told.add(str(message))
            tell("Note", str(message))

    warnings.simplefilter("always", PusuWarning)
    warnings.showwarning = show


def _print_version(ctx: click.Context, _: click.Parameter, asked: bool) -> None:
    if asked:
        from pusu.kernels import COMPILED

        click.echo(f"pusu {__version__} ({'compiled' if COMPILED else 'NumPy'} kernels)")
        ctx.exit()


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.option(
    "--version",
    is_flag=True,
    is_eager=True,
    expose_value=False,
    callback=_print_version,
    help="Show the version, and which kernels are in use.",
)
def pusu() -> None:
    """Naive Bayes whose probabilities you can trust.

    \b
      pusu train churn.csv --target Churn -o churn.pusu --report churn.html
      pusu predict churn.pusu new.csv --keep customerID --reasons 3
    """


def run() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    if threading.current_thread() is threading.main_thread():
        # As an exception, so that partial files are removed on the way out.
        signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    # On Windows, click would expand a value such as --missing ? as if it named files.
    pusu(prog_name="pusu", windows_expand_args=False)
