"""The lines that memd puts into an agent's prompt: how each is labelled, and which of them fit a budget.

An *item* is one line, for a memory or a message. An *exchange* is a request and all that came of it, and an *excerpt*
is the items shown of one. A *budget* counts the characters of the whole text, with the envelope around the lines.

The *brief* is what a new session is told unasked.
"""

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
    "commands": "Commands that have worked here",
    "stumbles": "Mistakes that keep being made",
    "recent": "Recent work",
    "open_item": "Open items",
    "left_open": "Left open by the last sessions",
    "visits": "What the agent did in earlier conversations, the latest conversation first",
    "last": "Where the last session stopped",
    "own": "This session, before its context was compacted",
    "shared": "Shared knowledge, which is not about this user",
}
"""The brief's headings, by the name that an item gives, in the order in which they are shown."""
_MEMORY_CHARS = 600
_PROJECT_CHARS = 40
ID_CHARS = 8
"""How many hex digits of an id a label shows."""
_SHORTEST_LINE = 50
"""In characters. It is used only to bound the number of lines in a budget."""
_UNQUOTED_CHARS = 25
"""A message with fewer characters than this besides what memories quote from it adds nothing to those memories."""
_ORIGIN_LABELS = {"person": "written by the user", "agent": "noted by an agent", "distilled": "said by the user"}
_CONVERSATION_LABELS = {"user": "said by the user", "assistant": "said by the agent"}


class Item(Struct):
    """One line: a memory, a message, or something that was learnt from the work."""

    line: str
    """Empty for a message that is recalled through a memory, and needs no line of its own."""
    time: int
    heading: str = ""
    memory: Memory | None = None
    hit: protocol.Hit | None = None
    """Set for a message."""
    prompt_id: int = 0
    """The id of the prompt that a reply follows."""
    exchange: tuple[int, int] | None = None
    """The time and key of the first message of its exchange."""
    position: int = 0
    """Where it comes in its exchange."""
    stands_alone: bool = True
    """Whether it is worth a line without the rest of its exchange."""

    @property
    def message_id(self) -> int:
        """The id of the message. Only a message's item has one."""
        assert self.hit
        return int(self.hit["id"], 16)

    @property
    def snippet(self) -> str:
        """What is shown of the message. Only a message's item has that."""
        assert self.hit
        return self.hit["snippet"]

    def sort_key(self) -> tuple[int, int, int]:
        """Return what sorts later items first, but those of one exchange in the order in which they were said."""
        time, key = self.exchange or (self.time, 0)
        return -time, -key, self.position


class Excerpt(Struct):
    """What is shown of one exchange."""

    items: list[Item]
    essential_id: int | None = None
    """The id of a message that may be shown alone when there is no room for the others."""

    @property
    def is_worth_showing(self) -> bool:
        """Whether any of its items tells something by itself."""
        return any(item.stands_alone for item in self.items)

    def without(self, lines: Collection[str]) -> "Excerpt":
        """Return the excerpt less these lines, or an empty one if the rest is not worth showing."""
        rest = replace(self, items=[item for item in self.items if item.line not in lines])
        return rest if rest.is_worth_showing else replace(self, items=[])

    def shortest_form(self) -> list[Item]:
        """Return the fewest items that may be shown: the essential one, or else all."""
        return [item for item in self.items if item.message_id == self.essential_id] or self.items


def memory_item(memory: Memory, scope: Scope, heading: str = "") -> Item:
    """Return a memory's item. Its label gives the date, the kind unless the heading does, and who it came from."""
    current = memory.current
    label = [times.day(memory.time)]
    if heading != current.kind:
        label.append(current.kind.replace("_", " "))
    # An adapter marks every prompt as a script's, but one filed under a named person (an actor) is theirs.
    is_from_person = memory.is_from_person(current) or current.actor != OWNER
    if scope.is_shared:
        label.append(_shared_label(current.actor))
    elif current.noted_by and current.origin == "agent":
        label.append(f"noted by {current.noted_by}")
    elif current.model:
        label.append("summed up by a model")
    else:
        label.append(_ORIGIN_LABELS[current.origin] if is_from_person else "from a prompt to a script")
    label += _project_label(current.project, scope)
    line = envelope.format_item(", ".join(label), one_line(current.text, _MEMORY_CHARS))
    return Item(line, memory.time, heading=heading, memory=memory)


def message_line(hit: protocol.Hit, time: int, scope: Scope) -> str:
    """Return a message's line. Its label gives the date, the speaker, and the two ids by which it can be opened."""
    if scope.is_shared:  # The agent's tools cannot open it.
        return envelope.format_item(f"{times.day(time)}, {_shared_label(hit['actor'])}", hit["snippet"])
    agent = hit["agent"]
    speaker = {"user": f"user to {agent}", "other": f"approved plan for {agent}"}.get(hit["role"], agent)
    ids = [f"session {hit['session'][:ID_CHARS]}", f"message {hit['id'][:ID_CHARS]}"]
    if scope.is_conversation:  # Its sessions are short enough to be read whole.
        speaker = _CONVERSATION_LABELS.get(hit["role"], speaker)
        ids = ids[:1]
    if hit["machine"]:
        speaker += f" on {hit['machine']}"
    label = ", ".join([times.day(time), speaker, *_project_label(hit["project"], scope), *ids])
    return envelope.format_item(label, hit["snippet"])


def most_lines(budget: int) -> int:
    """Return a number of lines that is more than *budget* could hold."""
    return budget // _SHORTEST_LINE + 1


def says_only(item: Item, quotes: list[str]) -> bool:
    """Return whether a message's item says next to nothing but these quotes from the message."""
    return bool(quotes) and len(item.snippet) - sum(map(len, quotes)) < _UNQUOTED_CHARS


def fit_items(items: Iterable[Item], budget: int) -> list[Item]:
    """Take the items in order, and return those that still fit in *budget*, with their headings."""
    chosen = []
    paid_headings = {""}
    room = _room_for_lines(budget)
    for item in items:
        cost = _cost([item])
        if item.heading not in paid_headings:
            cost += _heading_cost(item.heading)
        if cost <= room:
            chosen.append(item)
            paid_headings.add(item.heading)
            room -= cost
    return chosen


def fit_groups(groups: Iterable[list[Item]], budget: int) -> list[Item]:
    """Take the groups in order, and return the items of those that fit whole. A message is shown once."""
    chosen: dict[int, Item] = {}
    paid_headings = {""}
    room = _room_for_lines(budget)
    for group in groups:
        by_id = {item.message_id: item for item in group}
        new = [item for id, item in by_id.items() if id not in chosen]
        headings = {item.heading for item in new} - paid_headings
        cost = _cost(new) + sum(map(_heading_cost, headings))
        if cost <= room:
            chosen = by_id | chosen
            paid_headings |= headings
            room -= cost
    return list(chosen.values())


def fit_excerpts(excerpts: list[Excerpt], taken: list[Item], budget: int) -> list[Item]:
    """Return the excerpts' items that fit in *budget* beside those already *taken*.

    The first excerpt is whole if it fits. The others get their shortest form, and then are made whole as far as room
    allows. None is cut below its shortest form, so that a claim never comes without its correction.
    """
    room = _room_for_lines(budget) - _cost(taken)
    chosen: list[tuple[Excerpt, list[Item]]] = []
    for excerpt in excerpts:
        is_whole = not chosen and _cost(excerpt.items) <= room
        items = excerpt.items if is_whole else excerpt.shortest_form()
        if items and _cost(items) <= room:
            chosen.append((excerpt, items))
            room -= _cost(items)

    fitted = []
    for excerpt, items in chosen:
        extra_cost = _cost(excerpt.items) - _cost(items)
        if extra_cost <= room:
            fitted += excerpt.items
            room -= extra_cost
        else:
            fitted += items
    return fitted


def _room_for_lines(budget: int) -> int:
    return budget - envelope.OVERHEAD + 1  # Each line is counted with a line break, but the envelope has the last.


def _cost(items: list[Item]) -> int:
    return sum(len(item.line) + 1 for item in items if item.line)


def _heading_cost(heading: str) -> int:
    return len(f"## {HEADINGS[heading]}\n")


def _shared_label(actor: str) -> str:
    return f"shared by {one_line(actor, _PROJECT_CHARS)}"


def _project_label(project: str | None, scope: Scope) -> list[str]:
    """Return the part of a label that names the project, or nothing if the scope is one project anyway."""
    if not project or scope.sessions.project:
        return []
    return [f"project {one_line(os.path.basename(project), _PROJECT_CHARS)}"]
