"""Turn a conversation of Claude's export into what the person and the model said to each other."""

from typing import Any

from memd.notes import ChatMessage, Conversation
from memd.protocol import Role
from memd_plugins.importers.chat_tree import branch_to

_ROLES: dict[str, Role] = {"human": "user", "assistant": "assistant"}


def conversation_of(chat: dict[str, Any]) -> Conversation:
    """Return the branch of a conversation that was last shown."""
    messages = [
        ChatMessage(
            native_id=message["uuid"],
            role=_ROLES[message["sender"]],
            text=_text(message),
            time=message.get("created_at"),
        )
        for message in _current_branch(chat)
        if message["sender"] in _ROLES
    ]
    return Conversation(
        agent="claude-ai",
        native_id=chat["uuid"],
        title=chat.get("name") or None,
        time=chat.get("created_at"),
        messages=messages,
    )


def _current_branch(chat: dict[str, Any]) -> list[dict[str, Any]]:
    """A message that names no parent, as in older exports, follows the one before it in the list."""
    by_id = {message["uuid"]: message for message in chat["chat_messages"]}
    parents = {}
    previous = None
    for id, message in by_id.items():
        parents[id] = message.get("parent_message_uuid") or previous
        previous = id
    last = chat.get("current_leaf_message_uuid")
    if last not in by_id:
        answered = set(parents.values())
        leaves = [id for id in reversed(by_id) if id not in answered]
        last = max(leaves, key=lambda id: by_id[id].get("created_at") or "", default=None)
    return [by_id[id] for id in branch_to(last, parents)]


def _text(message: dict[str, Any]) -> str:
    """The `text` of a message that has blocks also holds its reasoning, and a notice for each use of a tool."""
    blocks = message.get("content")
    if not blocks:
        return message.get("text") or ""
    return "\n\n".join(block.get("text") or "" for block in blocks if block.get("type") in ("text", "voice_note"))
