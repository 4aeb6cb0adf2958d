"""Add OpenCode's messages to a session, whichever of its layouts they were stored in.

A message is a list of parts: texts, tool calls and more. 2.x gives its parts no ids, so in every layout they are
numbered within their message, by kind. So messages keep their ids when OpenCode migrates a session.

An `Origin` is a message's id and time. Its field `part` is memd's sort key, and unrelated to OpenCode's parts.
"""

import re
from collections import Counter
from typing import NamedTuple

from memd.ingest.source import Origin, Outcome, Record, Transcript, as_text
from memd.system import times

_PLACEHOLDER_TITLE = re.compile(r"(?:New|Child) session - \d{4}-\S+")
_REJECTION = "The user rejected"
_REJECTION_WITHIN_CHARS = 40  # A refusal has `_REJECTION` this near the start of its output.
_FEEDBACK = "this specific tool call with the following feedback:"
_IGNORED_KINDS = ("synthetic", "system", "skill", "agent-switched", "model-switched", "location-switched", "idle")


class SessionInfo(NamedTuple):
    """What OpenCode records about a session."""

    id: str
    folder: str | None
    title: str | None
    parent: str | None
    created: object


class SessionBuilder:
    """Adds messages to one session. Making the builder records the session's folder, title and parent."""

    def __init__(self, file: Transcript, info: SessionInfo) -> None:
        self._file = file
        self._is_subagent = bool(info.parent)
        self._created = times.parse_timestamp(info.created) or 0
        self.session = file.session(info.id)
        self.session.cwd = info.folder
        self.session.title = None if _PLACEHOLDER_TITLE.fullmatch(str(info.title)) else info.title
        if info.parent:
            self.session.set_parent(info.parent)

    def add_v1(self, id: str, parts: list[Record], *, role: object, time: object, is_summary: bool = False) -> None:
        """Add a message in the shape of 1.x, as its files and its tables have it."""
        said_at = times.parse_timestamp(time) or 0
        origin = Origin(
            native_id=id,
            time=time,
            # Files and changed rows arrive in any order. A reply can begin in its prompt's millisecond.
            part=said_at if role == "user" else said_at + 1,
            inherited=0 < said_at < self._created,  # A fork copies messages under new ids, with their old times.
        )
        parts = [part for part in parts if not (part.get("synthetic") or part.get("ignored"))]
        if role == "user":
            text = "\n\n".join(part["text"] for part in parts if part.get("type") == "text")
            self.session.add("other" if self._is_subagent else "user", text, **origin)
        elif role == "assistant":
            self._add_reply(parts, origin, is_summary=is_summary)
        else:
            self._file.unknown()

    def add_v2(self, id: str, data: Record, *, kind: str, time: object) -> None:
        """Add a message in the shape of 2.x, where *data* holds its parts."""
        if kind == "shell":
            self.add_v1(id, [_shell_as_tool_part(data)], role="assistant", time=time)
        elif kind == "compaction":
            summary = {"type": "text", "text": data.get("summary", "")}
            self.add_v1(id, [summary], role="assistant", time=time, is_summary=True)
        elif kind not in _IGNORED_KINDS:
            parts = data.get("content") or [{"type": "text", "text": data.get("text", "")}]
            self.add_v1(id, parts, role=kind, time=time, is_summary=data.get("summary") is True)

    def _add_reply(self, parts: list[Record], message_origin: Origin, *, is_summary: bool) -> None:
        counts: Counter[str] = Counter()

        def add_part(part: Record) -> None:
            kind = part.get("type", "")
            counts[kind] += 1
            origin = message_origin | Origin(native_id=f"{message_origin['native_id']}#{kind}{counts[kind]}")
            if kind == "text":
                self.session.add("other" if is_summary else "assistant", part["text"], **origin)
            elif kind == "tool":
                self._add_tool_part(part, origin)

        self._file.each(parts, add_part)

    def _add_tool_part(self, part: Record, origin: Origin) -> None:
        """Add a call, its result, and any words of the person in that: a reason for a refusal, or answers."""
        state = part["state"]
        status = state.get("status")
        if status in ("pending", "streaming"):
            return
        tool = part.get("tool") or part["name"]
        call = origin["native_id"]
        self.session.add_call(tool, state.get("input"), call=call, **origin)
        if status not in ("completed", "error"):
            return
        output = as_text(state.get("error") or state.get("output") or state.get("content"))
        outcome: Outcome | None = "failed" if status == "error" else None
        result_origin = origin | Origin(native_id=f"{call} result")
        self.session.add_result(output, call=call, outcome=outcome, exit_code=_exit_code(state), **result_origin)
        persons_words = ""
        if outcome and _REJECTION in output[:_REJECTION_WITHIN_CHARS]:
            persons_words = output.partition(_FEEDBACK)[2]
        elif tool == "question":
            persons_words = as_text((state.get("metadata") or {}).get("answers"))
        self.session.add("user", persons_words, **origin | Origin(native_id=f"{call} answer"))


def _exit_code(state: Record) -> int | None:
    """A command that fails is "completed" all the same, and only this number tells."""
    match state:
        case {"metadata": {"exit": int(code)}} | {"structured": {"exit": int(code)}}:
            return code
    return None


def _shell_as_tool_part(data: Record) -> Record:
    output = data.get("output")
    state = {
        "input": {"command": data.get("command")},
        "status": "completed" if output else "running",
        "output": output.get("output") if isinstance(output, dict) else output,
        "metadata": {"exit": data.get("exit")},
    }
    return {"type": "tool", "name": "bash", "state": state}
