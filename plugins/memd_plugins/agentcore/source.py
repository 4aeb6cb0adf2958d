"""Turn the events of memd's AgentCore Memory service into messages.

The service keeps each event as a raw entry, so this source reads no files. An event's payload is a list of items: a
turn of conversation, a blob, or JSON. Strands' session manager wraps a whole message of its own in a turn or a blob.

A *source* is a plugin that turns an agent's records into messages, and a *raw entry* is JSON that memd stores
untouched. `scripted=True` marks a prompt that a program may have written. An `Origin` is a message's id and time.
"""

import json
import re
from contextlib import suppress
from typing import Any

from memd.ingest.source import EntryLayout, Origin, Record, Session, Source, Transcript, as_text
from memd.protocol import Role
from memd_plugins.strands_messages import text_of

AGENT = "agentcore"
EVENTS = "agentcore-events/"
"""What the key of a session's events starts with."""
WITHDRAWN = "withdrawn"
"""The field that is set on an event as it is deleted."""
_RAW_ENTRIES = "/dev/null/"
"""memd hands raw entries to a source as a file with a made-up path, which starts with this."""
_ROLES: dict[str, Role] = {"USER": "user", "ASSISTANT": "assistant", "TOOL": "tool"}
_RECALLED = re.compile(r"\A<user_context>.*?</user_context>", re.DOTALL)  # Recalled memories, put before a prompt.


class AgentCore(Source):
    """The source plugin for AgentCore events."""

    agent = AGENT
    # The Strands source declares the layout of the records that Strands wraps in events.
    entry_layout = EntryLayout(
        structure_keys=("role", "name", "status", "*mode"), free_keys=("json",), encoded_record_keys=("blob",)
    )

    def claims(self, path: str) -> bool:
        """Return whether a path stands for the raw entries of a session's events."""
        return path.startswith(_RAW_ENTRIES) and f"/{EVENTS}" in path

    def read(self, file: Transcript) -> None:
        """Add the messages of each event to its session."""
        file.each(file.lines(), lambda event: _read_event(file, event))


def _read_event(file: Transcript, event: Record) -> None:
    session = file.session(event["sessionId"], event["memoryId"])
    for number, item in enumerate(event["payload"]):
        origin = Origin(native_id=f"{event['eventId']}.{number}", time=event["eventTimestamp"])
        _read_item(session, item, event=event, origin=origin)


def _read_item(session: Session, item: Record, *, event: Record, origin: Origin) -> None:
    turn = item.get("conversational")
    text: Any = turn["content"]["text"] if turn else item.get("blob")
    message = _unwrap_message(text)
    if message and turn and message["role"].upper() != turn["role"]:
        message = None  # The turn's text merely looks like a message.
    role = _role_of(message, turn, event)
    if event.get(WITHDRAWN):
        # Strands redacts a message that has no id by deleting its event, since it cannot send the message again.
        if message and not message.get("tracking_id"):
            session.add("other", "(deleted)", **origin)
    elif message and isinstance(message["content"], str):
        _add_openai_message(session, message, role=role, origin=origin)
    elif message:
        _add_strands_message(session, message, role=role, origin=origin)
    elif turn:
        session.add(role, text, scripted=True, **origin)
    elif "json" in item:
        session.add("other", as_text(item["json"]["content"]), **origin)


def _role_of(message: Record | None, turn: Record | None, event: Record) -> Role:
    role: Role = "other"
    if message:
        role = _ROLES.get(message["role"].upper(), "other")
    elif turn:
        role = _ROLES.get(turn["role"], "other")
    if role == "user" and event.get("extractionMode") == "SKIP":
        return "other"  # No memory is made of a message with this role.
    return role


def _unwrap_message(text: Any) -> Record | None:
    """Return the message that a text holds as JSON, or None if it holds none.

    Strands' session manager sends a message's record as it is, or a long one as a list of that and its role.
    """
    if not isinstance(text, str) or not text.startswith(("{", "[")):
        return None
    with suppress(ValueError, RecursionError, KeyError, IndexError, TypeError, AttributeError):
        record = json.loads(text)
        if isinstance(record, list):
            record = json.loads(record[0])
        if isinstance(record.get("role"), str):
            content = record["content"] or ""
            if isinstance(content, str):  # It is from the manager's OpenAI converter.
                return {**record, "content": content}
        message: Record = record.get("redact_message") or record["message"]
        if isinstance(message["role"], str) and all(isinstance(block, dict) for block in message["content"]):
            return message
    return None


def _add_strands_message(session: Session, message: Record, *, role: Role, origin: Origin) -> None:
    # Strands redacts a message by sending it again under the same tracking id.
    native_id = message.get("tracking_id") or origin["native_id"]
    text = _RECALLED.sub("", text_of(message))
    session.add(role, text, scripted=True, **origin | Origin(native_id=native_id))
    for number, block in enumerate(message["content"]):
        block_origin = origin | Origin(native_id=f"{native_id}#{number}")
        if use := block.get("toolUse"):
            session.add_call(use["name"], use.get("input"), call=use.get("toolUseId"), **block_origin)
        elif result := block.get("toolResult"):
            output = [part.get("json", part) for part in result.get("content", [])]
            has_failed = result.get("status") == "error"
            session.add_result(
                output, call=result.get("toolUseId"), outcome="failed" if has_failed else None, **block_origin
            )


def _add_openai_message(session: Session, message: Record, *, role: Role, origin: Origin) -> None:
    if message["role"] == "tool":
        session.add_result(message["content"], call=message.get("tool_call_id"), **origin)
    else:
        session.add(role, message["content"], scripted=True, **origin)
    for number, call in enumerate(message.get("tool_calls") or ()):
        call_origin = origin | Origin(native_id=f"{origin['native_id']}#{number}")
        function = call["function"]
        session.add_call(function["name"], function.get("arguments"), call=call.get("id"), **call_origin)
