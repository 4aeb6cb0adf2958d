"""Write or correct a memory. Whatever happens to the dialog or the daemon, the draft is kept until it is saved."""

from dataclasses import replace
from datetime import datetime
from typing import Any, ClassVar, get_args

from rich.text import Text
from textual import events
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Horizontal
from textual.widgets import Button, Label, Select, Static, TextArea

from memd.errors import Conflict, MemdError, NotFound
from memd.protocol import MAX_MEMORY_CHARS, Kind, Memory
from memd_tui import keys
from memd_tui.draw.pen import flat, plain
from memd_tui.edits import Draft
from memd_tui.screens.dialog import Dialog
from memd_tui.screens.picker import EVERYWHERE, project_options


class _Area(TextArea):
    def on_paste(self, event: events.Paste) -> None:
        event.text = plain(event.text.replace("\r\n", "\n").replace("\r", "\n"))


class Editor(Dialog):
    BINDINGS: ClassVar[list[BindingType]] = [*keys.EDITOR]

    def __init__(self, fresh: Draft) -> None:
        who = "" if fresh.actor == "owner" else f" about {fresh.actor}"
        super().__init__(("Edit the memory" if fresh.base else "New memory") + who)
        self._fresh, self._start = fresh, self.memd.drafts.get(fresh.key, fresh)
        self._saving = self._finished = False
        start = self._start
        self._area = _Area(
            start.text,
            soft_wrap=True,
            compact=True,
            highlight_cursor_line=False,
            placeholder="What should every agent know?",
        )
        self._area.cursor_blink = False
        projects = project_options([*self.memd.names["projects"], *filter(None, [start.project])])
        self._kind = _select({kind: kind.replace("_", " ") for kind in get_args(Kind)}, start.kind, "kind")
        self._project = _select(projects, start.project or EVERYWHERE, "project")
        self._note = Static("" if start is fresh else "Your unsaved draft is back.", classes="note", markup=False)

    @property
    def draft(self) -> Draft:
        chosen: dict[str, Any] = {"kind": self._kind.value, "project": self._project.value or None}
        return replace(self._start, text=self._area.text, **chosen)

    def body(self) -> ComposeResult:
        yield self._area
        yield Horizontal(Label("Kind"), self._kind, Label("Holds in"), self._project, id="choices")
        yield self._note
        yield Horizontal(
            Button("Discard", compact=True), Button("Save", "primary", compact=True, id="save"), classes="buttons"
        )

    def on_mount(self) -> None:
        self._area.move_cursor(self._area.document.end)
        self.set_focus(self._area)

    def on_text_area_changed(self) -> None:
        self._keep_draft()

    on_select_changed = on_text_area_changed

    def on_button_pressed(self, event: Button.Pressed) -> None:
        self.action_save() if event.button.id == "save" else self._finish()

    def action_close(self) -> None:
        if self._keep_draft() and not self._saving:
            self.memd.say("Not saved. The draft is kept for when you open it again.")
        super().action_close()

    def action_save(self) -> None:
        draft = self.draft
        if not draft.text.strip():
            self._complain("Write something first, or press Esc.")
        elif (over := len(draft.text) - MAX_MEMORY_CHARS) > 0:
            self._complain(f"A memory holds at most {MAX_MEMORY_CHARS:,} characters, and this has {over:,} more.")
        elif not self._saving:
            self._saving = self._area.read_only = True
            self._note.remove_class("-error").update("Saving…")
            self.memd.act(lambda: self._save(draft))

    async def _save(self, draft: Draft) -> None:
        app = self.memd
        try:
            await app.link.start()
            before, after = await (self._update(draft, draft.base) if draft.base else self._add(draft))
        except Conflict:
            self._finish()
            app.say("It was changed while you were editing. Both versions are kept: choose one with + or -.", "warning")
            await app.show_change(draft.key)
        except MemdError as error:
            self._saving = self._area.read_only = False
            if isinstance(error, NotFound):
                self._start = replace(self._start, base=None, message=None)
                self._complain("What this was made from is gone. Ctrl+S saves your text as a new memory.")
            else:
                self._complain(f"Not saved: {error} Your text is kept.")
        else:
            self._finish()
            await app.revised("Saved", before, after, select=True)

    async def _update(self, draft: Draft, base: Memory) -> tuple[Memory, Memory]:
        fields = {"text": draft.text, "kind": draft.kind, "project": draft.project}
        changed = {name: value for name, value in fields.items() if value != base.get(name)}
        return base, await self.memd.link.call("memories.update", id=base["id"], revision=base["revision"], **changed)

    async def _add(self, draft: Draft) -> tuple[Memory | None, Memory]:
        """Return also what it was before, since a text that is known, or updates one that is, makes no new memory."""
        began, call = datetime.now().astimezone(), self.memd.link.call
        scope = {"kind": draft.kind, "project": draft.project, "actor": draft.actor}
        memory = await call("memories.add", text=draft.text, evidence=[*filter(None, [draft.message])], **scope)
        if datetime.fromisoformat(memory["time"]) < began:
            return memory, memory
        earlier = (await call("memories.history", id=memory["id"]))["revisions"][:-1]
        return earlier[-1] if earlier else None, memory

    def _keep_draft(self) -> bool:
        if self._finished:
            return False
        draft = self.draft
        if changed := bool(draft.text.strip()) and draft != self._fresh:
            self.memd.drafts[self._fresh.key] = draft
        else:
            self.memd.drafts.pop(self._fresh.key, None)
        return changed

    def _finish(self) -> None:
        self._finished = True
        self.memd.drafts.pop(self._fresh.key, None)
        super().action_close()

    def _complain(self, text: str) -> None:
        if self.is_active:
            self._note.add_class("-error").update(flat(text))
        else:
            self.memd.say(text, "error")


def _select(options: dict[str, str], value: str, id: str) -> Select[str]:
    labelled = [(Text(flat(label), no_wrap=True, overflow="ellipsis"), each) for each, label in options.items()]
    return Select(labelled, value=value, allow_blank=False, compact=True, id=id)
