"""Keep out what is said while memd is paused, for good.

Files are still read, so that a message which has no time of its own can be known by its id from then on.
"""

from collections.abc import Sequence

from msgspec.structs import replace

from memd.errors import Denied
from memd.model.messages import SessionRow
from memd.store import message_reads, pause_times
from memd.store.database import Database
from memd.system import times


class Pauses:
    def __init__(self, db: Database) -> None:
        self._db = db
        self.caught_up = True
        """False while what was said before this pause may still be unread."""
        self.load()

    def load(self) -> None:
        self._spans, self._unheard = pause_times.pauses(self._db)

    @property
    def since(self) -> int | None:
        """When the present pause began."""
        return next((began for began, ended in self._spans if ended is None), None)

    def set(self, *, paused: bool) -> None:
        with self._db.write_lock():
            if paused != (self.since is not None):
                pause_times.set_paused(self._db, times.now(), paused=paused)
                self.load()

    def refuse(self) -> None:
        if self.since is not None:
            raise Denied("Nothing was saved, since memd is paused. To go on: memd unpause")

    def heard(self, rows: Sequence[SessionRow], written: int = 0) -> list[SessionRow]:
        """Return *rows* without what was said in a pause. *written* is when their new messages were, if known."""
        if not self._spans:
            return list(rows)
        since = self.since
        in_pause = since is not None and self.caught_up and written >= since
        suspect = {m.id for row in rows for m in row.messages if in_pause or self._covers(m.time)} - self._unheard
        new = suspect - message_reads.keys_of(self._db, suspect).keys() if suspect else set()
        # A title may sum up what was left out, and the agent repeats it later.
        new |= {row.id for row in rows if (in_pause and row.title) or any(m.id in new for m in row.messages)}
        if new := new - self._unheard:
            pause_times.add_unheard(self._db, new)
            self._unheard |= new
        return [
            replace(
                row,
                messages=[m for m in row.messages if m.id not in suspect and m.id not in self._unheard],
                title=None if row.id in self._unheard else row.title,
            )
            for row in rows
        ]

    def _covers(self, time: int) -> bool:
        return any(began <= time and (ended is None or time < ended) for began, ended in self._spans)
