"""What each running session has been given, so that it is not told twice and the person can see it."""

import secrets
import threading
import time
from collections import OrderedDict
from collections.abc import Sequence
from contextlib import suppress
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import replace

from memd.errors import Unavailable
from memd.protocol import Context, Hit, Occasion
from memd.recall.context import AlreadyInjected
from memd.runtime.parts import WorkerPart
from memd.runtime.signal import Signal
from memd.runtime.worker import Worker
from memd.store import injections, message_reads
from memd.store.database import Database
from memd.store.injections import Row
from memd.system import times

K = TypeVar("K")
V = TypeVar("V")
KEPT_DAYS = 90
_BEHIND_SECONDS = 1
_SESSIONS, _OFFERS = 500, 200

SessionKey = tuple[str, str, str]
"""An agent, an actor, and the agent's id of the session."""


class SessionInjections(Struct):
    known: AlreadyInjected
    briefed: bool = False

    def take(self, row: Row) -> None:
        if row.memory:
            self.known.memories[row.memory] = row.revision
        elif row.message:
            self.known.messages.add(row.message)
        elif row.occasion in ("start", "compact") and not row.briefed:  # The model has lost what it was told.
            self.known, self.briefed = AlreadyInjected({}, set()), False
        self.briefed |= row.briefed


class InjectionLog(WorkerPart):
    """An offer counts once it is confirmed, since a hook may give up waiting. Rows are written behind the answer."""

    def __init__(self, db: Database) -> None:
        self.worker = Worker("Noting what was injected", self._step)
        self.saves = 0
        self._due = 0.0
        self._db = db
        self.saved = Signal()
        """Emitted after injections have been stored."""
        self._lock = threading.Lock()
        self._states: OrderedDict[SessionKey, SessionInjections] = OrderedDict()
        self._offers: OrderedDict[str, tuple[Row, Context]] = OrderedDict()
        self._unsaved: list[tuple[Row, Hit | None]] = []

    def state(self, asker: SessionKey, occasion: Occasion) -> SessionInjections:
        """Return a copy of what a session knows. At a start or a compaction, that is nothing."""
        if occasion in ("start", "compact"):
            self._note(asker, [(Row(times.now(), *asker, occasion, False), None)])
        state = self._state(asker)
        with self._lock:
            return SessionInjections(
                AlreadyInjected(dict(state.known.memories), set(state.known.messages)), state.briefed
            )

    def offer(self, asker: SessionKey, occasion: Occasion, context: Context, *, briefed: bool) -> str | None:
        """Return what confirms it, unless it is empty."""
        row, name = Row(times.now(), *asker, occasion, briefed), secrets.token_hex(8)
        if not context["text"]:
            self._note(asker, [(row, None)] * briefed)
            return None
        with self._lock:
            _put(self._offers, name, (row, context), _OFFERS)
        return name

    def note_request(self, asker: SessionKey) -> None:
        """Record that a session was asked to save a rule, so that a restart does not bring the next request sooner."""
        self._note(asker, [(Row(times.now(), *asker, "prompt", False, requested=True), None)])

    def confirm(self, name: str) -> bool:
        with self._lock:
            if not (found := self._offers.pop(name, None)):
                return False
        row, context = found
        items: list[tuple[Row, Hit | None]] = [
            (replace(row, memory=int(each["id"], 16), revision=int(each["revision"], 16)), None)
            for each in context["memories"]
        ]
        items += [
            (replace(row, message=int(hit["id"], 16)), hit) for hit in context["hits"] if hit["id"] in context["lines"]
        ]
        self._note((row.agent, row.actor, row.session), items)
        return True

    def save(self) -> None:
        if not self._unsaved:
            return
        with self._db.write_lock():
            if waiting := list(self._unsaved):
                injections.save(self._db, self._with_spans(waiting), times.now() - KEPT_DAYS * 86_400_000_000)
                with self._lock:
                    del self._unsaved[: len(waiting)]
        if any(row.memory or row.message for row, _ in waiting):
            self.saves += 1
            self.saved.emit()

    def finish(self) -> None:
        """Wait for the worker, and store what it has not."""
        super().finish()
        with suppress(Unavailable):
            self.save()

    def _step(self) -> float | None:
        if (pause := self._due - time.monotonic()) > 0:
            return pause
        self.save()
        return None

    def _state(self, asker: SessionKey) -> SessionInjections:
        if not (state := self._states.get(asker)):
            state = SessionInjections(AlreadyInjected({}, set()))
            for row in injections.of_session(self._db, *asker):
                state.take(row)
        with self._lock:
            state = self._states.get(asker, state)
            _put(self._states, asker, state, _SESSIONS)
        return state

    def _note(self, asker: SessionKey, items: Sequence[tuple[Row, Hit | None]]) -> None:
        state = self._state(asker)
        with self._lock:
            for row, _ in items:
                state.take(row)
            self._due = self._due if self._unsaved else time.monotonic() + _BEHIND_SECONDS
            self._unsaved += items
        self.worker.wake()

    def _with_spans(self, items: list[tuple[Row, Hit | None]]) -> list[Row]:
        keys = message_reads.keys_of(self._db, {row.message for row, hit in items if hit})
        texts = {
            message.id: " ".join(message.text.split())
            for message in message_reads.messages(self._db, list(keys.values()))
        }
        shown = [(row, hit["snippet"].strip("…") if hit else "") for row, hit in items]
        return [
            replace(row, start=max(0, texts.get(row.message, "").find(part)), length=len(part)) for row, part in shown
        ]


def _put(kept: OrderedDict[K, V], key: K, value: V, most: int) -> None:
    kept[key] = value
    kept.move_to_end(key)
    if len(kept) > most:
        kept.popitem(last=False)
