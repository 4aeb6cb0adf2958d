"""Give the sessions under a folder or an S3 prefix to an actor who is named after they were read.

An actor is the person whose session it is, and the owner is the machine's user. A session's `speaker` says how sure
memd is of its actor: "named" if someone said so, "assumed" by default, "unknown" if a program passed in prompts.
"""

from memd.ingest.intake import Intake, Route
from memd.model.ids import message_id
from memd.model.messages import SessionRow
from memd.protocol import OWNER
from memd.store import message_reads, session_reads, watched_folders
from memd.store.database import Database
from memd.store.rows import StoredSession


def name_actor(db: Database, intake: Intake, path: str, *, actor: str, before: str | None, was_watched: bool) -> None:
    """Give the sessions that were read under a path to *actor*, also those whose files are gone.

    Sessions that an adapter or a hook gave to someone else stay theirs.

    Args:
        before: The actor who was named for the path until now, if any.
        was_watched: Whether memd was already reading the path.
    """
    with db.write_lock():
        sessions = session_reads.sessions_under(db, path)
        of_others = [session for session in sessions if (session.actor, session.speaker) != (actor, "named")]
        # Ids hash an actor's name and must never change. So this name goes into the path's ids only if none has
        # been made there with another name.
        is_new = not was_watched and not of_others and path not in watched_folders.id_actors(db)
        if is_new and not _has_owners_ids(db, sessions):
            watched_folders.set_id_actor(db, path, actor)
        for folder, folders_actor in watched_folders.added_sources(db).items():
            if not folders_actor and folder.startswith(f"{path}/"):
                watched_folders.set_source(db, folder, actor)
        moved = [_row_with_actor(session, actor) for session in of_others if _goes_with_path(session, before)]
        intake.write(moved, Route.OWN)


def _goes_with_path(session: StoredSession, paths_actor: str | None) -> bool:
    """Whether a session has its actor only from its path, and so gets the path's new actor."""
    if session.is_scripted:
        return True
    if paths_actor:
        return session.actor == paths_actor
    return session.actor == OWNER and session.speaker != "named"


def _row_with_actor(session: StoredSession, actor: str) -> SessionRow:
    return SessionRow(
        id=session.id, native_id=session.native_id, agent=session.agent, actor=actor, messages=[], speaker="named"
    )


def _has_owners_ids(db: Database, sessions: list[StoredSession]) -> bool:
    """Whether the sessions' ids were made with the owner's name, as their first message shows.

    An import can bring sessions that were given to another actor, without the record of the name in their ids.
    """
    if not sessions:
        return False
    session = sessions[0]
    first_messages = message_reads.messages(db, message_reads.message_keys(db, session.key)[:1])
    return any(message.id == message_id(OWNER, session.id, message.native_id or "") for message in first_messages)
