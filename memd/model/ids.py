"""The ids of sessions and messages: hashes that every machine computes alike for the same thing.

A native id is the id that the agent (the AI tool) itself gave. An actor is the person whose session it is. Stored data
holds the ids, so these formulas never change.
"""

from hashlib import blake2b

_BLANK_HASH = blake2b(digest_size=8)
_UUID_CHARS = 36


def make_id(*parts: str) -> int:
    """Return a 64-bit id, never 0, that depends on nothing but *parts*. Stored data relies on this formula."""
    hashed = _BLANK_HASH.copy()
    for part in parts:
        hashed.update(f"{len(part)}:{part}".encode("utf-8", "surrogatepass"))
    return int.from_bytes(hashed.digest()) or 1


def show_id(number: int) -> str:
    """Return an id as users see it: 16 hex digits."""
    return f"{number:016x}"


def is_uuid(text: str) -> bool:
    """Whether *text* starts with a UUID, and so is unique across sessions."""
    return len(text) >= _UUID_CHARS and text[8] == text[13] == text[18] == text[23] == "-"


def session_id(agent: str, actor: str, native_id: str, scope: str = "") -> int:
    """Return a session's id. *scope* tells apart sessions whose native ids can collide."""
    return make_id("session", agent, actor, scope, native_id)


def message_id(actor: str, session: int, native_id: str) -> int:
    """Return the id of a message in the session whose id is *session*.

    A native id that is a UUID gives the same id in every session, so that a fork shares its parent's messages.
    """
    return make_id("message", actor, "" if is_uuid(native_id) else str(session), native_id)
