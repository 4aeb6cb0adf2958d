"""An unpairing reaches every machine. These are real daemons, which talk over loopback."""

import json
import time
from itertools import pairwise
from unittest import mock

import pytest

from memd.sync.peer_list import Peer, PeerList
from memd.sync.unpairing import shifted
from memd.sync.wire import Unpairings
from memd.system import times
from tests.support.homes import DaemonProcess, eventually


@pytest.fixture
def machines(home):
    made = []

    def make(*names):
        for name in names:
            machine = DaemonProcess(home.another(name))
            machine.home.configure(f'[sync]\nname = "{name}"')
            made.append(machine)
        return made[-len(names) :]

    yield make
    for machine in made:
        machine.stop(kill=True)


def peers(machine):
    return {peer["name"]: peer for peer in machine.call("peers.list")["peers"]}


def pair(*chain):
    """Pair each machine with the next."""
    for inviter, joiner in pairwise(chain):
        name = joiner.call("peers.join", invite=inviter.call("peers.invite")["invite"])["name"]
        eventually(lambda joiner=joiner, name=name: peers(joiner)[name]["connected"])


def arrives(text, source, *others):
    source.call("memories.add", text=text)
    for other in others:
        eventually(lambda other=other: text in other.known(), 60)


def is_refused(machine, by):
    return "has unpaired this machine" in (peers(machine)[by]["problem"] or "")


def test_a_lost_machine_is_dropped_at_the_far_end_of_a_chain_also_after_restarts(machines):
    laptop, desktop, server, lost = machines("laptop", "desktop", "server", "lost")
    pair(lost, laptop, desktop, server, lost)
    desktop.stop()
    assert "other machines unpair it too" in laptop.home.cli("unpair", "lost").stdout
    assert peers(laptop)["desktop"]["to_send"] >= 1
    laptop.stop(kill=True)
    server.stop()
    arrives("Said after the loss.", laptop, desktop)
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


def test_a_connected_peer_drops_the_machine_at_once_and_a_new_invite_lets_it_back_for_good(machines):
    laptop, desktop, spare = machines("laptop", "desktop", "spare")
    pair(laptop, desktop, spare, laptop)
    laptop.call("peers.remove", peer="spare")
    eventually(lambda: list(peers(desktop)) == ["laptop"], 10)

    pair(desktop, spare)
    laptop.stop()
    desktop.stop()
    desktop.start()
    arrives("Back again.", laptop, spare)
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
    arrives("The spare got there first.", spare, desktop)
    assert sorted(peers(desktop)) == ["laptop", "spare"]

    laptop.start()
    eventually(lambda: list(peers(desktop)) == ["laptop"])


def test_unpairing_the_middle_of_a_chain_and_pairing_it_again_leaves_the_chain_whole(machines):
    laptop, desktop, server = machines("laptop", "desktop", "server")
    pair(laptop, desktop, server)
    assert "reached only through it is not told" in laptop.home.cli("unpair", "desktop").stderr
    arrives("The other two go on.", desktop, server)
    pair(laptop, desktop)
    arrives("Whole again.", laptop, server)
    assert list(peers(server)) == ["desktop"]


def test_a_machine_that_was_cut_off_drops_the_lost_one_when_it_is_paired_with_the_rest(machines):
    laptop, lost, server = machines("laptop", "lost", "server")
    pair(laptop, lost, server)
    laptop.call("peers.remove", peer="lost")
    pair(laptop, server)
    eventually(lambda: list(peers(server)) == ["laptop"])


class Machine:
    """A roster whose clock is so many hours *ahead*, for orders of events that daemons cannot be held to."""

    def __init__(self, home, name, ahead=0):
        self.name = name
        self.ahead = ahead
        self.peer_list = PeerList(home.root / f"{name}.json")

    def clock(self):
        return mock.patch.object(times, "now", lambda: time.time_ns() // 1000 + self.ahead * 3600 * 10**6)

    def pair(self, *others):
        for other in others:
            for machine, peer in ((self, other), (other, self)):
                with machine.clock():
                    machine.peer_list.add(Peer(peer.name, "", peer.name, 0))
        time.sleep(0.05)

    def unpair(self, other):
        with self.clock():
            self.peer_list.unpair(self.peer_list.peers[other.name], self.name)
        time.sleep(0.05)

    def tell(self, other):
        with self.clock():
            told = Unpairings(times.now(), self.peer_list.unpairings_for(self.peer_list.peers[other.name]))
        with other.clock():
            other.peer_list.merge(shifted(told.known, times.now() - told.now), other.peer_list.peers[self.name])

    @property
    def peers(self):
        return "".join(sorted(self.peer_list.peers))


@pytest.mark.parametrize("ahead", [-5, 0, 5])
def test_an_unpairing_that_arrives_late_ends_older_pairings_only_whatever_the_clocks_say(home, ahead):
    a, b, c, x = Machine(home, "a", ahead), Machine(home, "b"), Machine(home, "c"), Machine(home, "x")
    a.pair(b, c, x)
    x.pair(b, c)
    a.unpair(x)
    b.pair(x)
    a.tell(b)
    a.tell(c)
    assert (b.peers, c.peers) == ("ax", "a")


def test_a_clock_that_was_set_back_does_not_keep_an_unpaired_machine(home):
    a, b, x = (Machine(home, name) for name in "abx")
    a.pair(b, x)
    b.pair(x)
    b.ahead = -5
    a.unpair(x)
    a.tell(b)
    assert b.peers == "a"


def test_an_unpaired_machine_cannot_let_itself_back_by_pairing_with_a_stranger(home):
    a, b, x, z = (Machine(home, name) for name in "abxz")
    a.pair(b, x)
    b.pair(x)
    a.unpair(x)
    x.pair(z)
    z.tell(x)
    x.tell(b)
    a.tell(b)
    assert b.peers == "a"


def test_an_unpaired_machines_own_unpairing_stops_at_the_first_machine_that_knows_better(home):
    a, b, c, x = (Machine(home, name) for name in "abcx")
    a.pair(b, x)
    c.pair(b, x)
    a.unpair(x)
    x.unpair(a)
    a.tell(b)
    x.tell(c)
    c.tell(b)
    b.tell(c)
    assert (b.peers, c.peers) == ("ac", "b")


def test_of_a_machine_that_is_let_back_only_the_unpairings_since_then_count(home):
    a, b, c, x = (Machine(home, name) for name in "abcx")
    a.pair(b, c, x)
    x.pair(b, c)
    a.unpair(x)
    x.unpair(b)
    a.pair(x)
    x.tell(a)
    a.tell(x)
    assert a.peers == "bcx"
    x.unpair(c)
    x.tell(a)
    assert a.peers == "bx"


def test_a_machine_can_be_unpaired_a_second_time(home):
    a, b, x = (Machine(home, name) for name in "abx")
    a.pair(b, x)
    a.unpair(x)
    a.tell(b)
    x.pair(a, b)
    b.tell(a)
    a.unpair(x)
    a.tell(b)
    assert b.peers == "a"


def test_a_roster_from_before_unpairings_were_kept_opens_and_its_peers_can_be_dropped(home):
    rest = {"certificate": "", "port": 7001, "hosts": [], "address": None, "reached": 1, "waiting": 0}
    stored = {"port": 7002, "peers": [{"id": name, "name": name, "memories_only": False, **rest} for name in "ax"]}
    (home.root / "b.json").write_text(json.dumps(stored))
    a, b, x = (Machine(home, name) for name in "abx")
    assert b.peers == "ax"
    a.peer_list.add(Peer("b", "", "b", 7002))
    a.pair(x)
    a.unpair(x)
    a.tell(b)
    assert b.peers == "a"
