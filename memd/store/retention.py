"""The age limit: which messages are past it. It is this machine's own, so it leaves no tombstones."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from memd.model.messages import SessionRow
from memd.store.database import Database, Sql, columns_of
from memd.store.erase import MessageToErase


class Cutoffs(NamedTuple):
    """The times before which no message is kept. 0 keeps all."""

    tool: int
    conversation: int


def cutoffs(sql: Sql) -> Cutoffs:
    found = dict(sql.execute("SELECT name, seq FROM marks WHERE name IN ('tool', 'conversation')").fetchall())
    return Cutoffs(found["tool"], found["conversation"])


def young(sql: Sql, rows: Sequence[SessionRow]) -> Sequence[SessionRow]:
    """Return *rows* without the messages that are too old. A session that had only those gets no title."""
    if not rows or not any(limits := cutoffs(sql)):
        return rows
    kept = (
        (row, [m for m in row.messages if m.time >= (limits.tool if m.role == "tool" else limits.conversation)])
        for row in rows
    )
    return [replace(row, messages=messages) for row, messages in kept if messages or not row.messages]


def expired(db: Database, limits: Cutoffs) -> list[MessageToErase]:
    where = f"time < CASE role WHEN 'tool' THEN {limits.tool:d} ELSE {limits.conversation:d} END"
    with db.read() as sql:
        return [
            MessageToErase(*each)
            for each in sql.execute(f"SELECT {columns_of(MessageToErase)} FROM messages WHERE {where}").fetchall()
        ]
