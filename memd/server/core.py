"""The daemon's parts, wired together."""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from memd.config import Settings
from memd.connect.state import Connections
from memd.errors import Invalid, Unavailable
from memd.index.embedder import Embedder
from memd.index.indexer import Indexer
from memd.index.semantic import Semantic
from memd.ingest.buckets import Buckets
from memd.ingest.held import Holder
from memd.ingest.ingester import Ingester
from memd.ingest.registry import Registry
from memd.memories import forget
from memd.memories.distilling import Distilling
from memd.memories.library import Library
from memd.memories.meanings import Meanings
from memd.model import Tombstone
from memd.paths import Paths
from memd.protocol import Pending
from memd.recall.context import Contexts
from memd.recall.given import Given
from memd.recall.search import Searcher
from memd.server import restoring
from memd.server.ageing import Ageing
from memd.server.backups import Backups
from memd.server.bell import Bell
from memd.server.purge import Purge
from memd.store import salvage
from memd.store.database import Damaged, Database
from memd.sync.peers import Peers

_FRESH_SECONDS, _HASTY_SECONDS = 2, 0.3
_FEW_MESSAGES = 100


class Core:
    """Files feed the store. The keyword index follows the store, and vectors and memories follow the index."""

    def __init__(self, paths: Paths) -> None:
        data = Path(paths.data)
        self.paths = paths
        self.settings = Settings(paths)
        self.registry = Registry()
        self.bell = Bell()
        is_new = self._open_store(data)
        db, embedder = self.db, Embedder(self.settings.at_start.embeddings, paths)
        self.ingester = Ingester(db, self.registry, paths, self.settings, on_write=self.indexer.worker.wake)
        self.pauses = self.ingester.pauses
        self.backups = Backups(db, self._side)
        self.ageing = Ageing(db, self.library, self.settings)
        self.meanings = Meanings(db, self.library, embedder, on_change=lambda: self.distilling.worker.wake())
        self.distilling = Distilling(db, self.library, self.meanings, self.settings, lambda: self.indexer.view)
        self.semantic = Semantic(
            db,
            data / "vectors",
            embedder,
            view=lambda: self.indexer.view,
            busy=lambda: self._is_backfilling() or self.indexer.backlog() > 2000,
            extra=self.meanings,
        )
        self.searcher = Searcher(db, self.indexer, self.semantic)
        self.contexts = Contexts(db, self.searcher, self.library, self.meanings)
        self.purge = Purge(db, self.indexer, self.semantic, self.library, self.meanings)
        self.given = Given(db, on_write=self.bell.ring)
        self.holder = Holder(self.registry)
        self.buckets = Buckets(db, self.registry, paths, self.settings, self.pauses, on_write=self.indexer.worker.wake)
        self.http: str | None = None
        """Where HTTP is served, while it is."""
        self.http_problem: str | None = None
        self.sync_http: Callable[[], None] = lambda: None
        """Start or stop serving, as the settings now say."""
        self.peers = Peers(db, self.library, self.settings, paths, self._wake_all, before_erasing=self.given.save)
        self.connections = Connections(self.registry, paths)
        self.workers = [
            each.worker
            for each in (
                self.ingester,
                self.indexer,
                self.distilling,
                self.semantic,
                self.purge,
                self.given,
                self.buckets,
                self.backups,
                self.ageing,
            )
        ]
        self._saved_through = 0
        if is_new and self.backups.memories.exists():  # Its tombstones must be in force before any file is read.
            try:
                self.restore(self.backups.memories)
            except (Invalid, Damaged):
                salvage.set_aside(self.backups.memories)

    def start(self) -> None:
        self.peers.start()
        for worker in self.workers:
            worker.start()
        self.ingester.watcher.start()

    def stop(self, *, copy: bool = False) -> None:
        """With *copy*, the copy of the memories is brought up to date."""
        self.peers.close()
        for worker in self.workers:
            worker.stop()
        self.semantic.embedder.close()
        self.ingester.close()
        for each in (self.semantic, self.distilling, self.purge, self.given, self.backups, self.ageing):
            each.worker.join()
        self.buckets.worker.join(1)  # It may be waiting for the network, and what it has not saved is read again.
        with suppress(Unavailable):
            self.given.save()
            if copy:
                self.backups.renew()
        self.indexer.close()
        self.db.close()

    def pending(self) -> Pending:
        # Work moves down this list, so counting in this order can count it twice but cannot miss it.
        return Pending(
            files=self.ingester.backlog() + self.buckets.backlog,
            keywords=self.indexer.backlog(),
            distilling=self.distilling.backlog(),
            embeddings=self.semantic.backlog(),
        )

    def settle(self, *, embeddings: bool, buckets: bool = True) -> None:
        self.ageing.apply()
        self.ingester.settle()
        if buckets:
            self.buckets.settle()
        self.indexer.wait_for(seq := self.db.seq)
        self.distilling.wait_for(seq)
        if embeddings:
            self.semantic.wait_for(seq)
            if self.semantic.embedder.usable:
                self.distilling.wait_for_review()
                self.semantic.wait_for(seq)

    def catch_up(self) -> None:
        """Settle as far as that can be done now. What is stored can be exported or forgotten all the same."""
        with suppress(Unavailable):
            self.settle(embeddings=False, buckets=False)

    def erase(
        self, tombstones: Callable[[], list[Tombstone]], text: str | None = None, *, wait: bool = True
    ) -> forget.Plan:
        """Erase what the tombstones cover, and unless told not to *wait*, return once it is in none of the files."""
        with self.db.sole_writer():
            self.given.save()
            plan = forget.plan(self.db, self.library, tombstones(), text)
            forget.carry_out(self.library, plan)
        if wait:
            self.purge.wait()
            self.backups.wait()
        return plan

    def restore(self, path: Path) -> int:
        """Return how many rows of the file could not be read."""
        self.given.save()
        try:
            return restoring.restore(self._side(), path)
        finally:
            self.pauses.load()
            self.buckets.load()
            self.saved()

    def saved(self) -> None:
        """Note a caller's write, which its next call should find."""
        self._saved_through = self.db.seq
        self.indexer.worker.wake()

    def await_saved(self, *, hasty: bool = False) -> None:
        """Let what callers have saved become searchable. Behind a backlog, or if *hasty*, it gets only a moment."""
        if (seq := self._saved_through) <= self.distilling.through and seq <= self.indexer.through:
            return
        behind = self._is_backfilling() or self.indexer.backlog() + self.distilling.backlog() > _FEW_MESSAGES
        deadline = time.monotonic() + (seconds := _HASTY_SECONDS if hasty or behind else _FRESH_SECONDS)
        with suppress(Unavailable):  # What is indexed can still be searched.
            self.indexer.wait_for(seq, seconds)
            self.distilling.wait_for(seq, max(0, deadline - time.monotonic()))

    def _open_store(self, data: Path) -> bool:
        """Return whether it is new. One that is damaged where a start reads it is set aside."""
        is_new, db = not (path := data / "memd.duckdb").exists(), None
        try:
            self.db = db = Database(path)
            with ThreadPoolExecutor(1) as aside:  # The indexer loads mostly outside the GIL.
                indexer = aside.submit(
                    Indexer, db, data / "keywords", self.paths.env, self._wake_followers, self._is_backfilling
                )
                self.library = Library(db, on_change=self._wake_all)
            self.indexer = indexer.result()
        except Damaged:
            if db:
                db.close()
            if is_new:
                raise
            salvage.set_aside(path)
            return self._open_store(data)
        return is_new

    def _is_backfilling(self) -> bool:
        return self.ingester.backlog() > 20

    def _side(self) -> restoring.Side:
        return restoring.Side(self.db, self.library, self.settings.current().exclude)

    def _wake_followers(self) -> None:
        self.semantic.worker.wake()
        self.distilling.worker.wake()
        self.purge.worker.wake()
        self.bell.ring()

    def _wake_all(self) -> None:
        self.indexer.worker.wake()
        self.backups.worker.wake()
        self._wake_followers()
