"""The unsaved drafts of memories.

Each change to a memory makes a new *revision* (version) of it.
"""

from dataclasses import dataclass

from memd.protocol import OWNER, AddMuteParams, Kind, Memory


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
    corrects: AddMuteParams | None = None
    """The lesson or command whose place the memory takes. Saving mutes it."""

    @classmethod
    def from_memory(cls, memory: Memory) -> "Draft":
        """Return the draft with which the editing of a memory starts."""
        return cls(memory["text"], kind=memory["kind"], project=memory["project"], actor=memory["actor"], base=memory)

    @property
    def key(self) -> str:
        """What the draft is kept under while unsaved: its memory, message, lesson or command, or else its actor."""
        if self.corrects:
            return repr(self.corrects)
        if self.base:
            return self.base["id"]
        return self.message or f"new {self.actor}"
