"""The library's indexes: each memory's numbers in arrays, and its words in postings."""

from collections import Counter
from collections.abc import Iterable

import numpy as np

from memd.index import analysis
from memd.index.arrays import Array, grown
from memd.memories.compare import parse_statement
from memd.memories.memory import Memory, is_reviewed
from memd.model.memories import Revision
from memd.system import times
from memd.text.words import searchable

_FIELDS = ("actor", "project", "kind", "state")


class MemoryIndex:
    """Used under the library's lock. A memory keeps its slot for as long as the daemon runs."""

    def __init__(self) -> None:
        self.memories: list[Memory | None] = []
        self.texts: list[str] = []
        """What each slot is searched by: the text, and the names of the topics that it is about."""
        self.changed: set[int] = set()
        """The slots whose text has changed since their vectors were looked at."""
        self._postings: dict[str, set[int]] = {}
        self._clues: dict[tuple[str, str | None, str], set[Memory]] = {}
        self._placed: set[tuple[int, int]] = set()
        self._codes: dict[str | None, int] = {None: 0}
        self._numbers = np.zeros((len(_FIELDS) + 5, 0), np.int64)

    def __len__(self) -> int:
        return len(self.memories)

    @property
    def confined(self) -> Array:
        return self._numbers[-4, : len(self)]

    @property
    def reviewed(self) -> Array:
        return self._numbers[-3, : len(self)]

    @property
    def times(self) -> Array:
        return self._numbers[-2, : len(self)]

    @property
    def pinned(self) -> Array:
        return self._numbers[-1, : len(self)]

    def new(self, first: Revision) -> Memory:
        self._numbers = grown(self._numbers, len(self) + 1)
        self.memories.append(memory := Memory(first, len(self)))
        self.texts.append("")
        return memory

    def place(self, memory: Memory) -> None:
        """Bring the indexes up to date with a memory."""
        current = memory.current
        codes = [self._codes.setdefault(getattr(current, name), len(self._codes)) for name in _FIELDS]
        numbers = [memory.lapses, current.confined, is_reviewed(current), memory.time, current.pinned]
        self._numbers[:, memory.slot] = [*codes, *numbers]
        for revision in memory.revisions.values():
            if (memory.slot, revision.id) not in self._placed:
                self._placed.add((memory.slot, revision.id))
                for clue in parse_statement(revision.text, revision.instead_of).clues:
                    self._clues.setdefault((revision.actor, revision.project, clue), set()).add(memory)
        topics = parse_statement(current.text, current.instead_of).topics
        self._set_text(memory.slot, f"{current.text} ({', '.join(topics)})" if topics else current.text)

    def remove(self, memory: Memory) -> None:
        self.memories[memory.slot], self._numbers[:, memory.slot] = None, 0
        self._set_text(memory.slot, "")
        self.changed.discard(memory.slot)

    def where(self, **wanted: str | None) -> Array:
        """Return a mask of the memories with these fields, less lapsed ones. Any project includes those with none."""
        numbers = self._numbers[:, : len(self)]
        lapses = numbers[len(_FIELDS)]
        mask: Array = (numbers[0] > 0) & ((lapses == 0) | (lapses > times.now()))
        for name, value in wanted.items():
            if value is not None:
                column = numbers[_FIELDS.index(name)]
                mask &= (column == self._codes.get(value, -1)) | ((column == 0) & (name == "project"))
        return mask

    def values(self, field: str) -> set[str]:
        codes = set(np.flatnonzero(np.bincount(self._numbers[_FIELDS.index(field), : len(self)])).tolist())
        return {value for value, code in self._codes.items() if value and code in codes}

    def at(self, slots: Array) -> list[Memory]:
        return [memory for slot in slots.tolist() if (memory := self.memories[slot])]

    def holding(self, terms: tuple[str, ...]) -> Array:
        """Return the slots whose text has all of *terms*."""
        first, *others = (self._postings.get(term, set()) for term in terms)
        slots = first.intersection(*others) if others else first
        return np.fromiter(slots, np.int64, len(slots))

    def starting(self, prefix: str, limit: int) -> dict[str, int]:
        """Return the most frequent terms that start with *prefix*, and how many memories hold each."""
        found = {term: len(slots) for term, slots in self._postings.items() if slots and term.startswith(prefix)}
        return dict(Counter(found).most_common(limit))

    def frequency(self, term: str) -> int:
        return len(self._postings.get(term, ()))

    def sharing(self, like: Revision, clue: str) -> set[Memory]:
        """Return the memories that have, or once had, a revision with this clue in the same scope."""
        return self._clues.get((like.actor, like.project, clue), set())

    def revised(self, actor: str, project: str | None, clues: Iterable[str]) -> set[Memory]:
        """Return the memories with a history that have, or once had, any of these clues, in a project or in all."""
        found = (self._clues.get((actor, place, clue), ()) for clue in clues for place in {project, None})
        revised = {memory for memories in found for memory in memories if len(memory.revisions) > 1}
        return {memory for memory in revised if not memory.is_suggestion}

    def _set_text(self, slot: int, text: str) -> None:
        if text != self.texts[slot]:
            for term in analysis.terms(searchable(self.texts[slot])) if self.texts[slot] else ():
                self._postings[term].discard(slot)
            for term in analysis.terms(searchable(text)):
                self._postings.setdefault(term, set()).add(slot)
            self.texts[slot] = text
            self.changed.add(slot)
