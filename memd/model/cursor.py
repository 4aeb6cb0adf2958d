"""How far a transcript has been read."""

from msgspec import Struct


class Cursor(Struct, omit_defaults=True):
    """How far a file has been read, and what came of it. It holds none of the file's text."""

    basis: str
    """The reader and actor that it holds for. With others, the file is read again."""
    signature: tuple[int, int, int, int] = (0, 0, 0, 0)
    """The file's inode, size, mtime and ctime when it was last read. A database's `-wal` file counts too."""
    offset: int = 0
    lines: int = 0
    fingerprint: int = 0
    """Of the file's start and the bytes before the offset."""
    more: bool = False
    """The last pass stopped before the end."""
    state: bytes = b"{}"
    """The source's own, as JSON."""
    own_calls: list[str] = []
    """The latest calls to memd itself, whose results are not stored."""
    time: int | None = None
    agent: str = ""
    records: int = 0
    messages: int = 0
    unknown: int = 0
    skipped: int = 0
    reason: str = ""
    """Why the first skipped record was skipped."""
    failure: str = ""
    """Why the file as a whole was not read."""
    excluded: int = 0
    """If the settings kept some of it out, their fingerprint."""
    folder_hash: str = ""
    """The SHA-256 of a working directory that is not known yet."""
    unplaced: bool = False
    """It was kept out only because its folder is not known."""
    turn_folders: list[str] = []
    """The folders that the agent has been in since the last prompt, the present one last."""
    folders: list[str] = []
    """All the folders that the agent has been in."""
    database: bool = False
    """The state holds however the file changes, as long as it is the same file."""
    may_be_empty: bool = False
    """The source expects no message of it."""
