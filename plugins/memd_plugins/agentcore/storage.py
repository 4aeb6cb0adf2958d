"""Keep JSON objects in memd's raw entries, and read memd's paged listings to their end.

Raw entries are kept as they were given, in order, under a key. A key belongs to one actor (a person) and lies in
one space (a namespace, such as an AgentCore memory's id). The daemon's `records.*` methods handle them.
"""

import json
from collections.abc import Iterable, Iterator, Mapping
from hashlib import sha256
from typing import Any

from memd.protocol import MAX_RESULTS
from memd.web.service import Call
from memd_plugins.agentcore.source import AGENT

Json = dict[str, Any]


class EntryStore:
    """The raw entries of one space, each a JSON object with a name. The space's name is also their project."""

    def __init__(self, call: Call, space: str) -> None:
        self._call = call
        self._space = space

    def put(
        self, actor: str, key: str, *, name: str, value: Json, session: str | None = None, overwrite: bool = False
    ) -> bool:
        """Store an entry, and return whether it was stored. Without *overwrite*, one whose name is taken is not."""
        params = self.put_params(actor, key, {name: value}, overwrite=overwrite)
        return bool(self._call("records.put", session=session, **params)["count"])

    def put_params(self, actor: str, key: str, values: Mapping[str, Json], *, overwrite: bool) -> Json:
        """Return the parameters with which `records.put` stores these values, which are given by name."""
        entries = [{"id": name, "data": json.dumps(value)} for name, value in values.items()]
        return self.key_params(actor, key) | {"entries": entries, "overwrite": overwrite, "project": self._space}

    def key_params(self, actor: str, key: str) -> Json:
        """Return the parameters that name a key."""
        return {"agent": AGENT, "space": self._space, "actor": actor, "key": key}

    def get(self, actor: str, key: str) -> dict[str, Json]:
        """Return a key's entries by name, in the order of their arrival."""
        return by_name(_all_pages(self._call, "records.get", "entries", **self.key_params(actor, key)))

    def first(self, actor: str, key: str) -> Json | None:
        """Return a key's earliest entry, or None if it has none."""
        entries = self._call("records.get", agent=AGENT, space=self._space, actor=actor, key=key, limit=1)["entries"]
        return json.loads(entries[0]["data"]) if entries else None

    def delete(self, actor: str, key: str, name: str) -> None:
        """Delete one entry. The messages that memd read from it stay."""
        self._call("records.delete", agent=AGENT, space=self._space, actor=actor, key=key, id=name)

    def keys(self, actor: str, prefix: str) -> list[str]:
        """Return an actor's keys that start with *prefix*."""
        found = _all_pages(
            self._call, "records.list", "keys", agent=AGENT, space=self._space, actor=actor, prefix=prefix
        )
        return [item["key"] for item in found]

    def actors(self, prefix: str | None = None) -> list[str]:
        """Return the actors whom the caller may access and who have a key that starts with *prefix*."""
        actors: list[str] = self._call("records.actors", agent=AGENT, space=self._space, prefix=prefix)["actors"]
        return actors


def by_name(entries: Iterable[Json]) -> dict[str, Json]:
    """Return the values of the entries that `records.get` gave."""
    return {entry["id"]: json.loads(entry["data"]) for entry in entries}


def all_sessions(call: Call, **filters: object) -> Iterator[Any]:
    """Yield every session that `sessions.list` finds with these filters."""
    return _all_pages(call, "sessions.list", "sessions", limit=MAX_RESULTS, **filters)


def all_memories(call: Call, **filters: object) -> Iterator[Any]:
    """Yield every one of memd's memories that `memories.list` finds with these filters."""
    return _all_pages(call, "memories.list", "memories", limit=MAX_RESULTS, **filters)


def digest(*parts: str) -> str:
    """Return a hash of some strings, in hex. Entries' names and records' ids are made of it, so it must not change."""
    return sha256(json.dumps(parts).encode()).hexdigest()


def entry_name(*parts: str) -> str:
    """Return the name of the entry that these strings identify. It has the 32 hex digits of a UUID."""
    return digest(*parts)[:32]


def _all_pages(call: Call, method: str, field: str, **params: object) -> Iterator[Any]:
    """Yield the items in the result's *field*, from every page of a method."""
    cursor = None
    while True:
        page = call(method, cursor=cursor, **params)
        yield from page[field]
        cursor = page["next"]
        if not cursor:
            return
