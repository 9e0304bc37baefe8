"""The report on one model."""

import os
from typing import Any

from pusu.core.fitted import Fitted
from pusu.evaluation.findings import Findings
from pusu.evaluation.verdict import UNJUDGED
from pusu.report.examples import examples_of
from pusu.report.page import write_page
from pusu.report.quality import Quality, doubtful_labels
from pusu.report.reading import readings_of
from pusu.report.scorecard import card_of
from pusu.report.tables import segment_table
from pusu.report.terms import Terms


def write_report(
    path: str | os.PathLike[str], fitted: Fitted, findings: Findings | None, source: str
) -> None:
    """`source` names the data. Without findings, the page says that the model is not judged."""
    judged: dict[str, Any] = {"quality": None, "verdict": UNJUDGED, "caveats": ()}
    if findings is not None:
        assessment, by, answers = findings.assessment, findings.by, findings.answers
        judged = {
            "quality": Quality.of(assessment.scores),
            "verdict": findings.verdict,
            "caveats": assessment.caveats,
            "method": assessment.method,
            "by": by,
            "segments": by and segment_table(by, findings.segments),
            "doubtful": answers and doubtful_labels(fitted, answers),
        }
    write_page(
        path,
        "model.html",
        source=source,
        target=fitted.schema.target.name,
        classes=fitted.classes,
        classic=fitted.settings.classic,
        trained_rows=fitted.summary.rows,
        column_count=len(fitted.schema.names),
        card=card_of(fitted),
        terms=Terms.of(fitted),
        examples=examples_of(fitted, findings.examples if findings else None),
        readings=readings_of(fitted),
        **judged,
    )
