"""The Status tab: progress, disk use, peers, activity, sources and problems."""

from functools import partial
from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import BindingType

from memd.display.labels import shorten_home
from memd.display.text import pluralize
from memd.protocol import Source, Status, Usage
from memd_tui import keys
from memd_tui.draw import status as panels
from memd_tui.draw.pen import Block, Pen, heading, prose
from memd_tui.jobs import Job
from memd_tui.screens.invitation import Invitation
from memd_tui.screens.page import Page
from memd_tui.screens.picker import Picker
from memd_tui.widgets.pager import Pager


class StatusTab(Page):
    BINDINGS: ClassVar[list[BindingType]] = [*keys.STATUS]

    def __init__(self) -> None:
        super().__init__()
        self.loading_job = Job(self, self._load, self.failed, rest=1)
        self.panels = Pager(id="panels", classes="pane")
        self._shown: Status | None = None

    def body(self) -> ComposeResult:
        yield self.panels

    def on_mount(self) -> None:
        self.panels.show([prose("Connecting to memd…")])
        self.set_focus(self.panels)

    def show_status(self) -> None:
        super().show_status()
        if self._shown and self.memd.status != self._shown:
            self.loading_job.repeat()

    async def load(self) -> None:
        status: Status = await self.memd.link.call("status")
        usage: Usage = await self.memd.link.call("usage")
        sources: list[Source] = (await self.memd.link.call("sources.list"))["sources"]
        self._shown, problems = status, status["problems"]

        def index(pen: Pen) -> list[Text]:
            return [pen.rule("Index"), *panels.progress(pen, status, sources)]

        def disk(pen: Pen) -> list[Text]:
            return [pen.rule("Disk"), *panels.disk(pen, usage["disk"], status["home"])]

        blocks = [Block(lambda pen: pen.columns(index, disk))]
        if peers := status["peers"]:
            blocks += [heading("Peers"), Block(lambda pen: panels.peer_table(pen, peers))]
        blocks += [heading("Activity"), Block(lambda pen: panels.activity(pen, usage["activity"]))]
        blocks += [heading("Sources"), Block(lambda pen: panels.source_table(pen, sources, problems))]
        if problems:
            blocks += [heading("Problems", f"{len(problems):,}"), Block(lambda pen: panels.problem_list(pen, problems))]
        self.panels.show(blocks, keep=True)
        self.refresh_bindings()

    def summary(self, pen: Pen) -> Text:
        problems = len(self._shown["problems"]) if self._shown else 0
        return Text(f"! {pluralize(problems, 'problem')}, listed at the end", pen.inks.warning) if problems else Text()

    def can_unpair(self) -> bool:
        return bool(self._shown and self._shown["peers"])

    def action_pair(self) -> None:
        async def invite() -> None:
            self.app.push_screen(Invitation((await self.memd.link.call("peers.invite"))["invite"], self.copy))

        async def join(text: str) -> None:
            self.app.notify("Pairing…")
            self.memd.say(f"Paired with {(await self.memd.link.call('peers.join', invite=text))['name']}")
            await self.reloaded()

        def chosen(text: str) -> None:
            self.memd.act(partial(join, text) if text else invite, hold=not text)

        options = {"": "Make an invite for the other machine"}
        self.app.push_screen(Picker("Pair", options, chosen, free=True, hint="Or paste its invite here"))

    def action_unpair(self) -> None:
        async def unpair(id: str) -> None:
            await self.memd.link.call("peers.remove", peer=id)
            self.memd.say(f"Unpaired {names[id]}")
            await self.reloaded()

        def chosen(id: str) -> None:
            if id:
                self.memd.act(partial(unpair, id))

        names = {each["id"]: each["name"] for each in self._shown["peers"]} if self._shown else {}
        self.app.push_screen(Picker("The machine to unpair", {"": "None", **names}, chosen))

    def action_watch(self) -> None:
        async def watch(folder: str) -> None:
            source = await self.memd.link.call("sources.add", path=self.memd.link.paths.absolute(folder))
            self.memd.say(f"Watching {shorten_home(source['path'])}")
            await self.reloaded()

        self.app.push_screen(
            Picker("The folder to watch", {}, lambda folder: self.memd.act(lambda: watch(folder)), free=True)
        )
