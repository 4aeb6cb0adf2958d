"""Clients that ask too much, stall, vanish or never read."""

import json
import socket
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import psutil
import pytest

from memd.client import encode
from memd.protocol import MAX_CONNECTIONS, MAX_NESTING, MAX_QUERY_CHARS, MAX_REQUEST_BYTES, MAX_RESULTS, MAX_VALUES
from memd.runtime import rpc
from memd.server import connection, listener
from memd.system.paths import Paths
from tests.support.homes import eventually


def connect():
    link = socket.socket(socket.AF_UNIX)
    link.settimeout(60)
    link.connect(Paths().socket)
    return link


def reply_to(*pieces):
    """Send these bytes on a new connection, and return the first reply."""
    with connect() as link, link.makefile("rb") as replies:
        for piece in pieces:
            link.sendall(piece)
        return json.loads(replies.readline())


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux caps another process's memory")
def test_going_past_each_limit_is_refused_under_a_memory_cap(daemon):
    daemon.settle()
    process = psutil.Process(daemon.process.pid)
    with ExitStack() as held:
        for _ in range(MAX_CONNECTIONS - 1):
            held.enter_context(connect())
        assert f"limit is {MAX_CONNECTIONS} " in reply_to()["error"]["message"]
    eventually(lambda: process.num_threads() < 40)
    cap = process.memory_info().data + 300 * 2**20
    process.rlimit(psutil.RLIMIT_DATA, (cap, cap))
    for pieces, cause in [
        ([b"x" * 2**20] * 400 + [b"\n"], "16 MiB"),
        ([b"[", b"{}," * (MAX_REQUEST_BYTES // 3 - 2), b"1]\n"], f"{MAX_VALUES:,} values"),
        ([b"[" * (MAX_NESTING + 1), b"]" * (MAX_NESTING + 1), b"\n"], "100 deep"),
        ([b"[", b"1," * rpc.MAX_BATCH, b"1]\n"], "100 requests"),
        ([encode("search", {"query": "q" * (MAX_QUERY_CHARS + 1)})], "10,000 characters"),
        ([encode("search", {"query": "q", "limit": MAX_RESULTS + 1})], "1 to 1,000"),
        ([encode("search", {"query": "q", "limit": 10**10})], "1 to 1,000"),
    ]:
        error = reply_to(*pieces)["error"]
        assert error["data"]["code"] == "invalid"
        assert cause in error["message"]
    assert daemon.save('\\"[{,\\' * (MAX_VALUES // 2))


def test_a_batch_ends_when_its_replies_grow_too_large(monkeypatch):
    monkeypatch.setattr(rpc, "MAX_BATCH_BYTES", 1500)
    replies = json.loads(rpc.answer(b"[%b]" % b",".join([encode("a", {})] * 3), lambda *_: "x" * 1000))
    assert ["result" in reply for reply in replies] == [True, True, False]


def test_large_requests_take_turns_and_those_that_stall_give_way(monkeypatch):
    monkeypatch.setattr(connection, "LARGE_WAIT_SECONDS", 0.3)
    Paths().prepare()
    large = encode("a", {"text": "x" * 8 * connection.SMALL_REQUEST_BYTES})
    with closing(listener.Listener(Paths().socket, lambda *_: "done")), ExitStack() as held:
        stalled = [held.enter_context(connect()) for _ in range(connection.MAX_LARGE_REQUESTS)]
        for link in stalled:
            link.sendall(large[:-9])
        assert reply_to(encode("a", {}))["result"] == "done"
        assert [link.recv(1) for link in stalled] == [b""] * len(stalled)
        monkeypatch.setattr(connection, "LARGE_WAIT_SECONDS", 60)
        with ThreadPoolExecutor(12) as pool:
            assert {reply["result"] for reply in pool.map(reply_to, [large] * 12)} == {"done"}


def test_clients_that_vanish_or_never_read_hold_up_nothing(daemon):
    session = daemon.save("filler words " * 50_000)
    daemon.settle()
    process = psutil.Process(daemon.process.pid)
    page = encode("sessions.get", {"id": session["id"]})
    threads = process.num_threads()
    subscribe = encode("subscribe", {})
    for sent in [b"", b'{"jsonrpc": "2.', page, subscribe] * 5:
        with connect() as link:
            link.sendall(sent)
            if sent == subscribe:
                link.recv(100)
    eventually(lambda: process.num_threads() <= threads)
    with connect() as deaf:
        deaf.sendall(subscribe + page * 20)
        daemon.save("a regret", "heard")
        daemon.call("forget", text="regret")
        assert daemon.snippets("heard") == ["heard"]
        assert daemon.stop() == 0
