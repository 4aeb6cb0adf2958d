"""Pairing and the peers, as the socket offers them. Until the first `pair` it loads and opens nothing."""

import threading
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from memd import protocol as p
from memd.errors import Invalid, MemdError, NotFound, Unavailable
from memd.runtime.config import Settings
from memd.runtime.parts import Part
from memd.store import feed
from memd.sync import invite as invites
from memd.sync.exchange import Replica
from memd.sync.local_store import LocalStore
from memd.sync.peer_list import Peer, PeerList
from memd.sync.unpairing import UNPAIRED
from memd.system import times
from memd.system.paths import Paths
from memd.system.projects import project_of

if TYPE_CHECKING:
    from memd.sync.network import Network

INVITE_SECONDS = 300


class Peers(Part):
    def __init__(self, store: LocalStore, settings: Settings, paths: Paths) -> None:
        db = store.db
        self._db, self._settings, self._paths, self._folder = db, settings, paths, Path(paths.data, "sync")
        self._offline = paths.env.get("MEMD_NETWORK", "").lower() in ("off", "0", "false", "no")
        self.replica = Replica(store, settings, paths.home)
        self._network: Network | None = None
        self._problem: str | None = None
        self._lock = threading.Lock()

    def start(self) -> None:
        paired = (self._folder / "peers.json").exists()
        with suppress(Unavailable):  # Before any write, since a restored store reuses seqs that a peer has read.
            if paired or feed.has_runs(self._db):
                self.replica.begin()
        if paired:
            threading.Thread(target=self._resume, name="Starting to sync", daemon=True).start()

    def ask_to_stop(self) -> None:
        """Stop listening, and hang up on the peers."""
        with self._lock:
            if self._network:
                self._network.close()

    def problems(self) -> list[p.Problem]:
        network, path = self._network, str(self._folder)
        reasons = [self._problem, network and network.worker.failure]
        for peer in network.peer_list.peers.values() if network else ():
            if network and (problem := network.contact(peer.id).problem):
                reasons.append(f"Peer {peer.name}: {problem}")
        return [p.Problem(path=path, reason=reason) for reason in reasons if reason]

    def notice(self, folder: str) -> None:
        """A folder that a caller names may be a clone of a project that so far only a peer has."""
        if self.replica.run and folder.startswith("/"):
            self.replica.projects.notice([project_of(folder, self._paths.home)])

    def notice_projects(self, projects: Collection[str]) -> None:
        """Keep what tells these projects on other machines. By the time of a pairing, no row may name them any more."""
        self.replica.projects.notice(projects)

    def has_ever_synced(self) -> bool:
        """Whether this machine has a peer, or has read from one."""
        return bool(self.views() or feed.positions(self._db))

    def invite(self, params: p.InviteParams) -> p.Invitation:
        from memd.sync.discovery import LOOPBACK, own_hosts

        if not 1 <= (seconds := params.get("seconds", INVITE_SECONDS)) <= INVITE_SECONDS:
            raise Invalid(f"seconds must be from 1 to {INVITE_SECONDS}.")
        network, hosts = self._open(), [LOOPBACK] if self._offline else own_hosts()
        secret = network.invites.new(seconds)
        network.listen()
        network.worker.wake()
        text = str(invites.Invite(network.identity.id, secret, network.peer_list.port, hosts))
        return p.Invitation(invite=text, expires=times.iso(times.now() + seconds * 10**6))

    def join(self, params: p.JoinParams) -> p.Peer:
        from memd.sync import pairing
        from memd.sync.channel import address_of

        invite, given = invites.parse(params["invite"]), params.get("address")
        addresses = [address_of(given, invite.port)] if given else [(host, invite.port) for host in invite.hosts]
        network = self._open()
        peer = network.join(lambda: pairing.join(invite, addresses, network.identity, network.hello()))
        peer.address = given or peer.address
        network.peer_list.save()
        return self._view(network, peer)

    def listing(self) -> p.Peers:
        if not self._network and not (self._folder / "peers.json").exists():
            return p.Peers(peers=[], machine=None)
        network = self._open()
        machine = p.Machine(id=network.identity.id[:16], name=network.hello().name, port=network.port)
        return p.Peers(peers=self.views(), machine=machine)

    def views(self) -> list[p.Peer]:
        network = self._network
        return [self._view(network, each) for each in network.peer_list.peers.values()] if network else []

    def update(self, params: p.UpdatePeerParams) -> p.Peer:
        from memd.sync.channel import address_of

        network, peer = self._find(params["peer"])
        if address := params.get("address"):
            address_of(address, peer.port)
        peer.address = address
        network.peer_list.save()
        network.call_now()
        return self._view(network, peer)

    def remove(self, params: p.PeerParams) -> p.Peers:
        network, peer = self._find(params["peer"])
        network.remove(peer)
        return self.listing()

    def _find(self, name: str) -> tuple["Network", Peer]:
        if not self.listing()["peers"]:
            raise NotFound("This machine has no peers. To pair one: memd pair")
        return (network := self._open()), network.peer_list.find(name)

    def _view(self, network: "Network", peer: Peer) -> p.Peer:
        contact = network.contact(peer.id)
        only = peer.memories_only or self._settings.current().sync.share != "all"
        at = peer.position if peer.position.is_in(self.replica.runs()) else feed.FeedPosition()
        return p.Peer(
            id=peer.id[:16],
            name=peer.name,
            connected=bool(contact.channel) and not contact.problem,
            reached=times.iso(peer.reached) if peer.reached else None,
            to_send=feed.waiting(self._db, at, memories_only=only) + network.peer_list.untold(peer),
            to_receive=peer.waiting,
            address=peer.address,
            problem=UNPAIRED if peer.refuses else contact.problem,
        )

    def _resume(self) -> None:
        try:
            self._open()
        except MemdError as error:
            self._problem = str(error)

    def _open(self) -> "Network":
        from memd.sync.identity import Identity
        from memd.sync.network import Network

        with self._lock:
            if not self._network:
                peer_list, identity = PeerList(self._folder / "peers.json"), Identity(self._folder / "identity.pem")
                self.replica.begin()
                self._network, self._problem = Network(self.replica, identity, peer_list, offline=self._offline), None
                self._network.worker.start()
            return self._network
