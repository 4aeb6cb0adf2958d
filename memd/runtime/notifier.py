"""Tell any number of waiting threads that something may have changed."""

import threading


class ChangeNotifier:
    def __init__(self) -> None:
        self.rings = 0
        self._rung = threading.Condition()

    def ring(self) -> None:
        with self._rung:
            self.rings += 1
            self._rung.notify_all()

    def wait(self, heard: int) -> int:
        """Return how often it has rung, once that is more than *heard*."""
        with self._rung:
            self._rung.wait_for(lambda: self.rings > heard)
            return self.rings
