"""The keys that act on the selected memory. None asks first, since each change can be undone.

A memory *awaits review* until the person keeps or rejects it. A *revision* is one version of it. In a *conflict*, two
edits crossed, and each is one side.
"""

from functools import partial
from typing import Any

from memd.protocol import Memory
from memd_tui.draw import rows
from memd_tui.draw.memories import conflicting_revision
from memd_tui.edits import Draft
from memd_tui.screens.history import History
from memd_tui.screens.page import Page
from memd_tui.screens.picker import ALL_PROJECTS, KIND_OPTIONS, Picker, project_options


class MemoryActions(Page):
    """A page with the keys of `keys.MEMORY`. Each `can_<name>` says when `action_<name>` applies."""

    @property
    def memory(self) -> Memory:
        """The selected memory. It may be read only while one is selected."""
        assert self.target.memory
        return self.target.memory

    def can_edit(self) -> bool:
        """Return whether a memory is selected."""
        return bool(self.target.memory)

    can_pin = can_edit
    can_kind = can_edit
    can_scope = can_edit
    can_history = can_edit

    def can_keep(self) -> bool:
        """Return whether the selected memory awaits review or is in conflict."""
        return self.can_reject() or self.can_keep_other()

    def can_reject(self) -> bool:
        """Return whether the selected memory awaits review, and is not in conflict."""
        return self.can_edit() and rows.awaits_review(self.memory) and not self.memory["conflict"]

    def can_keep_other(self) -> bool:
        """Return whether the selected memory is in conflict: two edits of it crossed, and both are saved."""
        return self.can_edit() and self.memory["conflict"]

    def can_archive(self) -> bool:
        """Return whether a memory that is not archived is selected."""
        return self.can_edit() and self.memory["state"] != "archived"

    can_done = can_archive

    def can_restore(self) -> bool:
        """Return whether an archived memory is selected."""
        return self.can_edit() and self.memory["state"] == "archived"

    def action_edit(self) -> None:
        """Open the memory in the editor."""
        self.services.open_editor(Draft.from_memory(self.memory))

    def action_pin(self) -> None:
        """Pin or unpin the memory."""
        pinned = not self.memory["pinned"]
        self._set_fields(self.memory, "Pinned" if pinned else "Unpinned", pinned=pinned)

    def action_archive(self) -> None:
        """Archive the memory, which keeps it from agents."""
        self._set_fields(self.memory, "Archived", state="archived")

    def action_reject(self) -> None:
        """Reject a suggested or new memory, by archiving it."""
        self._set_fields(self.memory, "Rejected", state="archived")

    def action_restore(self) -> None:
        """Make the archived memory active again."""
        self._set_fields(self.memory, "Restored", state="active")

    def action_done(self) -> None:
        """Mark the memory as done, or as active again if it is done."""
        if self.memory["state"] == "done":
            self._set_fields(self.memory, "Reopened", state="active")
        else:
            self._set_fields(self.memory, "Done", state="done")

    def action_kind(self) -> None:
        """Let the person choose another kind for the memory."""
        memory = self.memory

        def change(kind: str) -> None:
            self._set_fields(memory, "Changed", kind=kind)

        self.app.push_screen(Picker("Kind", KIND_OPTIONS, change, current=memory["kind"]))

    def action_scope(self) -> None:
        """Let the person choose the project that the memory applies in."""
        memory = self.memory

        def move(project: str) -> None:
            self._set_fields(memory, "Moved", project=project or None)

        options = project_options(self.services.names["projects"])
        self.app.push_screen(Picker("Holds in", options, move, current=memory["project"] or ALL_PROJECTS))

    def action_keep(self) -> None:
        """Approve the memory as it is shown, which also settles a conflict in its favour."""
        memory = self.memory

        async def keep() -> None:
            # Move on first, or the selection would follow a suggestion to its new place in the list.
            self.select_next_to_review(memory)
            await self._keep_revision("Kept", memory, memory)

        self.services.perform(keep)

    def action_keep_other(self) -> None:
        """Settle the memory's conflict in favour of the side that is not shown."""
        memory = self.memory

        async def keep() -> None:
            if other := conflicting_revision(await self.fetch_history(memory)):
                await self._keep_revision("Kept", memory, other)

        self.services.perform(keep)

    def action_history(self) -> None:
        """Show the memory's revisions, of which the person can restore one."""
        memory = self.memory

        async def show() -> None:
            history = await self.fetch_history(memory)

            def restore(chosen: Memory) -> None:
                self.services.perform(partial(self._keep_revision, "Restored", history[-1], chosen))

            self.app.push_screen(History(history, restore))

        self.services.perform(show)

    def select_next_to_review(self, memory: Memory) -> None:
        """Move on from *memory*, which is about to be kept. Only a page with a list does anything here."""

    async def fetch_history(self, memory: Memory) -> list[Memory]:
        """Return a memory's revisions, ending with the current one."""
        revisions: list[Memory] = (await self.services.client.call("memories.history", id=memory["id"]))["revisions"]
        return revisions

    def _set_fields(self, memory: Memory, verb: str, **fields: Any) -> None:
        async def update() -> None:
            client = self.services.client
            changed = await client.call("memories.update", id=memory["id"], revision=memory["revision"], **fields)
            await self.services.report_change(verb, memory, changed)

        self.services.perform(update)

    async def _keep_revision(self, verb: str, current: Memory, chosen: Memory) -> None:
        kept = await self.services.client.call("memories.keep", id=current["id"], revision=chosen["revision"])
        await self.services.report_change(verb, current, kept)
