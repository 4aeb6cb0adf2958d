"""The peers, which are the machines that this one is paired with, and the unpairings that it knows of.

They are kept in a JSON file outside the store, so that restoring a backup brings no unpaired machine back. An
unpairing is the record of a `memd unpair`, which the machines pass on. Times are microseconds since the epoch.
"""

import secrets
import threading
from collections.abc import Iterable
from pathlib import Path

import msgspec
from msgspec import Struct, field
from msgspec.structs import replace

from memd.errors import Invalid, NotFound, Unavailable, suggest
from memd.store.feed_positions import FeedPosition
from memd.store.id_prefixes import MIN_PREFIX
from memd.sync.private_file import write_privately
from memd.sync.unpairing import Unpairing, in_force
from memd.system import times


class Peer(Struct):
    """A paired machine, with what it told this one when they last spoke."""

    id: str
    certificate: str
    name: str
    port: int
    """The port that it last listened on."""
    hosts: list[str] = []
    """Where it was last reached."""
    address: str | None = None
    """An address that the user gave for it, which is tried first."""
    reached_at: int | None = field(default=None, name="reached")
    position: FeedPosition = FeedPosition()
    """How far it has read this machine's changes."""
    waiting: int = 0
    """How many more changes it had for this machine."""
    memories_only: bool = False
    """Whether it is set to share memories alone."""
    paired_at: int = field(default=0, name="paired")
    refuses: bool = False
    """Whether it has been found to have unpaired this machine."""
    known_unpairings: list[str] = []
    """The ids of the unpairings that it has shown that it knows of."""


class PeersFile(Struct):
    """The content of the peers file."""

    port: int = 0
    peers: list[Peer] = []
    unpairings: list[Unpairing] = []


class PeerList:
    """The peers file, loaded. A change is in RAM only until `save`. A damaged file raises Unavailable.

    `peers` and `unpairings` are replaced and never changed, so any thread can iterate over them.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        self._lock = threading.Lock()
        try:
            self._saved_content = path.read_bytes() if path.exists() else b"{}"
            stored = msgspec.json.decode(self._saved_content, type=PeersFile)
        except (OSError, msgspec.DecodeError):
            raise Unavailable(f"{path} cannot be read. Delete it, and pair each machine again.") from None
        self.port = stored.port
        """The port that this machine last listened on, where its peers will look for it."""
        self.peers = {peer.id: peer for peer in stored.peers}
        self.unpairings = {unpairing.id: unpairing for unpairing in stored.unpairings}

    def find(self, name: str) -> Peer:
        """Return the one peer that has this name, or else this id prefix. Raise NotFound or Invalid otherwise."""
        peers = self.peers.values()
        matches = [peer for peer in peers if peer.name.lower() == name.lower()]
        if not matches and len(name) >= MIN_PREFIX:
            matches = [peer for peer in peers if peer.id.startswith(name.lower())]
        if len(matches) > 1:
            raise Invalid(f"{name!r} fits several peers. Give its id: {', '.join(peer.id[:8] for peer in matches)}")
        if not matches:
            raise NotFound(f"There is no peer {name!r}. {suggest(name, [peer.name for peer in peers])}")
        return matches[0]

    def has(self, peer: Peer) -> bool:
        """Whether this very pairing still holds. It does not once the machine is unpaired, or is paired anew."""
        return self.peers.get(peer.id) is peer

    def add(self, peer: Peer) -> None:
        """Add a peer, and withdraw its unpairings so that machines that have not heard of them keep it too."""
        with self._lock:
            peer.paired_at = times.now()
            self.peers = self.peers | {peer.id: peer}
            self.unpairings = self.unpairings | {
                unpairing.id: replace(unpairing, withdrawn=True)
                for unpairing in self.unpairings.values()
                if unpairing.machine == peer.id
            }

    def unpair(self, peer: Peer, own_id: str) -> None:
        """Remove a peer, and record the unpairing for the other peers. *own_id* is this machine's."""
        with self._lock:
            self._remove([peer])
            if peer.refuses:
                return  # This machine is the one that was shut out, so the others must not drop the peer.
            of_this_machine = [known.id for known in self.unpairings.values() if known.machine == own_id]
            unpairing = Unpairing(
                id=secrets.token_hex(16),
                machine=peer.id,
                author=own_id,
                time=times.now(),
                author_knew=tuple(of_this_machine),
            )
            self.unpairings = self.unpairings | {unpairing.id: unpairing}

    def unpairings_for(self, peer: Peer) -> list[Unpairing]:
        """Return the unpairings to tell a peer of. A machine that has just been removed is told of none."""
        with self._lock:
            return list(self.unpairings.values()) if self.has(peer) else []

    def count_unpairings_to_send(self, peer: Peer) -> int:
        """Return how many of the unpairings in force a peer has yet to hear of."""
        unpairings = in_force(self.unpairings.values())
        return len([unpairing for unpairing in unpairings if unpairing.id not in peer.known_unpairings])

    def merge(self, received: list[Unpairing], sender: Peer) -> list[Peer]:
        """Add a peer's unpairings, already dated by this machine's clock. Remove and return the peers that they end."""
        with self._lock:
            if not self.has(sender):
                return []
            sender.known_unpairings = [unpairing.id for unpairing in received]
            applied_ids = {unpairing.id for unpairing in in_force(self.unpairings.values())}
            merged = dict(self.unpairings)
            for unpairing in received:
                own_copy = merged.get(unpairing.id, unpairing)
                merged[unpairing.id] = replace(own_copy, withdrawn=own_copy.withdrawn or unpairing.withdrawn)
            self.unpairings = merged
            new = [unpairing for unpairing in in_force(merged.values()) if unpairing.id not in applied_ids]
            ended = self._peers_ended_by(new)
            self._remove(ended)
            return ended

    def save(self) -> None:
        """Write the file if anything has changed. Raise Unavailable if it cannot be written."""
        with self._lock:
            stored = PeersFile(self.port, list(self.peers.values()), list(self.unpairings.values()))
            content = msgspec.json.encode(stored)
            if content != self._saved_content:
                write_privately(self._path, content)
                self._saved_content = content

    def _peers_ended_by(self, unpairings: Iterable[Unpairing]) -> list[Peer]:
        ended = {}
        for unpairing in unpairings:
            peer = self.peers.get(unpairing.machine)
            # A pairing that is dated in the future is not known to be the later one: the clock has been set back.
            if peer and not unpairing.time < peer.paired_at <= times.now():
                ended[peer.id] = peer
        return list(ended.values())

    def _remove(self, peers: Iterable[Peer]) -> None:
        removed_ids = {peer.id for peer in peers}
        self.peers = {peer.id: peer for peer in self.peers.values() if peer.id not in removed_ids}
