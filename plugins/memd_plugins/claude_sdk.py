"""Give a program on the Claude Agent SDK memd's recall, tools and session store. This needs the extra `claude`.

An actor is the person whom the agent talks to. Each actor's sessions and memories are kept apart from the others'. The
*owner* is the machine's user. A *claim* is a file that records which actor a session belongs to: see `memd.claims`.
"""

import json
import os
import uuid
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any, cast
from urllib.parse import unquote

from anyio import to_thread
from claude_agent_sdk import ClaudeAgentOptions, HookMatcher, create_sdk_mcp_server, fold_session_summary, tool
from claude_agent_sdk.types import (
    HookContext,
    HookEvent,
    HookInput,
    HookJSONOutput,
    McpServerConfig,
    SessionKey,
    SessionListSubkeysKey,
    SessionStoreEntry,
    SessionStoreListEntry,
    SessionSummaryEntry,
)

from memd import claims
from memd.errors import Invalid, MemdError
from memd.protocol import OWNER, Entry
from memd.sdk import hook_events, runners
from memd.sdk.agent_memory import AgentMemory, Project, Turn, call_turn, outcome_turn, result_turn
from memd.sdk.entries import RawEntryStore
from memd.sdk.remote import Remote
from memd.sdk.tools import SAVING_INSTRUCTIONS, TOOLS, Toolbox

AGENT = "claude"
_TOOLS = ("search", "read_session", "remember", "list_memories", "archive_memory")
_EVENTS: tuple[HookEvent, ...] = ("UserPromptSubmit", "PreCompact")
_SPOKEN_EVENTS: tuple[HookEvent, ...] = ("UserPromptSubmit", "PostToolUse", "PostToolUseFailure", "Stop")
_PROJECTS = ".claude/projects/"
_UUID_CHARS = 36
_SUFFIX = ".jsonl"


def with_memory(
    options: ClaudeAgentOptions | None = None,
    *,
    actor: str,
    project: Project = ...,
    shared: str | Sequence[str] = (),
    store: bool = False,
    start: bool = True,
    url: str | None = None,
    token: str | None = None,
) -> ClaudeAgentOptions:
    """Return a copy of *options* whose sessions are *actor*'s: they get that person's recall and tools, and no other's.

    Args:
        project: A folder, a label, or None for all of the actor's. For the owner, and if `options.cwd` is in a git
            repository, the default is the folder's project. Otherwise it is None.
        shared: Other actors, such as a handbook, whose knowledge is recalled too and never written to.
        store: Whether the sessions are also kept in a `MemdSessionStore`.
        start: Whether the daemon is started if it is not running.
        url, token: They name a memd on another machine, as `MEMD_URL` and `MEMD_TOKEN` do.
    """
    options = options or ClaudeAgentOptions()
    folder = os.path.abspath(options.cwd or ".")
    if project is ... and options.cwd and _is_in_repository(folder):
        project = folder
    memory = AgentMemory(actor, project, shared=shared, folder=folder, start=start, url=url, token=token)
    remote = memory.remote
    _check_options(options, remote, store=store)
    recall = partial(_hook, _Run(memory))
    hooks = dict(options.hooks or {})
    for event in _EVENTS:
        hooks[event] = [*hooks.get(event, []), HookMatcher(hooks=[recall])]
    if remote.url and not store and not isinstance(options.session_store, MemdSessionStore):
        for event in _SPOKEN_EVENTS:  # That memd cannot read the transcript, and no store sends it.
            hooks[event] = [*hooks.get(event, []), HookMatcher(hooks=[partial(_send_turns, memory)])]
    session_store = options.session_store
    if store:
        session_store = MemdSessionStore(actor, project=remote.project, start=start, url=url, token=token)
    return replace(
        options,
        hooks=hooks,
        # Under this name it also takes the place of the owner's server, if `memd connect` has installed one.
        mcp_servers={**_configured_servers(options), "memd": _tool_server(memory.toolbox())},
        allowed_tools=[*options.allowed_tools, *(f"mcp__memd__{name}" for name in _TOOLS)],
        # If `memd connect` has installed the hook too, it then only claims the session, and recalls nothing.
        env={**options.env, "MEMD_ACTOR": remote.actor, "MEMD_HOOK": "off"},
        session_store=session_store,
    )


async def save_outcome(options: ClaudeAgentOptions, text: str, *, session: str | None = None) -> None:
    """Write back how a run ended. Later runs get *text* as the agent's, with the other outcomes.

    *options* are those that `with_memory` returned. *session* is by default the last one that was prompted with them.
    If memd is away, that is logged and tried again later.
    """
    run = _run_of(options)
    if not run:
        raise Invalid("Nothing was saved: give save_outcome the options that with_memory returned.")
    memory = run.memory
    session = session or run.session or str(uuid.uuid4())
    turns = [outcome_turn(text)]
    if not await to_thread.run_sync(_claim, memory, session):
        raise Invalid(f"Session {session} is another actor's.")
    # Here the session keeps the folder that its transcript gives, and the claim has its project.
    place = {} if memory.remote.url else {"project": memory.folder}
    await to_thread.run_sync(partial(memory.save, AGENT, session, turns, **place))


@dataclass
class _Run:
    """What the hooks of one call of `with_memory` share."""

    memory: AgentMemory
    session: str | None = None
    """The session that was last prompted."""


class MemdSessionStore:
    """Keeps an actor's transcripts as they are, and makes their turns searchable. It fails as `RawEntryStore` does.

    *space* is a namespace that keeps one application's transcripts apart from another's. *project* is where a memd on
    another machine files the turns. Here, `with_memory` decides that.
    """

    def __init__(
        self,
        actor: str,
        *,
        space: str = "default",
        project: str | None = None,
        start: bool = True,
        url: str | None = None,
        token: str | None = None,
    ) -> None:
        self._remote = Remote(actor, project, start=start, url=url, token=token)
        self._entries = RawEntryStore(self._remote, AGENT, space)
        self._begun_in: dict[str, str] = {}
        """By session, the project's key that it is kept under, for those that began in another runner's folder."""

    async def append(self, key: SessionKey, entries: list[SessionStoreEntry]) -> None:
        """Add entries to a session's transcript, and claim the session for this store's actor."""

        def put() -> None:
            hook_events.claim_session(
                runners.paths_for_claims(self._remote.url),
                {"agent": AGENT, "session": key["session_id"], "actor": self._remote.actor},
            )
            lines = [Entry(id=entry.get("uuid"), data=json.dumps(entry)) for entry in entries]
            folders = [str(entry.get("cwd")) for entry in entries if self._remote.url and entry.get("cwd")]
            self._entries.put(
                self._stem(key) + _SUFFIX,
                lines,
                key["session_id"],
                project=self._remote.project or next(iter(folders), None),
            )

        await to_thread.run_sync(put)

    async def load(self, key: SessionKey) -> list[SessionStoreEntry] | None:
        """Return a session's transcript, or None if there is none."""
        found = await to_thread.run_sync(self._entries.get, self._stem(key) + _SUFFIX)
        if not found and self._remote.url and await self._find_elsewhere(key["session_id"]):
            found = await to_thread.run_sync(self._entries.get, self._stem(key) + _SUFFIX)
        return _relink([json.loads(entry["data"]) for entry in found]) or None

    async def list_sessions(self, project_key: str) -> list[SessionStoreListEntry]:
        """Return a project's sessions, without those of subagents."""
        found = await self._list_under(_project_prefix(project_key))
        return [SessionStoreListEntry(session_id=name, mtime=time) for name, time in found.items() if "/" not in name]

    async def list_session_summaries(self, project_key: str) -> list[SessionSummaryEntry]:
        """Return a summary of each of a project's sessions.

        They are computed each time, since a stored summary would hold text that `memd forget` could not trace.
        """
        summaries = []
        for session in await self.list_sessions(project_key):
            key = SessionKey(project_key=project_key, session_id=session["session_id"])
            summary = fold_session_summary(None, key, await self.load(key) or [])
            summary["mtime"] = session["mtime"]
            summaries.append(summary)
        return summaries

    async def delete(self, key: SessionKey) -> None:
        """Delete a transcript, with those of its subagents.

        What was said stays searchable, as when a transcript file is deleted. `memd forget` erases that too.
        """
        subagents_prefix = None if key.get("subpath") else f"{self._stem(key)}/"
        await to_thread.run_sync(self._entries.delete, self._stem(key) + _SUFFIX, subagents_prefix)

    async def list_subkeys(self, key: SessionListSubkeysKey) -> list[str]:
        """Return the subpaths of a session's further transcripts, such as those of its subagents."""
        main = SessionKey(project_key=key["project_key"], session_id=key["session_id"])
        return list(await self._list_under(f"{self._stem(main)}/"))

    async def _find_elsewhere(self, session: str) -> bool:
        """Look for a session under the other projects' keys, since the SDK makes those of each runner's own folder."""
        if len(session) != _UUID_CHARS:  # Only a UUID is sure to mean the same session there.
            return False
        for name in await self._list_under(_PROJECTS):
            project_key, _, rest = name.partition("/")
            if rest == session:
                self._begun_in[session] = unquote(project_key)
        return session in self._begun_in

    def _stem(self, key: SessionKey) -> str:
        """Return a transcript's key, less its suffix."""
        project_key = self._begun_in.get(key["session_id"], key["project_key"])
        return _project_prefix(project_key) + "/".join(filter(None, (key["session_id"], key.get("subpath"))))

    async def _list_under(self, prefix: str) -> dict[str, int]:
        """Return the transcripts under *prefix* by name, each with its last write in milliseconds."""
        found = await to_thread.run_sync(self._entries.keys, prefix)
        return {
            key[len(prefix) : -len(_SUFFIX)]: int(datetime.fromisoformat(time).timestamp() * 1000)
            for key, time in found.items()
        }


def _relink(entries: list[Any]) -> list[Any]:
    """Point each entry whose parent is missing at the entry before it.

    memd stores nothing while it is paused or in an excluded folder. The SDK follows `parentUuid`, and would lose all
    that came before such a gap.
    """
    known = {entry.get("uuid") for entry in entries}
    previous = None
    for entry in entries:
        if previous and entry.get("parentUuid") and entry["parentUuid"] not in known:
            entry["parentUuid"] = previous
        if "parentUuid" in entry and not entry.get("isSidechain"):
            previous = entry.get("uuid")
    return entries


def _project_prefix(project_key: str) -> str:
    """Return the start of a project's keys. They mimic transcripts' paths, so the daemon knows their format."""
    return f"{_PROJECTS}{project_key.replace('%', '%25').replace('/', '%2F')}/"


def _check_options(options: ClaudeAgentOptions, remote: Remote, *, store: bool) -> None:
    """Refuse options under which one actor's words could reach another."""
    actor = remote.actor
    if _run_of(options):
        raise Invalid("These options have been through with_memory already. Give it the original ones.")
    if store and options.session_store:
        raise Invalid("These options already have a session_store.")
    if isinstance(options.session_store, MemdSessionStore) and options.session_store._remote.actor != actor:
        raise Invalid("The session_store of these options is another actor's.")
    has_own_store = store or isinstance(options.session_store, MemdSessionStore)
    if options.continue_conversation and not has_own_store and actor != OWNER:
        raise Invalid("continue_conversation takes the latest session of anyone. Give resume=, or store=True.")
    if options.resume and not claims.is_open_to(
        runners.paths_for_claims(remote.url).claims, AGENT, options.resume, actor
    ):
        raise Invalid(f"Session {options.resume} is another actor's.")


def _is_in_repository(folder: str) -> bool:
    """Whether a folder is in a git repository, other than one that makes up the whole home folder."""
    return any((above / ".git").exists() for above in (Path(folder), *Path(folder).parents) if above != Path.home())


def _run_of(options: ClaudeAgentOptions) -> _Run | None:
    """Return what `with_memory` has left in options that have been through it."""
    for matchers in (options.hooks or {}).values():
        for matcher in matchers:
            for hook in matcher.hooks:
                if isinstance(hook, partial) and hook.func is _hook:
                    return cast(_Run, hook.args[0])
    return None


async def _hook(run: _Run, event: HookInput, _: str | None, __: HookContext) -> HookJSONOutput:
    run.session = event["session_id"]
    return cast(HookJSONOutput, await to_thread.run_sync(_recall, run.memory, event))


async def _send_turns(memory: AgentMemory, event: HookInput, _: str | None, __: HookContext) -> HookJSONOutput:
    """Save the prompt, the tool call or the reply in an event, unless the session is another actor's."""
    turns = _turns_in(cast(dict[str, Any], event))
    folder = runners.paths_for_claims(memory.remote.url).claims
    if turns and claims.is_open_to(folder, AGENT, event["session_id"], memory.remote.actor):
        await to_thread.run_sync(memory.save, AGENT, event["session_id"], turns)
    return {}


def _turns_in(event: dict[str, Any]) -> list[Turn]:
    call = event.get("tool_use_id")
    if not call or event.get("agent_id"):
        params = runners.turn_params(AGENT, event, None)
        return params["messages"] if params else []
    output = event.get("error") or event.get("tool_response", "")
    return [
        call_turn(event["tool_name"], event.get("tool_input"), call) | {"native_id": call},
        result_turn(output, call, failed="error" in event) | {"native_id": f"{call}#result"},
    ]


def _claim(memory: AgentMemory, session: str) -> bool:
    """Claim a session for the actor and the project, and return False if it is another actor's."""
    remote = memory.remote
    paths = runners.paths_for_claims(remote.url)
    if remote.project != memory.folder and claims.is_open_to(paths.claims, AGENT, session, remote.actor):
        paths.prepare()
        claims.set_project(paths.claims, AGENT, session, remote.project)  # First, since a claim is acted on at once.
    return hook_events.claim_session(paths, {"agent": AGENT, "session": session, "actor": remote.actor})


def _recall(memory: AgentMemory, event: HookInput) -> dict[str, Any]:
    """Return the hook's reply to an event: recalled text, nothing, or a refusal of another actor's session."""
    remote = memory.remote
    try:
        if not _claim(memory, event["session_id"]):
            return {"decision": "block", "reason": "memd: This session is another actor's."}
    except (MemdError, OSError) as error:
        remote.warn(error)
    params = hook_events.offer_params(AGENT, event, remote.actor) | memory.recall_params
    offer = remote.try_call("recall.offer", **params)
    if not offer or not offer["text"]:
        return {}
    reply = hook_events.dialect_of(AGENT).reply(event, offer["text"])
    if reply:
        remote.try_call("recall.confirm", offer=offer["offer"])
    return reply or {}


def _tool_server(toolbox: Toolbox) -> McpServerConfig:
    """Return an in-process MCP server with memd's tools."""

    async def run(name: str, arguments: dict[str, Any]) -> dict[str, Any]:
        try:
            text = await to_thread.run_sync(toolbox.run, name, arguments)
        except MemdError as error:
            return {"content": [{"type": "text", "text": str(error)}], "is_error": True}
        return {"content": [{"type": "text", "text": text}], "is_error": False}

    descriptions = {name: SAVING_INSTRUCTIONS if name == "remember" else TOOLS[name].description for name in _TOOLS}
    tools = [tool(name, descriptions[name], toolbox.schema(name))(partial(run, name)) for name in _TOOLS]
    return cast(McpServerConfig, {**create_sdk_mcp_server("memd", tools=tools), "alwaysLoad": True})


def _configured_servers(options: ClaudeAgentOptions) -> dict[str, McpServerConfig]:
    """Return the MCP servers that *options* give as a dict, as JSON text or as a file's path."""
    given = options.mcp_servers
    if isinstance(given, dict):
        return given
    try:
        if str(given).lstrip().startswith("{"):
            config = json.loads(str(given))
        else:
            with open(os.path.join(options.cwd or ".", given), "rb") as file:
                config = json.load(file)
        return dict(config["mcpServers"])
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise Invalid(f"Cannot add to the MCP servers in {str(given)[:80]!r}: {error!r}") from None
