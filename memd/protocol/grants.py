"""A grant: the actors and projects whose data a caller has access to, and what they may do with it.

An actor is the person whom a session or memory concerns, and the owner is the machine's user. A grant *reaches* what it
gives access to. `dispatch` in `memd.api.dispatch` enforces the grant on every call.
"""

from dataclasses import dataclass
from typing import get_args

from memd.errors import QUOTED_CHARS, Denied
from memd.protocol import OWNER, Permission


@dataclass(frozen=True)
class Grant:
    """What the holder of a token may do. A call's parameters can only narrow it."""

    actors: tuple[str, ...]
    """Actors' names. A trailing `*` matches every name with that prefix, except the owner's, which must be listed."""
    projects: tuple[str, ...]
    """Empty for all projects."""
    permissions: tuple[Permission, ...]
    shared: tuple[str, ...] = ()
    """Actors that it may only read, such as a handbook. It does not reach them otherwise, even if `actors` matches."""

    @property
    def sole_actor(self) -> str | None:
        """The only actor that it reaches, or None if it can reach several."""
        if len(self.actors) == 1 and not self.actors[0].endswith("*"):
            return self.actors[0]
        return None

    @property
    def reaches_everything(self) -> bool:
        """Whether it reaches all projects of all actors."""
        return OWNER in self.actors and "*" in self.actors and not self.projects and not self.shared

    def has_actor(self, actor: str) -> bool:
        """Whether it reaches an actor."""
        if actor in self.shared:
            return False
        prefixes = tuple(name.removesuffix("*") for name in self.actors if name.endswith("*"))
        return actor in self.actors or (actor != OWNER and actor.startswith(prefixes))

    def for_reading(self, actor: str | None) -> "Grant":
        """Return the grant under which an actor is read: this one, or for a shared actor one that only reads that."""
        return Grant((actor,), self.projects, ("read",)) if actor and actor in self.shared else self

    def has_project(self, *names: str) -> bool:
        """Whether it reaches a project, given one or more alternative names for that project."""
        return not self.projects or any(name in self.projects for name in names)

    def require(self, permission: Permission, actor: str | None = None) -> None:
        """Raise Denied unless it has a permission, and reaches *actor* if one is given."""
        if permission not in self.permissions:
            advice = "To make one that has it: memd token create --help"
            raise Denied(f"This token lacks the permission {permission!r}. {advice}")
        if actor is not None:
            self.require_actor(actor)

    def require_actor(self, actor: str) -> None:
        """Raise Denied unless it reaches an actor."""
        if actor in self.shared:
            raise Denied(f"This token may only read the shared actor {actor[:QUOTED_CHARS]!r}.")
        if not self.has_actor(actor):
            raise Denied(f"This token does not reach the actor {actor[:QUOTED_CHARS]!r}.")


OWNER_GRANT = Grant(actors=(OWNER, "*"), projects=(), permissions=get_args(Permission))
"""Full access. Calls over the Unix socket get it, since only the owner's own account can use that socket."""
