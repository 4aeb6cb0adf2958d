"""Recognise the tool calls in a transcript that went to memd itself.

What memd was told or gave back is not stored again, since memd would then feed on its own output.
"""

import re

# As in memd_search, memd-search, memd/search, mcp__memd__search, tool_memd_search
_TOOL_NAME = re.compile(r"(?:mcp[-_]+|tool_)?memd[-_./]")
_COMMAND_ARGUMENT = re.compile(r"^(?:command|cmd): (.*)", re.MULTILINE)
_READING_COMMAND = re.compile(
    r"(?<![\w.-])memd +(?:search|sessions|show|context|handoff|memories|memory|export|hook|why|how|fix|log)\b"
)


def is_memd_tool(tool: str) -> bool:
    """Return whether a name is that of one of memd's MCP tools, in the forms that most agents give it."""
    return bool(_TOOL_NAME.match(tool))


def runs_memd_command(call_text: str) -> bool:
    """Return whether a call, as `key: value` lines, runs a shell command that prints what memd holds."""
    if "memd" not in call_text:
        return False
    return any(_READING_COMMAND.search(command) for command in _COMMAND_ARGUMENT.findall(call_text))
