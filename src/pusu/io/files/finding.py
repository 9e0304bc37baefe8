"""From what the user named to files, and from a file to the reader of its format."""

from __future__ import annotations

import glob
import os
import re
import shutil
import sys
import tempfile
import weakref
from collections import Counter, deque
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import IO

from pusu.core.wording import listed
from pusu.errors import DataError, FileError, MissingFileError, quietly
from pusu.io.files.decoding import read_blocks
from pusu.io.files.documents import TABLE_EXTENSIONS, is_named_as_table
from pusu.io.files.file import File, Reader, ReadRequest
from pusu.io.files.json_lines import JsonLinesReader
from pusu.io.files.texts import TextReader, may_be_one_text
from pusu.io.mail.mailboxes import files_under
from pusu.io.mail.reader import MailReader, holds_mail, joined_mail
from pusu.io.names import match_names
from pusu.io.options import ReadOptions

_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_BINARY_TABLES = (b"PAR1", *_WORKBOOKS)
_PACKED = {b"BZh9": "bzip2", b"\xfd7zX": "xz", b"\x28\xb5\x2f\xfd": "Zstandard"}
_OTHER_FORMATS = {
    rb"(?i)(?:%.*\n|\s)*@relation\s": "ARFF. Save it as CSV, or read it with scipy.io.arff.",
    rb"[-+.,\d]+(?: qid:\d+)?(?: +\d+:[-+.\deE]+){2}\s": "in libsvm's format. Read it with "
    "sklearn.datasets.load_svmlight_file, and pass the matrix to pusu.NaiveBayes.",
    rb"__label__[^\s,;|]+ ": "in fastText's format. Put a tab after each label, and give "
    "--header-row 0 --no-quotes.",
}

_polars_process: int | None = None  # the one in which a reader started Polars' threads


def find_files(given: Sequence[str | os.PathLike[str]], options: ReadOptions) -> list[File]:
    """Return the files that these names, patterns and folders stand for, in order."""
    files = []
    for name in [os.fspath(path) for path in given]:
        if name == "-":
            files.append(_spool(sys.stdin.buffer, "standard input", options))
        else:
            files += [file for found in _expand(name) for file in _find(found, options)]
    files = joined_mail(files)
    return [replace(file, alone=len(files) == 1) for file in files]


def _natural(name: object) -> str:
    """Return a key that sorts part 2 before part 10."""
    return re.sub("[0-9]+", lambda number: number[0].zfill(20), str(name))


def _expand(name: str) -> list[str]:
    if "\0" in name or len(name) > 4096:
        raise MissingFileError(f"{name[:60]!r} is not the name of a file.")
    pattern = os.path.expanduser(name)  # noqa: PTH111
    if os.path.lexists(pattern):
        return [name]
    if not re.search(r"[*?\[]", name):
        hint = " Download it first." if "://" in name else ""
        raise MissingFileError(f"{name}: there is no such file.{hint}")
    matches = glob.glob(pattern, recursive=True)  # noqa: PTH207
    if not (found := [match for match in matches if not Path(match).is_dir()]):
        raise MissingFileError(f"{name}: no file matches this pattern.")
    return sorted(found, key=_natural)


def _find(name: str, options: ReadOptions) -> list[File]:
    path = Path(os.path.expanduser(name)).absolute()  # noqa: PTH111
    file = File(path, name, options)
    with file.guard():
        if path.is_dir():
            return _find_in_folder(file)
        if path.is_file():
            return [file]
        with path.open("rb") as pipe:
            return [_spool(pipe, name, options)]


def _find_in_folder(folder: File) -> list[File]:
    """Return the parts of a Parquet data set, or the folder itself if it holds mail or texts."""
    root, options = folder.path, folder.options
    mail = replace(folder, members=tuple(sorted(files_under(root), key=_natural)))
    if mail.members and holds_mail(mail):
        return [mail]
    names = sorted(glob.glob("**", root_dir=root, recursive=True), key=_natural)  # noqa: PTH207
    inside = [Path(name) for name in names if (root / name).is_file()]
    # Writers keep their own records under names such as _SUCCESS.
    data = [path for path in inside if not re.search(r"(^|/)_[^=/]*(/|$)", path.as_posix())]
    parts = [File(root / path, str(folder.name / path), options) for path in data]
    if parts and all(part.magic().startswith(b"PAR1") for part in parts):
        return parts
    texts = [path for path in inside if len(path.parts) > 1]  # and not a README beside the classes
    if not texts and not any(is_named_as_table(path.name) for path in inside):
        texts = inside
    if texts and all(len(p.parts) <= 2 and p.suffix not in TABLE_EXTENSIONS for p in texts):
        if beside := [path.name for path in set(inside) - set(texts) if path.stem != "README"]:
            folder.tell("beside", f"left out {listed(sorted(beside))}, beside its folders.")
        return [replace(folder, members=tuple(root / path for path in texts))]
    common = Counter(Path(*["*"] * len(p.parts)).with_suffix(p.suffix) for p in inside)
    pattern = folder.name / max(common, key=common.__getitem__, default=Path("*.csv"))
    raise FileError(
        f"{folder.name} is a folder, but holds no mail, nor Parquet files alone, nor texts, nor a "
        f"folder of texts for each class. Name such a folder, or name tables as in '{pattern}'."
    )


def _spool(stream: IO[bytes], name: str, options: ReadOptions) -> File:
    """Copy a stream, which can be read only once, to a file that lasts as long as it is in use."""
    handle, path = tempfile.mkstemp(prefix="pusu-")
    file = File(Path(path), name, options, is_spooled=True)
    # Copies of the file share its set of notices, so that lives as long as any of them.
    weakref.finalize(file.said, _remove, file.path, os.getpid())
    with file.guard(), os.fdopen(handle, "wb") as copy:
        shutil.copyfileobj(stream, copy, 1 << 20)
    return file


def _remove(path: Path, owner: int) -> None:
    if os.getpid() == owner:  # and not a forked child
        path.unlink(missing_ok=True)


def _reader_of_format(file: File) -> Reader:
    """Return the reader of a file's format. Content tells it, since extensions mislead."""
    if holds_mail(file):
        return MailReader(file)
    if file.members:
        return TextReader(file)
    magic, name = file.magic(), file.name.lower().removesuffix(".gz")
    if not magic:
        raise DataError(f"{file.name} is empty.")
    if packer := _PACKED.get(magic[:4]):
        raise DataError(f"{file.name} is packed with {packer}. Unpack it, or pack it with gzip.")
    if (magic.startswith(b"PAR1") and magic[4:5] < b"\x20") or name.endswith(".parquet"):
        _refuse_fork(file)
        from pusu.io.files.parquet import ParquetReader

        return ParquetReader(file)
    if magic.startswith(_WORKBOOKS):
        _refuse_fork(file)
        from pusu.io.files.excel import ExcelReader

        return ExcelReader(file)
    start = next(read_blocks(file, 1 << 15), (b"", 0))[0]
    if name.endswith((".jsonl", ".ndjson", ".json")) or re.match(rb'\s*\{\s*"[^"]*"\s*:', start):
        return JsonLinesReader(file)
    for pattern, message in _OTHER_FORMATS.items():
        if not file.options.separator and re.match(pattern, start):
            raise DataError(f"{file.name} is {message}")
    _refuse_fork(file)
    from pusu.io.files.delimited import DelimitedReader

    return DelimitedReader(file)


def _refuse_fork(file: File) -> None:
    """Raise where Polars would wait for ever, for threads that a fork left behind."""
    global _polars_process
    _polars_process = _polars_process or os.getpid()
    if _polars_process != os.getpid():
        raise FileError(
            f"cannot read {file.name} in a process that was forked after its parent read a file. "
            'Start processes with multiprocessing.get_context("spawn").'
        )


def open_reader(file: File) -> Reader:
    """Return the reader of a table, or of one text, where that is all the model could read."""
    if not file.members and may_be_one_text(file) and not _is_table(file):
        return TextReader(file)
    return _reader_as_in_training(file)


def _is_table(file: File) -> bool:
    """Return whether a file has the model's column, or else rows of several that are all alike."""
    if holds_mail(file) or file.magic().startswith(_BINARY_TABLES):
        return True
    with quietly(), suppress(DataError):
        reader = _reader_as_in_training(replace(file, said=set()))
        if match_names(file.needed[:1], reader.names):
            return True
        for table, _ in reader.read(ReadRequest(reader.names)):
            return len(table.names) > 1 and table.rows > 1
    return False


def _reader_as_in_training(file: File) -> Reader:
    """Return a reader with the header row and the quoting of training, if the file needs them."""
    given, schema = file.options, file.trained
    if schema is None:
        return _reader_of_format(file)
    quotings = dict.fromkeys([given.no_quotes or schema.no_quotes, given.no_quotes])
    # Any file has the columns of one without a header, so that comes last.
    rows = [schema.header_row, None] if schema.header_row else [None, schema.header_row]
    headers = dict.fromkeys(rows if given.header_row is None else [given.header_row])
    ways = [replace(given, no_quotes=q, header_row=h) for q in quotings for h in headers]
    for options in ways if len(ways) > 1 else ():
        with quietly(), suppress(DataError):
            reader = _reader_of_format(replace(file, options=options, said=set()))
            if not file.lacks(reader.names):
                if options.no_quotes != given.no_quotes:
                    deque(reader.read(ReadRequest((), sampling=True)), 0)  # may raise
                given = options
                break
    return _reader_of_format(replace(file, options=given))
