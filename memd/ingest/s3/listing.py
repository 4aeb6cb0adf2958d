"""One listing of an S3 prefix: which of its objects have changed, and what the source plugins read in them.

An object is shown to its source as if it were a file. What is stored as its `etag` is a version mark: S3's ETag, and a
hash of all else that the reading depends on. An object is read again when its mark differs.
"""

import io
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

from memd.errors import Denied, MemdError, NotFound
from memd.ingest import jsonl
from memd.ingest.attribution import Attribution
from memd.ingest.jsonl import MAX_RECORD_BYTES, BadRecord, Record
from memd.ingest.memory_transcript import ROOT, InMemoryTranscript
from memd.ingest.registry import SourceRegistry
from memd.ingest.s3.client import ListedObject, PrefixClient
from memd.ingest.s3.urls import object_url
from memd.ingest.source import Source
from memd.model.cursor import Cursor
from memd.model.ids import make_id
from memd.model.messages import SessionRow
from memd.runtime.config import Exclude
from memd.runtime.logs import log_failure
from memd.store.s3_objects import StoredObject
from memd.text.clean import clean


class ChangedObject(NamedTuple):
    """An object that has to be read."""

    listed: ListedObject
    source: Source
    version_mark: str


class ObjectReading(NamedTuple):
    """What came of reading one object."""

    stored: StoredObject
    sessions: list[SessionRow]


class Listing:
    """The objects that are under a prefix now. Making a listing asks S3, and raises a MemdError if that fails."""

    def __init__(self, client: PrefixClient, whose: Attribution) -> None:
        self.objects = {listed.key: listed for listed in client.list_objects()}
        self._client = client
        self._whose = whose
        self._path_prefix = f"{ROOT}/s3/{client.bucket_name}/"

    def changed_objects(
        self, stored: Mapping[str, StoredObject], registry: SourceRegistry, exclude: Exclude
    ) -> list[ChangedObject]:
        """Return, oldest first, the objects that a source reads and whose version mark is not the *stored* one."""
        changed = []
        for listed in sorted(self.objects.values(), key=lambda listed: listed.modified):
            if not listed.key.endswith(".json"):
                continue
            agent = registry.agent_for_path(self._path_prefix + listed.key)
            source = registry.sources.get(agent or "")
            if not source or agent in exclude.agents:
                continue
            settings_hash = make_id(f"{source.agent}:{source.version} {exclude.fingerprint}")
            version_mark = f"{listed.etag} {settings_hash:x}"
            if listed.key not in stored or stored[listed.key].etag != version_mark:
                changed.append(ChangedObject(listed, source, version_mark))
        return changed

    def read(self, changed: ChangedObject) -> ObjectReading:
        """Fetch and read an object. A fault of the object is noted in the result, and one of the connection raised."""
        listed, source, version_mark = changed
        if listed.size > MAX_RECORD_BYTES:
            return self._failed_reading(listed.key, version_mark, f"it is larger than {MAX_RECORD_BYTES >> 20} MiB.")
        cursor = Cursor("", agent=source.agent, time=listed.modified)
        try:
            body = self._client.fetch(listed.key, MAX_RECORD_BYTES)
            path = self._path_prefix + listed.key
            transcript = _ObjectTranscript(path, body, cursor=cursor, whose=self._whose, read_side=self._side_document)
            source.read(transcript)
        except (NotFound, Denied) as error:
            return self._failed_reading(listed.key, "", clean(str(error)))  # With no mark, the next poll tries again.
        except MemdError:
            raise
        except Exception as error:
            log_failure(f"The source {source.agent}", error)
            reason = f"it is not of the expected shape ({type(error).__name__})."
            return self._failed_reading(listed.key, version_mark, reason)
        rows = [session.row() for session in transcript.sessions.values()]
        for row in rows:
            row.path = object_url(self._client.url, listed.key)
        stored = StoredObject(
            url=self._client.url,
            key=listed.key,
            etag=version_mark,
            messages=sum(len(row.messages) for row in rows),
            fault=f"Skipped: {cursor.reason}." if cursor.skipped else None,
        )
        return ObjectReading(stored, rows)

    def _failed_reading(self, key: str, version_mark: str, reason: str) -> ObjectReading:
        fault = f"This object could not be read: {reason}"
        return ObjectReading(StoredObject(self._client.url, key, etag=version_mark, messages=0, fault=fault), [])

    def _side_document(self, path: str) -> Record:
        """Return the JSON in the object that a path stands for, or an empty record if it is missing or broken."""
        listed = self.objects.get(path.removeprefix(self._path_prefix))
        if not listed:
            return {}
        try:
            return jsonl.document(io.BytesIO(self._client.fetch_cached(listed))) or {}
        except (NotFound, BadRecord):
            return {}


class _ObjectTranscript(InMemoryTranscript):
    """A fetched object. Its side documents are other objects of the listing."""

    def __init__(
        self, path: str, body: bytes, *, cursor: Cursor, whose: Attribution, read_side: Callable[[str], Record]
    ) -> None:
        super().__init__(path, [body], cursor=cursor, whose=whose)
        self._read_side = read_side

    def side_document(self, path: Path) -> Record:  # type: ignore[override]
        return self._read_side(str(path))
