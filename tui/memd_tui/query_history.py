"""The searches that Up brings back. They are a person's own text, so they are never written to disk."""

_MAX_QUERIES = 100


class QueryHistory:
    """The queries of this run, each once, the latest last."""

    def __init__(self) -> None:
        self._queries: list[str] = []

    def __contains__(self, query: str) -> bool:
        return query in self._queries

    def add(self, query: str) -> None:
        """Make a query the latest, unless it is blank."""
        query = query.strip()
        if query:
            others = [other for other in self._queries if other != query]
            self._queries = [*others, query][-_MAX_QUERIES:]

    def before(self, query: str) -> str | None:
        """Return the query before this one, or the latest if this one is not among them. Return None at the end."""
        query = query.strip()
        position = self._queries.index(query) if query in self._queries else len(self._queries)
        return self._queries[position - 1] if position else None
