"""Keep track of a folder's most recently changed subfolders, for a tree that is too large to watch whole."""

import heapq
import os

WATCHED_SUBFOLDERS = 10


class RecentFolders:
    """The subfolders of one folder that changed last. They are listed again when one is added or removed."""

    def __init__(self, path: str) -> None:
        self._path = path
        self._listed_at = 0
        self._folders: list[str] = []

    def folders(self) -> list[str]:
        """Return their paths. This is asked twice a second, and usually costs one `stat`."""
        modified = _modified_ns(self._path)
        if modified != self._listed_at:
            self._folders = heapq.nlargest(WATCHED_SUBFOLDERS, subfolders(self._path), key=_modified_ns)
            self._listed_at = modified
        return self._folders


def subfolders(path: str) -> list[str]:
    """Return the paths of the folders in a folder, or none if it cannot be listed."""
    try:
        with os.scandir(path) as entries:
            return [entry.path for entry in entries if entry.is_dir()]
    except OSError:
        return []


def _modified_ns(path: str) -> int:
    try:
        return os.stat(path).st_mtime_ns
    except OSError:
        return 0
