"""Keep an agent framework's own session data in memd, so that the framework can load it again.

A raw entry is one piece of that data, such as a transcript's line or a snapshot, as the framework wrote it.
"""

import os
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import Any

from memd.errors import Denied, Invalid, Unavailable
from memd.protocol import Entry
from memd.sdk.remote import Remote

# These keep a request within the size that the socket accepts.
_BATCH_CHARS = 4_000_000
_BATCH_ENTRIES = 5000
_MAX_ENTRY_CHARS = 12_000_000


class RawEntryStore:
    """Lists of raw entries by key, in one *space*: a namespace of one actor (a person) and one agent.

    Every failure raises a MemdError, except that of a write to another machine, which is logged and tried again later.
    While memd is paused, nothing is kept.
    """

    def __init__(self, remote: Remote, agent: str, space: str, *, named: bool = True) -> None:
        """If *named* is false, no actor is sent: the keys are the machine owner's, and who spoke is not stated."""
        self._remote = remote
        self._scope = {"actor": remote.actor if named else None, "agent": agent, "space": space}

    def put(
        self,
        key: str,
        entries: Sequence[Entry],
        session: str | None,
        *,
        replace: bool = False,
        project: str | None = None,
    ) -> None:
        """Append *entries* to those under *key*, or *replace* them. *session* is the session they belong to."""
        options = {"session": session, "project": project or self._remote.project, "replace": replace}
        for batch in _batches(entries):
            if self._remote.url:
                sent = batch if replace else _with_ids(batch)
                now = datetime.now(UTC).isoformat()
                self._remote.save("records.put", {"key": key, "entries": sent, "time": now, **options, **self._scope})
                continue
            try:
                self._remote.call("records.put", key=key, entries=batch, **options, **self._scope)
            except Denied as error:
                if not self._remote.call("status")["paused"]:
                    raise
                self._remote.warn(error)  # A pause must not stop the agent.

    def get(self, key: str) -> list[Entry]:
        """Return the entries under *key*, in order."""
        return list(self._read_pages("records.get", "entries", key=key))

    def keys(self, prefix: str) -> dict[str, str]:
        """Return the keys that start with *prefix*, each with the ISO 8601 time of its last write."""
        return {
            item["key"]: item["updated"] for item in self._read_pages("records.list", "keys", prefix=prefix or None)
        }

    def delete(self, key: str, prefix: str | None = None) -> None:
        """Delete the entries under *key*, and under every key that starts with *prefix*."""
        self._send_queued()
        self._remote.call("records.delete", key=key, prefix=prefix, **self._scope)

    def _send_queued(self) -> None:
        """Send the actor's writes that wait, so that what follows comes after them. Raise Unavailable if that fails."""
        if self._remote.url and not self._remote.flush():
            raise Unavailable("memd did not answer a moment ago, and has not got the latest entries.")

    def _read_pages(self, method: str, field: str, **params: Any) -> Iterator[Any]:
        """Yield the items in *field* of every page that *method* returns."""
        self._send_queued()
        cursor = None
        while True:
            page = self._remote.call(method, cursor=cursor, **params, **self._scope)
            yield from page[field] or ()
            cursor = page["next"]
            if not cursor:
                return


def _with_ids(entries: Sequence[Entry]) -> list[Entry]:
    """Give each entry an id, by which it is recognised if it is sent again."""
    return [entry | Entry(data=entry["data"], id=entry.get("id") or os.urandom(16).hex()) for entry in entries]


def _batches(entries: Sequence[Entry]) -> Iterator[list[Entry]]:
    if any(len(entry["data"]) > _MAX_ENTRY_CHARS for entry in entries):
        raise Invalid(f"Nothing was saved: memd holds entries of up to {_MAX_ENTRY_CHARS:,} characters.")
    batch: list[Entry] = []
    size = 0
    for entry in entries:
        if batch and (size + len(entry["data"]) > _BATCH_CHARS or len(batch) == _BATCH_ENTRIES):
            yield batch
            batch = []
            size = 0
        batch.append(entry)
        size += len(entry["data"])
    if batch:
        yield batch
