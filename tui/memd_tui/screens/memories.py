"""The Memories tab: the memories that agents are given, below any *suggestions*, which need approval first."""

from collections.abc import Sequence
from typing import ClassVar, cast

from memd.display.text import pluralize
from memd.protocol import OWNER, Kind, Memory
from memd_tui import filters
from memd_tui.draw import rows
from memd_tui.draw.blocks import Block, empty_state, heading
from memd_tui.draw.text import highlight_pattern
from memd_tui.edits import Draft
from memd_tui.row_order import in_earlier_order
from memd_tui.screens.filtered import FilteredBrowser

_SUGGESTIONS_SHOWN = 3


class MemoriesTab(FilteredBrowser):
    """Lists memories. Besides the daemon's states, `state:new` stands for the active ones that are not reviewed."""

    placeholder = "Press i to narrow these, by word or with kind:decision state:new"
    filter_names: ClassVar[tuple[str, ...]] = ("kind", "project", "actor", "state")

    def blank_draft(self) -> Draft:
        """Start a new memory with the kind, project and actor of the filters, so that it lands in the list in view."""
        kind = cast(Kind, self.applied_filters.get("kind", "fact"))
        return Draft(kind=kind, project=self._filtered_project(), actor=self.applied_filters.get("actor", OWNER))

    async def fetch_rows(self) -> Sequence[Block]:
        """Return the memories that match the words and the filters. Without a state filter, suggestions come first."""
        query = self.typed_query
        applied = filters.to_params(query.filters, self.services.names)
        params: dict[str, object] = dict(applied)
        if applied.get("state") == "new":
            params.update(state="active", reviewed=False)
        memories, reply = await self.fetch_pages("memories.list", "memories", query=query.words, prefix=True, **params)
        self.searched_words = query.words
        self.applied_filters = applied
        self.count_label = pluralize(reply["total"], "memory")
        self.list.border_title = f"{applied.get('state', 'active').title()} memories"

        blocks = self._make_rows(memories)
        if "state" not in applied:
            blocks = await self._add_suggestions(blocks)
        self._leave_settled_suggestion(blocks)
        return blocks or await self.explain_empty("memories") or _explain_no_memories(query.words)

    def _make_rows(self, memories: list[Memory]) -> list[Block]:
        highlights = highlight_pattern(self.searched_words)
        if self.target.key:  # The list in view is for the same request.
            memories = in_earlier_order(memories, [row.memory for row in self.list.blocks if row.memory])
        return [rows.memory_row(memory, highlights) for memory in memories]

    def _leave_settled_suggestion(self, blocks: list[Block]) -> None:
        """Move on from a suggestion that an edit has made active, or the selection would follow it down the list."""
        selected = self.target.memory
        if selected and selected["state"] == "suggested":
            suggested_ids = {row.memory["id"] for row in blocks if row.memory and row.memory["state"] == "suggested"}
            if selected["id"] not in suggested_ids:
                self.select_next_to_review(selected)

    def _filtered_project(self) -> str | None:
        """Return the full path of the project that the filter names, or None."""
        name = self.applied_filters.get("project")
        projects = self.services.names["projects"]
        for project in projects:
            if name in (project, filters.shortest_name(project, projects)):
                return project
        return None

    async def _add_suggestions(self, active_rows: list[Block]) -> list[Block]:
        """Put the newest suggestions above the active memories. As each is kept or rejected, the next moves up."""
        reply = await self.services.client.call(
            "memories.list",
            state="suggested",
            query=self.searched_words,
            prefix=True,
            limit=_SUGGESTIONS_SHOWN,
            **self.applied_filters,
        )
        suggestions = reply["memories"]
        if not suggestions:
            return active_rows
        self.list.border_title = "Memories"
        self.count_label += f", {pluralize(reply['total'], 'suggestion')}"
        note = f"{len(suggestions)} of {reply['total']:,}, v reviews all" if reply["next"] else ""
        blocks = [heading("Suggested", note), *self._make_rows(suggestions)]
        if active_rows:
            blocks += [heading("Active"), *active_rows]
        return blocks


def _explain_no_memories(words: str) -> list[Block]:
    if words.strip():
        return empty_state(
            "No active memory matches.", "Add `state:all` to look in the archive too. `/` searches the transcripts."
        )
    return empty_state(
        "No memories yet.",
        "Tell any agent something that lasts, such as “Remember that we deploy on Mondays”, and it shows here.",
        "`n` writes one by hand, and `m` makes one of any message.",
    )
