"""Count the requests for a job that a worker does on demand, so that each caller can wait for a run of its own."""

import threading


class JobCounter:
    """Callers `ask` for the job and get a ticket. One run of the job serves all who asked before it began.

    The worker reads `last_ticket` before it begins, and passes that ticket to `finish` afterwards.
    """

    def __init__(self) -> None:
        self.last_ticket = 0
        self._last_finished = 0
        self._lock = threading.Lock()

    @property
    def is_pending(self) -> bool:
        """Whether any request has not been served yet."""
        return self._last_finished < self.last_ticket

    def ask(self) -> int:
        """Record a request, and return its ticket."""
        with self._lock:
            self.last_ticket += 1
            return self.last_ticket

    def finish(self, ticket: int) -> None:
        """Record that the requests up to *ticket* have been served."""
        self._last_finished = ticket

    def is_finished(self, ticket: int) -> bool:
        """Return whether the request with this ticket has been served."""
        return self._last_finished >= ticket
