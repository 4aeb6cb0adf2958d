"""A space: one AgentCore memory, as one request may use it. In memd it is a project, named by the memory's id."""

from memd.protocol import Permission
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
        )
        self.call = request.call_with(self.grant)
        self.entries = EntryStore(self.call, self.id)
        self._bookkeeping = Bookkeeping(request)

    def is_paused(self) -> bool:
        """Whether the owner has told memd to record nothing."""
        return self._bookkeeping.is_paused()

    def all_actors(self) -> list[str]:
        """Return the actors who have entries here, even if the token lacks access. Never show their names."""
        return self._bookkeeping.actors_with_entries(self.id)
