"""List and fetch under an S3 prefix. boto3 is an optional extra, and is loaded only once a bucket is watched."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from http import HTTPStatus
from typing import NamedTuple

from memd.errors import Denied, NotFound, Unavailable
from memd.store.s3_objects import Bucket
from memd.system import times

PARALLEL_FETCHES = 8
_CACHED_OBJECTS = 4096
_CACHED_OBJECT_BYTES = 2**20
_ERRORS_BY_STATUS = {HTTPStatus.FORBIDDEN: Denied, HTTPStatus.NOT_FOUND: NotFound}


class ListedObject(NamedTuple):
    """An object as a listing shows it."""

    key: str
    etag: str
    """S3's tag for the object's content, which changes when the content does."""
    size: int
    modified: int
    """In microseconds since the epoch."""


class PrefixClient:
    """A connection to one watched prefix. Every failure is raised as Denied, NotFound or Unavailable."""

    def __init__(self, bucket: Bucket) -> None:
        try:
            import boto3
            from botocore.config import Config
        except ImportError:
            raise Unavailable("Reading S3 needs boto3. Install memd with its extra `s3`, and run: memd stop") from None
        self.url = bucket.url
        self.bucket_name, _, prefix = bucket.url.removeprefix("s3://").partition("/")
        self._prefix = f"{prefix}/" if prefix else ""
        self._cache = lru_cache(_CACHED_OBJECTS)(lambda listed: self.fetch(listed.key, _CACHED_OBJECT_BYTES))
        config = Config(
            connect_timeout=5, read_timeout=20, retries={"total_max_attempts": 2}, max_pool_connections=PARALLEL_FETCHES
        )
        with self._translate_errors():
            session = boto3.Session(profile_name=bucket.profile, region_name=bucket.region)
            self._client = session.client("s3", endpoint_url=bucket.endpoint, config=config)

    def check_access(self) -> None:
        """Raise unless the prefix can be listed."""
        with self._translate_errors():
            self._client.list_objects_v2(Bucket=self.bucket_name, Prefix=self._prefix, MaxKeys=1)

    def list_objects(self) -> Iterator[ListedObject]:
        """Yield every object under the prefix."""
        with self._translate_errors():
            paginator = self._client.get_paginator("list_objects_v2")
            for page in paginator.paginate(Bucket=self.bucket_name, Prefix=self._prefix):
                for item in page.get("Contents", []):
                    modified = int(item["LastModified"].timestamp() * times.SECOND)
                    yield ListedObject(key=item["Key"], etag=item["ETag"], size=item["Size"], modified=modified)

    def fetch(self, key: str, max_bytes: int) -> bytes:
        """Return an object's content, or its first *max_bytes*."""
        with self._translate_errors():
            body: bytes = self._client.get_object(Bucket=self.bucket_name, Key=key)["Body"].read(max_bytes)
        return body

    def fetch_cached(self, listed: ListedObject) -> bytes:
        """Return the content of a small object that is needed often. It is fetched again only if it has changed."""
        return self._cache(listed)

    @contextmanager
    def _translate_errors(self) -> Iterator[None]:
        from botocore.exceptions import BotoCoreError, ClientError, NoCredentialsError

        try:
            yield
        except NoCredentialsError:
            advice = "Use a profile, or set them and run `memd stop`, so that it starts with them."
            raise Denied(f"The daemon has no AWS credentials for {self.url}. {advice}") from None
        except ClientError as error:
            status = error.response.get("ResponseMetadata", {}).get("HTTPStatusCode")
            error_class = _ERRORS_BY_STATUS.get(status, Unavailable)
            raise error_class(f"Cannot read {self.url}: {error}") from None
        except (BotoCoreError, ValueError, OSError) as error:
            raise Unavailable(f"Cannot read {self.url}: {error}") from None
