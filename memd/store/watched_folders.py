"""What only this machine needs: the added folders and buckets, its pauses, and how far each file has been read."""

from memd.store.database import Database


def added_sources(db: Database) -> dict[str, str | None]:
    """Return each added folder, with its actor if one was named."""
    with db.read() as sql:
        return dict(sql.execute("SELECT path, actor FROM sources ORDER BY path").fetchall())


def set_source(db: Database, path: str, actor: str | None) -> None:
    with db.write() as (sql, _):
        sql.execute("DELETE FROM sources WHERE path = ?", [path])
        sql.execute("INSERT INTO sources VALUES (?, ?)", [path, actor])


def remove_source(db: Database, path: str) -> None:
    with db.write() as (sql, _):
        sql.execute("DELETE FROM sources WHERE path = ?", [path])


def id_actors(db: Database) -> dict[str, str]:
    """Return, by folder or S3 prefix, the name that goes into the ids of its sessions. Elsewhere it is the owner's."""
    with db.read() as sql:
        return dict(sql.execute("SELECT path, actor FROM id_actors").fetchall())


def set_id_actor(db: Database, path: str, actor: str) -> None:
    with db.write() as (sql, _):
        sql.execute("INSERT INTO id_actors VALUES (?, ?)", [path, actor])
