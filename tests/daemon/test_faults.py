"""What goes wrong on a laptop that is left alone."""

import os
import shutil
import subprocess
import sys

import pytest

from memd.runtime import config, folder_patterns
from memd.system import times
from memd.system.paths import Paths
from tests.support.folders import SUPPORT
from tests.support.homes import API, DaemonProcess, eventually
from tests.support.writers import Claude

YEAR = 365 * 86_400 * 10**6


def namespace(*command):
    """Return a command that runs another in a namespace, or skip the test if there is none to be had."""
    if not shutil.which("unshare") or subprocess.run([*command, "true"], capture_output=True).returncode:
        pytest.skip("this needs Linux's user namespaces")
    return command


@pytest.fixture
def set_clock(monkeypatch):
    now = times.now
    return lambda ahead: monkeypatch.setattr(times, "now", lambda: now() + ahead)


def test_on_a_full_disk_reads_go_on_writes_are_refused_and_all_resumes_with_room(home):
    under = namespace("unshare", "-rm", "sh", "-c", 'mount -t tmpfs tmpfs "$0" && exec "$@"', home.tmp)
    (root := home.root / "full").mkdir()
    script = SUPPORT / "full_disk.py"
    done = subprocess.run([*under, sys.executable, script, root], capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr


def test_unreadable_files_are_named_and_read_later_even_at_the_limit_on_watches(home):
    # The limit is the outer namespace's own. The inner one takes away root's right to read everything.
    limit = 'echo 0 > /proc/sys/user/max_inotify_watches && exec unshare -U "$@"'
    daemon = DaemonProcess(home, namespace("unshare", "-r", "sh", "-c", limit, "sh"))
    Claude(home).user("open")
    shut = [Claude(home).user("locked file").path, Claude(home, "/other").user("locked folder").path.parent]
    for path in shut:
        path.chmod(0)
    try:
        eventually(lambda: "No file events" in str(daemon.call("status")["problems"]))
        status = daemon.settle()
        assert {each["path"] for each in status["problems"] if "Permission denied" in each["reason"]} == {
            *map(str, shut)
        }
        assert status["messages"] == 1
        for path in shut:
            path.chmod(0o700)
        eventually(lambda: len(daemon.hits("locked")) == 2)
    finally:
        daemon.stop()


@pytest.mark.parametrize("what", [{"text": "osprey"}, {"project": API}, {"actor": "owner"}], ids=str)
def test_a_forget_under_a_clock_that_was_ahead_spares_what_is_said_once_it_is_right(memd, home, set_clock, what):
    memd.save("bystander", session="other", actor="guest", time="2020-01-01")
    chat = Claude(home, day="2020-02-01").user("osprey, long ago")
    set_clock(YEAR)
    chat.user("osprey, misdated", timestamp=times.iso(times.now()))
    memd.call("forget", **what)
    set_clock(0)
    memd.call("memories.add", text="The osprey is back.", project=API)
    chat.user("osprey, said since", timestamp=times.iso(times.now()))
    memd.save("We always deploy osprey with Docker.", project=API)
    Claude(home, day="2020-03-01").user("osprey, in a transcript that turns up late")
    memd.call("reindex")
    assert memd.known() == ["The osprey is back.", "We always deploy osprey with Docker."]
    assert sorted(memd.snippets("osprey")) == ["We always deploy osprey with Docker.", "osprey, said since"]


def test_a_clock_that_falls_behind_loses_no_edit_and_undoes_no_forget(memd, home, set_clock):
    memd.save("bystander", time="2020-06-01")
    memd.call("forget", text="osprey")
    memory = memd.call("memories.add", text="Deploys are on Monday.", project=API)
    set_clock(-20 * YEAR)
    memd.edit(memory, text="Deploys are on Friday.")
    memd.save("said meanwhile")
    Claude(home, day="2020-03-01").user("osprey, in a transcript that turns up late")
    assert (memd.known(), memd.hits("osprey"), len(memd.hits("meanwhile"))) == (["Deploys are on Friday."], [], 1)
    memd.call("forget", project=API)
    assert memd.memories(state="all") == []


def test_every_name_of_the_data_folder_leads_to_one_socket(home):
    (deep := home.root / ("d" * 120)).mkdir()
    for link, target in ((home.root / "short", deep), (deep / "long", home.tmp)):
        link.symlink_to(target)
        assert Paths({"MEMD_HOME": str(link)}).socket == Paths({"MEMD_HOME": str(target)}).socket


def test_on_macos_an_exclusion_holds_however_its_folder_is_spelled(home, monkeypatch):
    home.configure('[exclude]\nprojects = ["/Users/dev/café"]')
    exclude = config.load(Paths(os.environ)).exclude
    for platform, covered in (("linux", False), ("darwin", True)):
        monkeypatch.setattr(sys, "platform", platform)
        folder_patterns.matches.cache_clear()
        assert exclude.covers("claude", "/Users/dev/Cafe\u0301/src") == covered
