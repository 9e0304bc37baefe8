"""The kernels over strings."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise
from typing import Any

import numpy as np

from pusu.kernels.arrays import Array, Codes, Indices, Keys, starts_of
from pusu.kernels.flags import Cutting, Role
from pusu.kernels.strings import Strings

_LONGEST_CACHED = 32  # characters, so that the cache of hashes is bounded in bytes
_WORD = (1 << 64) - 1
_FNV_START, _FNV_PRIME = 0xCBF29CE484222325, 0x100000001B3
# Matched against a text's roles, one digit for each character.
_UNIT = re.compile(
    f"{Role.LETTER}[{Role.LETTER}{Role.MARK}]*"
    f"|[{Role.SOLO}{Role.EMOJI}{Role.PUNCTUATION}]{Role.MARK}*"
)


def _cells_of(column: Any) -> list[bytes | None]:
    """Return the cells as bytes, since pyarrow refuses to decode invalid UTF-8 that it holds."""
    if hasattr(column, "to_pylist"):
        return column.cast("large_binary").to_pylist()
    if hasattr(column, "to_list"):
        cells = column.to_list()
    else:
        import polars as pl

        cells = pl.Series(column).to_list()
    return [cell.encode() if isinstance(cell, str) else None for cell in cells]


def _is_missing(value: object) -> bool:
    return value is None or (isinstance(value, float) and value != value)


def encode_objects(cells: list[Any]) -> tuple[Codes, list[Any]]:
    """Return each cell's code (-1 if missing), and the distinct values in order of appearance."""
    found: dict[Any, int] = {}
    codes = [-1 if _is_missing(cell) else found.setdefault(cell, len(found)) for cell in cells]
    return np.array(codes, np.int32), list(found)


def encode_arrow(column: Any) -> tuple[Codes, list[str]]:
    codes, distinct = encode_objects(_cells_of(column))
    return codes, [cell.decode(errors="replace") for cell in distinct]


def pack_objects(cells: list[Any]) -> tuple[Array, Indices]:
    packed = Strings.of_bytes(
        [b"" if _is_missing(cell) else str.encode(cell, errors="replace") for cell in cells]
    )
    return packed.data, packed.offsets


def pack_arrow(column: Any) -> tuple[Array, Indices]:
    packed = Strings.of_bytes([cell or b"" for cell in _cells_of(column)])
    return packed.data, packed.offsets


def _mix(value: int) -> int:
    value = (value ^ value >> 32) * 0x9E3779B97F4A7C15 & _WORD
    return value ^ value >> 29


@lru_cache(maxsize=1 << 17)
def _hash_unit(unit: str) -> int:
    value = _FNV_START
    for byte in unit.encode().lower():
        value = (value ^ byte) * _FNV_PRIME & _WORD
    return _mix(value)


def _char_grams(text: str, start: int, stop: int, longest: int) -> Iterator[tuple[int, int, int]]:
    """Yield the character n-grams of the word between `start` and `stop`, with its two ends."""
    padded = f" {text[start:stop]} "
    for end in range(2, len(padded) + 1):
        for size in range(2, min(end, longest, 5) + 1):
            key = _hash_unit(padded[end - size : end]) & ~15 | 16 | (size - 2) << 2
            yield key, start + max(end - size - 1, 0), min(start + end - 1, stop)


def _tokens_of(text: str, roles: Array, cutting: Cutting) -> Iterator[tuple[int, int, int]]:
    """Yield each token's key, with where it starts and stops."""
    points = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32)
    digits = (roles[points] + ord("0")).tobytes().decode()
    grams: list[tuple[int, int]] = []
    units = solos = last_stop = 0
    for match in _UNIT.finditer(digits):
        (start, stop), role = match.span(), int(match[0][0])
        if role == Role.PUNCTUATION and not cutting.punctuation:
            continue
        units += 1
        solos = 0 if role != Role.SOLO else solos + 1 if start == last_stop else 1
        longest = min(max(min(units, cutting.word_grams), min(solos, cutting.solo_grams)), 3)
        hash_unit = _hash_unit if stop - start <= _LONGEST_CACHED else _hash_unit.__wrapped__
        unit, last_stop = hash_unit(text[start:stop]), stop
        longer = [(_mix(gram * _FNV_PRIME + unit & _WORD), at) for gram, at in grams[: longest - 1]]
        grams = [(unit, start), *longer]
        for size, (gram, at) in enumerate(grams, 1):
            yield gram & ~3 | size, at, stop
        if role == Role.LETTER and cutting.char_grams:
            yield from _char_grams(text, start, stop, cutting.char_grams)


def tokenize(
    data: Array, offsets: Indices, roles: Array, cutting: Cutting, width: int
) -> tuple[Indices, Codes, Keys, Array]:
    """Return where each text's ids start, the ids, and each id's key and spelling."""
    found: dict[int, int] = {}
    spellings, ids, sizes = [], [], []
    for start, stop in pairwise(offsets):
        text = data[start:stop].tobytes().decode(errors="surrogateescape")
        row = []
        for key, first, last in _tokens_of(text, roles, cutting):
            if key not in found:
                found[key] = len(found)
                spelling = text[first:last].encode(errors="surrogateescape").lower()
                spellings.append(spelling[:width].ljust(width, b"\0"))
            row.append(found[key])
        row = list(dict.fromkeys(row)) if cutting.binary else row
        ids += row
        sizes.append(len(row))
    spelled = np.frombuffer(b"".join(spellings), np.uint8).reshape(len(found), width)
    return starts_of(sizes), np.array(ids, np.int32), np.array(list(found), np.uint64), spelled
