"""A git remote as it is stored: a hash of its address, so that nothing has to be erased when a session is forgotten."""

from memd.model.ids import make_id
from memd.system.git import hosted_name

UNKNOWN = 0
SEVERAL = -1
"""Stands for remotes that differ, and so identify nothing."""
_LOOPBACK = ("localhost/", "127.0.0.1/")
"""Such a remote is a tunnel or a sandbox's proxy, and could lead anywhere."""


def remote_id(url: str) -> int:
    """Return a number that all spellings of a hosted remote's URL share, or UNKNOWN for any other text."""
    if ":" not in url or "REDACTED" in url.rpartition("@")[2]:  # git takes a URL with no colon for a local path.
        return UNKNOWN
    name = hosted_name(url)
    if not name or name.startswith(_LOOPBACK):
        return UNKNOWN
    return make_id(name) >> 1  # It has to fit a signed 64-bit column.


def agreed(*remotes: int) -> int:
    """Return the one remote that all the known ones are, UNKNOWN if none is known, or SEVERAL."""
    known = set(remotes) - {UNKNOWN}
    if len(known) > 1:
        return SEVERAL
    return known.pop() if known else UNKNOWN
