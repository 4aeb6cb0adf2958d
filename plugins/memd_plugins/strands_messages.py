"""Read the text and memd's mark in a Strands message. The Strands source and the adapter must agree on both.

The mark is what memd's adapter notes in a message or in an agent's state: whose it is, and in which project.
"""

from collections.abc import Mapping
from typing import Any

MARK = "memd"
"""The key of the mark, in a message's custom metadata and in an agent's state."""


def text_of(message: Mapping[str, Any]) -> str:
    """Return the text of a message's blocks, without its tool calls and results."""
    return "\n\n".join(filter(None, map(_block_text, message["content"])))


def mark_of(message: Mapping[str, Any]) -> dict[str, Any] | None:
    """Return a message's mark, or None if it has none."""
    found: Any = message
    for key in ("metadata", "custom", MARK):
        found = found.get(key) if isinstance(found, Mapping) else None
    return found if isinstance(found, dict) else None


def _block_text(block: Mapping[str, Any]) -> str:
    if "guardContent" in block:
        return str(block["guardContent"].get("text", {}).get("text", ""))
    if "citationsContent" in block:
        return "".join(map(_block_text, block["citationsContent"].get("content", [])))
    return str(block.get("text") or "")
