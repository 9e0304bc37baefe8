"""A model as one SELECT, in the dialect of DuckDB, SQLite or PostgreSQL."""
