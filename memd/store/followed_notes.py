"""The record of which notes this machine has seen in agents' own files, and which memory each has become.

It holds hashes and no text, and is never sent to a peer: only a machine that has a file changes memories for it.
"""

from collections.abc import Collection
from typing import NamedTuple

from msgspec import Struct

from memd.store.database import Database
from memd.store.queries import insert, query_in, records

KEPT_OUT = 0
"""The `memory` of a note that must not be stored, because it was written in a pause or is forgotten."""


class FollowedNote(Struct, frozen=True):
    """One note, as it was last seen. All but `agent` and `is_present` are hashes."""

    notebook: int
    """Of the folder or the file in which the agent keeps notes."""
    agent: str
    place: int
    """Of the file's name and the note's heading."""
    words: int
    """Of the note without its heading."""
    about: int
    """Of the folder that the note names, or 0."""
    memory: int
    """The id of a revision of its memory, or KEPT_OUT. The memory's own id can change when machines sync."""
    is_present: bool


class SessionFolder(NamedTuple):
    """Where some of this machine's sessions ran."""

    transcripts: str
    """The folder of their transcripts, with a slash at its end."""
    cwd: str | None
    project: str
    actor: str


def load(db: Database) -> dict[int, list[FollowedNote]]:
    """Return the notes of each notebook, in the order in which they were saved."""
    by_notebook: dict[int, list[FollowedNote]] = {}
    with db.read() as sql:
        for note in records(sql, FollowedNote, "followed_notes ORDER BY rowid"):
            by_notebook.setdefault(note.notebook, []).append(note)
    return by_notebook


def save(db: Database, notebook: int, notes: Collection[FollowedNote]) -> None:
    """Store a notebook's notes in place of those that it had."""
    with db.write() as (sql, _):
        query_in(sql, "DELETE FROM followed_notes WHERE notebook IN ({})", [notebook])
        insert(sql, "followed_notes", notes)


def session_folders(db: Database) -> list[SessionFolder]:
    """Return where the sessions that were read from this machine's files ran, with their folders' own projects."""
    query = """SELECT DISTINCT regexp_replace(path, '[^/]*$', ''), cwd, coalesce(checkout, project), actor
               FROM sessions WHERE path IS NOT NULL AND machine IS NULL AND project IS NOT NULL"""
    return [SessionFolder(*row) for row in db.cached_rows("sessions", query)]
