"""Read the messages in raw entries (the data that a framework keeps in memd) with the framework's source plugin.

The plugin is shown the entries of a key as if they were the new lines of a file with that name.

An actor is the person whose session it is. A cursor holds what the plugin remembers between readings.
"""

import threading
from collections.abc import Sequence
from typing import NamedTuple

from cachetools import LRUCache

from memd.ingest.attribution import Attribution
from memd.ingest.memory_transcript import ROOT, InMemoryTranscript
from memd.ingest.registry import SourceRegistry
from memd.ingest.session import Session
from memd.model.cursor import Cursor
from memd.model.messages import SessionRow
from memd.runtime.logs import log_failure
from memd.system import times

_CACHED_CURSORS = 1000


class EntryReading(NamedTuple):
    """What some entries say."""

    sessions: list[SessionRow]
    named_actors: set[str]
    """The actors that the entries themselves name."""


class _EntryTranscript(InMemoryTranscript):
    """Entries whose actor the caller has named. Nothing in them can give a session to another actor."""

    def __init__(self, path: str, entries: Sequence[bytes], *, cursor: Cursor, whose: Attribution) -> None:
        super().__init__(path, entries, cursor=cursor, whose=whose)
        self.named_actors: set[str] = set()
        self._callers_actor = whose.actor

    def session(self, native_id: str, scope: str = "", *, actor: str | None = None, assumed: bool = False) -> Session:
        if actor:
            self.named_actors.add(actor)
        return super().session(native_id, scope, actor=actor if actor == self._callers_actor else None)


class EntryReader:
    """Reads batches of entries. For the latest keys, it keeps the cursor with the plugin's state between batches."""

    def __init__(self, registry: SourceRegistry) -> None:
        self._registry = registry
        self._cursors: LRUCache[tuple[str, ...], Cursor] = LRUCache(_CACHED_CURSORS)
        self._lock = threading.Lock()

    def read(
        self,
        agent: str,
        whose: Attribution,
        space: str,
        key: str,
        entries: Sequence[bytes],
        *,
        anew: bool,
        is_elsewhere: bool = False,
    ) -> EntryReading:
        """Return what entries say. They say nothing if the agent has no source that reads such a key, or if it fails.

        Args:
            space: The framework's name for the group of keys that *key* is in.
            anew: Whether the entries are the key's first, so that the state of earlier batches is dropped.
            is_elsewhere: Whether they were written on another machine.
        """
        path = f"{ROOT}/{space}/{key}"
        source = self._registry.sources.get(agent)
        cursor = self._cursor_for(agent, whose.actor, path, anew=anew)
        try:
            if not source or not source.claims(path):
                return EntryReading([], set())
            cursor.time = times.now()
            transcript = _EntryTranscript(path, entries, cursor=cursor, whose=whose)
            transcript.is_elsewhere = is_elsewhere
            source.read(transcript)
            cursor.state = transcript.encode_state()
            rows = [session.row() for session in transcript.sessions.values()]
            return EntryReading(rows, transcript.named_actors)
        except Exception as error:  # The entries are stored all the same.
            log_failure(f"Reading {agent} entries", error)
            return EntryReading([], set())

    def _cursor_for(self, agent: str, actor: str, path: str, *, anew: bool) -> Cursor:
        cache_key = (agent, actor, path)
        with self._lock:
            if anew or cache_key not in self._cursors:
                self._cursors[cache_key] = Cursor("", agent=agent)  # It is never stored, so its basis is left empty.
            return self._cursors[cache_key]
