"""Users' text as it is shown, so that no terminal or page obeys it."""

import re

# Controls but for tab and line feed; marks that reorder text; and what UTF-8 or XML cannot hold.
HIDDEN = r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ufffe\uffff]"
_UNSHOWABLE = re.compile(rf"{HIDDEN}|[\ud800-\udfff]")


def visible(text: str) -> str:
    return _UNSHOWABLE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)
