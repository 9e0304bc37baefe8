"""The whole query."""

from __future__ import annotations

from collections.abc import Iterator

from pusu.core.fitted import Fitted
from pusu.core.terms import Curve, Linear, Lookup, Quadratic, Term
from pusu.core.wording import listed, shown
from pusu.errors import DataError
from pusu.export.dialect import Dialect
from pusu.export.duckdb import DuckDB
from pusu.export.formulas import curve_evidence, linear_evidence, quadratic_evidence
from pusu.export.inputs import Inputs
from pusu.export.layout import comment
from pusu.export.lookups import SqlEvidence, lookup_evidence
from pusu.export.names import check_names, table_name
from pusu.export.postgres import Postgres
from pusu.export.softmax import define_results
from pusu.export.sqlite import SQLite
from pusu.export.steps import QueryPlan

DIALECTS: dict[str, Dialect] = {own.name: own for own in (DuckDB(), SQLite(), Postgres())}


def to_sql(fitted: Fitted, table: str, dialect: str) -> str:
    """One SELECT of the table's columns, `prediction`, and `p_<class>` for each class."""
    if not isinstance(dialect, str) or dialect not in DIALECTS:
        raise DataError(f"dialect must be one of {listed(DIALECTS)}, not {shown(dialect)}.")
    engine, schema = DIALECTS[dialect], fitted.schema
    source = table_name(table, engine)
    added = ["prediction", *(f"p_{label}" for label in fitted.classes)]
    check_names(schema.names, added, engine)
    if texts := [column.name for column in schema.columns if column.kind == "text"]:
        raise engine.refusal(
            f"it reads the words of {listed(texts)}, and SQL cannot cut text into words. "
            f"Train it with --column {texts[0]}=ignore, or predict from Python."
        )
    steps = QueryPlan(engine)
    inputs = Inputs(steps, schema)
    evidence = [own for term in fitted.terms for own in _evidence(term, inputs)]
    results = define_results(steps, fitted, evidence, inputs.refused())
    names = [engine.identifier(name) for name in added]
    title = comment(f"Predicts {schema.target.name} with a pusu model.")
    return title + engine.select(source, steps.leading_to(results), names)


def _evidence(term: Term, inputs: Inputs) -> Iterator[SqlEvidence]:
    match term:
        case Lookup():
            return lookup_evidence(term, inputs)
        case Quadratic():
            return quadratic_evidence(term, inputs)
        case Linear():
            return linear_evidence(term, inputs)
        case Curve():
            return curve_evidence(term, inputs)
    raise inputs.dialect.refusal(
        f"it reads {listed(term.parts)} as words, which SQL cannot do. Predict from Python."
    )
