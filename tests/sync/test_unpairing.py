"""An unpairing reaches every machine. These are real daemons, which talk over loopback."""

from itertools import pairwise

import pytest

from tests.support.homes import eventually
from tests.sync.helpers import assert_arrives


def peers(machine):
    return {peer["name"]: peer for peer in machine.call("peers.list")["peers"]}


def pair(*chain):
    """Pair each machine with the next."""
    for inviter, joiner in pairwise(chain):
        name = joiner.call("peers.join", invite=inviter.call("peers.invite")["invite"])["name"]
        eventually(lambda joiner=joiner, name=name: peers(joiner)[name]["connected"])


def is_refused(machine, by):
    return "has unpaired this machine" in (peers(machine)[by]["problem"] or "")


@pytest.mark.long
def test_a_lost_machine_is_dropped_at_the_far_end_of_a_chain_also_after_restarts(machines):
    laptop, desktop, server, lost = machines("laptop", "desktop", "server", "lost")
    pair(lost, laptop, desktop, server, lost)
    desktop.stop()
    assert "other machines unpair it too" in laptop.home.cli("unpair", "lost").stdout
    assert peers(laptop)["desktop"]["to_send"] >= 1
    laptop.stop(kill=True)
    server.stop()
    assert_arrives("Said after the loss.", laptop, desktop)
    eventually(lambda: peers(laptop)["desktop"]["to_send"] == 0)
    laptop.stop()
    desktop.stop(kill=True)

    desktop.start()
    eventually(lambda: "Said after the loss." in server.known(), 60)
    assert list(peers(server)) == ["desktop"]
    server.stop(kill=True)
    assert list(peers(server)) == ["desktop"]
    lost.stop()
    eventually(lambda: is_refused(lost, by="server"))
    assert lost.known() == []


def test_a_connected_peer_drops_the_machine_until_a_new_invite_lets_it_back(machines):
    laptop, desktop, spare = machines("laptop", "desktop", "spare")
    pair(laptop, desktop, spare, laptop)
    laptop.call("peers.remove", peer="spare")
    eventually(lambda: list(peers(desktop)) == ["laptop"], 10)

    pair(desktop, spare)
    laptop.stop()
    desktop.stop()
    desktop.start()
    assert_arrives("Back again.", laptop, spare)
    assert sorted(peers(desktop)) == ["laptop", "spare"]


def test_an_unpaired_machine_that_unpairs_in_turn_does_not_part_its_former_peers(machines):
    laptop, desktop, spare, server = machines("laptop", "desktop", "spare", "server")
    pair(server, laptop, desktop, spare, laptop)
    desktop.stop()
    laptop.call("peers.remove", peer="spare")
    eventually(lambda: is_refused(spare, by="laptop"))
    laptop.stop()
    spare.stop(kill=True)
    spare.start()
    assert "here only" in spare.home.cli("unpair", "laptop").stdout
    assert_arrives("The spare got there first.", spare, desktop)
    assert sorted(peers(desktop)) == ["laptop", "spare"]

    laptop.start()
    eventually(lambda: list(peers(desktop)) == ["laptop"])


def test_unpairing_the_middle_of_a_chain_and_pairing_it_again_leaves_the_chain_whole(machines):
    laptop, desktop, server = machines("laptop", "desktop", "server")
    pair(laptop, desktop, server)
    assert "reached only through it is not told" in laptop.home.cli("unpair", "desktop").stderr
    assert_arrives("The other two go on.", desktop, server)
    pair(laptop, desktop)
    assert_arrives("Whole again.", laptop, server)
    assert list(peers(server)) == ["desktop"]


def test_a_machine_that_was_cut_off_drops_the_lost_one_when_it_is_paired_with_the_rest(machines):
    laptop, lost, server = machines("laptop", "lost", "server")
    pair(laptop, lost, server)
    laptop.call("peers.remove", peer="lost")
    pair(laptop, server)
    eventually(lambda: list(peers(server)) == ["laptop"])
