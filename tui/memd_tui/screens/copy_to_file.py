"""The dialog that copies memories into a project's AGENTS.md or CLAUDE.md, after showing the diff."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.widgets import Button, Static

from memd.display.labels import shorten_home
from memd.display.projects import current_folder, resolve_project
from memd.display.text import pluralize
from memd.errors import Conflict, Denied, Invalid, MemdError
from memd.protocol import Copied, InstructionFileName
from memd_tui.async_client import DaemonUnreachable
from memd_tui.draw.blocks import Block, paragraph
from memd_tui.draw.edits import draw_diff
from memd_tui.draw.renderer import Renderer
from memd_tui.draw.text import one_line
from memd_tui.screens.dialog import Dialog
from memd_tui.widgets.pager import Pager

_OTHER_FILE: dict[InstructionFileName, InstructionFileName] = {"AGENTS.md": "CLAUDE.md", "CLAUDE.md": "AGENTS.md"}


class CopyToFile(Dialog):
    """Starts with AGENTS.md, unless the project has only a CLAUDE.md. *on_written* is called after a write."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("ctrl+s", "write", "Write"),
        Binding("f", "other_file", "Other file"),
        Binding("tab,right", "app.focus_next", "Next button"),
        Binding("left", "app.focus_previous", show=False),
        Binding("down,j", "scroll_diff(1)", "Scroll"),
        Binding("up,k", "scroll_diff(-1)", show=False),
    ]

    def __init__(self, memory_ids: list[str], project: str, on_written: Callable[[], None]) -> None:
        super().__init__(f"Copy {pluralize(len(memory_ids), 'memory')}?")
        self._memory_ids = memory_ids
        self._folder = resolve_project(project)
        self._written_callback = on_written
        self._file: InstructionFileName = "AGENTS.md"
        self._shown: Copied | None = None
        self._diff = Pager()
        self._diff.can_focus = False
        self._note = Static(classes="note", markup=False)
        self._other = Button("Use CLAUDE.md", compact=True)
        self._cancel = Button("Cancel", compact=True)
        self._write = Button("Write", "primary", compact=True, disabled=True, id="save")

    def compose_body(self) -> ComposeResult:
        """Put the diff above a note and the buttons."""
        yield self._diff
        yield self._note
        yield Horizontal(self._other, self._cancel, self._write, classes="buttons")

    def on_mount(self) -> None:
        """Start on Cancel, and fetch the diff. Write cannot be pressed until that is shown."""
        self.set_focus(self._cancel)
        self.services.perform(self._begin)

    def on_button_pressed(self, event: Button.Pressed) -> None:
        """Write, change the file, or close the dialog."""
        if event.button is self._write:
            self.action_write()
        elif event.button is self._other:
            self.action_other_file()
        else:
            self.action_close()

    def action_scroll_diff(self, direction: int) -> None:
        """Scroll the diff down (1) or up (-1)."""
        self._diff.scroll_lines(direction)

    def action_other_file(self) -> None:
        """Show the diff for the other of the two files."""
        self._file = _OTHER_FILE[self._file]
        self.services.perform(self._show_diff)

    def action_write(self) -> None:
        """Apply the diff that is shown."""
        if self._shown and not self._write.disabled:
            self._write.disabled = True
            self.services.perform(partial(self._apply, self._shown))

    async def _begin(self) -> None:
        with suppress(MemdError):  # `_show_diff` meets the same error, and shows it.
            here = current_folder()
            found = await self.services.client.call("projects.find", project=here)
            if found["project"] == self._folder and not here.startswith(f"{self._folder}/"):
                self._folder = here  # Another checkout of the project has files of its own.
            if not await self._exists("AGENTS.md") and await self._exists("CLAUDE.md"):
                self._file = "CLAUDE.md"
        await self._show_diff()

    async def _exists(self, file: InstructionFileName) -> bool:
        return (await self._call(file))["exists"]

    async def _call(self, file: InstructionFileName, digest: str | None = None) -> Copied:
        client = self.services.client
        copied: Copied = await client.call(
            "memories.copy", ids=self._memory_ids, folder=self._folder, file=file, digest=digest
        )
        return copied

    async def _show_diff(self, warning: str = "") -> None:
        self._other.label = f"Use {_OTHER_FILE[self._file]}"
        self._shown = None
        blocks = []
        try:
            self._shown = await self._call(self._file)
            blocks = _diff_blocks(self._shown)
        except DaemonUnreachable:
            warning = "memd is not running, so nothing was done."
        except MemdError as error:
            warning = str(error)
        self._diff.show(blocks)
        self._diff.refresh(layout=True)
        self._write.disabled = not (self._shown and self._shown["diff"])
        self._note.set_class(bool(warning), "-error")
        self._note.update(one_line(warning or _describe_effect(self._shown["agents"] if self._shown else [])))
        if not self.focused:
            self.set_focus(self._cancel)

    async def _apply(self, shown: Copied) -> None:
        services = self.services
        try:
            await self._call(self._file, shown["digest"])
        except Conflict:
            await self._show_diff("The file or a memory has changed, so nothing was written. This is the new diff.")
        except (DaemonUnreachable, Denied, Invalid) as error:
            await self._show_diff(str(error))
        else:
            self.action_close()
            self._written_callback()
            services.toast(f"Copied {pluralize(len(self._memory_ids), 'memory')} to {shorten_home(shown['path'])}.")


def _diff_blocks(copied: Copied) -> list[Block]:
    def draw_path(renderer: Renderer) -> list[Text]:
        path = one_line(shorten_home(copied["path"]))
        return renderer.wrap(path if copied["exists"] else f"{path} (a new file)", renderer.palette.strong)

    if not copied["diff"]:
        return [Block(draw_path), paragraph("The file has all of this already.")]
    lines = copied["diff"][1:]  # The first is the position of the first change.
    rows = [Block(partial(draw_diff, lines=[line]), gap=index == 0) for index, line in enumerate(lines)]
    return [Block(draw_path), *rows]


def _describe_effect(agents: list[str]) -> str:
    if not agents:
        return "No agent is known to load these lines, so memd goes on telling them."
    return (
        f"While these lines are there, memd does not repeat them to {', '.join(agents)}. Other agents are still told."
    )
