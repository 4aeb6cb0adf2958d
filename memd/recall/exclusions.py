"""What `[exclude]` hides of the history that was read before it was set."""

from memd.memories.memory import Memory
from memd.memories.repository import MemoryRepository
from memd.runtime.config import Exclude, Settings
from memd.store import excluded, message_reads
from memd.store.database import Database
from memd.store.excluded import Hidden
from memd.store.memories import missing_evidence


class Exclusions:
    """Works it out again when the settings or the store have changed."""

    def __init__(self, db: Database, repository: MemoryRepository, settings: Settings) -> None:
        self._db, self._repository, self._settings = db, repository, settings
        self._known: tuple[Exclude, int, Hidden] | None = None

    def hidden(self) -> Hidden:
        exclude, seq = self._settings.current().exclude, self._db.seq
        if exclude == Exclude():
            return Hidden()
        known = self._known
        if not known or known[:2] != (exclude, seq):
            known = self._known = exclude, seq, self._find(exclude)
        return known[2]

    def _find(self, exclude: Exclude) -> Hidden:
        with self._db.read() as sql:
            said = Hidden(excluded.sessions(sql, exclude), excluded.messages(sql, exclude))
        cited = excluded.cited(self._db, said)
        absent = missing_evidence(self._db)
        with self._repository.lock:
            memories = [each.id for each in self._repository.by_id.values() if _is_hidden(each, exclude, cited, absent)]
        visitors = frozenset(session for session, _ in message_reads.places_of(self._db, said.messages))
        return Hidden(said.sessions, said.messages, frozenset(memories), visitors)


def _is_hidden(memory: Memory, exclude: Exclude, hidden_messages: set[int], absent_messages: set[int]) -> bool:
    """Whether a memory holds in an excluded project, is an agent's note from one, or was said nowhere else."""
    current = memory.current
    if exclude.covers("", current.project, current.written_in if current.origin == "agent" else None):
        return True
    evidence = memory.citations.get(current.basis, {}).keys()
    if not evidence or current.origin != "distilled":
        return False
    # Of a message that is past the age limit, only the memory still tells where it was said.
    stored = evidence - absent_messages if exclude.covers("", current.written_in) else evidence
    return hidden_messages.issuperset(stored)
