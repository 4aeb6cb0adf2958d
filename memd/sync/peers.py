"""Sync as the API offers it: pair this machine with others, which are then its peers, list them, and unpair them.

Until the first `memd pair`, it opens no socket, writes no file and does not load the network's modules.
"""

import threading
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from memd import protocol
from memd.errors import Invalid, MemdError, NotFound, Unavailable
from memd.runtime.config import ConfigFile
from memd.runtime.parts import Part
from memd.store import feed_positions
from memd.store.feed_positions import FeedPosition
from memd.sync import invite as invite_text
from memd.sync.address import parse_address
from memd.sync.local_store import LocalStore
from memd.sync.peer_list import Peer, PeerList
from memd.sync.replica import Replica
from memd.sync.unpairing import UNPAIRED_PROBLEM
from memd.system import times
from memd.system.paths import Paths
from memd.system.projects import project_of

if TYPE_CHECKING:
    from memd.sync.network import Network

_MAX_INVITE_SECONDS = 300


class Peers(Part):
    """The part of the daemon that syncs. It starts the network when that is first needed."""

    def __init__(self, store: LocalStore, settings: ConfigFile, paths: Paths) -> None:
        self.replica = Replica(store, settings, paths.home)
        self._db = store.db
        self._settings = settings
        self._home = paths.home
        self._folder = Path(paths.data, "sync")
        self._peers_file = Path(paths.peers)
        self._identity_file = Path(paths.identity)
        self._offline = paths.env.get("MEMD_NETWORK", "").lower() in ("off", "0", "false", "no")
        self._network: Network | None = None
        self._start_failure: str | None = None
        self._lock = threading.Lock()

    def start(self) -> None:
        """Go on syncing, in the background, if this machine has ever paired. Call it before any write to the store."""
        has_paired = self._peers_file.exists()
        with suppress(Unavailable):
            if has_paired or feed_positions.has_runs(self._db):
                self.replica.begin_run()  # Lets a peer notice if a restored store reuses its change numbers.
        if has_paired:
            threading.Thread(target=self._resume_syncing, name="Starting to sync", daemon=True).start()

    def ask_to_stop(self) -> None:
        """Stop listening, and hang up on the peers."""
        with self._lock:
            if self._network:
                self._network.close()

    def problems(self) -> list[protocol.Problem]:
        """Return what keeps this machine from syncing, at all or with some peer."""
        reasons = [self._start_failure]
        if network := self._network:
            reasons.append(network.failure())
            for peer in network.peers():
                if problem := network.status_of(peer).problem:
                    reasons.append(f"Peer {peer.name}: {problem}")
        return [protocol.Problem(path=str(self._folder), reason=reason) for reason in reasons if reason]

    def may_sleep(self) -> bool:
        """Return whether no other machine may call, or wait to be called."""
        return not self._network or not self._network.is_needed()

    def check_for_clone(self, folder: str) -> None:
        """Check whether a folder that a caller works in is a clone of a project that so far only a peer has.

        If so, the peer's sessions and memories of that project move to the folder's project.
        """
        if self.replica.run and folder.startswith("/"):
            self.replica.projects.refresh_fingerprints([project_of(folder, self._home)])

    def save_fingerprints(self, projects: Collection[str]) -> None:
        """Save the fingerprints by which other machines recognise these projects, which are about to be forgotten.

        By the time of a pairing, no row may name the projects any more.
        """
        self.replica.projects.refresh_fingerprints(projects)

    def has_ever_synced(self) -> bool:
        """Whether this machine has a peer, or has read from one."""
        return bool(self.describe_peers() or feed_positions.positions(self._db))

    def invite(self, params: protocol.InviteParams) -> protocol.Invitation:
        """Make an invite with which one other machine can pair."""
        seconds = params.get("seconds", _MAX_INVITE_SECONDS)
        if not 1 <= seconds <= _MAX_INVITE_SECONDS:
            raise Invalid(f"seconds must be from 1 to {_MAX_INVITE_SECONDS}.")
        invite = self._open_network().create_invite(seconds)
        return protocol.Invitation(invite=str(invite), expires=times.iso(times.now() + seconds * times.SECOND))

    def join(self, params: protocol.JoinParams) -> protocol.Peer:
        """Pair with the machine that made an invite. An `address` is used in place of the invite's, and is kept."""
        invite = invite_text.parse(params["invite"])
        given_address = params.get("address")
        if given_address:
            addresses = [parse_address(given_address, invite.port)]
        else:
            addresses = [(host, invite.port) for host in invite.hosts]
        network = self._open_network()
        peer = network.join(invite, addresses)
        network.set_address(peer, given_address or peer.address)
        return self._describe(network, peer)

    def describe_all(self) -> protocol.Peers:
        """Describe this machine and its peers. A machine that has never begun to pair has no id, and is None."""
        if not self._network and not self._peers_file.exists():
            return protocol.Peers(peers=[], machine=None)
        machine = self._open_network().describe_machine()
        return protocol.Peers(peers=self.describe_peers(), machine=machine)

    def describe_peers(self) -> list[protocol.Peer]:
        """Describe each peer. This does not start the network, and returns none until that has started."""
        network = self._network
        return [self._describe(network, peer) for peer in network.peers()] if network else []

    def update(self, params: protocol.UpdatePeerParams) -> protocol.Peer:
        """Set or drop the address at which a peer is tried first, and try the peer at once."""
        peer = self._find(params["peer"])
        address = params.get("address")
        if address:
            parse_address(address, peer.port)  # Only to refuse one that is malformed.
        network = self._open_network()
        network.set_address(peer, address)
        network.dial_now()
        return self._describe(network, peer)

    def remove(self, params: protocol.PeerParams) -> protocol.Peers:
        """Unpair a peer, and describe those that are left."""
        peer = self._find(params["peer"])
        self._open_network().unpair(peer)
        return self.describe_all()

    def _find(self, name: str) -> Peer:
        if not self.describe_all()["peers"]:
            raise NotFound("This machine has no peers. To pair one: memd pair")
        return self._open_network().find_peer(name)

    def _describe(self, network: "Network", peer: Peer) -> protocol.Peer:
        status = network.status_of(peer)
        return protocol.Peer(
            id=status.short_id,
            name=peer.name,
            connected=status.is_connected,
            reached=times.iso(peer.reached_at) if peer.reached_at else None,
            to_send=self._count_unread_changes(peer) + status.unpairings_to_send,
            to_receive=peer.waiting,
            address=peer.address,
            problem=UNPAIRED_PROBLEM if peer.refuses else status.problem,
        )

    def _count_unread_changes(self, peer: Peer) -> int:
        memories_only = peer.memories_only or self._settings.current().sync.share != "all"
        position = peer.position if peer.position.is_in(self.replica.runs()) else FeedPosition()
        return feed_positions.count_unread(self._db, position, memories_only=memories_only)

    def _resume_syncing(self) -> None:
        try:
            self._open_network()
        except MemdError as error:
            self._start_failure = str(error)

    def _open_network(self) -> "Network":
        """Return the network, after starting it if this is the first call."""
        from memd.sync.identity import Identity
        from memd.sync.network import Network

        with self._lock:
            if not self._network:
                peer_list = PeerList(self._peers_file)
                identity = Identity(self._identity_file)
                self.replica.begin_run()
                self._network = Network(self.replica, identity, peer_list, offline=self._offline)
                self._start_failure = None
                self._network.start()
            return self._network
