"""Fill in the vectors behind the keyword index, newest message first."""

import shutil
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Protocol

import numpy as np

from memd.errors import Unavailable
from memd.index.arrays import TOOL, Array, Snapshot, grown
from memd.index.embedder import IDLE_SECONDS, Embedder
from memd.index.throttle import Throttle, cores_when_awaited
from memd.index.vectors import Vectors, is_intact
from memd.model.ids import make_id, show_id
from memd.runtime import request
from memd.runtime.parts import WorkerPart
from memd.runtime.worker import Worker
from memd.store import message_reads
from memd.store.database import Database
from memd.text.passages import passages

VERSION = 1
"""Raise it when the files' layout or the passages change. Everything is then embedded again."""
PASSAGES_PER_MESSAGE = 12
_BATCH_MESSAGES = 32
_PROMPT_MESSAGES = 20
"""A backlog up to this size is what an agent has just written, and is not held back."""
_WAKE_SECONDS = 5
_COUNT_SECONDS = 0.3
"""How long after a start it takes to know whether there is a backlog."""


class VectorBacklog(Protocol):
    """Other texts that need vectors, and go before the messages."""

    def backlog(self) -> int: ...

    def catch_up(self, cores: int) -> None: ...


class EmbeddingWorker(WorkerPart):
    """Prompts, replies and summaries get vectors. Tool calls and their output do not."""

    def __init__(
        self,
        db: Database,
        folder: Path,
        embedder: Embedder,
        view: Callable[[], Snapshot],
        busy: Callable[[], bool],
        extra: VectorBacklog,
    ) -> None:
        self.embedder = embedder
        self.vectors: Vectors | None = None
        self.worker = Worker("Embedding", self._step)
        self._db, self._folder, self._view, self._busy = db, folder, view, busy
        self._embedded = np.zeros(0, np.int64)  # By key, the seq that has vectors.
        self._changes = 0
        self._counted: tuple[Snapshot, int, int] | None = None
        self._extra = extra
        self._scrubbing = threading.Lock()
        self._wanted = False
        self._retry_at, self._counted_at = 0.0, time.monotonic() + _COUNT_SECONDS
        self._reset = False
        self._pace, self._waiters = Throttle(), set[int]()

    @property
    def enabled(self) -> bool:
        return self.embedder.status["state"] != "off"

    def ask_to_stop(self) -> None:
        """Tell the worker to stop, and end the model's process, for which the worker may be waiting."""
        super().ask_to_stop()
        self.embedder.close()

    def backlog(self) -> int:
        """Every search asks, so it is counted again only after a change."""
        if not self.enabled:
            return 0
        view, changes, counted = self._view(), self._changes, self._counted
        if not counted or counted[0] is not view or counted[1] != changes:
            counted = self._counted = view, changes, int(np.count_nonzero(self._missing(view)))
        return counted[2] + self._extra.backlog()

    def count(self) -> int:
        """How many messages have their vectors."""
        view = self._view()
        return int(np.count_nonzero((view.seq > 0) & (view.role != TOOL) & ~self._missing(view)))

    def wake(self) -> None:
        """Have a resting model loaded, since a query is likely."""
        if self.embedder.status["state"] in ("ready", "loading") and not self.embedder.awake:
            self._wanted = True
            self.worker.wake()

    def query(self, text: str, timeout: float = _WAKE_SECONDS, *, needed: bool = False) -> Array | None:
        """Return the query's vector, or None if there is no model to be had.

        One that rests gets *timeout* to wake. Unless it is *needed*, it is not waited for behind a backlog.
        """

        def has_woken() -> bool:
            return not self._wanted or self.embedder.status["state"] == "downloading"

        if self.embedder.status["state"] in ("ready", "loading") and not (self.embedder.awake and self.vectors):
            self._wanted, deadline = True, time.monotonic() + timeout
            try:
                while not self.worker.wait_for(has_woken, min(timeout, 0.1)):
                    if time.monotonic() > deadline or (self._busy() and not needed):
                        break
            except Unavailable:
                return None
        return self.embedder.query(text, _WAKE_SECONDS) if self.vectors else None

    def wait_for(self, seq: int) -> None:
        """Wait until the messages up to *seq* have vectors, or one more attempt to get the model has failed.

        The work is hurried meanwhile, so the wait also ends if the caller leaves.
        """
        failures, self._retry_at, has_left = self.embedder.failures, 0, request.has_left.get()

        def done() -> bool:
            view = self._view()
            ready = self.embedder.usable and not self._reset and self.vectors is not None and not self._extra.backlog()
            return self.embedder.failures > failures or (ready and not (self._missing(view) & (view.seq <= seq)).any())

        self._waiters.add(threading.get_ident())
        try:
            if self.enabled:
                self.worker.wait_for(lambda: done() or has_left())
        finally:
            self._waiters.discard(threading.get_ident())

    def reset(self) -> None:
        """Throw the vectors away, to be made again."""
        self._reset = True
        self.worker.wait_for(lambda: not self._reset)

    def scrub(self) -> None:
        """Wipe the vectors of erased messages from the files, whether or not the model is in use."""
        with self._scrubbing:
            for folder in self._folder.glob("*"):
                if self.vectors and folder == self.vectors.folder:
                    self.vectors.scrub(self._view().seq)
                elif is_intact(folder, len(self._view().seq)):
                    Vectors(folder, int(folder.name.rpartition("-")[2])).scrub(self._view().seq)
                else:
                    shutil.rmtree(folder, ignore_errors=True)

    def _step(self) -> float | None:
        if self._reset:
            self.vectors, self._embedded = None, np.zeros(0, np.int64)
            shutil.rmtree(self._folder, ignore_errors=True)
            self._reset, self._changes = False, self._changes + 1
        if not self.enabled:
            return None
        view = self._view()
        missing = np.flatnonzero(self._missing(view))
        if not self.embedder.awake and (
            self._wanted or len(missing) or self._extra.backlog() or not self.embedder.usable
        ):
            if (pause := self._retry_at - time.monotonic()) > 0:
                return pause
            if not self._wanted and not self._waiters and (time.monotonic() < self._counted_at or self._busy()):
                return 0.2
            if not self.embedder.load():
                self._wanted = False
                self._retry_at = time.monotonic() + min(15 * 2**self.embedder.failures, 3600)
                return 0
        if not self.vectors:
            with self._scrubbing:
                self._open(view)
            return 0
        if self._wanted:  # Let the waiting query go before the next batch.
            self._wanted = False
            return 0
        if (len(missing) or self._extra.backlog()) and self._busy():  # Keywords come first.
            return 0.2
        if self._extra.backlog():
            self._extra.catch_up(self._cores())
            return 0
        if len(missing):
            newest = np.argpartition(-view.time[missing], min(_BATCH_MESSAGES, len(missing) - 1))[:_BATCH_MESSAGES]
            if len(missing) > _PROMPT_MESSAGES and not self._waiters and (pause := self._pace.pause()):
                return pause
            with self._pace.working():
                self._embed(self.vectors, missing[newest].tolist(), view)
            return 0
        if self.embedder.awake and (left := self.embedder.last_used + IDLE_SECONDS - time.monotonic()) > 0:
            return left
        was_awake = self.embedder.awake
        self.embedder.rest()
        if was_awake:
            self._db.shed()
        return None

    def _cores(self) -> int:
        return cores_when_awaited() if self._waiters else 1

    def _missing(self, view: Snapshot) -> Array:
        embedded = self._embedded[: len(view.seq)]
        missing: Array = (view.seq > 0) & (view.role != TOOL)
        missing[: len(embedded)] &= embedded < view.seq[: len(embedded)]
        return missing

    def _embed(self, vectors: Vectors, keys: list[int], view: Snapshot) -> None:
        messages = list(message_reads.messages(self._db, keys))
        texts = [passages(message.text[:20_000])[:PASSAGES_PER_MESSAGE] for message in messages]
        if messages:
            matrix = self.embedder.passages([passage for text in texts for passage in text], self._cores())
            pieces = np.split(matrix, np.cumsum([len(text) for text in texts])[:-1])
            with self._scrubbing:  # One that was erased meanwhile must not be added after the scrub.
                alive = self._view().seq
                if made := [(m.key, m.seq, piece) for m, piece in zip(messages, pieces, strict=True) if alive[m.key]]:
                    vectors.add(made)
        self._embedded = grown(self._embedded, len(view.seq))
        self._embedded[keys] = view.seq[keys]
        self._embedded[[message.key for message in messages]] = [message.seq for message in messages]
        self._changes += 1

    def _open(self, view: Snapshot) -> None:
        """Open this model's vectors for this store, and delete any that are damaged or of another."""
        dimensions = self.embedder.dimensions
        name = f"{show_id(make_id(str(VERSION), self._db.identity, self.embedder.status['name']))}-{dimensions}"
        for other in self._folder.glob("*"):
            if other.name != name or not is_intact(other, len(view.seq)):
                shutil.rmtree(other, ignore_errors=True)
        vectors = Vectors(self._folder / name, dimensions)
        self._embedded = np.where(vectors.done(view.seq), view.seq, 0)
        self.vectors, self._changes = vectors, self._changes + 1
