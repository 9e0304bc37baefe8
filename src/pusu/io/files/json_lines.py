"""JSON Lines: one object on each line."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import Any

import numpy as np

from pusu.core.wording import listed, shown
from pusu.errors import DataError
from pusu.io.cells import Cells
from pusu.io.files import decoding
from pusu.io.files.file import File, Piece, Reader, ReadRequest
from pusu.io.names import check_names, flattened
from pusu.io.series import as_cells
from pusu.io.table import Origin, Places, Table


class JsonLinesReader(Reader):
    """The columns are the keys of the first block of lines, also those of nested objects."""

    def __init__(self, file: File) -> None:
        self.file = file
        self._whole = set(file.needed)
        rows = next((rows for rows, _, _ in self._blocks() if rows), [])
        self.names = tuple(dict.fromkeys(key for row in rows for key in row))
        if not self.names:
            raise DataError(f"{file.name} is empty.")
        check_names(self.names, file.name)

    def _blocks(self) -> Iterator[tuple[list[dict[str, Any]], list[int], float]]:
        number = 0
        # Smaller blocks, because as Python objects they take many times their size.
        for block, done in decoding.read_blocks(self.file, decoding.BLOCK_BYTES // 2):
            is_alone = not number and done == 1 and b"\n" not in block.strip()
            rows = []
            lines = []
            for line in block.splitlines():
                number += 1
                if line.strip():
                    rows.append(self._parse(line.decode(), number, is_alone))
                    lines.append(number)
            yield rows, lines, done

    def _parse(self, line: str, number: int, is_alone: bool) -> dict[str, Any]:
        try:
            row = json.loads(line)
            if type(row) is dict and not (is_alone and _holds_a_table(row)):
                return flattened(row, self._whole) if "{" in line[1:] else row
        except (ValueError, RecursionError):
            pass
        raise DataError(
            f"{self.file.name}, line {number}: {shown(line)} is not a JSON object of one row. JSON "
            'Lines has one, such as {"age": 40}, on each line. pandas writes that with '
            'to_json(orient="records", lines=True).'
        )

    def read(self, request: ReadRequest) -> Iterator[Piece]:
        names = request.names
        known = set(self.names)
        encoding = decoding.legacy_encoding(self.file)
        origin = Origin(self.file.name, self.file.options, from_text=True, legacy_encoding=encoding)
        for rows, lines, done in self._blocks():
            if late := sorted(set().union(*rows) - known):
                self.file.tell(
                    "keys", f"ignored {listed(late)}, which the first lines lack. Add it there."
                )
            columns = {name: _cells([row.get(name) for row in rows]) for name in names}
            places = Places(np.array(lines, np.int64), (f"{self.file.name}, line",))
            if rows:
                yield Table(names, columns, places, origin), done


def _holds_a_table(row: dict[str, Any]) -> bool:
    """Whether an object is a whole table, in one of the forms of pandas' `to_json`."""
    if row.keys() in ({"columns", "index", "data"}, {"columns", "data"}, {"schema", "data"}):
        return True
    parts = [part for part in row.values() if type(part) in (dict, list)]
    if not parts or len(parts) < len(row):
        return False
    keys = [list(part) if type(part) is dict else len(part) for part in parts]
    return len(parts[0]) > 1 and keys.count(keys[0]) == len(keys)


def _cells(values: list[Any]) -> Cells:
    types = set(map(type, values))
    if types & {dict, list}:
        values = [
            json.dumps(value, ensure_ascii=False) if isinstance(value, dict | list) else value
            for value in values
        ]
    if float in types and types <= {float, type(None)}:
        return Cells(np.array(values, np.float64))
    return as_cells(values)
