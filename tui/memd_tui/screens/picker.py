"""The dialog in which one of some values is chosen, by typing a part of it or with the arrows."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import ClassVar, get_args

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.widgets import Input

from memd.display.labels import kind_label, shorten_home
from memd.protocol import Kind
from memd.text.words import fold
from memd_tui.draw.blocks import Block, paragraph
from memd_tui.draw.renderer import Renderer
from memd_tui.draw.text import one_line
from memd_tui.screens.dialog import Dialog
from memd_tui.widgets.inputs import LineInput
from memd_tui.widgets.pager import Pager

ALL_PROJECTS = ""
"""The value in `project_options` that stands for all projects."""
KIND_OPTIONS: dict[str, str] = {kind: kind_label(kind) for kind in get_args(Kind)}
"""The options for choosing a memory's kind."""
_MAX_LINES = 12
_NOTE_MARGIN = 4  # The columns that a shortened path leaves free at its right, for the tick.


def project_options(projects: Sequence[str]) -> dict[str, str]:
    """Return the options for choosing one of *projects*, or all projects."""
    return {ALL_PROJECTS: "all projects", **{project: shorten_home(project) for project in projects}}


class _PickerInput(LineInput):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "screen.choose", "Choose"),
        Binding("down", "screen.step(1)", "Move"),
        Binding("up", "screen.step(-1)", show=False),
    ]


class Picker(Dialog):
    """An input above the list of the options that match it.

    Args:
        options: The label of each value.
        on_choice: Is given the chosen value, after the dialog has closed.
        current: The value that is selected at first, and ticked.
        accepts_typed: Whether what is typed can itself be chosen as the value.
        notes: A text to show at the right of a value.
        hint: The placeholder of the input.
    """

    def __init__(
        self,
        title: str,
        options: dict[str, str],
        on_choice: Callable[[str], object],
        *,
        current: str | None = None,
        accepts_typed: bool = False,
        notes: dict[str, str] | None = None,
        hint: str = "Type to narrow",
    ) -> None:
        super().__init__(title)
        self._options = options
        self._choice_callback = on_choice
        self._current = current
        self._accepts_typed = accepts_typed
        self._notes = notes or {}
        self._input = _PickerInput(hint if options else "")
        self._list = Pager()
        self._list.can_focus = False
        self._listed_values: list[str] = []

    def compose_body(self) -> ComposeResult:
        """Put the input above the list."""
        yield self._input
        yield self._list

    def on_mount(self) -> None:
        """List all the options, and select the current one."""
        self._list.styles.height = max(1, min(len(self._options), _MAX_LINES))
        self._list_matches("")
        if self._current in self._listed_values:
            self._list.select(self._listed_values.index(self._current))
        self.set_focus(self._input)

    def on_input_changed(self, event: Input.Changed) -> None:
        """List only the options that match what is typed."""
        self._list_matches(event.value.strip())

    def on_pager_clicked(self) -> None:
        """Choose the option that was clicked."""
        self.action_choose()

    def action_step(self, direction: int) -> None:
        """Move down (1) or up (-1) the list, while the focus stays in the input."""
        self._list.action_step(direction)

    def action_choose(self) -> None:
        """Close the dialog, and hand on the selected value."""
        if self._list.cursor is not None and self.is_active:
            self.dismiss()
            self._choice_callback(self._listed_values[self._list.cursor])

    def _list_matches(self, typed: str) -> None:
        values = _find_matches(self._options, typed)
        if self._accepts_typed and typed and typed not in values:
            values.append(typed)
        self._listed_values = values
        blocks = [Block(partial(self._draw_option, value), f"value {value}") for value in values]
        self._list.show(blocks or [paragraph("Nothing fits." if self._options else "")])

    def _draw_option(self, value: str, renderer: Renderer) -> list[Text]:
        label = one_line(self._options.get(value, value))
        room = renderer.width - _NOTE_MARGIN
        if "/" in label and len(label) > room:  # Of a path, the end says the most.
            label = "…" + label[-(room - 1) :]
        tick = "✓" if value == self._current else ""
        return [renderer.fit_line(Text(label), self._notes.get(value) or tick)]


def _find_matches(options: dict[str, str], typed: str) -> list[str]:
    """Return the values of the options that hold every typed word, the closest matches first.

    An option goes by three names: its value, its label, and the last part of a label that is a path.
    """
    wanted = fold(typed)
    if not wanted:
        return list(options)
    exact = []
    by_start = []
    others = []
    for value, label in options.items():
        names = (fold(value), fold(label), fold(label).rpartition("/")[2])
        if not all(word in " ".join(names) for word in wanted.split()):
            continue
        if wanted in names:
            exact.append(value)
        elif any(name.startswith(wanted) for name in names):
            by_start.append(value)
        else:
            others.append(value)
    return exact + by_start + others
