"""The records that are written to the store, and the formulas for their ids."""
