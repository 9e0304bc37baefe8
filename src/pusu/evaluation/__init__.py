"""Judging a model on rows that played no part in it."""
