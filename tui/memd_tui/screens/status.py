"""The Status tab: indexing progress, disk use, paired machines, activity, the folders that are read, and problems."""

from functools import partial
from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import BindingType

from memd.display.labels import shorten_home
from memd.display.text import pluralize
from memd.protocol import Source, Status, Usage
from memd_tui import keys
from memd_tui.draw.activity import draw_activity
from memd_tui.draw.blocks import Block, heading, paragraph
from memd_tui.draw.renderer import Renderer
from memd_tui.draw.status import draw_disk_use, draw_peers, draw_problems, draw_progress, draw_sources
from memd_tui.screens.connect import Connect, unconnected_agents
from memd_tui.screens.invitation import Invitation
from memd_tui.screens.page import Page
from memd_tui.screens.picker import Picker
from memd_tui.widgets.pager import Pager


class StatusTab(Page):
    """Shows the daemon's state, and has keys to connect agents, to watch a folder and to pair or unpair a machine."""

    BINDINGS: ClassVar[list[BindingType]] = [*keys.STATUS]

    def __init__(self) -> None:
        super().__init__(reload_delay=1)
        self._panels = Pager(id="panels", classes="pane")
        self._shown_status: Status | None = None

    def compose_body(self) -> ComposeResult:
        """Yield the pager, in which the panels scroll."""
        yield self._panels

    def on_mount(self) -> None:
        """Show a note until the daemon answers."""
        self._panels.show([paragraph("Connecting to memd…")])
        self.set_focus(self._panels)

    def show_status(self) -> None:
        """Show the latest status in the bars, and load the panels again if they show an older one."""
        super().show_status()
        if self._shown_status and self.services.status != self._shown_status:
            self.load_job.repeat()

    async def load(self) -> None:
        """Fetch the status, the usage and the sources, and show the panels."""
        client = self.services.client
        status: Status = await client.call("status")
        usage: Usage = await client.call("usage")
        sources: list[Source] = (await client.call("sources.list"))["sources"]
        self._shown_status = status
        self._panels.show(_panel_blocks(status, usage, sources), keep_place=True)
        self.refresh_bindings()

    def draw_summary(self, renderer: Renderer) -> Text:
        """Point to the problems, if there are any."""
        if not self._shown_status or not self._shown_status["problems"]:
            return Text()
        count = pluralize(len(self._shown_status["problems"]), "problem")
        return Text(f"! {count}, listed at the end", renderer.palette.warning)

    def can_connect(self) -> bool:
        """Return whether an agent is installed that is not fully connected."""
        return bool(self._shown_status and unconnected_agents(self._shown_status))

    def action_connect(self) -> None:
        """Offer to connect the installed agents."""
        assert self._shown_status
        self.app.push_screen(Connect(unconnected_agents(self._shown_status)))

    def action_pair(self) -> None:
        """Let the person make an invite for another machine, or paste that machine's invite."""

        def pair(invite: str) -> None:
            if invite:
                self.services.perform(partial(self._join, invite), hold_keys=False)
            else:
                self.services.perform(self._show_invite)

        options = {"": "Make an invite for the other machine"}
        self.app.push_screen(Picker("Pair", options, pair, accepts_typed=True, hint="Or paste its invite here"))

    def can_unpair(self) -> bool:
        """Return whether any machine is paired."""
        return bool(self._shown_status and self._shown_status["peers"])

    def action_unpair(self) -> None:
        """Let the person choose a machine to unpair. The list starts on "None"."""
        peers = self._shown_status["peers"] if self._shown_status else []
        names = {peer["id"]: peer["name"] for peer in peers}

        def unpair(peer_id: str) -> None:
            if peer_id:
                self.services.perform(partial(self._unpair, peer_id, names[peer_id]))

        self.app.push_screen(Picker("The machine to unpair", {"": "None", **names}, unpair))

    def action_watch(self) -> None:
        """Let the person type another folder to read sessions from."""

        def watch(folder: str) -> None:
            self.services.perform(partial(self._add_source, folder))

        self.app.push_screen(Picker("The folder to watch", {}, watch, accepts_typed=True))

    async def _show_invite(self) -> None:
        reply = await self.services.client.call("peers.invite")
        self.app.push_screen(Invitation(reply["invite"], self.copy_text))

    async def _join(self, invite: str) -> None:
        self.app.notify("Pairing…")
        peer = await self.services.client.call("peers.join", invite=invite)
        self.services.toast(f"Paired with {peer['name']}")
        await self.reload()

    async def _unpair(self, peer_id: str, name: str) -> None:
        await self.services.client.call("peers.remove", peer=peer_id)
        self.services.toast(f"Unpaired {name}")
        await self.reload()

    async def _add_source(self, folder: str) -> None:
        client = self.services.client
        source = await client.call("sources.add", path=client.paths.absolute(folder))
        self.services.toast(f"Watching {shorten_home(source['path'])}")
        await self.reload()


def _panel_blocks(status: Status, usage: Usage, sources: list[Source]) -> list[Block]:
    peers = status["peers"]
    problems = status["problems"]

    def draw_index(renderer: Renderer) -> list[Text]:
        return [renderer.rule("Index"), *draw_progress(renderer, status, sources)]

    def draw_disk(renderer: Renderer) -> list[Text]:
        return [renderer.rule("Disk"), *draw_disk_use(renderer, usage["disk"], status["home"])]

    blocks = [Block(lambda renderer: renderer.side_by_side(draw_index, draw_disk))]
    if peers:
        blocks += [heading("Peers"), Block(partial(draw_peers, peers=peers))]
    blocks += [heading("Activity"), Block(partial(draw_activity, activity=usage["activity"]))]
    blocks += [heading("Sources"), Block(partial(draw_sources, sources=sources, problems=problems))]
    if problems:
        blocks += [heading("Problems", f"{len(problems):,}"), Block(partial(draw_problems, problems=problems))]
    return blocks
