"""Keep what `[exclude]` covers out of the rows that are about to be stored.

`[exclude]` is the table of config.toml that names agents and folders. A turn is a prompt and all that follows it up to
the next prompt.
"""

from collections.abc import Iterable

from msgspec.structs import replace

from memd.model.messages import MessageRow, SessionRow
from memd.runtime.config import Exclude
from memd.store import message_reads
from memd.store.database import Database


def excluded_messages(exclude: Exclude, row: SessionRow) -> list[MessageRow]:
    """Return all of an excluded session's messages, or those of the turns that it spent in an excluded folder."""
    if exclude.covers_session(row):
        return row.messages
    if not exclude.projects:  # Every message of a backlog passes here.
        return []
    return [message for message in row.messages if exclude.covers_turn(message.folders)]


def drop_excluded(db: Database, exclude: Exclude, rows: Iterable[SessionRow]) -> list[SessionRow]:
    """Return *rows* without their excluded messages. A session with any loses its title, which may sum them up.

    A message that is stored already is kept, since its new row may be the first to show that it has to be hidden.
    """
    if exclude == Exclude():
        return list(rows)
    kept = []
    for row in rows:
        excluded = {message.id for message in excluded_messages(exclude, row)}
        if excluded or exclude.covers_session(row):
            unwanted = excluded - message_reads.keys_of(db, excluded).keys()
            messages = [message for message in row.messages if message.id not in unwanted]
            row = replace(row, title=None, messages=messages)
        kept.append(row)
    return kept
