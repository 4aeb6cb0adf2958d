"""Accept other machines' calls, and take each through its TLS handshake."""

import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from memd.errors import Unavailable
from memd.sync.channel import GREETING_SECONDS, TO_PAIR, TO_SYNC, Channel
from memd.sync.discovery import LOOPBACK
from memd.sync.identity import Identity
from memd.sync.peer_list import Peer, PeerList

_MAX_HANDSHAKES = 16
"""Anyone can call, and each handshake takes a thread. Calls beyond this many at once are dropped."""
_ACCEPT_RETRY_SECONDS = 0.1
_ANY_PORT = 0


class Listener:
    """The socket on which this machine is called. Each call gets a thread, on which one of the callbacks runs.

    Args:
        loopback_only: Whether to be unreachable from other machines.
        on_joiner: Given the channel to an unknown machine that asks to pair. It must release the channel.
        on_peer: Given the channel to a peer whose certificate has been checked. It must release the channel.
    """

    def __init__(
        self,
        identity: Identity,
        peer_list: PeerList,
        *,
        loopback_only: bool,
        on_joiner: Callable[[Channel], None],
        on_peer: Callable[[Channel, Peer], None],
    ) -> None:
        self._identity = identity
        self._peer_list = peer_list
        self._loopback_only = loopback_only
        self._on_joiner = on_joiner
        self._on_peer = on_peer
        self._server: socket.socket | None = None
        self._handshakes = threading.BoundedSemaphore(_MAX_HANDSHAKES)

    @property
    def is_open(self) -> bool:
        """Whether the socket is listening."""
        return self._server is not None

    def open(self, configured_port: int) -> None:
        """Start listening, and save the port in the peer list. Raise Unavailable if either fails.

        With a *configured_port* of 0, the port is the one that was used last, or any free one if that is taken.
        """
        server = self._bind_first_choice(configured_port)
        self._server = server
        self._peer_list.port = server.getsockname()[1]
        threading.Thread(target=self._accept_calls, args=(server,), name="Listening for peers", daemon=True).start()
        self._peer_list.save()  # Last: if this fails, the socket stays open, and its calls must be answered.

    def close(self) -> None:
        """Stop listening. The calls that have been accepted go on."""
        server = self._server
        self._server = None
        if server:
            with suppress(OSError):
                server.shutdown(socket.SHUT_RDWR)
            server.close()

    def _bind_first_choice(self, configured_port: int) -> socket.socket:
        try:
            if configured_port:
                return self._bind(configured_port)
            with suppress(OSError):
                return self._bind(self._peer_list.port)
            return self._bind(_ANY_PORT)
        except OSError as error:
            raise Unavailable(f"Cannot listen for peers on port {configured_port}: {error.strerror}.") from None

    def _bind(self, port: int) -> socket.socket:
        if self._loopback_only:
            return socket.create_server((LOOPBACK, port))
        if socket.has_dualstack_ipv6():
            return socket.create_server(("", port), family=socket.AF_INET6, dualstack_ipv6=True)
        return socket.create_server(("", port))

    def _accept_calls(self, server: socket.socket) -> None:
        while self._server is server:
            try:
                plain_socket, _ = server.accept()
            except OSError:
                time.sleep(_ACCEPT_RETRY_SECONDS)
                continue
            if self._handshakes.acquire(blocking=False):
                threading.Thread(
                    target=self._answer, args=(plain_socket,), name="Answering a peer", daemon=True
                ).start()
            else:
                plain_socket.close()

    def _answer(self, plain_socket: socket.socket) -> None:
        try:
            channel = self._shake_hands(plain_socket)
        finally:
            self._handshakes.release()
        if not channel:
            return
        if peer := self._peer_list.peers.get(channel.remote_id or ""):
            self._on_peer(channel, peer)
        else:
            channel.release()

    def _shake_hands(self, plain_socket: socket.socket) -> Channel | None:
        """Return the channel to a peer that calls to sync. A call to pair is handled here, in a handshake slot."""
        with plain_socket, suppress(OSError):
            plain_socket.settimeout(GREETING_SECONDS)
            purpose = plain_socket.recv(1)
            if purpose == TO_SYNC:
                certificates = [peer.certificate for peer in self._peer_list.peers.values()]
                return self._start_tls(plain_socket, trusted=certificates)
            if purpose == TO_PAIR:
                self._on_joiner(self._start_tls(plain_socket, trusted=None))
        return None

    def _start_tls(self, plain_socket: socket.socket, trusted: list[str] | None) -> Channel:
        context = self._identity.context(trusted, server=True)
        return Channel(context.wrap_socket(plain_socket, server_side=True))
