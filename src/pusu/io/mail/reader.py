"""Messages, mboxes, Maildirs and folders of them, with a row for each mail."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import chain, islice
from pathlib import Path

from pusu.core.limits import MAX_MAIL_BYTES
from pusu.core.wording import listed
from pusu.errors import DataError
from pusu.io.files.documents import (
    Document,
    DocumentReader,
    is_named_as_table,
    member_of,
    members_of,
)
from pusu.io.files.file import File
from pusu.io.mail import mailboxes
from pusu.io.table import Origin

_START_BYTES = 16 << 10  # in which a mail shows its usual headers
_FILES_TO_GLANCE_AT = 20


def holds_mail(file: File) -> bool:
    """Return whether a file is mail, or for a folder, whether half of its files are."""
    if file.members:
        some = file.members[:: len(file.members) // _FILES_TO_GLANCE_AT + 1]
        return 2 * sum(holds_mail(member_of(file, path)) for path in some) >= len(some)
    if mailboxes.is_one_message(file.path) or mailboxes.is_named_as_mbox(file.path):
        return True
    if is_named_as_table(file.name):
        return False
    with file.open() as (stream, _):
        return mailboxes.begins_as_mail(stream.read(_START_BYTES))


class MailReader(DocumentReader):
    """The label of a mail is the name of its folder, or of its mbox without the extension."""

    def __init__(self, file: File) -> None:
        from pusu.io.mail.message import KINDS  # `email` takes long to import

        origin = Origin(
            file.name, file.options, from_text=True, kinds=KINDS, time="date", guessed_labels=True
        )
        super().__init__(file, tuple(KINDS), origin)

    def documents(self) -> Iterator[Document]:
        from pusu.io.mail.message import mail_row

        file = self.file
        members = members_of(file)
        name_of_mailbox = cache(mailboxes.name_of_mailbox)
        skipped = []
        mails = 0
        for done, member in enumerate(members):
            is_one_message = mailboxes.is_one_message(member.path)
            if file.members and not (is_one_message or holds_mail(member)):
                skipped.append(member.path.name)
                continue
            with member.open() as (stream, share_read):
                if is_one_message:
                    messages = iter([stream.read(MAX_MAIL_BYTES)])
                else:
                    messages = mailboxes.messages_of_mbox(stream)
                first = list(islice(messages, 2))
                mailbox = self._mailbox_of(member, first)
                label = name_of_mailbox(mailbox) if mailbox else None
                for number, raw in enumerate(chain(first, messages), 1):
                    share = (done + share_read()) / len(members)
                    yield Document(mail_row(raw), label, member.name, "mail", number, share)
                    mails += 1
        if skipped:
            file.tell("skipped", f"left out what is no mail: {listed(skipped)}.")
        if not mails:
            raise DataError(f"{file.name} holds no mail.")

    def _mailbox_of(self, member: File, first_messages: Sequence[bytes]) -> Path | None:
        """Return the folder or the mbox whose name is the label. A pipe has none."""
        if member.is_spooled:
            return None
        root = self.file.path.parts
        if len(member.path.parts) > len(root) + 1 and member.path.parts[: len(root)] == root:
            return self.file.path / member.path.parts[len(root)]
        if len(first_messages) > 1 or mailboxes.is_named_as_mbox(member.path):
            return member.path
        return member.path.parent


def joined_mail(files: list[File]) -> list[File]:
    """Return files of mail as one, since a table for each of thousands would be slow to score."""
    loose = all(not file.members and not file.is_spooled for file in files)
    if len(files) < 2 or not loose or not all(map(holds_mail, files)):
        return files
    name = f"{files[0].name} and {len(files) - 1:,} more"
    return [replace(files[0], name=name, members=tuple(file.path for file in files))]
