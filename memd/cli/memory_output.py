"""How the commands print a memory: as a table's row, in full, or in a line that confirms a change."""

from __future__ import annotations

from memd.cli.output import Cell, print_json, stylize, wrap_line
from memd.display.labels import (
    format_date,
    format_time,
    kind_label,
    origin_label,
    other_actor,
    project_name,
    scope_label,
    short_id,
)
from memd.display.text import fit_on_line

TYPE_CHECKING = False  # As `typing`'s, without its import time: see memd/cli/__init__.py.
if TYPE_CHECKING:
    from memd.protocol import Memory

MEMORY_HEADINGS = ("MEMORY", "SAID", "KIND", "PROJECT", "TEXT")
INDENT = "    "
_CONFIRMATION_COLUMNS = 200


def memory_row(memory: Memory) -> list[Cell]:
    """Return a memory's cells, in the order of `MEMORY_HEADINGS`."""
    project = (project_name(memory["project"]), "bold") if memory["project"] else ("(all)", "dim")
    tags = "".join(f"[{tag}] " for tag in _tags(memory))
    return [
        (short_id(memory["id"]), "id"),
        (format_date(memory["time"]), "dim"),
        (kind_label(memory["kind"]), ""),
        project,
        (tags + memory["text"], ""),
    ]


def print_memory(memory: Memory, shown_id: str, note: str = "") -> None:
    """Print a memory in full, under a line with *shown_id* (its own, or its revision's), its fields and *note*."""
    facts = [
        format_time(memory["time"]),
        kind_label(memory["kind"]),
        scope_label(memory["project"]),
        origin_label(memory["origin"], memory["model"]),
        *_tags(memory),
    ]
    heading = [stylize(short_id(shown_id), "id"), stylize(" · ".join(facts), "dim")]
    if note:
        heading.append(stylize(f"({note})", "bold"))
    print(*heading)
    for line in memory["text"].split("\n"):
        print(wrap_line(line, INDENT))


def print_change(memory: Memory, verb: str, *, as_json: bool) -> None:
    """Confirm a change to a memory in one line that starts with *verb*, or print the changed memory as JSON."""
    if as_json:
        print_json(memory)
        return
    text = fit_on_line(memory["text"], _CONFIRMATION_COLUMNS)
    print(verb, stylize(short_id(memory["id"]), "id"), stylize(f"in {scope_label(memory['project'])}: {text}"))


def _tags(memory: Memory) -> list[str]:
    """Return labels such as "pinned", and the person whom the memory concerns unless that is the machine's user."""
    tags = []
    if memory["pinned"]:
        tags.append("pinned")
    if memory["conflict"]:
        tags.append("conflict")
    if memory["state"] != "active":
        tags.append(memory["state"])
    if actor := other_actor(memory["actor"]):
        tags.append(actor)
    return tags
