"""`memd mcp`: serve the memory tools to one MCP client, over stdin and stdout.

The tools act for one project (a repository or folder) and one actor (a person; by default `OWNER`, the machine's user).
`--hooked` says that memd's hook recalls for the client, and `--watched` that memd only reads its transcripts.
With an agent's name, `--hooked` holds only while that agent's settings let the hook run.
"""

import os
from argparse import Namespace
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import anyio
import psutil
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from memd import claims
from memd.display.projects import current_folder, resolve_project
from memd.doctor.connections import Connections, Shell
from memd.errors import Denied, Invalid, suggest
from memd.ingest.registry import SourceRegistry
from memd.protocol import OWNER
from memd.sdk import hook_events, mcp_server, runners
from memd.sdk.remote import WRITE_SECONDS, Remote
from memd.sdk.tools import Toolbox
from memd.system import launch
from memd.system.paths import Paths


def run(options: Namespace) -> None:
    """Serve until the client closes stdin. Without `MEMD_URL`, a daemon is started if none is running."""
    paths = Paths()
    agent = (options.hooked or "").lower()
    if agent:
        _inherit_remote_memd()
    url = os.environ.get("MEMD_URL")
    connections = _connections_with(agent, paths) if agent else None
    if options.plugin and _has_other_tools(agent, connections):
        anyio.run(_serve, mcp_server.build_empty())
        return
    # An editor with no folder open leaves `${workspaceFolder}` as it is.
    named = None if (options.project or "").startswith("${") else options.project
    project = resolve_project(named or os.environ.get("CLAUDE_PROJECT_DIR") or ".")
    Remote(options.actor or os.environ.get("MEMD_ACTOR") or OWNER, project)  # Refuses a bad actor at once.

    def toolbox_for(request: ServerRequestContext[object]) -> Toolbox:
        actor = options.actor or _actor(agent, request.meta or {}, runners.paths_for_claims(url))
        remote = _TokensActor(OWNER, project) if url and not actor else Remote(actor or OWNER, project)
        return Toolbox(remote, for_coding=remote.actor == OWNER)

    if not url and not launch.is_running(paths):
        launch.start_in_background(paths)
    advice = mcp_server.ADVICE_IF_WATCHED if options.watched else mcp_server.ADVICE_IF_UNKNOWN_CLIENT
    if connections and not connections.survey(agent, Shell(Path(project)), has_plugin=options.plugin).can_recall:
        advice = mcp_server.ADVICE_IF_WATCHED
    elif options.hooked is not None:
        advice = mcp_server.ADVICE_IF_HOOKED
    if url and advice == mcp_server.ADVICE_IF_WATCHED:  # That memd cannot read the client's transcripts.
        advice = mcp_server.ADVICE_IF_UNKNOWN_CLIENT
    anyio.run(_serve, mcp_server.build(toolbox_for, advice))


class _TokensActor(Remote):
    """Acts for the owner or, if the token does not reach them, for its only actor, as the hook does."""

    def call(self, method: str, seconds: float = WRITE_SECONDS, /, **params: object) -> Any:
        """Call a method, and if that is refused, call it again without naming the actor."""
        try:
            return super().call(method, seconds, **params)
        except Denied:
            if not params.pop("actor", None):
                raise
        return super().call(method, seconds, **params)


def _inherit_remote_memd() -> None:
    """Use the memd that the agent's hook uses, although the agent may pass few of its variables to a server."""
    if "MEMD_URL" not in os.environ:
        env = _agents_environment()
        os.environ.update({name: env[name] for name in ("MEMD_URL", "MEMD_TOKEN", "MEMD_CA_FILE") if name in env})


def _agents_environment() -> dict[str, str]:
    env = dict(os.environ)
    with suppress(psutil.Error):
        env = psutil.Process(os.getppid()).environ() | env
    return env


def _connections_with(agent: str, paths: Paths) -> Connections:
    """Return the agents' connections. Raise Invalid if *agent* is not among them."""
    connections = Connections(SourceRegistry(), paths)
    if agent not in connections.wirings:
        raise Invalid(f"{agent!r} is not an agent that memd can connect. {suggest(agent, list(connections.wirings))}")
    return connections


def _has_other_tools(agent: str, connections: Connections | None) -> bool:
    """Return whether the client has tools from `memd connect`, or from an adapter, which switches the hook off."""
    return os.environ.get("MEMD_HOOK") == "off" or bool(connections and connections.has_own_server(agent))


def _actor(agent: str, meta: Mapping[str, object], paths: Paths) -> str | None:
    """Return whose request this is, given its `_meta`. An agent may keep one server for several sessions.

    Some agents pass few variables to a server, so the agent's own environment counts too.

    Raises:
        Denied: It cannot be told, or the session's actor has been forgotten.
    """
    if not agent:
        return os.environ.get("MEMD_ACTOR")
    dialect = hook_events.dialect_of(agent)
    session = dialect.session_of_request(meta)
    if claimant := session and claims.claimant(paths.claims, agent, session):
        if claims.is_sealed(claimant):
            raise Denied("This session's actor has been forgotten.")
        return claimant
    return dialect.session_variables(_agents_environment(), current_folder()).get("MEMD_ACTOR")


async def _serve(server: Server[object]) -> None:
    async with stdio_server() as (incoming, outgoing):
        await server.run(incoming, outgoing, server.create_initialization_options())
