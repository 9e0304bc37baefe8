"""Whether the pieces of a decoded model fit each other."""

from typing import Any

import numpy as np

from pusu.core.batch import Batch, Coded
from pusu.core.fitted import Fitted
from pusu.core.schema import Schema
from pusu.kernels import Strings


def _no_rows(schema: Schema) -> Batch:
    empty: dict[str, Any] = {
        "number": np.zeros(0),
        "category": Coded(np.zeros(0, np.int32), ()),
        "text": Strings.of([]),
    }
    features = {f.name: empty[f.kind] for rule in schema.rules.values() for f in rule.features}
    return Batch(0, features, np.zeros((0, len(schema.names))), schema.names)


def check_whole(fitted: Any) -> Fitted:
    """Scoring no rows has every kernel check the shapes that it is given."""
    if not isinstance(fitted, Fitted):
        raise ValueError("it holds no model")
    shapes = {(len(set(fitted.classes)),), fitted.baseline.shape, fitted.summary.weights.shape}
    if shapes != {(len(fitted.labels),)} or len(fitted.terms) != len(fitted.parts):
        raise ValueError("its parts do not fit each other")
    fitted.probabilities(_no_rows(fitted.schema))
    return fitted
