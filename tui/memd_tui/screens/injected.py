"""The Injected tab: what the hooks have put into which session."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import ClassVar

from rich.text import Text

from memd.display.labels import SHORT_ID
from memd.display.text import pluralize
from memd.protocol import MAX_RESULTS, Injection
from memd.text.words import fold
from memd_tui import filters
from memd_tui.draw import rows
from memd_tui.draw.pen import Block, Pen, flat
from memd_tui.edits import Draft
from memd_tui.screens.filtered import Filtered, empty

_OCCASIONS = {
    "start": "at its start",
    "resume": "on resuming",
    "compact": "after compacting",
    "prompt": "with a prompt",
}


class InjectedTab(Filtered):
    placeholder = "Press i to narrow these, by word or with agent:claude session:5be1"
    typed_filters: ClassVar[tuple[str, ...]] = ("agent", "actor", "session")
    page_size = 30
    reviews = False

    async def rows(self) -> Sequence[Block]:
        typed, limit = self.typed, min(self.pages * self.page_size, MAX_RESULTS)
        params = filters.params(typed.filters, self.memd.names)
        found: list[Injection] = (await self.memd.link.call("recall.list", limit=limit, **params))["injections"]
        self.list.border_title, self.applied, self.has_more = (
            "What agents were given",
            params,
            len(found) == limit < MAX_RESULTS,
        )
        found = [each for each in found if all(word in _words(each) for word in fold(typed.words).split())]
        self.tally = pluralize(len(found), "injection")
        if blocks := [block for each in found for block in _blocks(each)] or (
            typed.filters and await self.nothing("injections")
        ):
            return blocks
        if typed.words.strip():
            return empty("No injection holds that.")
        return empty("No agent has been given anything yet.", "`memd connect` installs the hook that does it.")

    def can_keep(self) -> bool:
        """A row shows a memory as it was then. Only the editor, which fetches it anew, can change it from here."""
        return False

    can_reject = can_keep_other = can_pin = can_done = can_restore = can_kind = can_scope = can_archive = can_keep

    def action_edit(self) -> None:
        async def edit() -> None:
            self.memd.edit(Draft.of((await self.memd.link.call("memories.get", id=memory["id"]))["memory"]))

        memory = self.memory
        self.memd.act(edit)


def _words(injection: Injection) -> str:
    title = injection["session"]["title"] if injection["session"] else ""
    return fold(
        " ".join(
            [title, *(each["text"] for each in injection["memories"]), *(each["snippet"] for each in injection["hits"])]
        )
    )


def _blocks(injection: Injection) -> list[Block]:
    name = f"{injection['time']} {injection['native_id']}"
    items = [*map(rows.memory, injection["memories"]), *map(rows.hit, injection["hits"])]
    return [
        Block(
            partial(_heading, injection), name if injection["session"] else None, gap=True, session=injection["session"]
        ),
        *(replace(item, draw=partial(_indented, item), key=f"{name} {item.key}", gap=False) for item in items),
    ]


def _heading(injection: Injection, pen: Pen) -> list[Text]:
    agent, session = injection["agent"], injection["session"]
    title = session["title"] if session else f"Session {injection['native_id'][:SHORT_ID]}, which has not been read yet"
    facts = pen.joined(
        Text(flat(agent), pen.inks.agent(agent)),
        None if injection["actor"] == "owner" else injection["actor"],
        _OCCASIONS[injection["occasion"]],
    )
    return [pen.spread(Text(flat(title), pen.inks.strong), pen.ago(injection["time"])), pen.spread(facts)]


def _indented(item: Block, pen: Pen) -> list[Text]:
    lines = item.draw(replace(pen, width=pen.width - 2))
    return [Text.assemble(("  " if number else "› ", pen.inks.dim), line) for number, line in enumerate(lines)]
