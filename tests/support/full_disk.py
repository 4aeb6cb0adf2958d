"""Fill the disk under a daemon. It mounts a small one, so it runs in a mount namespace of its own."""

import random
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from memd.errors import Unavailable
from tests.support.homes import DaemonProcess, Home, eventually
from tests.support.writers import Claude

BULK = random.Random(1).randbytes(5000).hex(" ")  # Less would fit in the last page of the log.


def assert_refused(call):
    try:
        call()
    except Unavailable as error:
        assert "No space left" in str(error), error
    else:
        raise AssertionError("it was not refused")


def run(daemon, home):
    """Check that reads go on, that writes are refused, and that all resumes once there is room."""
    daemon.save("saved before", "a regret")
    daemon.settle()
    with suppress(OSError), (home.data / "filler").open("wb", buffering=0) as filler:
        while True:
            filler.write(bytes(2**20))
    assert_refused(lambda: daemon.save(f"refused {BULK}"))
    assert_refused(lambda: daemon.call("memories.add", text=f"Refused {BULK}"))
    Claude(home).user(f"written meanwhile {BULK}")
    eventually(lambda: "No space left" in str(daemon.call("status")["problems"]))
    assert daemon.snippets("saved") == ["saved before"]
    daemon.stop(kill=True)
    assert daemon.snippets("saved") == ["saved before"]
    assert_refused(lambda: daemon.call("forget", text="regret"))
    assert daemon.snippets("saved") == ["saved before"]
    (home.data / "filler").unlink()
    daemon.save("saved after")
    daemon.call("forget", text="regret")
    assert daemon.settle()["problems"] == []
    assert [len(daemon.hits(word)) for word in ("saved", "meanwhile", "refused", "regret")] == [2, 1, 0, 0]
    assert daemon.known() == []


if __name__ == "__main__":
    home = Home(Path(sys.argv[1]))
    home.data.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=24m", "tmpfs", home.data], check=True)
    daemon = DaemonProcess(home)
    try:
        run(daemon, home)
    finally:
        daemon.stop()
