"""Starting, replacing and stopping the daemon's process."""

import stat
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from memd.client import Client
from memd.errors import NotFound, Unavailable
from memd.system import launch
from memd.system.paths import Paths
from tests.support.homes import MEMD, eventually
from tests.support.writers import Claude


@pytest.mark.no_shortcuts
def test_many_clients_start_one_daemon(home):
    with ThreadPoolExecutor(8) as pool:
        pids = set(pool.map(lambda _: home.json("status")["pid"], range(8)))
    assert len(pids) == 1


def test_a_second_daemon_names_the_one_that_runs(home):
    pid = home.json("status")["pid"]
    second = home.cli("daemon")
    assert second.returncode == 1
    assert f"already running (pid {pid})" in second.stderr


def test_stop_ends_the_daemon(home):
    home.cli("start")
    assert home.cli("stop").stdout == "memd stopped.\n"
    assert not (home.data / "memd.sock").exists()
    assert not launch.is_running(Paths())
    assert home.cli("stop").stdout == "memd is not running.\n"


def test_clients_that_are_killed_while_starting_leave_one_daemon(home):
    clients = [subprocess.Popen([MEMD, "status"], stdout=subprocess.DEVNULL) for _ in range(4)]
    eventually(lambda: launch.is_running(Paths()))
    for client in clients:
        client.kill()
        client.wait()
    assert home.cli("start").returncode == 0
    assert (home.data / "memd.log").read_text().count("is listening") == 1


def test_the_mcp_bridge_ends_with_its_input(daemon, home):
    daemon.start()  # Otherwise the bridge starts one in the background, which may come up after the test.
    assert home.cli("mcp").returncode == 0


def test_only_its_user_can_read_the_daemons_files(daemon, home):
    Claude(home).user("a telling phrase")
    daemon.settle()
    paths = [home.data, *home.data.rglob("*")]
    assert [path for path in paths if stat.S_IMODE(path.stat().st_mode) & 0o077] == []


def test_the_daemon_exits_cleanly_with_no_text_in_its_log(daemon, home):
    Claude(home).user("a telling phrase").write(b"another telling phrase\n")
    daemon.settle()
    daemon.hits("telling query")
    assert daemon.stop() == 0
    log = (home.data / "memd.log").read_text()
    assert "Stopped" in log
    assert "telling" not in log


def test_a_client_that_may_not_start_the_daemon_says_that_it_is_not_running():
    with pytest.raises(Unavailable, match="not running"):
        Client(start=False).status()


def test_the_client_starts_the_daemon_again_after_a_stop(home):
    with Client() as client:
        session = client.save_turns("chat", [{"role": "user", "text": "typed calls"}], agent="mine")
        home.cli("stop")
        client.settle()
        assert client.search("calls", agent="mine")["hits"][0]["session"] == session["id"]
        assert client.sessions()["sessions"] == [session]
        assert client.session("chat")["session"] == session
        with pytest.raises(NotFound):
            client.session("missing")


@pytest.mark.parametrize(("client_version", "is_replaced"), [("0.0.1", False), ("99.0.0", True)])
def test_only_a_newer_client_replaces_the_daemon(home, monkeypatch, client_version, is_replaced):
    pid = home.json("status")["pid"]
    monkeypatch.setattr(launch, "__version__", client_version)
    with Client() as client:
        assert (client.status()["pid"] != pid) == is_replaced


def test_a_home_too_long_for_a_socket_works(home):
    deep = str(home.root / ("d" * 120))
    try:
        assert home.json("status", MEMD_HOME=deep)["home"] == deep
    finally:
        home.cli("stop", MEMD_HOME=deep)
