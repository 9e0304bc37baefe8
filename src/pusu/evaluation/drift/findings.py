"""What `monitor` found, in figures and in words."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from pusu.core.wording import counted, listed, share, shown
from pusu.evaluation.drift.columns import ColumnDrift
from pusu.evaluation.drift.shares import ClassShares
from pusu.evaluation.drift.shifts import LARGE_PSI, Shift
from pusu.evaluation.verdict import Verdict
from pusu.kernels.arrays import Floats

_FEW_ROWS = 100
_MOST_CHANGES = 10  # that are put in words
_COLUMN_KEYS = "name", "psi", "missing", "missing_then", "unseen", "out_of_range", "drifted"
_WEIGHTED = (
    "The model counted its rows by their weights, and these rows have none. Where the weights "
    "favoured a class or a segment, rows like those of training seem to have changed."
)


@dataclass(frozen=True)
class DriftFindings:
    rows: int
    columns: Sequence[ColumnDrift]
    scores: Shift | None  # None where the model has not kept those of training
    scores_drifted: bool
    score_name: str
    classes: ClassShares
    weights_unknown: bool  # training had weights, and its rows cannot be compared without them

    @property
    def drifted(self) -> list[ColumnDrift]:
        """The columns that have moved, the furthest first."""
        drifted = [column for column in self.columns if column.drifted]
        return sorted(drifted, key=lambda column: -column.psi)

    @property
    def method(self) -> str:
        return counted(self.rows, "row")

    @property
    def verdict(self) -> Verdict:
        names = [column.name for column in self.drifted]
        sentences = self._sentences()
        if names:
            verb = "has" if len(names) == 1 else "have"
            headline = f"{counted(len(names), 'column')} {verb} drifted: {listed(names)}."
        elif self.scores_drifted:
            headline = "The scores have drifted, though no single column has."
        elif self.classes.changed is not None:
            headline = "No column has drifted, though the mean probability has moved."
        elif self.columns:
            return Verdict("good", "No column has drifted.", sentences, [])
        else:
            return Verdict("good", "The model's columns cannot be judged.", sentences, [])

        if self.weights_unknown:
            headline += " The weights of training may be the cause."
            return Verdict("doubtful", headline, sentences, [_WEIGHTED])
        return Verdict("bad" if names else "doubtful", headline, sentences, [])

    def _sentences(self) -> list[str]:
        sentences = [f"{shown(c.name)}: {c.change}." for c in self.drifted[:_MOST_CHANGES]]
        if passing := [c.name for c in self.columns if c.is_passing_time and not c.drifted]:
            verb = "moves" if len(passing) == 1 else "move"
            sentences.append(
                f"{listed(passing)} {verb} with the passing of time: that is no drift."
            )
        sentences += [self._about_scores(), *self._about_shares()]
        if self.rows < _FEW_ROWS:
            sentences.append(f"With {self.method}, only a very large change can be told.")
        return sentences

    def _about_scores(self) -> str:
        if self.scores is None:
            return "This model has not kept its scores from training, so they are not judged."
        if self.scores_drifted:
            state = "have drifted"
        elif self.scores.psi >= LARGE_PSI:
            state = "differ from those of training by no more than chance"
        else:
            state = "are like those of training"
        return f"The scores {state} (PSI {self.scores.psi:.2f})."

    def _about_shares(self) -> list[str]:
        classes = self.classes
        sentences = []
        if (at := classes.changed) is not None:
            sentences.append(
                f"The mean probability of {shown(classes.labels[at])} has gone from "
                f"{share(classes.then[at])} to {share(classes.mean_probability[at])}, beyond "
                "chance. That is its share if other rows have come and their risks are as they "
                "were. If only the mix of the classes has changed, its share is "
                f"{share(classes.if_label_shift[at])}. Only labels can tell which holds."
            )
        elif classes.intervals is None:
            sentences.append(
                "The classes' estimated shares have no interval, so a change may be chance."
            )
        elif not self.drifted:
            sentences.append("The classes' estimated shares show no change beyond chance.")
        if self.drifted:
            sentences.append("A changed unit or code makes the classes' estimated shares wrong.")
        return sentences

    def to_dict(self) -> dict[str, Any]:
        classes = self.classes

        def by_class(figures: Floats | None) -> dict[str, Any] | None:
            if figures is None:
                return None
            return dict(zip(classes.labels, figures, strict=True))

        return {
            "rows": self.rows,
            "columns": [{key: getattr(c, key) for key in _COLUMN_KEYS} for c in self.columns],
            "score_psi": None if self.scores is None else self.scores.psi,
            "class_shares": by_class(classes.mean_probability),
            "class_shares_if_label_shift": by_class(classes.if_label_shift),
            "class_share_intervals": by_class(classes.intervals),
            "class_shares_then": by_class(classes.then),
        }
