"""The dialog that asks before something is forgotten (erased for good), which is the one change that has no undo."""

from collections.abc import Callable
from functools import partial
from typing import ClassVar, Literal

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.widgets import Button, Static

from memd.display.forgetting import shared_lines
from memd.display.text import pluralize
from memd.protocol import Forgotten
from memd_tui.draw.text import one_line
from memd_tui.jobs import Job
from memd_tui.screens.dialog import Dialog
from memd_tui.services import AppServices

_WARNING = "This cannot be undone. The agents' own transcripts and any exports stay as they are."
_REJECT_NOTE = "Rejecting it instead keeps it from agents, leaves the history alone, and can be undone."
_EXAMPLES_SHOWN = 4
_SESSIONS_NAMED = 3
_UNTIL_REPLACED_SECONDS = 600  # Long enough for "Forgetting…" to stay until the result replaces it.


class Forget(Dialog):
    """Counts what forgetting a memory, a message or a session would erase, and forgets it if the person confirms.

    Args:
        reject: Rejects the memory, and so leaves the history alone. If it is given, that is offered instead.
    """

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("tab,right,down", "app.focus_next", "Next button"),
        Binding("left,up", "app.focus_previous", show=False),
        Binding("minus", "reject", "Reject instead"),
    ]

    def __init__(
        self,
        target_type: Literal["memory", "message", "session"],
        target_id: str,
        reject: Callable[[], None] | None = None,
    ) -> None:
        super().__init__(f"Forget this {target_type}?")
        self._target_id = target_id
        self._params: dict[str, str] = {target_type: target_id}
        self._amount = Static("Counting what would go…", id="amount", markup=False)
        self._examples = Static(id="examples", markup=False)
        self._reject = reject
        self._instead = Button("Reject instead", compact=True, id="save")
        self._cancel = Button("Cancel", compact=True)
        self._confirm = Button("Forget", "error", compact=True, disabled=True, id="confirm")

    def compose_body(self) -> ComposeResult:
        """Put the count and the examples above the warning and the buttons."""
        yield self._amount
        yield self._examples
        yield Static(_WARNING, classes="note")
        buttons = [self._cancel, self._confirm]
        if self._reject:
            yield Static(_REJECT_NOTE, classes="note")
            buttons.insert(0, self._instead)
        yield Horizontal(*buttons, classes="buttons")

    def on_mount(self) -> None:
        """Start on Cancel, and fetch the count. Forget cannot be pressed until that has come."""
        self.set_focus(self._cancel)
        job = Job(self, self._show_preview, on_error=lambda error: self._amount.update(one_line(str(error))))
        job.restart()
        self.services.hold_keys(job.idle.wait())

    def on_button_pressed(self, event: Button.Pressed) -> None:
        """Close the dialog. If the button was Forget, forget in the background, since that can take a while."""
        if not self.is_active:
            return
        self.dismiss()
        if event.button is self._confirm:
            self.app.notify("Forgetting…", timeout=_UNTIL_REPLACED_SECONDS)
            self.services.perform(partial(self._forget, self.services), hold_keys=False)
        elif event.button is self._instead and self._reject:
            self._reject()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        """Tell Textual whether rejecting is offered."""
        return action != "reject" or bool(self._reject)

    def action_reject(self) -> None:
        """Reject the memory instead."""
        self._instead.press()

    async def _show_preview(self) -> None:
        preview: Forgotten = await self.services.client.call("forget", preview=True, **self._params)
        if "memory" in self._params and preview["messages"]:
            amount = f"the memory, and its statement in {pluralize(preview['messages'], 'message')}"
        else:
            amount = _describe_amount(preview)
        self._amount.update("\n".join([f"This erases {amount}.", *_describe_other_sessions(preview)]))
        self._examples.update("\n".join(map(one_line, preview["examples"][:_EXAMPLES_SHOWN])))
        self._confirm.disabled = False

    async def _forget(self, services: AppServices) -> None:
        forgotten: Forgotten = await services.client.call("forget", **self._params)
        services.drafts.pop(self._target_id, None)
        services.undo_stack.drop_changes_of(self._target_id)
        await services.reload_page()
        services.toast(" ".join([f"Forgot {_describe_amount(forgotten)}.", *_describe_other_sessions(forgotten)]))


def _describe_amount(forgotten: Forgotten) -> str:
    counts = {"memory": forgotten["memories"], "message": forgotten["messages"], "raw entry": forgotten["entries"]}
    return " and ".join(pluralize(count, noun) for noun, count in counts.items() if count) or "nothing"


def _describe_other_sessions(forgotten: Forgotten) -> list[str]:
    return [one_line(line) for line in shared_lines(forgotten, _SESSIONS_NAMED)]
