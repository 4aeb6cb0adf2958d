"""Every operation of the socket, declared once. The server validates against it, and a test holds the docs to it."""

from typing import Any, Literal, NamedTuple, NotRequired, Required, TypedDict

MAX_REQUEST_BYTES = 16 * 2**20
MAX_CONNECTIONS = 128
MAX_QUERY_CHARS = 10_000
MAX_NAME_CHARS = 4096
MAX_RESULTS = 1000

Role = Literal["user", "assistant", "tool", "other"]
Mode = Literal["hybrid", "keyword", "semantic"]


class Session(TypedDict):
    id: str
    native_id: str
    agent: str
    actor: str
    project: str | None
    cwd: str | None
    title: str
    started: str
    updated: str
    parent: str | None
    messages: int
    transcript: str | None


class _Said(TypedDict):
    id: str
    native_id: str | None
    session: str
    role: Role
    time: str


class Message(_Said):
    text: str
    tool: str | None


class Hit(_Said):
    snippet: str
    highlights: list[list[int]]
    agent: str
    actor: str
    project: str | None
    title: str
    score: float


class Pending(TypedDict):
    files: int
    keywords: int
    embeddings: int


class Problem(TypedDict):
    path: str
    reason: str


class Model(TypedDict):
    name: str
    state: Literal["off", "loading", "downloading", "ready", "unavailable"]
    detail: str | None


class Status(TypedDict):
    sessions: int
    messages: int
    memories: int
    semantic: bool
    pending: Pending
    problems: list[Problem]
    model: Model
    version: str
    pid: int
    home: str


class Source(TypedDict):
    path: str
    agent: str | None
    actor: str
    origin: Literal["default", "project", "added"]
    exists: bool
    files: int
    messages: int


class Sources(TypedDict):
    sources: list[Source]


class Found(TypedDict):
    hits: list[Hit]
    memories: list[Any]
    semantic: bool
    pending: Pending


class SessionPage(TypedDict):
    sessions: list[Session]
    next: str | None


class MessagePage(TypedDict):
    session: Session
    messages: list[Message]
    next: str | None


class Saved(TypedDict):
    session: Session


class Resumption(TypedDict):
    command: list[str]
    cwd: str | None
    session: Session


class NoParams(TypedDict):
    pass


class SettleParams(TypedDict, total=False):
    embeddings: bool


class ReindexParams(TypedDict, total=False):
    embeddings: bool


class PathParams(TypedDict):
    path: str


class AddSourceParams(PathParams, total=False):
    actor: str | None


class Scope(TypedDict, total=False):
    agent: str | None
    project: str | None
    actor: str | None


class Filters(Scope, total=False):
    session: str | None
    role: Role | None
    since: str | None
    until: str | None


class SearchOptions(Filters, total=False):
    limit: int
    mode: Mode


class SearchParams(SearchOptions):
    query: str


class Paging(TypedDict, total=False):
    limit: int
    cursor: str | None


class ListSessionsParams(Scope, Paging, total=False):
    since: str | None
    until: str | None
    subagents: bool


class IdParams(TypedDict):
    id: str


class ReadOptions(Paging, total=False):
    around: str | None


class GetSessionParams(IdParams, ReadOptions):
    pass


class Turn(TypedDict):
    role: Role
    text: str
    time: NotRequired[str | None]
    native_id: NotRequired[str | None]


class SaveTurnsParams(Scope, total=False):
    session: Required[str]
    messages: Required[list[Turn]]


class Operation(NamedTuple):
    params: type
    result: type
    summary: str


OPERATIONS = {
    "status": Operation(NoParams, Status, "Counts, pending work and problems."),
    "settle": Operation(SettleParams, Status, "Look at every source now, and wait until all of it is indexed."),
    "reindex": Operation(ReindexParams, Status, "Rebuild the indexes from the store, and read every file again."),
    "sources.list": Operation(NoParams, Sources, "The folders that are searched for sessions."),
    "sources.add": Operation(AddSourceParams, Source, "Watch a folder for every known kind of session."),
    "sources.remove": Operation(PathParams, Sources, "Stop watching an added folder. Its history stays."),
    "search": Operation(SearchParams, Found, "Find messages by word and by meaning."),
    "sessions.list": Operation(ListSessionsParams, SessionPage, "Sessions, newest first."),
    "sessions.get": Operation(GetSessionParams, MessagePage, "A session's messages, in order."),
    "sessions.resume": Operation(IdParams, Resumption, "The command that resumes a session in its own agent."),
    "turns.save": Operation(SaveTurnsParams, Saved, "Store messages that no transcript holds."),
}
