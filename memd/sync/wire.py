"""What two machines send each other. Everything travels in a `Frame`.

A store's feed is its rows in the order of their seq, the number that each write gets. A tombstone is the record of
something forgotten. The fields' encoded names are part of the format: rename one only with `field(name=...)`.
"""

from msgspec import Struct, field

from memd.model.memories import Citation, Revision
from memd.model.messages import SessionRow
from memd.model.tombstones import Tombstone
from memd.store.feed_positions import FeedPosition, Runs
from memd.store.project_rows import ProjectFingerprint
from memd.store.raw_entries import DeletedRange, Entry, EntryKey
from memd.sync.unpairing import Unpairing

FORMAT = 3
"""Increase it with any change to these records, or to those that they hold."""


class KeyEntries(Struct):
    """Some of the raw entries that a framework keeps under one key."""

    key: EntryKey = field(name="holding")
    entries: list[Entry]


class MemoryState(Struct):
    """One memory as the sender has it."""

    revisions: list[Revision]
    citations: list[Citation]
    is_whole: bool = field(name="whole")
    """Whether the sender's settings have kept none of its revisions back."""


class Batch(Struct):
    """A stretch of the sender's feed: tombstones or other rows, never both."""

    position: FeedPosition
    """Where the stretch ends."""
    tombstones: list[Tombstone] = field(default_factory=list, name="stones")
    sessions: list[SessionRow] = []
    """In a batch of tombstones: the messages that these have cut a statement out of."""
    memories: list[MemoryState] = []
    raw_entries: list[KeyEntries] = field(default_factory=list, name="held")
    """The new and changed raw entries."""
    deleted_entries: list[DeletedRange] = field(default_factory=list, name="voids")
    projects: list[ProjectFingerprint] = []
    """What the receiver needs to recognise the projects that the rest of the batch refers to."""

    def project_names(self) -> set[str]:
        """Return the sender's names of the projects that the batch's rows belong to."""
        names = {session.project for session in self.sessions}
        names.update(of_key.key.project for of_key in self.raw_entries)
        for memory in self.memories:
            names.update(revision.project for revision in memory.revisions)
        return {name for name in names if name}


class Turn(Struct):
    """One side's turn in an exchange. It answers the other side's last turn, and asks for what follows `position`."""

    now: int
    """The sender's clock, in microseconds since the epoch."""
    runs: Runs
    """The last seq of each run (opening) of the sender's store. A position beyond that predates a restore."""
    last_tombstone_seq: int = field(name="last_stone")
    position: FeedPosition
    """How far the sender has read the receiver's feed."""
    memories_only: bool
    """Whether the sender is set to share memories alone, without sessions and raw entries."""
    settings_hash: int = field(name="basis")
    """A hash of the settings by which the sender accepts rows. When it changes, the rows are offered again."""
    batch: Batch | None = None
    waiting: int = 0
    """How many more changes the sender has for the receiver."""


class Hello(Struct):
    """A machine's greeting: its name, and the port that it listens on."""

    name: str
    port: int


class Join(Struct):
    """A request to pair, with the secret of an invite."""

    secret: bytes
    certificate: str
    hello: Hello


class Unpairings(Struct):
    """Every unpairing (the record of a `memd unpair`) that the sender knows of."""

    now: int
    """The sender's clock, by which they are dated."""
    known: list[Unpairing]


class Frame(Struct, omit_defaults=True):
    """The unit that is sent. One field is set, except that unpairings go with a turn."""

    turn: Turn | None = None
    unpairings: Unpairings | None = None
    hello: Hello | None = None
    join: Join | None = None
    nudge: bool = False
    """The side that was called has something new, and asks the caller to begin a round of turns."""
    refusal: str | None = None
    """Why the sender will not go on."""
