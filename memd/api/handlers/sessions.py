"""The handlers that list, read and save sessions."""

from memd import protocol
from memd.api.pipeline import Pipeline
from memd.api.registry import handles
from memd.ingest.saved_turns import TurnSaver
from memd.recall.sessions import SessionReader
from memd.recall.views import describe_session


@handles("sessions.list")
def list_sessions(params: protocol.ListSessionsParams, sessions: SessionReader) -> protocol.SessionPage:
    """Return a page of sessions, newest first."""
    return sessions.page(params)


@handles("sessions.get")
def get_session(params: protocol.GetSessionParams, sessions: SessionReader) -> protocol.MessagePage:
    """Return a page of a session's messages, in order."""
    return sessions.messages(params)


@handles("sessions.resume")
def resume_session(params: protocol.IdParams, sessions: SessionReader) -> protocol.Resumption:
    """Return the command that resumes a session in its own agent. Nothing is run."""
    return sessions.resumption(params["id"])


@handles("handoff")
def handoff(params: protocol.HandoffParams, pipeline: Pipeline, sessions: SessionReader) -> protocol.Handoff:
    """Return what a fresh session needs in order to carry on this one."""
    pipeline.await_saved(params.get("actor"))
    return sessions.handoff(params)


@handles("turns.save")
def save_turns(params: protocol.SaveTurnsParams, turns: TurnSaver) -> protocol.Saved:
    """Store messages that no transcript holds, and return their session."""
    return protocol.Saved(session=describe_session(turns.save(params)))
