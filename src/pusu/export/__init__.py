"""A fitted model as one SQL query."""

from pusu.export.query import DIALECTS, to_sql

__all__ = ["DIALECTS", "to_sql"]
