"""The DuckDB file, which holds the truth. All SQL is here."""
