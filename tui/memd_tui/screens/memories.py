"""The Memories tab: what the agents believe."""

from collections.abc import Sequence
from typing import ClassVar, cast

from memd.cli.output import counted
from memd.protocol import Kind
from memd_tui import filters
from memd_tui.draw import rows
from memd_tui.draw.pen import Block, marks_for
from memd_tui.edits import Draft
from memd_tui.screens.filtered import Filtered, empty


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
        self.words, self.applied, self.tally = typed.words, applied, counted(page["total"], "memory")
        self.list.border_title, marks = f"{applied.get('state', 'active').title()} memories", marks_for(typed.words)
        if blocks := [rows.memory(each, marks) for each in memories] or await self.nothing("memories"):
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
