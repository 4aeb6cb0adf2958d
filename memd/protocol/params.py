"""What the socket's methods take."""

from typing import Literal, NotRequired, Required, TypedDict

from memd.protocol.records import Kind, Mode, Role, State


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
    prefix: bool


class SearchParams(SearchOptions):
    query: str


class RecentParams(Filters, total=False):
    limit: int


class Paging(TypedDict, total=False):
    limit: int
    cursor: str | None


class ListSessionsParams(Scope, Paging, total=False):
    since: str | None
    until: str | None
    subagents: bool
    tree: bool
    title: str | None
    parent: str | None


class IdParams(TypedDict):
    id: str


class ReadOptions(Paging, total=False):
    around: str | None
    start: int | None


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
    evidence: list[str]


class AddMemoryParams(MemoryOptions):
    text: str


class ListMemoriesParams(Paging, total=False):
    query: str | None
    kind: Kind | None
    state: State | Literal["all"]
    reviewed: bool | None
    prefix: bool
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


class RevisionParams(IdParams):
    revision: str


class UndoParams(RevisionParams):
    to: str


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
