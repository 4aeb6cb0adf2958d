"""Sessions and messages on their way into the store."""

from typing import Literal, get_args

from msgspec import Struct

from memd.protocol import Role

ROLES: tuple[Role, ...] = get_args(Role)
Speaker = Literal["assumed", "unknown", "named", "limited"]
"""How sure memd is that a session's prompts are its actor's. Each gives way to those after it.

assumed: they were typed to one of the owner's agents.
unknown: a program passed some in, and nothing says who spoke. Those make memories only in the session's project.
named: an adapter, a claim, the caller or `watch --actor` says who spoke.
limited: they came with a project's token, and make memories only in that project.
"""


SPEAKERS: tuple[Speaker, ...] = get_args(Speaker)
CONFINED_SPEAKERS: tuple[Speaker, ...] = ("unknown", "limited")
HASH_HINT, SLUG_HINT, NO_HINT = "sha256:", "slug:", "none"
"""What a `folder_hint` starts with: the folder's hash, its path in dashes, or nothing but that it has a folder."""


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
    """A second-hand record of the message. It never replaces a stored one, and gives way to the original."""
    scripted: bool = False
    """A prompt that a program may have written."""
    tool: str | None = None
    """The tool's name, on a call."""
    call: str | None = None
    """What pairs a tool call with its result."""
    detail: str | None = None
    """What a handoff needs of a call or a result, as JSON."""
    settled: bool = False
    """Its memories were made elsewhere or earlier, so it is not to be distilled."""
    version: int | None = None
    """Its version on the peer that sent it. Of two, the higher is kept."""
    inherited: bool = False
    """This session only copied it from another, as a fork does."""
    folders: str | None = None
    """The folders besides the session's own that its turn has been in, one to a line."""
    earlier_digests: tuple[int, ...] = ()
    """Its digests under earlier generations of redaction rules, where they differ. A tombstone may hold one."""


class SessionRow(Struct):
    """What is known of a session, with some of its messages. A field that is None leaves the stored one alone."""

    id: int
    native_id: str
    agent: str
    actor: str
    messages: list[MessageRow]
    project: str | None = None
    cwd: str | None = None
    title: str | None = None
    parent: int | None = None
    path: str | None = None
    machine: str | None = None
    """The id and name of the machine that it is from, if that is another."""
    edition: int | None = None
    """How often its title, folder or parent has changed on the peer that sent it. Of two, the higher is kept."""
    speaker: Speaker = "assumed"
    folder_hint: str | None = None
    """What its agent records in place of `cwd`."""
    taken_back: list[int] = []
    """The ids of prompts, among its messages or stored earlier, that the person has undone."""
