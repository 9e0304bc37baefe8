"""Writing predictions, a table at a time, so that a failure leaves no partial file."""

from __future__ import annotations

import gzip
import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from pusu.core.wording import listed
from pusu.errors import DataError
from pusu.io.atomic import atomic_write
from pusu.io.table import Table

if TYPE_CHECKING:
    from pusu.io.files.sinks import Sink

_TEXT_FORMATS = (".csv", ".tsv", ".jsonl", ".ndjson")


class Writer:
    def __init__(self, sink: Sink) -> None:
        self._sink = sink

    def write(self, kept: Table | None, columns: Mapping[str, Any]) -> None:
        """Add rows: the `kept` columns as they came in, and then the new ones."""
        from pusu.io.files.sinks import as_frame

        old = {} if kept is None else {**kept.select(kept.names).columns, **kept.originals}
        if clashes := [name for name in old if name in columns]:
            raise DataError(
                f"cannot keep {listed(clashes)}: the output has a column of that name. "
                "Rename it in the input, or do not keep it."
            )
        self._sink(as_frame({**old, **columns}))


def open_writer(
    path: str | os.PathLike[str] | None, escape: bool = True
) -> AbstractContextManager[Writer]:
    """To the format that the extension names, or for None as CSV to standard output."""
    if path is None or os.fspath(path) == "-":
        return _writing(None, ".csv", False, escape)
    name = Path(path).name.lower()
    packed = name.endswith(".gz")
    extension = Path(name.removesuffix(".gz")).suffix
    if not extension and Path(path).exists() and not (Path(path).is_file() or Path(path).is_dir()):
        extension = ".csv"  # a device or a pipe
    if extension not in _TEXT_FORMATS and (packed or extension not in (".parquet", ".xlsx")):
        raise DataError(
            f"cannot tell the format of {os.fspath(path)} from its name. End it in .csv, .tsv or "
            ".jsonl (each may add .gz), .parquet or .xlsx."
        )
    return _writing(path, extension, packed, escape)


@contextmanager
def _writing(
    path: str | os.PathLike[str] | None, extension: str, packed: bool, escape: bool
) -> Iterator[Writer]:
    from pusu.io.files import sinks

    with ExitStack() as stack:
        stream: Any = _StandardOutput() if path is None else stack.enter_context(atomic_write(path))
        if packed:
            stream = stack.enter_context(gzip.GzipFile("", "wb", 4, stream, mtime=0))
        if extension in (".csv", ".tsv"):
            terminal = path is None and sys.stdout.isatty()
            sink = sinks.delimited(stream, "," if extension == ".csv" else "\t", escape, terminal)
        elif extension in _TEXT_FORMATS:
            sink = sinks.json_lines(stream)
        else:
            folder = Path(stack.enter_context(TemporaryDirectory(prefix="pusu-")))
            sink = (sinks.parquet if extension == ".parquet" else sinks.excel)(stream, folder)
        yield Writer(stack.enter_context(sink))


class _StandardOutput:
    """Takes UTF-8, also where standard output takes only text, as in a notebook."""

    def write(self, data: bytes) -> None:
        sys.stdout.flush()
        if hasattr(sys.stdout, "buffer"):
            sys.stdout.buffer.write(data)
        else:
            sys.stdout.write(data.decode())
        sys.stdout.flush()
