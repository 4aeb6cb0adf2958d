"""What the Strands source and the Strands adapter must read alike in a message."""

from collections.abc import Mapping
from typing import Any

MARK = "memd"
"""The key, in a message's custom metadata and in an agent's state, under which the adapter says whose they are."""


def text_of(message: Mapping[str, Any]) -> str:
    return "\n\n".join(filter(None, map(_text, message["content"])))


def mark_of(message: Mapping[str, Any]) -> dict[str, Any] | None:
    found: Any = message
    for key in ("metadata", "custom", MARK):
        found = found.get(key) if isinstance(found, Mapping) else None
    return found if isinstance(found, dict) else None


def _text(block: Mapping[str, Any]) -> str:
    if "guardContent" in block:
        return str(block["guardContent"].get("text", {}).get("text", ""))
    if "citationsContent" in block:
        return "".join(map(_text, block["citationsContent"].get("content", [])))
    return str(block.get("text") or "")
