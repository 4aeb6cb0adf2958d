"""When the redaction rules have improved, clean all that is stored, and then the files and copies that held it."""

from collections.abc import Callable

from msgspec.structs import replace

from memd.memories.memory import Memory
from memd.memories.repository import MemoryRepository
from memd.model.memories import Citation, Revision
from memd.model.messages import MessageRow, SessionRow
from memd.runtime.worker import Worker
from memd.store import memories, redaction
from memd.store.database import Database
from memd.store.erase import Erasure
from memd.store.rows import digest_of
from memd.text.redact import GENERATION, redact

_BATCH_MESSAGES = 2048
_NEVER_COPIED = -1


class RedactionUpgrade:
    """The mark `redacted` is raised only at the end, so work that is cut short is done again."""

    def __init__(self, db: Database, repository: MemoryRepository, on_done: Callable[[], None]) -> None:
        self.worker = Worker("Redacting what is stored", self._step)
        self.done = memories.marks(db)["redacted"] >= GENERATION
        self._db, self._repository, self._on_done = db, repository, on_done
        self._next_key, self._last_key = 1, db.counters.message

    def wait(self) -> None:
        self.worker.wait_for(lambda: self.done)

    def _step(self) -> float | None:
        if self.done:
            return None
        if self._next_key <= self._last_key:
            redaction.messages(self._db, self._next_key, self._next_key + _BATCH_MESSAGES - 1)
            self._next_key += _BATCH_MESSAGES
            return 0
        redaction.titles(self._db)
        with self._repository.changing() as changes:
            for memory in self._repository.by_id.values():
                if self._redact(memory):
                    changes.marks["redacted"] = redaction.FOUND_SOME
        found_some = memories.marks(self._db)["redacted"] == redaction.FOUND_SOME
        with self._repository.changing(erasure=Erasure([], lingers=found_some)) as changes:
            changes.marks["redacted"] = GENERATION
            if self._db.seq:
                changes.marks["copied"] = _NEVER_COPIED
        self.done = True
        self._on_done()
        return None

    def _redact(self, memory: Memory) -> bool:
        """Redact a memory's revisions and quotes in place, and return whether any changed."""
        revisions = [new for old in memory.revisions.values() if (new := redacted_revision(old)) != old]
        quoted = [each for cited in memory.citations.values() for each in cited.values()]
        citations = [old for old in quoted if redacted_citation(old) != old]
        for revision in revisions:
            self._repository.put(memory, revision)
        if citations:
            self._repository.uncite(memory, citations)
            self._repository.cite(memory, *map(redacted_citation, citations))
        return bool(revisions or citations)


def redacted_revision(revision: Revision) -> Revision:
    return replace(revision, text=redact(revision.text), instead_of=redact(revision.instead_of))


def redacted_citation(citation: Citation) -> Citation:
    return replace(citation, quote=redact(citation.quote))


def redacted_session(row: SessionRow) -> SessionRow:
    """Return rows from another store under today's rules. That store may be an older backup, or not yet clean."""
    return replace(row, title=row.title and redact(row.title), messages=list(map(_redacted_message, row.messages)))


def _redacted_message(message: MessageRow) -> MessageRow:
    text = redact(message.text)
    if text == message.text:
        return message
    return replace(
        message,
        text=text,
        detail=redaction.redacted_detail(message.detail, message.text, text),
        earlier_digests=(digest_of(message.role, message.text.encode()),),
    )
