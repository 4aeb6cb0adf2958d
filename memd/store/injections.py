"""What hooks have put into sessions. A row holds ids and offsets, so there is no text here to forget."""

from collections.abc import Sequence

from msgspec import Struct

from memd.model.ids import make_id
from memd.model.tombstones import Tombstone
from memd.protocol import Occasion
from memd.store.database import Database, Sql, columns_of, insert


class Row(Struct, frozen=True):
    """The rows of one injection share all up to `briefed`. One with no id stands for the occasion alone."""

    time: int
    agent: str
    actor: str
    session: str
    occasion: Occasion
    briefed: bool
    memory: int = 0
    revision: int = 0
    message: int = 0
    start: int = 0
    """Of the part of the message that was shown, once its white space is made single spaces."""
    length: int = 0
    requested: bool = False
    """Whether the agent was asked to save a rule."""


_SELECT = f"SELECT {columns_of(Row)} FROM injections"


def save(db: Database, rows: Sequence[Row], keep_since: int) -> None:
    with db.write() as (sql, _):
        insert(sql, "injections", rows)
        sql.execute(f"DELETE FROM injections WHERE time < {keep_since:d}")


def of_session(db: Database, agent: str, actor: str, session: str) -> list[Row]:
    with db.read() as sql:
        query = f"{_SELECT} WHERE agent = ? AND actor = ? AND session = ? ORDER BY time, rowid"
        return [Row(*each) for each in sql.execute(query, [agent, actor, session]).fetchall()]


def latest(db: Database, limit: int, agent: str | None, actor: str | None, session: str | None) -> list[Row]:
    """Return the rows of the last injections that held anything. A filter that is None lets all through."""
    where = """(memory != 0 OR message != 0)
               AND agent = coalesce($1, agent) AND actor = coalesce($2, actor) AND session = coalesce($3, session)"""
    recent = f"SELECT DISTINCT time FROM injections WHERE {where} ORDER BY time DESC LIMIT {limit:d}"
    with db.read() as sql:
        query = f"{_SELECT} WHERE {where} AND time IN ({recent}) ORDER BY time DESC, rowid"
        return [Row(*each) for each in sql.execute(query, [agent, actor, session]).fetchall()]


def prompts_since_request(db: Database, actor: str) -> int | None:
    """Return how many prompts an actor has typed since an agent was last asked to save a rule, if one ever was."""
    last_request = "SELECT max(time) FROM injections WHERE requested AND actor = ?"
    prompts = """SELECT count(DISTINCT messages.key)
                 FROM messages JOIN places ON message = messages.key JOIN sessions ON session = sessions.key
                 WHERE role = 'user' AND NOT scripted AND actor = ? AND time > ?"""
    with db.read() as sql:
        ((time,),) = sql.execute(last_request, [actor]).fetchall()
        return None if time is None else int(sql.execute(prompts, [actor, time]).fetchall()[0][0])


def erase(sql: Sql, stones: Sequence[Tombstone]) -> None:
    """Drop the rows that name a forgotten actor."""
    if gone := {stone.target for stone in stones if stone.kind == "actor"}:
        for (actor,) in sql.execute("SELECT DISTINCT actor FROM injections").fetchall():
            if make_id(actor) in gone:
                sql.execute("DELETE FROM injections WHERE actor = ?", [actor])
