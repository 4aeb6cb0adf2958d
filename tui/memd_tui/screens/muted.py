"""The dialog that lists what is *muted*, which agents are no longer told, and brings it back."""

from functools import partial
from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.widgets import Static

from memd.display.labels import other_actor, project_name
from memd.errors import MemdError
from memd.protocol import Mute
from memd_tui.async_client import DaemonUnreachable
from memd_tui.draw.blocks import Block, empty_state, paragraph
from memd_tui.draw.renderer import Renderer
from memd_tui.draw.text import one_line
from memd_tui.jobs import Job
from memd_tui.screens.dialog import Dialog
from memd_tui.widgets.pager import Pager

_NOTE = "Memories are archived instead: see state:archived in the Memories tab."
_TEXT_LINES = 2


class MutedList(Dialog):
    """Lists the mutes of all projects. One that is lifted stays listed, so that the same key can renew it."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter,plus", "set_muted(False)", "Bring back"),
        Binding("enter,minus", "set_muted(True)", "Mute again"),
        Binding("q,M", "close", show=False),
    ]

    def __init__(self) -> None:
        super().__init__("Muted")
        self._list = Pager()
        self._lifted_ids: set[str] = set()

    def compose_body(self) -> ComposeResult:
        """Put the list above a note."""
        yield self._list
        yield Static(_NOTE, classes="note")

    def on_mount(self) -> None:
        """Fetch the list."""
        self.set_focus(self._list)
        job = Job(self, self._load, on_error=self._show_error)
        job.restart()
        self.services.hold_keys(job.idle.wait())

    def on_pager_moved(self) -> None:
        """Update the key hints, which depend on the selected row."""
        self.refresh_bindings()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        """Tell Textual that only a lifted mute can be renewed, and only any other lifted."""
        if action != "set_muted":
            return True
        selected = self._list.selected
        return selected is not None and (selected.key in self._lifted_ids) == parameters[0]

    def action_set_muted(self, is_muted: bool) -> None:
        """Renew or lift the selected mute."""
        assert self._list.selected
        mute_id = self._list.selected.key or ""

        async def update() -> None:
            await self.services.client.call("mutes.update", id=mute_id, muted=is_muted)
            self._lifted_ids ^= {mute_id}
            self._list.redraw()

        self.services.perform(update)

    async def _load(self) -> None:
        mutes: list[Mute] = (await self.services.client.call("mutes.list"))["mutes"]
        rows = [Block(partial(self._draw_mute, mute), mute["id"], gap=True) for mute in mutes]
        advice = "`-` on a lesson, a command or any line that an agent is told keeps it from agents."
        self._show(rows or empty_state("Nothing is muted.", advice))

    def _show_error(self, error: MemdError) -> None:
        is_away = isinstance(error, DaemonUnreachable)
        self._show([paragraph("memd is not running. Open this again once it is back." if is_away else str(error))])

    def _show(self, blocks: list[Block]) -> None:
        self._list.show(blocks)
        self._list.refresh(layout=True)

    def _draw_mute(self, mute: Mute, renderer: Renderer) -> list[Text]:
        facts = renderer.join(
            Text("✓ brought back", renderer.palette.success) if mute["id"] in self._lifted_ids else None,
            mute["kind"].replace("_", " "),
            mute["project"] and project_name(mute["project"]),
            other_actor(mute["actor"]),
        )
        lines = renderer.wrap_styled(Text(one_line(mute["text"])), _TEXT_LINES)
        return [*lines, renderer.fit_line(facts, renderer.format_age(mute["time"]))]
