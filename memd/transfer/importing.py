"""Take rows in. Nothing that is stored is overwritten, so importing twice changes nothing."""

import unicodedata
from collections.abc import Callable
from typing import Any

import msgspec

from memd.errors import Invalid
from memd.ingest.intake import Route
from memd.memories import consolidate
from memd.memories.editing import memory_text
from memd.memories.forgotten_statements import statement_until
from memd.memories.memory import as_parents
from memd.memories.memory_set import MemorySet
from memd.memories.transaction import MemoryTransaction
from memd.model.ids import make_id
from memd.model.memories import BY_AGENT, BY_DISTILLER, BY_PERSON, Citation, Revision
from memd.model.messages import MessageRow, SessionRow, Speaker
from memd.model.tombstones import Tombstone
from memd.protocol import OWNER, Refusal
from memd.store import message_reads, retention, session_reads, tombstones
from memd.store.fingerprint import MAX_BYTES
from memd.store.redaction import redacted_detail
from memd.store.rows import earlier_digests
from memd.sync.local_store import LocalStore
from memd.system import times
from memd.text.clean import MESSAGE_CHARS, clean, sanitize
from memd.transfer import rows

_LONGEST_MESSAGE = MESSAGE_CHARS + 100  # One that was cut to the limit has a marker more.


class Batch:
    """Checked rows, in the store's own terms. *project_of* gives the project of a folder that a note names."""

    def __init__(self, given: list[dict[str, Any]], project_of: Callable[[str], str]) -> None:
        self.tombstones: list[Tombstone] = []
        self.sessions: dict[int, SessionRow] = {}
        self.memories: list[tuple[list[Revision], list[Citation]]] = []
        self.notes: list[tuple[list[Revision], int]] = []
        """With the time by which tombstones judge each."""
        self.records: list[rows.HoldingRow] = []
        self.refused: list[Refusal] = []
        self._project_of = project_of
        self._absent: set[int] = set()
        for number, raw in enumerate(given):
            try:
                self._take(msgspec.convert(raw, rows.AnyRow))
            except (ValueError, Invalid, msgspec.ValidationError, RecursionError) as error:
                self.refused.append(Refusal(row=number, reason=str(error).replace("`$.", "`")[:200]))

    def store(self, store: LocalStore) -> tuple[int, int]:
        """Return how many messages and memories are new. The tombstones must be in force already."""
        db, repository = store.db, store.repository
        with repository.frozen() as memories:
            before = session_reads.counts(db)[1], len(memories.by_id)
            rows = store.intake.admit(self.sessions.values(), Route.IMPORT)
            by_id = {row.id: row for row in rows}
            for stored in session_reads.sessions_by_id(db, by_id):  # What this machine knows is at least as new.
                row = by_id[stored.id]
                row.title, row.path = stored.title or row.title, stored.path or row.path
                row.project, row.cwd = stored.project or row.project, stored.cwd or row.cwd
                row.actor, row.speaker = stored.actor, stored.speaker
            store.intake.store([rows], Route.IMPORT)
            present = {*message_reads.keys_of(db, {each.message for _, cited in self.memories for each in cited})}
            with db.read() as sql:
                too_old = retention.cutoffs(sql).conversation
                self._absent |= {c.message for _, cited in self.memories for c in cited if c.time < too_old}
                present |= self._absent - {each.target for each in tombstones.with_targets(sql, self._absent)}
            with repository.transaction() as transaction:
                for revisions, citations in self.memories:
                    _add_memory(transaction, revisions, [each for each in citations if each.message in present])
                for revisions, time in self.notes:
                    _add_note(transaction, revisions, time)
            store.forgetter.erase_late_arrivals(self._of_forgotten_statements(memories))
            return session_reads.counts(db)[1] - before[0], max(0, len(memories.by_id) - before[1])

    def _of_forgotten_statements(self, memories: MemorySet) -> list[Citation]:
        """Imported messages are not distilled, so only their memories tell that they make a forgotten statement."""
        buried = []
        for revisions, citations in self.memories:
            for revision in revisions:
                until = statement_until(memories.tombstones, revision) if revision.origin == "distilled" else -1
                buried += [each for each in citations if each.basis == revision.basis and each.time <= until]
        return [each for each in buried if not any(c.quote == each.quote for _, c in memories.citing(each.message))]

    def _take(self, row: rows.AnyRow) -> None:
        match row:
            case rows.TombstoneRow():
                digest = int(row.digest, 16)
                if digest >= 2**63 or (row.kind in tombstones.OF_TEXTS and not (0 < digest <= MAX_BYTES and row.proof)):
                    raise Invalid("This tombstone is damaged.")
                self.tombstones.append(Tombstone(row.kind, int(row.target, 16), _time(row.until), digest, row.proof))
            case rows.SessionLine():
                session = SessionRow(int(row.id, 16), clean(row.native_id), clean(row.agent), clean(row.actor), [])
                session.project, session.cwd, session.path = map(_name, (row.project, row.cwd, row.path))
                session.title, session.parent = row.title and sanitize(row.title), int(row.parent or "0", 16)
                session.speaker, session.folder_hint = row.speaker or _speaker(row), _name(row.folder_hint)
                self.sessions.setdefault(session.id, session)
            case rows.MessageLine():
                if int(row.session, 16) not in self.sessions:
                    raise Invalid("The row of this message's session must come before it.")
                session = self.sessions[int(row.session, 16)]
                session.messages.append(_message(row))
                if row.scripted and session.speaker == "assumed":
                    session.speaker = "unknown"
            case rows.MemoryRow():
                cited = [
                    Citation(int(c.basis, 16), int(c.message, 16), _time(c.time), sanitize(c.quote), c.scripted)
                    for c in row.citations
                ]
                self._absent |= {int(c.message, 16) for c in row.citations if c.absent}
                self.memories.append(([_revision(row, each) for each in row.revisions], cited))
            case rows.HoldingRow():
                _time(row.updated)
                names = (row.actor, row.agent, row.space, row.key, row.name, row.session, row.project)
                if any(name and clean(name) != unicodedata.normalize("NFC", name) for name in names):
                    raise Invalid("A name in this record holds a control character.")
                self.records.append(row)
            case rows.NoteRow():
                self._take_note(row)

    def _take_note(self, row: rows.NoteRow) -> None:
        """Its ids come from its key or first text, so that the same file gives the same memory again."""
        actor, project = clean(row.actor or OWNER), self._project_of(clean(row.project)) if row.project else None
        revisions, now = list[Revision](), times.now()
        memory = make_id("note", actor, project or "", row.key or memory_text(row.values[0].text))
        for value in row.values:
            parents = as_parents([each.id for each in revisions[-1:]])
            id, time = (
                make_id(str(memory), parents, text := memory_text(value.text)),
                times.parse_timestamp(value.time) or now,
            )
            standing = BY_PERSON if row.origin == "person" else BY_AGENT
            revisions.append(
                Revision(
                    id,
                    memory,
                    id,
                    parents,
                    actor,
                    project,
                    row.kind,
                    text,
                    row.state,
                    row.pinned,
                    row.origin,
                    standing,
                    time,
                    time,
                )
            )
        self.notes.append((revisions, times.parse_timestamp(row.values[-1].time) or 0))


def _add_memory(transaction: MemoryTransaction, revisions: list[Revision], citations: list[Citation]) -> None:
    """What was distilled needs its evidence, which is absent only if it has been forgotten."""
    supported = {each.basis for each in citations} | {each.id for each in revisions if each.standing != BY_DISTILLER}
    kept = [each for each in revisions if each.basis in supported and not transaction.is_forgotten(each, each.time)]
    if revisions[-1] not in kept and revisions[0].memory not in transaction.by_id:
        return  # Its older values must not become current.
    distilled = any(each.origin == "distilled" for each in revisions)
    for revision in kept:
        cited = [each for each in citations if each.basis == revision.basis]
        # This machine may have distilled the same message itself, and filed the statement under another memory.
        twins = [
            (m, c) for each in cited for m, c in transaction.citing(each.message) if distilled and c.quote == each.quote
        ]
        for memory, citation in twins:
            if memory.id != revision.memory and citation.basis in memory.revisions and consolidate.is_untouched(memory):
                transaction.delete(memory, [memory.revisions[citation.basis]])
        if not any(memory.id != revision.memory and revision.id in memory.revisions for memory, _ in twins):
            transaction.add(revision, cited)


def _add_note(transaction: MemoryTransaction, revisions: list[Revision], time: int) -> None:
    last = revisions[-1]
    if _is_forgotten(transaction, last, time) or time <= statement_until(transaction.tombstones, last):
        return
    if last.memory in transaction.by_id or not consolidate.has_text(transaction, last):
        for revision in revisions:
            if not _is_forgotten(transaction, revision, time):
                transaction.add(revision)


def _is_forgotten(transaction: MemoryTransaction, revision: Revision, time: int) -> bool:
    """A note with no date may be old, so a forgotten string covers it. A forgotten project covers only those it had."""
    return transaction.is_forgotten(revision, time or revision.time) or transaction.tombstones.cover_text(
        revision.text, time
    )


def _speaker(row: rows.SessionLine) -> Speaker:
    """Tell who spoke in a session whose row does not say. One with no file was saved by a caller, for its actor."""
    return "assumed" if row.actor == OWNER and row.path else "named"


def _message(row: rows.MessageLine) -> MessageRow:
    if not (text := sanitize(row.text, _LONGEST_MESSAGE)):
        raise Invalid("A message needs a text.")
    return MessageRow(
        int(row.id, 16),
        row.role,
        _time(row.time),
        text,
        _name(row.native_id),
        row.part,
        copy=True,
        scripted=row.scripted,
        tool=_name(row.tool),
        call=_name(row.call),
        detail=redacted_detail(row.detail, row.text, text),
        settled=True,
        inherited=row.inherited,
        folders=_name(row.folders),
        earlier_digests=earlier_digests(row.role, row.text, text, _LONGEST_MESSAGE),
    )


def _revision(memory: rows.MemoryRow, row: rows.RevisionLine) -> Revision:
    return Revision(
        int(row.id, 16),
        int(memory.id, 16),
        int(row.basis, 16),
        " ".join(row.parents),
        clean(memory.actor),
        _name(row.project),
        row.kind,
        memory_text(row.text),
        row.state,
        row.pinned,
        row.origin,
        row.standing,
        _time(row.time),
        _time(row.written),
        row.change,
        sanitize(row.instead_of),
        _name(row.written_in),
        row.confined,
    )


def _name(name: str | None) -> str | None:
    return name and clean(name)


def _time(text: str) -> int:
    if (time := times.parse_timestamp(text)) is None:
        raise Invalid(f"{text[:40]!r} is not an ISO 8601 time.")
    return time
