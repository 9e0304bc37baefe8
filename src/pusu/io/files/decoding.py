"""Telling what a file holds, and reading its text as blocks of UTF-8 that end where a line does."""

from __future__ import annotations

import codecs
import re
from collections.abc import Iterator
from functools import partial
from itertools import chain

from pusu.core.limits import MAX_CELL_BYTES
from pusu.errors import DataError
from pusu.io.files.file import Content, File

BLOCK_BYTES = 8 << 20
UNKNOWN_BINARY = "application/octet-stream"

_EVIDENCE_BYTES = 8 << 20
_CONTROLS = bytes([*range(1, 9), *range(14, 32)])
_CONTROLS_AS_SPACES = bytes.maketrans(_CONTROLS, b" " * len(_CONTROLS))
_UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
# What Windows saves in the larger markets. Each further candidate makes wrong guesses likelier.
_CODE_PAGES = {
    "cp1252": "Windows-1252",
    "cp1250": "Windows-1250",
    "cp1251": "Windows-1251",
    "gb18030": "GB18030 (GBK)",
    "big5hkscs": "Big5",
    "cp932": "Shift JIS (CP932)",
    "cp949": "CP949 (EUC-KR)",
}


def identify(file: File) -> Content:
    """Return a file's media type and its encoding, as chardet tells them from its start."""
    if "content" not in file.settled:
        import chardet

        with file.open() as (stream, _):
            start = stream.read(_EVIDENCE_BYTES + 1)
        detect = partial(
            chardet.detect,
            max_bytes=_EVIDENCE_BYTES,
            include_encodings=[*_UNICODE, *_CODE_PAGES],
            compat_names=False,
        )
        guess = detect(start)
        # chardet takes text for binary data once 1% is control characters. Such data holds NUL.
        if guess["mime_type"] == UNKNOWN_BINARY and b"\0" not in start:
            guess = detect(start.translate(_CONTROLS_AS_SPACES))
        encoding = guess["encoding"]
        example = b""
        if encoding in _CODE_PAGES and (first := re.search(rb"[\x80-\xff]", start)):
            example = start[max(first.start() - 20, 0) : first.start() + 30]
        file.settled["content"] = Content(guess["mime_type"] or "", encoding, example)
    return file.settled["content"]


def encoding_of(file: File) -> str:
    """Return the encoding that the user named, now or in training, or else the one guessed."""
    if file.options.encoding:
        return file.options.encoding
    content = identify(file)
    encoding = content.encoding or "utf-8"
    if encoding.startswith("utf"):
        return encoding.removesuffix("-sig")
    trained = file.trained
    if trained and trained.encoding and not trained.encoding_guessed:
        return trained.encoding
    if not content.example:  # so far it is ASCII
        return "utf-8"

    # A few new rows say less of their encoding than the training file did.
    encoding = (trained and trained.encoding) or encoding
    words = re.split(r'[\s,;|"]', content.example.decode(encoding, "ignore"), flags=re.ASCII)
    example = next((word for word in words if not word.isascii()), "")
    file.tell(
        encoding,
        f"not UTF-8, so read as {_CODE_PAGES.get(encoding, encoding)}, which gives {example!r}. "
        "If that is wrong, give --encoding, or save the file as UTF-8.",
    )
    return encoding


def legacy_encoding(file: File) -> str | None:
    """Return the file's encoding unless it is Unicode, which any later file shows by itself."""
    encoding = encoding_of(file)
    return None if encoding.startswith("utf") else encoding


def too_long_error(place: str) -> DataError:
    return DataError(
        f"{place}: a cell or row is longer than the limit of {MAX_CELL_BYTES >> 20} MB. "
        'If a quote (") is left open there, close it. If quotes are plain text, give --no-quotes.'
    )


def read_blocks(file: File, size: int | None = None) -> Iterator[tuple[bytes, float]]:
    """Yield each block with the share of the file that is read, which is 1 only for the last."""
    encoding = encoding_of(file)
    with file.open() as (stream, share_read):
        pieces = iter(partial(stream.read, size or BLOCK_BYTES), b"")
        for at, (block, last) in enumerate(_whole_lines(_as_utf8(pieces, encoding, file), file)):
            share = 1.0 if last else min(share_read(), 0.999)
            yield block if at else block.removeprefix(codecs.BOM_UTF8), share


def _as_utf8(pieces: Iterator[bytes], encoding: str, file: File) -> Iterator[bytes]:
    decoder = codecs.getincrementaldecoder(encoding)()
    end = 0
    for piece in chain(pieces, [b""]):
        end += len(piece)
        try:
            text = decoder.decode(piece, final=not piece)
            converted = piece if encoding == "utf-8" else text.encode()
        except UnicodeError as error:
            unread = error.object[error.start :] if type(error) is UnicodeDecodeError else piece
            raise _undecodable(file, end - len(unread), encoding) from None
        if converted:
            yield converted


def _undecodable(file: File, offset: int, encoding: str) -> DataError:
    # Lines are counted only now, since counting every block would slow the files that are sound.
    line = 1
    with file.open() as (stream, _):
        while offset > 0 and (piece := stream.read(min(offset, BLOCK_BYTES))):
            line += piece.count(b"\n")
            offset -= len(piece)
    name = _CODE_PAGES.get(encoding, encoding.upper())
    return DataError(
        f"{file.name}, line {line}: the text is not valid {name}. Name the file's encoding with "
        "--encoding, or save it again as UTF-8."
    )


def _whole_lines(pieces: Iterator[bytes], file: File) -> Iterator[tuple[bytes, bool]]:
    """Yield blocks that end where a line does, and whether each is the last."""
    held: list[bytes | memoryview] = []
    piece = next(pieces, b"")
    for following in pieces:
        # A final CR may be half of a CRLF.
        end = piece.rfind(b"\n") + 1 or piece.rfind(b"\r", 0, -1) + 1
        # A short last block would hold too few cells to settle what is ambiguous.
        if end and len(following) >= len(piece) / 2:
            yield b"".join([*held, memoryview(piece)[:end]]), False
            held = [piece[end:]]
        else:
            held.append(piece)
            if not end and sum(map(len, held)) > MAX_CELL_BYTES:
                raise too_long_error(file.name)
        piece = following
    if block := b"".join([*held, piece]):
        yield block, True
