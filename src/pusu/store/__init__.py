"""The model file: a zip of JSON and NumPy arrays, which holds no code."""

from pusu.store.archive import FORMAT_VERSION, load_fitted, read_fitted, save_fitted, write_fitted

__all__ = ["FORMAT_VERSION", "load_fitted", "read_fitted", "save_fitted", "write_fitted"]
