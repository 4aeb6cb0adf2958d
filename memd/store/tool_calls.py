"""Find tool calls without reading their texts."""

from collections.abc import Collection

from memd.store.database import Database, query_in


def ids(db: Database, keys: Collection[int]) -> dict[int, str | None]:
    """Return, for each of these messages that is a tool call, the id that its result repeats."""
    if not keys:
        return {}
    within = f"key BETWEEN {min(keys):d} AND {max(keys):d}"
    with db.read() as sql:
        query = f"SELECT key, call FROM messages WHERE {within} AND tool IS NOT NULL AND key IN ({{}})"
        return dict(query_in(sql, query, keys))
