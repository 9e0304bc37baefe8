"""Copying a mail byte for byte, with one header of pusu's own."""

from __future__ import annotations

import io
import re
import shutil
from collections.abc import Iterator
from typing import IO

from pusu.errors import DataError
from pusu.io.mail.mailboxes import FIELD

_NAME = b"X-Pusu"
_BEFORE_HEADERS = re.compile(rb"(?:\xef\xbb\xbf)?(?:From (?![ \t]*:).*\n)?")  # a BOM, an envelope
_PIECE_BYTES = 1 << 16


def header_of(verdict: str, probability: float) -> bytes:
    """Return the header, without an end of line. A class that is not ASCII is encoded."""
    if not (verdict.isascii() and verdict.isprintable()):
        from email.charset import Charset

        verdict = Charset("utf-8").header_encode(verdict) + " "
    return _NAME + f": {verdict}; probability={probability:.3f}".encode()


def start_of_headers(start: bytes) -> int:
    """Return where a mail's first header begins. Bytes without one have no place for pusu's."""
    before = _BEFORE_HEADERS.match(start)
    position = before.end() if before else 0
    if not FIELD.match(start, position) or start.find(b"\n", position) < 0:
        raise DataError("standard input is no mail: it does not begin with a header.")
    return position


def copy_with_header(start: bytes, rest: IO[bytes], header: bytes, output: IO[bytes]) -> None:
    """Write the mail with the header first, and without any of that name that came with it.

    `start` is the part of the mail that has been read already, and `rest` holds what follows.
    """
    position = start_of_headers(start)
    first_line = start[position : start.index(b"\n", position)]
    newline = b"\r\n" if first_line.endswith(b"\r") else b"\n"
    output.write(start[:position] + header + newline)

    held = io.BytesIO(start[position:])
    is_ours = False
    begins_line = True
    for piece in _pieces_of_lines(held, rest):
        if begins_line and not piece.startswith((b" ", b"\t")):  # else it continues a header
            field = FIELD.match(piece)
            is_ours = field is not None and field[1].lower() == _NAME.lower()
        if not is_ours:
            output.write(piece)
        if begins_line and piece in (b"\n", b"\r\n"):
            break
        begins_line = piece.endswith(b"\n")
    shutil.copyfileobj(held, output)
    shutil.copyfileobj(rest, output)


def _pieces_of_lines(first: IO[bytes], second: IO[bytes]) -> Iterator[bytes]:
    """Yield the lines of one stream and then of another, and a long line in pieces."""
    while True:
        piece = first.readline(_PIECE_BYTES)
        if len(piece) < _PIECE_BYTES and not piece.endswith(b"\n"):
            piece += second.readline(_PIECE_BYTES)
        if not piece:
            return
        yield piece
