"""The format of an export: its rows as they are written, and as they are checked when they come back.

Each row is one line of JSON, whose "type" is the row's tag. Ids are 16 hex digits and times are ISO 8601. The other
fields mean what those of the same name in `memd.model` do. A field's name and a row's tag are part of the format.
"""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from memd.memories.statement import NO_CHANGE, REPLACES
from memd.model.memories import BY_PERSON, CONFLICTING
from memd.model.messages import Speaker
from memd.model.tombstones import TombstoneKind
from memd.protocol import MAX_MEMORY_CHARS, MAX_NAME_CHARS, Kind, Origin, Role, State

MAX_NUMBER = 2**63 - 1
"""The largest number that the store's signed 64-bit columns hold."""

Id = Annotated[str, Meta(pattern="^[0-9a-f]{16}$")]
Name = Annotated[str, Meta(min_length=1, max_length=MAX_NAME_CHARS)]
MemoryText = Annotated[str, Meta(min_length=1, max_length=2 * MAX_MEMORY_CHARS)]  # Redacting can lengthen a text.
Number = Annotated[int, Meta(ge=0, le=MAX_NUMBER)]
Proof = Annotated[str, Meta(pattern="^([0-9a-f]{32}:[0-9a-f]{32})?$")]  # A salt and a hash, or nothing.


class Row(Struct, tag_field="type", omit_defaults=True):
    """One line of an export."""


class ExportedTombstone(Row, tag="tombstone"):
    """The record of something forgotten. It holds ids and hashes, and no text."""

    kind: TombstoneKind
    target: Id
    until: str
    digest: Id = "0" * 16
    proof: Proof = ""


class ExportedSession(Row, tag="session"):
    """A session. Its messages follow it."""

    id: Id
    native_id: Name
    agent: Name
    actor: Name
    project: Name | None = None
    cwd: Name | None = None
    title: Name | None = None
    parent: Id | None = None
    path: Name | None = None
    speaker: Speaker | None = None
    folder_hint: Name | None = None


class ExportedMessage(Row, tag="message"):
    """A message in one session.

    A string, number or boolean that `StoredMessage` and `MessageRow` have too is exported and imported by its name.
    """

    id: Id
    session: Id
    role: Role
    time: str
    text: str
    native_id: Name | None = None
    part: Number = 0
    scripted: bool = False
    tool: Name | None = None
    call: Name | None = None
    detail: str | None = None
    inherited: bool = False
    folders: str | None = None
    branch: Name | None = None


class ExportedRevision(Struct, omit_defaults=True):
    """One state of a memory, within the memory's row."""

    id: Id
    basis: Id
    parents: list[Id]
    text: MemoryText
    kind: Kind
    state: State
    pinned: bool
    project: Name | None
    origin: Origin
    standing: Annotated[int, Meta(ge=CONFLICTING, le=BY_PERSON)]
    time: str
    written: str
    change: Annotated[int, Meta(ge=NO_CHANGE, le=REPLACES)] = NO_CHANGE
    instead_of: str = ""
    written_in: Name | None = None
    confined: bool = False
    noted_by: Name | None = None
    model: Name | None = None


class ExportedCitation(Struct, omit_defaults=True):
    """A message in which a revision's statement was made, within the memory's row."""

    basis: Id
    message: Id
    time: str
    quote: str
    scripted: bool = False
    absent: bool = False
    """The message is not in the export, though it was not forgotten."""


class ExportedMemory(Row, tag="memory"):
    """A memory with its whole history. The last revision is the one that is shown."""

    id: Id
    actor: Name
    revisions: Annotated[list[ExportedRevision], Meta(min_length=1)]
    citations: list[ExportedCitation] = []


class ExportedEntry(Row, tag="record"):
    """One of the raw entries that a framework keeps in memd, with the key that it is kept under."""

    actor: Name
    agent: Name
    space: Name
    key: Name
    updated: str
    position: Number
    data: bytes
    name: Name | None = None
    session: Name | None = None
    project: Name | None = None


class NoteValue(Struct):
    """A text that a note has had, and since when."""

    text: Annotated[str, Meta(max_length=MAX_MEMORY_CHARS)]
    time: str | int | float | None = None


class ImportedNote(Row, tag="note"):
    """A memory from another program or from a list, which has no ids of memd's. memd never exports one."""

    values: Annotated[list[NoteValue], Meta(min_length=1)]
    """Oldest first."""
    key: Name | None = None
    """The other program's id for the note, by which it is known when it is imported again."""
    kind: Kind = "fact"
    state: State = "active"
    pinned: bool = False
    origin: Literal["person", "agent"] = "person"
    actor: Name | None = None
    project: Name | None = None


class ImportedChatMessage(Row, tag="chat_message"):
    """A message of a chat from another program, which has no ids of memd's. memd never exports one."""

    agent: Name
    chat: Name
    """The other program's id for the chat."""
    native_id: Name
    role: Role
    text: str
    time: str | int | float
    position: Number = 0
    title: str | None = None
    actor: Name | None = None


ExportedRow = ExportedTombstone | ExportedSession | ExportedMessage | ExportedMemory | ExportedEntry
AnyRow = ExportedRow | ImportedNote | ImportedChatMessage
