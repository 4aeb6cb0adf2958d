"""The daemon on a full disk, without the right to read a file, and without file events."""

import shutil
import subprocess
import sys

import pytest

from tests.support.folders import SUPPORT
from tests.support.homes import DaemonProcess, eventually
from tests.support.writers import Claude


def namespace(*command):
    """Return *command*, which runs another in a namespace, or skip the test if there is none to be had."""
    if not shutil.which("unshare") or subprocess.run([*command, "true"], capture_output=True).returncode:
        pytest.skip("this needs Linux's user namespaces")
    return command


@pytest.mark.long
def test_a_full_disk_stops_only_writes_and_only_until_there_is_room(home):
    under = namespace("unshare", "-rm", "sh", "-c", 'mount -t tmpfs tmpfs "$0" && exec "$@"', home.tmp)
    root = home.root / "full"
    root.mkdir()
    script = SUPPORT / "full_disk.py"
    done = subprocess.run([*under, sys.executable, script, root], capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr


def test_unreadable_files_are_named_until_they_can_be_read_even_at_the_limit_on_watches(home):
    # The limit is the outer namespace's own. The inner one takes away root's right to read everything.
    limit = 'echo 0 > /proc/sys/user/max_inotify_watches && exec unshare -U "$@"'
    daemon = DaemonProcess(home, namespace("unshare", "-r", "sh", "-c", limit, "sh"))
    Claude(home).user("open")
    locked = [Claude(home).user("locked file").path, Claude(home, "/other").user("locked folder").path.parent]
    for path in locked:
        path.chmod(0)
    try:
        eventually(lambda: "No file events" in str(daemon.call("status")["problems"]))
        status = daemon.settle()
        denied = {problem["path"] for problem in status["problems"] if "Permission denied" in problem["reason"]}
        assert denied == set(map(str, locked))
        assert status["messages"] == 1
        for path in locked:
            path.chmod(0o700)
        eventually(lambda: len(daemon.hits("locked")) == 2)
    finally:
        daemon.stop()
