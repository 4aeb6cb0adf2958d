"""Sessions and messages on their way into the store, from a transcript, a caller, an import or a peer.

A session is one conversation with an agent, and its actor is the person whose conversation it is. A native id is the
agent's own. Times are microseconds since the epoch. Peers receive these rows under these field names.
"""

from typing import Literal, get_args

from msgspec import Struct

from memd.protocol import Role

ROLES: tuple[Role, ...] = get_args(Role)
Speaker = Literal["assumed", "unknown", "named", "limited"]
"""How sure memd is that a session's prompts are its actor's. A stored value gives way only to one further down.

assumed: they were typed to one of the agents of the owner, who is this machine's user.
unknown: a program passed some in, and nothing says who spoke. Those make memories only in the session's project.
named: an adapter, a claim (a file that says whose a session is), the caller or `watch --actor` says who spoke.
limited: they came with a project's token, and make memories only in that project.
"""
SPEAKERS: tuple[Speaker, ...] = get_args(Speaker)
CONFINED_SPEAKERS: tuple[Speaker, ...] = ("unknown", "limited")
"""The speakers whose prompts make memories only in the session's own project."""

# What a `SessionRow.folder_hint` starts with.
HASH_HINT = "sha256:"
"""The hash of the folder's path follows."""
SLUG_HINT = "slug:"
"""The folder's path follows, with dashes for slashes."""
NO_HINT = "none"
"""The session ran in some folder, of which nothing is known."""

NO_PROJECT = ""
"""The `project` of a session on its way to the intake that is to have none, although its folder is known."""

TAKEN_BACK = '{"taken_back": true}'
"""The `detail` of a prompt that the person undid in their agent."""


class MessageRow(Struct, gc=False):
    """A cleaned and redacted message."""

    id: int
    role: Role
    time: int
    text: str
    native_id: str | None = None
    part: int = 0
    """A session's messages are ordered by part, then by arrival."""
    copy: bool = False
    """Whether this is a second-hand record. It never replaces a stored message, and the original replaces it."""
    scripted: bool = False
    """Whether this is a prompt that a program may have written."""
    tool: str | None = None
    """The tool's name, on a call."""
    call: str | None = None
    """The id that a tool call and its result have in common."""
    detail: str | None = None
    """What the text of a call or a result does not say for certain, as JSON: see `ingest.tool_calls`. Or TAKEN_BACK."""
    settled: bool = False
    """Whether no memories are to be made from it, because that was done elsewhere or earlier."""
    version: int | None = None
    """Its version on the peer that sent it, or None if no peer did. Of two versions, the higher is kept."""
    inherited: bool = False
    """Whether this session only copied it from another session, as a fork does."""
    folders: str | None = None
    """The folders besides the session's own that the agent has been in since the last prompt, one to a line."""
    earlier_digests: tuple[int, ...] = ()
    """The text's checksums under earlier redaction rules, where they differ. An old tombstone may hold one."""
    branch: str | None = None
    """The git branch that the agent recorded at this message."""


class SessionRow(Struct):
    """What is known of a session, with some of its messages. A field that is None leaves the stored one alone."""

    id: int
    native_id: str
    agent: str
    actor: str
    messages: list[MessageRow]
    project: str | None = None
    cwd: str | None = None
    """The folder that the agent ran in."""
    title: str | None = None
    parent: int | None = None
    """For a subagent's session, the id of the session that started it."""
    path: str | None = None
    """The transcript that it was read from."""
    machine: str | None = None
    """If it is from another machine, that machine's id, a space, and its name."""
    edition: int | None = None
    """The version of its title, folder, parent and speaker on the peer that sent it, or None if no peer did.

    Of two editions, the higher is kept.
    """
    speaker: Speaker = "assumed"
    folder_hint: str | None = None
    """What its agent records in place of `cwd`. See HASH_HINT."""
    taken_back: list[int] = []
    """The ids of prompts, among its messages or stored earlier, that the person has undone."""
