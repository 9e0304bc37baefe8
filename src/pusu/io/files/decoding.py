"""A text file in any encoding, as blocks of UTF-8 that end where a line does."""

from __future__ import annotations

import codecs
import re
from collections.abc import Iterator
from functools import partial
from itertools import islice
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
_MOST_MESS = 0.6  # by the library's measure, which Chinese read as Windows-1252 mostly exceeds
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
        pieces = _pieces(stream, size or BLOCK_BYTES)
        if encoding is None or encoding.startswith("utf-8"):
            _refuse_binary(head, file)
        else:
            pieces = _transcode(pieces, encoding, file)
        offset = 0
        for block, last in _whole_lines(pieces, file):
            text = _to_utf8(block, offset, file, sure=encoding is not None)
            share = 1.0 if last else min(done(), 0.999)
            yield text if offset else text.removeprefix(codecs.BOM_UTF8), share
            offset += len(block)


def _guess(sample: bytes, candidates: list[str], most_mess: float) -> str | None:
    from charset_normalizer import from_bytes

    found = from_bytes(
        sample,
        cp_isolation=candidates,
        threshold=most_mess,
        preemptive_behaviour=False,  # a cell that names an encoding declares nothing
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


def _to_utf8(block: bytes, offset: int, file: File, sure: bool) -> bytes:
    """Decode a block. The first that is not ASCII, which may come late, settles the encoding."""
    if block.isascii():
        return block
    if not (sure or "encoding" in file.settled):
        file.settled["encoding"] = "utf-8" if _is_utf8(block) else _legacy_encoding(file)
    encoding = file.settled.get("encoding", "utf-8")
    try:
        text = block.decode(encoding)
    except UnicodeDecodeError as error:
        line = _line_at(offset + error.start, file)
        raise _undecodable(file, line, _LEGACY.get(encoding, "UTF-8")) from None
    if encoding == "utf-8":
        return block
    if encoding not in file.said and (example := re.search(r"\w{0,8}[^\x00-\x7f]\w{0,8}", text)):
        file.tell(
            encoding,
            f"not UTF-8, so read as {_LEGACY[encoding]}, which gives {example[0]!r}. "
            "If that is wrong, give --encoding.",
        )
    return text.encode()


def _is_utf8(block: bytes) -> bool:
    """Whether text is UTF-8 but for damaged spots, which another encoding would only hide."""
    text = block.decode(errors="replace")
    faults = text.count("\ufffd") and text.count("\ufffd") - block.count("\ufffd".encode())
    return not faults or len(text) - len(text.encode("ascii", "ignore")) > 3 * faults


def _legacy_encoding(file: File) -> str:
    """Guess from the first words that are not ASCII. If none fits, UTF-8 will refuse them."""
    with file.open() as (stream, _):
        blocks = _whole_lines(_pieces(stream, BLOCK_BYTES), file)
        lines = (line for block, _ in blocks if not block.isascii() for line in block.splitlines())
        words = (word[0] for line in lines if not line.isascii() for word in _WORD.finditer(line))
        # The library expects prose: other cells would drown these words, and alone, 20°C is a mess.
        sample = b"".join(word + _FILLER for word in islice(words, _SAMPLE_WORDS))
    # It also judges a few bytes poorly, so a short sample is repeated.
    return _guess(sample * (1 + 512 // len(sample)), list(_LEGACY), _MOST_MESS) or "utf-8"


def _line_at(offset: int, file: File) -> int:
    # Counted only now, since counting every block would slow the files that are sound.
    line = 1
    with file.open() as (stream, _):
        while offset and (piece := stream.read(min(offset, BLOCK_BYTES))):
            line, offset = line + piece.count(b"\n"), offset - len(piece)
    return line
