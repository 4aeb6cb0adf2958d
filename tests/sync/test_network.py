"""Real daemons that pair, find each other and sync, each in a network namespace of its own."""

import os
import shutil
import socket
import sys
import time

import pytest

from memd.errors import Denied, Invalid, Unavailable
from memd.sync import invite
from tests.support.homes import eventually
from tests.support.machines import Host, pair, unshare
from tests.sync.helpers import assert_arrives, only_peer

pytestmark = pytest.mark.netns

REQUIRED = os.environ.get("MEMD_TEST_NAMESPACES") == "required"
# It asks the mDNS group for memd's service from the address that it is given, and prints the first answer.
PRINT_ANNOUNCEMENT = """
import socket, sys
link = socket.socket(type=socket.SOCK_DGRAM)
link.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
link.bind(("", 5353))
group, own = socket.inet_aton("224.0.0.251"), socket.inet_aton(sys.argv[1])
link.setsockopt(socket.IPPROTO_IP, socket.IP_ADD_MEMBERSHIP, group + own)
link.setsockopt(socket.IPPROTO_IP, socket.IP_MULTICAST_IF, own)
link.sendto(bytes(5) + b"\\1" + bytes(6) + b"\\5_memd\\4_tcp\\5local\\0\\0\\x0c\\0\\1", ("224.0.0.251", 5353))
link.settimeout(20)
while b"memd-" not in (heard := link.recv(9000)):
    pass
print(heard)
"""


@pytest.fixture
def host(home):
    """A function that returns a daemon in a new network namespace, or in that of the host *beside*."""
    made = []

    def make(name, beside=None):
        made.append(Host(home.another(name), made[0] if made else None, beside))
        return made[-1]

    if not unshare():
        (pytest.fail if REQUIRED else pytest.skip)("network namespaces need Linux, `unshare -rn` and iproute2")
    yield make
    for machine in reversed(made):
        machine.close()


@pytest.fixture
def two(host):
    """A laptop at 10.99.0.1 and a desktop at 10.99.0.2, joined by a cable."""
    laptop, desktop = host("laptop"), host("desktop")
    laptop.wire(desktop, "10.99.0")
    return laptop, desktop


def listening_sockets(machine):
    return machine.run("ss", "-Htuln").strip()


def test_machines_listen_only_while_they_are_paired(two):
    laptop, desktop = two
    laptop.tell("I live in Lyon.", 1)
    desktop.settle()
    assert listening_sockets(laptop) == listening_sockets(desktop) == ""
    made = laptop.home.json("pair")["invite"]
    assert "Paired with laptop" in desktop.home.cli("pair", f"{made[:40]}\n {made[40:].upper()}").stdout
    eventually(lambda: desktop.known() == ["I live in Lyon."])
    assert "on laptop" in desktop.home.cli("search", "Lyon").stdout
    eventually(lambda: "desktop  connected     up to date" in laptop.home.cli("peers").stdout)
    assert laptop.home.cli("unpair", "desktop").returncode == 0
    eventually(lambda: listening_sockets(laptop) == "")


def test_an_announcement_holds_no_name(two):
    laptop, desktop = two
    pair(laptop, desktop)
    heard = desktop.run(sys.executable, "-c", PRINT_ANNOUNCEMENT, "10.99.0.2").lower()
    assert not [name for name in ("laptop", "desktop", "owner", socket.gethostname().lower()) if name in heard]


@pytest.mark.long
def test_paired_machines_find_each_other_again_at_new_addresses(two):
    laptop, desktop = two
    pair(laptop, desktop)
    port = desktop.call("peers.list")["machine"]["port"]
    desktop.stop()
    for machine, device in ((laptop, "desktop"), (desktop, "laptop")):
        machine.ip(f"addr flush dev {device}")
    desktop.settle()
    laptop.ip("addr add 10.77.0.5/24 dev desktop")
    desktop.ip("addr add 10.77.0.9/24 dev laptop")
    assert_arrives("The network is new.", laptop, desktop)
    assert desktop.call("peers.list")["machine"]["port"] == port
    laptop.ip("addr flush dev desktop")
    laptop.ip("addr add 10.77.0.6/24 dev desktop")
    laptop.call("memories.add", text="It moved while connected.")
    eventually(lambda: "It moved while connected." in desktop.known(), 40)


def test_edits_on_both_sides_of_a_partition_both_reach_the_ends_of_a_chain(two, host):
    laptop, desktop = two
    server = host("server")
    desktop.wire(server, "10.98.0")
    pair(laptop, desktop)
    pair(desktop, server)
    assert_arrives("Deploys are on Monday.", laptop, server)
    server.save("The osprey project is late.")
    eventually(lambda: [hit["machine"] for hit in laptop.hits("osprey")] == ["server"])
    laptop.ip("link set desktop down")
    laptop.edit(laptop.memories()[0], text="Deploys are on Tuesday.")
    server.edit(server.memories()[0], text="Deploys are on Friday.")
    server.call("forget", text="osprey")
    assert only_peer(laptop)["to_send"] >= 1
    assert laptop.hits("osprey")
    laptop.ip("link set desktop up")
    eventually(lambda: laptop.memories()[0]["conflict"] and laptop.memories() == server.memories(), 60)
    assert sorted(laptop.history(laptop.memories()[0])) == [
        f"Deploys are on {day}." for day in ("Friday", "Monday", "Tuesday")
    ]
    eventually(lambda: not laptop.hits("osprey") and not laptop.home.files_holding("osprey"))


@pytest.mark.long
def test_a_machine_that_is_killed_during_a_transfer_catches_up_also_from_a_copy_of_that_moment(two):
    def count(machine):
        return machine.call("status")["messages"]

    laptop, desktop = two
    for number in range(3):
        laptop.save(*(os.urandom(15_000).hex() for _ in range(100)), session=f"s{number}", role="tool")
    slow_link = ["tbf", "rate", "16mbit", "burst", "64kb", "latency", "1s"]
    laptop.run("tc", "qdisc", "add", "dev", "desktop", "root", *slow_link)
    pair(laptop, desktop)
    assert eventually(lambda: count(desktop)) < 300
    desktop.stop(kill=True)
    copy = desktop.home.root / "copy"
    shutil.copytree(desktop.home.data, copy, ignore=shutil.ignore_patterns("*.sock"))
    laptop.run("tc", "qdisc", "del", "dev", "desktop", "root")
    eventually(lambda: count(desktop) == 300)
    assert_arrives("Said before the restore.", desktop, laptop)
    desktop.stop(kill=True)
    shutil.rmtree(desktop.home.data)
    copy.rename(desktop.home.data)
    assert_arrives("Said after the restore.", desktop, laptop)
    eventually(lambda: len(desktop.known()) == 2 and count(desktop) == 300)
    assert list(map(desktop.said, desktop.sessions())) == list(map(laptop.said, laptop.sessions()))


def test_two_daemons_on_one_host_with_only_loopback_find_each_others_new_ports(host):
    one = host("one")
    two = host("two", beside=one)
    pair(one, two)
    for machine, port in ((one, 7001), (two, 7002)):
        machine.stop()
        machine.home.configure(f"[sync]\nport = {port}")
    assert_arrives("Both have moved.", one, two)


def test_without_multicast_an_address_is_given_by_hand(two):
    laptop, desktop = two
    for machine in two:
        machine.home.configure(f'[sync]\nname = "{machine.name}"\ndiscover = false')
    unreachable = invite.parse(laptop.call("peers.invite")["invite"])._replace(hosts=["10.1.2.3"])
    with pytest.raises(Unavailable, match=r"did not answer at 10\.1\.2\.3"):
        desktop.call("peers.join", invite=str(unreachable))
    assert desktop.home.json("pair", unreachable, "--address", "10.99.0.1")["name"] == "laptop"
    laptop.stop()
    for machine, device, number in ((laptop, "desktop", 1), (desktop, "laptop", 2)):
        machine.ip(f"addr flush dev {device}")
        machine.ip(f"addr add 10.77.0.{number}/24 dev {device}")
    assert "10.77.0.1" in desktop.home.cli("peers", "laptop", "--address", "10.77.0.1").stdout
    assert_arrives("Reached by hand.", laptop, desktop)
    assert ":5353" not in listening_sockets(laptop)
    pair(laptop, desktop)
    assert only_peer(desktop)["address"] == "10.77.0.1"


def test_a_wrong_used_or_expired_invite_is_refused(two, host):
    laptop, desktop = two
    stranger = host("stranger", beside=desktop)
    brief, good = (invite.parse(laptop.call("peers.invite", seconds=n)["invite"]) for n in (1, 300))
    refusals = [
        (str(good)[:-3], Invalid, "cut short"),
        ("hello", Invalid, "not an invite"),
        (str(good._replace(secret=bytes(16))), Denied, "used, or has expired"),
        (str(good._replace(id="0" * 64)), Unavailable, "did not answer"),
    ]
    for text, error, words in refusals:
        with pytest.raises(error, match=words):
            stranger.call("peers.join", invite=text)
    with pytest.raises(Invalid, match="this machine's own"):
        laptop.call("peers.join", invite=str(good))
    desktop.call("peers.join", invite=str(good))
    time.sleep(1)  # The brief invite lasts for the shortest time that can be asked for.
    for spent in (good, brief):
        with pytest.raises(Denied, match="used, or has expired"):
            stranger.call("peers.join", invite=str(spent))


def test_an_unpaired_machine_neither_sends_nor_receives(two, host):
    laptop, desktop = two
    stranger = host("stranger", beside=desktop)
    pair(laptop, desktop)
    pair(laptop, stranger)
    assert_arrives("Known to all.", laptop, desktop, stranger)
    laptop.call("peers.remove", peer="stranger")
    stranger.call("memories.add", text="Planted.")
    assert_arrives("Said after unpairing.", laptop, desktop)
    eventually(lambda: "has unpaired this machine" in (only_peer(stranger)["problem"] or ""))
    assert stranger.known() == ["Known to all.", "Planted."]
    assert laptop.known() == ["Known to all.", "Said after unpairing."]
