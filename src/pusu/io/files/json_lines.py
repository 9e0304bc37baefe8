"""JSON Lines: one object on each line."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import Any

import numpy as np

from pusu.core.wording import listed, shown
from pusu.errors import DataError
from pusu.io.files import decoding
from pusu.io.files.file import File, Piece, Reader, ReadRequest
from pusu.io.names import check_names
from pusu.io.series import cells_of_list
from pusu.io.table import Origin, Places, Table


class JsonLinesReader(Reader):
    """The columns are the keys of the first block of lines. A key left out is missing."""

    def __init__(self, file: File) -> None:
        self.file = file
        rows = next((rows for rows, _, _ in self._blocks() if rows), [])
        self.names = tuple(dict.fromkeys(key for row in rows for key in row))
        if not self.names:
            raise DataError(f"{file.name} is empty.")
        check_names(self.names, file.name)

    def _blocks(self) -> Iterator[tuple[list[dict[str, Any]], list[int], float]]:
        number = 0
        # Smaller blocks, because as Python objects they take many times their size.
        for block, done in decoding.read_blocks(self.file, decoding.BLOCK_BYTES // 2):
            rows, lines = [], []
            for line in block.splitlines():
                number += 1
                if line.strip():
                    rows.append(self._parse(line.decode(), number))
                    lines.append(number)
            yield rows, lines, done

    def _parse(self, line: str, number: int) -> dict[str, Any]:
        try:
            row = json.loads(line)
        except (ValueError, RecursionError):
            row = None
        if not isinstance(row, dict):
            raise DataError(
                f"{self.file.name}, line {number}: {shown(line)} is not a JSON object. "
                'JSON Lines holds one whole object, such as {"age": 40}, on each line.'
            )
        return row

    def read(self, request: ReadRequest) -> Iterator[Piece]:
        names, known = request.names, set(self.names)
        origin = Origin(self.file.name, self.file.options, from_text=True)
        for rows, lines, done in self._blocks():
            if late := sorted(set().union(*rows) - known):
                self.file.tell(
                    "keys", f"ignored {listed(late)}, which the first lines lack. Add it there."
                )
            columns = {name: _cells([row.get(name) for row in rows]) for name in names}
            places = Places(np.array(lines, np.int64), (f"{self.file.name}, line",))
            if rows:
                yield Table(names, columns, places, origin), done


def _cells(values: list[Any]) -> Any:
    types = set(map(type, values))
    if types & {dict, list}:
        values = [
            json.dumps(value, ensure_ascii=False) if isinstance(value, dict | list) else value
            for value in values
        ]
    if float in types and types <= {float, type(None)}:
        return np.array(values, np.float64)
    return cells_of_list(values)
