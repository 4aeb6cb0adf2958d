"""Read the tasks of Roo Code, which keeps them as Cline's extension does."""

from collections.abc import Mapping
from pathlib import Path

from memd.ingest.source import Source, Transcript
from memd_plugins.sources import cline_tasks, editors

_EXTENSIONS = ("rooveterinaryinc.roo-cline", "rooveterinaryinc.roo-code-nightly")


class Roo(Source):
    """The source plugin for Roo Code."""

    agent = "roo"
    writes_whole_records = True

    def default_folders(self, home: Path, env: Mapping[str, str]) -> list[Path]:
        """Return the file of each task. The folders beside those hold copies of whole projects."""
        folders = [folder for name in _EXTENSIONS for folder in editors.extension_folders(home, env, name)]
        return [folder / "tasks/*" / cline_tasks.HISTORY_FILE for folder in folders]

    def claims(self, path: str) -> bool:
        """Return whether a path is that of a task's messages."""
        return path.endswith(f"/{cline_tasks.HISTORY_FILE}") and any(f"/{name}/tasks/" in path for name in _EXTENSIONS)

    def read(self, file: Transcript) -> None:
        """Add all of a task's messages to its session."""
        cline_tasks.read_history(file)
