"""A session's outline: its goal and outcome, and its episodes, commits and files.

An *episode* is one request and all that came of it.
"""

from collections.abc import Sequence
from typing import ClassVar

from rich.text import Text
from textual.binding import BindingType

from memd.display.labels import shorten_home
from memd.errors import NotFound
from memd.protocol import Change, Session
from memd_tui import keys
from memd_tui.draw import work
from memd_tui.draw.blocks import Block, empty_state
from memd_tui.draw.renderer import Renderer
from memd_tui.screens import work_previews
from memd_tui.screens.browser import Browser


class Outline(Browser):
    """Opens over a tab or the reader. Typed words narrow it to the episodes that fit them."""

    BINDINGS: ClassVar[list[BindingType]] = [keys.BACK]
    placeholder = "Press i to narrow this outline by word"

    def __init__(self, session_id: str) -> None:
        super().__init__()
        self._session_id = session_id
        self._session: Session | None = None
        self.list.border_title = "Outline"

    async def fetch_rows(self) -> Sequence[Block]:
        """Return the outline, or say that the session has been forgotten."""
        client = self.services.client
        words = self.box.value.strip()
        try:
            session: Session = (await client.call("sessions.get", id=self._session_id, limit=1))["session"]
            episodes = await work_previews.fetch_episodes_of(client, self._session_id, words)
        except NotFound:
            self._session = None
            return empty_state("That session is no longer in memd.", "`Esc` goes back.")
        self._session = session
        if words:
            return work.outline_blocks(episodes) or empty_state("No episode of this session fits.")
        return work.session_blocks(session, episodes)

    async def fetch_preview(self, row: Block) -> tuple[str, Sequence[Block]]:
        """Return a row's preview. The list already sums the session up, so for that it is the first episode."""
        episodes = [block.episode for block in self.list.blocks if block.episode]
        if row.session and episodes:
            first = min(episodes, key=lambda episode: episode["time"])
            return "First episode", await work_previews.fetch_episode(self.services.client, first)
        return await super().fetch_preview(row)

    def handle_change(self, change: Change) -> None:
        """Load again only if the change may concern this session."""
        if change["everything"] or self._session_id in change["sessions"]:
            super().handle_change(change)

    def draw_summary(self, renderer: Renderer) -> Text:
        """Name the session's project."""
        project = self._session["project"] if self._session else None
        return renderer.join(project and shorten_home(project))

    def can_outline(self) -> bool:
        """Return False, since this is the outline."""
        return False
