"""Every key, and how to write a filter."""

from functools import partial
from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from memd_tui import keys
from memd_tui.draw.pen import Block, Pen, prose
from memd_tui.screens.dialog import Dialog
from memd_tui.widgets.pager import Pager

_KEY_WIDTH = 11
_TYPING = (
    "In a box, letters are text, and `Esc` leaves it. Filters can be typed: `agent:codex` `project:api` `role:user` "
    '`since:7d` `until:2026-03` `kind:decision` `state:new` `actor:owner`. `"Double quotes"` ask for an exact phrase.'
)


class Help(Dialog):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("q,question_mark,f1", "close", show=False)]

    def __init__(self) -> None:
        super().__init__("Keys")
        self._pager = Pager()

    def body(self) -> ComposeResult:
        yield self._pager

    def on_mount(self) -> None:
        groups = list(keys.GROUPS)
        table = Block(lambda pen: pen.columns(partial(_table, groups[::2]), partial(_table, groups[1::2])), gap=True)
        self._pager.show([prose(_TYPING), table])
        self.set_focus(self._pager)


def _table(groups: list[str], pen: Pen) -> list[Text]:
    lines = []
    for name in groups:
        lines += [Text(), pen.rule(name)]
        for binding in filter(lambda binding: binding.tooltip, keys.GROUPS[name]):
            first, *rest = pen.wrap(binding.tooltip, first=keys.shown(binding).ljust(_KEY_WIDTH))
            first.stylize(pen.inks.primary, 0, _KEY_WIDTH)
            lines += [first, *rest]
    return lines[1:]
