"""Store the sessions, memories and notes of a parsed import.

Nothing that is stored is overwritten, so importing twice changes nothing. Nothing that a tombstone covers comes back: a
tombstone is the record of something forgotten. A citation is a message in which a memory's statement was made.

A note is a memory from another program or a list. A revision is one state of a memory. It is distilled if memd took it
from a message, and its basis is the id of the revision whose citations are its evidence.
"""

from typing import NamedTuple

from memd.ingest.intake import Route
from memd.memories.forgotten_statements import statement_until
from memd.memories.memory import Memory, is_untouched
from memd.memories.memory_set import MemorySet
from memd.memories.related import is_known_text
from memd.memories.transaction import MemoryTransaction
from memd.model.memories import BY_DISTILLER, Citation, Revision
from memd.store import message_reads, retention, session_reads, tombstones
from memd.store.database import Database
from memd.sync.local_store import LocalStore
from memd.transfer.parsing import ParsedImport, ParsedMemory, ParsedNote


class ImportCounts(NamedTuple):
    """How many messages and memories an import has added."""

    messages: int
    memories: int


def store_import(store: LocalStore, parsed: ParsedImport) -> ImportCounts:
    """Store an import's sessions, memories and notes. Any of its tombstones that apply must be stored first."""
    with store.repository.frozen() as memories:
        messages_before = _count_messages(store.db)
        memories_before = len(memories.by_id)
        _store_sessions(store, parsed)
        citable_ids = _citable_message_ids(store.db, parsed)
        with store.repository.transaction() as transaction:
            for revisions, citations in parsed.memories:
                _add_memory(transaction, revisions, [cited for cited in citations if cited.message in citable_ids])
            for note in parsed.notes:
                _add_note(transaction, note)
        store.forgetter.erase_late_arrivals(_citations_of_forgotten_statements(memories, parsed.memories))
        return ImportCounts(
            messages=_count_messages(store.db) - messages_before,
            memories=max(0, len(memories.by_id) - memories_before),
        )


def _count_messages(db: Database) -> int:
    _, messages = session_reads.counts(db)
    return messages


def _store_sessions(store: LocalStore, parsed: ParsedImport) -> None:
    admitted = store.intake.admit(parsed.sessions.values(), Route.IMPORT)
    by_id = {session.id: session for session in admitted}
    for stored in session_reads.sessions_by_id(store.db, by_id):  # What this machine knows is at least as new.
        session = by_id[stored.id]
        session.title = stored.title or session.title
        session.path = stored.path or session.path
        session.project = stored.project or session.project
        session.cwd = stored.cwd or session.cwd
        session.actor = stored.actor
        session.speaker = stored.speaker
    store.intake.store([admitted], Route.IMPORT)


def _citable_message_ids(db: Database, parsed: ParsedImport) -> set[int]:
    """Return the ids of the cited messages that still count as evidence.

    Those are the stored ones, and those that are missing without being forgotten: the exporting store did not have
    them, or they are past the age limit here.
    """
    citations: list[Citation] = []
    for memory in parsed.memories:
        citations += memory.citations
    stored_ids = set(message_reads.keys_of(db, {citation.message for citation in citations}))
    with db.read() as sql:
        age_cutoff = retention.cutoffs(sql).conversation
        too_old_ids = {citation.message for citation in citations if citation.time < age_cutoff}
        missing_ids = parsed.absent_message_ids | too_old_ids
        forgotten_ids = {tombstone.target for tombstone in tombstones.with_targets(sql, missing_ids)}
    return stored_ids | (missing_ids - forgotten_ids)


def _add_memory(transaction: MemoryTransaction, revisions: list[Revision], citations: list[Citation]) -> None:
    """Add the revisions that are not forgotten. A distilled one needs evidence, which only a forget takes away."""
    supported_bases = {citation.basis for citation in citations}
    supported_bases.update(revision.id for revision in revisions if revision.standing != BY_DISTILLER)
    kept = [
        revision
        for revision in revisions
        if revision.basis in supported_bases and not transaction.is_forgotten(revision, revision.time)
    ]
    shown = revisions[-1]
    if shown not in kept and shown.memory not in transaction.by_id:
        return  # Its older values must not become current.
    was_distilled = any(revision.origin == "distilled" for revision in revisions)
    for revision in kept:
        evidence = [citation for citation in citations if citation.basis == revision.basis]
        duplicates = _filed_elsewhere(transaction, revision, evidence) if was_distilled else []
        for memory, citation in duplicates:
            if citation.basis in memory.revisions and is_untouched(memory):
                transaction.delete(memory, [memory.revisions[citation.basis]])
        if not any(revision.id in memory.revisions for memory, _ in duplicates):
            transaction.add(revision, evidence)


def _filed_elsewhere(
    memories: MemorySet, revision: Revision, evidence: list[Citation]
) -> list[tuple[Memory, Citation]]:
    """Return the other memories that cite the same words as a revision, each with its citation of them.

    This machine may have distilled the same message itself, and filed the statement under another memory.
    """
    found = []
    for imported in evidence:
        for memory, stored in memories.citing(imported.message):
            if memory.id != revision.memory and stored.quote == imported.quote:
                found.append((memory, stored))
    return found


def _add_note(transaction: MemoryTransaction, note: ParsedNote) -> None:
    """Add a note's values, unless the last is forgotten or is the text of another memory."""
    last = note.revisions[-1]
    if _is_forgotten_note(transaction, last, note.time) or note.time <= statement_until(transaction.tombstones, last):
        return
    if last.memory not in transaction.by_id and is_known_text(transaction, last):
        return
    for revision in note.revisions:
        if not _is_forgotten_note(transaction, revision, note.time):
            transaction.add(revision)


def _is_forgotten_note(memories: MemorySet, revision: Revision, note_time: int) -> bool:
    """Whether a tombstone covers a note. *note_time* is 0 if the note has no date.

    Such a note may be old, so any forgotten string covers it. Other tombstones judge it by the revision's time.
    """
    if memories.is_forgotten(revision, note_time or revision.time):
        return True
    return memories.tombstones.covers_text(revision.text, note_time)


def _citations_of_forgotten_statements(memories: MemorySet, imported: list[ParsedMemory]) -> list[Citation]:
    """Return the imported citations of statements that were forgotten here, and that no stored memory makes.

    Imported messages are not distilled, so only their memories tell that they make a forgotten statement.
    """
    forgotten = []
    for revisions, citations in imported:
        for revision in revisions:
            if revision.origin == "distilled":
                until = statement_until(memories.tombstones, revision)
                forgotten += [cited for cited in citations if cited.basis == revision.basis and cited.time <= until]
    return [citation for citation in forgotten if not _is_cited(memories, citation)]


def _is_cited(memories: MemorySet, citation: Citation) -> bool:
    return any(stored.quote == citation.quote for _, stored in memories.citing(citation.message))
