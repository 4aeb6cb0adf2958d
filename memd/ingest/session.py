"""Collect the messages that a source plugin finds in a session, cleaned, redacted and given their ids.

A native id is the agent's own id for a session or a message. The actor is the person whose session it is. A turn is
a prompt and all that follows it up to the next prompt. A fork is a session that began as a copy of another.

A session's `speaker` says how sure memd is that the actor typed its prompts: "named" if someone said so, "assumed" by
default, and "unknown" if nobody said so and a program passed some in.
"""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import PurePath
from typing import Literal, TypedDict, Unpack

from msgspec.structs import replace

from memd.ingest import own_calls, tool_calls
from memd.ingest.attribution import Attribution
from memd.ingest.folder_tracker import FolderTracker, other_folders
from memd.model.cursor import CopiedPrompt, Cursor, Original
from memd.model.ids import make_id, message_id, session_id
from memd.model.messages import HASH_HINT, ROLES, SLUG_HINT, MessageRow, SessionRow
from memd.model.remotes import remote_id
from memd.protocol import MAX_NAME_CHARS, Role
from memd.runtime.folder_patterns import Patterns
from memd.store.rows import digest_of, earlier_digests
from memd.system import times
from memd.text.clean import MESSAGE_CHARS, TOOL_CHARS, clean, one_line, sanitize, text_for_id

TITLE_CHARS = 200
UNDOABLE_PROMPTS = 20
"""How many of a session's latest prompts a source keeps the ids of, in case they are taken back."""
_BRANCH_CHARS = 255
_COPIED_PROMPTS = 3
"""By how many of its first prompts a copy's original is looked for."""
_REMEMBERED_OWN_CALLS = 50
"""How many calls to memd itself may be waiting for their results."""

Outcome = Literal["failed", "refused", "unknown", "unreported"]
"""How a tool call ended, unless it ended well.

refused: a person, a hook, a rule or a sandbox kept it from running.
unknown: it was interrupted, and the result is only a placeholder.
unreported: the agent does not record how it ended.
"""


class Origin(TypedDict, total=False):
    """Where a message comes from: the keyword arguments that all of a session's `add` methods take."""

    native_id: str | None
    """The agent's id for the message. With the same id again, the text is replaced. An id that starts with a UUID is
    the same message in every session; any other holds in this session alone. Without an id, role, time and text
    identify the message."""
    time: object
    """ISO 8601, or seconds, milliseconds or microseconds since the epoch. Without it, `Session.time` is used."""
    part: int
    """Messages are ordered by part, then as they arrive. This is for sessions that span several files."""
    copy: bool
    """The record is second-hand. This decides which text is kept: it never replaces a stored message, and the original
    record replaces it."""
    inherited: bool
    """The message was said in another session, of which this is a fork. This decides what is erased: if the fork is
    forgotten, the message stays in that other session."""


class Session:
    """One session of a transcript, as it is being read. `row` returns the result.

    Set `cwd`, `title` and the like whenever the file tells them. What is left unset keeps its stored value.
    """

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
        is_elsewhere: bool = False,
    ) -> None:
        """Begin a session with no messages.

        Args:
            whose: The actor, whether they were named, and `id_actor`: the name that is hashed into ids, which stays
                the same if the session is later given to another actor.
            scope: Tells apart sessions whose native ids can collide.
            time: For the first message, if it has no time of its own, in microseconds since the epoch.
            cursor: Carries what has to be remembered from one pass over a file to the next.
            excluded: The excluded projects. A call that names a file in one of them counts as working there.
            is_elsewhere: Whether it ran on another machine.
        """
        if not isinstance(native_id, str) or not native_id:
            raise TypeError("a session needs a native id")
        self.cwd: str | None = None
        self.project: str | None = None
        """NO_PROJECT if the session is to have none. By default, `cwd` decides."""
        self.cwd_sha256: str | None = None
        """In place of `cwd`, for an agent that records only its hash."""
        self.cwd_slug: str | None = None
        """In place of `cwd`, for an agent that records only the path with dashes for its punctuation."""
        self.title: str | None = None
        self.branch: str | None = None
        """The git branch of the messages that are added from now on."""
        self.time = time
        """The time of the last added message that had one. A message with no time of its own gets this."""
        self.copied: list[int] = []
        """The ids of the messages that were added while `copying`."""
        self._id_actor = whose.id_actor
        self._row = SessionRow(
            id=session_id(agent, whose.id_actor, native_id, scope),
            native_id=_clean_name(native_id) or "",
            agent=agent,
            actor=whose.actor,
            messages=[],
            speaker="named" if whose.named else "assumed",
        )
        self._cursor = cursor or Cursor("")
        self._folders = FolderTracker(self._cursor, excluded, is_elsewhere=is_elsewhere)
        self._last_entered: object = None
        self._repeats: Counter[int] = Counter()

    def set_parent(self, native_id: str, scope: str = "") -> None:
        """Mark this as the session of a subagent, which the named session started."""
        parent = session_id(self._row.agent, self._id_actor, native_id, scope)
        self._row.parent = parent if parent != self._row.id else None

    def set_remote(self, url: object) -> None:
        """Give the URL of the git remote of `cwd`, if the agent itself records that and the file holds one session."""
        if isinstance(url, str):
            self._cursor.remote = remote_id(url)

    def vouch(self) -> None:
        """Say that the session's actor typed the prompts, although a program passed them on."""
        self._row.speaker = "named"

    def enter(self, folder: object) -> None:
        """Say that the agent is now in a folder. If that folder is excluded, so is the rest of the turn."""
        if folder != self._last_entered:
            self._last_entered = folder
            self._folders.enter(_clean_name(folder))

    def add(self, role: Role, text: str, *, scripted: bool = False, **origin: Unpack[Origin]) -> None:
        """Add a message, unless it is blank. *scripted* marks a prompt that a program may have written."""
        if scripted and self._row.speaker == "assumed":
            self._row.speaker = "unknown"
        if role == "user":
            self._folders.begin_turn()
        if message := self._add_message(role, text, origin):
            message.scripted = scripted and role == "user"

    def add_call(
        self,
        tool: str,
        arguments: object,
        *,
        call: str | None = None,
        to_memd: bool = False,
        folder: str | None = None,
        **origin: Unpack[Origin],
    ) -> None:
        """Add a tool call. Of a call to one of memd's own tools, only the name is stored.

        Args:
            call: The id that the call's result repeats.
            to_memd: The tool is memd's, under a name that `is_memd_tool` does not know.
            folder: Where the agent's shell is, if that is not the session's folder.
        """
        arguments = tool_calls.parse_arguments(arguments)
        tool = tool_calls.target_tool(tool, arguments)
        to_memd = to_memd or own_calls.is_memd_tool(tool)
        text = tool if to_memd else f"{tool}\n{tool_calls.as_text(arguments)}"
        if to_memd or own_calls.runs_memd_command(text):
            self._cursor.own_calls = [*self._cursor.own_calls[-_REMEMBERED_OWN_CALLS:], str(_clean_name(call))]
        is_scripted = self._row.speaker == "unknown"
        for touched in self._folders.folders_of_call(arguments, cwd=self.cwd, is_scripted=is_scripted):
            self._folders.pass_through(_clean_name(touched))  # The turn touches it, but the agent does not move there.
        if message := self._add_message("tool", text, origin):
            message.tool = _clean_name(tool)
            message.call = _clean_name(call)
            message.detail = tool_calls.detail_json(tool, arguments, message.text, _clean_name(folder))

    def add_result(
        self,
        output: object,
        *,
        call: str | None = None,
        outcome: Outcome | None = None,
        exit_code: int | None = None,
        **origin: Unpack[Origin],
    ) -> None:
        """Add a tool's result, given as text, content blocks or any JSON value. What memd gave back is left out."""
        call_id = _clean_name(call)
        text = "(recalled)" if str(call_id) in self._cursor.own_calls else tool_calls.as_text(output)
        message = self._add_message("tool", text, origin) or self._add_message("tool", "(no text)", origin)
        if message:
            message.call = call_id
            message.detail = tool_calls.result_detail_json(outcome, exit_code)

    @contextmanager
    def copying(self, agent: str, path: str = "") -> Iterator[None]:
        """Mark what is added meanwhile as copied from another agent's session. It is stored only in that one's absence.

        Args:
            path: The original's transcript, if known, whose name is the session's native id.
        """
        first = len(self._row.messages)
        yield
        original = self._cursor.original or Original(agent)
        if path and not original.path:
            native_id = PurePath(path).stem
            id = session_id(agent, self._id_actor, native_id)
            original = Original(agent, clean(path), clean(native_id), id, original.prompts)
        for message in self._row.messages[first:]:
            message.inherited = True
            self.copied.append(message.id)
            if message.role == "user" and len(original.prompts) < _COPIED_PROMPTS:
                prompt = CopiedPrompt(message.id, digest_of(message.role, message.text.encode()), message.time)
                original = replace(original, prompts=(*original.prompts, prompt))
        self._cursor.original = original

    def take_back(self, native_id: str) -> None:
        """Say that the person has undone an earlier prompt. The prompt can still be searched, and leaves no memory."""
        self._row.taken_back.append(message_id(self._id_actor, self._row.id, _clean_name(native_id) or ""))

    def row(self) -> SessionRow:
        """Return the session and the messages added so far, ready for the store."""
        row = self._row
        row.cwd = _clean_name(self.cwd)
        row.project = self.project
        if not row.cwd:
            row.folder_hint = self._folder_hint()
        for message in row.messages:
            message.folders = other_folders(message.folders, row.cwd) if message.folders else None
        row.title = one_line(sanitize(self.title), TITLE_CHARS) if isinstance(self.title, str) else None
        return row

    def _folder_hint(self) -> str | None:
        if self.cwd_sha256:
            return _clean_name(f"{HASH_HINT}{self.cwd_sha256}")
        if self.cwd_slug:
            return _clean_name(SLUG_HINT + re.sub(r"[^a-zA-Z0-9]+", "-", self.cwd_slug).strip("-"))
        return None

    def _add_message(self, role: Role, text: str, origin: Origin) -> MessageRow | None:
        """Clean, redact and append a message. Return its row, or None if nothing is left of the text."""
        if role not in ROLES or not isinstance(text, str):
            raise TypeError("a message needs a role and a text")
        recorded_time = times.parse_timestamp(origin.get("time"))
        if recorded_time is not None:
            self.time = recorded_time
        limit = TOOL_CHARS if role == "tool" else MESSAGE_CHARS
        stored_text = sanitize(text, limit)
        if not stored_text:
            return None
        native_id = _clean_name(origin.get("native_id"))
        if native_id:
            id = message_id(self._id_actor, self._row.id, native_id)
        else:
            id = self._id_from_content(role, recorded_time, text_for_id(text, limit))
        part = int(origin.get("part", 0))
        if not 0 <= part < 2**63:
            raise ValueError("a part is a number from 0 to 2**63")
        # A message of the role "other", such as a summary, may tell of any earlier turn, so it gets all folders.
        folders = self._cursor.folders if role == "other" else self._cursor.turn_folders
        message = MessageRow(
            id=id,
            role=role,
            time=self.time,
            text=stored_text,
            native_id=native_id,
            part=part,
            copy=bool(origin.get("copy")),
            inherited=bool(origin.get("inherited")),
            folders="\n".join(folders),
            branch=_clean_branch(self.branch) if isinstance(self.branch, str) else None,
            # Its checksums under older redaction rules, by which an earlier forget may identify it.
            earlier_digests=earlier_digests(role, text, stored_text, limit),
        )
        self._row.messages.append(message)
        return message

    def _id_from_content(self, role: Role, time: int | None, text: str) -> int:
        """Return the id of a message that has no native id. Equal messages are told apart by their order."""
        content = make_id(role, str(time), text)
        self._repeats[content] += 1
        return make_id("message", self._id_actor, str(self._row.id), str(content), str(self._repeats[content]))


@lru_cache(64)
def _clean_branch(name: str) -> str | None:
    """Return a branch's name as it is stored. Git says "HEAD" when no branch is checked out."""
    return None if name == "HEAD" else one_line(sanitize(name), _BRANCH_CHARS) or None


def _clean_name(value: object) -> str | None:
    """Return an id, a tool's name or a path as it is stored, or None if it is empty or neither text nor a number."""
    if isinstance(value, int):
        return str(value)
    if not isinstance(value, str):
        return None
    name = value[:MAX_NAME_CHARS]
    if not value.isprintable():
        name = clean(name)
    return name or None
