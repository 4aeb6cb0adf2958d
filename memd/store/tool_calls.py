"""Find out which stored messages are tool calls, without reading their texts."""

from collections.abc import Collection

from memd.store.database import Database
from memd.store.queries import query_in


def call_ids(db: Database, keys: Collection[int]) -> dict[int, str | None]:
    """Return the call id, which a tool call shares with its result, of each of these messages that is a call.

    Messages are given and returned by key, this store's own number for them.
    """
    if not keys:
        return {}
    in_range = f"key BETWEEN {min(keys):d} AND {max(keys):d}"  # This lets DuckDB skip most of the table.
    query = f"SELECT key, call FROM messages WHERE {in_range} AND tool IS NOT NULL AND key IN ({{}})"
    with db.read() as sql:
        return dict(query_in(sql, query, keys))
