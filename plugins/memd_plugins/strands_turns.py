"""Turn a Strands agent's messages into the turns that memd saves, without what a Swarm wraps around a prompt.

A *Swarm* is a team of agents that hand a task to each other. A message's *mark* is memd's note in its metadata, in
which `relayed` says that another agent wrote the prompt.
"""

import re
from collections.abc import Iterable
from datetime import datetime

from strands.types.content import ContentBlock, Message

from memd.sdk.agent_memory import Turn, as_text, call_turn, result_turn
from memd_plugins.strands_messages import mark_of, text_of

# The parts of the prompt that a Swarm builds around a task.
_SWARM_OPENING = r"Context:\n(?>(?:Handoff Message: (?P<handoff>.*?)\n\n)?User Request: )"
_SWARM_SECTION = r"Previous agents who worked|Shared knowledge from|Other agents available|You have access to swarm"
_SWARM_REQUEST = rf"(?>(?P<request>.*?)\n\n(?={_SWARM_SECTION}))"  # Up to the first of the Swarm's own sections.
_SWARM_CLOSING = r".*consider the task complete\.\s*(?P<rest>.*)"
_SWARM_PROMPT = re.compile(_SWARM_OPENING + _SWARM_REQUEST + _SWARM_CLOSING, re.DOTALL)


def unwrap_request(prompt: str) -> str:
    """Return the user's request in a prompt, without the instructions that a Swarm wraps it in."""
    if found := _SWARM_PROMPT.fullmatch(prompt):
        return found["rest"] or found["request"]
    return prompt


def to_turns(messages: Iterable[tuple[Message, datetime]]) -> list[Turn]:
    """Convert messages, each with its time, to the form that `turns.save` takes, with their tool calls and results.

    The ids are those that the Strands source gives the same messages in a session file.
    """
    turns = []
    for message, time in messages:
        role, text = _role_and_text(message)
        native_id = message.get("tracking_id")
        if text.strip():
            turns.append({"role": role, "text": text, "time": time.isoformat(), "native_id": native_id})
        for number, block in enumerate(message["content"]):
            if turn := _tool_turn(block):
                turns.append(turn | {"time": time.isoformat(), "native_id": native_id and f"{native_id}#{number}"})
    return turns


def _tool_turn(block: ContentBlock) -> Turn | None:
    if use := block.get("toolUse"):
        return call_turn(use["name"], use.get("input"), use.get("toolUseId"))
    if result := block.get("toolResult"):
        parts = [as_text(item.get("json", item.get("text", ""))) for item in result.get("content", [])]
        return result_turn("\n".join(parts), result.get("toolUseId"), failed=result.get("status") == "error")
    return None


def _role_and_text(message: Message) -> tuple[str, str]:
    """Return who wrote a message and what they wrote. A prompt that a model wrote has the role "other"."""
    text = text_of(message)
    if message["role"] != "user":
        return str(message["role"]), text
    if not (mark_of(message) or {}).get("relayed"):
        return "user", unwrap_request(text)
    if found := _SWARM_PROMPT.fullmatch(text):
        return "other", found["handoff"] or ""
    return "other", text
