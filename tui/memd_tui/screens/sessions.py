"""The Sessions tab: every conversation, with subagents under their parent."""

from collections import Counter
from collections.abc import Sequence
from typing import ClassVar

from memd.display.text import pluralize
from memd.protocol import Session
from memd_tui import filters
from memd_tui.draw import rows
from memd_tui.draw.pen import Block
from memd_tui.screens.filtered import Filtered, empty

_UNFOLDED_UP_TO = 3


class SessionsTab(Filtered):
    placeholder = "Press i to narrow these, by title or with project:api since:7d"
    typed_filters: ClassVar[tuple[str, ...]] = ("agent", "project", "since", "until", "actor")
    page_size = 50

    def __init__(self) -> None:
        super().__init__()
        self._sessions: list[Session] = []
        self._toggled: set[str] = set()
        self._subagent_counts: Counter[str] = Counter()

    async def rows(self) -> Sequence[Block]:
        typed = self.typed
        params = filters.params(typed.filters, self.memd.names)
        self._sessions, _ = await self.paged(
            "sessions.list", "sessions", tree=True, title=typed.words.strip() or None, **params
        )
        self.list.border_title, self.applied, blocks = "Sessions", params, self._tree()
        self.tally = pluralize(sum(block.gap for block in blocks), "session").replace(
            " ", "+ " if self.has_more else " "
        )
        advice = "`/` searches what was said in them."
        return blocks or await self.nothing("sessions") or empty("No session has that in its title.", advice)

    def can_fold(self) -> bool:
        return bool(self.subject.session and self._subagent_counts[self.subject.session["id"]]) or super().can_fold()

    def action_fold(self) -> None:
        if session := self.subject.session:
            self._toggled ^= {session["id"]}
            self.list.show(self._tree(), keep=True)
        else:
            super().action_fold()

    def _tree(self) -> list[Block]:
        places: dict[str | None, tuple[str, int]] = {}
        for each in self._sessions:
            root, depth = places.get(each["parent"], (each["id"], -1))
            places[each["id"]] = root, depth + 1
        self._subagent_counts = counts = Counter(root for root, depth in places.values() if depth)
        blocks = []
        for each in self._sessions:
            root, depth = places[each["id"]]
            unfolded = (counts[root] <= _UNFOLDED_UP_TO) != (root in self._toggled)
            if unfolded or not depth:
                blocks.append(rows.session(each, depth, counts[each["id"]], unfolded=unfolded))
        return blocks
