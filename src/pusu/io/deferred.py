"""Columns that are parsed when asked for: drawing a sample needs the target and a few rows."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from pusu.io.cells import Cells
from pusu.kernels.arrays import Indices

_SINGLY = 2  # the target and the weight; a caller that wants more will want them all


class Deferred(Mapping[str, Cells]):
    """`parse` gives the named columns of some rows, or for None of all."""

    def __init__(
        self,
        names: Sequence[str],
        parse: Callable[[Sequence[str], Indices | None], Mapping[str, Cells]],
        nbytes: int,
    ) -> None:
        self._names, self._parse, self.nbytes = dict.fromkeys(names), parse, nbytes
        self._parsed: dict[str, Cells] = {}
        self._lock = threading.Lock()

    def __getitem__(self, name: str) -> Cells:
        with self._lock:
            if name in self._names and name not in self._parsed:
                rest = [other for other in self._names if other not in self._parsed]
                self._parsed |= self._parse([name] if len(self._parsed) < _SINGLY else rest, None)
        return self._parsed[name]

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)

    def take(self, rows: Indices) -> Mapping[str, Cells]:
        return self._parse(list(self._names), rows)
