"""The numbers of every message, as arrays in memory, so that filtering and ranking need no SQL."""

from collections.abc import Collection
from typing import Any

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from memd.model.messages import ROLES
from memd.store import message_reads
from memd.store.database import Database

USER, ASSISTANT, TOOL, OTHER = map(ROLES.index, ("user", "assistant", "tool", "other"))

Array = NDArray[Any]


class Snapshot(Struct, frozen=True):
    """The catalog at one moment. The first arrays are indexed by message key, and 0 is no message."""

    seq: Array
    """0 where a key has no message."""
    time: Array
    length: Array
    role: Array
    session: Array
    """One of the sessions that hold the message."""
    places: Array
    """How many sessions hold it."""
    before: Array
    """The neighbouring prompt or reply, past any tool calls."""
    after: Array
    place_session: Array
    place_message: Array
    place_part: Array
    through: int = 0
    """The store's last seq that it reflects."""

    def in_sessions(self, sessions: Array) -> Array:
        """Return a mask of the messages that any of *sessions* holds."""
        mask = np.zeros(len(self.seq), bool)
        mask[self.place_message[_among(self.place_session, sessions)]] = True
        return mask

    def only_in(self, sessions: Array) -> Array:
        """Return a mask of the messages that no session but *sessions* holds."""
        mask = np.zeros(len(self.seq), bool)
        if len(sessions):
            inside = _among(self.place_session, sessions)
            mask[self.place_message[inside]] = True
            mask[self.place_message[~inside]] = False
        return mask

    def keys_in(self, sessions: Collection[int]) -> dict[int, Array]:
        """Return the keys of each session's messages, in order."""
        places = np.flatnonzero(_among(self.place_session, np.array(list(sessions), np.int64)))
        places = places[np.argsort(self.place_part[places], kind="stable")]
        return {session: self.place_message[places[self.place_session[places] == session]] for session in sessions}

    def sessions_of(self, keys: list[int]) -> dict[int, list[int]]:
        held = {key: self.places[key] if key < len(self.places) else 0 for key in keys}
        found = {key: [int(self.session[key])] if count == 1 else [] for key, count in held.items()}
        if not (shared := [key for key, count in held.items() if count > 1]):
            return found
        places = _among(self.place_message, np.array(shared, np.int64))
        for key, session in zip(self.place_message[places].tolist(), self.place_session[places].tolist(), strict=True):
            found[key].append(session)
        return found


_BY_KEY = {"seq": "i8", "time": "i8", "role": "i1"} | dict.fromkeys(
    ("length", "session", "places", "before", "after"), "i4"
)
_BY_PLACE = {"place_session": "i4", "place_message": "i4", "place_part": "i8"}


class MessageArrays:
    """One thread calls `catch_up`; any thread reads `view`."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._arrays = {name: np.zeros(1024, kind) for name, kind in (_BY_KEY | _BY_PLACE).items()}
        self._keys, self._places = 1, 0
        self.view = self._view(0)

    def catch_up(self) -> None:
        through, last_key, messages, places = message_reads.changed_numbers(self._db, self.view.through)
        first_place = self._places
        self._keys = last_key + 1
        self._places += len(places["seq"])
        for name, array in self._arrays.items():
            self._arrays[name] = grown(array, self._keys if name in _BY_KEY else self._places)
        view = self._view(through)
        for name in ("time", "length", "role", "seq"):
            getattr(view, name)[messages["key"]] = messages[name]
        arrival = np.argsort(places["seq"], kind="stable")
        for name in ("session", "message", "part"):
            getattr(view, f"place_{name}")[first_place:] = places[name][arrival]
        _link(view, places["session"])
        np.add.at(view.places, places["message"], np.int32(1))
        self.view = view

    def _view(self, through: int) -> Snapshot:
        cut = {name: array[: self._keys if name in _BY_KEY else self._places] for name, array in self._arrays.items()}
        return Snapshot(**cut, through=through)


def grown(array: Array, size: int) -> Array:
    """Return *array*, or if its last axis is shorter than *size*, a copy with zeros added and room to spare."""
    if array.shape[-1] >= size:
        return array
    larger = np.zeros((*array.shape[:-1], size + size // 4), array.dtype)
    larger[..., : array.shape[-1]] = array
    return larger


def _among(values: Array, wanted: Array) -> Array:
    table = np.zeros(int(wanted.max(initial=0)) + 2, bool)
    table[wanted] = True
    return table.take(values, mode="clip")


def _link(view: Snapshot, changed_sessions: Array) -> None:
    places = np.flatnonzero(_among(view.place_session, changed_sessions))
    places = places[np.lexsort((view.place_part[places], view.place_session[places]))]
    keys, sessions = view.place_message[places], view.place_session[places]
    view.session[keys] = sessions
    spoken = view.role[keys] != TOOL
    keys, sessions = keys[spoken], sessions[spoken]
    joined = sessions[1:] == sessions[:-1]
    view.before[keys[1:][joined]] = keys[:-1][joined]
    view.after[keys[:-1][joined]] = keys[1:][joined]
