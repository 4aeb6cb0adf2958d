"""Write a tool's input or output as text that reads and searches well."""

import json
from contextlib import suppress

_BINARY = ("image", "input_image", "document", "audio", "video", "inlineData")


def call_text(name: str, arguments: object) -> str:
    """Return the tool's name, then a line for each argument. JSON's escapes would glue words together."""
    if isinstance(arguments, str) and arguments.startswith("{"):
        with suppress(ValueError):
            arguments = json.loads(arguments)
    return f"{name}\n{as_text(arguments)}"


def as_text(value: object) -> str:
    """Return the text in a string, a content block, or any nesting of them. Images and the like are left out."""
    if isinstance(value, str):
        return value
    if isinstance(value, list):
        separator = "\n" if any(isinstance(item, dict | list) for item in value) else " "
        return separator.join(filter(None, map(as_text, value)))
    if not isinstance(value, dict):
        return "" if value is None else json.dumps(value)
    if (
        value.get("type") in _BINARY
        or "__bytes_encoded__" in value
        or (len(value) == 1 and next(iter(value)) in _BINARY)
    ):
        return ""
    if "text" in value and (len(value) == 1 or str(value.get("type")).endswith("text")):
        return as_text(value["text"])
    return "\n".join(f"{key}: {text}" for key, item in value.items() if (text := as_text(item)))
