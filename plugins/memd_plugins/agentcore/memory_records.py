"""AgentCore's long-term memory: the operations that read memory records. record_changes.py has those that write.

A `Space` is one AgentCore memory, limited to what the request's token may access. A *namespace* is a path such as
/facts/ann/.
"""

from collections.abc import Callable
from typing import Any

from memd.errors import Invalid
from memd_plugins.agentcore import shapes
from memd_plugins.agentcore.filters import meets_conditions
from memd_plugins.agentcore.namespaces import NamespaceFilter
from memd_plugins.agentcore.paging import page_of
from memd_plugins.agentcore.record_lookup import RecordFinder
from memd_plugins.agentcore.record_view import Record, find_records, with_content
from memd_plugins.agentcore.space import Space
from memd_plugins.agentcore.storage import Json


def retrieve_records(space: Space, body: Json) -> Json:
    """Answer RetrieveMemoryRecords, with the records that fit the query best."""
    asked = shapes.parse(body, shapes.Retrieve)
    criteria = asked.search_criteria
    if not criteria.search_query.strip():
        raise Invalid("searchQuery is blank.")
    found = find_records(space, _namespace_filter(asked), criteria.search_query)
    matching = [record for record in found if _meets_criteria(record, criteria)]
    best = sorted(matching, key=_best_first)[: criteria.top_k]
    return _page(space, best, asked, sort_key=_best_first)


def list_records(space: Space, body: Json) -> Json:
    """Answer ListMemoryRecords, newest first."""
    asked = shapes.parse(body, shapes.ListRecords)
    matching = [record for record in find_records(space, _namespace_filter(asked)) if _meets_criteria(record, asked)]
    return _page(space, matching, asked, sort_key=_newest_first)


def get_record(space: Space, record_id: str) -> Json:
    """Answer GetMemoryRecord."""
    return {"memoryRecord": with_content(space, RecordFinder(space).find(record_id))}


def _namespace_filter(asked: shapes.InNamespace) -> NamespaceFilter:
    if asked.namespace:
        return NamespaceFilter(asked.namespace, subtree=False)
    return NamespaceFilter(asked.namespace_path or "", subtree=True)


def _meets_criteria(record: Record, criteria: shapes.ListRecords | shapes.Criteria) -> bool:
    if criteria.memory_strategy_id not in (None, record.fields["memoryStrategyId"]):
        return False
    return meets_conditions(record.fields.get("metadata"), criteria.metadata_filters)


def _page(space: Space, records: list[Record], asked: shapes.Paged, *, sort_key: Callable[[Record], list[Any]]) -> Json:
    return page_of(
        records,
        asked,
        field="memoryRecordSummaries",
        sort_key=sort_key,
        view=lambda record: with_content(space, record),
    )


def _newest_first(record: Record) -> list[Any]:
    return [-record.fields["createdAt"], record.fields["memoryRecordId"]]


def _best_first(record: Record) -> list[Any]:
    return [-record.fields["score"], *_newest_first(record)]
