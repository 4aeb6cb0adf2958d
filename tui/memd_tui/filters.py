"""Read and write the filters in a search box's text, as in `agent:codex since:7d`. They are stored nowhere else.

*allowed* is always the names of the filters that a tab takes, and *names* the agents (AI tools), projects and actors
(people) that memd knows.
"""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import get_args

from memd.display.projects import resolve_project
from memd.errors import Invalid
from memd.protocol import Kind, Names, Role

FIXED_CHOICES: dict[str, Sequence[str]] = {
    "role": get_args(Role),
    "kind": get_args(Kind),
    "state": ("active", "suggested", "new", "done", "archived", "all"),
}
"""The filters that take only certain values."""
DATE_LABELS = {"today": "Today", "yesterday": "Since yesterday", "7d": "7 days", "30d": "30 days", "1y": "A year"}
"""The values that are offered for a date. Others can be typed."""

_CANDIDATES_NAMED = 6
_PHRASE = r'"[^"]*"'  # As in "agent:codex", which is matched so that it is not taken for a filter
_NAME = r"(?<!\S)(?P<name>[A-Za-z]+):(?!:)"  # As in agent:, but not std::
_VALUE = r'(?P<value>"[^"]*"?|\S*)'  # As in codex, or "my project", whose closing quote may not be typed yet
_PHRASE_OR_FILTER = re.compile(rf"{_PHRASE}|{_NAME}{_VALUE}\s*")


@dataclass(frozen=True)
class Query:
    """A search box's text, split into its words and its filters."""

    words: str
    """What is left to search for. It ends in a space if its last word is finished."""
    filters: dict[str, str]


def find_filters(text: str, allowed: Collection[str]) -> list[re.Match[str]]:
    """Return a match, with the groups `name` and `value`, for each filter in *text* outside double quotes."""
    return [match for match in _PHRASE_OR_FILTER.finditer(text) if (match["name"] or "").lower() in allowed]


def parse_query(text: str, allowed: Collection[str]) -> Query:
    """Split *text* into words and filters. A filter with no value yet is dropped."""
    words = ""
    filters = {}
    position = 0
    for match in find_filters(text, allowed):
        words += text[position : match.start()]
        position = match.end()
        if value := match["value"].strip('"').strip():
            filters[match["name"].lower()] = value
    words += text[position:]
    return Query(words.lstrip(), filters)


def format_filters(filters: dict[str, str]) -> str:
    """Return the filters as they are typed, each with a space after it."""
    text = ""
    for name, value in filters.items():
        needs_quotes = " " in value or value.startswith(":")
        text += f'{name}:"{value}" ' if needs_quotes else f"{name}:{value} "
    return text


def choices_for(name: str, names: Names) -> Sequence[str]:
    """Return the values to offer for the filter *name*."""
    if name == "project":
        return [shortest_name(project, names["projects"]) for project in names["projects"]]
    if name in ("since", "until"):
        return list(DATE_LABELS)
    return {"agent": names["agents"], "actor": names["actors"], **FIXED_CHOICES}.get(name, [])


def to_params(filters: dict[str, str], names: Names) -> dict[str, str]:
    """Return the filters as parameters for the daemon. The start of a value is enough, if it fits only one.

    Raises:
        Invalid: A value is the start of several, or is not among the fixed choices of its filter.
    """
    params = {}
    for name, typed in filters.items():
        value = _complete_value(name, typed, names)
        is_folder = name == "project" and value.startswith((".", "~"))
        params[name] = resolve_project(value) if is_folder else value
    return params


def shortest_name(project: str, projects: Collection[str]) -> str:
    """Return the shortest end of a project's path that none of the other *projects* ends in."""
    parts = project.split("/")
    for count in range(1, len(parts)):
        tail = "/".join(parts[-count:])
        if not tail or tail.startswith((".", "~")):  # It would be read as a folder.
            continue
        if not any(other != project and f"/{other}".endswith(f"/{tail}") for other in projects):
            return tail
    return project


def _complete_value(name: str, typed: str, names: Names) -> str:
    known = ("today", "yesterday") if name in ("since", "until") else choices_for(name, names)
    if typed in known:
        return typed
    candidates = [value for value in known if value.lower().startswith(typed.lower())]
    if len(candidates) > 1:
        raise Invalid(f"{name}:{typed} could be {' or '.join(candidates[:_CANDIDATES_NAMED])}.")
    if candidates:
        return candidates[0]
    if name in FIXED_CHOICES:
        raise Invalid(f"{name}: is one of {', '.join(known)}. To look for it, put it in double quotes.")
    return typed
