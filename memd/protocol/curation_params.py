"""The parameters of the methods that change what agents are told. params.py explains the names that all share."""

from typing import Literal, NotRequired, TypedDict

from memd.protocol.params import CommandText, Confinable

InstructionFileName = Literal["AGENTS.md", "CLAUDE.md"]


class MuteScope(Confinable, total=False):
    """For `mutes.list`."""

    project: str | None
    actor: str | None


class AddMuteParams(MuteScope, total=False):
    """For `mutes.add`. It takes one of `lesson`, `command` and `message`. The first two need a project.

    The item is left out of `context`, `recall.offer`, `commands`, `lessons`, `advice` and the lessons of `fix`.
    """

    lesson: CommandText
    """A lesson's `failed`."""
    command: CommandText
    """A command as `commands` gives it. Its variants are muted with it."""
    message: str | None
    """A message's id. That of an episode's request also mutes the episode's lines of the brief."""
    open_item: CommandText
    """With an episode's `message`: one of its `open_items`, which alone is muted."""


class UpdateMuteParams(MuteScope):
    """For `mutes.update`."""

    id: str
    muted: bool


class CopyMemoriesParams(TypedDict):
    """For `memories.copy`."""

    ids: list[str]
    folder: str
    """The absolute path of a folder in the checkout, at whose top the file is."""
    file: InstructionFileName
    digest: NotRequired[str | None]
    """That of the diff which was shown. Without one, nothing is written.

    If the file or a memory has changed since, the error is `conflict`.
    """
