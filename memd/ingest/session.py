"""Collect a session's messages, cleaned, redacted and given their ids."""

import os
import re
from collections import Counter
from functools import lru_cache
from typing import Literal, TypedDict, Unpack

from memd.ingest import tool_calls
from memd.ingest.attribution import Attribution
from memd.model.cursor import Cursor
from memd.model.ids import make_id, message_id, session_id
from memd.model.messages import HASH_HINT, ROLES, SLUG_HINT, MessageRow, SessionRow
from memd.protocol import MAX_NAME_CHARS, Role
from memd.runtime.folder_patterns import Patterns, matches
from memd.store.rows import earlier_digests
from memd.system import times
from memd.system.projects import project_of
from memd.text.clean import MESSAGE_CHARS, TOOL_CHARS, clean, one_line, sanitize, text_for_id

TITLE_CHARS = 200
UNDOABLE_PROMPTS = 20
"""How many of a session's latest prompts a source keeps the ids of, in case they are taken back."""
_OWN_CALLS = 50
_TEMPORARY = ("/tmp", "/private/", "/var/folders/")
"""People exclude these for the sessions that run there, while any session may keep a scratch file in them."""
Outcome = Literal["failed", "unknown"]
"""`unknown` is for the stand-in that an agent writes when a call was interrupted."""


class Origin(TypedDict, total=False):
    """Where a message comes from."""

    native_id: str | None
    """The agent's id for it. With the same id again, the text is replaced. One that starts with a UUID is the same
    message in every session; any other holds in this session alone. Without one, role, time and text are the id."""
    time: object
    """ISO 8601 or an epoch. Without one, the message before it or the file gives the time."""
    part: int
    """Messages are ordered by part, then as they arrive. It is for sessions that span several files."""
    copy: bool
    """This record is second-hand, as in a fork. It never replaces a stored one, and gives way to the original."""
    inherited: bool
    """It was said in another session, of which this one is a fork. Forgetting the fork leaves it to the other."""


class Session:
    """Set `cwd`, `title` and the like whenever the file tells them. What is left unset keeps its stored value."""

    def __init__(
        self,
        agent: str,
        whose: Attribution,
        native_id: str,
        scope: str = "",
        *,
        time: int,
        cursor: Cursor | None = None,
        excluded: Patterns = (),
    ) -> None:
        """*cursor* carries what has to be remembered from one pass over a file to the next.

        A call that names a file in an *excluded* folder counts as working there.
        """
        if not isinstance(native_id, str) or not native_id:
            raise TypeError("a session needs a native id")
        self.cwd: str | None = None
        self.cwd_sha256: str | None = None
        """In place of `cwd`, for an agent that records only its hash."""
        self.cwd_slug: str | None = None
        """In place of `cwd`, for an agent that records only the path with dashes for its punctuation."""
        self.title: str | None = None
        self.time = time
        """For a message that has no time of its own."""
        self._id_actor = whose.id_actor
        id = session_id(agent, whose.id_actor, native_id, scope)
        self._row = SessionRow(id, _name(native_id) or "", agent, whose.actor, [])
        self._row.speaker = "named" if whose.named else "assumed"
        self._cursor = cursor or Cursor("")
        self._excluded = excluded
        self._entered: object = None
        self._repeats: Counter[int] = Counter()

    def set_parent(self, native_id: str, scope: str = "") -> None:
        """Make this a subagent's session."""
        parent = session_id(self._row.agent, self._id_actor, native_id, scope)
        self._row.parent = parent if parent != self._row.id else None

    def vouch(self) -> None:
        """Say that the folder's actor typed the prompts, although a program passed them on."""
        self._row.speaker = "named"

    def enter(self, folder: object) -> None:
        """Say that the agent is now in a folder. If that is excluded, so is the rest of the turn."""
        if folder == self._entered:
            return
        self._entered, turn = folder, self._cursor.turn_folders
        if name := self._visit(folder):
            turn[:] = [*(other for other in turn if other != name), name]

    def add(self, role: Role, text: str, *, scripted: bool = False, **origin: Unpack[Origin]) -> None:
        """Add a message, unless it is blank. *scripted* marks a prompt that a program may have written."""
        if scripted and self._row.speaker == "assumed":
            self._row.speaker = "unknown"
        if role == "user":
            del self._cursor.turn_folders[:-1]
        if row := self._add(role, text, origin):
            row.scripted = scripted and role == "user"

    def add_call(self, tool: str, arguments: object, *, call: str | None = None, **origin: Unpack[Origin]) -> None:
        """Add a tool call. *call* is the id that its result repeats."""
        arguments = tool_calls.parsed(arguments)
        tool = tool_calls.named(tool, arguments)
        text = f"{tool}\n{tool_calls.as_text(arguments)}"
        if tool_calls.asks_memd(tool, text):  # Storing what memd was told or gave back would make it feed on itself.
            self._cursor.own_calls = [*self._cursor.own_calls[-_OWN_CALLS:], str(_name(call))]
            text = tool if tool_calls.is_memds(tool) else text
        for folder in self._folders_of(arguments):
            self._pass_through(folder)
        if row := self._add("tool", text, origin):
            row.tool, row.call, row.detail = _name(tool), _name(call), tool_calls.detail(tool, arguments, row.text)

    def add_result(
        self, output: object, *, call: str | None = None, outcome: Outcome | None = None, **origin: Unpack[Origin]
    ) -> None:
        """Add a tool's result, given as text, content blocks or any JSON value."""
        text = "(recalled)" if str(_name(call)) in self._cursor.own_calls else tool_calls.as_text(output)
        if row := self._add("tool", text, origin) or self._add("tool", "(no text)", origin):
            row.call, row.detail = _name(call), outcome and f'{{"outcome":"{outcome}"}}'

    def take_back(self, native_id: str) -> None:
        """Say that the person has undone an earlier prompt. It can still be searched, and leaves no memory."""
        self._row.taken_back.append(message_id(self._id_actor, self._row.id, _name(native_id) or ""))

    def row(self) -> SessionRow:
        self._row.cwd = _name(self.cwd)
        if not self._row.cwd and self.cwd_sha256:
            self._row.folder_hint = _name(f"{HASH_HINT}{self.cwd_sha256}")
        elif not self._row.cwd and self.cwd_slug:
            self._row.folder_hint = _name(SLUG_HINT + re.sub(r"[^a-zA-Z0-9]+", "-", self.cwd_slug).strip("-"))
        for message in self._row.messages:
            message.folders = _without(message.folders, self._row.cwd) if message.folders else None
        self._row.title = one_line(sanitize(self.title), TITLE_CHARS) if isinstance(self.title, str) else None
        return self._row

    def _pass_through(self, folder: str) -> None:
        """Note a folder in which one call works, while the agent stays where it is."""
        turn = self._cursor.turn_folders
        if (name := self._visit(folder)) and name not in turn:
            turn[:] = [name, *(turn or [""])]

    def _folders_of(self, arguments: object) -> list[str]:
        """Return the folders in which a call works."""
        here = "".join(self._cursor.turn_folders[-1:]).partition("\n")[0] or self.cwd
        folders = tool_calls.command_folders(arguments, here)
        # Of a program's session with no folder, only the files that it touches tell where it is at work.
        is_unplaced = not here and self._row.speaker == "unknown"
        for folder in tool_calls.paths(arguments, here) if is_unplaced or self._excluded else ():
            if is_unplaced or (matches(self._excluded, folder) and not _is_temporary(folder)):
                folders.append(folder)
        return folders

    def _visit(self, folder: object) -> str | None:
        """Note that the session has been in a folder. Return its lines for `folders`, unless it is no absolute path."""
        name = _name(folder)
        if not name or not name.startswith("/"):
            return None
        visited = self._cursor.folders
        is_first = not visited or visited[0] == name
        name = name if is_first else _with_project(name)
        if name not in visited:
            visited.append(name)
        return name

    def _add(self, role: Role, text: str, origin: Origin) -> MessageRow | None:
        if role not in ROLES or not isinstance(text, str):
            raise TypeError("a message needs a role and a text")
        recorded = times.parse_timestamp(origin.get("time"))
        self.time = self.time if recorded is None else recorded
        limit = TOOL_CHARS if role == "tool" else MESSAGE_CHARS
        stored = sanitize(text, limit)
        if not stored:
            return None
        row = self._row
        if native_id := _name(origin.get("native_id")):
            id = message_id(self._id_actor, row.id, native_id)
        else:
            content = make_id(role, str(recorded), text_for_id(text, limit))
            self._repeats[content] += 1
            id = make_id("message", self._id_actor, str(row.id), str(content), str(self._repeats[content]))
        part, copy = int(origin.get("part", 0)), bool(origin.get("copy"))
        if not 0 <= part < 2**63:
            raise ValueError("a part is a number from 0 to 2**63")
        message = MessageRow(id, role, self.time, stored, native_id, part, copy)
        message.inherited = bool(origin.get("inherited"))
        message.earlier_digests = earlier_digests(role, text, stored, limit)
        # A summary may tell of any earlier turn.
        message.folders = "\n".join(self._cursor.folders if role == "other" else self._cursor.turn_folders)
        row.messages.append(message)
        return message


def _is_temporary(path: str) -> bool:
    return path.startswith(_TEMPORARY) and not path.startswith(os.path.expanduser("~/"))


@lru_cache(1024)
def _with_project(folder: str) -> str:
    """Return a folder, and on a second line its project if that lies elsewhere, as for a worktree or a link."""
    project = project_of(folder, os.path.expanduser("~"))
    return folder if f"{folder}/".startswith(f"{project}/") else f"{folder}\n{project}"


@lru_cache(256)
def _without(folders: str, cwd: str | None) -> str | None:
    """Return a list of folders without the session's own."""
    return "\n".join(sorted(set(folders.split("\n")) - {cwd, ""})) or None


def _name(value: object) -> str | None:
    if isinstance(value, int):
        return str(value)
    if not isinstance(value, str):
        return None
    return (value[:MAX_NAME_CHARS] if value.isprintable() else clean(value[:MAX_NAME_CHARS])) or None
