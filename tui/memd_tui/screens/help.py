"""The help dialog: every key, and how to write a filter."""

from functools import partial
from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from memd_tui import keys
from memd_tui.draw.blocks import Block, paragraph
from memd_tui.draw.renderer import Renderer
from memd_tui.screens.dialog import Dialog
from memd_tui.widgets.pager import Pager

_KEY_WIDTH = 11
_INTRODUCTION = (
    "In a box, letters are text, and `Esc` leaves it. Filters can be typed: `agent:codex` `project:api` `role:user` "
    '`since:7d` `until:2026-03` `kind:decision` `state:new` `actor:owner`. `"Double quotes"` ask for an exact phrase.'
)


class Help(Dialog):
    """Lists the groups of `keys.GROUPS`, in two columns if there is room."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("q,question_mark,f1", "close", show=False)]

    def __init__(self) -> None:
        super().__init__("Keys")
        self._pager = Pager()

    def compose_body(self) -> ComposeResult:
        """Yield the pager, in which the help scrolls."""
        yield self._pager

    def on_mount(self) -> None:
        """Fill the pager."""
        self._pager.show([paragraph(_INTRODUCTION), Block(_draw_columns, gap=True)])
        self.set_focus(self._pager)


def _draw_columns(renderer: Renderer) -> list[Text]:
    titles = list(keys.GROUPS)
    return renderer.side_by_side(partial(_draw_groups, titles[::2]), partial(_draw_groups, titles[1::2]))


def _draw_groups(titles: list[str], renderer: Renderer) -> list[Text]:
    lines: list[Text] = []
    for title in titles:
        if lines:
            lines.append(Text())
        lines.append(renderer.rule(title))
        for binding in keys.GROUPS[title]:
            if binding.tooltip:
                entry = renderer.wrap(binding.tooltip, prefix=keys.binding_label(binding).ljust(_KEY_WIDTH))
                entry[0].stylize(renderer.palette.primary, 0, _KEY_WIDTH)
                lines += entry
    return lines
