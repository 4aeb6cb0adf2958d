"""Store a peer's batch. Be the store's sole writer. Storing one again changes nothing."""

from collections.abc import Iterable

from msgspec.structs import replace

from memd.forget import planning
from memd.forget.redaction import redacted_citation, redacted_revision, redacted_session
from memd.forget.scrub import FORGOTTEN
from memd.ingest import exclusion
from memd.memories import merge
from memd.memories.repository import MemoryRepository
from memd.model.memories import Revision
from memd.model.messages import SessionRow
from memd.model.tombstones import Tombstone
from memd.runtime.config import Exclude
from memd.store import message_reads, raw_entries, session_reads, tombstones
from memd.store.apply import apply
from memd.store.database import Database
from memd.store.erase import Erasure
from memd.store.raw_entries import DeletedRange, Entry, EntryChange
from memd.store.tombstones import OF_PROJECTS
from memd.sync.projects import Projects
from memd.sync.wire import Batch, Held
from memd.system import times

_BY_THE_CLOCK = ("project", "actor", "text", "phrase", "statement", "rule", "ending")
"""The kinds of tombstone that cover whatever was said up to the moment of the forget."""


class Receiver:
    """*machine* is this one's id."""

    def __init__(
        self, db: Database, repository: MemoryRepository, projects: Projects, exclude: Exclude, machine: str
    ) -> None:
        self._db, self._repository, self._projects, self._exclude, self._machine = (
            db,
            repository,
            projects,
            exclude,
            machine,
        )

    def stones(self, batch: Batch, ahead: int) -> None:
        """*ahead* is by how much this machine's clock is ahead of the peer's."""
        new = self._unknown([_on_this_clock(each, ahead) for each in self._in_own_projects(batch)])
        planning.retract_as_told(self._repository, {each.target for each in new if each.kind == "citation"})
        # Knowing the forgotten memory, this machine cuts its statement out of the message just as the peer did.
        self._erase([each for each in new if each.kind != "excerpt"])
        if excerpts := self._unknown([each for each in new if each.kind == "excerpt"]):
            stored = message_reads.keys_of(self._db, {each.target for each in excerpts})
            shortened = [
                replace(row, messages=[each for each in row.messages if each.id in stored], project=None, edition=-1)
                for row in batch.sessions
                if session_reads.session_by_id(self._db, row.id)
            ]
            apply(self._db, shortened, erasure=Erasure([], lingers=bool(stored)))
            self._erase(excerpts)

    def rows(self, batch: Batch, peer: str) -> None:
        here = self._projects.names_here(batch.project_names(), batch.projects, peer)
        sessions = [self._session(row, here.get(row.project or "")) for row in batch.sessions]
        held = [
            Held(replace(each.holding, project=here.get(each.holding.project or "")), each.entries)
            for each in batch.held
        ]
        held = [each for each in held if not self._exclude.covers(each.holding.agent, each.holding.project)]
        known = raw_entries.voids_of(self._db, {each.holding for each in batch.voids})
        voids = [each for each in batch.voids if not _is_void(known[each.holding], each.first, each.last)]
        sessions = [redacted_session(row) for row in exclusion.admitted(self._db, self._exclude, sessions)]
        if sessions or voids:
            apply(self._db, sessions, voids=voids)
        self._hold(held)
        with self._repository.changing():
            merger = merge.Merger(self._repository)
            for memory in batch.memories:
                revisions = [replace(each, project=here.get(each.project or "")) for each in memory.revisions]
                taken = [redacted_revision(each) for each in revisions if not self._is_excluded(each, here)]
                citations = list(map(redacted_citation, memory.citations))
                merger.join(taken, citations, whole=memory.whole and len(taken) == len(revisions))

    def _is_excluded(self, revision: Revision, here: dict[str, str]) -> bool:
        """Whether it holds in an excluded project, or comes from one and is not a person's own note."""
        source = None if revision.origin == "person" else revision.written_in
        return self._exclude.covers("", revision.project, source, here.get(source or ""))

    def _session(self, row: SessionRow, project: str | None) -> SessionRow:
        own = (row.machine or "").startswith(f"{self._machine} ")
        return replace(row, project=project, path=None, machine=None if own else row.machine)

    def _in_own_projects(self, batch: Batch) -> Iterable[Tombstone]:
        for stone in batch.stones:
            ids = self._projects.ids_here(stone.target, batch.projects) if stone.kind in OF_PROJECTS else [stone.target]
            yield from (replace(stone, target=id) for id in ids)

    def _unknown(self, stones: list[Tombstone]) -> list[Tombstone]:
        def identity(stone: Tombstone) -> tuple[object, ...]:
            """One forget of a project, or of its rule, has another target on each machine."""
            return stone.kind, stone.kind not in OF_PROJECTS and stone.target, stone.digest, stone.made or stone.until

        with self._db.read() as sql:
            stored = tombstones.with_targets(sql, {each.target for each in stones}, confirmed_only=True)
            if any(each.kind in OF_PROJECTS for each in stones):
                stored += tombstones.load(sql, OF_PROJECTS, confirmed_only=True)
        seen = set(map(identity, stored))
        return [each for each in stones if identity(each) not in seen]

    def _erase(self, stones: list[Tombstone]) -> None:
        if stones:
            planning.execute(self._repository, planning.plan(self._db, self._repository, stones, told=True))

    def _hold(self, held: list[Held]) -> None:
        voids, changes, scrubbed = raw_entries.voids_of(self._db, {each.holding.id for each in held}), [], False
        for each in held:
            id = each.holding.id
            names, stored = raw_entries.names(self._db, id), raw_entries.holding(self._db, id)
            change = EntryChange(stored if stored and stored.updated >= each.holding.updated else each.holding)
            latest = {name: position for position, name in sorted(names.items()) if name}
            entries, dropped = list[Entry](), list[int]()
            for entry in (entry for entry in each.entries if not _is_void(voids[id], entry.position, entry.position)):
                if entry.position in names:
                    better = _scrubs(entry) > _scrubs(next(raw_entries.entries(self._db, id, entry.position)))
                    entries += [entry] * better
                    scrubbed |= better
                elif entry.name in latest:  # Both machines were given it, and the later one stays.
                    entries += [entry] * (entry.position > latest[entry.name])
                    dropped.append(min(entry.position, latest[entry.name]))
                else:
                    entries.append(entry)
            changes += [replace(change, entries=entries, dropped=dropped)] if entries or dropped else []
        if changes:
            apply(self._db, held=changes, erasure=Erasure([], lingers=True) if scrubbed else None)


def _on_this_clock(stone: Tombstone, ahead: int) -> Tombstone:
    """A forget covers nothing that is said after it has arrived, however wrong the clock was that dated it."""
    until = min(stone.until + ahead, times.now()) if stone.kind in _BY_THE_CLOCK else stone.until
    return stone if until == stone.until else replace(stone, until=until, made=stone.made or stone.until)


def _is_void(voids: list[DeletedRange], first: int, last: int) -> bool:
    return any(each.first <= first and last <= each.last for each in voids)


def _scrubs(entry: Entry) -> tuple[int, int, bytes]:
    """An entry changes only by losing forgotten words. The machine that knew the words has cut less around them."""
    return entry.data.count(FORGOTTEN.encode()), len(entry.data), entry.data
