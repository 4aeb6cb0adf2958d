"""The few things that the AgentCore service does with full access, because no token's grant would cover them.

A *grant* is what a token may do, and `OWNER_GRANT` is that of the machine's user. Nothing here is checked against a
request's token, so the caller must not reveal results that the token may not see. All other calls go through a `Space`,
which memd limits to the token's grant.

An *AgentCore memory* is a container, which memd keeps as a project. An *actor* is a person who has data in one.
"""

from memd.errors import Invalid, NotFound
from memd.protocol import OWNER
from memd.web.service import OWNER_GRANT, Request
from memd_plugins.agentcore.storage import EntryStore, Json, all_memories, all_sessions

_SPACE = "agentcore-control"  # The list is kept as raw entries in this space, under `_KEY`.
_KEY = "memories"


class Bookkeeping:
    """Keeps the list of AgentCore memories, and answers questions across actors. It returns no message's text."""

    def __init__(self, request: Request) -> None:
        self._call = request.call_with(OWNER_GRANT)
        self._entries = EntryStore(self._call, _SPACE)

    def memories(self) -> list[Json]:
        """Return the description of every AgentCore memory."""
        return list(self._entries.get(OWNER, _KEY).values())

    def add_memory(self, memory: Json) -> bool:
        """Add an AgentCore memory to the list. Return False if its name is taken."""
        return self._entries.put(OWNER, _KEY, name=memory["name"], value=memory)

    def replace_memory(self, memory: Json) -> None:
        """Store the changed description of an AgentCore memory."""
        self._entries.put(OWNER, _KEY, name=memory["name"], value=memory, overwrite=True)

    def erase_memory(self, memory: Json) -> None:
        """Forget all that any actor said in an AgentCore memory, and take it off the list."""
        self._call("forget", project=memory["id"])
        self._entries.delete(OWNER, _KEY, memory["name"])

    def names_a_folder(self, memory_id: str) -> bool:
        """Whether memd would take this id for the short name of an existing project."""
        return bool(self._call("projects.find", project=memory_id)["project"] != memory_id)

    def is_paused(self) -> bool:
        """Whether the owner has told memd to record nothing."""
        return bool(self._call("status")["paused"])

    def actor_of(self, memd_memory_id: str) -> str | None:
        """Return whose one of memd's memories is, or None if there is no such memory."""
        try:
            return str(self._call("memories.get", id=memd_memory_id)["memory"]["actor"])
        except (NotFound, Invalid):
            return None

    def learned_in_others(self, memory_id: str, actor: str) -> set[str]:
        """Return the ids of the memories of memd's that an actor has from any AgentCore memory but this one."""
        other_ids = {memory["id"] for memory in self.memories()} - {memory_id}
        if not other_ids:
            return set()
        # A memory outlasts the messages that it was said in, and those of earlier releases do not say where that was.
        written_in = self._call("memories.learned", project=None, actor=actor)["written_in"]
        ids = {learned_id for learned_id, project in written_in.items() if project in other_ids}
        for other_id in other_ids:
            found = self._call("memories.learned", project=other_id, actor=actor)["memories"]
            ids.update(learned["memory"]["id"] for learned in found)
        return ids

    def actors_with_entries(self, memory_id: str) -> list[str]:
        """Return all actors who have events or records in an AgentCore memory."""
        return EntryStore(self._call, memory_id).actors()

    def actors_with_data(self, memory_id: str) -> set[str]:
        """Return all actors who would lose data if an AgentCore memory were deleted, also data saved over MCP."""
        actors = set(self.actors_with_entries(memory_id))
        actors.update(session["actor"] for session in all_sessions(self._call, project=memory_id))
        for memory in all_memories(self._call, project=memory_id, state="all"):
            if memory["project"]:  # The listing also has those that hold in all projects.
                actors.add(memory["actor"])
        return actors
