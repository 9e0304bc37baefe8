"""What terms tell explanations and plots about themselves."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from pusu.core.grids import Axis
from pusu.kernels.arrays import Floats

RULED_OUT = -1e4  # stands in for minus infinity where evidence is ranked or drawn


class TokenTable(NamedTuple):
    """The commoner words of a text, or the columns of a matrix of counts, by classes."""

    spelling: Callable[[int], str]
    rates: Floats  # in the class's average row
    evidence: Floats
    is_text: bool = True
    decisive: float = 10.0  # the log odds past which only a word's rate makes it more telling


class Tabulation(NamedTuple):
    """One part of a term over all its values: bins by classes, with the axes crossed in C order."""

    name: str
    features: Sequence[str]
    axes: tuple[Axis, ...]
    counts: Floats  # or shares of each class
    evidence: Floats
    tokens: TokenTable | None = None
    # Works out the standard errors of `evidence`, which are independent between the classes.
    errors: Callable[[], Floats] | None = None

    @classmethod
    def of_tokens(cls, name: str, features: Sequence[str], tokens: TokenTable) -> Tabulation:
        """Tabulate tokens, which have no axis: the bins are the average row of each class."""
        average = tokens.rates.T @ np.maximum(tokens.evidence, RULED_OUT)
        return cls(name, features, (), np.eye(len(average)), average, tokens)
