"""The app: its tabs, its hold on the daemon, and the keys that work everywhere."""

import asyncio
import signal
import time
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from datetime import datetime
from functools import partial
from importlib import import_module
from typing import Any, ClassVar, cast

from textual.binding import Binding, BindingType
from textual.notifications import SeverityLevel
from textual.screen import Screen

from memd.errors import Conflict, MemdError, NotFound
from memd.protocol import Change, Memory, Names, Resumption, Status
from memd.system.paths import Paths
from memd_tui import keys, themes
from memd_tui.draw.pen import flat, plain
from memd_tui.edits import Draft, Undo
from memd_tui.jobs import Job, run_later
from memd_tui.link import Away, Link
from memd_tui.screens.page import Page
from memd_tui.screens.picker import Picker
from memd_tui.typeahead import OrderedApp
from memd_tui.widgets.bars import Banner

_RETRY_SECONDS = 0.5
_RESTART_SECONDS = 30
"""A daemon that crashes again within this time is left for the person to start."""
_IDLE_TICKS = 5
_SLOW_SECONDS = 3


def _tab(name: str) -> Screen[None]:
    page: Screen[None] = getattr(import_module(f"memd_tui.screens.{name}"), f"{name.title()}Tab")()
    return page


class MemdApp(OrderedApp[Resumption]):
    """*env* stands in for the process's environment, and *clock* for the time. It ends with a session to resume."""

    TITLE = "memd"
    CSS_PATH = "memd.tcss"
    MODES: ClassVar[dict[str, str | Callable[[], Screen[Any]]]] = {name: partial(_tab, name) for name in keys.TABS}
    DEFAULT_MODE = keys.TABS[0]
    BINDINGS: ClassVar[list[BindingType]] = [*keys.ANYWHERE]
    ENABLE_COMMAND_PALETTE = False  # Its own lists the commands by name, and loses keys that are typed ahead.
    AUTO_FOCUS = None
    NOTIFICATION_TIMEOUT = 3

    def __init__(self, env: Mapping[str, str] | None = None, clock: Callable[[], datetime] = datetime.now) -> None:
        super().__init__()
        self.link = Link(Paths(env))
        self.status: Status | None = None
        self.names = Names(agents=[], projects=[], actors=[])
        self.unreviewed = 0
        self.away: str | None = None
        """Why the daemon cannot be reached."""
        self.connected = asyncio.Event()
        self.drafts: dict[str, Draft] = {}
        self.undo = Undo()
        self.counting = Job(self, self._count, lambda _: None, rest=1)
        self._clock, self._ticks, self._start_asked = clock, 0, asyncio.Event()
        for theme in (themes.DARK, themes.LIGHT):
            self.register_theme(theme)
        for name in [name for name, theme in self.available_themes.items() if theme.ansi]:
            self.unregister_theme(name)  # Their colours cannot be blended.
        chosen = themes.chosen(self.link.paths)
        self.theme = chosen if chosen in self.available_themes else themes.DARK.name

    @property
    def page(self) -> Page | None:
        """The tab or reader in view, also behind a dialog."""
        return next((each for each in reversed(self.screen_stack) if isinstance(each, Page)), None)

    def now(self) -> datetime:
        return self._clock().astimezone()

    def on_mount(self) -> None:
        self._start_asked.set()
        run_later(self, self._stay_connected, group="connection")
        self.set_interval(1, self._tick)
        if not self.is_headless:  # Leave the terminal in order, and the drafts printed.
            asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, self.exit)
        self.watch(self, "theme", partial(themes.save, self.link.paths), init=False)

    def say(self, text: str, severity: SeverityLevel = "information") -> None:
        self.call_later(self.clear_notifications)  # In turn, since the last one may not be shown yet.
        self.notify(plain(text), severity=severity, markup=False, timeout=None if severity == "information" else 8)

    def act(self, work: Callable[[], Awaitable[object]], *, hold: bool = True) -> None:
        """Do what a key asked for, and say why if memd refuses. Unless *hold* is off, the next key waits for it."""

        async def run() -> None:
            try:
                await work()
            except Away:
                self.say("memd is not running, so nothing was done. Ctrl+R starts it.", "error")
            except MemdError as error:
                self.say(str(error), "error")
            finally:
                done.set()

        done = asyncio.Event()
        run_later(self, run, group="actions")
        if hold:
            self.hold_keys(done.wait())

    async def revised(self, what: str, before: Memory | None, after: Memory, *, select: bool = False) -> None:
        """Report a change to a memory, which can then be undone."""
        self.undo.note(what, before, after)
        self.say(f"{what}: {_gist(after)}\nPress u to undo.")
        await self.show_change(after["id"] if select else None)

    async def show_change(self, memory: str | None = None) -> None:
        """Do not wait for the daemon's notice of the person's own change, since the next key acts on the result."""
        if page := self.page:
            await page.reloaded(memory)
        self.screen.refresh_bindings()

    def edit(self, draft: Draft) -> None:
        from memd_tui.screens.editor import Editor  # Its text area is slow to import.

        self.push_screen(Editor(draft))

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return {"reconnect": bool(self.away) and not self.connected.is_set(), "undo": bool(self.undo.steps)}.get(
            action, True
        )

    async def action_tab(self, name: str) -> None:
        if name != self.current_mode:
            await self.switch_mode(name)
        elif len(self.screen_stack) > 1:
            self.screen_stack[0].pop_until_active()

    async def go_to(self, tab: str, action: str) -> None:
        """Run an action of a tab itself, closing any reader that is over it."""
        await self.switch_mode(tab)
        while len(self.screen_stack) > 1:
            await self.pop_screen()
        await self.screen.run_action(action)

    async def action_search(self) -> None:
        await self.go_to("search", f"type({self.current_mode != 'search'})")

    def action_new(self) -> None:
        self.edit(self.page.blank_draft() if self.page else Draft())

    def action_undo(self) -> None:
        async def undo() -> None:
            step = self.undo.steps[-1]
            try:
                if step.before:
                    now = await self.link.call("memories.undo", id=step.memory, revision=step.revision, to=step.before)
                else:
                    now = await self.link.call(
                        "memories.update", id=step.memory, revision=step.revision, state="archived"
                    )
            except (Conflict, NotFound):
                self.undo.steps.remove(step)
                raise
            self.undo.undone(step, now)
            self.say(f"Undone ({step.what.lower()}): {_gist(now)}" if step.before else f"Archived: {_gist(now)}")
            await self.show_change(now["id"])

        self.act(undo)

    def action_light(self) -> None:
        self.theme = (themes.LIGHT if self.current_theme.dark else themes.DARK).name

    def action_reconnect(self) -> None:
        self._start_asked.set()

    def action_help(self) -> None:
        from memd_tui.screens.help import Help

        self.push_screen(Help())

    def action_palette(self) -> None:
        """Offer what applies to the selection, and then what works anywhere."""
        screen = self.screen
        offered = {
            binding.tooltip: (binding, node)
            for node, bindings in ((screen, cast(list[Binding], screen.BINDINGS)), (self, keys.ANYWHERE))
            for binding in bindings
            if binding.tooltip and binding not in keys.PANES and binding.action != "palette"
            if self._check_action_state(binding.action, node)
        }

        def run(name: str) -> None:
            self.act(partial(self.run_action, offered[name][0].action, offered[name][1]))

        notes = {name: keys.shown(binding) for name, (binding, _) in offered.items()}
        self.push_screen(Picker("Commands", {name: name for name in offered}, run, notes=notes))

    def action_themes(self) -> None:
        names = {name: name for name in sorted(self.available_themes, key=lambda name: not name.startswith("memd"))}
        self.push_screen(Picker("Theme", names, partial(setattr, self, "theme"), self.theme))

    async def _stay_connected(self) -> None:
        """A daemon that was stopped on purpose stays stopped until the person asks, and one that crashed does not."""
        restarted = -float(_RESTART_SECONDS)
        while True:
            crashed = self.link.has_crashed and time.monotonic() - restarted > _RESTART_SECONDS
            starting = crashed or self._start_asked.is_set()
            restarted = time.monotonic() if crashed else restarted
            self._start_asked.clear()
            try:
                if starting:
                    self._set_away(self.away and "Starting memd…")
                    await self.link.start()
                async for change in self.link.changes():
                    self._set_away(None)
                    self.connected.set()
                    self._changed(change)
            except MemdError as error:
                self.connected.clear()
                if starting or not self.away:
                    self._set_away(str(error))
            with suppress(TimeoutError):
                await asyncio.wait_for(self._start_asked.wait(), _RETRY_SECONDS)

    def _set_away(self, why: str | None) -> None:
        if why != self.away and self.screen_stack:  # There is no screen while the app is closing.
            self.away = why
            for banner in (each for screen in self.screen_stack for each in screen.query(Banner)):
                banner.show(why)
            self._show_status()
            self.screen.refresh_bindings()

    def _changed(self, change: Change) -> None:
        self.counting.repeat()
        if page := self.page:
            page.changed(change)

    def _tick(self) -> None:
        """Progress and problems are not changes to the store, so no notice tells of them."""
        self._ticks += 1
        busy = not self.status or any(self.status["pending"].values()) or self.status["model"]["state"] == "loading"
        busy = busy or bool(self.status and self.status["peers"] and self.current_mode == "status")
        if self.connected.is_set():
            self._set_away("Waiting for memd to answer…" if self.link.longest_wait > _SLOW_SECONDS else None)
        if self.connected.is_set() and (busy or not self._ticks % _IDLE_TICKS):
            self.counting.repeat()
        if not self._ticks % 60 and (page := self.page):
            page.age()

    async def _count(self) -> None:
        self.status = await self.link.call("status")
        self.names = await self.link.call("names")
        self.unreviewed = (await self.link.call("memories.list", reviewed=False, limit=1))["total"]
        self.unreviewed += self.status["suggested"] if self.status else 0
        self._show_status()

    def _show_status(self) -> None:
        if (page := self.page) and page.is_mounted:
            page.show_status()


def _gist(memory: Memory) -> str:
    return text if len(text := flat(memory["text"])) <= 60 else text[:59] + "…"
