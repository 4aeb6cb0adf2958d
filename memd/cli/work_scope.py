"""Choose the project and the person that a question about past work is for."""

from __future__ import annotations

from argparse import Namespace

from memd.cli import progress
from memd.cli.options import given_params
from memd.client import Client
from memd.display.labels import shorten_home
from memd.display.projects import resolve_project

TYPE_CHECKING = False  # As `typing`'s, without its import time: see memd/cli/__init__.py.
if TYPE_CHECKING:
    from typing import Any


def scope_of(client: Client, options: Namespace) -> dict[str, Any]:
    """Return the actor and project that the options name, once the daemon has read what the agents have written.

    By default the project is the current folder's. Where no session has run, there is none, which stands for all.
    """
    progress.wait_for_files(client)
    scope = {"actor": "owner", **given_params(options, "actor", "project")}
    if "project" not in scope and not getattr(options, "all_projects", False):
        here = resolve_project(".")
        if client.call("sessions.list", project=here, actor=scope["actor"], limit=1)["sessions"]:
            scope["project"] = here
    return scope


def place_of(scope: dict[str, Any]) -> str:
    """Return the words for where a question was asked, such as "in ~/api"."""
    return f"in {shorten_home(scope['project'])}" if "project" in scope else "in any project"
