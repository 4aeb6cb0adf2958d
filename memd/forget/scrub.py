"""Take forgotten words out of a framework's raw entry, and leave it in a shape that the framework can still load."""

import json
import re
from collections.abc import Callable, Collection
from contextlib import suppress

from memd.text.clean import clean, sanitize
from memd.text.envelope import without_recall
from memd.text.phrases import Phrase

FORGOTTEN = "[forgotten]"
_TELLING_CHARS = 12
"""A shorter message, such as "yes", is found only where it is a whole string."""
_STRUCTURE = re.compile(
    r"(?i:.*(?:uuid|_id|_at|type|hash(?:es)?|version|timestamp|mode|model|reason|source|nodes?))|.*Id|__\w+__|"
    r"id|role|name|cwd|signature|status|scope|data|gitBranch|entrypoint|operation|format|actor|project|"
    r"node_history|execution_order|next_nodes_to_execute"
)
"""The keys of a framework's ids, enumerations, times and encoded data."""
_FREE = ("input", "state", "json", "custom", "toolUseResult", "structuredContent")
"""The keys under which a program or a model chooses the keys, so that nothing is structure."""
_TITLE = re.compile(r"title|\w+Title|summary")
_OWN = "memd"


class Scrubber:
    """Frameworks repeat a message whole, cut short, and inside longer strings, and memd stores it redacted.

    *anywhere* are texts to cut out of any string, and *covers* tests for others of which only a fingerprint is known.
    *messages* are stored texts. With *nearby*, the entry is of their own session, and their pieces count too.
    A *phrase* goes in every form that it finds. *rewrite* returns a string without what else it must lose.
    The stored texts that are *spared* stay whole, whatever they have in common with the others.
    """

    def __init__(
        self,
        anywhere: Collection[str] = (),
        messages: Collection[str] = (),
        covers: Callable[[str], bool] | None = None,
        *,
        nearby: bool = False,
        phrase: Phrase | None = None,
        rewrite: Callable[[str], str] | None = None,
        spared: Collection[str] = (),
    ) -> None:
        self._spared = set(map(_flat, spared))
        if phrase:
            anywhere = [*anywhere, phrase.text]
        self.cut_from: set[str] = set()
        """The strings that have lost a text, as they were."""
        quotable = [text for text in messages if nearby and len(text) >= _TELLING_CHARS]
        self._covers = phrase.is_in if phrase else covers
        self._nearby = nearby
        self._phrase = phrase
        self._rewrite = rewrite
        self._needles = sorted(
            {form for text in (*anywhere, *quotable) if text for form in _forms(text)}, key=len, reverse=True
        )
        self._whole = {flat for text in messages if len(flat := _flat(text)) >= _TELLING_CHARS or nearby}
        self._inside = {_flat(form) for text in quotable for form in _forms(text)}
        self._joined = "\n".join(self._inside)

    def scrubbed(self, data: bytes) -> bytes:
        """Return *data* itself if it holds none of it."""
        try:
            text = data.decode()
        except UnicodeDecodeError:
            return self._cut(data.decode(errors="surrogateescape")).encode(errors="surrogateescape")
        try:
            before = json.loads(text)
            after = self._value(before, "", free=False)
        except (ValueError, RecursionError):
            return self._prose(text).encode()
        return data if after == before else json.dumps(after).encode()

    def _value(self, value: object, key: str, *, free: bool) -> object:
        if isinstance(value, dict):
            free = free and key != _OWN and not _is_record(value)
            return {
                self._key(name) if free and name != _OWN else name: self._value(item, name, free=free or name in _FREE)
                for name, item in value.items()
            }
        if isinstance(value, list):
            return [self._value(item, key, free=free) for item in value]
        if free and type(value) is int and self._key(str(value)) != str(value):
            return 0
        return self._string(value, key, free=free) if isinstance(value, str) else value

    def _key(self, name: str) -> str:
        rest = self._cut(name)
        return FORGOTTEN if self._covers and self._covers(clean(rest)) else rest

    def _string(self, text: str, key: str, *, free: bool) -> str:
        if text.startswith(("{", "[")):  # A whole record can be a string in another, and must still parse.
            with suppress(ValueError, RecursionError):
                after = self._value(before := json.loads(text), key, free=free or key != "blob")
                if after != before:
                    return json.dumps(after)
                if (key == "blob" and not free) or _is_record(before):
                    return text
        return text if not free and " " not in text and _STRUCTURE.fullmatch(key) else self._prose(text)

    def _prose(self, text: str) -> str:
        if self._spared and _flat(sanitize(text)) in self._spared:
            return text
        text = without_recall(text, FORGOTTEN)  # What was recalled may have been any piece of it.
        if self._whole and self._is_a_message(text):
            return FORGOTTEN
        if (rest := self._cut(text)) != text:
            self.cut_from.add(text)
        tidy = clean(rest)
        hidden = (
            (tidy != rest and self._cut(tidy) != tidy)
            or (self._covers and self._covers(tidy))
            or (self._inside and any(map(_flat(sanitize(rest)).__contains__, self._inside)))
        )
        return FORGOTTEN if hidden else rest

    def _cut(self, text: str) -> str:
        for needle in self._needles:
            text = text.replace(needle, FORGOTTEN)
        if self._phrase:
            text = self._phrase.replace_in(text, FORGOTTEN)
        return self._rewrite(text) if self._rewrite else text

    def _is_a_message(self, text: str) -> bool:
        flat = _flat(sanitize(text) if self._nearby else clean(text))
        piece = flat.rstrip("….")
        return flat in self._whole or (len(piece) >= _TELLING_CHARS and piece in self._joined)


def untitled(data: bytes) -> bytes:
    """Return an entry without the title that it gives its session, or *data* itself if it gives none."""
    try:
        entry = json.loads(data)
    except (ValueError, RecursionError):
        return data
    if not isinstance(entry, dict):
        return data
    titles = {key: FORGOTTEN for key, value in entry.items() if _TITLE.fullmatch(key) and isinstance(value, str)}
    return data if entry | titles == entry else json.dumps(entry | titles).encode()


def _is_record(value: object) -> bool:
    """Whether it is Strands' own record of a message, an agent or a team, wherever that is kept."""
    return isinstance(value, dict) and (
        "node_results" in value or ("created_at" in value and not value.keys().isdisjoint(("message_id", "agent_id")))
    )


def _flat(text: str) -> str:
    return " ".join(text.split())


def _forms(text: str) -> set[str]:
    """A string can hold JSON, in which the text is escaped."""
    return {text, json.dumps(text)[1:-1], json.dumps(text, ensure_ascii=False)[1:-1]}
