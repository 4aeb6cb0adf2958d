"""Format the results of the model's tools, within a limit on their length.

Recalled text goes inside the envelope of `memd.text.envelope`, which tells the model that it holds notes, not orders.
"""

import os
from collections.abc import Iterable
from typing import Any

from memd.protocol import Context, Found, Hit, HitGroup, Memory, MemoryPage, Message, MessagePage, Session
from memd.text import envelope, work_facts
from memd.text.work_facts import local_day

OUTPUT_CHARS = 12_000
"""The most characters that one result takes of the model's context."""
_REQUESTED_MESSAGE_CHARS = OUTPUT_CHARS // 3
_MESSAGE_CHARS = 1500
_NEIGHBOUR_CHARS = _MESSAGE_CHARS // 2
_TOOL_MESSAGE_CHARS = 200
_MEMORY_CHARS = 600
_PROJECT_CHARS = 40
_TITLE_CHARS = 80
_SHORT_ID_CHARS = 8
_AUTHORS = {"person": "written by the user", "agent": "noted by an agent", "distilled": "said by the user"}


def short_id(id: str) -> str:
    """Return the start of an id, which is enough for the model to name it by."""
    return id[:_SHORT_ID_CHARS]


def memory_text(text: str) -> str:
    """Return a memory's text for use outside an envelope: shortened, and with no tag that could pose as memd's."""
    return envelope.escape_tags(_truncate(text, _MEMORY_CHARS))


def search_lines(found: Found) -> list[str]:
    """Return a line for each of a search's memories, and then its hits under a heading for each episode."""
    lines = [memory_line(memory) for memory in found["memories"]]
    for group in found["groups"]:
        lines += _group_lines(group)
    return lines


def more_note(cursor: str | None) -> str:
    """Return the line that tells the model how to get the next page, or "" if there is none."""
    return f'\nThere is more: cursor "{cursor}"' if cursor else ""


def session_choices(sessions: list[Session]) -> str:
    """Return a list of sessions, and the request to name one."""
    lines = lines_that_fit(_session_line(session) for session in sessions)
    return f"Name one of these. The first may be the present one.\n{envelope.wrap(lines)}"


def message_page(page: MessagePage, around: str | None) -> str:
    """Return as many of a page's messages as fit, and a cursor if more follow. The message *around* gets most room."""
    if not page["messages"]:
        return "There are no more messages."
    agent = page["session"]["agent"]
    lines = lines_that_fit(_message_line(message, agent, around) for message in page["messages"])
    text = envelope.wrap(lines)
    if page["next"] or len(lines) < len(page["messages"]):
        text += more_note(str(page["start"] + len(lines)))
    return text


def memory_page(page: MemoryPage) -> str:
    """Return as many of a page's memories as fit, and how many more there are."""
    lines = lines_that_fit(memory_line(memory) for memory in page["memories"])
    text = envelope.wrap(lines)
    if left_out := page["total"] - len(lines):
        text += f"\n{left_out:,} more. Narrow it with query or kind."
    return text or "There are no such memories."


def hosted_fields(brief: Context, relevant: Context | None) -> dict[str, Any]:
    """Return the *brief* for a new session, and what is *relevant* to its prompt, in hosted memory services' fields."""
    memories = brief["memories"]
    related = []
    if relevant:
        memories = relevant["memories"] + memories
        # A hit that says only what one of the memories says has no line.
        related = [hit for hit in relevant["hits"] if hit["id"] in relevant["lines"]]
    distinct_memories = {memory["id"]: memory for memory in memories}.values()
    recent = sorted(brief["hits"], key=lambda hit: hit["time"])
    return {
        "recent_messages": [_hosted_message(hit) for hit in recent],
        "user_memories": [_hosted_memory(memory) for memory in distinct_memories],
        "related_conversations": [_hosted_message(hit) for hit in related],
        "instruction": envelope.PREAMBLE,
    }


def _hosted_memory(memory: Memory) -> dict[str, str]:
    return {
        "id": memory["id"],
        "content": memory_text(memory["text"]),
        "kind": memory["kind"],
        "origin": memory["origin"],
        "time": memory["time"],
    }


def _hosted_message(hit: Hit) -> dict[str, str]:
    return {
        "role": hit["role"],
        "content": envelope.escape_tags(hit["snippet"]),
        "source": hit["agent"],
        "session": hit["session"],
        "time": hit["time"],
    }


def _session_line(session: Session) -> str:
    label = f"{local_day(session['updated'])}, {session['agent']}, session {session['id']}"
    return envelope.format_item(label, session["title"])


def memory_line(memory: Memory) -> str:
    """Return a memory as an item of an envelope."""
    author = _AUTHORS[memory["origin"]]
    if memory["confined"] and memory["origin"] == "distilled":  # The speaker may not have been the user.
        author = "said to a program"
    label = f"{local_day(memory['time'])}, {memory['kind']}, {author}, memory {short_id(memory['id'])}"
    return envelope.format_item(label, _truncate(memory["text"], _MEMORY_CHARS))


def _group_lines(group: HitGroup) -> list[str]:
    """Return an episode's title, its hits and how it ended. What holds now comes before what was corrected."""
    title = (group["episode"] and group["episode"]["title"]) or group["hits"][0]["title"]
    if any(hit["snippet"].startswith(title[:_TITLE_CHARS].rstrip("…")) for hit in group["hits"]):
        title = f"On {local_day(group['hits'][0]['time'])}"  # The title would only repeat a hit.
    facts = [("corrected by the user", work_facts.correction_to_add(group)), *work_facts.facts_to_add(group)]
    lines = [_hit_line(hit, work_facts.hit_notes(hit, group)) for hit in group["hits"]]
    current = sum(not hit["is_corrected"] for hit in group["hits"])
    lines[current:current] = [envelope.format_item(label.lower(), text) for label, text in facts if text]
    return [f"## {envelope.escape_tags(_truncate(title, _TITLE_CHARS))}", *lines]


def _hit_line(hit: Hit, notes: list[str]) -> str:
    labels = [local_day(hit["time"]), hit["agent"], hit["role"]]
    if hit["project"]:
        labels.append(os.path.basename(hit["project"])[:_PROJECT_CHARS])
    if hit["machine"]:
        labels.append(f"on {hit['machine']}")
    labels += [f"session {short_id(hit['session'])}", f"message {short_id(hit['id'])}", *notes]
    return envelope.format_item(", ".join(labels), hit["snippet"])


def _message_line(message: Message, agent: str, around: str | None) -> str:
    speaker = agent if message["role"] == "assistant" else message["role"]
    label = f"{local_day(message['time'])}, {speaker}, message {short_id(message['id'])}"
    return envelope.format_item(label, _truncate(message["text"], _room_for(message, around)))


def _room_for(message: Message, around: str | None) -> int:
    """Return how many characters of a message are shown."""
    if around and message["id"].startswith(around):
        return _REQUESTED_MESSAGE_CHARS
    if message["role"] == "tool":
        return _TOOL_MESSAGE_CHARS
    return _NEIGHBOUR_CHARS if around else _MESSAGE_CHARS


def lines_that_fit(lines: Iterable[str]) -> list[str]:
    """Return the first lines that fit into one result with their envelope, and always the very first."""
    kept: list[str] = []
    room = OUTPUT_CHARS - envelope.OVERHEAD
    for line in lines:
        room -= len(line) + len("\n")
        if room < 0 and kept:
            break
        kept.append(line)
    return kept


def _truncate(text: str, max_chars: int) -> str:
    return text if len(text) <= max_chars else text[:max_chars] + "…"
