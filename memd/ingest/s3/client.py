"""List and fetch under an S3 prefix. boto3 is an optional extra, and is loaded only once a bucket is watched."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from memd.errors import Denied, NotFound, Unavailable
from memd.store.s3_objects import Bucket

PARALLEL = 8


class Listed(NamedTuple):
    key: str
    etag: str
    size: int
    modified: int


class Prefix:
    """Every failure is a MemdError."""

    def __init__(self, bucket: Bucket) -> None:
        try:
            import boto3
            from botocore.config import Config
        except ImportError:
            raise Unavailable("Reading S3 needs boto3. Install memd with its extra `s3`, and run: memd stop") from None
        self.url = bucket.url
        self.name, _, prefix = bucket.url.removeprefix("s3://").partition("/")
        self._prefix = f"{prefix}/" if prefix else ""
        config = Config(
            connect_timeout=5, read_timeout=20, retries={"total_max_attempts": 2}, max_pool_connections=PARALLEL
        )
        with self._explained():
            session = boto3.Session(profile_name=bucket.profile, region_name=bucket.region)
            self._client = session.client("s3", endpoint_url=bucket.endpoint, config=config)

    def check(self) -> None:
        with self._explained():
            self._client.list_objects_v2(Bucket=self.name, Prefix=self._prefix, MaxKeys=1)

    def objects(self) -> Iterator[Listed]:
        with self._explained():
            for page in self._client.get_paginator("list_objects_v2").paginate(Bucket=self.name, Prefix=self._prefix):
                for each in page.get("Contents", []):
                    yield Listed(each["Key"], each["ETag"], each["Size"], int(each["LastModified"].timestamp() * 1e6))

    def fetch(self, key: str, most: int) -> bytes:
        with self._explained():
            body: bytes = self._client.get_object(Bucket=self.name, Key=key)["Body"].read(most)
        return body

    @contextmanager
    def _explained(self) -> Iterator[None]:
        from botocore.exceptions import BotoCoreError, ClientError, NoCredentialsError

        try:
            yield
        except NoCredentialsError:
            advice = "Use a profile, or set them and run `memd stop`, so that it starts with them."
            raise Denied(f"The daemon has no AWS credentials for {self.url}. {advice}") from None
        except ClientError as error:
            status = error.response.get("ResponseMetadata", {}).get("HTTPStatusCode")
            raise {403: Denied, 404: NotFound}.get(status, Unavailable)(f"Cannot read {self.url}: {error}") from None
        except (BotoCoreError, ValueError, OSError) as error:
            raise Unavailable(f"Cannot read {self.url}: {error}") from None
