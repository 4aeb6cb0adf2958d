"""Read the entries that a framework hands over, as its source plugin would read them from a file."""

import threading
from collections import OrderedDict
from collections.abc import Sequence

from memd.ingest.attribution import Attribution
from memd.ingest.memory_transcript import ROOT, Entries
from memd.ingest.registry import SourceRegistry
from memd.ingest.session import Session
from memd.model.cursor import Cursor
from memd.model.messages import SessionRow
from memd.runtime.logs import log_failure
from memd.system import times

_REMEMBERED = 1000


class _Given(Entries):
    """The caller has said whose key it is, and the entries cannot make it another's."""

    def __init__(self, path: str, entries: Sequence[bytes], cursor: Cursor, whose: Attribution) -> None:
        super().__init__(path, entries, cursor, whose)
        self.speakers: set[str] = set()
        """The actors that the entries themselves name."""

    def session(self, native_id: str, scope: str = "", *, actor: str | None = None, assumed: bool = False) -> Session:
        self.speakers.update([actor] if actor else [])
        return super().session(native_id, scope, actor=actor if actor == self._whose.actor else None)


class EntryReader:
    def __init__(self, registry: SourceRegistry) -> None:
        self._registry = registry
        self._cursors: OrderedDict[tuple[str, ...], Cursor] = OrderedDict()
        self._lock = threading.Lock()

    def read(
        self, agent: str, whose: Attribution, space: str, key: str, entries: Sequence[bytes], *, anew: bool
    ) -> tuple[list[SessionRow], set[str]]:
        """Return what the entries say, and the actors that they name, if the agent's source claims their key."""
        actor = whose.actor
        path, source = f"{ROOT}/{space}/{key}", self._registry.sources.get(agent)
        with self._lock:
            earlier = self._cursors.pop((agent, actor, path), None)
            cursor = self._cursors[agent, actor, path] = Cursor("", agent=agent) if anew or not earlier else earlier
            if len(self._cursors) > _REMEMBERED:
                self._cursors.popitem(last=False)
        try:
            if not source or not source.claims(path):
                return [], set()
            cursor.time = times.now()
            source.read(transcript := _Given(path, entries, cursor, whose))
            cursor.state = transcript.encode_state()
            return [session.row() for session in transcript.sessions.values()], transcript.speakers
        except Exception as error:  # The entries are held all the same.
            log_failure(f"Reading {agent} entries", error)
            return [], set()
