"""A tab whose box takes filters. A key that sets one writes it into the box, as if it were typed."""

from functools import partial
from typing import Any

from rich.text import Text
from textual.widgets.input import Selection

from memd.display.labels import shorten_home
from memd.display.text import pluralize
from memd.protocol import MAX_RESULTS, Source
from memd_tui import filters
from memd_tui.draw.pen import Block, Pen, flat, prose
from memd_tui.draw.status import is_indexing
from memd_tui.screens.browser import Browser
from memd_tui.screens.picker import Picker

_LABELS = {"since": "date", "until": "last date"}


class Filtered(Browser):
    def __init__(self) -> None:
        super().__init__()
        self.applied: dict[str, str] = {}
        self.tally = ""
        self._was_indexing = False

    @property
    def typed(self) -> filters.Typed:
        return filters.parse(self.box.value, self.typed_filters)

    def summary(self, pen: Pen) -> Text:
        return pen.joined(
            self.tally, *(Text(flat(f"{name}:{value}"), pen.inks.accent) for name, value in self.applied.items())
        )

    def show_status(self) -> None:
        super().show_status()
        indexing = bool(self.memd.status and is_indexing(self.memd.status))
        if self._was_indexing and not self.row.key:  # What an empty list says depends on it.
            self.loading_job.repeat()
        self._was_indexing = indexing

    def can_filter(self, name: str | None = None) -> bool:
        return name is None or name in self.typed_filters

    def action_filter(self, name: str | None = None) -> None:
        now = self.typed.filters
        if name is None:
            options = {
                each: _LABELS.get(each, each) + (f": {now[each]}" if each in now else "") for each in self.typed_filters
            }
            self.app.push_screen(Picker("Filter by", options, self.action_filter))
            return
        values = {
            each: each.replace("_", " ") if name in filters.FIXED else each
            for each in filters.choices(name, self.memd.names)
        }
        options = {"": "active" if name == "state" else "any", **(filters.DATES if name == "since" else values)}
        if name == "state":
            del options["active"]
        title = f"Filter by {_LABELS.get(name, name)}"
        self.app.push_screen(
            Picker(title, options, partial(self._set_filter, name), now.get(name, ""), free=name not in filters.FIXED)
        )

    def can_unfilter(self, name: str | None = None) -> bool:
        return bool(self.typed.filters)

    def action_unfilter(self) -> None:
        self._write({})

    def action_only(self, name: str, value: str) -> None:
        self._write({name: value})

    def action_type(self, replace: bool = False) -> None:
        """Typing then replaces the words, and with *replace* the filters too."""
        start = 0
        for token in () if replace else filters.tokens(self.box.value, self.typed_filters):
            start = token.end() if token.start() == start and token[0].endswith(" ") else start
        self.box.selection = Selection(start, len(self.box.value))
        super().action_type()

    async def paged(self, method: str, field: str, **params: object) -> tuple[list[Any], Any]:
        """Return the items of as many pages as the list holds, and the last reply."""
        items: list[Any] = []
        cursor, wanted = None, self.pages * self.page_size
        for start in range(0, wanted, MAX_RESULTS):
            page = await self.memd.link.call(method, limit=min(MAX_RESULTS, wanted - start), cursor=cursor, **params)
            items += page[field]
            if not (cursor := page["next"]):
                break
        self.has_more = bool(cursor)
        return items, page

    async def nothing(self, what: str) -> list[Block]:
        """Say why there are no rows, and what to do about it."""
        status, typed = await self.memd.link.call("status"), self.typed
        if is_indexing(status):
            self._was_indexing = True
            files = pluralize(status["pending"]["files"], "file")
            so_far = f"{pluralize(status['sessions'], 'session')} so far, and {files} to go."
            return empty("Reading your sessions…", f"{so_far} Results show as they arrive.")
        if typed.filters:
            active = Block(lambda pen: pen.wrap(filters.spelled(typed.filters), pen.inks.accent), gap=True)
            return [
                *empty(f"No {what} with these filters:"),
                active,
                prose("`F` clears them. From the box, press `Esc` first."),
            ]
        if not status["sessions"] and what != "memories":
            return _where_it_looked((await self.memd.link.call("sources.list"))["sources"])
        return []

    def _set_filter(self, name: str, value: str) -> None:
        self._write({each: value for each, value in (self.typed.filters | {name: value}).items() if value})

    def _write(self, new: dict[str, str]) -> None:
        with self.prevent(self.box.Changed):
            self.box.value = filters.spelled(new) + self.typed.words
        self.box.cursor_position = len(self.box.value)
        self.ask_again()
        self.memd.hold_keys(self.loading_job.idle.wait())


def empty(title: str, *advice: str) -> list[Block]:
    return [prose(title, strong=True), *map(prose, advice)]


def _where_it_looked(sources: list[Source]) -> list[Block]:
    def draw(pen: Pen) -> list[Text]:
        return [
            pen.spread(
                Text.assemble(
                    "  ", flat(shorten_home(each["path"])), ("" if each["exists"] else "  not there", pen.inks.dim)
                )
            )
            for each in sources
        ]

    return [
        *empty("No sessions yet."),
        prose(
            "memd looked in the places below, and reads them as soon as an agent writes there. "
            "For another folder, press `w` on the Status tab, or run `memd watch DIR`."
        ),
        Block(draw, gap=True),
    ]
