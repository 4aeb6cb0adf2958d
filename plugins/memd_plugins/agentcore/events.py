"""AgentCore's short-term memory: the operations on events, and on the actors and sessions that have any.

An event is one turn of a conversation. It is kept as it came, as a *raw entry* (JSON that memd stores untouched) under
its session's key. An *actor* is the person whose events they are, and a `Space` is one AgentCore memory, limited to
what the request's token may access. A *client token* is AWS's idempotency key, not a credential.
"""

import secrets
import uuid
from contextlib import suppress

from memd.errors import Denied, Invalid, NotFound
from memd_plugins.agentcore import shapes
from memd_plugins.agentcore.filters import meets_conditions
from memd_plugins.agentcore.paging import page_of
from memd_plugins.agentcore.source import EVENTS, WITHDRAWN
from memd_plugins.agentcore.space import Space
from memd_plugins.agentcore.storage import Json, entry_name

_STORED_FIELDS = ("actorId", "eventTimestamp", "payload", "branch", "metadata", "extractionMode", "extractionConfig")
_UNSHOWN_FIELDS = ("extractionMode", "extractionConfig", WITHDRAWN)
_MAIN_BRANCH = "main"


def create_event(space: Space, body: Json) -> Json:
    """Answer CreateEvent. A repeated client token returns the event that it made before."""
    asked = shapes.parse(body, shapes.CreateEvent)
    actor = asked.actor_id
    name = entry_name(asked.client_token or secrets.token_hex())
    session = asked.session_id or str(uuid.UUID(name))
    key = EVENTS + session
    root_id = asked.branch.root_event_id if asked.branch else None
    if root_id and not any(event["eventId"] == root_id for event in space.entries.get(actor, key).values()):
        raise Invalid(f"rootEventId {root_id} is not an event of this session.")

    event = {field: body[field] for field in _STORED_FIELDS if body.get(field) is not None}
    event["memoryId"] = space.id
    event["sessionId"] = session
    milliseconds = int(asked.event_timestamp * 1000)  # An event's id has AWS's form, as in 0000001772366400250#9f3a.
    event["eventId"] = f"{milliseconds:019}#{name[:12]}"
    try:
        is_new = space.entries.put(actor, key, name=name, value=event, session=session)
        if not is_new:
            event = space.entries.get(actor, key).get(name, event)
    except Denied:
        refused_by_pause = space.grant.has_actor(actor) and space.is_paused()
        if not refused_by_pause:  # While recording is paused nothing is stored, but the agent must not fail.
            raise
    return {"event": _view(event)}


def list_events(space: Space, actor: str, session: str, body: Json) -> Json:
    """Answer ListEvents, newest first, which Strands' session manager relies on."""
    asked = shapes.parse(body, shapes.ListEvents)
    # That manager also looks for its state under the made-up actors of its early releases, and fails if refused.
    is_made_up = actor == f"session_{session}" or actor.startswith("agent_")
    if is_made_up and not space.grant.has_actor(actor):
        return {"events": []}

    events = list(_events_by_name(space, actor, session).values())
    arrival = {event["eventId"]: number for number, event in enumerate(events)}
    if asked.filter:
        if asked.filter.branch:
            events = _on_branch(events, asked.filter.branch)
        events = [event for event in events if meets_conditions(event.get("metadata"), asked.filter.event_metadata)]
    if not asked.include_payloads:
        events = [event | {"payload": []} for event in events]
    return page_of(
        events,
        asked,
        field="events",
        sort_key=lambda event: [-event["eventTimestamp"], -arrival[event["eventId"]]],
        view=_view,
    )


def get_event(space: Space, actor: str, session: str, event_id: str) -> Json:
    """Answer GetEvent."""
    _, event = _find(_events_by_name(space, actor, session), event_id)
    return {"event": _view(event)}


def delete_event(space: Space, actor: str, session: str, event_id: str) -> Json:
    """Answer DeleteEvent. The event is first stored again as withdrawn, so that source.py can redact its message."""
    name, event = _find(_events_by_name(space, actor, session), event_id)
    key = EVENTS + session
    with suppress(Denied):  # The `[exclude]` settings may refuse this write, but must not stop the deletion.
        space.entries.put(actor, key, name=name, value=event | {WITHDRAWN: True}, session=session, overwrite=True)
    space.entries.delete(actor, key, name)
    return {"eventId": event_id}


def list_sessions(space: Space, actor: str, body: Json) -> Json:
    """Answer ListSessions, with the actor's sessions that have events."""

    def view(key: str) -> Json:
        first_event = space.entries.first(actor, key)
        created = first_event["eventTimestamp"] if first_event else 0
        return {"sessionId": key.removeprefix(EVENTS), "actorId": actor, "createdAt": created}

    shapes.check(actor, shapes.ActorId, "actorId")
    keys = space.entries.keys(actor, EVENTS)
    asked = shapes.parse(body, shapes.ListSessions)
    return page_of(keys, asked, field="sessionSummaries", sort_key=lambda key: [key], view=view)


def list_actors(space: Space, body: Json) -> Json:
    """Answer ListActors, with those who have events and whom the token may access."""
    return page_of(
        space.entries.actors(EVENTS),
        shapes.parse(body, shapes.Paged),
        field="actorSummaries",
        sort_key=lambda actor: [actor],
        view=lambda actor: {"actorId": actor},
    )


def _events_by_name(space: Space, actor: str, session: str) -> dict[str, Json]:
    """Return a session's events by the names of their entries, in the order of their arrival."""
    shapes.check(actor, shapes.ActorId, "actorId")
    shapes.check(session, shapes.Id, "sessionId")
    return space.entries.get(actor, EVENTS + session)


def _find(events_by_name: dict[str, Json], event_id: str) -> tuple[str, Json]:
    """Return the name of an event's entry, and the event."""
    shapes.check(event_id, shapes.EventId, "eventId")
    for name, event in events_by_name.items():
        if event["eventId"] == event_id:
            return name, event
    raise NotFound(f"Event {event_id} was not found.")


def _on_branch(events: list[Json], wanted: shapes.BranchFilter) -> list[Json]:
    """Return a branch's events. A parent branch, if wanted, counts up to the event at which the branch left it."""
    found: list[Json] = []
    visited = set()
    branch = wanted.name
    while branch not in visited:
        visited.add(branch)
        own_events = [event for event in events if _branch_of(event) == branch]
        found += own_events
        root = _position_of_root(own_events, events)
        if root is None or not wanted.include_parent_branches:
            break
        branch = _branch_of(events[root])
        events = events[: root + 1]
    return found


def _position_of_root(branch_events: list[Json], events: list[Json]) -> int | None:
    """Return where among *events* a branch left its parent, or None if it names no such event."""
    event_ids = [event["eventId"] for event in events]
    for event in branch_events:
        if root_id := event.get("branch", {}).get("rootEventId"):
            return event_ids.index(root_id) if root_id in event_ids else None
    return None


def _branch_of(event: Json) -> str:
    return str(event.get("branch", {}).get("name", _MAIN_BRANCH))


def _view(event: Json) -> Json:
    return {field: value for field, value in event.items() if field not in _UNSHOWN_FIELDS}
