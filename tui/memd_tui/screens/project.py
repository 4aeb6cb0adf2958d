"""The Project tab, with which the TUI opens: what memd knows of the current folder's project, or a list of projects.

The *brief* is what a new session is told unasked. A *lesson* is a command that was wrong in itself, with the one that
worked instead.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from rich.text import Text
from textual.widgets import Input

from memd.display.labels import project_name, shorten_home
from memd.display.projects import current_folder
from memd.display.text import pluralize
from memd.protocol import OWNER, Change, Context, ProjectSummary, Status
from memd_tui import filters
from memd_tui.async_client import DaemonUnreachable
from memd_tui.draw import first_run, project, rows
from memd_tui.draw.blocks import Block, empty_state, paragraph
from memd_tui.draw.renderer import Renderer
from memd_tui.draw.text import one_line
from memd_tui.draw.told import told_blocks
from memd_tui.edits import Draft
from memd_tui.knowledge import Knowledge, fetch_knowledge
from memd_tui.row_order import in_earlier_order
from memd_tui.screens.browser import Browser
from memd_tui.screens.connect import Connect, unconnected_agents
from memd_tui.screens.filtered import say_where_memd_looked
from memd_tui.screens.picker import ALL_PROJECTS, Picker, project_options

_BACKLOG_FILES = 10  # With fewer to read, there is no progress worth showing.
# Agents write all the time, and each load takes the daemon from its other work.
_RELOAD_SECONDS = 1
_RELOAD_SECONDS_WHILE_READING = 4
_FRAME_LINES = 8  # The bars, the search box and a pane's border.
_PREVIEWED_SUGGESTIONS = 20
_CONNECT_NOTES = (
    "memd reads an agent's sessions without this, but only a connected agent is told what memd knows.",
    "`Enter` shows what would change in its settings, and asks before it does so.",
)


class ProjectTab(Browser):
    """Lists what is known in sections, and previews the brief at first. Typing in its box goes on in the Search tab."""

    placeholder = "Search memories and transcripts, or type a file's name or a commit's hash"

    def __init__(self) -> None:
        super().__init__()
        self.project: str | None = None
        """The project that is shown, or None for the list of projects."""
        self.knowledge = Knowledge(None)
        self._follows_folder = True
        """Whether the person has yet to choose a project. The folder's may not be known until its sessions are read."""
        self._projects: list[ProjectSummary] = []
        self._status: Status | None = None
        self._is_reading = False
        self._has_read = False
        self._unfolded_titles: set[str] = set()

    def current_request(self) -> object:
        """Return the project."""
        return self.project

    def blank_draft(self) -> Draft:
        """Start a new memory as one of the project that is shown."""
        return Draft(project=self.project)

    async def load(self) -> None:
        """Find out which projects there are and which is the current folder's, and then fetch the rows."""
        client = self.services.client
        self._projects = (await client.call("projects.list"))["projects"]
        if self._follows_folder:
            here = (await client.call("projects.find", project=current_folder()))["project"]
            self.project = here if self._summary_of(here) else None
        elif not self._summary_of(self.project):  # It has been forgotten, or merged into another.
            self.project = None
        is_first_load = not self._status
        await super().load()
        if is_first_load and self._projects and not self.project:
            self.list.select_key(f"project {self._projects[0]['project']}")

    async def fetch_rows(self) -> Sequence[Block]:
        """Return the notices and the sections, or say why there is nothing."""
        client = self.services.client
        status: Status = await client.call("status")
        earlier = self.knowledge.memories
        self.knowledge = await fetch_knowledge(client, self.project)
        self.knowledge.memories = in_earlier_order(self.knowledge.memories, earlier)
        self._status = status
        self._is_reading = self._has_backlog(status)
        self.load_job.repeat_delay = _RELOAD_SECONDS_WHILE_READING if self._is_reading else _RELOAD_SECONDS
        self._has_read |= self._is_reading
        self.list.border_title = Text(one_line(project_name(self.project) if self.project else "What memd knows"))
        self.list.border_subtitle = "Esc: all projects" if self.project else None
        if not self.project:
            recent_first = (await client.call("names"))["projects"]
            order = {name: position for position, name in enumerate(recent_first)}
            self._projects.sort(key=lambda summary: order.get(summary["project"], len(order)))
        if status["sessions"] or status["memories"] or self._is_reading:
            return self._make_rows(status)
        return [*self._connect_rows(status), *say_where_memd_looked((await client.call("sources.list"))["sources"])]

    async def fetch_preview(self, row: Block) -> tuple[str, Sequence[Block]]:
        """Return the title and the blocks of a row's preview."""
        if row.command:
            return "Command", project.command_blocks(row.command)
        if row.lesson:
            return "Lesson", project.lesson_blocks(row.lesson)
        if row.project:
            sections = project.sections_of(await fetch_knowledge(self.services.client, row.project))
            blocks = project.fit_sections(sections, self._pane_height)
            return shorten_home(row.project), [Block(block.draw, gap=block.gap) for block in blocks]
        if row.action == "preview":
            return await self._fetch_brief()
        if row.action == "review":
            return "Suggestions", await self._fetch_suggestions()
        if row.action == "connect":
            return "Connect", list(map(paragraph, _CONNECT_NOTES))
        for section in self._sections():
            if row.action and row.key == f"section {section.title}":
                return section.title, section.rows
        return await super().fetch_preview(row)

    def draw_summary(self, renderer: Renderer) -> Text:
        """Return the project's folder and its number of sessions, or the number of projects."""
        summary = self._summary_of(self.project)
        if summary:
            return renderer.join(shorten_home(summary["project"]), pluralize(summary["sessions"], "session"))
        if not self._projects:
            return Text()
        is_elsewhere = self._follows_folder and not self._is_reading
        note = f"no session has run in {shorten_home(current_folder())}" if is_elsewhere else None
        return renderer.join(pluralize(len(self._projects), "project"), note)

    def show_status(self) -> None:
        """Show the latest status in the bars and in the progress, and load again when a reading begins or ends."""
        super().show_status()
        if self._is_reading:
            self.list.redraw()
        status = self.services.status
        if status and self._status and self._has_backlog(status) != self._is_reading:
            self._is_reading = not self._is_reading
            self.load_job.restart()

    def handle_change(self, change: Change) -> None:
        """Load again: at once for a memory or a forget, and otherwise after a while."""
        is_urgent = (change["memories"] or change["everything"]) and not self._is_reading
        self.load_job.repeat(0 if is_urgent else self.load_job.repeat_delay)

    def on_mount(self) -> None:
        """Start in the search box."""
        self.call_next(self.set_focus, self.box)

    def on_resize(self) -> None:
        """Share the new height out among the sections."""
        if self._status:
            self.load_job.repeat()

    def on_input_changed(self, event: Input.Changed) -> None:  # type: ignore[override]
        """Hand what was typed to the Search tab."""
        event.prevent_default()  # This keeps `Browser` from loading the rows again.
        if typed := self.box.value:
            self.box.value = ""
            self._search_for(typed)

    def can_recall_query(self) -> bool:
        """Return whether there is an earlier search."""
        return not self.has_come_up and bool(self.services.queries.before(""))

    def action_recall_query(self) -> None:
        """Go to the Search tab with the last search."""
        self._search_for(self.services.queries.before("") or "")

    def action_back(self) -> None:
        """Go back to the list, and from a project's to the list of projects."""
        if self.list.has_focus and self.project:
            self.services.perform(partial(self._show_project, None))
        else:
            super().action_back()

    def action_open_project(self) -> None:
        """Show the selected project."""
        self.services.perform(partial(self._show_project, self.target.project))

    def can_filter(self, name: str | None = None) -> bool:
        """Return whether *name* is the project, for which None stands too."""
        return name in (None, "project")

    def action_filter(self, name: str = "project") -> None:
        """Let the person choose a project by its name."""

        def choose(chosen: str) -> None:
            self.services.perform(partial(self._show_project, chosen or None))

        options = project_options(self.services.names["projects"])
        self.app.push_screen(Picker("Project", options, choose, current=self.project or ALL_PROJECTS))

    def can_fold(self) -> bool:
        """Return whether the heading of a section with more rows is selected."""
        return (self.target.action or "").startswith("fold_section")

    def action_fold(self) -> None:
        """Fold or unfold the selected section."""
        self.action_enter()

    def action_fold_section(self, title: str) -> None:
        """Show all of a section's rows, or again only those that fit."""
        assert self._status
        self._unfolded_titles ^= {title}
        self.list.show(self._make_rows(self._status), keep_place=True)

    def action_find_evidence(self) -> None:
        """Search for the selected command in the project, or for the selected lesson's error in all."""
        target = self.target
        if target.command:
            narrowed = filters.format_filters({"project": self._short_name(), "role": "tool"})
            self._search_for(narrowed + _as_phrase(target.command["command"]), into_list=True)
        elif target.lesson:
            self._search_for("role:tool " + _as_phrase(target.lesson["error"]), into_list=True)

    def action_connect(self) -> None:
        """Offer to connect the installed agents."""
        assert self._status
        self.app.push_screen(Connect(unconnected_agents(self._status)))

    @property
    def _pane_height(self) -> int:
        return self.app.size.height - _FRAME_LINES

    def _has_backlog(self, status: Status) -> bool:
        """Return whether there is progress to show. Once it is shown, it stays until the last file has been read."""
        return status["pending"]["files"] >= (1 if self._is_reading or not status["sessions"] else _BACKLOG_FILES)

    def _summary_of(self, name: str | None) -> ProjectSummary | None:
        return next((summary for summary in self._projects if summary["project"] == name), None)

    def _short_name(self) -> str:
        return filters.shortest_name(self.project or "", [summary["project"] for summary in self._projects])

    def _search_for(self, typed: str, *, into_list: bool = False) -> None:
        if self.box.has_focus:
            self.set_focus(self.list)  # On coming back, the digits are then the tabs' keys again.
        self.services.perform(partial(self.services.go_to, "search", f"search_for({typed!r}, {into_list})"))

    async def _show_project(self, name: str | None) -> None:
        """Show a project, or with None the list of projects, in which the one that was left is selected."""
        if not self.services.subscription.is_connected:
            raise DaemonUnreachable("memd is not running.")
        left = self.project
        self._follows_folder = False
        self.project = name
        self._unfolded_titles = set()
        await self.reload()
        if left and not name:
            key = f"project {left}"
            if self._status and all(block.key != key for block in self.list.blocks):
                self.action_fold_section(project.PROJECTS)
            self.list.select_key(key)

    def _sections(self) -> list[project.Section]:
        return project.sections_of(self.knowledge, () if self.project else self._projects)

    def _make_rows(self, status: Status) -> list[Block]:
        blocks = []
        height = self._pane_height
        if self._is_reading:
            blocks.append(first_run.progress_block(self.services.unread_files, lambda: self.services.status or status))
            height -= first_run.PROGRESS_LINES
        elif self._has_read and status["sessions"]:
            blocks.append(first_run.found_block(status, len(self._projects)))
            height -= first_run.FOUND_LINES
        notices = self._notice_rows(status)
        sections = project.fit_sections(self._sections(), height - len(notices), self._unfolded_titles)
        if blocks or notices or sections:
            return [*blocks, *notices, *sections]
        return empty_state("None of the sessions is yours.", "Typing searches them all, and `3` lists them.")

    def _notice_rows(self, status: Status) -> list[Block]:
        notices = []
        if self.project:
            notices.append(project.notice_row("→", "What the next session here is told", action="preview"))
        if count := self.knowledge.suggestions:
            text = f"{pluralize(count, 'suggestion')} to review"
            notices.append(project.notice_row("?", text, action="review", is_urgent=True))
        return notices + self._connect_rows(status)

    def _connect_rows(self, status: Status) -> list[Block]:
        """Return the offer to connect the installed agents. Once any is connected, the rest are left on purpose."""
        agents = unconnected_agents(status)
        if not agents or any(connection["hook"] or connection["mcp"] for connection in status["connections"]):
            return []
        text = f"Connect {', '.join(agents)}: no agent is told anything yet"
        return [project.notice_row("!", text, action="connect", is_urgent=True)]

    async def _fetch_brief(self) -> tuple[str, Sequence[Block]]:
        known = self.knowledge
        brief: Context = await self.services.client.call("context", project=known.project, actor=OWNER)
        if not brief["text"]:
            return "The next session", empty_state("It would be told nothing.", "`n` writes a memory for it.")
        blocks = told_blocks(brief, commands=known.commands, lessons=known.lessons, episodes=known.episodes)
        blocks = [
            replace(block, action="find_evidence") if block.command or block.lesson else block for block in blocks
        ]
        return f"The next session is told these {pluralize(len(brief['text']), 'character')}", blocks

    async def _fetch_suggestions(self) -> list[Block]:
        page = await self.services.client.call(
            "memories.list", state="suggested", project=self.project, actor=OWNER, limit=_PREVIEWED_SUGGESTIONS
        )
        return [paragraph("No agent gets these unless you keep them."), *map(rows.memory_row, page["memories"])]


def _as_phrase(text: str) -> str:
    """Return a query for the longest part of a text that has no quotes, and no "…" in place of a path or a value."""
    parts = text.replace("…", '"').split('"')
    return f'"{max(parts, key=len).strip()}"'
