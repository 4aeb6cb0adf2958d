"""The Search tab: the memories and messages that match as the person types, and until then what is most recent."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import ClassVar

from memd.display.text import pluralize
from memd.errors import Invalid, Unavailable
from memd.protocol import MAX_RESULTS, EpisodePage, Found, Hit, Memory, ProjectSummary
from memd_tui import filters
from memd_tui.draw import rows, work
from memd_tui.draw.blocks import Block, Subject, empty_state, section
from memd_tui.draw.hits import grouped_rows
from memd_tui.draw.text import highlight_pattern
from memd_tui.screens.filtered import FilteredBrowser

_RECENT_MEMORIES = 3
_EPISODES_SHOWN = 4
_HASH = re.compile(r"[0-9a-fA-F]{7,64}")
_PATH = re.compile(r'(?=.*[./])[^\s"]{3,500}|[A-Z]\w{0,20}file')  # cache.ts, src/cache or Makefile
_LINE_NUMBER = re.compile(r"(?::\d{1,9}){1,2}$")  # The end of cache.ts:40 or cache.ts:40:7
_MODEL_LOAD_SECONDS = 1.5  # How long to wait for the embedding model before searching again.


class SearchTab(FilteredBrowser):
    """Lists memories above *hits*, the messages that were found. For a file or a commit, the work on it comes first."""

    placeholder = "Search memories and transcripts. Narrow it with agent:codex since:7d"
    filter_names: ClassVar[tuple[str, ...]] = ("agent", "project", "role", "since", "until", "actor")
    page_size = 20

    def __init__(self) -> None:
        super().__init__()
        self._checkouts: dict[str, list[str]] = {}
        """The folders of each project that a hit was in."""
        self._unfolded_ids: set[str] = set()
        self._last_typed = ""

    def on_input_changed(self) -> None:
        """Fold the hits again, and keep a query that is cleared or replaced at one stroke."""
        self._unfolded_ids = set()
        if len(self.box.value) < len(self._last_typed) - 1:
            self.services.queries.add(self._last_typed)
        self._last_typed = self.box.value

    async def action_leave_box(self) -> None:
        """Keep the query, and go into the list."""
        self.services.queries.add(self.box.value)
        await super().action_leave_box()

    def can_recall_query(self) -> bool:
        """Return whether there is a search before the one in the box."""
        return not self.has_come_up and bool(self.services.queries.before(self.box.value))

    def action_recall_query(self) -> None:
        """Put the search before this one into the box."""
        queries = self.services.queries
        earlier = queries.before(self.box.value) or ""
        if self.box.value.strip() not in queries:
            queries.add(self.box.value)
        self._put_in_box(earlier)

    async def action_search_for(self, typed: str, into_list: bool) -> None:
        """Search for a text as if it had been typed in place of the last one, and go to the box or into the list."""
        self._put_in_box(typed)
        self.set_focus(self.box)
        if into_list:
            await self.action_leave_box()

    def can_fold(self) -> bool:
        """Return whether a row that stands for hidden hits, or a message that can be folded, is selected."""
        return bool(self.target.action) or super().can_fold()

    def action_fold(self) -> None:
        """Show the hidden hits, or fold or unfold the selected message."""
        if self.target.action:
            self.action_enter()
        else:
            super().action_fold()

    async def action_unfold(self, folded_id: str) -> None:
        """Show all the hits of a session, or the repeats of a hit."""
        self._unfolded_ids.add(folded_id)
        await self.reload()

    def on_mount(self) -> None:
        """Start in the search box."""
        self.call_next(self.set_focus, self.box)

    async def fetch_rows(self) -> Sequence[Block]:
        """Return the results for the typed words, or with none the newest memories and each session's last message."""
        query = self.typed_query
        if misplaced := filters.find_filters(query.words, ("kind", "state")):
            raise Invalid(f"{misplaced[0]['name']}: is for the Memories tab. To look for it, put it in double quotes.")
        params = filters.to_params(query.filters, self.services.names)
        # Each page doubles the list, since hits that are all alike take many pages to fill the view.
        limit = min(self.page_size * 2 ** (self.page_count - 1), MAX_RESULTS)
        if query.words.strip():
            blocks = await self._search(query.words, params, limit)
        else:
            blocks = await self._list_recent(params, limit)
        self.searched_words = query.words
        self.applied_filters = params
        return (
            blocks
            or await self.explain_empty("results")
            or empty_state("Nothing matches.", "Try fewer words, or other ones.")
        )

    async def _search(self, words: str, params: dict[str, str], limit: int) -> list[Block]:
        found: Found = await self.services.client.call(
            "search", query=words, prefix=True, corrections=True, limit=limit, **params
        )
        status = self.services.status
        if not found["semantic"] and status and status["model"]["state"] in ("ready", "loading"):
            # The model had been unloaded while idle, and this search has made it load again.
            self.set_timer(_MODEL_LOAD_SECONDS, self.load_job.repeat)
        memories = found["memories"]
        hits = found["hits"]
        self.has_more = len(hits) == limit and limit < MAX_RESULTS
        self.count_label = f"{pluralize(len(memories), 'memory')}, {self.count_rows(len(hits), 'message')}"
        highlights = highlight_pattern(words)
        memory_rows = [rows.memory_row(memory, highlights) for memory in memories]
        await self._learn_checkouts({hit["project"] for hit in hits if hit["project"]})
        return [
            *await self._find_work(_LINE_NUMBER.sub("", words.strip()), params),
            *section("Memories", memory_rows),
            *section("Messages", grouped_rows(hits, self._unfolded_ids, self._checkouts, found.get("corrected", []))),
        ]

    async def _find_work(self, word: str, params: dict[str, str]) -> list[Block]:
        """Return the latest episodes that edited a file or made a commit, if *word* may name one."""
        project = params.get("project")
        if _HASH.fullmatch(word):
            subject = Subject(project, commit=word)
        elif _PATH.fullmatch(word):
            subject = Subject(project, file=word)
        else:
            return []
        narrowed = {name: value for name, value in params.items() if name != "role"} | subject._asdict()
        try:
            page: EpisodePage = await self.services.client.call("episodes", limit=_EPISODES_SHOWN, **narrowed)
        except Unavailable:  # The hits are still worth showing, and the Status tab names the failure.
            return []
        episode_rows = work.dated_rows(page["episodes"])
        if page["next"]:
            episode_rows.append(work.earlier_work_row(subject))
        return section("Work in this commit" if subject.commit else "Work on this file", episode_rows)

    async def _learn_checkouts(self, projects: set[str]) -> None:
        if not projects <= self._checkouts.keys():
            listed: list[ProjectSummary] = (await self.services.client.call("projects.list"))["projects"]
            self._checkouts |= {project: [] for project in projects}
            self._checkouts |= {each["project"]: [folder["path"] for folder in each["folders"]] for each in listed}

    def _put_in_box(self, typed: str) -> None:
        with self.prevent(self.box.Changed):  # That would load the rows only after the delay for typing.
            self.box.value = typed
        self.box.cursor_position = len(self.box.value)
        self._last_typed = ""
        self._unfolded_ids = set()
        self.has_come_up = False
        self.load_first_page()
        self.refresh_bindings()

    async def _list_recent(self, params: dict[str, str], limit: int) -> list[Block]:
        client = self.services.client
        hits: list[Hit] = (await client.call("recent", limit=limit, **params))["hits"]
        memories: list[Memory] = []
        if params.keys() <= {"project", "actor"}:  # No other filter applies to memories.
            memories = (await client.call("memories.list", limit=_RECENT_MEMORIES, **params))["memories"]
        self.has_more = len(hits) == limit and limit < MAX_RESULTS
        self.count_label = "Most recent first"

        latest: dict[str, Hit] = {}
        for hit in hits:
            latest.setdefault(hit["session"], hit)
        # A row is keyed by its session, so that it stays selected while that session goes on.
        session_rows = [replace(rows.hit_row(hit), key=f"session {session_id}") for session_id, hit in latest.items()]
        memory_rows = [rows.memory_row(memory) for memory in memories]
        return section("Newest memories", memory_rows) + section("Last said in each session", session_rows)
