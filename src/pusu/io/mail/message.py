"""One message as a row.

Only From, Subject and Received are evidence among the headers. No list could name every header in
which a filter leaves its verdict, or a mail program the folder that the mail was put in.
"""

from __future__ import annotations

import re
from contextlib import suppress
from datetime import UTC, datetime
from email.message import Message
from email.utils import parsedate_to_datetime
from typing import Any, NamedTuple

from pusu.io.mail import mime
from pusu.io.mail.html import words_and_links

# The date orders the mails, and is no predictor: next month's mail has other dates.
KINDS = {"date": "ignore"} | dict.fromkeys(["from", "subject", "text", "route"], "text")

# In characters.
_LONGEST_SOURCE = 100_000  # of all text parts: an HTML parser's time grows with tags times depth
_LONGEST_TEXT = 3000
_LONGEST_LINKS = 1000
_LONGEST_ATTACHMENTS = 500
_LONGEST_ROUTE = 1200
_MOST_HOPS = 20

_VERDICT = r"(?:(?:possible|probable|suspected|likely) )?(?:spam|junk|unsure|bulk|垃圾邮件)\b"
# As in [SPAM], ***SPAM*** 7.1, {Spam?} and SPAM: at the start.
_SUBJECT_VERDICT = re.compile(
    rf"[\[{{(【*+]{{1,9}} ?\??{_VERDICT}[^\]}})】*+]{{0,20}}[\]}})】*+]{{1,9}}:?|^{_VERDICT}:",
    re.IGNORECASE,
)
_SERIAL_NUMBER = re.compile(r" id \S+|\d\d\d\d+")


class _Part(NamedTuple):
    content: Message
    content_type: str
    charset: str

    @classmethod
    def of(cls, content: Message) -> _Part:
        return cls(content, content.get_content_type(), mime.charset_of(content))


def mail_row(raw: bytes) -> dict[str, Any]:
    """Return the cells of one message, for `Model.predict_one`. Any bytes give a row."""
    delivered = mime.parse(raw)
    mail = _without_report(delivered)
    parts = [_Part.of(part) for part in mail.walk() if not part.is_multipart()]
    charset = next((part.charset for part in parts if part.charset), "")
    subject = mime.header_text(mail.get("subject", ""), charset)
    hops = mail.get_all("received", [])[:_MOST_HOPS]
    return {
        "date": _arrival(hops, delivered),
        "from": mime.header_text(mail.get("from", ""), charset),
        "subject": _SUBJECT_VERDICT.sub("", subject).strip(),
        "text": _body(parts, charset),
        "route": _route(hops),
    }


def _without_report(mail: Message) -> Message:
    """Return the mail itself, where SpamAssassin has attached it to a report of its own."""
    if mail.get("x-spam-flag", "").strip().upper() != "YES":  # or a sender could offer a decoy
        return mail
    for part in mail.walk():
        if part.is_multipart() and mime.parameter(part, "x-spam-type") == "original":
            enclosed: Any = part.get_payload()
            return enclosed[0] if enclosed else mail
    return mail


def _arrival(hops: list[str], mail: Message) -> datetime | None:
    """Return the time in UTC of the last hop. The sender's own date, often false, comes last."""
    stamps = [hop.rpartition(";")[2] for hop in hops]
    envelope = (mail.get_unixfrom() or "").split(maxsplit=2)[2:]
    for written in [*stamps, *envelope, mail.get("date", "")]:
        with suppress(ValueError, OverflowError, IndexError):
            moment = parsedate_to_datetime(written)
            if moment.tzinfo:
                moment = moment.astimezone(UTC).replace(tzinfo=None)
            return moment
    return None


def _body(parts: list[_Part], charset: str) -> str:
    """Return the start of what a reader sees, and then the links and the attachments."""
    texts = []
    links = []
    attachments = []
    unread = _LONGEST_SOURCE
    for part in parts:
        # A multipart without its boundary has no parts, and mail programs show it as text.
        maintype, _, subtype = part.content_type.partition("/")
        if maintype not in ("text", "multipart"):
            attachments.append(_attachment(part))
            continue
        text = mime.body_text(part.content, part.charset, charset)[:unread]
        unread -= len(text)
        if subtype == "html":
            text, addresses = words_and_links(text)
            links += addresses
        texts.append(" ".join(text.split(maxsplit=_LONGEST_TEXT // 2)))
    words = " ".join(texts).strip()[:_LONGEST_TEXT]
    addresses_text = " ".join(dict.fromkeys(links))[:_LONGEST_LINKS]
    attached = " ".join(attachments)[:_LONGEST_ATTACHMENTS]
    return " ".join(filter(None, [words, addresses_text, attached]))


def _attachment(part: _Part) -> str:
    """Return a part's type and the name of its file. Its content is never opened."""
    name = mime.parameter(part.content, "filename", "content-disposition")
    name = name or mime.parameter(part.content, "name")
    return mime.header_text(f"{part.content_type} {name}", "")


def _route(hops: list[str]) -> str:
    """Return the hops from the sender on, without their dates and serial numbers."""
    undated = " ".join(hop.rpartition(";")[0] for hop in reversed(hops))
    return _SERIAL_NUMBER.sub("", mime.header_text(undated, ""))[:_LONGEST_ROUTE]
