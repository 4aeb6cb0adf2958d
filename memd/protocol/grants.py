"""A grant: the actors and projects that a caller reaches, and what they may do there. `dispatch` enforces it."""

from dataclasses import dataclass
from typing import get_args

from memd.errors import Denied
from memd.protocol import OWNER, Permission

_QUOTED_CHARS = 80


@dataclass(frozen=True)
class Grant:
    """What the holder of a token may do. A call's parameters can only narrow it."""

    actors: tuple[str, ...]
    """Names. One that ends in `*` stands for all that start so, except the owner, who has to be named in full."""
    projects: tuple[str, ...]
    """Empty for all projects."""
    permissions: tuple[Permission, ...]

    @property
    def sole_actor(self) -> str | None:
        """The only actor that it reaches, or None if it can reach several."""
        if len(self.actors) == 1 and not self.actors[0].endswith("*"):
            return self.actors[0]
        return None

    @property
    def reaches_everything(self) -> bool:
        """Whether it reaches all projects of all actors."""
        return OWNER in self.actors and "*" in self.actors and not self.projects

    def has_actor(self, actor: str) -> bool:
        """Whether it reaches an actor."""
        prefixes = tuple(name.removesuffix("*") for name in self.actors if name.endswith("*"))
        return actor in self.actors or (actor != OWNER and actor.startswith(prefixes))

    def has_project(self, *names: str) -> bool:
        """Whether it reaches the project that goes by these names."""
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
        if not self.has_actor(actor):
            raise Denied(f"This token does not reach the actor {actor[:_QUOTED_CHARS]!r}.")


OWNER_GRANT = Grant(actors=(OWNER, "*"), projects=(), permissions=get_args(Permission))
"""The grant of the Unix socket, whose user is the owner."""
