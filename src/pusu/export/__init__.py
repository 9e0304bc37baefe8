"""A model for other runtimes. Terms describe themselves as formulas, which are printed here.

`pusu.export.onnx` is imported apart, because it needs an optional package.
"""

from pusu.export.sql.query import DIALECTS, to_sql

__all__ = ["DIALECTS", "to_sql"]
