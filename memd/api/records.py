"""The handlers of the raw entries that frameworks keep in memd."""

import base64
from collections.abc import Sequence
from itertools import groupby

from msgspec.structs import replace

from memd import protocol as p
from memd.api import claimed_sessions
from memd.api.sessions import MAX_TURNS, confine, read_cursor
from memd.daemon.wiring import Core
from memd.errors import Denied, Invalid
from memd.forget import entry_plan
from memd.forget.scrub import Scrubber
from memd.ingest import exclusion
from memd.ingest.attribution import Attribution
from memd.model.messages import SessionRow
from memd.protocol import OWNER
from memd.store import raw_entries, session_reads
from memd.store.apply import apply
from memd.store.raw_entries import Entry, EntryChange, EntryKey
from memd.system import times
from memd.system.projects import project_of
from memd.transfer.rows import HoldingRow

_PAGE_BYTES = 4 * 2**20


def put(core: Core, params: p.PutParams) -> p.Count:
    if not 1 <= len(params["entries"]) <= MAX_TURNS:
        raise Invalid(f"entries must hold from 1 to {MAX_TURNS:,} entries.")
    given = [(_name(each.get("id")), _bytes(each, number)) for number, each in enumerate(params["entries"])]
    (actor, agent, space), key, anew = _space(params), params["key"], params.get("replace", False)
    folder, session = params.get("project"), params.get("session")
    if session:
        claimed_sessions.take_from_owner(core, agent, session, actor)
    whose = Attribution.to(actor) if params.get("actor") else Attribution()
    rows, speakers = core.holder.read(agent, whose, space, key, [data for _, data in given], anew=anew)
    if others := speakers - {actor, OWNER}:
        raise Denied(
            f"Nothing was saved: these entries are marked as {min(others)!r}'s, and the store is {actor!r}'s. "
            "Give the session store the same actor as the memory."
        )
    for row in rows:
        row.cwd = row.cwd or folder
        row.project = project_of(row.cwd, core.paths.home) if row.cwd else None
    project = next((row.project for row in rows if row.project), folder and project_of(folder, core.paths.home))
    id = raw_entries.holding_id(actor, agent, space, key)
    earlier = None if anew else raw_entries.holding(core.db, id)
    exclude = core.settings.current().exclude
    if exclude.covers(agent, folder, project, earlier.project if earlier else None) or any(
        exclusion.covered_messages(exclude, row) for row in rows
    ):
        raise Denied(f"Nothing was saved: [exclude] in {core.paths.config} covers this agent or project.")
    if params.get("confined"):
        for row in rows:
            row.cwd, row.project = folder, folder and project_of(folder, core.paths.home)
            confine(row, session_reads.session_by_id(core.db, row.id))
    with core.db.write_lock():
        heard = core.pauses.heard(rows, times.now())  # In a pause, this notes what a later snapshot has to lose.
        core.pauses.refuse()
        names = {} if anew else raw_entries.names(core.db, id)
        holding = EntryKey(
            id, actor, agent, space, key, session, project or (earlier.project if earlier else None), times.now()
        )
        again = {name for name, _ in given if name and params.get("overwrite")}
        taken, entries = set(names.values()) - again - {None}, list[Entry]()
        positions = raw_entries.new_positions(core.db, id)
        for name, data in given:
            if name not in taken:  # A batch may be sent again.
                entries.append(Entry(next(positions), name, data))
                taken |= {name} - {None}
        dropped = [position for position, name in names.items() if name in again]
        if entries:
            admitted = entry_plan.admitted(core.db, holding, _without_unheard(entries, rows, heard), rows, anew=anew)
            apply(core.db, heard, held=[EntryChange(holding, admitted, anew, dropped)])
            core.saved()
    return p.Count(count=len(entries))


def _without_unheard(entries: list[Entry], rows: Sequence[SessionRow], heard: Sequence[SessionRow]) -> list[Entry]:
    """Cut out what was said in a pause, which a framework sends again with the rest of its conversation."""
    kept = {message.id: message.text for row in heard for message in row.messages}
    unheard = [message.text for row in rows for message in row.messages if message.id not in kept]
    if not unheard:
        return entries
    scrubber = Scrubber(messages=unheard, nearby=True, spared=kept.values())
    return [replace(entry, data=scrubber.scrubbed(entry.data)) for entry in entries]


def restore(core: Core, rows: Sequence[HoldingRow]) -> None:
    """Store exported entries. A key that has been written to since is left as it is."""
    for (actor, agent, space, key), group in groupby(rows, key=lambda row: (row.actor, row.agent, row.space, row.key)):
        some, id = list(group), raw_entries.holding_id(actor, agent, space, key)
        first = some[0]
        holding = EntryKey(
            id, actor, agent, space, key, first.session, first.project, times.parse_timestamp(first.updated) or 0
        )
        said, _ = core.holder.read(agent, Attribution.to(actor), space, key, [row.data for row in some], anew=True)
        for row in said:
            row.project = holding.project
        with core.db.write_lock():
            if (stored := raw_entries.holding(core.db, id)) and stored.updated != holding.updated:
                continue
            present = raw_entries.names(core.db, id)
            entries = {
                row.position: Entry(row.position, row.name, row.data) for row in some if row.position not in present
            }
            if kept := entry_plan.admitted(core.db, holding, list(entries.values()), said):
                apply(core.db, held=[EntryChange(holding, kept)])


def get(core: Core, params: p.GetEntriesParams) -> p.EntryPage:
    id, found, size = raw_entries.holding_id(*_space(params), params["key"]), list[p.Entry](), 0
    for entry in raw_entries.entries(core.db, id, *read_cursor(params.get("cursor"), 1)):
        if size > _PAGE_BYTES or len(found) == params.get("limit"):
            return p.EntryPage(entries=found, next=str(entry.position))
        size += len(entry.data) + 50
        try:
            found.append(p.Entry(id=entry.name, data=entry.data.decode()))
        except UnicodeDecodeError:
            found.append(p.Entry(id=entry.name, data=base64.b64encode(entry.data).decode(), base64=True))
    return p.EntryPage(entries=found, next=None)


def list_keys(core: Core, params: p.ListKeysParams) -> p.KeyPage:
    limit = params.get("limit", p.MAX_RESULTS)
    found = raw_entries.under(
        core.db, *_space(params), params.get("prefix") or "", params.get("cursor") or "", limit + 1
    )
    keys = [p.Key(key=each.key, updated=times.iso(each.updated)) for each in found[:limit]]
    return p.KeyPage(keys=keys, next=keys[-1]["key"] if len(found) > limit else None)


def list_actors(core: Core, params: p.ListActorsParams) -> p.Actors:
    return p.Actors(
        actors=raw_entries.actors(core.db, params["agent"].lower(), params["space"], params.get("prefix") or "")
    )


def delete(core: Core, params: p.DeleteParams) -> p.Count:
    with core.db.write_lock():
        if name := params.get("id"):
            names = raw_entries.names(core.db, id := raw_entries.holding_id(*_space(params), params["key"]))
            dropped = [position for position, each in names.items() if each == name]
            if dropped and (holding := raw_entries.holding(core.db, id)):
                apply(core.db, held=[EntryChange(holding, clear=len(dropped) == len(names), dropped=dropped)])
            return p.Count(count=len(dropped))
        doomed = set(raw_entries.under(core.db, *_space(params), prefix) if (prefix := params.get("prefix")) else [])
        doomed.update(
            filter(None, [raw_entries.holding(core.db, raw_entries.holding_id(*_space(params), params["key"]))])
        )
        apply(core.db, held=[EntryChange(each, clear=True) for each in doomed])
    return p.Count(count=len(doomed))


def _space(params: p.Space) -> tuple[str, str, str]:
    return params.get("actor") or OWNER, params["agent"].lower(), params["space"]


def _name(id: str | None) -> str | None:
    if id and (len(id) > p.MAX_NAME_CHARS or not id.isprintable()):
        raise Invalid(f"An entry's id is at most {p.MAX_NAME_CHARS:,} printable characters.")
    return id or None


def _bytes(entry: p.Entry, number: int) -> bytes:
    try:
        return base64.b64decode(entry["data"], validate=True) if entry.get("base64") else entry["data"].encode()
    except ValueError:
        raise Invalid(
            f"entries[{number}].data is not valid {'base64' if entry.get('base64') else 'Unicode'}."
        ) from None
