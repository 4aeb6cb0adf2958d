"""The records that describe the daemon, its sources and its store as a whole."""

from typing import Literal, TypedDict

from memd.protocol.records.peers import Peer


class Pending(TypedDict):
    """The work that is waiting: how many files to read, and how many messages for each later step."""

    files: int
    keywords: int
    distilling: int
    """The messages that wait to be searched for statements to remember."""
    embeddings: int


class Problem(TypedDict):
    """Something that is not working, and the file or plugin that it concerns."""

    path: str
    reason: str


class Model(TypedDict):
    """The embedding model, which search by meaning needs."""

    name: str
    state: Literal["off", "loading", "downloading", "ready", "unavailable"]
    detail: str | None
    """A download's progress, or why the model is unavailable."""


class Connection(TypedDict):
    """Whether an agent's settings have memd's hook and its MCP server, and let them run."""

    agent: str
    found: bool
    """Whether the agent is on this machine."""
    hook: bool | None
    """None if the agent takes no hook."""
    mcp: bool
    problem: str | None
    """What keeps a hook or a server that is installed from running."""
    last_call: str | None
    """When the agent last ran the hook."""


class Status(TypedDict):
    """The daemon's counts, pending work and problems."""

    sessions: int
    messages: int
    memories: int
    """How many are active."""
    suggested: int
    """How many suggested memories wait for review. They are not among the `memories`."""
    embedded: int
    """How many messages have a vector."""
    semantic: bool
    """Whether search by meaning is in use."""
    pending: Pending
    problems: list[Problem]
    model: Model
    connections: list[Connection]
    http: str | None
    """The HTTP server's URL, or None if it is off."""
    peers: list[Peer]
    paused: str | None
    """Since when nothing is recorded, or None."""
    version: str
    pid: int
    home: str
    """The data folder."""


class Source(TypedDict):
    """A folder, file or S3 prefix that is searched for sessions."""

    path: str
    agent: str | None
    """None if it was added, and so may hold any agent's sessions."""
    actor: str
    """The person to whom the sessions there belong."""
    origin: Literal["default", "project", "added"]
    """Whether it is an agent's usual place, lies inside a project, or was added by the user."""
    exists: bool
    files: int
    messages: int


class Sources(TypedDict):
    """The result of `sources.list` and `sources.remove`."""

    sources: list[Source]


class Names(TypedDict):
    """What can be filtered by, the most recently active first."""

    agents: list[str]
    projects: list[str]
    actors: list[str]


class Project(TypedDict):
    """The parameter and the result of `projects.find`: a folder or short name, and then the project that it means."""

    project: str


class Activity(TypedDict):
    """How many prompts and replies one agent had on one local day."""

    day: str
    agent: str
    messages: int


class Usage(TypedDict):
    """The result of `usage`."""

    disk: dict[str, int]
    """The bytes that `store`, `keywords`, `vectors` and `other` take in the data folder."""
    activity: list[Activity]
    """For the last ten years."""


class Change(TypedDict):
    """The parameters of a `changed` notification: the ids of what has changed since the last one."""

    sessions: list[str]
    memories: list[str]
    everything: bool
    """Anything may have changed. The lists are then empty."""


class Done(TypedDict):
    """The result of a method that has nothing to tell."""


class Finding(TypedDict):
    """The outcome of one of the doctor's checks."""

    check: str
    level: Literal["ok", "note", "fault"]
    detail: str
    fix: str | None
    """What the user can do about it."""


class Checkup(TypedDict):
    """The result of `doctor`."""

    findings: list[Finding]
    last_sessions: dict[str, str]
    """By agent, when the owner last began a session on this machine."""
