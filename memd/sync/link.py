"""Take turns with a peer over one connection, whichever of the two has called."""

import time
from collections.abc import Callable

from memd.sync.channel import Channel
from memd.sync.exchange import Exchange
from memd.sync.wire import Frame, Turn

_LOOK_SECONDS = 0.25
_PULSE_SECONDS = 20
_SILENT_SECONDS = 60


def lead(channel: Channel, exchange: Exchange, on_turn: Callable[[], None]) -> None:
    """The caller begins every round, so the two never send large frames at once. It returns only by raising."""
    channel.allow(_SILENT_SECONDS)
    while True:
        channel.send(Frame(turn=exchange.speak()))
        turn, nudged = None, False
        while not turn:
            turn = channel.receive().turn
        _hear(turn, exchange, on_turn)
        pulse = time.monotonic() + _PULSE_SECONDS
        while exchange.is_level() and not nudged and time.monotonic() < pulse:
            nudged = (channel.is_ready(_LOOK_SECONDS) and channel.receive().nudge) or exchange.has_news()


def follow(channel: Channel, exchange: Exchange, on_turn: Callable[[], None]) -> None:
    channel.allow(_SILENT_SECONDS)
    while True:
        if turn := channel.receive().turn:
            _hear(turn, exchange, on_turn)
            channel.send(Frame(turn=exchange.speak()))
        silent = time.monotonic() + _SILENT_SECONDS
        while not channel.is_ready(_LOOK_SECONDS):
            if time.monotonic() > silent:
                raise TimeoutError("it fell silent")
            if exchange.has_news():
                channel.send(Frame(nudge=True))
                break


def _hear(turn: Turn, exchange: Exchange, on_turn: Callable[[], None]) -> None:
    exchange.hear(turn)
    on_turn()
