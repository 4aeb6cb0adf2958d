"""memd inside a Strands agent: a memory store, and a storage for sessions. It needs the extra `strands`."""

import asyncio
import base64
import builtins
import os
import re
import threading
import uuid
from collections import OrderedDict
from contextvars import ContextVar
from datetime import UTC, datetime
from functools import partial, update_wrapper
from typing import Any, get_args

from strands.hooks import AfterInvocationEvent, HookOrder, MessageAddedEvent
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

from memd.adapter import OWNER, Remote, Shelf
from memd.errors import Denied, MemdError
from memd.hooks import gist
from memd.protocol import Entry
from memd.tools import SAVING, TOOLS, Toolbox
from memd_plugins.strands_messages import MARK, mark_of, text_of

AGENT = "strands"
_TOOLS = ("remember", "list_memories", "archive_memory")
_MOST_PROMPTS = 100
_SWARM_PROMPT = re.compile(
    r"Context:\n(?>(?:Handoff Message: (?P<handoff>.*?)\n\n)?User Request: )(?>(?P<request>.*?)\n\n"
    r"(?=Previous agents who worked|Shared knowledge from|Other agents available|You have access to swarm))"
    r".*consider the task complete\.\s*(?P<rest>.*)",
    re.DOTALL,
)
_SESSION_KEY = re.compile(r"(?:.*/)?([^/]+)/scopes/.*")
_callers: ContextVar[tuple[threading.Event, ...]] = ContextVar("memd_callers", default=())
"""A tool inherits this from its agent. Each is set while a model waits for its tools."""


class MemdStore:
    """A store for `MemoryManager` and the harness. It recalls before each turn, and saves each turn as it ends.

    The model cannot choose *actor* or *project*. With *brief*, each turn also gets the actor's main memories, whether
    or not they bear on the prompt. Without *writable*, nothing is saved and no tool can write.
    """

    def __init__(
        self,
        actor: str = OWNER,
        project: str | os.PathLike[str] | None = ".",
        *,
        brief: bool = True,
        writable: bool = True,
        name: str = "memd",
        start: bool = True,
    ) -> None:
        # Strands shows its agent only to a store that it takes for writable, and every agent's files need the mark.
        self.name, self.writable, self._saves = name, True, writable
        self.description: str | None = "What the user said and decided in earlier sessions."
        self.max_search_results: int | None = None
        # Strands' own write-back drops the messages' ids and may not finish, so the filter leaves it nothing to write.
        nothing = MemoryMessageFilter(exclude=list(get_args(MemoryContentBlockType)))
        self.extraction: ExtractionConfig | bool | None = ExtractionConfig(trigger=_EveryTurn(self), filter=nothing)
        self._remote, self._brief = Remote(actor, project, start=start), brief
        self._toolbox = Toolbox(self._remote, confined=True)
        self._session = uuid.uuid4().hex
        self._asking: OrderedDict[str, str] = OrderedDict()

    async def search(self, query: str, options: SearchOptions | None = None) -> list[MemoryEntry]:
        """Return one entry, the recall envelope, or none. If memd cannot be reached, warn once and return none."""
        session = self._asking.get(query.strip())
        params = {"query": gist(_request(query)), "session": session, "brief": self._brief and bool(session)}
        found = await asyncio.to_thread(self._remote.quietly, "context", **params, **self._scope)
        return [MemoryEntry(content=found["text"])] if found and found["text"] else []

    async def add(self, content: str, metadata: dict[str, Any] | None = None) -> None:
        """Save a memory as the agent's. *metadata* can give its `kind`."""
        if not self._saves:
            raise Denied("Nothing was saved: this store only recalls.")
        await asyncio.to_thread(self._toolbox.run, "remember", {"text": content, "kind": (metadata or {}).get("kind")})

    async def add_messages(self, messages: list[Message], context: AddMessagesContext | None = None) -> None:
        if self._saves and (turns := [turn for each in messages if (turn := _turn(each, datetime.now(UTC)))]):
            await asyncio.to_thread(self._remote.call, "turns.save", **self._saving(self._session, turns))

    async def initialize(self) -> None:
        pass

    def get_tools(self) -> list[AgentTool]:
        def run(name: str, use: ToolUse, **_: object) -> ToolResult:
            try:
                text = self._toolbox.run(name, use["input"] or {})
            except MemdError as error:
                return ToolResult(toolUseId=use["toolUseId"], status="error", content=[{"text": str(error)}])
            return ToolResult(toolUseId=use["toolUseId"], status="success", content=[{"text": text}])

        tools: list[AgentTool] = []
        for name in filter(lambda name: self._saves or TOOLS[name].reads, _TOOLS):
            about = SAVING if name == "remember" else TOOLS[name].description
            spec = ToolSpec(
                name=f"{self.name}_{name}", description=about, inputSchema={"json": self._toolbox.schema(name)}
            )
            tools.append(PythonAgentTool(spec["name"], spec, update_wrapper(partial(run, name), run)))
        return tools

    @property
    def _scope(self) -> dict[str, Any]:
        return {"actor": self._remote.actor, "project": self._remote.project}

    def _saving(self, session: str, turns: list[dict[str, Any]]) -> dict[str, Any]:
        """A copy gives way to the same message from a session file, which is then one hit."""
        return {"session": session, "messages": turns, "agent": AGENT, "scripted": True, "copy": True, **self._scope}


class _EveryTurn(ExtractionTrigger):
    """The one way in which a store gets hold of its agent."""

    name = "memd"

    def __init__(self, store: MemdStore) -> None:
        self._store = store

    def attach(self, context: ExtractionTriggerContext) -> None:
        store, agent, added = self._store, context.agent, list[tuple[Message, datetime]]()
        calling = threading.Event()
        # A session manager is about to write the messages that the agent was given, which other agents may share.
        agent.messages[:] = [_marked(message, store._scope) for message in agent.messages]
        agent.state.set(MARK, store._scope)

        def note(event: MessageAddedEvent[Any]) -> None:
            """Mark the message before a session manager writes it, or its file would be read as the owner's."""
            nonlocal calling
            calling.clear()
            message, mark = event.message, dict(store._scope)
            if message["role"] == "user" and (text := text_of(message).strip()):
                mark |= {"relayed": True} if _is_relayed(event) else {}
                store._asking[text] = agent.session_id
                while len(store._asking) > _MOST_PROMPTS:
                    store._asking.popitem(last=False)
            elif added and not (mark_of(added[0][0]) or {}).get("relayed"):
                mark["prompt"] = added[0][0].get("tracking_id")  # A Swarm's file has the task, but not its id.
            if any("toolUse" in block for block in message["content"]):
                (calling := threading.Event()).set()
                _callers.set((*(each for each in _callers.get() if each.is_set()), calling))
            message.setdefault("metadata", {}).setdefault("custom", {})[MARK] = mark
            agent.state.set(MARK, store._scope)
            added.append((message, datetime.now(UTC)))

        async def save(event: AfterInvocationEvent) -> None:
            """The texts are read only now, after any guardrail has replaced them."""
            calling.clear()
            turns = [turn for message, time in added if (turn := _turn(message, time))]
            added.clear()
            if store._saves:
                params = store._saving(agent.session_id, turns) if turns else None
                await asyncio.to_thread(store._remote.save_turns, params)
            context.fire(event.invocation_context)  # That lets the manager drop its own copies.

        agent.add_hook(note, MessageAddedEvent, order=HookOrder.SDK_FIRST)
        agent.add_hook(save, AfterInvocationEvent)


def memory(actor: str = OWNER, project: str | os.PathLike[str] | None = ".", **options: Any) -> MemoryManager:
    """Return a manager with a `MemdStore`, for `Agent(memory_manager=...)` or strands-compose's `plugins`."""
    return MemoryManager(stores=[MemdStore(actor, project, **options)])


class MemdStorage(Storage):
    """Holds a `SnapshotSessionManager`'s data as it is, and makes its messages searchable. Keys are an actor's own."""

    def __init__(
        self,
        actor: str = OWNER,
        project: str | os.PathLike[str] | None = ".",
        *,
        space: str = "default",
        start: bool = True,
    ) -> None:
        self._shelf = Shelf(Remote(actor, project, start=start), AGENT, space)

    async def write(self, key: str, data: bytes) -> None:
        is_plain = data.isascii()  # Other text would grow threefold in a request, and base64 grows by a third.
        entry = Entry(data=data.decode() if is_plain else base64.b64encode(data).decode(), base64=not is_plain)
        session = found[1] if (found := _SESSION_KEY.fullmatch(key)) else None
        await _stored(partial(self._shelf.put, _key(key), [entry], session, replace=True))

    async def read(self, key: str) -> bytes | None:
        for entry in await _stored(partial(self._shelf.get, _key(key))):
            return base64.b64decode(entry["data"]) if entry.get("base64") else str(entry["data"]).encode()
        return None

    async def delete(self, key: str) -> None:
        await _stored(partial(self._shelf.delete, _key(key)))

    async def list(self, query: str = "") -> builtins.list[str]:
        return sorted(await _stored(partial(self._shelf.keys, re.sub("/+", "/", query).lstrip("/"))))


async def _stored(call: partial[Any]) -> Any:
    try:
        return await asyncio.to_thread(call)
    except MemdError as error:
        raise StorageError(f"memd: {error}") from error


def _key(key: str) -> str:
    if not (tidy := re.sub("/+", "/", key).strip("/")) or ".." in tidy.split("/") or "\\" in key:
        raise StorageError(f"{key!r} is not a storage key: it is empty, or holds a backslash or '..'.")
    return tidy


def _is_relayed(event: MessageAddedEvent[Any]) -> bool:
    """Whether a model has had a turn in this run already, as a caller or an earlier node, and so wrote the prompt."""
    run = event.invocation_context  # An agent shares it with its caller, unless it was given limits of its own.
    taken = any(each and each.usage["turns_taken"] for each in (run, getattr(run, "_parent", None)))
    return taken or any(each.is_set() for each in _callers.get())


def _marked(message: Message, scope: dict[str, Any]) -> Message:
    metadata = message.get("metadata", {})
    custom = {**metadata.get("custom", {}), MARK: (mark_of(message) or {}) | scope}
    return {**message, "metadata": {**metadata, "custom": custom}}


def _request(prompt: str) -> str:
    """A Swarm wraps the task in instructions of its own."""
    return (found["rest"] or found["request"]) if (found := _SWARM_PROMPT.fullmatch(prompt)) else prompt


def _turn(message: Message, time: datetime) -> dict[str, Any] | None:
    role, text = str(message["role"]), text_of(message)
    if role == "user" and (mark_of(message) or {}).get("relayed"):
        role, text = "other", (found["handoff"] or "") if (found := _SWARM_PROMPT.fullmatch(text)) else text
    elif role == "user":
        text = _request(text)
    return (
        {"role": role, "text": text, "time": time.isoformat(), "native_id": message.get("tracking_id")}
        if text.strip()
        else None
    )
