"""A text file in any encoding, as blocks of UTF-8 that end where a line does."""

from __future__ import annotations

import codecs
import re
from collections.abc import Iterator
from typing import IO

from pusu.core.limits import MAX_CELL_BYTES
from pusu.errors import DataError
from pusu.io.files.file import File

BLOCK_BYTES = 8 << 20

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8"),
)
_GUESSES = {"gb18030": "GB18030 (GBK)", "cp1252": "Windows-1252"}
_CONTROLS = bytes([*range(9), *range(14, 26), *range(28, 32)])


def too_long_error(place: str) -> DataError:
    return DataError(
        f"{place}: a cell or row is longer than the limit of {MAX_CELL_BYTES >> 20} MB. "
        "Is a quote left open, or is this not a table?"
    )


def read_blocks(file: File, size: int | None = None) -> Iterator[tuple[bytes, float]]:
    """Each block comes with the share of the file that has been read."""
    size = size or BLOCK_BYTES
    with file.open() as (stream, done):
        head = stream.read(4096)
        encoding = file.options.encoding or _marked_encoding(head)
        if encoding is None or encoding.startswith("utf-8"):
            _refuse_binary(head, file)
        pieces = _pieces(head, stream, size)
        if encoding is not None and not encoding.startswith("utf-8"):
            pieces = _transcode(pieces, encoding, file)
        decoder, first = _Decoder(file, sure=encoding is not None), True
        for block in _whole_lines(pieces, file):
            decoded = decoder.to_utf8(block)
            yield decoded.removeprefix(codecs.BOM_UTF8) if first else decoded, done()
            first = False


def _marked_encoding(head: bytes) -> str | None:
    for mark, encoding in _MARKS:
        if head.startswith(mark):
            return encoding
    even, odd = head[::2].count(0), head[1::2].count(0)
    if max(even, odd) > max(len(head) / 20, 4 * min(even, odd)):  # UTF-16 without its mark
        return "utf-16-le" if odd > even else "utf-16-be"
    return None


def _refuse_binary(head: bytes, file: File) -> None:
    controls = len(head) - len(head.translate(None, _CONTROLS))
    if controls > max(2, 0.03 * len(head)):
        raise DataError(
            f"{file.name} is not a table that can be read: it holds binary data. "
            "Give a CSV, Parquet, Excel or JSON Lines file, or name the --encoding."
        )


def _pieces(head: bytes, stream: IO[bytes], size: int) -> Iterator[bytes]:
    for start in range(0, len(head), size):
        yield head[start : start + size]
    while piece := stream.read(size):
        yield piece


def _transcode(pieces: Iterator[bytes], encoding: str, file: File) -> Iterator[bytes]:
    decoder, lines = codecs.getincrementaldecoder(encoding)(), 0
    try:
        for piece in pieces:
            text = decoder.decode(piece)
            lines += text.count("\n")
            yield text.encode()
        yield decoder.decode(b"", final=True).encode()
    except UnicodeError as error:
        if isinstance(error, UnicodeDecodeError):
            lines += error.object[: error.start].decode(encoding, "replace").count("\n")
        raise _undecodable(file, lines + 1, encoding) from None


def _undecodable(file: File, line: int, encoding: str) -> DataError:
    return DataError(
        f"{file.name}, line {line}: the text is not valid {encoding}. Name the file's encoding "
        "with --encoding, or save it again as UTF-8."
    )


def _whole_lines(pieces: Iterator[bytes], file: File) -> Iterator[bytes]:
    held: list[bytes | memoryview] = []
    piece = next(pieces, b"")
    for following in pieces:
        # A final CR may be half of a CRLF.
        end = piece.rfind(b"\n") + 1 or piece.rfind(b"\r", 0, -1) + 1
        # A short first or last block would hold too few cells to settle what is ambiguous.
        if end and len(piece) * 2 >= len(following) >= len(piece) / 2:
            yield b"".join([*held, memoryview(piece)[:end]])
            held = [piece[end:]]
        else:
            held.append(piece)
            if not end and sum(map(len, held)) > MAX_CELL_BYTES:
                raise too_long_error(file.name)
            if end and len(held) > 4:
                yield b"".join([*held[:-1], piece[:end]])
                held = [piece[end:]]
        piece = following
    if block := b"".join([*held, piece]):
        yield block


class _Decoder:
    """Guesses at the first byte that is not ASCII, which may come late in the file."""

    def __init__(self, file: File, sure: bool) -> None:
        self._file = file
        self._encoding = "utf-8" if sure else None
        self._bytes = 0

    def to_utf8(self, block: bytes) -> bytes:
        start, self._bytes = self._bytes, self._bytes + len(block)
        if block.isascii():
            return block
        self._encoding = encoding = self._encoding or _guess(block)
        try:
            text = block.decode(encoding)
        except UnicodeDecodeError as error:
            line = self._line_at(start + error.start)
            raise _undecodable(self._file, line, _GUESSES.get(encoding, "UTF-8")) from None
        if encoding == "utf-8":
            return block
        example = re.search(r"\w{0,8}[^\x00-\x7f]\w{0,8}", text)
        self._file.tell(
            encoding,  # the first rows alone may suggest another than the whole block does
            f"not UTF-8, so read as {_GUESSES[encoding]}, which gives "
            f"{example[0] if example else ''!r}. If that is wrong, give --encoding.",
        )
        return text.encode()

    def _line_at(self, offset: int) -> int:
        # Counted only now, since counting every block would slow the files that are sound.
        line = 1
        with self._file.open() as (stream, _):
            while offset and (piece := stream.read(min(offset, BLOCK_BYTES))):
                line, offset = line + piece.count(b"\n"), offset - len(piece)
        return line


def _guess(block: bytes) -> str:
    try:
        block.decode()
    except UnicodeDecodeError:
        pass
    else:
        return "utf-8"
    text = block.decode(errors="replace")
    faults = text.count("\ufffd")
    if len(text) - len(text.encode("ascii", "ignore")) - faults > 2 * faults:
        return "utf-8"  # with a damaged spot, which another encoding would only hide
    try:
        block.decode("gb18030")
    except UnicodeDecodeError:
        runs = re.findall(rb"[\x80-\xff]+", block)[:10_000]
        damaged_chinese = sum(len(run) >= 4 for run in runs) > len(runs) / 2
        return "gb18030" if damaged_chinese else "cp1252"
    # Chinese comes in runs of high bytes; accented letters stand alone, or in pairs inside words.
    high = len(block) - len(block.decode("ascii", "ignore"))
    alone = len(re.findall(rb"(?<![\x80-\xff])[\x80-\xff](?![\x80-\xff])", block))
    paired = len(re.findall(rb"[a-z][\xdf-\xff]{2}(?![\x80-\xff])", block))
    return "cp1252" if alone + 2 * paired > high / 2 else "gb18030"
