"""The records of a person's choices of what agents are told: mutes, and memories copied to a project's file."""

from typing import Literal, TypedDict

MuteKind = Literal["lesson", "command", "message", "open_item"]


class MuteId(TypedDict):
    """The result of `mutes.add` and `mutes.update`."""

    id: str


class Mute(MuteId):
    """Something that agents are no longer told."""

    kind: MuteKind
    text: str
    actor: str
    project: str | None
    time: str
    """When it was muted."""


class MuteList(TypedDict):
    """The result of `mutes.list`, the latest first."""

    mutes: list[Mute]


class Copied(TypedDict):
    """The result of `memories.copy`."""

    path: str
    """The file that changes, with any link resolved."""
    exists: bool
    """Whether it was there before."""
    diff: list[str]
    """The lines of a unified diff, without its header. There are none if the file has all the memories already."""
    digest: str
    agents: list[str]
    """Those that load these lines by themselves, so that memd does not tell them the memories."""
