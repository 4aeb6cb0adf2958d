"""The handlers of the raw entries that frameworks keep in memd. The protocol calls them records.

Entries are kept in order under a *key*, which lies in a *space*: a named group of keys of one agent and one *actor*,
the person whom the entries concern.
"""

import base64
from collections.abc import Iterator

from memd import protocol
from memd.api.registry import handles, handles_several
from memd.entries.claims import ClaimedSessions
from memd.entries.service import EntryService, NewEntry, Put, Read, Space
from memd.errors import Invalid
from memd.ingest.intake import confinement
from memd.protocol import MAX_NAME_CHARS, MAX_RESULTS, MAX_TURNS, OWNER
from memd.protocol.paging import format_cursor, parse_cursor
from memd.store.raw_entries import Entry
from memd.system import times

_PAGE_BYTES = 4 * 2**20
_ENTRY_BYTES = 50
"""About how much JSON an entry has besides its data."""


@handles_several("records.put")
def put(calls: list[protocol.PutParams], entries: EntryService, claims: ClaimedSessions) -> list[protocol.Count]:
    """Keep entries under a key, index the messages in them, and return how many entries were new."""
    requests = [_put_request(params) for params in calls]
    for request in requests:
        if request.session:
            claims.take_from_owner(request.space.agent, request.session, request.space.actor)
    return [protocol.Count(count=count) for count in entries.put(requests)]


@handles_several("records.get")
def get(calls: list[protocol.GetEntriesParams], entries: EntryService) -> list[protocol.EntryPage]:
    """Return a page of a key's entries, as they were given."""
    reads = [Read(_space(params), params["key"], *parse_cursor(params.get("cursor"), 1)) for params in calls]
    return [_page(found, params.get("limit")) for params, found in zip(calls, entries.entries(reads), strict=True)]


@handles("records.list")
def list_keys(params: protocol.ListKeysParams, entries: EntryService) -> protocol.KeyPage:
    """Return a page of the keys in a space, in order."""
    limit = params.get("limit", MAX_RESULTS)
    found = entries.keys(
        _space(params),
        prefix=params.get("prefix") or "",
        after=params.get("cursor") or "",
        limit=limit + 1,  # One more tells whether there is another page.
    )
    keys = [protocol.Key(key=stored.key, updated=times.iso(stored.updated)) for stored in found[:limit]]
    return protocol.KeyPage(keys=keys, next=keys[-1]["key"] if len(found) > limit else None)


@handles("records.actors")
def list_actors(params: protocol.ListActorsParams, entries: EntryService) -> protocol.Actors:
    """Return the actors who have keys in a space."""
    return protocol.Actors(actors=entries.actors(params["agent"].lower(), params["space"], params.get("prefix") or ""))


@handles("records.delete")
def delete(params: protocol.DeleteParams, entries: EntryService) -> protocol.Count:
    """Delete one entry of a key, or else the key and the keys under `prefix`. Their messages stay."""
    if name := params.get("id"):
        return protocol.Count(count=entries.delete_entry(_space(params), params["key"], name))
    return protocol.Count(count=entries.delete_keys(_space(params), params["key"], params.get("prefix")))


def _put_request(params: protocol.PutParams) -> Put:
    if not 1 <= len(params["entries"]) <= MAX_TURNS:
        raise Invalid(f"entries must hold from 1 to {MAX_TURNS:,} entries.")
    written_at = times.parse_timestamp(params["time"]) if params.get("time") else times.now()
    if written_at is None:
        raise Invalid("time is not an ISO 8601 time.")
    return Put(
        space=_space(params),
        key=params["key"],
        entries=[_decode(entry, number) for number, entry in enumerate(params["entries"])],
        actor_is_named=bool(params.get("actor")),
        session=params.get("session"),
        folder=params.get("project"),
        confined_to=confinement(params),
        is_from_elsewhere=params.get("elsewhere", False),
        written_at=written_at,
        replace_all=params.get("replace", False),
        overwrite=params.get("overwrite", False),
    )


def _page(entries: Iterator[Entry], limit: int | None) -> protocol.EntryPage:
    page: list[protocol.Entry] = []
    size = 0
    for entry in entries:
        if size > _PAGE_BYTES or len(page) == limit:
            return protocol.EntryPage(entries=page, next=format_cursor(entry.position))
        page.append(_encode(entry.name, entry.data))
        size += _ENTRY_BYTES + len(entry.data)
    return protocol.EntryPage(entries=page, next=None)


def _space(params: protocol.Space) -> Space:
    return Space(actor=params.get("actor") or OWNER, agent=params["agent"].lower(), name=params["space"])


def _decode(entry: protocol.Entry, number: int) -> NewEntry:
    name = entry.get("id") or None
    if name and (len(name) > MAX_NAME_CHARS or not name.isprintable()):
        raise Invalid(f"An entry's id is at most {MAX_NAME_CHARS:,} printable characters.")
    is_base64 = entry.get("base64", False)
    try:
        data = base64.b64decode(entry["data"], validate=True) if is_base64 else entry["data"].encode()
    except ValueError:
        raise Invalid(f"entries[{number}].data is not valid {'base64' if is_base64 else 'Unicode'}.") from None
    return NewEntry(name, data)


def _encode(name: str | None, data: bytes) -> protocol.Entry:
    try:
        return protocol.Entry(id=name, data=data.decode())
    except UnicodeDecodeError:
        return protocol.Entry(id=name, data=base64.b64encode(data).decode(), base64=True)
