"""Tombstones, which keep what was forgotten from coming back."""

from typing import Literal

from msgspec import Struct

TombstoneKind = Literal[
    "message", "excerpt", "copy", "session", "ending", "title", "project", "actor", "claim", "text", "phrase",
    "memory", "revision", "statement", "rule", "citation", "echo",
]  # fmt: skip


class Tombstone(Struct, frozen=True):
    """The mark of something forgotten. It holds ids and fingerprints, never text."""

    kind: TombstoneKind
    target: int
    until: int
    """What is said later is not covered."""
    digest: int = 0
    """A message's digest, a text's length in bytes, or the hash of a rule or of a raw entry's string."""
    proof: str = ""
    """A text's salt and slow hash."""
    made: int = 0
    """`until` as it was first written, if it has since been put in terms of this machine's clock."""
