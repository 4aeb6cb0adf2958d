"""The short forms in which ids, times, paths, actors and a memory's fields are shown to a person.

A *project* is a repository's or a folder's path, or a name that a caller chose.
"""

import os
from datetime import datetime

from memd.display.text import fit_on_line

_ORIGIN_LABELS = {"person": "written by hand", "agent": "noted by an agent", "distilled": "distilled"}
"""How a memory came about, by its `origin`. A distilled one is one that memd itself took from a conversation."""

SHORT_ID = 8  # In characters.
_PROJECT_NAME_COLUMNS = 28
_MODEL_NAME_COLUMNS = 40
_OWNER = "owner"  # `memd.protocol.OWNER`. Importing that package would add 16 ms to the start of `memd search`.


def short_id(full_id: str) -> str:
    """Return the start of an id, which every command accepts in place of the whole."""
    return full_id[:SHORT_ID]


def format_time(iso_time: str) -> str:
    """Return an ISO time in the local time zone, as "2026-03-01 14:05"."""
    return datetime.fromisoformat(iso_time).astimezone().strftime("%Y-%m-%d %H:%M")


def format_date(iso_time: str) -> str:
    """Return the day of an ISO time in the local time zone, as "2026-03-01"."""
    return datetime.fromisoformat(iso_time).astimezone().strftime("%Y-%m-%d")


def shorten_home(path: str) -> str:
    """Return *path* with `~` in place of the user's home folder."""
    home = os.path.realpath(os.path.expanduser("~"))
    if path == home or path.startswith(home + "/"):
        return "~" + path.removeprefix(home)
    return path


def project_name(project: str | None) -> str:
    """Return the last part of a project's path, cut to fit a table's column, or "-" for no project."""
    if not project:
        return "-"
    return fit_on_line(os.path.basename(project) or project, _PROJECT_NAME_COLUMNS)


def scope_label(project: str | None) -> str:
    """Say where a memory applies: in its project, or in "all projects" if it has none."""
    return shorten_home(project) if project else "all projects"


def kind_label(kind: str) -> str:
    """Return a memory's kind in words: "open item" for `open_item`."""
    return kind.replace("_", " ")


def origin_label(origin: str, model: str | None) -> str:
    """Say how a memory came about, with the name of the language model that wrote it, if one did."""
    return f"distilled by {fit_on_line(model, _MODEL_NAME_COLUMNS)}" if model else _ORIGIN_LABELS[origin]


def agent_label(agent: str, *, scripted: bool) -> str:
    """Return an agent's name, with a note if a program wrote its prompts."""
    return f"{agent}, scripted" if scripted else agent


def other_actor(actor: str) -> str | None:
    """Return the name of an actor (the person whose data it is), or None for the owner (the machine's user)."""
    return None if actor == _OWNER else actor
