"""Real daemons that pair, find each other and sync, each in a network namespace of its own."""

import os
import shutil
import socket
import struct
import sys
import time
import uuid

import pytest
from claude_agent_sdk import ClaudeAgentOptions, query

from memd.errors import Denied, Invalid, Unavailable
from memd.sync import channel, invite
from memd.sync.channel import TO_SYNC, Channel
from memd.sync.identity import Identity
from memd.sync.wire import FORMAT, Frame, Hello
from memd_plugins.claude_sdk import with_memory
from tests.support.homes import DaemonProcess, eventually
from tests.support.machines import Host, pair, unshare
from tests.support.terminal import opened

REQUIRED = os.environ.get("MEMD_TEST_NAMESPACES") == "required"
LISTEN = """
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
    def make(name, beside=None):
        made.append(Host(home.another(name), made[0] if made else None, beside))
        return made[-1]

    if not unshare():
        (pytest.fail if REQUIRED else pytest.skip)("network namespaces need Linux, `unshare -rn` and iproute2")
    made = []
    yield make
    for each in reversed(made):
        each.close()


@pytest.fixture
def two(host):
    laptop, desktop = host("laptop"), host("desktop")
    laptop.wire(desktop, "10.99.0")
    return laptop, desktop


@pytest.fixture
def other(home):
    """A second daemon. Like the first, it listens on loopback and announces nothing."""
    running = DaemonProcess(home.another("desktop"))
    running.home.configure('[sync]\nname = "desktop"')
    yield running
    running.stop()


def peer(machine):
    (found,) = machine.call("peers.list")["peers"]
    return found


def arrives(text, source, *others):
    source.call("memories.add", text=text)
    for each in others:
        eventually(lambda each=each: text in each.known(), 60)


def sockets(machine):
    return machine.run("ss", "-Htuln").strip()


def test_machines_pair_and_find_each_other_again_at_new_addresses_and_announce_no_name(two):
    laptop, desktop = two
    laptop.tell("I live in Lyon.", 1)
    desktop.settle()
    assert sockets(laptop) == sockets(desktop) == ""
    made = laptop.home.json("pair")["invite"]
    assert "Paired with laptop" in desktop.home.cli("pair", f"{made[:40]}\n {made[40:].upper()}").stdout
    eventually(lambda: desktop.known() == ["I live in Lyon."])
    assert "on laptop" in desktop.home.cli("search", "Lyon").stdout
    eventually(lambda: "desktop  connected     up to date" in laptop.home.cli("peers").stdout)
    heard = desktop.run(sys.executable, "-c", LISTEN, "10.99.0.2").lower()
    assert not [name for name in ("laptop", "desktop", "owner", socket.gethostname().lower()) if name in heard]
    port = desktop.call("peers.list")["machine"]["port"]
    desktop.stop()
    for machine, device in ((laptop, "desktop"), (desktop, "laptop")):
        machine.ip(f"addr flush dev {device}")
    desktop.settle()
    laptop.ip("addr add 10.77.0.5/24 dev desktop")
    desktop.ip("addr add 10.77.0.9/24 dev laptop")
    arrives("The network is new.", laptop, desktop)
    assert desktop.call("peers.list")["machine"]["port"] == port
    laptop.ip("addr flush dev desktop")
    laptop.ip("addr add 10.77.0.6/24 dev desktop")
    laptop.call("memories.add", text="It moved while connected.")
    eventually(lambda: "It moved while connected." in desktop.known(), 40)
    assert laptop.home.cli("unpair", "desktop").returncode == 0
    eventually(lambda: sockets(laptop) == "")


def test_edits_on_both_sides_of_a_partition_are_kept_and_reach_the_end_of_a_chain(two, host):
    laptop, desktop = two
    desktop.wire(server := host("server"), "10.98.0")
    pair(laptop, desktop)
    pair(desktop, server)
    arrives("Deploys are on Monday.", laptop, server)
    server.save("The osprey project is late.")
    eventually(lambda: [hit["machine"] for hit in laptop.hits("osprey")] == ["server"])
    laptop.ip("link set desktop down")
    laptop.edit(laptop.memories()[0], text="Deploys are on Tuesday.")
    server.edit(server.memories()[0], text="Deploys are on Friday.")
    server.call("forget", text="osprey")
    assert peer(laptop)["to_send"] >= 1 and laptop.hits("osprey")
    laptop.ip("link set desktop up")
    eventually(lambda: laptop.memories()[0]["conflict"] and laptop.memories() == server.memories(), 60)
    assert sorted(laptop.history(laptop.memories()[0])) == [
        f"Deploys are on {day}." for day in ("Friday", "Monday", "Tuesday")
    ]
    eventually(lambda: not laptop.hits("osprey") and not laptop.home.files_holding("osprey"))


def test_a_transfer_goes_on_after_a_kill_and_a_restored_machine_catches_up(two):
    def count(machine):
        return machine.call("status")["messages"]

    laptop, desktop = two
    for number in range(3):
        laptop.save(*(os.urandom(15_000).hex() for _ in range(100)), session=f"s{number}", role="tool")
    laptop.run(
        "tc", "qdisc", "add", "dev", "desktop", "root", "tbf", "rate", "16mbit", "burst", "64kb", "latency", "1s"
    )
    pair(laptop, desktop)
    assert eventually(lambda: count(desktop)) < 300
    desktop.stop(kill=True)
    shutil.copytree(desktop.home.data, copy := desktop.home.root / "copy", ignore=shutil.ignore_patterns("*.sock"))
    laptop.run("tc", "qdisc", "del", "dev", "desktop", "root")
    eventually(lambda: count(desktop) == 300)
    arrives("Said before the restore.", desktop, laptop)
    desktop.stop(kill=True)
    shutil.rmtree(desktop.home.data)
    copy.rename(desktop.home.data)
    arrives("Said after the restore.", desktop, laptop)
    eventually(lambda: len(desktop.known()) == 2 and count(desktop) == 300)
    assert [desktop.said(each) for each in desktop.sessions()] == [laptop.said(each) for each in laptop.sessions()]


def test_two_daemons_on_one_host_with_only_loopback_find_each_others_new_ports(host):
    one = host("one")
    two = host("two", beside=one)
    pair(one, two)
    for machine, port in ((one, 7001), (two, 7002)):
        machine.stop()
        machine.home.configure(f"[sync]\nport = {port}")
    arrives("Both have moved.", one, two)


def test_without_multicast_an_address_is_given_by_hand(two):
    laptop, desktop = two
    for each in two:
        each.home.configure(f'[sync]\nname = "{each.name}"\ndiscover = false')
    unreachable = invite.parse(laptop.call("peers.invite")["invite"])._replace(hosts=["10.1.2.3"])
    with pytest.raises(Unavailable, match=r"did not answer at 10\.1\.2\.3"):
        desktop.call("peers.join", invite=str(unreachable))
    assert desktop.home.json("pair", unreachable, "--address", "10.99.0.1")["name"] == "laptop"
    laptop.stop()
    for machine, device, number in ((laptop, "desktop", 1), (desktop, "laptop", 2)):
        machine.ip(f"addr flush dev {device}")
        machine.ip(f"addr add 10.77.0.{number}/24 dev {device}")
    assert "10.77.0.1" in desktop.home.cli("peers", "laptop", "--address", "10.77.0.1").stdout
    arrives("Reached by hand.", laptop, desktop)
    assert ":5353" not in sockets(laptop)
    pair(laptop, desktop)
    assert peer(desktop)["address"] == "10.77.0.1"


def test_a_wrong_used_or_expired_invite_and_an_unpaired_machine_are_refused(two, host):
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
    time.sleep(1)
    for each in (good, brief):
        with pytest.raises(Denied, match="used, or has expired"):
            stranger.call("peers.join", invite=str(each))
    pair(laptop, stranger)
    arrives("Known to all.", laptop, desktop, stranger)
    laptop.call("peers.remove", peer="stranger")
    stranger.call("memories.add", text="Planted.")
    arrives("Said after unpairing.", laptop, desktop)
    eventually(lambda: "has unpaired this machine" in (peer(stranger)["problem"] or ""))
    assert (stranger.known(), laptop.known()) == (
        ["Known to all.", "Planted."],
        ["Known to all.", "Said after unpairing."],
    )


def test_a_peer_that_sends_a_newer_format_or_nonsense_changes_nothing_and_is_reported(daemon, other, monkeypatch):
    def connected():
        context = Identity(other.home.data / "sync/identity.pem").context([own.certificate], server=False)
        link = Channel.dial(("127.0.0.1", daemon.call("peers.list")["machine"]["port"]), TO_SYNC, context)
        link.receive()
        return link

    pair(daemon, other)
    other.stop()
    own = Identity(daemon.home.data / "sync/identity.pem")
    for length, body, words in ((1, b"?", "cannot read"), (2**32 - 1, b"", "more at once")):
        (link := connected())._link.sendall(struct.pack(">IH", length, FORMAT) + body)
        eventually(lambda words=words: words in (peer(daemon)["problem"] or ""))
        link.release()
    link = connected()
    monkeypatch.setattr(channel, "FORMAT", FORMAT + 1)
    link.send(Frame(hello=Hello("desktop", 1)))
    with pytest.raises(Unavailable, match="Upgrade memd on that machine"):
        link.receive()
    link.release()
    eventually(lambda: any("Upgrade memd on this machine" in each["reason"] for each in daemon.settle()["problems"]))


@pytest.mark.anyio
async def test_an_sdk_session_that_is_saved_on_one_machine_resumes_on_the_other(
    daemon, other, anthropic, project, monkeypatch
):
    async def turn(prompt, machine, **options):
        monkeypatch.setenv("MEMD_HOME", str(machine.home.data))
        (folder := machine.home.root / uuid.uuid4().hex).mkdir()
        options = ClaudeAgentOptions(env={"CLAUDE_CONFIG_DIR": str(folder)}, **options)
        options = with_memory(options, actor="guest", store=True)
        return [each async for each in query(prompt=prompt, options=options)][-1].session_id

    pair(daemon, other)
    anthropic.replies = ["The walrus is called Wendell."]
    session = await turn("Name the walrus.", daemon)
    eventually(lambda: not peer(daemon)["to_send"] and other.hits("Wendell"))
    anthropic.requests.clear()
    assert await turn("And the otter?", other, resume=session) == session
    replies = [each for each in anthropic.requests[-1]["messages"] if each["role"] == "assistant"]
    assert "Wendell" in str(replies)
    eventually(lambda: daemon.hits("otter"))


@pytest.mark.anyio
async def test_the_status_tab_pairs_shows_the_peer_and_unpairs(daemon, other):
    daemon.start()
    async with opened() as ui:
        await ui.press("escape", "5", "p", "enter")
        await ui.sees("memd1-")
        other.call("peers.join", invite=ui.within("#invite"))
        await ui.press("escape")
        await ui.sees("Peers", "desktop", "● connected", "up to date")
        await ui.press("x", "desktop", "enter")
        await ui.misses("● connected")
        await ui.press("p", other.call("peers.invite")["invite"], "enter")
        await ui.sees("Paired with desktop")
        await ui.sees("● connected")
