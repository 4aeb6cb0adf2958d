"""Keep every memory in RAM, write each change through to the store, and share the memories between threads.

There are three ways to borrow the memories, and no way to reach them otherwise:

- `reading()` for a short look. It keeps out other readers too, since a transaction changes the memories in place.
- `frozen()` for a long look. It keeps every other thread from writing to the store, and readers go on.
- `transaction()` to change them.

The store's write lock is always taken before the memories' lock. Asking in the other order raises, as it can deadlock.

A tombstone is the record that something was forgotten. A loan is the time for which a thread has borrowed the memories.
"""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Literal

from memd.errors import Unavailable
from memd.memories.memory_set import MemorySet
from memd.memories.transaction import MemoryTransaction
from memd.model.messages import SessionRow
from memd.protocol import State
from memd.runtime.signal import Signal
from memd.store import memory_rows, tombstone_clock, tombstones
from memd.store.apply import apply
from memd.store.database import Database
from memd.store.erase import Erasure
from memd.store.memory_rows import MemoryChanges
from memd.store.tombstones import OF_TEXTS, TombstoneSet
from memd.system import times

_KINDS_THAT_COVER_MEMORIES = ("project", "actor", *OF_TEXTS, "memory", "revision", "statement", "rule")


class _ThreadState(threading.local):
    """What the present thread holds the memories' lock for, if anything."""

    loan: Literal["reading", "transaction"] | None = None


class MemoryRepository:
    """Lends the memories to one thread at a time."""

    def __init__(self, db: Database) -> None:
        self.changed = Signal()
        """Emitted after each transaction that has stored something, and after a reload."""
        self.erasures = 0
        """Rises when messages are erased, so that what was worked out from them before can be thrown away."""
        self._db = db
        self._lock = threading.RLock()
        self._thread = _ThreadState()
        self._memories = self._load()
        self._is_stale = False
        """Whether the memories in RAM differ from the store's, and must be loaded again before they are lent."""

    @contextmanager
    def reading(self) -> Iterator[MemorySet]:
        """Lend the memories for a short look."""
        with self._locked(self._thread.loan or "reading"):
            yield self._memories

    @contextmanager
    def frozen(self) -> Iterator[MemorySet]:
        """Lend the memories while no other thread can write to the store. The borrower may run transactions."""
        if self._thread.loan == "reading":
            raise RuntimeError("The store's write lock must not be taken while reading the memories.")
        with self._db.write_lock():
            with self.reading() as memories:
                pass
            yield memories

    @contextmanager
    def transaction(
        self, *, erasure: Erasure | None = None, shortened: Sequence[SessionRow] = ()
    ) -> Iterator[MemoryTransaction]:
        """Lend the memories to be changed, and store all the changes or none.

        Args:
            erasure: What a forget deletes from the store in the same transaction.
            shortened: The messages that the forget keeps with a part cut out.
        """
        if self._thread.loan:
            raise RuntimeError(f"A transaction must not begin inside a loan of the memories ({self._thread.loan}).")
        with self._db.write_lock(), self._locked("transaction"):
            if not erasure and self._memories.tombstones.latest_until > times.now():
                tombstone_clock.clamp_future_tombstones(self._db)
                self._reload_tombstones()
            transaction = MemoryTransaction(self._memories)
            changes = transaction.changes
            try:
                yield transaction
                has_changes = bool(changes != MemoryChanges() or shortened or erasure)
                if has_changes:
                    apply(self._db, shortened, changes=changes, erasure=erasure)
            except BaseException:
                if changes.revisions or changes.citations or changes.deleted_revisions or changes.cleared_bases:
                    self._is_stale = True
                    with suppress(Unavailable):  # If the store cannot be read now, the next loan tries again.
                        self._load_if_stale()
                raise
            if erasure:
                self.erasures += 1
                self._reload_tombstones()
        if has_changes:
            self.changed.emit()

    def reload(self) -> None:
        """Read the memories again, after their rows were changed in the store by other means."""
        with self.frozen(), self._lock:
            self._is_stale = True
            self._load_if_stale()
        self.changed.emit()

    def count(self, state: State | None = "active") -> int:
        """Return how many memories are in a state, or how many there are. It takes no lock, so it never waits."""
        if state is None:
            return len(self._memories.by_id)
        return int(self._memories.index.where(state=state).sum())

    def count_without_vectors(self) -> int:
        """Return how many memories have a text that has yet to be embedded. It takes no lock, so it never waits."""
        return len(self._memories.index.slots_to_embed)

    def projects(self, actor: str | None = None) -> set[str]:
        """Return the projects that have a memory, of one actor or of any."""
        with self.reading() as memories:
            return memories.index.distinct_values("project", actor)

    @contextmanager
    def _locked(self, loan: Literal["reading", "transaction"]) -> Iterator[None]:
        outer_loan = self._thread.loan
        with self._lock:
            self._load_if_stale()
            self._thread.loan = loan
            try:
                yield
            finally:
                self._thread.loan = outer_loan

    def _load_if_stale(self) -> None:
        """Replace what is in RAM with what is stored. The set stays the same object, as it may be on loan."""
        if self._is_stale:
            vars(self._memories).update(vars(self._load()))
            self._is_stale = False

    def _load(self) -> MemorySet:
        memories = MemorySet(*self._read_tombstones())
        MemoryTransaction(memories).load(*memory_rows.load(self._db))
        return memories

    def _reload_tombstones(self) -> None:
        try:
            self._memories.tombstones, self._memories.confirmed_tombstones = self._read_tombstones()
        except BaseException:
            self._is_stale = True
            raise

    def _read_tombstones(self) -> tuple[TombstoneSet, TombstoneSet]:
        with self._db.read() as sql:
            covering = tombstones.load(sql, _KINDS_THAT_COVER_MEMORIES)
            confirmed = tombstones.load(sql, ("memory", "revision"), confirmed_only=True)
        return TombstoneSet(covering), TombstoneSet(confirmed)
