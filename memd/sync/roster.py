"""The machines that this one is paired with. They are outside the store, so that a restore brings none back."""

import os
import threading
from pathlib import Path

import msgspec
from msgspec import Struct

from memd.errors import Invalid, NotFound, Unavailable, suggest
from memd.store.feed import Position
from memd.store.reads import MIN_PREFIX


class Peer(Struct):
    id: str
    certificate: str
    name: str
    port: int
    """On which it last listened."""
    hosts: list[str] = []
    """Where it was last reached."""
    address: str | None = None
    """Given by hand."""
    reached: int | None = None
    position: Position = Position()
    """How far it has read this machine's feed."""
    waiting: int = 0
    """How many more changes it had for this machine."""
    memories_only: bool = False


class _File(Struct):
    port: int = 0
    peers: list[Peer] = []


class Roster:
    def __init__(self, path: Path) -> None:
        self._path, self._lock = path, threading.Lock()
        try:
            self._saved = path.read_bytes() if path.exists() else b"{}"
            stored = msgspec.json.decode(self._saved, type=_File)
        except (OSError, msgspec.DecodeError):
            raise Unavailable(f"{path} cannot be read. Delete it, and pair each machine again.") from None
        self.port = stored.port
        self.peers = {each.id: each for each in stored.peers}
        """It is replaced and never changed, so any thread can go through it."""

    def find(self, name: str) -> Peer:
        peers = self.peers.values()
        found = [each for each in peers if each.name.lower() == name.lower()]
        found = found or [each for each in peers if len(name) >= MIN_PREFIX and each.id.startswith(name.lower())]
        if len(found) > 1:
            raise Invalid(f"{name!r} fits several peers. Give its id: {', '.join(each.id[:8] for each in found)}")
        if not found:
            raise NotFound(f"There is no peer {name!r}. {suggest(name, [each.name for each in peers])}")
        return found[0]

    def set(self, id: str, peer: Peer | None) -> None:
        with self._lock:
            self.peers = {key: each for key, each in (self.peers | {id: peer}).items() if each}
        self.save()

    def save(self) -> None:
        with self._lock:
            if (content := msgspec.json.encode(_File(self.port, list(self.peers.values())))) != self._saved:
                write_privately(self._path, content)
                self._saved = content


def write_privately(path: Path, content: bytes) -> None:
    try:
        path.parent.mkdir(0o700, exist_ok=True)
        with open(draft := f"{path}.new", "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, path)
    except OSError as error:
        raise Unavailable(f"Could not write {path}: {error.strerror}.") from None
