"""Whose the sessions under a folder or an S3 prefix are."""

from collections.abc import Mapping

from msgspec import Struct

from memd.protocol import OWNER


class Attribution(Struct, frozen=True):
    actor: str = OWNER
    named: bool = False
    """Whether someone said so. Otherwise the owner is only assumed."""
    id_actor: str = OWNER
    """The name that goes into ids. It stays when the actor changes, so that nothing doubles and tombstones hold."""

    @classmethod
    def to(cls, actor: str) -> "Attribution":
        return cls(actor, named=True, id_actor=actor)


def of(path: str, actor: str | None, id_actors: Mapping[str, str]) -> Attribution:
    """Return the attribution of a path, for which *actor* was named, if anyone."""
    holder = max((place for place in id_actors if f"{path}/".startswith(f"{place.rstrip('/')}/")), key=len, default="")
    return Attribution(actor or OWNER, actor is not None, id_actors.get(holder, OWNER))
