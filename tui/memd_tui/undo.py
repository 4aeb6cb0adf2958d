"""The changes that were made in this run of the TUI, and their undoing.

Each change to a memory makes a new *revision* (version) of it. A *mute* keeps a lesson, a command or a message from
agents. A *step* is all that one key changed.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from memd.errors import Conflict, MemdError, NotFound
from memd.protocol import Memory
from memd_tui.async_client import AsyncClient


@dataclass
class Revised:
    """One change to a memory."""

    id: str
    revision: str
    """The revision that the change made."""
    previous_revision: str | None
    """None if the change created the memory."""

    @classmethod
    def between(cls, before: Memory | None, after: Memory) -> "Revised":
        """Return the change from one revision to another. *before* is None if it created the memory."""
        return cls(after["id"], after["revision"], before["revision"] if before else None)


class Muted(NamedTuple):
    """The making of one mute."""

    id: str


Undoable = Revised | Muted


@dataclass
class UndoStep:
    """What one key did."""

    verb: str
    """What was done, as in "Pinned"."""
    subject: str
    """What it was done to: a text, or a count such as "3 memories"."""
    changes: list[Undoable]


class Undone(NamedTuple):
    """The notice to show after a step is undone, as "verb: subject", and the memory to select."""

    verb: str
    subject: str
    memory_id: str | None
    """The first of the memories that it changed."""


class UndoStack:
    """The steps, oldest first. The daemon does the undoing."""

    def __init__(self) -> None:
        self.steps: list[UndoStep] = []

    def record(self, verb: str, subject: str, changes: Sequence[Undoable]) -> None:
        """Add a step, without the changes that made no new revision."""
        real = [each for each in changes if isinstance(each, Muted) or each.revision != each.previous_revision]
        if real:
            self.steps.append(UndoStep(verb, subject, real))

    async def undo_last(self, client: AsyncClient) -> Undone:
        """Undo the last step, which must exist. If the daemon goes away, the rest of it stays for another try.

        Raise Conflict or NotFound if something has since changed or gone. The rest of the step is undone all the same.
        """
        step = self.steps[-1]
        first = step.changes[0]
        is_single = len(step.changes) == 1
        memories = []
        failure: MemdError | None = None
        while step.changes:
            change = step.changes[-1]
            try:
                if isinstance(change, Muted):
                    await client.call("mutes.update", id=change.id, muted=False)
                else:
                    memories.append(await self._revert(client, change))
            except (Conflict, NotFound) as error:
                failure = error
            step.changes.pop()
        self.steps = [each for each in self.steps if each.changes]
        if failure:
            raise failure
        was_new = is_single and isinstance(first, Revised) and not first.previous_revision
        return Undone(
            verb="Archived" if was_new else f"Undone ({step.verb.lower()})",
            subject=memories[0]["text"] if is_single and memories else step.subject,
            memory_id=memories[-1]["id"] if memories else None,
        )

    def drop_changes_of(self, memory_id: str) -> None:
        """Remove the changes of a memory that has been forgotten."""
        for step in self.steps:
            step.changes = [change for change in step.changes if change.id != memory_id]
        self.steps = [step for step in self.steps if step.changes]

    async def _revert(self, client: AsyncClient, change: Revised) -> Memory:
        """Bring back the revision before a change, or archive the memory if the change created it."""
        target = {"id": change.id, "revision": change.revision}
        if not change.previous_revision:
            archived: Memory = await client.call("memories.update", state="archived", **target)
            return archived
        result: Memory = await client.call("memories.undo", to=change.previous_revision, **target)
        # Undoing makes a copy of the previous revision, so the change that made that revision is pointed at the copy.
        for step in self.steps:
            for earlier in step.changes:
                if isinstance(earlier, Revised) and earlier.revision == change.previous_revision:
                    earlier.revision = result["revision"]
        return result
