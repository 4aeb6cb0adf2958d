"""The raw entries that frameworks keep in memd."""
