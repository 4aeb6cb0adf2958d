"""Apply today's redaction rules to texts that were stored under earlier ones. Ids and versions stay as they are."""

import json

import zstandard
from msgspec.structs import replace

from memd.store.database import Counters, Database, Sql, columns_of, insert, query_in, row
from memd.store.rows import TITLE_CHARS, StoredMessage, StoredSession, digest_of, pack
from memd.text.clean import one_line
from memd.text.redact import MARKER, redact

FOUND_SOME = 0
"""The mark `redacted` has this value while the work is under way and has changed something."""


def messages(db: Database, first_key: int, last_key: int) -> None:
    """Redact the messages in a range of keys, and the openings of the sessions that they name."""
    with db.write_lock():
        with db.read() as sql:
            query = f"SELECT {columns_of(StoredMessage)} FROM messages WHERE key BETWEEN {first_key:d} AND {last_key:d}"
            stored = [StoredMessage(*each) for each in sql.execute(query).fetchall()]
            (distilled,) = row(sql, "SELECT seq FROM marks WHERE name = 'distilled'")
        changed = [new for message in stored if (new := _redacted(message, distilled))]
        if not changed:
            return
        with db.write() as (sql, counters):
            query_in(sql, "DELETE FROM messages WHERE key IN ({})", [message.key for message in changed])
            insert(sql, "messages", changed, counters)
            openings = {message.key: one_line(message.text, TITLE_CHARS) for message in changed}
            named = query_in(sql, f"SELECT {columns_of(StoredSession)} FROM sessions WHERE opener IN ({{}})", openings)
            sessions = [StoredSession(*each) for each in named]
            _save(sql, counters, [replace(session, opening=openings[session.opener]) for session in sessions])
            sql.execute(f"UPDATE marks SET seq = {FOUND_SOME} WHERE name = 'redacted'")


def titles(db: Database) -> None:
    with db.write() as (sql, counters):
        titled = sql.execute(f"SELECT {columns_of(StoredSession)} FROM sessions WHERE title IS NOT NULL").fetchall()
        changed = []
        for session in (StoredSession(*each) for each in titled):
            if (title := redact(session.title or "")) != session.title:
                changed.append(replace(session, title=title))
        if changed:
            _save(sql, counters, changed)
            sql.execute(f"UPDATE marks SET seq = {FOUND_SOME} WHERE name = 'redacted'")


def redacted_detail(detail: str | None, before: str, after: str) -> str | None:
    """Return a call's detail without the pieces that its text has lost."""

    def kept(value: object) -> object:
        if isinstance(value, dict):
            return {name: kept(item) for name, item in value.items()}
        if isinstance(value, list):
            return list(map(kept, value))
        if not isinstance(value, str) or value in after or value not in before:
            return value
        return redact(value) if redact(value) in after else MARKER

    return detail and json.dumps(kept(json.loads(detail)))


def _redacted(message: StoredMessage, distilled: int) -> StoredMessage | None:
    """Return the message as it is to be stored, or None if it holds no secret."""
    before = message.text
    after = redact(before)
    if after == before:
        return None
    raw = after.encode()
    return replace(
        message,
        digest=digest_of(message.role, raw),
        detail=redacted_detail(message.detail, before, after),
        settled=message.settled or message.seq <= distilled,  # Its new seq must not have it distilled twice.
        length=len(after),
        body=pack(raw, zstandard.ZstdCompressor(level=1)),
    )


def _save(sql: Sql, counters: Counters, sessions: list[StoredSession]) -> None:
    query_in(sql, "DELETE FROM sessions WHERE key IN ({})", [session.key for session in sessions])
    insert(sql, "sessions", sessions, counters)
