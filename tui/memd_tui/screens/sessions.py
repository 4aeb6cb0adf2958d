"""The Sessions tab: every conversation, with the sessions of its subagents under it.

A *subagent* is an agent that another one started. A *top session* is one whose parent is not in the list.
"""

from collections import Counter
from collections.abc import Sequence
from typing import ClassVar, NamedTuple

from memd.protocol import Session
from memd_tui import filters
from memd_tui.draw import rows
from memd_tui.draw.blocks import Block, empty_state
from memd_tui.screens.filtered import FilteredBrowser

_MAX_SUBAGENTS_UNFOLDED = 3  # A session with more starts folded.


class _TreePlace(NamedTuple):
    """Where a session stands in the list: under which top session, and how far below it. A top session has depth 0."""

    root_id: str
    depth: int


class SessionsTab(FilteredBrowser):
    """Lists sessions. The typed words are looked for in their titles."""

    placeholder = "Press i to narrow these, by title or with project:api since:7d"
    filter_names: ClassVar[tuple[str, ...]] = ("agent", "project", "since", "until", "actor")
    page_size = 50

    def __init__(self) -> None:
        super().__init__()
        self._sessions: list[Session] = []
        self._places: dict[str, _TreePlace] = {}
        self._subagent_counts: Counter[str] = Counter()
        self._toggled_ids: set[str] = set()
        """The top sessions that the person has toggled away from their default, folded or unfolded."""

    async def fetch_rows(self) -> Sequence[Block]:
        """Return the sessions that match, each followed by its subagents' sessions unless it is folded."""
        query = self.typed_query
        params = filters.to_params(query.filters, self.services.names)
        title = query.words.strip() or None
        self._sessions, _ = await self.fetch_pages("sessions.list", "sessions", tree=True, title=title, **params)
        self._places = _place_in_tree(self._sessions)
        self._subagent_counts = Counter(place.root_id for place in self._places.values() if place.depth)
        self.list.border_title = "Sessions"
        self.applied_filters = params
        self.count_label = self.count_rows(len(self._places) - self._subagent_counts.total(), "session")
        return (
            self._make_rows()
            or await self.explain_empty("sessions")
            or empty_state("No session has that in its title.", "`/` searches what was said in them.")
        )

    def can_fold(self) -> bool:
        """Return whether a session with subagents, or a message that can be folded, is selected."""
        session = self.target.session
        return bool(session and self._subagent_counts[session["id"]]) or super().can_fold()

    def action_fold(self) -> None:
        """Hide or show the selected session's subagents, or fold or unfold the selected message."""
        if session := self.target.session:
            self._toggled_ids ^= {session["id"]}
            self.list.show(self._make_rows(), keep_place=True)
        else:
            super().action_fold()

    def _make_rows(self) -> list[Block]:
        blocks = []
        for session in self._sessions:
            root_id, depth = self._places[session["id"]]
            subagent_count = self._subagent_counts[root_id]
            unfolded = subagent_count <= _MAX_SUBAGENTS_UNFOLDED
            if root_id in self._toggled_ids:
                unfolded = not unfolded
            if depth == 0:
                blocks.append(rows.session_row(session, subagent_count=subagent_count, unfolded=unfolded))
            elif unfolded:
                blocks.append(rows.subagent_row(session, depth))
        return blocks


def _place_in_tree(sessions: list[Session]) -> dict[str, _TreePlace]:
    """Return each session's place by its id. A parent must come before its subagents, or they count as top sessions."""
    places: dict[str, _TreePlace] = {}
    for session in sessions:
        if parent := places.get(session["parent"] or ""):
            places[session["id"]] = _TreePlace(parent.root_id, parent.depth + 1)
        else:
            places[session["id"]] = _TreePlace(session["id"], 0)
    return places
