"""Give a Strands agent memd as its memory store, and as a storage for its sessions. This needs the extra `strands`.

An actor is the person whom the agent talks to. A mark is a note in a message's metadata that names the actor and the
project. It lets the daemon tell whose a message is when it later reads the agent's session files.

The *speaker* is the actor to whom a conversation belongs, and `OWNER` is the machine's user. A *project* is a folder,
or a name that the caller chooses. A *relayed* prompt is one that another agent wrote. With `start`, the daemon is
started if it is not running. *url* and *token* name a memd on another machine, as `MEMD_URL` and `MEMD_TOKEN` do.
"""

import asyncio
import base64
import builtins
import re
import threading
import uuid
from collections import OrderedDict
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from datetime import UTC, datetime
from functools import partial, update_wrapper
from typing import Any, get_args

from strands import Agent
from strands.hooks import AfterInvocationEvent, AgentInitializedEvent, HookOrder, MessageAddedEvent
from strands.memory import (
    AddMessagesContext,
    ExtractionConfig,
    ExtractionTrigger,
    ExtractionTriggerContext,
    MemoryEntry,
    MemoryManager,
    MemoryMessageFilter,
    SearchOptions,
)
from strands.memory.extraction.types import MemoryContentBlockType
from strands.storage import Storage
from strands.tools import PythonAgentTool
from strands.types.content import Message
from strands.types.exceptions import StorageError
from strands.types.tools import AgentTool, ToolResult, ToolSpec, ToolUse

from memd.errors import Denied, Invalid, MemdError
from memd.protocol import OWNER, Entry
from memd.sdk.agent_memory import AgentMemory, Project, outcome_turn
from memd.sdk.entries import RawEntryStore
from memd.sdk.hook_events import truncate_middle
from memd.sdk.tools import SAVING_INSTRUCTIONS, TOOLS
from memd_plugins.strands_messages import MARK, mark_of, text_of
from memd_plugins.strands_turns import to_turns, unwrap_request

AGENT = "strands"
_TOOLS = ("read_session", "remember", "list_memories", "archive_memory")
_MAX_PROMPTS = 100  # How many recent prompts a store remembers the session of.
_CONVERSATION = "_memd_conversation"  # The attribute of an agent that holds its `_Conversation`.


_SESSION_KEY = re.compile(r"(?:.*/)?([^/]+)/scopes/.*")  # As in session/my-session-id/scopes/agent/...
_callers: ContextVar[tuple[threading.Event, ...]] = ContextVar("memd_callers", default=())
"""One event for each agent up the chain of calls, set while its model waits for tools. A tool inherits them."""


class MemdStore:
    """A store for `MemoryManager` and the harness. It recalls before each turn, and saves each turn as it ends.

    The model cannot choose *actor* or *project*. With *brief*, each turn also gets the actor's main memories and the
    last outcomes, whether or not they are relevant to the prompt. Without *writable*, nothing is saved and no tool can
    write. *shared* names other actors, such as a handbook, whose knowledge is recalled too and never written to.

    An agent's conversation belongs to one actor. Among stores of several actors, that is the actor of the writable
    store. With `shared=True` this store's own actor is the shared one, and is never taken for the speaker.
    """

    def __init__(
        self,
        actor: str = OWNER,
        project: Project = ...,
        *,
        brief: bool = True,
        writable: bool = True,
        shared: bool | str | Sequence[str] = False,
        name: str = "memd",
        start: bool = True,
        url: str | None = None,
        token: str | None = None,
    ) -> None:
        # Strands shows its agent only to a store that it takes for writable, and every agent's files need the mark.
        self.writable = True
        self.name = name
        self._saves = writable and shared is not True
        self._shared = shared is True
        self.description: str | None = (
            "Knowledge that all users share." if self._shared else "What the user said and decided in earlier sessions."
        )
        self.max_search_results: int | None = None
        # Strands' own write-back drops the messages' ids and may not finish, so the filter leaves it nothing to write.
        nothing = MemoryMessageFilter(exclude=list(get_args(MemoryContentBlockType)))
        self.extraction: ExtractionConfig | bool | None = ExtractionConfig(trigger=_EveryTurn(self), filter=nothing)
        others = () if isinstance(shared, bool) else shared or ()
        self._memory = AgentMemory(actor, project, shared=others, start=start, url=url, token=token)
        self._remote = self._memory.remote
        self._brief = brief
        self._toolbox = self._memory.toolbox()
        self._session = uuid.uuid4().hex
        self._session_by_prompt: OrderedDict[str, str] = OrderedDict()

    async def search(self, query: str, options: SearchOptions | None = None) -> list[MemoryEntry]:
        """Return the text that memd recalls for *query*, as one entry or none. A failure is only logged."""
        session = self._session_by_prompt.get(query.strip())
        params = self._memory.recall_params | {
            "query": truncate_middle(unwrap_request(query)),
            "session": session,
            "brief": self._brief and bool(session),
        }
        if self._shared:
            params["shared"] = [self._remote.actor]
        found = await asyncio.to_thread(self._remote.try_call, "context", **params)
        return [MemoryEntry(content=found["text"])] if found and found["text"] else []

    async def add(self, content: str, metadata: dict[str, Any] | None = None) -> None:
        """Save a memory as the agent's. *metadata* can give its `kind`."""
        if not self._saves:
            raise Denied("Nothing was saved: this store only recalls.")
        await asyncio.to_thread(self._toolbox.run, "remember", {"text": content, "kind": (metadata or {}).get("kind")})

    async def add_messages(self, messages: list[Message], context: AddMessagesContext | None = None) -> None:
        """Save messages as turns of this store's own session, unless the store only recalls."""
        if not self._saves:
            return
        if turns := to_turns((message, datetime.now(UTC)) for message in messages):
            params = {"agent": AGENT, "session": self._session, "messages": turns, "scripted": True, "copy": True}
            await asyncio.to_thread(partial(self._remote.call, "turns.save", **params, **self._memory.scope))

    async def initialize(self) -> None:
        """Do nothing. Strands calls this, but the daemon is started on first use."""

    def get_tools(self) -> list[AgentTool]:
        """Return the tools with which the model reads memories and sessions and, if the store is writable, writes."""

        def run(name: str, use: ToolUse, **_: object) -> ToolResult:
            try:
                text = self._toolbox.run(name, use["input"] or {})
            except MemdError as error:
                return ToolResult(toolUseId=use["toolUseId"], status="error", content=[{"text": str(error)}])
            return ToolResult(toolUseId=use["toolUseId"], status="success", content=[{"text": text}])

        tools: list[AgentTool] = []
        for name in _TOOLS:
            if (not self._saves and not TOOLS[name].read_only) or (self._shared and name == "read_session"):
                continue
            description = SAVING_INSTRUCTIONS if name == "remember" else TOOLS[name].description
            spec = ToolSpec(
                name=f"{self.name}_{name}", description=description, inputSchema={"json": self._toolbox.schema(name)}
            )
            tools.append(PythonAgentTool(spec["name"], spec, update_wrapper(partial(run, name), run)))
        return tools

    def _expect_search(self, prompt: str, session: str) -> None:
        """Note the session that is about to search for *prompt*, since Strands passes only the text."""
        self._session_by_prompt[prompt] = session
        while len(self._session_by_prompt) > _MAX_PROMPTS:
            self._session_by_prompt.popitem(last=False)


class _EveryTurn(ExtractionTrigger):
    """A trigger that fires after every turn. Being attached is the one way in which a store learns of its agent."""

    name = "memd"

    def __init__(self, store: MemdStore) -> None:
        self._store = store

    def attach(self, context: ExtractionTriggerContext) -> None:
        """Add the store to the conversation of the agent in *context*."""
        attributes = vars(context.agent)  # A store may serve many agents, so each agent holds its own conversation.
        if _CONVERSATION not in attributes:
            attributes[_CONVERSATION] = _Conversation(context.agent)
        attributes[_CONVERSATION].join(self._store, context.fire)


class _Conversation:
    """Marks and saves the messages of one agent, on behalf of all its stores."""

    def __init__(self, agent: Agent) -> None:
        self._stores: list[MemdStore] = []
        self._flushes: list[Callable[..., None]] = []
        self._added: list[tuple[Message, datetime]] = []
        self._awaiting_tools = threading.Event()
        # A session manager writes and restores between the first two, when every store has joined.
        agent.add_hook(self._mark_initial, AgentInitializedEvent, order=HookOrder.SDK_FIRST)
        agent.add_hook(self._mark_restored, AgentInitializedEvent, order=HookOrder.SDK_LAST)
        agent.add_hook(self._mark_added, MessageAddedEvent, order=HookOrder.SDK_FIRST)
        agent.add_hook(self._save, AfterInvocationEvent)

    def join(self, store: MemdStore, flush: Callable[..., None]) -> None:
        """Add a store, with the function that tells its manager that a turn has ended."""
        self._stores.append(store)
        self._flushes.append(flush)

    def writable_stores(self) -> list[MemdStore]:
        """Return the stores that the conversation is saved to."""
        return [store for store in self._stores if store._saves]

    def _speaker(self) -> dict[str, Any]:
        """Return the actor and project that the conversation belongs to, or nothing if every store is shared."""
        personal = [store for store in self._stores if not store._shared]
        claiming = [store for store in personal if store._saves] or personal
        actors = list(dict.fromkeys(store._remote.actor for store in claiming))
        if clash := [actor for store in self._stores for actor in store._memory.shared if actor in actors]:
            raise Invalid(f"{clash[0]!r} is shared, and so cannot be the actor whom the agent talks to.")
        if len(actors) > 1:
            raise Invalid(
                f"This agent has stores of {' and '.join(map(repr, actors))}, and memd cannot tell who is speaking. "
                "Nothing was saved. Give shared=True to each MemdStore that is not the speaker's."
            )
        return claiming[0]._memory.scope if claiming else {}

    def _mark_initial(self, event: AgentInitializedEvent[Any]) -> None:
        """Mark the messages that the agent was built with. They are copied, since other agents may share them."""
        if speaker := self._speaker():
            event.agent.messages[:] = [_with_mark(message, speaker) for message in event.agent.messages]
            event.agent.state.set(MARK, speaker)

    def _mark_restored(self, event: AgentInitializedEvent[Any] | MessageAddedEvent[Any]) -> None:
        """Reassign to the speaker any message with another store's mark. A snapshot's first mark decides its actor."""
        speaker = self._speaker()
        if not speaker:
            return
        others = {store._remote.actor for store in self._stores} - {speaker["actor"]}
        messages = event.agent.messages
        for position, message in enumerate(messages):
            if (mark_of(message) or {}).get("actor") in others:
                messages[position] = _with_mark(message, speaker)
        event.agent.state.set(MARK, speaker)

    def _mark_added(self, event: MessageAddedEvent[Any]) -> None:
        """Mark the message before a session manager writes it, or its file would be read as the owner's."""
        self._awaiting_tools.clear()
        message = event.message
        mark = self._speaker()
        text = text_of(message).strip() if message["role"] == "user" else ""
        if text:
            if _is_relayed(event):
                mark["relayed"] = True
            for store in self._stores:
                store._expect_search(text, event.agent.session_id)
        elif self._added:
            prompt, _ = self._added[0]
            if not (mark_of(prompt) or {}).get("relayed"):
                mark["prompt"] = prompt.get("tracking_id")  # A Swarm's file has the task, but not its id.
        if any("toolUse" in block for block in message["content"]):
            self._awaiting_tools = threading.Event()
            self._awaiting_tools.set()
            _callers.set((*(caller for caller in _callers.get() if caller.is_set()), self._awaiting_tools))
        if "actor" in mark:
            message.setdefault("metadata", {}).setdefault("custom", {})[MARK] = mark
        self._mark_restored(event)  # A snapshot can be loaded at any time.
        self._added.append((message, datetime.now(UTC)))

    async def _save(self, event: AfterInvocationEvent) -> None:
        """Save the turn. The texts are read only now, after any guardrail has replaced them."""
        self._awaiting_tools.clear()
        turns = to_turns(self._added)
        self._added.clear()
        for store in self.writable_stores():
            # The same messages from a session file replace these copies, so that a search finds each only once.
            await asyncio.to_thread(store._memory.save, AGENT, event.agent.session_id, turns, copy=True)
        for flush in self._flushes:
            flush(event.invocation_context)  # That lets the manager drop its own copies.


def memory(actor: str = OWNER, project: Project = ..., **options: Any) -> MemoryManager:
    """Return a manager with a `MemdStore`, for `Agent(memory_manager=...)` or strands-compose's `plugins`."""
    return MemoryManager(stores=[MemdStore(actor, project, **options)])


def save_outcome(agent: Agent, text: str) -> None:
    """Write back how an agent's run ended. Later runs get *text* as the agent's, with the other outcomes.

    It is saved as the turns are: if memd is away, that is logged and tried again later.
    """
    conversation: _Conversation | None = vars(agent).get(_CONVERSATION)
    if not conversation or not conversation.writable_stores():
        raise Denied("Nothing was saved: this agent has no writable MemdStore.")
    for store in conversation.writable_stores():
        store._memory.save(AGENT, agent.session_id, [outcome_turn(text)])


class MemdStorage(Storage):
    """Holds a `SnapshotSessionManager`'s data as it is, and makes its messages searchable. Keys are an actor's own.

    *space* is a namespace for the keys. With no *actor*, they are the owner's, and nobody is known to have spoken.
    """

    def __init__(
        self,
        actor: str | None = None,
        project: Project = ...,
        *,
        space: str = "default",
        start: bool = True,
        url: str | None = None,
        token: str | None = None,
    ) -> None:
        remote = AgentMemory(OWNER if actor is None else actor, project, start=start, url=url, token=token).remote
        self._entries = RawEntryStore(remote, AGENT, space, named=actor is not None)

    async def write(self, key: str, data: bytes) -> None:
        """Store *data* under *key*, in place of what was there."""
        is_plain = data.isascii()  # Other text would grow threefold in a request, and base64 grows by a third.
        entry = Entry(data=data.decode() if is_plain else base64.b64encode(data).decode(), base64=not is_plain)
        found = _SESSION_KEY.fullmatch(key)
        session = found[1] if found else None
        await _call_storage(partial(self._entries.put, _normalize_key(key), [entry], session, replace=True))

    async def read(self, key: str) -> bytes | None:
        """Return the data under *key*, or None."""
        for entry in await _call_storage(partial(self._entries.get, _normalize_key(key))):
            return base64.b64decode(entry["data"]) if entry.get("base64") else str(entry["data"]).encode()
        return None

    async def delete(self, key: str) -> None:
        """Delete the data under *key*. Its messages stay searchable until they are forgotten."""
        await _call_storage(partial(self._entries.delete, _normalize_key(key)))

    async def list(self, query: str = "") -> builtins.list[str]:
        """Return the keys that start with *query*, sorted."""
        return sorted(await _call_storage(partial(self._entries.keys, re.sub("/+", "/", query).lstrip("/"))))


async def _call_storage(call: partial[Any]) -> Any:
    """Run a call in a thread, and raise its failure as the error that Strands expects of a storage."""
    try:
        return await asyncio.to_thread(call)
    except MemdError as error:
        raise StorageError(f"memd: {error}") from error


def _normalize_key(key: str) -> str:
    tidy = re.sub("/+", "/", key).strip("/")
    if not tidy or ".." in tidy.split("/") or "\\" in key:
        raise StorageError(f"{key!r} is not a storage key: it is empty, or holds a backslash or '..'.")
    return tidy


def _is_relayed(event: MessageAddedEvent[Any]) -> bool:
    """Whether a model has had a turn in this run already, as a caller or an earlier node, and so wrote the prompt."""
    run = event.invocation_context  # An agent shares it with its caller, unless it was given limits of its own.
    taken = any(context and context.usage["turns_taken"] for context in (run, getattr(run, "_parent", None)))
    return taken or any(caller.is_set() for caller in _callers.get())


def _with_mark(message: Message, scope: dict[str, Any]) -> Message:
    """Return a copy of *message* whose mark names the actor and project in *scope*."""
    metadata = message.get("metadata", {})
    custom = {**metadata.get("custom", {}), MARK: (mark_of(message) or {}) | scope}
    return {**message, "metadata": {**metadata, "custom": custom}}
