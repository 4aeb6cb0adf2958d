"""Keep agents' parsed settings files, since `status` is asked often and some of them are large."""

import os
import threading
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from cachetools import LRUCache

from memd.connect.settings import SettingsFile
from memd.errors import MemdError

_CACHED_FILES = 200


class SettingsCache:
    """Reads a file again only when it has changed."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._files: LRUCache[Path, tuple[object, SettingsFile | None]] = LRUCache(_CACHED_FILES)

    def file(self, path: Path) -> SettingsFile | None:
        """Return a file, which must not be edited, or None if it is missing or broken."""
        try:
            info = os.stat(path)
        except (OSError, ValueError):
            return None
        signature = (info.st_ino, info.st_size, info.st_mtime_ns, info.st_mode)
        with self._lock:
            cached_signature, file = self._files.get(path, (None, None))
        if cached_signature != signature:
            try:
                file = SettingsFile(path)
            except MemdError:
                file = None
            with self._lock:
                self._files[path] = signature, file
        return file

    def data(self, path: Path) -> Mapping[str, Any]:
        """Return what a file holds. A missing or broken file holds nothing."""
        file = self.file(path)
        return file.data if file else {}
