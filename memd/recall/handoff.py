"""Write a *handoff*: what a fresh session, of any agent, needs in order to carry on another."""

import os
from collections.abc import Iterable
from typing import NamedTuple

from memd import protocol
from memd.memories.repository import MemoryRepository
from memd.recall.scope import Scope
from memd.recall.timeline import Timeline
from memd.store.rows import StoredMessage, StoredSession
from memd.system import times
from memd.text import envelope
from memd.text.clean import one_line
from memd.text.titles import Opener, goal_of, title_of

_MOST_LISTED = 30
"""How many entries are shown under one heading."""
_GOAL_CHARS = 800
_EXCHANGE_CHARS = 1500
_ENTRY_CHARS = 300
_COMPARED_REPLY_CHARS = 2 * _EXCHANGE_CHARS
"""How much of a reply is checked for words from a tool or a paste. It is more than is shown, as some may be cut."""
_LEFT_OUT = "(Words repeated from a tool or a paste are left out.)"


class _Entry(NamedTuple):
    label: str
    text: str


class _Stated(NamedTuple):
    """A memory that came from one of the session's prompts."""

    kind: str
    text: str
    time: int


def make_handoff(
    session: StoredSession, messages: Iterable[StoredMessage], *, repository: MemoryRepository, scope: Scope
) -> protocol.Handoff:
    """Return the handoff of a session, given its *messages* in order. It looks at the disk for changed files."""
    timeline = Timeline(session)
    for message in messages:
        timeline.add(message)
    stated = _stated_memories(timeline, repository, scope)
    decisions = [memory for memory in stated if memory.kind in ("decision", "preference")]
    open_items = timeline.open_steps() + [memory.text for memory in stated if memory.kind == "open_item"]
    calls = timeline.unfinished_calls()
    changed_files = timeline.changed_files()
    edited_files = timeline.edited_files()
    last_prompt = None if timeline.last_prompt is timeline.goal else timeline.last_prompt

    def quote(message: StoredMessage | None, size: int) -> list[_Entry]:
        return [_message_entry(message, timeline, agent=session.agent, size=size)] if message else []

    sections = {
        "The session": [_session_entry(session)],
        "Its goal": _goal_entries(session, timeline.goal),
        "The last exchange": quote(last_prompt, _EXCHANGE_CHARS) + quote(timeline.last_reply, _EXCHANGE_CHARS),
        "Decided": [_Entry(f"{times.day(memory.time)}, user", memory.text) for memory in decisions],
        "Still to do": [_Entry(times.day(session.updated), one_line(text, _ENTRY_CHARS)) for text in open_items],
        "Tool calls with no result. They may or may not have run, so check before repeating them": [
            _Entry(times.day(call.time), one_line(call.text, _ENTRY_CHARS)) for call in calls
        ],
        "Files that it edited": [_Entry("edited", _within(session.cwd, path)) for path in edited_files],
        "Files that changed after the session last saw them. Read them again": [
            _Entry("changed" if os.path.exists(path) else "deleted", path) for path in changed_files
        ],
    }
    return protocol.Handoff(
        text=envelope.wrap(_lay_out(sections)),
        unfinished_calls=[_call_record(call) for call in calls],
        changed_files=changed_files,
        edited_files=edited_files,
        open_items=open_items,
    )


def _stated_memories(timeline: Timeline, repository: MemoryRepository, scope: Scope) -> list[_Stated]:
    """Return the active memories in scope that cite the session's prompts, in the order in which they were said."""
    with repository.reading() as memories:
        active = scope.memories(memories, state="active")
        cited = []
        for prompt_id in timeline.prompt_ids:
            cited += [memory for memory, _ in memories.citing(prompt_id) if active[memory.slot]]
        return [_Stated(memory.current.kind, memory.current.text, memory.time) for memory in dict.fromkeys(cited)]


def _session_entry(session: StoredSession) -> _Entry:
    label = f"{times.day(session.started)} to {times.day(session.updated)}, {session.agent}"
    folder = f" in {session.cwd}" if session.cwd else ""
    return _Entry(label, f"{session.native_id}{folder}")


def _goal_entries(session: StoredSession, opener: StoredMessage | None) -> list[_Entry]:
    """Return the goal, which the message that names the session gives. A reply gives none."""
    if not opener or opener.role == "assistant":
        return []
    day = times.day(opener.time)
    if opener.role == "tool":
        return [_Entry(f"{day}, commit", title_of(opener.role, opener.text))]
    speaker = "user" if opener.role == "user" else "another agent"
    label = "plan" if session.opener_kind == Opener.PLAN else speaker
    return [_Entry(f"{day}, {label}", one_line(goal_of(opener.text), _GOAL_CHARS))]


def _within(folder: str | None, path: str) -> str:
    return path.removeprefix(f"{folder}/") if folder else path


def _message_entry(message: StoredMessage, timeline: Timeline, *, agent: str, size: int) -> _Entry:
    text = message.text
    if message.role == "assistant":
        text = timeline.without_others_words(text[:_COMPARED_REPLY_CHARS], _LEFT_OUT)
    speaker = {"assistant": agent, "user": "user"}.get(message.role, "another agent")
    return _Entry(f"{times.day(message.time)}, {speaker}", one_line(text, size))


def _call_record(call: StoredMessage) -> protocol.Call:
    _, _, arguments = call.text.partition("\n")  # The first line is the tool's name.
    return protocol.Call(tool=call.tool or "", input=arguments)


def _lay_out(sections: dict[str, list[_Entry]]) -> list[str]:
    """Return the lines of the sections that have entries, each under its heading."""
    lines = []
    for heading, entries in sections.items():
        if not entries:
            continue
        lines.append(f"## {heading}")
        lines += [envelope.format_item(label, text) for label, text in entries[:_MOST_LISTED]]
        if len(entries) > _MOST_LISTED:
            lines.append(envelope.format_item("…", f"and {len(entries) - _MOST_LISTED} more"))
    return lines
