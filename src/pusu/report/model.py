"""The report on one model."""

import os

from pusu.core.fitted import Fitted
from pusu.io import Table
from pusu.metrics.evaluation import Evaluation
from pusu.report.examples import examples_of
from pusu.report.page import write_page
from pusu.report.quality import Quality
from pusu.report.reading import readings_of
from pusu.report.terms import Terms
from pusu.report.verdict import UNJUDGED


def write_report(
    path: str | os.PathLike[str],
    fitted: Fitted,
    evaluation: Evaluation | None,
    method: str,
    rows: Table | None,
    source: str,
) -> None:
    """`method` says where the figures come from, as in "5-fold cross-validation". A few of
    `rows` are explained. `source` names the data."""
    quality = None if evaluation is None else Quality.of(evaluation)
    write_page(
        path,
        "model.html",
        source=source,
        method=method,
        target=fitted.schema.target.name,
        classes=fitted.classes,
        classic=fitted.settings.classic,
        trained_rows=fitted.summary.rows,
        column_count=len(fitted.schema.names),
        evaluation=evaluation,
        quality=quality,
        verdict=UNJUDGED if quality is None else quality.verdict,
        terms=Terms.of(fitted),
        examples=examples_of(fitted, rows),
        readings=readings_of(fitted),
    )
