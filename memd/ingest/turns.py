"""Ids for the messages of an agent that records none."""

from typing import Any

from memd.ingest.session import Origin
from memd.model.ids import make_id, show_id
from memd.text.clean import text_for_id


def text_id(text: str) -> str:
    """Return an id that depends on nothing but *text*, less its secrets."""
    return show_id(make_id(text_for_id(text)))


class Turns:
    """A prompt is known by its words and how often they came before, and what follows it by kind and number.

    So the ids survive appending, re-reading and the trimming of other turns, and a reply that grows stays one
    message. *state* is where the counts are kept.
    """

    def __init__(self, state: dict[str, Any], time: object = None) -> None:
        self.time = time
        self._state = state

    def prompt(self, text: str) -> Origin:
        """Begin a turn."""
        said, words = self._state.setdefault("said", {}), text_id(text)
        said[words] = said.get(words, 0) + 1
        self._state.update(turn=f"{words}:{said[words]}", number=self._state.get("number", 0) + 1, counts={})
        return Origin(native_id=self._state["turn"], time=self.time, part=self._state["number"])

    def following(self, kind: str) -> Origin:
        """Return the origin of the turn's next message of some kind."""
        counts = self._state.setdefault("counts", {})
        counts[kind] = counts.get(kind, 0) + 1
        native_id = f"{self._state.get('turn', '')}#{kind}{counts[kind]}"
        return Origin(native_id=native_id, time=self.time, part=self._state.get("number", 0))
