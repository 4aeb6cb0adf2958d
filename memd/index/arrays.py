"""Keep the time, role, length and session of every message in numpy arrays, so that ranking needs no SQL.

A *key* is the small integer that stands for a message or a session in this store. A *seq* is the number that the store
gives to each write, in rising order. A *place* says that a session holds a message: a forked session shares messages
with its origin, so a message may have several places. A *mask* is an array of booleans, indexed by message key.

Times are microseconds since the epoch.
"""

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
    """The arrays at one moment.

    The `place_` arrays have a row for each place. The others are indexed by message key, and key 0 is no message.
    """

    seq: Array
    """The seq of the message's last change, or 0 where a key has no message."""
    time: Array
    length: Array
    """In characters."""
    role: Array
    """USER, ASSISTANT, TOOL or OTHER."""
    session: Array
    """One of the sessions that hold the message."""
    places: Array
    """How many sessions hold it."""
    before: Array
    """The key of the previous message in the session, skipping tool calls and results, or 0."""
    after: Array
    """The key of the next such message, or 0."""
    place_session: Array
    place_message: Array
    place_part: Array
    """What orders the messages within a session."""
    last_seq: int = 0
    """The store's last seq that the arrays reflect."""

    def in_sessions(self, sessions: Array) -> Array:
        """Return a mask of the messages that any of *sessions* holds."""
        mask = np.zeros(len(self.seq), bool)
        mask[self.place_message[is_among(self.place_session, sessions)]] = True
        return mask

    def only_in(self, sessions: Array) -> Array:
        """Return a mask of the messages that no session but *sessions* holds."""
        mask = np.zeros(len(self.seq), bool)
        if len(sessions):
            inside = is_among(self.place_session, sessions)
            mask[self.place_message[inside]] = True
            mask[self.place_message[~inside]] = False
        return mask

    def keys_by_session(self, sessions: Collection[int]) -> dict[int, Array]:
        """Return the keys of each session's messages, in order."""
        places = np.flatnonzero(is_among(self.place_session, np.array(list(sessions), np.int64)))
        places = places[np.lexsort((self.place_part[places], self.place_session[places]))]
        owners = self.place_session[places]
        keys = self.place_message[places]
        return {session: keys[slice(*np.searchsorted(owners, [session, session + 1]))] for session in sessions}

    def sessions_of(self, keys: list[int]) -> dict[int, list[int]]:
        """Return, for each message key, the keys of the sessions that hold the message."""
        place_counts = {key: self.places[key] if key < len(self.places) else 0 for key in keys}
        sessions = {key: [int(self.session[key])] if count == 1 else [] for key, count in place_counts.items()}
        shared = [key for key, count in place_counts.items() if count > 1]
        if not shared:
            return sessions
        places = is_among(self.place_message, np.array(shared, np.int64))
        for key, session in zip(self.place_message[places].tolist(), self.place_session[places].tolist(), strict=True):
            sessions[key].append(session)
        return sessions


_TYPES_BY_KEY = {
    "seq": np.int64,
    "time": np.int64,
    "role": np.int8,
    "length": np.int32,
    "session": np.int32,
    "places": np.int32,
    "before": np.int32,
    "after": np.int32,
}
_TYPES_BY_PLACE = {"place_session": np.int32, "place_message": np.int32, "place_part": np.int64}
_FIRST_CAPACITY = 1024


class MessageArrays:
    """Owns the arrays, and extends them as the store grows. One thread calls `catch_up`, and any reads the snapshot.

    Snapshots share the arrays' memory, so an older snapshot may show later values for the keys that it covers.
    """

    def __init__(self, db: Database) -> None:
        self._db = db
        types = _TYPES_BY_KEY | _TYPES_BY_PLACE
        self._arrays: dict[str, Array] = {name: np.zeros(_FIRST_CAPACITY, dtype) for name, dtype in types.items()}
        self._key_count = 1
        self._place_count = 0
        self.snapshot = self._make_snapshot(0)

    def catch_up(self) -> None:
        """Read what the store has added or changed since the last snapshot, and publish a new one.

        Erased messages are not noticed. After an erasure, a new `MessageArrays` is needed.
        """
        last_seq, last_key, messages, places = message_reads.changed_numbers(self._db, self.snapshot.last_seq)
        first_new_place = self._place_count
        self._key_count = last_key + 1
        self._place_count += len(places["seq"])
        for name, array in self._arrays.items():
            self._arrays[name] = with_capacity(array, self._used_length(name))

        snapshot = self._make_snapshot(last_seq)
        for name in ("time", "length", "role", "seq"):
            getattr(snapshot, name)[messages["key"]] = messages[name]
        arrival_order = np.argsort(places["seq"], kind="stable")
        for name in ("session", "message", "part"):
            getattr(snapshot, f"place_{name}")[first_new_place:] = places[name][arrival_order]
        _link_neighbours(snapshot, places["session"])
        np.add.at(snapshot.places, places["message"], np.int32(1))
        self.snapshot = snapshot

    def _used_length(self, name: str) -> int:
        return self._key_count if name in _TYPES_BY_KEY else self._place_count

    def _make_snapshot(self, last_seq: int) -> Snapshot:
        used = {name: array[: self._used_length(name)] for name, array in self._arrays.items()}
        return Snapshot(**used, last_seq=last_seq)


def with_capacity(array: Array, size: int) -> Array:
    """Return *array*, or if its last axis is shorter than *size*, a copy with zeros added and room to spare."""
    if array.shape[-1] >= size:
        return array
    larger = np.zeros((*array.shape[:-1], size + size // 4), array.dtype)
    larger[..., : array.shape[-1]] = array
    return larger


def first_occurrences(values: Array) -> Array:
    """Return, in rising order, the index at which each distinct value first occurs."""
    _, indices = np.unique(values, return_index=True)
    return np.sort(indices)


def is_among(values: Array, wanted: Array) -> Array:
    """Do what `np.isin` does, for small integers, with a lookup table."""
    table = np.zeros(int(wanted.max(initial=0)) + 2, bool)  # Larger values are clipped to the last entry, a False.
    table[wanted] = True
    return table.take(values, mode="clip")


def _link_neighbours(snapshot: Snapshot, changed_sessions: Array) -> None:
    """Fill in `session`, `before` and `after` for all the messages of these sessions."""
    places = np.flatnonzero(is_among(snapshot.place_session, changed_sessions))
    places = places[np.lexsort((snapshot.place_part[places], snapshot.place_session[places]))]
    keys = snapshot.place_message[places]
    sessions = snapshot.place_session[places]
    snapshot.session[keys] = sessions

    is_spoken = snapshot.role[keys] != TOOL
    keys = keys[is_spoken]
    sessions = sessions[is_spoken]
    in_same_session = sessions[1:] == sessions[:-1]
    earlier = keys[:-1][in_same_session]
    later = keys[1:][in_same_session]
    snapshot.before[later] = earlier
    snapshot.after[earlier] = later
