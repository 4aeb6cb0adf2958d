"""What the socket's methods take."""

from typing import Annotated, Literal, NotRequired, Required, TypedDict

from memd.protocol.annotations import FreeText, Mark
from memd.protocol.limits import MAX_MEMORY_CHARS, MAX_NAME_CHARS, MAX_QUERY_CHARS
from memd.protocol.records import Entry, Kind, Mode, Occasion, Permission, Role, State

QueryText = Annotated[str, FreeText(MAX_QUERY_CHARS)]
OptionalQueryText = Annotated[str | None, FreeText(MAX_QUERY_CHARS)]
MemoryText = Annotated[str, FreeText(MAX_MEMORY_CHARS)]
MemoryId = Annotated[str, Mark.MEMORY_ID]
PageSize = Annotated[int, Mark.PAGE_SIZE]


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
    endpoint: str | None
    profile: str | None
    region: str | None


class NameParams(TypedDict):
    name: str


class CreateTokenParams(NameParams, total=False):
    actors: list[str]
    projects: list[str]
    permissions: list[Permission]


class Scope(TypedDict, total=False):
    agent: str | None
    project: str | None
    actor: str | None


class Confinable(TypedDict, total=False):
    confined: bool


class Filters(Scope, Confinable, total=False):
    session: str | None
    role: Role | None
    since: str | None
    until: str | None


class SearchOptions(Filters, total=False):
    limit: PageSize
    mode: Mode
    prefix: bool
    explain: bool


class SearchParams(SearchOptions):
    query: QueryText


class RecentParams(Filters, total=False):
    limit: PageSize


class Paging(TypedDict, total=False):
    limit: PageSize
    cursor: str | None


class ListSessionsParams(Scope, Confinable, Paging, total=False):
    since: str | None
    until: str | None
    subagents: bool
    tree: bool
    title: str | None
    parent: str | None


class IdParams(TypedDict):
    id: str


class MemoryIdParams(TypedDict):
    id: MemoryId


class ActorOption(TypedDict, total=False):
    actor: str | None


class OwnedParams(MemoryIdParams, ActorOption):
    pass


class ReadOptions(Paging, ActorOption, total=False):
    around: str | None
    start: int | None
    project: str | None


class GetSessionParams(IdParams, ReadOptions):
    pass


class Turn(TypedDict):
    role: Role
    text: str
    time: NotRequired[str | None]
    native_id: NotRequired[str | None]


class SaveOptions(Scope, Confinable, total=False):
    scripted: bool
    copy: bool


class SaveTurnsParams(SaveOptions, total=False):
    session: Required[str]
    messages: Required[list[Turn]]


class MemoryOptions(Confinable, total=False):
    written_in: str | None
    kind: Kind
    project: str | None
    actor: str | None
    replaces: Annotated[str | None, Mark.MEMORY_ID]
    evidence: list[str]
    origin: Literal["person", "agent"]
    distinct: bool


class AddMemoryParams(MemoryOptions):
    text: MemoryText


class ListMemoriesParams(Paging, Confinable, total=False):
    query: OptionalQueryText
    kind: Kind | None
    state: State | Literal["all"]
    reviewed: bool | None
    prefix: bool
    project: str | None
    actor: str | None


class MemoryFields(TypedDict, total=False):
    text: MemoryText
    kind: Kind
    state: State
    pinned: bool
    project: Annotated[str | None, Mark.NULLABLE]


class UpdateMemoryParams(MemoryIdParams, MemoryFields):
    revision: str
    origin: NotRequired[Literal["person", "agent"]]


class RevisionParams(MemoryIdParams):
    revision: str


class UndoParams(RevisionParams):
    to: str


class ContextOptions(Confinable, total=False):
    project: str | None
    actor: str | None
    session: str | None
    budget: int | None
    brief: bool


class ContextParams(ContextOptions, total=False):
    query: OptionalQueryText


class OfferParams(TypedDict):
    agent: str
    session: str
    occasion: Occasion
    query: NotRequired[OptionalQueryText]
    project: NotRequired[str | None]
    actor: NotRequired[str | None]


class ConfirmParams(TypedDict):
    offer: str


class ListInjectionsParams(ActorOption, total=False):
    agent: str | None
    session: str | None
    limit: PageSize


class Space(ActorOption):
    agent: str
    space: str


class KeyParams(Space):
    key: str


class PutParams(KeyParams, Confinable, total=False):
    entries: Required[list[Entry]]
    replace: bool
    overwrite: bool
    session: str | None
    project: str | None


class GetEntriesParams(KeyParams, Paging):
    pass


class ListActorsParams(TypedDict):
    agent: str
    space: str
    prefix: NotRequired[str | None]


class LearnedParams(ActorOption):
    project: str
    query: NotRequired[OptionalQueryText]


class ListKeysParams(Space, Paging, total=False):
    prefix: str | None


class DeleteParams(KeyParams, total=False):
    id: str | None
    prefix: str | None


class HandoffParams(ActorOption):
    session: str
    project: NotRequired[str | None]


class ForgetParams(TypedDict, total=False):
    memory: MemoryId
    message: str
    session: str
    project: str
    actor: str
    text: MemoryText
    excluded: bool
    preview: bool


class ExportParams(TypedDict, total=False):
    cursor: str | None


class ImportParams(TypedDict):
    rows: list[dict[str, object]]
    forget: NotRequired[bool]
    preview: NotRequired[bool]


class InviteParams(TypedDict, total=False):
    seconds: int


class JoinParams(TypedDict):
    invite: Annotated[str, FreeText(MAX_NAME_CHARS)]
    address: NotRequired[str | None]


class PeerParams(TypedDict):
    peer: str


class UpdatePeerParams(PeerParams, total=False):
    address: str | None


class BackupParams(TypedDict, total=False):
    path: str | None
