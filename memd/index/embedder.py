"""Turn texts into vectors, by asking the child process that holds the embedding model (`embedder_process`)."""

import os
import threading
import time
from contextlib import suppress
from importlib.util import find_spec

from memd.index.arrays import Array
from memd.protocol import Model
from memd.runtime.child import Child, ChildDied, OnDemandChild
from memd.runtime.config import Embeddings
from memd.runtime.logs import log
from memd.system.paths import Paths

IDLE_SECONDS = 300
"""How long the model's process is kept after its last use."""
_STALLED_SECONDS = 120
"""How long loading may go without an answer, or a download without progress, before it counts as failed."""
_BATCH_TIMEOUT_SECONDS = 600
_PROGRESS_SECONDS = 0.2
_QUERY_CHANNEL = 1
"""The connection to the child that queries use. Loading and passages (pieces of stored texts) go over channel 0."""
_NOT_INSTALLED = (
    "fastembed or onnxruntime is not installed, as they are not built for the newest Pythons on every machine. "
    "To search by meaning, install memd again with Python 3.13"
)
_CHILD_VARIABLES = {
    "ORT_DISABLE_TELEMETRY": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "HF_HUB_DISABLE_IMPLICIT_TOKEN": "1",
    "TOKENIZERS_PARALLELISM": "false",
    "OPENBLAS_NUM_THREADS": "1",
}
"""These keep the libraries from sending telemetry or the user's Hugging Face token, and from starting more threads."""


class Embedder:
    """Starts and stops the model's process, and keeps the model's `status`.

    One thread calls `load`, `embed_passages` and `stop_process`. Any thread calls `embed_query`.
    """

    def __init__(self, settings: Embeddings, paths: Paths) -> None:
        self.status = _initial_status(settings)
        self.dimensions = 0
        self.failures = 0
        """How many times `load` has failed."""
        self.last_used = time.monotonic()
        self.has_begun_loading = False
        """Whether `resume` has started a process that `load` has yet to take over."""
        self._paths = paths
        self._process = OnDemandChild("memd.index.embedder_process", paths.env | _CHILD_VARIABLES, channels=2)
        self._has_loaded = False
        self._query_lock = threading.Lock()

    @property
    def is_usable(self) -> bool:
        """Whether the last attempt to load the model succeeded. Its process may have been stopped since."""
        return self.status["state"] == "ready"

    @property
    def is_running(self) -> bool:
        """Whether the process is running, with the model loaded."""
        child = self._process.current
        return self._has_loaded and child is not None and child.is_alive

    def resume(self, dimensions: int) -> None:
        """Begin to load a model that worked before a sleep, and return at once. The store is opened meanwhile."""
        self.dimensions = dimensions
        self.status = Model(name=self.status["name"], state="ready", detail=None)
        with suppress(ChildDied, OSError):
            self._begin_loading()

    def load(self) -> bool:
        """Start the process, downloading the model if need be, and return whether the model is ready."""
        try:
            if not self.has_begun_loading:
                self._begin_loading()
            self.has_begun_loading = False
            child = self._process.get_or_start()
            state, value = child.receive(_STALLED_SECONDS)
            if state == "downloading":
                state, value = self._await_download(child, expected_bytes=value)
        except ChildDied as error:
            if not self._process.is_closed:  # Otherwise memd is stopping.
                self._record_failure(f"the model did not load: {error}")
            return False
        if state != "ready":
            self._record_failure(value)
            return False
        self.dimensions = value
        self._has_loaded = True
        self.last_used = time.monotonic()
        self.status = Model(name=self.status["name"], state="ready", detail=None)
        return True

    def embed_passages(self, texts: list[str], cores: int = 1) -> Array:
        """Return a unit vector for each text. The model must be loaded. Raise ChildDied if its process fails."""
        child = self._process.current
        assert child
        self.last_used = time.monotonic()
        try:
            vectors: Array = child.ask((texts, cores), _BATCH_TIMEOUT_SECONDS)
        except ChildDied:
            self.stop_process()
            raise
        return vectors

    def embed_query(self, text: str, timeout: float) -> Array | None:
        """Return the unit vector of a query, or None if the model is not loaded or does not answer in time."""
        self.last_used = time.monotonic()
        if not self._query_lock.acquire(timeout=timeout):
            return None
        try:
            return self._ask_for_query(text, timeout)
        finally:
            self._query_lock.release()

    def stop_process(self) -> None:
        """End the process, which gives its memory back. `load` starts another."""
        self._has_loaded = False
        self.has_begun_loading = False
        self._process.stop_process()

    def close(self) -> None:
        """End the process for good. Any thread may call this."""
        self._process.close()

    def _begin_loading(self) -> None:
        self.stop_process()
        self._process.get_or_start().send((self.status["name"], self._paths.models))
        self.has_begun_loading = True

    def _ask_for_query(self, text: str, timeout: float) -> Array | None:
        child = self._process.current
        if not (child and self._has_loaded):
            return None
        try:
            vector: Array = child.ask([text], timeout, _QUERY_CHANNEL)[0]
        except ChildDied:
            child.close()  # Its late answer would be taken for the next query's.
            return None
        return vector

    def _record_failure(self, reason: str) -> None:
        self.stop_process()
        log.warning("No embedding model: %s", reason)
        self.status = Model(name=self.status["name"], state="unavailable", detail=reason)
        self.failures += 1

    def _await_download(self, child: Child, expected_bytes: float) -> tuple[str, object]:
        """Show the download's progress in `status`, and return the child's next report."""
        size_at_start = _bytes_under(self._paths.models)
        last_size = size_at_start
        last_change = time.monotonic()
        while not child.poll(_PROGRESS_SECONDS):
            size = _bytes_under(self._paths.models)
            if size != last_size:
                last_size = size
                last_change = time.monotonic()
            if time.monotonic() - last_change > _STALLED_SECONDS:
                return "failed", "the model's download stalled"
            downloaded = min(max(size - size_at_start, 0), expected_bytes)
            detail = f"{downloaded / 1e6:.0f} of {expected_bytes / 1e6:.0f} MB"
            self.status = Model(name=self.status["name"], state="downloading", detail=detail)
        report: tuple[str, object] = child.receive(0)
        return report


def _initial_status(settings: Embeddings) -> Model:
    """Return the model's status before any load. Without its libraries it is off, since no retry could load it."""
    if not settings.enabled:
        return Model(name=settings.model, state="off", detail=None)
    if find_spec("fastembed") and find_spec("onnxruntime"):
        return Model(name=settings.model, state="loading", detail=None)
    return Model(name=settings.model, state="off", detail=_NOT_INSTALLED)


def _bytes_under(folder: str) -> int:
    total = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with suppress(OSError):
                total += os.lstat(os.path.join(parent, name)).st_size
    return total
