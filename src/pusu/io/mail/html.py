"""What a reader sees of an HTML part, and where it links to. Nothing is fetched."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

_UNSEEN = frozenset(["script", "style", "title"])
# Any other tag, even an unknown one, can stand within a word: V<b>ia</b>gra.
_BREAKS = frozenset(
    "address article blockquote br button caption center dd div dt footer form h1 h2 h3 h4 h5 h6 "  # noqa: SIM905
    "header hr img input li ol option p pre section table td th tr ul".split()
)


class _Page:
    """Takes the parser's events. A tree would lose whatever is nested more than 256 deep."""

    def __init__(self) -> None:
        self.pieces: list[str] = []
        self.links: list[str] = []
        self.unseen = False

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        self.unseen = tag in _UNSEEN
        if tag in _BREAKS:
            self.pieces.append(" ")
        if link := attributes.get("href") or attributes.get("src"):
            self.links.append(link)

    def end(self, tag: str) -> None:
        self.unseen = False
        if tag in _BREAKS:
            self.pieces.append(" ")

    def data(self, text: str) -> None:
        if not self.unseen:
            self.pieces.append(text)

    def close(self) -> None:
        pass


def words_and_links(html: str) -> tuple[str, list[str]]:
    """Return the visible text, and the addresses of the links and the pictures."""
    from lxml import etree

    page: Any = _Page()
    parser = etree.HTMLParser(target=page, encoding="utf-8", no_network=True, huge_tree=True)
    parser.feed(b"<html>" + html.encode())
    parser.close()
    return "".join(page.pieces), page.links
