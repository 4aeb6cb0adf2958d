"""The machines that this one is paired with. They are outside the store, so that a restore brings none back."""

import os
import secrets
import threading
from collections.abc import Iterable
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from memd.errors import Invalid, NotFound, Unavailable, suggest
from memd.store.feed import FeedPosition
from memd.store.id_prefixes import MIN_PREFIX
from memd.sync.unpairing import Unpairing, in_force
from memd.system import times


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
    position: FeedPosition = FeedPosition()
    """How far it has read this machine's feed."""
    waiting: int = 0
    """How many more changes it had for this machine."""
    memories_only: bool = False
    paired: int = 0
    """When the pairing was made."""
    refuses: bool = False
    """Whether it has been found to have unpaired this machine."""
    known_unpairings: list[str] = []
    """The ids of the unpairings that it has shown that it knows of."""


class _File(Struct):
    port: int = 0
    peers: list[Peer] = []
    unpairings: list[Unpairing] = []


class PeerList:
    """The peers and the unpairings. A change is in memory until `save`."""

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
        self.unpairings = {unpairing.id: unpairing for unpairing in stored.unpairings}
        """It too is replaced and never changed."""

    def find(self, name: str) -> Peer:
        peers = self.peers.values()
        found = [each for each in peers if each.name.lower() == name.lower()]
        found = found or [each for each in peers if len(name) >= MIN_PREFIX and each.id.startswith(name.lower())]
        if len(found) > 1:
            raise Invalid(f"{name!r} fits several peers. Give its id: {', '.join(each.id[:8] for each in found)}")
        if not found:
            raise NotFound(f"There is no peer {name!r}. {suggest(name, [each.name for each in peers])}")
        return found[0]

    def has(self, peer: Peer) -> bool:
        """Whether this very pairing still holds."""
        return self.peers.get(peer.id) is peer

    def add(self, peer: Peer) -> None:
        """Add a peer, and withdraw its unpairings so that machines that have not heard of them keep it too."""
        with self._lock:
            peer.paired = times.now()
            self.peers = self.peers | {peer.id: peer}
            self.unpairings = self.unpairings | {
                unpairing.id: replace(unpairing, withdrawn=True)
                for unpairing in self.unpairings.values()
                if unpairing.machine == peer.id
            }

    def unpair(self, peer: Peer, own_id: str) -> None:
        """Remove a peer, and record the unpairing for the other peers."""
        with self._lock:
            self._remove([peer])
            if peer.refuses:
                return  # This machine is the one that was shut out, and must not turn the others against the peer.
            knew = tuple(unpairing.id for unpairing in self.unpairings.values() if unpairing.machine == own_id)
            made = Unpairing(secrets.token_hex(16), peer.id, own_id, times.now(), knew)
            self.unpairings = self.unpairings | {made.id: made}

    def unpairings_for(self, peer: Peer) -> list[Unpairing]:
        """Return the unpairings to tell a peer of. A machine that has just been removed is told of none."""
        with self._lock:
            return list(self.unpairings.values()) if self.has(peer) else []

    def merge(self, heard: list[Unpairing], sender: Peer) -> list[Peer]:
        """Take in a peer's unpairings, dated by this machine's clock. Remove and return the peers that they end."""
        with self._lock:
            if not self.has(sender):
                return []
            sender.known_unpairings = [unpairing.id for unpairing in heard]
            applied = {unpairing.id for unpairing in in_force(self.unpairings.values())}
            merged = dict(self.unpairings)
            for unpairing in heard:
                own_copy = merged.get(unpairing.id, unpairing)
                merged[unpairing.id] = replace(own_copy, withdrawn=own_copy.withdrawn or unpairing.withdrawn)
            self.unpairings = merged
            ended = {}
            for unpairing in in_force(merged.values()):
                peer = self.peers.get(unpairing.machine)
                # A pairing that is dated in the future is not known to be the later one: the clock has been set back.
                if peer and unpairing.id not in applied and not unpairing.time < peer.paired <= times.now():
                    ended[peer.id] = peer
            self._remove(ended.values())
            return list(ended.values())

    def untold(self, peer: Peer) -> int:
        """Return how many unpairings a peer has yet to hear of."""
        return sum(unpairing.id not in peer.known_unpairings for unpairing in in_force(self.unpairings.values()))

    def _remove(self, peers: Iterable[Peer]) -> None:
        removed = {peer.id for peer in peers}
        self.peers = {peer.id: peer for peer in self.peers.values() if peer.id not in removed}

    def save(self) -> None:
        with self._lock:
            content = msgspec.json.encode(_File(self.port, list(self.peers.values()), list(self.unpairings.values())))
            if content != self._saved:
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
