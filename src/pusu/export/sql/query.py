"""The whole query."""

from __future__ import annotations

import re
from collections.abc import Sequence

import numpy as np

from pusu.core.fitted import Fitted
from pusu.core.formula import NEGLIGIBLE, Formula
from pusu.core.points import PointScale
from pusu.core.schema import Label
from pusu.core.terms.base import LARGEST_EVIDENCE
from pusu.core.wording import listed, shown
from pusu.errors import DataError
from pusu.export.answer import answer_of
from pusu.export.sql.dialect import Dialect
from pusu.export.sql.duckdb import DuckDB
from pusu.export.sql.layout import case, comment
from pusu.export.sql.postgres import Postgres
from pusu.export.sql.printer import SqlPrinter
from pusu.export.sql.sqlite import SQLite
from pusu.preprocessing.costs import Costs

DIALECTS: dict[str, Dialect] = {engine.name: engine for engine in (DuckDB(), SQLite(), Postgres())}
_NAME = r'"(?:[^"]|"")+"(?=\.|\Z)|[^.]+'


def to_sql(
    fitted: Fitted,
    table: str,
    dialect: str,
    costs: Costs | None = None,
    scale: PointScale | None = None,
) -> str:
    """Write one SELECT of the table's columns, `prediction`, and each `p_<class>`.

    Costs that name a column add `expected_gain`, and a scale adds `points`.
    """
    if not isinstance(dialect, str) or dialect not in DIALECTS:
        raise DataError(f"dialect must be one of {listed(DIALECTS)}, not {shown(dialect)}.")
    engine = DIALECTS[dialect]
    schema = fitted.schema
    source = _table_name(table, engine)
    printer = SqlPrinter(schema, engine)
    answer = answer_of(fitted, engine.refusal)

    # Of the columns that come after the probabilities.
    extras: dict[str, Formula] = {}
    prediction = answer.prediction
    if costs is not None:
        by_class = Formula("costs", costs)
        printer.write(by_class)  # first, so that the answer knows of the rows that it refuses
        stakes = answer.probabilities.named("probability").unchecked("*", by_class).named("stake")
        prediction = stakes.reduce("argmax")
        acted_on = costs.acted_on(fitted.event_position)
        if costs.columns and acted_on is not None:
            extras["expected_gain"] = _expected_gain(stakes, acted_on, len(fitted.classes))
    if scale:
        extras["points"] = _points(fitted, answer.log_odds, scale)
    added = ["prediction", *(f"p_{label}" for label in fitted.classes), *extras]
    _check_names(schema.names, added, engine)

    labels = [(str(at), _literal(label, engine)) for at, label in enumerate(fitted.classes)]
    (winner,) = printer.write(prediction.named("winner"))
    columns = [case(labels, subject=winner)]
    for formula in (answer.probabilities, *extras.values()):
        columns += printer.write(formula)
    results = [printer.steps.define("results", "result", sql) for sql in columns]
    names = [engine.identifier(name) for name in added]
    title = comment(f"Predicts {schema.target.name} with a pusu model.")
    return title + engine.select(source, printer.steps.leading_to(results), names)


def _table_name(table: str, dialect: Dialect) -> str:
    """Quote a table's name. A dot follows a schema's name, unless it is within double quotes."""
    parts = re.findall(_NAME, table) if isinstance(table, str) else []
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


def _check_names(given: Sequence[str], added: Sequence[str], dialect: Dialect) -> None:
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


def _expected_gain(stakes: Formula, acted_on: int, classes: int) -> Formula:
    """Return one class's stake, less the highest of the others."""
    is_acted_on = np.arange(classes) == acted_on
    own = stakes.dot(is_acted_on[:, None].astype(float))
    others = stakes.dot(np.diag(~is_acted_on).astype(float))  # no stake is below the 0 left in
    return own - others.reduce("max")


def _points(fitted: Fitted, log_odds: Formula, scale: PointScale) -> Formula:
    if len(fitted.classes) != 2:
        raise DataError(f"points need two classes, but the model has {len(fitted.classes):,}.")
    signs = np.array([[1.0 if label == fitted.event else -1.0] for label in fitted.classes])
    evidence = log_odds.dot(signs).named("evidence")
    # SQLite cannot return the infinity of a class that is ruled out.
    finite = evidence.clip_size(NEGLIGIBLE, LARGEST_EVIDENCE)
    return scale.points(finite) + scale.offset


def _literal(label: Label, dialect: Dialect) -> str:
    if isinstance(label, bool | np.bool_):
        return "TRUE" if label else "FALSE"
    if isinstance(label, int | np.integer):
        return str(label)
    if isinstance(label, float | np.floating):
        return f"CAST({dialect.number(float(label))} AS DOUBLE PRECISION)"
    return dialect.string(str(label))
