"""Keep the raw entries that a framework hands over, return them as they came, and index what they say.

Entries are kept in order under a key, such as a session's file name. A key lies in a space of one actor and agent.

An actor is the person whom the entries concern, and the agent is the framework. The intake decides what may be stored,
given pauses and `[exclude]`.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from memd.entries.reader import EntryReader
from memd.errors import Denied, Invalid
from memd.forget.arriving_entries import load_tombstones, without_forgotten, without_paused
from memd.ingest.attribution import Attribution
from memd.ingest.intake import Intake, Route
from memd.model.messages import SessionRow
from memd.protocol import OWNER
from memd.store import raw_entries
from memd.store.database import Database
from memd.store.raw_entries import Entry, EntryChange, EntryKey
from memd.system import times
from memd.system.projects import label_elsewhere


class Space(NamedTuple):
    """Where a key lies."""

    actor: str
    agent: str
    name: str


class NewEntry(NamedTuple):
    """An entry as a caller gives it. The name, if any, is how it is recognised when it is sent again."""

    name: str | None
    data: bytes


class Read(NamedTuple):
    """A request for a key's entries, from the position *start* on."""

    space: Space
    key: str
    start: int = 0


class Put(Struct, kw_only=True):
    """A request to add entries to a key."""

    space: Space
    key: str
    entries: list[NewEntry]
    actor_is_named: bool
    """Whether the caller named the space's actor. If not, nobody is known to have spoken."""
    session: str | None
    """The agent's id of the session that the entries belong to."""
    folder: str | None
    confined_to: str | None
    """The project to which the caller is limited, if there is such a limit."""
    is_from_elsewhere: bool = False
    """Whether the folders that the entries name are another machine's."""
    written_at: int
    """When the caller wrote the entries, in microseconds since the epoch. It may have had to wait to send them."""
    replace_all: bool
    """Whether the entries take the place of all that the key holds."""
    overwrite: bool
    """Whether an entry replaces a stored one of the same name. If not, it is taken for a repeat and left out."""


class _Arrival(NamedTuple):
    key: EntryKey
    rows: list[SessionRow]
    """The sessions and messages that were read from the entries."""


class EntryService:
    """Raw entries are stored unredacted and never recalled. The messages in them are stored like any others."""

    def __init__(self, db: Database, intake: Intake, reader: EntryReader) -> None:
        self._db = db
        self._intake = intake
        self._reader = reader

    def put(self, requests: Sequence[Put]) -> list[int]:
        """Store the entries and their messages in one transaction, and return how many of each request's were new."""
        key_ids = [_key_id(request.space, request.key) for request in requests]
        if len(set(key_ids)) < len(key_ids):
            raise Invalid("One transaction cannot write to a key twice.")
        added_to = [key_id for key_id, request in zip(key_ids, requests, strict=True) if not request.replace_all]
        earlier = raw_entries.find_keys(self._db, added_to)
        arrivals = [self._read(request, earlier.get(key_id)) for key_id, request in zip(key_ids, requests, strict=True)]

        counts = []
        batches = []
        changes = []
        with self._db.write_lock():
            names = raw_entries.names_by_key(self._db, added_to)
            positions = raw_entries.new_positions(self._db, key_ids)
            tombstones = load_tombstones(self._db, [arrival.key for arrival in arrivals])
            for request, (key, rows) in zip(requests, arrivals, strict=True):
                if request.written_at <= tombstones.general.scope_until(key.actor, key.project):
                    counts.append(0)
                    continue
                key = replace(key, updated=times.now())
                admitted = self._intake.admit(
                    rows, Route.ENTRIES, written_at=key.updated, confined_to=request.confined_to
                )
                entries, overwritten = _numbered(request, names.get(key.id, {}), positions[key.id])
                counts.append(len(entries))
                if entries:
                    kept = without_paused(entries, rows=rows, admitted=admitted)
                    allowed = without_forgotten(
                        self._db, key, kept, tombstones, rows=rows, replace_all=request.replace_all
                    )
                    batches.append(admitted)
                    changes.append(EntryChange(key, allowed, clear=request.replace_all, dropped=overwritten))
            self._intake.store(batches, Route.ENTRIES, entries=changes)
        return counts

    def put_exported(self, key: EntryKey, entries: Sequence[Entry]) -> None:
        """Store a key's entries from an export, at their old positions. A key written to since is left alone."""
        if not self._intake.admits(Route.IMPORT, key.agent, key.project):
            return
        texts = [entry.data for entry in entries]
        rows, _ = self._reader.read(key.agent, Attribution.named_for(key.actor), key.space, key.key, texts, anew=True)
        for row in rows:
            row.project = key.project
        with self._db.write_lock():
            stored = raw_entries.find_key(self._db, key.id)
            if stored and stored.updated != key.updated:
                return
            present = raw_entries.names(self._db, key.id)
            missing = {entry.position: entry for entry in entries if entry.position not in present}
            tombstones = load_tombstones(self._db, [key])
            if allowed := without_forgotten(self._db, key, list(missing.values()), tombstones, rows=rows):
                self._intake.store([], Route.IMPORT, entries=[EntryChange(key, allowed)])

    def entries(self, reads: Sequence[Read]) -> list[Iterator[Entry]]:
        """Return an iterator over the entries of each read, in order."""
        key_ids = [_key_id(read.space, read.key) for read in reads]
        fetched = raw_entries.entries_of_small_keys(self._db, set(key_ids)) if len(reads) > 1 else {}
        return [
            fetched.pop(key_id)
            if key_id in fetched and not read.start
            else raw_entries.entries(self._db, key_id, read.start)
            for key_id, read in zip(key_ids, reads, strict=True)
        ]

    def keys(self, space: Space, *, prefix: str, after: str, limit: int) -> list[EntryKey]:
        """Return, in order, the keys of a space that start with *prefix* and come after the key *after*."""
        return raw_entries.keys_with_prefix(self._db, *space, prefix, after, limit)

    def actors(self, agent: str, space_name: str, prefix: str) -> list[str]:
        """Return the actors who have a key that starts with *prefix* in a space of this name."""
        return raw_entries.actors(self._db, agent, space_name, prefix)

    def delete_entry(self, space: Space, key: str, name: str) -> int:
        """Delete a key's entries that have this name, and return how many there were. Their messages stay."""
        key_id = _key_id(space, key)
        with self._db.write_lock():
            names = raw_entries.names(self._db, key_id)
            positions = [position for position, stored_name in names.items() if stored_name == name]
            stored = raw_entries.find_key(self._db, key_id)
            if positions and stored:
                change = EntryChange(stored, clear=len(positions) == len(names), dropped=positions)
                self._intake.store([], Route.ENTRIES, entries=[change])
        return len(positions)

    def delete_keys(self, space: Space, key: str, prefix: str | None) -> int:
        """Delete a key, and the keys that start with *prefix*, and return how many there were. Their messages stay."""
        with self._db.write_lock():
            keys = set(raw_entries.keys_with_prefix(self._db, *space, prefix)) if prefix else set()
            if stored := raw_entries.find_key(self._db, _key_id(space, key)):
                keys.add(stored)
            self._intake.store([], Route.ENTRIES, entries=[EntryChange(found, clear=True) for found in keys])
        return len(keys)

    def _read(self, request: Put, earlier: EntryKey | None) -> _Arrival:
        """Read a request's entries, given its key if that is stored. Raise Denied if `[exclude]` covers them."""
        rows = self._read_messages(request)
        earlier_project = earlier.project if earlier else None
        projects = [row.project for row in rows if row.project]
        project = projects[0] if projects else self._intake.project_of(request.folder)
        self._intake.require(Route.ENTRIES, request.space.agent, request.folder, project, earlier_project)
        return _Arrival(_entry_key(request, project or earlier_project), rows)

    def _read_messages(self, request: Put) -> list[SessionRow]:
        """Return what the entries say. Raise Denied if they are marked as another actor's."""
        actor, agent, space_name = request.space
        whose = Attribution.named_for(actor) if request.actor_is_named else Attribution()
        texts = [entry.data for entry in request.entries]
        rows, named_actors = self._reader.read(
            agent,
            whose,
            space_name,
            request.key,
            texts,
            anew=request.replace_all,
            is_elsewhere=request.is_from_elsewhere,
        )
        if others := named_actors - {actor, OWNER}:
            raise Denied(
                f"Nothing was saved: these entries are marked as {min(others)!r}'s, and the store is {actor!r}'s. "
                "Give the session store the same actor as the memory."
            )
        for row in rows:
            if request.is_from_elsewhere:
                row.cwd = _place_elsewhere(row.cwd, request.folder)
            row.cwd = row.cwd or request.folder
            if row.project is None:
                row.project = self._intake.project_of(row.cwd)
        return rows


def _numbered(
    request: Put, stored_names: dict[int, str | None], positions: Iterator[int]
) -> tuple[list[Entry], list[int]]:
    """Return the new entries with their positions, and the positions of the stored entries that they overwrite."""
    overwritten = {entry.name for entry in request.entries if entry.name and request.overwrite}
    taken = {name for name in stored_names.values() if name and name not in overwritten}
    entries = []
    for name, data in request.entries:
        if name in taken:  # A batch may be sent again.
            continue
        entries.append(Entry(next(positions), name, data))
        if name:
            taken.add(name)
    return entries, [position for position, name in stored_names.items() if name in overwritten]


def _place_elsewhere(named: str | None, project: str | None) -> str | None:
    """Return where a session of another machine ran, given what its entries name and the call's *project*.

    A label in the entries stands, unless the project is what that label was found to mean. A folder never does.
    """
    if not named or (project or "").endswith(f"/{named}"):
        return project
    return (project or label_elsewhere(named)) if named.startswith("/") else named


def _key_id(space: Space, key: str) -> int:
    return raw_entries.entry_key_id(space.actor, space.agent, space.name, key)


def _entry_key(request: Put, project: str | None) -> EntryKey:
    return EntryKey(
        id=_key_id(request.space, request.key),
        actor=request.space.actor,
        agent=request.space.agent,
        space=request.space.name,
        key=request.key,
        session=request.session,
        project=project,
        updated=times.now(),
    )
