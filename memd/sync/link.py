"""Take turns with a peer over one connection, whichever of the two has called."""

import time
from collections.abc import Callable

from memd.sync.channel import Channel
from memd.sync.exchange import Exchange
from memd.sync.peer_list import Peer, PeerList
from memd.sync.unpairing import Unpairing, shifted
from memd.sync.wire import Frame, Unpairings
from memd.system import times

_LOOK_SECONDS = 0.25
_PULSE_SECONDS = 20
_SILENT_SECONDS = 60


class Link:
    """Carries the exchange's turns and the roster's unpairings. `lead` and `follow` return only by raising."""

    def __init__(
        self,
        channel: Channel,
        exchange: Exchange,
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
        self._told: list[Unpairing] = []

    def lead(self) -> None:
        """The caller begins every round, so the two never send large frames at once."""
        channel = self._channel
        channel.allow(_SILENT_SECONDS)
        while True:
            self._speak()
            while not self._hear(channel.receive()):
                pass
            nudged = False
            pulse = time.monotonic() + _PULSE_SECONDS
            while self._exchange.is_level() and not nudged and time.monotonic() < pulse:
                nudged = (channel.is_ready(_LOOK_SECONDS) and channel.receive().nudge) or self._has_news()

    def follow(self) -> None:
        """Answer each turn, and ask for one when there is something to tell."""
        channel = self._channel
        channel.allow(_SILENT_SECONDS)
        while True:
            if self._hear(channel.receive()):
                self._speak()
            silent = time.monotonic() + _SILENT_SECONDS
            while not channel.is_ready(_LOOK_SECONDS):
                if time.monotonic() > silent:
                    raise TimeoutError("it fell silent")
                if self._has_news():
                    channel.send(Frame(nudge=True))
                    break

    def _has_news(self) -> bool:
        return self._exchange.has_news() or self._peer_list.unpairings_for(self._peer) != self._told

    def _speak(self) -> None:
        frame = Frame(turn=self._exchange.speak())
        # After the turn is made, so that no row reaches the peer ahead of an unpairing that came before it.
        known = self._peer_list.unpairings_for(self._peer)
        self._check_paired()
        if known != self._told:
            frame.unpairings = Unpairings(times.now(), known)
            self._told = known
        self._channel.send(frame)

    def _hear(self, frame: Frame) -> bool:
        """Act on a frame, and return whether it held a turn."""
        if frame.unpairings:  # Before the rows, which must not be passed on to an unpaired machine.
            self._on_unpairings(shifted(frame.unpairings.known, times.now() - frame.unpairings.now))
        self._check_paired()
        if not frame.turn:
            return False
        self._exchange.hear(frame.turn)
        self._on_turn()
        return True

    def _check_paired(self) -> None:
        if not self._peer_list.has(self._peer):
            raise ConnectionAbortedError("it has been unpaired")
