"""The socket on which other machines call this one."""

import socket

import pytest

from memd.errors import Unavailable
from memd.sync.identity import Identity
from memd.sync.listener import Listener
from memd.sync.peer_list import PeerList


def test_calls_are_answered_although_the_port_could_not_be_saved(tmp_path):
    peer_list = PeerList(tmp_path / "missing/sync/peers.json")
    listener = Listener(
        Identity(tmp_path / "identity.pem"), peer_list, loopback_only=True, on_joiner=print, on_peer=print
    )
    with pytest.raises(Unavailable, match="Could not write"):
        listener.open(0)
    try:
        with socket.create_connection(("127.0.0.1", peer_list.port), timeout=30) as caller:
            caller.sendall(b"?")
            assert caller.recv(1) == b""  # A call with no known purpose is hung up on.
    finally:
        listener.close()
