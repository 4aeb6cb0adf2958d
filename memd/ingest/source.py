"""The interface of a source plugin, which turns one agent's files into sessions and messages.

Everything that a plugin needs of memd's ingestion is imported from here. docs/plugins.md walks through an example.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import ClassVar

from memd.ingest.agent_settings import Extension, Wiring
from memd.ingest.agent_switches import AgentPlugin, InstalledHook, Obstacle, Setup, Switches, switched_off
from memd.ingest.entry_layout import EntryLayout
from memd.ingest.file_signature import signature_of
from memd.ingest.instructions import Instructions
from memd.ingest.jsonl import Record
from memd.ingest.note_formats import list_notes, memory_folder_notes, topic_notes
from memd.ingest.notebook import AgentNote, Notebook
from memd.ingest.own_calls import is_memd_tool
from memd.ingest.session import UNDOABLE_PROMPTS, Origin, Outcome, Session
from memd.ingest.sqlite import Database, Unreadable
from memd.ingest.tool_calls import as_text, parse_arguments, target_tool
from memd.ingest.transcript import Transcript
from memd.ingest.turns import Turns, text_id
from memd.model.ids import is_uuid, make_id, show_id

__all__ = [
    "UNDOABLE_PROMPTS",
    "AgentNote",
    "AgentPlugin",
    "Database",
    "EntryLayout",
    "Extension",
    "InstalledHook",
    "Instructions",
    "Notebook",
    "Obstacle",
    "Origin",
    "Outcome",
    "Record",
    "Session",
    "Setup",
    "Source",
    "Switches",
    "Transcript",
    "Turns",
    "Unreadable",
    "Wiring",
    "as_text",
    "is_memd_tool",
    "is_uuid",
    "list_notes",
    "make_id",
    "memory_folder_notes",
    "parse_arguments",
    "show_id",
    "signature_of",
    "switched_off",
    "target_tool",
    "text_id",
    "topic_notes",
]


class Source(ABC):
    """Reads one agent's files. Register the class under the entry point group `memd.sources`."""

    agent: ClassVar[str]
    """The name that the agent's sessions are listed and filtered by."""
    version: ClassVar[int] = 1
    """Increase this when `read` extracts more than before. The agent's files are then read again."""
    project_folders: ClassVar[tuple[str, ...]] = ()
    """Where inside a project the agent keeps sessions: folders or files, looked for wherever a known session ran."""
    variables: ClassVar[tuple[str, ...]] = ()
    """The environment variables that move the agent's sessions. A daemon that an agent starts is given them."""
    ids_repeat_across_projects: ClassVar[bool] = False
    """Whether two projects can have sessions with the same native id and scope, which memd must then keep apart."""
    is_asked_first: ClassVar[bool] = False
    """Whether `claims` and `recognises` come before other sources', for an agent whose files look like another's."""
    writes_whole_records: ClassVar[bool] = False
    """Whether an empty file or a half-written last line is a sign of damage, which `memd status` then reports."""
    entry_layout: ClassVar[EntryLayout | None] = None
    """The layout of the raw entries (its own data) that the agent keeps in memd, if any. Forgetting follows it."""
    instructions: ClassVar[Instructions | None] = None
    """The files of a project that the agent loads by itself. It is not told the memories that stand in them."""

    def default_folders(self, home: Path, env: Mapping[str, str]) -> list[Path]:
        """Return where the agent keeps sessions for this user, whether or not the folders, or single files, exist.

        One step of a path may be `*`, for a tree that is too large to watch. Only the paths that match are looked at.
        """
        return []

    def signs_of_work(self, home: Path, env: Mapping[str, str]) -> list[Path]:
        """For an agent that keeps its transcripts open, return a few paths that change when it writes to any of them.

        macOS sends no file event for a file that is open, so memd watches these instead.
        """
        return []

    @abstractmethod
    def claims(self, path: str) -> bool:
        """Return whether the path alone shows one of the agent's transcripts. This is asked of every watched file."""

    def recognises(self, record: Record) -> bool:
        """Return whether a record near the start of a `.jsonl` file that no source claims is the agent's."""
        return False

    @abstractmethod
    def read(self, file: Transcript) -> None:
        """Add what is new in *file* to its sessions. This may run in another process, so keep nothing on `self`."""

    def notebooks(self, home: Path, env: Mapping[str, str]) -> list[Notebook]:
        """Return where the agent keeps notes of its own, which memd shares with the other agents."""
        return []

    def deletes_after(self, settings: Mapping[str, object]) -> str | None:
        """Return when the agent deletes its transcripts, in words for `memd doctor`, or None if it keeps them.

        Args:
            settings: The content of the settings file that holds the agent's hooks.
        """
        return None

    def resume(self, native_id: str) -> list[str] | None:
        """Return the command that continues a session, to be run in the session's folder."""
        return None

    def wiring(self, home: Path, env: Mapping[str, str]) -> Wiring | None:
        """Return where the agent takes hooks and MCP servers, for `memd connect`."""
        return None
