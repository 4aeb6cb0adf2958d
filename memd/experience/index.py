"""The background worker that keeps each session's episodes up to date with the store.

They are held in memory, and cached in one file so that a start need not read every message again. The file is trusted
only as far as each session's checksum still matches the store's.

A *seq* is the number that the store gives to each write, in rising order. A *key* is a session's number in this store.
"""

import time
from collections.abc import Callable, Mapping
from itertools import islice
from pathlib import Path

import msgspec
import zstandard

from memd.experience.episodes import episodes_of
from memd.experience.records import SessionWork
from memd.runtime.job_counter import JobCounter
from memd.runtime.logs import log, log_failure
from memd.runtime.parts import WorkerPart
from memd.runtime.worker import Worker, gil_turn
from memd.store import session_changes, session_reads
from memd.store.database import Database
from memd.store.rows import StoredMessage, StoredSession
from memd.system.files import write_atomically
from memd.system.projects import checkout_of

VERSION = 8
"""Increase it when episodes are derived differently, or their records change. The file is then made anew."""
_BATCH_MESSAGES = 5000
_BATCH_SESSIONS = 200
_REST_FACTOR = 10
"""A running session is read again whole, so the worker then rests this many times as long as that took."""
_SAVE_SECONDS = 300
_AFTER_PURGE_SECONDS = 1
"""How long a purge waits for the sessions that lost only some messages to be read again."""


class ExperienceIndex(WorkerPart):
    """Its worker writes, and any thread may read.

    Args:
        erasures: Returns how many times anything has been erased from the store.
    """

    def __init__(self, db: Database, path: Path, erasures: Callable[[], int]) -> None:
        self.worker = Worker("Deriving experience", self._step)
        self.last_seq = -1
        """The seq up to which every change has been taken in."""
        self._db = db
        self._path = path
        self._erasures = erasures
        self._checked_erasures: int | None = None
        """The count of erasures when all sessions were last compared with the store, or None before the first time."""
        self._sessions: dict[int, SessionWork] = {}
        """By key. It is replaced and never changed, so a reader needs no lock."""
        self._waiting: dict[int, int] = {}
        """By key, the checksums of the sessions that are to be read, the latest first."""
        self._found_seq = -1
        """The seq up to which changed sessions have been looked for."""
        self._awaited_seq = -1
        self._rest_until = 0.0
        self._save_at: float | None = None
        self._purges = JobCounter()
        self._rebuilds = JobCounter()

    def sessions(self) -> Mapping[int, SessionWork]:
        """Return every session's work, by key. A change makes a new mapping. Nothing that was erased is in it."""
        erasures = self._erasures()
        self.worker.wait_for(lambda: self._checked_erasures is not None and self._checked_erasures >= erasures)
        return self._sessions

    def wait_for(self, seq: int, timeout: float | None = None) -> None:
        """Wait until the changes up to *seq* are taken in, or for *timeout* seconds."""
        self._awaited_seq = max(self._awaited_seq, seq)
        self.worker.wait_for(lambda: self.last_seq >= seq, timeout)

    def purge(self) -> None:
        """Drop what the store no longer holds, here and in the file."""
        ticket = self._purges.ask()
        self.worker.wait_for(lambda: self._purges.is_finished(ticket))
        self.wait_for(self._db.seq, _AFTER_PURGE_SECONDS)

    def check(self) -> None:
        """Have every session compared with the store, which has lost rows. This does not wait."""
        self._purges.ask()
        self.worker.wake()

    def rebuild(self) -> None:
        """Derive everything anew. What is there serves until it is replaced."""
        ticket = self._rebuilds.ask()
        self.worker.wait_for(lambda: self._rebuilds.is_finished(ticket))

    def finish(self) -> None:
        """Wait for the worker, and write the file."""
        if self.worker.join() and self._save_at is not None:
            try:
                self._save()
            except OSError as error:
                log_failure("Saving the experience", error)

    def _step(self) -> float | None:
        if self._checked_erasures is None:
            self._sessions = self._load()
        if self._purges.is_pending:
            ticket = self._purges.last_ticket
            self._compare_all()
            self._path.unlink(missing_ok=True)  # Unlike a write, this cannot fail on a full disk.
            self._save_at = time.monotonic() + _SAVE_SECONDS
            self._purges.finish(ticket)
        elif self._checked_erasures != self._erasures() or self._db.seq < self._found_seq:
            self._compare_all()
        if self._rebuilds.is_pending:
            ticket = self._rebuilds.last_ticket
            self._waiting = session_changes.checksums(self._db)
            self.last_seq = -1
            self._rebuilds.finish(ticket)

        seq = self._db.seq  # A later write wakes the worker again, which a fleet's writes do only now and then.
        if not self._waiting and self._found_seq < seq:
            rest = self._rest_until - time.monotonic()
            if rest > 0 and self._awaited_seq <= self.last_seq:
                return rest
            self._find_changed()
        if self._waiting:
            self._read_batch()
        if not self._waiting:
            self.last_seq = self._found_seq
        return 0 if self.last_seq < seq else self._save_if_due()

    def _compare_all(self) -> None:
        """Drop each session that differs from the store, and queue it if it is still there."""
        erasures = self._erasures()
        self._found_seq = self._db.seq
        checksums = session_changes.checksums(self._db)
        if self._sessions.keys() - checksums.keys():  # The file may hold them too, as after a crash during a purge.
            self._path.unlink(missing_ok=True)
            self._save_at = time.monotonic() + _SAVE_SECONDS
        self._sessions = {key: work for key, work in self._sessions.items() if checksums.get(key) == work.checksum}
        self._waiting |= {key: checksum for key, checksum in checksums.items() if key not in self._sessions}
        self.last_seq = -1
        self._checked_erasures = erasures

    def _find_changed(self) -> None:
        seq = self._db.seq
        self._waiting = session_changes.checksums(self._db, changed_after=self._found_seq)
        self._found_seq = seq

    def _read_batch(self) -> None:
        """Derive the episodes of some of the waiting sessions, the latest first."""
        began = time.thread_time()
        next_keys = list(islice(self._waiting, _BATCH_SESSIONS))
        stored = session_reads.sessions(self._db, next_keys)
        for erased in next_keys - stored.keys():
            del self._waiting[erased]
        batch = []
        size = 0
        for session in sorted(stored.values(), key=lambda session: -session.updated):
            batch.append(session)
            size += session.messages
            if size >= _BATCH_MESSAGES:
                break
        messages = session_changes.messages_by_session(self._db, [session.key for session in batch])
        with gil_turn():
            read = {session.key: self._derive(session, messages.get(session.key, [])) for session in batch}
        if not read.keys().isdisjoint(self._sessions):
            self._rest_until = time.monotonic() + _REST_FACTOR * (time.thread_time() - began)
        self._sessions = self._sessions | read
        for key in read:
            del self._waiting[key]
        self._save_at = self._save_at or time.monotonic() + _SAVE_SECONDS

    def _derive(self, session: StoredSession, messages: list[StoredMessage]) -> SessionWork:
        checkout = checkout_of(session.cwd, session.project) if session.cwd and session.project else ""
        try:
            episodes = episodes_of(session, messages, checkout)
        except Exception as error:  # One odd session must not hold up the rest.
            log_failure(f"Deriving the experience of session {session.id:016x}", error)
            episodes = []
        return SessionWork.of(session, self._waiting[session.key], checkout, episodes)

    def _save_if_due(self) -> float | None:
        """Write the file if that is due, and return the seconds until it is."""
        if self._save_at is None:
            return None
        if self._save_at > time.monotonic():
            return self._save_at - time.monotonic()
        self._save()
        return None

    def _save(self) -> None:
        content = self._header() + msgspec.msgpack.encode(self._sessions)
        write_atomically(self._path, zstandard.ZstdCompressor(write_checksum=True).compress(content))
        self._save_at = None

    def _load(self) -> dict[int, SessionWork]:
        """Return what the file holds. Delete a file that is damaged, or of another store or version."""
        for draft in self._path.parent.glob(f"{self._path.name}.*"):  # A kill may have left one.
            draft.unlink()
        try:
            content = zstandard.decompress(self._path.read_bytes())
            if content.startswith(self._header()):
                return msgspec.msgpack.decode(content[len(self._header()) :], type=dict[int, SessionWork])
        except FileNotFoundError:
            return {}
        except (OSError, MemoryError, zstandard.ZstdError, msgspec.MsgspecError):
            log.warning("The cache of experience is damaged, and is being rebuilt")
        self._path.unlink()
        return {}

    def _header(self) -> bytes:
        return f"{VERSION} {self._db.identity}\n".encode()
