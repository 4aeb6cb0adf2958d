"""The lines at the top and the bottom of a screen: the tabs, the outage banner, the status line and the key hints.

An *outage* is a time in which the daemon does not answer.
"""

from collections.abc import Callable

from rich.text import Text
from textual.widget import Widget
from textual.widgets import Static

from memd_tui import keys
from memd_tui.draw.palette import BOLD, Palette
from memd_tui.draw.renderer import Renderer
from memd_tui.draw.text import one_line
from memd_tui.widgets.drawing import renderer_for

_GAP = "  "
_MIN_WIDTH_FOR_LOGO = 98
_MIN_WIDTH_FOR_PADDING = 92
# When not all hints fit, they are chosen in this order: the urgent, the nearest to the focus, the common, the rest.
_URGENT_HINTS = ("Start memd", "Undo")
_NEAREST_HINTS = 4  # How many hints count as nearest to the focus.
_COMMON_HINTS = ("Back", "Skip", "New", "Search", "Filter")
_RIGHT_HAND_HINTS = ("Help", "Quit")


class Bar(Widget):
    """One line, which *draw* makes anew for each width and theme."""

    ALLOW_SELECT = False
    auto_links = False

    def __init__(self, draw: Callable[[Renderer], Text], *, id: str | None = None) -> None:
        super().__init__(id=id)
        self._draw = draw

    def render(self) -> Text:
        """Draw the line."""
        return self._draw(renderer_for(self, self.size.width))


class Banner(Static):
    """Says why the daemon cannot be reached. It is hidden while the daemon can."""

    def __init__(self) -> None:
        super().__init__(markup=False)

    def show(self, outage: str | None) -> None:
        """Show the reason for an outage, or with None hide the banner."""
        self.set_class(bool(outage), "-shown")
        if outage:
            is_in_hand = outage.endswith("…")  # As in "Starting memd…".
            advice = "" if is_in_hand else " Waiting for it. Ctrl+R starts it."
            self.update(one_line(f"! {outage}") + advice)


class KeyHints(Bar):
    """The keys that work here, as many as fit. Textual's footer would scroll help and quit out of sight."""

    def __init__(self) -> None:
        super().__init__(self._draw_hints)

    def on_mount(self) -> None:
        """Redraw whenever the keys that work have changed."""
        self.screen.bindings_updated_signal.subscribe(self, lambda _: self.refresh())

    def _draw_hints(self, renderer: Renderer) -> Text:
        hints = self._collect_hints(renderer.palette)
        right = Text(_GAP).join(hints.pop(label) for label in _RIGHT_HAND_HINTS if label in hints)
        room = renderer.width - right.cell_len
        chosen = set()
        for label in dict.fromkeys([*_URGENT_HINTS, *list(hints)[:_NEAREST_HINTS], *_COMMON_HINTS, *hints]):
            if label in hints and hints[label].cell_len + len(_GAP) <= room:
                chosen.add(label)
                room -= hints[label].cell_len + len(_GAP)
        left = Text(_GAP).join(hint for label, hint in hints.items() if label in chosen)
        return renderer.fit_line(left, right)

    def _collect_hints(self, palette: Palette) -> dict[str, Text]:
        """Return a clickable hint for each key that works, by its label, the nearest to the focus first."""
        focused = self.screen.focused
        hints: dict[str, Text] = {}
        for active in self.screen.active_bindings.values():
            key = active.binding.key
            label = active.binding.description
            is_text = focused and focused.check_consume_key(key, keys.typed_character(key))
            if active.binding.show and active.enabled and not is_text and label not in hints:
                hints[label] = Text.assemble((keys.key_label(key), palette.accent + BOLD), " ", (label, palette.dim))
                hints[label].apply_meta({"@click": f"app.simulate_key({key!r})"})
        return hints


def draw_tabs(renderer: Renderer, current: str, *, unreviewed: int, problems: int, note: Text) -> Text:
    """Return the clickable tabs, with the counts of unreviewed memories and of problems, and *note* if it fits."""
    palette = renderer.palette
    badges = {}
    if unreviewed:
        badges["memories"] = (f" ●{unreviewed:,}", palette.accent)
    if problems:
        badges["status"] = (f" !{problems:,}", palette.warning)
    line = Text()
    if renderer.width >= _MIN_WIDTH_FOR_LOGO:
        line.append("memd ", palette.accent + BOLD)
    padding = " " if renderer.width >= _MIN_WIDTH_FOR_PADDING else ""
    for number, name in enumerate(keys.TABS):
        is_current = name == current
        number_part = (f" {number} ", palette.accent if is_current else palette.dim)
        name_part = (name.title(), palette.strong if is_current else palette.dim)
        tab = Text.assemble(number_part, name_part, badges.get(name, ""), padding)
        if is_current:
            tab.stylize(palette.cursor_background)
        tab.apply_meta({"@click": f"app.tab({name!r})"})
        line.append_text(tab)
    note_fits = line.cell_len + len(_GAP) + note.cell_len <= renderer.width
    return renderer.fit_line(line, note if note_fits else "")
