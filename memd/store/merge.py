"""Merge arriving sessions and messages into the stored ones: add what is new, and replace what has changed.

A key is this store's number for a session or message. A place is a row that says that a session holds a message. Each
row that changes gets a new seq, by which the indexes, the distiller and the peers find it.

A peer is another machine that this one syncs with. A fork is a session that began as a copy of another. A session's
actor is the person whose session it is, and its speaker says how sure memd is of that. Its opener is the message whose
words, the opening, stand in for a missing title.

The first import of a history passes all its messages through here, so rows are changed in memory and written in bulk.
"""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from memd.model.messages import SPEAKERS, TAKEN_BACK, MessageRow, SessionRow
from memd.runtime.worker import gil_turn
from memd.store import checkouts, marks, openers
from memd.store.counters import Counters
from memd.store.marks import Mark
from memd.store.queries import insert, query_in, records_in, values_in
from memd.store.rows import (
    Place,
    StoredMessage,
    StoredSession,
    best_possible_rank,
    copied_fields,
    digest_of,
    new_compressor,
    opener_rank,
    pack,
)
from memd.store.sql import Sql
from memd.text.titles import title_of


class _KnownMessage(Struct, gc=False):
    """What is needed of a stored message to decide whether an arriving one replaces it."""

    id: int
    key: int
    version: int
    role: str
    digest: int
    time: int
    folders: str | None
    detail: str | None
    branch: str | None


class _Metadata(NamedTuple):
    """The fields whose changes a session's `edition` counts. Between equal editions, the greater tuple wins."""

    title: str
    cwd: str
    parent: int
    speaker_rank: int
    actor: str


def merge_rows(sql: Sql, counters: Counters, rows: Sequence[SessionRow]) -> dict[int, StoredSession]:
    """Store *rows* as part of a transaction, and return their sessions by id. Rows with nothing new change nothing."""
    merge = _Merge(sql, counters, rows)
    with gil_turn():
        for row in rows:
            merge.add(row)
    return merge.save()


class _Merge:
    """The stored rows that a batch touches, and the changes to them that are yet to be written."""

    def __init__(self, sql: Sql, counters: Counters, rows: Sequence[SessionRow]) -> None:
        self._sql = sql
        self._counters = counters
        self._first_new_key = counters.message + 1
        self._compressor = new_compressor()

        self._sessions: dict[int, StoredSession] = {}
        """By id, the sessions as they will be stored."""
        self._sessions_before: dict[int, StoredSession] = {}
        """By id, those that are stored already, as they are stored."""
        self._load_sessions("id", {row.id for row in rows})

        ids = {message.id for row in rows for message in row.messages}
        stored = records_in(sql, _KnownMessage, "messages WHERE id IN ({})", ids)
        self._known = {known.id: known for known in stored}
        keys = [known.key for known in stored]
        places = query_in(sql, "SELECT session, message, inherited FROM places WHERE message IN ({})", keys)
        self._is_inherited = {(session, message): inherited for session, message, inherited in places}
        """For each known place, by the keys of its session and message, whether a fork only copied the message."""

        self._changed_messages: dict[int, StoredMessage] = {}
        """By key, the messages that are new or replace stored ones."""
        self._new_places: list[Place] = []
        self._newly_inherited: dict[int, list[int]] = {}
        """By a session's key, the keys of its stored messages that turn out to be a fork's copies."""
        self._corrected: set[int] = set()
        """The keys of the stored messages that turn out to have another role, or an earlier time."""
        self._has_replaced_prompt = False
        """Whether a stored prompt's text was changed, as by a framework's guardrail. The old text must be purged.

        Replies and tool results do not count, since they also change by streaming.
        """

    def add(self, row: SessionRow) -> None:
        """Merge one session and its messages in memory."""
        session = self._sessions.get(row.id)
        if not session:
            if not row.messages and not row.title:
                return
            session = self._new_session(row)
        _update_metadata(session, row)
        new_times = []
        for message in row.messages:
            known = self._merge_message(message)
            if self._add_place(session, message, known.key):
                new_times.append(message.time)
        if new_times:
            session.started = min(session.started, *new_times) if session.messages else min(new_times)
            session.updated = max(session.updated, *new_times)
            session.messages += len(new_times)
        if row.taken_back:
            self._take_back(set(row.taken_back))

    def save(self) -> dict[int, StoredSession]:
        """Write all changes, and return the sessions by id."""
        for id, before in self._sessions_before.items():
            if _has_new_speaker(before, self._sessions[id]):
                self._distill_prompts_again(self._sessions[id])
        replaced_keys = [key for key in self._changed_messages if key < self._first_new_key]
        self._update_openings(replaced_keys)

        sql = self._sql
        query_in(sql, "DELETE FROM messages WHERE key IN ({})", replaced_keys)
        insert(sql, "messages", self._changed_messages.values())
        for session_key, keys in self._newly_inherited.items():
            update = f"UPDATE places SET inherited = true WHERE session = {session_key:d} AND message IN ({{}})"
            query_in(sql, update, keys)
        insert(sql, "places", self._new_places)
        if self._corrected:
            self._renew_corrected_sessions()

        changed = [session for id, session in self._sessions.items() if session != self._sessions_before.get(id)]
        joins = checkouts.joins(sql) if changed else {}
        for session in changed:
            checkouts.place(session, joins)
            session.seq = self._counters.next_seq()
        replaced_ids = [session.id for session in changed if session.id in self._sessions_before]
        query_in(sql, "DELETE FROM sessions WHERE id IN ({})", replaced_ids)
        insert(sql, "sessions", changed)
        if self._has_replaced_prompt:
            marks.update(sql, {Mark.REPLACED_SEQ: self._counters.seq})
        return self._sessions

    def _load_sessions(self, column: str, numbers: set[int]) -> None:
        """Add the stored sessions whose *column* has one of these values, unless they are loaded already."""
        for session in records_in(self._sql, StoredSession, f"sessions WHERE {column} IN ({{}})", numbers):
            if session.id not in self._sessions:
                self._sessions[session.id] = session
                self._sessions_before[session.id] = replace(session)

    def _new_session(self, row: SessionRow) -> StoredSession:
        self._counters.session += 1
        session = StoredSession(
            key=self._counters.session,
            seq=0,
            id=row.id,
            native_id=row.native_id,
            agent=row.agent,
            actor=row.actor,
            machine=row.machine,
        )
        self._sessions[row.id] = session
        return session

    def _merge_message(self, message: MessageRow) -> _KnownMessage:
        """Queue a message for writing if it is new or replaces the stored one. Return what is then known of it."""
        raw = message.text.encode()
        digest = digest_of(message.role, raw)
        known = self._known.get(message.id)
        if not known:
            known = self._new_message(message, digest)
        elif not self._take_newer_version(known, message, digest):
            return known
        stored = StoredMessage(  # type: ignore[misc]  # mypy cannot count the copied fields.
            *copied_fields(message),
            key=known.key,
            seq=self._counters.next_seq(),
            version=known.version,
            digest=digest,
            time=known.time,
            length=len(message.text),
            body=pack(raw, self._compressor),
            folders=message.folders or known.folders,
            branch=known.branch,
        )
        stored.detail = known.detail
        self._changed_messages[known.key] = stored
        return known

    def _new_message(self, message: MessageRow, digest: int) -> _KnownMessage:
        self._counters.message += 1
        version = message.version
        if version is None:
            version = 0 if message.copy else 1  # 0 marks a second-hand record, which the original will replace.
        known = _KnownMessage(
            id=message.id,
            key=self._counters.message,
            version=version,
            role=message.role,
            digest=digest,
            time=message.time,
            folders=message.folders,
            detail=message.detail,
            branch=message.branch,
        )
        self._known[message.id] = known
        return known

    def _take_newer_version(self, known: _KnownMessage, message: MessageRow, digest: int) -> bool:
        """If *message* is to replace the known one, update *known* to match and return True."""
        is_changed_prompt = known.digest != digest and message.role == "user"
        role_and_time = (known.role, known.time)
        if message.version is not None:  # It comes from a peer.
            if (message.version, digest) <= (known.version, known.digest):
                return False
            self._has_replaced_prompt |= is_changed_prompt
            known.version = message.version
            known.time = message.time
            known.detail = message.detail
            known.branch = message.branch
        else:
            is_first_hand = known.version > 0
            is_backdated = message.inherited and message.time < known.time  # It had the time when it was copied.
            is_unchanged = known.digest == digest and not is_backdated and not _says_more(message, known)
            if message.copy or (is_first_hand and is_unchanged):
                return False
            was_stored = known.key < self._first_new_key
            self._has_replaced_prompt |= is_changed_prompt and was_stored and not message.settled
            known.version += 1
            if is_backdated or not is_first_hand:
                known.time = message.time
            if message.detail or known.digest != digest or not is_first_hand:
                known.detail = message.detail
            known.branch = known.branch or message.branch
        known.digest = digest
        known.role = message.role
        if known.version > 1 and known.key < self._first_new_key and (known.role, known.time) != role_and_time:
            self._corrected.add(known.key)
        return True

    def _add_place(self, session: StoredSession, message: MessageRow, key: int) -> bool:
        """Record that the session holds the message with *key*. Return whether the message is new to the session."""
        place = (session.key, key)
        if place in self._is_inherited:
            if message.inherited and not self._is_inherited[place] and key < self._first_new_key:
                self._newly_inherited.setdefault(session.key, []).append(key)
            return False
        self._is_inherited[place] = message.inherited
        seq = self._counters.next_seq()
        self._new_places.append(
            Place(seq=seq, session=session.key, message=key, part=message.part, inherited=message.inherited)
        )
        # The lowest rank wins, so most messages need not be read.
        may_win = not session.opener or best_possible_rank(message.role, message.time) < session.opener_rank
        if may_win and not message.tool:
            self._consider_as_opener(session, message, key)
        return True

    def _consider_as_opener(self, session: StoredSession, message: MessageRow, key: int) -> None:
        """Let the message name the session, if it does so better than the message that names it so far."""
        rank = opener_rank(message.role, message.text, message.time)
        if rank is None or (session.opener and rank >= session.opener_rank):
            return
        session.opener = key
        session.opener_rank = rank
        if key in self._changed_messages:
            return  # `save` takes the opening from the message's final text.
        text = message.text
        if message.copy:  # A second-hand record may hold text that the original has since replaced.
            (stored,) = records_in(self._sql, StoredMessage, "messages WHERE key IN ({})", [key])
            text = stored.text
        session.opening = title_of(message.role, text)

    def _update_openings(self, replaced_keys: list[int]) -> None:
        """Renew the opening of each session, also outside the batch, that is named by a new or changed message."""
        self._load_sessions("opener", set(replaced_keys))
        for session in self._sessions.values():
            if opener := self._changed_messages.get(session.opener):
                session.opening = title_of(opener.role, opener.text)

    def _renew_corrected_sessions(self) -> None:
        """Work out anew the opener and the times of each session with a corrected message, once that is written."""
        holders = set(values_in(self._sql, "SELECT session FROM places WHERE message IN ({})", self._corrected))
        self._load_sessions("key", holders)
        by_key = {session.key: session for session in self._sessions.values() if session.key in holders}
        openers.choose(self._sql, list(by_key.values()))
        query = """SELECT session, min(time), max(time) FROM places JOIN messages ON message = key
                   WHERE session IN ({}) GROUP BY session"""
        for key, started, updated in query_in(self._sql, query, holders):
            by_key[key].started = started
            by_key[key].updated = updated

    def _take_back(self, ids: set[int]) -> None:
        """Mark prompts as undone, so that the distiller withdraws what it made of them."""
        stored = records_in(self._sql, StoredMessage, "messages WHERE id IN ({})", ids)
        by_key = {message.key: message for message in stored}
        by_key |= {key: message for key, message in self._changed_messages.items() if message.id in ids}
        for message in by_key.values():
            if message.role == "user" and message.detail != TAKEN_BACK:
                message.detail = TAKEN_BACK
                self._distill_again(message)

    def _distill_prompts_again(self, session: StoredSession) -> None:
        prompts = "messages WHERE role = 'user' AND key IN (SELECT message FROM places WHERE session IN ({}))"
        for stored in records_in(self._sql, StoredMessage, prompts, [session.key]):
            self._distill_again(self._changed_messages.get(stored.key, stored))

    def _distill_again(self, message: StoredMessage) -> None:
        """Queue a message for writing as a changed one, which the distiller will read again."""
        message.seq = self._counters.next_seq()
        message.version = max(message.version, 1) + 1
        message.settled = False
        self._changed_messages[message.key] = message


def _says_more(message: MessageRow, known: _KnownMessage) -> bool:
    """Whether a record with the stored text adds something to it, as when a newer source reads a file again.

    A stored branch stays, since a fork writes its own branch on the messages that it copies.
    """
    if message.branch and not known.branch:
        return True
    return message.folders not in (None, known.folders) or message.detail not in (None, known.detail)


def _update_metadata(session: StoredSession, row: SessionRow) -> None:
    """Copy what *row* says about a session to the stored one, unless it is a peer's outdated edition."""
    before = _metadata(session)
    if row.edition is not None and (row.edition, _metadata(row)) < (session.edition, before):
        return
    # An unchanged folder keeps its project, since a Git worktree may be gone when a transcript is read again.
    if row.cwd != session.cwd or not session.project:
        if row.project and row.cwd:  # What was known of the old folder says nothing of the new one.
            session.checkout = None
            session.origin_remote = session.upstream_remote = 0
        session.project = row.project or session.project
        session.cwd = row.cwd or session.cwd
    session.title = row.title or session.title
    session.parent = row.parent or session.parent
    session.folder_hint = None if session.cwd else row.folder_hint or session.folder_hint
    session.speaker = max(session.speaker, row.speaker, key=SPEAKERS.index)
    if row.speaker == "named":
        session.actor = row.actor
    if row.edition is not None:
        session.edition = row.edition
    elif _metadata(session) != before:
        session.edition += 1
    if row.path:  # This machine has the transcript, so the session is its own.
        session.path = row.path
        session.machine = None


def _metadata(session: StoredSession | SessionRow) -> _Metadata:
    return _Metadata(
        title=session.title or "",
        cwd=session.cwd or "",
        parent=session.parent or 0,
        speaker_rank=SPEAKERS.index(session.speaker),
        actor=session.actor,
    )


def _has_new_speaker(before: StoredSession, after: StoredSession) -> bool:
    """Whether a session of this machine has changed its actor, or had an unknown speaker who has now been named."""
    was_named = before.speaker == "unknown" and after.speaker == "named"
    return not after.machine and (was_named or after.actor != before.actor)
