"""The Search tab: memories and transcripts as you type, and what is recent before that."""

from collections.abc import Sequence
from dataclasses import replace
from typing import ClassVar

from memd.display.text import pluralize
from memd.errors import Invalid
from memd.protocol import MAX_RESULTS, Found, Hit, Memory
from memd_tui import filters
from memd_tui.draw import rows
from memd_tui.draw.pen import Block, heading, marks_for
from memd_tui.screens.filtered import Filtered, empty

_RECENT_MEMORIES = 3
_WAKING_SECONDS = 1.5


class SearchTab(Filtered):
    placeholder = "Search memories and transcripts. Narrow it with agent:codex since:7d"
    typed_filters: ClassVar[tuple[str, ...]] = ("agent", "project", "role", "since", "until", "actor")
    page_size = 20

    def on_mount(self) -> None:
        self.call_next(self.set_focus, self.box)

    async def rows(self) -> Sequence[Block]:
        typed, limit = self.typed, min(self.pages * self.page_size, MAX_RESULTS)
        if foreign := filters.tokens(typed.words, ("kind", "state")):
            raise Invalid(f"{foreign[0]['name']}: is for the Memories tab. To look for it, put it in double quotes.")
        params, words = filters.params(typed.filters, self.memd.names), typed.words
        memories, hits = await (self._found(words, params, limit) if words.strip() else self._recent(params, limit))
        self.words, self.applied, self.has_more = words, params, len(hits) == limit < MAX_RESULTS
        amount = pluralize(len(hits), "message").replace(" ", "+ " if self.has_more else " ")
        self.tally = f"{pluralize(len(memories), 'memory')}, {amount}" if words.strip() else "Most recent first"
        marks = marks_for(words)
        sections = {
            "Memories" if words.strip() else "Newest memories": [rows.memory(each, marks) for each in memories],
        }
        if words.strip():
            sections["Messages"] = [rows.hit(each) for each in hits]
        else:  # The row stands for its session, and stays selected while that goes on.
            latest = {each["session"]: each for each in reversed(hits)}
            sections["Last said in each session"] = [
                replace(rows.hit(each), key=f"session {each['session']}")
                for each in hits
                if latest[each["session"]] is each
            ]
        blocks = [
            b
            for name, some in sections.items()
            if some
            for b in (heading(name), replace(some[0], gap=False), *some[1:])
        ]
        return blocks or await self.nothing("results") or empty("Nothing matches.", "Try fewer words, or other ones.")

    async def _found(self, words: str, params: dict[str, str], limit: int) -> tuple[list[Memory], list[Hit]]:
        found: Found = await self.memd.link.call("search", query=words, prefix=True, limit=limit, **params)
        if not found["semantic"] and self.memd.status and self.memd.status["model"]["state"] in ("ready", "loading"):
            self.set_timer(_WAKING_SECONDS, self.loading_job.repeat)  # The model was resting, and has been woken.
        return found["memories"], found["hits"]

    async def _recent(self, params: dict[str, str], limit: int) -> tuple[list[Memory], list[Hit]]:
        hits, memories = (await self.memd.link.call("recent", limit=limit, **params))["hits"], []
        if params.keys() <= {"project", "actor"}:
            memories = (await self.memd.link.call("memories.list", limit=_RECENT_MEMORIES, **params))["memories"]
        return memories, hits
