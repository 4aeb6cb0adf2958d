"""The types by which a source plugin says where its agent keeps notes of its own, and what they say."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from memd.protocol import Kind


@dataclass(frozen=True)
class AgentNote:
    """One thing that an agent wrote down for its later sessions. It becomes one memory."""

    text: str
    heading: str = ""
    """What the note is about. The memory's text starts with it."""
    kind: Kind = "fact"
    folder: str | None = None
    """The absolute path of the folder that the note is about, if its file covers several projects."""


@dataclass(frozen=True, kw_only=True)
class Notebook:
    """A folder of Markdown files in which an agent keeps notes, or one such file. It need not exist.

    A note's project is given by its own `folder`, else by `is_about`, else by `sessions_in`. A note that none of them
    places is left out, unless the notebook holds `everywhere`.
    """

    base: Path
    """The agent's own folder, which the user may have moved with a link. No link below it is followed."""
    path: Path
    """The folder or the file, below `base`."""
    read: Callable[[str, str], list[AgentNote]]
    """Takes a file's name and its text, and returns its notes."""
    is_about: Callable[[str], bool] | None = None
    """Says whether the notes are about a folder in which a session has run."""
    sessions_in: Path | None = None
    """The folder, below `base`, with the transcripts of the project that the notes are about."""
    everywhere: bool = False
    """Whether the agent itself applies the notes in all projects."""
