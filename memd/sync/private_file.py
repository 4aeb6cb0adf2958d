"""Write the files in which sync keeps this machine's private key and its peers."""

from pathlib import Path

from memd.errors import Unavailable
from memd.system.files import write_atomically


def write_privately(path: Path, content: bytes) -> None:
    """Replace a file in one step, readable by the user alone. Make its folder if needed. It may raise Unavailable."""
    try:
        path.parent.mkdir(0o700, exist_ok=True)
        write_atomically(path, content, mode=0o600)
    except OSError as error:
        raise Unavailable(f"Could not write {path}: {error.strerror}.") from None
