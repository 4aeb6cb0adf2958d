"""Follow the folders in which an agent works, so that a turn which touches an excluded project can be left out.

A turn is a prompt and all that follows it up to the next prompt. The folders are kept in the file's cursor, so that
they last from one pass over the file to the next. Each entry there is a folder, with its project on a second line if
the project lies elsewhere.
"""

import os
import re
from functools import lru_cache

from memd.ingest.tool_calls import file_arguments
from memd.model.cursor import Cursor
from memd.runtime.folder_patterns import Patterns, matches
from memd.system.projects import project_of

_TEMPORARY_FOLDERS = ("/tmp", "/private/", "/var/folders/")
"""People exclude these for the sessions that run there, while any session may keep a scratch file in them."""
_FOLDER_KEYS = ("workdir", "cwd", "working_directory")
_SCRIPT_CHARS = 2000
_HOME_VARIABLE = re.compile(r"^\$(?:HOME\b|\{HOME\})")
_COMMAND_START = r"(?:^|[\n;&|(] ?)"  # The start, or as in the "& " of "make && "
_FOLDER_COMMAND = r"(?:cd|pushd|(?P<option>(?:git|make) -C))"  # cd, git -C
_SHELL_WORD = r"""(?:"[^"\n]*"|'[^'\n]*'|[^\s;&|()"'])+"""  # ~/"my web"
_CHANGES_FOLDER = re.compile(rf"{_COMMAND_START}{_FOLDER_COMMAND} (?P<folder>{_SHELL_WORD})")


class FolderTracker:
    """Notes in a cursor which folders the current turn, and the whole file, have been in."""

    def __init__(self, cursor: Cursor, excluded: Patterns, *, is_elsewhere: bool = False) -> None:
        """If the agent *is_elsewhere*, its folders are another machine's, and are not looked up on this one."""
        self._is_elsewhere = is_elsewhere
        self._cursor = cursor
        self._excluded = excluded

    def begin_turn(self) -> None:
        """Drop the last turn's folders, except the one that the agent is in."""
        del self._cursor.turn_folders[:-1]

    def enter(self, folder: str | None) -> None:
        """Note that the agent has moved to a folder."""
        if entry := self._visit(folder):
            others = [other for other in self._cursor.turn_folders if other != entry]
            self._cursor.turn_folders[:] = [*others, entry]

    def pass_through(self, folder: str | None) -> None:
        """Note a folder in which one tool call works, while the agent stays where it is."""
        turn_folders = self._cursor.turn_folders
        entry = self._visit(folder)
        if entry and entry not in turn_folders:
            if not turn_folders:
                turn_folders.append("")  # The last entry is where the agent is, which is not known.
            turn_folders.insert(0, entry)

    def folders_of_call(self, arguments: object, *, cwd: str | None, is_scripted: bool) -> list[str]:
        """Return the folders in which a tool call works. A file that it names in an excluded folder counts too.

        Args:
            cwd: The session's own folder, if known.
            is_scripted: Whether a program passed in the session's prompts.
        """
        here = self._current_folder() or cwd
        folders = _command_folders(arguments, here)
        # If a program drives the session and names no folder, only the files that it touches tell where it works.
        is_unplaced = is_scripted and not here
        if is_unplaced or self._excluded:
            for written in file_arguments(arguments):
                path = _resolve(written, here)
                if is_unplaced or (matches(self._excluded, path) and not _is_temporary(path)):
                    folders.append(path)
        return folders

    def _current_folder(self) -> str:
        turn_folders = self._cursor.turn_folders
        return turn_folders[-1].partition("\n")[0] if turn_folders else ""

    def _visit(self, folder: str | None) -> str | None:
        """Add a folder to the file's folders and return its entry, or None if it is not an absolute path."""
        if not folder or not folder.startswith("/"):
            return None
        visited = self._cursor.folders
        is_first = not visited or visited[0] == folder
        entry = folder if is_first or self._is_elsewhere else _with_project(folder)
        if entry not in visited:
            visited.append(entry)
        return entry


@lru_cache(256)
def other_folders(folders: str, cwd: str | None) -> str | None:
    """Return a list of folders, one to a line, sorted and without the session's own. None stands for an empty list."""
    return "\n".join(sorted(set(folders.split("\n")) - {cwd, ""})) or None


def _command_folders(arguments: object, here: str | None) -> list[str]:
    """Return the folders in which a call runs its shell command, starting from *here*."""
    if not isinstance(arguments, dict):
        return []
    folders = [_resolve(arguments[key], here) for key in _FOLDER_KEYS if isinstance(arguments.get(key), str)]
    if folders:
        here = folders[0]
    script = arguments.get("command") or arguments.get("cmd")
    if isinstance(script, list) and script:  # ["bash", "-c", "cd web && make"]
        script = script[-1]
    if not isinstance(script, str):
        return folders
    for change in _CHANGES_FOLDER.finditer(script[:_SCRIPT_CHARS]):
        folder = _resolve(re.sub("[\"']", "", change["folder"]), here)
        folders.append(folder)
        if not change["option"]:  # An option such as `git -C` holds for that command alone.
            here = folder
    return folders


def _resolve(path: str, here: str | None) -> str:
    expanded = os.path.expanduser(_HOME_VARIABLE.sub("~", path))
    return os.path.normpath(os.path.join(here or "", expanded))


def _is_temporary(path: str) -> bool:
    return path.startswith(_TEMPORARY_FOLDERS) and not path.startswith(os.path.expanduser("~/"))


@lru_cache(1024)
def _with_project(folder: str) -> str:
    """Return a folder, and on a second line its project if that lies elsewhere, as for a worktree or a link."""
    project = project_of(folder, os.path.expanduser("~"))
    return folder if f"{folder}/".startswith(f"{project}/") else f"{folder}\n{project}"
