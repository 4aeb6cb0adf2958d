"""The background worker that keeps the store up to date with the sessions under watched S3 prefixes.

It lists each prefix at intervals, and fetches only the objects that have changed. A `Bucket` is one watched prefix.
"""

import math
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache

from memd.errors import MemdError, NotFound, suggest
from memd.ingest import actor_naming, attribution
from memd.ingest.intake import Admitted, Intake, Route
from memd.ingest.registry import SourceRegistry
from memd.ingest.s3.client import PARALLEL_FETCHES, PrefixClient
from memd.ingest.s3.listing import ChangedObject, Listing
from memd.ingest.s3.urls import object_url
from memd.protocol import OWNER, Problem, Source
from memd.runtime.config import ConfigFile
from memd.runtime.job_counter import JobCounter
from memd.runtime.parts import WorkerPart
from memd.runtime.worker import Worker
from memd.store import s3_objects, watched_folders
from memd.store.database import Database
from memd.store.s3_objects import Bucket, StoredObject
from memd.text.clean import clean

# A batch is stored in one transaction, and held in memory until then.
_BATCH_OBJECTS = 200
_BATCH_BYTES = 16 * 2**20
_CACHED_CLIENTS = 16


class BucketPoller(WorkerPart):
    """Polls the watched prefixes. One that cannot be reached is a problem in `status`, and holds up nothing else."""

    def __init__(self, db: Database, intake: Intake, registry: SourceRegistry, settings: ConfigFile) -> None:
        self.worker = Worker("Reading S3", self._step)
        self.backlog = 0
        """How many objects of the prefix that is being polled wait to be read."""
        self._db = db
        self._intake = intake
        self._registry = registry
        self._settings = settings
        self._buckets: dict[str, Bucket] = {}
        # The objects that have been read, by prefix and key. A prefix gets a new dict when it is changed or removed,
        # which tells a poll that is under way to store nothing more.
        self._objects: dict[str, dict[str, StoredObject]] = {}
        self._failures: dict[str, str] = {}
        self._client_for = lru_cache(_CACHED_CLIENTS)(PrefixClient)
        self._requests = JobCounter()
        self._due_at = 0.0
        self.load()

    def load(self) -> None:
        """Take the watched prefixes from the store, as is needed at the start and after a restore."""
        buckets = s3_objects.buckets(self._db)
        self._objects |= {url: s3_objects.objects(self._db, url) for url in buckets if url not in self._objects}
        self._buckets = buckets
        self.worker.wake()

    def finish(self) -> None:
        """Wait a moment for the worker. It may be waiting for the network, and what it has not saved is read again."""
        self.worker.join(timeout=1)

    def may_sleep(self) -> bool:
        """Return whether there is no prefix to poll."""
        return not self._buckets

    def actor_of(self, url: str) -> str | None:
        """Return the actor (the person whose sessions they are) who was named for a watched prefix, if any."""
        bucket = self._buckets.get(url)
        return bucket.actor if bucket else None

    def add(self, bucket: Bucket) -> None:
        """Watch a prefix, or change its settings. If it cannot be listed, raise a MemdError and change nothing."""
        self._client_for.cache_clear()
        self._client_for(bucket).check_access()
        earlier = self._buckets.get(bucket.url)
        if earlier == bucket:
            return
        if bucket.actor:
            before = earlier.actor if earlier else None
            actor_naming.name_actor(
                self._db, self._intake, bucket.url, actor=bucket.actor, before=before, was_watched=bool(earlier)
            )
        self._reset(bucket.url, bucket)

    def remove(self, url: str) -> None:
        """Stop watching a prefix. Its sessions stay. Raise NotFound if it is not watched."""
        if url not in self._buckets:
            raise NotFound(f"{url} is not watched. {suggest(url, list(self._buckets))}")
        self._reset(url, None)

    def read_again(self) -> None:
        """Have every object read again, and return at once."""
        for url, bucket in self._buckets.items():
            self._reset(url, bucket)

    def settle(self) -> None:
        """Poll every prefix, and return once that is done."""
        if self._buckets:
            ticket = self._requests.ask()
            self.worker.wait_for(lambda: self._requests.is_finished(ticket))

    def sources(self) -> list[Source]:
        """Return each watched prefix, with how many objects and messages were read under it."""
        sources = []
        for url, bucket in self._buckets.items():
            objects = list(self._objects.get(url, {}).values())
            source = Source(
                path=url,
                agent=None,
                actor=bucket.actor or OWNER,
                origin="added",
                exists=True,
                files=len(objects),
                messages=sum(stored.messages for stored in objects),
            )
            sources.append(source)
        return sources

    def problems(self) -> list[Problem]:
        """Return a problem for each prefix that could not be polled, and each object that could not be read."""
        problems = []
        # The dicts are copied first, because the worker's thread changes them.
        for url, reason in list(self._failures.items()):
            if url in self._buckets:
                problems.append(Problem(path=url, reason=reason))
        for url, objects in list(self._objects.items()):
            for stored in list(objects.values()):
                if stored.fault:
                    problems.append(Problem(path=object_url(url, stored.key), reason=stored.fault))
        return problems

    def _reset(self, url: str, bucket: Bucket | None) -> None:
        """Store a prefix's settings, or remove the prefix if they are None. Either way, its objects count as unread."""
        with self._db.write_lock():
            s3_objects.set_bucket(self._db, url, bucket)
            self._objects[url] = {}
            self._buckets = s3_objects.buckets(self._db)
            self._due_at = 0
        self.worker.wake()

    def _step(self) -> float | None:
        """Poll every prefix if that is due or asked for. Return the seconds until the next poll, if there is one."""
        if self._requests.is_pending or time.monotonic() >= self._due_at:
            ticket = self._requests.last_ticket
            self._due_at = math.inf  # So that a `_reset` during the poll can bring the next one forward.
            try:
                for bucket in self._buckets.values():
                    self._poll_and_note_failure(bucket)
            finally:
                self._due_at = min(self._due_at, time.monotonic() + self._settings.current().s3.poll_seconds)
            self._requests.finish(ticket)
        return max(0, self._due_at - time.monotonic()) if self._buckets else None

    def _poll_and_note_failure(self, bucket: Bucket) -> None:
        try:
            self._poll(bucket)
            self._failures.pop(bucket.url, None)
        except MemdError as error:
            self._failures[bucket.url] = f"{clean(str(error))} memd will try again."
            self._client_for.cache_clear()  # The credentials may have been renewed.
        finally:
            self.backlog = 0

    def _poll(self, bucket: Bucket) -> None:
        whose = attribution.for_path(bucket.url, bucket.actor, watched_folders.id_actors(self._db))
        listing = Listing(self._client_for(bucket), whose)
        known = self._objects[bucket.url]
        exclude = self._settings.current().exclude
        waiting = listing.changed_objects(known, self._registry, exclude)
        if gone := [key for key in known if key not in listing.objects]:
            self._save(bucket.url, known, gone=gone)
        with ThreadPoolExecutor(PARALLEL_FETCHES) as pool:
            while waiting and not self.worker.stopping and self._objects[bucket.url] is known:
                self.backlog = len(waiting)
                readings = list(pool.map(listing.read, _take_batch(waiting)))
                rows = []
                for reading in readings:
                    rows += reading.sessions
                admitted = self._intake.admit(rows, Route.TRANSCRIPT, exclude=exclude)
                self._save(bucket.url, known, batches=[admitted], read=[reading.stored for reading in readings])

    def _save(
        self,
        url: str,
        known: dict[str, StoredObject],
        *,
        batches: Sequence[Admitted] = (),
        read: Sequence[StoredObject] = (),
        gone: Sequence[str] = (),
    ) -> None:
        """Store rows, and note in the store and in *known* which objects were *read* and which keys are *gone*."""
        with self._db.write_lock():
            if self._objects[url] is not known:
                return
            # The rows go first. A kill in between only has them read again.
            self._intake.store(batches, Route.TRANSCRIPT)
            s3_objects.save_objects(self._db, url, list(read), list(gone))
            known.update((stored.key, stored) for stored in read)
            for key in gone:
                del known[key]


def _take_batch(waiting: list[ChangedObject]) -> list[ChangedObject]:
    """Remove a batch from the end of *waiting*, where the newest objects are, and return it."""
    batch: list[ChangedObject] = []
    size = 0
    while waiting and len(batch) < _BATCH_OBJECTS and size < _BATCH_BYTES:
        changed = waiting.pop()
        batch.append(changed)
        size += changed.listed.size
    return batch
