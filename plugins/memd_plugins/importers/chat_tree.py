"""Pick one branch of a chat. Editing a prompt or asking for another reply makes its messages a tree."""

from collections.abc import Mapping


def branch_to(last: str | None, parents: Mapping[str, str | None]) -> list[str]:
    """Return the ids from the first message to *last*, given each message's parent."""
    branch: dict[str, None] = {}
    while last is not None and last in parents and last not in branch:
        branch[last] = None
        last = parents[last]
    return list(reversed(branch))
