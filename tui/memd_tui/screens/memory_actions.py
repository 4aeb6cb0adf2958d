"""The keys that act on the selected memory, or on the marked ones. None asks first, since each change can be undone.

A memory *awaits review* until the person keeps or rejects it. A *revision* is one version of it. In a *conflict*, two
edits crossed, and each is one side.
"""

from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from operator import itemgetter
from typing import Any, TypeVar

from memd.display.text import pluralize
from memd.protocol import Memory
from memd_tui.draw import rows
from memd_tui.draw.memories import conflicting_revision
from memd_tui.edits import Draft
from memd_tui.screens.history import History
from memd_tui.screens.page import Page
from memd_tui.screens.picker import ALL_PROJECTS, KIND_OPTIONS, Picker, project_options
from memd_tui.undo import Revised, Undoable

Item = TypeVar("Item")


class MemoryActions(Page):
    """A page with the keys of `keys.MEMORY`. Each `can_<name>` says when `action_<name>` applies."""

    @property
    def memory(self) -> Memory:
        """The selected memory. It may be read only while one is selected."""
        assert self.target.memory
        return self.target.memory

    @property
    def chosen_memories(self) -> list[Memory]:
        """The marked memories, or if no row is marked the selected one."""
        memories = [row.memory for row in self.marked_rows or [self.target] if row.memory]
        return list({memory["id"]: memory for memory in memories}.values())

    def can_edit(self) -> bool:
        """Return whether a memory is selected."""
        return bool(self.target.memory)

    can_history = can_edit

    def can_pin(self) -> bool:
        """Return whether any memory is chosen."""
        return bool(self.chosen_memories)

    can_kind = can_pin
    can_scope = can_pin

    def can_keep(self) -> bool:
        """Return whether a chosen memory awaits review, or the selected one is in conflict."""
        return any(map(_is_undecided, self.chosen_memories)) or self.can_keep_other()

    def can_reject(self) -> bool:
        """Return whether all that is chosen is memories that await review, and are not in conflict."""
        return all(row.memory and _is_undecided(row.memory) for row in self.marked_rows or [self.target])

    def can_keep_other(self) -> bool:
        """Return whether the selected memory is in conflict: two edits of it crossed, and both are saved."""
        return not self.marked_rows and self.can_edit() and self.memory["conflict"]

    def can_archive(self) -> bool:
        """Return whether a memory that is not archived is chosen."""
        return bool(self._unarchived_memories())

    can_done = can_archive

    def can_restore(self) -> bool:
        """Return whether the chosen memories are all archived."""
        return self.can_pin() and not self.can_archive()

    def action_edit(self) -> None:
        """Open the memory in the editor."""
        self.services.open_editor(Draft.from_memory(self.memory))

    def action_pin(self) -> None:
        """Pin the memories, or unpin them if all are pinned."""
        memories = self.chosen_memories
        pinned = not all(memory["pinned"] for memory in memories)
        self._set_fields(memories, "Pinned" if pinned else "Unpinned", pinned=pinned)

    def action_archive(self) -> None:
        """Archive the memories, which keeps them from agents."""
        self._set_fields(self._unarchived_memories(), "Archived", state="archived")

    def action_reject(self) -> None:
        """Reject suggested or new memories, by archiving them."""
        self._set_fields(self.chosen_memories, "Rejected", state="archived")

    def action_restore(self) -> None:
        """Make the archived memories active again."""
        self._set_fields(self.chosen_memories, "Restored", state="active")

    def action_done(self) -> None:
        """Mark the memories as done, or as active again if all are done."""
        memories = self._unarchived_memories()
        if all(memory["state"] == "done" for memory in memories):
            self._set_fields(memories, "Reopened", state="active")
        else:
            self._set_fields(memories, "Done", state="done")

    def action_kind(self) -> None:
        """Let the person choose another kind for the memories."""
        memories = self.chosen_memories

        def change(kind: str) -> None:
            self._set_fields(memories, "Changed", kind=kind)

        self.app.push_screen(Picker("Kind", KIND_OPTIONS, change, current=memories[0]["kind"]))

    def action_scope(self) -> None:
        """Let the person choose the project that the memories apply in."""
        memories = self.chosen_memories

        def move(project: str) -> None:
            self._set_fields(memories, "Moved", project=project or None)

        options = project_options(self.services.names["projects"])
        self.app.push_screen(Picker("Holds in", options, move, current=memories[0]["project"] or ALL_PROJECTS))

    def action_keep(self) -> None:
        """Approve the memories as they are shown. For the selected one, that also settles a conflict in its favour."""
        memories = list(filter(_is_undecided, self.chosen_memories)) if self.marked_rows else [self.memory]

        async def keep(memory: Memory) -> Undoable:
            # Move on first, or the selection would follow a suggestion to its new place in the list.
            self.select_next_to_review(memory)
            kept = await self.services.client.call("memories.keep", id=memory["id"], revision=memory["revision"])
            return Revised.between(memory, kept)

        self.change_each("Kept", memories, keep, describe=itemgetter("text"), noun="memory")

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

    def change_each(
        self,
        verb: str,
        items: Sequence[Item],
        change: Callable[[Item], Awaitable[Undoable]],
        *,
        describe: Callable[[Item], str],
        noun: str,
    ) -> None:
        """Change some items, so that one undo takes it all back. If one fails, those before it can still be undone."""

        async def run() -> None:
            changes: list[Undoable] = []
            try:
                for item in items:
                    changes.append(await change(item))  # The list must outlast a failure.
                self.clear_marks()
            finally:
                if changes:
                    subject = describe(items[0]) if len(changes) == 1 else pluralize(len(changes), noun)
                    await self.services.report_changes(verb, subject, changes)

        self.services.perform(run)

    async def archive_as_it_is_now(self, memory_id: str) -> Undoable:
        """Archive a memory of which a row may show an earlier revision."""
        client = self.services.client
        now: Memory = (await client.call("memories.get", id=memory_id))["memory"]
        archived = await client.call("memories.update", id=now["id"], revision=now["revision"], state="archived")
        return Revised.between(now, archived)

    def reject_instead(self, memory: Memory) -> Callable[[], None] | None:
        """Return what rejects a memory that was about to be forgotten, or None if it is archived already."""
        if memory["state"] == "archived":
            return None
        archive = self.archive_as_it_is_now
        return lambda: self.change_each(
            "Rejected", [memory["id"]], archive, describe=lambda _: memory["text"], noun="memory"
        )

    def _unarchived_memories(self) -> list[Memory]:
        return [memory for memory in self.chosen_memories if memory["state"] != "archived"]

    def _set_fields(self, memories: list[Memory], verb: str, **fields: Any) -> None:
        async def update(memory: Memory) -> Undoable:
            client = self.services.client
            # Any change keeps a suggestion, and so does choosing the kind or the project that it has.
            wanted = {"state": "active", **fields} if memory["state"] == "suggested" else fields
            changed = await client.call("memories.update", id=memory["id"], revision=memory["revision"], **wanted)
            return Revised.between(memory, changed)

        self.change_each(verb, memories, update, describe=itemgetter("text"), noun="memory")

    async def _keep_revision(self, verb: str, current: Memory, chosen: Memory) -> None:
        kept = await self.services.client.call("memories.keep", id=current["id"], revision=chosen["revision"])
        await self.services.report_changes(verb, kept["text"], [Revised.between(current, kept)])


def _is_undecided(memory: Memory) -> bool:
    return rows.awaits_review(memory) and not memory["conflict"]
