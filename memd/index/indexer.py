"""The background worker that keeps the message arrays and the keyword index up to date with the store.

A *seq* is the number that the store gives to each write, in rising order. The store commits first. The keyword index
knows its own last seq, and after a crash goes on from there.

The message arrays hold each message's time, role and session, indexed by its *key*, which is its number in this store.
A *snapshot* is those arrays at one moment. A *backfill* is the reading of many old transcripts.
"""

import shutil
import time
from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np

from memd.index import keywords
from memd.index.arrays import Array, MessageArrays, Snapshot
from memd.index.keywords import KeywordIndex, KeywordReader, MessageTerms
from memd.index.segment_purge import SegmentPurge
from memd.index.tokenizer_process import TokenizerProcess
from memd.runtime import malloc
from memd.runtime.job_counter import JobCounter
from memd.runtime.logs import log, log_failure
from memd.runtime.parts import WorkerPart
from memd.runtime.signal import Signal
from memd.runtime.worker import Worker, gil_turn
from memd.store import message_reads
from memd.store.database import Database
from memd.store.message_reads import ChangedText

_BATCH_CHARS = 6_000_000
_OVERHEAD_CHARS = 200
"""What each message counts for in a batch besides its text."""
_COMMIT_SECONDS = 2
"""How far apart commits are during a backfill that nobody waits for. Each one adds a segment to merge and to search."""
_POLL_SECONDS = 0.1
_TOKENIZER_IDLE_SECONDS = 3
_TRIM_MESSAGES = 500
"""After this many messages, freed memory is returned to the system."""
_BACKLOG_MESSAGES = 20_000


class Indexer(WorkerPart):
    """Owns the message arrays and the keyword index. Its worker writes them, and any thread may read them.

    Args:
        busy: Returns whether a backfill of transcripts is going on, during which commits are put off.
    """

    def __init__(self, db: Database, folder: Path, env: Mapping[str, str], busy: Callable[[], bool]) -> None:
        self.advanced = Signal()
        """Emitted when the arrays have taken in new messages, or have been built anew."""
        self.backlog_ended = Signal()
        """Emitted when a great many messages have been indexed and no more wait, as at the end of a first index."""
        self._db = db
        self._folder = folder
        self._is_busy = busy
        self._prefix = keywords.folder_prefix(db.identity)
        self._arrays = _load_arrays(db)
        self._live = self._open_index()
        self._replacement: KeywordIndex | None = None
        """The index that a rebuild is filling."""
        self._rebuilds = JobCounter()
        self._rebuild_ticket = 0
        """The number of the last request for a rebuild that the replacement will satisfy."""
        self._purges = JobCounter()
        self._purge: SegmentPurge | None = None
        self._checks = JobCounter()
        self._tokenizer = TokenizerProcess(env)
        self._committed_at = 0.0
        self._awaited_seq = 0
        self._messages_since_trim = 0
        self._replace_if_damaged()
        self.worker = Worker("Indexing keywords", self._step)

    @property
    def snapshot(self) -> Snapshot:
        """The current snapshot of the message arrays."""
        return self._arrays.snapshot

    @property
    def last_seq(self) -> int:
        """The seq up to which messages can be found by keyword."""
        return self._live.last_seq

    @property
    def stored_seq(self) -> int:
        """The store's last seq, which the index will reach."""
        return self._db.seq

    def reader_and_snapshot(self) -> tuple[KeywordReader, Snapshot]:
        """Return the keyword index as of its last commit, and a snapshot of the arrays that knows every key in it."""
        return self._live.reader(), self._arrays.snapshot  # The order matters: the arrays are always ahead.

    def backlog(self) -> int:
        """Return roughly how many messages are stored but cannot be found yet."""
        snapshot = self._arrays.snapshot
        if self._live.last_seq >= self._db.seq:
            return 0
        in_arrays = int(np.count_nonzero(snapshot.seq > self._live.last_seq))
        in_store_only = (self._db.seq - snapshot.last_seq) // 2  # A message takes one seq, its link to a session one.
        return max(1, in_arrays + in_store_only)

    def wait_for(self, seq: int, timeout: float | None = None) -> bool:
        """Wait until the messages up to *seq* can be found. Return False if *timeout* seconds pass first."""
        self._awaited_seq = max(self._awaited_seq, seq)
        return self.worker.wait_for(lambda: self._live.last_seq >= seq, timeout)

    def rebuild(self) -> None:
        """Index everything anew, and wait. The old index serves until the new one is whole, and is then deleted."""
        ticket = self._rebuilds.ask()
        self.worker.wait_for(lambda: self._rebuilds.is_finished(ticket))

    def purge(self) -> None:
        """Get the terms of erased and replaced texts out of the files, and wait. It rewrites as little as it can."""
        ticket = self._purges.ask()
        self.worker.wait_for(lambda: self._purges.is_finished(ticket))

    def check(self) -> None:
        """Return once the index is known to be intact, or has been replaced by an empty one that is being filled."""
        ticket = self._checks.ask()
        self.worker.wait_for(lambda: self._checks.is_finished(ticket))

    def finish(self) -> None:
        """Wait for the worker, close the index, and end the tokenizer's process."""
        if self.worker.join():
            self._live.close()
        self._tokenizer.stop_process()

    def _step(self) -> float | None:
        """Index one batch, and return the pause before the next step, as `Worker` expects."""
        if self.worker.failure:  # A failed commit leaves tantivy's writer unusable.
            self._reopen_index()
        if self._checks.is_pending or self.worker.failure:
            self._replace_if_damaged()
        if self._rebuilds.is_pending and self._rebuild_ticket < self._rebuilds.last_ticket:
            self._begin_rebuild()
        if self._purges.is_pending and not self._purge:
            self._purge = SegmentPurge(self._purges.last_ticket, self._db, add=self._add)
            self._reload_arrays()
        if self._arrays.snapshot.last_seq < self._db.seq:
            self._arrays.catch_up()
            self.advanced.emit()

        is_behind = self._add_batch(self._live)
        if self._is_commit_due(is_behind=is_behind):
            self._commit(self._live)
        if self._replacement:
            self._continue_rebuild(self._replacement)
        elif self._purge and not is_behind:
            self._continue_purge(self._purge)

        if is_behind or self._replacement or self._purges.is_pending:
            return 0
        if self._live.last_seq < self._live.added_seq:
            return min(self._seconds_to_commit(), _POLL_SECONDS)
        return self._stop_tokenizer_if_idle()

    def _seconds_to_commit(self) -> float:
        return max(0, self._committed_at + _COMMIT_SECONDS - time.monotonic())

    def _is_commit_due(self, *, is_behind: bool) -> bool:
        would_end_a_wait = self._live.last_seq < self._awaited_seq <= self._live.added_seq
        is_only_purging = self._purge is not None and self._live.last_seq == self._live.added_seq
        expects_more = is_behind or is_only_purging or self._is_busy()
        return self._seconds_to_commit() == 0 or would_end_a_wait or not expects_more

    def _stop_tokenizer_if_idle(self) -> float | None:
        """Stop the tokenizer's process, or return the seconds until it will have been idle for long enough."""
        seconds_left = self._committed_at + _TOKENIZER_IDLE_SECONDS - time.monotonic()
        if self._tokenizer.is_running and seconds_left > 0:
            return seconds_left
        self._tokenizer.stop_process()
        return None

    def _begin_rebuild(self) -> None:
        self._rebuild_ticket = self._rebuilds.last_ticket
        if self._replacement:
            self._replacement.destroy()
        self._replacement = self._create_index()
        self._reload_arrays()

    def _reload_arrays(self) -> None:
        self._arrays = _load_arrays(self._db)  # Following the store shows what is added, but not what was erased.
        self.advanced.emit()

    def _continue_purge(self, purge: SegmentPurge) -> None:
        """Do a step of a purge, or leave the rest of it to a rebuild."""
        if purge.needs_rebuild:  # The rebuild has ended, since no purge goes on during one.
            purge.is_done = True
        else:
            purge.step(self._live, self._arrays.snapshot)
        if purge.is_done:
            self._purges.finish(purge.ticket)
            self._purge = None
        elif purge.needs_rebuild:
            self._rebuilds.ask()

    def _continue_rebuild(self, replacement: KeywordIndex) -> None:
        """Add a batch to the replacement. If that makes it whole, put it in the live index's place."""
        if self._add_batch(replacement):
            return
        self._commit(replacement)
        self._replacement = None
        self._replace_live(replacement)
        self._rebuilds.finish(self._rebuild_ticket)

    def _replace_if_damaged(self) -> None:
        ticket = self._checks.last_ticket
        if not keywords.is_intact(self._live.folder):
            log.warning("The keyword index is damaged, and is being rebuilt")
            self._replace_live(self._create_index())
        self._checks.finish(ticket)

    def _replace_live(self, index: KeywordIndex) -> None:
        old = self._live
        self._live = index
        old.destroy()

    def _add_batch(self, index: KeywordIndex) -> bool:
        """Add the next batch of messages to *index*, without committing. Return whether more are waiting."""
        snapshot = self._arrays.snapshot
        if index.added_seq >= snapshot.last_seq:
            return False
        waiting = np.flatnonzero(snapshot.seq > index.added_seq)
        last_seq = _end_of_batch(snapshot, waiting)
        if len(waiting):
            self._add(index, sorted(message_reads.changed_texts(self._db, index.added_seq, last_seq)))
        index.added_seq = last_seq
        return last_seq < snapshot.last_seq

    def _add(self, index: KeywordIndex, texts: list[ChangedText]) -> None:
        analysed = self._tokenizer.analyse([(text.role == "tool", text.body) for text in texts])
        with gil_turn():
            index.add([MessageTerms(text.key, text.seq, *terms) for text, terms in zip(texts, analysed, strict=True)])

    def _commit(self, index: KeywordIndex) -> None:
        count = index.uncommitted
        index.commit()
        if count:
            self._committed_at = time.monotonic()
        self._messages_since_trim += count
        if self._messages_since_trim > _TRIM_MESSAGES and not self._is_busy():
            if self._messages_since_trim > _BACKLOG_MESSAGES:
                self.backlog_ended.emit()
            self._messages_since_trim = 0
            malloc.trim()

    def _create_index(self) -> KeywordIndex:
        return KeywordIndex(self._folder / f"{self._prefix}{time.time_ns()}")

    def _reopen_index(self) -> None:
        """Open the live index again. A rebuild that was under way is dropped, and begins anew."""
        self._live.close()
        if self._replacement:
            self._replacement.close()
        self._replacement = None
        self._rebuild_ticket = 0
        self._purge = None
        self._live = self._open_index()

    def _open_index(self) -> KeywordIndex:
        """Open the oldest index that suits this store, since a newer one is an unfinished rebuild. Delete the rest."""
        index = None
        for folder in sorted(self._folder.glob("*")):
            if not index:
                index = self._open_if_suitable(folder)
                if index:
                    continue
            log.info("Removing the keyword index %s", folder.name)
            shutil.rmtree(folder, ignore_errors=True)
        return index or self._create_index()

    def _open_if_suitable(self, folder: Path) -> KeywordIndex | None:
        """Open an index, unless it is of another store or version, is damaged, or is ahead of the store."""
        if not folder.name.startswith(self._prefix):
            return None
        try:
            index = KeywordIndex(folder)
            if index.last_seq <= self._db.seq:
                return index
            index.close()
        except BaseException as error:  # A damaged index can make tantivy panic.
            log_failure("Opening the keyword index", error)
        return None


def _load_arrays(db: Database) -> MessageArrays:
    arrays = MessageArrays(db)
    arrays.catch_up()
    return arrays


def _end_of_batch(snapshot: Snapshot, waiting: Array) -> int:
    """Return the seq at which the *waiting* keys, taken in order of seq, fill a batch."""
    waiting = waiting[np.argsort(snapshot.seq[waiting], kind="stable")]
    total_chars = np.cumsum(snapshot.length[waiting] + _OVERHEAD_CHARS, dtype=np.int64)
    last = int(np.searchsorted(total_chars, _BATCH_CHARS))
    return int(snapshot.seq[waiting[last]]) if last < len(waiting) else snapshot.last_seq
