"""The memory tools as an MCP server, on any transport. Importing it takes most of a second."""

import json
from collections.abc import Callable
from typing import Any

import anyio
from mcp import types
from mcp.server.lowlevel import Server

from memd import __version__
from memd.errors import Denied, MemdError
from memd.sdk.tools import SAVING_INSTRUCTIONS, TOOLS, Toolbox

_INTRO = "memd is the user's memory across sessions and agents. "
_RECALLING = (
    "Call get_context with an empty prompt when a conversation starts, and with the user's prompt before you answer. "
)
ADVICE_IF_UNKNOWN_CLIENT = _RECALLING + "After you answer, call save_turn. "
"""The advice for a model whose client memd knows nothing of."""
ADVICE_IF_WATCHED = _RECALLING + "It records this conversation by itself, so do not call save_turn. "
"""The advice for a model whose client writes transcripts that memd reads."""
ADVICE_IF_HOOKED = (
    "It adds what bears on each prompt and records this conversation by itself, so you need neither get_context nor "
    "save_turn. Use search when the user refers to earlier work. "
)
"""The advice for a model whose client also runs memd's hook before each prompt."""


def build(toolbox_for: Callable[[Any], Toolbox], advice: str, *, hosted: bool = False) -> Server[Any]:
    """Return an MCP server that lists and runs the tools. The caller connects it to a transport.

    Args:
        toolbox_for: Takes the MCP library's context of a request, and returns the tools for that request.
            If it raises Denied, there are none.
        advice: ADVICE_IF_UNKNOWN_CLIENT, ADVICE_IF_WATCHED or ADVICE_IF_HOOKED, which becomes a part of the server's
            instructions.
        hosted: Answer `get_context` in JSON fields, as hosted memory services do, and not with a text.
    """

    async def list_tools(context: object, _: object) -> types.ListToolsResult:
        try:
            toolbox = toolbox_for(context)
        except Denied:
            return types.ListToolsResult(tools=[])
        return types.ListToolsResult(tools=[_describe(toolbox, name) for name in toolbox.names])

    async def call_tool(context: object, params: types.CallToolRequestParams) -> types.CallToolResult:
        try:
            return await anyio.to_thread.run_sync(_run, toolbox_for(context), params, hosted)
        except MemdError as error:
            return _result(str(error), is_error=True)

    instructions = _INTRO + advice + SAVING_INSTRUCTIONS
    return Server(
        "memd", version=__version__, instructions=instructions, on_list_tools=list_tools, on_call_tool=call_tool
    )


def build_empty() -> Server[Any]:
    """Return an MCP server with no tools and no instructions, for a client that gets them from another."""
    return Server("memd", version=__version__)


def _describe(toolbox: Toolbox, name: str) -> types.Tool:
    tool = TOOLS[name]
    # Every session pays for the list, so it leaves out the hints that are the default or that would say nothing.
    if tool.read_only:
        hints = types.ToolAnnotations(read_only_hint=True, open_world_hint=False)
    else:
        hints = types.ToolAnnotations(destructive_hint=False, open_world_hint=False)
    return types.Tool(name=name, description=tool.description, input_schema=toolbox.schema(name), annotations=hints)


def _run(toolbox: Toolbox, params: types.CallToolRequestParams, hosted: bool) -> types.CallToolResult:
    arguments = params.arguments or {}
    if hosted and params.name == "get_context":
        fields = toolbox.hosted_context(arguments)
        return _result(json.dumps(fields, ensure_ascii=False), fields=fields)
    text = toolbox.run(params.name, arguments)
    if params.name == "save_turn":  # Its text is JSON.
        return _result(text, fields=json.loads(text))
    return _result(text)


def _result(text: str, *, fields: dict[str, Any] | None = None, is_error: bool = False) -> types.CallToolResult:
    content = types.TextContent(type="text", text=text)
    return types.CallToolResult(content=[content], structured_content=fields, is_error=is_error)
