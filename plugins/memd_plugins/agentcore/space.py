"""A space: one AgentCore memory, as one request may use it. In memd it is a project, named by the memory's id."""

from dataclasses import replace
from functools import partial

from memd.protocol import Learned, Permission
from memd.web.service import Grant, Request
from memd_plugins.agentcore.bookkeeping import Bookkeeping
from memd_plugins.agentcore.storage import EntryStore, Json


class Space:
    """What an API handler uses to reach memd. Both `call` and `entries` keep to the token's actors and project.

    So a handler need not check those. `call` calls the daemon, and `entries` stores JSON. *memory* describes an
    AgentCore memory that the token may access, and *permission* is the one that the operation needs and the token has.
    """

    def __init__(self, request: Request, memory: Json, permission: Permission) -> None:
        self.id: str = memory["id"]
        self.strategies: list[Json] = memory["strategies"]
        self.grant = Grant(
            actors=request.grant.actors,
            projects=(self.id,) if request.grant.projects else (),  # Empty stands for all projects.
            permissions=("read", permission),  # An operation that writes has to look up what it changes.
            shared=request.grant.shared,
        )
        self.call = request.call_with(self.grant)
        self.call_each = partial(request.call_each, self.grant)
        """Makes several calls of one method together, and returns the result or the MemdError of each."""
        self.entries = EntryStore(self.call, self.id)
        self._name: str = memory["name"]
        self._request = request
        self._bookkeeping = Bookkeeping(request)

    def learned_here(self, actor: str, query: str | None) -> list[Learned]:
        """Return an actor's memories that were said or written here, scored against the *query*."""
        found: list[Learned] = self.call("memories.learned", project=self.id, actor=actor, query=query)["memories"]
        return found

    def learned_elsewhere(self, actor: str, query: str | None) -> list[Learned]:
        """Return what an actor's other agents have learned that holds here too, as far as the token may read it.

        That is what holds in all projects, or in the project of this AgentCore memory's name, unless it came from
        another AgentCore memory.
        """
        found = []
        for project in self._request.grant.projects or (None, self._name):
            # A grant of one project keeps a name from being taken for a folder that ends in it.
            reading = replace(self.grant, projects=(project,) if project else (), permissions=("read",))
            result = self._request.call_with(reading)("memories.learned", project=project, actor=actor, query=query)
            found += [learned for learned in result["memories"] if learned["memory"]["project"] in (None, self._name)]
        private_ids = self._bookkeeping.learned_in_others(self.id, actor) if found else set()
        return [learned for learned in found if learned["memory"]["id"] not in private_ids]

    def actor_of(self, memory_id: str) -> str | None:
        """Return whose one of memd's memories is, or None if there is none whose actor the token may access."""
        actor = self._bookkeeping.actor_of(memory_id)
        return actor if actor and self.grant.has_actor(actor) else None

    def is_paused(self) -> bool:
        """Whether the owner has told memd to record nothing."""
        return self._bookkeeping.is_paused()

    def all_actors(self) -> list[str]:
        """Return the actors who have entries here, even if the token lacks access. Never show their names."""
        return self._bookkeeping.actors_with_entries(self.id)
