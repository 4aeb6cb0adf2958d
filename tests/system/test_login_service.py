"""The login service, run by a stand-in for systemd and launchd."""

import os
import plistlib
import shlex
import shutil
import subprocess
import sys
from argparse import Namespace

import pytest

from memd.cli import service as commands
from memd.client import Client
from memd.doctor import checks
from memd.errors import Conflict, Invalid
from memd.system import launch, login_service
from memd.system.paths import Paths
from memd.system.service_managers import MAX_STARTS
from tests.support.folders import SUPPORT
from tests.support.homes import MEMD
from tests.support.writers import Claude

ODD = """it's 100%h "odd" $HOME \\ é"""


@pytest.fixture(autouse=True)
def manager(home, monkeypatch):
    """Put the stand-in first on PATH, so that the real manager is never reached."""
    folder = home / "bin"
    folder.mkdir()
    stand_in = shlex.join([sys.executable, "-IS", str(SUPPORT / "service_manager.py")])
    for name in ("systemctl", "launchctl"):
        script(folder / name, f'exec {stand_in} "$@"')
    monkeypatch.setenv("PATH", f"{folder}:{os.environ['PATH']}")


def script(path, text):
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return str(path)


def daemon_is_the_services(home):
    with Client() as client:
        return str(client.status()["pid"]) == (home / "service.pid").read_text()


@pytest.mark.long
def test_the_service_takes_over_keeps_the_agents_folders_and_serves_every_start(home):
    Claude(home, path=home / ODD / "projects/p/a.jsonl").user("moved")
    assert home.cli("service", "install", CLAUDE_CONFIG_DIR=str(home / ODD), AWS_SECRET_ACCESS_KEY="x1").stderr == ""
    found = login_service.find_installed(Paths())
    assert found.command_exists
    assert "AWS_" not in found.file.read_text()
    assert daemon_is_the_services(home)
    assert launch.stop(Paths())
    assert (home / "asked").read_text().splitlines()[-1].split()[-2] in (
        "--no-block",
        "bootout",
    )
    with Client() as client:
        assert client.settle()["messages"] == 1
        assert daemon_is_the_services(home)
    second = home.cli(*login_service.ARGUMENTS)
    assert second.returncode == 0
    assert "already running" in second.stderr
    assert "Removed" in home.cli("service", "uninstall").stdout
    assert not launch.is_running(Paths())
    assert not list(found.file.parent.rglob("*memd*"))


def test_without_a_manager_it_is_installed_for_the_next_login_and_clients_start_the_daemon(home, capsys):
    (home / "no-manager").touch()
    commands.install(Namespace())
    assert "did not start it now" in capsys.readouterr().err
    assert launch.start(Paths())
    assert not (home / "service.pid").exists()


def test_a_service_of_an_older_installation_is_replaced_once(home):
    old = "import memd; memd.__version__ = '0.0.0'; from memd.cli.main import main; main()"
    login_service.install(Paths(), [sys.executable, "-c", old], [])
    assert not daemon_is_the_services(home)
    assert not launch.is_outdated(Paths())
    asked = (home / "asked").read_text()
    assert not launch.start(Paths())
    assert (home / "asked").read_text() == asked


def test_a_daemon_that_cannot_start_or_keeps_crashing_is_not_started_for_ever(home):
    login_service.install(Paths(), [MEMD], [])
    home.configure("[exclude]\nprojets = []")
    assert home.cli(*login_service.ARGUMENTS).returncode == 0
    assert [login_service.record_start_and_check_failing(Paths()) for _ in range(MAX_STARTS)] == [False] * 4 + [True]
    assert "Did you mean 'exclude.projects'" in home.cli("status").stderr
    assert not login_service.record_start_and_check_failing(Paths())


@pytest.fixture(params=["linux", "darwin"])
def odd(request, home, monkeypatch):
    """A service for each platform, whose program and data folder have odd characters in their paths."""
    monkeypatch.setattr(sys, "platform", request.param)
    assert login_service.find_installed(Paths()) is None
    paths = Paths(os.environ | {"MEMD_HOME": str(home / ODD)})
    program = script(home / ODD / "memd", "")
    return Namespace(paths=paths, program=program, file=login_service.install(paths, [program], []))


def test_odd_paths_are_read_back_as_they_were_written(odd):
    assert login_service.find_installed(Paths()) == (odd.file, [odd.program, *login_service.ARGUMENTS], odd.paths.data)


def test_the_service_is_started_only_for_its_own_data_folder(odd):
    assert login_service.start(odd.paths)
    assert not login_service.start(Paths())


@pytest.mark.parametrize("odd", ["darwin"], indirect=True)
def test_launchd_restarts_only_a_daemon_that_failed(odd):
    assert plistlib.loads(odd.file.read_bytes())["KeepAlive"] == {"SuccessfulExit": False}


def test_a_second_data_folder_cannot_take_the_service(odd):
    with pytest.raises(Conflict, match="uninstall"):
        login_service.install(Paths(), [MEMD], [])


def test_a_command_with_a_control_character_is_refused(odd):
    with pytest.raises(Invalid, match="control character"):
        login_service.install(odd.paths, ["/a\nExecStartPre=/b"], [])


def test_a_service_whose_program_is_gone_is_not_started(odd):
    os.unlink(odd.program)
    assert not login_service.find_installed(odd.paths).command_exists
    assert not login_service.start(odd.paths)


def test_a_damaged_file_counts_as_a_service_without_a_program(odd):
    odd.file.write_text('ExecStart="')
    assert not login_service.find_installed(odd.paths).command_exists


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="systemd is not installed")
@pytest.mark.parametrize("name", ["a b%h", ODD])
def test_systemd_accepts_the_unit(home, name):
    file = login_service.install(
        Paths(os.environ | {"MEMD_HOME": str(home / name)}), [script(home / name / "memd", "")], []
    )
    env = os.environ | {"XDG_RUNTIME_DIR": str(home.tmp)}
    done = subprocess.run(["systemd-analyze", "--user", "verify", file], env=env, capture_output=True, text=True)
    assert (done.returncode, [line for line in done.stderr.splitlines() if "memd.service" in line]) == (0, [])


def test_the_doctor_finds_a_service_whose_program_is_gone(home):
    def found():
        return [
            (check["level"], check["fix"])
            for check in checks.examine(Paths())["findings"]
            if check["check"] == "service"
        ]

    assert found() == []
    program = script(home / "old/memd", "")
    login_service.install(Paths(), [program], [])
    assert found() == [("ok", None)]
    os.unlink(program)
    assert found() == [("fault", "memd service install")]
