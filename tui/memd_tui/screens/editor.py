"""The dialog that writes or corrects a memory. The draft is kept if it is closed or saving fails.

A draft's `base` is the revision (version) of the memory that is being edited, or None for a new memory.
"""

from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import ClassVar, cast

from rich.text import Text
from textual import events
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Horizontal
from textual.widgets import Button, Label, Select, Static, TextArea

from memd.display.labels import other_actor
from memd.errors import Conflict, MemdError, NotFound
from memd.protocol import MAX_MEMORY_CHARS, Kind, Memory
from memd_tui import keys
from memd_tui.draw.text import clean_text, cut_from_start, one_line
from memd_tui.edits import Draft
from memd_tui.screens.dialog import Dialog
from memd_tui.screens.picker import ALL_PROJECTS, KIND_OPTIONS, project_options
from memd_tui.undo import Muted, Revised, Undoable

_PATH_COLUMNS = 32  # As many as the choice of a project has in a narrow terminal.
_CORRECTION_NOTE = "Agents get this memory in its place, and the original is muted."


class _MemoryTextArea(TextArea):
    def on_paste(self, event: events.Paste) -> None:
        event.text = clean_text(event.text.replace("\r\n", "\n").replace("\r", "\n"))


class Editor(Dialog):
    """Edits a memory's text, kind and project. It starts from *original*, or from an unsaved draft of that."""

    BINDINGS: ClassVar[list[BindingType]] = [*keys.EDITOR]

    def __init__(self, original: Draft) -> None:
        title = "Edit the memory" if original.base else "New memory"
        if original.corrects:
            title = "Correct the lesson" if original.corrects.get("lesson") else "Correct the command"
        if actor := other_actor(original.actor):
            title += f" about {actor}"
        super().__init__(title)
        start = self.services.drafts.get(original.key, original)
        self._original = original
        self._start = start
        self._is_saving = False
        self._is_finished = False
        self._text_area = _MemoryTextArea(
            start.text,
            soft_wrap=True,
            compact=True,
            highlight_cursor_line=False,
            placeholder="What should every agent know?",
        )
        self._text_area.cursor_blink = False
        projects = list(self.services.names["projects"])
        if start.project:
            projects.append(start.project)
        self._kind = _make_select(KIND_OPTIONS, start.kind, id="kind")
        labels = {project: cut_from_start(label, _PATH_COLUMNS) for project, label in project_options(projects).items()}
        self._project = _make_select(labels, start.project or ALL_PROJECTS, id="project")
        note = _CORRECTION_NOTE if original.corrects else ""
        self._note = Static(note if start is original else "Your unsaved draft is back.", classes="note", markup=False)

    @property
    def draft(self) -> Draft:
        """What the dialog holds at the moment."""
        kind = cast(Kind, self._kind.value)
        project = cast(str, self._project.value) or None
        return replace(self._start, text=self._text_area.text, kind=kind, project=project)

    def compose_body(self) -> ComposeResult:
        """Put the text above the choices, a note and the buttons."""
        yield self._text_area
        yield Horizontal(Label("Kind"), self._kind, Label("Holds in"), self._project, id="choices")
        yield self._note
        yield Horizontal(
            Button("Discard", compact=True), Button("Save", "primary", compact=True, id="save"), classes="buttons"
        )

    def on_mount(self) -> None:
        """Start at the end of the text."""
        self._text_area.move_cursor(self._text_area.document.end)
        self.set_focus(self._text_area)

    def on_text_area_changed(self) -> None:
        """Keep the draft up to date, in case the app is closed."""
        self._keep_draft()

    def on_select_changed(self) -> None:
        """Keep the draft up to date, in case the app is closed."""
        self._keep_draft()

    def on_button_pressed(self, event: Button.Pressed) -> None:
        """Save or discard the draft."""
        if event.button.id == "save":
            self.action_save()
        else:
            self._drop_draft_and_close()

    def action_close(self) -> None:
        """Close the dialog, and keep any changes as a draft."""
        if self._keep_draft() and not self._is_saving:
            self.services.toast("Not saved. The draft is kept for when you open it again.")
        super().action_close()

    def action_save(self) -> None:
        """Save the memory and close the dialog, or say why it cannot be saved."""
        draft = self.draft
        excess = len(draft.text) - MAX_MEMORY_CHARS
        if not draft.text.strip():
            self._show_error("Write something first, or press Esc.")
        elif excess > 0:
            self._show_error(f"A memory holds at most {MAX_MEMORY_CHARS:,} characters, and this has {excess:,} more.")
        elif not self._is_saving:
            self._set_saving(True)
            self._note.remove_class("-error").update("Saving…")
            self.services.perform(partial(self._save, draft))

    async def _save(self, draft: Draft) -> None:
        services = self.services
        try:
            await services.client.start_daemon()
            before: Memory | None = draft.base
            if draft.base:
                after = await self._update_memory(draft, draft.base)
            else:
                before, after = await self._add_memory(draft)
            changes: list[Undoable] = [Revised.between(before, after)]
            if draft.corrects:
                with suppress(NotFound):  # It has lapsed or been muted meanwhile, and so is not told anyway.
                    changes.append(Muted((await services.client.call("mutes.add", **draft.corrects))["id"]))
        except Conflict:
            self._drop_draft_and_close()
            warning = "It was changed while you were editing. Both versions are kept: choose one with + or -."
            services.toast(warning, "warning")
            await services.reload_page(draft.key)
        except NotFound:
            self._set_saving(False)
            self._start = replace(self._start, base=None, message=None)
            self._show_error("What this was made from is gone. Ctrl+S saves your text as a new memory.")
        except MemdError as error:
            self._set_saving(False)
            self._show_error(f"Not saved: {error} Your text is kept.")
        else:
            self._drop_draft_and_close()
            verb = "Corrected" if draft.corrects else "Saved"
            is_new_row = not draft.base and not draft.corrects  # After an edit, the selection stays where it is.
            await services.report_changes(
                verb, after["text"], changes, select_memory=after["id"] if is_new_row else None
            )

    async def _update_memory(self, draft: Draft, base: Memory) -> Memory:
        fields = {"text": draft.text, "kind": draft.kind, "project": draft.project}
        changed = {name: value for name, value in fields.items() if value != base.get(name)}
        client = self.services.client
        if not changed and base["state"] == "suggested":  # Any edit keeps a suggestion, and so does saving it as it is.
            changed["state"] = "active"
        updated: Memory = await client.call("memories.update", id=base["id"], revision=base["revision"], **changed)
        return updated

    async def _add_memory(self, draft: Draft) -> tuple[Memory | None, Memory]:
        """Return the memory before and after. It may have been there: a text can repeat or update a known one."""
        client = self.services.client
        began = datetime.now().astimezone()
        evidence = [draft.message] if draft.message else []
        memory = await client.call(
            "memories.add",
            text=draft.text,
            kind=draft.kind,
            project=draft.project,
            actor=draft.actor,
            evidence=evidence,
            distinct=bool(draft.corrects),  # Two corrections may differ in little but their commands.
        )
        if datetime.fromisoformat(memory["time"]) < began:  # It was known already, and nothing has changed.
            return memory, memory
        earlier = (await client.call("memories.history", id=memory["id"]))["revisions"][:-1]
        before = earlier[-1] if earlier else None
        return before, memory

    def _set_saving(self, is_saving: bool) -> None:
        self._is_saving = is_saving
        self._text_area.read_only = is_saving

    def _keep_draft(self) -> bool:
        """Store the draft in the app if it holds any change, and return whether it does."""
        if self._is_finished:
            return False
        draft = self.draft
        if draft.text.strip() and draft != self._original:
            self.services.drafts[self._original.key] = draft
            return True
        self.services.drafts.pop(self._original.key, None)
        return False

    def _drop_draft_and_close(self) -> None:
        self._is_finished = True
        self.services.drafts.pop(self._original.key, None)
        super().action_close()

    def _show_error(self, text: str) -> None:
        if self.is_active:
            self._note.add_class("-error").update(one_line(text))
        else:
            self.services.toast(text, "error")


def _make_select(options: dict[str, str], value: str, *, id: str) -> Select[str]:
    choices = [(Text(one_line(label), no_wrap=True, overflow="ellipsis"), option) for option, label in options.items()]
    return Select(choices, value=value, allow_blank=False, compact=True, id=id)
