"""The records of what was done: episodes, the commands that work, and lessons."""

from typing import Literal, NotRequired, TypedDict

from memd.protocol.records.sessions import Message

Purpose = Literal["test", "lint", "format", "build", "install", "run", "release"]
"""What a command is for."""


class Commit(TypedDict):
    """A git commit that holds an episode's edits."""

    sha: str
    """As much of its hash as is known. It is empty if neither the transcript nor the repository shows it."""
    subject: str
    by_hand: bool
    """Whether it was found in the repository, and no tool call made it."""


class Episode(TypedDict):
    """One request and what came of it, with follow-ups such as "yes" and "commit", and with its subagents' work."""

    session: str
    message: str
    """The id of the request."""
    agent: str
    project: str | None
    time: str
    ended: str
    title: str
    """One line: a plan's heading, the task in the request, or else what a commit or the outcome says was done."""
    request: str
    """The start of the prompt or the approved plan."""
    outcome: str
    """The start of what the agent concluded, or nothing."""
    files: list[str]
    """The edited files, relative to the project."""
    commits: list[Commit]
    branch: str | None
    pull_requests: list[str]
    """The addresses of those that it opened."""
    open_items: list[str]
    """What the agent left to do at the time. Later work may have done it."""
    scripted: bool
    """As its session's."""


class FileEdit(TypedDict):
    """A tool call that changed some of an episode's files."""

    files: list[str]
    """Relative to the project."""
    call: Message


class EpisodeDetails(TypedDict):
    """The result of `episodes.get`: an episode's main messages, whole."""

    request: Message
    outcome: Message | None
    edits: list[FileEdit]
    """The first 200, in order. A call that failed is not among them."""
    tool_calls: dict[str, int]
    """How often each tool was called, the most used first."""


class LineOrigin(TypedDict):
    """How the episodes for a line of a file were found."""

    commit: str | None
    """The commit that last changed the line, or None if it is uncommitted or the repository is not there."""
    found_by: Literal["commit", "text", "file"]
    """They made that commit, or else their edits hold the line's text, or else they only edited the file."""


class EpisodePage(TypedDict):
    """A page of episodes, newest first, or best first for a query."""

    episodes: list[Episode]
    next: str | None
    line: NotRequired[LineOrigin]


class Command(TypedDict):
    """A command that has worked in a project, as it is run from the project's top folder."""

    command: str
    purpose: Purpose
    sessions: int
    """In how many sessions it or a variant of it worked."""
    last: str


class Commands(TypedDict):
    """The result of `commands`, the best first."""

    commands: list[Command]


class Lesson(TypedDict):
    """A command that was wrong in itself, and the one that worked instead. "…" stands for their paths and values."""

    failed: str
    error: str
    worked: str
    sessions: int
    last: str


class Lessons(TypedDict):
    """The result of `lessons`. The project's own come first, and the most frequent of those."""

    lessons: list[Lesson]


class Advice(TypedDict):
    """The lessons that bear on a command or an error, and a text for an agent, which is empty if there are none."""

    text: str
    """For an agent. It is empty if there is no lesson."""
    lessons: list[Lesson]


class Sightings(TypedDict):
    """All the times that an error was seen in a command's output or in a prompt."""

    text: str
    """The line that held it the last time."""
    is_exact: bool
    """If false, only an error with other numbers or another start was seen."""
    times: int
    sessions: int
    first: str
    last: str
    session: str
    message: str
    """Where it was last seen."""


class Ending(TypedDict):
    """What one episode did after an error."""

    episode: Episode
    files: list[str]
    """Those that it edited after the error, and before `passed`."""
    commands: list[str]
    """Those that it ran between the error and `passed`."""
    passed: str | None
    """The command that gave the error, if it then ran without it."""


class Fix(TypedDict):
    """The result of `fix`."""

    seen: Sightings | None
    lessons: list[Lesson]
    endings: list[Ending]
    """The latest first. There are some only if there is no lesson."""
    was_blocked: bool
    """Whether it was ever a refusal or a failed git hook, or a safeguard was switched off after it.

    What followed on those occasions is left out.
    """
