"""The tables `sources` and `id_actors`: the folders that `memd watch` added, and whose sessions are in them.

An actor is the person whose sessions they are, by default the owner, who is this machine's user. A session's id is a
hash that includes an actor's name. A folder can be given to another actor later, and the ids must not change then. So
the name that goes into the ids, the id actor, is recorded apart from the folder's present actor.
"""

from memd.store.database import Database


def added_sources(db: Database) -> dict[str, str | None]:
    """Return each added folder, with its actor if one was named."""
    return dict(db.cached_rows("sources", "SELECT path, actor FROM sources ORDER BY path"))


def set_source(db: Database, path: str, actor: str | None) -> None:
    """Add a folder, or change its actor. None means that no actor was named."""
    with db.write() as (sql, _):
        sql.execute("DELETE FROM sources WHERE path = ?", [path])
        sql.execute("INSERT INTO sources VALUES (?, ?)", [path, actor])


def remove_source(db: Database, path: str) -> None:
    """Remove an added folder. Its sessions and its id actor stay."""
    with db.write() as (sql, _):
        sql.execute("DELETE FROM sources WHERE path = ?", [path])


def id_actors(db: Database) -> dict[str, str]:
    """Return, by folder or S3 prefix, the name that goes into the ids of its sessions. Elsewhere it is the owner's."""
    return dict(db.cached_rows("id_actors", "SELECT path, actor FROM id_actors"))


def set_id_actor(db: Database, path: str, actor: str) -> None:
    """Record the id actor of a folder or S3 prefix that has none yet."""
    with db.write() as (sql, _):
        sql.execute("INSERT INTO id_actors VALUES (?, ?)", [path, actor])
