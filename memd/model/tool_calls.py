"""What a tool call did and how it ended, in terms that are the same for every agent."""

from typing import Literal

from msgspec import Struct

Status = Literal["ok", "failed", "refused", "unknown"]
"""How a call ended. A person, a hook or a sandbox has kept a "refused" one from running. "unknown" was cut short."""


class ToolCall(Struct, frozen=True, gc=False):
    """The parts of a call's arguments that memd understands."""

    command: str = ""
    """The shell command, if the call runs one."""
    folder: str = ""
    """Where the command runs, if the call says so. Otherwise it is the session's folder."""
    edited: tuple[str, ...] = ()
    """The files that the call writes, moves or deletes, as it names them."""


class ToolResult(Struct, frozen=True, gc=False):
    """The end of a call."""

    status: Status
    output: str
    """What the tool printed, without the lines that the agent puts around it."""
    exit_code: int | None = None
