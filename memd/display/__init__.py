"""Formatting that the command line and the TUI share."""
