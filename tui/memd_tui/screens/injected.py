"""The Injected tab. An *injection* is the memories and messages that memd's hook put into a session at one time.

The hook is the command that an agent runs at events such as a new prompt. A `native_id` is the agent's own id for a
session, which is all that memd knows of it until it has read the transcript.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import ClassVar, cast

from rich.text import Text

from memd.display.labels import other_actor, short_id
from memd.display.text import pluralize
from memd.protocol import MAX_RESULTS, Hit, Injection
from memd.text.words import fold
from memd_tui import filters
from memd_tui.draw import rows
from memd_tui.draw.blocks import Block, empty_state
from memd_tui.draw.renderer import Renderer
from memd_tui.draw.text import one_line
from memd_tui.edits import Draft
from memd_tui.screens.filtered import FilteredBrowser

_TRIGGER_LABELS = {
    "start": "at its start",
    "resume": "on resuming",
    "compact": "after compacting",
    "prompt": "with a prompt",
}
# A row shows a memory as it was then. Only the keys that fetch the memory anew may change it from here.
_DISABLED_ACTIONS = {"keep", "reject", "keep_other", "pin", "done", "restore", "kind", "scope", "archive"}


class InjectedTab(FilteredBrowser):
    """Lists the injections, each as a heading with a row for each memory and message that it held."""

    placeholder = "Press i to narrow these, by word or with agent:claude session:5be1"
    filter_names: ClassVar[tuple[str, ...]] = ("agent", "actor", "session")
    page_size = 30
    allows_review = False

    async def fetch_rows(self) -> Sequence[Block]:
        """Return the latest injections that pass the filters, less those that lack any of the typed words."""
        query = self.typed_query
        limit = min(self.page_count * self.page_size, MAX_RESULTS)
        params = filters.to_params(query.filters, self.services.names)
        fetched: list[Injection] = (await self.services.client.call("recall.list", limit=limit, **params))["injections"]
        injections = [injection for injection in fetched if _holds_words(injection, query.words)]
        self.list.border_title = "What agents were given"
        self.applied_filters = params
        self.has_more = len(fetched) == limit and limit < MAX_RESULTS
        self.count_label = pluralize(len(injections), "injection")

        blocks = []
        for injection in injections:
            blocks += _injection_blocks(injection)
        if not blocks and query.filters:
            blocks = await self.explain_empty("injections")
        if blocks:
            return blocks
        if query.words.strip():
            return empty_state("No injection holds that.")
        return empty_state("No agent has been given anything yet.", "`memd connect` installs the hook that does it.")

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        """Turn off the keys that would change a memory without fetching it anew."""
        return action not in _DISABLED_ACTIONS and super().check_action(action, parameters)

    def action_edit(self) -> None:
        """Open the editor on the selected memory as it is now."""
        memory_id = self.memory["id"]

        async def edit() -> None:
            found = await self.services.client.call("memories.get", id=memory_id)
            self.services.open_editor(Draft.from_memory(found["memory"]))

        self.services.perform(edit)


def _holds_words(injection: Injection, words: str) -> bool:
    wanted = fold(words).split()
    if not wanted:
        return True
    texts = [memory["text"] for memory in injection["memories"]] + [hit["snippet"] for hit in injection["hits"]]
    if injection["session"]:
        texts.append(injection["session"]["title"])
    searched = fold(" ".join(texts))
    return all(word in searched for word in wanted)


def _injection_blocks(injection: Injection) -> list[Block]:
    key = f"{injection['time']} {injection['native_id']}"
    session = injection["session"]
    blocks = [Block(partial(_draw_heading, injection), key if session else None, gap=True, session=session)]
    for row in [*map(rows.memory_row, injection["memories"]), *map(rows.hit_row, injection["hits"])]:
        # The same memory can be in several injections, and each of its rows needs its own key.
        told = row.memory["text"] if row.memory else cast(Hit, row.message)["snippet"]
        blocks.append(replace(row, draw=partial(_draw_indented, row), key=f"{key} {row.key}", gap=False, told=told))
    return blocks


def _draw_heading(injection: Injection, renderer: Renderer) -> list[Text]:
    if session := injection["session"]:
        title = session["title"]
    else:
        title = f"Session {short_id(injection['native_id'])}, which has not been read yet"
    facts = renderer.join(
        renderer.agent_name(injection["agent"]), other_actor(injection["actor"]), _TRIGGER_LABELS[injection["occasion"]]
    )
    return [
        renderer.fit_line(Text(one_line(title), renderer.palette.strong), renderer.format_age(injection["time"])),
        renderer.fit_line(facts),
    ]


def _draw_indented(row: Block, renderer: Renderer) -> list[Text]:
    lines = row.draw(renderer.narrow(2))
    return [Text.assemble(("  " if number else "› ", renderer.palette.dim), line) for number, line in enumerate(lines)]
