"""Handle a DuckDB file together with its write-ahead log, which holds the commits that are not in the file yet."""

import shutil
from pathlib import Path

from memd.errors import Unavailable


def log_path(path: Path) -> Path:
    """Return the path of a database file's write-ahead log."""
    return path.with_name(path.name + ".wal")


def draft_path(path: Path) -> Path:
    """Return where the replacement of a database file is written, until it is complete."""
    return path.with_name(path.name + ".new")


def read_log(path: Path) -> bytes:
    """Return the bytes of a database file's log, which is empty after a clean close. Raise Unavailable on failure."""
    try:
        return log_path(path).read_bytes()
    except FileNotFoundError:
        return b""
    except OSError as error:
        raise Unavailable(f"Cannot open {log_path(path)}, and it was left as it is: {error.strerror}.") from None


def delete_database(path: Path) -> None:
    """Delete a database file that is not open, with its log. Either may be missing."""
    path.unlink(missing_ok=True)
    log_path(path).unlink(missing_ok=True)


def copy_database(source: Path, target: Path) -> None:
    """Copy a database file that is not open, with its log."""
    shutil.copyfile(source, target)
    if log_path(source).is_file():
        shutil.copyfile(log_path(source), log_path(target))
