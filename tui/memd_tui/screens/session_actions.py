"""The keys that act on the selected message or session, and the fetching of a session's pages."""

import os
import re
import shutil
from collections.abc import Callable

from rich.text import Text

from memd.display.labels import SHORT_ID
from memd.errors import NotFound
from memd.protocol import MAX_MEMORY_CHARS, MAX_RESULTS, Hit, Message, MessagePage, Resumption, Session
from memd_tui.draw import messages
from memd_tui.draw.pen import flat
from memd_tui.edits import Draft
from memd_tui.jobs import Job
from memd_tui.screens.forget import Forget
from memd_tui.screens.page import Page
from memd_tui.screens.picker import Picker
from memd_tui.widgets.pager import Pager
from memd_tui.widgets.transcript import Transcript

PAGE = 80


class SessionActions(Page):
    def __init__(self) -> None:
        super().__init__()
        self.transcript = Transcript(id="transcript", classes="pane")
        self.paging = Job(self, self._fetch_missing, lambda _: None, rest=0)

    @property
    def session_id(self) -> str | None:
        subject = self.subject
        if self.transcript.has_focus and self.transcript.session:
            return self.transcript.session["id"]
        return subject.session["id"] if subject.session else subject.message["session"] if subject.message else None

    def read(self, session: str, at: str | None = None, marks: re.Pattern[str] | None = None) -> None:
        from memd_tui.screens.reader import Reader  # It is one of these itself.

        self.app.push_screen(Reader(session, at, marks))

    async def open_session(
        self, session: str, at: str | None, marks: re.Pattern[str] | None, limit: int = PAGE
    ) -> None:
        self.transcript.open(await self._page(session, at, -limit, limit), await self._subagents(session), at, marks)

    async def renew_session(self) -> None:
        if session := self.transcript.session:
            selected, follow = self.transcript.message, self.transcript.is_following
            start = -PAGE if follow else max(0, (self.transcript.cursor or 0) - PAGE // 2)
            page = await self._page(session["id"], selected["id"] if selected and not follow else None, start, PAGE)
            subagents = await self._subagents(session["id"])
            if self.transcript.session is session:
                self.transcript.renew(page, subagents, follow=follow and self.transcript.is_following)

    async def fetch_all(self) -> None:
        while (session := self.transcript.session) and None in self.transcript.messages:
            if not await self._fetch(session, self.transcript.messages.index(None), MAX_RESULTS):
                return

    def on_pager_moved(self, event: Pager.Moved) -> None:
        transcript = self.transcript
        if event.pager is transcript:
            session, count = transcript.session, len(transcript.messages)
            following = "following · " if transcript.is_following else ""
            transcript.border_title = Text(flat(session["title"])) if session else None
            transcript.border_subtitle = f"{following}{(transcript.cursor or 0) + 1:,}/{count:,}" if session else None
            if transcript.missing() is not None:
                self.paging.repeat()
        self.refresh_bindings()

    def on_pager_clicked(self, event: Pager.Clicked) -> None:
        if event.pager is self.transcript and self.can_fold() and not event.again:
            self.action_fold()

    def can_fold(self) -> bool:
        return self.transcript.has_focus and bool(
            (message := self.transcript.message) and messages.is_foldable(message)
        )

    def action_fold(self) -> None:
        self.transcript.toggle()

    def can_remember(self) -> bool:
        return bool(self.subject.message)

    def action_remember(self) -> None:
        def edit(message: Message, session: Session) -> None:
            text = message["text"][:MAX_MEMORY_CHARS]
            self.memd.edit(Draft(text, project=session["project"], actor=session["actor"], message=message["id"]))

        self._with_whole(edit)

    def can_copy(self) -> bool:
        return bool(self.subject.memory or self.subject.message)

    def action_copy(self) -> None:
        if memory := self.subject.memory:
            self.copy(memory["text"], "the memory")
        else:
            self._with_whole(lambda message, _: self.copy(message["text"], "the message"))

    def can_forget(self) -> bool:
        return self.can_copy() or self.can_resume()

    def action_forget(self) -> None:
        if memory := self.subject.memory:
            self.app.push_screen(Forget("memory", memory["id"]))
        elif message := self.subject.message:
            self.app.push_screen(Forget("message", message["id"]))
        else:
            self.action_forget_session()

    def can_resume(self) -> bool:
        return bool(self.session_id)

    can_handoff = can_forget_session = can_injected = can_resume

    async def action_injected(self) -> None:
        session = self.session_id or ""
        await self.memd.go_to("injected", f"only('session', {session[:SHORT_ID]!r})")

    def action_forget_session(self) -> None:
        assert self.session_id
        self.app.push_screen(Forget("session", self.session_id))

    def action_handoff(self) -> None:
        async def copy() -> None:
            self.copy((await self.memd.link.call("handoff", session=session))["text"], "the handoff")

        session = self.session_id
        self.memd.act(copy)

    def action_resume(self) -> None:
        async def resume() -> None:
            found: Resumption = await self.memd.link.call("sessions.resume", id=session)
            program, instead = found["command"][0], "Y copies a handoff for any agent."
            if not found["session"]["transcript"]:
                raise NotFound(f"Its transcript is gone, so {program} cannot resume it. {instead}")
            if found["cwd"] and not os.path.isdir(found["cwd"]):
                raise NotFound(f"It ran in {found['cwd']}, which is not here. {instead}")
            if not shutil.which(program):
                raise NotFound(f"{program} is not on PATH. {instead}")
            self.app.exit(found)

        session = self.session_id
        self.memd.act(resume)

    def can_subagents(self) -> bool:
        shown = self.transcript.session
        return bool(shown and shown["id"] == self.session_id and (self.transcript.subagents or shown["parent"]))

    def action_subagents(self) -> None:
        shown, message = self.transcript.session, self.transcript.message
        assert shown
        options = {shown["parent"]: "↑ The parent session"} if shown["parent"] else {}
        options |= {each["id"]: each["title"] or each["native_id"] for each in self.transcript.subagents}
        later = [each["id"] for each in self.transcript.subagents if message and each["started"] >= message["time"]]
        if len(options) == 1:
            self.read(next(iter(options)))
        else:
            self.app.push_screen(Picker("Subagents", options, self.read, next(iter(later), None)))

    def _with_whole(self, then: Callable[[Message, Session], None]) -> None:
        """A hit holds only a snippet."""

        async def fetch(said: Message | Hit) -> None:
            page = await self.memd.link.call("sessions.get", id=said["session"], around=said["id"], limit=1)
            then(page["messages"][0], page["session"])

        if selected := self.subject.message:
            self.memd.act(lambda: fetch(selected))

    async def _page(self, session: str, around: str | None, start: int, limit: int) -> MessagePage:
        try:
            page: MessagePage = await self.memd.link.call(
                "sessions.get", id=session, around=around, start=start, limit=limit
            )
        except NotFound:
            if not around:
                raise
            return await self._page(session, None, start, limit)  # The message has been forgotten.
        return page

    async def _subagents(self, session: str) -> list[Session]:
        found: list[Session] = (await self.memd.link.call("sessions.list", parent=session, limit=MAX_RESULTS))[
            "sessions"
        ]
        return found

    async def _fetch_missing(self) -> None:
        tried = None
        while (session := self.transcript.session) and (index := self.transcript.missing()) is not None:
            upward = index < (self.transcript.cursor or 0) and index != tried  # A page of huge messages ends early.
            if not await self._fetch(session, max(0, index - PAGE + 1) if upward else index, PAGE):
                return
            tried = index

    async def _fetch(self, session: Session, start: int, limit: int) -> bool:
        page = await self._page(session["id"], None, start, limit)
        if self.transcript.session is session:
            self.transcript.add(page)
        return bool(page["messages"])
