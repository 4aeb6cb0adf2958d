"""Find the messages that are past the age limit of the `[retention]` settings, stored or arriving.

The limit is this machine's own, so the machines that it syncs with are not told to delete those messages too.
"""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from memd.model.messages import MessageRow, SessionRow
from memd.store import marks
from memd.store.database import Database
from memd.store.erase import MessageToErase
from memd.store.marks import Mark
from memd.store.queries import records
from memd.store.sql import Sql


class Cutoffs(NamedTuple):
    """The times, in microseconds since the epoch, before which no message is kept. 0 keeps all."""

    tool: int
    """For tool calls and their results."""
    conversation: int
    """For all other messages."""


def cutoffs(sql: Sql) -> Cutoffs:
    """Return the cutoffs that are in force."""
    values = marks.read(sql)
    return Cutoffs(tool=values[Mark.TOOL_CUTOFF], conversation=values[Mark.CONVERSATION_CUTOFF])


def within_retention(sql: Sql, rows: Sequence[SessionRow]) -> Sequence[SessionRow]:
    """Return *rows* without the messages that are too old. A row that had only those is dropped, title and all."""
    if not rows:
        return rows
    limits = cutoffs(sql)
    if not any(limits):
        return rows

    def is_kept(message: MessageRow) -> bool:
        return message.time >= (limits.tool if message.role == "tool" else limits.conversation)

    kept_rows = []
    for row in rows:
        messages = [message for message in row.messages if is_kept(message)]
        if messages or not row.messages:
            kept_rows.append(replace(row, messages=messages))
    return kept_rows


def expired_messages(db: Database, limits: Cutoffs) -> list[MessageToErase]:
    """Return the stored messages that are older than *limits* allow."""
    cutoff = f"CASE role WHEN 'tool' THEN {limits.tool:d} ELSE {limits.conversation:d} END"
    with db.read() as sql:
        return records(sql, MessageToErase, f"messages WHERE time < {cutoff}")
