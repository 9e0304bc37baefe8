"""Where each row came from, for messages."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pusu.core.batch import Rows
from pusu.kernels.arrays import Codes, Indices


@dataclass(frozen=True)
class Places:
    """Row i is at prefixes[which[i]] and numbers[i], as in "visits.csv, line" and 12."""

    numbers: range | Indices
    prefixes: tuple[str, ...] = ("row",)
    which: Codes | None = None  # None while there is one prefix

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, rows: Rows) -> Places:
        numbers = self.numbers
        if isinstance(rows, slice):
            numbers = numbers[rows]
        elif isinstance(numbers, range):
            numbers = numbers.start + numbers.step * (rows % max(len(numbers), 1))
        else:
            numbers = numbers[rows]
        return Places(numbers, self.prefixes, None if self.which is None else self.which[rows])

    def locate(self, row: int) -> str:
        prefix = self.prefixes[0 if self.which is None else self.which[row]]
        return f"{prefix} {self.numbers[row]}"

    @classmethod
    def concat(cls, parts: Sequence[Places]) -> Places:
        prefixes: dict[str, int] = {}
        numbers, which = [], []
        for part in parts:
            known = [prefixes.setdefault(prefix, len(prefixes)) for prefix in part.prefixes]
            old = np.zeros(len(part), np.int32) if part.which is None else part.which
            which.append(np.array(known, np.int32)[old])
            numbers.append(part[np.arange(len(part))].numbers)
        return cls(np.concatenate(numbers), tuple(prefixes), np.concatenate(which))
