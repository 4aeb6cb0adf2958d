"""Date back the tombstones of a clock that was ahead, which would otherwise go on discarding what is said."""

from memd.store.database import Database, row
from memd.system import times

_SLACK = 300 * 10**6
_DAY = 86_400 * 10**6
_AHEAD = "kind IN ('project', 'actor', 'text', 'phrase', 'statement', 'rule', 'session', 'ending') AND until > ?"
_WRITTEN = "if(made = 0, until, made)"


def date_back(db: Database) -> None:
    """What such a tombstone erased has tombstones of its own, and stays erased.

    The clock may have been put right some hours before memd sees it, so the new date is a day ago. It may also be wrong
    now and not then, so the date stays after the history that was over a week old at the time of the forget.
    """
    now = times.now()
    with db.read() as sql:
        if not row(sql, f"SELECT count(*) FROM tombstones WHERE {_AHEAD}", now + _SLACK)[0]:
            return
    history = f"SELECT max(time) FROM messages m WHERE m.seq < tombstones.seq AND time < {_WRITTEN} - {7 * _DAY}"
    with db.write() as (sql, _):
        change = f"made = {_WRITTEN}, until = greatest(?, ({history}))"
        sql.execute(f"UPDATE tombstones SET {change} WHERE {_AHEAD}", [now - _DAY, now + _SLACK])
