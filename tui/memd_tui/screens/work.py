"""The list of the episodes of a project, a file or a commit. An *episode* is one request and all that came of it."""

from collections.abc import Sequence
from typing import ClassVar

from rich.text import Text
from textual.binding import BindingType

from memd.display.labels import project_name, short_id
from memd_tui import filters, keys
from memd_tui.draw import work
from memd_tui.draw.blocks import Block, Subject, empty_state
from memd_tui.draw.text import one_line
from memd_tui.screens import work_previews
from memd_tui.screens.filtered import FilteredBrowser


class WorkList(FilteredBrowser):
    """Opens over a tab. It lists the episodes by day, or with typed words the best first."""

    BINDINGS: ClassVar[list[BindingType]] = [keys.BACK]
    placeholder = "Press i to narrow these, by word or with agent:codex since:7d"
    filter_names: ClassVar[tuple[str, ...]] = ("agent", "since", "until", "actor")
    page_size = 50

    def __init__(self, subject: Subject) -> None:
        super().__init__()
        self._subject = subject
        self.list.border_title = Text(one_line(_describe(subject)))

    async def fetch_rows(self) -> Sequence[Block]:
        """Return the episodes that fit the words and the filters."""
        query = self.typed_query
        params = filters.to_params(query.filters, self.services.names)
        words = query.words.strip() or None
        episodes, _ = await self.fetch_pages("episodes", "episodes", query=words, **self._subject._asdict(), **params)
        self.applied_filters = params
        self.count_label = self.count_rows(len(episodes), "episode")
        make_rows = work.dated_rows if words else work.rows_by_day
        return (
            make_rows(episodes)
            or await self.explain_empty("episodes")
            or empty_state("No recorded work fits.", "`Esc` goes back, and `/` searches all that was said.")
        )

    async def fetch_preview(self, row: Block) -> tuple[str, Sequence[Block]]:
        """Return an episode in full, but of its edits only those of the file that the list is about."""
        if not row.episode:
            return await super().fetch_preview(row)
        return "Episode", await work_previews.fetch_episode(self.services.client, row.episode, self._subject.file)


def _describe(subject: Subject) -> str:
    if subject.file:
        return f"Work on {subject.file.rstrip('/').rpartition('/')[2]}"
    if subject.commit:
        return f"Work in commit {short_id(subject.commit)}"
    return f"Work in {project_name(subject.project) if subject.project else 'all projects'}"
