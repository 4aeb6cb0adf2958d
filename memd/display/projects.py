"""Interpret the name of a project (a repository or folder) as a person types it: as a path, or as a short name."""

import os


def resolve_project(typed: str) -> str:
    """Return a folder as an absolute path, and anything else unchanged, as a name for the daemon to look up."""
    if typed.startswith(("~", ".")) or os.path.isdir(typed):
        return os.path.abspath(os.path.expanduser(typed))
    return typed


def current_folder() -> str:
    """Return the folder that a command runs in, or the home folder if that has been deleted."""
    try:
        return os.getcwd()
    except FileNotFoundError:
        return os.path.expanduser("~")
