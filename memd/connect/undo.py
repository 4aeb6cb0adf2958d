"""Remember how to undo memd's edits of an agent's settings file, so that disconnecting restores it to the byte.

The record holds only the pieces of text that were replaced. A copy of the file would be simpler, but would put the
file's secrets in memd's data folder, and existing installations have their records in this form.
"""

import json
import os
from contextlib import suppress
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

from memd.connect.text_file import Splice, TextFile
from memd.system.files import write_atomically
from memd.system.paths import Paths


@dataclass
class UndoRecord:
    """How to take one settings file back to what it was before memd first edited it."""

    path: Path
    """Where the record itself is kept."""
    memd_made_file: bool
    splices: list[Splice]
    """memd's edits, in order, each with the text that it replaced."""
    made_folders: list[str]
    """The folders above the file that memd made for it."""

    @classmethod
    def load(cls, file: TextFile, paths: Paths) -> "UndoRecord":
        """Return a file's record. It has no edits if there is none, or if the file is no longer as memd left it."""
        path = Path(paths.data, "connected", f"{_hash(str(file.path))[:16]}.json")
        missing_folders = [str(folder) for folder in file.path.parents if not os.path.lexists(folder)]
        record = cls(path, memd_made_file=not file.existed, splices=[], made_folders=missing_folders)
        with suppress(OSError, ValueError, KeyError, TypeError, AttributeError):
            stored = json.loads(path.read_text())
            record.made_folders = sorted({*missing_folders, *stored.get("folders", [])})
            if stored["hash"] == _hash(file.text):
                record.splices = [Splice(*splice) for splice in stored["splices"]]
                record.memd_made_file = stored["made"]
        return record

    def save(self, file: TextFile) -> None:
        """Store the record, with the edits that have been made to *file* added."""
        stored = {
            "made": self.memd_made_file,
            "folders": self.made_folders,
            "splices": [*self.splices, *file.splices],
            "hash": _hash(file.text),
        }
        self.path.parent.mkdir(exist_ok=True)
        write_atomically(self.path, json.dumps(stored).encode())

    def delete(self) -> None:
        """Remove the stored record, if there is one."""
        self.path.unlink(missing_ok=True)


def _hash(text: str) -> str:
    return sha256(text.encode(errors="surrogateescape")).hexdigest()
