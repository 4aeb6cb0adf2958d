"""Several machines: as stores in this process that are synced by hand, or as daemons in network namespaces."""

import os
import shutil
import subprocess
from functools import cache
from itertools import count

import msgspec

from memd.sync.exchange import Exchange
from memd.sync.wire import Turn
from tests.support.homes import DaemonProcess, eventually
from tests.support.in_process import InProcess


class Store(InProcess):
    """Its clock is *ahead* by so many seconds, where `clock` stands in for `times.now`."""

    acting = None

    def __init__(self, home):
        super().__init__(home)
        self.name, self.ahead, self._exchanges = home.root.name, 0, {}

    def call(self, method, **params):
        Store.acting = self
        return super().call(method, **params)

    def stop(self):
        super().stop()
        self._exchanges = {}

    def toward(self, other):
        self.settle()
        self.core.peers.replica.begin_run()
        exchange = self._exchanges.setdefault(other.name, Exchange(self.core.peers.replica, other.name))
        exchange.begin(f"id-{self.name} {self.name}", other.name)
        return exchange

    def state(self):
        """All that machines must agree on."""
        memories = {
            each["id"]: (
                each | {"evidence": sorted(each["evidence"])},
                sorted(r["revision"] for r in self.call("memories.history", id=each["id"])["revisions"]),
            )
            for each in self.memories(state="all")
        }
        return memories, {each["id"]: (each["title"], sorted(self.said(each))) for each in self.sessions()}


def clock(real):
    return lambda: real() + (Store.acting.ahead * 10**6 if Store.acting else 0)


def sync(one, two, turns=None, meanwhile=lambda: None):
    """Take turns until the two are level, or so many times. Return the batches that were sent."""
    sides, sent = [(one, one.toward(two)), (two, two.toward(one))], []
    for number in range(turns) if turns else count():
        (speaker, own), (hearer, other) = sides[number % 2], sides[1 - number % 2]
        Store.acting = speaker
        turn = msgspec.msgpack.decode(msgspec.msgpack.encode(own.next_turn()), type=Turn)
        if turn.batch:
            sent.append(turn.batch)
            meanwhile()
        Store.acting = hearer
        other.apply_turn(turn)
        if other.is_in_sync():
            break
        assert number < 200, "they never come level"
    return sent


def only(store, **params):
    (memory,) = store.memories(**params)
    return memory


def put(store, *entries, key="log", **params):
    given = [{"id": each.partition(":")[0], "data": each} for each in entries]
    store.call("records.put", agent="app", space="s", key=key, entries=given, **params)


def held(store, key="log"):
    return [each["data"] for each in store.call("records.get", agent="app", space="s", key=key)["entries"]]


@cache
def unshare():
    """Return the command that makes a network namespace here, or None."""
    probe = ["sh", "-c", "ip link add one type veth peer name two && nsenter --version"]
    for command in (["unshare", "-rn"], ["unshare", "-n"]) if shutil.which("unshare") else ():
        if not subprocess.run([*command, *probe], capture_output=True, env={"PATH": _PATH}).returncode:
            return command
    return None


class Host(DaemonProcess):
    """A daemon in a network namespace, with loopback up. It is a new one, unless the host is *beside* another."""

    def __init__(self, home, first=None, beside=None):
        self.name = home.root.name
        home.configure(f'[sync]\nname = "{self.name}"')
        make = [*first.enter, "unshare", "-n"] if first else unshare()
        self.holder = beside.holder if beside else _held(make)
        as_user = ["-U", "--preserve-credentials"] if "-rn" in unshare() else []
        self.enter = ["nsenter", "-t", str(self.holder.pid), "-n", *as_user]
        super().__init__(home, [*self.enter, "env", "-u", "MEMD_NETWORK"])
        self.ip("link set lo up")

    def run(self, *words):
        done = subprocess.run([*self.enter, *words], capture_output=True, text=True, env=os.environ | {"PATH": _PATH})
        assert done.returncode == 0, done.stderr
        return done.stdout

    def ip(self, words):
        self.run("ip", *words.split())

    def wire(self, other, subnet):
        """Each end of the cable is named after the host at the other."""
        self.ip(f"link add {other.name} type veth peer name {self.name} netns {other.holder.pid}")
        for host, device, number in ((self, other.name, 1), (other, self.name, 2)):
            host.ip(f"addr add {subnet}.{number}/24 dev {device}")
            host.ip(f"link set {device} up")

    def close(self):
        self.stop(kill=True)
        self.holder.stdin.close()
        self.holder.wait()


def pair(one, two):
    two.call("peers.join", invite=one.call("peers.invite")["invite"])
    eventually(lambda: all(each["connected"] for each in two.call("peers.list")["peers"]))


def _held(make):
    """The namespace lasts until this process's stdin is closed."""
    holder = subprocess.Popen([*make, "sh", "-c", "echo; cat"], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    with holder.stdout:
        assert holder.stdout.readline() == b"\n"
    return holder


_PATH = os.environ["PATH"] + ":/usr/sbin:/sbin"
