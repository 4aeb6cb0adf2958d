"""Turn all that is stored into an export's rows: tombstones, each session with its messages, memories, raw entries.

Every row comes with its position, from which a later call can go on. No lock is held between two rows.

A tombstone is the record of something forgotten. A session's key is its number in this store, and a place is a
message's membership in one session. Raw entries are the data that frameworks keep in memd, under keys of their own.
"""

from collections.abc import Iterator
from enum import IntEnum
from itertools import groupby
from typing import NamedTuple

from memd.memories.memory import Memory
from memd.memories.repository import MemoryRepository
from memd.model.ids import show_id
from memd.model.memories import Citation, Revision
from memd.store import memory_rows, message_reads, raw_entries, session_reads, tombstones
from memd.store.database import Database
from memd.store.raw_entries import Entry, EntryKey
from memd.store.rows import Place, StoredMessage, StoredSession
from memd.sync.fields import shared_field_reader
from memd.system.times import iso
from memd.transfer import rows

_SESSIONS_AT_ONCE = 40

_read_message_fields = shared_field_reader(StoredMessage, rows.ExportedMessage)


class _Stage(IntEnum):
    TOMBSTONES = 0
    SESSIONS = 1
    MEMORIES = 2
    ENTRIES = 3


class ExportPosition(NamedTuple):
    """Where a row is in an export. The default is the start."""

    stage: int = _Stage.TOMBSTONES
    item: int = 0
    """A tombstone's number, a session's key, a memory's id, or the id of the key that raw entries are under."""
    offset: int = 0
    """A message's number in its session, from 1 on, or a raw entry's position."""


_PositionedRows = Iterator[tuple[ExportPosition, rows.Row]]


def rows_from(db: Database, repository: MemoryRepository, start: ExportPosition) -> _PositionedRows:
    """Yield each row from *start* on, with its position."""

    def start_of(stage: _Stage) -> ExportPosition:
        return max(start, ExportPosition(stage))

    if start.stage <= _Stage.TOMBSTONES:
        yield from _tombstones(db, start_of(_Stage.TOMBSTONES))
    if start.stage <= _Stage.SESSIONS:
        yield from _sessions(db, start_of(_Stage.SESSIONS))
    if start.stage <= _Stage.MEMORIES:
        yield from _memories(db, repository, start_of(_Stage.MEMORIES))
    yield from _entries(db, start_of(_Stage.ENTRIES))


def _tombstones(db: Database, start: ExportPosition) -> _PositionedRows:
    with db.read() as sql:
        stored = tombstones.load(sql, skip=start.item)
    for number, tombstone in enumerate(stored, start.item):
        row = rows.ExportedTombstone(
            kind=tombstone.kind,
            target=show_id(tombstone.target),
            until=iso(tombstone.until),
            digest=show_id(tombstone.digest),
            proof=tombstone.proof,
        )
        yield ExportPosition(_Stage.TOMBSTONES, number), row


def _sessions(db: Database, start: ExportPosition) -> _PositionedRows:
    next_key = start.item
    while found := session_reads.sessions_from_key(db, next_key, _SESSIONS_AT_ONCE):
        sessions = {session.key: session for session in found}
        for key, places in groupby(message_reads.places(db, sessions), key=lambda place: place.session):
            first_number = start.offset if key == start.item else 0
            yield from _session_and_messages(db, sessions[key], list(places), first_number=first_number)
        next_key = max(sessions) + 1


def _session_and_messages(
    db: Database, session: StoredSession, places: list[Place], *, first_number: int
) -> _PositionedRows:
    """Yield a session's rows from a number on. Its own row is number 0, and its messages follow."""
    if first_number == 0:
        yield ExportPosition(_Stage.SESSIONS, session.key), _session_row(session)
    session_id = show_id(session.id)
    wanted = {place.message: (number, place) for number, place in enumerate(places, 1) if number >= first_number}
    for message in message_reads.messages(db, list(wanted)):
        number, place = wanted[message.key]
        yield ExportPosition(_Stage.SESSIONS, session.key, number), _message_row(message, session_id, place)


def _memories(db: Database, repository: MemoryRepository, start: ExportPosition) -> _PositionedRows:
    with repository.reading() as memories:
        memory_ids = sorted(memory_id for memory_id in memories.by_id if memory_id >= start.item)
    absent_message_ids = memory_rows.missing_evidence(db) if memory_ids else set()
    for memory_id in memory_ids:
        with repository.reading() as memories:
            if memory_id not in memories.by_id:
                continue  # It has been forgotten, or joined with another, meanwhile.
            row = _memory_row(memories.by_id[memory_id], absent_message_ids)
        yield ExportPosition(_Stage.MEMORIES, memory_id), row


def _entries(db: Database, start: ExportPosition) -> _PositionedRows:
    for key in raw_entries.all_keys(db):
        if key.id >= start.item:
            first_position = start.offset if key.id == start.item else 0
            for entry in raw_entries.entries(db, key.id, first_position):
                yield ExportPosition(_Stage.ENTRIES, key.id, entry.position), _entry_row(key, entry)


def _session_row(session: StoredSession) -> rows.ExportedSession:
    return rows.ExportedSession(
        id=show_id(session.id),
        native_id=session.native_id,
        agent=session.agent,
        actor=session.actor,
        project=session.project,
        cwd=session.cwd,
        title=session.title,
        parent=show_id(session.parent) if session.parent else None,
        path=session.path,
        speaker=session.speaker,
        folder_hint=session.folder_hint,
    )


def _message_row(message: StoredMessage, session_id: str, place: Place) -> rows.ExportedMessage:
    fields = _read_message_fields(message)
    fields["id"] = show_id(message.id)
    fields["time"] = iso(message.time)
    return rows.ExportedMessage(
        session=session_id, text=message.text, part=place.part, inherited=place.inherited, **fields
    )


def _memory_row(memory: Memory, absent_message_ids: set[int]) -> rows.ExportedMemory:
    citations = sorted(memory.all_citations(), key=lambda citation: (citation.time, citation.basis, citation.message))
    return rows.ExportedMemory(
        id=show_id(memory.id),
        actor=memory.current.actor,
        revisions=[_exported_revision(revision) for revision in memory.history()],
        citations=[_exported_citation(citation, absent_message_ids) for citation in citations],
    )


def _exported_revision(revision: Revision) -> rows.ExportedRevision:
    return rows.ExportedRevision(
        id=show_id(revision.id),
        basis=show_id(revision.basis),
        parents=revision.parents.split(),
        text=revision.text,
        kind=revision.kind,
        state=revision.state,
        pinned=revision.pinned,
        project=revision.project,
        origin=revision.origin,
        standing=revision.standing,
        time=iso(revision.time),
        written=iso(revision.written),
        change=revision.change,
        instead_of=revision.instead_of,
        written_in=revision.written_in,
        confined=revision.confined,
        noted_by=revision.noted_by,
        model=revision.model,
    )


def _exported_citation(citation: Citation, absent_message_ids: set[int]) -> rows.ExportedCitation:
    return rows.ExportedCitation(
        basis=show_id(citation.basis),
        message=show_id(citation.message),
        time=iso(citation.time),
        quote=citation.quote,
        scripted=citation.scripted,
        absent=citation.message in absent_message_ids,
    )


def _entry_row(key: EntryKey, entry: Entry) -> rows.ExportedEntry:
    return rows.ExportedEntry(
        actor=key.actor,
        agent=key.agent,
        space=key.space,
        key=key.key,
        updated=iso(key.updated),
        position=entry.position,
        data=entry.data,
        name=entry.name,
        session=key.session,
        project=key.project,
    )
