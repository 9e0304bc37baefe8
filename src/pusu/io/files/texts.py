"""A folder that holds a folder of text files for each class."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from pusu.io.cells import objects
from pusu.io.files import decoding
from pusu.io.files.file import File, Piece, Reader, ReadRequest
from pusu.io.names import check_names
from pusu.io.table import Origin, Places, Table


class TextFolderReader(Reader):
    """Each file is a row: its content is the column `text`, and its folder's name the target."""

    def __init__(self, file: File) -> None:
        self.file, self.names = file, ("text", file.target)
        check_names(self.names, file.name)

    def read(self, request: ReadRequest) -> Iterator[Piece]:
        file, rows, size = self.file, [], 0
        for count, path in enumerate(file.members, 1):
            name = str(Path(file.name, path.parent.name, path.name))
            # They share what has been said, so that an encoding is announced once.
            member = replace(file, path=path, name=name, members=(), settled={})
            text = b"".join(block for block, _ in decoding.read_blocks(member)).decode()
            rows.append((text, path.parent.name, f"{name}, line"))
            size += len(text)
            if size > decoding.BLOCK_BYTES or count == len(file.members):
                *cells, prefixes = zip(*rows, strict=True)
                columns = {name: objects(cells[self.names.index(name)]) for name in request.names}
                which = np.arange(len(rows), dtype=np.int32)
                places = Places(np.ones(len(rows), np.int64), prefixes, which)
                origin = Origin(file.name, file.options, from_text=True)
                yield Table(request.names, columns, places, origin), count / len(file.members)
                rows, size = [], 0
