"""A stand-in for `importlib.metadata.entry_points`, which reads a file of every installed package at each call."""

import os
import sys
from functools import cache
from importlib import metadata


def entry_points(*, group):
    """Return a group's entry points. They are read again only if a folder on `sys.path` is new or has changed."""
    # A script's own folder comes and goes, and holds no package.
    folders = [folder for folder in sys.path if os.path.isdir(folder) and _holds_packages(folder)]
    return _read(tuple((folder, os.stat(folder).st_mtime_ns) for folder in folders)).select(group=group)


def _holds_packages(folder):
    with os.scandir(folder) as entries:
        return any(entry.name.endswith(".dist-info") for entry in entries)


@cache
def _read(_folders):
    return metadata.entry_points()
