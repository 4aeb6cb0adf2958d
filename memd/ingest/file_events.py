"""Collect the paths that the file watcher reports, until the ingester's thread has the scanner check them."""

import math
import threading
import time

from memd.ingest.scanner import Scanner

_RECHECK_SECONDS = 0.5


class FileEvents:
    """The paths that may have changed.

    A reported folder is checked twice: a file that is written just after its folder was made can come before the
    folder is watched, and then sends no event.
    """

    def __init__(self, scanner: Scanner) -> None:
        self.recheck_at = math.inf
        """When folders are to be checked again, by `time.monotonic`. Infinite if there are none."""
        self._scanner = scanner
        self._lock = threading.Lock()
        self._paths: set[str] = set()
        self._to_recheck: list[str] = []

    def add(self, paths: set[str]) -> None:
        """Note paths that may have changed. Any thread may call this."""
        with self._lock:
            self._paths |= paths

    def check(self) -> None:
        """Have the scanner check the noted paths, and the folders whose second check is due."""
        with self._lock:
            paths = self._paths
            self._paths = set()
        if time.monotonic() >= self.recheck_at:
            self._scanner.check_paths(self._to_recheck)
            self._to_recheck = []
            self.recheck_at = math.inf
        if folders := self._scanner.check_paths(paths):
            self._to_recheck += folders
            self.recheck_at = min(self.recheck_at, time.monotonic() + _RECHECK_SECONDS)
