"""Make rows for a store, and read them back."""

from memd.model.messages import MessageRow, SessionRow
from memd.store import message_reads, session_reads


def session_row(id, messages, **fields):
    return SessionRow(id=id, native_id="s", agent="agent", actor="owner", messages=messages, **fields)


def prompt_row(id, text, **fields):
    return MessageRow(id=id, role="user", time=5, text=text, **fields)


def contents(db):
    """Return the id and text of each session's messages, in order, by the session's id."""
    by_session = {}
    for session in session_reads.list_sessions(db, session_reads.SessionFilter(), limit=100):
        messages = message_reads.messages(db, message_reads.message_keys(db, session.key))
        by_session[session.id] = [(message.id, message.text) for message in messages]
    return by_session
