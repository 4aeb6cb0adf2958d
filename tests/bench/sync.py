"""Time a first sync against indexing the same history from files, and how soon a new memory reaches the peer.

Run it with: uv run python tests/bench/sync.py [--sessions N]. The two daemons share this machine, and use loopback.
"""

import argparse
import tempfile
from pathlib import Path
from statistics import median

from speed import generate, timed

from memd.system.paths import Paths
from tests.support.homes import DaemonProcess, Home, eventually, isolate
from tests.support.machines import pair


def measure(first, second, sessions):
    def copy():
        pair(first, second)
        eventually(lambda: second.call("status")["messages"] == messages, 3600)
        eventually(lambda: not first.call("status")["peers"][0]["to_send"], 3600)
        second.settle()

    def tell(source, target, word):
        source.call("memories.add", text=f"Note {word}.")
        eventually(lambda: target.call("memories.list", query=word)["memories"])

    generate(first.home, sessions)
    index, status = timed(first.settle)
    messages = status["messages"]
    second.start()
    synced = timed(copy)[0]
    print(f"{messages:,} messages: indexed from files in {index:.1f} s, synced and indexed in {synced:.1f} s")
    ways = [(first, second), (second, first)] * 10
    waits = [timed(tell, *way, f"word{number}x")[0] for number, way in enumerate(ways)]
    print(f"A new memory is on the peer after {median(waits):.2f} s (median), {max(waits):.2f} s (worst of 20)")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sessions", type=int, default=4000)
    sessions = parser.parse_args().sessions
    with tempfile.TemporaryDirectory(dir="/tmp") as root:
        home = Home(Path(root).resolve())
        isolate(home, Paths().models)
        daemons = DaemonProcess(home), DaemonProcess(home.another("peer"))
        try:
            measure(*daemons, sessions)
        finally:
            for daemon in daemons:
                daemon.stop()


if __name__ == "__main__":
    main()
