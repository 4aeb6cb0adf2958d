"""Every memory as it is held in RAM, with the indexes and tombstones that go with the memories.

A `MemorySet` is only ever borrowed from the `MemoryRepository`, which keeps it from changing during the loan. So a
function that takes one needs no lock, and must not keep it.

A tombstone is the record that something was forgotten. An actor is the person whom a session or memory concerns. A
citation links a memory to a message that made its statement.
"""

import re
from dataclasses import dataclass, field

from memd.errors import Invalid, NotFound
from memd.memories.forgotten_statements import covers_revision
from memd.memories.index import MemoryIndex
from memd.memories.memory import Memory
from memd.model.ids import show_id
from memd.model.memories import Citation, Revision
from memd.store.id_prefixes import MIN_PREFIX
from memd.store.tombstones import TombstoneSet

_WHOLE_ID = re.compile("[0-9a-fA-F]{16}")


@dataclass
class MemorySet:
    """The memories, to be read."""

    tombstones: TombstoneSet
    """The tombstones that can cover a memory."""
    confirmed_tombstones: TombstoneSet
    """The tombstones of single memories and revisions, without those that were imported but not allowed to erase."""
    by_id: dict[int, Memory] = field(default_factory=dict)
    index: MemoryIndex = field(default_factory=MemoryIndex)
    by_message: dict[int, tuple[Memory, ...]] = field(default_factory=dict)
    """By a message's id, the memories that cite it or once did."""

    def find(self, name: str, actor: str | None = None) -> Memory:
        """Return the only memory whose id starts with *name*. With *actor*, another actor's memory is not found."""
        matches = self._with_id_prefix(name)
        if len(matches) > 1:
            raise Invalid(f"{name!r} fits several memories. Give more of the id.")
        if not matches or actor not in (None, matches[0].current.actor):
            raise NotFound(f"There is no memory {name!r}.")
        return matches[0]

    def citing(self, message_id: int) -> list[tuple[Memory, Citation]]:
        """Return each citation of a message, with the memory that has it."""
        found = []
        for memory in self.by_message.get(message_id, ()):
            for by_message in memory.citations.values():
                if message_id in by_message:
                    found.append((memory, by_message[message_id]))
        return found

    def is_forgotten(self, revision: Revision, time: int) -> bool:
        """Whether a stored tombstone covers a revision whose text was said at *time*."""
        return covers_revision(self.tombstones, revision, time)

    def _with_id_prefix(self, prefix: str) -> list[Memory]:
        if _WHOLE_ID.fullmatch(prefix):
            memory = self.by_id.get(int(prefix, 16))
            return [memory] if memory else []
        if len(prefix) < MIN_PREFIX:
            return []
        return [memory for memory in self.by_id.values() if show_id(memory.id).startswith(prefix.lower())]
