"""A memory's revisions, and the messages that they cite."""

from msgspec import Struct

from memd.protocol import Kind, Origin, State

CONFLICTING, BY_DISTILLER, BY_AGENT, BY_PERSON = range(-1, 3)


class Revision(Struct, frozen=True):
    """One state of a memory. It is never changed; an edit adds another."""

    id: int
    memory: int
    basis: int
    """The revision whose citations are this one's evidence: its own id, or that of the one it was edited from."""
    parents: str
    """The ids of the revisions that it replaces, in hex, with spaces between."""
    actor: str
    project: str | None
    kind: Kind
    text: str
    state: State
    pinned: bool
    origin: Origin
    """Who wrote the text."""
    standing: int
    """Who made this revision, or BESIDE for an edit from a stale one. Of several heads, the highest is shown."""
    time: int
    """When the text was said or written."""
    written: int
    change: int = 0
    """How clearly the statement announced a change: 0 not, 1 from now on, 2 in place of something earlier."""
    instead_of: str = ""
    written_in: str | None = None
    """The project that the text came from, if it holds somewhere else."""
    confined: bool = False
    """It was said by someone whose words count in its project alone."""


class Citation(Struct, frozen=True, gc=False):
    """A message in which a revision's statement was made."""

    basis: int
    message: int
    time: int
    quote: str
    scripted: bool
