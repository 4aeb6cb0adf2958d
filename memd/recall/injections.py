"""Record what each running session has been given, so that it is not told twice and the person can see it.

An *injection* is a memory or a message that a hook put into an agent's prompt. The hook is first made an *offer*, which
counts only once the hook confirms it, since a hook may give up waiting. The *trigger* is the event that ran the hook:
a session's start, a compaction of its context, or a prompt.

An *actor* is the person whom a session or memory concerns. The *brief* is what a new session is told unasked.
"""

import secrets
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from cachetools import FIFOCache, LRUCache
from msgspec import Struct, field
from msgspec.structs import replace

from memd.errors import Unavailable
from memd.protocol import Context, Hit, Occasion
from memd.recall.context import AlreadyInjected
from memd.runtime.parts import WorkerPart
from memd.runtime.signal import Signal
from memd.runtime.worker import Worker
from memd.store import injections, message_reads
from memd.store.database import Database
from memd.store.injections import InjectionRow
from memd.system import times

KEPT_DAYS = 90
"""How long a row stays in the log."""
_SAVE_DELAY_SECONDS = 1
_CACHED_SESSIONS = 500
_OPEN_OFFERS = 200
"""How many unconfirmed offers are held. Beyond that the oldest is dropped."""
_RESETTING_TRIGGERS = ("start", "compact")
"""After these the agent's model no longer has what it was told."""
_BRIEF_WAIT_SECONDS = 0.25
"""How long one hook's brief may stay unconfirmed before another hook of that session is offered it too."""

SessionKey = tuple[str, str, str]
"""An agent, an actor, and the agent's id of the session."""


class SessionInjections(Struct):
    """What one session has been given since its start or its last compaction."""

    given: AlreadyInjected = field(default_factory=AlreadyInjected)
    is_compacted: bool = False
    """Whether its context has been compacted since it last had a brief."""

    def apply(self, row: InjectionRow) -> None:
        """Take account of the session's next row in the log."""
        if row.memory:
            self.given.memories[row.memory] = row.revision
        elif row.message:
            self.given.messages.add(row.message)
        elif row.occasion in _RESETTING_TRIGGERS and not row.briefed:
            self.given = AlreadyInjected()
            self.is_compacted = row.occasion == "compact"
        if row.briefed:
            self.given.has_brief = True
            self.is_compacted = False


class _Unsaved(NamedTuple):
    row: InjectionRow
    hit: Hit | None = None
    """What was shown, if the row is of a message."""


class InjectionLog(WorkerPart):
    """Keeps each session's state in memory. A worker stores the rows a moment later, so that no hook waits for that."""

    def __init__(self, db: Database) -> None:
        self.worker = Worker("Noting what was injected", self._step)
        self.saves = 0
        """How many times injections have been stored."""
        self.saved = Signal()
        """Emitted after injections have been stored."""
        self._db = db
        self._lock = threading.Lock()
        self._recorded = threading.Condition(self._lock)
        self._briefs_under_way: FIFOCache[SessionKey, tuple[Occasion, float]] = FIFOCache(_OPEN_OFFERS)
        self._states: LRUCache[SessionKey, SessionInjections] = LRUCache(_CACHED_SESSIONS)
        self._offers: FIFOCache[str, tuple[InjectionRow, Context]] = FIFOCache(_OPEN_OFFERS)
        self._unsaved: list[_Unsaved] = []
        self._save_at = 0.0

    def begin(self, session: SessionKey, trigger: Occasion) -> SessionInjections:
        """Return a copy of what a session has been given. A start or a compaction is recorded, and empties that."""
        if trigger in _RESETTING_TRIGGERS:
            self._record(session, [_Unsaved(_new_row(session, trigger))])
        state = self._state_of(session)
        with self._lock:
            if trigger not in _RESETTING_TRIGGERS and not state.given.has_brief:
                self._await_other_brief(session, trigger, state)
            return SessionInjections(state.given.copy(), state.is_compacted)

    def is_compacted(self, session: SessionKey) -> bool:
        """Return whether a session's context has been compacted since it last had a brief."""
        return self._state_of(session).is_compacted

    def offer(self, session: SessionKey, trigger: Occasion, context: Context, *, has_brief: bool) -> str | None:
        """Hold a context until it is confirmed, and return the offer's id. An empty context needs none."""
        row = _new_row(session, trigger, has_brief=has_brief)
        if not context["text"]:
            self._record(session, [_Unsaved(row)] if has_brief else [])
            return None
        offer_id = secrets.token_hex(8)
        with self._lock:
            self._offers[offer_id] = (row, context)
        return offer_id

    def note_request(self, session: SessionKey) -> None:
        """Record that an agent was asked to save a rule, so that such requests stay spaced out after a restart."""
        row = replace(_new_row(session, "prompt"), requested=True)
        self._record(session, [_Unsaved(row)])

    def confirm(self, offer_id: str) -> bool:
        """Record that an offer has reached the agent. Return False if it is unknown, or was confirmed before."""
        with self._lock:
            offer = self._offers.pop(offer_id, None)
        if not offer:
            return False
        row, context = offer
        rows = [
            _Unsaved(replace(row, memory=int(memory["id"], 16), revision=int(memory["revision"], 16)))
            for memory in context["memories"]
        ]
        shown_hits = [hit for hit in context["hits"] if hit["id"] in context["lines"]]
        rows += [_Unsaved(replace(row, message=int(hit["id"], 16)), hit) for hit in shown_hits]
        self._record((row.agent, row.actor, row.session), rows or [_Unsaved(row)])
        return True

    def save(self) -> None:
        """Store the rows that are waiting, and drop those older than `KEPT_DAYS`."""
        if not self._unsaved:
            return
        with self._db.write_lock():
            waiting = list(self._unsaved)
            if waiting:
                injections.save(self._db, self._with_spans(waiting), times.now() - KEPT_DAYS * times.DAY)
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

    def _await_other_brief(self, session: SessionKey, trigger: Occasion, state: SessionInjections) -> None:
        """Wait a moment if another kind of event is getting the brief. Some agents run two hooks at once."""
        other_trigger, deadline = self._briefs_under_way.get(session, (trigger, 0))
        if other_trigger != trigger:
            self._recorded.wait_for(lambda: state.given.has_brief, deadline - time.monotonic())
        self._briefs_under_way[session] = (trigger, time.monotonic() + _BRIEF_WAIT_SECONDS)

    def _step(self) -> float | None:
        pause = self._save_at - time.monotonic()
        if pause > 0:
            return pause
        self.save()
        return None

    def _state_of(self, session: SessionKey) -> SessionInjections:
        """Return a session's state from the cache, or else from its stored rows."""
        with self._lock:
            if cached := self._states.get(session):
                return cached
        state = SessionInjections()
        for row in injections.of_session(self._db, *session):
            state.apply(row)
        with self._lock:
            return self._states.setdefault(session, state)  # Another thread may have been quicker.

    def _record(self, session: SessionKey, rows: Sequence[_Unsaved]) -> None:
        state = self._state_of(session)
        with self._lock:
            for row, _ in rows:
                state.apply(row)
            if not self._unsaved:
                self._save_at = time.monotonic() + _SAVE_DELAY_SECONDS
            self._unsaved += rows
            self._recorded.notify_all()
        self.worker.wake()

    def _with_spans(self, unsaved: list[_Unsaved]) -> list[InjectionRow]:
        """Return the rows, each with where its snippet lies in its message. The log holds no text of its own."""
        keys = message_reads.keys_of(self._db, {row.message for row, hit in unsaved if hit})
        messages = message_reads.messages(self._db, list(keys.values()))
        texts = {message.id: " ".join(message.text.split()) for message in messages}
        rows = []
        for row, hit in unsaved:
            shown = hit["snippet"].strip("…") if hit else ""
            start = texts.get(row.message, "").find(shown)
            rows.append(replace(row, start=max(0, start), length=len(shown)))
        return rows


def _new_row(session: SessionKey, trigger: Occasion, *, has_brief: bool = False) -> InjectionRow:
    return InjectionRow(times.now(), *session, occasion=trigger, briefed=has_brief)
