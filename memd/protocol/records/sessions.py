"""The records of sessions and their messages."""

from typing import Literal, TypedDict

Role = Literal["user", "assistant", "tool", "other"]
"""Who wrote a message. "other" is a program's own text, such as a summary or an approved plan."""


class Session(TypedDict):
    """One conversation with an agent."""

    id: str
    native_id: str
    """The agent's own id for it."""
    agent: str
    actor: str
    """The person whose conversation it is."""
    project: str | None
    cwd: str | None
    title: str
    started: str
    updated: str
    parent: str | None
    """For a subagent, the id of the session that started it."""
    messages: int
    """How many it has."""
    transcript: str | None
    """The path of its file, or None if there is none."""
    machine: str | None
    """The name of the paired machine that it came from, or None for this machine."""
    scripted: bool
    """Whether a program passed its prompts in, and nothing says that a person wrote them."""


class MessageBase(TypedDict):
    """The fields that a message and a search's hit have in common."""

    id: str
    native_id: str | None
    """The agent's own id for it, if it has one."""
    session: str
    role: Role
    time: str


class Message(MessageBase):
    """One message of a session."""

    text: str
    tool: str | None
    """The tool's name, on a tool call."""


class SessionPage(TypedDict):
    """A page of sessions, newest first."""

    sessions: list[Session]
    next: str | None


class MessagePage(TypedDict):
    """A page of a session's messages, in order."""

    session: Session
    messages: list[Message]
    start: int
    """The index in the session of the page's first message."""
    next: str | None


class Saved(TypedDict):
    """The result of `turns.save`."""

    session: Session


class Resumption(TypedDict):
    """The command that resumes a session in its own agent, and the folder to run it in."""

    command: list[str]
    cwd: str | None
    session: Session


class Call(TypedDict):
    """A tool call, with its arguments as text."""

    tool: str
    input: str


class Handoff(TypedDict):
    """What a fresh session needs in order to carry on another: a text for its prompt, and parts of that as lists."""

    text: str
    unfinished_calls: list[Call]
    changed_files: list[str]
    edited_files: list[str]
    open_items: list[str]
