"""Take forgotten words out of a framework's raw entry, and leave it in a shape that the framework can still load.

An entry is usually JSON. Its layout says which values are structure, and must stay. A free part is one of arbitrary
content, such as a tool's input. There nothing is structure, and even JSON keys and numbers can hold forgotten words. A
record is an object in the framework's own format, in which the layout applies again.
"""

import json
from contextlib import suppress
from typing import Any

from memd.forget.layouts import Layout
from memd.forget.scrub import FORGOTTEN, Scrubber


def scrub_entry(data: bytes, scrubber: Scrubber, layout: Layout) -> bytes:
    """Return an entry without the words that *scrubber* knows. An entry that has none stays the same, byte for byte."""
    try:
        text = data.decode()
    except UnicodeDecodeError:
        return scrubber.cut(data.decode(errors="surrogateescape")).encode(errors="surrogateescape")
    try:
        before = json.loads(text)
        after = _JsonScrubber(scrubber, layout).scrub(before, key="", is_free=False)
    except (ValueError, RecursionError):
        return scrubber.scrub_prose(text).encode()
    return data if after == before else json.dumps(after).encode()


def without_title(data: bytes, layout: Layout) -> bytes:
    """Return an entry without the title that it gives its session, or *data* itself if it gives none."""
    try:
        before = json.loads(data)
    except (ValueError, RecursionError):
        return data
    if not isinstance(before, dict):
        return data
    title_keys = [key for key, value in before.items() if layout.is_title_key(key) and isinstance(value, str)]
    after = before | dict.fromkeys(title_keys, FORGOTTEN)
    return data if after == before else json.dumps(after).encode()


class _JsonScrubber:
    """Walks through parsed JSON. *key* is the key that a value is under, and *is_free* whether it is in a free part."""

    def __init__(self, scrubber: Scrubber, layout: Layout) -> None:
        self._scrubber = scrubber
        self._layout = layout

    def scrub(self, value: object, *, key: str, is_free: bool) -> object:
        if isinstance(value, dict):
            return self._scrub_object(value, key=key, is_free=is_free)
        if isinstance(value, list):
            return [self.scrub(item, key=key, is_free=is_free) for item in value]
        if isinstance(value, str):
            return self._scrub_string(value, key=key, is_free=is_free)
        if is_free and type(value) is int and self._scrubber.scrub_key(str(value)) != str(value):
            return 0
        return value

    def _scrub_object(self, value: dict[str, Any], *, key: str, is_free: bool) -> dict[str, object]:
        layout = self._layout
        if is_free and (key in layout.record_keys or layout.is_record(value)):
            is_free = False
        scrubbed = {}
        for name, item in value.items():
            new_name = self._scrubber.scrub_key(name) if is_free and name not in layout.record_keys else name
            scrubbed[new_name] = self.scrub(item, key=name, is_free=is_free or name in layout.free_keys)
        return scrubbed

    def _scrub_string(self, text: str, *, key: str, is_free: bool) -> str:
        if text.startswith(("{", "[")):  # A whole record can be a string in another, and must still parse.
            is_encoded_record = not is_free and key in self._layout.encoded_record_keys
            with suppress(ValueError, RecursionError):
                before = json.loads(text)
                after = self.scrub(before, key=key, is_free=not is_encoded_record)
                if after != before:
                    return json.dumps(after)
                if is_encoded_record or self._layout.is_record(before):
                    return text
        if not is_free and " " not in text and self._layout.is_structure_key(key):
            return text
        return self._scrubber.scrub_prose(text)
