"""Turn AgentCore events into messages."""

import json
import re
from contextlib import suppress
from typing import Any

from memd.ingest.source import Origin, Record, Session, Source, Transcript, as_text
from memd.protocol import Role
from memd_plugins.strands_messages import text_of

AGENT = "agentcore"
EVENTS = "agentcore-events/"
"""What the key of a session's events starts with."""
WITHDRAWN = "withdrawn"
"""Set on an event as it is deleted."""
_ROLES: dict[str, Role] = {"USER": "user", "ASSISTANT": "assistant", "TOOL": "tool"}
_RECALLED = re.compile(r"\A<user_context>.*?</user_context>", re.DOTALL)


class AgentCore(Source):
    agent = AGENT

    def claims(self, path: str) -> bool:
        return path.startswith("/dev/null/") and f"/{EVENTS}" in path

    def read(self, file: Transcript) -> None:
        file.each(file.lines(), lambda event: _event(file.session(event["sessionId"], event["memoryId"]), event))


def _event(session: Session, event: Record) -> None:
    for number, item in enumerate(event["payload"]):
        origin = Origin(native_id=f"{event['eventId']}.{number}", time=event["eventTimestamp"])
        said = item.get("conversational")
        text = said["content"]["text"] if said else item.get("blob")
        message = _unwrapped(text)
        if message and said and message["role"].upper() != said["role"]:
            message = None  # Its text merely looks like a message.
        role = _ROLES.get(message["role"].upper() if message else said["role"] if said else "", "other")
        if role == "user" and event.get("extractionMode") == "SKIP":
            role = "other"  # That keeps it from being distilled.
        if event.get(WITHDRAWN):
            if message and not message.get("tracking_id"):  # With no id to send again, deleting is how it redacts.
                session.add("other", "(deleted)", **origin)
        elif message and isinstance(message["content"], str):
            _openai_message(session, message, role, origin)
        elif message:
            _strands_message(session, message, role, origin)
        elif said:
            session.add(role, text, scripted=True, **origin)
        elif "json" in item:
            session.add("other", as_text(item["json"]["content"]), **origin)


def _unwrapped(text: Any) -> Record | None:
    """Strands' session manager sends a whole message record as JSON, and a long one as a blob of that and its role."""
    if isinstance(text, str) and text.startswith(("{", "[")):
        with suppress(ValueError, RecursionError, KeyError, IndexError, TypeError, AttributeError):
            record = json.loads(text)
            record = json.loads(record[0]) if isinstance(record, list) else record
            if isinstance(record.get("role"), str) and isinstance(content := record["content"] or "", str):
                return {**record, "content": content}  # From its OpenAI converter.
            message: Record = record.get("redact_message") or record["message"]
            if isinstance(message["role"], str) and all(isinstance(block, dict) for block in message["content"]):
                return message
    return None


def _strands_message(session: Session, message: Record, role: Role, origin: Origin) -> None:
    """It redacts by sending the message again, under the same id."""
    name = message.get("tracking_id") or origin["native_id"]
    session.add(role, _RECALLED.sub("", text_of(message)), scripted=True, **origin | Origin(native_id=name))
    for number, block in enumerate(message["content"]):
        own = origin | Origin(native_id=f"{name}#{number}")
        if use := block.get("toolUse"):
            session.add_call(use["name"], use.get("input"), call=use.get("toolUseId"), **own)
        elif result := block.get("toolResult"):
            session.add_result(
                [each.get("json", each) for each in result.get("content", [])], call=result.get("toolUseId"), **own
            )


def _openai_message(session: Session, message: Record, role: Role, origin: Origin) -> None:
    if message["role"] == "tool":
        session.add_result(message["content"], call=message.get("tool_call_id"), **origin)
    else:
        session.add(role, message["content"], scripted=True, **origin)
    for number, call in enumerate(message.get("tool_calls") or ()):
        own = origin | Origin(native_id=f"{origin['native_id']}#{number}")
        session.add_call(call["function"]["name"], call["function"].get("arguments"), call=call.get("id"), **own)
