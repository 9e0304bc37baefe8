"""A column that gives the answer away."""

from collections.abc import Iterator, Sequence

import numpy as np

from pusu.core.fitted.assessment import Caveat
from pusu.core.schema import Label
from pusu.core.wording import share, shown
from pusu.evaluation.caveats.columns import CheckedColumn
from pusu.kernels.arrays import Codes, Flags

_FEWEST_ROWS = 20  # outside the commonest class, and in a telltale set of rows
_FEW_LEVELS = 20  # a number with no more is checked as a category
_DECISIVE_CATEGORY = 0.87  # Brier skill
_DECISIVE_NUMBER = 0.95  # higher, as an honest measurement often separates classes well
_PURITY = 0.98
_MANY_DUE = 50
_MOST_WARNINGS = 5


def find_leaks(
    columns: Sequence[CheckedColumn], codes: Codes, classes: Sequence[Label]
) -> list[Caveat]:
    """Check each column by itself. The rows must be independent, and in random order."""
    if len(codes) - np.bincount(codes).max() < _FEWEST_ROWS / 2:
        return []
    caveats = []
    for column in columns:
        if column.kind != "ignore" and (sign := _sign_of_leak(column, codes, classes)):
            name = shown(column.name)
            message = (
                f"{name} may give the answer away: {sign}. If it is only known after the outcome, "
                f"the figures mean nothing: train with --column {shown(column.name + '=ignore')}."
            )
            caveats.append(Caveat("leak", column.name, message))
    return caveats[:_MOST_WARNINGS]


def _sign_of_leak(column: CheckedColumn, codes: Codes, classes: Sequence[Label]) -> str | None:
    """Say in words how a column gives the answer away, if it does."""
    totals = np.bincount(codes)
    for description, rows, least_share in _telltale_rows(column, codes):
        counts = np.bincount(codes[rows], minlength=len(totals))
        code = int(counts.argmax())
        held = counts.max()
        enough = max(_FEWEST_ROWS, _PURITY * counts.sum(), least_share * totals[code])
        # A nearly pure set of a class that dominates is no surprise, unless many others were due.
        due = counts.sum() * (1 - totals[code] / len(codes))
        striking = held == counts.sum() and due >= _MANY_DUE and held >= totals[code] / 2
        if held >= enough and (totals[code] <= 0.55 * len(codes) or striking):
            return (
                f"where it {description}, {share(held / counts.sum())} of the rows are "
                f"{shown(classes[code])}, and they are {share(held / totals[code])} of that class"
            )
    decisive = _DECISIVE_CATEGORY if _is_categorical(column) else _DECISIVE_NUMBER
    if column.kind not in ("text", "tags") and (skill := _skill(column, codes)) >= decisive:
        return f"by itself it removes about {skill:.0%} of the base rate's error"
    return None


def _is_categorical(column: CheckedColumn) -> bool:
    return not column.ordered or len(column.counts) <= _FEW_LEVELS


def _telltale_rows(column: CheckedColumn, codes: Codes) -> Iterator[tuple[str, Flags, float]]:
    """Yield sets of rows that an outcome may have marked, and how much of a class each must be."""
    blank = column.blank
    if blank.any():
        yield "is blank", blank, 0.25
        yield "is filled in", ~blank, 0.25
    if column.kind in ("text", "tags") or blank.all():
        return
    if column.ordered and len(column.counts) > 3:
        # A filler, such as 0 or -1, can stand for a blank.
        filler = column.values[column.levels == np.bincount(column.levels[~blank]).argmax()][0]
        name = "its commonest date" if column.kind == "date" else f"{filler:.15g}"
        is_filler = column.values == filler
        if not _is_categorical(column):  # a grade of a short scale can well be of one class
            yield f"is {name}", is_filler, 0.5
        yield f"is not {name}", ~blank & ~is_filler, 0.25
    elif codes.max() == 1:
        rates = np.bincount(column.levels, codes) / column.counts
        for rate in (rates, 1 - rates):
            pure = (rate >= _PURITY) & (column.counts >= _FEWEST_ROWS)
            yield "has certain values", pure[column.levels], 0.5


def _skill(column: CheckedColumn, codes: Codes) -> float:
    """Estimate the column's Brier skill from how seldom neighbours in its order differ in class.

    Two rows with the same class probabilities p differ with probability 1 - Σp², which is the
    Brier score of stating p. So no bins are needed, and nothing is fitted.
    """
    ordered = codes[column.order]
    levels = column.levels[column.order]
    differs = ordered[1:] != ordered[:-1]
    if _is_categorical(column):
        differs = differs[levels[1:] == levels[:-1]]
        if len(differs) < 0.8 * len(codes):
            return 0.0
    shares = np.bincount(codes) / len(codes)
    return 1 - float(differs.mean() / (1 - shares @ shares))
