"""Keep a framework's raw entries in memd, by key."""

from collections.abc import Iterator, Sequence
from typing import Any

from memd.errors import Denied, Invalid
from memd.protocol import Entry
from memd.sdk.remote import Remote

_BATCH_CHARS, _BATCH_ENTRIES = 4_000_000, 5000
_ENTRY_CHARS = 12_000_000


class RawEntryStore:
    """Raw entries by key, in one of an actor's spaces. Every failure raises. In a pause, nothing is kept."""

    def __init__(self, remote: Remote, agent: str, space: str, *, named: bool = True) -> None:
        """Unless the actor was *named*, the keys are the owner's, and nobody is known to have spoken."""
        self._remote, self._where = remote, {"actor": remote.actor if named else None, "agent": agent, "space": space}

    def put(self, key: str, entries: Sequence[Entry], session: str | None, *, replace: bool = False) -> None:
        for batch in _batches(entries):
            more = {"session": session, "project": self._remote.project, "replace": replace}
            try:
                self._remote.call("records.put", key=key, entries=batch, **more, **self._where)
            except Denied as error:
                if not self._remote.call("status")["paused"]:
                    raise
                self._remote.warn(error)  # A pause must not stop the agent.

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
