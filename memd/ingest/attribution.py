"""Say whose the sessions under a folder or an S3 prefix are. An actor is a person, or an agent's customer."""

from collections.abc import Mapping

from msgspec import Struct

from memd.protocol import OWNER


class Attribution(Struct, frozen=True):
    """The actor that some sessions belong to. By default it is the machine's owner."""

    actor: str = OWNER
    named: bool = False
    """Whether someone named the actor. Otherwise the owner is only assumed."""
    id_actor: str = OWNER
    """The actor's name that is hashed into the ids of sessions and messages.

    It stays when the actor changes, so that nothing is stored twice and what was forgotten is still recognised.
    """

    @classmethod
    def named_for(cls, actor: str) -> "Attribution":
        """Return the attribution to an actor who was named from the start."""
        return cls(actor, named=True, id_actor=actor)


def for_path(path: str, actor: str | None, id_actors: Mapping[str, str]) -> Attribution:
    """Return the attribution of the sessions at a path.

    Args:
        actor: The actor who was named for the path, if any.
        id_actors: The name that goes into ids, by folder or prefix. The innermost that holds the path counts.
    """
    enclosing = [folder for folder in id_actors if f"{path}/".startswith(f"{folder.rstrip('/')}/")]
    innermost = max(enclosing, key=len, default="")
    return Attribution(actor or OWNER, named=actor is not None, id_actor=id_actors.get(innermost, OWNER))
