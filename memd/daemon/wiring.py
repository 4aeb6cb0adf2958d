"""The daemon's parts, wired together."""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from memd.backup import recovery
from memd.backup.keeper import Backups
from memd.backup.recovery import Repairer
from memd.backup.restore import RestoreEndpoint, restore
from memd.connect.state import Connections
from memd.distill.worker import DistillWorker
from memd.entries.reader import EntryReader
from memd.errors import Unavailable
from memd.forget import planning
from memd.forget.purge import Purge
from memd.forget.redaction import RedactionUpgrade
from memd.forget.retention import RetentionWorker
from memd.index.embedder import Embedder
from memd.index.embedding import EmbeddingWorker
from memd.index.indexer import Indexer
from memd.ingest.ingester import Ingester
from memd.ingest.registry import SourceRegistry
from memd.ingest.s3.poller import BucketPoller
from memd.memories.repository import MemoryRepository
from memd.memories.vectors import MemoryVectors
from memd.model.tombstones import Tombstone
from memd.protocol import Filters, Pending
from memd.recall.context import ContextBuilder
from memd.recall.exclusions import Exclusions
from memd.recall.injections import InjectionLog
from memd.recall.phrasing import SaveRequests
from memd.recall.scope import Scope, resolve
from memd.recall.search import Searcher
from memd.runtime.config import Settings
from memd.runtime.logs import log_failure
from memd.runtime.notifier import ChangeNotifier
from memd.store.database import Damaged, read_through
from memd.sync.peers import Peers
from memd.system.paths import Paths

_FRESH_SECONDS, _HASTY_SECONDS = 2, 0.3
_FEW_MESSAGES = 100


class Core:
    """Files feed the store. The keyword index follows the store, and vectors and memories follow the index."""

    def __init__(self, paths: Paths) -> None:
        data = Path(paths.data)
        self.paths = paths
        self.settings = Settings(paths)
        self.registry = SourceRegistry()
        self.notifier = ChangeNotifier()
        self._open_store(data)
        db, embedder = self.db, Embedder(self.settings.at_start.embeddings, paths)
        self.redacting = RedactionUpgrade(db, self.repository, on_done=lambda: self.ingester.worker.wake())
        self.ingester = Ingester(
            db,
            self.registry,
            paths,
            self.settings,
            on_write=self.indexer.worker.wake,
            may_read=lambda: self.redacting.done,
        )
        self.pauses = self.ingester.pauses
        self.backups = Backups(db, self.repository, busy=self._is_backfilling)
        self.repairer = Repairer(db, self.repository, on_loss=self._after_loss)
        self.ageing = RetentionWorker(db, self.repository, self.settings)
        self.memory_vectors = MemoryVectors(
            db, self.repository, embedder, on_change=lambda: self.distilling.worker.wake()
        )
        self.distilling = DistillWorker(
            db,
            self.repository,
            self.memory_vectors,
            self.settings,
            lambda: self.indexer.view,
            is_reading=lambda: bool(self.ingester.backlog() + self.buckets.backlog),
        )
        self.exclusions = Exclusions(db, self.repository, self.settings)
        self.semantic = EmbeddingWorker(
            db,
            data / "vectors",
            embedder,
            view=lambda: self.indexer.view,
            busy=lambda: self._is_backfilling() or self.indexer.backlog() > 2000,
            extra=self.memory_vectors,
        )
        self.searcher = Searcher(db, self.indexer, self.semantic)
        self.contexts = ContextBuilder(db, self.searcher, self.repository, self.memory_vectors)
        self.purge = Purge(db, self.indexer, self.semantic, self.repository, self.memory_vectors)
        self.given = InjectionLog(db, on_write=self.notifier.ring)
        self.phrasing = SaveRequests(db)
        self.holder = EntryReader(self.registry)
        self.buckets = BucketPoller(
            db, self.registry, paths, self.settings, self.pauses, on_write=self.indexer.worker.wake
        )
        self.http: str | None = None
        """Where HTTP is served, while it is."""
        self.http_problem: str | None = None
        self.sync_http: Callable[[], None] = lambda: None
        """Start or stop serving, as the settings now say."""
        self.peers = Peers(db, self.repository, self.settings, paths, self._wake_all, before_erasing=self.given.save)
        self.connections = Connections(self.registry, paths)
        self.workers = [
            each.worker
            for each in (
                self.redacting,
                self.ingester,
                self.indexer,
                self.distilling,
                self.semantic,
                self.purge,
                self.given,
                self.buckets,
                self.backups,
                self.repairer,
                self.ageing,
            )
        ]
        self._saved_through = 0
        if self.backups.take_in_others():  # Their tombstones must be in force before any file is read.
            self._after_restore()

    def start(self) -> None:
        self.peers.start()
        for worker in self.workers:
            worker.start()
        self.ingester.watcher.start()

    def stop(self) -> None:
        self.peers.close()
        for worker in self.workers:
            worker.stop()
        self.semantic.embedder.close()
        self.ingester.close()
        for each in (
            self.redacting,
            self.semantic,
            self.distilling,
            self.purge,
            self.given,
            self.backups,
            self.repairer,
            self.ageing,
        ):
            each.worker.join()
        self.buckets.worker.join(1)  # It may be waiting for the network, and what it has not saved is read again.
        self.indexer.close()
        with self.db.write_lock():
            with suppress(Unavailable):
                self.given.save()
            try:
                self.repairer.retrying(self.backups.mirror.finish)
            except Unavailable as error:
                log_failure("Finishing the second copy", error)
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
        self.redacting.wait()
        self.ageing.apply()
        self.ingester.settle()
        if buckets:
            self.buckets.settle()
        self.indexer.wait_for(seq := self.db.seq)
        self.distilling.wait_for(seq)
        self.distilling.confine()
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
    ) -> planning.Plan:
        """Erase what the tombstones cover, and unless told not to *wait*, return once it is in none of the files."""
        losses = self.repairer.losses
        with self.db.write_lock():
            self.given.save()
            stones = tombstones()
            plan = planning.plan(self.db, self.repository, stones, text)
            planning.execute(self.repository, plan)
        if wait:
            self.repairer.retrying(self.purge.wait)
            self.repairer.retrying(self.backups.wait)
            if self.repairer.losses > losses:  # The erasure may be among what was lost.
                self.erase(lambda: stones, text)
        return plan

    def restore(self, path: Path) -> int:
        """Return how many rows of the file could not be read."""
        self.given.save()
        try:
            return restore(RestoreEndpoint(self.db, self.repository, self.settings.current().exclude), path)
        finally:
            self._after_restore()

    def scope(self, filters: Filters) -> Scope:
        """Return what a call with these parameters may see."""
        return resolve(self.db, self.paths.home, filters, self.repository, self.exclusions.hidden())

    def saved(self) -> None:
        """Note a caller's write, which its next call should find."""
        self._saved_through = self.db.seq
        self.indexer.worker.wake()

    def await_saved(self, *, short_wait: bool = False) -> None:
        """Let what callers have saved become searchable. Behind a backlog, or if *hasty*, it gets only a moment."""
        if (seq := self._saved_through) <= self.distilling.through and seq <= self.indexer.through:
            return
        behind = self._is_backfilling() or self.indexer.backlog() + self.distilling.backlog() > _FEW_MESSAGES
        deadline = time.monotonic() + (seconds := _HASTY_SECONDS if short_wait or behind else _FRESH_SECONDS)
        with suppress(Unavailable):  # What is indexed can still be searched.
            self.indexer.wait_for(seq, seconds)
            self.distilling.wait_for(seq, max(0, deadline - time.monotonic()))

    def _open_store(self, data: Path) -> None:
        path = data / "memd.duckdb"
        self.db = recovery.open_store(path)
        try:
            self._load(data)
        except Damaged:
            self.db.close()
            recovery.recover(path, "was damaged")
            self.db = recovery.open_store(path)
            self._load(data)

    def _load(self, data: Path) -> None:
        """Read all that a start needs of the store, so that no part that is built later meets damage."""
        read_through(self.db, without=("messages", "places", "records"))
        with ThreadPoolExecutor(1) as aside:  # The indexer loads mostly outside the GIL.
            indexer = aside.submit(
                Indexer, self.db, data / "keywords", self.paths.env, self._wake_followers, self._is_backfilling
            )
            try:
                self.repository = MemoryRepository(self.db, on_change=self._wake_all)
            except Damaged:
                indexer.result().close()
                raise
        self.indexer = indexer.result()

    def _is_backfilling(self) -> bool:
        return self.ingester.backlog() > 20

    def _after_restore(self) -> None:
        self.pauses.load()
        self.buckets.load()
        self.saved()

    def _after_loss(self) -> None:
        """Get back from the backups and the transcripts what a repair could not."""
        self.backups.take_in_others()
        self._after_restore()
        self.ingester.read_again(set(self.ingester.scanner.cursors))
        self._wake_all()

    def _wake_followers(self) -> None:
        self.semantic.worker.wake()
        self.distilling.worker.wake()
        self.purge.worker.wake()
        self.notifier.ring()

    def _wake_all(self) -> None:
        self.indexer.worker.wake()
        self.backups.worker.wake()
        self._wake_followers()
