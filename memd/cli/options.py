"""From the options that commands share to the socket's parameters."""

from __future__ import annotations

import os
from argparse import Namespace

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def filters(options: Namespace, names: tuple[str, ...]) -> Any:
    """Return those of the named options that were given."""
    given = {name: value for name in names if (value := getattr(options, name, None)) is not None}
    return given | ({"project": project(given["project"])} if "project" in given else {})


def project(name: str) -> str:
    """Return a folder as an absolute path, and anything else as a name for the daemon to look up."""
    return os.path.abspath(os.path.expanduser(name)) if name.startswith(("~", ".")) or os.path.isdir(name) else name
