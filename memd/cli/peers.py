"""`memd pair`, `memd peers` and `memd unpair`. A *peer* is another machine of the person's that this one syncs with."""

from argparse import Namespace

from memd.cli.output import Cell, print_json, print_table, remark, stylize
from memd.client import Client
from memd.display.labels import format_time, short_id
from memd.display.status import describe_backlog
from memd.errors import Invalid
from memd.protocol import Peer
from memd.sync.unpairing import UNPAIRED_PROBLEM


def pair(options: Namespace) -> None:
    """Print an invite for another machine, or, given that machine's invite, pair with it."""
    if options.invite:
        _join(options)
    else:
        _print_invite(options)


def list_peers(options: Namespace) -> None:
    """List the peers. With a peer and `--address`, first set or clear the address at which to connect to it."""
    client = Client()
    if options.address is not None:
        if not options.peer:
            raise Invalid("Name the peer: memd peers PEER --address HOST")
        client.call("peers.update", peer=options.peer, address=options.address or None)
    elif options.peer:
        raise Invalid("Give its address too, or an empty one to drop it: memd peers PEER --address HOST")
    listing = client.call("peers.list")
    if options.json:
        print_json(listing)
    elif not listing["peers"]:
        remark("This machine has no peers. To pair one: memd pair")
    else:
        _print_peers(listing["peers"])
        machine = listing["machine"]
        remark(f"This machine is {machine['name']} ({short_id(machine['id'])}), on port {machine['port'] or 'none'}.")


def unpair(options: Namespace) -> None:
    """End a peer's access, and say which of the person's other machines will learn of that."""
    client = Client()
    peers_before = client.call("peers.list")["peers"]
    listing = client.call("peers.remove", peer=options.peer)
    if options.json:
        print_json(listing)
        return
    remaining_ids = {peer["id"] for peer in listing["peers"]}
    removed = [peer for peer in peers_before if peer["id"] not in remaining_ids]
    if any(peer["problem"] == UNPAIRED_PROBLEM for peer in removed):
        print("Unpaired here only, since it had already unpaired this machine. It keeps what it has.")
        remark("If it is lost, also unpair it on another machine that is still paired with it.")
        return
    print("Unpaired. It keeps what it has.")
    if remaining_ids:
        print("Your other machines unpair it too, each as soon as it is reached. To see which are behind: memd peers")
    remark("A machine that was reached only through it is not told. Unpair it there, or pair that one with this.")


def _print_invite(options: Namespace) -> None:
    if options.address:
        raise Invalid("--address goes with an invite, on the machine that joins.")
    result = Client().call("peers.invite")
    if options.json:
        print_json(result)
        return
    remark("Within five minutes, run `memd pair` with this invite on the other machine. It works once.")
    print(result["invite"], flush=True)
    remark("Whoever uses it can read, change and erase all that memd holds.")


def _join(options: Namespace) -> None:
    peer = Client().call("peers.join", invite=" ".join(options.invite), address=options.address)
    if options.json:
        print_json(peer)
    else:
        print(stylize(f"Paired with {peer['name']}. They now sync whenever they can reach each other: memd peers"))


def _print_peers(peers: list[Peer]) -> None:
    address_heading = "ADDRESS" if any(peer["address"] for peer in peers) else ""
    print_table(map(_peer_row, peers), ("PEER", "NAME", "LAST REACHED", "PENDING", address_heading))
    for peer in peers:
        if peer["problem"]:
            remark(f"{peer['name']}: {peer['problem']}")


def _peer_row(peer: Peer) -> list[Cell]:
    texts = [short_id(peer["id"]), peer["name"], _last_reached(peer), describe_backlog(peer), peer["address"] or ""]
    return [(text, "") for text in texts]


def _last_reached(peer: Peer) -> str:
    if peer["connected"]:
        return "connected"
    return format_time(peer["reached"]) if peer["reached"] else "never"
