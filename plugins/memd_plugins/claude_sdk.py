"""Give a program on the Claude Agent SDK memd's recall, tools and session store. This needs the extra `claude`.

An actor is the person whom the agent talks to. Each actor's sessions and memories are kept apart from the others'. The
*owner* is the machine's user. A *claim* is a file that records which actor a session belongs to: see `memd.claims`.
"""

import json
import os
from dataclasses import replace
from datetime import datetime
from functools import partial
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
from memd.sdk.entries import RawEntryStore
from memd.sdk.remote import Remote
from memd.sdk.tools import SAVING_INSTRUCTIONS, TOOLS, Toolbox

AGENT = "claude"
_TOOLS = ("search", "read_session", "remember", "list_memories", "archive_memory")
_EVENTS: tuple[HookEvent, ...] = ("UserPromptSubmit", "PreCompact")
_SPOKEN_EVENTS: tuple[HookEvent, ...] = ("UserPromptSubmit", "Stop")
_PROJECTS = ".claude/projects/"
_UUID_CHARS = 36
_SUFFIX = ".jsonl"


def with_memory(
    options: ClaudeAgentOptions | None = None,
    *,
    actor: str,
    store: bool = False,
    start: bool = True,
    url: str | None = None,
    token: str | None = None,
) -> ClaudeAgentOptions:
    """Return a copy of *options* whose sessions are *actor*'s: they get that person's recall and tools, and no other's.

    The project is that of `options.cwd`. With *store*, the sessions are also kept in a `MemdSessionStore`. With
    *start*, the daemon is started if it is not running. *url* and *token* name a memd on another machine, as `MEMD_URL`
    and `MEMD_TOKEN` do.
    """
    options = options or ClaudeAgentOptions()
    remote = Remote(actor, os.path.abspath(options.cwd or "."), start=start, url=url, token=token)
    _check_options(options, remote, store=store)
    recall = partial(_hook, remote)
    hooks = dict(options.hooks or {})
    for event in _EVENTS:
        hooks[event] = [*hooks.get(event, []), HookMatcher(hooks=[recall])]
    if remote.url and not store and not isinstance(options.session_store, MemdSessionStore):
        for event in _SPOKEN_EVENTS:  # That memd cannot read the transcript, and no store sends it.
            hooks[event] = [*hooks.get(event, []), HookMatcher(hooks=[partial(_send_turn, remote)])]
    return replace(
        options,
        hooks=hooks,
        # Under this name it also takes the place of the owner's server, if `memd connect` has installed one.
        mcp_servers={**_configured_servers(options), "memd": _tool_server(Toolbox(remote, confined=True))},
        allowed_tools=[*options.allowed_tools, *(f"mcp__memd__{name}" for name in _TOOLS)],
        # If `memd connect` has installed the hook too, it then only claims the session, and recalls nothing.
        env={**options.env, "MEMD_ACTOR": remote.actor, "MEMD_HOOK": "off"},
        session_store=MemdSessionStore(actor, start=start, url=url, token=token) if store else options.session_store,
    )


class MemdSessionStore:
    """Keeps an actor's transcripts as they are, and makes their turns searchable. It fails as `RawEntryStore` does.

    *space* is a namespace that keeps one application's transcripts apart from another's.
    """

    def __init__(
        self,
        actor: str,
        *,
        space: str = "default",
        start: bool = True,
        url: str | None = None,
        token: str | None = None,
    ) -> None:
        self._remote = Remote(actor, None, start=start, url=url, token=token)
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
            self._entries.put(self._stem(key) + _SUFFIX, lines, key["session_id"], project=next(iter(folders), None))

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
    if _has_memd_hook(options):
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


def _has_memd_hook(options: ClaudeAgentOptions) -> bool:
    for matchers in (options.hooks or {}).values():
        for matcher in matchers:
            if any(getattr(hook, "func", None) is _hook for hook in matcher.hooks):
                return True
    return False


async def _hook(remote: Remote, event: HookInput, _: str | None, __: HookContext) -> HookJSONOutput:
    return cast(HookJSONOutput, await to_thread.run_sync(_recall, remote, event))


async def _send_turn(remote: Remote, event: HookInput, _: str | None, __: HookContext) -> HookJSONOutput:
    """Save the prompt or the reply in an event, unless the session is another actor's."""
    params = runners.turn_params(AGENT, event, remote.actor)
    folder = runners.paths_for_claims(remote.url).claims
    if params and claims.is_open_to(folder, AGENT, event["session_id"], remote.actor):
        await to_thread.run_sync(remote.save_turns, params | {"project": remote.project, "scripted": True})
    return {}


def _recall(remote: Remote, event: HookInput) -> dict[str, Any]:
    """Return the hook's reply to an event: recalled text, nothing, or a refusal of another actor's session."""
    params = hook_events.offer_params(AGENT, event, remote.actor)
    try:
        if not hook_events.claim_session(runners.paths_for_claims(remote.url), params):
            return {"decision": "block", "reason": "memd: This session is another actor's."}
    except (MemdError, OSError) as error:
        remote.warn(error)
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
