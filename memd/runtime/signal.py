"""Let a part of the daemon announce that something has happened, without knowing who cares."""

from collections.abc import Callable


class Signal:
    """Calls its subscribers on the thread that emits it, so they must be quick. Most only wake a worker."""

    def __init__(self) -> None:
        self._subscribers: list[Callable[[], None]] = []

    def subscribe(self, subscriber: Callable[[], None]) -> None:
        """Have *subscriber* called at every `emit` from now on."""
        self._subscribers.append(subscriber)

    def emit(self) -> None:
        """Call the subscribers, in the order in which they subscribed."""
        for subscriber in self._subscribers:
            subscriber()
