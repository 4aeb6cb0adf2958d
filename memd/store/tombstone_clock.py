"""Correct the tombstones that were written while the clock was ahead.

A tombstone is the record of a forget, and covers what was said up to its `until` time. If that lies in the future, new
messages would be discarded. Times are microseconds since the epoch.
"""

from memd.store.database import Database
from memd.system import times

_TOLERANCE = 5 * times.MINUTE
_KINDS_WITH_TIME_LIMIT = ("project", "actor", "text", "phrase", "statement", "rule", "session", "ending")
_IS_AHEAD = f"kind IN {_KINDS_WITH_TIME_LIMIT} AND until > ?"
_LATEST_UNTIL = f"SELECT coalesce(max(until), 0) FROM tombstones WHERE kind IN {_KINDS_WITH_TIME_LIMIT}"
_FIRST_UNTIL = "if(made = 0, until, made)"
"""SQL for a tombstone's original `until`. The column `made` is 0 unless `until` has been moved."""


def clamp_future_tombstones(db: Database) -> None:
    """Move the `until` of each tombstone that lies in the future into the past. `made` keeps its first value.

    The clock may have been corrected some hours before memd notices, so the new time is a day ago. But it may be the
    present clock that is wrong, so the tombstone goes on covering the messages that were over a week old at the forget.

    What such a tombstone erased has tombstones of its own, and stays erased.
    """
    now = times.now()
    [(latest_until,)] = db.cached_rows("tombstones", _LATEST_UNTIL)
    if latest_until <= now + _TOLERANCE:
        return
    last_old_message = f"""SELECT max(time) FROM messages
                           WHERE messages.seq < tombstones.seq AND time < {_FIRST_UNTIL} - {times.WEEK}"""
    update = f"UPDATE tombstones SET made = {_FIRST_UNTIL}, until = greatest(?, ({last_old_message})) WHERE {_IS_AHEAD}"
    with db.write() as (sql, _):
        sql.execute(update, [now - times.DAY, now + _TOLERANCE])
