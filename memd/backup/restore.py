"""Add what a backup holds to the live store.

A restore is a one-way sync from the backup, which acts as the other machine. So nothing in the live store is lost,
and nothing comes back for which either store has a tombstone, the record of something forgotten.
"""

import shutil
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path

from memd.backup import backup_file
from memd.backup.rebuild import Rebuilt, rebuild, scratch_folder
from memd.backup.store_states import FrameState
from memd.errors import Invalid, NotFound, Unavailable
from memd.forget.forgetter import Forgetter
from memd.ingest.intake import Route
from memd.memories.repository import MemoryRepository
from memd.runtime.config import Config
from memd.store import feed, model_reads, mutes, pause_times, s3_objects, session_reads, tombstones, watched_folders
from memd.store.database import Database
from memd.store.database_files import read_log
from memd.store.feed_positions import FeedPosition
from memd.store.project_rows import ProjectFingerprint
from memd.store.upgrade import NewerFormat
from memd.sync.local_store import LocalStore
from memd.sync.privacy import PrivacyFilter
from memd.sync.projects import ProjectMatcher
from memd.sync.receiving import Receiver
from memd.sync.receiving_tombstones import TombstoneReceiver
from memd.sync.sending import Sender

_THIS_MACHINE = "here"
"""The id and the name of the machine, for both ends of the sync. So the backup's own sessions stay this machine's."""


def restore(live: LocalStore, path: Path, route: Route) -> int:
    """Add the rows at *path* to the live store. Return how many rows and log records could not be read.

    *path* is a backup, a store's file or the folder of a second copy. *route* tells a user's restore from memd's own,
    which decides the settings that apply to the rows. HTTP tokens are not brought back, as they may have been revoked.

    Raise NotFound if *path* is missing, Invalid if nothing in it can be read, and Unavailable for other failures.
    """
    with scratch_folder(live.db.path.parent) as scratch:
        rebuilt = _rebuild_backup(path, scratch)
        with closing(Database(rebuilt.path)) as db:
            _add_pauses(db, live.db)
            _add_watched_places(db, live.db)
            model_reads.add_missing(live.db, model_reads.load(db).values())  # Nothing must be paid for again.
            repository = MemoryRepository(db)
            _sync_to_live_store(_Endpoint(db, repository, Forgetter(db, repository)), live, route)
            with db.read() as sql:
                unconfirmed = tombstones.load_unconfirmed(sql)  # An import left these, and sync does not send them.
            live.forgetter.keep_unconfirmed(unconfirmed)
            mutes.add_newer(db, live.db)  # Last, or a purge could drop the mutes whose items have not come yet.
    return rebuilt.lost_rows + rebuilt.bad_log_records


class _UnchangedProjects(ProjectMatcher):
    """Matches projects by name alone. Peers have their own names for a project, but a backup has this machine's."""

    def refresh_fingerprints(self, names: Iterable[str] | None = None) -> None:
        pass

    def names_here(self, names: Iterable[str], sent: Iterable[ProjectFingerprint], peer: str) -> dict[str, str]:
        return {name: name for name in names}

    def ids_here(self, id: int, sent: Iterable[ProjectFingerprint]) -> list[int]:
        return [id]


class _Endpoint:
    """One of the two stores of a restore: the live store, or the backup in a scratch file."""

    def __init__(self, db: Database, repository: MemoryRepository, forgetter: Forgetter) -> None:
        self.db = db
        self.forgetter = forgetter
        # The last argument is the home folder, which plays no part in matching by name.
        self.projects = _UnchangedProjects(db, repository, forgetter, "/")
        nothing_private = PrivacyFilter(db, Config())
        machine = f"{_THIS_MACHINE} {_THIS_MACHINE}"
        self.sender = Sender(
            db,
            repository,
            projects=self.projects,
            privacy=nothing_private,
            machine=machine,
            came_from_peer=lambda _seq: False,
            memories_only=False,
        )

    def send_tombstones(self, target: "_Endpoint") -> None:
        """Apply all of this store's tombstones to the other store."""
        position = FeedPosition()  # Its `tombstones` is the number of the last tombstone that was sent.
        while position.tombstones < feed.last_tombstone_seq(self.db):
            with self.db.write_lock():
                batch = self.sender.tombstone_batch(position)
            with target.db.write_lock():
                # `ahead` is the difference between the two ends' clocks.
                TombstoneReceiver(target.db, target.forgetter, target.projects).receive(batch, ahead=0)
            position = batch.position


def _sync_to_live_store(backup: _Endpoint, store: LocalStore, route: Route) -> None:
    """Send the backup's tombstones to the live store, and then its rows, without those that the live store forgot."""
    live = _Endpoint(store.db, store.repository, store.forgetter)
    backup.send_tombstones(live)
    receiver = Receiver(store, live.projects, route=route, own_id=_THIS_MACHINE)
    position = FeedPosition()
    last_applied_tombstone = None
    while position.rows < backup.db.seq:
        with live.db.write_lock():
            last_tombstone = feed.last_tombstone_seq(live.db)
            if last_tombstone != last_applied_tombstone:  # Something can be forgotten between two batches.
                last_applied_tombstone = last_tombstone
                live.send_tombstones(backup)
            batch = backup.sender.row_batch(position)
            receiver.receive(batch, _THIS_MACHINE)
        position = batch.position


def _add_pauses(backup: Database, live: Database) -> None:
    """Add the backup's record of when `memd pause` was on, so that what was said then stays out."""
    backup_pauses, backup_ids = pause_times.pauses(backup)
    live_pauses, live_ids = pause_times.pauses(live)
    known_starts = {began for began, _ in live_pauses}
    pause_times.add_pauses(live, [(began, ended) for began, ended in backup_pauses if began not in known_starts])
    pause_times.add_paused_ids(live, backup_ids - live_ids)


def _add_watched_places(backup: Database, live: Database) -> None:
    """Watch the backup's folders and S3 prefixes, if the live store watches none."""
    # A session's id includes a person's name, the folder's id actor. It must be the same as in the backup, or reading
    # the folder would store its sessions twice.
    live_id_actors = watched_folders.id_actors(live)
    for path, name in watched_folders.id_actors(backup).items():
        if path not in live_id_actors and not session_reads.sessions_under(live, path):
            watched_folders.set_id_actor(live, path, name)
    if watched_folders.added_sources(live) or s3_objects.buckets(live):
        return
    for path, actor in watched_folders.added_sources(backup).items():
        watched_folders.set_source(live, path, actor)
    for url, bucket in s3_objects.buckets(backup).items():
        s3_objects.set_bucket(live, url, bucket)


def _rebuild_backup(path: Path, scratch: Path) -> Rebuilt:
    """Make a store of what can be read of *path*, which is left alone, since opening a store can write to it."""
    if not path.exists():
        raise NotFound(f"There is no file {path}")
    try:
        if path.is_dir():
            copy = FrameState.open_folder(path)
            rebuilt = rebuild(scratch, copies=[copy] if copy else [])
        else:
            file = shutil.copyfile(path, scratch / "given.duckdb")
            copy = backup_file.read_frames(path)
            rebuilt = rebuild(scratch, file=file, log=read_log(path), copies=[copy] if copy else [])
    except OSError as error:
        raise Unavailable(f"Could not read {path} into {scratch}: {error.strerror}.") from None
    except NewerFormat as error:
        raise NewerFormat(path, error.found) from None
    if not rebuilt.found_any:
        advice = "For an export, use: memd import"
        raise Invalid(f"{path} is not a backup of memd's, or is too damaged to read. {advice}")
    return rebuilt
