"""The Textual app: its tabs, the state that they share, and the keys that work everywhere.

A *page* is a tab, or a screen that opens over one, such as the *reader*, which shows one session. An *outage* is a time
in which the daemon does not answer. A *draft* is a memory's unsaved text, and a *revision* one version of a memory.
"""

import asyncio
import signal
import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from datetime import datetime
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar, cast

from textual import actions
from textual.binding import Binding, BindingType
from textual.dom import DOMNode
from textual.notifications import SeverityLevel
from textual.screen import Screen

from memd.errors import MemdError
from memd.protocol import Change, Names, Resumption, Status
from memd.system.paths import Paths
from memd_tui import keys, themes
from memd_tui.async_client import AsyncClient, DaemonUnreachable
from memd_tui.backlog import Backlog
from memd_tui.draw.text import clean_text, one_line
from memd_tui.edits import Draft
from memd_tui.jobs import Job, start_worker
from memd_tui.query_history import QueryHistory
from memd_tui.screens.context import ContextTab
from memd_tui.screens.help import Help
from memd_tui.screens.injected import InjectedTab
from memd_tui.screens.memories import MemoriesTab
from memd_tui.screens.outline import Outline
from memd_tui.screens.page import Page
from memd_tui.screens.picker import Picker
from memd_tui.screens.project import ProjectTab
from memd_tui.screens.reader import Reader
from memd_tui.screens.search import SearchTab
from memd_tui.screens.sessions import SessionsTab
from memd_tui.screens.status import StatusTab
from memd_tui.screens.work import WorkList
from memd_tui.services import AppServices, OpenOutline, OpenSession, OpenWork
from memd_tui.subscription import Subscription
from memd_tui.typeahead import TypeaheadApp
from memd_tui.undo import Undoable, UndoStack
from memd_tui.widgets.bars import Banner

_TICK_SECONDS = 1
_TICKS_PER_IDLE_POLL = 5
_TICKS_PER_REDRAW = 60  # Ages, such as "5m ago", change by the minute.
_WARNING_SECONDS = 8
_TOAST_TEXT_CHARS = 60


class MemdApp(TypeaheadApp[Resumption]):
    """The TUI. Running it returns the session that the person chose to resume, if any.

    It provides the screens' `AppServices`, where its public attributes are described.

    Args:
        env: Stands in for the process's environment.
        clock: Stands in for the time.
    """

    TITLE = "memd"
    CSS_PATH = "memd.tcss"
    MODES: ClassVar[dict[str, str | Callable[[], Screen[Any]]]] = {
        "project": ProjectTab,
        "search": SearchTab,
        "memories": MemoriesTab,
        "sessions": SessionsTab,
        "context": ContextTab,
        "status": StatusTab,
        "injected": InjectedTab,
    }
    DEFAULT_MODE = keys.TABS[0]
    BINDINGS: ClassVar[list[BindingType]] = [*keys.ANYWHERE]
    ENABLE_COMMAND_PALETTE = False  # Textual's own lists the commands by name, and loses keys that are typed ahead.
    AUTO_FOCUS = None
    NOTIFICATION_TIMEOUT = 3

    def __init__(self, env: Mapping[str, str] | None = None, clock: Callable[[], datetime] = datetime.now) -> None:
        super().__init__()
        self.client = AsyncClient(Paths(env))
        self.subscription = Subscription(
            self.client, on_change=self._pass_on_change, on_outage_change=self._show_outage
        )
        self.status: Status | None = None
        self.names = Names(agents=[], projects=[], actors=[])
        self.unreviewed_count = 0
        self.drafts: dict[str, Draft] = {}
        self.undo_stack = UndoStack()
        self.queries = QueryHistory()
        self.unread_files = Backlog()
        self.unembedded_messages = Backlog()
        self._status_job = Job(self, self._fetch_status, repeat_delay=1)
        self._clock = clock
        self._ticks = 0
        self._set_up_themes()

    @property
    def page(self) -> Page | None:
        """The page in view, also if a dialog is open over it."""
        for screen in reversed(self.screen_stack):
            if isinstance(screen, Page):
                return screen
        return None

    def now(self) -> datetime:
        """Return the local time."""
        return self._clock().astimezone()

    def toast(self, text: str, severity: SeverityLevel = "information") -> None:
        """Show a short notice in place of any other. A warning or an error stays longer."""
        self.call_later(self.clear_notifications)  # Queued, since the previous notice may not be shown yet.
        timeout = None if severity == "information" else _WARNING_SECONDS
        self.notify(clean_text(text), severity=severity, markup=False, timeout=timeout)

    def perform(self, work: Callable[[], Awaitable[object]], *, hold_keys: bool = True) -> None:
        """Run what a key asked for in the background, and say why if it fails. By default the next key waits for it."""
        done = asyncio.Event()

        async def run() -> None:
            try:
                await work()
            except DaemonUnreachable:
                self.toast("memd is not running, so nothing was done. Ctrl+R starts it.", "error")
            except MemdError as error:
                self.toast(str(error), "error")
            finally:
                done.set()

        start_worker(self, run, group="actions")
        if hold_keys:
            self.hold_keys(done.wait())

    async def report_changes(
        self, verb: str, subject: str, changes: Sequence[Undoable], *, select_memory: str | None = None
    ) -> None:
        """Confirm what a key did to its *subject*, make it undoable as one, and show it."""
        self.undo_stack.record(verb, subject, changes)
        self.toast(f"{verb}: {_shorten_text(subject)}\nPress u to undo.")
        await self.reload_page(select_memory)

    async def reload_page(self, select_memory: str | None = None) -> None:
        """Return once the page in view is up to date, with the memory of the given id selected if it is listed.

        The daemon's notice of the person's own change would come too late, since the next key acts on the result.
        """
        if page := self.page:
            await page.reload(select_memory)
        self.screen.refresh_bindings()

    def open_editor(self, draft: Draft) -> None:
        """Open the memory editor on a draft."""
        from memd_tui.screens.editor import Editor  # Its text area is slow to import.

        self.push_screen(Editor(draft))

    async def go_to(self, tab: str, action: str) -> None:
        """Switch to a tab, close whatever is open over it, and run one of its actions."""
        await self.switch_mode(tab)
        while len(self.screen_stack) > 1:
            await self.pop_screen()
        await self.screen.run_action(action)

    def on_mount(self) -> None:
        """Connect to the daemon, and start the timer."""
        start_worker(self, self.subscription.run, group="connection")
        self.set_interval(_TICK_SECONDS, self._tick)
        if not self.is_headless:  # On SIGTERM, exit normally: that restores the terminal and prints the drafts.
            asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, self.exit)
        self.watch(self, "theme", partial(themes.save_choice, self.client.paths), init=False)

    def on_open_session(self, request: OpenSession) -> None:
        """Open the reader over the screen in view."""
        self.push_screen(Reader(request.session_id, request.message_id, request.highlights))

    def on_open_outline(self, request: OpenOutline) -> None:
        """Open a session's outline over the screen in view."""
        self.push_screen(Outline(request.session_id))

    def on_open_work(self, request: OpenWork) -> None:
        """Open a list of episodes over the screen in view."""
        self.push_screen(WorkList(request.subject))

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        """Tell Textual whether a key's action applies at the moment."""
        if action == "reconnect":
            return bool(self.subscription.outage) and not self.subscription.is_connected
        if action == "undo":
            return bool(self.undo_stack.steps)
        return True

    async def action_tab(self, name: str) -> None:
        """Switch to a tab. If it is the current one, close whatever is open over it."""
        if name != self.current_mode:
            await self.switch_mode(name)
        elif len(self.screen_stack) > 1:
            self.screen_stack[0].pop_until_active()

    async def action_search(self) -> None:
        """Go to the Search tab's box. Coming from another tab, typing replaces the old filters as well as the words."""
        replace_filters = self.current_mode != "search"
        await self.go_to("search", f"focus_box({replace_filters})")

    def action_new(self) -> None:
        """Open the editor on a new memory."""
        self.open_editor(self.page.blank_draft() if self.page else Draft())

    def action_undo(self) -> None:
        """Undo the last change."""
        self.perform(self._undo_last_step)

    def action_toggle_light(self) -> None:
        """Switch between memd's light and dark themes."""
        self.theme = themes.LIGHT.name if self.current_theme.dark else themes.DARK.name

    def action_reconnect(self) -> None:
        """Start the daemon."""
        self.subscription.request_start()

    def action_help(self) -> None:
        """List every key."""
        self.push_screen(Help())

    def action_palette(self) -> None:
        """Open the command palette, with what applies to the selection first, and then what works anywhere."""
        commands: dict[str, Callable[[], Awaitable[object]]] = {}
        key_labels = {}
        for owner, bindings in ((self.screen, cast(list[Binding], self.screen.BINDINGS)), (self, keys.ANYWHERE)):
            for binding in bindings:
                if _belongs_in_palette(binding, owner):
                    commands[binding.tooltip] = partial(self.run_action, binding.action, owner)
                    key_labels[binding.tooltip] = keys.binding_label(binding)
        options = {name: name for name in commands}
        self.push_screen(Picker("Commands", options, lambda name: self.perform(commands[name]), notes=key_labels))

    def action_themes(self) -> None:
        """Let the person choose a theme, of which memd's own are listed first."""
        names = sorted(self.available_themes, key=lambda name: not name.startswith("memd"))
        options = {name: name for name in names}
        self.push_screen(Picker("Theme", options, partial(setattr, self, "theme"), current=self.theme))

    def _set_up_themes(self) -> None:
        self.register_theme(themes.DARK)
        self.register_theme(themes.LIGHT)
        for name, theme in list(self.available_themes.items()):
            if theme.ansi:  # Its colours cannot be blended.
                self.unregister_theme(name)
        chosen = themes.load_choice(self.client.paths)
        self.theme = chosen if chosen in self.available_themes else themes.DARK.name

    async def _undo_last_step(self) -> None:
        undone = await self.undo_stack.undo_last(self.client)
        self.toast(f"{undone.verb}: {_shorten_text(undone.subject)}")
        await self.reload_page(undone.memory_id)

    def _show_outage(self) -> None:
        if not self.screen_stack:  # There is no screen while the app is closing.
            return
        for screen in self.screen_stack:
            for banner in screen.query(Banner):
                banner.show(self.subscription.outage)
        self._show_status()
        self.screen.refresh_bindings()

    def _pass_on_change(self, change: Change) -> None:
        self._status_job.repeat()
        if page := self.page:
            page.handle_change(change)

    def _tick(self) -> None:
        """Poll the status. The subscription reports only changes to the store, and not progress or problems."""
        self._ticks += 1
        self.subscription.check_for_hang()
        is_poll_due = self._is_status_changing() or self._ticks % _TICKS_PER_IDLE_POLL == 0
        if self.subscription.is_connected and is_poll_due:
            self._status_job.repeat()
        if self.page and self._ticks % _TICKS_PER_REDRAW == 0:
            self.page.redraw()

    def _is_status_changing(self) -> bool:
        if not self.status:
            return True
        is_working = any(self.status["pending"].values()) or self.status["model"]["state"] == "loading"
        shows_peers = bool(self.status["peers"]) and self.current_mode == "status"
        return is_working or shows_peers

    async def _fetch_status(self) -> None:
        status: Status = await self.client.call("status")
        self.status = status
        self.unread_files.update(status["pending"]["files"], time.monotonic())
        is_embedding = status["model"]["state"] == "ready" and not status["pending"]["files"]
        self.unembedded_messages.update(status["pending"]["embeddings"] if is_embedding else 0, time.monotonic())
        self.names = await self.client.call("names")
        new_memories = await self.client.call("memories.list", reviewed=False, limit=1)
        self.unreviewed_count = new_memories["total"] + status["suggested"]
        self._show_status()

    def _show_status(self) -> None:
        if self.page and self.page.is_mounted:
            self.page.show_status()


if TYPE_CHECKING:  # Screens cast the app to its services, so only this has mypy check that the app provides them.
    _services: AppServices = MemdApp()


def _belongs_in_palette(binding: Binding, owner: DOMNode) -> bool:
    """Return whether a binding is a command, as moving between panes is not, and applies at the moment."""
    if not binding.tooltip or binding in (keys.OPEN, *keys.PANES) or binding.action == "palette":
        return False
    _, action, parameters = actions.parse(binding.action)
    return bool(owner.check_action(action, parameters))


def _shorten_text(text: str) -> str:
    text = one_line(text)
    return text if len(text) <= _TOAST_TEXT_CHARS else text[: _TOAST_TEXT_CHARS - 1] + "…"
