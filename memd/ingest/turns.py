"""Make up ids for the messages of an agent that records none."""

from typing import Any

from memd.ingest.session import Origin
from memd.model.ids import make_id, show_id
from memd.text.clean import text_for_id


def text_id(text: str) -> str:
    """Return an id that depends on nothing but *text*, less its secrets."""
    return show_id(make_id(text_for_id(text)))


class Turns:
    """Gives ids to the messages of each turn, which is a prompt and what follows it.

    A prompt is identified by its text and how often that came before, and a later message by its kind and number. So
    the ids survive appending, re-reading and the trimming of other turns, and a reply that grows stays one message.
    """

    def __init__(self, state: dict[str, Any], time: object = None) -> None:
        """Keep the counts in *state*, and give every message *time* until that attribute is changed."""
        self.time = time
        self._state = state

    def prompt(self, text: str) -> Origin:
        """Begin a turn, and return the origin of its prompt."""
        repeats = self._state.setdefault("said", {})
        words = text_id(text)
        repeats[words] = repeats.get(words, 0) + 1
        native_id = f"{words}:{repeats[words]}"
        number = self._state.get("number", 0) + 1
        self._state.update(turn=native_id, number=number, counts={})
        return Origin(native_id=native_id, time=self.time, part=number)

    def following(self, kind: str) -> Origin:
        """Return the origin of the turn's next message of some kind, such as "reply" or "call"."""
        counts = self._state.setdefault("counts", {})
        counts[kind] = counts.get(kind, 0) + 1
        native_id = f"{self._state.get('turn', '')}#{kind}{counts[kind]}"
        return Origin(native_id=native_id, time=self.time, part=self._state.get("number", 0))
