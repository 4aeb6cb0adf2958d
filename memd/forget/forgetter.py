"""The one way in which anything is forgotten, whether a person, a peer, an import, a restore or the age limit asks.

A forget has three steps. Its tombstones say what it covers, and keep that from being stored again. The erasure deletes
the rows in one transaction. The purge then rewrites, in the background, every file that still holds the deleted text.

A peer is a paired machine. A citation links a memory to a message that made its statement. "The store" is the database,
and a store of text is any place that keeps users' text, such as an index or a backup.
"""

from collections.abc import Collection, Mapping, Sequence

from memd.forget import planning
from memd.forget.execution import execute
from memd.forget.plan import Plan
from memd.forget.purge import Purge
from memd.forget.text_store import TextStore
from memd.memories import retraction
from memd.memories.repository import MemoryRepository
from memd.model.memories import Citation
from memd.model.messages import SessionRow
from memd.model.tombstones import Tombstone
from memd.store import checkouts
from memd.store import tombstones as stored_tombstones
from memd.store.database import Database
from memd.store.erase import Erasure, MessageToErase
from memd.store.marks import Mark


class Forgetter:
    """Erases from one database, and purges the stores of text that have registered with it."""

    def __init__(self, db: Database, repository: MemoryRepository) -> None:
        self._db = db
        self._repository = repository
        self._stores: list[TextStore] = []
        self.purge = Purge(db, self._stores)

    def register(self, store: TextStore) -> None:
        """Have a store of text take part in every forget. Stores are purged in the order in which they register."""
        self._stores.append(store)

    def preview(self, tombstones: list[Tombstone], text: str | None = None, *, from_other_store: bool = False) -> Plan:
        """Return what `erase` would take with these arguments, and change nothing."""
        with self._repository.frozen() as memories:
            widened = checkouts.for_whole_projects(self._db, tombstones)
            return planning.plan_erasure(self._db, memories, widened, text, from_other_store=from_other_store)

    def erase(self, tombstones: list[Tombstone], text: str | None = None, *, from_other_store: bool = False) -> Plan:
        """Store the tombstones, delete what they cover, and return what that was. See `wait` for the files.

        Args:
            text: The forgotten string, if the tombstones are of one and it is known.
            from_other_store: True if the tombstones came from a peer, a backup or an export.
        """
        with self._repository.frozen():
            self._flush()
            plan = self.preview(tombstones, text, from_other_store=from_other_store)
            execute(self._repository, plan)
        return plan

    def erase_late_arrivals(self, citations: list[Citation]) -> None:
        """Cut statements that were forgotten earlier out of the cited messages, which have been stored since."""
        if not citations:
            return
        with self._repository.frozen():
            self._flush()
            plan = planning.plan_late_cuts(self._db, citations)
            if not plan.is_empty:
                execute(self._repository, plan)

    def erase_expired(self, messages: list[MessageToErase], cutoffs: Mapping[Mark, int]) -> None:
        """Delete messages that are past the age limit, and store the *cutoffs* that keep them out. Memories stay."""
        erasure = Erasure([], messages) if messages else None
        with self._repository.transaction(erasure=erasure) as transaction:
            transaction.changes.marks |= cutoffs

    def take_shortened(self, rows: Sequence[SessionRow]) -> None:
        """Replace stored messages with the forms that a forget in another store has cut them down to."""
        if any(row.messages for row in rows):
            with self._repository.transaction(erasure=Erasure([], needs_purge=True), shortened=rows):
                pass

    def retract_citations(self, tombstones: Collection[Tombstone]) -> None:
        """Take back the statements that another store has taken back, as its tombstones of citations tell."""
        targets = {tombstone.target for tombstone in tombstones if tombstone.kind == "citation"}
        if not targets:
            return
        with self._repository.frozen() as memories:
            cited = [(memory, citation) for memory in memories.by_id.values() for citation in memory.all_citations()]
            named = [(memory, citation) for memory, citation in cited if retraction.citation_id(citation) in targets]
            if not named:
                return
            with self._repository.transaction(erasure=Erasure([], needs_purge=True)) as transaction:
                for memory, citation in named:
                    if memory.revisions:  # An earlier retraction may have removed the memory.
                        retraction.retract(transaction, memory, citation)

    def keep_unconfirmed(self, tombstones: list[Tombstone]) -> None:
        """Store tombstones that erase nothing and go to no peer. They only keep out what is read or imported later."""
        if not tombstones:
            return
        with self._repository.frozen():
            with self._db.write() as (sql, counters):
                stored_tombstones.save_unconfirmed(sql, counters, tombstones)
            self._repository.reload()

    def wait(self) -> None:
        """Return once nothing that has been erased is in any file that memd can rewrite."""
        self.purge.wait()
        for store in self._stores:
            store.wait()

    def leftovers(self) -> str | None:
        """Tell of the files that may hold forgotten text and that memd cannot rewrite, if there are any."""
        reports = [store.leftovers() for store in self._stores]
        return " ".join(filter(None, reports)) or None

    def _flush(self) -> None:
        for store in self._stores:
            store.flush()
