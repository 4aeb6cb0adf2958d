"""Keep at most one connection to each peer, sync over it, and end it when the peer is unpaired.

A peer is a machine that is paired with this one. To dial is to open a connection. The two machines sync by taking
turns, and a turn is one side's message: how far it has read, and its next batch of rows.
"""

import random
import socket
import ssl
import threading
import time
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

from memd.errors import Denied, MemdError, Unavailable
from memd.runtime.logs import log, log_failure
from memd.runtime.worker import Worker
from memd.store import feed_positions
from memd.sync.channel import GREETING_BYTES, Channel
from memd.sync.exchange import Exchange
from memd.sync.identity import short_id
from memd.sync.peer_list import Peer, PeerList
from memd.sync.replica import Replica
from memd.sync.turn_loop import TurnLoop
from memd.sync.unpairing import UNPAIRED_PROBLEM, Unpairing
from memd.sync.wire import Frame, Hello
from memd.system import times
from memd.text.clean import clean, one_line

_FIRST_BACKOFF_SECONDS = 0.5
_MAX_BACKOFF_SECONDS = 30
_DIAL_AFTER_PAIRING_SECONDS = 0.2
"""The other machine needs a moment to save the pairing."""
_CROSSING_SECONDS = 3
"""Two connections that are made within this time are the two machines' calls to each other."""
_NAME_CHARS = 40
_PROBLEM_CHARS = 300
_UNKNOWN_CERTIFICATE = "TLSV1_ALERT_UNKNOWN_CA"


@dataclass
class PeerConnection:
    """The state of the connection to one peer, or of the tries to make one. Times are `time.monotonic`'s."""

    channel: Channel | None = None
    connected_at: float = 0
    dialled_by_lower_id: bool = False
    problem: str | None = None
    """Why the last try to sync failed, for the user."""
    is_dialling: bool = False
    next_dial_at: float = 0
    backoff_seconds: float = _FIRST_BACKOFF_SECONDS
    exchange: Exchange | None = None
    """The state of syncing with the peer. It outlives a channel, and so remembers which rows came from the peer."""
    exchange_lock: threading.Lock = field(default_factory=threading.Lock)
    """Held by the thread that runs the exchange."""

    def is_due_to_dial(self) -> bool:
        """Whether there is no connection, and it is time for the next try."""
        return not self.channel and not self.is_dialling and time.monotonic() >= self.next_dial_at

    def start_dialling(self) -> None:
        """Note that a thread is dialling the peer, and will sync if it gets through."""
        self.is_dialling = True
        self.next_dial_at = float("inf")

    def finish_dialling(self) -> None:
        """Note that the thread is done, and set the next try for later than the last, unless one was asked for."""
        delay = self.backoff_seconds * random.uniform(1, 1.5)  # So that two machines do not keep calling at once.
        self.next_dial_at = min(self.next_dial_at, time.monotonic() + delay)
        self.backoff_seconds = min(2 * self.backoff_seconds, _MAX_BACKOFF_SECONDS)
        self.is_dialling = False

    def reset_backoff(self, next_dial_at: float = 0) -> None:
        """Have the peer dialled at once, or at that time, whatever has failed before."""
        self.next_dial_at = next_dial_at
        self.backoff_seconds = _FIRST_BACKOFF_SECONDS

    def hang_up(self) -> None:
        """End the connection, if there is one."""
        if channel := self.channel:
            channel.interrupt()


class PeerConnections:
    """The connections to all peers. Pairings begin and end here, so that no connection outlasts its pairing.

    Args:
        dialler: The worker that dials the peers. It is woken whenever there may be a peer to dial.
    """

    def __init__(self, replica: Replica, peer_list: PeerList, *, own_id: str, dialler: Worker) -> None:
        self._replica = replica
        self._peer_list = peer_list
        self._own_id = own_id
        self._dialler = dialler
        self._by_peer_id: dict[str, PeerConnection] = {}
        self._lock = threading.Lock()

    def get(self, peer: Peer) -> PeerConnection:
        """Return the state of the connection to a peer."""
        return self._by_peer_id.setdefault(peer.id, PeerConnection())

    def hello(self) -> Hello:
        """Return this machine's greeting: its configured name or else its host name, and its port."""
        name = self._replica.settings.current().sync.name or socket.gethostname().partition(".")[0]
        return Hello(name, self._peer_list.port)

    def add_peer(self, peer: Peer) -> None:
        """Save a machine that has just paired with this one, and have it dialled."""
        peer.name = _clean_name(peer.name)
        peer.reached_at = times.now()
        with self._lock:
            if earlier_pairing := self._peer_list.peers.get(peer.id):
                peer.address = earlier_pairing.address
            self._peer_list.add(peer)
            self._peer_list.save()
            connection = self.get(peer)
            connection.problem = None
            connection.reset_backoff(time.monotonic() + _DIAL_AFTER_PAIRING_SECONDS)
        connection.hang_up()  # A connection that is left from an earlier pairing reports to the old entry.
        log.info("Paired with %s", peer.id[:8])
        self._dialler.wake()

    def unpair(self, peer: Peer) -> None:
        """Unpair a peer here, and have the other peers told. Nothing of the peer's is stored after this returns."""
        with self._lock:
            self._peer_list.unpair(peer, self._own_id)
            connection = self._drop(peer)
        self._peer_list.save()
        with connection.exchange_lock:  # A batch that is being stored is the last.
            feed_positions.set_position(self._replica.db, peer.id, None)

    def dial_now(self) -> None:
        """Have every peer that is not connected dialled at once."""
        for connection in list(self._by_peer_id.values()):
            connection.reset_backoff()
        self._dialler.wake()

    def hang_up_all(self) -> None:
        """End every connection."""
        for connection in list(self._by_peer_id.values()):
            connection.hang_up()

    def hang_up_on_hosts(self, own_hosts: Collection[str]) -> None:
        """End the connections that go through these addresses of this machine."""
        for connection in list(self._by_peer_id.values()):
            channel = connection.channel
            if channel and channel.own_host in own_hosts:
                channel.interrupt()

    def sync_over(self, channel: Channel, peer: Peer, *, is_client: bool) -> None:
        """Greet a peer, and sync with it until the connection ends. Then release the channel.

        A failure is not raised, and is kept as the connection's `problem` if the user can act on it.

        Args:
            is_client: Whether this machine dialled.
        """
        connection = self.get(peer)
        try:
            channel.send(Frame(hello=self.hello()))
            hello = channel.receive(GREETING_BYTES).hello
            if hello and channel.remote_id == peer.id and self._adopt(channel, peer, connection, is_client=is_client):
                self._save_greeting(peer, hello, channel.remote_host)
                with connection.exchange_lock:
                    self._take_turns(channel, peer, connection, is_client=is_client)
        except ssl.SSLError as error:
            if error.reason == _UNKNOWN_CERTIFICATE and self._peer_list.has(peer):
                self._save_refusal(peer, connection)
        except OSError:
            pass  # The peer has gone away, which is no fault.
        except Denied as error:
            connection.problem = one_line(str(error), _PROBLEM_CHARS)
        except Exception as error:
            connection.problem = _describe_failure(error)
            channel.refuse(Denied(f"It reports: {connection.problem}"))
        finally:
            with self._lock:
                if connection.channel is channel:
                    connection.channel = None
            channel.release()
            self._dialler.wake()

    def _adopt(self, channel: Channel, peer: Peer, connection: PeerConnection, *, is_client: bool) -> bool:
        """Make a channel the one connection to a peer, and return True, unless it is not wanted.

        A new connection replaces the old, which may have died unnoticed. If the two machines have called each other at
        once, both keep the call that the machine with the lower id made.
        """
        dialled_by_lower_id = is_client == (self._own_id < peer.id)
        with self._lock:
            if not self._peer_list.has(peer) or self._dialler.stopping:
                return False
            calls_crossed = connection.channel and time.monotonic() < connection.connected_at + _CROSSING_SECONDS
            if calls_crossed and connection.dialled_by_lower_id and not dialled_by_lower_id:
                return False
            connection.hang_up()
            connection.channel = channel
            connection.connected_at = time.monotonic()
            connection.dialled_by_lower_id = dialled_by_lower_id
        return True

    def _save_greeting(self, peer: Peer, hello: Hello, host: str) -> None:
        peer.name = _clean_name(hello.name)
        peer.port = hello.port
        peer.hosts = [host]
        peer.refuses = False
        self._peer_list.save()

    def _save_refusal(self, peer: Peer, connection: PeerConnection) -> None:
        peer.refuses = True
        connection.problem = UNPAIRED_PROBLEM
        with suppress(Unavailable):
            self._peer_list.save()

    def _take_turns(self, channel: Channel, peer: Peer, connection: PeerConnection, *, is_client: bool) -> None:
        exchange = connection.exchange or Exchange(self._replica, peer.id)
        connection.exchange = exchange
        exchange.begin(f"{short_id(self._own_id)} {_clean_name(self.hello().name)}", peer.name)
        loop = TurnLoop(
            channel,
            exchange,
            peer_list=self._peer_list,
            peer=peer,
            on_unpairings=partial(self._apply_unpairings, sender=peer),
            on_turn=partial(_note_progress, peer, connection, exchange),
        )
        if is_client:
            loop.run_as_client()
        else:
            loop.run_as_server()

    def _apply_unpairings(self, received: list[Unpairing], sender: Peer) -> None:
        with self._lock:
            unpaired = self._peer_list.merge(received, sender)
            for peer in unpaired:
                self._drop(peer)
        self._peer_list.save()
        for peer in unpaired:
            log.info("Unpaired %s, as %s passed on", peer.id[:8], sender.id[:8])
            feed_positions.set_position(self._replica.db, peer.id, None)

    def _drop(self, peer: Peer) -> PeerConnection:
        """Hang up on a machine that has been unpaired, and return the state that is discarded."""
        connection = self._by_peer_id.pop(peer.id, PeerConnection())
        connection.hang_up()
        self._dialler.wake()
        return connection


def _note_progress(peer: Peer, connection: PeerConnection, exchange: Exchange) -> None:
    """Keep what the peer's latest turn told, for `memd peers`."""
    if turn := exchange.last_received:
        peer.reached_at = times.now()
        peer.position = turn.position
        peer.waiting = turn.waiting
        peer.memories_only = turn.memories_only
    if exchange.is_in_sync():
        connection.problem = None
        connection.backoff_seconds = _FIRST_BACKOFF_SECONDS


def _describe_failure(error: Exception) -> str:
    """Return what to tell the user. An unexpected error is logged, and only named, as its text may quote a message."""
    if isinstance(error, MemdError):
        return str(error)
    log_failure("Syncing", error)
    return f"Syncing failed with {type(error).__name__}."


def _clean_name(name: str) -> str:
    return one_line(clean(name), _NAME_CHARS) or "unnamed"
