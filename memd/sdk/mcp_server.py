"""The memory tools as an MCP server, on any transport. Importing it takes most of a second."""

import json
from collections.abc import Callable
from functools import partial
from typing import Any

import anyio
from mcp import types
from mcp.server.lowlevel import Server

from memd import __version__
from memd.errors import MemdError
from memd.sdk.tools import SAVING, TOOLS, Toolbox

_INTRO = "memd is the user's memory across sessions and agents. "
_RECALLING = (
    "Call get_context with an empty prompt when a conversation starts, and with the user's prompt before you answer. "
)
UNHOOKED = _RECALLING + "After you answer, call save_turn. "
WATCHED = _RECALLING + "It records this conversation by itself, so do not call save_turn. "
HOOKED = (
    "It adds what bears on each prompt and records this conversation by itself, so you need neither get_context nor "
    "save_turn. Use search when the user refers to earlier work. "
)


def build(toolbox_for: Callable[[Any], Toolbox], advice: str, *, hosted: bool = False) -> Server[Any]:
    """*toolbox_for* takes a request's context. With *hosted*, `get_context` and `save_turn` answer in JSON fields."""

    async def list_tools(context: object, _: object) -> types.ListToolsResult:
        toolbox = toolbox_for(context)
        return types.ListToolsResult(tools=[_described(toolbox, name) for name in toolbox.names])

    async def call_tool(context: object, params: types.CallToolRequestParams) -> types.CallToolResult:
        try:
            run = partial(_run, toolbox_for(context), params.name, params.arguments or {}, hosted)
            (text, fields), failed = await anyio.to_thread.run_sync(run), False
        except MemdError as error:
            text, fields, failed = str(error), None, True
        return types.CallToolResult(
            content=[types.TextContent(type="text", text=text)], structured_content=fields, is_error=failed
        )

    instructions = _INTRO + advice + SAVING
    return Server(
        "memd", version=__version__, instructions=instructions, on_list_tools=list_tools, on_call_tool=call_tool
    )


def _described(toolbox: Toolbox, name: str) -> types.Tool:
    hints = types.ToolAnnotations(read_only_hint=TOOLS[name].reads, destructive_hint=False, open_world_hint=False)
    return types.Tool(
        name=name, description=TOOLS[name].description, input_schema=toolbox.schema(name), annotations=hints
    )


def _run(toolbox: Toolbox, name: str, arguments: dict[str, Any], hosted: bool) -> tuple[str, dict[str, Any] | None]:
    if hosted and name == "get_context":
        fields = toolbox.hosted_context(arguments)
        return json.dumps(fields, ensure_ascii=False), fields
    text = toolbox.run(name, arguments)
    return text, json.loads(text) if name == "save_turn" else None
