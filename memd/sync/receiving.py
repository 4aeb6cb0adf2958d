"""Store a peer's batch of rows. Be the store's sole writer. Storing one again changes nothing."""

from msgspec.structs import replace

from memd.forget.scrub import FORGOTTEN
from memd.ingest.intake import Route
from memd.ingest.redacted_rows import redacted_citation, redacted_revision
from memd.memories import merge
from memd.model.memories import Revision
from memd.model.messages import SessionRow
from memd.store import raw_entries
from memd.store.raw_entries import DeletedRange, Entry, EntryChange
from memd.sync.local_store import LocalStore
from memd.sync.projects import Projects
from memd.sync.wire import Batch, Held


class Receiver:
    """*machine* is this one's id."""

    def __init__(self, store: LocalStore, projects: Projects, route: Route, machine: str) -> None:
        self._db = store.db
        self._repository = store.repository
        self._intake = store.intake
        self._projects = projects
        self._route = route
        self._machine = machine

    def rows(self, batch: Batch, peer: str) -> None:
        here = self._projects.names_here(batch.project_names(), batch.projects, peer)
        sessions = [self._session(row, here.get(row.project or "")) for row in batch.sessions]
        held = [
            Held(replace(each.holding, project=here.get(each.holding.project or "")), each.entries)
            for each in batch.held
        ]
        held = [each for each in held if self._intake.admits(self._route, each.holding.agent, each.holding.project)]
        known = raw_entries.voids_of(self._db, {each.holding for each in batch.voids})
        voids = [each for each in batch.voids if not _is_void(known[each.holding], each.first, each.last)]
        self._intake.store([self._intake.admit(sessions, self._route)], self._route, deleted_entries=voids)
        self._hold(held)
        with self._repository.transaction() as transaction:
            merger = merge.Merger(transaction)
            for memory in batch.memories:
                revisions = [replace(each, project=here.get(each.project or "")) for each in memory.revisions]
                taken = [redacted_revision(each) for each in revisions if not self._is_excluded(each, here)]
                citations = list(map(redacted_citation, memory.citations))
                merger.join(taken, citations, whole=memory.whole and len(taken) == len(revisions))

    def _is_excluded(self, revision: Revision, here: dict[str, str]) -> bool:
        """Whether it holds in an excluded project, or comes from one and is not a person's own note."""
        source = None if revision.origin == "person" else revision.written_in
        return not self._intake.admits(self._route, "", revision.project, source, here.get(source or ""))

    def _session(self, row: SessionRow, project: str | None) -> SessionRow:
        own = (row.machine or "").startswith(f"{self._machine} ")
        return replace(row, project=project, path=None, machine=None if own else row.machine)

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
        self._intake.store([], self._route, entries=changes, needs_purge=scrubbed)


def _is_void(voids: list[DeletedRange], first: int, last: int) -> bool:
    return any(each.first <= first and last <= each.last for each in voids)


def _scrubs(entry: Entry) -> tuple[int, int, bytes]:
    """An entry changes only by losing forgotten words. The machine that knew the words has cut less around them."""
    return entry.data.count(FORGOTTEN.encode()), len(entry.data), entry.data
