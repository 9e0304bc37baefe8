"""A text file in any encoding, as blocks of UTF-8 that end where a line does."""

from __future__ import annotations

import codecs
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import chain, islice
from typing import IO

from pusu.core.limits import MAX_CELL_BYTES
from pusu.errors import DataError
from pusu.io.files.file import File

BLOCK_BYTES = 8 << 20

_WIDE = ["utf_16", "utf_32", "utf_16_le", "utf_16_be"]
_LEGACY = {"gb18030": "GB18030 (GBK)", "cp1252": "Windows-1252"}
_SAMPLE_WORDS = 1000
_WORD = re.compile(rb"[A-Za-z]{0,20}[\x80-\xff][0-9@-~\x80-\xff]*")  # cuts no GB18030 character
_FILLER = b"   text   "
_MOST_MESS = 1.5  # by the library's measure, which Chinese sentences exceed as Windows-1252
_NO_SURROGATES = bytes.maketrans(bytes(range(0xD8, 0xE0)), b"N" * 8)  # the head may cut a pair
_CONTROLS = bytes([*range(9), *range(14, 26), *range(28, 32)])


def too_long_error(place: str) -> DataError:
    return DataError(
        f"{place}: a cell or row is longer than the limit of {MAX_CELL_BYTES >> 20} MB. "
        'If a quote (") is left open there, close it. If quotes are plain text, give --no-quotes.'
    )


def read_blocks(file: File, size: int | None = None) -> Iterator[tuple[bytes, float]]:
    """Yield each block with the share of the file that is read, which is 1 only for the last."""
    with file.open() as (stream, done):
        head, encoding = stream.read(4096), file.options.encoding
        marked = head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        if encoding is None and (marked or head.count(0) > len(head) / 20):
            encoding = _guess(head.translate(_NO_SURROGATES), _WIDE, most_mess=10)  # rules none out
        if encoding is None or encoding.startswith("utf-8"):
            _refuse_binary(head, file)
        pieces = _as_utf8(_pieces(stream, size or BLOCK_BYTES), encoding, file)
        for at, (block, last) in enumerate(_whole_lines(pieces, file)):
            share = 1.0 if last else min(done(), 0.999)
            yield block if at else block.removeprefix(codecs.BOM_UTF8), share


def _as_utf8(pieces: Iterator[bytes], encoding: str | None, file: File) -> Iterator[bytes]:
    """Without an encoding, one is chosen at the first byte that is not ASCII, which may be late."""
    decoder, end = None, 0
    for piece in chain(pieces, [b""]):
        end += len(piece)
        if encoding or not piece.isascii():
            encoding = encoding or file.settled.get("encoding") or _choose_encoding(file)
            decoder = decoder or codecs.getincrementaldecoder(encoding)()
            try:
                text = decoder.decode(piece, final=not piece)
                piece = piece if encoding == "utf-8" else text.encode()
            except UnicodeError as error:
                unread = error.object[error.start :] if type(error) is UnicodeDecodeError else piece
                raise _undecodable(file, end - len(unread), encoding) from None
        if piece:
            yield piece


def _choose_encoding(file: File) -> str:
    """Settle on UTF-8 if it fits, and else on the library's guess, for every pass over the file."""
    encoding = "utf-8"
    with file.open() as (stream, _):
        whole = _whole_lines(_pieces(stream, BLOCK_BYTES), file)
        blocks = (block for block, _ in whole if not block.isascii())
        if not _is_utf8(first := next(blocks, b"")):
            found = (word[0] for block in chain([first], blocks) for word in _words(block))
            words = list(islice(found, _SAMPLE_WORDS))
            # The library expects prose of some length: other cells would drown these words, and
            # alone, 20°C is a mess. If no encoding fits, UTF-8 will refuse them.
            sample = _FILLER.join([*words, b""])
            encoding = _guess(sample * (1 + 512 // len(sample)), [*_LEGACY], _MOST_MESS) or encoding
    if encoding in _LEGACY:
        example = words[0].decode(encoding, "replace")[:30]
        message = f"not UTF-8, so read as {_LEGACY[encoding]}, which gives {example!r}."
        file.tell(encoding, f"{message} If that is wrong, give --encoding.")
    return file.settled.setdefault("encoding", encoding)


def _words(block: bytes) -> Iterator[re.Match[bytes]]:
    lines = (line for line in block.splitlines() if not line.isascii())  # far quicker to skip
    return chain.from_iterable(map(_WORD.finditer, lines))


def _guess(sample: bytes, candidates: list[str], most_mess: float) -> str | None:
    from charset_normalizer import from_bytes

    # Not preemptive, because a cell that names an encoding declares nothing.
    found = from_bytes(
        sample, cp_isolation=candidates, threshold=most_mess, preemptive_behaviour=False
    )
    return best.encoding if (best := found.best()) else None


def _refuse_binary(head: bytes, file: File) -> None:
    controls = len(head) - len(head.translate(None, _CONTROLS))
    if controls > max(2, 0.03 * len(head)):
        raise DataError(
            f"{file.name} is not a table that can be read: it holds binary data. "
            "Give a CSV, Parquet, Excel or JSON Lines file, or name the --encoding."
        )


def _pieces(stream: IO[bytes], size: int) -> Iterator[bytes]:
    stream.seek(0)
    return iter(partial(stream.read, size), b"")


def _undecodable(file: File, offset: int, encoding: str) -> DataError:
    # Lines are counted only now, since counting every block would slow the files that are sound.
    line, decoder = 1, codecs.getincrementaldecoder(encoding)("replace")
    with file.open() as (stream, _), suppress(UnicodeError):
        while offset > 0 and (piece := stream.read(min(offset, BLOCK_BYTES))):
            line, offset = line + decoder.decode(piece).count("\n"), offset - len(piece)
    return DataError(
        f"{file.name}, line {line}: the text is not valid {_LEGACY.get(encoding, encoding.upper())}"
        ". Name the file's encoding with --encoding, or save it again as UTF-8."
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


def _is_utf8(block: bytes) -> bool:
    """Whether text is UTF-8 but for damaged spots, which another encoding would only hide."""
    text = block.decode(errors="replace")
    faults = text.count("\ufffd") and text.count("\ufffd") - block.count("\ufffd".encode())
    return not faults or len(text) - len(text.encode("ascii", "ignore")) > 3 * faults
