"""The watched S3 prefixes, and the objects that have been read under each."""

from msgspec import Struct

from memd.store.database import Database, columns_of, insert


class Bucket(Struct, frozen=True):
    url: str
    actor: str | None
    endpoint: str | None = None
    profile: str | None = None
    region: str | None = None


class Object(Struct, frozen=True):
    """The version of an S3 object that has been read, and what came of it."""

    url: str
    key: str
    etag: str
    messages: int
    fault: str | None


def buckets(db: Database) -> dict[str, Bucket]:
    with db.read() as sql:
        return {each[0]: Bucket(*each) for each in sql.execute(f"SELECT {columns_of(Bucket)} FROM buckets").fetchall()}


def set_bucket(db: Database, url: str, bucket: Bucket | None) -> None:
    """Add a prefix or with None remove it. Either way, what is known of its objects goes."""
    with db.write() as (sql, _):
        for table in ("buckets", "objects"):
            sql.execute(f"DELETE FROM {table} WHERE url = ?", [url])
        insert(sql, "buckets", [bucket] if bucket else [])


def objects(db: Database, url: str) -> dict[str, Object]:
    with db.read() as sql:
        found = sql.execute(f"SELECT {columns_of(Object)} FROM objects WHERE url = ?", [url]).fetchall()
    return {each[1]: Object(*each) for each in found}


def save_objects(db: Database, url: str, read: list[Object], gone: list[str]) -> None:
    with db.write() as (sql, _):
        sql.execute(
            "DELETE FROM objects WHERE url = ? AND key IN (SELECT unnest(?))",
            [url, [*gone, *(each.key for each in read)]],
        )
        insert(sql, "objects", read)
