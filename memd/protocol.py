"""Every operation of the socket, declared once. The server validates against it, and a test holds the docs to it."""

from typing import Literal, NamedTuple, NotRequired, Required, TypedDict

MAX_REQUEST_BYTES = 16 * 2**20
MAX_CONNECTIONS = 128
MAX_QUERY_CHARS = 10_000
MAX_NAME_CHARS = 4096
MAX_MEMORY_CHARS = 16_000
MAX_RESULTS = 1000
MAX_BUDGET = 100_000
EXPORT_FORMAT = 1

Role = Literal["user", "assistant", "tool", "other"]
Mode = Literal["hybrid", "keyword", "semantic"]
Kind = Literal["fact", "preference", "decision", "open_item"]
State = Literal["active", "done", "archived"]
Origin = Literal["person", "agent", "distilled"]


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


class Memory(TypedDict):
    id: str
    revision: str
    text: str
    kind: Kind
    state: State
    pinned: bool
    actor: str
    project: str | None
    origin: Origin
    evidence: list[str]
    time: str
    conflict: bool


class Pending(TypedDict):
    files: int
    keywords: int
    distilling: int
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
    memories: list[Memory]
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


class MemoryPage(TypedDict):
    memories: list[Memory]
    next: str | None


class Sourced(TypedDict):
    memory: Memory
    messages: list[Message]


class History(TypedDict):
    revisions: list[Memory]


class Context(TypedDict):
    text: str
    memories: list[Memory]
    hits: list[Hit]


class Call(TypedDict):
    tool: str
    input: str


class Handoff(TypedDict):
    text: str
    unfinished_calls: list[Call]
    changed_files: list[str]
    open_items: list[str]


class Forgotten(TypedDict):
    memories: int
    messages: int
    examples: list[str]


class ExportPage(TypedDict):
    rows: list[dict[str, object]]
    next: str | None


class Refusal(TypedDict):
    row: int
    reason: str


class Imported(TypedDict):
    messages: int
    memories: int
    refused: list[Refusal]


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


class MemoryOptions(TypedDict, total=False):
    kind: Kind
    project: str | None
    actor: str | None
    replaces: str | None


class AddMemoryParams(MemoryOptions):
    text: str


class ListMemoriesParams(Paging, total=False):
    query: str | None
    kind: Kind | None
    state: State | Literal["all"]
    project: str | None
    actor: str | None


class MemoryFields(TypedDict, total=False):
    text: str
    kind: Kind
    state: State
    pinned: bool
    project: str | None


class UpdateMemoryParams(IdParams, MemoryFields):
    revision: str


class ContextOptions(TypedDict, total=False):
    project: str | None
    actor: str | None
    session: str | None
    budget: int | None


class ContextParams(ContextOptions, total=False):
    query: str | None


class HandoffParams(TypedDict):
    session: str


class ForgetParams(TypedDict, total=False):
    memory: str
    message: str
    session: str
    project: str
    actor: str
    text: str
    preview: bool


class ExportParams(TypedDict, total=False):
    cursor: str | None


class ImportParams(TypedDict):
    rows: list[dict[str, object]]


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
    "memories.add": Operation(AddMemoryParams, Memory, "Write a memory, or a new value for one."),
    "memories.list": Operation(
        ListMemoriesParams, MemoryPage, "Memories, newest first or by how well they fit a query."
    ),
    "memories.get": Operation(IdParams, Sourced, "A memory, with the messages that it cites."),
    "memories.update": Operation(UpdateMemoryParams, Memory, "Add a revision to a memory."),
    "memories.history": Operation(IdParams, History, "A memory's revisions, oldest first."),
    "context": Operation(ContextParams, Context, "The text for an agent's prompt."),
    "handoff": Operation(HandoffParams, Handoff, "What a fresh session needs to carry on this one."),
    "forget": Operation(ForgetParams, Forgotten, "Erase something for good."),
    "export": Operation(ExportParams, ExportPage, "All that is stored, a page at a time."),
    "import": Operation(ImportParams, Imported, "Store rows of an export, or notes from elsewhere."),
}
