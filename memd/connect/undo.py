"""Remember how to undo memd's edits of an agent's settings file, so that disconnecting restores it to the byte.

The record holds only the pieces of text that were replaced. A copy of the file would be simpler, but would put the
file's secrets in memd's data folder, and existing installations have their records in this form.
"""

import json
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

from memd.connect.settings import SettingsFile, Splice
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

    @classmethod
    def load(cls, settings: SettingsFile, paths: Paths) -> "UndoRecord":
        """Return a file's record, or an empty one if there is none or the file is no longer as memd left it."""
        path = Path(paths.data, "connected", f"{_hash(str(settings.path))[:16]}.json")
        try:
            stored = json.loads(path.read_text())
            if stored["hash"] == _hash(settings.text):
                return cls(path, stored["made"], [Splice(*splice) for splice in stored["splices"]])
        except (OSError, ValueError, KeyError, TypeError):
            pass
        return cls(path, memd_made_file=not settings.existed, splices=[])

    def save(self, settings: SettingsFile) -> None:
        """Store the record, with the edits that have been made to *settings* added."""
        splices = [*self.splices, *settings.splices]
        stored = {"made": self.memd_made_file, "splices": splices, "hash": _hash(settings.text)}
        self.path.parent.mkdir(exist_ok=True)
        write_atomically(self.path, json.dumps(stored).encode())

    def delete(self) -> None:
        """Remove the stored record, if there is one."""
        self.path.unlink(missing_ok=True)


def _hash(text: str) -> str:
    return sha256(text.encode(errors="surrogateescape")).hexdigest()
