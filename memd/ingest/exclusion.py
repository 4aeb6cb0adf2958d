"""Keep what `[exclude]` covers out of the rows that are about to be stored, wherever they come from."""

from collections.abc import Iterable

from msgspec.structs import replace

from memd.model.messages import MessageRow, SessionRow
from memd.runtime.config import Exclude
from memd.store import message_reads
from memd.store.database import Database


def covered_messages(exclude: Exclude, row: SessionRow) -> list[MessageRow]:
    """Return all of an excluded session's messages, or those of the turns that it spent in an excluded folder."""
    if exclude.covers_session(row):
        return row.messages
    return [message for message in row.messages if exclude.covers_turn(message.folders)]


def admitted(db: Database, exclude: Exclude, rows: Iterable[SessionRow]) -> list[SessionRow]:
    """Return *rows* without what is excluded. Such a session also loses its title, which may sum that up.

    A message that is stored already passes, since its row may be the first to tell that it has to be hidden.
    """
    if exclude == Exclude():
        return list(rows)
    kept = []
    for row in rows:
        covered = {message.id for message in covered_messages(exclude, row)}
        if covered or exclude.covers_session(row):
            unwanted = covered - message_reads.keys_of(db, covered).keys()
            row = replace(row, title=None, messages=[each for each in row.messages if each.id not in unwanted])
        kept.append(row)
    return kept
