"""The parameters of the socket's methods. operations.py says which method takes which type.

These names mean the same everywhere:

- `actor` is the person concerned. Left out, it is the owner (the machine's user) for a write, and everyone for a
  search or a listing.
- `project` is any folder inside the project, or its short name.
- `agent` is the program that held a conversation, such as "claude".
- `since` and `until` are a date, a time, or an age such as "7d".
- An id may be shortened, as long as it fits only one thing.

A method's optional parameters have a type of their own where `memd.client.Client` takes them as keyword arguments.
"""

from typing import Annotated, Literal, NotRequired, Required, TypedDict

from memd.protocol.annotations import FreeText, Mark
from memd.protocol.limits import MAX_COMMAND_CHARS, MAX_MEMORY_CHARS, MAX_NAME_CHARS, MAX_QUERY_CHARS
from memd.protocol.records import Entry, Kind, Mode, Occasion, Permission, Role, State

QueryText = Annotated[str, FreeText(MAX_QUERY_CHARS)]
OptionalQueryText = Annotated[str | None, FreeText(MAX_QUERY_CHARS)]
CommandText = Annotated[str | None, FreeText(MAX_COMMAND_CHARS)]
MemoryText = Annotated[str, FreeText(MAX_MEMORY_CHARS)]
MemoryId = Annotated[str, Mark.MEMORY_ID]
PageSize = Annotated[int, Mark.PAGE_SIZE]


class NoParams(TypedDict):
    """For a method that takes nothing."""


class StatusParams(TypedDict, total=False):
    """For `status`."""

    folder: str | None
    """A folder whose own settings count for the agents' connections."""
    search_path: str | None
    """The PATH on which an agent would look for `memd`."""


class WakeParams(TypedDict, total=False):
    """For `model.wake`."""

    wait: bool
    """Wait up to a second and a half for the model to load."""


class SettleParams(TypedDict, total=False):
    """For `settle`."""

    embeddings: bool
    """Also wait for the vectors, and for the model's download unless that fails. The default is true."""


class ReindexParams(TypedDict, total=False):
    """For `reindex`."""

    embeddings: bool
    """Also compute the messages' vectors again."""


class PathParams(TypedDict):
    """A source's absolute path, or its `s3://bucket/prefix`."""

    path: str
    """An absolute path, or `s3://bucket/prefix`."""


class AddSourceParams(PathParams, total=False):
    """For `sources.add`. Repeating it is harmless. `endpoint`, `profile` and `region` are for S3."""

    actor: str | None
    """Whose sessions are there."""
    endpoint: str | None
    profile: str | None
    region: str | None


class NameParams(TypedDict):
    """The name of a token."""

    name: str


class CreateTokenParams(NameParams, total=False):
    """For `tokens.create`. By default a token reads and writes in all of the owner's projects."""

    actors: list[str]
    """A trailing `*` matches every actor's name with that prefix, except the owner's."""
    projects: list[str]
    permissions: list[Permission]
    shared: list[str]
    """Actors, such as a handbook, that it may only read, whatever its permissions."""


class Scope(TypedDict, total=False):
    """The agent, project and actor that a call is about."""

    agent: str | None
    project: str | None
    actor: str | None


class Confinable(TypedDict, total=False):
    """For a method that can act for a token that is limited to one project."""

    confined: bool
    """Read nothing that was said or written outside `project`, and make memories in it alone."""


class Filters(Scope, Confinable, total=False):
    """What narrows a search to some messages."""

    session: str | None
    role: Role | None
    since: str | None
    until: str | None


class SearchOptions(Filters, total=False):
    """For `search`, besides its query."""

    limit: PageSize
    mode: Mode
    """The default is `hybrid`. Without the model, `semantic` is `unavailable`."""
    prefix: bool
    """Take the last word as unfinished, for search as you type.

    If it has two or more characters, it also stands for the 24 commonest words that start so. A resting model is woken
    but not waited for.
    """
    explain: bool
    """Add to each hit how its score came about."""
    file: str | None
    """Only the messages of episodes that edited this file or folder."""
    branch: str | None
    """Only the messages of episodes on this git branch."""
    grouped: bool
    """Also return `groups`: the hits by episode, with repeats folded and `limit` of them in all."""
    corrections: bool
    """Also return `corrected`: the hits that came before a correction."""
    cursor: str | None
    """The `next` of the grouped page before."""


class SearchParams(SearchOptions):
    """For `search`. By default it returns 10 hits, and up to five memories.

    It waits up to two seconds for what was just saved to be indexed, or 0.3 for a hook or behind a backlog. It does not
    wait for a backlog, nor during one for the model to load.
    """

    query: QueryText


class RecentParams(Filters, total=False):
    """For `recent`. It returns prompts and replies, unless `role` is given. The default `limit` is 10."""

    limit: PageSize


class Paging(TypedDict, total=False):
    """For a method that returns a page at a time."""

    limit: PageSize
    cursor: str | None
    """The `next` of the page before."""


class ListSessionsParams(Scope, Confinable, Paging, total=False):
    """For `sessions.list`. The default `limit` is 50."""

    since: str | None
    until: str | None
    subagents: bool
    """Include the sessions of subagents. The default is true."""
    tree: bool
    """Apply the filters and the limit to the sessions at the top, and list each one's subagents after it."""
    title: str | None
    """Words that its title or its ids must hold."""
    parent: str | None
    """List only the subagents of this session."""


class IdParams(TypedDict):
    """A session, by memd's id or its agent's own."""

    id: str


class MemoryIdParams(TypedDict):
    """A memory, by its id."""

    id: MemoryId


class ActorOption(TypedDict, total=False):
    """For a method that acts for one actor. An id that belongs to another actor is then not found."""

    actor: str | None


class OwnedParams(MemoryIdParams, ActorOption):
    """For `memories.get`."""


class ReadOptions(Paging, ActorOption, total=False):
    """For `sessions.get`, besides the session's id."""

    around: str | None
    """The id of the message that is to be in the middle of the page."""
    start: int | None
    """The index of the page's first message. A negative one counts from the end."""
    project: str | None
    """Find only this project's session, and leave out its turns in other projects."""


class GetSessionParams(IdParams, ReadOptions):
    """For `sessions.get`. The default `limit` is 200, and a page ends early after 8 million characters."""


class Turn(TypedDict):
    """One message to save."""

    role: Role
    text: str
    time: NotRequired[str | None]
    native_id: NotRequired[str | None]
    """The caller's own id for it. Saving that id again adds no copy, and replaces the text.

    An id that starts with a UUID names the same message in all of an actor's sessions. An assistant's message whose id
    starts with `outcome:` is recalled whole, as how its session ended.
    """
    tool: NotRequired[str | None]
    """With the role `tool`, the name of the tool that is called. The text is then its input, and else its result."""
    call: NotRequired[str | None]
    """The id that a tool call and its result have in common."""
    failed: NotRequired[bool]
    """The result is an error."""


class SaveOptions(Scope, Confinable, total=False):
    """For `turns.save`, besides its session and messages."""

    scripted: bool
    """A program may have written the prompts, and not a person."""
    copy: bool
    """The messages are second-hand: a transcript's own record of them replaces them."""
    written_in: str | None
    """The folder that the agent runs in, if that is not to be its project. `[exclude]` and `local_projects` apply."""


class SaveTurnsParams(SaveOptions, total=False):
    """For `turns.save`. The messages are on disk before the reply. The default `agent` is `api`."""

    session: Required[str]
    """The caller's own id for the conversation."""
    messages: Required[list[Turn]]


class MemoryOptions(Confinable, total=False):
    """For `memories.add`, besides its text."""

    written_in: str | None
    """The folder that the text comes from, to which `[exclude]` and `sync.local_projects` apply."""
    kind: Kind
    project: str | None
    """Where the memory applies. Left out, it applies in all projects."""
    actor: str | None
    replaces: Annotated[str | None, Mark.MEMORY_ID]
    """The id of the memory that this is a new value for."""
    evidence: list[str]
    """The ids of up to 20 of the actor's messages, which it cites."""
    origin: Literal["person", "agent"]
    distinct: bool
    """Make a new memory, and never merge it with another."""


class AddMemoryParams(MemoryOptions):
    """For `memories.add`. The default `kind` is `fact`.

    The same text again returns the memory that is there, and a new value revises one that no person wrote.
    """

    text: MemoryText


class ListMemoriesParams(Paging, Confinable, total=False):
    """For `memories.list`. A project's memories include those that hold in all projects.

    The default `state` is `active`, and the default `limit` is 100.
    """

    query: OptionalQueryText
    kind: Kind | None
    state: State | Literal["all"]
    reviewed: bool | None
    """Only those that a person has, or has not, written, changed or kept."""
    prefix: bool
    """Take the query's last word as unfinished."""
    project: str | None
    actor: str | None


class MemoryFields(TypedDict, total=False):
    """The fields of a memory that can be edited."""

    text: MemoryText
    kind: Kind
    state: State
    pinned: bool
    project: Annotated[str | None, Mark.NULLABLE]
    """Null makes it hold in all projects."""


class UpdateMemoryParams(MemoryIdParams, MemoryFields):
    """For `memories.update`. Archiving a suggestion rejects it, and any other edit makes it active."""

    revision: str
    """The revision that the edit started from.

    If the edited fields have changed since, the edit is saved beside them and the error is `conflict`.
    """
    origin: NotRequired[Literal["person", "agent"]]
    """Who edits. The default is a person."""


class MemoryChange(TypedDict, total=False):
    """One change of a batch. Without `id` it makes a new memory of `text`, which is never merged with another."""

    id: str
    """The whole id of the memory to edit."""
    text: str
    state: State


class MemoryBatchParams(ActorOption, Confinable):
    """For `memories.batch`. It takes up to 1,000 changes, which count as an agent's."""

    project: str
    """Where the new memories apply."""
    changes: list[MemoryChange]


class RevisionParams(MemoryIdParams):
    """For `memories.keep`. It makes a suggestion active, settles a conflict, or restores an old value."""

    revision: str


class UndoParams(RevisionParams):
    """For `memories.undo`. If `revision` is no longer the one that is shown, the error is `conflict`."""

    to: str
    """The earlier revision to go back to."""


class ContextOptions(Confinable, total=False):
    """For `context`, besides its query."""

    project: str | None
    actor: str | None
    session: str | None
    """The agent's own id of the session that asks."""
    agent: str | None
    """The agent that asks. It is not given what it loads from its own notes, or from a file such as AGENTS.md."""
    elsewhere: bool
    """The agent runs on another machine, so this one's files say nothing of what it loads."""
    budget: int | None
    """The most characters that the text may have: by default 4,000, or 2,000 with a query."""
    brief: bool
    """Give half of the budget to the brief (what a new session should know), although there is a query."""
    conversation: bool
    """Recall for a support agent or a scheduled job: the brief has the outcomes of the last sessions.

    It gets 4,000 characters. Any brief but the owner's has those outcomes anyway.
    """
    shared: list[str]
    """Up to eight actors whose knowledge is added and labelled as shared. With `actor` among them, only that is."""


class ContextParams(ContextOptions, total=False):
    """For `context`. With no query it returns the brief, which is what a new session should know.

    With no project it draws on all of the actor's.
    """

    query: OptionalQueryText


class OfferParams(Confinable):
    """For `recall.offer`. It adds the brief if the session has had none, and does not wait for a resting model.

    `conversation`, `shared` and `elsewhere` are as for `context`.
    """

    agent: str
    session: str
    """The agent's own id of the running session."""
    subagent: NotRequired[str | None]
    """The agent's own id of the subagent that asks. It gets a short brief, and its own account of what it had."""
    occasion: Occasion
    """`start` and `compact` begin afresh, and a `fork` counts as having had the brief.

    A `prompt` may also get a request to save a rule. A `failure` gets only the remedy for `command` and `error`, with
    nothing to confirm, or else a brief that is still due after a compaction.
    """
    query: NotRequired[OptionalQueryText]
    command: NotRequired[CommandText]
    error: NotRequired[CommandText]
    """On a failure, what the command printed."""
    project: NotRequired[str | None]
    actor: NotRequired[str | None]
    conversation: NotRequired[bool]
    shared: NotRequired[list[str]]
    elsewhere: NotRequired[bool]


class ConfirmParams(TypedDict):
    """For `recall.confirm`. Until this call, the session does not count as having been given the offer."""

    offer: str
    """The id that `recall.offer` returned."""


class ListInjectionsParams(ActorOption, total=False):
    """For `recall.list`. The default `limit` is 20."""

    agent: str | None
    session: str | None
    limit: PageSize


class Space(ActorOption):
    """A space: a named set of keys, under which one actor's agent keeps raw entries (its own data)."""

    agent: str
    space: str


class KeyParams(Space):
    """One key of a space."""

    key: str


class PutParams(KeyParams, Confinable, total=False):
    """For `records.put`. The new entries are counted once they are on disk.

    If the key is a path that the agent's source plugin reads, their messages are stored too.
    """

    entries: Required[list[Entry]]
    replace: bool
    """The entries take the place of all that the key holds."""
    overwrite: bool
    """An entry replaces a stored one with the same id. If not, it is taken for a repeat and left out."""
    session: str | None
    """The agent's own id of the session that the entries belong to."""
    elsewhere: bool
    """The entries were written on another machine, so the folders that they name are not this one's."""
    time: str | None
    """When they were written, if they are sent late. If their actor or project was forgotten since, none is kept."""
    project: str | None


class GetEntriesParams(KeyParams, Paging):
    """For `records.get`."""


class ListActorsParams(TypedDict):
    """For `records.actors`."""

    agent: str
    space: str
    prefix: NotRequired[str | None]
    """Count only the keys that start with this."""


class LearnedParams(ActorOption):
    """For `memories.learned`. It returns the active memories that were written or said in `project`."""

    project: str | None
    """Null asks for the memories that hold in all projects."""
    query: NotRequired[OptionalQueryText]
    """What to score the memories against. It leaves none out."""


class ListKeysParams(Space, Paging, total=False):
    """For `records.list`. The default `limit` is 1,000."""

    prefix: str | None


class DeleteParams(KeyParams, total=False):
    """For `records.delete`. The whole key goes unless `id` is given."""

    id: str | None
    """Delete only this entry."""
    prefix: str | None
    """Also delete the keys that start with this."""


class HandoffParams(ActorOption):
    """For `handoff`. With `project`, another project's session is not found."""

    session: str
    project: NotRequired[str | None]


class ForgetParams(TypedDict, total=False):
    """For `forget`. Exactly one field besides `preview` names what to erase."""

    memory: MemoryId
    message: str
    session: str
    project: str
    actor: str
    text: MemoryText
    """A string, which is erased wherever it occurs."""
    excluded: bool
    """All that `[exclude]` in config.toml hides."""
    preview: bool
    """Only report what would be erased."""


class ExportParams(TypedDict, total=False):
    """For `export`."""

    cursor: str | None


class ImportParams(TypedDict):
    """For `import`. A message's session row must be earlier in the same call."""

    rows: list[dict[str, object]]
    forget: NotRequired[bool]
    """Let the rows' tombstones, which record what was forgotten, erase here too."""
    preview: NotRequired[bool]
    """Store and erase nothing."""


class InviteParams(TypedDict, total=False):
    """For `peers.invite`."""

    seconds: int
    """How long the invite can be used, at most 300."""


class JoinParams(TypedDict):
    """For `peers.join`."""

    invite: Annotated[str, FreeText(MAX_NAME_CHARS)]
    address: NotRequired[str | None]
    """Where the other machine is, if it cannot be discovered."""


class PeerParams(TypedDict):
    """A paired machine, by its name or id."""

    peer: str
    """Its name or id."""


class UpdatePeerParams(PeerParams, total=False):
    """For `peers.update`."""

    address: str | None
    """Where to try the peer first. Left out, the address that was set is dropped."""


class BackupParams(TypedDict, total=False):
    """For `backup` and `restore`."""

    path: str | None
    """The absolute path of a file or a folder. Left out, it is memd's own backup in the data folder."""
