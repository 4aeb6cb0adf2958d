"""The filters that are typed into a box, as in `agent:codex since:7d`. The box's text is the only place they live."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import get_args

from memd.display.projects import resolve_project
from memd.errors import Invalid
from memd.protocol import Kind, Names, Role

FIXED: dict[str, Sequence[str]] = {
    "role": get_args(Role),
    "kind": get_args(Kind),
    "state": ("active", "suggested", "new", "done", "archived", "all"),
}
DATES = {"today": "Today", "yesterday": "Since yesterday", "7d": "7 days", "30d": "30 days", "1y": "A year"}
_TOKEN = re.compile(r'"[^"]*"|(?<!\S)(?P<name>[A-Za-z]+):(?!:)(?P<value>"[^"]*"?|\S*)\s*')


@dataclass(frozen=True)
class Typed:
    words: str
    """What is left to search for. It ends in a space if its last word is finished."""
    filters: dict[str, str]


def tokens(text: str, allowed: Collection[str]) -> list[re.Match[str]]:
    """Return the filters in *text*. What stands in double quotes is not one."""
    return [found for found in _TOKEN.finditer(text) if (found["name"] or "").lower() in allowed]


def parse(text: str, allowed: Collection[str]) -> Typed:
    words, filters, done = "", {}, 0
    for token in tokens(text, allowed):
        words, done = words + text[done : token.start()], token.end()
        if value := token["value"].strip('"').strip():
            filters[token["name"].lower()] = value
    return Typed((words + text[done:]).lstrip(), filters)


def spelled(filters: dict[str, str]) -> str:
    """Return the filters as they are typed, each with a space after it."""
    return "".join(
        f'{name}:"{value}" ' if " " in value or value[0] == ":" else f"{name}:{value} "
        for name, value in filters.items()
    )


def choices(name: str, names: Names) -> Sequence[str]:
    if name == "project":
        return [short_name(project, names["projects"]) for project in names["projects"]]
    return {"agent": names["agents"], "actor": names["actors"], "session": [], **FIXED}.get(name, [*DATES])


def params(filters: dict[str, str], names: Names) -> dict[str, str]:
    """Return the socket's parameters. The start of a value is enough, if it fits only one."""
    found = {}
    for name, typed in filters.items():
        known = ("today", "yesterday") if name in ("since", "until") else choices(name, names)
        begun = [each for each in known if each.lower().startswith(typed.lower())]
        value = typed if typed in known or len(begun) != 1 else begun[0]
        if len(begun) > 1 and typed not in known:
            raise Invalid(f"{name}:{typed} could be {' or '.join(begun[:6])}.")
        if name in FIXED and value not in known:
            raise Invalid(f"{name}: is one of {', '.join(known)}. To look for it, put it in double quotes.")
        found[name] = resolve_project(value) if name == "project" and value.startswith((".", "~")) else value
    return found


def short_name(project: str, projects: Collection[str]) -> str:
    """Return the shortest end of a project's path that no other has."""
    parts = project.split("/")
    for count in range(1, len(parts)):
        tail = "/".join(parts[-count:])
        plain = tail and not tail.startswith((".", "~"))
        if plain and not any(other != project and f"/{other}".endswith(f"/{tail}") for other in projects):
            return tail
    return project
