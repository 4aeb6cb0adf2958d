"""This machine's store, as the exchanges with all its peers share it.

Each write to a store gets the next number, its seq, and a peer remembers up to which seq it has read. A store restored
from an old copy gives out those seqs again. So each opening of a store is a run with a random id, and a peer's
position counts only if its run reached that far.
"""

from memd.runtime.config import ConfigFile
from memd.store import feed_positions
from memd.store.feed_positions import Runs
from memd.sync.local_store import LocalStore
from memd.sync.projects import ProjectMatcher


class Replica:
    """The store with its present run, its settings, and its projects. Make it before anything writes to the store."""

    def __init__(self, store: LocalStore, settings: ConfigFile, home: str) -> None:
        self.store = store
        self.db = store.db
        self.settings = settings
        self.projects = ProjectMatcher(store.db, store.repository, store.forgetter, home)
        self.run = 0
        """The id of the present run, or 0 until `begin_run`."""
        self._earlier_runs = Runs()
        self._seq_at_opening = store.db.seq

    def begin_run(self) -> None:
        """Record this opening of the store as a run, unless that is done. Call it before the first exchange."""
        if not self.run:
            self.run, self._earlier_runs = feed_positions.begin_run(self.db, self._seq_at_opening)

    def runs(self) -> Runs:
        """Return the last seq of each run, the present one included."""
        return self._earlier_runs | {self.run: self.db.seq}
