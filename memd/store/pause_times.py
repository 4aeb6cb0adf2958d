"""When memd was paused, and the ids of the messages that it left out."""

from collections.abc import Collection

from msgspec import Struct

from memd.store.database import Database, insert


class _Id(Struct):
    id: int


def pauses(db: Database) -> tuple[list[tuple[int, int | None]], set[int]]:
    """Return when each pause began and ended, and the ids of what was left out."""
    with db.read() as sql:
        spans = sql.execute("SELECT began, ended FROM pauses").fetchall()
        return spans, {id for (id,) in sql.execute("SELECT id FROM unheard").fetchall()}


def set_paused(db: Database, now: int, *, paused: bool) -> None:
    with db.write() as (sql, _):
        sql.execute(
            "INSERT INTO pauses VALUES (?, NULL)" if paused else "UPDATE pauses SET ended = ? WHERE ended IS NULL",
            [now],
        )


def add_pauses(db: Database, spans: Collection[tuple[int, int | None]]) -> None:
    with db.write() as (sql, _):
        for span in spans:
            sql.execute("INSERT INTO pauses VALUES (?, ?)", span)


def add_unheard(db: Database, ids: Collection[int]) -> None:
    with db.write() as (sql, _):
        insert(sql, "unheard", [_Id(each) for each in ids])
