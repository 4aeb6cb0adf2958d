"""The record of `memd unpair`, which every machine keeps and passes on, and the rule for which records count."""

from collections.abc import Iterable

from msgspec import Struct
from msgspec.structs import replace

UNPAIRED_PROBLEM = "It has unpaired this machine. Pair them again, or unpair it here too."
"""The problem that is shown for a peer that does not accept this machine's certificate any more."""


class Unpairing(Struct, frozen=True):
    """The record that a machine was unpaired. On every machine, it ends a pairing with that machine made before it."""

    id: str
    """Random, so that the unpaired machine cannot know the id until it is let in again."""
    machine: str
    """The id of the machine that was unpaired."""
    author: str
    """The id of the machine on which the command was run."""
    time: int
    """In microseconds since the epoch, by the clock of the machine that holds this copy."""
    author_knew: tuple[str, ...] = ()
    """The ids of the earlier unpairings of the author that it had been told of. They prove that it was let back in."""
    withdrawn: bool = False
    """Whether a machine that knew of this unpairing has since paired with `machine`."""


def shift_times(unpairings: Iterable[Unpairing], microseconds: int) -> list[Unpairing]:
    """Return the unpairings as a clock that is *microseconds* ahead would date them."""
    return [replace(unpairing, time=unpairing.time + microseconds) for unpairing in unpairings]


def in_force(unpairings: Iterable[Unpairing]) -> list[Unpairing]:
    """Return the unpairings to act on: those that are not withdrawn, and whose author was not unpaired at the time."""
    valid: list[Unpairing] = []
    for unpairing in sorted(unpairings, key=lambda unpairing: unpairing.time):
        against_author = {earlier.id for earlier in valid if earlier.machine == unpairing.author}
        if against_author.issubset(unpairing.author_knew):
            valid.append(unpairing)
    return [unpairing for unpairing in valid if not unpairing.withdrawn]
