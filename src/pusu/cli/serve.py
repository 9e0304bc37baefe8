"""`pusu serve`."""

from __future__ import annotations

import logging
import os
from importlib.util import find_spec

import click

from pusu.cli import options
from pusu.cli.console import plain, say
from pusu.errors import PusuError


class _PlainFormatter(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:
        return plain(super().formatMessage(record))


@click.command()
@options.model_argument
@click.option(
    "--host",
    default="127.0.0.1",
    show_default=True,
    metavar="ADDRESS",
    help="Where to listen. Any address but loopback needs PUSU_TOKEN.",
)
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=8000,
    show_default=True,
    metavar="N",
    help="0 takes any that is free.",
)
@click.option(
    "--learn", is_flag=True, help="Take lessons, and save them to MODEL. It needs PUSU_TOKEN."
)
def serve(model: str, host: str, port: int, learn: bool) -> None:
    """Answer over HTTP with MODEL, and show a page for trying cases.

    A new file in MODEL's place is taken up without a restart. If the environment variable
    PUSU_TOKEN is set, clients must send it, as "Authorization: Bearer TOKEN".
    """
    if not (find_spec("fastapi") and find_spec("uvicorn")):
        raise PusuError('serving needs the extra serve. In a clone of pusu: pip install ".[serve]"')
    from pusu.service.running import Service

    service = Service(model, host, port, learn, os.environ.get("PUSU_TOKEN"))
    handler = logging.StreamHandler()
    handler.setFormatter(_PlainFormatter("%(asctime)s %(message)s", "%Y-%m-%d %H:%M:%S"))
    logging.basicConfig(handlers=[handler])
    logging.getLogger("pusu").setLevel(logging.INFO)
    say(f"Serving {model} on {service.url}")
    service.run()
