"""The screen that shows the memories which await review one by one, each beside its evidence.

No agent gets a *suggestion* until it is kept. Agents already get a *new* memory. The *evidence* is the messages that
a memory came from.
"""

from contextlib import suppress
from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Container

from memd.display.labels import project_name
from memd.display.text import pluralize
from memd.errors import NotFound
from memd.protocol import MAX_RESULTS, Memory, Message, Sourced
from memd_tui import keys
from memd_tui.async_client import DaemonUnreachable
from memd_tui.draw.blocks import NO_BLOCK, Block, empty_state, paragraph
from memd_tui.draw.renderer import Renderer
from memd_tui.draw.review import Scene, card_blocks, evidence_blocks
from memd_tui.draw.text import highlight_pattern
from memd_tui.row_order import in_earlier_order
from memd_tui.screens.forget import Forget
from memd_tui.screens.memory_actions import MemoryActions
from memd_tui.screens.page import UNREACHABLE_NOTE
from memd_tui.services import OpenSession
from memd_tui.widgets.pager import Pager

_MIN_WIDTH_SIDE_BY_SIDE = 100
_SCENES_SHOWN = 3
_MESSAGES_AROUND = 21  # Tool calls may stand between a prompt and the replies around it.


class Review(MemoryActions):
    """Shows the suggestions, and then the new memories. Whatever key changes one also settles it, and the next comes.

    Args:
        project: Only what would hold in this project is shown, or with None all.
        actor: Only this person's memories are shown, or with None everyone's.
    """

    BINDINGS: ClassVar[list[BindingType]] = [*keys.REVIEW_DECISIONS, *keys.REVIEW, keys.BACK]

    def __init__(self, project: str | None, actor: str | None) -> None:
        super().__init__()
        self._scope = {"project": project, "actor": actor}
        self._card = Pager(id="card", classes="pane")
        self._card.can_focus = False
        self._evidence = Pager(id="evidence", classes="pane")
        self._queue: list[Memory] = []
        self._shown: Memory | None = None
        self._scenes: list[Scene] = []
        self._wanted_id: str | None = None
        """The memory that the next load is to show, if it still awaits review."""

    @property
    def target(self) -> Block:
        """The memory that is shown."""
        return Block(NO_BLOCK.draw, "memory", memory=self._shown) if self._shown else NO_BLOCK

    def compose_body(self) -> ComposeResult:
        """Put the memory beside its evidence, or in a narrow terminal above it."""
        yield Container(self._card, self._evidence, id="review")

    def on_mount(self) -> None:
        """Start in the evidence, so that the arrows scroll it."""
        self._card.border_title = "Review"
        self._card.show([paragraph(UNREACHABLE_NOTE if self.services.subscription.outage else "")])
        self._evidence.border_title = "Evidence"
        self._evidence.display = False
        self.set_class(self._is_narrow, "-narrow")

    def on_resize(self) -> None:
        """Switch between the panes' two layouts."""
        self.set_class(self._is_narrow, "-narrow")
        if self._shown:
            self._show_card()

    async def load(self) -> None:
        """Fetch the memories. The shown one stays, and if it has been settled, the next one comes."""
        queue = await self._fetch(state="suggested") + await self._fetch(reviewed=False)
        memory = self._next_to_show(queue)
        scenes = await self._fetch_scenes(memory) if memory else []
        is_same = bool(memory and self._shown and memory["id"] == self._shown["id"])
        self._queue = queue
        self._shown = memory
        self._scenes = scenes
        self._wanted_id = None
        self._show_card()
        self._evidence.display = bool(memory)
        if memory:
            self._evidence.show(evidence_blocks(memory, scenes), keep_place=is_same)
            self.set_focus(self._evidence)

    async def reload(self, select_memory: str | None = None) -> None:
        """Return once the page is up to date, showing the memory with the given id if that awaits review."""
        self._wanted_id = select_memory
        await super().reload()

    def draw_summary(self, renderer: Renderer) -> Text:
        """Count what is left."""
        suggestions = sum(memory["state"] == "suggested" for memory in self._queue)
        new = len(self._queue) - suggestions
        project = self._scope["project"]
        return renderer.join(
            pluralize(suggestions, "suggestion") if suggestions else None,
            f"{new:,} new" if new else None,
            project and project_name(project),
        )

    def can_skip(self, direction: int) -> bool:
        """Return whether there is a memory after (1) or before (-1) the shown one."""
        return self._shown is not None and 0 <= self._queue.index(self._shown) + direction < len(self._queue)

    def action_skip(self, direction: int) -> None:
        """Show the next (1) or the previous (-1) memory, and leave this one as it is."""
        wanted = self._queue[self._queue.index(self.memory) + direction]

        async def show() -> None:
            if not self.services.subscription.is_connected:
                raise DaemonUnreachable("memd is not running.")
            await self.reload(wanted["id"])

        self.services.perform(show)

    def can_source(self) -> bool:
        """Return whether the memory cites a stored message."""
        return bool(self._scenes)

    def action_source(self) -> None:
        """Open the last message that the memory cites, in its session."""
        cited = self._scenes[0].cited
        self.app.post_message(OpenSession(cited["session"], cited["id"], highlight_pattern(self.memory["text"])))

    def can_forget(self) -> bool:
        """Return whether a memory is shown."""
        return self.can_edit()

    def action_forget(self) -> None:
        """Ask whether to forget the memory."""
        self.app.push_screen(Forget("memory", self.memory["id"], self.reject_instead(self.memory)))

    def action_back(self) -> None:
        """Go back to the screen below."""
        self.app.pop_screen()

    @property
    def _is_narrow(self) -> bool:
        return self.app.size.width < _MIN_WIDTH_SIDE_BY_SIDE

    async def _fetch(self, **filters: object) -> list[Memory]:
        page = await self.services.client.call("memories.list", limit=MAX_RESULTS, **self._scope, **filters)
        return in_earlier_order(page["memories"], self._queue)

    def _next_to_show(self, queue: list[Memory]) -> Memory | None:
        """Return the wanted memory, or else the first that remains from the shown one on, or else the first of all."""
        position = self._queue.index(self._shown) if self._shown else len(self._queue)
        by_id = {memory["id"]: memory for memory in queue}
        for memory_id in [self._wanted_id, *(memory["id"] for memory in self._queue[position:])]:
            if memory_id in by_id:
                return by_id[memory_id]
        return queue[0] if queue else None

    async def _fetch_scenes(self, memory: Memory) -> list[Scene]:
        """Return the latest times that a memory was said, the last first."""
        client = self.services.client
        scenes = []
        with suppress(NotFound):  # It has just been forgotten, and another load will follow.
            found: Sourced = await client.call("memories.get", id=memory["id"])
            for cited in reversed(found["messages"][-_SCENES_SHOWN:]):
                page = await client.call(
                    "sessions.get", id=cited["session"], around=cited["id"], limit=_MESSAGES_AROUND
                )
                before, after = _neighbours(page["messages"], cited)
                scenes.append(Scene(page["session"], before, cited, after))
        return scenes

    def _show_card(self) -> None:
        memory = self._shown
        self.set_class(not memory, "-empty")
        if not memory:
            self._card.border_title = "Review"
            self._card.show(empty_state("Nothing is left to review.", "`Esc` goes back."))
        else:
            position = self._queue.index(memory)
            name = "Suggestion" if memory["state"] == "suggested" else "New memory"
            alike = [each for each in self._queue if each["state"] == memory["state"]]
            self._card.border_title = f"{name} {alike.index(memory) + 1:,} of {len(alike):,}"
            self._card.show(card_blocks(memory, () if self._is_narrow else self._queue[position + 1 :]))
        self._card.refresh(layout=True)


def _neighbours(messages: list[Message], cited: Message) -> tuple[Message | None, Message | None]:
    """Return the prompt or reply before a message and the one after it, as far as they are among *messages*."""
    said = [each for each in messages if each["role"] in ("user", "assistant") or each["id"] == cited["id"]]
    padded = [None, *said, None]
    for before, message, after in zip(padded, said, padded[2:], strict=False):
        if message["id"] == cited["id"]:
            return before, after
    return None, None
