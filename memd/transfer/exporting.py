"""Turn all that is stored into rows: tombstones, then each session with its messages, memories, and raw records."""

from collections.abc import Iterator
from itertools import groupby

from memd.memories.memory import Memory
from memd.memories.repository import MemoryRepository
from memd.model.ids import show_id
from memd.store import memory_rows, message_reads, raw_entries, session_reads, tombstones
from memd.store.database import Database
from memd.store.rows import Place, StoredMessage, StoredSession
from memd.system.times import iso
from memd.transfer import rows

Position = tuple[int, int, int]
"""The stage, the thing in it, and the message in that."""
_SESSIONS_AT_ONCE = 40


def rows_from(db: Database, repository: MemoryRepository, start: Position) -> Iterator[tuple[Position, rows.Row]]:
    """Yield each row from *start* on, with its position."""
    stage, thing, _ = start
    if stage == 0:
        with db.read() as sql:
            stones = tombstones.load(sql, skip=thing)
        for number, each in enumerate(stones, thing):
            yield (
                (0, number, 0),
                rows.TombstoneRow(each.kind, show_id(each.target), iso(each.until), show_id(each.digest), each.proof),
            )
    if stage <= 1:
        yield from _sessions(db, max(start, (1, 0, 0)))
    with repository.reading() as memories:
        ids = sorted(id for id in memories.by_id if stage < 2 or (stage == 2 and id >= thing))
    absent = memory_rows.missing_evidence(db) if ids else set()
    for id in ids:
        with repository.reading() as memories:
            row = _memory(memories.by_id[id], absent) if id in memories.by_id else None
        yield from [((2, id, 0), row)] if row else []
    for h in raw_entries.holdings(db):
        if stage < 3 or h.id >= thing:
            for entry in raw_entries.entries(db, h.id, start[2] if (stage, h.id) == (3, thing) else 0):
                held = rows.HoldingRow(
                    h.actor,
                    h.agent,
                    h.space,
                    h.key,
                    iso(h.updated),
                    entry.position,
                    entry.data,
                    entry.name,
                    h.session,
                    h.project,
                )
                yield (3, h.id, entry.position), held


def _sessions(db: Database, start: Position) -> Iterator[tuple[Position, rows.Row]]:
    key = start[1]
    while sessions := {each.key: each for each in session_reads.sessions_after(db, key, _SESSIONS_AT_ONCE)}:
        for key, group in groupby(message_reads.places(db, sessions), key=lambda place: place.session):
            session, skipped = sessions[key], start[2] if key == start[1] else 0
            if not skipped:
                yield (1, key, 0), _session(session)
            places = {place.message: (n, place) for n, place in enumerate(group, 1) if n >= skipped}
            for message in message_reads.messages(db, list(places)):
                number, place = places[message.key]
                yield (1, key, number), _message(message, session, place)
        key = max(sessions) + 1


def _session(s: StoredSession) -> rows.Row:
    parent = show_id(s.parent) if s.parent else None
    return rows.SessionLine(
        show_id(s.id),
        s.native_id,
        s.agent,
        s.actor,
        s.project,
        s.cwd,
        s.title,
        parent,
        s.path,
        s.speaker,
        s.folder_hint,
    )


def _message(m: StoredMessage, session: StoredSession, place: Place) -> rows.Row:
    return rows.MessageLine(
        show_id(m.id),
        show_id(session.id),
        m.role,
        iso(m.time),
        m.text,
        m.native_id,
        place.part,
        m.scripted,
        m.tool,
        m.call,
        m.detail,
        place.inherited,
        m.folders,
    )


def _memory(memory: Memory, absent: set[int]) -> rows.Row:
    revisions = [
        rows.RevisionLine(
            show_id(each.id),
            show_id(each.basis),
            each.parents.split(),
            each.text,
            each.kind,
            each.state,
            each.pinned,
            each.project,
            each.origin,
            each.standing,
            iso(each.time),
            iso(each.written),
            each.change,
            each.instead_of,
            each.written_in,
            each.confined,
        )
        for each in memory.history()
    ]
    cited = sorted(
        (each for by in memory.citations.values() for each in by.values()), key=lambda c: (c.time, c.basis, c.message)
    )
    citations = [
        rows.CitationLine(show_id(c.basis), show_id(c.message), iso(c.time), c.quote, c.scripted, c.message in absent)
        for c in cited
    ]
    return rows.MemoryRow(show_id(memory.id), memory.current.actor, revisions, citations)
