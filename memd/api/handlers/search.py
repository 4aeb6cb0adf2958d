"""The handlers that search."""

from memd import protocol
from memd.api.pipeline import Pipeline
from memd.api.registry import handles
from memd.recall.combined_search import CombinedSearch


@handles("search")
def search(params: protocol.SearchParams, pipeline: Pipeline, searches: CombinedSearch) -> protocol.Found:
    """Return the messages and memories that fit a query, and how much work is pending that could add to them."""
    pipeline.await_saved(params.get("actor"))
    pending = pipeline.pending()
    found = searches.search(params)
    result = protocol.Found(hits=found.hits, memories=found.memories, semantic=found.used_model, pending=pending)
    if found.grouped:
        result["groups"] = found.grouped.groups
        result["next"] = found.grouped.next
    if found.corrected is not None:
        result["corrected"] = found.corrected
    return result


@handles("recent")
def recent(params: protocol.RecentParams, pipeline: Pipeline, searches: CombinedSearch) -> protocol.Recent:
    """Return the last thing that was said in each of the latest sessions."""
    pipeline.await_saved(params.get("actor"))
    return protocol.Recent(hits=searches.recent(params))
