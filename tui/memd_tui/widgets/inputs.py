"""The one-line text inputs, of which the `SearchBox` at the top of a tab also knows the filters in its text."""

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
from memd_tui.widgets.drawing import current_palette


class LineInput(Input):
    """A line of text, no longer than a query may be."""

    def __init__(self, placeholder: str = "", *, id: str | None = None) -> None:
        super().__init__(placeholder=placeholder, id=id, select_on_focus=False)
        self.cursor_blink = False

    def validate_value(self, value: str) -> str:
        """Cut and clean each new value. Textual calls this."""
        return strip_controls(value[:MAX_QUERY_CHARS]).replace("\t", " ").replace("\n", " ")

    def on_paste(self, event: events.Paste) -> None:
        """Join the lines of a paste, of which Textual would keep only the first."""
        event.text = " ".join(event.text[: 2 * MAX_QUERY_CHARS].splitlines())


class SearchBox(LineInput):
    """An input that colours the filters typed in it, and suggests their values, which the Right key accepts.

    Args:
        filter_names: The filters that it takes, such as "agent".
        get_names: Returns the agents, projects and actors to suggest.
    """

    BINDINGS: ClassVar[list[BindingType]] = [*keys.BOX]

    def __init__(self, placeholder: str, filter_names: Collection[str], get_names: Callable[[], Names]) -> None:
        super().__init__(placeholder, id="box")
        self.highlighter = _FilterHighlighter(self, filter_names)
        self.suggester = _FilterValueSuggester(filter_names, get_names)


class _FilterHighlighter(Highlighter):
    def __init__(self, box: SearchBox, filter_names: Collection[str]) -> None:
        self._box = box
        self._filter_names = filter_names

    def highlight(self, text: Text) -> None:
        palette = current_palette(self._box)
        for match in filters.find_filters(text.plain, self._filter_names):
            text.stylize(palette.dim, match.start(), match.start("value"))
            text.stylize(palette.accent, *match.span("value"))


class _FilterValueSuggester(Suggester):
    def __init__(self, filter_names: Collection[str], get_names: Callable[[], Names]) -> None:
        super().__init__(use_cache=False, case_sensitive=True)
        self._filter_names = filter_names
        self._get_names = get_names

    async def get_suggestion(self, value: str) -> str | None:
        """Return the box's text with the filter at its very end completed, or None if there is nothing to complete."""
        matches = filters.find_filters(value, self._filter_names)
        if not matches or matches[-1].end("value") != len(value):
            return None
        last = matches[-1]
        for choice in filters.choices_for(last["name"].lower(), self._get_names()):
            if choice.startswith(last["value"]) and choice.isprintable() and " " not in choice:
                return value[: last.start("value")] + choice
        return None
