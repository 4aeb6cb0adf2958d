"""The interface of a source plugin. docs/plugins.md walks through one."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import ClassVar

from memd.ingest.agent_settings import Wiring
from memd.ingest.jsonl import Record
from memd.ingest.session import UNDOABLE_PROMPTS, Origin, Outcome, Session
from memd.ingest.sqlite import Database, Unreadable
from memd.ingest.transcript import Transcript
from memd.ingest.turns import Turns

__all__ = [
    "UNDOABLE_PROMPTS",
    "Database",
    "Origin",
    "Outcome",
    "Record",
    "Session",
    "Source",
    "Transcript",
    "Turns",
    "Unreadable",
    "Wiring",
]


class Source(ABC):
    """Reads one agent's files. Register the class under the entry point group `memd.sources`."""

    agent: ClassVar[str]
    """The name that its sessions are listed and filtered by."""
    version: ClassVar[int] = 1
    """Raise it when `read` learns more, and the files are read again."""
    project_folders: ClassVar[tuple[str, ...]] = ()
    """Where inside a project the agent keeps sessions: folders or files, looked for wherever a known session ran."""
    variables: ClassVar[tuple[str, ...]] = ()
    """The environment variables that move its sessions. A daemon that an agent starts is given them."""

    ids_repeat_across_projects: ClassVar[bool] = False
    """Whether two projects can have sessions with one id and scope, which memd must then keep apart."""

    def default_folders(self, home: Path, env: Mapping[str, str]) -> list[Path]:
        """Return where the agent keeps sessions for this user, whether or not the folders, or single files, exist."""
        return []

    @abstractmethod
    def claims(self, path: str) -> bool:
        """Whether the path alone shows that this is one of the agent's transcripts. Asked of every watched file."""

    def recognises(self, record: Record) -> bool:
        """Whether a record near the start of a `.jsonl` file that no source claims is the agent's."""
        return False

    @abstractmethod
    def read(self, file: Transcript) -> None:
        """Add what is new in *file* to its sessions."""

    def deletes_after(self, settings: Mapping[str, object]) -> str | None:
        """Say when the agent deletes its transcripts, for `memd doctor`. *settings* are those beside its hooks."""
        return None

    def resume(self, native_id: str) -> list[str] | None:
        """Return the command that continues a session, to be run in the session's folder."""
        return None

    def wiring(self, home: Path, env: Mapping[str, str]) -> Wiring | None:
        """Return where the agent takes hooks and MCP servers, for `memd connect`."""
        return None
