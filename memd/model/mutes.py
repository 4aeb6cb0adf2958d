"""The hashes by which a mute names its item: the thing that agents are not to be told.

Stored data holds them, so these formulas never change.
"""

from collections.abc import Sequence

from memd.model.ids import make_id, show_id


def lesson_item(start: Sequence[str], option: str, unless: str) -> int:
    """Return the hash of a lesson, given its mistake's pattern. Unlike its wording, that never changes."""
    return make_id("lesson", option, unless, *start)


def command_item(family: str) -> int:
    """Return the hash of a command, given the words that all its variants share."""
    return make_id("command", family)


def message_item(message_id: int) -> int:
    """Return the hash of a message."""
    return make_id("message", show_id(message_id))


def open_item(request_id: int, text: str) -> int:
    """Return the hash of one thing that was left open, given the id of the request whose work left it."""
    return make_id("open item", show_id(request_id), text)
