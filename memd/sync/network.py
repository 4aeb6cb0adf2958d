"""This machine on the network: it pairs with other machines, listens for its peers, and dials them.

It listens and announces itself only while there is a peer or an open invite.
"""

import threading
import time
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from memd import protocol
from memd.errors import MemdError, Unavailable
from memd.runtime.worker import Worker
from memd.sync import pairing
from memd.sync.address import Address, parse_address
from memd.sync.channel import TO_SYNC, Channel
from memd.sync.connections import PeerConnection, PeerConnections
from memd.sync.discovery import LOOPBACK, Discovery, own_hosts
from memd.sync.identity import Identity, short_id
from memd.sync.invite import Invite
from memd.sync.listener import Listener
from memd.sync.peer_list import Peer, PeerList
from memd.sync.replica import Replica
from memd.sync.wire import Frame

_SAVE_SECONDS = 60
"""How often the peers' progress is saved, and the projects' folders are checked for changes."""
_MIN_WAIT_SECONDS = 0.2
_MAX_WAIT_SECONDS = 5
"""Nothing wakes the worker when the settings change or an invite expires."""
_STOP_SECONDS = 3


class PeerStatus(NamedTuple):
    """How things stand with a peer at this moment."""

    short_id: str
    is_connected: bool
    problem: str | None
    unpairings_to_send: int


class Network:
    """Keeps this machine connected to its peers, from `start` until `close`. If *offline*, only over loopback."""

    def __init__(self, replica: Replica, identity: Identity, peer_list: PeerList, *, offline: bool) -> None:
        self._replica = replica
        self._identity = identity
        self._peer_list = peer_list
        self._offline = offline
        self._worker = Worker("Syncing", self._keep_connected)
        self._invites = pairing.OpenInvites()
        self._connections = PeerConnections(replica, peer_list, own_id=identity.id, dialler=self._worker)
        self._listener = Listener(
            identity,
            peer_list,
            loopback_only=offline,
            on_joiner=self._admit,
            on_peer=partial(self._connections.sync_over, is_client=False),
        )
        self._discovery: Discovery | None = None
        self._listening_lock = threading.RLock()
        """Held to start or stop the listener and discovery."""
        self._saved_at = time.monotonic()

    def start(self) -> None:
        """Start listening and dialling, in the background."""
        self._worker.start()

    def close(self) -> None:
        """Stop listening and dialling, hang up on the peers, and save their progress."""
        self._worker.stop()
        self._worker.join(_STOP_SECONDS)
        self._stop_listening()
        self._connections.hang_up_all()
        with suppress(Unavailable):
            self._peer_list.save()

    def failure(self) -> str | None:
        """Return why listening or dialling has failed as a whole, if it has."""
        return self._worker.failure

    def is_needed(self) -> bool:
        """Return whether there is a peer or an open invite."""
        return bool(self._peer_list.peers) or not self._invites.is_empty()

    def describe_machine(self) -> protocol.Machine:
        """Return this machine's short id and name, and its port if it is listening."""
        port = self._peer_list.port if self._listener.is_open else None
        return protocol.Machine(id=short_id(self._identity.id), name=self._connections.hello().name, port=port)

    def peers(self) -> list[Peer]:
        """Return the paired machines."""
        return list(self._peer_list.peers.values())

    def find_peer(self, name: str) -> Peer:
        """Return the one peer that has this name, or whose id starts with it. Raise NotFound or Invalid otherwise."""
        return self._peer_list.find(name)

    def status_of(self, peer: Peer) -> PeerStatus:
        """Return how things stand with a peer."""
        connection = self._connections.get(peer)
        return PeerStatus(
            short_id=short_id(peer.id),
            is_connected=bool(connection.channel) and not connection.problem,
            problem=connection.problem,
            unpairings_to_send=self._peer_list.count_unpairings_to_send(peer),
        )

    def create_invite(self, seconds: int) -> Invite:
        """Return an invite with which one machine can pair within *seconds*, and listen for its call."""
        hosts = [LOOPBACK] if self._offline else own_hosts()
        secret = self._invites.create_secret(seconds)
        self._listen()
        self._worker.wake()
        return Invite(id=self._identity.id, secret=secret, port=self._peer_list.port, hosts=hosts)

    def join(self, invite: Invite, addresses: list[Address]) -> Peer:
        """Pair with the machine that made an invite, at the first of the addresses where it answers, and return it."""
        with self._listening_lock:  # The other machine is told the port, and calls it at once.
            self._listen()
            try:
                peer = pairing.join(invite, addresses, identity=self._identity, hello=self._connections.hello())
                self._connections.add_peer(peer)
                return peer
            finally:
                self._worker.wake()

    def set_address(self, peer: Peer, address: str | None) -> None:
        """Save the address at which a peer is tried first, or with None drop it."""
        peer.address = address
        self._peer_list.save()

    def dial_now(self) -> None:
        """Try every peer that is not connected, without waiting for its next turn to be dialled."""
        self._connections.dial_now()

    def unpair(self, peer: Peer) -> None:
        """Unpair a peer here, and have the other peers told."""
        self._connections.unpair(peer)

    def _admit(self, channel: Channel) -> None:
        """Pair with a machine that has called with an invite, or tell it why not."""
        try:
            self._connections.add_peer(pairing.admit(channel, self._invites, self._identity))
            channel.send(Frame(hello=self._connections.hello()))
        except MemdError as error:
            channel.refuse(error)
        finally:
            channel.release()

    def _keep_connected(self) -> float | None:
        """Run one step of the worker. Return the seconds until the next, or None to wait until it is woken."""
        with self._listening_lock:
            if not self.is_needed():
                self._stop_listening()
                return None
            self._listen()
            if self._peer_list.peers and self._replica.settings.current().sync.discover and not self._offline:
                self._start_discovery()
            else:
                self._stop_discovery()
        self._dial_due_peers()
        if time.monotonic() > self._saved_at + _SAVE_SECONDS:
            self._saved_at = time.monotonic()
            self._replica.projects.refresh_fingerprints()
            self._peer_list.save()
        return self._seconds_until_next_dial()

    def _listen(self) -> None:
        """Listen on the configured port, unless the listener does so already."""
        with self._listening_lock:
            configured_port = self._replica.settings.current().sync.port
            if self._listener.is_open and configured_port in (0, self._peer_list.port):
                return
            self._stop_listening()
            self._listener.open(configured_port)

    def _stop_listening(self) -> None:
        self._stop_discovery()
        self._listener.close()

    def _start_discovery(self) -> None:
        if not self._discovery:
            self._discovery = Discovery(
                self._identity.id,
                self._peer_list.port,
                peer_ids=lambda: self._peer_list.peers,
                on_change=self._connections.dial_now,
                on_hosts_lost=self._connections.hang_up_on_hosts,
            )
            self._discovery.start()

    def _stop_discovery(self) -> None:
        if self._discovery:
            self._discovery.close()
            self._discovery = None

    def _dial_due_peers(self) -> None:
        for peer in self.peers():
            connection = self._connections.get(peer)
            if connection.is_due_to_dial():
                connection.start_dialling()
                threading.Thread(target=self._dial, args=(peer, connection), name="Calling a peer", daemon=True).start()

    def _seconds_until_next_dial(self) -> float:
        seconds: float = _MAX_WAIT_SECONDS
        for peer in self.peers():
            connection = self._connections.get(peer)
            if not connection.channel:
                seconds = min(seconds, connection.next_dial_at - time.monotonic())
        return max(_MIN_WAIT_SECONDS, seconds)

    def _dial(self, peer: Peer, connection: PeerConnection) -> None:
        """Try a peer's known addresses and then any that discovery finds, and sync for as long as the call lasts."""
        try:
            known = _known_addresses(peer)
            if self._try_addresses(known, peer, connection):
                return
            if discovery := self._discovery:
                found = [address for address in discovery.addresses_of(peer.id) if address not in known]
                self._try_addresses(found, peer, connection)
        finally:
            connection.finish_dialling()
            self._worker.wake()

    def _try_addresses(self, addresses: list[Address], peer: Peer, connection: PeerConnection) -> bool:
        """Sync at the first address where the peer answers. Return False if further addresses should be tried."""
        for address in addresses:
            if connection.channel or self._worker.stopping or peer.id not in self._peer_list.peers:
                return True
            with suppress(OSError):
                context = self._identity.context([peer.certificate], server=False)
                self._connections.sync_over(Channel.dial(address, TO_SYNC, context), peer, is_client=True)
                return True
        return False


def _known_addresses(peer: Peer) -> list[Address]:
    """Return the address that the user gave for a peer, and then where it was last reached."""
    given = [parse_address(peer.address, peer.port)] if peer.address else []
    last_reached = [(host, peer.port) for host in peer.hosts]
    return given + [address for address in last_reached if address not in given]
