"""Turn parsed command-line options into the parameters of a call to the daemon."""

from __future__ import annotations

import os
from argparse import Namespace

from memd.display.projects import resolve_project

TYPE_CHECKING = False  # As `typing`'s, without its import time: see memd/cli/__init__.py.
if TYPE_CHECKING:
    from typing import Any


def given_params(options: Namespace, *names: str) -> Any:
    """Return a dict of those of the named options that were given. A project that is a folder is made absolute."""
    params = {}
    for name in names:
        value = getattr(options, name, None)
        if value is not None:
            params[name] = resolve_project(value) if name == "project" else value
    return params


def resolve_file(typed: str, *, is_project_named: bool) -> str:
    """Return a file's absolute path if it is meant from this folder. Any other is left for the daemon to look up."""
    path = os.path.expanduser(typed)
    is_from_here = path.startswith(("./", "../")) or (os.path.lexists(path) and not is_project_named)
    return os.path.abspath(path) if is_from_here else path
