"""Messages of the standard library's `email`, as a program gets them from IMAP or `mailbox`."""

from __future__ import annotations

import sys
from typing import Any


def is_message(value: object) -> bool:
    module = sys.modules.get("email.message")  # without it there are none, and it is slow to import
    return module is not None and isinstance(value, module.Message)


def row_of_message(message: Any) -> dict[str, Any]:
    from pusu.io.mail.message import mail_row

    try:
        return mail_row(message.as_bytes())
    except UnicodeEncodeError:  # it was parsed from a string, and holds characters, not bytes
        return mail_row(message.as_string().encode(errors="replace"))
