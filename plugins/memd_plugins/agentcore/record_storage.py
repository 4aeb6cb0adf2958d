"""Store changes to memory records, in one transaction for the memories and one for the notes.

A record's text is one of memd's memories. Its other fields are in a *note*, a raw entry under the record's *namespace*
(a path such as /facts/ann/). An *actor* is the person whose record it is, and a `Space` is one AgentCore memory,
limited to what the request's token may access.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from memd.errors import Denied, MemdError, NotFound, from_code
from memd.protocol import BatchResult, MemoryChange
from memd_plugins.agentcore.record_view import MEMORY, NOTES_PREFIX, Subject
from memd_plugins.agentcore.space import Space
from memd_plugins.agentcore.storage import Json

HIDDEN = {"hidden": True}
"""The note that takes a record out of its namespace."""


@dataclass
class Change:
    """What is to be stored for one record. `store` fills in `error`, or a new record's id."""

    actor: str
    record_id: str = ""
    salt: str = ""
    """What a new record's id is made of, besides its memory's id."""
    edit: MemoryChange | None = None
    notes: dict[str, Json] = field(default_factory=dict)
    """By namespace, the record's notes. They are stored only if the edit has succeeded."""
    notes_if_out_of_reach: dict[str, Json] | None = None
    """What to store instead if the memory also holds outside the token's project. Without it, the change then fails."""
    error: MemdError | None = None


def store(space: Space, changes: Sequence[Change]) -> None:
    """Store the changes that have no error yet."""
    _edit_memories(space, [change for change in changes if change.edit and not change.error])
    _put_notes(space, [change for change in changes if not change.error])


def _edit_memories(space: Space, changes: Sequence[Change]) -> None:
    by_actor = defaultdict(list)
    for change in changes:
        by_actor[change.actor].append(change)
    calls = [
        {"actor": actor, "project": space.id, "changes": [change.edit for change in of_actor]}
        for actor, of_actor in by_actor.items()
    ]
    for of_actor, answer in zip(by_actor.values(), space.call_each("memories.batch", calls), strict=True):
        if isinstance(answer, MemdError):
            _fail(of_actor, answer)
            continue
        for change, result in zip(of_actor, answer["results"], strict=True):
            _take_result(change, result)


def _take_result(change: Change, result: BatchResult) -> None:
    if "id" in result:
        change.record_id = change.record_id or Subject(MEMORY, result["id"]).record_id(change.salt)
    elif result["code"] != NotFound.code:
        change.error = from_code(result["code"], result["message"])
    elif change.notes_if_out_of_reach:
        change.notes = change.notes_if_out_of_reach
    else:
        change.error = Denied(
            "This record also holds outside this token's projects. Delete it here, and create another."
        )


def _put_notes(space: Space, changes: Sequence[Change]) -> None:
    by_place = defaultdict(list)
    for change in changes:
        for namespace in change.notes:
            by_place[change.actor, namespace].append(change)
    calls = []
    for (actor, namespace), of_place in by_place.items():
        notes = {change.record_id: change.notes[namespace] for change in of_place}
        calls.append(space.entries.put_params(actor, NOTES_PREFIX + namespace, notes, overwrite=True))
    for of_place, answer in zip(by_place.values(), space.call_each("records.put", calls), strict=True):
        if isinstance(answer, MemdError):
            _fail(of_place, answer)


def _fail(changes: Sequence[Change], error: MemdError) -> None:
    for change in changes:
        change.error = error
