"""The operations that create, update and delete memory records. Each plans its changes, and then stores them together.

A record is a view of its *subject*, which is one of memd's memories or a session. What a caller sets on a record
besides its text is kept in a *note*, a raw entry (JSON that memd stores untouched) under the record's namespace.

A `Space` is one AgentCore memory, limited to what the request's token may access. An *actor* is the person whose record
it is, and a *namespace* is a path such as /facts/ann/. A *client token* is AWS's idempotency key.
"""

import secrets
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from typing import TypeVar

from memd.errors import Denied, Invalid, MemdError
from memd_plugins.agentcore import shapes
from memd_plugins.agentcore.errors import aws_error
from memd_plugins.agentcore.read_ahead import Place, read_notes
from memd_plugins.agentcore.record_lookup import RecordFinder, actor_of_namespace, namespace_of, strategy_for
from memd_plugins.agentcore.record_storage import HIDDEN, Change, store
from memd_plugins.agentcore.record_view import MEMORY, NOTES_PREFIX, Record, Subject, id_ending
from memd_plugins.agentcore.space import Space
from memd_plugins.agentcore.storage import Json, entry_name

T = TypeVar("T")
_NO_RECORD = "mem-" + "0" * 36
"""The API requires an id also of a record that could not be created."""
_SETTABLE_FIELDS = ("namespaces", "memoryStrategyId", "timestamp", "metadata")
_FIELDS_KEPT_BY_UPDATE = ("namespaces", "memoryStrategyId", "createdAt", "metadata")


def delete_record(space: Space, record_id: str) -> Json:
    """Answer DeleteMemoryRecord."""
    change = _deletion(RecordFinder(space).find(record_id))
    store(space, [change])
    if change.error:
        raise change.error
    return {"memoryRecordId": record_id}


def batch_create(space: Space, body: Json) -> Json:
    """Answer BatchCreateMemoryRecords. A repeat with the same client token adds nothing."""
    client_token = shapes.parse(body, shapes.BatchCreate).client_token or secrets.token_hex()
    times_seen = Counter[str]()

    def plan(given: Json) -> Change:
        identifier = given["requestIdentifier"]
        times_seen[identifier] += 1  # Nothing requires the identifiers to differ.
        return _creation(space, given, salt=entry_name(client_token, identifier, str(times_seen[identifier])))

    changes = _without_repeats(space, _planned(body["records"], plan))
    store(space, changes)
    return _response(body["records"], changes)


def batch_update(space: Space, body: Json) -> Json:
    """Answer BatchUpdateMemoryRecords."""
    shapes.parse(body, shapes.BatchUpdate)
    changes = []
    for records in _split_at_repeats(body["records"]):
        changes += _run(space, records, partial(_update, space))
    return _response(body["records"], changes)


def batch_delete(space: Space, body: Json) -> Json:
    """Answer BatchDeleteMemoryRecords."""
    shapes.parse(body, shapes.BatchDelete)
    changes = _run(space, body["records"], lambda record, _: _deletion(record))
    return _response(body["records"], changes)


def _run(space: Space, records: Sequence[Json], plan: Callable[[Record, Json], Change]) -> list[Change]:
    """Plan a change for each of some existing records, and store them."""
    finder = RecordFinder(space)
    finder.read_ahead(given["memoryRecordId"] for given in records)
    changes = _planned(records, lambda given: plan(finder.find(given["memoryRecordId"]), given))
    store(space, changes)
    return changes


def _planned(records: Sequence[T], plan: Callable[[T], Change]) -> list[Change]:
    """Plan a change for each record. One failure does not stop the others."""
    changes = []
    for given in records:
        try:
            changes.append(plan(given))
        except MemdError as error:
            changes.append(Change(actor="", error=error))
    return changes


def _without_repeats(space: Space, creations: list[Change]) -> list[Change]:
    """Replace each creation that an earlier request has made by a change that only names the record."""
    notes = read_notes(space, {_place_of(change) for change in creations if not change.error})

    @cache
    def ids_by_ending(place: Place) -> dict[str, str]:
        record_ids = notes[place] if place in notes else space.entries.get(*place)
        return {record_id[-len(id_ending()) :]: record_id for record_id in record_ids}

    def unless_made(change: Change) -> Change:
        earlier_id = None if change.error else ids_by_ending(_place_of(change)).get(id_ending(change.salt))
        return Change(change.actor, earlier_id) if earlier_id else change

    return _planned(creations, unless_made)


def _place_of(creation: Change) -> Place:
    (namespace,) = creation.notes
    return creation.actor, NOTES_PREFIX + namespace


def _split_at_repeats(records: Sequence[Json]) -> Iterator[list[Json]]:
    """Yield runs of records in which no id comes twice, since a record's second update builds on its first."""
    by_id: dict[str, Json] = {}
    for given in records:
        if given["memoryRecordId"] in by_id:
            yield list(by_id.values())
            by_id = {}
        by_id[given["memoryRecordId"]] = given
    yield list(by_id.values())


def _response(records: Sequence[Json], changes: Sequence[Change]) -> Json:
    succeeded = []
    failed = []
    for given, change in zip(records, changes, strict=True):
        identifiers = _only(given, ("memoryRecordId", "requestIdentifier"))
        if change.error:
            status, _ = aws_error(change.error)
            failure = {"status": "FAILED", "errorCode": status, "errorMessage": str(change.error)}
            failed.append({"memoryRecordId": _NO_RECORD, **identifiers, **failure})
        else:
            succeeded.append(identifiers | {"memoryRecordId": change.record_id, "status": "SUCCEEDED"})
    return {"successfulRecords": succeeded, "failedRecords": failed}


def _creation(space: Space, given: Json, *, salt: str) -> Change:
    namespace = namespace_of(given)
    note = {"memoryStrategyId": strategy_for(space, given), "createdAt": time.time(), **_settings(given)}
    # If the namespace names no actor, the record goes to the token's only actor. If the token has several, the record
    # is shared, under an actor that is named after the space.
    actor = actor_of_namespace(space, namespace) or space.grant.sole_actor or space.id
    space.grant.require_actor(actor)  # A later refusal would have the other actors stored one at a time.
    return Change(actor, salt=salt, edit={"text": given["content"]["text"]}, notes={namespace: note})


def _update(space: Space, record: Record, given: Json) -> Change:
    """Plan a change of a record's text, namespace, strategy or metadata."""
    note = _only(record.fields, _FIELDS_KEPT_BY_UPDATE) | _settings(given)
    namespace = namespace_of(note)
    change = Change(record.actor, given["memoryRecordId"], notes={namespace: note})
    if namespace != namespace_of(record.fields):
        if actor_of_namespace(space, namespace) not in (None, record.actor):
            raise Denied("A record cannot be moved into another actor's namespace. Create one there.")
        change.notes[namespace_of(record.fields)] = HIDDEN
    if given.get("content"):
        subject = Subject.of(change.record_id)
        if subject.kind != MEMORY:
            raise Invalid("A summary is made of its session's own words, and its text cannot be set.")
        change.edit = {"id": subject.id, "text": given["content"]["text"]}
    return change


def _deletion(record: Record) -> Change:
    """Plan to archive a record's memory, so that no agent gets it and the owner can bring it back.

    A summary is only hidden, and so is a memory that the token may not change.
    """
    record_id = record.fields["memoryRecordId"]
    subject = Subject.of(record_id)
    hiding = {namespace_of(record.fields): HIDDEN}
    if subject.kind != MEMORY:
        return Change(record.actor, record_id, notes=hiding)
    return Change(record.actor, record_id, edit={"id": subject.id, "state": "archived"}, notes_if_out_of_reach=hiding)


def _settings(given: Json) -> Json:
    """Return what a request sets on a record, besides its text."""
    return {name: given[name] for name in _SETTABLE_FIELDS if given.get(name) is not None}


def _only(fields: Json, names: Sequence[str]) -> Json:
    return {name: fields[name] for name in names if name in fields}
