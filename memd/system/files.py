"""Open and write files safely."""

import io
import os
import stat

_BUFFER_BYTES = 64 * 1024


def open_regular(path: str | os.PathLike[str], flags: int = 0) -> io.BufferedReader:
    """Open a file to read, without hanging on a pipe or a device that has taken its place."""
    descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK | flags)
    if not stat.S_ISREG(os.fstat(descriptor).st_mode):
        os.close(descriptor)
        raise OSError(0, "Not a regular file")
    return io.BufferedReader(io.FileIO(descriptor), _BUFFER_BYTES)
