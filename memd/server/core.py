"""The daemon's parts, wired together."""

from pathlib import Path

from memd.config import Settings
from memd.errors import Unavailable
from memd.index.embedder import Embedder
from memd.index.indexer import Indexer
from memd.index.semantic import Semantic
from memd.ingest.ingester import Ingester
from memd.ingest.registry import Registry
from memd.paths import Paths
from memd.protocol import Pending
from memd.recall.search import Searcher
from memd.store.database import Database

_FRESH_SECONDS = 0.3


class Core:
    """Files feed the store, the store feeds the keyword index, and the vectors follow that."""

    def __init__(self, paths: Paths) -> None:
        data = Path(paths.data)
        self.paths = paths
        self.settings = Settings(paths)
        self.registry = Registry()
        self.db = Database(data / "memd.duckdb")
        self.indexer = Indexer(self.db, data / "keywords", on_change=lambda: self.semantic.worker.wake())
        self.ingester = Ingester(self.db, self.registry, paths, self.settings, on_write=self.indexer.worker.wake)
        self.semantic = Semantic(
            self.db,
            data / "vectors",
            Embedder(self.settings.at_start.embeddings, paths),
            view=lambda: self.indexer.view,
            busy=lambda: self.ingester.backlog() > 20 or self.indexer.backlog() > 2000,
        )
        self.searcher = Searcher(self.db, self.indexer, self.semantic)
        self.workers = [self.ingester.worker, self.indexer.worker, self.semantic.worker]
        self._saved_through = 0

    def start(self) -> None:
        for worker in self.workers:
            worker.start()
        self.ingester.watcher.start()

    def stop(self) -> None:
        for worker in self.workers:
            worker.stop()
        self.semantic.embedder.close()
        self.ingester.close()
        self.semantic.worker.join()
        self.indexer.close()
        self.db.close()

    def pending(self) -> Pending:
        # Work moves down this list, so counting in this order can count it twice but cannot miss it.
        return Pending(
            files=self.ingester.backlog(), keywords=self.indexer.backlog(), embeddings=self.semantic.backlog()
        )

    def settle(self, *, embeddings: bool) -> None:
        self.ingester.settle()
        self.indexer.wait_for(seq := self.db.seq)
        if embeddings:
            self.semantic.wait_for(seq)

    def saved(self) -> None:
        """Note a caller's write, which its next search should find."""
        self._saved_through = self.db.seq
        self.indexer.worker.wake()

    def await_saved(self) -> None:
        try:
            self.indexer.wait_for(self._saved_through, _FRESH_SECONDS)
        except Unavailable:
            return  # What is indexed can still be searched.
