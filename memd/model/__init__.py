"""The rows that are written to the store, and their ids."""
