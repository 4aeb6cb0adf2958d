"""The dialog that connects the installed agents to memd, after showing what that changes in their settings.

It runs `memd connect`. The daemon edits no agent's settings, and may not have the person's environment.
"""

import asyncio
import sys
from functools import partial
from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.widgets import Button, Static

from memd.protocol import Status
from memd_tui.draw.blocks import Block, paragraph
from memd_tui.draw.renderer import Renderer
from memd_tui.screens.dialog import Dialog
from memd_tui.widgets.pager import Pager

_CHANGE_INDENT = " " * 4
_NOTE = "All other settings stay. To undo this, run: memd disconnect"


class Connect(Dialog):
    """Shows what connecting some agents would change, and connects them if the person confirms."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("tab,right,left", "app.focus_next", "Next button"),
        Binding("down,j", "scroll_report(1)", "Scroll"),
        Binding("up,k", "scroll_report(-1)", show=False),
    ]

    def __init__(self, agents: list[str]) -> None:
        super().__init__(f"Connect {', '.join(agents)}?")
        self._agents = agents
        self._report = Pager()
        self._report.can_focus = False
        self._close = Button("Cancel", compact=True)
        self._confirm = Button("Connect", "primary", compact=True, disabled=True, id="connect")

    def compose_body(self) -> ComposeResult:
        """Put the changes above the note and the buttons."""
        yield self._report
        yield Static(_NOTE, classes="note")
        yield Horizontal(self._close, self._confirm, classes="buttons")

    def on_mount(self) -> None:
        """Start on Cancel, and find out what would change. Connect cannot be pressed until that is shown."""
        self._report.show([paragraph("Looking at the settings…")])
        self.set_focus(self._close)
        self.services.perform(self._show_plan)

    def on_button_pressed(self, event: Button.Pressed) -> None:
        """Connect, or close the dialog."""
        if event.button is self._confirm:
            self._confirm.display = False
            self.set_focus(self._close)
            self.services.perform(self._connect)
        else:
            self.action_close()

    def action_scroll_report(self, direction: int) -> None:
        """Scroll the changes down (1) or up (-1)."""
        self._report.scroll_lines(direction)

    async def _show_plan(self) -> None:
        self._show_report(await self._run("--dry-run"))
        self._confirm.disabled = False

    async def _connect(self) -> None:
        """Connect, and show the result without the single changes, so that any advice for an agent is in view."""
        self._show_report([line for line in await self._run() if not line.startswith(_CHANGE_INDENT)])
        self._close.label = "Close"

    def _show_report(self, lines: list[str]) -> None:
        self._report.show([Block(partial(_draw_line, line)) for line in lines])
        self._report.refresh(layout=True)

    async def _run(self, *options: str) -> list[str]:
        """Run `memd connect` for the agents, and return the lines that it prints."""
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", "memd", "connect", *options, "--", *self._agents),
            stdin=asyncio.subprocess.DEVNULL,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.STDOUT,
            env=self.services.client.paths.env,
        )
        output, _ = await process.communicate()
        return output.decode(errors="replace").splitlines()


def unconnected_agents(status: Status) -> list[str]:
    """Return the installed agents that lack memd's hook or its MCP server."""
    return [
        connection["agent"]
        for connection in status["connections"]
        if connection["found"] and (connection["hook"] is False or not connection["mcp"])
    ]


def _draw_line(line: str, renderer: Renderer) -> list[Text]:
    text = line.lstrip()
    indent = line.removesuffix(text)
    return renderer.wrap(text, "" if indent else renderer.palette.strong, prefix=indent)
