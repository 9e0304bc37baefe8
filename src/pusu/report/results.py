"""What `Model.evaluate`, `Model.validation`, `Model.monitor` and `pusu.compare` return."""

from __future__ import annotations

import os
from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from pusu.core.fitted import Fitted
from pusu.core.fitted.assessment import Assessment
from pusu.core.wording import jsonable, visible
from pusu.evaluation.figures import figures_of
from pusu.evaluation.verdict import Verdict, verdict_of
from pusu.explain.description import describe
from pusu.report import tables
from pusu.report.tables import TextTable

if TYPE_CHECKING:  # importing it would load scikit-learn
    from pusu.evaluation.comparison import Contest
    from pusu.evaluation.drift import DriftFindings
    from pusu.evaluation.validation import OutOfFold
    from pusu.io import Table

Result = TypeVar("Result", Assessment, "Contest", "DriftFindings")


class Presented(ABC, Generic[Result]):
    """Presents a result as JSON, as a page and in a notebook. `source` names the data."""

    _template: str
    _called: str  # what the template calls the result

    def __init__(self, result: Result, source: str = "") -> None:
        self._result: Result = result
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
        assert not isinstance(self._result, Assessment)
        return self._result.to_dict()

    @property
    def _verdict(self) -> Verdict:
        assert not isinstance(self._result, Assessment)
        return self._result.verdict

    def _write(self, path: str | os.PathLike[str]) -> None:
        from pusu.report.page import write_page  # Matplotlib is slow to import

        write_page(path, self._template, source=self._source, **{self._called: self._result})

    @abstractmethod
    def _tables(self) -> Iterable[TextTable]: ...

    def __repr__(self) -> str:
        name = type(self).__name__
        return visible(f"<{name} from {self._result.method}: {self._verdict.headline}>")

    def _repr_html_(self) -> str:
        from pusu.report.page import render

        return render(
            "notebook.html", method=self._result.method, verdict=self._verdict, shown=self._tables()
        )


class Evaluation(Presented[Assessment]):
    """A model's figures and verdict on labelled rows.

    `Model.evaluate` and `Model.validation` return one. It shows as HTML in a notebook.

    Methods
    -------
    to_dict()
        Return what `pusu evaluate --json` prints or, for a validation, `pusu train --json`.
    save_report(path)
        Write the report as one HTML page.
    """

    def __init__(
        self,
        fitted: Fitted,
        assessment: Assessment,
        source: str = "",
        examples: Table | None = None,
        answers: OutOfFold | None = None,
    ) -> None:
        super().__init__(assessment, source)
        self._fitted = fitted
        self._examples = examples  # rows for the report to explain
        self._answers = answers  # of a validation, while its rows are at hand

    @property
    def _verdict(self) -> Verdict:
        return verdict_of(self._result, self._fitted.settings.classic)

    def _figures(self) -> dict[str, Any]:
        assessment = self._result
        figures = figures_of(assessment, self._fitted.settings.classic)
        if assessment.split is None:
            return figures
        described = describe(self._fitted)
        if assessment.classes != self._fitted.classes:  # the figures are by the classes of then
            described |= {"classes": figures["classes"], "class_shares": assessment.shares}
        return figures | described | {"judged_rows": figures["rows"]}

    def _write(self, path: str | os.PathLike[str]) -> None:
        from pusu.report.model import write_report

        write_report(path, self._fitted, self._result, self._source, self._examples, self._answers)

    def _tables(self) -> Iterable[TextTable]:
        return tables.of_evaluation(self._result, details=False)

    def __repr__(self) -> str:
        return f"{super().__repr__()[:-1]} Brier score {self._result.brier:.4f}.>"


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
    _called = "contest"

    def _tables(self) -> Iterable[TextTable]:
        return tables.of_comparison(self._result)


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
    _called = "findings"

    def _tables(self) -> Iterable[TextTable]:
        return tables.of_drift(self._result)
