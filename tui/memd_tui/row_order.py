"""Keep a list of memories still while a person works through it."""

from collections.abc import Sequence

from memd.protocol import Memory


def in_earlier_order(memories: Sequence[Memory], earlier: Sequence[Memory]) -> list[Memory]:
    """Return the memories with those that were listed *earlier* in the order that they had. New ones keep their places.

    The daemon lists the newest first, so an edited memory would jump to the top, and take the selection with it.
    """
    positions = {memory["id"]: position for position, memory in enumerate(earlier)}
    known = [memory for memory in memories if memory["id"] in positions]
    in_order = iter(sorted(known, key=lambda memory: positions[memory["id"]]))
    return [next(in_order) if memory["id"] in positions else memory for memory in memories]
