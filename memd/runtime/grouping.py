"""Let the threads that wait for the same slow job, such as a transaction, share one run of it."""

import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Generic, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


class GroupedJob(Generic[Item, Result]):
    """The items that arrive while *job* runs are given to its next run together. A lone item waits for nothing.

    *job* must do all of its items or none, be safe to repeat, and not return None. If it fails for a group, each item
    is tried alone, so that a caller gets only the errors of its own.
    """

    def __init__(self, job: Callable[[list[Item]], Result]) -> None:
        self._job = job
        self._changed = threading.Condition()
        """Guards the attributes below."""
        self._next: _Group[Item, Result] = _Group()
        self._is_running = False

    def run(self, item: Item) -> Result:
        """Have the job done for an item, and return the result of the run that did it."""
        with self._changed:
            group = self._next
            group.items.append(item)
            self._changed.wait_for(lambda: group.has_ended or not self._is_running)
            is_leader = not group.has_ended
            if is_leader:
                self._next = _Group()
                self._is_running = True
        if is_leader:
            try:
                if len(group.items) == 1:
                    return self._job(group.items)
                with suppress(Exception):  # It is raised again below, to the callers whom it concerns.
                    group.result = self._job(group.items)
            finally:
                self._end(group)
        return self._job([item]) if group.result is None else group.result

    def _end(self, group: "_Group[Item, Result]") -> None:
        with self._changed:
            group.has_ended = True
            self._is_running = False
            self._changed.notify_all()


class _Group(Generic[Item, Result]):
    def __init__(self) -> None:
        self.items: list[Item] = []
        self.result: Result | None = None
        self.has_ended = False
