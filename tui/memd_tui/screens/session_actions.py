"""The keys that act on the selected message or session, for the pages that show a transcript.

A session is one conversation with an agent (an AI tool), and a *subagent* is an agent that another one started.
`target` is the selected row or message. To *forget* is to erase for good.
"""

import os
import re
import shutil
from collections.abc import Callable
from functools import partial

from rich.text import Text

from memd.display.labels import short_id
from memd.errors import NotFound
from memd.protocol import MAX_MEMORY_CHARS, Hit, Message, Resumption, Session
from memd_tui.draw.messages import is_foldable
from memd_tui.draw.text import one_line
from memd_tui.edits import Draft
from memd_tui.jobs import Job
from memd_tui.screens.forget import Forget
from memd_tui.screens.memory_actions import MemoryActions
from memd_tui.screens.picker import Picker
from memd_tui.screens.transcript_loader import TranscriptLoader
from memd_tui.services import OpenOutline, OpenSession
from memd_tui.widgets.pager import Pager
from memd_tui.widgets.transcript import Transcript


class SessionActions(MemoryActions):
    """A page with a `transcript`, which its `loader` fills, and with the keys of `keys.SELECTED` and `keys.SESSION`.

    Each `can_<name>` says when `action_<name>` applies.
    """

    def __init__(self) -> None:
        super().__init__()
        self.transcript = Transcript(id="transcript", classes="pane")
        self.loader = TranscriptLoader(self.services.client, self.transcript)
        self._paging_job = Job(self, self.loader.fetch_near_view, repeat_delay=0)

    @property
    def target_session_id(self) -> str | None:
        """The id of the session that the keys act on: the selected one, or that of the selected message."""
        if self.transcript.has_focus and self.transcript.session:
            return self.transcript.session["id"]
        target = self.target
        if target.session:
            return target.session["id"]
        record = target.message or target.episode
        return record["session"] if record else None

    def open_reader(
        self, session_id: str, message_id: str | None = None, highlights: re.Pattern[str] | None = None
    ) -> None:
        """Have the app open a session on the whole screen: at a message, or else at its end."""
        self.app.post_message(OpenSession(session_id, message_id, highlights))

    def on_pager_moved(self, event: Pager.Moved) -> None:
        """Update the key hints. If it was the transcript that moved, label it anew and fetch what comes into view."""
        if event.pager is self.transcript:
            self._label_transcript()
            if self.transcript.find_missing() is not None:
                self._paging_job.repeat()
        self.refresh_bindings()

    def on_pager_clicked(self, event: Pager.Clicked) -> None:
        """Fold or unfold a message that is clicked."""
        if event.pager is self.transcript and self.can_fold() and not event.is_double:
            self.action_fold()

    def can_fold(self) -> bool:
        """Return whether the focus is on a message that can be folded."""
        if not self.transcript.has_focus:
            return False
        message = self.transcript.selected_message
        return message is not None and is_foldable(message)

    def action_fold(self) -> None:
        """Fold or unfold the selected message."""
        self.transcript.toggle_fold()

    def can_remember(self) -> bool:
        """Return whether a message is selected."""
        return bool(self.target.message)

    def action_remember(self) -> None:
        """Open the editor on a new memory that starts as the selected message's text."""

        def edit(message: Message, session: Session) -> None:
            text = message["text"][:MAX_MEMORY_CHARS]
            draft = Draft(text, project=session["project"], actor=session["actor"], message=message["id"])
            self.services.open_editor(draft)

        self._use_whole_message(edit)

    def can_copy(self) -> bool:
        """Return whether something with a text is selected."""
        target = self.target
        return bool(target.memory or target.message or target.command or target.lesson)

    def action_copy(self) -> None:
        """Copy the text of the selected memory, message or command. Of a lesson, copy the command that worked."""
        if memory := self.target.memory:
            self.copy_text(memory["text"], "the memory")
        elif command := self.target.command:
            self.copy_text(command["command"], "the command")
        elif lesson := self.target.lesson:
            self.copy_text(lesson["worked"], "the command")
        else:
            self._use_whole_message(lambda message, _: self.copy_text(message["text"], "the message"))

    def can_forget(self) -> bool:
        """Return whether a memory, a message or a session is selected. Marked rows are never forgotten in bulk."""
        return not self.marked_rows and (bool(self.target.memory) or self.can_resume())

    def action_forget(self) -> None:
        """Ask whether to forget the selected memory, message or session."""
        if memory := self.target.memory:
            self.app.push_screen(Forget("memory", memory["id"], self.reject_instead(memory)))
        elif message := self.target.message:
            self.app.push_screen(Forget("message", message["id"]))
        else:
            self.action_forget_session()

    def can_resume(self) -> bool:
        """Return whether a session, or a message or an episode of one, is selected."""
        return bool(self.target_session_id)

    can_outline = can_resume
    can_handoff = can_resume
    can_forget_session = can_resume
    can_injected = can_resume

    def action_outline(self) -> None:
        """Have the app open the session's outline."""
        assert self.target_session_id
        self.app.post_message(OpenOutline(self.target_session_id))

    def action_resume(self) -> None:
        """End the app with the command that resumes the session in its agent, or say why that would not work."""
        session_id = self.target_session_id

        async def resume() -> None:
            resumption: Resumption = await self.services.client.call("sessions.resume", id=session_id)
            if obstacle := _find_obstacle(resumption):
                raise NotFound(f"{obstacle} Y copies a handoff for any agent.")
            self.app.exit(resumption)

        self.services.perform(resume)

    def action_handoff(self) -> None:
        """Copy the session's handoff: a summary from which any agent can carry it on."""
        session_id = self.target_session_id

        async def copy() -> None:
            handoff = await self.services.client.call("handoff", session=session_id)
            self.copy_text(handoff["text"], "the handoff")

        self.services.perform(copy)

    def action_forget_session(self) -> None:
        """Ask whether to forget the whole session."""
        assert self.target_session_id
        self.app.push_screen(Forget("session", self.target_session_id))

    async def action_injected(self) -> None:
        """Go to the Injected tab, filtered to what memd has given this session."""
        session_id = short_id(self.target_session_id or "")
        await self.services.go_to("injected", f"set_only_filter('session', {session_id!r})")

    def can_subagents(self) -> bool:
        """Return whether the selected session is in the transcript, and has subagents or a parent."""
        session = self.transcript.session
        if not session or session["id"] != self.target_session_id:
            return False
        return bool(self.transcript.subagents or session["parent"])

    def action_subagents(self) -> None:
        """Open the session's parent or one of its subagents. If there are several, the person chooses."""
        session = self.transcript.session
        assert session
        options = {session["parent"]: "↑ The parent session"} if session["parent"] else {}
        for subagent in self.transcript.subagents:
            options[subagent["id"]] = subagent["title"] or subagent["native_id"]
        if len(options) == 1:
            (only_id,) = options
            self.open_reader(only_id)
        else:
            self.app.push_screen(Picker("Subagents", options, self.open_reader, current=self._next_subagent_id()))

    def _next_subagent_id(self) -> str | None:
        """Return the first subagent that began at or after the selected message."""
        message = self.transcript.selected_message
        for subagent in self.transcript.subagents:
            if message and subagent["started"] >= message["time"]:
                return subagent["id"]
        return None

    def _label_transcript(self) -> None:
        transcript = self.transcript
        if not transcript.session:
            transcript.border_title = None
            transcript.border_subtitle = None
            return
        position = f"{(transcript.cursor or 0) + 1:,}/{len(transcript.messages):,}"
        transcript.border_title = Text(one_line(transcript.session["title"]))
        transcript.border_subtitle = f"following · {position}" if transcript.is_following else position

    def _use_whole_message(self, use: Callable[[Message, Session], None]) -> None:
        """Fetch the selected message, of which a search's row holds only a snippet, and call *use* with it."""

        async def fetch(selected: Message | Hit) -> None:
            client = self.services.client
            page = await client.call("sessions.get", id=selected["session"], around=selected["id"], limit=1)
            use(page["messages"][0], page["session"])

        if selected := self.target.message:
            self.services.perform(partial(fetch, selected))


def _find_obstacle(resumption: Resumption) -> str | None:
    """Return why a session cannot be resumed on this machine, or None if it can."""
    program = resumption["command"][0]
    if not resumption["session"]["transcript"]:
        return f"Its transcript is gone, so {program} cannot resume it."
    if resumption["cwd"] and not os.path.isdir(resumption["cwd"]):
        return f"It ran in {resumption['cwd']}, which is not here."
    if not shutil.which(program):
        return f"{program} is not on PATH."
    return None
