"""The daemon's handle on the model: start its process, say how it stands, and let it go when idle."""

import os
import threading
import time
from contextlib import suppress
from importlib.util import find_spec

from memd.index.arrays import Array
from memd.protocol import Model
from memd.runtime.child import Child, ChildDied
from memd.runtime.config import Embeddings
from memd.runtime.logs import log
from memd.system.paths import Paths

IDLE_SECONDS = 300
_STALLED_SECONDS = 120
_BACKLOG, _QUERIES = 0, 1
_NOT_INSTALLED = (
    "fastembed or onnxruntime is not installed, as they are not built for the newest Pythons on every machine. "
    "To search by meaning, install memd again with Python 3.13"
)
_QUIET = {
    "ORT_DISABLE_TELEMETRY": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "HF_HUB_DISABLE_IMPLICIT_TOKEN": "1",
    "TOKENIZERS_PARALLELISM": "false",
    "OPENBLAS_NUM_THREADS": "1",
}


class Embedder:
    """One thread calls `load`, `passages` and `rest`. Any thread calls `query`."""

    def __init__(self, settings: Embeddings, paths: Paths) -> None:
        self.status = _first_status(settings)
        self.dimensions = 0
        self.failures = 0
        self.last_used = time.monotonic()
        self._paths = paths
        self._child: Child | None = None
        self._awake = False
        self._closed = False
        self._querying = threading.Lock()

    @property
    def usable(self) -> bool:
        """Whether the model has loaded. It may be resting now."""
        return self.status["state"] == "ready"

    @property
    def awake(self) -> bool:
        return self._awake and self._child is not None and self._child.alive

    def load(self) -> bool:
        """Start the process, downloading the model if need be, and return whether it is ready."""
        self.rest()
        if self._closed:
            return False
        self._child = child = Child("memd.index.embedder_process", self._paths.env | _QUIET, channels=2)
        try:
            news, value = child.ask((self.status["name"], self._paths.models), _STALLED_SECONDS)
            if news == "downloading":
                news, value = self._follow_download(child, value)
        except ChildDied as error:
            news, value = "failed", f"the model did not load: {error}"
        if news == "ready":
            self.dimensions, self._awake, self.last_used = value, True, time.monotonic()
            self.status = Model(name=self.status["name"], state="ready", detail=None)
            return True
        self.rest()
        log.warning("No embedding model: %s", value)
        self.status = Model(name=self.status["name"], state="unavailable", detail=value)
        self.failures += 1
        return False

    def passages(self, texts: list[str], cores: int = 1) -> Array:
        """Return a unit vector for each text. Raise ChildDied if the process fails."""
        assert self._child
        self.last_used = time.monotonic()
        try:
            vectors: Array = self._child.ask((texts, cores), 600)
        except ChildDied:
            self.rest()
            raise
        return vectors

    def query(self, text: str, timeout: float) -> Array | None:
        """Return the unit vector of a query, or None if the model is not there to give it in time."""
        self.last_used = time.monotonic()
        if not self._querying.acquire(timeout=timeout):
            return None
        try:
            if self._awake and (child := self._child):
                try:
                    vector: Array = child.ask([text], timeout, _QUERIES)[0]
                    return vector
                except ChildDied:
                    child.close()  # Its late answer would be taken for the next query's.
            return None
        finally:
            self._querying.release()

    def rest(self) -> None:
        """End the process, which gives its memory back."""
        child, self._awake, self._child = self._child, False, None
        if child:
            child.close()

    def close(self) -> None:
        self._closed = True
        if child := self._child:
            child.close()

    def _follow_download(self, child: Child, expected: float) -> tuple[str, object]:
        before = done = _bytes_under(self._paths.models)
        moved = time.monotonic()
        while not child.has_news(0.2):
            if (size := _bytes_under(self._paths.models)) != done:
                done, moved = size, time.monotonic()
            if time.monotonic() - moved > _STALLED_SECONDS:
                return "failed", "the model's download stalled"
            detail = f"{min(max(done - before, 0), expected) / 1e6:.0f} of {expected / 1e6:.0f} MB"
            self.status = Model(name=self.status["name"], state="downloading", detail=detail)
        news: tuple[str, object] = child.receive(0)
        return news


def _first_status(settings: Embeddings) -> Model:
    """Return how the model stands at the start. Without its libraries it is off, since no retry could load it."""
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
