"""Keep the store level with the sessions under S3 prefixes, by polling. Only objects whose ETag is new are fetched."""

import re
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import lru_cache, partial
from pathlib import Path

from memd.errors import Denied, Invalid, MemdError, NotFound, suggest
from memd.ingest import actor_naming, attribution
from memd.ingest.attribution import Attribution
from memd.ingest.intake import Admitted, Intake, Route
from memd.ingest.jsonl import MAX_RECORD_BYTES, Record
from memd.ingest.memory_transcript import ROOT, Entries
from memd.ingest.registry import SourceRegistry
from memd.ingest.s3 import client
from memd.model.cursor import Cursor
from memd.model.ids import make_id
from memd.model.messages import SessionRow
from memd.protocol import OWNER, Problem, Source
from memd.runtime.config import ConfigFile
from memd.runtime.logs import log_failure
from memd.runtime.parts import WorkerPart
from memd.runtime.worker import Worker
from memd.store import s3_objects, watched_folders
from memd.store.database import Database
from memd.store.s3_objects import Bucket, StoredObject
from memd.text.clean import clean

_BATCH_OBJECTS, _BATCH_BYTES = 200, 16 * 2**20


def url_of(path: str) -> str | None:
    """Return an S3 URL in the one form that is stored, or None if *path* is not one."""
    if path[:5].lower() != "s3://":
        return None
    if not re.match(r"[\w.-]{3,255}(?:/|$)", rest := path[5:].rstrip("/")):
        raise Invalid(f"{path} does not name a bucket. Write s3://bucket/prefix")
    return f"s3://{rest}"


class _Fetched(Entries):
    """A side document is another object of the bucket."""

    def __init__(
        self, path: str, body: bytes, cursor: Cursor, whose: Attribution, beside: Callable[[str], Record]
    ) -> None:
        super().__init__(path, [body], cursor, whose)
        self._beside = beside

    def side_document(self, path: Path) -> Record:  # type: ignore[override]
        return self._beside(str(path))


class BucketPoller(WorkerPart):
    """A bucket that cannot be reached is a problem in `status`, and holds up nothing else."""

    def __init__(
        self,
        db: Database,
        intake: Intake,
        registry: SourceRegistry,
        settings: ConfigFile,
    ) -> None:
        self.worker = Worker("Reading S3", self._step)
        self.backlog = 0
        self._db = db
        self._intake = intake
        self._registry = registry
        self._settings = settings
        self._objects: dict[str, dict[str, StoredObject]] = {}
        self._failures: dict[str, str] = {}
        self._open = lru_cache(16)(client.Prefix)
        self._side = lru_cache(4096)(self._side_document)
        self._asked, self._done, self._due = 0, 0, 0.0
        self.load()

    def load(self) -> None:
        buckets = s3_objects.buckets(self._db)
        self._objects |= {url: s3_objects.objects(self._db, url) for url in buckets if url not in self._objects}
        self._buckets = buckets
        self.worker.wake()

    def finish(self) -> None:
        """Wait a moment for the worker. It may be waiting for the network, and what it has not saved is read again."""
        self.worker.join(timeout=1)

    def actor_of(self, url: str) -> str | None:
        """Return the actor who was named for a watched prefix, if any."""
        bucket = self._buckets.get(url)
        return bucket.actor if bucket else None

    def add(self, bucket: Bucket) -> None:
        """Raise, and add nothing, if it cannot be listed."""
        self._open.cache_clear()
        self._open(bucket).check()
        earlier = self._buckets.get(bucket.url)
        if earlier != bucket:
            if bucket.actor:
                before = earlier.actor if earlier else None
                actor_naming.name_actor(
                    self._db, self._intake, bucket.url, actor=bucket.actor, before=before, was_watched=bool(earlier)
                )
            self._set(bucket.url, bucket)

    def remove(self, url: str) -> None:
        if url not in self._buckets:
            raise NotFound(f"{url} is not watched. {suggest(url, list(self._buckets))}")
        self._set(url, None)

    def read_again(self) -> None:
        for url, bucket in self._buckets.items():
            self._set(url, bucket)

    def settle(self) -> None:
        if self._buckets:
            self._asked = asked = self._asked + 1
            self.worker.wait_for(lambda: self._done >= asked)

    def sources(self) -> list[Source]:
        found = []
        for url, bucket in self._buckets.items():
            read = list(self._objects.get(url, {}).values())
            messages = sum(each.messages for each in read)
            found.append(
                Source(
                    path=url,
                    agent=None,
                    actor=bucket.actor or OWNER,
                    origin="added",
                    exists=True,
                    files=len(read),
                    messages=messages,
                )
            )
        return found

    def problems(self) -> list[Problem]:
        found = [Problem(path=url, reason=why) for url, why in list(self._failures.items()) if url in self._buckets]
        return found + [
            Problem(path=clean(f"s3://{url[5:].partition('/')[0]}/{each.key}"), reason=each.fault)
            for url, objects in list(self._objects.items())
            for each in list(objects.values())
            if each.fault
        ]

    def _set(self, url: str, bucket: Bucket | None) -> None:
        with self._db.write_lock():
            s3_objects.set_bucket(self._db, url, bucket)
            self._buckets, self._objects[url], self._due = s3_objects.buckets(self._db), {}, 0
        self.worker.wake()

    def _step(self) -> float | None:
        if self._done < (asked := self._asked) or time.monotonic() >= self._due:
            self._due = float("inf")
            try:
                for bucket in self._buckets.values():
                    self._poll_reporting(bucket)
            finally:
                self._due = min(self._due, time.monotonic() + self._settings.current().s3.poll_seconds)
            self._done = asked
        return max(0, self._due - time.monotonic()) if self._buckets else None

    def _poll_reporting(self, bucket: Bucket) -> None:
        try:
            self._poll(bucket, self._open(bucket))
            self._failures.pop(bucket.url, None)
        except MemdError as error:
            self._failures[bucket.url] = f"{clean(str(error))} memd will try again."
            self._open.cache_clear()  # The credentials may have been renewed.
        finally:
            self.backlog = 0

    def _poll(self, bucket: Bucket, prefix: client.Prefix) -> None:
        listed, known = {each.key: each for each in prefix.objects()}, self._objects[bucket.url]
        exclude = self._settings.current().exclude
        whose = attribution.of(bucket.url, bucket.actor, watched_folders.id_actors(self._db))
        # What was read depends on the plugins and on the exclusions too.
        basis = f"{self._registry.versions} {exclude.fingerprint}"
        waiting = [
            each._replace(etag=version)
            for each in sorted(listed.values(), key=lambda each: each.modified)
            if self._agent(prefix, each.key) not in (None, *exclude.agents)
            if (version := f"{each.etag} {make_id(basis):x}") != (known[each.key].etag if each.key in known else None)
        ]
        if gone := [key for key in known if key not in listed]:
            self._save(bucket, known, [], [], gone)
        with ThreadPoolExecutor(client.PARALLEL) as pool:
            while waiting and not self.worker.stopping and self._objects[bucket.url] is known:
                self.backlog, batch = len(waiting), [waiting.pop()]
                while waiting and len(batch) < _BATCH_OBJECTS and sum(each.size for each in batch) < _BATCH_BYTES:
                    batch.append(waiting.pop())
                read = list(pool.map(partial(self._read, bucket, whose, prefix, listed), batch))
                rows = self._intake.admit([row for _, some in read for row in some], Route.TRANSCRIPT, exclude=exclude)
                self._save(bucket, known, [rows], [each for each, _ in read], [])

    def _save(
        self,
        bucket: Bucket,
        known: dict[str, StoredObject],
        rows: list[Admitted],
        read: list[StoredObject],
        gone: list[str],
    ) -> None:
        """The rows go first. A kill in between only has them read again."""
        with self._db.write_lock():
            if self._objects[bucket.url] is known:
                self._intake.store(rows, Route.TRANSCRIPT)
                s3_objects.save_objects(self._db, bucket.url, read, gone)
                known.update((each.key, each) for each in read)
                for key in gone:
                    del known[key]

    def _agent(self, prefix: client.Prefix, key: str) -> str | None:
        return (self._registry.agent_for_path(_path(prefix, key)) or None) if key.endswith(".json") else None

    def _read(
        self,
        bucket: Bucket,
        whose: Attribution,
        prefix: client.Prefix,
        listed: dict[str, client.Listed],
        each: client.Listed,
    ) -> tuple[StoredObject, list[SessionRow]]:
        def beside(path: str) -> Record:
            side = listed.get(path.removeprefix(_path(prefix, "")))
            return self._side(bucket, side.key, side.etag) if side else {}

        def failed(why: str, etag: str = each.etag) -> tuple[StoredObject, list[SessionRow]]:
            return StoredObject(bucket.url, each.key, etag, 0, f"This object could not be read: {why}"), []

        if each.size > MAX_RECORD_BYTES:
            return failed(f"it is larger than {MAX_RECORD_BYTES >> 20} MiB.")
        cursor = Cursor("", agent=self._agent(prefix, each.key) or "", time=each.modified)
        try:
            file = _Fetched(_path(prefix, each.key), prefix.fetch(each.key, MAX_RECORD_BYTES), cursor, whose, beside)
            self._registry.sources[cursor.agent].read(file)
        except (NotFound, Denied) as error:
            return failed(clean(str(error)), etag="")
        except MemdError:
            raise
        except Exception as error:
            log_failure(f"The source {cursor.agent}", error)
            return failed(f"it is not of the expected shape ({type(error).__name__}).")
        rows = [session.row() for session in file.sessions.values()]
        for row in rows:
            row.path = clean(f"s3://{prefix.name}/{each.key}")
        fault = f"Skipped: {cursor.reason}." if cursor.skipped else None
        return StoredObject(bucket.url, each.key, each.etag, sum(len(row.messages) for row in rows), fault), rows

    def _side_document(self, bucket: Bucket, key: str, _etag: str) -> Record:
        with suppress(NotFound):
            body = self._open(bucket).fetch(key, 2**20)
            return Entries(ROOT, [body], Cursor("", time=1), Attribution()).document() or {}
        return {}


def _path(prefix: client.Prefix, key: str) -> str:
    return f"{ROOT}/s3/{prefix.name}/{key}"
