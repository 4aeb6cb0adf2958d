"""Get erased text out of the files. It lingers in DuckDB's blocks and tantivy's segments until they are rewritten.

*Marks* are the stored numbers that say how far each background job has got. They are *seqs*: the numbers that the store
gives to its writes, in rising order. The *distiller* makes memories from people's messages.
"""

import time
from collections.abc import Sequence

from memd.forget.text_store import TextStore
from memd.runtime.parts import WorkerPart
from memd.runtime.worker import Worker
from memd.store import marks
from memd.store.database import Database
from memd.store.marks import Mark

REPLACED_SECONDS = 3600
"""Text that a framework redacted in place leaves the files within this time. A purge is too costly to do for each."""


class Purge(WorkerPart):
    """Purges every store of text, in order, whenever the database says that a purge is due.

    The transaction that erases also notes that, so a purge that is cut short is done again.
    """

    def __init__(self, db: Database, stores: Sequence[TextStore]) -> None:
        self.worker = Worker("Erasing from the files", self._step)
        self._db = db
        self._stores = stores
        self._purged_seq = marks.load(db)[Mark.PURGED_SEQ]
        self._rest_until = 0.0
        """Until this moment, replaced text alone does not call for another purge."""
        self._has_started = False

    def wait(self) -> None:
        """Return once all that has been erased so far is purged."""
        erased_seq = marks.load(self._db)[Mark.ERASED_SEQ]
        self.worker.wait_for(lambda: self._purged_seq >= erased_seq)

    def may_sleep(self) -> bool:
        """Return whether no replaced text waits for its purge."""
        return super().may_sleep() and marks.load(self._db)[Mark.REPLACED_SEQ] <= self._purged_seq

    def _step(self) -> float | None:
        if not self._has_started:
            for store in self._stores:
                if store.purge_at_start:
                    store.purge()
            self._has_started = True

        values = marks.load(self._db)
        due_seq = values[Mark.ERASED_SEQ]
        # The memories of a replaced prompt go only once the distiller has seen the new text.
        if values[Mark.DISTILLED_SEQ] >= values[Mark.REPLACED_SEQ]:
            due_seq = max(due_seq, values[Mark.REPLACED_SEQ])
        if due_seq <= self._purged_seq:
            return None
        rest = self._rest_until - time.monotonic()
        if values[Mark.ERASED_SEQ] <= self._purged_seq and rest > 0:
            return rest

        for store in self._stores:
            store.purge()
        marks.save(self._db, Mark.PURGED_SEQ, due_seq)
        self._purged_seq = due_seq
        self._rest_until = time.monotonic() + REPLACED_SECONDS
        return 0
