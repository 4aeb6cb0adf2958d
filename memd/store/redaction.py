"""Redact secrets from messages and titles that were stored under earlier redaction rules.

Ids and versions stay as they are. A changed row gets a new seq, the rising number by which indexes find changes. A key
is this store's number for a session or message.
"""

import json

from msgspec.structs import replace

from memd.store import marks
from memd.store.counters import Counters
from memd.store.database import Database
from memd.store.marks import Mark
from memd.store.queries import insert, query_in, records, records_in
from memd.store.rows import StoredMessage, StoredSession, digest_of, new_compressor, pack
from memd.store.sql import Sql
from memd.text.redact import MARKER, redact
from memd.text.titles import title_of

FOUND_SOME = 0
"""The value of `Mark.REDACTION_GENERATION` while the work is under way and has changed something."""


def redact_messages(db: Database, first_key: int, last_key: int) -> None:
    """Redact the messages in a range of keys, and the openings (stand-in titles) that sessions took from them."""
    with db.write_lock():
        with db.read() as sql:
            stored = records(sql, StoredMessage, f"messages WHERE key BETWEEN {first_key:d} AND {last_key:d}")
            distilled_seq = marks.read(sql)[Mark.DISTILLED_SEQ]
        changed = []
        for message in stored:
            if redacted := _redact_message(message, distilled_seq):
                changed.append(redacted)
        if not changed:
            return
        openings = {message.key: title_of(message.role, message.text) for message in changed}
        with db.write() as (sql, counters):
            query_in(sql, "DELETE FROM messages WHERE key IN ({})", [message.key for message in changed])
            insert(sql, "messages", changed, counters)
            sessions = records_in(sql, StoredSession, "sessions WHERE opener IN ({})", openings)
            for session in sessions:
                session.opening = openings[session.opener]
            _replace_sessions(sql, counters, sessions)
            marks.update(sql, {Mark.REDACTION_GENERATION: FOUND_SOME})


def redact_titles(db: Database) -> None:
    """Redact the title of every session."""
    with db.write() as (sql, counters):
        changed = []
        for session in records(sql, StoredSession, "sessions WHERE title IS NOT NULL"):
            title = redact(session.title or "")
            if title != session.title:
                changed.append(replace(session, title=title))
        if changed:
            _replace_sessions(sql, counters, changed)
            marks.update(sql, {Mark.REDACTION_GENERATION: FOUND_SOME})


def redacted_detail(detail: str | None, before: str, after: str) -> str | None:
    """Return a tool call's JSON *detail* without the secrets that the call's text lost from *before* to *after*."""

    def redact_value(value: object) -> object:
        if isinstance(value, dict):
            return {name: redact_value(item) for name, item in value.items()}
        if isinstance(value, list):
            return [redact_value(item) for item in value]
        if not isinstance(value, str) or value in after or value not in before:
            return value
        # Without the text around it, the rules may not recognise the secret. Then the whole value goes.
        redacted = redact(value)
        return redacted if redacted in after else MARKER

    if not detail:
        return detail
    return json.dumps(redact_value(json.loads(detail)))


def _redact_message(message: StoredMessage, distilled_seq: int) -> StoredMessage | None:
    """Return the message as it is to be stored, or None if it holds no secret."""
    before = message.text
    after = redact(before)
    branch = message.branch and redact(message.branch)
    if after == before and branch == message.branch:
        return None
    raw = after.encode()
    return replace(
        message,
        digest=digest_of(message.role, raw),
        detail=redacted_detail(message.detail, before, after),
        settled=message.settled or message.seq <= distilled_seq,  # If already distilled, the distiller skips it.
        branch=branch,
        length=len(after),
        body=pack(raw, new_compressor()),
    )


def _replace_sessions(sql: Sql, counters: Counters, sessions: list[StoredSession]) -> None:
    query_in(sql, "DELETE FROM sessions WHERE key IN ({})", [session.key for session in sessions])
    insert(sql, "sessions", sessions, counters)
