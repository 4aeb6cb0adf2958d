"""Apply a batch of another store's tombstones here. Applying a batch again changes nothing.

A tombstone is the record of something forgotten. One of the kind "excerpt" says that a forgotten memory's statement
was cut out of a message, and the batch then also holds that message as it is without the statement.

A tombstone's `target` is the id or hash of what it covers, and `until` the time up to which it does. `made` keeps the
original `until` once that has been shifted to another machine's clock. Times are microseconds since the epoch.
"""

from typing import NamedTuple

from msgspec.structs import replace

from memd.forget.forgetter import Forgetter
from memd.model.messages import SessionRow
from memd.model.tombstones import Tombstone
from memd.store import message_reads, session_reads, tombstones
from memd.store.database import Database
from memd.store.tombstones import OF_PROJECTS
from memd.sync.projects import ProjectMatcher
from memd.sync.wire import Batch
from memd.system import times

_BY_THE_CLOCK = ("project", "actor", "text", "phrase", "statement", "rule", "ending")
"""The kinds of tombstone that cover whatever was said up to the moment of the forget."""
_OLDER_THAN_ANY = -1
"""A version of a session's title and folder that never replaces the stored ones."""


class _TombstoneIdentity(NamedTuple):
    kind: str
    target: int | None
    digest: int
    first_until: int
    """`until` as the machine that made the tombstone wrote it."""


class TombstoneReceiver:
    """Puts the tombstones in terms of this machine's clock and projects, and hands the new ones to the forgetter."""

    def __init__(self, db: Database, forgetter: Forgetter, projects: ProjectMatcher) -> None:
        self._db = db
        self._forgetter = forgetter
        self._projects = projects

    def receive(self, batch: Batch, ahead: int) -> None:
        """Erase what the tombstones cover. This machine's clock is *ahead* microseconds ahead of the sender's."""
        with self._db.write_lock():
            received = [_on_this_clock(tombstone, ahead) for tombstone in self._aim_at_own_projects(batch)]
            new = self._unknown(received)
            self._forgetter.retract_citations(new)
            # Knowing the forgotten memory, this machine cuts its statement out of the message just as the sender did.
            self._erase([tombstone for tombstone in new if tombstone.kind != "excerpt"])
            # Where it could not, the batch has the message as the sender has cut it.
            if of_cut_messages := self._unknown([tombstone for tombstone in new if tombstone.kind == "excerpt"]):
                self._forgetter.take_shortened(self._shortened_messages(batch, of_cut_messages))
                self._erase(of_cut_messages)

    def _erase(self, new: list[Tombstone]) -> None:
        if new:
            self._forgetter.erase(new, from_other_store=True)

    def _shortened_messages(self, batch: Batch, of_cut_messages: list[Tombstone]) -> list[SessionRow]:
        """Return the batch's shortened forms of those messages that are stored here."""
        stored = message_reads.keys_of(self._db, {tombstone.target for tombstone in of_cut_messages})
        known = {session.id for session in session_reads.sessions_by_id(self._db, {row.id for row in batch.sessions})}
        rows = []
        for row in batch.sessions:
            if row.id in known:
                messages = [message for message in row.messages if message.id in stored]
                rows.append(replace(row, messages=messages, project=None, edition=_OLDER_THAN_ANY))
        return rows

    def _aim_at_own_projects(self, batch: Batch) -> list[Tombstone]:
        """Return the batch's tombstones, with those of a project aimed at each of its clones here."""
        aimed = []
        for tombstone in batch.tombstones:
            if tombstone.kind in OF_PROJECTS:
                project_ids = self._projects.ids_here(tombstone.target, batch.projects)
                aimed += [replace(tombstone, target=project_id) for project_id in project_ids]
            else:
                aimed.append(tombstone)
        return aimed

    def _unknown(self, given: list[Tombstone]) -> list[Tombstone]:
        """Return those of the *given* tombstones that are not stored yet."""
        with self._db.read() as sql:
            stored = tombstones.with_targets(sql, {tombstone.target for tombstone in given}, confirmed_only=True)
            if any(tombstone.kind in OF_PROJECTS for tombstone in given):
                stored += tombstones.load(sql, OF_PROJECTS, confirmed_only=True)
        known = {_identity(tombstone) for tombstone in stored}
        return [tombstone for tombstone in given if _identity(tombstone) not in known]


def _identity(tombstone: Tombstone) -> _TombstoneIdentity:
    """Return what is the same of a tombstone on every machine. That of a project has another target on each."""
    target = None if tombstone.kind in OF_PROJECTS else tombstone.target
    first_until = tombstone.made or tombstone.until
    return _TombstoneIdentity(kind=tombstone.kind, target=target, digest=tombstone.digest, first_until=first_until)


def _on_this_clock(tombstone: Tombstone, ahead: int) -> Tombstone:
    """Date a tombstone by this machine's clock. It covers nothing said after it has arrived, whatever its date was."""
    if tombstone.kind not in _BY_THE_CLOCK:
        return tombstone
    until = min(tombstone.until + ahead, times.now())
    if until == tombstone.until:
        return tombstone
    return replace(tombstone, until=until, made=tombstone.made or tombstone.until)
