"""Delete from the store what an `Erasure` lists, and store its tombstones, the records of what is forgotten.

Deleted text stays in the file's blocks until a later step, the purge, rewrites the file. A key is this store's number
for a session or message, and the table `places` says which sessions hold which messages.
"""

from collections.abc import Collection

from memd.model.tombstones import Tombstone
from memd.store import injections, marks, openers, raw_entries, tombstones
from memd.store.counters import Counters
from memd.store.erase import Erasure
from memd.store.marks import Mark
from memd.store.queries import insert, query_in, records_in, values_in
from memd.store.rows import StoredMessage, StoredSession
from memd.store.sql import Sql

_MESSAGES_OF_SESSIONS = "places JOIN messages ON message = key WHERE session IN ({})"


def execute(sql: Sql, counters: Counters, erasure: Erasure) -> None:
    """Carry out an erasure as part of a transaction, and record that a purge is due if any text was deleted."""
    tombstones.save(sql, counters, erasure.tombstones)
    message_keys = {message.key for message in erasure.messages}
    session_keys = set(values_in(sql, "SELECT DISTINCT session FROM places WHERE message IN ({})", message_keys))
    query_in(sql, "DELETE FROM places WHERE message IN ({})", message_keys)
    query_in(sql, "DELETE FROM messages WHERE key IN ({})", message_keys)
    for session_key, spared_keys in erasure.kept_elsewhere.items():
        query_in(sql, f"DELETE FROM places WHERE session = {session_key:d} AND message IN ({{}})", spared_keys)
    session_keys.update(erasure.kept_elsewhere, erasure.sessions_losing_title)
    _update_sessions(sql, counters, erasure, session_keys)
    _erase_branches(sql, counters, erasure.branches)
    raw_entries.save(sql, counters, erasure.entry_changes)
    injections.erase(sql, erasure.tombstones)
    if (
        erasure.needs_purge
        or erasure.entry_changes
        or erasure.messages
        or erasure.branches
        or erasure.kept_elsewhere
        or erasure.sessions_losing_title
    ):
        # If the daemon is killed before the purge, this mark makes it do the purge at its next start.
        marks.update(sql, {Mark.ERASED_SEQ: counters.next_seq()})


def _erase_branches(sql: Sql, counters: Counters, branches: list[str]) -> None:
    """Take the branch off the messages that have one of these. They get a new seq, by which the indexes notice."""
    if not branches:
        return
    found = sql.execute("SELECT key FROM messages WHERE branch IN (SELECT unnest(?))", [branches]).fetchall()
    keys = [key for (key,) in found]
    messages = records_in(sql, StoredMessage, "messages WHERE key IN ({})", keys)
    for message in messages:
        message.branch = None
    query_in(sql, "DELETE FROM messages WHERE key IN ({})", keys)
    insert(sql, "messages", messages, counters)


def _update_sessions(sql: Sql, counters: Counters, erasure: Erasure, keys: Collection[int]) -> None:
    """Bring the sessions that have lost something up to date, and delete those that are left empty."""
    erased = {message.key for message in erasure.messages}
    untitled = set(erasure.sessions_losing_title)
    sessions = records_in(sql, StoredSession, "sessions WHERE key IN ({})", keys)
    # An agent repeats its title in the transcript, so the title needs a tombstone of its own. It has no time limit.
    of_titles = [Tombstone("title", session.id, until=0) for session in sessions if session.key in untitled]
    tombstones.save(sql, counters, of_titles)

    query = f"SELECT session, min(time), max(time), count(*) FROM {_MESSAGES_OF_SESSIONS} GROUP BY session"
    totals = {key: total for key, *total in query_in(sql, query, keys)}
    remaining = [session for session in sessions if session.key in totals]
    without_opener = []
    for session in remaining:
        session.started, session.updated, session.messages = totals[session.key]
        if session.key in untitled:
            session.title = None
        if session.opener in erased or session.opener in erasure.kept_elsewhere.get(session.key, ()):
            without_opener.append(session)
    openers.choose(sql, without_opener)
    query_in(sql, "DELETE FROM sessions WHERE key IN ({})", keys)
    insert(sql, "sessions", remaining, counters)
