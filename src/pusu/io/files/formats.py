"""From a file to the reader of its format. Content tells the format, since extensions mislead."""

from __future__ import annotations

import re
from collections import deque
from contextlib import suppress
from dataclasses import replace
from itertools import product
from pathlib import Path

from pusu.errors import DataError, quietly
from pusu.io.files.decoding import UNKNOWN_BINARY, identify, read_blocks
from pusu.io.files.file import File, Reader, ReadRequest
from pusu.io.files.json_lines import JsonLinesReader
from pusu.io.files.texts import TextReader, may_be_one_text
from pusu.io.forks import check_polars_works
from pusu.io.mail.reader import MailReader, holds_mail
from pusu.io.names import match_names

_PARQUET = "application/vnd.apache.parquet"
_FEATHER = "application/vnd.apache.arrow.file"

# What a binary file is, and what to do with it: by its extension, or else by its media type.
_BY_PANDAS = "{} file. Read it with pandas.read_{}, and pass the frame or save it as Parquet."
_PACKED = "packed with {}. Unpack it, or pack it with gzip."
_OTHER_BINARY = {
    ".dta": _BY_PANDAS.format("a Stata", "stata"),
    ".sav": _BY_PANDAS.format("an SPSS", "spss"),
    ".zsav": _BY_PANDAS.format("an SPSS", "spss"),
    ".sas7bdat": _BY_PANDAS.format("a SAS", "sas"),
    ".xpt": _BY_PANDAS.format("a SAS transport", "sas"),
    ".orc": _BY_PANDAS.format("an ORC", "orc"),
    ".rds": "a file of R. Save it from R with write.csv.",
    ".rdata": "a file of R. Save it from R with write.csv.",
    ".pusu": "a model, where a table is needed. To compare two models on a table, run "
    "`pusu evaluate MODEL DATA --against OTHER`.",
    "application/x-sqlite3": _BY_PANDAS.format("an SQLite", "sql"),
    "application/x-bzip2": _PACKED.format("bzip2"),
    "application/x-xz": _PACKED.format("xz"),
    "application/zstd": _PACKED.format("Zstandard"),
}
_OTHER_TEXT = {
    rb"(?i)(?:%.*\n|\s)*@relation\s": "ARFF. Save it as CSV, or read it with scipy.io.arff.",
    rb"[-+.,\d]+(?: qid:\d+)?(?: +\d+:[-+.\deE]+){2}\s": "in libsvm's format. Read it with "
    "sklearn.datasets.load_svmlight_file, and pass the matrix to pusu.NaiveBayes.",
    rb"__label__[^\s,;|]+ ": "in fastText's format. Put a tab after each label, and give "
    "--header-row 0 --no-quotes.",
    rb"(?i)\s*<(?:\?xml|!doctype|html|table)\b": "HTML or XML. Open it in a spreadsheet, and save "
    "it as .xlsx or CSV.",
}


def open_reader(file: File) -> Reader:
    """Return the reader of mail, of texts, or of a table."""
    if holds_mail(file):
        return MailReader(file)
    if file.members or (may_be_one_text(file) and not _is_table(file)):
        return TextReader(file)
    return _reader_as_in_training(file)


def _is_table(file: File) -> bool:
    """Return whether a file has the model's column, or else rows of several that are all alike."""
    if identify(file).encoding is None:
        return True
    with quietly(), suppress(DataError):
        reader = _reader_as_in_training(replace(file, said=set()))
        if match_names(file.needed[:1], reader.names):
            return True
        for table, _ in reader.read(ReadRequest(reader.names)):
            return len(table.names) > 1 and table.rows > 1
    return False


def _reader_as_in_training(file: File) -> Reader:
    """Return a reader with those options of training under which the file has the model's columns.

    An option that is given now comes first.
    """
    given = file.options
    trained = file.trained
    if trained is None:
        return _table_reader(file)
    # Any file has the columns of one without a header, so that comes last.
    header_rows = [trained.header_row or None, None, trained.header_row]
    choices = product([trained.no_quotes, False], header_rows, [trained.separator, None])
    ways = dict.fromkeys(
        replace(
            given,
            no_quotes=given.no_quotes or no_quotes,
            separator=given.separator or separator,
            header_row=header_row if given.header_row is None else given.header_row,
        )
        for no_quotes, header_row, separator in choices
    )
    if len(ways) == 1:
        return _table_reader(file)
    for options in ways:
        with quietly(), suppress(DataError):
            reader = _table_reader(replace(file, options=options, said=set()))
            if options.no_quotes != given.no_quotes:
                deque(reader.read(ReadRequest((), sampling=True)), 0)  # a quoted cell may raise
            if not file.lacks(reader.names):
                break
    else:
        options = given
    return _table_reader(replace(file, options=options))


def _table_reader(file: File) -> Reader:
    if not file.size:
        raise DataError(f"{file.name} is empty.")
    media_type, encoding, _ = identify(file)
    extension = Path(file.name.lower().removesuffix(".gz")).suffix
    if media_type in (_PARQUET, _FEATHER) or extension == ".parquet":
        check_polars_works(f"read {file.name}")
        from pusu.io.files.parquet import ColumnarReader

        return ColumnarReader(file, "Feather" if media_type == _FEATHER else "Parquet")

    # Text that holds NUL, as a separator or in an unusual encoding, passes for binary data.
    options = file.options
    said_to_be_text = media_type == UNKNOWN_BINARY and (options.encoding or options.separator)
    if encoding or (said_to_be_text and extension != ".xls"):
        return _text_table_reader(file, extension)
    if message := _OTHER_BINARY.get(extension) or _OTHER_BINARY.get(media_type):
        raise DataError(f"{file.name} is {message}")
    from pusu.io.files.excel import ExcelReader

    return ExcelReader(file)  # which refuses what is no workbook either


def _text_table_reader(file: File, extension: str) -> Reader:
    start, _ = next(read_blocks(file, 1 << 15), (b"", 0))
    if extension in (".jsonl", ".ndjson", ".json") or re.match(rb'[\s\[]*\{\s*"[^"]*"\s*:', start):
        return JsonLinesReader(file)
    for pattern, message in _OTHER_TEXT.items():
        if not file.options.separator and re.match(pattern, start):
            raise DataError(f"{file.name} is {message}")
    check_polars_works(f"read {file.name}")
    from pusu.io.files.delimited import DelimitedReader

    return DelimitedReader(file)
