"""Turn a conversation of ChatGPT's export into what the person and the model said to each other.

Its `mapping` holds the nodes of a tree by id, each with a `message` and a `parent`.
"""

import re
from typing import Any

from memd.notes import ChatMessage, Conversation
from memd_plugins.importers.chat_tree import branch_to

_SPOKEN_CONTENT = ("text", "multimodal_text")  # The others are reasoning, code for a tool, and custom instructions.
_HIDDEN_FLAGS = ("is_visually_hidden_from_conversation", "is_user_system_message", "is_thinking_preamble_message")
_CITATION = re.compile(
    r"\ue200[^\ue200\ue201]*\ue201"  # A widget between two private-use characters, such as cite, turn0search3
    r"|【\d[^【】†]*†[^【】]*】"  # 【4†source】
    r"|[\ue203-\ue206]"  # The marks around cited words
)
_ENTITY = re.compile(r'\ue200entity\ue202\["[^"\ue200]*", ?"([^"\ue200]*)"[^\ue200\ue201]*\ue201')  # ["city","Oslo"]


def conversation_of(chat: dict[str, Any]) -> Conversation:
    """Return the branch of a conversation that was last shown."""
    nodes = chat["mapping"]
    last = chat.get("current_node")
    if last not in nodes:
        last = max(reversed(nodes), key=lambda id: (nodes[id].get("message") or {}).get("create_time") or 0, default="")
    messages = []
    for id in branch_to(last, {id: node.get("parent") for id, node in nodes.items()}):
        message = nodes[id].get("message")
        if message and _is_shown(message):
            role = message["author"]["role"]
            messages.append(ChatMessage(native_id=id, role=role, text=_text(message), time=message.get("create_time")))
    return Conversation(
        agent="chatgpt",
        native_id=chat.get("conversation_id") or chat["id"],
        title=chat.get("title"),
        time=chat.get("create_time") or chat.get("update_time"),
        messages=messages,
    )


def _is_shown(message: dict[str, Any]) -> bool:
    metadata = message.get("metadata") or {}
    return (
        message["author"]["role"] in ("user", "assistant")
        and message.get("recipient") in ("all", None)  # Any other is a tool.
        and (message.get("content") or {}).get("content_type") in _SPOKEN_CONTENT
        and not any(metadata.get(flag) for flag in _HIDDEN_FLAGS)
    )


def _text(message: dict[str, Any]) -> str:
    texts = []
    for part in message["content"].get("parts") or []:
        if isinstance(part, str):
            texts.append(part)
        elif part and part.get("content_type") == "audio_transcription":
            texts.append(part["text"])
    text = "\n\n".join(texts)
    if message["author"]["role"] == "user":
        return text
    return _CITATION.sub("", _ENTITY.sub(r"\1", text))
