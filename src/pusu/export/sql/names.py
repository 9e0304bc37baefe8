"""The names in a query: of the table, and of the columns that it reads and adds."""

from __future__ import annotations

import re
from collections.abc import Sequence

from pusu.core.wording import shown
from pusu.errors import DataError
from pusu.export.sql.dialect import Dialect

_PART = r'"(?:[^"]|"")+"(?=\.|\Z)|[^.]+'


def table_name(table: str, dialect: Dialect) -> str:
    """Quote a table's name. A dot follows a schema's name, unless it is within double quotes."""
    parts = re.findall(_PART, table) if isinstance(table, str) else []
    if not parts or ".".join(parts) != table:
        raise DataError(
            f"table must be a name such as customers or sales.customers, not {shown(table)}. "
            "Put double quotes around a name that holds a dot."
        )
    bare = [
        part[1:-1].replace('""', '"') if re.fullmatch(r'"(?:[^"]|"")+"', part) else part
        for part in parts
    ]
    return ".".join(map(dialect.identifier, bare))


def check_names(given: Sequence[str], added: Sequence[str], dialect: Dialect) -> None:
    """Refuse columns that the engine could not hold, or could not tell apart."""
    if (count := len(given) + len(added)) > dialect.most_columns:
        raise dialect.refusal(
            f"the result has {count:,} columns, but the limit is {dialect.most_columns:,}. "
            "Use fewer columns or classes, or duckdb."
        )
    longest = dialect.longest_name
    for name in added:
        if longest and len(name.encode()) > longest:
            raise dialect.refusal(
                f"the name {shown(name)} would be cut at {longest} bytes. Shorten the label."
            )
    seen: dict[bytes, str] = {}
    for name in [*given, *added]:
        kept = name.encode()[:longest].decode(errors="ignore").encode()
        key = kept.lower() if dialect.ignores_case else kept
        if key in seen:
            raise dialect.refusal(
                f"it takes the columns {shown(seen[key])} and {shown(name)} for one. "
                "Rename the column or the class."
            )
        seen[key] = name
