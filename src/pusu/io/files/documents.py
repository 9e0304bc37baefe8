"""What the readers of texts and of mail share: each document is a row, labelled by its place."""

from __future__ import annotations

import os
from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from pusu.io.cells import Cells, objects
from pusu.io.files.file import File, Piece, Reader, ReadRequest
from pusu.io.names import check_names
from pusu.io.table import Origin, Places, Table

TABLE_EXTENSIONS = (".csv", ".tsv", ".parquet", ".xlsx", ".xls", ".jsonl", ".ndjson")
_FILE_COLUMN = "file"  # there only when it is asked for, as by --keep file
_TABLE_SIZE = 8 << 20  # in characters
_ROW_OVERHEAD = 400


class Document(NamedTuple):
    cells: Mapping[str, Any]
    label: str | None
    file_name: str
    unit: str  # with the number, its place in that file, as in "mail 12"
    number: int
    share_read: float  # of the whole input


def is_named_as_table(name: str) -> bool:
    return name.lower().removesuffix(".gz").endswith((*TABLE_EXTENSIONS, ".json"))


def members_of(file: File) -> list[File]:
    """Return a folder's files, or else the file itself."""
    return [member_of(file, path) for path in file.members] or [file]


def member_of(file: File, path: Path) -> File:
    """Return one of a folder's files. They share their notices, so that each is given once."""
    name = str(path)
    root = f"{file.path}{os.sep}"
    if name.startswith(root):
        name = os.path.join(file.name, name.removeprefix(root))  # noqa: PTH118
    return replace(file, path=path, name=name, members=(), settled={})


class DocumentReader(Reader):
    def __init__(self, file: File, columns: Sequence[str], origin: Origin) -> None:
        self.file = file
        self.origin = origin
        self.names = (*columns, file.target)
        if _FILE_COLUMN in file.needed and _FILE_COLUMN not in self.names:
            self.names += (_FILE_COLUMN,)
        check_names(self.names, file.name)

    @abstractmethod
    def documents(self) -> Iterator[Document]: ...

    def read(self, request: ReadRequest) -> Iterator[Piece]:
        held: list[Document] = []
        size = 0
        for document in self.documents():
            if size > _TABLE_SIZE:
                yield self._table(held, request.names), held[-1].share_read
                held = []
                size = 0
            held.append(document)
            texts = [cell for cell in document.cells.values() if isinstance(cell, str)]
            size += sum(map(len, texts)) + _ROW_OVERHEAD
        yield self._table(held, request.names), 1.0

    def _table(self, documents: Sequence[Document], names: Sequence[str]) -> Table:
        rows = [
            {_FILE_COLUMN: document.file_name, self.file.target: document.label, **document.cells}
            for document in documents
        ]
        columns = {name: Cells(objects([row[name] for row in rows])) for name in names}
        places = Places(
            np.array([document.number for document in documents], np.int64),
            tuple(f"{document.file_name}, {document.unit}" for document in documents),
            np.arange(len(documents), dtype=np.int32),
        )
        return Table(names, columns, places, self.origin)
