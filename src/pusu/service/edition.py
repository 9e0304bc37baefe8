"""One version of the served model, with what the routes need to know about it."""

from __future__ import annotations

import hashlib
import io
import math
from collections import Counter
from functools import cached_property

from pusu.core.grids import Levels
from pusu.core.schema import Column
from pusu.explain.profiles import tabulations_of
from pusu.io.mail import message
from pusu.model import Model
from pusu.preprocessing import RowReader
from pusu.report.privacy import FEWEST_ROWS, rows_per_weight
from pusu.store import read_fitted
from pusu.training import Trained
from pusu.training.reading import RowNotices


def checksum_of(contents: bytes) -> str:
    return hashlib.sha256(contents).hexdigest()


class Edition:
    """A model that never changes, so that a request is answered wholly by one.

    Attributes
    ----------
    model : Model
    checksum : str
        The SHA-256 of its file.
    columns : dict
        The columns that the model reads, by name.
    """

    def __init__(self, model: Model, checksum: str) -> None:
        # Each client must hear of its own odd row, however many came before.
        model._row_notices = RowNotices(most=math.inf)
        self.model = model
        self.checksum = checksum
        self.fitted = model._fitted
        self.reader = RowReader(self.fitted.schema)
        self.columns: dict[str, Column] = {
            column.name: column for column in self.fitted.schema.used_columns
        }

    @classmethod
    def read(cls, contents: bytes, name: str) -> Edition:
        """Open the bytes of the model file `name`."""
        fitted = read_fitted(io.BytesIO(contents), name)
        return cls(Model(Trained(fitted)), checksum_of(contents))

    @property
    def rows(self) -> int:
        return self.fitted.summary.rows

    @property
    def reads_mail(self) -> bool:
        """Whether the model was trained on mail."""
        return set(self.fitted.schema.names) == message.KINDS.keys()

    @cached_property
    def common_categories(self) -> dict[str, list[str]]:
        """The values of each column of categories that may be shown, the commonest first."""
        return {
            name: [value for value, rows in counts.most_common() if rows >= FEWEST_ROWS]
            for name, counts in self.categories.items()
        }

    @cached_property
    def categories(self) -> dict[str, Counter[str]]:
        """For each column of categories, its values, with the rows that each is known to have."""
        categories: dict[str, Counter[str]] = {
            name: Counter() for name, column in self.columns.items() if column.kind == "category"
        }
        if not categories:
            return categories
        for table in tabulations_of(self.fitted):
            match table.axes:
                case [Levels() as axis] if axis.feature in categories:
                    counts = categories[axis.feature]
                    bin_rows = table.counts.sum(axis=1) * rows_per_weight(self.fitted)
                    for values, rows in zip(axis.members, bin_rows.tolist(), strict=False):
                        # A bin of several values does not tell how many rows each one had.
                        own_rows = round(rows) if len(values) == 1 else 0
                        for value in values:
                            counts[value] = max(counts[value], own_rows)
        return categories
