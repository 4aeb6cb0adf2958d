"""`memd mcp`: the memory tools over stdio."""

import os
from argparse import Namespace
from functools import partial

import anyio
from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from memd import __version__, launch
from memd.adapter import OWNER, Remote
from memd.cli.options import project
from memd.errors import MemdError
from memd.paths import Paths
from memd.tools import SAVING, TOOLS, Toolbox

_INTRO = "memd is the user's memory across sessions and agents. "
_UNHOOKED = (
    "Call get_context with an empty prompt when a conversation starts, and with the user's prompt before you answer. "
    "After you answer, call save_turn. "
)
_WATCHED = (
    "Call get_context with an empty prompt when a conversation starts, and with the user's prompt before you answer. "
    "It records this conversation by itself, so do not call save_turn. "
)
_HOOKED = (
    "It adds what bears on each prompt and records this conversation by itself, so you need neither get_context nor "
    "save_turn. Use search when the user refers to earlier work. "
)


def run(options: Namespace) -> None:
    folder = project(options.project or os.environ.get("CLAUDE_PROJECT_DIR") or ".")
    remote = Remote(options.actor or os.environ.get("MEMD_ACTOR") or OWNER, folder)
    if not launch.is_running(paths := Paths()):
        launch.start_in_background(paths)
    anyio.run(_serve, server(Toolbox(remote), hooked=options.hooked, watched=options.watched))


def server(toolbox: Toolbox, *, hooked: bool, watched: bool = False) -> Server[object]:
    async def list_tools(*_: object) -> types.ListToolsResult:
        return types.ListToolsResult(
            tools=[
                types.Tool(
                    name=name,
                    description=tool.description,
                    input_schema=toolbox.schema(name),
                    annotations=types.ToolAnnotations(
                        read_only_hint=tool.reads, destructive_hint=False, open_world_hint=False
                    ),
                )
                for name, tool in TOOLS.items()
            ]
        )

    async def call_tool(_: object, params: types.CallToolRequestParams) -> types.CallToolResult:
        try:
            text, failed = (
                await anyio.to_thread.run_sync(partial(toolbox.run, params.name, params.arguments or {})),
                False,
            )
        except MemdError as error:
            text, failed = str(error), True
        return types.CallToolResult(content=[types.TextContent(type="text", text=text)], is_error=failed)

    instructions = _INTRO + (_HOOKED if hooked else _WATCHED if watched else _UNHOOKED) + SAVING
    return Server(
        "memd", version=__version__, instructions=instructions, on_list_tools=list_tools, on_call_tool=call_tool
    )


async def _serve(server: Server[object]) -> None:
    async with stdio_server() as (incoming, outgoing):
        await server.run(incoming, outgoing, server.create_initialization_options())
