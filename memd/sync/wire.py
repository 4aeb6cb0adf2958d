"""What two machines say to each other."""

from msgspec import Struct

from memd.model.memories import Citation, Revision
from memd.model.messages import SessionRow
from memd.model.tombstones import Tombstone
from memd.store.feed import FeedPosition, ProjectFingerprint, Runs
from memd.store.raw_entries import DeletedRange, Entry, EntryKey
from memd.sync.unpairing import Unpairing

FORMAT = 2
"""Raise it with any change to these records, or to those that they hold."""


class Held(Struct):
    holding: EntryKey
    entries: list[Entry]


class Remembered(Struct):
    """A memory."""

    revisions: list[Revision]
    citations: list[Citation]
    whole: bool
    """Whether the sender's settings have kept none of its revisions back."""


class Batch(Struct):
    """Tombstones or other rows, never both."""

    position: FeedPosition
    """Where it ends."""
    stones: list[Tombstone] = []
    sessions: list[SessionRow] = []
    """With tombstones: the messages that these have cut a statement out of."""
    memories: list[Remembered] = []
    held: list[Held] = []
    voids: list[DeletedRange] = []
    projects: list[ProjectFingerprint] = []

    def project_names(self) -> set[str]:
        found = {each.project for memory in self.memories for each in memory.revisions}
        found |= {each.project for each in self.sessions} | {each.holding.project for each in self.held}
        return {name for name in found if name}


class Turn(Struct):
    """The two take turns. Each answers the other's last, and asks for what follows its own position."""

    now: int
    runs: Runs
    last_stone: int
    position: FeedPosition
    memories_only: bool
    basis: int
    """A fingerprint of the settings by which it takes rows."""
    batch: Batch | None = None
    waiting: int = 0
    """How many more changes it has for the other."""


class Hello(Struct):
    name: str
    port: int


class Join(Struct):
    secret: bytes
    certificate: str
    hello: Hello


class Unpairings(Struct):
    """Every unpairing that the sender knows of."""

    now: int
    """The sender's clock, by which they are dated."""
    known: list[Unpairing]


class Frame(Struct, omit_defaults=True):
    """One of these, except that unpairings go with a turn."""

    turn: Turn | None = None
    unpairings: Unpairings | None = None
    hello: Hello | None = None
    join: Join | None = None
    nudge: bool = False
    """The side that was called has something new."""
    refusal: str | None = None
