"""Tell from a tool call's name and stored text what it runs or edits.

The names of tools and arguments here are conventions that many agents share. A call's text is the tool's name and then
its arguments as `key: value` lines. Trailing comments on patterns are samples.
"""

import json
import re
import shlex
from functools import lru_cache
from typing import Literal

from memd.text.clean import clean

Kind = Literal["shell", "edit", "editor", "patch", "script", "poll"]
"""An "editor" both shows and edits files, a "script" calls other tools, and a "poll" asks after a running command."""

_TOOLS: dict[Kind, str] = {
    "shell": """bash shell powershell localshell shellcommand execcommand containerexec unifiedexec run runcommand
        runshellcommand runterminalcmd runterminalcommand runinterminal executecommand executebash""",
    "edit": """edit multiedit notebookedit editnotebook editfile write writefile writetofile filewrite create
        createfile replace strreplace searchreplace replaceinfile delete deletefile""",
    "editor": "editor strreplaceeditor strreplacebasededittool",
    "patch": "applypatch patch",
    "script": "exec",
    "poll": "writestdin wait bashoutput taskoutput readbash writebash",
}
_KIND_BY_TOOL = {tool: kind for kind, tools in _TOOLS.items() for tool in tools.split()}
_NO_PART_OF_NAME = re.compile(r"^mcp__acp__|_v\d$|[-_.]")  # As in "mcp__acp__Bash" and "edit_file_v2"

COMMAND_KEYS = ("command", "cmd")
FOLDER_KEYS = ("workdir", "cwd", "working_directory", "work_dir", "dir_path", "directory")
_OTHER_SHELL_KEYS = """description explanation justification timeout timeout_ms run_in_background is_background async
    dangerouslyDisableSandbox yield_time_ms max_output_tokens tty login shell sandbox_permissions prefix_rule mode
    with_escalated_permissions require_user_approval required_permissions block_until_ms initial_wait sessionId
    shellId ignore_errors non_interactive parallel"""
_NEXT_KEY = "|".join((*FOLDER_KEYS, *_OTHER_SHELL_KEYS.split()))
_COMMAND = re.compile(rf"(?s)\n(?:{'|'.join(COMMAND_KEYS)}): (.*?)(?:\n(?:{_NEXT_KEY}): |\Z)")
_FOLDER = re.compile(rf"\n(?:{'|'.join(FOLDER_KEYS)}): (.+)")
_POLLED = re.compile(r"\n(?:session_?[iI]d|(cell)_id|bash_id|task_id|shellId): ([\w-]+)")  # session_id: 4711

_SHELL = r"(?:\S{0,80}[/\\])?(?:(?:ba|z|da)?sh|pwsh|powershell)(?:\.exe)?"  # /bin/zsh
_SHELL_OPTIONS = r"(?: -(?:l|NoProfile|NoLogo))* -(?:l?c|Command)"  # -lc
_SHELL_START = re.compile(f"{_SHELL}{_SHELL_OPTIONS}(?: |$)")

_PATCH_COMMAND = re.compile(r"(?:cd ([^\n&]{1,500}?) && )?apply_?patch\s")  # cd web && apply_patch <<EOF
_PATCHED_FILE = re.compile(r"(?m)^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)")  # *** Update File: app.py

_STRING = r'"(?:[^"\\\n]|\\.)*+"'  # "say \"hi\""
_SCRIPT_COMMAND = re.compile(rf"""\bcmd"?: ?({_STRING})\s*[,}}]""")  # cmd: "make",
_SCRIPT_FOLDER = re.compile(rf'\bworkdir"?: ?({_STRING})')
_SCRIPT_PATCH = re.compile(r'(?<!\\)"\*\*\* Begin Patch(?:[^"\\\n]|\\.)*+"')
_SCRIPT_POLLED = re.compile(r'\bsession_id"?: ?(\d+)')


@lru_cache(1024)
def kind_of(tool: str | None) -> Kind | None:
    """Return what a tool of this name does, or None if it neither runs commands nor edits files."""
    return _KIND_BY_TOOL.get(_NO_PART_OF_NAME.sub("", tool or "").lower())


def command_in(text: str) -> str:
    """Return the command in a shell call's text. It ends early if one of its own lines reads like an argument."""
    found = _COMMAND.search(text)
    if not found:
        return ""
    command = found[1]
    # A list of arguments has lost its quotes. With quotes, it was written as one string.
    shell = _SHELL_START.match(command)
    return command[shell.end() :] if shell and not command.startswith(("'", '"'), shell.end()) else command


def command_of_list(words: list[str]) -> str:
    """Return the command line that is given as a list: a shell's script, several commands, or one's arguments."""
    if _SHELL_START.fullmatch(" ".join(words[:-1])):
        return words[-1]
    return "\n".join(words) if " " in words[0] else shlex.join(words)


def folder_in(text: str, command: str) -> str:
    """Return the folder that a shell call's text names outside its *command*."""
    found = _FOLDER.search(text.replace(command, "", 1) if "\n" in command else text)
    return found[1] if found else ""


def polled_in(text: str) -> str:
    """Return the id of the running command that a call asks after."""
    found = _POLLED.search(text)
    return f"{found[1] or ''}{found[2]}" if found else ""


def patch_command_folder(command: str) -> str | None:
    """For a command that only applies a patch, return the folder that it changes to, or "". Otherwise None."""
    found = _PATCH_COMMAND.match(command)
    return (found[1] or "").strip("'\"") if found else None


def patched_files(patch: str) -> tuple[str, ...]:
    """Return the files that a patch adds, changes, moves or deletes."""
    return tuple(dict.fromkeys(path.strip() for path in _PATCHED_FILE.findall(patch)))


def script_commands(script: str) -> list[str]:
    """Return the shell commands that a JavaScript program spells out. Those that it puts together are left out."""
    return _decoded(_SCRIPT_COMMAND.findall(script))


def script_folder(script: str) -> str:
    """Return the folder that all of such a program's commands run in, if it names just one."""
    folders = set(_decoded(_SCRIPT_FOLDER.findall(script)))
    return folders.pop() if len(folders) == 1 else ""


def script_patched_files(script: str) -> tuple[str, ...]:
    """Return the files that such a program patches."""
    if "apply_patch" not in script:
        return ()
    return patched_files("\n".join(_decoded(_SCRIPT_PATCH.findall(script)) or [script]))


def script_polled(script: str) -> str:
    """Return the id of the running command that such a program asks after, if there is just one."""
    ids = _SCRIPT_POLLED.findall(script)
    return ids[0] if len(ids) == 1 else ""


def _decoded(literals: list[str]) -> list[str]:
    """Return the values of string literals, without those that have an escape that JSON lacks."""
    values = []
    for literal in literals:
        try:
            values.append(clean(json.loads(literal, strict=False)))
        except ValueError:
            continue
    return values
