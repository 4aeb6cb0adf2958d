"""Make sense of tool calls: their text, the files and plans in them, and which of them are memd's own."""

import json
import os
import re
from contextlib import suppress

from memd.text.clean import sanitize

_BINARY = ("image", "input_image", "document", "audio", "video", "inlineData")
_MEMDS_TOOL = re.compile(
    r"(?:mcp[-_]+(?:plugin_\w+_)?|tool_)?(?:user-|project-\d+-[\w.-]+-)?memd[-_./]"
    # Cloudflare Agents put a random id in place of the server's name.
    r"|tool_[a-zA-Z0-9_]+_(?:get_context|save_turn|read_session|list_memories|archive_memory)$"
)
_GATEWAYS = ("callmcptool", "call_mcp_tool", "mcp")
_MEMDS_COMMAND = re.compile(r"(?<![\w.-])memd +(?:search|sessions|show|context|handoff|memories|memory|export|hook)\b")
_COMMAND = re.compile(r"^(?:command|cmd): (.*)", re.MULTILINE)
_FILE_KEYS = ("file_path", "filePath", "absolute_path", "notebook_path", "target_file", "path")
_FOLDER_KEYS = ("workdir", "cwd", "working_directory")
_SCRIPT_CHARS = 2000
_HOME_VARIABLE = re.compile(r"^\$(?:HOME\b|\{HOME\})")
_CHANGES_FOLDER = re.compile(
    r"(?:^|[\n;&|(] ?)(?:cd|pushd|(?P<option>(?:git|make) -C)) "  # (cd ../web && make), git -C ~/web log
    r"""(?P<folder>(?:"[^"\n]*"|'[^'\n]*'|[^\s;&|()"'])+)"""
)
_PATCHED = re.compile(r"\*\*\* (?:Add File|Update File|Move to): ([^\n\\]+)")
_TASK_TOOL = re.compile("(?i)task_?(create|update)")
_STEP_KEYS = ("content", "step", "description", "title")


def parsed(arguments: object) -> object:
    """Some agents give the arguments as a string of JSON, whose escapes would glue words together."""
    if isinstance(arguments, str) and arguments.startswith("{"):
        with suppress(ValueError):
            return json.loads(arguments)
    return arguments


def named(tool: str, arguments: object) -> str:
    """Some agents reach every MCP tool through one of their own. Return the name of the tool that is meant."""
    if str(tool).lower() not in _GATEWAYS or not isinstance(arguments, dict):
        return tool
    inner, server = arguments.get("toolName") or arguments.get("tool"), arguments.get("server")
    return (f"{server}/{inner}" if server else inner) if isinstance(inner, str) else tool


def is_memds(tool: str) -> bool:
    return bool(_MEMDS_TOOL.match(tool))


def asks_memd(tool: str, text: str) -> bool:
    """Whether a call is to one of memd's tools, or runs one of its commands that print what it holds."""
    return is_memds(tool) or ("memd" in text and any(map(_MEMDS_COMMAND.search, _COMMAND.findall(text))))


def command_folders(arguments: object, here: str | None) -> list[str]:
    """Return the folders in which a call runs its command. *here* is where the agent is."""
    if not isinstance(arguments, dict):
        return []
    found = [_resolved(folder, here) for key in _FOLDER_KEYS if isinstance(folder := arguments.get(key), str)]
    here = found[0] if found else here
    command = arguments.get("command") or arguments.get("cmd")
    script = command[-1] if isinstance(command, list) and command else command
    for change in _CHANGES_FOLDER.finditer(script[:_SCRIPT_CHARS]) if isinstance(script, str) else ():
        found.append(_resolved(re.sub("[\"']", "", change["folder"]), here))
        here = here if change["option"] else found[-1]
    return found


def paths(arguments: object, here: str | None) -> list[str]:
    """Return the files and folders that a call names."""
    given = arguments if isinstance(arguments, dict) else {}
    return [_resolved(path, here) for key in _FILE_KEYS if isinstance(path := given.get(key), str)]


def _resolved(path: str, here: str | None) -> str:
    return os.path.normpath(os.path.join(here or "", os.path.expanduser(_HOME_VARIABLE.sub("~", path))))


def detail(tool: str, arguments: object, stored: str) -> str | None:
    """Return the files that a call names and the plan that it sets, as JSON.

    Only what is also in the call's *stored* text is kept, so redacting or forgetting that text covers this too.
    """
    given = arguments if isinstance(arguments, dict) else {}
    files = [path for key in _FILE_KEYS if isinstance(path := given.get(key), str)]
    files += _PATCHED.findall(stored) if "*** " in stored else []
    found: dict[str, object] = {"files": kept} if (kept := [path for path in files if path in stored]) else {}
    if isinstance(steps := given.get("todos", given.get("plan")), list):
        plan = [(_step(step), str(step.get("status"))[:20]) for step in steps if isinstance(step, dict)]
        found["plan"] = [(text, status) for text, status in plan if text and text in stored]
    elif _TASK_TOOL.fullmatch(tool):
        task = {key: sanitize(str(given[key])) for key in ("subject", "taskId", "status") if key in given}
        found["task"] = {key: value for key, value in task.items() if value in stored}
    return json.dumps(found) if found else None


def _step(step: dict[str, object]) -> str:
    return next((sanitize(text) for key in _STEP_KEYS if isinstance(text := step.get(key), str)), "")


def as_text(value: object) -> str:
    """Return the text in a string, a content block, or any nesting of them. Images and the like are left out."""
    if isinstance(value, str):
        return value
    if isinstance(value, list):
        separator = "\n" if any(isinstance(item, dict | list) for item in value) else " "
        return separator.join(filter(None, map(as_text, value)))
    if not isinstance(value, dict):
        return "" if value is None else json.dumps(value)
    if (
        value.get("type") in _BINARY
        or "__bytes_encoded__" in value
        or (len(value) == 1 and next(iter(value)) in _BINARY)
    ):
        return ""
    if "text" in value and (len(value) == 1 or str(value.get("type")).endswith("text")):
        return as_text(value["text"])
    return "\n".join(f"{key}: {text}" for key, item in value.items() if (text := as_text(item)))
