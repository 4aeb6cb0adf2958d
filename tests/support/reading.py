"""Read one transcript with its source plugin, without a store or a daemon."""

from functools import cache

from memd.ingest.attribution import Attribution
from memd.ingest.reader import Job, read
from memd.ingest.registry import SourceRegistry
from memd.model.cursor import Cursor

registry = cache(SourceRegistry)


def read_file(path):
    """Return what comes of a first pass over a file."""
    cursor = Cursor("", agent=registry().agent_for_path(str(path)))
    return read(Job(str(path), Attribution(), added_folder=None, cursor=cursor), registry())


def said_in(path):
    """Return the roles and texts of a file's first session."""
    return [(message.role, message.text) for message in read_file(path).sessions[0].messages]
