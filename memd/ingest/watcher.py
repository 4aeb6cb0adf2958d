"""Pass on file events as hints. They make memd prompt; the sweep is what makes it complete."""

import os
import threading
import time
from collections.abc import Callable

from watchfiles import Change, watch

from memd.runtime.logs import log

_RETRY_SECONDS = 60


class Watcher:
    """Watches the *folders* that exist, and starts over within a second when one comes or goes."""

    def __init__(
        self, folders: Callable[[], list[str]], on_paths: Callable[[set[str]], None], on_blind: Callable[[], object]
    ) -> None:
        self.failure: str | None = None
        """Why there are no events. Sweeps must then stand in for them."""
        self._folders, self._on_paths, self._on_blind = folders, on_paths, on_blind
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._run, name="Watching", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._stop.set()
        if self._thread.is_alive():
            self._thread.join(5)

    def _run(self) -> None:
        while not self._stop.is_set():
            if not (present := self._present()):
                self._stop.wait(0.5)
                continue
            began = time.monotonic()
            try:
                self._watch(present)
            except (
                Exception
            ) as error:  # The system's limit on watches, an unreadable folder, or a name that is not UTF-8.
                log.warning("File events failed with %s", type(error).__name__)
                lasting = time.monotonic() - began < 1 and not isinstance(error, FileNotFoundError)
                self.failure = str(error).partition("\n")[0][:200] if lasting else None
                self._on_blind()
                self._stop.wait(_RETRY_SECONDS if lasting else 0.1)

    def _watch(self, present: dict[str, int]) -> None:
        self._on_paths(set(present))
        events = watch(
            *present,
            watch_filter=None,
            step=100,
            debounce=200,
            rust_timeout=500,
            yield_on_timeout=True,
            stop_event=self._stop,
            force_polling=False,
            ignore_permission_denied=False,  # True hides every failure, also the limit on watches.
        )
        for number, changes in enumerate(events):
            if not number:  # The watches are in place now. Whatever happened before that had no event.
                self.failure = None
                self._on_paths(set(present))
            if changes:
                self._on_paths({path for _, path in changes})
            # A folder that is deleted and made again sends no more events, and may well get its old inode.
            if self._present() != present or any((Change.deleted, folder) in changes for folder in present):
                return

    def _present(self) -> dict[str, int]:
        found = {}
        for folder in self._folders():
            try:
                found[folder] = os.stat(folder).st_ino
            except OSError:
                continue
        return found
