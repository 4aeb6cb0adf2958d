"""The cursor: memd's bookmark in one transcript file, from which the next reading of that file resumes."""

import sys

from msgspec import Struct
from msgspec.structs import astuple


class CopiedPrompt(Struct, frozen=True):
    """One of the first prompts of a copy, by which its original can be told."""

    id: int
    digest: int
    time: int


class Original(Struct, frozen=True):
    """The session of another agent from which some of a file's messages were copied."""

    agent: str
    path: str = ""
    """Its transcript. Empty, like the next two fields, if the agent that copied it does not say."""
    native_id: str = ""
    session: int = 0
    """Its id."""
    prompts: tuple[CopiedPrompt, ...] = ()


class Progress(Struct, omit_defaults=True, gc=False):
    """The part of a cursor that tells whether its file has to be read, and what came of reading it.

    The daemon keeps this in memory for every file. A source is the plugin that reads one agent's files, and the actor
    is the person whose sessions they are.
    """

    basis: str
    """Names the version of the reader and the actor that the file was read with. If they change, it is read again."""
    signature: tuple[int, int, int, int] = (0, 0, 0, 0)
    """The file's inode, size, mtime and ctime when it was last read. A database's `-wal` file counts too."""
    offset: int = 0
    """The number of bytes that have been read."""
    more: bool = False
    """Whether the last reading stopped before the end of the file."""
    agent: str = ""
    """The name of the agent that wrote the file."""
    records: int = 0
    """How many records have been read."""
    messages: int = 0
    """How many messages those records gave."""
    unknown: int = 0
    """How many records were of a type that the source does not know."""
    skipped: int = 0
    """How many records could not be read."""
    reason: str = ""
    """Why the first skipped record was skipped."""
    failure: str = ""
    """Why the file as a whole was not read."""
    excluded: int = 0
    """The fingerprint of the `[exclude]` settings, if they kept some of the file out. Otherwise 0."""
    folder_hash: str = ""
    """The SHA-256 of the session's working directory, while only that hash is known."""
    unplaced: bool = False
    """Whether the file was kept out only because its working directory is not known."""
    database: bool = False
    """Whether the file is a database: `state` then stays valid however the file changes, until it is replaced."""
    may_be_empty: bool = False
    """Whether the source expects no message in this file, so that finding none is no problem."""
    original: Original | None = None
    stands_in: bool = False
    """Whether the copied messages are stored, because nothing was known of their original."""
    is_cut_short: bool = False
    """Whether the file is empty or ends in half a record, although its agent writes whole ones."""

    def __post_init__(self) -> None:
        # Nearly all files have the same two, which would take a third of the memory.
        self.basis = sys.intern(self.basis)
        self.agent = sys.intern(self.agent)


class Cursor(Progress):
    """How far a file has been read, with all that the next reading needs. A cursor holds none of the file's text.

    Cursors are stored under the names of their fields.
    """

    lines: int = 0
    """The number of lines that have been read."""
    fingerprint: int = 0
    """A hash of the file's start and of the bytes before the offset, which shows whether the file was rewritten."""
    state: bytes = b"{}"
    """What the source wants to remember between readings, as JSON."""
    own_calls: list[str] = []
    """The ids of the agent's latest calls to memd's own tools, whose results are not stored."""
    time: int | None = None
    """The last timestamp in the file, in microseconds since the epoch, for records that have none of their own."""
    turn_folders: list[str] = []
    """The folders that the agent has been in since the last prompt, the present one last."""
    folders: list[str] = []
    """All the folders that the agent has been in."""
    remote: int = 0
    """The hash of the git remote that the agent recorded for its folder, or 0."""

    def progress(self) -> Progress:
        """Return a copy without what only the next reading needs."""
        return Progress(*astuple(self)[: len(Progress.__struct_fields__)])
