"""Pass on the system's file events as hints of what has changed.

Events let memd react quickly, but some are lost. The sweep, a regular walk through all folders, catches the rest.
"""

import os
import threading
import time
from collections.abc import Callable

from watchfiles import Change, watch

from memd.runtime.logs import log

_POLL_SECONDS = 0.5
"""How soon a folder that comes or goes is noticed."""
_LASTING_FAILURE_SECONDS = 1
"""A watch that fails this soon after it began is likely to fail again."""
_SLOW_RETRY_SECONDS = 60
_QUICK_RETRY_SECONDS = 0.1
_FAILURE_CHARS = 200


class Watcher:
    """A thread that watches the folders that exist, and starts over within a second when one comes or goes."""

    def __init__(
        self, folders: Callable[[], list[str]], on_paths: Callable[[set[str]], None], on_failure: Callable[[], object]
    ) -> None:
        """Prepare the thread, in which all three functions are called.

        Args:
            folders: Returns the paths to watch, whether or not they exist.
            on_paths: Is given files and folders that may have changed.
            on_failure: Is called when events may have been lost.
        """
        self.failure: str | None = None
        """Why there are no events. Sweeps must then stand in for them."""
        self._folders = folders
        self._on_paths = on_paths
        self._on_failure = on_failure
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._run, name="Watching", daemon=True)

    def start(self) -> None:
        """Begin watching."""
        self._thread.start()

    def ask_to_stop(self) -> None:
        """Have the thread end soon, and return at once."""
        self._stop.set()

    def stop(self) -> None:
        """Stop watching, and wait a few seconds at most for the thread to end."""
        self.ask_to_stop()
        if self._thread.is_alive():
            self._thread.join(timeout=5)

    def _run(self) -> None:
        while not self._stop.is_set():
            inodes = self._folder_inodes()
            if not inodes:
                self._stop.wait(_POLL_SECONDS)
                continue
            began = time.monotonic()
            try:
                self._watch(inodes)
            except Exception as error:
                # The system's limit on watches, an unreadable folder, or a name that is not UTF-8.
                log.warning("File events failed with %s", type(error).__name__)
                failed_at_once = time.monotonic() - began < _LASTING_FAILURE_SECONDS
                is_lasting = failed_at_once and not isinstance(error, FileNotFoundError)
                self.failure = str(error).partition("\n")[0][:_FAILURE_CHARS] if is_lasting else None
                self._on_failure()
                self._stop.wait(_SLOW_RETRY_SECONDS if is_lasting else _QUICK_RETRY_SECONDS)

    def _watch(self, inodes: dict[str, int]) -> None:
        """Pass on events until the watched folders are no longer those of *inodes*."""
        self._on_paths(set(inodes))
        events = watch(
            *inodes,
            watch_filter=None,
            step=100,  # This and the next two are in milliseconds.
            debounce=200,
            rust_timeout=int(_POLL_SECONDS * 1000),
            yield_on_timeout=True,
            stop_event=self._stop,
            force_polling=False,
            ignore_permission_denied=False,  # True hides every failure, also the limit on watches.
        )
        for number, changes in enumerate(events):
            if number == 0:  # The watches are in place now. Whatever happened before that had no event.
                self.failure = None
                self._on_paths(set(inodes))
            if changes:
                self._on_paths({path for _, path in changes})
            # A folder that is deleted and made again sends no more events, and may well get its old inode.
            if self._folder_inodes() != inodes or any((Change.deleted, folder) in changes for folder in inodes):
                return

    def _folder_inodes(self) -> dict[str, int]:
        """Return the inode of each folder that exists."""
        inodes = {}
        for folder in self._folders():
            try:
                inodes[folder] = os.stat(folder).st_ino
            except OSError:
                continue
        return inodes
