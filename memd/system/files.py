"""Open and write files safely."""

import io
import os
import stat
from contextlib import suppress

_BUFFER_BYTES = 64 * 1024


def open_regular(path: str | os.PathLike[str], flags: int = 0) -> io.BufferedReader:
    """Open a file to read, without hanging on a pipe or a device that has taken its place.

    *flags* are further flags for `os.open`. Raise OSError unless *path* is a regular file.
    """
    descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK | flags)
    if not stat.S_ISREG(os.fstat(descriptor).st_mode):
        os.close(descriptor)
        raise OSError(0, "Not a regular file")
    return io.BufferedReader(io.FileIO(descriptor), _BUFFER_BYTES)


def write_atomically(path: str | os.PathLike[str], content: bytes, *, mode: int = 0o600) -> None:
    """Replace a file in one step, so that no reader sees half of it, even after a crash. The folder must exist."""
    draft = f"{os.fspath(path)}.{os.urandom(4).hex()}.new"
    try:
        with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
            file.write(content)
            file.flush()
            os.fchmod(file.fileno(), mode)
            os.fsync(file.fileno())
        os.replace(draft, path)
    finally:
        with suppress(FileNotFoundError):
            os.unlink(draft)
