import json
import os
import socket
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from memd.client import Client
from memd.errors import NotFound, Unavailable
from memd.protocol import MAX_CONNECTIONS, MAX_REQUEST_BYTES
from memd.system import launch
from memd.system.paths import Paths
from tests.support.homes import eventually, is_alive
from tests.support.writers import Claude

STATUS = b'{"jsonrpc": "2.0", "id": "next", "method": "status"}\n'


def connected(home):
    link = socket.socket(socket.AF_UNIX)
    link.settimeout(60)
    link.connect(str(home.data / "memd.sock"))
    with link:
        return link.makefile("rwb")


def ask(stream, line):
    stream.write(line)
    stream.flush()
    return json.loads(stream.readline())


@pytest.mark.no_shortcuts
def test_many_clients_start_one_daemon_and_stop_ends_it(home):
    with ThreadPoolExecutor(8) as pool:
        (pid,) = set(pool.map(lambda _: home.json("status")["pid"], range(8)))
    second = home.cli("daemon")
    assert second.returncode == 1 and f"already running (pid {pid})" in second.stderr
    assert home.cli("stop").stdout == "memd stopped.\n"
    assert not (home.data / "memd.sock").exists() and not launch.is_running(Paths())
    assert home.cli("stop").stdout == "memd is not running.\n"


def test_the_daemon_exits_cleanly_and_its_files_are_private(daemon, home):
    Claude(home).user("a telling phrase").write(b"another telling phrase\n")
    daemon.settle()
    daemon.hits("telling query")
    assert [path for path in (home.data, *home.data.rglob("*")) if stat.S_IMODE(path.stat().st_mode) & 0o077] == []
    assert daemon.stop() == 0
    assert "Stopped" in (log := (home.data / "memd.log").read_text()) and "telling" not in log


@pytest.mark.no_shortcuts
def test_kills_during_a_backfill_lose_and_repeat_nothing_and_leave_no_child(daemon, home):
    for number in range(60):
        chat = Claude(home)
        chat.write(*(chat.record("user", f"batch{number}x line {n} " + "filler words " * 100) for n in range(200)))
    for target in (1, 3000, 8000):
        eventually(lambda target=target: daemon.call("status")["messages"] >= target, 120)
        children = daemon.children()
        daemon.stop(kill=True)
        eventually(lambda children=children: not any(map(is_alive, children)))
    assert daemon.settle()["messages"] == 12_000
    assert {len(daemon.hits(f"batch{number}x", limit=1000)) for number in range(0, 60, 7)} == {200}


def test_a_saved_turn_survives_a_kill_right_after_the_reply(daemon):
    daemon.save("promised")
    daemon.stop(kill=True)
    assert daemon.said() == [("user", "promised")]


def test_bad_requests_get_errors_and_the_connection_goes_on(daemon, home):
    daemon.start()
    with connected(home) as stream:
        for line, number in [
            (b"{not json\n", -32700),
            (b"\xff\n", -32700),
            (b"[" * 100_000 + b"\n", -32700),
            (b"7\n", -32600),
            (b"[]\n", -32600),
            (b'{"id": 1, "method": "status"}\n', -32600),
            (b'{"jsonrpc": "2.0", "id": "\\ud83d", "method": "serch"}\n', -32601),
            (b'{"jsonrpc": "2.0", "id": 1, "method": "search", "params": ["a"]}\n', -32602),
            (b'{"jsonrpc": "2.0", "id": 1, "method": "search"}\n', -32602),
            (b"x" * (MAX_REQUEST_BYTES + 10) + b"\n", -32000),
        ]:
            error = ask(stream, line)["error"]
            assert (error["code"], error["data"]["code"]) == (number, "invalid")
        assert ask(stream, b'\r\n{"jsonrpc": "2.0", "method": "status"}\n' + STATUS)["id"] == "next"
        assert [reply["id"] for reply in ask(stream, b"[" + STATUS.strip() + b", 7]\n")] == ["next", None]


def test_stalled_clients_hold_up_nobody_until_the_limit(daemon, home):
    daemon.settle()
    stalled = [connected(home) for _ in range(MAX_CONNECTIONS - 1)]
    assert ask(stalled[-1], STATUS)["result"] and daemon.call("status")
    with connected(home) as stream:
        assert json.loads(stream.readline())["error"]["data"]["code"] == "unavailable"
    for stream in stalled:
        stream.close()
    eventually(lambda: home.cli("status").returncode == 0)


@pytest.mark.skipif(os.getuid() != 0, reason="only root can be another user")
def test_another_user_is_turned_away_even_if_the_socket_is_opened_up(daemon, home):
    daemon.start()
    for path in (home.root, home.data, home.data / "memd.sock"):
        path.chmod(0o777)
    script = "import os, socket, sys; os.setuid(54321); s = socket.socket(socket.AF_UNIX); s.connect(sys.argv[1]); "
    done = subprocess.run(
        [sys.executable, "-c", script + "print(s.recv(999))", home.data / "memd.sock"], capture_output=True
    )
    assert b"denied" in done.stdout


def test_the_client_starts_the_daemon_and_outlasts_a_restart(home):
    with pytest.raises(Unavailable, match="not running"):
        Client(start=False).status()
    with Client() as client:
        session = client.save_turns("chat", [{"role": "user", "text": "typed calls"}], agent="mine")
        home.cli("stop")
        client.settle()
        assert client.search("calls", agent="mine")["hits"][0]["session"] == session["id"]
        assert client.sessions()["sessions"] == [client.session("chat")["session"]] == [session]
        with pytest.raises(NotFound):
            client.session("missing")


def test_a_newer_client_replaces_an_older_daemon_but_not_the_other_way(home, monkeypatch):
    pid = home.json("status")["pid"]
    for version, replaced in (("0.0.1", False), ("99.0.0", True)):
        monkeypatch.setattr(launch, "__version__", version)
        with Client() as client:
            assert (client.status()["pid"] != pid) == replaced


def test_a_home_too_long_for_a_socket_works(home):
    deep = str(home.root / ("d" * 120))
    try:
        assert home.json("status", MEMD_HOME=deep)["home"] == deep
    finally:
        home.cli("stop", MEMD_HOME=deep)


@pytest.mark.skipif(sys.platform != "linux", reason="these are Linux's folders")
def test_without_memd_home_the_usual_folders_are_used():
    paths = Paths({"HOME": "/home/dev", "XDG_CONFIG_HOME": "/etc/dev"})
    assert (paths.socket, paths.config) == ("/home/dev/.local/share/memd/memd.sock", "/etc/dev/memd/config.toml")
    assert paths.models == "/home/dev/.cache/memd/models"


def test_clients_import_only_the_standard_library():
    script = (
        "import sys; before = set(sys.modules); import memd.client, memd.cli.parser; print(*set(sys.modules) - before)"
    )
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert {name.partition(".")[0] for name in loaded} - sys.stdlib_module_names == {"memd"}


def test_tests_run_in_a_scratch_home_without_agent_settings(home):
    assert [name for name in os.environ if name.startswith(("CLAUDE", "ANTHROPIC", "CODEX", "GEMINI", "XDG_"))] == []
    assert all(os.environ[name].startswith(str(home.root)) for name in ("HOME", "TMPDIR", "MEMD_HOME"))
