"""Choose one of some values, by typing a part of it or with the arrows."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.widgets import Input

from memd.display.labels import shorten_home
from memd.text.words import fold
from memd_tui.draw.pen import Block, Pen, flat, prose
from memd_tui.screens.dialog import Dialog
from memd_tui.widgets.box import Field
from memd_tui.widgets.pager import Pager

EVERYWHERE = ""
_MOST_LINES = 12


def project_options(projects: Sequence[str]) -> dict[str, str]:
    return {EVERYWHERE: "all projects", **{project: shorten_home(project) for project in projects}}


class _Narrowing(Field):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "screen.choose", "Choose"),
        Binding("down", "screen.step(1)", "Move"),
        Binding("up", "screen.step(-1)", show=False),
    ]


class Picker(Dialog):
    """*options* maps each value to its label. With *free*, what is typed can itself be the value."""

    def __init__(
        self,
        title: str,
        options: dict[str, str],
        then: Callable[[str], object],
        current: str | None = None,
        *,
        free: bool = False,
        notes: dict[str, str] | None = None,
        hint: str = "Type to narrow",
    ) -> None:
        super().__init__(title)
        self._options, self._then, self._current, self._free = options, then, current, free
        self._notes = notes or {}
        self._field, self._list = _Narrowing(hint if options else ""), Pager()
        self._list.can_focus = False
        self._values: list[str] = []

    def body(self) -> ComposeResult:
        yield self._field
        yield self._list

    def on_mount(self) -> None:
        self._list.styles.height = max(1, min(len(self._options), _MOST_LINES))
        self._narrow("")
        if self._current in self._values:
            self._list.select(self._values.index(self._current))
        self.set_focus(self._field)

    def on_input_changed(self, event: Input.Changed) -> None:
        self._narrow(event.value.strip())

    def on_pager_clicked(self) -> None:
        self.action_choose()

    def action_step(self, direction: int) -> None:
        self._list.action_step(direction)

    def action_choose(self) -> None:
        if self._list.cursor is not None and self.is_active:
            self.dismiss()
            self._then(self._values[self._list.cursor])

    def _narrow(self, typed: str) -> None:
        wanted = fold(typed)
        names = {
            value: (fold(value), fold(label), fold(label).rpartition("/")[2]) for value, label in self._options.items()
        }
        self._values = sorted(
            (value for value, own in names.items() if all(word in " ".join(own) for word in wanted.split())),
            key=lambda value: (
                bool(wanted) and (wanted not in names[value], not any(n.startswith(wanted) for n in names[value]))
            ),
        )
        if self._free and typed and typed not in self._values:
            self._values.append(typed)
        blocks = [Block(partial(self._draw, value), f"value {value}") for value in self._values]
        self._list.show(blocks or [prose("Nothing fits." if self._options else "")])

    def _draw(self, value: str, pen: Pen) -> list[Text]:
        label = flat(self._options.get(value, value))
        label = "…" + label[5 - pen.width :] if "/" in label and len(label) > pen.width - 4 else label
        return [pen.spread(Text(label), self._notes.get(value) or "✓" * (value == self._current))]
