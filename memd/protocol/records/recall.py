"""The records of searches, and of the context that goes into agents' prompts."""

from typing import Literal, NotRequired, TypedDict

from memd.protocol.records.experience import Episode
from memd.protocol.records.memories import Memory
from memd.protocol.records.sessions import MessageBase, Session
from memd.protocol.records.status import Pending

Mode = Literal["hybrid", "keyword", "semantic"]
"""How a search matches: by word, by meaning ("semantic"), or by both ("hybrid")."""
Occasion = Literal["start", "resume", "fork", "compact", "prompt", "failure"]
"""The moment at which a session asks for context. "compact" is after its history was shortened.

"failure" is after a command that may have failed.
"""


class Explanation(TypedDict):
    """How a hit's score came about, by signal. The parts are added up, and multiplied by the factors."""

    parts: dict[str, float]
    factors: dict[str, float]


class Hit(MessageBase):
    """A message that was found. Its `agent`, `actor`, `project`, `title` and `machine` are its session's."""

    snippet: str
    """The text around the match."""
    highlights: list[list[int]]
    """The start and end of each match in the snippet, in code points."""
    agent: str
    actor: str
    project: str | None
    title: str
    machine: str | None
    score: float
    """From 0 to 1: tanh(the sum of its parts, times the product of its factors, divided by 3)."""
    explanation: NotRequired[Explanation]


class GroupedHit(Hit):
    """A hit that also stands for those that say the same."""

    repeats: int
    """How many of the best matches say this, with itself."""
    sessions: int
    """How many sessions those are in."""
    is_corrected: bool
    """Whether a correction came after it in its episode."""


class HitGroup(TypedDict):
    """The hits of one episode. Those after a correction come first."""

    episode: Episode | None
    hits: list[GroupedHit]
    correction: str | None
    """The start of the last prompt that said that a reply was wrong, if a hit came before it."""
    is_revisited: bool
    """Whether a later episode on the same subject and files was put before it."""


class Found(TypedDict):
    """The result of `search`, best first."""

    hits: list[Hit]
    memories: list[Memory]
    semantic: bool
    """Whether meaning was used, and not only words."""
    pending: Pending
    """The work that may yet add to the results."""
    groups: NotRequired[list[HitGroup]]
    next: NotRequired[str | None]
    """The cursor of the next page of groups."""
    corrected: NotRequired[list[str]]
    """The ids of the hits that came before a correction in their episode."""


class Recent(TypedDict):
    """The last thing said in each of the latest sessions."""

    hits: list[Hit]


class Context(TypedDict):
    """The text for an agent's prompt, and the memories and messages that it was made of."""

    text: str
    lines: list[str | None]
    """For each line of the text, the id of its memory or hit, or None. A hit that repeats a memory has no line."""
    memories: list[Memory]
    hits: list[Hit]


class Offer(Context):
    """Context for a running session, less what it has been given."""

    offer: str | None
    """The id to confirm once the text has reached the session, or None if there is nothing to confirm."""


class Waking(TypedDict):
    """The state of the model after a call to wake it."""

    loading: bool
    """Whether it had left after an idle time, and is not back yet."""


class Injection(TypedDict):
    """What one session was given, unasked, at one time."""

    time: str
    agent: str
    actor: str
    native_id: str
    """The agent's own id of the session."""
    session: Session | None
    """None if memd has not stored that session."""
    occasion: Occasion
    memories: list[Memory]
    hits: list[Hit]


class Injections(TypedDict):
    """The result of `recall.list`, the latest first."""

    injections: list[Injection]
