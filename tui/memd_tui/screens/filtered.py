"""The base of the tabs whose search box takes filters, such as `agent:codex`."""

from functools import partial
from typing import Any

from rich.text import Text
from textual.widgets.input import Selection

from memd.display.labels import shorten_home
from memd.display.text import pluralize
from memd.protocol import MAX_RESULTS, Source
from memd_tui import filters
from memd_tui.draw.blocks import Block, empty_state, paragraph
from memd_tui.draw.renderer import Renderer
from memd_tui.draw.status import is_indexing
from memd_tui.draw.text import one_line
from memd_tui.screens.browser import Browser
from memd_tui.screens.picker import KIND_OPTIONS, Picker

_FILTER_LABELS = {"since": "date", "until": "last date"}


class FilteredBrowser(Browser):
    """A browser with filters. A key that sets a filter writes it into the search box, as if it had been typed."""

    def __init__(self) -> None:
        super().__init__()
        self.applied_filters: dict[str, str] = {}
        """Set by `fetch_rows` to the filters that the rows were fetched with, for the status line."""
        self.count_label = ""
        """Set by `fetch_rows` to the count of the rows in words, for the status line."""
        self._was_indexing = False

    @property
    def typed_query(self) -> filters.Query:
        """The words and the filters in the search box."""
        return filters.parse_query(self.box.value, self.filter_names)

    def draw_summary(self, renderer: Renderer) -> Text:
        """Return the count of the rows, and the filters in force."""
        accent = renderer.palette.accent
        applied = [Text(one_line(f"{name}:{value}"), accent) for name, value in self.applied_filters.items()]
        return renderer.join(self.count_label, *applied)

    def show_status(self) -> None:
        """Show the latest status, also in an empty list, whose text depends on how far indexing has come."""
        super().show_status()
        if self._was_indexing and not self.selected_row.key:
            self.load_job.repeat()
        status = self.services.status
        self._was_indexing = bool(status and is_indexing(status))

    def can_filter(self, name: str | None = None) -> bool:
        """Return whether the tab has the named filter, or with None any."""
        return name is None or name in self.filter_names

    def action_filter(self, name: str | None = None) -> None:
        """Let the person choose a value for the named filter. With None, they first choose the filter."""
        current = self.typed_query.filters
        if name is None:
            self.app.push_screen(Picker("Filter by", self._filter_options(current), self.action_filter))
            return
        picker = Picker(
            f"Filter by {_FILTER_LABELS.get(name, name)}",
            self._value_options(name),
            partial(self._set_filter, name),
            current=current.get(name, ""),
            accepts_typed=name not in filters.FIXED_CHOICES,
        )
        self.app.push_screen(picker)

    def can_clear_filters(self) -> bool:
        """Return whether a filter is set."""
        return bool(self.typed_query.filters)

    def action_clear_filters(self) -> None:
        """Take all filters out of the search box."""
        self._replace_filters({})

    def action_set_only_filter(self, name: str, value: str) -> None:
        """Replace all filters with one."""
        self._replace_filters({name: value})

    def action_set_filters(self, new_filters: dict[str, str]) -> None:
        """Replace all that is in the search box with some filters."""
        with self.prevent(self.box.Changed):
            self.box.value = ""
        self._replace_filters(new_filters)

    def action_focus_box(self, replace_filters: bool = False) -> None:
        """Go to the search box, and select its words (with *replace_filters*, all its text) for typing to replace."""
        start = 0 if replace_filters else self._end_of_leading_filters()
        self.box.selection = Selection(start, len(self.box.value))
        super().action_focus_box()

    def count_rows(self, count: int, noun: str) -> str:
        """Return "20 messages", or "20+ messages" if there are more than were fetched."""
        label = pluralize(count, noun)
        return label.replace(" ", "+ ") if self.has_more else label

    async def fetch_pages(self, method: str, field: str, **params: object) -> tuple[list[Any], Any]:
        """Call a listing method for as many items as the list is to hold, and set `has_more`.

        Return the items, which are in each reply's *field*, and the last reply.
        """
        items: list[Any] = []
        cursor = None
        wanted = self.page_count * self.page_size
        for start in range(0, wanted, MAX_RESULTS):
            limit = min(MAX_RESULTS, wanted - start)
            reply = await self.services.client.call(method, limit=limit, cursor=cursor, **params)
            items += reply[field]
            cursor = reply["next"]
            if not cursor:
                break
        self.has_more = bool(cursor)
        return items, reply

    async def explain_empty(self, noun: str) -> list[Block]:
        """Say why there are no rows, which *noun* names, if indexing, a filter or a lack of sessions is the reason.

        Otherwise return no blocks, and leave it to the tab.
        """
        status = await self.services.client.call("status")
        if is_indexing(status):
            self._was_indexing = True
            files = pluralize(status["pending"]["files"], "file")
            so_far = f"{pluralize(status['sessions'], 'session')} so far, and {files} to go."
            return empty_state("Reading your sessions…", f"{so_far} Results show as they arrive.")
        if typed := filters.format_filters(self.typed_query.filters):
            return [
                *empty_state(f"No {noun} with these filters:"),
                Block(lambda renderer: renderer.wrap(typed, renderer.palette.accent), gap=True),
                paragraph("`F` clears them. From the box, press `Esc` first."),
            ]
        if not status["sessions"] and noun != "memories":
            return say_where_memd_looked((await self.services.client.call("sources.list"))["sources"])
        return []

    def _filter_options(self, current: dict[str, str]) -> dict[str, str]:
        options = {}
        for name in self.filter_names:
            label = _FILTER_LABELS.get(name, name)
            options[name] = f"{label}: {current[name]}" if name in current else label
        return options

    def _value_options(self, name: str) -> dict[str, str]:
        """Return the labels of a filter's values, by value. The first is "", which takes the filter out."""
        values = filters.choices_for(name, self.services.names)
        if name == "since":
            return {"": "any", **filters.DATE_LABELS}
        if name == "state":
            return {"": "active", **{state: state for state in values if state != "active"}}
        if name == "kind":
            return {"": "any", **KIND_OPTIONS}
        return {"": "any", **{value: value for value in values}}

    def _end_of_leading_filters(self) -> int:
        end = 0
        for match in filters.find_filters(self.box.value, self.filter_names):
            if match.start() == end and match[0].endswith(" "):
                end = match.end()
        return end

    def _set_filter(self, name: str, value: str) -> None:
        changed = self.typed_query.filters | {name: value}
        if not value:
            del changed[name]
        self._replace_filters(changed)

    def _replace_filters(self, new_filters: dict[str, str]) -> None:
        with self.prevent(self.box.Changed):  # That would load the rows only after the delay for typing.
            self.box.value = filters.format_filters(new_filters) + self.typed_query.words
        self.box.cursor_position = len(self.box.value)
        self.load_first_page()
        self.services.hold_keys(self.load_job.idle.wait())


def say_where_memd_looked(sources: list[Source]) -> list[Block]:
    """Return what a list shows while there are no sessions at all."""

    def draw(renderer: Renderer) -> list[Text]:
        lines = []
        for source in sources:
            note = "" if source["exists"] else "  not there"
            folder = one_line(shorten_home(source["path"]))
            lines.append(renderer.fit_line(Text.assemble("  ", folder, (note, renderer.palette.dim))))
        return lines

    advice = (
        "memd looked in the places below, and reads them as soon as an agent writes there. "
        "For another folder, press `w` on the Status tab, or run `memd watch DIR`."
    )
    return [*empty_state("No sessions yet.", advice), Block(draw, gap=True)]
