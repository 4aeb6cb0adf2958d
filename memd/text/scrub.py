"""Take forgotten words out of a framework's raw entry, and leave it in a shape that the framework can still load."""

import json
import re
from collections.abc import Callable, Collection
from contextlib import suppress

from memd.text.clean import clean, storable
from memd.text.envelope import without_recall

FORGOTTEN = "[forgotten]"
_TELLING_CHARS = 12
"""A shorter message, such as "yes", is found only where it is a whole string."""
_STRUCTURE = re.compile(
    r"(?i:.*(?:uuid|_id|_at|type|hash(?:es)?|version|timestamp))|.*Id|id|role|name|cwd|model|signature|status|scope|"
    r"gitBranch|entrypoint|operation|format|actor|project"
)


class Scrubber:
    """Frameworks repeat a message whole, cut short, and inside longer strings, and memd stores it redacted.

    *anywhere* are texts to cut out of any string, and *covers* tests for others of which only a fingerprint is known.
    *messages* are stored texts. With *nearby*, the entry is of their own session, and their pieces count too.
    """

    def __init__(
        self,
        anywhere: Collection[str] = (),
        messages: Collection[str] = (),
        covers: Callable[[str], bool] | None = None,
        *,
        nearby: bool = False,
    ) -> None:
        self._covers, self._nearby = covers, nearby
        self._anywhere = sorted({form for text in anywhere if text for form in _forms(text)}, key=len, reverse=True)
        self._whole = {flat for text in messages if len(flat := _flat(text)) >= _TELLING_CHARS or nearby}
        self._inside = {
            _flat(form) for text in messages if nearby and len(text) >= _TELLING_CHARS for form in _forms(text)
        }
        self._joined = "\n".join(self._inside)

    def scrubbed(self, data: bytes) -> bytes:
        """Return *data* itself if it holds none of it."""
        try:
            text = data.decode()
        except UnicodeDecodeError:
            for needle in self._anywhere:
                data = data.replace(needle.encode(), FORGOTTEN.encode())
            return data
        try:
            before = json.loads(text)
            after = self._value(before, "")
        except (ValueError, RecursionError):
            return self._string(text, "").encode()
        return data if after == before else json.dumps(after).encode()

    def _value(self, value: object, key: str) -> object:
        if isinstance(value, dict):
            return {self._cut(name): self._value(item, name) for name, item in value.items()}
        if isinstance(value, list):
            return [self._value(item, key) for item in value]
        if isinstance(value, int) and self._cut(str(value)) != str(value):
            return 0
        return self._string(value, key) if isinstance(value, str) else value

    def _cut(self, text: str) -> str:
        for needle in self._anywhere:
            text = text.replace(needle, FORGOTTEN)
        return text

    def _string(self, text: str, key: str) -> str:
        if text.startswith(("{", "[")):  # A whole record can be a string in another, and must still parse.
            with suppress(ValueError, RecursionError):
                after = self._value(before := json.loads(text), key)
                if after != before:
                    return json.dumps(after)
        text = without_recall(text, FORGOTTEN)  # What was recalled may have been any piece of it.
        if self._whole and not _STRUCTURE.fullmatch(key) and self._repeats_a_message(text):
            return FORGOTTEN
        tidy = clean(text := self._cut(text))
        hidden = (tidy != text and self._cut(tidy) != tidy) or (self._covers and self._covers(tidy))
        return FORGOTTEN if hidden else text

    def _repeats_a_message(self, text: str) -> bool:
        flat = _flat(storable(text) if self._nearby else clean(text))
        piece = flat.rstrip("….")
        if flat in self._whole or (len(piece) >= _TELLING_CHARS and piece in self._joined):
            return True
        return any(needle in flat for needle in self._inside)


def _flat(text: str) -> str:
    return " ".join(text.split())


def _forms(text: str) -> set[str]:
    """A string can hold JSON, in which the text is escaped."""
    return {text, json.dumps(text)[1:-1], json.dumps(text, ensure_ascii=False)[1:-1]}
