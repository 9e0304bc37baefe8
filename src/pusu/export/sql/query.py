"""The whole query."""

from __future__ import annotations

import numpy as np

from pusu.core.fitted import Fitted
from pusu.core.schema import Label
from pusu.core.wording import listed, shown
from pusu.errors import DataError
from pusu.export.answer import answer_of
from pusu.export.sql.dialect import Dialect
from pusu.export.sql.duckdb import DuckDB
from pusu.export.sql.layout import case, comment
from pusu.export.sql.names import check_names, table_name
from pusu.export.sql.postgres import Postgres
from pusu.export.sql.printer import SqlPrinter
from pusu.export.sql.sqlite import SQLite

DIALECTS: dict[str, Dialect] = {engine.name: engine for engine in (DuckDB(), SQLite(), Postgres())}


def to_sql(fitted: Fitted, table: str, dialect: str) -> str:
    """Write one SELECT of the table's columns, `prediction`, and `p_<class>` for each class."""
    if not isinstance(dialect, str) or dialect not in DIALECTS:
        raise DataError(f"dialect must be one of {listed(DIALECTS)}, not {shown(dialect)}.")
    engine, schema = DIALECTS[dialect], fitted.schema
    source = table_name(table, engine)
    added = ["prediction", *(f"p_{label}" for label in fitted.classes)]
    check_names(schema.names, added, engine)
    answer, printer = answer_of(fitted, engine.refusal), SqlPrinter(schema, engine)
    labels = [(str(at), _literal(label, engine)) for at, label in enumerate(fitted.classes)]
    (winner,) = printer.write(answer.prediction.named("winner"))
    columns = [case(labels, subject=winner), *printer.write(answer.probabilities)]
    results = [printer.steps.define("results", "result", sql) for sql in columns]
    names = [engine.identifier(name) for name in added]
    title = comment(f"Predicts {schema.target.name} with a pusu model.")
    return title + engine.select(source, printer.steps.leading_to(results), names)


def _literal(label: Label, dialect: Dialect) -> str:
    if isinstance(label, bool | np.bool_):
        return "TRUE" if label else "FALSE"
    if isinstance(label, int | np.integer):
        return str(label)
    if isinstance(label, float | np.floating):
        return f"CAST({dialect.number(float(label))} AS DOUBLE PRECISION)"
    return dialect.string(str(label))
