"""Make sense of a tool call: its arguments and result as text, and the command, files and plan that it names.

The names of arguments and content blocks here are conventions of tools and model APIs, which many agents share.
"""

import json
import re
from contextlib import suppress
from typing import Any

from memd.ingest import large_json
from memd.store.call_text import COMMAND_KEYS, FOLDER_KEYS, kind_of
from memd.text.clean import sanitize

_BINARY_BLOCKS = ("image", "input_image", "document", "audio", "video", "inlineData")
_GATEWAY_TOOLS = ("callmcptool", "call_mcp_tool", "mcp")
_FILE_KEYS = ("file_path", "filePath", "absolute_path", "notebook_path", "target_file", "path", "relativeWorkspacePath")
_PATCHED_FILE = re.compile(r"\*\*\* (?:Add File|Update File|Move to): ([^\n\\]+)")  # As in *** Update File: app.py
_TASK_TOOL = re.compile("(?i)task_?(create|update)")
_TASK_KEYS = ("subject", "taskId", "status")
_STEP_KEYS = ("content", "step", "description", "title")
_STATUS_CHARS = 20
_LARGE_CHARS = 2**20


def parse_arguments(arguments: object) -> object:
    """Return the object in a string of JSON, and any other value as it is.

    Some agents record arguments as such a string, whose escapes would glue words together.
    """
    if not isinstance(arguments, str) or not arguments.startswith("{"):
        return arguments
    if len(arguments) > _LARGE_CHARS:
        with suppress(ValueError):  # Only the standard parser takes NaN and lone surrogates.
            return large_json.decode(arguments.encode())
    with suppress(ValueError):
        return json.loads(arguments)
    return arguments


def target_tool(tool: str, arguments: object) -> str:
    """Return the name of the tool that a call is meant for. Some agents reach every MCP tool through one gateway."""
    if str(tool).lower() not in _GATEWAY_TOOLS or not isinstance(arguments, dict):
        return tool
    target = arguments.get("toolName") or arguments.get("tool")
    if not isinstance(target, str):
        return tool
    server = arguments.get("server")
    return f"{server}/{target}" if server else target


def file_arguments(arguments: object) -> list[str]:
    """Return the paths of the files and folders that a call's arguments name, as they were written."""
    if not isinstance(arguments, dict):
        return []
    return [arguments[key] for key in _FILE_KEYS if isinstance(arguments.get(key), str)]


def detail_json(tool: str, arguments: object, stored_text: str, folder: str | None = None) -> str | None:
    """Return the files that a call names, its command and the plan or task that it sets, as JSON, or else None.

    Only what is also in the call's *stored_text* is kept, so redacting or forgetting that text covers this too.
    The exception is *folder*, where a command runs if its arguments name no other.
    """
    paths = file_arguments(arguments)
    if "*** " in stored_text:
        paths += _PATCHED_FILE.findall(stored_text)
    detail: dict[str, object] = {}
    if stored_paths := [path for path in paths if path in stored_text]:
        detail["files"] = stored_paths
    named = arguments if isinstance(arguments, dict) else {}
    if kind_of(tool) in ("shell", "script"):
        detail |= _command_detail(named, stored_text, folder)
    steps = named.get("todos", named.get("plan"))
    if isinstance(steps, list):
        detail["plan"] = _plan(steps, stored_text)
    elif _TASK_TOOL.fullmatch(tool):
        task = {key: sanitize(str(named[key])) for key in _TASK_KEYS if key in named}
        detail["task"] = {key: value for key, value in task.items() if value in stored_text}
    return json.dumps(detail) if detail else None


def result_detail_json(outcome: str | None, exit_code: object) -> str | None:
    """Return what a source says of a call's end as JSON, or None if it says nothing."""
    fields = [f'"outcome":{json.dumps(outcome)}'] if outcome else []
    if type(exit_code) is int and abs(exit_code) < 2**32:
        fields.append(f'"exit":{exit_code}')
    return f"{{{','.join(fields)}}}" if fields else None


def as_text(value: object) -> str:
    """Return the text in a string, a content block, or any nesting of them. Images and the like are left out.

    Any other object becomes `key: value` lines. Some ids hash this text, so it must not change.
    """
    if isinstance(value, str):
        return value
    if isinstance(value, list):
        separator = "\n" if any(isinstance(item, dict | list) for item in value) else " "
        return separator.join(filter(None, map(as_text, value)))
    if not isinstance(value, dict):
        return "" if value is None else json.dumps(value)
    if _is_binary(value):
        return ""
    if "text" in value and (len(value) == 1 or str(value.get("type")).endswith("text")):
        return as_text(value["text"])
    lines = []
    for key, item in value.items():
        if text := as_text(item):
            lines.append(f"{key}: {text}")
    return "\n".join(lines)


def _command_detail(arguments: dict[str, object], stored_text: str, folder: str | None) -> dict[str, object]:
    """Return a shell call's command, as a string or a list of them, and its folder."""
    detail: dict[str, object] = {}
    command = next((arguments[key] for key in COMMAND_KEYS if key in arguments), None)
    given = command if isinstance(command, list) else [command]
    words = [word.rstrip() for word in given if isinstance(word, str) and word.rstrip() in stored_text]
    if command and len(words) == len(given):
        detail["command"] = words if isinstance(command, list) else words[0]
    named = next((arguments[key] for key in FOLDER_KEYS if arguments.get(key)), None)
    if isinstance(named, str) and named in stored_text:
        detail["folder"] = named
    elif folder and not named:
        detail["folder"] = sanitize(folder)
    return detail


def _is_binary(block: dict[str, Any]) -> bool:
    if len(block) == 1:
        (only_key,) = block
        if only_key in _BINARY_BLOCKS:
            return True
    return block.get("type") in _BINARY_BLOCKS or "__bytes_encoded__" in block


def _plan(steps: list[object], stored_text: str) -> list[tuple[str, str]]:
    """Return the text and status of each step whose text is stored."""
    plan = []
    for step in steps:
        if not isinstance(step, dict):
            continue
        text = _step_text(step)
        if text and text in stored_text:
            plan.append((text, str(step.get("status"))[:_STATUS_CHARS]))
    return plan


def _step_text(step: dict[str, object]) -> str:
    for key in _STEP_KEYS:
        text = step.get(key)
        if isinstance(text, str):
            return sanitize(text)
    return ""
