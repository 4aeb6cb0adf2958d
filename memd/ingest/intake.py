"""The one door through which everything from outside enters the store.

The intake gives each session its project, and keeps out what `[exclude]` covers and what was said in a pause. How it
does so depends on the route by which the rows came: see `_POLICIES`. The store itself then keeps out what is forgotten
or past the age limit.

A pause is the time from `memd pause` to `memd unpause`. Raw entries are the data that a framework keeps in memd.
"""

from collections.abc import Iterable, Mapping, Sequence
from enum import Enum, auto
from typing import Literal, NamedTuple, NewType

from memd import claims
from memd.errors import Denied, Invalid
from memd.ingest import exclusion
from memd.ingest.pauses import Pauses
from memd.ingest.redacted_rows import redacted_session
from memd.model.cursor import Cursor
from memd.model.messages import SessionRow
from memd.runtime.config import ConfigFile, Exclude
from memd.store import session_reads
from memd.store.apply import apply
from memd.store.database import Database
from memd.store.erase import Erasure
from memd.store.raw_entries import DeletedRange, EntryChange
from memd.store.rows import StoredSession
from memd.system.paths import Paths
from memd.system.projects import project_of

Admitted = NewType("Admitted", list[SessionRow])
"""A batch of rows that has passed `Intake.admit`. The intake stores no other."""


class Route(Enum):
    """The ways by which rows arrive."""

    TRANSCRIPT = auto()  # An agent's file or S3 object.
    TURNS = auto()  # `turns.save`
    ENTRIES = auto()  # `records.put`
    IMPORT = auto()
    PEER = auto()
    BACKUP = auto()  # `memd restore`
    OWN = auto()  # One of this store's own copies, or its stored sessions with a new actor.


class _Policy(NamedTuple):
    finds_project: bool
    """Whether a session's folder is on this machine, and gives it its project."""
    if_excluded: Literal["drop", "refuse", "keep"]
    if_paused: Literal["drop", "refuse", "note and refuse", "keep"]
    """A framework sends its whole conversation again, so what is refused is noted, to be dropped when it comes back."""
    redacts_again: bool
    """Whether the rows were redacted under rules that may be older than today's."""
    is_awaited: bool
    """Whether a caller expects their next search to find the rows."""


# fmt: off
_POLICIES = {
    #                        finds    if        if                 redacts  is
    #                        project  excluded  paused             again    awaited
    Route.TRANSCRIPT: _Policy(True,   "drop",   "drop",            False,   False),
    Route.TURNS:      _Policy(True,   "refuse", "refuse",          False,   True),
    Route.ENTRIES:    _Policy(True,   "refuse", "note and refuse", False,   True),
    Route.IMPORT:     _Policy(False,  "drop",   "keep",            False,   True),
    Route.PEER:       _Policy(False,  "drop",   "keep",            True,    False),
    Route.BACKUP:     _Policy(False,  "drop",   "keep",            True,    True),
    Route.OWN:        _Policy(False,  "keep",   "keep",            True,    True),
}
# fmt: on


class Intake:
    """Applies a route's policy to rows, and stores what is left."""

    def __init__(self, db: Database, paths: Paths, settings: ConfigFile, pauses: Pauses) -> None:
        self._awaited_by_any = 0
        self._awaited_by_actor: dict[int, int] = {}
        """By the hash of an actor's name, so that no name outlasts a forget."""
        self._db = db
        self._paths = paths
        self._settings = settings
        self._pauses = pauses

    def write(self, rows: Iterable[SessionRow], route: Route) -> None:
        """Admit rows and store them."""
        self.store([self.admit(rows, route)], route)

    def admit(
        self,
        rows: Iterable[SessionRow],
        route: Route,
        *,
        written_at: int = 0,
        exclude: Exclude | None = None,
        confined_to: str | None = None,
    ) -> Admitted:
        """Return the rows as they may be stored. Raise Denied if the route's policy refuses them.

        Args:
            written_at: When the rows' new messages were written, in microseconds since the epoch, or 0 if unknown.
                It shows whether they fall into a pause, since a message may have no time of its own.
            exclude: The exclusions that the rows were read under, if not the present ones.
            confined_to: The project, if the caller's token gives access to that one project only.
        """
        policy = _POLICIES[route]
        exclude = self._exclude(route) if exclude is None else exclude
        kept = list(rows)
        for row in kept:
            if policy.finds_project:
                row.project = self._project_for(row)
            row.project = row.project or None
        if policy.if_excluded == "refuse":
            for row in kept:
                self._refuse_if_excluded(row, exclude)
        if confined_to:
            for row in kept:
                self._confine(row, confined_to)

        if policy.if_paused == "refuse":
            self._pauses.refuse_if_paused()
        if policy.if_paused != "keep":
            kept = self._pauses.drop_paused(kept, written_at)
        if policy.if_paused == "note and refuse":
            self._pauses.refuse_if_paused()

        if policy.if_excluded == "drop":
            kept = exclusion.drop_excluded(self._db, exclude, kept)
        if policy.redacts_again:
            kept = [redacted_session(row) for row in kept]
        return Admitted(kept)

    def store(
        self,
        batches: Sequence[Admitted],
        route: Route,
        *,
        cursors: Mapping[str, Cursor | None] | None = None,
        entries: Sequence[EntryChange] = (),
        deleted_entries: Sequence[DeletedRange] = (),
        needs_purge: bool = False,
    ) -> dict[int, StoredSession]:
        """Store admitted rows in one transaction with their files' cursors, or with the raw entries that they came in.

        Return by id the sessions that the rows were merged into.

        Args:
            needs_purge: Whether *entries* replace forgotten words, which must then be purged from the store's files.
        """
        rows = [row for batch in batches for row in batch]
        if not (rows or cursors or entries or deleted_entries):
            return {}
        erasure = Erasure([], needs_purge=True) if needs_purge else None
        stored = apply(self._db, rows, cursors, entry_changes=entries, deleted_ranges=deleted_entries, erasure=erasure)
        if _POLICIES[route].is_awaited:
            self._awaited_by_any = self._db.seq
            self._awaited_by_actor.update({hash(row.actor): self._db.seq for row in rows})
        return stored

    def awaited_seq(self, actor: str | None = None) -> int:
        """Return the seq (the store's running number of changes) of the last write that a caller expects to find.

        With an *actor*, only their sessions count, so that one actor's recall never waits for another's turns.
        """
        return self._awaited_by_actor.get(hash(actor), 0) if actor else self._awaited_by_any

    def project_of(self, folder: str | None) -> str | None:
        """Return the project of a folder on this machine."""
        return project_of(folder, self._paths.home) if folder else None

    def admits(self, route: Route, agent: str, *folders: str | None) -> bool:
        """Whether a memory or raw entries of this agent and these folders may be stored. Pass "" for no agent."""
        return not self._exclude(route).covers(agent, *folders)

    def require(self, route: Route, agent: str, *folders: str | None) -> None:
        """Raise Denied unless `admits` is true of these arguments."""
        if not self.admits(route, agent, *folders):
            raise self._refusal("agent or project" if agent else "project")

    def require_memory(self, folders: Iterable[str | None], *, by_agent: bool) -> None:
        """Raise Denied if a memory that is written in these folders must not be stored. A pause stops only agents."""
        if by_agent:
            self._pauses.refuse_if_paused()
        self.require(Route.TURNS, "", *folders)

    def accepts_from(self, agent: str, *folders: str | None) -> bool:
        """Whether what an agent saves in these folders would be stored now."""
        return self._pauses.since is None and self.admits(Route.TURNS, agent, *folders)

    def _project_for(self, row: SessionRow) -> str | None:
        """Return the project that an adapter has claimed a session for, or its own, or that of its folder."""
        claimed = claims.project(self._paths.claims, row.agent, row.native_id) if row.speaker == "named" else None
        if claimed is not None:
            return self.project_of(claimed)
        return self.project_of(row.cwd) if row.project is None else row.project

    def _exclude(self, route: Route) -> Exclude:
        return Exclude() if _POLICIES[route].if_excluded == "keep" else self._settings.current().exclude

    def _refuse_if_excluded(self, row: SessionRow, exclude: Exclude) -> None:
        if exclude == Exclude():
            return
        stored = session_reads.session_by_id(self._db, row.id)
        earlier_project = stored.project if stored else None
        if exclude.covers(row.agent, row.cwd, row.project, earlier_project) or exclusion.excluded_messages(
            exclude, row
        ):
            raise self._refusal("agent or project")

    def _refusal(self, what: str) -> Denied:
        return Denied(f"Nothing was saved: [exclude] in {self._paths.config} covers this {what}.")

    def _confine(self, row: SessionRow, folder: str) -> None:
        """Mark a session as saved by a caller who is limited to one project. It makes memories only there."""
        row.cwd = folder
        row.project = self.project_of(folder)
        row.speaker = "limited"
        stored = session_reads.session_by_id(self._db, row.id)
        if not stored:
            return
        is_an_agents = stored.path or stored.speaker not in ("named", "limited")
        is_elsewhere = row.project not in (stored.project, stored.checkout)
        if is_elsewhere or is_an_agents:  # Saving would move the session, or confine it.
            raise Denied("This chat_id is in use outside this token's project. Give another, or none.")


def confinement(params: Mapping[str, object]) -> str | None:
    """Return the project that a call's `confined` parameter confines it to, or None if it is not confined."""
    if not params.get("confined"):
        return None
    if not params.get("project"):
        raise Invalid("confined needs a project.")
    return str(params["project"])
