"""A message's headers and parts as text, however broken or hostile its MIME is."""

from __future__ import annotations

import codecs
import re
from contextlib import suppress
from email._policybase import Compat32  # as `email.policy` has it, which is slow to import
from email.errors import HeaderParseError
from email.feedparser import BytesFeedParser
from email.header import decode_header
from email.message import Message

from pusu.core.limits import MAX_MAIL_BYTES

# The parser's time grows with lines times depth, and with the square of a header's length.
_MOST_PARTS = 50
_MOST_LINES = 20_000
_LONGEST_HEADER = 2000

# Mail programs name a charset, and then write characters that only its superset has.
_SUPERSETS = {
    "big5": "big5hkscs",
    "euc_kr": "cp949",
    "gb2312": "gb18030",
    "gbk": "gb18030",
    "iso8859-1": "cp1252",
    "shift_jis": "cp932",
}
# ASCII says nothing of 8-bit bytes. The rest are Python's own codecs, and some take very long.
_NO_CHARSETS = {"ascii", "idna", "punycode", "raw-unicode-escape", "unicode-escape"}
_BLANK_LINE = re.compile(rb"\n\r?\n")
_META_CHARSET = re.compile(rb"<meta[^<>]+charset=[\"']?([\w-]+)", re.IGNORECASE)
_ENCODED_WORDS = re.compile(r"(?:=\?[!->@-~]+\?[bBqQ]\?[ ->@-~]*\?=\s*)+")


class _TooManyPartsError(Exception):
    pass


class _RawHeaders(Compat32):
    """Leaves each header as it came, with its 8-bit bytes, and cuts a long one short."""

    def header_fetch_parse(self, name: str, value: str) -> str:
        return value[:_LONGEST_HEADER]


_POLICY = _RawHeaders()


def parse(raw: bytes) -> Message:
    """Return the tree of a mail's parts, as far as the limits reach."""
    parts: list[Message] = []

    def new_part() -> Message:
        if len(parts) == _MOST_PARTS:
            raise _TooManyPartsError
        parts.append(Message(_POLICY))
        return parts[-1]

    raw = raw[:MAX_MAIL_BYTES].removeprefix(codecs.BOM_UTF8)
    if len(raw) > _MOST_LINES:
        raw = b"".join(raw.splitlines(keepends=True)[:_MOST_LINES])
    blank_line = _BLANK_LINE.search(raw)
    body_start = blank_line.end() if blank_line else len(raw)
    parser = BytesFeedParser(new_part, policy=_POLICY)
    # The parts before the one that fails are whole. A boundary in an impossible charset is a
    # ValueError, and one whose pieces are numbered wrongly a TypeError.
    try:
        parser.feed(raw[:body_start])
        if _has_plain_body(parts[0]):  # it need not be searched for boundaries, line by line
            parser.close().set_payload(raw[body_start:])
        else:
            parser.feed(raw[body_start:])
            parser.close()
    except (_TooManyPartsError, ValueError, TypeError):
        parts[-1].set_payload("")  # it may be unfinished
    return parts[0]


def _has_plain_body(mail: Message) -> bool:
    """Return whether the headers are sound, and announce no parts."""
    is_sound = len(mail) > 0 and not mail.defects
    return is_sound and mail.get_content_maintype() not in ("multipart", "message")


def codec_of(charset: str) -> str | None:
    """Return Python's codec for a charset that a mail names, or None if it has none."""
    with suppress(LookupError, ValueError):
        codec = codecs.lookup(charset.removeprefix("x-").replace("windows-", "cp")).name
        if codec not in _NO_CHARSETS:
            return _SUPERSETS.get(codec, codec)
    return None


def decode(data: bytes, charset: str) -> str:
    """Return text in the named charset, or for one that is not known, in UTF-8 or Windows-1252.

    Nobody can be asked about one mail of thousands. Windows-1252 keeps different bytes apart, so
    even text that it garbles can be learned from.
    """
    if codec := codec_of(charset):
        with suppress(LookupError, ValueError):  # a codec such as base64 is not one of text
            text = data.decode(codec, "replace")
            return text.encode("utf-8", "replace").decode()  # UTF-7 can spell a lone surrogate
    try:
        return data.decode("utf-8")
    except UnicodeDecodeError:
        return data.decode("cp1252", "replace")


def parameter(part: Message, name: str, header: str = "content-type") -> str:
    """Return a parameter of a header, such as the charset or a file's name, or else ""."""
    if name not in part.get(header, "").lower():  # mostly so, and far quicker than parsing it
        return ""
    try:
        value = part.get_param(name, "", header)
    except (ValueError, TypeError):  # its pieces are numbered wrongly
        return ""
    if isinstance(value, tuple):
        charset, _, escaped = value
        return decode(escaped.encode("latin-1", "replace"), charset or "")
    return header_text(value, "")


def charset_of(part: Message) -> str:
    return parameter(part, "charset").lower()


def header_text(value: str, charset: str) -> str:
    """Return a header on one line, decoded. `charset` is that of any raw 8-bit bytes in it."""
    if not value.isascii():
        data = value.encode("utf-8", "surrogateescape")
        value = data.decode("utf-8", "replace")  # the standard for such bytes: RFC 6532
        if "\ufffd" in value:
            value = decode(data, charset)
    if "=?" in value:
        value = _ENCODED_WORDS.sub(_decode_words, value)
    return " ".join(value.split())


def _decode_words(run: re.Match[str]) -> str:
    """Decode a run such as =?gb2312?B?xOO6ww==?=, in which one character may span two words."""
    words = run[0].rstrip()
    try:
        pieces = decode_header(words)
    except HeaderParseError:
        return run[0]
    text = ""
    for data, charset in pieces:
        text += data if isinstance(data, str) else decode(data, (charset or "").partition("*")[0])
    return text + run[0][len(words) :]


def body_text(part: Message, charset: str, mail_charset: str) -> str:
    """Return a part's content, in its own charset, or else in the one that the mail names."""
    data = part.get_payload(decode=True)
    if not isinstance(data, bytes):
        return ""
    if not charset and (meta := _META_CHARSET.search(data[:2048])):
        charset = meta[1].decode().lower()
    return decode(data, charset or mail_charset)
