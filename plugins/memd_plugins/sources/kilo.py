"""Read the sessions of Kilo Code. It is built on OpenCode, and before version 7 was a fork of Roo Code."""

import re
from collections.abc import Mapping
from pathlib import Path

from memd.ingest.source import Source, Transcript
from memd_plugins.sources import cline_tasks, editors
from memd_plugins.sources.opencode import OpenCode

_EXTENSION = "kilocode.kilo-code"
_FILE = re.compile(
    r"/kilo/kilo(?:-[^/]+)?\.db$"  # As in kilo.db or kilo-beta.db
    rf"|/{re.escape(_EXTENSION)}/tasks/[^/]+/{re.escape(cline_tasks.HISTORY_FILE)}$"
)


class Kilo(Source):
    """The source plugin for Kilo Code's CLI and its extension."""

    agent = "kilo"
    version = OpenCode.version
    variables = ("KILO_DB",)
    writes_whole_records = True

    def default_folders(self, home: Path, env: Mapping[str, str]) -> list[Path]:
        """Return the databases, and the files of the earlier extension's tasks."""
        folder = Path(env.get("XDG_DATA_HOME") or home / ".local/share") / "kilo"
        names = {"kilo.db", env.get("KILO_DB") or "kilo.db"} - {":memory:"}
        databases = sorted({*(folder / name for name in names), *folder.glob("kilo-*.db")})
        extensions = editors.extension_folders(home, env, _EXTENSION)
        return databases + [extension / "tasks/*" / cline_tasks.HISTORY_FILE for extension in extensions]

    def claims(self, path: str) -> bool:
        """Return whether a path is that of a database or of a task's messages."""
        return "/kilo" in path and bool(_FILE.search(path))

    def read(self, file: Transcript) -> None:
        """Add all of a task, or the messages that have changed in a database."""
        if file.path.name == cline_tasks.HISTORY_FILE:
            cline_tasks.read_history(file)
        else:
            OpenCode().read(file)

    def resume(self, native_id: str) -> list[str] | None:
        """Return the command that continues a session. A task of the earlier extension has none."""
        return ["kilo", "-s", native_id] if native_id.startswith("ses_") else None
