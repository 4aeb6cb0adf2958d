"""Listen for the peers, call them, and keep one connection to each."""

import random
import socket
import ssl
import threading
import time
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

from memd.errors import Denied, MemdError, Unavailable
from memd.runtime.logs import log, log_failure
from memd.runtime.worker import Worker
from memd.store import feed
from memd.sync import pairing
from memd.sync.channel import GREETING_BYTES, GREETING_SECONDS, TO_PAIR, TO_SYNC, Address, Channel, address_of
from memd.sync.discovery import LOOPBACK, Discovery
from memd.sync.exchange import Exchange, Replica
from memd.sync.identity import Identity
from memd.sync.link import Link
from memd.sync.peer_list import Peer, PeerList
from memd.sync.unpairing import UNPAIRED, Unpairing
from memd.sync.wire import Frame, Hello
from memd.system import times
from memd.text.clean import clean, one_line

_GREETINGS_AT_ONCE = 16
_LONGEST_PAUSE = 30
_CROSSING_SECONDS = 3
_NAME_CHARS = 40
_UNKNOWN_CERTIFICATE = "TLSV1_ALERT_UNKNOWN_CA"


@dataclass
class PeerConnection:
    """What is known of a peer while the daemon runs."""

    channel: Channel | None = None
    since: float = 0
    by_lower: bool = False
    """Whether the machine with the lower id made the connection."""
    problem: str | None = None
    calling: bool = False
    due: float = 0
    pause: float = 0.5
    exchange: Exchange | None = None
    using: threading.Lock = field(default_factory=threading.Lock)


class Network:
    """It listens and announces only while there is a peer or an open invite. If *offline*, only on loopback."""

    def __init__(self, replica: Replica, identity: Identity, peer_list: PeerList, *, offline: bool) -> None:
        self.worker = Worker("Syncing", self._step)
        self.invites = pairing.Invites()
        self._replica, self.identity, self.peer_list, self._offline = replica, identity, peer_list, offline
        self._contacts: dict[str, PeerConnection] = {}
        self._lock, self._switching = threading.Lock(), threading.RLock()
        self._listener: socket.socket | None = None
        self._discovery: Discovery | None = None
        self._greetings = threading.BoundedSemaphore(_GREETINGS_AT_ONCE)
        self._saved = time.monotonic()

    @property
    def port(self) -> int | None:
        return self.peer_list.port if self._listener else None

    def contact(self, id: str) -> PeerConnection:
        return self._contacts.setdefault(id, PeerConnection())

    def hello(self) -> Hello:
        name = self._replica.settings.current().sync.name or socket.gethostname().partition(".")[0]
        return Hello(name, self.peer_list.port)

    def join(self, how: Callable[[], Peer]) -> Peer:
        with self._switching:  # The other machine is told the port, and calls it at once.
            self.listen()
            try:
                return self._add(how())
            finally:
                self.worker.wake()

    def remove(self, peer: Peer) -> None:
        """Unpair a peer here, and have the other peers told."""
        with self._lock:
            self.peer_list.unpair(peer, self.identity.id)
            contact = self._disconnect(peer)
        self.peer_list.save()
        with contact.using:  # A batch that is being stored is the last.
            feed.set_position(self._replica.db, peer.id, None)

    def _take_unpairings(self, heard: list[Unpairing], sender: Peer) -> None:
        with self._lock:
            ended = self.peer_list.merge(heard, sender)
            for peer in ended:
                self._disconnect(peer)
        self.peer_list.save()
        for peer in ended:
            log.info("Unpaired %s, as %s passed on", peer.id[:8], sender.id[:8])
            feed.set_position(self._replica.db, peer.id, None)

    def _disconnect(self, peer: Peer) -> PeerConnection:
        contact = self._contacts.pop(peer.id, PeerConnection())
        if contact.channel:
            contact.channel.close()
        self.worker.wake()
        return contact

    def call_now(self) -> None:
        for contact in list(self._contacts.values()):
            contact.due, contact.pause = 0, 0.5
        self.worker.wake()

    def listen(self) -> None:
        with self._switching:
            chosen = self._replica.settings.current().sync.port
            if self._listener and chosen in (0, self.peer_list.port):
                return
            self._stop_listening()
            self._listener = listener = self._bound(chosen)
            self.peer_list.port = listener.getsockname()[1]
            self.peer_list.save()
            threading.Thread(target=self._accept, args=(listener,), name="Listening for peers", daemon=True).start()

    def close(self) -> None:
        self.worker.stop()
        self.worker.join(3)
        self._stop_listening()
        for contact in list(self._contacts.values()):
            if contact.channel:
                contact.channel.close()
        with suppress(Unavailable):
            self.peer_list.save()

    def _hang_up(self, own_hosts: Collection[str]) -> None:
        for contact in list(self._contacts.values()):
            if (channel := contact.channel) and channel.own_host in own_hosts:
                channel.close()

    def _bound(self, chosen: int) -> socket.socket:
        def bind(port: int) -> socket.socket:
            if self._offline or not socket.has_dualstack_ipv6():
                return socket.create_server((LOOPBACK if self._offline else "", port))
            return socket.create_server(("", port), family=socket.AF_INET6, dualstack_ipv6=True)

        try:
            with suppress(*() if chosen else (OSError,)):
                return bind(chosen or self.peer_list.port)
            return bind(0)
        except OSError as error:
            raise Unavailable(f"Cannot listen for peers on port {chosen}: {error.strerror}.") from None

    def _stop_listening(self) -> None:
        self._discover(False)
        listener, self._listener = self._listener, None
        if listener:
            with suppress(OSError):
                listener.shutdown(socket.SHUT_RDWR)
            listener.close()

    def _discover(self, wanted: bool) -> None:
        if self._discovery and not wanted:
            self._discovery.close()
            self._discovery = None
        elif wanted and not self._discovery:
            self._discovery = Discovery(
                self.identity.id, self.peer_list.port, lambda: self.peer_list.peers, self.call_now, self._hang_up
            )
            self._discovery.worker.start()

    def _step(self) -> float | None:
        with self._switching:
            if not self.peer_list.peers and not self.invites:
                self._stop_listening()
                return None
            self.listen()
            self._discover(
                bool(self.peer_list.peers and self._replica.settings.current().sync.discover) and not self._offline
            )
        for peer in self.peer_list.peers.values():
            contact = self.contact(peer.id)
            if not contact.channel and not contact.calling and time.monotonic() >= contact.due:
                contact.calling, contact.due = True, float("inf")
                threading.Thread(target=self._call, args=(peer, contact), name="Calling a peer", daemon=True).start()
        if time.monotonic() > self._saved + 60:
            self._saved = time.monotonic()
            self._replica.projects.notice()
            self.peer_list.save()
        waits = [each.due - time.monotonic() for each in map(self.contact, self.peer_list.peers) if not each.channel]
        return max(0.2, min([5, *waits]))

    def _call(self, peer: Peer, contact: PeerConnection) -> None:
        def reach(addresses: list[Address]) -> bool:
            for address in addresses:
                if contact.channel or self.worker.stopping or peer.id not in self.peer_list.peers:
                    return True
                with suppress(OSError):
                    context = self.identity.context([peer.certificate], server=False)
                    self._serve(Channel.dial(address, TO_SYNC, context), peer, calling=True)
                    return True
            return False

        try:
            known = [address_of(peer.address, peer.port)] if peer.address else []
            known += [(host, peer.port) for host in peer.hosts if (host, peer.port) not in known]
            if not reach(known) and (discovery := self._discovery):
                reach([each for each in discovery.addresses(peer.id) if each not in known])
        finally:
            contact.due = min(contact.due, time.monotonic() + contact.pause * random.uniform(1, 1.5))
            contact.pause, contact.calling = min(2 * contact.pause, _LONGEST_PAUSE), False
            self.worker.wake()

    def _accept(self, listener: socket.socket) -> None:
        while self._listener is listener:
            try:
                plain, _ = listener.accept()
            except OSError:
                time.sleep(0.1)
                continue
            if self._greetings.acquire(blocking=False):
                threading.Thread(target=self._answer, args=(plain,), name="Answering a peer", daemon=True).start()
            else:
                plain.close()

    def _answer(self, plain: socket.socket) -> None:
        channel = None
        try:
            with plain, suppress(OSError):
                plain.settimeout(GREETING_SECONDS)
                if (purpose := plain.recv(1)) == TO_PAIR:
                    self._admit(Channel(self.identity.context(None, server=True).wrap_socket(plain, server_side=True)))
                elif purpose == TO_SYNC:
                    trusted = [each.certificate for each in self.peer_list.peers.values()]
                    channel = Channel(self.identity.context(trusted, server=True).wrap_socket(plain, server_side=True))
        finally:
            self._greetings.release()
        if channel and (peer := self.peer_list.peers.get(channel.peer or "")):
            self._serve(channel, peer, calling=False)
        elif channel:
            channel.release()

    def _admit(self, channel: Channel) -> None:
        try:
            self._add(pairing.admit(channel, self.invites, self.identity))
            channel.send(Frame(hello=self.hello()))
        except MemdError as error:
            channel.refuse(error)
        finally:
            channel.release()

    def _add(self, peer: Peer) -> Peer:
        peer.name, peer.reached = _name(peer.name), times.now()
        with self._lock:
            peer.address = self.peer_list.peers.get(peer.id, peer).address
            self.peer_list.add(peer)
            self.peer_list.save()
            contact = self.contact(peer.id)
            contact.problem, contact.due, contact.pause = None, time.monotonic() + 0.2, 0.5
        if contact.channel:  # It was paired already, and this connection reports to the old entry.
            contact.channel.close()
        log.info("Paired with %s", peer.id[:8])
        self.worker.wake()
        return peer

    def _serve(self, channel: Channel, peer: Peer, *, calling: bool) -> None:
        contact = self.contact(peer.id)
        try:
            channel.send(Frame(hello=self.hello()))
            hello = channel.receive(GREETING_BYTES).hello
            if hello and channel.peer == peer.id and self._adopt(channel, peer, contact, calling):
                peer.name, peer.port, peer.hosts = _name(hello.name), hello.port, [channel.host]
                peer.refuses = False
                self.peer_list.save()
                with contact.using:
                    self._converse(channel, peer, contact, calling)
        except ssl.SSLError as error:
            if error.reason == _UNKNOWN_CERTIFICATE and self.peer_list.has(peer):
                peer.refuses = True
                contact.problem = UNPAIRED
                with suppress(Unavailable):
                    self.peer_list.save()
        except OSError:
            pass
        except Denied as error:
            contact.problem = one_line(str(error), 300)
        except Exception as error:
            if not isinstance(error, MemdError):
                log_failure("Syncing", error)
            contact.problem = (
                str(error) if isinstance(error, MemdError) else f"Syncing failed with {type(error).__name__}."
            )
            channel.refuse(Denied(f"It reports: {contact.problem}"))
        finally:
            with self._lock:
                contact.channel = None if contact.channel is channel else contact.channel
            channel.release()
            self.worker.wake()

    def _adopt(self, channel: Channel, peer: Peer, contact: PeerConnection, calling: bool) -> bool:
        """A new connection replaces one that may have died unnoticed. Of two at once, the lower id's call stays."""
        by_lower = calling == (self.identity.id < peer.id)
        with self._lock:
            crossed = contact.channel and time.monotonic() < contact.since + _CROSSING_SECONDS
            if not self.peer_list.has(peer) or self.worker.stopping or (crossed and contact.by_lower > by_lower):
                return False
            if contact.channel:
                contact.channel.close()
            contact.channel, contact.since, contact.by_lower = channel, time.monotonic(), by_lower
        return True

    def _converse(self, channel: Channel, peer: Peer, contact: PeerConnection, calling: bool) -> None:
        def on_turn() -> None:
            if heard := exchange.heard:
                peer.reached, peer.position, peer.waiting = times.now(), heard.position, heard.waiting
                peer.memories_only = heard.memories_only
            if exchange.is_level():
                contact.problem, contact.pause = None, 0.5

        exchange = contact.exchange = contact.exchange or Exchange(self._replica, peer.id)
        exchange.begin(f"{self.identity.id[:16]} {_name(self.hello().name)}", peer.name)
        link = Link(channel, exchange, self.peer_list, peer, partial(self._take_unpairings, sender=peer), on_turn)
        if calling:
            link.lead()
        else:
            link.follow()


def _name(given: str) -> str:
    return one_line(clean(given), _NAME_CHARS) or "unnamed"
