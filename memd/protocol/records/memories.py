"""The records of memories, the lasting statements that memd keeps for an actor (a person)."""

from typing import Literal, NotRequired, TypedDict

from memd.protocol.records.sessions import Message

Kind = Literal["fact", "preference", "decision", "open_item"]
State = Literal["active", "suggested", "done", "archived"]
"""A suggested memory waits for a person's review. Only an active one is recalled."""
Origin = Literal["person", "agent", "distilled"]
"""Who wrote a memory's text. A distilled one was taken from what a user said."""


class Memory(TypedDict):
    """One revision of a memory, which is a lasting statement. Each change to a memory adds a revision."""

    id: str
    revision: str
    text: str
    kind: Kind
    state: State
    pinned: bool
    """An agent cannot replace or archive a pinned memory."""
    actor: str
    project: str | None
    """Where it applies, or None for all projects."""
    origin: Origin
    evidence: list[str]
    """The ids of the messages that it cites."""
    time: str
    """When it was last said."""
    written: str
    """When this revision was made."""
    conflict: bool
    """Whether another version, edited at the same time, waits for a person's choice."""
    reviewed: bool
    """Whether a person wrote, changed or kept it."""
    confined: bool
    """Whether it was said by someone whose words may make memories in one project only."""
    model: str | None
    """The language model that wrote its text, or marked it as done, if one did."""


class Added(Memory, total=False):
    """The result of `memories.add`."""

    previous: str
    """The text that it had before, if it is not new."""


class MemoryPage(TypedDict):
    """A page of memories."""

    memories: list[Memory]
    total: int
    """How many there are on all pages."""
    next: str | None


class Sourced(TypedDict):
    """A memory, with the latest messages that it cites."""

    memory: Memory
    messages: list[Message]


class History(TypedDict):
    """A memory's revisions, oldest first and the shown one last."""

    revisions: list[Memory]


class BatchResult(TypedDict, total=False):
    """What came of one change of a batch: the memory's `id`, or else an error's `code` and `message`."""

    id: str
    code: str
    message: str


class BatchResults(TypedDict):
    """The results of `memories.batch`, in the order of its changes."""

    results: list[BatchResult]


class Learned(TypedDict):
    """A memory that was written or said in a project."""

    memory: Memory
    sessions: list[str]
    """The agents' own ids of the sessions that it was said in."""
    score: float
    """How well it fits the query, from 0 to 1."""


class LearnedList(TypedDict):
    """The result of `memories.learned`."""

    memories: list[Learned]
    written_in: NotRequired[dict[str, str]]
    """Given if `project` was null: by id, the project that a memory came from, as far as that is known."""
