"""The background worker that makes the vectors for search by meaning, newest message first.

It also decides when the model's process runs: it is started for a query or a backlog, and stopped when idle. A long
message is cut into passages, each with a vector of its own. `coverage` says which of them get one.

A key is the number of a message or session in this store. A seq is the number that the store gives to each write, in
rising order. A snapshot holds each message's time, role and session, in arrays indexed by message key.
"""

import shutil
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np

from memd.errors import Unavailable
from memd.index.arrays import Array, Snapshot, with_capacity
from memd.index.coverage import needs_vectors, passage_limits
from memd.index.embedder import IDLE_SECONDS, Embedder
from memd.index.throttle import Throttle, cores_when_awaited
from memd.index.vectors import TextVectors, Vectors, dimensions_of, is_intact
from memd.model.ids import make_id, show_id
from memd.runtime import request
from memd.runtime.parts import WorkerPart
from memd.runtime.worker import Worker
from memd.store import message_reads
from memd.store.database import Database
from memd.store.rows import StoredMessage
from memd.text.passages import passages

VERSION = 1
"""Raise it when the files' layout or the passages change. Everything is then embedded again."""
EMBEDDED_CHARS = 20_000
"""How much of a message is cut into passages."""
_BATCH_MESSAGES = 32
_UNTHROTTLED_MESSAGES = 20
"""A backlog up to this size is what an agent has just written, and is not held back."""
_QUERY_SECONDS = 5
"""How long a query waits for the model to load, and then for its vector."""
_QUERY_POLL_SECONDS = 0.1
_BUSY_POLL_SECONDS = 0.2
_STARTUP_SECONDS = 0.3
"""How long after a start it takes to know whether there is a backlog."""
_RETRY_SECONDS = 15
"""The pause after a failure to load the model is this, doubled for each failure so far."""
_LONGEST_RETRY_SECONDS = 3600


class VectorBacklog(Protocol):
    """Other texts that need vectors, and go before the messages."""

    def backlog(self) -> int:
        """Return how many texts have no vector yet."""

    def catch_up(self, cores: int) -> None:
        """Embed some of those texts, on this many cores."""


class _MissingCount(NamedTuple):
    """How many messages lacked vectors, and the state in which they were counted."""

    snapshot: Snapshot
    changes: int
    messages: int


class EmbeddingWorker(WorkerPart):
    """Makes the vectors of queries, and of the messages that `coverage` names.

    Args:
        snapshot: Returns the current snapshot of the message arrays.
        busy: Returns whether reading or keyword indexing has a backlog, for which embedding makes way.
        other_texts: The other texts to embed.
    """

    def __init__(
        self,
        db: Database,
        folder: Path,
        embedder: Embedder,
        *,
        snapshot: Callable[[], Snapshot],
        busy: Callable[[], bool],
        other_texts: VectorBacklog,
    ) -> None:
        self.embedder = embedder
        self.vectors: Vectors | None = None
        """None until the model has loaded, since the model decides their size."""
        self.worker = Worker("Embedding", self._step)
        self._db = db
        self._folder = folder
        self._snapshot = snapshot
        self._is_busy = busy
        self._other_texts = other_texts
        self._embedded_seqs = np.zeros(0, np.int64)
        """By message key, the seq of the text that has vectors."""
        self._changes = 0
        """How often `_embedded_seqs` has changed."""
        self._last_count: _MissingCount | None = None
        self._files_lock = threading.Lock()
        self._is_query_waiting = False
        self._is_reset_asked = False
        self._retry_at = 0.0
        self._startup_ends_at = time.monotonic() + _STARTUP_SECONDS
        self._throttle = Throttle()
        self._waiters: set[int] = set()
        """The threads that are in `wait_for`."""
        if embedder.is_usable:  # As after a sleep. Until the vectors are open, all would count as missing.
            self._open_vectors(snapshot())

    @property
    def enabled(self) -> bool:
        """Whether search by meaning is switched on and its libraries are installed."""
        return self.embedder.status["state"] != "off"

    def ask_to_stop(self) -> None:
        """Tell the worker to stop, and end the model's process, for which the worker may be waiting."""
        super().ask_to_stop()
        self.embedder.close()

    def may_sleep(self) -> bool:
        """Return whether no text waits for a model that is to be had. One that is not is tried again on waking."""
        return super().may_sleep() and (self.embedder.status["state"] == "unavailable" or not self.backlog())

    def backlog(self) -> int:
        """Return how many messages and other texts still need vectors."""
        if not self.enabled:
            return 0
        snapshot = self._snapshot()
        changes = self._changes
        counted = self._last_count
        # Every search asks, so the messages are counted again only after a change.
        if not counted or counted.snapshot is not snapshot or counted.changes != changes:
            counted = _MissingCount(snapshot, changes, int(np.count_nonzero(self._lacks_vectors(snapshot))))
            self._last_count = counted
        return counted.messages + self._other_texts.backlog()

    def embedded_count(self) -> int:
        """Return how many messages have their vectors."""
        snapshot = self._snapshot()
        return int(np.count_nonzero(needs_vectors(snapshot) & ~self._lacks_vectors(snapshot)))

    def wake_model(self, timeout: float = 0) -> bool:
        """Have the model loaded if its process is stopped, since a query is likely. Wait up to *timeout* seconds.

        Return whether a wait would still be worthwhile: the model has worked before, and is on its way back.
        """
        if self._may_load() and not self.embedder.is_running:
            with suppress(Unavailable):
                self._wait_for_model(timeout, even_if_busy=False)
        return self.embedder.is_usable and not self.embedder.is_running and not self._is_busy()

    def embed_query(self, text: str, timeout: float = _QUERY_SECONDS, *, needed: bool = False) -> Array | None:
        """Return the vector of a query, or None if there is no model to be had.

        Args:
            timeout: How many seconds to wait for the model to load, if its process is stopped.
            needed: Whether to wait for the model even while keyword indexing has a backlog.
        """
        if self._may_load() and not (self.embedder.is_running and self.vectors):
            try:
                self._wait_for_model(timeout, even_if_busy=needed)
            except Unavailable:
                return None
        return self.embedder.embed_query(text, _QUERY_SECONDS) if self.vectors else None

    def wait_for(self, seq: int) -> None:
        """Wait until the messages up to *seq* have vectors, or one more attempt to get the model has failed.

        While anyone waits, the work is unthrottled and may use more cores. So the wait ends if the client disconnects.
        """
        failures_before = self.embedder.failures
        has_left = request.has_client_left.get()
        self._retry_at = 0

        def is_over() -> bool:
            return self.embedder.failures > failures_before or self._has_embedded(seq) or has_left()

        self._waiters.add(threading.get_ident())
        try:
            if self.enabled:
                self.worker.wait_for(is_over)
        finally:
            self._waiters.discard(threading.get_ident())

    def reset(self) -> None:
        """Delete all vectors, to be made again. Return once they are deleted."""
        self._is_reset_asked = True
        self.worker.wait_for(lambda: not self._is_reset_asked)

    def scrub(self) -> None:
        """Wipe the vectors of erased messages from the files, whether or not the model is in use."""
        with self._files_lock:
            for folder in self._folder.glob("*"):
                seq_by_key = self._snapshot().seq
                if self.vectors and folder == self.vectors.folder:
                    self.vectors.scrub(seq_by_key)
                elif is_intact(folder, len(seq_by_key)):
                    Vectors(folder, dimensions_of(folder)).scrub(seq_by_key)
                else:
                    shutil.rmtree(folder, ignore_errors=True)

    def _may_load(self) -> bool:
        return self.embedder.status["state"] in ("ready", "loading")

    def _wait_for_model(self, timeout: float, *, even_if_busy: bool) -> None:
        """Ask the worker to load the model, and wait until it has, has failed to, or has begun a download."""

        def is_over() -> bool:
            return not self._is_query_waiting or self.embedder.status["state"] == "downloading"

        self._is_query_waiting = True
        deadline = time.monotonic() + timeout
        while not self.worker.wait_for(is_over, min(timeout, _QUERY_POLL_SECONDS)):
            if time.monotonic() > deadline or (self._is_busy() and not even_if_busy):
                return

    def _has_embedded(self, seq: int) -> bool:
        """Return whether the other texts, and the messages up to *seq*, all have vectors."""
        snapshot = self._snapshot()
        if not self.embedder.is_usable or self._is_reset_asked or self.vectors is None or self._other_texts.backlog():
            return False
        return not (self._lacks_vectors(snapshot) & (snapshot.seq <= seq)).any()

    def _step(self) -> float | None:
        """Do the most urgent piece of work, and return the pause before the next, as `Worker` expects."""
        if self._is_reset_asked:
            self._delete_vectors()
        if not self.enabled:
            return None
        snapshot = self._snapshot()
        missing = np.flatnonzero(self._lacks_vectors(snapshot))
        if self._needs_loading(missing):
            if pause := self._pause_before_loading():
                return pause
            if not self._load_model():
                return 0
        if not self.vectors:
            self._open_vectors(snapshot)
            return 0
        if self._is_query_waiting:  # End the query's wait before the next batch begins.
            self._is_query_waiting = False
            return 0
        if self._has_backlog(missing) and self._is_busy():  # Keywords come first.
            return _BUSY_POLL_SECONDS
        if self._other_texts.backlog():
            self._other_texts.catch_up(self._cores())
            return 0
        if len(missing):
            return self._embed_newest(self.vectors, missing, snapshot)
        return self._stop_model_if_idle()

    def _has_backlog(self, missing: Array) -> bool:
        return len(missing) > 0 or self._other_texts.backlog() > 0

    def _delete_vectors(self) -> None:
        self.vectors = None
        self._embedded_seqs = np.zeros(0, np.int64)
        shutil.rmtree(self._folder, ignore_errors=True)
        self._is_reset_asked = False
        self._changes += 1

    def _needs_loading(self, missing: Array) -> bool:
        if self.embedder.is_running:
            return False
        is_wanted = self._is_query_waiting or self.embedder.has_begun_loading or self._has_backlog(missing)
        return is_wanted or not self.embedder.is_usable

    def _pause_before_loading(self) -> float:
        """Return the seconds by which to put off loading the model, or 0 to load it now."""
        now = time.monotonic()
        if now < self._retry_at:
            return self._retry_at - now
        is_awaited = self._is_query_waiting or self._waiters or self.embedder.has_begun_loading
        if not is_awaited and (now < self._startup_ends_at or self._is_busy()):
            return _BUSY_POLL_SECONDS
        return 0

    def _load_model(self) -> bool:
        """Load the model, and return whether that worked. If not, let waiting queries go, and plan a retry."""
        if self.embedder.load():
            return True
        self._is_query_waiting = False
        self._retry_at = time.monotonic() + min(_RETRY_SECONDS * 2**self.embedder.failures, _LONGEST_RETRY_SECONDS)
        return False

    def _open_vectors(self, snapshot: Snapshot) -> None:
        """Open this model's vectors for this store, and delete any that are damaged or of another."""
        dimensions = self.embedder.dimensions
        identity = make_id(str(VERSION), self._db.identity, self.embedder.status["name"])
        name = f"{show_id(identity)}-{dimensions}"
        with self._files_lock:
            for folder in self._folder.glob("*"):
                if folder.name != name or not is_intact(folder, len(snapshot.seq)):
                    shutil.rmtree(folder, ignore_errors=True)
            vectors = Vectors(self._folder / name, dimensions)
            self._embedded_seqs = np.where(vectors.embedded_mask(snapshot.seq), snapshot.seq, 0)
            self.vectors = vectors
            self._changes += 1

    def _embed_newest(self, vectors: Vectors, missing: Array, snapshot: Snapshot) -> float:
        """Embed a batch of the *missing* keys and return 0, or return the pause that the throttle asks for."""
        is_throttled = len(missing) > _UNTHROTTLED_MESSAGES and not self._waiters
        pause = self._throttle.pause() if is_throttled else 0
        if pause:
            return pause
        newest = np.argpartition(-snapshot.time[missing], min(_BATCH_MESSAGES, len(missing) - 1))[:_BATCH_MESSAGES]
        keys = missing[newest].tolist()
        with self._throttle.timing_batch():
            messages = list(message_reads.messages(self._db, keys))
            if messages:
                self._add_vectors(vectors, messages, snapshot)
            self._embedded_seqs = with_capacity(self._embedded_seqs, len(snapshot.seq))
            self._embedded_seqs[keys] = snapshot.seq[keys]  # Also those that the store no longer has.
            self._embedded_seqs[[message.key for message in messages]] = [message.seq for message in messages]
            self._changes += 1
        return 0

    def _add_vectors(self, vectors: Vectors, messages: list[StoredMessage], snapshot: Snapshot) -> None:
        limits = passage_limits(snapshot, [message.key for message in messages])
        by_message = [
            passages(message.text[:EMBEDDED_CHARS])[:limit] for message, limit in zip(messages, limits, strict=True)
        ]
        matrix = self.embedder.embed_passages(list(chain.from_iterable(by_message)), self._cores())
        ends = np.cumsum([len(texts) for texts in by_message])
        with self._files_lock:  # A text that was erased or replaced meanwhile must not be added after the scrub.
            seq_by_key = self._snapshot().seq
            made = [
                TextVectors(message.key, message.seq, rows)
                for message, rows in zip(messages, np.split(matrix, ends[:-1]), strict=True)
                if 0 < seq_by_key[message.key] <= message.seq
            ]
            if made:
                vectors.add(made)

    def _stop_model_if_idle(self) -> float | None:
        """Stop the model's process, or return the seconds until it will have been idle for long enough."""
        was_running = self.embedder.is_running
        seconds_left = self.embedder.last_used + IDLE_SECONDS - time.monotonic()
        if was_running and seconds_left > 0:
            return seconds_left
        self.embedder.stop_process()
        if was_running:
            self._db.release_cache()
        return None

    def _cores(self) -> int:
        return cores_when_awaited() if self._waiters else 1

    def _lacks_vectors(self, snapshot: Snapshot) -> Array:
        """Return a mask of the messages whose present text has still to be embedded."""
        embedded = self._embedded_seqs[: len(snapshot.seq)]
        missing = needs_vectors(snapshot)
        missing[: len(embedded)] &= embedded < snapshot.seq[: len(embedded)]
        return missing
