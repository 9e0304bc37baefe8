"""Which files hold mail, and the messages in them."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import IO

from pusu.core.limits import MAX_MAIL_BYTES

FIELD = re.compile(rb"([!-9;-~]+)[ \t]*:")  # the name with which a header begins
# The line before each message of an mbox, as in "From ann@example.com Mon Jan  5 09:00:00 2026".
# The standard library's `mailbox` cuts at every line that begins "From ", which makes several
# mails of one that a delivery agent hands over. It also reads neither gzip nor in bounded memory.
_ENVELOPE = re.compile(
    rb"From (?:.{0,300} (?:\w{3} +\w{3} +\d+|\d+ \w{3} \d{4}) +\d+:\d\d|(?:\S{1,99}@\S+|-)?\s*$)"
)
_ESCAPED_FROM = re.compile(rb"\n>(>*From )")
_HEADER_BLOCK = re.compile(rb"(?:[!-9;-~]+[ \t]*:.*\n(?:[ \t].*\n)*)*")
_USUAL_FIELDS = frozenset(
    [b"date", b"delivered-to", b"from", b"message-id", b"received", b"return-path", b"to"]
)
_MAILDIR_FOLDERS = ("cur", "new")  # and not tmp, whose mails are still being written
_MBOX_EXTENSIONS = (".mbox", ".mbx")
_BOM = b"\xef\xbb\xbf"


def begins_as_mail(start: bytes) -> bool:
    """Return whether bytes begin with an mbox's envelope, or with the headers of a mail."""
    start = start.removeprefix(_BOM)
    first_line, _, rest = start.partition(b"\n")
    if first_line.startswith(b"From ") and FIELD.match(rest):
        if _ENVELOPE.match(first_line):
            return True
        start = rest
    block = _HEADER_BLOCK.match(start)
    headers = block[0].lower() if block else b""
    names = {line.partition(b":")[0] for line in headers.splitlines()}
    usual = names & _USUAL_FIELDS
    if b"subject" in names:
        return bool(usual)
    return len(usual) >= 2 and b"@" in headers  # a bank's statement has From: and To: as well


def is_one_message(path: Path) -> bool:
    """Return whether a file's name or place says that it is a single mail, whatever it holds."""
    if _extension(path) == ".eml":
        return True
    return path.parent.name in _MAILDIR_FOLDERS and _is_maildir(path.parent.parent)


def is_named_as_mbox(path: Path) -> bool:
    return _extension(path) in _MBOX_EXTENSIONS


def _extension(path: Path) -> str:
    return os.path.splitext(path.name.lower().removesuffix(".gz"))[1]  # noqa: PTH122


def _is_maildir(folder: Path) -> bool:
    return (folder / "cur").is_dir() or ((folder / "new").is_dir() and (folder / "tmp").is_dir())


def files_under(folder: Path) -> Iterator[Path]:
    """Yield the files that are not hidden, at any depth. Of a Maildir, only its own mails."""
    entries = [entry for entry in folder.iterdir() if not entry.name.startswith(".")]
    if _is_maildir(folder):
        entries = [entry for entry in entries if entry.name in _MAILDIR_FOLDERS]
    for entry in entries:
        if entry.is_file():
            yield entry
        elif entry.is_dir() and not folder.resolve().is_relative_to(entry.resolve()):
            yield from files_under(entry)


def messages_of_mbox(stream: IO[bytes]) -> Iterator[bytes]:
    """Yield the start of each message. A stream with no envelope at its start is one message."""
    first_line = stream.readline(MAX_MAIL_BYTES)
    if not first_line.removeprefix(_BOM).startswith(b"From "):
        if first_line:
            yield first_line + stream.read(MAX_MAIL_BYTES - len(first_line))
        return
    message = bytearray(first_line)
    for line in iter(partial(stream.readline, MAX_MAIL_BYTES), b""):
        if line.startswith(b"From ") and _ENVELOPE.match(line):
            yield _ESCAPED_FROM.sub(rb"\n\1", message)
            message.clear()
        if len(message) < MAX_MAIL_BYTES:
            message += line
    yield _ESCAPED_FROM.sub(rb"\n\1", message)


def name_of_mailbox(path: Path) -> str:
    """Return "Junk" for Junk.mbox, for Apple's Junk.mbox/mbox, and for a Maildir's .Junk/cur."""
    path = Path(os.path.normpath(path))
    if path.name == "mbox" and is_named_as_mbox(path.parent):
        path = path.parent
    if path.name in _MAILDIR_FOLDERS and _is_maildir(path.parent):
        path = path.parent
    name = path.name.lstrip(".").removesuffix(".gz")
    return name if path.is_dir() and not is_named_as_mbox(path) else Path(name).stem
