"""`pusu filter`: a mail in, and the same mail out, with its class in a header."""

from __future__ import annotations

import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click
import numpy as np

from pusu.cli import options
from pusu.core.limits import MAX_MAIL_BYTES
from pusu.core.spelling import spell
from pusu.core.wording import listed
from pusu.errors import DataError, quietly
from pusu.io.mail.message import mail_row
from pusu.io.mail.stamping import copy_with_header, header_of, start_of_headers
from pusu.preprocessing import RowReader
from pusu.store import load_fitted


@contextmanager
def _passing_on_after_failure(start: bytes) -> Iterator[None]:
    """Whatever goes wrong, copy the mail as it came. `start` is what has been read of it."""
    try:
        yield
    except click.exceptions.Exit:  # as after --help
        raise
    except Exception:
        if start or not sys.stdin.isatty():
            sys.stdout.buffer.write(start)
            shutil.copyfileobj(sys.stdin.buffer, sys.stdout.buffer)
            sys.stdout.buffer.flush()
        raise


class _Filter(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        with _passing_on_after_failure(b""):  # a slip in a delivery rule must not cost a mail
            return super().parse_args(ctx, args)


@click.command(cls=_Filter)
@options.model_argument
@options.cost_option
def filter(model: str, costs: dict[str, Any]) -> None:
    """Copy a mail from standard input to standard output, and add a header with its class.

    \b
      X-Pusu: spam; probability=0.998

    It replaces any X-Pusu header that came with the mail. A mail that cannot be judged is copied
    unchanged, and the exit status is not 0.
    """
    start = sys.stdin.buffer.read(MAX_MAIL_BYTES)
    with _passing_on_after_failure(start), quietly():
        start_of_headers(start)
        header = _judge(start, model, costs)
    copy_with_header(start, sys.stdin.buffer, header, sys.stdout.buffer)


def _judge(mail: bytes, path: str, costs: dict[str, Any]) -> bytes:
    """Return the header for a mail. It does without `Model`, which imports all of training."""
    model = load_fitted(path)
    row = mail_row(mail)
    used = [column.name for column in model.schema.used_columns]
    if absent := [name for name in used if name not in row]:
        raise DataError(f"{path} is no model of mail: it reads {listed(absent)}.")
    features = RowReader(model.schema)(row)
    probabilities = np.array(model.row_probabilities(features, frozenset()))
    chosen = probabilities.argmax()
    if costs:
        from pusu.metrics.decisions import cost_vector, decide

        stakes = cost_vector(options.costs_by_class(costs, model.classes), model.classes)
        chosen = decide(probabilities[None, :], stakes)[0]
    return header_of(spell(model.classes[chosen]), probabilities[chosen])
