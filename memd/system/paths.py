"""Where memd keeps its own files. Clients load this on every run, so it uses `os.path` and not `pathlib`."""

from __future__ import annotations

import os
import sys

from memd.errors import Denied

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

SOCKET_PATH_BYTES = 103  # The limit on macOS; Linux allows 107.


class Paths:
    """memd's folders and files under *env*, which defaults to the process's environment."""

    def __init__(self, env: Mapping[str, str] | None = None) -> None:
        self.env = dict(os.environ if env is None else env)
        self.home = self.env.get("HOME") or os.path.expanduser("~")
        settings = self._folder("XDG_CONFIG_HOME", ".config", "Application Support")
        self.data = self._folder("XDG_DATA_HOME", ".local/share", "Application Support")
        self.models = os.path.join(self._folder("XDG_CACHE_HOME", ".cache", "Caches"), "models")
        # The daemon runs in another folder than the client that starts it, so it gets these as absolute paths.
        if chosen := self.env.get("MEMD_HOME"):
            self.env["MEMD_HOME"] = self.data = settings = self.absolute(chosen)
        if chosen := self.env.get("FASTEMBED_CACHE_PATH"):
            self.env["FASTEMBED_CACHE_PATH"] = self.models = self.absolute(chosen)
        self.config = os.path.join(settings, "config.toml")
        self.lock = os.path.join(self.data, "memd.lock")
        self.log = os.path.join(self.data, "memd.log")
        self.socket = os.path.join(self.data, "memd.sock")
        real = os.path.join(os.path.realpath(self.data), "memd.sock")  # Every name of the folder leads to one socket.
        if len(os.fsencode(real)) > SOCKET_PATH_BYTES:
            from hashlib import sha256

            self.socket = f"/tmp/memd-{os.getuid()}/{sha256(os.fsencode(real)).hexdigest()[:16]}.sock"
        elif len(os.fsencode(self.socket)) > SOCKET_PATH_BYTES:
            self.socket = real

    def absolute(self, path: str) -> str:
        """Return *path* made absolute, with a leading `~` as this environment's home. An S3 URL is left as it is."""
        if path[:5].lower() == "s3://":
            return path
        return os.path.abspath(self.home + path[1:] if path == "~" or path.startswith("~/") else path)

    def prepare(self) -> None:
        """Create the data folder and the socket's folder, and make them private."""
        for folder in {self.data, os.path.dirname(self.socket)}:
            try:
                os.makedirs(folder, mode=0o700, exist_ok=True)
                if os.lstat(folder).st_uid not in (0, os.getuid()) or os.stat(folder).st_uid != os.getuid():
                    raise Denied(f"{folder} belongs to another user. Set MEMD_HOME to a folder of your own.")
                os.chmod(folder, 0o700)
            except OSError as error:
                raise Denied(f"Cannot use {folder} as memd's folder: {error.strerror}.") from error

    def _folder(self, variable: str, linux: str, macos: str) -> str:
        base = self.env.get(variable, "")
        if not os.path.isabs(base):
            base = os.path.join(self.home, f"Library/{macos}" if sys.platform == "darwin" else linux)
        return os.path.join(base, "memd")
