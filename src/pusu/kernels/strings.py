"""Strings packed as kernels read them."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from pusu.kernels.arrays import Array, Indices, starts_of


@dataclass(frozen=True)
class Strings:
    """String i is the UTF-8 in data[offsets[i]:offsets[i + 1]]. A missing one is empty."""

    data: Array
    offsets: Indices

    @classmethod
    def of_bytes(cls, items: list[bytes]) -> Strings:
        sizes = np.fromiter(map(len, items), np.int64, len(items))
        return cls(np.frombuffer(b"".join(items), np.uint8), starts_of(sizes))

    @classmethod
    def of(cls, texts: Iterable[str | None]) -> Strings:
        return cls.of_bytes([text.encode(errors="replace") if text else b"" for text in texts])

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, rows: slice | Indices) -> Strings:
        if isinstance(rows, slice):
            start, stop, _ = rows.indices(len(self))
            offsets = self.offsets[start : max(start, stop) + 1]
            return Strings(self.data[offsets[0] : offsets[-1]], offsets - offsets[0])
        view = self.data.data
        ends = zip(self.offsets[rows].tolist(), self.offsets[rows + 1].tolist(), strict=True)
        return Strings.of_bytes([view[start:stop].tobytes() for start, stop in ends])

    @property
    def sizes(self) -> Indices:
        return np.diff(self.offsets)

    def tolist(self) -> list[str]:
        data = self.data.tobytes()
        ends = pairwise(self.offsets.tolist())
        return [data[start:stop].decode(errors="replace") for start, stop in ends]
