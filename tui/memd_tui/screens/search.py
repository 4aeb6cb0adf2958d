"""The Search tab: the memories and messages that match as the person types, and until then what is most recent."""

from collections.abc import Sequence
from dataclasses import replace
from typing import ClassVar

from memd.display.text import pluralize
from memd.errors import Invalid
from memd.protocol import MAX_RESULTS, Found, Hit, Memory
from memd_tui import filters
from memd_tui.draw import rows
from memd_tui.draw.blocks import Block, empty_state, heading
from memd_tui.draw.text import highlight_pattern
from memd_tui.screens.filtered import FilteredBrowser

_RECENT_MEMORIES = 3
_MODEL_LOAD_SECONDS = 1.5  # How long to wait for the embedding model before searching again.


class SearchTab(FilteredBrowser):
    """Lists memories above *hits*, which are the messages that were found."""

    placeholder = "Search memories and transcripts. Narrow it with agent:codex since:7d"
    filter_names: ClassVar[tuple[str, ...]] = ("agent", "project", "role", "since", "until", "actor")
    page_size = 20

    def on_mount(self) -> None:
        """Start in the search box."""
        self.call_next(self.set_focus, self.box)

    async def fetch_rows(self) -> Sequence[Block]:
        """Return the results for the typed words, or with none the newest memories and each session's last message."""
        query = self.typed_query
        if misplaced := filters.find_filters(query.words, ("kind", "state")):
            raise Invalid(f"{misplaced[0]['name']}: is for the Memories tab. To look for it, put it in double quotes.")
        params = filters.to_params(query.filters, self.services.names)
        limit = min(self.page_count * self.page_size, MAX_RESULTS)
        if query.words.strip():
            blocks = await self._search(query.words, params, limit)
        else:
            blocks = await self._list_recent(params, limit)
        self.searched_words = query.words
        self.applied_filters = params
        return (
            blocks
            or await self.explain_empty("results")
            or empty_state("Nothing matches.", "Try fewer words, or other ones.")
        )

    async def _search(self, words: str, params: dict[str, str], limit: int) -> list[Block]:
        found: Found = await self.services.client.call("search", query=words, prefix=True, limit=limit, **params)
        status = self.services.status
        if not found["semantic"] and status and status["model"]["state"] in ("ready", "loading"):
            # The model had been unloaded while idle, and this search has made it load again.
            self.set_timer(_MODEL_LOAD_SECONDS, self.load_job.repeat)
        memories = found["memories"]
        hits = found["hits"]
        self.has_more = len(hits) == limit and limit < MAX_RESULTS
        self.count_label = f"{pluralize(len(memories), 'memory')}, {self.count_rows(len(hits), 'message')}"
        highlights = highlight_pattern(words)
        memory_rows = [rows.memory_row(memory, highlights) for memory in memories]
        return _section("Memories", memory_rows) + _section("Messages", [rows.hit_row(hit) for hit in hits])

    async def _list_recent(self, params: dict[str, str], limit: int) -> list[Block]:
        client = self.services.client
        hits: list[Hit] = (await client.call("recent", limit=limit, **params))["hits"]
        memories: list[Memory] = []
        if params.keys() <= {"project", "actor"}:  # No other filter applies to memories.
            memories = (await client.call("memories.list", limit=_RECENT_MEMORIES, **params))["memories"]
        self.has_more = len(hits) == limit and limit < MAX_RESULTS
        self.count_label = "Most recent first"

        latest: dict[str, Hit] = {}
        for hit in hits:
            latest.setdefault(hit["session"], hit)
        # A row is keyed by its session, so that it stays selected while that session goes on.
        session_rows = [replace(rows.hit_row(hit), key=f"session {session_id}") for session_id, hit in latest.items()]
        memory_rows = [rows.memory_row(memory) for memory in memories]
        return _section("Newest memories", memory_rows) + _section("Last said in each session", session_rows)


def _section(title: str, section_rows: list[Block]) -> list[Block]:
    """Return rows under a heading, or nothing if there are none."""
    if not section_rows:
        return []
    first, *rest = section_rows
    return [heading(title), replace(first, gap=False), *rest]
