"""Take forgotten words out of one string of a raw entry (the data that a framework keeps in memd).

Frameworks repeat a message whole, cut short, and inside longer strings. memd knows the message only as it stored it,
which is cleaned and redacted. `entry_scrub` decides which strings of an entry come here.
"""

import json
from collections.abc import Callable, Collection, Iterable

from memd.text.clean import clean, sanitize
from memd.text.envelope import without_recall
from memd.text.phrases import Phrase

FORGOTTEN = "[forgotten]"
"""What stands in the place of forgotten words."""
_DISTINCTIVE_CHARS = 12
"""A shorter message, such as "yes", is found only where it is a whole string in its own session."""


class Scrubber:
    """Knows some forgotten texts, and replaces them in strings."""

    def __init__(
        self,
        *,
        texts: Collection[str] = (),
        messages: Collection[str] = (),
        same_session: bool = False,
        is_forgotten: Callable[[str], bool] | None = None,
        phrase: Phrase | None = None,
        rewrite: Callable[[str], str] | None = None,
        spared: Collection[str] = (),
    ) -> None:
        """Say what is forgotten.

        Args:
            texts: The texts to cut out of any string.
            messages: The stored texts of messages. A string that is one of them is replaced whole.
            same_session: Whether the strings are of the messages' own session. Then quotes and pieces of them go too.
            is_forgotten: Tests a string for texts of which only a hash is known. Such a string is replaced whole.
            phrase: A forgotten string, to cut out however it is spelled. It takes the place of *is_forgotten*.
            rewrite: Returns a string without whatever else it must lose.
            spared: The stored texts of messages that stay whole, whatever they have in common with the others.
        """
        self.cut_from: set[str] = set()
        """The strings that have had a text cut out so far, as they were."""
        self._same_session = same_session
        self._is_forgotten = phrase.is_in if phrase else is_forgotten
        self._phrase = phrase
        self._rewrite = rewrite
        self._spared = set(map(_one_line, spared))

        quotable = [text for text in messages if same_session and len(text) >= _DISTINCTIVE_CHARS]
        to_cut = [*texts, *quotable]
        if phrase:
            to_cut.append(phrase.text)
        self._to_cut = sorted(_with_escaped_forms(to_cut), key=len, reverse=True)
        self._messages = {text for text in map(_one_line, messages) if same_session or len(text) >= _DISTINCTIVE_CHARS}
        self._quotes = set(map(_one_line, _with_escaped_forms(quotable)))
        self._all_quotes = "\n".join(self._quotes)

    def scrub_prose(self, text: str) -> str:
        """Return a string with the forgotten texts cut out. Return FORGOTTEN alone if cutting is not enough."""
        if self._spared and _one_line(sanitize(text)) in self._spared:
            return text
        text = without_recall(text, FORGOTTEN)  # What memd recalled to the agent may hold any piece of those texts.
        if self._messages and self._is_a_message(text):
            return FORGOTTEN
        rest = self.cut(text)
        if rest != text:
            self.cut_from.add(text)
        return FORGOTTEN if self._still_holds_any(rest) else rest

    def scrub_key(self, key: str) -> str:
        """Return a JSON key with the forgotten texts cut out, or FORGOTTEN if a fingerprint matches the rest."""
        rest = self.cut(key)
        return FORGOTTEN if self._is_forgotten and self._is_forgotten(clean(rest)) else rest

    def cut(self, text: str) -> str:
        """Replace the forgotten texts where they can be located, and leave the rest."""
        for forgotten in self._to_cut:
            text = text.replace(forgotten, FORGOTTEN)
        if self._phrase:
            text = self._phrase.replace_in(text, FORGOTTEN)
        return self._rewrite(text) if self._rewrite else text

    def _is_a_message(self, text: str) -> bool:
        """Whether a string is a forgotten message, or a piece of one such as a preview."""
        as_stored = _one_line(sanitize(text) if self._same_session else clean(text))
        piece = as_stored.rstrip("….")
        return as_stored in self._messages or (len(piece) >= _DISTINCTIVE_CHARS and piece in self._all_quotes)

    def _still_holds_any(self, text: str) -> bool:
        """Whether a string holds a forgotten text that shows only once it is cleaned, or only by its fingerprint."""
        cleaned = clean(text)
        if cleaned != text and self.cut(cleaned) != cleaned:
            return True
        if self._is_forgotten and self._is_forgotten(cleaned):
            return True
        if not self._quotes:
            return False
        as_stored = _one_line(sanitize(text))
        return any(quote in as_stored for quote in self._quotes)


def _one_line(text: str) -> str:
    return " ".join(text.split())


def _with_escaped_forms(texts: Iterable[str]) -> set[str]:
    """Return the texts, also as they are escaped in a string that holds JSON."""
    forms = set()
    for text in filter(None, texts):
        forms |= {text, json.dumps(text)[1:-1], json.dumps(text, ensure_ascii=False)[1:-1]}
    return forms
