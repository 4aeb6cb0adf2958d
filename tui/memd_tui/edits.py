"""What a person is in the middle of: unsaved drafts, and the changes that can be undone."""

from dataclasses import dataclass

from memd.protocol import Kind, Memory


@dataclass(frozen=True)
class Draft:
    text: str = ""
    kind: Kind = "fact"
    project: str | None = None
    actor: str = "owner"
    message: str | None = None
    """The id of the message that it is made from."""
    base: Memory | None = None
    """The revision that is being edited."""

    @classmethod
    def of(cls, memory: Memory) -> "Draft":
        return cls(memory["text"], memory["kind"], memory["project"], memory["actor"], base=memory)

    @property
    def key(self) -> str:
        return self.base["id"] if self.base else self.message or f"new {self.actor}"


@dataclass
class Step:
    what: str
    memory: str
    revision: str
    """The one that the change made."""
    before: str | None
    """None if it made the memory."""


class Undo:
    def __init__(self) -> None:
        self.steps: list[Step] = []

    def note(self, what: str, before: Memory | None, after: Memory) -> None:
        if not before or before["revision"] != after["revision"]:
            self.steps.append(Step(what, after["id"], after["revision"], before["revision"] if before else None))

    def undone(self, step: Step, now: Memory) -> None:
        """Undoing makes a copy of the earlier revision, which the steps before it must take for that revision."""
        self.steps.remove(step)
        for earlier in self.steps:
            if earlier.revision == step.before:
                earlier.revision = now["revision"]
