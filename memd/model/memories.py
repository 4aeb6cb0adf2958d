"""A memory's revisions, and their citations of the messages that they come from.

A memory is a chain of revisions. A revision that no other replaces is a head, and a memory with several heads is in
conflict. The field names are columns of the store, and are sent to peers.

The distiller makes memories from people's messages. A peer is a paired machine. Times are microseconds since the epoch.
"""

from msgspec import Struct

from memd.protocol import Kind, Origin, State

# The values of `Revision.standing`.
CONFLICTING = -1
"""An edit that started from an outdated revision. It is kept beside the current revision, and does not replace it."""
BY_DISTILLER = 0
BY_AGENT = 1
BY_PERSON = 2


class Revision(Struct, frozen=True):
    """One state of a memory. A revision is never changed: an edit adds another."""

    id: int
    memory: int
    """The id of the memory."""
    basis: int
    """The revision whose citations are this one's evidence: its own id, or that of the revision it was edited from."""
    parents: str
    """The ids of the revisions that it replaces, in hex, with spaces between."""
    actor: str
    """The person whom the memory concerns."""
    project: str | None
    """The project in which the memory applies, or None for every project."""
    kind: Kind
    text: str
    state: State
    pinned: bool
    origin: Origin
    """Who wrote the text."""
    standing: int
    """The rank of whoever made this revision, such as BY_PERSON. Of several heads, the highest in rank is shown."""
    time: int
    """When the text was said or written."""
    written: int
    """When this revision was made."""
    change: int = 0
    """How clearly the statement announced a change: 0 not, 1 from now on, 2 in place of something earlier."""
    instead_of: str = ""
    """What the statement says that it replaces: "npm" in "Use pnpm instead of npm"."""
    written_in: str | None = None
    """The project that the text came from, if the memory applies somewhere else."""
    confined: bool = False
    """Whether it was said by someone whose words may make memories in one project only."""
    noted_by: str | None = None
    """The agent from whose own file of notes the text comes, if it does."""
    model: str | None = None
    """The language model that wrote the text, or marked it as done, if one did."""


class Citation(Struct, frozen=True, gc=False):
    """A message in which a revision's statement was made."""

    basis: int
    """The citation is evidence for every revision whose `basis` is this."""
    message: int
    """The id of the message."""
    time: int
    """When the message was said."""
    quote: str
    """The part of the message that makes the statement."""
    scripted: bool
    """Whether a program may have written the message."""
