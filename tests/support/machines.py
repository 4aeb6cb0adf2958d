"""Several machines: as stores in this process that are synced by hand, or as daemons in network namespaces."""

import os
import shutil
import subprocess
from functools import cache
from itertools import count

import msgspec

from memd.sync.exchange import Exchange
from memd.sync.wire import Turn
from memd.system.times import SECOND
from tests.support.homes import DaemonProcess, eventually
from tests.support.in_process import InProcess

_PATH = os.environ["PATH"] + ":/usr/sbin:/sbin"
_MAX_TURNS = 200


class Store(InProcess):
    """A machine that runs in this process, and that `sync` syncs with another."""

    acting = None
    """The store that is being called, whose time `clock` gives."""

    def __init__(self, home):
        super().__init__(home)
        self.name = home.root.name
        self.ahead = 0
        """By how many seconds its clock is ahead, where `clock` stands in for `times.now`."""
        self._exchanges = {}

    def call(self, method, **params):
        Store.acting = self
        return super().call(method, **params)

    def stop(self):
        super().stop()
        self._exchanges = {}

    def toward(self, other):
        """Return this store's side of an exchange with another, as on a new connection."""
        self.settle()
        replica = self.core.peers.replica
        replica.begin_run()
        exchange = self._exchanges.setdefault(other.name, Exchange(replica, other.name))
        exchange.begin(f"id-{self.name} {self.name}", other.name)
        return exchange

    def state(self):
        """Return all that machines must agree on: the memories with their revisions, and the sessions."""
        memories = {}
        for memory in self.memories(state="all"):
            revisions = self.call("memories.history", id=memory["id"])["revisions"]
            revision_ids = sorted(revision["revision"] for revision in revisions)
            memories[memory["id"]] = (memory | {"evidence": sorted(memory["evidence"])}, revision_ids)
        sessions = {session["id"]: (session["title"], sorted(self.said(session))) for session in self.sessions()}
        return memories, sessions


def clock(real):
    """Return a stand-in for `times.now` that gives the time of the acting store."""
    return lambda: real() + (Store.acting.ahead * SECOND if Store.acting else 0)


def sync(one, two, turns=None, meanwhile=lambda: None):
    """Take turns until two stores are in sync, or so many times. Return the batches that were sent.

    *meanwhile* is called while each batch is on its way.
    """
    exchanges = {one: one.toward(two), two: two.toward(one)}
    sender, receiver = one, two
    batches = []
    for number in range(turns) if turns else count():
        Store.acting = sender
        encoded = msgspec.msgpack.encode(exchanges[sender].next_turn())
        turn = msgspec.msgpack.decode(encoded, type=Turn)
        if turn.batch:
            batches.append(turn.batch)
            meanwhile()
        Store.acting = receiver
        exchanges[receiver].apply_turn(turn)
        if exchanges[receiver].is_in_sync():
            break
        assert number < _MAX_TURNS, "they never get in sync"
        sender, receiver = receiver, sender
    return batches


def only(store, **params):
    """Return the one memory that a store lists."""
    (memory,) = store.memories(**params)
    return memory


def put(store, *entries, key="log", **params):
    """Save raw entries, each given as "ID:more". The whole of that is its data."""
    given = [{"id": entry.partition(":")[0], "data": entry} for entry in entries]
    store.call("records.put", agent="app", space="s", key=key, entries=given, **params)


def held(store, key="log"):
    """Return the data of the raw entries that `put` has saved under a key."""
    return [entry["data"] for entry in store.call("records.get", agent="app", space="s", key=key)["entries"]]


@cache
def unshare():
    """Return the command that makes a network namespace here, or None."""
    if not shutil.which("unshare"):
        return None
    probe = ["sh", "-c", "ip link add one type veth peer name two && nsenter --version"]
    for command in (["unshare", "-rn"], ["unshare", "-n"]):
        if not subprocess.run([*command, *probe], capture_output=True, env={"PATH": _PATH}).returncode:
            return command
    return None


class Host(DaemonProcess):
    """A daemon in a network namespace, with loopback up. It is a new one, unless the host is *beside* another."""

    def __init__(self, home, first=None, beside=None):
        self.name = home.root.name
        home.configure(f'[sync]\nname = "{self.name}"')
        make = [*first.enter, "unshare", "-n"] if first else unshare()
        self.holder = beside.holder if beside else _hold_namespace(make)
        as_user = ["-U", "--preserve-credentials"] if "-rn" in unshare() else []
        self.enter = ["nsenter", "-t", str(self.holder.pid), "-n", *as_user]
        super().__init__(home, [*self.enter, "env", "-u", "MEMD_NETWORK"])
        self.ip("link set lo up")

    def run(self, *words):
        """Run a command in the host's namespace, and return its output."""
        done = subprocess.run([*self.enter, *words], capture_output=True, text=True, env=os.environ | {"PATH": _PATH})
        assert done.returncode == 0, done.stderr
        return done.stdout

    def ip(self, words):
        self.run("ip", *words.split())

    def wire(self, other, subnet):
        """Connect two hosts by a virtual cable. Each end is named after the host at the other."""
        self.ip(f"link add {other.name} type veth peer name {self.name} netns {other.holder.pid}")
        for host, device, number in ((self, other.name, 1), (other, self.name, 2)):
            host.ip(f"addr add {subnet}.{number}/24 dev {device}")
            host.ip(f"link set {device} up")

    def close(self):
        self.stop(kill=True)
        self.holder.stdin.close()
        self.holder.wait()


def pair(one, two):
    """Pair two daemons, and wait until they are connected."""
    two.call("peers.join", invite=one.call("peers.invite")["invite"])
    eventually(lambda: all(peer["connected"] for peer in two.call("peers.list")["peers"]))


def _hold_namespace(make):
    """Return a process in a new network namespace, which lasts until that process's stdin is closed."""
    holder = subprocess.Popen([*make, "sh", "-c", "echo; cat"], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    with holder.stdout:
        assert holder.stdout.readline() == b"\n"
    return holder
