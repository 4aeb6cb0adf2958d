"""What the daemon's socket does with clients that send nonsense, stall, or belong to another user."""

import json
import os
import socket
import subprocess
import sys

import pytest

from memd.protocol import MAX_CONNECTIONS, MAX_REQUEST_BYTES
from tests.support.homes import eventually

STATUS = b'{"jsonrpc": "2.0", "id": "next", "method": "status"}\n'
PARSE_ERROR, INVALID_REQUEST, NO_SUCH_METHOD, INVALID_PARAMS, SERVER_ERROR = -32700, -32600, -32601, -32602, -32000
AS_ANOTHER_USER = """
import os, socket, sys
os.setuid(54321)
link = socket.socket(socket.AF_UNIX)
link.connect(sys.argv[1])
print(link.recv(999))
"""


def connect(home):
    with socket.socket(socket.AF_UNIX) as link:
        link.settimeout(60)
        link.connect(str(home.data / "memd.sock"))
        return link.makefile("rwb")


def ask(stream, line):
    stream.write(line)
    stream.flush()
    return json.loads(stream.readline())


@pytest.fixture
def stream(daemon, home):
    daemon.start()
    with connect(home) as stream:
        yield stream


def test_each_bad_request_gets_its_error_on_a_connection_that_stays_open(stream):
    bad_requests = [
        (b"{not json\n", PARSE_ERROR),
        (b"\xff\n", PARSE_ERROR),
        (b"[" * 100_000 + b"\n", PARSE_ERROR),
        (b"7\n", INVALID_REQUEST),
        (b"[]\n", INVALID_REQUEST),
        (b'{"id": 1, "method": "status"}\n', INVALID_REQUEST),
        (b'{"jsonrpc": "2.0", "id": "\\ud83d", "method": "serch"}\n', NO_SUCH_METHOD),
        (b'{"jsonrpc": "2.0", "id": 1, "method": "search", "params": ["a"]}\n', INVALID_PARAMS),
        (b'{"jsonrpc": "2.0", "id": 1, "method": "search"}\n', INVALID_PARAMS),
        (b"x" * (MAX_REQUEST_BYTES + 10) + b"\n", SERVER_ERROR),
    ]
    for line, number in bad_requests:
        error = ask(stream, line)["error"]
        assert (error["code"], error["data"]["code"]) == (number, "invalid")
    assert ask(stream, STATUS)["id"] == "next"


def test_neither_a_blank_line_nor_a_notification_gets_a_reply(stream):
    assert ask(stream, b'\r\n{"jsonrpc": "2.0", "method": "status"}\n' + STATUS)["id"] == "next"


def test_a_batch_gets_a_reply_for_each_of_its_members(stream):
    replies = ask(stream, b"[" + STATUS.strip() + b", 7]\n")
    assert [reply["id"] for reply in replies] == ["next", None]


def test_stalled_clients_hold_up_nobody_until_the_limit(daemon, home):
    daemon.settle()
    stalled = [connect(home) for _ in range(MAX_CONNECTIONS - 1)]
    assert ask(stalled[-1], STATUS)["result"]
    assert daemon.call("status")
    with connect(home) as stream:
        assert json.loads(stream.readline())["error"]["data"]["code"] == "unavailable"
    for stream in stalled:
        stream.close()
    eventually(lambda: home.cli("status").returncode == 0)


@pytest.mark.skipif(os.getuid() != 0, reason="only root can be another user")
def test_another_user_is_turned_away_even_if_the_socket_is_opened_up(daemon, home):
    daemon.start()
    for path in (home.root, home.data, home.data / "memd.sock"):
        path.chmod(0o777)
    done = subprocess.run([sys.executable, "-c", AS_ANOTHER_USER, home.data / "memd.sock"], capture_output=True)
    assert b"denied" in done.stdout
