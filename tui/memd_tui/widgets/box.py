"""The box at the top of a tab."""

from collections.abc import Callable, Collection
from typing import ClassVar

from rich.highlighter import Highlighter
from rich.text import Text
from textual import events
from textual.binding import BindingType
from textual.suggester import Suggester
from textual.widgets import Input

from memd.display.text import strip_controls
from memd.protocol import MAX_QUERY_CHARS, Names
from memd_tui import filters, keys
from memd_tui.widgets.pager import pen_for


class Field(Input):
    """A line of text. A paste of several lines is joined, and not cut at the first."""

    def __init__(self, placeholder: str = "", *, id: str | None = None) -> None:
        super().__init__(placeholder=placeholder, id=id, select_on_focus=False)
        self.cursor_blink = False

    def validate_value(self, value: str) -> str:
        return strip_controls(value[:MAX_QUERY_CHARS]).replace("\t", " ").replace("\n", " ")

    def on_paste(self, event: events.Paste) -> None:
        event.text = " ".join(event.text[: 2 * MAX_QUERY_CHARS].splitlines())


class Box(Field):
    """It colours the filters that are typed in it, and suggests their values, which Right accepts."""

    BINDINGS: ClassVar[list[BindingType]] = [*keys.BOX]

    def __init__(self, placeholder: str, allowed: Collection[str], names: Callable[[], Names]) -> None:
        super().__init__(placeholder, id="box")
        self.allowed = allowed
        self.highlighter, self.suggester = _Colours(self), _Values(allowed, names)


class _Colours(Highlighter):
    def __init__(self, box: Box) -> None:
        self._box = box

    def highlight(self, text: Text) -> None:
        inks = pen_for(self._box, 0).inks
        for token in filters.tokens(text.plain, self._box.allowed):
            text.stylize(inks.dim, token.start(), token.start("value"))
            text.stylize(inks.accent, *token.span("value"))


class _Values(Suggester):
    def __init__(self, allowed: Collection[str], names: Callable[[], Names]) -> None:
        super().__init__(use_cache=False, case_sensitive=True)
        self._allowed, self._names = allowed, names

    async def get_suggestion(self, value: str) -> str | None:
        for token in filters.tokens(value, self._allowed)[-1:]:
            if token.end("value") == len(value):
                for choice in filters.choices(token["name"].lower(), self._names()):
                    if choice.startswith(token["value"]) and choice.isprintable() and " " not in choice:
                        return value[: token.start("value")] + choice
        return None
