"""Read what a batch needs of many actors with a few queries, where reading it actor by actor takes several each.

A `Space` is one AgentCore memory, limited to what the request's token may access. An *actor* is the person whose record
it is. A *note* is a raw entry that gives what a caller set on a record.
"""

from collections.abc import Collection

from memd.errors import MemdError
from memd.protocol import Learned
from memd_plugins.agentcore.space import Space
from memd_plugins.agentcore.storage import Json, by_name

Place = tuple[str, str]
"""An actor, and one of their keys."""


def read_notes(space: Space, places: Collection[Place]) -> dict[Place, dict[str, Json]]:
    """Return the notes under each key, by their records' ids. A key that is refused or is very long is left out."""
    pages = space.call_each("records.get", [space.entries.key_params(*place) for place in places])
    return {
        place: by_name(page["entries"])
        for place, page in zip(places, pages, strict=True)
        if not isinstance(page, MemdError) and not page["next"]
    }


def read_learned(space: Space, actors: Collection[str]) -> dict[str, list[Learned]]:
    """Return each actor's memories that were said or written in the space. An actor who is refused is left out."""
    results = space.call_each("memories.learned", [{"project": space.id, "actor": actor} for actor in actors])
    return {
        actor: result["memories"]
        for actor, result in zip(actors, results, strict=True)
        if not isinstance(result, MemdError)
    }
