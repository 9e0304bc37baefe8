"""Text files, each of which is one row: alone, in a folder, or in a folder for each class."""

from __future__ import annotations

from collections.abc import Iterator

from pusu.io.files import decoding
from pusu.io.files.documents import Document, DocumentReader, is_named_as_table, members_of
from pusu.io.files.file import File
from pusu.io.table import Origin


def _text_column(file: File) -> str | None:
    """Return the column of the file's model, if that reads one text and nothing else."""
    used = file.trained.used_columns if file.trained else ()
    if len(used) == 1 and used[0].kind == "text":
        return used[0].name
    return None


def may_be_one_text(file: File) -> bool:
    """Return whether the model reads one text, and nothing says that the file is a table."""
    if is_named_as_table(file.name):
        return False
    if file.options.separator or file.options.header_row is not None:
        return False
    return _text_column(file) is not None


class TextReader(DocumentReader):
    """A file's content is the column `text`, or the model's one text. Its folder is its label."""

    def __init__(self, file: File) -> None:
        self.column = _text_column(file) or "text"
        sorted_by_class = any(path.parent.parent == file.path for path in file.members)
        origin = Origin(file.name, file.options, from_text=True, guessed_labels=not sorted_by_class)
        super().__init__(file, [self.column], origin)

    def documents(self) -> Iterator[Document]:
        file = self.file
        members = members_of(file)
        for done, member in enumerate(members, 1):
            text = b"".join(block for block, _ in decoding.read_blocks(member)).decode()
            if file.alone and not file.members and "\n" in text.strip():
                file.tell(
                    "one text",
                    f"read as one text, since it has no column {self.column!r}. For a text on "
                    "each line, pipe it to `pusu predict MODEL --lines`.",
                )
            label = None if member.is_spooled else member.path.parent.name
            yield Document({self.column: text}, label, member.name, "line", 1, done / len(members))
