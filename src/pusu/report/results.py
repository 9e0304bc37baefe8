"""What `Model.evaluate`, `Model.validation`, `Model.monitor` and `pusu.compare` return."""

from __future__ import annotations

import os
from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from pusu.core.fitted import Fitted
from pusu.core.wording import jsonable, visible
from pusu.evaluation.findings import Findings
from pusu.explain.description import describe
from pusu.report import tables
from pusu.report.tables import TextTable

if TYPE_CHECKING:  # importing it would load scikit-learn
    from pusu.evaluation.comparison import Contest
    from pusu.evaluation.drift import DriftFindings

Found = TypeVar("Found", Findings, "Contest", "DriftFindings")


class Presented(ABC, Generic[Found]):
    """Presents what was found as JSON, as a page and in a notebook. `source` names the data."""

    _template: str

    def __init__(self, found: Found, source: str = "") -> None:
        self._found: Found = found
        self._source = source

    def to_dict(self) -> dict[str, Any]:
        """Return every figure as plain data.

        Returns
        -------
        dict
            What the command prints with `--json`.
        """
        return jsonable(self._figures())

    def save_report(self, path: str | os.PathLike[str]) -> None:
        """Write the report as one HTML page that loads nothing.

        Parameters
        ----------
        path : str or path
            The file to write.
        """
        self._write(path)

    def _figures(self) -> dict[str, Any]:
        return self._found.to_dict()

    def _write(self, path: str | os.PathLike[str]) -> None:
        from pusu.report.page import write_page  # Matplotlib is slow to import

        write_page(path, self._template, found=self._found, source=self._source)

    @abstractmethod
    def _tables(self) -> Iterable[TextTable]: ...

    def __repr__(self) -> str:
        found = self._found
        return visible(f"<{type(self).__name__} from {found.method}: {found.verdict.headline}>")

    def _repr_html_(self) -> str:
        from pusu.report.page import render

        return render("notebook.html", found=self._found, shown=self._tables())


class Evaluation(Presented[Findings]):
    """A model's figures and verdict on labelled rows.

    `Model.evaluate` and `Model.validation` return one. It shows as HTML in a notebook.

    Methods
    -------
    to_dict()
        Return what `pusu evaluate --json` prints or, for a validation, `pusu train --json`.
    save_report(path)
        Write the report as one HTML page.
    """

    def __init__(self, fitted: Fitted, findings: Findings, source: str = "") -> None:
        super().__init__(findings, source)
        self._fitted = fitted

    def _figures(self) -> dict[str, Any]:
        figures = self._found.to_dict()
        if self._found.assessment.split is None:
            return figures
        described, scores = describe(self._fitted), self._found.assessment.scores
        if scores.classes != self._fitted.classes:  # the figures are by the classes of then
            described |= {"classes": figures["classes"], "class_shares": scores.shares}
        return figures | described | {"judged_rows": figures["rows"]}

    def _write(self, path: str | os.PathLike[str]) -> None:
        from pusu.report.model import write_report

        write_report(path, self._fitted, self._found, self._source)

    def _tables(self) -> Iterable[TextTable]:
        return tables.of_evaluation(self._found, details=False)

    def __repr__(self) -> str:
        return f"{super().__repr__()[:-1]} Brier score {self._found.assessment.scores.brier:.4f}.>"


class Comparison(Presented["Contest"]):
    """How pusu and other classifiers score on the same folds.

    `pusu.compare` returns one. It shows as HTML in a notebook.

    Methods
    -------
    to_dict()
        Return what `pusu compare --json` prints. `models` lists the classifiers, the best first.
    save_report(path)
        Write the report as one HTML page.
    """

    _template = "comparison.html"

    def _tables(self) -> Iterable[TextTable]:
        return tables.of_comparison(self._found)


class Drift(Presented["DriftFindings"]):
    """How new rows differ from those of training.

    `Model.monitor` returns one. It shows as HTML in a notebook.

    Methods
    -------
    to_dict()
        Return what `pusu monitor --json` prints: `columns`, `score_psi` and `class_shares`.
    save_report(path)
        Write the report as one HTML page.
    """

    _template = "drift.html"

    def _tables(self) -> Iterable[TextTable]:
        return tables.of_drift(self._found)
