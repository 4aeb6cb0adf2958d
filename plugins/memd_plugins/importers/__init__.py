"""The importer plugins: one module for each program whose memories `memd import` reads."""
