"""`memd mcp`: serve the memory tools to one MCP client, over stdin and stdout.

The tools act for one project (a repository or folder) and one actor (a person; by default `OWNER`, the machine's user).
`--hooked` says that memd's hook recalls for the client, and `--watched` that memd only reads its transcripts.
"""

import os
from argparse import Namespace

import anyio
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from memd.display.projects import resolve_project
from memd.protocol import OWNER
from memd.sdk import mcp_server
from memd.sdk.remote import Remote
from memd.sdk.tools import Toolbox
from memd.system import launch
from memd.system.paths import Paths


def run(options: Namespace) -> None:
    """Serve until the client closes stdin. The daemon is started in the background if it is not running."""
    # An editor with no folder open leaves `${workspaceFolder}` as it is.
    named = None if (options.project or "").startswith("${") else options.project
    project = resolve_project(named or os.environ.get("CLAUDE_PROJECT_DIR") or ".")
    remote = Remote(options.actor or os.environ.get("MEMD_ACTOR") or OWNER, project)
    paths = Paths()
    if not launch.is_running(paths):
        launch.start_in_background(paths)
    anyio.run(
        _serve, mcp_server.build(lambda _: Toolbox(remote, for_coding=remote.actor == OWNER), _instructions(options))
    )


def _instructions(options: Namespace) -> str:
    """Return what the model is told about when to recall and to save, which depends on what memd does unasked."""
    if options.hooked:
        return mcp_server.ADVICE_IF_HOOKED
    if options.watched:
        return mcp_server.ADVICE_IF_WATCHED
    return mcp_server.ADVICE_IF_UNKNOWN_CLIENT


async def _serve(server: Server[object]) -> None:
    async with stdio_server() as (incoming, outgoing):
        await server.run(incoming, outgoing, server.create_initialization_options())
