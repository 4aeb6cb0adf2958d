"""The handlers that pair this machine with others."""

from memd import protocol
from memd.api.registry import handles
from memd.sync.peers import Peers


@handles("peers.invite")
def invite(params: protocol.InviteParams, peers: Peers) -> protocol.Invitation:
    """Make an invite with which one other machine can pair."""
    return peers.invite(params)


@handles("peers.join")
def join(params: protocol.JoinParams, peers: Peers) -> protocol.Peer:
    """Pair with the machine that made an invite."""
    return peers.join(params)


@handles("peers.list")
def list_peers(_: protocol.NoParams, peers: Peers) -> protocol.Peers:
    """Return the paired machines, and what is pending for each."""
    return peers.describe_all()


@handles("peers.update")
def update(params: protocol.UpdatePeerParams, peers: Peers) -> protocol.Peer:
    """Set or drop the address at which a peer is tried first."""
    return peers.update(params)


@handles("peers.remove")
def remove(params: protocol.PeerParams, peers: Peers) -> protocol.Peers:
    """Unpair a machine, and return the peers that are left."""
    return peers.remove(params)
