"""What the holder of a token may do. An id in a request can only narrow it."""

from msgspec import Struct

from memd.errors import Denied
from memd.protocol import OWNER, Permission


class Grant(Struct, frozen=True):
    actors: tuple[str, ...]
    """Names, of which one that ends in `*` stands for all that start so. The owner has to be named in full."""
    projects: tuple[str, ...]
    """Empty for all."""
    permissions: tuple[Permission, ...]

    @property
    def sole_actor(self) -> str | None:
        return self.actors[0] if len(self.actors) == 1 and not self.actors[0].endswith("*") else None

    def has_actor(self, actor: str) -> bool:
        begun = (each[:-1] for each in self.actors if each.endswith("*"))
        return actor in self.actors or (actor != OWNER and actor.startswith(tuple(begun)))

    def has_project(self, *names: str) -> bool:
        """Whether it reaches the project that goes by these names."""
        return not self.projects or any(name in self.projects for name in names)

    def require(self, permission: Permission, actor: str | None = None) -> None:
        if permission not in self.permissions:
            raise Denied(
                f"This token lacks the permission {permission!r}. To make one that has it: memd token create --help"
            )
        if actor is not None and not self.has_actor(actor):
            raise Denied(f"This token does not reach the actor {actor[:80]!r}.")
