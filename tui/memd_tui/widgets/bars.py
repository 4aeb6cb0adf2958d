"""The lines at the top and the bottom of a screen."""

from collections.abc import Callable

from rich.style import Style
from rich.text import Text
from textual.widget import Widget
from textual.widgets import Static

from memd_tui import keys
from memd_tui.draw.pen import Pen, flat
from memd_tui.widgets.pager import pen_for

_BOLD = Style(bold=True)
_FIRST, _SECOND = ("Start memd", "Undo"), ("New", "Search", "Filter")
"""When not all keys fit, these go before and after the four that are closest to the focus."""


class Line(Widget):
    """One line, drawn anew for each width and theme."""

    ALLOW_SELECT = False
    auto_links = False

    def __init__(self, draw: Callable[[Pen], Text], *, id: str | None = None) -> None:
        super().__init__(id=id)
        self._draw = draw

    def render(self) -> Text:
        return self._draw(pen_for(self, self.size.width))


class Banner(Static):
    """Says why the daemon cannot be reached."""

    def __init__(self) -> None:
        super().__init__(markup=False)

    def show(self, why: str | None) -> None:
        if why or self.has_class("-shown"):
            retry = "" if not why or why.endswith("…") else " Waiting for it. Ctrl+R starts it."
            self.set_class(bool(why), "-shown").update(flat(f"! {why}") + retry)


class Hints(Line):
    """The keys that work here, as many as fit. Textual's footer would scroll help and quit out of sight."""

    def __init__(self) -> None:
        super().__init__(self._hints)

    def on_mount(self) -> None:
        self.screen.bindings_updated_signal.subscribe(self, lambda _: self.refresh())

    def _hints(self, pen: Pen) -> Text:
        hints: dict[str, Text] = {}
        for _, binding, enabled, _ in self.screen.active_bindings.values():
            is_text = (focused := self.screen.focused) and focused.check_consume_key(
                binding.key, keys.character(binding.key)
            )
            if binding.show and enabled and not is_text and binding.description not in hints:
                hint = Text.assemble(
                    (keys.name(binding.key), pen.inks.accent + _BOLD), " ", (binding.description, pen.inks.dim)
                )
                hint.apply_meta({"@click": f"app.simulate_key({binding.key!r})"})
                hints[binding.description] = hint
        gap = Text("  ")
        right = gap.join(hints.pop(name) for name in ("Help", "Quit") if name in hints)
        shown, room = set(), pen.width - right.cell_len
        for name in dict.fromkeys([*_FIRST, *list(hints)[:4], *_SECOND, *hints]):
            if name in hints and hints[name].cell_len + 2 <= room:
                shown.add(name)
                room -= hints[name].cell_len + 2
        return pen.spread(gap.join(hint for name, hint in hints.items() if name in shown), right)


def tabs(pen: Pen, current: str, new: int, problems: int, note: Text) -> Text:
    """*new* counts the memories that await review."""
    inks, line = pen.inks, Text.assemble(("memd ", pen.inks.accent + _BOLD) if pen.width >= 90 else "")
    badges = {
        "memories": (f" ●{new:,}" * bool(new), inks.accent),
        "status": (f" !{problems:,}" * bool(problems), inks.warning),
    }
    for number, name in enumerate(keys.TABS, 1):
        ink = inks.strong if name == current else inks.dim
        tab = Text.assemble(
            (f" {number} ", inks.accent if name == current else inks.dim),
            (name.title(), ink),
            badges.get(name, ""),
            " ",
        )
        tab.stylize(inks.cursor if name == current else "")
        tab.apply_meta({"@click": f"app.tab({name!r})"})
        line.append_text(tab)
    return pen.spread(line, note if line.cell_len + note.cell_len + 2 <= pen.width else "")
