"""How each column was read."""

from typing import NamedTuple

from pusu.classic import Distribution
from pusu.core.fitted import Fitted
from pusu.core.schema import Column
from pusu.core.wording import listed

_MOST_COLUMNS = 500


class Reading(NamedTuple):
    name: str
    kind: str
    missing: float
    remarks: str


def _remarks(column: Column) -> str:
    missing = f"missing where it says {listed(column.missing)}" if column.missing else ""
    return "; ".join(filter(None, [column.note, missing]))


def readings_of(fitted: Fitted) -> list[Reading]:
    """In the table's order. Of very many columns, those that call for a look come first."""
    schema = fitted.schema
    names = list(schema.names[:_MOST_COLUMNS])
    if len(schema.names) > _MOST_COLUMNS:
        noted = [name for name, rule in schema.rules.items() if rule.note]
        names = list(dict.fromkeys(noted + names))[:_MOST_COLUMNS]
    shown = set(names)
    distributions = {
        name: f" ({family.label})"
        for family in fitted.families
        if fitted.settings.classic and isinstance(family, Distribution)
        for name in shown.intersection(family.names)
    }
    return [
        Reading(
            column.name,
            "ignored"
            if column.kind == "ignore"
            else column.kind + distributions.get(column.name, ""),
            column.missing_share,
            _remarks(column),
        )
        for column in map(schema.column, names)
    ]
