"""What is stored about checkouts: the evidence of which are one repository, and which have been joined.

A checkout is the project that a folder has by itself. A member is a checkout whose rows go by the name of another.
A checkout's id is the hash of its name. Remotes are numbers, as `model.remotes` makes them.
"""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from memd.model.ids import make_id
from memd.model.remotes import UNKNOWN, agreed
from memd.model.tombstones import Tombstone
from memd.protocol import OWNER, JoinReason
from memd.store.counters import Counters
from memd.store.database import Database
from memd.store.queries import Record, columns_of, insert, query_in, records, records_in
from memd.store.rows import StoredSession
from memd.store.sql import Sql
from memd.store.tombstones import OF_PROJECTS

IS_TRUSTED = f"actor = '{OWNER}' AND machine IS NULL AND path IS NOT NULL AND speaker != 'limited'"
"""The condition for a session whose words on its folder count: the owner's, and read from a file on this machine."""
_CHECKOUT = "coalesce(checkout, project)"


class ShownRemotes(NamedTuple):
    """The remotes that a session shows for its folder."""

    origin: int = UNKNOWN
    """The one that it pushes to, or that git names as the origin."""
    upstream: int = UNKNOWN
    """The one that it fetches from, or opens pull requests in."""


class Join(Struct, frozen=True):
    """A row of `joins`."""

    member: str
    project: str
    reason: JoinReason


class Choice(Struct, frozen=True):
    """A row of `join_choices`: what the user has said of a checkout."""

    id: int
    is_apart: bool = False
    """Whether it was split off, so that no evidence joins it any more."""
    merged_into: int = 0
    """The id of the checkout that it was merged into, or 0."""


class Sighting(Struct, frozen=True):
    """A row of `sightings`: a repository that was seen in a checkout's folder."""

    id: int
    identity: int
    """A hash that a move keeps, and that a clone or a copy does not share."""
    remote: int


class RevisionOrigin(Struct, frozen=True):
    """A row of `revision_origins`: the member that a revision of a memory comes from."""

    id: int
    checkout: str


class SessionGroup(NamedTuple):
    """The sessions that agree in all that matters for joining."""

    checkout: str
    project: str
    cwd: str | None
    is_trusted: bool
    origin: int
    upstream: int
    sessions: int


def session_groups(db: Database) -> list[SessionGroup]:
    """Return all sessions that have a project, in groups."""
    query = f"""SELECT {_CHECKOUT}, project, cwd, {IS_TRUSTED}, origin_remote, upstream_remote, count(*)
                FROM sessions WHERE project IS NOT NULL GROUP BY ALL"""
    return [SessionGroup(*row) for row in db.cached_rows("sessions", query)]


def joins(sql: Sql) -> dict[str, Join]:
    """Return the joins, by member."""
    stored = [Join(*row) for row in sql.cached_rows("joins", f"SELECT {columns_of(Join)} FROM joins")]
    return {join.member: join for join in stored}


def choices(db: Database) -> dict[int, Choice]:
    """Return the user's choices, by the checkout's id."""
    return {choice.id: choice for choice in _cached_records(db, Choice, "join_choices")}


def sightings(db: Database) -> set[Sighting]:
    """Return every repository that was seen in a checkout's folder."""
    return set(_cached_records(db, Sighting, "sightings"))


def revision_origins(db: Database) -> dict[int, str]:
    """Return the member that each revision comes from, by the revision's id. Most revisions come from none."""
    return {origin.id: origin.checkout for origin in _cached_records(db, RevisionOrigin, "revision_origins")}


def with_raw_entries(db: Database) -> set[str]:
    """Return the projects in which a framework keeps data of its own."""
    rows = db.cached_rows("holdings", "SELECT DISTINCT project FROM holdings WHERE project IS NOT NULL")
    return {project for (project,) in rows}


def first_said_in(sql: Sql, bases: Collection[int]) -> dict[int, str]:
    """Return the checkout of the earliest message that each of these bases (ids of revisions) cites."""
    query = f"""SELECT basis, arg_min({_CHECKOUT}, (citations.time, inherited, started)) FROM citations
                JOIN messages ON messages.id = citations.message JOIN places ON places.message = messages.key
                JOIN sessions ON sessions.key = session WHERE basis IN ({{}}) GROUP BY basis"""
    return dict(query_in(sql, query, bases))


def replace_table(db: Database, table: str, rows: Collection[Struct]) -> None:
    """Store *rows* in place of all that one of this module's tables holds."""
    with db.write() as (sql, _):
        sql.execute(f"DELETE FROM {table}")
        insert(sql, table, rows)


def save_joins(db: Database, new: Mapping[str, Join], moved: Collection[str]) -> None:
    """Store the joins, and give the sessions of the *moved* checkouts their projects, each with a new seq."""
    with db.write() as (sql, counters):
        sql.execute("DELETE FROM joins")
        insert(sql, "joins", new.values())
        sessions = records(sql, StoredSession, f"sessions WHERE list_contains(?, {_CHECKOUT})", [list(moved)])
        for session in sessions:
            place(session, new)
        _rewrite(sql, counters, sessions)


def place(session: StoredSession, by_member: Mapping[str, Join]) -> None:
    """Give a session the project that its checkout belongs to."""
    checkout = session.own_project
    join = by_member.get(checkout or "")
    session.project = join.project if join else checkout
    session.checkout = checkout if join else None


def note_remotes(sql: Sql, counters: Counters, by_session_id: Mapping[int, ShownRemotes]) -> None:
    """Add to sessions the remotes that they have shown, as part of a transaction."""
    changed = []
    for session in records_in(sql, StoredSession, "sessions WHERE id IN ({})", by_session_id):
        shown = by_session_id[session.id]
        noted = replace(
            session,
            origin_remote=agreed(session.origin_remote, shown.origin),
            upstream_remote=agreed(session.upstream_remote, shown.upstream),
        )
        if noted != session:
            changed.append(noted)
    _rewrite(sql, counters, changed)


def for_whole_projects(db: Database, tombstones: list[Tombstone]) -> list[Tombstone]:
    """Return the tombstones, with each that is of one checkout repeated for the others of its project.

    Transcripts and peers bring rows under a checkout's own name, and must stay out after the join is gone.
    """
    of_projects = [tombstone for tombstone in tombstones if tombstone.kind in OF_PROJECTS]
    if not of_projects:
        return tombstones
    ids_by_project: dict[str, list[int]] = {}
    with db.read() as sql:
        for join in joins(sql).values():
            ids_by_project.setdefault(join.project, [make_id(join.project)]).append(make_id(join.member))
    widened = list(tombstones)
    for tombstone in of_projects:
        for ids in ids_by_project.values():
            if tombstone.target in ids:
                widened += [replace(tombstone, target=id) for id in ids]
    return list(dict.fromkeys(widened))


def _rewrite(sql: Sql, counters: Counters, sessions: list[StoredSession]) -> None:
    query_in(sql, "DELETE FROM sessions WHERE key IN ({})", [session.key for session in sessions])
    insert(sql, "sessions", sessions, counters)


def _cached_records(db: Database, record_type: type[Record], table: str) -> list[Record]:
    """Return a small table's rows as records, with no query unless the table has changed."""
    return [record_type(*row) for row in db.cached_rows(table, f"SELECT {columns_of(record_type)} FROM {table}")]
