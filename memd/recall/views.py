"""Turn stored sessions and messages into the records that the protocol returns."""

import os

from memd import protocol
from memd.model.ids import show_id
from memd.store.rows import StoredMessage, StoredSession
from memd.system import times


def describe_session(session: StoredSession) -> protocol.Session:
    """Return a session's record. It names the transcript only while that file exists."""
    return protocol.Session(
        id=show_id(session.id),
        native_id=session.native_id,
        agent=session.agent,
        actor=session.actor,
        project=session.project,
        cwd=session.cwd,
        title=session.name,
        started=times.iso(session.started),
        updated=times.iso(session.updated),
        parent=show_id(session.parent) if session.parent else None,
        messages=session.messages,
        transcript=session.path if session.path and os.path.exists(session.path) else None,
        machine=session.machine_name,
        scripted=session.is_scripted,
    )


def describe_message(message: StoredMessage, session: StoredSession) -> protocol.Message:
    """Return a message's record, as a part of *session*. A fork shares messages with other sessions."""
    return protocol.Message(
        id=show_id(message.id),
        native_id=message.native_id,
        session=show_id(session.id),
        role=message.role,
        time=times.iso(message.time),
        text=message.text,
        tool=message.tool,
    )
