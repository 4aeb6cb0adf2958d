"""Index the memories in RAM: by their fields, by the words of their text, and by what their statements are about.

Each memory has a slot, which is its place in every array here, for as long as the daemon runs. A mask is an array with
a boolean for each slot. A term is the stem of a word. A statement's lookup terms are those under which statements on
the same subject are found. The index is guarded by the `MemoryRepository`'s lock, and has none of its own.

An actor is the person whom a session or memory concerns. A suggestion is a memory that waits for review, and it lapses
if none comes. Times are microseconds since the epoch.
"""

from collections import Counter
from collections.abc import Iterable

import numpy as np

from memd.index import analysis
from memd.index.arrays import Array, with_capacity
from memd.memories.memory import Memory, is_reviewed
from memd.memories.parsing import parse_statement
from memd.model.memories import Revision
from memd.system import times
from memd.text.words import text_to_index

# The rows of the table, which has a column for each slot. The first four hold the code of a string, and 0 for None.
_ROW_COUNT = 10
_ACTOR, _PROJECT, _KIND, _STATE, _LAPSES_AT, _CONFINED, _REVIEWED, _TIME, _PINNED, _NOTED = range(_ROW_COUNT)
_ROW_OF_FIELD = {"actor": _ACTOR, "project": _PROJECT, "kind": _KIND, "state": _STATE}
_CODE_OF_NONE = 0
_UNKNOWN_CODE = -1
"""The code of a value that no memory has, so that it matches nothing."""
_NOTE_CHARS = 600
"""An agent's note is found by its start, which is what a prompt gets. A whole file would match too many prompts."""

_Scope = tuple[str, str | None]
"""An actor, and a project or None for all projects."""


class MemoryIndex:
    """The indexes over all memories. Except for the lookup terms, they cover each memory's shown revision."""

    def __init__(self) -> None:
        self.memories: list[Memory | None] = []
        """By slot. The slot of a removed memory stays empty."""
        self.texts: list[str] = []
        """What each slot is searched by: the text, and the names of the topics that it is about."""
        self.slots_to_embed: set[int] = set()
        """The slots whose text has changed since their vector was last set."""
        self._slots_by_term: dict[str, set[int]] = {}
        self._by_lookup_term: dict[tuple[_Scope, str], set[Memory]] = {}
        self._indexed_revisions: set[tuple[int, int]] = set()
        """The slot and id of each revision whose lookup terms have been added."""
        self._revised: dict[str, set[Memory]] = {}
        """By actor, the memories that have, or once had, several revisions."""
        self._codes: dict[str | None, int] = {None: _CODE_OF_NONE}
        self._table = np.zeros((_ROW_COUNT, 0), np.int64)

    def __len__(self) -> int:
        """Return the number of slots, empty ones included."""
        return len(self.memories)

    @property
    def confined(self) -> Array:
        """By slot, 1 if the memory was said by someone whose words count in its project alone, and else 0."""
        return self._row(_CONFINED)

    @property
    def reviewed(self) -> Array:
        """By slot, 1 if a person wrote, changed or kept the memory, and else 0."""
        return self._row(_REVIEWED)

    @property
    def times(self) -> Array:
        """By slot, when the memory's text was last said or written."""
        return self._row(_TIME)

    @property
    def pinned(self) -> Array:
        """By slot, 1 if the memory is pinned, and else 0."""
        return self._row(_PINNED)

    @property
    def noted(self) -> Array:
        """By slot, 1 if the memory's text comes from an agent's own file of notes, and else 0."""
        return self._row(_NOTED)

    def create_memory(self, first: Revision) -> Memory:
        """Make an empty memory for a first revision, in a new slot. Index it once the revision is added."""
        memory = Memory(first, slot=len(self))
        self._table = with_capacity(self._table, len(self) + 1)
        self.memories.append(memory)
        self.texts.append("")
        return memory

    def update(self, memory: Memory) -> None:
        """Bring the indexes up to date with a memory."""
        current = memory.current
        column = [0] * _ROW_COUNT
        for field, row in _ROW_OF_FIELD.items():
            column[row] = self._codes.setdefault(getattr(current, field), len(self._codes))
        column[_LAPSES_AT] = memory.lapses_at
        column[_CONFINED] = current.confined
        column[_REVIEWED] = is_reviewed(current)
        column[_TIME] = memory.time
        column[_PINNED] = current.pinned
        column[_NOTED] = bool(current.noted_by)
        self._table[:, memory.slot] = column
        self._add_lookup_terms(memory)
        if len(memory.revisions) > 1:
            for revision in memory.revisions.values():
                self._revised.setdefault(revision.actor, set()).add(memory)
        text = current.text[:_NOTE_CHARS] if current.noted_by else current.text
        topics = parse_statement(text, current.instead_of).topics
        self._set_text(memory.slot, f"{text} ({', '.join(topics)})" if topics else text)

    def remove(self, memory: Memory) -> None:
        """Empty a memory's slot. It stays listed under its lookup terms, where it is known by having no revisions."""
        self.memories[memory.slot] = None
        self._table[:, memory.slot] = 0
        self._set_text(memory.slot, "")
        self.slots_to_embed.discard(memory.slot)

    def where(self, **wanted: str | None) -> Array:
        """Return a mask of the memories with this actor, project, kind or state, without lapsed suggestions.

        A field that is None is not tested. Any project includes the memories that hold in all projects.
        """
        table = self._table[:, : len(self)]  # One view for all rows, since `count` calls this without the lock.
        is_filled = table[_ACTOR] != _CODE_OF_NONE
        lapses_at = table[_LAPSES_AT]
        mask: Array = is_filled & ((lapses_at == 0) | (lapses_at > times.now()))
        for field, value in wanted.items():
            if value is None:
                continue
            codes = table[_ROW_OF_FIELD[field]]
            matches = codes == self._codes.get(value, _UNKNOWN_CODE)
            if field == "project":
                matches |= codes == _CODE_OF_NONE
            mask &= matches
        return mask

    def distinct_values(self, field: str, actor: str | None = None) -> set[str]:
        """Return every value that some memory, or one of an actor's, has for "actor", "project", "kind" or "state"."""
        codes = self._row(_ROW_OF_FIELD[field])
        if actor:
            codes = codes[self._row(_ACTOR) == self._codes.get(actor, _UNKNOWN_CODE)]
        counts_by_code = np.bincount(codes)
        codes_in_use = set(np.flatnonzero(counts_by_code).tolist())
        return {value for value, code in self._codes.items() if value and code in codes_in_use}

    def memories_at(self, slots: Array) -> list[Memory]:
        """Return the memories in these slots, in their order. An empty slot gives none."""
        found = (self.memories[slot] for slot in slots.tolist())
        return [memory for memory in found if memory]

    def slots_with_terms(self, terms: tuple[str, ...]) -> Array:
        """Return the slots whose text has all of *terms*."""
        first, *others = (self._slots_by_term.get(term, set()) for term in terms)
        slots = first.intersection(*others) if others else first
        return np.fromiter(slots, np.int64, len(slots))

    def terms_with_prefix(self, prefix: str, limit: int) -> dict[str, int]:
        """Return the most frequent terms that start with *prefix*, and how many memories have each."""
        counts = {term: len(slots) for term, slots in self._slots_by_term.items() if slots and term.startswith(prefix)}
        return dict(Counter(counts).most_common(limit))

    def frequency(self, term: str) -> int:
        """Return how many memories have a term in their text."""
        return len(self._slots_by_term.get(term, ()))

    def with_lookup_term(self, actor: str, project: str | None, term: str) -> set[Memory]:
        """Return the memories that have, or once had, a revision of this actor and project with this lookup term."""
        return self._by_lookup_term.get(((actor, project), term), set())

    def has_revised(self, actor: str) -> bool:
        """Return whether any of an actor's memories has, or once had, several revisions."""
        return actor in self._revised

    def revised_with_terms(self, actor: str, project: str | None, terms: Iterable[str]) -> set[Memory]:
        """Return the memories with several revisions that have, or once had, any of these lookup terms.

        They are the actor's, and hold in the project or in all projects. Suggestions are left out.
        """
        revised = self._revised.get(actor, set())
        found: set[Memory] = set()
        for term in terms:  # Thousands of memories may share a term, and few have been revised.
            found |= revised & self.with_lookup_term(actor, project, term)
            found |= revised & self.with_lookup_term(actor, None, term)
        return {memory for memory in found if len(memory.revisions) > 1 and not memory.is_suggestion}

    def _row(self, row: int) -> Array:
        return self._table[row, : len(self)]

    def _add_lookup_terms(self, memory: Memory) -> None:
        for revision in memory.revisions.values():
            # A note from an agent's file follows that file, and is never joined with another memory.
            if revision.noted_by or (memory.slot, revision.id) in self._indexed_revisions:
                continue
            self._indexed_revisions.add((memory.slot, revision.id))
            scope = (revision.actor, revision.project)
            for term in parse_statement(revision.text, revision.instead_of).lookup_terms:
                self._by_lookup_term.setdefault((scope, term), set()).add(memory)

    def _set_text(self, slot: int, text: str) -> None:
        old_text = self.texts[slot]
        if text == old_text:
            return
        if old_text:
            for term in analysis.terms(text_to_index(old_text)):
                self._slots_by_term[term].discard(slot)
        for term in analysis.terms(text_to_index(text)):
            self._slots_by_term.setdefault(term, set()).add(slot)
        self.texts[slot] = text
        self.slots_to_embed.add(slot)
