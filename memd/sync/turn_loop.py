"""Carry turns to and from a peer for as long as one connection lasts.

A turn is one machine's message: how far it has read the other's changes, and its own next batch. The `Exchange` makes
each turn and applies the peer's. This module decides when to send one. The client, which is the machine that dialled,
begins every round, so the two never send large frames at once. The server asks for a round with a nudge.
"""

import time
from collections.abc import Callable

from memd.sync.channel import Channel
from memd.sync.exchange import Exchange
from memd.sync.peer_list import Peer, PeerList
from memd.sync.unpairing import Unpairing, shift_times
from memd.sync.wire import Frame, Unpairings
from memd.system import times

_POLL_SECONDS = 0.25
"""How often an idle connection checks whether this machine has something new."""
_HEARTBEAT_SECONDS = 20
"""The client begins a round this often even with nothing new, so that both sides notice a dead connection."""
_TIMEOUT_SECONDS = 60


class TurnLoop:
    """Sends and receives an exchange's turns, and with them the unpairings that each machine knows of.

    Args:
        on_unpairings: Called with the peer's unpairings, dated by this machine's clock.
        on_turn: Called after each of the peer's turns has been applied.
    """

    def __init__(
        self,
        channel: Channel,
        exchange: Exchange,
        *,
        peer_list: PeerList,
        peer: Peer,
        on_unpairings: Callable[[list[Unpairing]], None],
        on_turn: Callable[[], None],
    ) -> None:
        self._channel = channel
        self._exchange = exchange
        self._peer_list = peer_list
        self._peer = peer
        self._on_unpairings = on_unpairings
        self._on_turn = on_turn
        self._sent_unpairings: list[Unpairing] = []

    def run_as_client(self) -> None:
        """Send a turn and apply the answer, again and again. This ends only by raising, as when the connection ends."""
        self._channel.set_timeout(_TIMEOUT_SECONDS)
        while True:
            self._send_turn()
            self._receive_turn()
            if self._exchange.is_in_sync():
                self._wait_until_round_is_due()

    def run_as_server(self) -> None:
        """Answer each of the client's turns, and ask for one when there is news. This ends only by raising."""
        self._channel.set_timeout(_TIMEOUT_SECONDS)
        while True:
            frame = self._channel.receive()
            self._apply(frame)
            if frame.turn:
                self._send_turn()
            self._wait_for_client()

    def _wait_until_round_is_due(self) -> None:
        """Return when either machine has something new, or it is time for a heartbeat."""
        heartbeat_at = time.monotonic() + _HEARTBEAT_SECONDS
        while time.monotonic() < heartbeat_at:
            is_nudged = self._channel.wait_for_data(_POLL_SECONDS) and self._channel.receive().nudge
            if is_nudged or self._has_news():
                return

    def _wait_for_client(self) -> None:
        """Return when the client has sent something, or has been asked to."""
        deadline = time.monotonic() + _TIMEOUT_SECONDS
        while not self._channel.wait_for_data(_POLL_SECONDS):
            if time.monotonic() > deadline:
                raise TimeoutError("it fell silent")
            if self._has_news():
                self._channel.send(Frame(nudge=True))
                return

    def _has_news(self) -> bool:
        return self._exchange.has_news() or self._peer_list.unpairings_for(self._peer) != self._sent_unpairings

    def _send_turn(self) -> None:
        frame = Frame(turn=self._exchange.next_turn())
        # After the turn is made, so that no row reaches the peer ahead of an unpairing that came before it.
        unpairings = self._peer_list.unpairings_for(self._peer)
        self._check_still_paired()
        if unpairings != self._sent_unpairings:
            frame.unpairings = Unpairings(times.now(), unpairings)
            self._sent_unpairings = unpairings
        self._channel.send(frame)

    def _receive_turn(self) -> None:
        """Apply frames up to the first that holds a turn. A nudge may have crossed with this machine's turn."""
        while True:
            frame = self._channel.receive()
            self._apply(frame)
            if frame.turn:
                return

    def _apply(self, frame: Frame) -> None:
        if frame.unpairings:  # Before the rows, which must not be passed on to an unpaired machine.
            clock_ahead = times.now() - frame.unpairings.now
            self._on_unpairings(shift_times(frame.unpairings.known, clock_ahead))
        self._check_still_paired()
        if frame.turn:
            self._exchange.apply_turn(frame.turn)
            self._on_turn()

    def _check_still_paired(self) -> None:
        if not self._peer_list.has(self._peer):
            raise ConnectionAbortedError("it has been unpaired")
