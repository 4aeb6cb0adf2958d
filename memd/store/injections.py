"""The table `injections`: the log of which memories and messages memd's hooks have put into agents' sessions.

A row holds ids and offsets, so there is no text here to forget. The agent is the AI tool, and the actor is the person
who uses it. Times are microseconds since the epoch.
"""

from collections.abc import Sequence

from msgspec import Struct

from memd.model.ids import make_id
from memd.model.tombstones import Tombstone
from memd.protocol import Occasion
from memd.store.database import Database
from memd.store.queries import insert, one_number, one_row, records, values
from memd.store.sql import Sql


class InjectionRow(Struct, frozen=True):
    """One memory or message that a hook put into a session.

    The rows of one injection share the fields up to `briefed`. A row with no id only records that the hook ran.
    """

    time: int
    agent: str
    actor: str
    session: str
    """The agent's own id of the session."""
    occasion: Occasion
    """What made the hook run, such as a prompt."""
    briefed: bool
    """Whether the injection included the brief, the memories that a session is given at its start."""
    memory: int = 0
    """The id of the memory that was shown, or 0."""
    revision: int = 0
    """The id of that memory's revision."""
    message: int = 0
    """The id of the message that was shown, or 0."""
    start: int = 0
    """The character offset of the part that was shown, in the message with each run of white space made one space."""
    length: int = 0
    """The length of that part, in characters."""
    requested: bool = False
    """Whether the hook asked the agent to save a rule as a memory."""


def save(db: Database, rows: Sequence[InjectionRow], keep_since: int) -> None:
    """Add rows to the log, and delete all rows from before the time *keep_since*."""
    with db.write() as (sql, _):
        insert(sql, "injections", rows)
        sql.execute(f"DELETE FROM injections WHERE time < {keep_since:d}")


def of_session(db: Database, agent: str, actor: str, session: str) -> list[InjectionRow]:
    """Return the rows of one session, oldest first."""
    source = "injections WHERE agent = ? AND actor = ? AND session = ? ORDER BY time, rowid"
    with db.read() as sql:
        return records(sql, InjectionRow, source, [agent, actor, session])


def latest(db: Database, limit: int, agent: str | None, actor: str | None, session: str | None) -> list[InjectionRow]:
    """Return the rows of the last *limit* injections that held anything, newest first. None matches any value."""
    wanted = """(memory != 0 OR message != 0)
                AND agent = coalesce($1, agent) AND actor = coalesce($2, actor) AND session = coalesce($3, session)"""
    recent_times = f"SELECT DISTINCT time FROM injections WHERE {wanted} ORDER BY time DESC LIMIT {limit:d}"
    source = f"injections WHERE {wanted} AND time IN ({recent_times}) ORDER BY time DESC, rowid"
    with db.read() as sql:
        return records(sql, InjectionRow, source, [agent, actor, session])


def prompts_since_request(db: Database, actor: str) -> int | None:
    """Return how many prompts an actor has typed since an agent was last asked to save a rule, or None if none was."""
    count_prompts = """SELECT count(DISTINCT messages.key)
                       FROM messages JOIN places ON message = messages.key JOIN sessions ON session = sessions.key
                       WHERE role = 'user' AND NOT scripted AND actor = ? AND time > ?"""
    with db.read() as sql:
        (requested_at,) = one_row(sql, "SELECT max(time) FROM injections WHERE requested AND actor = ?", [actor])
        if requested_at is None:
            return None
        return one_number(sql, count_prompts, [actor, requested_at])


def erase(sql: Sql, tombstones: Sequence[Tombstone]) -> None:
    """Delete the rows of the actors that these tombstones (records of a forget) name, as each row holds that name."""
    forgotten_ids = {tombstone.target for tombstone in tombstones if tombstone.kind == "actor"}
    if not forgotten_ids:
        return
    for actor in values(sql, "SELECT DISTINCT actor FROM injections"):
        if make_id(actor) in forgotten_ids:
            sql.execute("DELETE FROM injections WHERE actor = ?", [actor])
