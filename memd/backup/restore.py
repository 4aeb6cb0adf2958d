"""Add what a backup holds to the store. It is a one-way sync: nothing is lost, and nothing forgotten returns."""

import shutil
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path

from memd.backup import backup_file
from memd.backup.parts import FramePart
from memd.backup.rebuild import Rebuilt, rebuild, scratch_folder
from memd.errors import Invalid, NotFound, Unavailable
from memd.forget.forgetter import Forgetter
from memd.ingest.intake import Route
from memd.memories.repository import MemoryRepository
from memd.runtime.config import Config
from memd.store import feed, pause_times, s3_objects, session_reads, tombstones, watched_folders
from memd.store.database import Database, NewerFormat, read_log
from memd.store.feed import FeedPosition, ProjectFingerprint
from memd.sync.local_store import LocalStore
from memd.sync.privacy import Privacy
from memd.sync.projects import Projects
from memd.sync.receiving import Receiver
from memd.sync.receiving_tombstones import TombstoneReceiver
from memd.sync.sending import Sender

_HERE = "here"


class _SameNames(Projects):
    def notice(self, names: Iterable[str] | None = None) -> None:
        pass

    def names_here(self, names: Iterable[str], sent: Iterable[ProjectFingerprint], peer: str) -> dict[str, str]:
        return {name: name for name in names}

    def ids_here(self, id: int, sent: Iterable[ProjectFingerprint]) -> list[int]:
        return [id]


def restore(live: LocalStore, path: Path, route: Route) -> int:
    """Add a backup, a store or the folder of a second copy. Return how many rows and log records could not be read.

    Tokens are not brought back, as they may have been revoked.
    """
    with scratch_folder(live.db.path.parent) as scratch:
        rebuilt = _rebuilt(path, scratch)
        with closing(Database(rebuilt.path)) as db:
            _add_settings(db, live.db)
            backup = _Side(db, MemoryRepository(db))
            _pass_everything(backup, live, route)
            with db.read() as sql:
                unconfirmed = tombstones.unconfirmed(sql)
            live.forgetter.keep_unconfirmed(unconfirmed)
    return rebuilt.lost_rows + rebuilt.bad_log_records


class _Side:
    """One of the two stores of a restore: the live store, or the backup in a scratch file."""

    def __init__(self, db: Database, repository: MemoryRepository, forgetter: Forgetter | None = None) -> None:
        self.db = db
        self.forgetter = forgetter or Forgetter(db, repository)
        self.projects = _SameNames(db, repository, self.forgetter, "/")
        privacy = Privacy(db, Config())
        self.sender = Sender(
            db, repository, self.projects, privacy, f"{_HERE} {_HERE}", lambda _: False, memories_only=False
        )

    def send_tombstones(self, target: "_Side") -> None:
        """Apply all of this store's tombstones to the other store."""
        position = FeedPosition()
        while position.stones < feed.last_stone(self.db):
            with self.db.write_lock():
                batch = self.sender.stones(position)
            with target.db.write_lock():
                TombstoneReceiver(target.db, target.forgetter, target.projects).receive(batch, ahead=0)
            position = batch.position


def _pass_everything(backup: _Side, store: LocalStore, route: Route) -> None:
    """Send the backup's tombstones to the live store, and then its rows, without those that the live store forgot."""
    live = _Side(store.db, store.repository, store.forgetter)
    backup.send_tombstones(live)
    receiver = Receiver(store, live.projects, route, _HERE)
    position = FeedPosition()
    applied_seq = -1
    while position.rows < backup.db.seq:
        with live.db.write_lock():
            if applied_seq != feed.last_stone(live.db):  # Something can be forgotten between two batches.
                applied_seq = feed.last_stone(live.db)
                live.send_tombstones(backup)
            batch = backup.sender.rows(position)
            receiver.rows(batch, _HERE)
        position = batch.position


def _add_settings(source: Database, target: Database) -> None:
    (spans, unheard), (own_spans, own_unheard) = pause_times.pauses(source), pause_times.pauses(target)
    pause_times.add_pauses(target, [each for each in spans if each[0] not in dict(own_spans)])
    pause_times.add_unheard(target, unheard - own_unheard)
    own_id_actors = watched_folders.id_actors(target)
    for path, name in watched_folders.id_actors(source).items():
        if path not in own_id_actors and not session_reads.sessions_under(target, path):
            watched_folders.set_id_actor(target, path, name)
    if not watched_folders.added_sources(target) and not s3_objects.buckets(target):
        for path, actor in watched_folders.added_sources(source).items():
            watched_folders.set_source(target, path, actor)
        for url, bucket in s3_objects.buckets(source).items():
            s3_objects.set_bucket(target, url, bucket)


def _rebuilt(path: Path, scratch: Path) -> Rebuilt:
    """Make a store of what can be read of *path*, which is left alone, since opening a store can write to it."""
    if not path.exists():
        raise NotFound(f"There is no file {path}")
    try:
        if path.is_dir():
            rebuilt = rebuild(scratch, None, b"", list(filter(None, [FramePart.of_folder(path)])))
        else:
            given = shutil.copyfile(path, scratch / "given.duckdb")
            rebuilt = rebuild(scratch, given, read_log(path), backup_file.copies_in(path))
    except OSError as error:
        raise Unavailable(f"Could not read {path} into {scratch}: {error.strerror}.") from None
    except NewerFormat as error:
        raise NewerFormat(path, error.found) from None
    if not rebuilt.found_any:
        advice = "For an export, use: memd import"
        raise Invalid(f"{path} is not a backup of memd's, or is too damaged to read. {advice}")
    return rebuilt
