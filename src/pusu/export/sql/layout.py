"""SQL set out in lines that people can read."""

from __future__ import annotations

import re
from collections.abc import Sequence

_WIDTH = 90


def indented(sql: str) -> str:
    """Indent every line, but for those that start within a quoted name."""
    pieces = re.split(r"""('[^']*'|"[^"]*")""", sql)
    pieces[::2] = [piece.replace("\n", "\n  ") for piece in pieces[::2]]
    return "  " + "".join(pieces)


def comment(text: str) -> str:
    """Write a comment with nothing in it that an engine or a driver could take for SQL."""
    return "-- " + re.sub(r"[^\w ()×−/.,<>=+-]", "_", text) + "\n" if text else ""


def call(function: str, arguments: Sequence[str]) -> str:
    return f"{function}({', '.join(arguments)})"


def case(branches: Sequence[tuple[str, str]], otherwise: str = "", subject: str = "") -> str:
    if not branches:
        return otherwise or "NULL"
    opening = f"CASE {subject}".rstrip()
    lines = [f"WHEN {test} THEN {result}" for test, result in branches]
    if otherwise:
        lines.append(f"ELSE {otherwise}")
    if sum(map(len, lines)) < _WIDTH:
        return f"{opening} {' '.join(lines)} END"
    return "\n".join([opening, indented("\n".join(lines)), "END"])


def select_list(columns: Sequence[str]) -> str:
    return "SELECT\n" + indented(",\n".join(columns))


def with_steps(steps: Sequence[tuple[str, str]], fence: str, start: str = "") -> str:
    """Write a WITH clause in which each step reads the one before, and the first `start`."""
    clauses = []
    for name, columns in steps:
        lines = [columns, f"FROM {start}" if start else "", fence]
        query = "\n".join(filter(None, lines))
        clauses.append(f"{name} AS (\n{indented(query)}\n)")
        start = name
    return "WITH " + ",\n".join(clauses)
