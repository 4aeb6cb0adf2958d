"""Export all that is stored as rows of JSON, and import such rows. Start at `service.py`. `rows.py` is the format."""
