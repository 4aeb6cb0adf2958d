"""The records of forgetting, export, import, backup and restore. A tombstone is the record of a forget."""

from typing import TypedDict


class Shared(TypedDict):
    """A session that shares messages with a forgotten session, and how many of those it keeps and loses."""

    session: str
    native_id: str
    agent: str
    kept: int
    lost: int


class Forgotten(TypedDict):
    """How much a forget has erased, or would erase."""

    memories: int
    messages: int
    titles: int
    entries: int
    shared: list[Shared]
    examples: list[str]
    """In a preview, some of the texts that would go."""


class ExportPage(TypedDict):
    """A page of an export."""

    rows: list[dict[str, object]]
    next: str | None


class Refusal(TypedDict):
    """A row that was not imported, by its position in the call."""

    row: int
    reason: str


class ImportErasure(Forgotten):
    """What an export's tombstones erase on this machine, or would erase."""

    applied: bool
    """Whether they have erased it."""
    paired: bool
    """Whether the tombstones are also sent to paired machines, where they may erase more."""


class Imported(TypedDict):
    """The result of `import`. The counts are of what was new."""

    messages: int
    memories: int
    refused: list[Refusal]
    erasure: ImportErasure | None
    """None if the rows' tombstones erase nothing, and there is no peer where they might."""


class Backup(TypedDict):
    """The file that a backup was written to, and its size."""

    path: str
    bytes: int


class Restored(TypedDict):
    """The backup that was restored. The counts are of what was new."""

    path: str
    messages: int
    memories: int
    unreadable: int
    """How many rows and log records of a damaged file were lost."""
