"""What a person is in the middle of: unsaved drafts of memories, and the changes to memories that can be undone.

Each change to a memory makes a new *revision* (version) of it.
"""

from dataclasses import dataclass

from memd.protocol import OWNER, Kind, Memory


@dataclass(frozen=True)
class Draft:
    """The fields of a memory in the editor, before they are saved."""

    text: str = ""
    kind: Kind = "fact"
    project: str | None = None
    actor: str = OWNER
    """The person whom the memory concerns. `OWNER` is the machine's user."""
    message: str | None = None
    """The id of the message that it is made from."""
    base: Memory | None = None
    """The revision that is being edited, or None for a new memory."""

    @classmethod
    def from_memory(cls, memory: Memory) -> "Draft":
        """Return the draft with which the editing of a memory starts."""
        return cls(memory["text"], kind=memory["kind"], project=memory["project"], actor=memory["actor"], base=memory)

    @property
    def key(self) -> str:
        """What the draft is kept under while unsaved: the id of its memory or message, or else its actor."""
        if self.base:
            return self.base["id"]
        return self.message or f"new {self.actor}"


@dataclass
class UndoStep:
    """One change to a memory."""

    verb: str
    """What was done, as in "Pinned"."""
    memory_id: str
    revision: str
    """The revision that the change made."""
    previous_revision: str | None
    """None if the change created the memory."""


class UndoStack:
    """The changes that were made to memories in this run of the TUI, oldest first. The daemon does the undoing."""

    def __init__(self) -> None:
        self.steps: list[UndoStep] = []

    def record(self, verb: str, before: Memory | None, after: Memory) -> None:
        """Add a change, unless it made no new revision. *before* is None if it created the memory."""
        previous = before["revision"] if before else None
        if previous != after["revision"]:
            self.steps.append(UndoStep(verb, after["id"], revision=after["revision"], previous_revision=previous))

    def mark_undone(self, step: UndoStep, result: Memory) -> None:
        """Remove a step that the daemon has undone, which gave the memory *result*.

        Undoing makes a copy of the previous revision, so the step that made that revision is pointed at the copy.
        """
        self.steps.remove(step)
        for earlier in self.steps:
            if earlier.revision == step.previous_revision:
                earlier.revision = result["revision"]

    def drop_steps_of(self, memory_id: str) -> None:
        """Remove the steps of a memory that has been forgotten."""
        self.steps = [step for step in self.steps if step.memory_id != memory_id]
