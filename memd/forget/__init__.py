"""Forgetting: work out what a request covers, erase it, and get it out of every file."""
