"""What is kept of a session's work. Requests and outcomes stay in the store, and are named by their keys.

A *key* is the number of a message or session in this store. An *outline* is a command's program, subcommands and
options, without its paths and values. Times are microseconds since the epoch.
"""

import sys
from array import array
from typing import NamedTuple, Self

from msgspec import Struct, msgpack
from msgspec.structs import replace

from memd.protocol import Purpose
from memd.store.rows import StoredSession

Successes = dict[str, dict[str, int]]
"""By program and then by outline, when a command was last seen to work."""


class Pattern(NamedTuple):
    """What all the commands that make one mistake have in common."""

    start: tuple[str, ...]
    """The first words of their outline."""
    option: str = ""
    """A later word that they have."""
    unless: str = ""
    """A word that puts them right, or what an outline has for a variable or a subfolder that does."""


class Mistake(Struct, frozen=True, gc=False, array_like=True):
    """A command that was wrong in itself."""

    pattern: Pattern
    gist: str
    """What other wordings of its error have in common with it."""
    time: int
    failed: str
    """The step that failed, in short."""
    error: str
    """The few words of the output that say what is wrong. They hold no name that is not in the command."""
    worked: str = ""
    """The step that did the job instead, in short, if one did."""
    is_about_machine: bool = False
    """Whether the same would happen in any other project on this machine."""
    folder: str = ""
    """For a missing script, the subfolder in which it was missing, or "." for the top folder."""


class Run(Struct, frozen=True, gc=False, array_like=True):
    """A successful run of a command that builds, tests, checks or runs the project."""

    family: str
    """The words that all its variants share, such as "go test"."""
    command: str
    purpose: Purpose
    time: int
    is_safe: bool
    """Whether it may be suggested unasked."""


class Commit(Struct, frozen=True, gc=False, array_like=True):
    """A git commit."""

    sha: str
    """As much of the hash as is known. It is empty if the commit's output did not show it."""
    subject: str
    by_hand: bool = False
    """Whether it was found in the repository, and no tool call made it."""
    is_elsewhere: bool = False
    """Whether it was made outside the session's checkout, as in a scratch repository."""
    is_amended: bool = False
    """Whether a later commit has taken its place. It is then found by its hash, and no longer listed."""
    is_later: bool = False
    """Whether a later episode made it, and it only holds this one's edits too."""


class Edit(Struct, frozen=True, gc=False, array_like=True):
    """The changes to one file within an episode."""

    time: int
    """When the last one was made."""
    calls: tuple[int, ...]
    """The keys of the last few calls that made them."""


class Episode(Struct, gc=False, array_like=True):
    """One request and all that came of it, with follow-ups such as "yes" and "commit"."""

    request: int
    """The key of the prompt or approved plan that began it, or of its first message if there is none."""
    started: int
    ended: int
    packed_keys: bytes
    """See `keys`."""
    outcome: int = 0
    """The key of the reply that tells how it ended, or 0."""
    correction: int = 0
    """The key of the last prompt that said that a reply was wrong, or 0."""
    corrected_at: int = 0
    plan: str = ""
    """The heading of the last plan that the agent put forward in it."""
    branch: str | None = None
    edits: dict[str, Edit] = {}
    """By path. A path is relative to the checkout, unless it lies outside."""
    commits: list[Commit] = []
    pull_requests: list[str] = []
    open_items: list[str] = []
    """What the agent had on its to-do list, or said was still to be done, when the episode ended."""
    open_in: int = 0
    """The key of the reply that said so, or 0."""
    runs: list[Run] = []
    mistakes: list[Mistake] = []
    successes: Successes = {}

    @property
    def keys(self) -> "array[int]":
        """The keys of its messages, in order."""
        return array("q", self.packed_keys)

    @property
    def files(self) -> list[str]:
        """The edited files that lie in the checkout."""
        return [path for path in self.edits if not path.startswith("/")]


class SessionWork(Struct, array_like=True):
    """The episodes of one session. They are kept packed, which takes a tenth of the memory. `of` makes one."""

    session: StoredSession
    """Its `native_id`, `cwd` and `path` are left empty."""
    checksum: int
    """A number that changes whenever the session or any of its messages does."""
    checkout: str
    """The top folder of the checkout in which it ran, or "" if that is unknown."""
    has_machine_mistakes: bool
    """Whether it has a mistake that would also be one in other projects."""
    packed_episodes: bytes
    packed_successes: bytes

    def __post_init__(self) -> None:
        # Thousands of sessions have the same few names.
        session = self.session
        session.agent = sys.intern(session.agent)
        session.actor = sys.intern(session.actor)
        session.project = session.project and sys.intern(session.project)
        self.checkout = sys.intern(self.checkout)

    @classmethod
    def of(cls, session: StoredSession, checksum: int, checkout: str, episodes: list[Episode]) -> Self:
        """Return a session's work, given its episodes in order."""
        successes: Successes = {}
        for episode in episodes:
            for program, outlines in episode.successes.items():
                successes[program] = successes.get(program, {}) | outlines
        return cls(
            replace(session, native_id="", cwd=None, path=None),
            checksum,
            checkout,
            has_machine_mistakes=any(mistake.is_about_machine for episode in episodes for mistake in episode.mistakes),
            packed_episodes=msgpack.encode(episodes),
            packed_successes=msgpack.encode(successes),
        )

    def episodes(self) -> list[Episode]:
        """Unpack the episodes."""
        return _EPISODES.decode(self.packed_episodes)

    def successes_of(self, program: str) -> dict[str, int]:
        """Return, by outline, when each command of a program last worked in the session."""
        if program.encode() not in self.packed_successes:
            return {}
        return _SUCCESSES.decode(self.packed_successes).get(program, {})


_EPISODES = msgpack.Decoder(list[Episode])
_SUCCESSES = msgpack.Decoder(Successes)
