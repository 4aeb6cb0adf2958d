"""Find memory records by their ids, and the actor and strategy that a namespace belongs to.

A record shows a *subject*: one of memd's memories, or a session. A `Space` is one AgentCore memory, limited to what the
request's token may access (its `grant`). An *actor* is the person whose record it is. A *strategy* says which records
there are and, by a template, in which *namespace* (a path such as /facts/ann/).
"""

from collections.abc import Iterable
from functools import cache

from memd.errors import Invalid, NotFound
from memd_plugins.agentcore import namespaces, shapes
from memd_plugins.agentcore.record_view import MEMORY, ActorRecords, Record, Subject
from memd_plugins.agentcore.space import Space
from memd_plugins.agentcore.storage import Json

_NO_STRATEGY = "direct-0000000000"  # The strategy id of a record that names no strategy and fits none.


class RecordFinder:
    """Finds records by id. It reads each actor's records once, so it does not see later changes."""

    def __init__(self, space: Space) -> None:
        self._space = space
        self._by_actor: dict[str, ActorRecords] = {}
        self._actor_of = cache(self._find_actor)

    def read_ahead(self, record_ids: Iterable[str]) -> None:
        """Read the actors of a batch's records together."""
        actors = {self._actor_of(Subject.of(record_id)) for record_id in record_ids}
        self._by_actor |= ActorRecords.read_together(self._space, list(filter(None, actors)))

    def find(self, record_id: str) -> Record:
        """Return the record with an id. One that the token may not access is NotFound, like a missing one."""
        shapes.check(record_id, shapes.RecordId, "memoryRecordId")
        if actor := self._actor_of(Subject.of(record_id)):
            records = self._by_actor.setdefault(actor, ActorRecords(self._space, actor))
            if record := records.with_id(record_id):
                return record
        raise NotFound(f"Memory record {record_id} was not found.")

    def _find_actor(self, subject: Subject) -> str | None:
        if subject.kind == MEMORY:
            return self._space.actor_of(subject.id)
        try:
            return str(self._space.call("sessions.get", id=subject.id, limit=1)["session"]["actor"])
        except (NotFound, Invalid):
            return None


def strategy_for(space: Space, given: Json) -> str:
    """Return the id of a new record's strategy: the one that it names, or else the first whose template it fits."""
    if named := given.get("memoryStrategyId"):
        if not any(strategy["strategyId"] == named for strategy in space.strategies):
            raise NotFound(f"This memory has no strategy {named}.")
        return str(named)
    for strategy in space.strategies:
        if namespaces.actor_in(strategy, namespace_of(given)):
            return str(strategy["strategyId"])
    return _NO_STRATEGY


def actor_of_namespace(space: Space, namespace: str) -> str | None:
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


def namespace_of(fields: Json) -> str:
    """Return a record's namespace, or "" if it has none. The API gives it as a list of at most one."""
    return str(fields["namespaces"][0]) if fields["namespaces"] else ""
