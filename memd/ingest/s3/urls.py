"""Parse and build the s3:// URLs by which prefixes and objects are known."""

import re

from memd.errors import Invalid
from memd.text.clean import clean

_SCHEME = "s3://"
_BUCKET_NAME = re.compile(r"[\w.-]{3,255}(?:/|$)")  # As "agents/" in "agents/prod"


def parse_url(path: str) -> str | None:
    """Return an S3 URL in the one form that is stored, or None if *path* is not one. Raise Invalid if it is bad."""
    if path[: len(_SCHEME)].lower() != _SCHEME:
        return None
    location = path[len(_SCHEME) :].rstrip("/")
    if not _BUCKET_NAME.match(location):
        raise Invalid(f"{path} does not name a bucket. Write s3://bucket/prefix")
    return f"{_SCHEME}{location}"


def object_url(prefix_url: str, key: str) -> str:
    """Return the URL, fit to be stored and shown, of the object with this key in a prefix's bucket."""
    bucket_name = prefix_url.removeprefix(_SCHEME).partition("/")[0]
    return clean(f"{_SCHEME}{bucket_name}/{key}")
