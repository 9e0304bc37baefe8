"""What `Model.evaluate`, `Model.validation`, `Model.monitor` and `pusu.compare` return."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from pusu.core.assessment import Caveat
from pusu.core.fitted import Fitted
from pusu.core.plain_data import jsonable
from pusu.core.wording import visible
from pusu.evaluation.findings import Findings
from pusu.explain.description import describe
from pusu.report.tables import TextTable, class_share_table, drift_table, score_table, segment_table

if TYPE_CHECKING:  # importing it would load scikit-learn
    from pusu.evaluation.comparison import Contest
    from pusu.evaluation.drift import DriftFindings


class Evaluation:
    """A model's figures and verdict on labelled rows.

    Get one from `Model.evaluate` or `Model.validation`. It shows as HTML in a notebook.
    """

    def __init__(self, fitted: Fitted, findings: Findings, source: str = "") -> None:
        self._fitted, self._findings, self._source = fitted, findings, source

    def to_dict(self) -> dict[str, Any]:
        """Return every figure as plain data.

        Returns
        -------
        dict
            What `pusu evaluate --json` prints or, for a validation, `pusu train --json`.
        """
        figures = self._findings.to_dict()
        if self._findings.assessment.split is not None:
            figures |= describe(self._fitted) | {"judged_rows": figures["rows"]}
        return jsonable(figures)

    def save_report(self, path: str | os.PathLike[str]) -> None:
        """Write the report as one HTML page that loads nothing.

        Parameters
        ----------
        path : str or path
            The file to write.
        """
        from pusu.report.model import write_report  # Matplotlib is slow to import

        write_report(path, self._fitted, self._findings, self._source)

    def __repr__(self) -> str:
        assessment = self._findings.assessment
        return visible(
            f"<Evaluation by {assessment.method}: Brier score {assessment.scores.brier:.4f}. "
            f"{self._findings.verdict.headline}>"
        )

    def _repr_html_(self) -> str:
        findings, verdict = self._findings, self._findings.verdict
        tables = [score_table(findings.assessment.scores)]
        if findings.by is not None:
            tables.append(segment_table(findings.by, findings.segments))
        sentences = [*verdict.findings, *verdict.cautions]
        sentences.append(f"The figures are from {findings.assessment.method}.")
        return _fragment(verdict.headline, findings.assessment.caveats, sentences, tables)


class Comparison:
    """How pusu and other classifiers score on the same folds.

    Get one from `pusu.compare`. It shows as HTML in a notebook.
    """

    def __init__(self, contest: Contest, source: str = "") -> None:
        self._contest, self._source = contest, source

    def to_dict(self) -> dict[str, Any]:
        """Return every figure as plain data.

        Returns
        -------
        dict
            What `pusu compare --json` prints. `models` lists the classifiers, the best first.
        """
        return jsonable(self._contest.to_dict())

    def save_report(self, path: str | os.PathLike[str]) -> None:
        """Write the report as one HTML page that loads nothing.

        Parameters
        ----------
        path : str or path
            The file to write.
        """
        from pusu.report.comparison import write_comparison  # Matplotlib is slow to import

        write_comparison(path, self._contest, self._source)

    def __repr__(self) -> str:
        return visible(f"<Comparison by {self._contest.method}: {self._contest.headline}>")

    def _repr_html_(self) -> str:
        contest = self._contest
        sentences = [
            *contest.findings,
            *contest.cautions,
            f"The figures are from {contest.method}.",
        ]
        return _fragment(
            contest.headline, contest.caveats, sentences, [TextTable(*contest.table())]
        )


class Drift:
    """How new rows differ from those of training.

    Get one from `Model.monitor`. It shows as HTML in a notebook.
    """

    def __init__(self, findings: DriftFindings, source: str = "") -> None:
        self._findings, self._source = findings, source

    def to_dict(self) -> dict[str, Any]:
        """Return every figure as plain data.

        Returns
        -------
        dict
            What `pusu monitor --json` prints: `columns`, `score_psi` and `class_shares`.
        """
        return jsonable(self._findings.to_dict())

    def save_report(self, path: str | os.PathLike[str]) -> None:
        """Write the report as one HTML page that loads nothing.

        Parameters
        ----------
        path : str or path
            The file to write.
        """
        from pusu.report.drift import write_drift  # Matplotlib is slow to import

        write_drift(path, self._findings, self._source)

    def __repr__(self) -> str:
        return visible(f"<Drift of {self._findings.rows:,} rows. {self._findings.headline}>")

    def _repr_html_(self) -> str:
        findings = self._findings
        tables = [drift_table(findings), class_share_table(findings)]
        return _fragment(findings.headline, [], findings.sentences, tables)


def _fragment(
    headline: str, caveats: Sequence[Caveat], sentences: list[str], tables: list[TextTable]
) -> str:
    from pusu.report.page import render

    warnings = [caveat.message for caveat in caveats]
    return render(
        "notebook.html", headline=headline, warnings=warnings, sentences=sentences, tables=tables
    )
