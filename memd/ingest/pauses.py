"""Keep out, for good, what is said while memd is paused.

Files are still read in a pause, so that a message which has no time of its own can be known by its id from then on.

A pause lasts from `memd pause` to `memd unpause`. Times are microseconds since the epoch.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from msgspec.structs import replace

from memd.errors import Denied
from memd.model.messages import SessionRow
from memd.store import message_reads, pause_times
from memd.store.database import Database
from memd.system import times


class Pauses:
    """When memd was paused, and the ids of the messages and sessions that were left out."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._is_catching_up = False
        self.load()

    def load(self) -> None:
        """Read the pauses from the store, as after a restore."""
        self._spans, self._paused_ids = pause_times.pauses(self._db)

    @property
    def since(self) -> int | None:
        """When the present pause began, or None if memd is not paused."""
        for began, ended in self._spans:
            if ended is None:
                return began
        return None

    @contextmanager
    def beginning(self) -> Iterator[None]:
        """Begin a pause. What is read inside the block counts as said before it, unless its own time says otherwise."""
        self._is_catching_up = True
        try:
            self._set(paused=True)
            yield
        finally:
            self._is_catching_up = False

    def end(self) -> None:
        """End the present pause, if there is one."""
        self._set(paused=False)

    def covers(self, time: int) -> bool:
        """Whether memd was paused at a time."""
        return any(began <= time and (ended is None or time < ended) for began, ended in self._spans)

    def refuse_if_paused(self) -> None:
        """Raise Denied in a pause."""
        if self.since is not None:
            raise Denied("Nothing was saved, since memd is paused. To go on: memd unpause")

    def drop_paused(self, rows: Sequence[SessionRow], written_at: int = 0) -> list[SessionRow]:
        """Return *rows* without what was said in a pause, and store the ids of what is left out.

        Args:
            written_at: When the rows' new messages were written, or 0 if unknown.
        """
        if not self._spans:
            return list(rows)
        since = self.since
        all_paused = since is not None and not self._is_catching_up and written_at >= since
        dropped = set()
        for row in rows:
            dropped |= {message.id for message in row.messages if all_paused or self.covers(message.time)}
        self._note(rows, dropped, all_paused=all_paused)
        return [self._without(row, dropped) for row in rows]

    def _note(self, rows: Sequence[SessionRow], dropped: set[int], *, all_paused: bool) -> None:
        """Store the ids of the dropped messages that were not stored before the pause, and of their sessions."""
        new_ids = dropped - self._paused_ids
        if new_ids:
            new_ids -= message_reads.keys_of(self._db, new_ids).keys()
        for row in rows:
            # A title may sum up what was left out, and the agent repeats the title later.
            if (all_paused and row.title) or any(message.id in new_ids for message in row.messages):
                new_ids.add(row.id)
        new_ids -= self._paused_ids
        if new_ids:
            pause_times.add_paused_ids(self._db, new_ids)
            self._paused_ids |= new_ids

    def _without(self, row: SessionRow, dropped: set[int]) -> SessionRow:
        messages = [
            message for message in row.messages if message.id not in dropped and message.id not in self._paused_ids
        ]
        return replace(row, messages=messages, title=None if row.id in self._paused_ids else row.title)

    def _set(self, *, paused: bool) -> None:
        with self._db.write_lock():
            if paused != (self.since is not None):
                pause_times.set_paused(self._db, times.now(), paused=paused)
                self.load()
