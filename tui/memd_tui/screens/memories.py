"""The Memories tab: what the agents believe."""

from collections.abc import Sequence
from typing import ClassVar, cast

from memd.display.text import pluralize
from memd.protocol import Kind
from memd_tui import filters
from memd_tui.draw import rows
from memd_tui.draw.pen import Block, heading, marks_for
from memd_tui.edits import Draft
from memd_tui.screens.filtered import Filtered, empty

_SUGGESTIONS_SHOWN = 3


class MemoriesTab(Filtered):
    placeholder = "Press i to narrow these, by word or with kind:decision state:new"
    typed_filters: ClassVar[tuple[str, ...]] = ("kind", "project", "actor", "state")

    def blank_draft(self) -> Draft:
        """A new memory belongs in the list that is in view."""
        name, projects = self.applied.get("project"), self.memd.names["projects"]
        project = next((each for each in projects if name in (each, filters.short_name(each, projects))), None)
        return Draft("", cast(Kind, self.applied.get("kind", "fact")), project, self.applied.get("actor", "owner"))

    async def rows(self) -> Sequence[Block]:
        typed = self.typed
        applied = filters.params(typed.filters, self.memd.names)
        params = applied | ({"state": "active", "reviewed": False} if applied.get("state") == "new" else {})
        memories, page = await self.paged("memories.list", "memories", query=typed.words, prefix=True, **params)
        self.words, self.applied, self.tally = typed.words, applied, pluralize(page["total"], "memory")
        self.list.border_title, marks = f"{applied.get('state', 'active').title()} memories", marks_for(typed.words)
        blocks = [rows.memory(each, marks) for each in memories]
        if "state" not in applied:
            blocks = await self._with_suggestions(blocks, applied)
        if blocks := blocks or await self.nothing("memories"):
            return blocks
        if typed.words.strip():
            return empty(
                "No active memory matches.", "Add `state:all` to look in the archive too. `/` searches the transcripts."
            )
        return empty(
            "No memories yet.",
            "Tell any agent something that lasts, such as “Remember that we deploy on Mondays”, and it shows here.",
            "`n` writes one by hand, and `m` makes one of any message.",
        )

    async def _with_suggestions(self, active: list[Block], applied: dict[str, str]) -> list[Block]:
        """Put the newest suggestions above the active memories. As each is kept or rejected, the next moves up."""
        page = await self.memd.link.call(
            "memories.list", state="suggested", query=self.words, prefix=True, limit=_SUGGESTIONS_SHOWN, **applied
        )
        if not page["memories"]:
            return active
        self.list.border_title = "Memories"
        self.tally += f", {pluralize(page['total'], 'suggestion')}"
        note = f"{len(page['memories'])} of {page['total']:,}" if page["next"] else ""
        suggested = [rows.memory(each, marks_for(self.words)) for each in page["memories"]]
        return [heading("Suggested", note), *suggested, *([heading("Active"), *active] if active else [])]
