"""Ask before forgetting, since that alone cannot be undone."""

from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.widgets import Button, Static

from memd.display.forgetting import shared_lines
from memd.display.text import pluralize
from memd.errors import MemdError
from memd.protocol import Forgotten
from memd_tui.draw.pen import flat
from memd_tui.jobs import Job
from memd_tui.screens.dialog import Dialog

_REMAINS = "This cannot be undone. The agents' own transcripts and any exports stay as they are."
_EXAMPLES = 4
_SESSIONS = 3


class Forget(Dialog):
    """*what* is `memory`, `message` or `session`."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("tab,right,down", "app.focus_next", "Next button"),
        Binding("left,up", "app.focus_previous", show=False),
    ]

    def __init__(self, what: str, id: str) -> None:
        super().__init__(f"Forget this {what}?")
        self._target = {what: id}
        self._amount = Static("Counting what would go…", id="amount", markup=False)
        self._examples = Static(id="examples", markup=False)
        self._cancel = Button("Cancel", compact=True)
        self._confirm = Button("Forget", "error", compact=True, disabled=True, id="confirm")

    def body(self) -> ComposeResult:
        yield self._amount
        yield self._examples
        yield Static(_REMAINS, classes="note")
        yield Horizontal(self._cancel, self._confirm, classes="buttons")

    def on_mount(self) -> None:
        self.set_focus(self._cancel)
        counting = Job(self, self._count, self._failed)
        counting.start()
        self.memd.hold_keys(counting.idle.wait())

    def on_button_pressed(self, event: Button.Pressed) -> None:
        async def forget() -> None:
            app.notify("Forgetting…", timeout=600)
            gone: Forgotten = await app.link.call("forget", **target)
            for id in target.values():
                app.drafts.pop(id, None)
                app.undo.steps = [step for step in app.undo.steps if step.memory != id]
            await app.show_change()
            app.say(" ".join([f"Forgot {_amount(gone)}.", *map(flat, shared_lines(gone, _SESSIONS))]))

        app, target = self.memd, self._target
        if self.is_active:
            self.dismiss()
            if event.button is self._confirm:
                app.act(forget, hold=False)

    async def _count(self) -> None:
        found: Forgotten = await self.memd.link.call("forget", preview=True, **self._target)
        cut = "memory" in self._target and found["messages"]
        gone = f"the memory, and its statement in {pluralize(found['messages'], 'message')}" if cut else _amount(found)
        self._amount.update("\n".join([f"This erases {gone}.", *map(flat, shared_lines(found, _SESSIONS))]))
        self._examples.update("\n".join(map(flat, found["examples"][:_EXAMPLES])))
        self._confirm.disabled = False

    def _failed(self, error: MemdError) -> None:
        self._amount.update(flat(str(error)))


def _amount(found: Forgotten) -> str:
    counts = ((found["memories"], "memory"), (found["messages"], "message"), (found["entries"], "raw entry"))
    return " and ".join(pluralize(*each) for each in counts if each[0]) or "nothing"
