"""The rows of an export, as they are written and as they are checked when they come back."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from memd.model.memories import BY_PERSON, CONFLICTING
from memd.model.messages import Speaker
from memd.model.tombstones import TombstoneKind
from memd.protocol import MAX_MEMORY_CHARS, MAX_NAME_CHARS, Kind, Origin, Role, State

Id = Annotated[str, Meta(pattern="^[0-9a-f]{16}$")]
Name = Annotated[str, Meta(min_length=1, max_length=MAX_NAME_CHARS)]
Text = Annotated[str, Meta(min_length=1, max_length=2 * MAX_MEMORY_CHARS)]  # Redacting can lengthen one.
Number = Annotated[int, Meta(ge=0, le=2**63 - 1)]


class Row(Struct, tag_field="type", omit_defaults=True):
    pass


class TombstoneRow(Row, tag="tombstone"):
    kind: TombstoneKind
    target: Id
    until: str
    digest: Id = "0" * 16
    proof: Annotated[str, Meta(pattern="^([0-9a-f]{32}:[0-9a-f]{32})?$")] = ""


class SessionLine(Row, tag="session"):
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


class MessageLine(Row, tag="message"):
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


class RevisionLine(Struct, omit_defaults=True):
    id: Id
    basis: Id
    parents: list[Id]
    text: Text
    kind: Kind
    state: State
    pinned: bool
    project: Name | None
    origin: Origin
    standing: Annotated[int, Meta(ge=CONFLICTING, le=BY_PERSON)]
    time: str
    written: str
    change: Annotated[int, Meta(ge=0, le=2)] = 0
    instead_of: str = ""
    written_in: Name | None = None
    confined: bool = False


class CitationLine(Struct, omit_defaults=True):
    basis: Id
    message: Id
    time: str
    quote: str
    scripted: bool = False
    absent: bool = False
    """The message is not in the export, though it was not forgotten."""


class MemoryRow(Row, tag="memory"):
    id: Id
    actor: Name
    revisions: Annotated[list[RevisionLine], Meta(min_length=1)]
    citations: list[CitationLine] = []


class HoldingRow(Row, tag="record"):
    """One raw entry of a framework's."""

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


class Value(Struct):
    text: Annotated[str, Meta(max_length=MAX_MEMORY_CHARS)]
    time: str | int | float | None = None


class NoteRow(Row, tag="note"):
    """A memory from another program or a list, which has no ids of memd's."""

    values: Annotated[list[Value], Meta(min_length=1)]
    """Oldest first."""
    key: Name | None = None
    kind: Kind = "fact"
    state: State = "active"
    pinned: bool = False
    origin: Literal["person", "agent"] = "person"
    actor: Name | None = None
    project: Name | None = None


AnyRow = TombstoneRow | SessionLine | MessageLine | MemoryRow | HoldingRow | NoteRow
