"""The one way in which sessions, messages, memories, records and tombstones are written."""

from collections.abc import Mapping, Sequence

import msgspec
import zstandard
from msgspec import Struct

from memd.model.cursor import Cursor
from memd.model.messages import SPEAKERS, TAKEN_BACK, MessageRow, SessionRow
from memd.runtime.worker import floor
from memd.store import erase, file_cursors, memory_rows, raw_entries, retention, tombstone_clock, tombstones
from memd.store.database import Counters, Database, Sql, columns_of, insert, query_in
from memd.store.erase import Erasure
from memd.store.memory_rows import MemoryChanges
from memd.store.rows import TITLE_CHARS, Place, StoredMessage, StoredSession, digest_of, opener_rank, pack
from memd.text.clean import one_line


class _Known(Struct, gc=False):
    key: int
    version: int
    digest: int
    time: int
    folders: str | None


def apply(
    db: Database,
    rows: Sequence[SessionRow] = (),
    cursors: Mapping[str, Cursor | None] | None = None,
    *,
    changes: MemoryChanges | None = None,
    erasure: Erasure | None = None,
    held: Sequence[raw_entries.EntryChange] = (),
    voids: Sequence[raw_entries.DeletedRange] = (),
) -> None:
    """Store *rows*, less what is forgotten or too old, with their files' cursors. Doing it again changes nothing."""
    if rows and not erasure:
        tombstone_clock.date_back(db)
    with db.write() as (sql, counters):
        if erasure:
            erase.carry_out(sql, counters, erasure)
        if rows := tombstones.admit(sql, counters, retention.young(sql, rows), erasing=bool(erasure)):
            merge = _Merge(sql, counters, rows)
            with floor():
                for row in rows:
                    merge.add(row)
            merge.save()
        raw_entries.void(sql, counters, voids)
        raw_entries.save(sql, counters, held)
        if changes:
            memory_rows.save(sql, counters, changes)
        file_cursors.save_cursors(sql, cursors or {})


def _describe(session: StoredSession, row: SessionRow) -> None:
    def described(each: StoredSession | SessionRow) -> tuple[str, str, int, int, str]:
        return each.title or "", each.cwd or "", each.parent or 0, SPEAKERS.index(each.speaker), each.actor

    before = described(session)
    if row.edition is not None and (row.edition, described(row)) < (session.edition, before):
        return
    if row.cwd != session.cwd or not session.project:  # A worktree may be gone by the time of a second reading.
        session.project, session.cwd = row.project or session.project, row.cwd or session.cwd
    session.title = row.title or session.title
    session.parent = row.parent or session.parent
    session.folder_hint = None if session.cwd else row.folder_hint or session.folder_hint
    session.speaker = max(session.speaker, row.speaker, key=SPEAKERS.index)
    if row.speaker == "named":
        session.actor = row.actor
    session.edition = session.edition + (described(session) != before) if row.edition is None else row.edition
    if row.path:
        session.path, session.machine = row.path, None


class _Merge:
    """The stored rows that a batch touches, changed in memory and then written in bulk."""

    def __init__(self, sql: Sql, counters: Counters, rows: Sequence[SessionRow]) -> None:
        self.sql, self.counters = sql, counters
        self.first_new_key = counters.message + 1
        self.compressor = zstandard.ZstdCompressor(level=1)
        self.sessions: dict[int, StoredSession] = {}
        self.before: dict[int, StoredSession] = {}
        self._load_sessions("id", {row.id for row in rows})
        ids = {message.id for row in rows for message in row.messages}
        found = query_in(sql, f"SELECT id, {columns_of(_Known)} FROM messages WHERE id IN ({{}})", ids)
        self.known = {id: _Known(*rest) for id, *rest in found}
        keys = [known.key for known in self.known.values()]
        found = query_in(sql, "SELECT session, message, inherited FROM places WHERE message IN ({})", keys)
        self.placed = {(session, message): inherited for session, message, inherited in found}
        """Whether each place is inherited."""
        self.newly_inherited: dict[int, list[int]] = {}
        """By session, the keys of the stored messages that turn out to be a fork's copies."""
        self.messages: dict[int, StoredMessage] = {}
        self.places: list[Place] = []
        self.withdrawn = False
        """Whether a stored prompt was changed, as a guardrail does. Replies and results also change by streaming."""

    def add(self, row: SessionRow) -> None:
        session = self.sessions.get(row.id)
        if not session:
            if not row.messages and not row.title:
                return
            self.counters.session += 1
            session = StoredSession(self.counters.session, 0, row.id, row.native_id, row.agent, row.actor)
            self.sessions[row.id], session.machine = session, row.machine
        _describe(session, row)
        moments = [message.time for message in row.messages if self._place(session, message, self._store(message))]
        if moments:
            session.started = min(session.started, *moments) if session.messages else min(moments)
            session.updated = max(session.updated, *moments)
            session.messages += len(moments)
        if row.taken_back:
            self._take_back(set(row.taken_back))

    def save(self) -> None:
        for id, before in self.before.items():
            session = self.sessions[id]
            is_named_now = (before.speaker, session.speaker) == ("unknown", "named")
            if not session.machine and (is_named_now or session.actor != before.actor):
                self._distil_again(session)
        replaced = [key for key in self.messages if key < self.first_new_key]
        self._load_sessions("opener", set(replaced))
        for session in self.sessions.values():
            if opener := self.messages.get(session.opener):
                session.opening = one_line(opener.text, TITLE_CHARS)
        changed = [session for session in self.sessions.values() if session != self.before.get(session.id)]
        for session in changed:
            session.seq = self._stamp()
        query_in(self.sql, "DELETE FROM messages WHERE key IN ({})", replaced)
        query_in(self.sql, "DELETE FROM sessions WHERE id IN ({})", [s.id for s in changed if s.id in self.before])
        insert(self.sql, "messages", self.messages.values())
        if self.withdrawn:
            self.sql.execute(f"UPDATE marks SET seq = {self.counters.seq:d} WHERE name = 'replaced'")
        for session_key, keys in self.newly_inherited.items():
            update = f"UPDATE places SET inherited = true WHERE session = {session_key:d} AND message IN ({{}})"
            query_in(self.sql, update, keys)
        insert(self.sql, "places", self.places)
        insert(self.sql, "sessions", changed)

    def _distil_again(self, session: StoredSession) -> None:
        """Stamp a session's prompts anew, since whose they are has changed."""
        prompts = f"role = 'user' AND key IN (SELECT message FROM places WHERE session = {session.key:d})"
        for found in self.sql.execute(f"SELECT {columns_of(StoredMessage)} FROM messages WHERE {prompts}").fetchall():
            message = self.messages.setdefault(found[0], StoredMessage(*found))
            message.seq, message.version, message.settled = self._stamp(), max(message.version, 1) + 1, False

    def _take_back(self, ids: set[int]) -> None:
        """Mark prompts as undone and stamp them anew, so that the distiller withdraws what it made of them."""
        stored = query_in(self.sql, f"SELECT {columns_of(StoredMessage)} FROM messages WHERE id IN ({{}})", ids)
        named = {found[0]: StoredMessage(*found) for found in stored}
        named |= {key: message for key, message in self.messages.items() if message.id in ids}
        for key, message in named.items():
            if message.role == "user" and message.detail != TAKEN_BACK:
                message.detail, message.seq, message.settled = TAKEN_BACK, self._stamp(), False
                message.version = max(message.version, 1) + 1
                self.messages[key] = message

    def _store(self, message: MessageRow) -> _Known:
        raw = message.text.encode()
        digest = digest_of(message.role, raw)
        known, sent = self.known.get(message.id), message.version
        if not known:
            self.counters.message += 1
            version = int(not message.copy) if sent is None else sent
            known = self.known[message.id] = _Known(
                self.counters.message, version, digest, message.time, message.folders
            )
        elif sent is not None:
            if (sent, digest) <= (known.version, known.digest):
                return known
            self.withdrawn |= known.digest != digest and message.role == "user"
            known.version, known.digest, known.time = sent, digest, message.time
        elif message.copy or (known.version and known.digest == digest and message.folders in (None, known.folders)):
            return known
        else:
            reworded = known.digest != digest and known.key < self.first_new_key
            self.withdrawn |= reworded and message.role == "user" and not message.settled
            known.time = known.time if known.version else message.time
            known.version, known.digest = known.version + 1, digest
        self.messages[known.key] = StoredMessage(
            known.key,
            self._stamp(),
            message.id,
            message.native_id,
            known.version,
            digest,
            message.role,
            known.time,
            message.scripted,
            message.tool,
            message.call,
            message.detail,
            message.settled,
            len(message.text),
            pack(raw, self.compressor),
            message.folders or known.folders,
        )
        return known

    def _place(self, session: StoredSession, message: MessageRow, known: _Known) -> bool:
        """Return whether the message is new to the session."""
        if (place := (session.key, known.key)) in self.placed:
            if message.inherited and not self.placed[place] and known.key < self.first_new_key:
                self.newly_inherited.setdefault(session.key, []).append(known.key)
            return False
        self.placed[place] = message.inherited
        self.places.append(Place(self._stamp(), session.key, known.key, message.part, message.inherited))
        if message.role == "tool" or (session.opener and session.opener_rank <= message.time):  # No rank is less.
            return True
        if (rank := opener_rank(message.role, message.text, message.time)) < session.opener_rank or not session.opener:
            session.opener, session.opener_rank = known.key, rank
            if known.key not in self.messages:
                session.opening = (
                    one_line(message.text, TITLE_CHARS) if not message.copy else self._stored_opening(known)
                )
        return True

    def _stored_opening(self, known: _Known) -> str:
        """A copy may hold text that the original has since replaced."""
        (stored,) = query_in(
            self.sql, f"SELECT {columns_of(StoredMessage)} FROM messages WHERE key IN ({{}})", [known.key]
        )
        return one_line(StoredMessage(*stored).text, TITLE_CHARS)

    def _load_sessions(self, column: str, values: set[int]) -> None:
        for found in query_in(
            self.sql, f"SELECT {columns_of(StoredSession)} FROM sessions WHERE {column} IN ({{}})", values
        ):
            session = StoredSession(*found)
            if session.id not in self.sessions:
                self.sessions[session.id], self.before[session.id] = session, msgspec.structs.replace(session)

    def _stamp(self) -> int:
        self.counters.seq += 1
        return self.counters.seq
