"""`memd mcp`: the memory tools over stdio."""

import os
from argparse import Namespace

import anyio
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from memd.cli.options import project
from memd.protocol import OWNER
from memd.sdk import mcp_server
from memd.sdk.remote import Remote
from memd.sdk.tools import Toolbox
from memd.system import launch
from memd.system.paths import Paths


def run(options: Namespace) -> None:
    folder = project(options.project or os.environ.get("CLAUDE_PROJECT_DIR") or ".")
    remote = Remote(options.actor or os.environ.get("MEMD_ACTOR") or OWNER, folder)
    if not launch.is_running(paths := Paths()):
        launch.start_in_background(paths)
    advice = mcp_server.HOOKED if options.hooked else mcp_server.WATCHED if options.watched else mcp_server.UNHOOKED
    anyio.run(_serve, mcp_server.build(lambda _: Toolbox(remote), advice))


async def _serve(server: Server[object]) -> None:
    async with stdio_server() as (incoming, outgoing):
        await server.run(incoming, outgoing, server.create_initialization_options())
