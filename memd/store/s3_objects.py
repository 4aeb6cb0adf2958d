"""The tables `buckets` and `objects`: the S3 prefixes that memd watches, and the objects read under each."""

from msgspec import Struct

from memd.store.database import Database
from memd.store.queries import insert, records


class Bucket(Struct, frozen=True):
    """A watched S3 prefix, and how to reach it."""

    url: str
    """Such as s3://bucket/sessions."""
    actor: str | None
    """The person whose sessions are there, if anyone was named."""
    endpoint: str | None = None
    profile: str | None = None
    region: str | None = None


class StoredObject(Struct, frozen=True):
    """The version of an S3 object that has been read, and what came of reading it."""

    url: str
    """The watched prefix that it is under."""
    key: str
    """The object's S3 key."""
    etag: str
    messages: int
    """How many messages were read from it."""
    fault: str | None
    """Why it could not be read, if it could not."""


def buckets(db: Database) -> dict[str, Bucket]:
    """Return every watched prefix, by URL."""
    with db.read() as sql:
        return {bucket.url: bucket for bucket in records(sql, Bucket, "buckets")}


def set_bucket(db: Database, url: str, bucket: Bucket | None) -> None:
    """Watch a prefix, or with None stop watching it. Either way, the record of its objects is deleted."""
    with db.write() as (sql, _):
        sql.execute("DELETE FROM buckets WHERE url = ?", [url])
        sql.execute("DELETE FROM objects WHERE url = ?", [url])
        if bucket:
            insert(sql, "buckets", [bucket])


def objects(db: Database, url: str) -> dict[str, StoredObject]:
    """Return the objects that have been read under a prefix, by key."""
    with db.read() as sql:
        return {stored.key: stored for stored in records(sql, StoredObject, "objects WHERE url = ?", [url])}


def save_objects(db: Database, url: str, read: list[StoredObject], gone: list[str]) -> None:
    """Record the objects that were *read* under a prefix, and delete the record of those whose keys are *gone*."""
    outdated_keys = gone + [new.key for new in read]
    with db.write() as (sql, _):
        sql.execute("DELETE FROM objects WHERE url = ? AND key IN (SELECT unnest(?))", [url, outdated_keys])
        insert(sql, "objects", read)
