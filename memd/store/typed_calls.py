"""Read a stored tool call or result as a typed record."""

import json
import re

from memd.model.tool_calls import Status, ToolCall, ToolResult
from memd.store.rows import StoredMessage

_COMMAND = re.compile(r"(?s)\ncommand: (.*?)(?:\n(?:description|timeout|run_in_background): |\Z)")
_EXIT_LINE = re.compile(r"Exit code (\d+)\n?")
_REFUSAL = re.compile(r"The user rejected|Hook \S+ denied|Permission to use|PreToolUse")


def call_of(message: StoredMessage) -> ToolCall:
    """Return what a stored call runs or edits."""
    if message.tool in ("Edit", "Write", "MultiEdit"):
        return ToolCall(edited=tuple(json.loads(message.detail or "{}").get("files", ())))
    if message.tool == "Bash" and (command := _COMMAND.search(message.text)):
        return ToolCall(command=command[1])
    return ToolCall()


def result_of(message: StoredMessage) -> ToolResult:
    """Return how a call ended, given its stored result."""
    text = message.text
    status: Status = json.loads(message.detail)["outcome"] if message.detail else "ok"
    if status == "failed" and _REFUSAL.match(text):
        status = "refused"
    if line := _EXIT_LINE.match(text):
        return ToolResult(status, text[line.end() :], int(line[1]))
    return ToolResult(status, text)
