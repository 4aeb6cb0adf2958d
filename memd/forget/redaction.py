"""When a release has better redaction rules, apply them to all that is stored, and purge the files and copies.

Redaction takes secrets out of a text, and a *generation* is one version of its rules. *Marks* are the stored numbers
that say how far each background job has got.
"""

from memd.ingest.redacted_rows import redacted_citation, redacted_revision
from memd.memories.memory import Memory
from memd.memories.repository import MemoryRepository
from memd.memories.transaction import MemoryTransaction
from memd.runtime.gate import Gate
from memd.runtime.parts import WorkerPart
from memd.runtime.worker import Worker
from memd.store import marks, redaction
from memd.store.database import Database
from memd.store.erase import Erasure
from memd.store.marks import Mark
from memd.text.redact import GENERATION

_BATCH_MESSAGES = 2048
_NEVER_COPIED = -1
"""The mark's value that makes the backups count as out of date."""


class RedactionUpgrade(WorkerPart):
    """Opens the gate *done* once every stored text has passed today's rules.

    The stored generation is raised only at the end, so work that is cut short is done again.
    """

    def __init__(self, db: Database, repository: MemoryRepository, done: Gate) -> None:
        self.worker = Worker("Redacting what is stored", self._step)
        self._db = db
        self._repository = repository
        self._done = done
        self._next_key = 1
        """Messages are numbered from 1. This is the first that has yet to be redacted."""
        self._last_key = db.counters.message
        if marks.load(db)[Mark.REDACTION_GENERATION] >= GENERATION:
            done.open()

    def wait(self) -> None:
        """Return once every stored text has passed today's rules."""
        self.worker.wait_for(lambda: self._done.is_open)

    def _step(self) -> float | None:
        if self._done.is_open:
            return None
        if self._next_key <= self._last_key:
            redaction.redact_messages(self._db, self._next_key, self._next_key + _BATCH_MESSAGES - 1)
            self._next_key += _BATCH_MESSAGES
            return 0
        redaction.redact_titles(self._db)
        with self._repository.transaction() as transaction:
            for memory in transaction.by_id.values():
                if _redact(transaction, memory):
                    transaction.changes.marks[Mark.REDACTION_GENERATION] = redaction.FOUND_SOME
        found_some = marks.load(self._db)[Mark.REDACTION_GENERATION] == redaction.FOUND_SOME
        with self._repository.transaction(erasure=Erasure([], needs_purge=found_some)) as transaction:
            transaction.changes.marks[Mark.REDACTION_GENERATION] = GENERATION
            if self._db.seq:  # The backups may hold secrets that the store no longer has, so they are rewritten.
                transaction.changes.marks[Mark.COPIED_SEQ] = _NEVER_COPIED
        self._done.open()
        return None


def _redact(transaction: MemoryTransaction, memory: Memory) -> bool:
    """Redact a memory's revisions and quotes in place, and return whether any changed."""
    revisions = [revision for revision in memory.revisions.values() if redacted_revision(revision) != revision]
    citations = [citation for citation in memory.all_citations() if redacted_citation(citation) != citation]
    for revision in revisions:
        transaction.put(memory, redacted_revision(revision))
    if citations:
        transaction.uncite(memory, citations)
        transaction.cite(memory, *map(redacted_citation, citations))
    return bool(revisions or citations)
