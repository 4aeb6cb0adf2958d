"""The projects that the store's rows name, and the fingerprints by which other machines recognise them.

A project is a repository, or outside Git a folder or a label. A peer is another machine that this one syncs with.
"""

from collections.abc import Collection

from msgspec import Struct

from memd.store.database import Database
from memd.store.queries import insert, query_in, records


class ProjectFingerprint(Struct, frozen=True):
    """A row of the table `traits`: the hashes by which a project is recognised on other machines. 0 is unknown."""

    id: int
    """The hash of the project's name."""
    remote: int = 0
    """The hash of its repository's remote address."""
    root: int = 0
    """The hash of its repository's first commit."""
    leaf: int = 0
    """The hash of the last part of its remote address, or else of its path."""
    folder: int = 0
    """The hash of its path from the home folder."""
    own: bool = False
    """Whether the name is this machine's, and not one that a peer brought."""


def load_fingerprints(db: Database) -> dict[int, ProjectFingerprint]:
    """Return the fingerprint of every project, by the hash of the project's name."""
    with db.read() as sql:
        return {fingerprint.id: fingerprint for fingerprint in records(sql, ProjectFingerprint, "traits")}


def save_fingerprints(db: Database, changed: Collection[ProjectFingerprint]) -> None:
    """Store projects' fingerprints, in place of any that those projects had."""
    with db.write() as (sql, _):
        query_in(sql, "DELETE FROM traits WHERE id IN ({})", [fingerprint.id for fingerprint in changed])
        insert(sql, "traits", changed)


def projects(db: Database) -> dict[str, bool]:
    """Return every project that a row names, and whether a session of this machine ran in it."""
    # A project can come up with both values. True is sorted last, so it is the one that the dict keeps.
    query = """SELECT project, machine IS NULL AS ran_here FROM sessions
               UNION SELECT project, false FROM holdings UNION SELECT project, false FROM revisions ORDER BY ran_here"""
    with db.read() as sql:
        return {name: ran_here for name, ran_here in sql.execute(query).fetchall() if name}


def rename_project(db: Database, old: str, new: str) -> None:
    """Rename a project in each column that names one. Each machine has its own names, so peers are not told."""
    with db.write() as (sql, _):
        for table in ("sessions", "holdings", "revisions"):
            sql.execute(f"UPDATE {table} SET project = ? WHERE project = ?", [new, old])
        sql.execute("UPDATE revisions SET written_in = ? WHERE written_in = ?", [new, old])
