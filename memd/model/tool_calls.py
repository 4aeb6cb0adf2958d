"""What a tool call did and how it ended, in terms that are the same for every agent."""

from typing import Literal

from msgspec import Struct

Status = Literal["ok", "failed", "refused", "unknown"]
"""How a call ended. A person, a hook, a rule or a sandbox has kept a "refused" one from running.

An "unknown" one was cut short, was dropped, is still running, or is of an agent that does not record how commands end.
"""


class ToolCall(Struct, frozen=True, gc=False):
    """The parts of a call's arguments that memd understands."""

    command: str = ""
    """The shell command, if the call runs one."""
    folder: str = ""
    """Where the command runs, if the call says so. Otherwise it is the session's folder."""
    edited: tuple[str, ...] = ()
    """The files that the call writes, moves or deletes, as it names them."""
    polls: str = ""
    """If the call only asks after a command that is still running, the `ToolResult.running` of that command."""


class ToolResult(Struct, frozen=True, gc=False):
    """The end of a call."""

    status: Status
    output: str
    """What the tool printed, without the lines that the agent puts around it."""
    exit_code: int | None = None
    running: str = ""
    """If the command goes on in the background, the agent's id for it."""
    interrupted: bool = False
    """Whether the call was cut short, so that it may or may not have had its effect."""
