"""The handlers of the folders and S3 prefixes that are searched for sessions."""

from memd import protocol
from memd.api.registry import handles
from memd.ingest.watched import WatchedSources


@handles("sources.list")
def list_sources(_: protocol.NoParams, sources: WatchedSources) -> protocol.Sources:
    """Return every source."""
    return protocol.Sources(sources=sources.listing())


@handles("sources.add")
def add_source(params: protocol.AddSourceParams, sources: WatchedSources) -> protocol.Source:
    """Watch a folder or an S3 prefix, and return it as a source."""
    return sources.add(params)


@handles("sources.remove")
def remove_source(params: protocol.PathParams, sources: WatchedSources) -> protocol.Sources:
    """Stop watching a source that was added, and return those that are left."""
    sources.remove(params["path"])
    return protocol.Sources(sources=sources.listing())
