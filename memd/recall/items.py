"""The lines of unasked recall: how each is labelled, and which of them fit a budget."""

import os
from collections.abc import Collection, Iterable

from msgspec import Struct
from msgspec.structs import replace

from memd import protocol
from memd.memories.memory import Memory
from memd.protocol import OWNER
from memd.recall.scope import Scope
from memd.system import times
from memd.text import envelope
from memd.text.clean import one_line

HEADINGS = {
    "pinned": "Pinned",
    "fact": "Facts",
    "preference": "Preferences",
    "decision": "Decisions",
    "open_item": "Open items",
    "last": "Where the last session stopped",
}
_MEMORY_CHARS = 600
_ID_CHARS = 8
_SOURCES = {"person": "written by the user", "agent": "noted by an agent", "distilled": "said by the user"}


class Item(Struct):
    """A memory or a message, as one line."""

    line: str
    time: int
    heading: str = ""
    memory: Memory | None = None
    hit: protocol.Hit | None = None
    answers: int = 0
    """The id of the prompt that a reply follows."""
    exchange: tuple[int, int] | None = None
    """The time and key of the first message of its exchange."""
    position: int = 0
    """Where it comes in its exchange."""
    stands_alone: bool = True
    """Whether it is worth a line without the rest of its exchange."""

    def order(self) -> tuple[int, int, int]:
        time, key = self.exchange or (self.time, 0)
        return -time, -key, self.position


class Excerpt(Struct):
    """What is shown of one exchange."""

    items: list[Item]
    least: list[str]
    """The ids of the messages that may be shown alone when there is no room for the others."""

    def without(self, lines: Collection[str]) -> "Excerpt":
        """Return the excerpt less these lines, or an empty one if the rest would tell nothing."""
        kept = [item for item in self.items if item.line not in lines]
        return replace(self, items=kept if any(item.stands_alone for item in kept) else [])

    def shortest(self) -> list[Item]:
        return [item for item in self.items if item.hit and item.hit["id"] in self.least] or self.items


def memory_item(memory: Memory, scope: Scope, heading: str = "") -> Item:
    current = memory.current
    # An adapter marks every prompt as a script's, but one that names its speaker is that person's.
    is_persons = memory.is_typed(current) or current.actor != OWNER
    source = _SOURCES[current.origin] if is_persons else "from a prompt to a script"
    kind = [] if heading == current.kind else [current.kind.replace("_", " ")]
    label = ", ".join([times.day(memory.time), *kind, source, *_elsewhere(current.project, scope)])
    return Item(envelope.line(label, one_line(current.text, _MEMORY_CHARS)), memory.time, heading, memory)


def message_line(hit: protocol.Hit, time: int, scope: Scope) -> str:
    """Return a message's line. Its label has the two ids that open it."""
    agent = hit["agent"]
    speaker = {"user": f"user to {agent}", "other": f"approved plan for {agent}"}.get(hit["role"], agent)
    speaker += f" on {hit['machine']}" if hit["machine"] else ""
    ids = [f"session {hit['session'][:_ID_CHARS]}", f"message {hit['id'][:_ID_CHARS]}"]
    label = ", ".join([times.day(time), speaker, *_elsewhere(hit["project"], scope), *ids])
    return envelope.line(label, hit["snippet"])


def fitting(items: Iterable[Item], budget: int) -> list[Item]:
    """Return the items that fit in an envelope of *budget* characters, taken in order."""
    chosen = []
    headings = {""}
    room = _room(budget)
    for item in items:
        cost = _cost([item]) + (0 if item.heading in headings else len(f"## {HEADINGS[item.heading]}\n"))
        if cost <= room:
            chosen.append(item)
            headings.add(item.heading)
            room -= cost
    return chosen


def fitting_excerpts(excerpts: list[Excerpt], taken: list[Item], budget: int) -> list[Item]:
    """Return the items that fit beside those *taken*. The best excerpt is whole, and the others as far as room allows.

    No excerpt is cut below its shortest form, so that a claim never comes without its correction.
    """
    room = _room(budget) - _cost(taken)
    chosen: list[tuple[Excerpt, list[Item]]] = []
    for excerpt in excerpts:
        items = excerpt.items if not chosen and _cost(excerpt.items) <= room else excerpt.shortest()
        if items and _cost(items) <= room:
            chosen.append((excerpt, items))
            room -= _cost(items)
    found = []
    for excerpt, items in chosen:
        more = _cost(excerpt.items) - _cost(items)
        found += excerpt.items if more <= room else items
        room -= more if more <= room else 0
    return found


def _room(budget: int) -> int:
    return budget - envelope.OVERHEAD + 1


def _cost(items: list[Item]) -> int:
    return sum(len(item.line) + 1 for item in items if item.line)


def _elsewhere(project: str | None, scope: Scope) -> list[str]:
    return [f"project {one_line(os.path.basename(project), 40)}"] if project and not scope.sessions.project else []
