"""The errors that memd raises to its callers, each with the code that a JSON-RPC error carries as `data.code`."""

QUOTED_CHARS = 80
"""How much of a caller's value an error message repeats."""


class MemdError(Exception):
    """Anything that memd refuses or fails to do. The message is written for a person."""

    code = "internal"


class Invalid(MemdError):
    """A parameter or setting is wrong, or past a limit."""

    code = "invalid"


class NotFound(MemdError):
    """Nothing has that id, or nothing is at that path."""

    code = "not_found"


class Denied(MemdError):
    """The caller or the settings do not allow it."""

    code = "denied"


class Conflict(MemdError):
    """The call collides with another change or another daemon."""

    code = "conflict"


class Unavailable(MemdError):
    """The daemon, its store or the model cannot serve now. Trying later may work."""

    code = "unavailable"


def from_code(code: str, message: str) -> MemdError:
    """Return the error that a reply's `data.code` stands for."""
    kinds = {kind.code: kind for kind in (Invalid, NotFound, Denied, Conflict, Unavailable)}
    return kinds.get(code, MemdError)(message)


def suggest(word: str, choices: list[str]) -> str:
    """Return a sentence to follow the report of an unknown *word*: the closest of *choices*, or a list of all."""
    from difflib import get_close_matches  # Imported late: the prompt hook loads this module, and must be fast.

    if close := get_close_matches(word, choices, n=1):
        return f"Did you mean {close[0]!r}?"
    return f"Known: {', '.join(sorted(choices)) or 'none'}."
