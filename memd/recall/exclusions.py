"""Work out what `[exclude]` hides of the history that was stored before the setting covered it.

`[exclude]` is the setting that names agents and folders to keep out of memd. A memory's *evidence* is the ids of the
messages that it cites.
"""

from typing import NamedTuple

from memd.memories.memory import Memory
from memd.memories.repository import MemoryRepository
from memd.runtime.config import ConfigFile, Exclude
from memd.store import excluded, memory_rows, message_reads
from memd.store.database import Database
from memd.store.excluded import Hidden


class _Cached(NamedTuple):
    exclude: Exclude
    seq: int
    """The number of the store's last write when this was worked out."""
    hidden: Hidden


class Exclusions:
    """Keeps the last result until the settings or the store change."""

    def __init__(self, db: Database, repository: MemoryRepository, settings: ConfigFile) -> None:
        self._db = db
        self._repository = repository
        self._settings = settings
        self._cached: _Cached | None = None

    def hidden(self) -> Hidden:
        """Return the stored sessions, messages, memories and titles that must not be recalled."""
        exclude = self._settings.current().exclude
        if exclude == Exclude():
            return Hidden()
        seq = self._db.seq
        cached = self._cached
        if not cached or cached.exclude != exclude or cached.seq != seq:
            cached = _Cached(exclude, seq, self._find(exclude))
            self._cached = cached
        return cached.hidden

    def reminder(self) -> str | None:
        """Say how much is hidden but still stored, and how to erase it. Return None if nothing is hidden."""
        hidden = self.hidden()
        kinds = {
            "sessions": hidden.sessions,
            "messages of other sessions": hidden.messages,
            "memories": hidden.memories,
        }
        amounts = ", ".join(f"{name}: {len(items):,}" for name, items in kinds.items() if items)
        if not amounts:
            return None
        return (
            f"What was read before [exclude] covered it is no longer recalled, but still stored ({amounts}). "
            "To erase it: memd forget --excluded"
        )

    def _find(self, exclude: Exclude) -> Hidden:
        with self._db.read() as sql:
            sessions = excluded.sessions(sql, exclude)
            messages = excluded.messages(sql, exclude)
        hidden_evidence = excluded.hidden_evidence(self._db, Hidden(sessions, messages))
        missing_evidence = memory_rows.missing_evidence(self._db)
        with self._repository.reading() as memories:
            memory_ids = frozenset(
                memory.id
                for memory in memories.by_id.values()
                if _is_hidden(memory, exclude, hidden_evidence, missing_evidence)
            )
        # The title of a session with a hidden message may sum that message up.
        titles = frozenset(session for session, _ in message_reads.places_of(self._db, messages))
        return Hidden(sessions=sessions, messages=messages, memories=memory_ids, titles=titles)


def _is_hidden(memory: Memory, exclude: Exclude, hidden_evidence: set[int], missing_evidence: set[int]) -> bool:
    """Whether a memory applies in an excluded project, is an agent's note from one, or cites only hidden messages."""
    current = memory.current
    noted_in = current.written_in if current.origin == "agent" else None
    if exclude.covers(current.noted_by or "", current.project, noted_in):
        return True
    evidence = set(memory.citations.get(current.basis, {}))
    if not evidence or current.origin != "distilled":
        return False
    if exclude.covers("", current.written_in):
        # Of a message that is past the age limit, only the memory still tells where it was said.
        evidence -= missing_evidence
    return hidden_evidence.issuperset(evidence)
