"""Let any number of threads wait until something may have changed."""

import threading


class ChangeNotifier:
    """Counts notifications, so that a thread which was busy during one does not miss it."""

    def __init__(self) -> None:
        self.version = 0
        """How many notifications there have been."""
        self._changed = threading.Condition()

    def notify(self) -> None:
        """Wake every waiting thread."""
        with self._changed:
            self.version += 1
            self._changed.notify_all()

    def wait(self, seen_version: int) -> int:
        """Wait until the version is higher than *seen_version*, and return it."""
        with self._changed:
            self._changed.wait_for(lambda: self.version > seen_version)
            return self.version
