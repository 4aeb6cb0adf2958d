"""Pairings and unpairings in orders that real daemons cannot be held to, and under clocks that differ."""

import json
from itertools import count
from unittest import mock

import pytest

from memd.sync.peer_list import Peer, PeerList
from memd.sync.unpairing import shift_times
from memd.sync.wire import Unpairings
from memd.system import times

_moments = count(times.now(), times.MINUTE)
"""The true time of each event. Passing unpairings on takes no time."""


class Machine:
    """A peer list whose clock is so many hours *ahead*."""

    def __init__(self, home, name, ahead=0):
        self.name = name
        self.ahead = ahead
        self.peer_list = PeerList(home.root / f"{name}.json")

    def clock(self, moment):
        return mock.patch.object(times, "now", lambda: moment + self.ahead * times.HOUR)

    def pair(self, *others):
        for other in others:
            moment = next(_moments)
            for machine, peer in ((self, other), (other, self)):
                with machine.clock(moment):
                    machine.peer_list.add(Peer(peer.name, "", peer.name, 0))

    def unpair(self, other):
        with self.clock(next(_moments)):
            self.peer_list.unpair(self.peer_list.peers[other.name], self.name)

    def tell(self, other):
        """Pass this machine's unpairings to another."""
        moment = next(_moments)
        with self.clock(moment):
            told = Unpairings(times.now(), self.peer_list.unpairings_for(self.peer_list.peers[other.name]))
        with other.clock(moment):
            other.peer_list.merge(shift_times(told.known, times.now() - told.now), other.peer_list.peers[self.name])

    @property
    def peers(self):
        """The peers' names, which are single letters, as one sorted text."""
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


def test_a_peer_list_from_before_unpairings_were_kept_can_drop_its_peers(home):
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
