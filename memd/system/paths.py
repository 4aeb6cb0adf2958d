"""Where memd keeps its own files.

`memd hook` loads this module before every prompt, so its imports are kept cheap: see `memd.system`.
"""

from __future__ import annotations

import os
import sys

from memd.errors import Denied

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

SOCKET_PATH_BYTES = 103  # The longest path of a Unix socket on macOS; Linux allows 107.

CLAIMS_FOLDER = "claims"


class Paths:
    """The absolute paths of memd's folders and files under *env*, which defaults to the process's environment.

    `data` is the folder that holds everything but `config` and `models`. Nothing is created until `prepare` is called.
    """

    def __init__(self, env: Mapping[str, str] | None = None) -> None:
        self.env = dict(os.environ if env is None else env)
        self.home = self.env.get("HOME") or os.path.expanduser("~")
        config_folder = self._user_folder("XDG_CONFIG_HOME", linux=".config", macos="Application Support")
        cache_folder = self._user_folder("XDG_CACHE_HOME", linux=".cache", macos="Caches")
        self.data = self._user_folder("XDG_DATA_HOME", linux=".local/share", macos="Application Support")
        self.models = os.path.join(cache_folder, "models")

        # The daemon runs in another folder than the client that starts it, so it gets these as absolute paths.
        if memd_home := self.env.get("MEMD_HOME"):
            self.data = self.absolute(memd_home)
            self.env["MEMD_HOME"] = self.data
            config_folder = self.data
        if model_cache := self.env.get("FASTEMBED_CACHE_PATH"):
            self.models = self.absolute(model_cache)
            self.env["FASTEMBED_CACHE_PATH"] = self.models

        self.config = os.path.join(config_folder, "config.toml")
        self.socket = _socket_path(self.data)
        self.lock = os.path.join(self.data, "memd.lock")
        self.start_lock = os.path.join(self.data, "start.lock")
        self.asleep = os.path.join(self.data, "asleep")  # It exists from when the daemon goes to sleep until it serves.
        self.service_starts = os.path.join(self.data, "service.starts")  # When the login service lately started memd.
        self.log = os.path.join(self.data, "memd.log")
        self.database = os.path.join(self.data, "memd.duckdb")
        self.keywords = os.path.join(self.data, "keywords")  # The folder of the keyword index.
        self.vectors = os.path.join(self.data, "vectors")  # The folder of the embeddings.
        self.experience = os.path.join(self.data, "experience.cache")
        self.backups = os.path.join(self.data, "backups")
        self.claims = os.path.join(self.data, CLAIMS_FOLDER)  # Who each session belongs to: see `memd.claims`.
        self.hook_calls = os.path.join(self.data, "calls")  # When each agent last ran the hook.
        self.peers = os.path.join(self.data, "sync", "peers.json")  # The machines that this one syncs with.
        self.identity = os.path.join(self.data, "sync", "identity.pem")  # This machine's key for syncing.

    def absolute(self, path: str) -> str:
        """Return *path* made absolute, with a leading `~` as this environment's home. An S3 URL is left as it is."""
        if path[:5].lower() == "s3://":
            return path
        if path == "~" or path.startswith("~/"):
            path = self.home + path[1:]
        return os.path.abspath(path)

    def prepare(self) -> None:
        """Create the data folder and the socket's folder, and make them private. Raise Denied if that fails."""
        for folder in {self.data, os.path.dirname(self.socket)}:
            try:
                os.makedirs(folder, mode=0o700, exist_ok=True)
                # The folder must be the user's. A symbolic link to it may also be root's.
                if os.lstat(folder).st_uid not in (0, os.getuid()) or os.stat(folder).st_uid != os.getuid():
                    raise Denied(f"{folder} belongs to another user. Set MEMD_HOME to a folder of your own.")
                os.chmod(folder, 0o700)
            except OSError as error:
                raise Denied(f"Cannot use {folder} as memd's folder: {error.strerror}.") from error

    def _user_folder(self, variable: str, *, linux: str, macos: str) -> str:
        """Return memd's folder under the one that an XDG *variable* names, or under the platform's default."""
        base = self.env.get(variable, "")
        if not os.path.isabs(base):
            base = os.path.join(self.home, f"Library/{macos}" if sys.platform == "darwin" else linux)
        return os.path.join(base, "memd")


def _socket_path(data_folder: str) -> str:
    """Return the socket's path: short enough, and the same socket through any symbolic link to the data folder."""
    as_named = os.path.join(data_folder, "memd.sock")
    resolved = os.path.join(os.path.realpath(data_folder), "memd.sock")
    if len(os.fsencode(resolved)) > SOCKET_PATH_BYTES:
        from hashlib import sha256

        return f"/tmp/memd-{os.getuid()}/{sha256(os.fsencode(resolved)).hexdigest()[:16]}.sock"
    if len(os.fsencode(as_named)) > SOCKET_PATH_BYTES:
        return resolved
    return as_named
