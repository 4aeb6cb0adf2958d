"""What is derived from the store and can be rebuilt: the catalog, keywords and vectors."""
