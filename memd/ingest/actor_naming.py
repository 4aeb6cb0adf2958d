"""Give the sessions under a folder or an S3 prefix to an actor who is named after they were read."""

from memd.ingest.intake import Intake, Route
from memd.model.ids import message_id
from memd.model.messages import SessionRow
from memd.protocol import OWNER
from memd.store import message_reads, session_reads, watched_folders
from memd.store.database import Database
from memd.store.rows import StoredSession


def name_actor(db: Database, intake: Intake, path: str, *, actor: str, before: str | None, was_watched: bool) -> None:
    """Give what was read under a path to *actor*, also where its files are gone. *before* was named until now.

    Sessions that an adapter or a claim gave to someone else stay theirs.
    """
    with db.write_lock():
        sessions = session_reads.sessions_under(db, path)
        others = [session for session in sessions if (session.actor, session.speaker) != (actor, "named")]
        if (
            not was_watched
            and not others
            and path not in watched_folders.id_actors(db)
            and not _has_owners_ids(db, sessions)
        ):
            watched_folders.set_id_actor(db, path, actor)
        for folder, named in watched_folders.added_sources(db).items():
            if not named and folder.startswith(f"{path}/"):
                watched_folders.set_source(db, folder, actor)
        moved = [
            SessionRow(session.id, session.native_id, session.agent, actor, [], speaker="named")
            for session in others
            if session.speaker == "unknown"
            or (session.actor == (before or OWNER) and (before or session.speaker != "named"))
        ]
        intake.write(moved, Route.OWN)


def _has_owners_ids(db: Database, sessions: list[StoredSession]) -> bool:
    """Whether sessions got their ids as the owner's. An import brings sessions that were moved, and no id actor."""
    for session in sessions[:1]:
        for message in message_reads.messages(db, message_reads.message_keys(db, session.key)[:1]):
            return message.id == message_id(OWNER, session.id, message.native_id or "")
    return False
