"""What code inside someone's agent needs of memd: calls for one actor and project, which never stop the agent."""

import logging
import os
import time
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from memd.client import Client
from memd.errors import Invalid, MemdError, Unavailable
from memd.protocol import Entry

log = logging.getLogger("memd")

OWNER = "owner"
RECALL_SECONDS, WRITE_SECONDS = 5, 30
_REST_SECONDS = 30
_BATCH_CHARS, _BATCH_ENTRIES = 4_000_000, 5000
_ENTRY_CHARS = 12_000_000


class Remote:
    """*project* is a folder or a label, and None is all of the actor's. It holds no connection, so any thread or event
    loop can use it. Without *start*, a missing daemon is not started. *env* stands in for the environment."""

    def __init__(
        self,
        actor: str = OWNER,
        project: str | os.PathLike[str] | None = ".",
        *,
        start: bool = True,
        env: Mapping[str, str] | None = None,
    ) -> None:
        if not isinstance(actor, str | int) or not str(actor).strip() or not str(actor).isprintable():
            raise Invalid(f"actor must name a person, and {actor!r} does not. For yourself, give {OWNER!r}.")
        self.actor, self.start, self.env = str(actor), start, env
        name = None if project is None else str(project)
        is_folder = name is not None and (isinstance(project, os.PathLike) or name.startswith((".", "~")))
        self.project = os.path.abspath(os.path.expanduser(name)) if name and is_folder else name or None
        self._warned, self._resting_until = set[type](), 0.0

    def call(self, method: str, seconds: float = WRITE_SECONDS, /, **params: object) -> Any:
        with Client(start=self.start, timeout=seconds, env=self.env) as client:
            return client.call(method, **params)

    def briefly(self, method: str, /, **params: object) -> Any:
        """Call in the course of a turn. A failure is warned of once, and a slow one spares the next turns the wait."""
        if (began := time.monotonic()) < self._resting_until:
            raise Unavailable("memd did not answer a moment ago.")
        try:
            result = self.call(method, RECALL_SECONDS, **params)
        except MemdError as error:
            if isinstance(error, Unavailable) and time.monotonic() - began > 0.3:
                self._resting_until = time.monotonic() + _REST_SECONDS
            self.warn(error)
            raise
        return result

    def quietly(self, method: str, /, **params: object) -> Any:
        """Like `briefly`, but return None in place of raising."""
        try:
            return self.briefly(method, **params)
        except MemdError:
            return None

    def warn(self, error: Exception) -> None:
        if type(error) not in self._warned:
            self._warned.add(type(error))
            log.warning("The agent carries on without recall, and its turns may not be saved. memd: %s", error)


class Shelf:
    """Raw entries by key, in one of an actor's spaces. Every failure raises."""

    def __init__(self, remote: Remote, agent: str, space: str) -> None:
        self._remote, self._where = remote, {"actor": remote.actor, "agent": agent, "space": space}

    def put(self, key: str, entries: Sequence[Entry], session: str | None, *, replace: bool = False) -> None:
        for batch in _batches(entries):
            more = {"session": session, "project": self._remote.project, "replace": replace}
            self._remote.call("records.put", key=key, entries=batch, **more, **self._where)

    def get(self, key: str) -> list[Entry]:
        return list(self._pages("records.get", "entries", key=key))

    def keys(self, prefix: str) -> dict[str, str]:
        """Return when each was last written."""
        return {each["key"]: each["updated"] for each in self._pages("records.list", "keys", prefix=prefix or None)}

    def delete(self, key: str, prefix: str | None = None) -> None:
        self._remote.call("records.delete", key=key, prefix=prefix, **self._where)

    def _pages(self, method: str, field: str, **params: Any) -> Iterator[Any]:
        page = {"next": None}
        while True:
            page = self._remote.call(method, cursor=page["next"], **params, **self._where)
            yield from page[field] or ()
            if not page["next"]:
                return


def _batches(entries: Sequence[Entry]) -> Iterator[list[Entry]]:
    if any(len(entry["data"]) > _ENTRY_CHARS for entry in entries):
        raise Invalid(f"Nothing was saved: memd holds entries of up to {_ENTRY_CHARS:,} characters.")
    batch, size = list[Entry](), 0
    for entry in entries:
        if batch and (size + len(entry["data"]) > _BATCH_CHARS or len(batch) == _BATCH_ENTRIES):
            yield batch
            batch, size = [], 0
        batch.append(entry)
        size += len(entry["data"])
    yield from [batch] if batch else []
