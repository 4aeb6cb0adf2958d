"""Time a first index of some histories, the share of it that goes on experience, and `advice` and `episodes`.

Run it with: uv run python tests/bench/experience.py HOME [HOME ...]

Each HOME holds agents' transcripts where the agents keep them, such as in `.claude/projects`.
"""

import argparse
import random
import shutil
import tempfile
import time
from pathlib import Path
from statistics import quantiles

from memd.system.paths import Paths
from tests.support.homes import DaemonProcess, Home, isolate
from tests.support.in_process import InProcess

CALLS = 300


def timed(call):
    began = time.perf_counter()
    call()
    return time.perf_counter() - began


def report(daemon, name, method, choices):
    pick = random.Random(1)
    seconds = [timed(lambda: daemon.call(method, **pick.choice(choices))) for _ in range(CALLS)]
    print(f"{name}: p95 {1000 * quantiles(seconds, n=20)[-1]:.1f} ms")


def measure_calls(daemon):
    episodes = daemon.call("episodes", limit=1000)["episodes"]
    projects = sorted({episode["project"] for episode in episodes if episode["project"]})
    files = [{"project": episode["project"], "file": path} for episode in episodes for path in episode["files"]]
    commits = [{"commit": commit["sha"]} for episode in episodes for commit in episode["commits"] if commit["sha"]]
    commands = ["cat -A app.py | head", "git status", "go test ./... 2>&1 | tail"]
    errors = ["unknown flag: --stat", "zsh: command not found: python", "3 tests failed"]
    advice = [{"command": command} for command in commands] + [{"error": error} for error in errors]
    report(daemon, "advice", "advice", [{"project": project, **params} for project in projects for params in advice])
    report(daemon, "episodes, the latest", "episodes", [{"project": project} for project in projects])
    report(daemon, "episodes of a file", "episodes", files)
    report(daemon, "episodes of a commit", "episodes", commits)
    report(daemon, "the brief", "context", [{"project": project} for project in projects])


def measure_derivation(home):
    memd = InProcess(home)
    try:
        memd.settle()
        index = memd.core.experience
        seconds = timed(lambda: (index.rebuild(), index.wait_for(memd.core.db.seq)))
        print(f"Deriving all experience anew: {seconds:.1f} s")
    finally:
        memd.stop()


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("homes", type=Path, nargs="+")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(dir="/tmp") as root:
        home = Home(Path(root).resolve())
        isolate(home, Paths().models)
        for history in options.homes:
            shutil.copytree(history, home.path, dirs_exist_ok=True)
        daemon = DaemonProcess(home)
        try:
            print(f"First index: {timed(lambda: daemon.call('settle', embeddings=False)):.1f} s")
            measure_calls(daemon)
        finally:
            daemon.stop()
        measure_derivation(home)


if __name__ == "__main__":
    main()
