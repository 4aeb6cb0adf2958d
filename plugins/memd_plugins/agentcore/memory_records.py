"""AgentCore's long-term memory: the operations on memory records.

A record is a view of its subject, which is one of memd's memories or a session. What a caller sets on a record besides
its text is kept in a note, a raw entry under the record's namespace. record_view.py puts the two together.

A *raw entry* is JSON that memd stores untouched. A `Space` is one AgentCore memory, limited to what the request's token
may access (its `grant`). An *actor* is the person whose record it is. A *strategy* says which records there are and, by
a template, in which *namespace* (a path such as /facts/ann/). A *client token* is AWS's idempotency key.
"""

import secrets
import time
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

from memd.errors import Denied, Invalid, MemdError, NotFound
from memd_plugins.agentcore import namespaces, shapes
from memd_plugins.agentcore.errors import aws_error
from memd_plugins.agentcore.filters import meets_conditions
from memd_plugins.agentcore.namespaces import ALL_NAMESPACES, NamespaceFilter
from memd_plugins.agentcore.paging import page_of
from memd_plugins.agentcore.record_view import (
    MEMORY,
    NOTES_PREFIX,
    ActorRecords,
    Record,
    Subject,
    find_records,
    with_content,
)
from memd_plugins.agentcore.space import Space
from memd_plugins.agentcore.storage import Json, entry_name

_REQUESTS_PREFIX = "agentcore-requests/"
"""Under such a key is the id of the record that a request made, for when the request is repeated."""
_NO_STRATEGY = "direct-0000000000"  # The strategy id of a record that names no strategy and fits none.
_NO_RECORD = "mem-" + "0" * 36
"""The API requires an id also of a record that could not be created."""
_SETTABLE_FIELDS = ("namespaces", "memoryStrategyId", "timestamp", "metadata")
_FIELDS_KEPT_BY_UPDATE = ("namespaces", "memoryStrategyId", "createdAt", "metadata")
_HIDDEN = {"hidden": True}  # The note that takes a record out of its namespace.


def retrieve_records(space: Space, body: Json) -> Json:
    """Answer RetrieveMemoryRecords, with the records that fit the query best."""
    asked = shapes.parse(body, shapes.Retrieve)
    criteria = asked.search_criteria
    if not criteria.search_query.strip():
        raise Invalid("searchQuery is blank.")
    found = find_records(space, _namespace_filter(asked), criteria.search_query)
    matching = [record for record in found if _meets_criteria(record, criteria)]
    best = sorted(matching, key=_best_first)[: criteria.top_k]
    return _page(space, best, asked, sort_key=_best_first)


def list_records(space: Space, body: Json) -> Json:
    """Answer ListMemoryRecords, newest first."""
    asked = shapes.parse(body, shapes.ListRecords)
    matching = [record for record in find_records(space, _namespace_filter(asked)) if _meets_criteria(record, asked)]
    return _page(space, matching, asked, sort_key=_newest_first)


def get_record(space: Space, record_id: str) -> Json:
    """Answer GetMemoryRecord."""
    return {"memoryRecord": with_content(space, _find(space, record_id))}


def delete_record(space: Space, record_id: str) -> Json:
    """Answer DeleteMemoryRecord. Its memory is archived, so that no agent gets it and the owner can bring it back.

    A summary is only hidden, and so is a memory that the token may not change.
    """
    record = _find(space, record_id)
    subject = Subject.of(record_id)
    is_archived = subject.kind == MEMORY and _try_to_revise(space, subject.id, state="archived")
    if not is_archived:
        _hide(space, record)
    return {"memoryRecordId": record_id}


def batch_create(space: Space, body: Json) -> Json:
    """Answer BatchCreateMemoryRecords. A repeat with the same client token adds nothing."""
    client_token = shapes.parse(body, shapes.BatchCreate).client_token or secrets.token_hex()
    times_seen = Counter[str]()

    def create(given: Json) -> str:
        identifier = given["requestIdentifier"]
        times_seen[identifier] += 1  # Nothing requires the identifiers to differ.
        return _create(space, given, entry_name(client_token, identifier, str(times_seen[identifier])))

    return _run_batch(body["records"], create)


def batch_update(space: Space, body: Json) -> Json:
    """Answer BatchUpdateMemoryRecords."""
    shapes.parse(body, shapes.BatchUpdate)
    return _run_batch(body["records"], lambda given: _update(space, given))


def batch_delete(space: Space, body: Json) -> Json:
    """Answer BatchDeleteMemoryRecords."""
    shapes.parse(body, shapes.BatchDelete)
    deleted_memories = set()

    def delete(given: Json) -> str:
        record_id: str = given["memoryRecordId"]
        subject = Subject.of(record_id)
        if subject not in deleted_memories:  # Two strategies' records can show one memory. Both go with the first.
            delete_record(space, record_id)
        if subject.kind == MEMORY:
            deleted_memories.add(subject)
        return record_id

    return _run_batch(body["records"], delete)


def _run_batch(records: Sequence[Json], apply: Callable[[Json], str]) -> Json:
    """Call *apply*, which returns a record's id, on each record of a batch. One failure does not stop the others."""
    succeeded = []
    failed = []
    for given in records:
        identifiers = _only(given, ("memoryRecordId", "requestIdentifier"))
        try:
            succeeded.append(identifiers | {"memoryRecordId": apply(given), "status": "SUCCEEDED"})
        except MemdError as error:
            status, _ = aws_error(error)
            failure = {"status": "FAILED", "errorCode": status, "errorMessage": str(error)}
            failed.append({"memoryRecordId": _NO_RECORD, **identifiers, **failure})
    return {"successfulRecords": succeeded, "failedRecords": failed}


def _create(space: Space, given: Json, request_name: str) -> str:
    """Create a record unless the request of this name has done so before, and return its id."""
    namespace = _namespace_of(given)
    strategy_id = _strategy_for(space, given)
    # If the namespace names no actor, the record goes to the token's only actor. If the token has several, the record
    # is shared, under an actor that is named after the space.
    actor = _actor_of_namespace(space, namespace) or space.grant.sole_actor or space.id
    request_key = _REQUESTS_PREFIX + request_name
    if earlier := space.entries.get(actor, request_key).get(request_name):
        return str(earlier["id"])
    text = given["content"]["text"]
    memory = space.call("memories.add", text=text, actor=actor, project=space.id, origin="agent", distinct=True)
    record_id = Subject(MEMORY, memory["id"]).record_id(request_name)
    note = {"memoryStrategyId": strategy_id, "createdAt": time.time(), **_settings(given)}
    space.entries.put(actor, NOTES_PREFIX + namespace, name=record_id, value=note, overwrite=True)
    space.entries.put(actor, request_key, name=request_name, value={"id": record_id})
    return record_id


def _update(space: Space, given: Json) -> str:
    """Change a record's text, namespace, strategy or metadata, and return its id."""
    record_id: str = given["memoryRecordId"]
    record = _find(space, record_id)
    note = _only(record.fields, _FIELDS_KEPT_BY_UPDATE) | _settings(given)
    namespace = _namespace_of(note)
    is_moved = namespace != _namespace_of(record.fields)
    if is_moved and _actor_of_namespace(space, namespace) not in (None, record.actor):
        raise Denied("A record cannot be moved into another actor's namespace. Create one there.")
    if given.get("content"):
        subject = Subject.of(record_id)
        if subject.kind != MEMORY:
            raise Invalid("A summary is made of its session's own words, and its text cannot be set.")
        if not _try_to_revise(space, subject.id, text=given["content"]["text"]):
            raise Denied("This record also holds outside this token's projects. Delete it here, and create another.")
    space.entries.put(record.actor, NOTES_PREFIX + namespace, name=record_id, value=note, overwrite=True)
    if is_moved:
        _hide(space, record)
    return record_id


def _hide(space: Space, record: Record) -> None:
    """Take a record out of its namespace. Its subject stays."""
    key = NOTES_PREFIX + _namespace_of(record.fields)
    space.entries.put(record.actor, key, name=record.fields["memoryRecordId"], value=_HIDDEN, overwrite=True)


def _try_to_revise(space: Space, memory_id: str, **fields: str) -> bool:
    """Change one of memd's memories. Return False if it also holds outside the token's project, and so is not found."""
    try:
        memory = space.call("memories.get", id=memory_id)["memory"]
    except NotFound:
        return False
    space.call("memories.update", id=memory_id, revision=memory["revision"], origin="agent", **fields)
    return True


def _find(space: Space, record_id: str) -> Record:
    """Return the record with an id. One that the token may not access is NotFound, like a missing one."""
    shapes.check(record_id, shapes.RecordId, "memoryRecordId")
    for actor in _possible_actors(space, Subject.of(record_id)):
        for record in ActorRecords(space, actor).find(ALL_NAMESPACES):
            if record.fields["memoryRecordId"] == record_id:
                return record
    raise NotFound(f"Memory record {record_id} was not found.")


def _possible_actors(space: Space, subject: Subject) -> list[str]:
    """Return the actor whose memory or session this is, or else all those whose it may be."""
    try:
        if subject.kind == MEMORY:
            return [space.call("memories.get", id=subject.id)["memory"]["actor"]]
        return [space.call("sessions.get", id=subject.id, limit=1)["session"]["actor"]]
    except (NotFound, Invalid):
        # A project's token sees a memory that was said here and holds everywhere, but cannot get it by its id.
        if subject.kind == MEMORY and space.grant.projects:
            return space.entries.actors()
        return []


def _strategy_for(space: Space, given: Json) -> str:
    """Return the id of a new record's strategy: the one that it names, or else the first whose template it fits."""
    if named := given.get("memoryStrategyId"):
        if not any(strategy["strategyId"] == named for strategy in space.strategies):
            raise NotFound(f"This memory has no strategy {named}.")
        return str(named)
    for strategy in space.strategies:
        if namespaces.actor_in(strategy, _namespace_of(given)):
            return str(strategy["strategyId"])
    return _NO_STRATEGY


def _actor_of_namespace(space: Space, namespace: str) -> str | None:
    """Return the actor whom a namespace names by some strategy's template, or None if it names nobody."""
    for loosely in (False, True):
        readings = [namespaces.actor_in(strategy, namespace, loosely=loosely) for strategy in space.strategies]
        if names := [name for name in readings if name]:
            # An actor's id can hold slashes, so the template that gives the shortest id is used.
            return _enclosing_actor(space, min(names, key=len))
    return None


def _enclosing_actor(space: Space, name: str) -> str:
    """Return the known actor whose id is the longest prefix of *name* by whole path segments, or else *name*."""
    if "/" not in name:
        return name
    # Actors outside the grant count too, or a token for "org" could put records into the namespace of "org/team".
    known = [*space.all_actors(), *space.grant.actors]
    enclosing = [actor for actor in known if f"{name}/".startswith(f"{actor}/")]
    return max(enclosing, key=len, default=name)


def _namespace_filter(asked: shapes.InNamespace) -> NamespaceFilter:
    if asked.namespace:
        return NamespaceFilter(asked.namespace, subtree=False)
    return NamespaceFilter(asked.namespace_path or "", subtree=True)


def _meets_criteria(record: Record, criteria: shapes.ListRecords | shapes.Criteria) -> bool:
    if criteria.memory_strategy_id not in (None, record.fields["memoryStrategyId"]):
        return False
    return meets_conditions(record.fields.get("metadata"), criteria.metadata_filters)


def _page(space: Space, records: list[Record], asked: shapes.Paged, *, sort_key: Callable[[Record], list[Any]]) -> Json:
    return page_of(
        records,
        asked,
        field="memoryRecordSummaries",
        sort_key=sort_key,
        view=lambda record: with_content(space, record),
    )


def _newest_first(record: Record) -> list[Any]:
    return [-record.fields["createdAt"], record.fields["memoryRecordId"]]


def _best_first(record: Record) -> list[Any]:
    return [-record.fields["score"], *_newest_first(record)]


def _namespace_of(fields: Json) -> str:
    """Return a record's namespace, or "" if it has none. The API gives it as a list of at most one."""
    return str(fields["namespaces"][0]) if fields["namespaces"] else ""


def _settings(given: Json) -> Json:
    """Return what a request sets on a record, besides its text."""
    return {name: given[name] for name in _SETTABLE_FIELDS if given.get(name) is not None}


def _only(fields: Json, names: Sequence[str]) -> Json:
    return {name: fields[name] for name in names if name in fields}
